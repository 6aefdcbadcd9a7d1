"""The role that an input has on the page, detected from its content by the readers themselves."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from shiftfold.adapters.readers import noesy, pssm, ss2
from shiftfold.adapters.readers.content import decode_text, decompress_content
from shiftfold.adapters.readers.directories import parse_nucleus_file_name
from shiftfold.adapters.readers.formats import detection
from shiftfold.adapters.readers.noesy.star import parse_star
from shiftfold.adapters.readers.restraints.formats.detection import WORKBOOK_MAGIC, parse_content
from shiftfold.adapters.readers.series.amounts import EQUIVALENTS, Amount
from shiftfold.adapters.readers.series.file_names import extract_amounts, sort_file_names
from shiftfold.adapters.readers.series.point_table import is_point_table
from shiftfold.adapters.rosetta.silent import is_silent_file
from shiftfold.core.constants.nuclei import H, N
from shiftfold.core.data.errors import InputError
from shiftfold.core.data.messages import render_message
from shiftfold.core.data.options import ReadOptions
from shiftfold.plugin.fields import spell_page_label
from shiftfold.plugin.request import REMOTE_LIMITS
from shiftfold.plugin.web.form import Part
from shiftfold.reading import parse_molecules, parse_tables

# A role that is an option has that option's name.
ROLE_LABELS = {
    "shifts": "Shifts",
    "sequence": "Sequence",
    "psipred": "PSIPRED",
    "pssm": "Profile",
    "structure": "Structure or model",
    "template": "Template",
    "restraints": "Restraints",
    "noesy": "NOESY peaks",
    "point": "Titration point",
    "point_table": "Table of points",
}


class Detection(NamedTuple):
    role: str
    description: str = ""  # of the content
    lists: Sequence[str] = ()
    chains: Sequence[str] = ()


class _Upload(NamedTuple):
    name: str
    content: bytes  # decompressed
    text: str  # empty for a workbook


def inspect_input(parts: Sequence[Part]) -> dict[str, Any]:
    """Return the detection for the form's one file. Raise the shift reader's error if no reader accepts it."""
    if len(parts) != 1:
        raise InputError("bad_request", f"the form must have one file, got {len(parts)} fields")
    try:
        return detect_role(parts[0].file_name, parts[0].content)._asdict()
    except InputError as error:
        raise error.respell_options(spell_page_label) from None


def detect_role(name: str, content: bytes) -> Detection:
    if not content.strip() and parse_nucleus_file_name(name):
        return Detection("shifts", "no shifts of this nucleus")
    content = decompress_content(content)
    upload = _Upload(name, content, "" if content.startswith(WORKBOOK_MAGIC) else decode_text(content))
    if is_silent_file(upload.text):
        return Detection("structure", "Rosetta silent file")
    if detection.is_structure(upload.text):
        return Detection("structure", "coordinates")
    if is_point_table(content):
        return Detection("point_table")
    if detection.is_star(upload.text):  # a project with shifts may hold restraints and peaks too
        detectors = [_detect_shifts, _detect_restraints, _detect_star_peaks, _detect_sequence]
    elif parse_nucleus_file_name(name):
        detectors = [_detect_shifts, _detect_restraints, _detect_noesy_peaks]
    else:  # the shift reader is the most lenient
        detectors = [_detect_psipred, _detect_profile, _detect_restraints, _detect_noesy_peaks, _detect_shifts]
    return _run_detectors(detectors, upload)


def _run_detectors(detectors: Sequence[Callable[[_Upload], Detection | None]], upload: _Upload) -> Detection:
    errors = {}
    for detector in detectors:
        try:
            if result := detector(upload):
                return result
        except InputError as error:
            errors[detector] = error
    raise errors[_detect_shifts]


def _detect_psipred(upload: _Upload) -> Detection:
    return Detection("psipred", _format_count(len(ss2.parse_scores(upload.text, upload.name)[0]), "residue"))


def _detect_profile(upload: _Upload) -> Detection:
    return Detection("pssm", _format_count(len(pssm.parse_scores(upload.text, upload.name)[0]), "residue"))


def _detect_sequence(upload: _Upload) -> Detection:
    molecules = parse_molecules(upload.text)
    return Detection("sequence", " + ".join(str(len(molecule.residues)) for molecule in molecules[:5]) + " residues")


def _detect_restraints(upload: _Upload) -> Detection | None:
    parsed = parse_content(upload.content, upload.name)
    if not parsed or not parsed.lists or len(parsed.rejected_lines) > parsed.row_count:
        return None
    return Detection("restraints", f"{', '.join(dict.fromkeys(category for category, _ in parsed.lists))} restraints")


def _detect_noesy_peaks(upload: _Upload) -> Detection | None:
    """A table of shifts may have two proton columns too, but the shift reader does not take its rows for peaks."""
    if not noesy.is_noesy_list(upload.content):
        return None
    with suppress(InputError):
        if not all(shift_list.from_peaks for shift_list in _parse_shift_input(upload).lists):
            return None
    return Detection("noesy")


def _detect_star_peaks(upload: _Upload) -> Detection | None:
    return Detection("noesy") if parse_star(upload.text, True, lambda _: []) else None


def _parse_shift_input(upload: _Upload) -> detection.ParsedInput:
    return detection.parse_input(upload.content, upload.name, ReadOptions(), REMOTE_LIMITS)


def _detect_shifts(upload: _Upload) -> Detection:
    """A list of amide shifts alone is a titration point."""
    shift_lists = _parse_shift_input(upload).lists
    if not shift_lists:
        return _detect_sequence(upload)
    try:
        tables = parse_tables(upload.content, upload.name, limits=REMOTE_LIMITS, allow_untyped=True)
    except InputError:  # a sequence or a chain may resolve it; otherwise the job reports it
        return Detection("shifts", lists=[item.name for item in shift_lists])
    lists = list(dict.fromkeys(table.list_name for table in tables))
    chains = list(dict.fromkeys(table.chain for table in tables))
    counts = [_format_count(len(names), noun) for names, noun in ((lists, "list"), (chains, "chain")) if len(names) > 1]
    counts.append(f"shifts for {_format_count(max(int(table.is_assigned.sum()) for table in tables), 'residue')}")
    has_only_amides = all(np.isnan(np.delete(table.ppm, [H, N], axis=1)).all() for table in tables)
    role = "point" if has_only_amides and not parse_nucleus_file_name(upload.name) else "shifts"
    return Detection(role, ", ".join(counts), lists, chains)


def _format_count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def suggest_points(parts: Sequence[Part]) -> dict[str, Any]:
    """Return the order of the points that the fields name, and each one's ligand, where the names are unambiguous."""
    names = [part.content.decode(errors="replace") for part in parts]
    try:
        order, amounts = sort_file_names(names), extract_amounts(names)
    except InputError as error:
        cause = render_message(error.message).partition(";")[0]
        return {"order": list(range(len(names))), "ligands": [""] * len(names), "warning": cause}
    return {"order": order, "ligands": _format_amounts(amounts) if amounts else [""] * len(names), "warning": ""}


def _format_amounts(amounts: Sequence[Amount]) -> list[str]:
    """Zero takes the unit of the other amounts."""
    has_equivalents = any(amount.unit == EQUIVALENTS for amount in amounts)
    return [
        f"{amount.size:.10g} {'eq' if amount.unit == EQUIVALENTS or (has_equivalents and not amount.number) else 'µM'}"
        for amount in amounts
    ]
