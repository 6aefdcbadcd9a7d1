"""H/N peaks: those of side chains are separated from the backbone's, whose intensities are kept."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import compress
from typing import NamedTuple

import numpy as np

from shiftfold.adapters.readers.assembly.skipped_values import SkippedValueCounts
from shiftfold.adapters.readers.assembly.spin_systems import SpinSystem
from shiftfold.adapters.readers.nomenclature.atoms import Atom, parse_backbone_atom
from shiftfold.adapters.readers.nomenclature.labels import find_tentative_labels, is_side_chain_label
from shiftfold.adapters.readers.nomenclature.names import (
    get_residue_letter,
    is_placeholder,
    parse_number,
    parse_residue_number,
)
from shiftfold.adapters.readers.nomenclature.ranges import Range, parse_shifts
from shiftfold.adapters.readers.rows import TENTATIVE_VALUE, Intensity, Residue, Row, ShiftList
from shiftfold.adapters.readers.tabular.intensities import parse_intensity_column
from shiftfold.adapters.text_formatting import format_list
from shiftfold.core.constants.nuclei import H, N
from shiftfold.core.data.table import Floats, Note, ShiftTable

_AMIDE_ATOMS = (Atom(H, "", 0), Atom(N, "", 0))


class _AmidePeak(NamedTuple):
    rows: tuple[Row, Row]
    h_ppm: float
    n_ppm: float


class _Region(NamedTuple):
    h_range: Range
    n_range: Range

    def contains_peak(self, peak: _AmidePeak) -> bool:
        return self.h_range.contains_shift(peak.h_ppm) and self.n_range.contains_shift(peak.n_ppm)


# Where both peaks of an Asn or Gln NH2 group lie. They share their N shift, and their protons differ.
_NH2_PAIR_REGION = _Region(Range(5.5, 8.8), Range(103, 119))
_MAX_NH2_N_DIFFERENCE_PPM, _MIN_NH2_H_DIFFERENCE_PPM = 0.3, 0.15
# Side-chain nitrogens outside the range of any backbone N. A residue of unknown type may be any of them.
_DISTINCT_N_RANGES = {"R": Range(65, 92), "K": Range(25, 45), "H": Range(155, 200)}
# Side-chain regions that overlap the backbone's. A peak there counts only if its residue has another one, far from it.
_TYPICAL_NH2_REGION = _Region(Range(6.3, 8.0), Range(107, 116))
_OVERLAPPING_REGIONS = {
    "N": _TYPICAL_NH2_REGION,
    "Q": _TYPICAL_NH2_REGION,
    "W": _Region(Range(9.5, 12), Range(126, 134)),
}
_MIN_SEPARATION_N_PPM = 3.0


def _select_amide_rows(rows: Sequence[Row]) -> list[Row]:
    names = {name for name in {row.atom for row in rows} if parse_backbone_atom(name) in _AMIDE_ATOMS}
    return [row for row in rows if row.atom in names]


def _pair_rows(rows: Sequence[Row]) -> list[_AmidePeak]:
    """Return the peaks in one residue's H and N rows; none unless each line has both."""
    h_rows, n_rows = ([row for row in rows if parse_backbone_atom(row.atom) == atom] for atom in _AMIDE_ATOMS)
    if [row.line for row in h_rows] != [row.line for row in n_rows] or rows[0].line is None:
        return []
    return [
        _AmidePeak((h_row, n_row), parse_number(h_row.value) or 0.0, parse_number(n_row.value) or 0.0)
        for h_row, n_row in zip(h_rows, n_rows, strict=True)
    ]


def _find_side_chain_peaks(peaks: Sequence[_AmidePeak], letter: str) -> set[_AmidePeak]:
    """Return those of one residue's `peaks` whose positions show that they are the side chain's."""
    n_ranges = [n_range for key, n_range in _DISTINCT_N_RANGES.items() if letter in (key, "X")]
    matches = {peak for peak in peaks if any(n_range.contains_shift(peak.n_ppm) for n_range in n_ranges)}
    if len(peaks) < 2:
        return matches
    if letter in ("N", "Q", "X"):
        candidates = list(filter(_NH2_PAIR_REGION.contains_peak, peaks))
        positions = {(peak.h_ppm, peak.n_ppm) for peak in candidates[:50]}  # bounds the time for a corrupt list
        matches.update(
            peak
            for peak in candidates
            for h_ppm, n_ppm in positions
            if abs(peak.n_ppm - n_ppm) <= _MAX_NH2_N_DIFFERENCE_PPM
            and abs(peak.h_ppm - h_ppm) >= _MIN_NH2_H_DIFFERENCE_PPM
        )
    if matches or not (region := _OVERLAPPING_REGIONS.get(letter)):
        return matches
    amide = next((peak for peak in peaks if peak.n_ppm and not region.contains_peak(peak)), None)
    separated = (peak for peak in peaks if amide and abs(peak.n_ppm - amide.n_ppm) >= _MIN_SEPARATION_N_PPM)
    return set(filter(region.contains_peak, separated))


