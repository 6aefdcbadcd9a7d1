"""Flat fields, from a multipart form or a SOAP call, as a request."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import PureWindowsPath
from typing import Any, NamedTuple

from python_multipart import create_form_parser
from python_multipart.multipart import Field, File

from shiftfold.adapters.readers.content import check_total_size, decode_text, decompress_content
from shiftfold.adapters.readers.restraints.formats.detection import WORKBOOK_MAGIC
from shiftfold.adapters.readers.series.point_table import is_point_table
from shiftfold.adapters.readers.tabular.workbook import read_sheets
from shiftfold.core.data.errors import InputError
from shiftfold.plugin.fields import FIELDS
from shiftfold.plugin.jobs import PROTOCOL_JOBS
from shiftfold.plugin.request import REMOTE_LIMITS, UPLOAD_NAMES, Attachment, Request
from shiftfold.plugin.schemas.request import SCHEMA

MAX_BODY_MIB = 16  # as sent, and also once the uploads are unpacked
MAX_FIELDS = 1100  # the options, and a thousand models
ATTACHMENT_NAMES = ("point", "model", "restraint_file", "noesy_file")  # repeatable fields with one file each
FLAG_NAMES = ("restraints", "summary")  # the request's own boolean keys
JOB_SWITCH_NAMES = tuple(name for name, job in PROTOCOL_JOBS.items() if name in job.trigger_keys)  # true runs the job
FIELD_BY_FORM_NAME = {field.form_name: field for field in FIELDS}

_BOOLEANS = {"true": True, "false": False}
_UNIT_PATTERNS = {  # a value may be typed with its option's unit
    "kelvin": re.compile(r"(?<=\d)\s*(?:kelvin|k)\b", re.IGNORECASE),
    "mm": re.compile(r"(?<=\d)\s*mm\b", re.IGNORECASE),
}


class Part(NamedTuple):
    field: str
    content: bytes
    file_name: str = ""


def parse_multipart(content_type: str, body: bytes) -> list[Part]:
    """Return a multipart form's fields. Nothing is spooled to disk."""
    parts: list[Part] = []

    def add_part(part: Field | File) -> None:
        if len(parts) == MAX_FIELDS:
            raise ValueError(f"it has over {MAX_FIELDS} fields")
        if isinstance(part, File):
            part.file_object.seek(0)
            file_name = PureWindowsPath(_decode_text(part.file_name)).name
            parts.append(Part(_decode_text(part.field_name), part.file_object.read(), file_name))
        else:
            parts.append(Part(_decode_text(part.field_name), part.value or b""))

    try:
        config = {"MAX_MEMORY_FILE_SIZE": len(body)}
        parser = create_form_parser({"Content-Type": content_type.encode()}, add_part, add_part, config)
        parser.write(body)
        parser.finalize()
    except ValueError as error:
        raise InputError("bad_request", f"the form cannot be read ({error}); send multipart/form-data") from None
    check_total_size((part.content for part in parts), MAX_BODY_MIB * 2**20, REMOTE_LIMITS.hint)
    return parts


def build_request(parts: Sequence[Part]) -> Request:
    """`file` is the shift file. Any option may be a field; an empty one, as browsers send, is absent."""
    single_parts = _index_single_parts(parts)
    if "file" not in single_parts:
        raise InputError("bad_request", "the field `file` is missing; send the shift file or sequence in it")
    shifts = single_parts.pop("file")
    # `text` and `models` are placeholders: uploads are bytes, which JSON cannot hold.
    document: dict[str, Any] = {"schema": SCHEMA, "source": shifts.file_name or "upload", "text": ""}
    if points := _list_attachments(parts, "point"):
        document["series"] = {}
    if models := _list_attachments(parts, "model"):
        document["models"] = [{"text": ""}]
    for part in single_parts.values():
        if part.content.strip():
            _add_part(document, part)
    file_names = {name: part.file_name for name, part in single_parts.items() if part.file_name}
    request = Request.from_document(document)
    restraint_files = _list_attachments(parts, "restraint_file")
    return replace(
        request,
        shifts=shifts.content,
        file_names=file_names,
        points=points,
        models=models,
        restraint_files=restraint_files,
        noesy_files=_list_attachments(parts, "noesy_file"),
    )


def _add_part(document: dict[str, Any], part: Part) -> None:
    """An option's value stays text, which its class converts."""
    name = part.field
    if name in UPLOAD_NAMES:
        document[f"{name}_text"] = _decode_upload(part)
        return
    text = _decode_text(part.content).strip()
    if name == "exports":
        document[name] = text.split(",")
    elif name in FLAG_NAMES:
        document[name] = _BOOLEANS.get(text.lower(), text)
    elif name in JOB_SWITCH_NAMES:
        if _BOOLEANS.get(text.lower()):
            document.setdefault(name, {})
    elif name in FIELD_BY_FORM_NAME:
        section, spec = FIELD_BY_FORM_NAME[name]
        is_number = spec.item_type is float and not spec.is_list
        if spec.metadata.unit in _UNIT_PATTERNS:
            text = _UNIT_PATTERNS[spec.metadata.unit].sub("", text)
        values = document.setdefault(section, {}) if section else document
        values[spec.name] = text.replace(",", ".") if is_number else text
    else:
        raise InputError("bad_request", f"the form has an unknown field `{name[:100]}`; /openapi.json lists them")


def _index_single_parts(parts: Sequence[Part]) -> dict[str, Part]:
    single_parts: dict[str, Part] = {}
    for part in parts:
        if part.field in ATTACHMENT_NAMES:
            continue
        if part.field == "exports":
            previous = single_parts["exports"].content if "exports" in single_parts else b""
            part = Part("exports", b",".join((previous + b"," + part.content).replace(b",", b" ").split()))
        elif part.field in single_parts:
            raise InputError("bad_request", f"the form has `{part.field}` twice; send it once")
        single_parts[part.field] = part
    return single_parts


def _list_attachments(parts: Sequence[Part], field: str) -> tuple[Attachment, ...]:
    uploads = [part for part in parts if part.field == field and (part.content or part.file_name)]
    return tuple(
        Attachment(part.file_name or f"{field} {number}", part.content) for number, part in enumerate(uploads, 1)
    )


def _decode_upload(part: Part) -> str:
    try:
        content = decompress_content(part.content)
        if part.field == "point_table" and content.startswith(WORKBOOK_MAGIC):
            sheets = read_sheets(content).values()
            return next(filter(is_point_table, sheets), "".join(sheets))
        return decode_text(content)
    except InputError as error:
        message = f"cannot be read as text; check the {part.field} file"
        raise InputError(error.code, message, part.file_name or part.field) from None


def _decode_text(value: bytes | None) -> str:
    return (value or b"").decode(errors="replace")
