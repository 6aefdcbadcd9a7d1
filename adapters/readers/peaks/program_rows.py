"""The rows of NMRPipe, NMRView and XEASY peak lists, split into fields for the readers of shifts and of NOESY peaks."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from shiftfold.adapters.readers.nomenclature.labels import Resonance, split_peak
from shiftfold.adapters.readers.nomenclature.names import parse_number
from shiftfold.adapters.readers.tabular import grid

SPARKY_AXIS = re.compile(r"(?<![a-z])[w\u03c9]([1-9])\b", re.IGNORECASE)
PIPE_AXIS = re.compile(r"[XYZA]_PPM")
XPK_LABELS = re.compile(r"\S\.L[\s,;\"]+\S+\.P\b", re.IGNORECASE)
XEASY_DIMENSION_COUNT = re.compile(r"Number\W+of\W+dimensions\W+(\d)", re.IGNORECASE)
# XEASY's fields after the positions: colour, spectrum type, volume, its error, integration method, and an unused one.
XEASY_VOLUME_INDEX, XEASY_ASSIGNMENT_INDEX = 2, 6
_XPK_FIELD = re.compile(rf"\{{[^{{}}]*\}}|{grid.FIELD.pattern}")


class TitledRow(NamedTuple):
    line: int
    titles: Sequence[str]
    cells: dict[str, str]  # by title; a short row lacks the last titles


def is_deleted(cells: Mapping[str, str]) -> bool:
    """NMRView and NMRFx keep a deleted peak in the file, with a negative status."""
    status = cells.get("stat") or cells.get("status", "")
    magnitude = status.strip("-()")  # a spreadsheet may write -1 as 1- or (1)
    return magnitude != status and bool(parse_number(magnitude))


def _is_pipe_row(fields: Sequence[str], column_count: int) -> bool:
    """Return whether a line that does not start with a number is a peak, as when the label is the first column."""
    is_keyword = fields[0].upper().startswith(("#", "REMARK", "DATA", "FORMAT", "NULL"))
    return not is_keyword and len(fields) == column_count and any(parse_number(field) for field in fields)


def iter_pipe_rows(text: str) -> Iterator[TitledRow]:
    """Yield the peaks below each `VARS` line, with upper-case titles. Surplus fields are part of the label, `ASS`."""
    titles: list[str] = []
    for line_number, line in grid.list_nonblank_lines(text):
        fields = line.replace('"', " ").split()
        if len(fields) != len(titles):  # saved by a spreadsheet; else `480.H;480.N` stays whole
            fields = grid.split_fields(line)
        if fields and fields[0].upper() == "VARS":
            titles = [field.upper() for field in fields[1:]]
        elif titles and fields and (parse_number(fields[0]) is not None or _is_pipe_row(fields, len(titles))):
            if "ASS" in titles and (surplus_count := len(fields) - len(titles)) > 0:
                label_span = slice(titles.index("ASS"), titles.index("ASS") + 1 + surplus_count)
                fields[label_span] = [";".join(fields[label_span])]
            yield TitledRow(line_number, titles, dict(zip(titles, fields, strict=False)))


def list_pipe_positions(row: TitledRow) -> list[str]:
    return [row.cells.get(title, "") for title in row.titles if PIPE_AXIS.fullmatch(title)]


def iter_xpk_rows(text: str) -> Iterator[TitledRow]:
    """Yield the peaks of an `.xpk` file, deleted or not, with lower-case titles."""
    titles: list[str] = []
    for line_number, line in grid.list_nonblank_lines(text):
        fields = _XPK_FIELD.findall(line)
        if XPK_LABELS.search(line):
            titles = ["id", *(field.lower() for field in fields)]  # the peak's number has no heading
        elif titles and fields and fields[0].isdigit():
            yield TitledRow(line_number, titles, dict(zip(titles, fields, strict=False)))


def list_xpk_axes(row: TitledRow) -> list[str]:
    """Return the axes' names. The columns `hn.l` and `hn.p` are the label and position on axis `hn`."""
    return [title.removesuffix(".l") for title in row.titles if title.endswith(".l")]


def parse_xpk_label(label: str) -> Resonance:
    """Return the atom in `{12.HN}`. A label with several atoms is ambiguous, and gives an unassigned resonance."""
    fields = label.strip("{}").split()
    resonances = split_peak(fields[0]) if len(fields) == 1 else []
    return resonances[0] if len(resonances) == 1 else Resonance("?")


def iter_xeasy_lines(text: str) -> Iterator[tuple[int, list[str], list[str]]]:
    """Yield each line's number, its fields before the first `#`, and its comments."""
    for line_number, line in grid.list_nonblank_lines(text):
        data, *comments = line.split("#")
        yield line_number, grid.split_fields(data), comments
