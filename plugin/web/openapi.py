"""The OpenAPI description of `POST /api/predict`: the protocol's own schemas, without the keys of local requests."""

from copy import deepcopy
from typing import Any

from shiftfold.plugin.fields import FIELDS
from shiftfold.plugin.request import UPLOAD_NAMES
from shiftfold.plugin.schemas import get_schema
from shiftfold.plugin.schemas.parts import Schema, require_exactly_one
from shiftfold.plugin.web.form import ATTACHMENT_NAMES, FLAG_NAMES, JOB_SWITCH_NAMES

_UPLOAD = {"type": "string", "format": "binary"}


def build_operation() -> dict[str, Any]:
    content = {
        "multipart/form-data": {"schema": _build_form_schema()},
        "application/json": {"schema": _build_json_schema()},
    }
    return {
        "requestBody": {"required": True, "content": content},
        "responses": {
            "200": _describe_response("The prediction."),
            "default": _describe_response("An error, in `error`."),
        },
    }


def _build_json_schema() -> Schema:
    schema = deepcopy(get_schema("request"))
    schema["oneOf"] = require_exactly_one(["text"], ["chains"])
    del schema["properties"]["input"], schema["properties"]["structure"]
    for section, spec in FIELDS:
        if spec.is_local:
            del _get_section_properties(schema, section)[spec.name]
    return schema


def _build_form_schema() -> Schema:
    request = get_schema("request")
    properties: Schema = dict.fromkeys(("file", *UPLOAD_NAMES), _UPLOAD)
    properties |= {name: {"type": "array", "items": _UPLOAD} for name in ATTACHMENT_NAMES}
    for name in JOB_SWITCH_NAMES:
        properties[name] = {
            "type": "boolean",
            "description": f"Run the job `{name}`, even with none of its other fields.",
        }
    properties |= {name: request["properties"][name] for name in ("exports", *FLAG_NAMES)}
    for field in FIELDS:
        if not field.spec.is_local:
            properties[field.form_name] = _get_section_properties(request, field.section)[field.spec.name]
    return {"type": "object", "required": ["file"], "properties": properties}


def _get_section_properties(request: Schema, section: str | None) -> Schema:
    properties: Schema = (request["properties"][section] if section else request)["properties"]
    return properties


def _describe_response(description: str) -> dict[str, Any]:
    return {"description": description, "content": {"application/json": {"schema": get_schema("result")}}}
