"""The peak lists of NMRView (`.xpk`), NMRPipe and Sparky or POKY."""

import re
from collections.abc import Sequence
from itertools import takewhile

import numpy as np

from shiftfold.adapters.readers.noesy.rows import (
    RawAssignment,
    RawList,
    RawPeak,
    combine_axis_labels,
)
from shiftfold.adapters.readers.nomenclature.labels import split_peak
from shiftfold.adapters.readers.nomenclature.names import parse_number
from shiftfold.adapters.readers.peaks.assignments import make_short_row_error
from shiftfold.adapters.readers.peaks.program_rows import (
    SPARKY_AXIS,
    XPK_LABELS,
    is_deleted,
    iter_pipe_rows,
    iter_xpk_rows,
    list_pipe_positions,
    list_xpk_axes,
    parse_xpk_label,
)
from shiftfold.adapters.readers.tabular import grid
from shiftfold.adapters.readers.tabular.columns import DECIMAL
from shiftfold.core.data.peaks import MAX_AXIS_COUNT, MAX_PROTON_PPM, MIN_AXIS_COUNT

_PIPE_HEADER = re.compile(r'^[\s"]*VARS\b', re.IGNORECASE | re.MULTILINE)
# The words that continue a Sparky heading: "Data Height", "lw1 (hz)" and "Dev w1" are one column each.
_SPARKY_HEADING_WORD = re.compile(r"\(\w+\)|\b(?:data|fit|dev)\s+(?=\w)|\bassignments?\b", re.IGNORECASE)
_CHAIN_PREFIX = re.compile(r"(?<![^-])([A-Z])\.(?=[A-Z]+-?\d)")
_MAX_POSITION_PPM = 250.0  # of a column's 90th percentile


def is_nmrview(head: str) -> bool:
    """Whether an `.xpk` heading is there. NMRFx's `.xpk2` is a table, with a heading for the peak's number too."""
    return any(
        XPK_LABELS.search(line) and not re.match(r'[\s"]*id\b', line, re.IGNORECASE) for line in head.split("\n")
    )


def parse_nmrview(text: str) -> list[RawList]:
    """A peak with a negative status is deleted. A label may list several atoms: `{12.HA 14.HB2}`."""
    peaks = RawList()
    for row in iter_xpk_rows(text):
        cells, axes = row.cells, list_xpk_axes(row)
        required_titles = {"vol", "int", *(f"{axis}.p" for axis in axes)}.intersection(row.titles)
        if not required_titles <= cells.keys():
            raise make_short_row_error(row.line)
        if not is_deleted(cells):
            labels = [list(map(parse_xpk_label, cells.get(f"{axis}.l", "").strip("{}").split())) for axis in axes]
            positions = [cells.get(f"{axis}.p", "") for axis in axes]
            volume, height = cells.get("vol", ""), cells.get("int", "")
            peaks.add_peak(RawPeak(row.line, cells["id"], positions, volume, height, combine_axis_labels(labels)))
    return [peaks]


def is_nmrpipe(head: str) -> bool:
    return bool(_PIPE_HEADER.search(head))


def parse_nmrpipe(text: str) -> list[RawList]:
    peaks = RawList()
    for row in iter_pipe_rows(text):
        if not row.cells.keys() >= set(row.titles):
            raise make_short_row_error(row.line)
        peak_id, volume, height, label = (row.cells.get(title, "") for title in ("INDEX", "VOL", "HEIGHT", "ASS"))
        peaks.add_peak(RawPeak(row.line, peak_id, list_pipe_positions(row), volume, height, _parse_label(label)))
    return [peaks]


def _parse_label(label: str) -> list[RawAssignment]:
    """A chain may precede a residue, as NEF-Pipelines writes it: `A.T7H-B.L9HA`. It holds for the later axes too."""
    if not any(map(str.isdigit, label)):
        return []
    resonances, pieces = split_peak(_CHAIN_PREFIX.sub("", label)), label.split("-")
    if len(pieces) != len(resonances):
        return [resonances]
    chains: list[str] = []
    for piece in pieces:
        chains += [prefix[1]] if (prefix := _CHAIN_PREFIX.match(piece)) else chains[-1:] or [""]
    return [[item._replace(chain=item.chain or chain) for item, chain in zip(resonances, chains, strict=True)]]


