"""The probability of each candidate assignment, given the other peaks and what is known of the structure.

A list is modelled as a Poisson process: true peaks at the shifts of protons in contact, and false peaks anywhere. The
odds of a contact rise with a peak at the transposed position, and with network anchoring as in CANDID (Herrmann et al.,
J. Mol. Biol. 319, 209 (2002)): other contacts between the two residues, and protons that are in contact with both.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.sparse import csr_array
from scipy.special import expit, logit

from shiftfold.core.analysis.noesy.candidates import Candidates, Spectrum
from shiftfold.core.analysis.noesy.distances import PairMatrix
from shiftfold.core.analysis.noesy.offsets import HEAVY_UNIT_PPM, PROTON_UNIT_PPM
from shiftfold.core.analysis.noesy.resonances import Resonances
from shiftfold.core.data.table import Floats, Ints

# The probability of a contact, by the bonds between the heavy atoms and, at the least, by separation in the sequence.
_CONTACT_PROBABILITY_BY_BONDS = np.array([0.98, 0.98, 0.95, 0.8, 0.5, 0.3, 0.2, 0.1, 0.06, 0.04, 0.0, 0.0, 0.0])
_CONTACT_PROBABILITY_BY_SEPARATION = np.array([0.3, 0.1, 0.05, 0.08, 0.05])
_LONG_RANGE_CONTACTS_PER_CHAIN = 1.0  # divided by the number of residues, the probability for any other pair
MIN_LONG_RANGE_SEPARATION = len(_CONTACT_PROBABILITY_BY_SEPARATION)
_COVALENT_BOND_COUNT = 2  # protons this close anchor each other without a peak

_ITERATION_COUNT = 8
_INITIAL_NOISE_FRACTION, _MIN_NOISE_FRACTION = 0.3, 0.03
_MAX_TRANSPOSE_PROBABILITY = 0.8  # that a peak's transpose is picked
_MAX_TRANSPOSE_EVIDENCE = 8.0
_NEIGHBOR_SCALE, _NEIGHBOR_FLOOR, _NEIGHBOR_EXPONENT = 2.5, 0.5, 2.5
_RESIDUE_SCALE, _RESIDUE_FLOOR, _RESIDUE_EXPONENT = 1.5, 0.3, 1.3
_BROAD_NOISE_WIDTH, _NARROW_NOISE_WIDTH, _NOISE_BIN_WIDTH = 6.0, 0.4, 0.2  # in units of a typical tolerance


@dataclass(frozen=True, eq=False)
class Assignment:
    candidates: Candidates
    probabilities: Floats  # (candidate,): a peak's sum to at most 1; the rest is the probability of a false peak

    @cached_property
    def peak_probabilities(self) -> Floats:
        """(peak,): that any of its candidates is right."""
        return self.candidates.sum_by_peak(self.probabilities)

    @cached_property
    def fractions(self) -> Floats:
        """(candidate,): its probability if the peak is true."""
        return np.asarray(self.probabilities / self.peak_probabilities[self.candidates.peaks].clip(1e-300))


def compute_sequence_prior(resonances: Resonances) -> PairMatrix:
    """Return each pair's probability of a contact, from the covalent structure alone."""
    by_separation = np.r_[
        _CONTACT_PROBABILITY_BY_SEPARATION, _LONG_RANGE_CONTACTS_PER_CHAIN / max(len(resonances.table), 40)
    ]
    prior: PairMatrix = np.maximum(
        _CONTACT_PROBABILITY_BY_BONDS.astype(np.float32)[resonances.bond_counts],
        by_separation.astype(np.float32)[resonances.separations.clip(max=MIN_LONG_RANGE_SEPARATION)],
    )
    np.fill_diagonal(prior, 0.0)
    return prior


def _estimate_noise_density(spectrum: Spectrum, noise_probabilities: Floats) -> Floats:
    """Return the density of false peaks at each peak. It is high on the solvent's line, and at unlisted shifts."""
    density = np.ones(len(spectrum.peaks))
    for (axis,) in (end for end in spectrum.layout if len(end) == 1):
        bin_width_ppm = _NOISE_BIN_WIDTH * (PROTON_UNIT_PPM if axis.is_proton else HEAVY_UNIT_PPM)
        positions = spectrum.peaks.positions_ppm[:, axis.column]
        bins = np.rint((positions - positions.min()) / bin_width_ppm).astype(np.intp)

        def smooth_weights(weights: Floats, width: float, bins: Ints = bins) -> Floats:
            return np.asarray(
                gaussian_filter1d(np.bincount(bins, weights), width / _NOISE_BIN_WIDTH, mode="constant")[bins]
            )

        own_density = noise_probabilities * _NOISE_BIN_WIDTH / (np.sqrt(2 * np.pi) * _NARROW_NOISE_WIDTH)
        narrow = (smooth_weights(noise_probabilities, _NARROW_NOISE_WIDTH) - own_density).clip(
            0
        ) / noise_probabilities.sum().clip(1)
        broad = smooth_weights(np.ones(len(bins)), _BROAD_NOISE_WIDTH) / len(bins)
        density *= (narrow + broad) / 2 / bin_width_ppm
    return density


