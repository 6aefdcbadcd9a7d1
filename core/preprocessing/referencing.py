"""Referencing errors: the constant offset of a nucleus's shifts from those expected of the structure.

An offset must be measured against a structure that was predicted independently of it, or a helix and an offset would
each confirm the other. CA minus CB gives such a structure, since the two have the same offset. In a chain that lacks
one of them, the carbons are measured against the structure that the other nuclei and the sequence imply.

Arrays of shifts are (residue, nucleus) in ppm with NaN for missing; offsets are (nucleus,).
"""

import math
from typing import NamedTuple

import numpy as np

from shiftfold.core.constants.nuclei import CA, CB, HA, NUCLEI, C, H, N, make_nucleus_array
from shiftfold.core.data.table import Bools, Floats, compute_window_sum

ALPHA_BETA = [CA, CB]
CARBONS = [CA, CB, C]

# The largest errors from wrong standards and carriers: ammonium salts lie 25 ppm from ammonia, and the carbon carriers
# of triple-resonance experiments up to 17 ppm apart.
MAX_OFFSET_PPM = make_nucleus_array(H=1.5, HA=1.5, N=30, CA=20, CB=20, C=20)
MIN_VALUES = 5  # required to estimate an offset
_MIN_VALUES_FOR_RARE_OFFSET = 15  # required for an offset above _RARE_FRACTION of MAX_OFFSET_PPM
_RARE_FRACTION = 1 / 3

# Measured on the training set: the difference between helix and strand secondary shifts, and a typical chain's mean.
_STRUCTURE_RANGE_PPM = make_nucleus_array(H=0.64, HA=0.79, N=3.1, CA=4.0, CB=2.5, C=3.05)
_MEAN_SECONDARY_PPM = make_nucleus_array(H=0.1, HA=0.05, N=-0.9, CA=0.55, CB=0.15, C=0.3)
# Standard deviations about the expected shifts: of one shift, and of a correctly referenced folded chain's mean.
RESIDUAL_SD_PPM = make_nucleus_array(H=0.45, HA=0.26, N=2.6, CA=1.0, CB=1.15, C=1.05)
_CHAIN_SD_PPM = make_nucleus_array(H=0.05, HA=0.028, N=0.36, CA=0.15, CB=0.15, C=0.17)
# Disordered chains have smaller residuals, and proportionally more precise offsets. As fractions of RESIDUAL_SD_PPM:
_FOLDED_SD, _DISORDERED_SD = 0.4, 0.15

# Robust regression coefficients from the training set: secondary shifts per ppm of these features of CA minus CB.
_SHIFTS_PER_GAP = np.array(
    [
        make_nucleus_array(H=0.09, HA=-0.09, N=0.06, CA=0.73, CB=-0.30, C=0.24),  # the residue's own, where positive
        make_nucleus_array(H=-0.05, HA=-0.11, N=0.24, CA=0.37, CB=-0.63, C=0.16),  # and where negative
        make_nucleus_array(H=-0.10, HA=0.01, N=-0.45, CA=0.11, CB=0.13, C=0.34),  # its neighbours' mean, where positive
        make_nucleus_array(H=-0.15, HA=-0.07, N=-0.65, CA=-0.04, CB=-0.04, C=0.17),  # and where negative
        # their mean magnitude, up to _ORDERED_GAP_PPM
        make_nucleus_array(H=-0.15, HA=0.0, N=-1.03, CA=-0.29, CB=-0.27, C=-0.20),
    ]
)
_GAP_LIMITS_PPM = (-7.0, 6.0)
_GAP_HALF_WINDOW = 2
_ORDERED_GAP_PPM = 1.0
_MIN_PAIRED_FRACTION = 0.25  # of the residues with a CA or a CB

# The systematic error of expected shifts, as fractions of _STRUCTURE_RANGE_PPM: when they come from CA minus CB, from
# the typical mean, or from a prediction (per unit of its variance in helicity).
_PAIRED_UNCERTAINTY = make_nucleus_array(H=0.09, HA=0.045, N=0.16, CA=0, CB=0, C=0.04)
_UNKNOWN_STRUCTURE_UNCERTAINTY = 0.3
_PREDICTION_UNCERTAINTY = 1.3
_SEQUENCE_UNCERTAINTY = 2.4  # for a prediction without protons, which rests mostly on the sequence

# The prior on referencing errors is a mixture of a narrow and a wide normal distribution.
_SMALL_ERROR_SD_PPM = make_nucleus_array(H=0.03, HA=0.025, N=0.12, CA=0.17, CB=0.17, C=0.13)
_LARGE_ERROR_SD_PPM = make_nucleus_array(H=0.3, HA=0.3, N=2.5, CA=2.5, CB=2.5, C=2.5)
_LARGE_ERROR_PRIOR = make_nucleus_array(H=0.05, HA=0.05, N=0.07, CA=0.15, CB=0.15, C=0.15)
# The probabilities of a large error at which it is reported as unconfirmed, applied in part, and applied in full.
_REPORT_PROBABILITY, _PARTIAL_CORRECTION_PROBABILITY, _FULL_CORRECTION_PROBABILITY = 0.25, 0.5, 0.95


