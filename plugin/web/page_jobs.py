"""The jobs on the page: the options and inputs of each, which follow from its options classes, and its request."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from shiftfold.adapters.readers.content import decode_text, decompress_content
from shiftfold.adapters.readers.directories import parse_nucleus_file_name
from shiftfold.adapters.readers.noesy.xeasy import parse_atom_numbers
from shiftfold.adapters.text_formatting import format_list
from shiftfold.adapters.writers.figures.options import FigureOptions
from shiftfold.api.predict import PredictOptions
from shiftfold.api.rosetta import RosettaOptions
from shiftfold.core.data.declarations import OptionSpec, list_options
from shiftfold.core.data.errors import InputError
from shiftfold.core.data.messages import OptionReference
from shiftfold.plugin.fields import FIELDS, RequestField, spell_page_label
from shiftfold.plugin.jobs import JOBS, RequestJob
from shiftfold.plugin.request import Request
from shiftfold.plugin.web.form import JOB_SWITCH_NAMES, Part, build_request
from shiftfold.plugin.web.input_roles import ROLE_LABELS

DOWNLOAD_FIELD = "download"  # names one deferred download, which is then the whole response
POINT_COLUMN_OPTIONS = ("labels", "ligand")  # the page's table of points has a column for each, and no other control

_FIELD_BY_LIST_OPTION = {"restraints": "restraint_file", "noesy": "noesy_file"}
_EXPORT_ONLY_GROUP = "Restraints"  # every job accepts these options, but they shape only the files of a prediction
_REQUEST_JOBS = {job.name: job for job in JOBS}


class InputSlot(NamedTuple):
    """A form field that takes inputs. It gets those with the first of `roles` that any unused input has."""

    field: str
    roles: tuple[str, ...]
    is_multiple: bool = False
    missing_message: str = ""  # empty if the slot is optional


_NO_SHIFTS = "Add a file of shifts or a sequence."
_SHIFT_SLOT = InputSlot("file", ("shifts", "point", "sequence"), True, _NO_SHIFTS)


@dataclass(frozen=True)
class PageJob:
    name: str
    label: str
    description: str
    request_job: RequestJob | None = None  # None for the prediction itself
    argument_slots: tuple[InputSlot, ...] = (_SHIFT_SLOT,)  # the inputs that are not options

    @cached_property
    def specs(self) -> list[OptionSpec]:
        if self.request_job is None:
            return [spec for cls in (PredictOptions, FigureOptions, RosettaOptions) for spec in list_options(cls)]
        specs = list_options(self.request_job.options_type)
        return [spec for spec in specs if spec.metadata.group != _EXPORT_ONLY_GROUP]

    @cached_property
    def fields(self) -> list[RequestField]:
        """The options that have a control."""
        return [
            field
            for field in FIELDS
            if field.spec in self.specs and not field.spec.is_local and field.spec.name not in POINT_COLUMN_OPTIONS
        ]

    @cached_property
    def slots(self) -> list[InputSlot]:
        option_slots = {
            InputSlot(_FIELD_BY_LIST_OPTION.get(spec.name, spec.name), (spec.name,), spec.is_list): None
            for spec in self.specs
            if spec.name in ROLE_LABELS
        }
        return [*self.argument_slots, *option_slots]

    def find_field(self, option_name: str) -> RequestField | None:
        return next((field for field in self.fields if field.spec.name == option_name), None)

    def spell_option(self, option: OptionReference) -> str:
        if option.name in ROLE_LABELS:
            return f"a “{ROLE_LABELS[option.name]}” input"
        field = self.find_field(option.name)
        return f"“{field.spec.display_label}”" if field and not option.is_disabled else spell_page_label(option)


PAGE_JOBS = {
    job.name: job
    for job in (
        PageJob("predict", "Predict", "Secondary structure, angles, restraints and the Rosetta kit"),
        PageJob("fold", "Fold", "A 3D ensemble from shifts, restraints and NOESY peaks", _REQUEST_JOBS["fold"]),
        PageJob(
            "compare",
            "Compare",
            "Where a structure agrees with the data",
            _REQUEST_JOBS["compare"],
            (_SHIFT_SLOT, InputSlot("structure", ("structure",), False, "Add a PDB or mmCIF file to compare with.")),
        ),
        PageJob(
            "rank",
            "Rank",
            "Several models, sorted by their fit",
            _REQUEST_JOBS["ranking"],
            (_SHIFT_SLOT, InputSlot("model", ("structure",), True, "Add the PDB, mmCIF or silent files to rank.")),
        ),
        PageJob(
            "titration",
            "Titration",
            "Perturbations, intensities and Kd over a series",
            _REQUEST_JOBS["series"],
            (InputSlot("point", ("point", "shifts"), True, "Add a peak list or a file of shifts for each point."),),
        ),
    )
}


def build_page_request(job: PageJob, parts: Sequence[Part]) -> Request:
    """Points stay in the page's order. Several shift files must be one protein's, with a nucleus in each."""
    shift_field = job.argument_slots[0].field
    for slot in job.argument_slots:
        if not any(part.field == slot.field and part.content.strip() for part in parts):
            raise InputError("missing_input", slot.missing_message)
    first, *others = (part for part in parts if part.field == shift_field)
    option_parts = [part for part in parts if part.field not in (shift_field, DOWNLOAD_FIELD)]
    if job.request_job and job.request_job.name in JOB_SWITCH_NAMES:
        option_parts.append(Part(job.request_job.name, b"true"))
    if any(part.field == "noesy_file" for part in parts) and _is_atom_list(first):
        option_parts.append(first._replace(field="noesy_file"))
    if shift_field == "point" or not others:
        return build_request([first._replace(field="file"), *others, *option_parts])

    contents = {part.file_name: part.content for part in (first, *others)}
    proteins = {match.protein if (match := parse_nucleus_file_name(name)) else None for name in contents}
    protein = proteins.pop()
    if proteins or protein is None:
        cause = f"{job.label} takes the shifts of one sample, but the inputs have {format_list(contents)}"
        raise InputError("several_inputs", f"{cause}; remove all but one, or choose Titration")
    return replace(build_request([first, *option_parts]), source=protein, shifts=contents)


def _is_atom_list(part: Part) -> bool:
    """Whether `part` is a `.prot` file, to whose atom numbers XEASY peak lists refer."""
    try:
        return bool(parse_atom_numbers(decode_text(decompress_content(part.content))))
    except InputError:  # a workbook, or a file that the shift reader reports
        return False