class _PairEvidence:
    """What the peaks say of each ordered pair of resonances that is a candidate."""

    def __init__(self, candidates: Candidates) -> None:
        resonances = candidates.resonances
        self._count = count = len(resonances)
        codes = np.r_[candidates.first * count + candidates.second, candidates.second * count + candidates.first]
        distinct, inverse = np.unique(codes, return_inverse=True)
        self.first, self.second = np.divmod(distinct, count)
        self.candidate_pairs = inverse[: len(candidates.first)]
        self._transposes = distinct.searchsorted(self.second * count + self.first)
        self._is_covalent = (resonances.bond_counts <= _COVALENT_BOND_COUNT) & np.isfinite(resonances.proton_ppm)
        first_residues, second_residues = resonances.residue_indices[[self.first, self.second]]
        self._residue_pairs = first_residues * len(resonances.table) + second_residues
        self._is_transpose_visible = np.array(
            [
                spectrum.is_visible[0, self.second] & spectrum.is_visible[1, self.first]
                for spectrum in candidates.spectra
            ]
        )

    def _take_maxima(self, values: Floats) -> Floats:
        """The maximum, not the sum: lists may repeat each other's peaks."""
        maxima = np.zeros(len(self.first))
        np.maximum.at(maxima, self.candidate_pairs, values)
        return maxima

    def compute_transpose_factors(self, evidence: Floats, detection_rates: Floats) -> Floats:
        """`evidence` is each candidate's likelihood, relative to all other explanations of its peak."""
        rates = (self._is_transpose_visible * detection_rates[:, None]).max(axis=0).clip(max=_MAX_TRANSPOSE_PROBABILITY)
        return np.asarray(1 - rates + self._take_maxima(evidence)[self._transposes].clip(max=_MAX_TRANSPOSE_EVIDENCE))

    def count_support(self, probabilities: Floats) -> tuple[Floats, Floats]:
        """Return the protons in contact with both ends, and the other contacts between the two residues."""
        contacts = self._take_maxima(probabilities)
        contacts = np.maximum(contacts, contacts[self._transposes])
        matrix = self._is_covalent.astype(np.float32)
        matrix[self.first, self.second] = np.maximum(matrix[self.first, self.second], contacts)
        np.fill_diagonal(matrix, 0.0)
        sparse = csr_array(np.where(matrix > 0.01, matrix, 0.0))
        neighbor_counts = (sparse @ sparse.T).toarray()[self.first, self.second]
        return neighbor_counts, (np.bincount(self._residue_pairs, contacts)[self._residue_pairs] - contacts).clip(0)

    def compute_anchoring_factors(self, probabilities: Floats) -> Floats:
        neighbor_counts, residue_counts = self.count_support(probabilities)
        by_neighbors = (_NEIGHBOR_FLOOR + neighbor_counts / _NEIGHBOR_SCALE) ** _NEIGHBOR_EXPONENT
        return np.asarray(by_neighbors * (_RESIDUE_FLOOR + residue_counts / _RESIDUE_SCALE) ** _RESIDUE_EXPONENT)


def assign_peaks(candidates: Candidates, prior: PairMatrix, structure_factors: Floats | None = None) -> Assignment:
    """`prior` is each pair's probability of a contact. `structure_factors` multiply each candidate's weight."""
    if not len(candidates.peaks):
        return Assignment(candidates, np.empty(0))
    pairs, spectra = _PairEvidence(candidates), candidates.peak_spectra
    likelihoods = candidates.likelihoods * (1.0 if structure_factors is None else structure_factors)
    prior_log_odds = logit(prior[pairs.first, pairs.second].astype(float))
    expected_counts = np.array([prior[np.ix_(*item.is_visible)].sum() for item in candidates.spectra]).clip(1)
    cross_peak_counts = np.bincount(spectra, ~candidates.is_diagonal).clip(1)
    noise_probabilities = _INITIAL_NOISE_FRACTION * ~candidates.is_diagonal
    log_odds = prior_log_odds
    for _ in range(_ITERATION_COUNT):
        noise_counts = np.bincount(spectra, noise_probabilities).clip(_MIN_NOISE_FRACTION * cross_peak_counts)
        detection_rates = ((cross_peak_counts - noise_counts) / expected_counts).clip(1e-3, 1.0)
        densities = [
            _estimate_noise_density(spectrum, noise_probabilities[spectra == index])
            for index, spectrum in enumerate(candidates.spectra)
        ]
        noise_weights = noise_counts[spectra] * np.concatenate(densities) * ~candidates.is_user_assigned + 1e-300
        rates = likelihoods * detection_rates[spectra[candidates.peaks]]
        weights = rates * expit(log_odds)[pairs.candidate_pairs]
        totals = candidates.sum_by_peak(weights) + noise_weights
        probabilities = weights / totals[candidates.peaks]
        noise_probabilities = noise_weights / totals * ~candidates.is_diagonal
        evidence = rates / (totals[candidates.peaks] - weights).clip(1e-9)
        factors = pairs.compute_transpose_factors(evidence, detection_rates) * pairs.compute_anchoring_factors(
            probabilities
        )
        log_odds = prior_log_odds + np.log(factors)
    return Assignment(candidates, probabilities)
