"""Peak tables with an assignment and a position for each axis: CcpNmr 2 and 3, NEF's, NMRFx, the BMRB's HSQC."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence

from shiftfold.adapters.readers.nomenclature.labels import Resonance, split_residue_label, split_resonance
from shiftfold.adapters.readers.peaks.assignments import Peak, build_shift_list, make_unassigned_error
from shiftfold.adapters.readers.peaks.program_rows import is_deleted
from shiftfold.adapters.readers.rows import ShiftList
from shiftfold.adapters.readers.tabular import grid
from shiftfold.adapters.readers.tabular.column_alignment import align_columns
from shiftfold.adapters.readers.tabular.columns import DECIMAL
from shiftfold.adapters.readers.tabular.grid import Line
from shiftfold.adapters.readers.tabular.intensities import select_intensity

# The header of an axis's position -> that of its assignment, in lower case without spaces or punctuation.
_AXES = {
    re.compile(r"pos(?:ition)?f(\d)(?:ppm)?"): r"assignf\1",
    re.compile(r"position(\d)"): r"atomname\1",
    re.compile(r"([xyz])shift"): r"\1atomname",
    re.compile(r"(\w+)p"): r"\1l",
}
_SERIES_KEYS = frozenset({"ppmposition", "nmrresiduecode", "nmratomname"})
_SERIES_RESONANCE_KEYS = ("nmrresiduecode", "nmrresiduetype", "nmratomname", "nmrchainname")

_NumberedRow = tuple[int, Mapping[str, str]]  # a line number, and the cells by their normalised headers


def normalise_header(title: str) -> str:
    return re.sub(r"[\W_]", "", title.lower())


def find_axis_columns(keys: Sequence[str]) -> list[tuple[str, str]]:
    """Return the keys of each axis's position and assignment columns. A CcpNmr table may lack the second."""
    for index, (position, assignment) in enumerate(_AXES.items()):
        pairs = [(key, match.expand(assignment)) for key in keys if (match := position.fullmatch(key))]
        if index > 0:
            pairs = [pair for pair in pairs if pair[1] in keys]
        if len(pairs) > 1:
            return pairs
    return []


def parse_resonance(key: str, row: Mapping[str, str]) -> Resonance:
    """Return the assignment in column `key` of `row`."""
    cell = row.get(key, "")
    if key.startswith("atomname"):  # NEF's columns, four for each axis
        label, name, chain = (row.get(part + key[-1], "") for part in ("sequencecode", "residuename", "chaincode"))
        return Resonance(label, name, cell, chain)
    if "chemcompid" in row:  # the BMRB's: the cell is the atom alone
        return Resonance(row.get("sequence") or "?", row["chemcompid"], cell)
    cell = cell.strip("{} ") if cell.startswith("{") and "." in cell else cell
    if resonance := split_resonance(cell):
        return resonance
    residue = split_residue_label(cell)
    return Resonance(*residue) if residue else Resonance("?")


def _get_spectrum_name(row: Mapping[str, str]) -> str:
    return (row.get("spectrum") or row.get("spectrumpid", "")).removeprefix("SP:")


def _parse_peak_rows(rows: Sequence[_NumberedRow]) -> list[Peak]:
    """Return a peak for each row that is not deleted."""
    axes = find_axis_columns(list(rows[0][1]))
    return [
        Peak(
            [parse_resonance(key, row) for _, key in axes],
            [row[key] for key, _ in axes],
            line,
            ",".join(row.get(key, "") for _, key in axes),
            select_intensity(row.items()),
        )
        for line, row in rows
        if not is_deleted(row)
    ]


def _parse_dimension_rows(rows: Sequence[_NumberedRow]) -> list[Peak]:
    """Return the peaks of CcpNmr 3's series table, which has a row for each dimension of a peak."""
    rows_by_peak: defaultdict[str, list[_NumberedRow]] = defaultdict(list)
    for line, row in rows:
        rows_by_peak[row.get("peakpid") or row.get("collectionid") or row["nmrresiduecode"]].append((line, row))
    peaks = []
    for peak_rows in rows_by_peak.values():
        resonances = [Resonance(*(row.get(key, "") for key in _SERIES_RESONANCE_KEYS)) for _, row in peak_rows]
        positions = [row["ppmposition"] for _, row in peak_rows]
        line, row = peak_rows[0]
        peaks.append(Peak(resonances, positions, line, row["nmrresiduecode"], select_intensity(row.items())))
    return peaks


def _build_shift_lists(header: Line, body: Sequence[Line]) -> list[ShiftList]:
    """Return a list for each spectrum."""
    titles, lines = align_columns(header, body)
    keys = list(map(normalise_header, titles))
    if not find_axis_columns(keys) and not set(keys) >= _SERIES_KEYS:
        return []
    rows_by_spectrum: defaultdict[str, list[_NumberedRow]] = defaultdict(list)
    for line in lines:
        row = dict(zip(keys, line.cells, strict=True))
        rows_by_spectrum[_get_spectrum_name(row)].append((line.number, row))
    parse_rows = _parse_dimension_rows if set(keys) >= _SERIES_KEYS else _parse_peak_rows
    by_spectrum = {name: parse_rows(rows) for name, rows in rows_by_spectrum.items()}
    if len(by_spectrum) == 1:
        return [build_shift_list(peaks) for peaks in by_spectrum.values()]
    assigned = {name: peaks for name, peaks in by_spectrum.items() if any(map(_has_residue, peaks))}
    if not assigned:
        raise make_unassigned_error(sum(map(len, by_spectrum.values())))
    return [build_shift_list(peaks, name or "default") for name, peaks in assigned.items()]


def _has_residue(peak: Peak) -> bool:
    return any(resonance.label[-1:].isdigit() and "@" not in resonance.label for resonance in peak.resonances)


def is_header(line: Line) -> bool:
    cells = re.sub(r" (?=F\d)", "", line.text, flags=re.IGNORECASE).split() if line.text else line.cells
    return not any(map(DECIMAL.search, cells[:1])) and bool(find_axis_columns(list(map(normalise_header, cells))))


def parse_peak_tables(text: str) -> list[ShiftList]:
    """Return the lists below each header line; empty if there is no such line."""
    for lines in grid.iter_tokenisations(text):
        sections: list[tuple[Line, list[Line]]] = []
        for line in lines:
            has_values = any(DECIMAL.search(cell) and cell[-1].isdigit() for cell in line.cells)
            if sections and has_values:
                sections[-1][1].append(line)
            elif is_header(line) or set(map(normalise_header, line.cells)) >= _SERIES_KEYS:
                sections.append((line, []))
        if lists := [
            shift_list for header, body in sections if body for shift_list in _build_shift_lists(header, body)
        ]:
            return lists
    return []
