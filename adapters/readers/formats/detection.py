"""Detection of an input's format from its content."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile
from typing import NamedTuple

from shiftfold.adapters.readers import content, sequences
from shiftfold.adapters.readers.assembly.chain_rows import select_chain_rows
from shiftfold.adapters.readers.assembly.chains import assemble_tables
from shiftfold.adapters.readers.formats import nef, nmrstar, nmrstar2, talos
from shiftfold.adapters.readers.formats.entries import Dialect
from shiftfold.adapters.readers.limits import FILE_LIMITS, Limits
from shiftfold.adapters.readers.nomenclature.names import count_decimals, parse_number
from shiftfold.adapters.readers.rows import Molecule, ShiftList
from shiftfold.adapters.readers.tabular import grid
from shiftfold.adapters.text_formatting import format_list
from shiftfold.adapters.unique_names import make_names_unique
from shiftfold.core.data.errors import InputError
from shiftfold.core.data.messages import render_message
from shiftfold.core.data.options import ReadOptions
from shiftfold.core.data.table import MAX_RESIDUES, Note

_PREDICTORS = re.compile(r"sparta|shiftx|ucbshift|ppm_?one|potenci|camshift|ncidp")
_TITLE_CHARACTERS = 2000
_HEAD_CHARACTERS = 200_000  # searched for the signatures of non-STAR formats
# A search is many times faster if its pattern starts with a plain character, so some patterns look behind that one.
_STAR_KEYWORD = re.compile(r"_(?<=(?i:loop|save|data)_)")
_STAR = re.compile(r"^[ \t]*(?:loop_|save_\S+\s|data_\S+\s)(?:\s|#.*)*+(?:_|loop_|save_)", re.I | re.MULTILINE)
_STAR_3_TAG = re.compile(r"_(?i:atom_chem_shift\.|entity_comp_index\.|entity\.polymer_seq)")
_STAR_3_SHIFT_TAG = re.compile(r"_(?i:atom_chem_shift\.)")
_NEF_TAG = re.compile(r"_(?i:nef_\w+\.)")
_STAR_2_TAG = re.compile(r"_(?i:chem_shift_value\s|mol_residue_sequence\s|residue_seq_code\s)")
_BARE_TAGS = re.compile(r"^[ \t]*_\S+[ \t]*\n\s*_", re.MULTILINE)
_NMRPIPE = re.compile(r"^[ \t\",;]*(?:VARS[ \t\",;|]+\w|DATA[ \t\",;|]+SEQUENCE\b)", re.IGNORECASE | re.MULTILINE)
_PIPE_PEAKS = re.compile(r"(?:VARS|vars)(?<!\w.{4})\b.*(?i:[XY]_PPM)")
_STRUCTURE = re.compile(r"^(?:ATOM  |HETATM)[ \d]{4}\d.{19}[ \d-]{4}\.\d{3}|^_atom_site\.|^SEQRES ", re.MULTILINE)
_WORKBOOK_MAGIC = b"PK\x03\x04"

_MIN_TAIL_LINES, _MAX_TAIL_LINES = 11, 200
_SHORT_DECIMAL = re.compile(r"\d+[.,]\d+")
_EXPONENT = re.compile(r"\d[eE][-+]\d\d+$")
_SHIFT = re.compile(r"\d+[.,]\d\d+")
_TRUNCATED_SHIFT = re.compile(r"[1-9]\d{0,2}\.?")
_END_CHARACTERS = 20_000
_MIN_CHARACTERS_PER_RESIDUE = 25
_DECLARED_PER_READ = 5  # a file may declare many more residues than have shifts, as the copies in a fibril
_HEAD_GROWTH_FACTOR = 4


class ParsedInput(NamedTuple):
    lists: list[ShiftList]
    molecules: list[Molecule]  # of a sequence file, which has no lists
    text: str


def is_star(text: str) -> bool:
    return bool(_STAR_KEYWORD.search(text) and _STAR.search(text))


def is_nmrpipe(text: str) -> bool:
    return bool(_NMRPIPE.search(text, 0, _HEAD_CHARACTERS))


def is_structure(text: str) -> bool:
    """Return whether the text has coordinates, and no shifts."""
    return bool(_STRUCTURE.search(text)) and not _STAR_3_SHIFT_TAG.search(text)


def detect_star_dialect(text: str) -> Dialect:
    if _STAR_3_SHIFT_TAG.search(text):
        return nmrstar.DIALECT
    if _NEF_TAG.search(text):
        return nef.DIALECT
    return nmrstar2.DIALECT if _STAR_2_TAG.search(text) and not _STAR_3_TAG.search(text) else nmrstar.DIALECT


def _is_truncated_value(lines: Sequence[str]) -> bool:
    """Return whether the number that ends `lines` is shorter than the format of its column allows."""
    rows = list(takewhile(bool, map(grid.split_fields, reversed(lines))))
    if len(rows) < _MIN_TAIL_LINES:
        return False
    last_value, *previous_values = (fields[-1] for fields in rows)
    nearest_values = previous_values[: _MIN_TAIL_LINES - 1]
    if all(map(_SHIFT.fullmatch, nearest_values)):
        shifts = list(takewhile(_SHIFT.fullmatch, previous_values))
        # A spreadsheet drops trailing zeros, so only a column that has some is known to have a fixed precision.
        is_padded = any(shift.endswith("0") for shift in shifts) and len(set(map(count_decimals, shifts))) == 1
        if is_padded and _SHORT_DECIMAL.fullmatch(last_value):
            return count_decimals(last_value) < count_decimals(shifts[0])
        return bool(_TRUNCATED_SHIFT.fullmatch(last_value))
    if parse_number(last_value.rstrip("eE+-")) is None or len(rows[0]) != len(rows[1]):
        return False
    if all(map(_EXPONENT.search, nearest_values)):
        return not _EXPONENT.search(last_value) and parse_number(last_value) != 0
    widths = {len(line) for line in lines[-_MIN_TAIL_LINES:-1]}
    is_fixed_width = len(widths) == 1 and all("  " in line and line[-1].isdigit() for line in lines[-_MIN_TAIL_LINES:])
    return is_fixed_width and len(lines[-1]) < min(widths)


def _check_last_value(text: str) -> None:
    """Reject a text without a final line end that stops inside a number: `12` or `121.7` for `121.70`."""
    if not text.endswith("\n") and _is_truncated_value(text[-_END_CHARACTERS:].split("\n")[-_MAX_TAIL_LINES:]):
        last_value = grid.split_fields(text.rpartition("\n")[2])[-1]
        message = f"it stops at {last_value!r} and seems truncated; copy it again, or end that line if it is complete"
        raise InputError("truncated", message, line=text.count("\n") + 1)


def _check_not_structure(text: str) -> None:
    if is_structure(text):
        hint = t"give the shifts as the input, and this file to {'sequence':option} or to `shiftfold compare`"
        raise InputError("structure", t"this is a structure, with no shifts; {hint}")


def _parse_shift_lists(text: str, source: str) -> list[ShiftList]:
    """Return the lists in `text`; empty if its format is unknown."""
    _check_last_value(text)
    if is_star(text):
        if lists := detect_star_dialect(text).parse_shift_lists(text):
            return lists
        _check_not_structure(text)
        raise InputError("no_shifts", "it has no chemical shift list; export the assigned shifts as well")
    head = text[:_HEAD_CHARACTERS]
    if any(tag.search(head) for tag in (_STAR_3_SHIFT_TAG, _NEF_TAG, _STAR_2_TAG)) and _BARE_TAGS.search(head):
        raise InputError("bad_loop", "it has the tags of a STAR loop, but no `loop_`; put that line above them")
    if is_nmrpipe(text) and not _PIPE_PEAKS.search(head):
        lists = talos.parse_shift_lists(text)
    else:
        from shiftfold.adapters.readers.formats import untagged  # its patterns take 15 ms to compile

        _check_not_structure(head)
        lists = untagged.parse_untagged_lists(text, source)
    if _PREDICTORS.search(text[:_TITLE_CHARACTERS].lower()):
        return [replace(shift_list, calculated=True) for shift_list in lists]
    return lists


def _check_excerpt_size(excerpt: str, source: str, options: ReadOptions, limits: Limits, *, checks_span: bool) -> None:
    try:
        if is_star(excerpt) and not options.chain:  # its sequences may precede its first shift by far
            declared_count = sum(
                len(molecule.residues) for molecule in detect_star_dialect(excerpt).parse_molecules(excerpt)
            )
            limits.check_counts(residues=declared_count // _DECLARED_PER_READ)
        lists = _parse_shift_lists(excerpt, source)
        if checks_span:
            assemble_tables(lists, source, options, limits=limits)
        else:
            select_chain_rows(lists, options, limits)
    except InputError as error:
        if error.code == "too_large":
            raise InputError(error.code, error.message) from None  # the excerpt's lines are not the file's


def _check_size_early(text: str, source: str, options: ReadOptions, limits: Limits) -> None:
    """Reject an oversized text from excerpts: a chain's span from both ends, the total from growing prefixes."""
    if text.count("\n") > MAX_RESIDUES and text.count("loop_") < 2:
        head, tail = text[:_END_CHARACTERS].rpartition("\n")[0], text[-_END_CHARACTERS:].partition("\n")[2]
        _check_excerpt_size(f"{head}\n{tail}", source, options, limits, checks_span=True)
    length = limits.residues * _MIN_CHARACTERS_PER_RESIDUE
    while 2 * length < len(text):
        head = text[:length].rpartition("\n")[0]
        terminator = "\nstop_\nsave_\n" if is_star(head) else "\n"
        _check_excerpt_size(head + terminator, source, options, limits, checks_span=False)
        length *= _HEAD_GROWTH_FACTOR


