"""`Selection`: the assignments that are accepted, as restraints and as assigned peak lists."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from shiftfold.core.analysis.noesy.assignment import MIN_LONG_RANGE_SEPARATION, Assignment
from shiftfold.core.analysis.noesy.candidates import ANY_COPY, OTHER_COPY, SAME_COPY, Candidates
from shiftfold.core.data.peaks import PeakAssignment, PeakList
from shiftfold.core.data.restraints import AtomPair, DistanceRestraint, RestraintChain
from shiftfold.core.data.table import Bools, Floats

RESTRAINT_SOURCE, _RESTRAINT_LIST_NAME = "NOESY peaks", "noesy"
_MIN_FRACTION = 0.1  # of a true peak's probability, for a candidate to be one of its alternatives
_MIN_PEAK_PROBABILITY = 0.5  # that one of the alternatives is right
_MAX_FIXED_BOND_COUNT = 0  # protons on one heavy atom restrain nothing
_BOUND_DECIMALS = 2


class Alternative(NamedTuple):
    first: int  # resonances, at the two ends of the list's layout
    second: int
    copy_index: int  # of the second resonance: 0 for the first's own chain


class PeakCounts(NamedTuple):
    """What became of the peaks of one list. The counts after `peak_count` sum to it."""

    list_name: str
    peak_count: int
    diagonal_count: int
    unmatched_count: int  # no pair of shifts is within the tolerances; all peaks of a list that was not used
    rejected_count: int  # shifts match, but other peaks or the structure do not support them
    ambiguous_count: int  # assigned, with alternatives between different residues
    local_count: int  # assigned within a residue or between neighbors
    medium_range_count: int
    long_range_count: int
    interchain_count: int

    @property
    def assigned_count(self) -> int:
        return self.peak_count - self.diagonal_count - self.unmatched_count - self.rejected_count


@dataclass(frozen=True, eq=False)
class Selection:
    candidates: Candidates
    chain_names: tuple[str, ...]
    alternatives: dict[int, list[Alternative]]  # by peak, the most probable first
    probabilities: Floats  # (peak,): that one of its alternatives is right
    upper_bounds: Floats  # (peak,), in angstroms

    @property
    def chains(self) -> tuple[RestraintChain, ...]:
        return self.candidates.resonances.list_chains(self.chain_names)

    def get_atom_pair(self, alternative: Alternative) -> AtomPair:
        get_atom, chain_names = self.candidates.resonances.get_atom, self.chain_names
        return get_atom(alternative.first, chain_names[0]), get_atom(
            alternative.second, chain_names[alternative.copy_index]
        )

    def build_restraints(self) -> tuple[DistanceRestraint, ...]:
        """Peaks with the same alternatives, such as transposes, give one restraint at their mean bound."""
        bond_counts = self.candidates.resonances.bond_counts
        peaks_by_alternatives: defaultdict[frozenset[Alternative], list[int]] = defaultdict(list)
        for peak, items in self.alternatives.items():
            if all(item.copy_index or bond_counts[item[:2]] > _MAX_FIXED_BOND_COUNT for item in items):
                ordered = (Alternative(min(item[:2]), max(item[:2]), item.copy_index) for item in items)
                peaks_by_alternatives[frozenset(ordered)].append(peak)
        return tuple(
            DistanceRestraint(
                tuple(dict.fromkeys(map(self.get_atom_pair, self.alternatives[peaks[0]]))),
                upper=round(float(self.upper_bounds[peaks].mean()), _BOUND_DECIMALS),
                weight=round(float(self.probabilities[peaks].max()), _BOUND_DECIMALS),
                list_name=_RESTRAINT_LIST_NAME,
                source=RESTRAINT_SOURCE,
                restraint_id=restraint_id,
            )
            for restraint_id, peaks in enumerate(peaks_by_alternatives.values(), 1)
        )

    def _iterate_spectra(self) -> Iterator[tuple[int, range]]:
        start = 0
        for index, spectrum in enumerate(self.candidates.spectra):
            yield index, range(start, start := start + len(spectrum.peaks))

    def build_peak_lists(self) -> tuple[PeakList, ...]:
        """Return the lists that were used, with their assignments in the names of `Resonances`."""
        candidates, peak_lists = self.candidates, []
        for index, peaks in self._iterate_spectra():
            peak_list, layout, _ = candidates.spectra[index]
            assignments: dict[int, tuple[PeakAssignment, ...]] = {}
            for peak in peaks:
                diagonal = int(candidates.diagonal_resonances[peak])
                items = [Alternative(diagonal, diagonal, 0)] if diagonal >= 0 else self.alternatives.get(peak, [])
                atoms_by_item = (
                    {
                        axis.column: candidates.resonances.get_atom(
                            resonance, self.chain_names[copy_index], not axis.is_proton
                        )
                        for end, resonance, copy_index in zip(layout, item[:2], (0, item.copy_index), strict=True)
                        for axis in end
                    }
                    for item in items
                )
                if rows := dict.fromkeys(tuple(atoms[column] for column in sorted(atoms)) for atoms in atoms_by_item):
                    assignments[peak - peaks.start] = tuple(rows)
            peak_lists.append(replace(peak_list, assignments=assignments, notes=()))
        return tuple(peak_lists)

    def classify_peak(self, peak: int) -> str:
        """Return the stem of the field of `PeakCounts` that counts it."""
        candidates = self.candidates
        if peak not in self.alternatives:
            return (
                "diagonal"
                if candidates.is_diagonal[peak]
                else "rejected"
                if candidates.has_candidates[peak]
                else "unmatched"
            )
        residues = candidates.resonances.residue_indices
        items = {(*sorted(residues[list(item[:2])]), item.copy_index) for item in self.alternatives[peak]}
        (first, second, copy_index), *others = items
        if others or copy_index:
            return "ambiguous" if others else "interchain"
        return (
            "local"
            if second - first <= 1
            else "medium_range"
            if second - first < MIN_LONG_RANGE_SEPARATION
            else "long_range"
        )

    def count_peaks(self) -> tuple[PeakCounts, ...]:
        stems = [name.removesuffix("_count") for name in PeakCounts._fields[2:]]
        classes = [
            (self.candidates.spectra[index].peaks, list(map(self.classify_peak, peaks)))
            for index, peaks in self._iterate_spectra()
        ]
        classes += [(peaks, ["unmatched"] * len(peaks)) for peaks in self.candidates.rejected_lists]
        return tuple(PeakCounts(peaks.name, len(peaks), *map(names.count, stems)) for peaks, names in classes)


def select_assignments(
    assignment: Assignment,
    upper_bounds: Floats,
    chain_names: Sequence[str],
    is_copy_possible: Bools,
    min_bounds: Floats | None = None,
) -> Selection:
    """`is_copy_possible` is (copy, candidate): whether the second resonance can be in that copy of the chain.

    A peak that its list assigns is always accepted, and between the chains that the list names. A monomer has no
    use for one between chains. A peak's bound is at least the smallest of `min_bounds` (candidate,) that it selects.
    """
    candidates = assignment.candidates
    is_user_assigned = candidates.is_user_assigned[candidates.peaks]
    is_copy_possible = is_copy_possible | (is_user_assigned & ~is_copy_possible.any(axis=0))
    is_named = candidates.copy_relations == np.array([[SAME_COPY], [OTHER_COPY]])[: len(chain_names)]
    is_copy_possible = np.where(candidates.copy_relations == ANY_COPY, is_copy_possible, is_named)
    is_selected = ((assignment.fractions >= _MIN_FRACTION) | is_user_assigned) & is_copy_possible.any(axis=0)
    probabilities = candidates.sum_by_peak(assignment.probabilities * is_selected)
    probabilities[candidates.is_user_assigned] = 1.0
    rows = np.flatnonzero(is_selected & (probabilities >= _MIN_PEAK_PROBABILITY)[candidates.peaks])
    if min_bounds is not None:
        widened_bounds = np.full(candidates.peak_count, np.inf)
        np.minimum.at(widened_bounds, candidates.peaks[rows], min_bounds[rows])
        upper_bounds = np.where(np.isfinite(widened_bounds), widened_bounds, upper_bounds)
    alternatives: dict[int, list[Alternative]] = {}
    for row in rows[np.lexsort((-assignment.probabilities[rows], candidates.peaks[rows]))].tolist():
        items = alternatives.setdefault(int(candidates.peaks[row]), [])
        for copy_index in np.flatnonzero(is_copy_possible[:, row]).tolist():
            if (item := Alternative(int(candidates.first[row]), int(candidates.second[row]), copy_index)) not in items:
                items.append(item)
    return Selection(candidates, tuple(chain_names), alternatives, probabilities, upper_bounds)