def _split_row(row: str) -> tuple[list[str], list[str]]:
    """Return the fields before a row's first decimal number, and its numbers from there on."""
    fields = grid.split_fields(row)
    label = list(takewhile(lambda item: not DECIMAL.search(item) or parse_number(item) is None, fields))
    return label, [item for item in fields[len(label) :] if parse_number(item) is not None]


def _is_peak_label(fields: Sequence[str]) -> bool:
    """Whether these are at most a peak's number and a label for several axes."""
    label = fields[1:] if fields and fields[0].isdigit() else fields
    return not label or (len(label) == 1 and len(split_peak(label[0])) >= MIN_AXIS_COUNT)


def _count_position_columns(rows: Sequence[Sequence[str]]) -> int:
    """Without headings, positions are the leading columns in the range of shifts, with at most two of protons."""
    column_count = min(int(np.median(list(map(len, rows)))), MAX_AXIS_COUNT)
    values = np.array(
        [[parse_number(item) for item in row[:column_count]] for row in rows if len(row) >= column_count], float
    )
    percentiles = np.percentile(np.abs(values), 90, axis=0, method="lower")
    is_position = (percentiles < _MAX_POSITION_PPM) & ((percentiles < MAX_PROTON_PPM).cumsum() <= 2)
    is_position &= (percentiles >= MAX_PROTON_PPM).cumsum() <= 2
    return int(is_position.cumprod().sum())


def _parse_sparky_rows(rows: Sequence[tuple[int, list[str], list[str]]], heading: str) -> RawList:
    titles = grid.split_fields(_SPARKY_HEADING_WORD.sub("", heading.lower()))
    titles = titles[next((index for index, title in enumerate(titles) if SPARKY_AXIS.fullmatch(title)), 0) :]
    axis_count = len(set(SPARKY_AXIS.findall(heading))) or _count_position_columns([numbers for *_, numbers in rows])
    peaks = RawList()
    for line, label, numbers in rows if axis_count >= MIN_AXIS_COUNT else ():
        if len(numbers) < axis_count:
            raise make_short_row_error(line)
        # Sparky leaves the volume blank until a peak is integrated.
        is_volume_blank = len(numbers) < len([title for title in titles if title != "note"])
        names = [title for title in titles if not (is_volume_blank and title == "volume" and "height" in titles)]
        cells = dict(zip(names or [*[""] * axis_count, "height"], numbers, strict=False))
        peak_id = label.pop(0) if label and label[0].isdigit() else ""
        height = cells.get("height") or cells.get("intensity", "")
        peak = RawPeak(
            line, peak_id, numbers[:axis_count], cells.get("volume", ""), height, _parse_label("".join(label))
        )
        if peaks.peaks and peak.assignments and peak.positions == peaks.peaks[-1].positions:  # a further assignment
            peaks.peaks[-1].assignments.extend(peak.assignments)
        else:
            peaks.add_peak(peak)
    return peaks


def parse_sparky(text: str) -> list[RawList]:
    """Return a list for each line of headings, `Assignment w1 w2`, or one if there is none. Labels may be absent."""
    sections: list[tuple[str, list[tuple[int, list[str], list[str]]]]] = [("", [])]
    for line, row in grid.list_nonblank_lines(text):
        if {"1", "2"} <= set(SPARKY_AXIS.findall(row)) and not DECIMAL.search(row):
            sections = [*(section for section in sections if section[0]), (row, [])]  # above the first is a title
        elif not row.lstrip().startswith("#"):
            label, numbers = _split_row(row)
            if len(numbers) >= MIN_AXIS_COUNT or (numbers and len(label) <= 1 and sections[-1][1]):
                sections[-1][1].append((line, label, numbers))
    if not sections[0][0]:  # without headings, only the labels tell peaks from a title or from another kind of file
        rows = sections[0][1]
        is_peak = [_is_peak_label(label) for _, label, _ in rows]
        sections = [("", rows[is_peak.index(True) :])] if 2 * sum(is_peak) > len(rows) else []
    return [_parse_sparky_rows(rows, heading) for heading, rows in sections if rows]
