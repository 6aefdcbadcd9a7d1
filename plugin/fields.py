"""The location of each declared option in a request and in a form, and its spelling in messages."""

from typing import NamedTuple

from shiftfold.adapters.writers.figures.options import FigureOptions
from shiftfold.api.compare import CompareOptions
from shiftfold.api.predict import PredictOptions
from shiftfold.api.rosetta import RosettaOptions
from shiftfold.core.data.declarations import OptionSpec, list_options
from shiftfold.core.data.messages import OptionReference, spell_flag
from shiftfold.plugin.jobs import JOBS

DEFAULT_SECTION = "options"

# The request's object that holds each class's options; None is the request itself. Any other class has the default.
_SECTION_BY_OWNER: dict[type, str | None] = {job.options_type: job.name for job in JOBS}
_SECTION_BY_OWNER |= {FigureOptions: "figure", CompareOptions: None}

# An option that is a list of paths, and whose files may be uploaded: its field in a form, and its label on the page.
_UPLOAD_LISTS = {"restraints": ("restraint_file", "Restraint files"), "noesy": ("noesy_file", "NOESY peak lists")}


class RequestField(NamedTuple):
    section: str | None
    spec: OptionSpec

    @property
    def key_path(self) -> str:
        return f"{self.section}.{self.spec.name}" if self.section else self.spec.name

    @property
    def form_name(self) -> str:
        has_plain_name = self.section in (None, DEFAULT_SECTION) or self.spec.metadata.is_uploadable
        return self.spec.name if has_plain_name else f"{self.section}_{self.spec.name}"

    @property
    def is_in_form(self) -> bool:
        """Whether the service takes it, as a value or as an upload."""
        return self.spec.metadata.is_uploadable or not self.spec.is_local


def _list_fields() -> list[RequestField]:
    options_types = (PredictOptions, RosettaOptions, *(job.options_type for job in JOBS))
    specs = dict.fromkeys(spec for cls in options_types for spec in list_options(cls) if not spec.is_output)
    return [RequestField(_SECTION_BY_OWNER.get(spec.owner, DEFAULT_SECTION), spec) for spec in specs]


FIELDS = tuple(_list_fields())
FIELD_BY_OPTION_NAME = {field.spec.name: field for field in reversed(FIELDS)}  # of two with one name, the first
UPLOADABLE_NAMES = tuple(field.spec.name for field in FIELDS if field.spec.metadata.is_uploadable)


def spell_request_key(option: OptionReference) -> str:
    if option.name in _UPLOAD_LISTS:
        return f"`{_UPLOAD_LISTS[option.name][0]}s`"
    field = FIELD_BY_OPTION_NAME.get(option.name)
    if field is None:
        return spell_missing_option(option)
    if field.spec.metadata.is_uploadable:
        return f"`{field.key_path}` (or `{option.name}_text`)"
    return f"`{field.key_path}: false`" if option.is_disabled else f"`{field.key_path}`"


def spell_form_field(option: OptionReference) -> str:
    if option.name in _UPLOAD_LISTS:
        return f"`{_UPLOAD_LISTS[option.name][0]}`"
    field = find_form_field(option.name)
    if field is None:
        return spell_missing_option(option)
    return f"`{field.form_name}=false`" if option.is_disabled else f"`{field.form_name}`"


def spell_page_label(option: OptionReference) -> str:
    if option.name in _UPLOAD_LISTS:
        return f"“{_UPLOAD_LISTS[option.name][1]}”"
    field = find_form_field(option.name)
    if field is None:
        return spell_missing_option(option)
    if option.is_disabled:
        return f"“{field.spec.display_label}: {(field.spec.metadata.choice_labels or {}).get('false', 'No')}”"
    return f"“{field.spec.display_label}”"


def spell_missing_option(option: OptionReference) -> str:
    return f"the command line's {spell_flag(option)}"


def find_form_field(option_name: str) -> RequestField | None:
    field = FIELD_BY_OPTION_NAME.get(option_name)
    return field if field and field.is_in_form else None