def _parse_sheets(sheets: dict[str, str]) -> list[ShiftList]:
    lists_by_sheet, errors = {}, []
    for name, text in sheets.items():
        try:
            lists_by_sheet[name] = _parse_shift_lists(text, "")
        except InputError as error:
            errors.append(InputError(error.code, t"sheet {name}: {error.message}", line=error.line))
    if errors and not any(lists_by_sheet.values()):
        raise errors[0]
    skipped: list[str] = [render_message(error.message) for error in errors]
    skipped += [f"sheet {name}" for name, lists in lists_by_sheet.items() if not lists and sheets[name].strip()]
    notes = (Note("left_out", f"no shift list was read from {format_list(skipped)}"),) if skipped else ()
    return [
        replace(
            shift_list, name=name if shift_list.name == "default" else shift_list.name, notes=shift_list.notes + notes
        )
        for name, lists in lists_by_sheet.items()
        for shift_list in lists
    ]


def parse_input(raw: bytes | str, source: str, options: ReadOptions, limits: Limits = FILE_LIMITS) -> ParsedInput:
    """Parse `raw` in any format. `source` is used only for a per-nucleus file, whose name gives the nucleus."""
    raw = content.decompress_content(raw) if isinstance(raw, bytes) else raw
    if isinstance(raw, bytes) and raw.startswith(_WORKBOOK_MAGIC):
        from shiftfold.adapters.readers.tabular import workbook

        sheets = workbook.read_sheets(raw)
        for sheet in sheets.values():
            _check_size_early(sheet, "", options, limits)
        text, lists = "".join(sheets.values()), _parse_sheets(sheets)
    else:
        text, lists = content.decode_text(raw), []
        if not (text.lstrip().startswith(">") and sequences.is_sequence_text(text)):
            _check_size_early(text, source, options, limits)
            lists = _parse_shift_lists(text, source)
        if not lists and sequences.is_sequence_text(text):
            return ParsedInput([], sequences.parse_sequences(text, FILE_LIMITS if options.chain else limits), text)
    if not lists:
        raise InputError(
            "unknown_format",
            "no rows of shifts and no sequence were found; give NMR-STAR, NEF, TALOS, SHIFTY, Sparky, XEASY, NMRView, "
            "an assigned peak list, FASTA, or a table with headings such as: residue, name, H, N, CA, CB",
        )
    names = make_names_unique(shift_list.name for shift_list in lists)
    return ParsedInput(
        [replace(shift_list, name=name) for shift_list, name in zip(lists, names, strict=True)], [], text
    )