class OffsetEstimate(NamedTuple):
    offsets_ppm: Floats  # the part that the data confirm
    evidence: float  # the log likelihood that the residuals are referencing errors alone
    unconfirmed_ppm: Floats  # further errors that the data suggest, but that could be structure


class _NucleusGroup(NamedTuple):
    """Nuclei with one offset, and the better-measured nucleus of their element, whose offset is their prior mean."""

    nuclei: list[int]
    reference_nucleus: int | None = None


class _GroupOffset(NamedTuple):
    confirmed_ppm: float
    unconfirmed_ppm: float
    evidence: float


_NO_OFFSET = _GroupOffset(0.0, 0.0, 0.0)
_GROUPS = (
    _NucleusGroup([HA]),
    _NucleusGroup([H], reference_nucleus=HA),
    _NucleusGroup([N]),
    _NucleusGroup(ALPHA_BETA),
    _NucleusGroup([C], reference_nucleus=CA),
)


def select_finite(values: Floats) -> Floats:
    return np.asarray(values[np.isfinite(values)])


def compute_median(values: Floats) -> float:
    """Return the median of `values`. `np.median` takes ten times as long on a few hundred values."""
    ordered = np.sort(values)
    return float(ordered[len(ordered) // 2] + ordered[(len(ordered) - 1) // 2]) / 2


def _compute_winsorised_moments(values: Floats, residual_sd: float) -> tuple[float, float]:
    """Return the mean and standard deviation of `values`, clipped to within twice `residual_sd` of their median."""
    median = compute_median(values)
    deviations = (values - median).clip(-2 * residual_sd, 2 * residual_sd)
    return median + deviations.sum() / len(values), math.sqrt(deviations @ deviations / len(values))


def _compute_log_density(value: float, variance: float) -> float:
    return -(value**2 / variance + math.log(variance)) / 2


def _shrink_offset(measured_ppm: float, noise_sd: float, nucleus: int, *, is_conservative: bool) -> _GroupOffset:
    """Return the mixture of `measured_ppm` shrunk towards zero and unchanged, by the probability of a large error.

    If `is_conservative`, the unchanged value has weight 0 up to _PARTIAL_CORRECTION_PROBABILITY, and weight 1 from
    _FULL_CORRECTION_PROBABILITY.
    """
    small_variance = _SMALL_ERROR_SD_PPM[nucleus] ** 2 + noise_sd**2
    large_variance = _LARGE_ERROR_SD_PPM[nucleus] ** 2 + noise_sd**2
    small_log_likelihood = math.log(1 - _LARGE_ERROR_PRIOR[nucleus]) + _compute_log_density(
        measured_ppm, small_variance
    )
    large_log_likelihood = math.log(_LARGE_ERROR_PRIOR[nucleus]) + _compute_log_density(measured_ppm, large_variance)
    evidence = float(np.logaddexp(small_log_likelihood, large_log_likelihood))
    p_large = math.exp(large_log_likelihood - evidence)

    shrunk_ppm = measured_ppm * _SMALL_ERROR_SD_PPM[nucleus] ** 2 / small_variance
    applied_fraction = (
        float(np.interp(p_large, [_PARTIAL_CORRECTION_PROBABILITY, _FULL_CORRECTION_PROBABILITY], [0, 1]))
        if is_conservative
        else p_large
    )
    confirmed_ppm = shrunk_ppm + applied_fraction * (measured_ppm - shrunk_ppm)
    return _GroupOffset(confirmed_ppm, measured_ppm - confirmed_ppm if p_large > _REPORT_PROBABILITY else 0.0, evidence)


def _estimate_group_offset(
    values: Floats, prior_mean_ppm: float, nucleus: int, uncertainty_ppm: Floats | None
) -> _GroupOffset:
    """Return the offset of one group's residual `values`, relative to the prior mean `prior_mean_ppm`."""
    if len(values) < MIN_VALUES:
        return _NO_OFFSET
    residual_sd = RESIDUAL_SD_PPM[nucleus]
    measured_ppm, observed_sd = _compute_winsorised_moments(values, residual_sd)
    if abs(measured_ppm) > MAX_OFFSET_PPM[nucleus]:
        return _NO_OFFSET
    has_few_values = len(values) < _MIN_VALUES_FOR_RARE_OFFSET
    if has_few_values and abs(measured_ppm) > _RARE_FRACTION * MAX_OFFSET_PPM[nucleus]:
        return _NO_OFFSET._replace(unconfirmed_ppm=measured_ppm - prior_mean_ppm)
    noise_factor = min(max(observed_sd / residual_sd, _DISORDERED_SD), _FOLDED_SD) / _FOLDED_SD
    noise_sd = noise_factor * math.hypot(_CHAIN_SD_PPM[nucleus], residual_sd / math.sqrt(len(values)))
    if uncertainty_ppm is not None:
        noise_sd = math.hypot(noise_sd, uncertainty_ppm[nucleus])
    return _shrink_offset(
        measured_ppm - prior_mean_ppm, noise_sd, nucleus, is_conservative=has_few_values or uncertainty_ppm is not None
    )


def estimate_offsets(residual_ppm: Floats, uncertainty_ppm: Floats | None = None) -> OffsetEstimate:
    """Estimate offsets from shifts minus their expected values, whose systematic error is `uncertainty_ppm`.

    An insignificant offset is shrunk towards zero, C's towards that of CA and CB, and H's towards HA's.
    """
    offsets, unconfirmed_ppm, evidence = np.zeros(len(NUCLEI)), np.zeros(len(NUCLEI)), 0.0
    for group in _GROUPS:
        values, nucleus = select_finite(residual_ppm.take(group.nuclei, axis=1)), group.nuclei[0]
        if not len(values):
            continue
        prior_mean_ppm = 0.0 if group.reference_nucleus is None else offsets[group.reference_nucleus]
        group_offset = _estimate_group_offset(values, prior_mean_ppm, nucleus, uncertainty_ppm)
        for member in group.nuclei:
            offsets[member] = prior_mean_ppm + group_offset.confirmed_ppm
            unconfirmed_ppm[member] = group_offset.unconfirmed_ppm
        evidence += group_offset.evidence
    return OffsetEstimate(offsets, evidence, unconfirmed_ppm)


def has_carbon_pairs(secondary_ppm: Floats) -> bool:
    """Return whether enough residues have both CA and CB for their difference to determine the structure."""
    carbon_counts = np.isfinite(secondary_ppm[:, ALPHA_BETA]).sum(axis=1)
    pair_count = np.count_nonzero(carbon_counts == len(ALPHA_BETA))
    return bool(pair_count >= max(MIN_VALUES, _MIN_PAIRED_FRACTION * np.count_nonzero(carbon_counts)))


def _estimate_paired_offsets(secondary_ppm: Floats) -> Floats:
    gaps = (secondary_ppm[:, CA] - secondary_ppm[:, CB]).clip(*_GAP_LIMITS_PPM)
    is_paired = np.isfinite(gaps)
    gaps[~is_paired] = 0
    counts, totals, magnitude_sums = compute_window_sum(
        np.stack([is_paired, gaps, np.abs(gaps)], axis=1), _GAP_HALF_WINDOW
    )[is_paired].T
    residue_gaps = gaps[is_paired]
    neighbour_gaps = (totals - residue_gaps) / np.maximum(counts - 1, 1)
    mean_magnitudes = np.minimum(magnitude_sums / counts, _ORDERED_GAP_PPM)
    features = [
        np.maximum(residue_gaps, 0),
        np.minimum(residue_gaps, 0),
        np.maximum(neighbour_gaps, 0),
        np.minimum(neighbour_gaps, 0),
        mean_magnitudes,
    ]
    expected_ppm = np.stack(features, axis=1) @ _SHIFTS_PER_GAP
    uncertainty_ppm = mean_magnitudes.mean() / _ORDERED_GAP_PPM * _PAIRED_UNCERTAINTY * _STRUCTURE_RANGE_PPM
    return estimate_offsets(secondary_ppm[is_paired] - expected_ppm, uncertainty_ppm).offsets_ppm


def estimate_initial_offsets(secondary_ppm: Floats) -> Floats:
    """Estimate offsets without the network. Without CA-CB pairs, only errors too large for structure are found."""
    if has_carbon_pairs(secondary_ppm):
        return _estimate_paired_offsets(secondary_ppm)
    return estimate_offsets(
        secondary_ppm - _MEAN_SECONDARY_PPM, _UNKNOWN_STRUCTURE_UNCERTAINTY * _STRUCTURE_RANGE_PPM
    ).offsets_ppm


def estimate_prediction_uncertainty(p_helix: Floats, has_protons: Bools) -> Floats:
    """Return the systematic error of the shifts expected of a predicted structure. Errors affect whole helices."""
    uncertainties = np.where(has_protons, _PREDICTION_UNCERTAINTY, _SEQUENCE_UNCERTAINTY) * p_helix * (1 - p_helix)
    return np.asarray(uncertainties.mean() * _STRUCTURE_RANGE_PPM)


def compute_referencing_log_likelihood(residual_ppm: Floats) -> float:
    """Return the log likelihood that the residuals, which must include CA and CB, are referencing errors alone.

    Referencing offsets CA and CB equally, so a difference between them lowers the likelihood.
    """
    counts = np.isfinite(residual_ppm[:, ALPHA_BETA]).sum(axis=0)
    variance = _CHAIN_SD_PPM[CA] ** 2 + (RESIDUAL_SD_PPM[ALPHA_BETA] ** 2 / counts).sum()
    alpha, _ = _compute_winsorised_moments(select_finite(residual_ppm[:, CA]), RESIDUAL_SD_PPM[CA])
    beta, _ = _compute_winsorised_moments(select_finite(residual_ppm[:, CB]), RESIDUAL_SD_PPM[CB])
    return float(estimate_offsets(residual_ppm).evidence - (alpha - beta) ** 2 / variance / 2)
