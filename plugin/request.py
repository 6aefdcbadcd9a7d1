"""`shiftfold.request/1`: parsing a request, and reading and predicting its shifts."""

import json
import os
import reprlib
from collections.abc import Iterable, Mapping, Sequence, Sized
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple, Self

from pydantic import ValidationError

from shiftfold import reading
from shiftfold.adapters.readers.limits import FILE_LIMITS, Limits
from shiftfold.adapters.writers import resolve_format_name
from shiftfold.api.inputs import predict_table
from shiftfold.api.restraints import RestraintOptions, load_restraints
from shiftfold.core.data.declarations import build_options, list_options
from shiftfold.core.data.errors import InputError, OptionValueError
from shiftfold.core.data.fragment_options import FragmentOptions
from shiftfold.core.data.options import Options, ReadOptions
from shiftfold.core.data.prediction import Prediction
from shiftfold.core.data.restraints import RestraintSet
from shiftfold.core.data.table import Note, ShiftTable
from shiftfold.core.folding.tasks import ProgressCallback
from shiftfold.core.methods import SequenceFeatures
from shiftfold.plugin import inline
from shiftfold.plugin.fields import FIELDS, UPLOADABLE_NAMES, RequestField
from shiftfold.plugin.jobs import PROTOCOL_JOBS, STRUCTURE_KEYS, RequestJob
from shiftfold.plugin.schemas.request import ATTACHMENT_KEYS, SCHEMA, SHIFT_KEYS, build_request_adapter, is_known_key
from shiftfold.sequence_features import load_sequence_features

ROSETTA_EXPORT = "rosetta"
UPLOAD_NAMES = (*UPLOADABLE_NAMES, "structure")  # a request may hold these files' content, as NAME_text
REMOTE_LIMITS = Limits(chains=50, residues=10_000, hint="that is the service's limit, so use the command line")
_MAX_REMOTE_FRAGMENT_LINES = 1_200_000  # the default 200 3-mers and 9-mers for 500 residues


def decode_request(content: bytes) -> Any:
    """Parse JSON. NaN, which Python hosts write for a missing value, becomes null."""
    try:
        return json.loads(content, parse_constant=lambda _: None)
    except (ValueError, RecursionError) as error:
        raise InputError("bad_request", f"the request is not JSON ({error}); send a {SCHEMA} object") from None


def get_source_name(document: Any, default: str) -> str:
    """Return the name of a request or an attachment, even if it is invalid."""
    names = (document.get("source"), document.get("input")) if isinstance(document, dict) else ()
    return next((name for name in names if name and isinstance(name, str)), default)


class Attachment(NamedTuple):
    """A further file of a request."""

    name: str
    content: Path | bytes | str


