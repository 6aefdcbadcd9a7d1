"""`Candidates`: the pairs of resonances whose shifts match each peak of all lists."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from shiftfold.core.analysis.noesy.layout import End, Layout, LayoutError, describe_layout, determine_layout, match_end
from shiftfold.core.analysis.noesy.resonances import Resonances
from shiftfold.core.data.errors import InputError
from shiftfold.core.data.peaks import PeakList
from shiftfold.core.data.table import Bools, Floats, Ints, Note

ANY_COPY, SAME_COPY, OTHER_COPY = range(3)  # what an assignment says of the chains of its two ends

_MAX_CANDIDATE_COUNT = 5_000_000
_UNKNOWN_HEAVY_DENSITY = 0.03  # per ppm, for a proton whose heavy atom has no shift
_UNKNOWN_END_DENSITY = 0.5  # per square ppm: that of bonded pairs which the shift list lacks
_MIN_LABEL_AGREEMENT = 0.5  # the fraction of a list's own assignments that must match the shifts
_UNMATCHED_LABEL_DENSITY = 1e-3


class Spectrum(NamedTuple):
    peaks: PeakList
    layout: Layout
    is_visible: Bools  # (end, resonance): whether the spectrum can show the resonance at that end


class _Matches(NamedTuple):
    peaks: Ints  # sorted
    resonances: Ints
    densities: Floats


class _Rows(NamedTuple):
    peaks: Ints
    first: Ints
    second: Ints
    likelihoods: Floats
    copy_relations: Ints


@dataclass(frozen=True, eq=False)
class Candidates:
    """Peaks are numbered through all `spectra`, and candidates are sorted by peak. Diagonal peaks have none."""

    resonances: Resonances
    spectra: tuple[Spectrum, ...]
    rejected_lists: tuple[PeakList, ...]
    notes: tuple[Note, ...]
    diagonal_resonances: Ints  # (peak,): the resonance of a diagonal peak; -1 for any other
    is_user_assigned: Bools  # (peak,): the list names both ends
    peaks: Ints  # (candidate,)
    first: Ints  # (candidate,): the resonance at the layout's first end
    second: Ints
    # The density of the peak's position. At an end with two axes it is relative to the mean over resonances.
    likelihoods: Floats
    copy_relations: Ints

    @property
    def peak_count(self) -> int:
        return len(self.diagonal_resonances)

    @cached_property
    def is_diagonal(self) -> Bools:
        return self.diagonal_resonances >= 0

    @cached_property
    def peak_spectra(self) -> Ints:
        return np.repeat(np.arange(len(self.spectra)), [len(spectrum.peaks) for spectrum in self.spectra])

    @cached_property
    def has_candidates(self) -> Bools:
        return np.bincount(self.peaks, minlength=self.peak_count) > 0

    @cached_property
    def separations(self) -> Ints:
        return self.resonances.separations[self.first, self.second].astype(np.intp)

    def sum_by_peak(self, values: Floats | Bools) -> Floats:
        return np.bincount(self.peaks, values, self.peak_count).astype(float)


def _match_resonances(peaks: PeakList, resonances: Resonances, end: End) -> _Matches:
    peak_indices, indices, errors = match_end(peaks, resonances, end)
    densities = np.prod([axis.errors.compute_density(errors[:, index]) for index, axis in enumerate(end)], axis=0)
    if len(end) == 1:
        return _Matches(peak_indices, indices, densities)
    proton_peaks, protons, errors = match_end(peaks, resonances, end[:1])
    has_element = np.isin(resonances.heavy_elements, [image.element for image in end[1].images])
    is_partial = (has_element & np.isnan(resonances.heavy_ppm))[protons]
    partial_densities = end[0].errors.compute_density(errors[is_partial, 0]) * _UNKNOWN_HEAVY_DENSITY
    peak_indices, indices = np.r_[peak_indices, proton_peaks[is_partial]], np.r_[indices, protons[is_partial]]
    densities = np.r_[densities, partial_densities]
    totals = np.bincount(peak_indices, densities, len(peaks)) + _UNKNOWN_END_DENSITY
    order = np.argsort(peak_indices, kind="stable")
    relative_densities = densities / totals[peak_indices] * len(np.unique(indices))
    return _Matches(peak_indices[order], indices[order], relative_densities[order])


def _find_visible_resonances(peaks: PeakList, resonances: Resonances, end: End, matches: _Matches) -> Bools:
    if len(end) == 2:
        return np.bincount(matches.resonances, minlength=len(resonances)) > 0
    positions, expected = peaks.positions_ppm[:, end[0].column], end[0].compute_positions(resonances)
    tolerance = end[0].errors.tolerance_ppm
    return np.asarray(
        ((positions.min() - tolerance <= expected) & (expected <= positions.max() + tolerance)).any(axis=0)
    )


def _join_ends(first: _Matches, second: _Matches, max_count: int) -> _Rows:
    starts, stops = second.peaks.searchsorted(first.peaks), second.peaks.searchsorted(first.peaks, "right")
    counts = stops - starts
    if counts.sum() > max_count:
        message = f"the peaks have over {_MAX_CANDIDATE_COUNT:,} candidate assignments"
        raise InputError("too_large", f"{message}; leave out the 2D lists, or pick peaks at a higher threshold")
    first_rows = np.repeat(np.arange(len(counts)), counts)
    second_rows = np.arange(counts.sum()) + np.repeat(starts - (counts.cumsum() - counts), counts)
    return _Rows(
        first.peaks[first_rows],
        first.resonances[first_rows],
        second.resonances[second_rows],
        first.densities[first_rows] * second.densities[second_rows],
        np.full(len(first_rows), ANY_COPY),
    )


def _list_labeled_rows(
    peaks: PeakList, resonances: Resonances, layout: Layout, matches: Sequence[_Matches]
) -> tuple[list[tuple[int, int, int, float, int]], set[int], float]:
    """Return the candidates of assigned peaks, the peaks with both ends named, and the fraction that match shifts."""
    rows, complete_peaks, agreements = [], set(), []
    for peak, alternatives in sorted(peaks.assignments.items()):
        for assignment in alternatives:
            atoms = [next(filter(None, (assignment[axis.column] for axis in end)), None) for end in layout]
            options = []
            for atom, end_matches in zip(atoms, matches, strict=True):
                span = slice(*end_matches.peaks.searchsorted([peak, peak + 1]))
                densities = dict(zip(end_matches.resonances[span].tolist(), end_matches.densities[span], strict=True))
                if atom:
                    named = resonances.find_indices(atom)
                    densities = {index: densities[index] for index in named if index in densities}
                    if np.isfinite(resonances.proton_ppm[named]).any():
                        agreements.append(bool(densities))
                    densities = densities or dict.fromkeys(named, _UNMATCHED_LABEL_DENSITY)
                options.append(densities)
            relation = ANY_COPY
            if atoms[0] and atoms[1]:
                complete_peaks.add(peak)
                relation = SAME_COPY if atoms[0].chain == atoms[1].chain else OTHER_COPY
            rows += [(peak, a, b, options[0][a] * options[1][b], relation) for a in options[0] for b in options[1]]
    return rows, complete_peaks, float(np.mean(agreements)) if agreements else 1.0


def _build_rows(
    peaks: PeakList, resonances: Resonances, layout: Layout, max_count: int, notes: list[Note]
) -> tuple[Spectrum, _Rows, Ints, Bools]:
    """Return the candidates of one list, its peaks' diagonal resonances, and which peaks it assigns itself."""
    matches = [_match_resonances(peaks, resonances, end) for end in layout]
    is_visible = [_find_visible_resonances(peaks, resonances, *pair) for pair in zip(layout, matches, strict=True)]
    rows = _join_ends(matches[0], matches[1], max_count)
    is_user_assigned = np.zeros(len(peaks), bool)
    labeled_rows, complete_peaks, agreement = _list_labeled_rows(peaks, resonances, layout, matches)
    if agreement < _MIN_LABEL_AGREEMENT:
        message = f"only {agreement:.0%} of its assignments match the shift list, so none is used; check the numbering"
        notes.append(Note("peak_assignments_ignored", f"peak list {peaks.name}: {message}"))
    elif labeled_rows:
        labeled = _Rows(*map(np.array, zip(*labeled_rows, strict=True)))
        if not (labeled.copy_relations == OTHER_COPY).any():  # the list does not tell the copies apart
            labeled.copy_relations[:] = ANY_COPY
        is_free = ~np.isin(rows.peaks, labeled.peaks)
        rows = _Rows._make(np.r_[column[is_free], added] for column, added in zip(rows, labeled, strict=True))
        is_user_assigned[list(complete_peaks.intersection(labeled.peaks.tolist()))] = True
    diagonal_rows = np.flatnonzero(rows.first == rows.second)
    diagonal_rows = diagonal_rows[np.argsort(-rows.likelihoods[diagonal_rows], kind="stable")]
    diagonal_peaks, best_rows = np.unique(rows.peaks[diagonal_rows], return_index=True)
    diagonal_resonances = np.full(len(peaks), -1)
    diagonal_resonances[diagonal_peaks] = rows.first[diagonal_rows[best_rows]]
    is_diagonal = diagonal_resonances >= 0
    kept = np.flatnonzero(~is_diagonal[rows.peaks])
    kept = kept[np.argsort(rows.peaks[kept], kind="stable")]
    spectrum = Spectrum(peaks, layout, np.array(is_visible))
    return spectrum, _Rows._make(column[kept] for column in rows), diagonal_resonances, is_user_assigned & ~is_diagonal


