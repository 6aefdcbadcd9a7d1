"""Files of one nucleus, named in the file name: SSP's `protein.ca`, PLUMED's and CamShift's `CAshifts.dat`."""

import re
from collections.abc import Iterator, Sequence
from string import ascii_uppercase

from shiftfold.adapters.readers.assembly.skipped_values import SkippedValueCounts
from shiftfold.adapters.readers.directories import parse_nucleus_file_name
from shiftfold.adapters.readers.nomenclature.labels import split_residue_label
from shiftfold.adapters.readers.nomenclature.names import (
    is_placeholder,
    is_residue_name,
    parse_number,
    parse_residue_number,
)
from shiftfold.adapters.readers.rows import Row, ShiftList
from shiftfold.adapters.readers.tabular import grid
from shiftfold.adapters.readers.tabular.columns import DECIMAL
from shiftfold.core.data.errors import InputError
from shiftfold.core.data.table import Note

_CHAIN_END = re.compile(r"^[ \t\"]*#[ \t]*(?=-?\d+[\s,;\"]+[\d.,]+[\s,;\"]*$)")
_MAX_FIELDS = 4  # number, name, shift and error
_MAX_ERROR_PPM = 2


def _split_residue_fields(fields: Sequence[str]) -> tuple[str, str, Sequence[str]] | None:
    """Return the residue label and name that start a row, and the remaining fields."""
    first, second = [*fields, ""][:2]
    if parse_residue_number(first) and not DECIMAL.search(first.rstrip("0")):
        has_name = is_residue_name(second)
        return (first, second, fields[2:]) if has_name else (first, "", fields[1:])
    if is_residue_name(first) and parse_residue_number(second):
        return second, first, fields[2:]
    residue = split_residue_label(first)
    return (*residue, fields[1:]) if residue else None


def _get_chain_name(index: int) -> str:
    return ascii_uppercase[index] if index < len(ascii_uppercase) else str(index + 1)


def _assign_chains(rows: Sequence[Row], marked_indices: set[int]) -> Iterator[Row]:
    """Split chains between two consecutive marked rows. A single marked row inside a chain is a comment."""
    chain = start = 0
    for index, row in enumerate(rows):
        if {index - 1, index} <= marked_indices and index - 1 > start and index < len(rows) - 1:
            chain, start = chain + 1, index
        is_end = index in (start, len(rows) - 1) or index + 1 in marked_indices
        if is_end or index not in marked_indices:
            yield row._replace(chain=_get_chain_name(chain)) if chain else row


def parse_nucleus_file(text: str, path: str) -> list[ShiftList]:
    """Return the list; empty unless `path` names a nucleus and each row is a residue and a shift.

    PLUMED puts `#` before the first and the last residue of each chain.
    """
    name = parse_nucleus_file_name(path)
    if not name:
        return []
    rows: list[Row] = []
    skipped_values = SkippedValueCounts()
    marked_indices: set[int] = set()  # indices in `rows`
    for line_number, line in grid.list_nonblank_lines(text):
        line, is_end = _CHAIN_END.subn("", line) if name.is_plumed else (line, 0)
        fields = grid.split_fields(line)
        if not fields or fields[0].startswith("#"):
            continue
        if residue := _split_residue_fields(fields):
            label, residue_name, values = residue
            value = values[0] if values else ""
            is_shift = parse_number(value) is not None or is_placeholder(value)
            if len(fields) > _MAX_FIELDS or not is_shift or _has_other_shift(values):
                return []
            if is_end:
                marked_indices.add(len(rows))
            rows.append(Row("A", label, residue_name, name.nucleus, value, line_number))
        elif rows:
            skipped_values.record_values("unread_line", len(DECIMAL.findall(line)), fields[0], line_number)
    if skipped_values.counts["unread_line"] >= len(rows):
        return []
    return [ShiftList(list(_assign_chains(rows, marked_indices)), notes=skipped_values.to_notes())]


def _has_other_shift(values: Sequence[str]) -> bool:
    """Return whether a value after the shift is too large for an error, which indicates another format."""
    return any(abs(parse_number(value) or 0) > _MAX_ERROR_PPM for value in values[1:] if DECIMAL.search(value))


def merge_nucleus_files(files: Sequence[tuple[str, str]]) -> list[ShiftList]:
    """Return one list from the (path, text) pairs of a protein's files."""
    rows: list[Row] = []
    notes: list[Note] = []
    for path, text in files:
        if not text:
            continue
        lists = parse_nucleus_file(text, path)
        if not lists:
            message = "it is named as one nucleus of a protein, but its rows are not like `2 55.08`"
            raise InputError("bad_row", f"{message}; correct it, or move it away", path)
        rows += lists[0].rows
        notes += lists[0].notes
    return [ShiftList(rows, notes=tuple(notes))]
