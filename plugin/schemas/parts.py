"""The building blocks of the result's schema."""

from collections.abc import Mapping, Sequence
from typing import Any

from shiftfold.core.data.options import LIMITS

Schema = dict[str, Any]

DIALECT = "https://json-schema.org/draft/2020-12/schema"


def describe_value(types: str | list[str], description: str = "", **rules: object) -> Schema:
    schema: Schema = {"type": types, **rules}
    if description:
        schema["description"] = description
    return schema


def describe_array(items: Schema, description: str = "", **rules: object) -> Schema:
    return describe_value("array", description, items=items, **rules)


def describe_object(
    properties: Mapping[str, Schema], required: Sequence[str] = (), description: str = "", **rules: object
) -> Schema:
    if required:
        rules["required"] = list(required)
    return describe_value("object", description, **rules, properties=dict(properties))


def require_exactly_one(*choices: list[str]) -> list[Schema]:
    return [{"required": keys} for keys in choices]


def describe_bounds(limits: tuple[float, float] | None) -> dict[str, float]:
    return {"minimum": limits[0], "maximum": limits[1]} if limits else {}


def describe_sample_properties() -> dict[str, Schema]:
    conditions = ("deuteration", "ph", "temperature")
    properties = {name: describe_value(["number", "null"]) | describe_bounds(LIMITS[name]) for name in conditions}
    pair = describe_array(describe_value("string"), minItems=2, maxItems=2)
    return properties | {"disulfides": describe_array(pair, "Pairs of residue ids.")}


def describe_note() -> Schema:
    properties = {
        "code": describe_value("string"),
        "message": describe_value("string"),
        "residue_id": describe_value(["string", "null"]),
        "routine": describe_value("boolean", "False if what it reports changes the result."),
    }
    return describe_object(properties, ["code", "message", "residue_id"])


def describe_error() -> Schema:
    properties = {
        "code": describe_value("string", "A stable word for programs."),
        "message": describe_value("string", "The cause and the remedy."),
    }
    return describe_object(properties, ["code", "message"])
