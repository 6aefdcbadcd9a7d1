"""Backbone flexibility: the Random Coil Index's order parameter, and a CheZOD-type order score."""

import numpy as np

from shiftfold.core.constants.nuclei import H, make_nucleus_array
from shiftfold.core.data.table import Floats, compute_window_mean, compute_window_sum

# The Random Coil Index (Berjanskii & Wishart 2005, J. Am. Chem. Soc. 127, 14970) has the constants of its variant in
# TALOS-N, as the makeshift package documents them, so that S2 thresholds made for TALOS carry over.
_NUCLEUS_WEIGHTS = make_nucleus_array(H=0, HA=0.85, N=0.59, CA=0.72, CB=0.15, C=0.72)
_HERTZ_PER_PPM = make_nucleus_array(H=10, HA=10, N=1, CA=2.5, CB=2.5, C=2.5)  # on a 10 MHz spectrometer
_MIN_HERTZ = 0.5
_INDEX_EXPONENT = -1.5
_MAX_INDEX = 0.6
_INDEX_SCALE = 1.125
_END_RESIDUES = 4
_FALLBACK_H_WEIGHT = 0.4  # the weight of H where every other nucleus is missing
# TALOS-N's random coil has larger errors than shiftfold's, which raises its S2. This added deviation partly
# compensates.
_ADDED_COIL_SD_PPM = make_nucleus_array(H=0.06, HA=0.03, N=0.45, CA=0.18, CB=0.15, C=0.18)

# CheZOD (Nielsen & Mulder 2016, Front. Mol. Biosci. 3, 4): POTENCI's errors, and the cap on one shift's chi-square.
_COIL_ERROR_PPM = make_nucleus_array(H=0.067, HA=0.026, N=0.472, CA=0.198, CB=0.154, C=0.185)
_MAX_CHI_SQUARE = 16.0
_SHIFTS_PER_TRIPLET = 18


def _apply_end_correction(coil_index: Floats) -> None:
    """Apply TALOS-N's N-terminal correction in place: values before the terminal maximum are reflected about it."""
    end = coil_index[:_END_RESIDUES]
    if np.isfinite(end).any():
        peak = int(np.nanargmax(end))
        end[:peak] = np.minimum(2 * end[peak] - end[:peak], _MAX_INDEX)


def compute_order_parameters(secondary_ppm: Floats) -> Floats:
    """Return each residue's S2, with NaN where no shift lies within one residue: missing data do not imply flexibility.

    TALOS-N imputes missing nuclei. Here the weights are rescaled instead, and H substitutes for the missing nuclei.
    """
    deviations = np.hypot(secondary_ppm, _ADDED_COIL_SD_PPM)
    deviations_hz = np.maximum(compute_window_mean(deviations) * _HERTZ_PER_PPM, _MIN_HERTZ)
    is_finite = np.isfinite(deviations_hz)
    weights = np.where(is_finite, _NUCLEUS_WEIGHTS, 0)
    missing_fraction = 1 - weights.sum(axis=1) / _NUCLEUS_WEIGHTS.sum()
    weights[:, H] = np.where(is_finite[:, H], _FALLBACK_H_WEIGHT * missing_fraction, 0)
    total = weights.sum(axis=1)
    mean_deviation_hz = np.nansum(weights * deviations_hz, axis=1) / np.where(total > 0, total, np.nan)

    coil_index = np.minimum((mean_deviation_hz * _NUCLEUS_WEIGHTS.sum()) ** _INDEX_EXPONENT, _MAX_INDEX) / _INDEX_SCALE
    coil_index[np.isnan(secondary_ppm).all(axis=1)] = np.nan
    _apply_end_correction(coil_index)
    _apply_end_correction(coil_index[::-1])
    return np.asarray(1.003 - 0.4 * np.log1p(17.7 * compute_window_mean(coil_index))).clip(0, 1)


def compute_order_scores(secondary_ppm: Floats) -> Floats:
    """Return the z-score of each residue triplet's deviation from the random coil; NaN where it has no shifts.

    CheZOD's score grows with the number of shifts. This one is scaled to complete assignments, so that its thresholds
    always apply.
    """
    chi_squares = np.minimum((secondary_ppm / _COIL_ERROR_PPM) ** 2, _MAX_CHI_SQUARE)
    counts = compute_window_sum(np.isfinite(chi_squares).sum(axis=1), 1)
    totals = compute_window_sum(np.nansum(chi_squares, axis=1), 1)
    mean = totals / np.where(counts > 0, counts, np.nan)
    # Canal's (2005) normal approximation to the chi-square distribution.
    transformed = mean ** (1 / 6) - mean ** (1 / 3) / 2 + mean ** (1 / 2) / 3
    return np.asarray((transformed - 5 / 6 + 1 / (9 * _SHIFTS_PER_TRIPLET)) * np.sqrt(18 * _SHIFTS_PER_TRIPLET))
