"""How well a structure explains unassigned NOESY peaks: recall and precision, and a verdict.

Recall, precision and their F-measure follow RPF (Huang, Powers and Montelione, J. Am. Chem. Soc. 127, 1665 (2005)). Any
chain with the right angles scores well on those, and false or missing peaks lower them. The verdict therefore rests
on long-range counterparts, in which a structure without the fold scores zero, as in RPF's DP score.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from shiftfold.core.analysis.noesy.assignment import MIN_LONG_RANGE_SEPARATION, assign_peaks, compute_sequence_prior
from shiftfold.core.analysis.noesy.candidates import Candidates
from shiftfold.core.analysis.noesy.distances import ModelDistances, PairMatrix
from shiftfold.core.analysis.ranking.verdict import Verdict
from shiftfold.core.analysis.validation.residue_mapping import map_residues_by_sequence
from shiftfold.core.data.ensemble import Ensemble
from shiftfold.core.data.restraints import RestraintSet
from shiftfold.core.data.table import Bools, Floats
from shiftfold.core.geometry.hydrogens import add_hydrogens

# Long-range recall and precision: a structure fits from both of the first pair, and fails below either of the second.
_FITTING_THRESHOLDS, _FAILING_THRESHOLDS = (0.85, 0.5), (0.7, 0.3)
MIN_SUPPORTED_PEAK_COUNT = 15  # with fewer, there is no verdict but "doubtful"
_NOE_DISTANCE_ANGSTROM = 5.0  # for recall and precision
_SUPPORTED_DISTANCE_ANGSTROM = 6.0  # for long-range recall; it allows for a wrong rotamer
_STRONG_DISTANCE_ANGSTROM = 4.0  # for long-range precision
_MIN_WEIGHTED_DISTANCE_ANGSTROM = 2.5  # shorter distances have no more weight in precision
_MIN_SUPPORTED_PROBABILITY, _MIN_SUPPORTED_FRACTION = 0.8, 0.05  # of a peak, and of one of its candidates
_MAX_MISSING_FRACTION = 0.5  # of the groups of protons on carbon
_MEASURE_DECIMALS = 3
_MIN_RELATIVE_LIKELIHOOD = 0.05  # of a peak's best candidate, for another to count as a match
_MIN_REFERENCE_BOND_COUNT = 3  # pairs with fewer bonds between their heavy atoms have peaks in any list


class PeakScore(NamedTuple):
    """Fractions from 0 to 1. Protons that the structure lacks are left out of all."""

    recall: float  # of the peaks that match any shifts, those with a matching pair within 5 angstroms
    precision: float  # of the observable pairs within 5 angstroms, weighted by d⁻⁶, those with a peak
    long_range_recall: float  # of the long-range peaks that other peaks support, those within 6 angstroms
    long_range_precision: (
        float  # of the long-range pairs within 4 angstroms, those with a peak, relative to local pairs
    )
    supported_peak_count: int  # the denominator of `long_range_recall`

    @property
    def f_measure(self) -> float:
        return 2 * self.recall * self.precision / max(self.recall + self.precision, 1e-9)

    @property
    def can_judge(self) -> bool:
        return self.supported_peak_count >= MIN_SUPPORTED_PEAK_COUNT

    @property
    def verdict(self) -> Verdict:
        figures = np.array([self.long_range_recall, self.long_range_precision])
        if self.can_judge and (figures < _FAILING_THRESHOLDS).any():
            return "does not fit"
        return "fits" if self.can_judge and (figures >= _FITTING_THRESHOLDS).all() else "doubtful"

    def describe_fit(self) -> str:
        if not self.can_judge:
            return f"too few long-range NOESY peaks are supported by other peaks ({self.supported_peak_count})"
        recall = f"the structure explains {self.long_range_recall:.0%} of the well-supported long-range NOESY peaks"
        return f"{recall}, and its long-range contacts have {self.long_range_precision:.0%} of the expected peaks"

    def get_measures(self) -> dict[str, object]:
        names = ("recall", "precision", "f_measure", "long_range_recall", "long_range_precision")
        fractions = {name: round(getattr(self, name), _MEASURE_DECIMALS) for name in names}
        return {**fractions, "supported_peak_count": self.supported_peak_count}


def _compute_fraction(is_counted: Bools, weights: Floats | None = None) -> float:
    return float(np.average(is_counted, weights=weights)) if len(is_counted) else 0.0


def _find_supported_candidates(candidates: Candidates) -> Bools:
    """Return the long-range candidates that are probable without a structure.

    A proton without a shift has strong NOEs within its residue, which look long-range if another proton overlaps with
    it. Residues with such a proton are therefore left out, unless so
    many are missing that the sample is likely deuterated.
    """
    resonances = candidates.resonances
    assignment = assign_peaks(candidates, compute_sequence_prior(resonances))
    is_long_range = candidates.separations >= MIN_LONG_RANGE_SEPARATION
    is_probable = candidates.sum_by_peak(assignment.probabilities * is_long_range) >= _MIN_SUPPORTED_PROBABILITY
    is_supported = is_probable[candidates.peaks] & is_long_range & (assignment.fractions > _MIN_SUPPORTED_FRACTION)
    lacks_partner = np.array([item.lacks_partner for item in resonances.items])
    is_missing = (resonances.heavy_elements == "C") & (np.isnan(resonances.proton_ppm) | lacks_partner)
    is_incomplete = np.isin(resonances.residue_indices, resonances.residue_indices[is_missing])
    is_incomplete |= np.isnan(resonances.heavy_ppm)  # such a proton can take any strip
    is_suspect = (
        candidates.sum_by_peak(is_supported & (is_incomplete[candidates.first] | is_incomplete[candidates.second])) > 0
    )
    if is_missing.sum() < _MAX_MISSING_FRACTION * (resonances.heavy_elements == "C").sum():
        is_supported &= ~is_suspect[candidates.peaks]
    return np.asarray(is_supported)


class PeakScorer:
    """Scores structures of any atoms, numbering and chain names. The supported peaks are found without a structure."""

    def __init__(self, candidates: Candidates, chain_names: Sequence[str] = ()) -> None:
        """`chain_names` are the copies of the chain in the sample: by default, one."""
        resonances = candidates.resonances
        self._candidates, self._chain_names = candidates, tuple(chain_names) or (resonances.table.chain,)
        self._is_supported = _find_supported_candidates(candidates)

        best_likelihoods = np.zeros(candidates.peak_count)
        np.maximum.at(best_likelihoods, candidates.peaks, candidates.likelihoods)
        self._is_match = candidates.likelihoods >= _MIN_RELATIVE_LIKELIHOOD * best_likelihoods[candidates.peaks]
        self._has_peak = np.zeros((len(resonances),) * 2, bool)
        self._has_peak[candidates.first[self._is_match], candidates.second[self._is_match]] = True
        self._has_peak = resonances.share_between_partners(self._has_peak | self._has_peak.T)
        is_observable = np.zeros_like(self._has_peak)
        for spectrum in candidates.spectra:
            is_observable |= np.outer(*spectrum.is_visible)
        self._is_observable = np.triu(is_observable | is_observable.T, 1)

    def _locate_protons(self, ensemble: Ensemble, chain_names: Mapping[str, str] | None) -> ModelDistances:
        resonances, ensemble = self._candidates.resonances, add_hydrogens(ensemble)
        chains = RestraintSet(chains=resonances.list_chains(self._chain_names))
        mapping = map_residues_by_sequence(chains, ensemble.table, chain_names)
        return ModelDistances(resonances, ensemble, mapping, self._chain_names)

    def score_models(self, ensemble: Ensemble, chain_names: Mapping[str, str] | None = None) -> list[PeakScore]:
        """Return a score for each model. `chain_names` is as in `map_residues_by_sequence`."""
        distances = self._locate_protons(ensemble, chain_names)
        return [
            self._score_powers(within + between, distances.is_modeled) for within, between in distances.iterate_models()
        ]

    def score_ensemble(self, ensemble: Ensemble, chain_names: Mapping[str, str] | None = None) -> PeakScore:
        """Return the mean over the models."""
        scores = self.score_models(ensemble, chain_names)
        recall, precision, long_range_recall, long_range_precision = np.mean([s[:4] for s in scores], axis=0).tolist()
        return PeakScore(recall, precision, long_range_recall, long_range_precision, scores[0].supported_peak_count)

    def _score_powers(self, powers: PairMatrix, is_modeled: Bools) -> PeakScore:
        candidates, resonances = self._candidates, self._candidates.resonances
        candidate_powers = powers[candidates.first, candidates.second]
        is_candidate_modeled = is_modeled[candidates.first] & is_modeled[candidates.second]

        def find_explained_peaks(is_counted: Bools, max_distance: float) -> Bools:
            is_explained = candidates.sum_by_peak(is_counted & (candidate_powers >= max_distance**-6)) > 0
            is_measurable = candidates.sum_by_peak(is_counted & is_candidate_modeled) > 0
            return np.asarray(is_explained[is_measurable])

        is_observable = self._is_observable & is_modeled & is_modeled[:, None]
        is_close = is_observable & (powers >= _NOE_DISTANCE_ANGSTROM**-6)
        weights = powers[is_close].clip(max=_MIN_WEIGHTED_DISTANCE_ANGSTROM**-6).astype(float)
        is_strong = is_observable & (powers >= _STRONG_DISTANCE_ANGSTROM**-6)
        is_long_range = resonances.separations >= MIN_LONG_RANGE_SEPARATION
        is_reference = (resonances.separations <= 1) & (resonances.bond_counts >= _MIN_REFERENCE_BOND_COUNT)
        chance, reference, long_range = (
            _compute_fraction(self._has_peak[pairs])
            for pairs in (is_observable & is_long_range, is_strong & is_reference, is_strong & is_long_range)
        )
        reference = reference if (is_strong & is_reference).any() else 1.0
        supported = find_explained_peaks(self._is_supported, _SUPPORTED_DISTANCE_ANGSTROM)
        return PeakScore(
            recall=_compute_fraction(find_explained_peaks(self._is_match, _NOE_DISTANCE_ANGSTROM)),
            precision=_compute_fraction(self._has_peak[is_close], weights),
            long_range_recall=_compute_fraction(supported),
            long_range_precision=float(np.clip((long_range - chance) / max(reference - chance, 0.1), 0, 1)),
            supported_peak_count=len(supported),
        )