@dataclass(frozen=True)
class Request:
    """A validated request."""

    source: str
    shifts: Path | bytes | str | reading.NucleusFiles | list[dict[str, Any]]  # the last are inline chains
    keys: frozenset[str]  # at the top of the request
    reading: ReadOptions
    option_values: Mapping[type, Mapping[str, Any]]  # the other options, by the class that declares them
    texts: Mapping[str, str]  # by the names in UPLOAD_NAMES
    exports: tuple[str, ...]
    includes_restraints: bool
    includes_summary: bool
    structure: Path | None
    models: tuple[Attachment, ...]  # to rank
    points: tuple[Attachment, ...]  # of the series, after the request's own shifts
    restraint_files: tuple[Attachment, ...]
    noesy_files: tuple[Attachment, ...]
    is_remote: bool
    notes: tuple[Note, ...]
    file_names: Mapping[str, str] = field(default_factory=dict)  # of the uploads that `texts` came from
    on_progress: ProgressCallback | None = None  # of a fold, which it cancels by raising

    @classmethod
    def from_document(cls, document: Any, directory: Path | None = None) -> Self:
        """Paths are relative to `directory`. Without one the request is remote, and may name no path."""
        if directory is None:
            with suppress(KeyError, TypeError):  # before validating a huge request
                _check_remote_size([chain["residues"] for chain in document["chains"]])
        document = _validate_document(document)
        paths = {key: _resolve_path(directory, key, document[key]) for key in ("input", "structure") if key in document}
        option_values = _collect_option_values(document, directory)
        unknown_keys = ", ".join(key for key in document if not is_known_key(key))
        return cls(
            source=get_source_name(document, "request"),
            shifts=paths.get("input") or document.get("chains") or document["text"],
            keys=frozenset(document),
            reading=ReadOptions(**option_values.pop(ReadOptions, {})),
            option_values=option_values,
            texts={name: document[f"{name}_text"] for name in UPLOAD_NAMES if f"{name}_text" in document},
            exports=tuple(dict.fromkeys(map(_resolve_export_name, document.get("exports", ())))),
            includes_restraints=document.get("restraints", False),
            includes_summary=document.get("summary", False),
            structure=paths.get("structure"),
            models=_parse_attachments(document.get("models", ()), "model", directory),
            points=_parse_attachments(document.get("series", {}).get("points", ()), "point", directory),
            restraint_files=_parse_attachments(document.get("restraint_files", ()), "restraint file", directory),
            noesy_files=_parse_attachments(document.get("noesy_files", ()), "peak list", directory),
            is_remote=directory is None,
            notes=(Note("unknown_keys", f"ignored in the request: {unknown_keys}"),) if unknown_keys else (),
        )

    def build_options[T](self, options_type: type[T]) -> T:
        """Build a job's options or a group. The reading options are omitted, as `read_tables` applies them."""
        owners = dict.fromkeys(spec.owner for spec in list_options(options_type))
        values = {name: value for owner in owners for name, value in self.option_values.get(owner, {}).items()}
        return build_options(options_type, **values)

    def is_job_requested(self, job: RequestJob) -> bool:
        return not self.keys.isdisjoint(job.trigger_keys)

    def check_size(self, tables: Sequence[ShiftTable]) -> None:
        if self.is_remote:
            _check_remote_size(tables)

    def check_fragment_size(self, tables: Sequence[ShiftTable]) -> None:
        """Limit a remote request's fragments, which take about 11 MB for each 100 residues in an in-memory response."""
        fragment_options = self.build_options(FragmentOptions)
        line_count = sum(map(len, tables)) * fragment_options.fragments * sum(fragment_options.fragment_lengths)
        if self.is_remote and line_count > _MAX_REMOTE_FRAGMENT_LINES:
            hint = t"ask for fewer with {'fragments':option}, or for one chain with {'chain':option}"
            raise InputError(
                "too_large", t"{line_count} fragment lines exceed the service's limit; {hint}", self.source
            )

    def with_blast_db(self, blast_db: Path | None) -> Self:
        """Return the request with the server's own database."""
        values = {**self.option_values.get(Options, {}), "blast_db": blast_db}
        return replace(self, option_values={**self.option_values, Options: values})

    def read_tables(self) -> list[ShiftTable]:
        sequence_text, options = self.texts.get("sequence"), self.reading
        if options.sequence and not isinstance(self.shifts, Path):
            sequence_text = reading.read_text(options.sequence)
        elif "sequence" in self.file_names:
            options = replace(options, sequence=Path(self.file_names["sequence"]))  # only to name it in the result
        limits = REMOTE_LIMITS if self.is_remote else FILE_LIMITS
        allow_untyped = "series" in self.keys  # perturbations and Kd need no residue types
        if isinstance(self.shifts, Path):
            tables = reading.read(self.shifts, options, allow_untyped=allow_untyped)
        elif isinstance(self.shifts, list):
            molecules = (
                reading.read_molecules(options.sequence) if options.sequence else reading.parse_molecules(sequence_text)
            )
            tables = inline.build_inline_tables(self.shifts, self.source, options, molecules, limits)
        else:
            tables = reading.parse_tables(
                self.shifts,
                self.source,
                options,
                sequence_text=sequence_text,
                limits=limits,
                allow_untyped=allow_untyped,
            )
        self.check_size(tables)
        return [replace(table, source=self.source, notes=self.notes + table.notes) for table in tables]

    def load_restraints(self, tables: Sequence[ShiftTable]) -> RestraintSet:
        return load_restraints(tables, self.build_options(RestraintOptions), self.restraint_files)

    def read_attachment(self, attachment: Attachment) -> list[ShiftTable]:
        return replace(self, source=attachment.name, shifts=attachment.content, notes=()).read_tables()

    def predict_chains(
        self, tables: Sequence[ShiftTable] | None = None
    ) -> tuple[list[Prediction], list[SequenceFeatures]]:
        """Return each chain's prediction, and the sequence features that it used."""
        tables, options = tables or self.read_tables(), self.build_options(Options)
        pssm, psipred = self.texts.get("pssm"), self.texts.get("psipred")
        sequence_features = [
            load_sequence_features(table, options, pssm_text=pssm, psipred_text=psipred) for table in tables
        ]
        pairs = zip(tables, sequence_features, strict=True)
        return [predict_table(table, options, features) for table, features in pairs], sequence_features


