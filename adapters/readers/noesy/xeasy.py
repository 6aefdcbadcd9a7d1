"""XEASY and CYANA `.peaks` files, and the atom numbers of their `.prot` files."""

import re
from collections.abc import Sequence

from shiftfold.adapters.readers.noesy.rows import RawList, RawPeak
from shiftfold.adapters.readers.nomenclature.labels import Resonance
from shiftfold.adapters.readers.nomenclature.names import parse_number
from shiftfold.adapters.readers.peaks.assignments import make_short_row_error
from shiftfold.adapters.readers.peaks.program_rows import (
    XEASY_ASSIGNMENT_INDEX,
    XEASY_DIMENSION_COUNT,
    XEASY_VOLUME_INDEX,
    iter_xeasy_lines,
)
from shiftfold.adapters.readers.tabular import grid

_HEADERLESS_ROW = re.compile(r"^ *\d+((?: +-?\d+\.\d+){2,4}) +\d +[A-Z?] +\S+ +\S+", re.MULTILINE)
_NAMED_ATOM = re.compile(r"(?P<atom>[A-Z]\w*)\.(?P<chain>[A-Z]?)(?P<label>-?\d+)", re.IGNORECASE)
_PROT_ROW = re.compile(r"(\d{1,9}) \S+ \S+ ([A-Z]\S*) ([A-Z]?)(-?\d+)(?: .*)?", re.IGNORECASE)
_INTEGER = re.compile(r"\d{1,9}")


def count_axes(head: str) -> int:
    """Return 0 if `head` is not the start of an XEASY peak list."""
    if header := XEASY_DIMENSION_COUNT.search(head):
        return int(header[1])
    row = _HEADERLESS_ROW.search(head)
    return len(row[1].split()) if row else 0


def _parse_assignment(fields: Sequence[str]) -> list[Resonance | int | None]:
    def parse_atom(text: str) -> Resonance | int | None:
        if named := _NAMED_ATOM.fullmatch(text):
            return Resonance(named["label"], "", named["atom"], named["chain"])
        return int(text) or None if _INTEGER.fullmatch(text) else None

    return list(map(parse_atom, fields))


def parse_xeasy(text: str, axis_count: int) -> list[RawList]:
    """A row may end after its volume. A line with only atoms is a further assignment of the peak above it."""
    peaks = RawList()
    for line, fields, _ in iter_xeasy_lines(text):
        if len(fields) < 2:
            continue
        is_continuation = all(_INTEGER.fullmatch(item) or _NAMED_ATOM.fullmatch(item) or item == "-" for item in fields)
        if is_continuation and peaks.peaks and axis_count <= len(fields) <= axis_count + 1:
            peaks.peaks[-1].assignments.append(_parse_assignment(fields[:axis_count]))
        elif fields[0].isdigit() and (peaks.peaks or parse_number(fields[1]) is not None):
            positions, rest = fields[1 : axis_count + 1], fields[axis_count + 1 :]
            if len(rest) <= XEASY_VOLUME_INDEX:
                raise make_short_row_error(line)
            assignment = _parse_assignment(rest[XEASY_ASSIGNMENT_INDEX:][:axis_count])
            peaks.add_peak(RawPeak(line, fields[0], positions, rest[XEASY_VOLUME_INDEX], "", [assignment]))
    return [peaks]


def parse_atom_numbers(text: str) -> dict[int, Resonance]:
    """Return the atoms of a `.prot` file; none if most of its rows are of another kind."""
    rows = [
        " ".join(grid.split_fields(row))
        for _, row in grid.list_nonblank_lines(text)
        if not row.lstrip().startswith("#")
    ]
    matches = list(filter(None, map(_PROT_ROW.fullmatch, rows)))
    return (
        {int(row[1]): Resonance(row[4], "", row[2], row[3]) for row in matches} if 2 * len(matches) > len(rows) else {}
    )