def _remove_rows(rows: Sequence[Row], removed: Collection[Row], skipped_values: SkippedValueCounts) -> Sequence[Row]:
    if not removed:
        return rows
    for row in filter(removed.__contains__, rows):
        skipped_values.record_values("side_chain_peak", location=row.name + row.label, line=row.line)
    return [row for row in rows if row not in removed]


def remove_side_chain_peaks(rows: Sequence[Row], skipped_values: SkippedValueCounts) -> Sequence[Row]:
    """Return `rows` without the side-chain peaks that are labelled as H and N: by a suffix, or by their positions."""
    labels = {key for key in {(row.label, row.name) for row in rows} if is_side_chain_label(*key)}
    removed = {row for row in rows if (row.label, row.name) in labels} if labels else set()
    rows_by_residue: defaultdict[tuple[int, str], list[Row]] = defaultdict(list)
    amide_rows = _select_amide_rows(rows)
    has_peaks = len({row.line for row in amide_rows}) < len(amide_rows)  # a long table has one shift on each line
    for row in amide_rows if has_peaks else ():
        if (row.label, row.name) not in labels and (number := parse_residue_number(row.label)):
            insertion_code = number[1] if number[1].isupper() else ""  # N25a and N25b may be one NH2 group
            rows_by_residue[number[0], insertion_code].append(row)
    for residue_rows in rows_by_residue.values():
        if peaks := _pair_rows(residue_rows):
            letter = get_residue_letter(residue_rows[0].name)
            removed.update(row for peak in _find_side_chain_peaks(peaks, letter) for row in peak.rows)
    return _remove_rows(rows, removed, skipped_values)


def _collect_observed_labels(shift_list: ShiftList, chain: str, rows: Sequence[Row]) -> set[str]:
    """Return the labels of the residues that have any entry for H or N, usable or not."""
    labels = {label for label_chain, label in shift_list.tentative_labels if label_chain == chain}
    for row in _select_amide_rows(rows):
        if not parse_residue_number(row.label):
            labels.update(label for _, label in find_tentative_labels(row.label))
        elif shift_list.from_peaks or row.value == TENTATIVE_VALUE or parse_shifts([row.value]):
            labels.add(row.label)
    return labels


def _add_intensities(table: ShiftTable, row_by_index: Mapping[int, Row]) -> ShiftTable:
    intensities = [row.intensity for row in row_by_index.values() if row.intensity]
    if not intensities:
        return table
    decimal_mark = "," if any("," in row.value for row in row_by_index.values()) else "."
    values = np.full((len(Intensity._fields), len(table)), np.nan)
    values[:, list(row_by_index)] = [
        parse_intensity_column(cells, decimal_mark) for cells in zip(*intensities, strict=True)
    ]
    heights, volumes, height_errors, signal_to_noise = values
    noise = heights / np.where(signal_to_noise == 0, np.nan, signal_to_noise)
    height_errors = np.abs(np.where(np.nan_to_num(height_errors) == 0, noise, height_errors))
    height_errors[height_errors == 0] = np.nan
    invalid_cells = [
        cell
        for index, intensity in zip(row_by_index, intensities, strict=True)
        for cell, value in ((intensity.height, heights[index]), (intensity.volume, volumes[index]))
        if np.isnan(value) and not is_placeholder(cell)
    ]
    message = f"heights or volumes that are not numbers are taken as missing: {format_list(invalid_cells)}"
    return replace(
        table,
        peak_height=_drop_unmeasured(heights),
        peak_volume=_drop_unmeasured(volumes),
        peak_height_error=_drop_unmeasured(height_errors),
        notes=(*table.notes, Note("bad_intensity", message)) if invalid_cells else table.notes,
    )


def _drop_unmeasured(values: Floats) -> Floats | None:
    """Programs fill a column that was not measured with zeros."""
    return values if np.nan_to_num(values).any() else None


def add_peak_data(
    table: ShiftTable,
    shift_list: ShiftList,
    rows: Sequence[Row],
    residues: Sequence[Residue],
    indexed_systems: Iterable[tuple[int, SpinSystem]],
) -> ShiftTable:
    """Return `table` with its amides' intensities, and the residues whose amide is in `rows` but is not usable."""
    has_amide = np.isfinite(table.ppm[:, [H, N]]).all(axis=1).tolist()
    complete_labels = {residue.label for residue in compress(residues, has_amide)}
    labels = _collect_observed_labels(
        shift_list, table.chain, [row for row in rows if row.label not in complete_labels]
    )
    doubtful = frozenset(
        index
        for index, residue in enumerate(residues)
        if (residue.label or table.residue_ids[index]) in labels
        and not has_amide[index]
        and table.sequence[index] != "P"
    )
    row_by_index = {
        index: system.intensity_rows[0]
        for index, system in indexed_systems
        if has_amide[index] and len(system.intensity_rows) == 1
    }
    return _add_intensities(replace(table, doubtful=doubtful), row_by_index)