def _check_remote_size(chains: Sequence[Sized]) -> None:
    REMOTE_LIMITS.check_counts(residues=sum(map(len, chains)), chains=len(chains))


def _validate_document(document: Any) -> dict[str, Any]:
    if not isinstance(document, dict):
        raise InputError("bad_request", f"the request must be a {SCHEMA} object, got {reprlib.repr(document)}")
    if (version := document.get("schema", SCHEMA)) != SCHEMA:
        hint = f"this shiftfold reads {SCHEMA}; send that, or upgrade shiftfold"
        raise InputError("unknown_version", f"the request's schema is {reprlib.repr(version)}, but {hint}")
    try:
        validated = build_request_adapter().validate_python(document)
    except ValidationError as error:
        details = error.errors()[0]
        location = "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in details["loc"])
        value = "" if details["type"] in ("missing", "extra_forbidden") else f", got {reprlib.repr(details['input'])}"
        raise InputError("bad_request", f"in request{location[:100]}: {details['msg']}{value}") from None

    _check_exactly_one(validated, SHIFT_KEYS, "the request")
    for name in map(str.lower, validated.get("exports", ())):
        if name in PROTOCOL_JOBS and validated.keys().isdisjoint(PROTOCOL_JOBS[name].trigger_keys):
            raise InputError("bad_request", f"the export {name} needs the key `{PROTOCOL_JOBS[name].trigger_keys[0]}`")
    if all(key in validated for key in STRUCTURE_KEYS):
        raise InputError("bad_request", "give `structure` or `structure_text`, not both")
    if "input" in validated and "sequence_text" in validated:
        raise InputError("bad_request", "with `input`, name the sequence's file in options.sequence")
    return validated


def _check_exactly_one(document: Mapping[str, Any], keys: Sequence[str], subject: str) -> None:
    if sum(key in document for key in keys) != 1:
        *others, last = (f"`{key}`" for key in keys)
        raise InputError("bad_request", f"{subject} must have exactly one of {', '.join(others)} and {last}")


def _collect_option_values(document: Mapping[str, Any], directory: Path | None) -> dict[type, dict[str, Any]]:
    """Return the options that are not null, with their paths resolved, once their classes have accepted them."""
    values_by_owner: dict[type, dict[str, Any]] = {}
    for request_field in FIELDS:
        section, spec = request_field
        value = (document.get(section, {}) if section else document).get(spec.name)
        if value is not None:
            values_by_owner.setdefault(spec.owner, {})[spec.name] = _resolve_value(request_field, value, directory)
    try:
        for owner, values in values_by_owner.items():
            owner(**values)
    except OptionValueError as error:  # the value is against the schema
        raise InputError("bad_request", error.message) from None
    return values_by_owner


def _resolve_value(request_field: RequestField, value: Any, directory: Path | None) -> Any:
    spec, key = request_field.spec, request_field.key_path
    if spec.item_type is Path:
        if spec.is_list and isinstance(value, list):
            return [_resolve_path(directory, key, item) for item in value]
        return _resolve_path(directory, key, value)
    if spec.is_local and directory is None and value not in (False, "false"):
        raise _reject_server_files(key)
    return value


def _parse_attachments(items: Iterable[Mapping[str, str]], noun: str, directory: Path | None) -> tuple[Attachment, ...]:
    attachments = []
    for number, item in enumerate(items, 1):
        _check_exactly_one(item, ATTACHMENT_KEYS, f"{noun} {number}")
        content = _resolve_path(directory, "input", item["input"]) if "input" in item else item["text"]
        attachments.append(Attachment(get_source_name(item, f"{noun} {number}"), content))
    return tuple(attachments)


def _resolve_export_name(name: str) -> str:
    return name.lower() if name.lower() in (ROSETTA_EXPORT, *PROTOCOL_JOBS) else resolve_format_name(name)


def _reject_server_files(key: str) -> InputError:
    return InputError("path_refused", f"`{key}` would use the server's own files; send the content itself")


def _resolve_path(directory: Path | None, key: str, value: object) -> Path:
    if directory is None:
        raise _reject_server_files(key)
    if not isinstance(value, str) or not value or "\0" in value:
        raise InputError("bad_request", f"`{key}` is not a path; give one, or leave it out")
    return directory.absolute() / os.path.expanduser(value)
