"""An error as the page shows it: a sentence with the page's labels, and the controls and inputs to mark."""

from collections.abc import Sequence
from typing import Any

from shiftfold.core.data.errors import InputError
from shiftfold.core.data.messages import list_option_names, render_message
from shiftfold.plugin.web.form import Part
from shiftfold.plugin.web.page_jobs import POINT_COLUMN_OPTIONS, PageJob

# The form field of each upload that the readers know only by a generic name.
_FIELD_BY_SOURCE = {
    "ss2": "psipred",
    "profile": "pssm",
    "the sequence": "sequence",
    "the table of points": "point_table",
}
_SERVICE_ERROR_CODES = ("busy", "slow", "internal", "cancelled")  # no field is at fault


def describe_error(error: InputError, job: PageJob, parts: Sequence[Part]) -> dict[str, Any]:
    """`controls` are element ids, and `inputs` are file names."""
    name_by_field = {part.field: part.file_name for part in parts if part.file_name}
    source_field = _FIELD_BY_SOURCE.get(error.source or "")
    source = name_by_field.get(source_field or "", error.source)
    option_names = list_option_names(error.message)
    controls = [field.form_name for name in option_names if (field := job.find_field(name))]
    uploads = [part for part in parts if part.file_name]
    inputs = [part.file_name for part in uploads if part.file_name == source or part.field in option_names]
    line = error.line
    if source_field == "point_table" and "point_table" not in name_by_field:  # the page's own table, below its header
        source, line = f"Points, row {line - 1}" if line and line > 1 else "Points", None
    if source_field in ("psipred", "pssm"):
        controls = []  # the hint names the chain, but the file is at fault
    if source_field == "point_table" or not {"point_table", *POINT_COLUMN_OPTIONS}.isdisjoint(option_names):
        controls.append("points")
    if not controls and not inputs and error.code not in _SERVICE_ERROR_CODES:
        slot = job.argument_slots[0 if error.code == "several_inputs" else -1]
        inputs = [part.file_name for part in parts if part.field == slot.field]
        controls = [] if inputs else ["inputs"]
    message = _format_message(InputError(error.code, error.message, source, line), job)
    return {"code": error.code, "message": message, "controls": controls, "inputs": inputs}


def _format_message(error: InputError, job: PageJob) -> str:
    message: str = render_message(error.message, job.spell_option)
    if error.source:
        message = f"{error.source}, line {error.line}: {message}" if error.line else f"{error.source}: {message}"
    else:
        message = message[:1].upper() + message[1:]
    return message.rstrip(".") + "."
