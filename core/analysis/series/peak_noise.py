"""The noise in the positions of a titration's peaks, from their residuals about their own binding curves."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from shiftfold.core.analysis.series.isotherm import Peaks
from shiftfold.core.analysis.series.kd_profile import KdProfile
from shiftfold.core.data.table import Bools, Floats

POOLED_DEGREES_OF_FREEDOM = 4  # the weight of the noise of all peaks, beside a peak's own residuals

_MIN_NOISE_PPM = 0.0003  # from rounding to three decimals
_MIN_MOVEMENT_CHI_SQUARE = 50.0  # that a curve must explain: a movement of seven times the noise
_SCREENING_STEPS_PER_DECADE = 20
_MIN_LINE_VARIANCE_RATIO = 0.1  # noise alone gives over 0.3
_MIN_PEAKS_FOR_COMMON_ERROR = 3
_MIN_DEGREES_OF_FREEDOM = 0.5


class NoiseEstimate(NamedTuple):
    peaks: Peaks  # each with a variance between the pooled one and its own, so that a weak peak has less weight
    is_poor_fit: Bools  # (peak,)
    residuals: Floats  # (point, peak): the distance from the peak's curve, in standard deviations of the pooled noise


def find_moving_peaks(peaks: Peaks) -> tuple[Bools, Floats]:
    """Return which peaks move beyond the noise, and the pooled variance of H and N. `peaks` has unit variance."""
    squares = peaks.regress_peaks(peaks.titration.list_trials(_SCREENING_STEPS_PER_DECADE)).chi_square
    variance = np.ones(2)
    for _ in range(2):  # the second pass chooses each curve with H and N properly weighted
        best_squares = squares[(squares / variance).sum(axis=2).argmin(axis=0), np.arange(squares.shape[1])]
        variance = _pool_variance(best_squares, peaks.degrees_of_freedom[:, None] / 2)
    # If most peaks move, a point far off the curve inflates that estimate, but not their scatter about straight lines.
    singular_values = np.linalg.svdvals(peaks.standardised.swapaxes(0, 1) / np.sqrt(variance))
    line_variance_ratio = float(np.median(singular_values[:, 1] ** 2 / (peaks.point_counts - 2)))
    if line_variance_ratio < _MIN_LINE_VARIANCE_RATIO:
        variance = np.maximum(variance * line_variance_ratio, _MIN_NOISE_PPM**2)
    return ((peaks.total_squares - best_squares) / variance).sum(axis=1) > _MIN_MOVEMENT_CHI_SQUARE, variance


def estimate_noise(peaks: Peaks) -> NoiseEstimate:
    """Estimate the noise of moving peaks, whose `variance` is a first estimate.

    A wrong concentration displaces every peak along its line by the same fraction. That is not noise in the positions,
    so it is subtracted from the residuals first.
    """
    residual_ppm, span_ppm = np.zeros_like(peaks.ppm), np.zeros_like(peaks.variance)
    is_poor_fit = np.zeros(len(span_ppm), dtype=bool)
    for index in range(len(span_ppm)):
        peak = peaks.select_peaks([index])
        profile = KdProfile(peak, peak.compute_chi_square)
        [start_ppm], [span_ppm[index]] = peak.fit_lines(profile.best_log_kd)
        bound = peaks.titration.compute_bound(np.array([profile.best_log_kd])).T
        residual_ppm[:, index] = np.nan_to_num(peak.ppm[:, 0] - start_ppm - bound * span_ppm[index])
        is_poor_fit[index] = profile.is_poor_fit

    degrees_of_freedom = np.tile(peaks.degrees_of_freedom[:, None] / 2, 2)
    if len(span_ppm) >= _MIN_PEAKS_FOR_COMMON_ERROR:
        _, variance = _moderate_variance(residual_ppm, degrees_of_freedom)
        weights = span_ppm**2 / variance
        point_weights = peaks.is_observed @ weights.sum(axis=1)
        common_error = (residual_ppm * span_ppm / variance).sum(axis=(1, 2)) / np.where(point_weights, point_weights, 1)
        residual_ppm -= common_error[:, None, None] * span_ppm * peaks.is_observed[..., None]
        degrees_of_freedom = np.maximum(degrees_of_freedom * (1 - weights / weights.sum()), _MIN_DEGREES_OF_FREEDOM)
    pooled_variance, variance = _moderate_variance(residual_ppm, degrees_of_freedom)
    residuals = np.sqrt((residual_ppm**2 / pooled_variance).sum(axis=2))
    return NoiseEstimate(replace(peaks, variance=variance), is_poor_fit, residuals)


def _moderate_variance(residual_ppm: Floats, degrees_of_freedom: Floats) -> tuple[Floats, Floats]:
    """Return the pooled variance, and each peak's, which is shrunk towards it."""
    squares = (residual_ppm**2).sum(axis=0)
    pooled_variance = _pool_variance(squares, degrees_of_freedom)
    chi_square = (squares / pooled_variance).sum(axis=1)
    ratio = (POOLED_DEGREES_OF_FREEDOM + chi_square) / (POOLED_DEGREES_OF_FREEDOM + degrees_of_freedom.sum(axis=1))
    return pooled_variance, pooled_variance * ratio[:, None]


def _pool_variance(squares: Floats, degrees_of_freedom: Floats) -> Floats:
    """Return the variance of H and of N from the median over peaks, which is robust to a misassigned peak."""
    from scipy.special import chdtri

    median_chi_square = chdtri(degrees_of_freedom, 0.5)
    return np.asarray(np.maximum(np.median(squares / median_chi_square, axis=0), _MIN_NOISE_PPM**2))
