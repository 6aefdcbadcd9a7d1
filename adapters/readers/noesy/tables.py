"""Peak tables with headings: those of CcpNmr 2 and 3 and NMRFx, and spreadsheets."""

import re
from collections.abc import Mapping, Sequence

from shiftfold.adapters.readers.noesy.rows import RawList, RawPeak, combine_axis_labels
from shiftfold.adapters.readers.nomenclature.labels import Resonance
from shiftfold.adapters.readers.peaks.program_rows import is_deleted
from shiftfold.adapters.readers.peaks.tables import find_axis_columns, is_header, normalise_header, parse_resonance
from shiftfold.adapters.readers.tabular import grid
from shiftfold.adapters.readers.tabular.column_alignment import align_columns
from shiftfold.adapters.readers.tabular.columns import DECIMAL

_ALTERNATIVE_SEPARATOR = re.compile(r"[,;|/]|(?<=\S) +(?=\d+\.)")
_ID_KEYS, _VOLUME_KEYS, _HEIGHT_KEYS = ("", "id", "peakid", "number"), ("volume", "vol"), ("height", "int", "intensity")


def _get_cell(row: Mapping[str, str], keys: Sequence[str]) -> str:
    return next((row[key] for key in keys if key in row), "")


def _parse_labels(key: str, row: Mapping[str, str]) -> list[Resonance]:
    cells = _ALTERNATIVE_SEPARATOR.split(row.get(key, ""))
    return [parse_resonance(key, {**row, key: cell.strip("{} ")}) for cell in cells if cell.strip("{} ")]


def _parse_section(header: grid.Line, body: Sequence[grid.Line]) -> list[RawList]:
    """Return a list for each spectrum."""
    titles, lines = align_columns(header, body)
    keys = list(map(normalise_header, titles))
    axes = find_axis_columns(keys)
    lists: dict[str, RawList] = {}
    for line in lines if axes else ():
        row = dict(zip(keys, line.cells, strict=True))
        peak_id, volume, height = (_get_cell(row, names) for names in (_ID_KEYS, _VOLUME_KEYS, _HEIGHT_KEYS))
        assignments = combine_axis_labels([_parse_labels(key, row) for _, key in axes])
        peaks = lists.setdefault(name := row.get("spectrum", ""), RawList(name))
        if not is_deleted(row):
            peaks.add_peak(RawPeak(line.number, peak_id, [row[key] for key, _ in axes], volume, height, assignments))
    return list(lists.values())


def parse_tables(text: str) -> list[RawList]:
    """Return the lists under each line of headings; none if there is no such line."""
    for lines in grid.iter_tokenisations(text):
        sections: list[tuple[grid.Line, list[grid.Line]]] = []
        for line in lines:
            if any(DECIMAL.search(cell) and cell[-1].isdigit() for cell in line.cells):
                if sections:
                    sections[-1][1].append(line)
            elif is_header(line):
                sections.append((line, []))
        if lists := [item for header, body in sections if body for item in _parse_section(header, body)]:
            return lists
    return []