def find_candidates(resonances: Resonances, peak_lists: Sequence[PeakList]) -> Candidates:
    """A list that does not match the shifts is left out, with a note."""
    notes = [note for peaks in peak_lists for note in peaks.notes]
    spectra, rejected_lists = [], []
    no_indices, no_flags = np.empty(0, np.intp), np.empty(0, bool)
    parts = [(no_indices, no_flags, no_indices, no_indices, no_indices, np.empty(0), no_indices)]
    peak_count = candidate_count = 0
    for peaks in peak_lists:
        try:
            layout = determine_layout(peaks, resonances)
        except LayoutError as error:
            notes.append(Note("peak_list_rejected", f"peak list {peaks.name} is not used: {error}"))
            rejected_lists.append(peaks)
            continue
        notes.append(Note("peak_axes", f"peak list {peaks.name}: {describe_layout(layout)}"))
        max_count = _MAX_CANDIDATE_COUNT - candidate_count
        spectrum, rows, diagonals, is_user_assigned = _build_rows(peaks, resonances, layout, max_count, notes)
        spectra.append(spectrum)
        parts.append((diagonals, is_user_assigned, *rows._replace(peaks=rows.peaks + peak_count)))
        peak_count += len(peaks)
        candidate_count += len(rows.peaks)
    columns = [np.concatenate(column) for column in zip(*parts, strict=True)]
    return Candidates(resonances, tuple(spectra), tuple(rejected_lists), tuple(notes), *columns)
