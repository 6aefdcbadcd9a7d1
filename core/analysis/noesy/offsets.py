"""Differences between peak positions and shifts: the offset, the aliased images, and the distribution of the rest."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter
from scipy.spatial import KDTree

from shiftfold.core.data.table import Bools, Floats, Ints

# Differences are compared in units of a typical tolerance.
PROTON_UNIT_PPM, HEAVY_UNIT_PPM = 0.03, 0.35
MAX_PROTON_OFFSET_PPM, MAX_HEAVY_OFFSET_PPM = 0.5, 150.0
_BINS_PER_UNIT = 3
_SIGNAL_WIDTH_BINS, _BACKGROUND_WIDTH_BINS = 1.0, 5.0
_MAX_SEARCH_POINT_COUNT = 3000
_NULL_DISPLACEMENTS = (-4.0, -2.5, 2.5, 4.0)  # units: where matches occur by chance alone
_MIN_OFFSET_GAIN = 1.15  # in matched peaks, for a distant offset to be preferred to none
_MIN_IMAGE_RESONANCE_COUNT, _MIN_IMAGE_ENRICHMENT = 3, 1.5
_ERROR_SCALES = np.array([0.07, 0.17, 0.4, 0.8])  # units: the standard deviations of the mixture's components
_DEFAULT_ERROR_WEIGHTS = np.array([0.15, 0.35, 0.4, 0.1])
_DEFAULT_ERROR_COUNT = 20  # the observations that the default weights are worth
_MIN_ERROR_WEIGHT = 0.02
_ERROR_WINDOW = 2.5  # units
_TOLERANCE_COVERAGE, _MIN_TOLERANCE = 0.99, 0.8
_EM_ITERATION_COUNT = 30


class ErrorModel(NamedTuple):
    """A mixture of centered Gaussians. Lists often mix peaks that lie exactly at their shifts with others."""

    scales_ppm: Floats
    weights: Floats
    tolerance_ppm: float

    def compute_density(self, errors_ppm: Floats) -> Floats:
        return _evaluate_gaussians(errors_ppm, self.scales_ppm) @ self.weights


def _evaluate_gaussians(errors: Floats, scales: Floats) -> Floats:
    return np.asarray(np.exp(-0.5 * (errors[:, None] / scales) ** 2) / (np.sqrt(2 * np.pi) * scales))


def fit_error_model(errors_ppm: Floats, unit_ppm: float) -> ErrorModel:
    """Fit the weights by expectation maximization. A uniform component absorbs the chance matches."""
    errors = errors_ppm[np.abs(errors_ppm) < _ERROR_WINDOW * unit_ppm] / unit_ppm
    densities = np.c_[_evaluate_gaussians(errors, _ERROR_SCALES), np.full(len(errors), 0.5 / _ERROR_WINDOW)]
    counts = prior_counts = np.r_[_DEFAULT_ERROR_COUNT * _DEFAULT_ERROR_WEIGHTS, 1.0]
    for _ in range(_EM_ITERATION_COUNT):
        joint = densities * counts
        counts = prior_counts + (joint / joint.sum(axis=1, keepdims=True)).sum(axis=0)
    weights = (counts[:-1] / counts[:-1].sum()).clip(_MIN_ERROR_WEIGHT)
    grid = np.linspace(0, _ERROR_WINDOW, 250)
    cumulative = (_evaluate_gaussians(grid, _ERROR_SCALES) @ weights).cumsum()
    tolerance = max(grid[cumulative.searchsorted(_TOLERANCE_COVERAGE * cumulative[-1])], _MIN_TOLERANCE)
    return ErrorModel(_ERROR_SCALES * unit_ppm, weights / weights.sum(), float(tolerance * unit_ppm))


def find_pairs(points: Floats, expected: Floats, radius: float = 1.0) -> tuple[Ints, Ints]:
    """Return the indices of the points and expected points that are within `radius` on every axis, in order."""
    pairs = KDTree(points).sparse_distance_matrix(KDTree(expected), radius, p=np.inf, output_type="ndarray")
    pairs = pairs[np.lexsort((pairs["j"], pairs["i"]))]
    return pairs["i"], pairs["j"]


def find_matched_points(points: Floats, expected: Floats) -> Bools:
    return np.asarray(KDTree(expected).query(points, p=np.inf, distance_upper_bound=1.0)[0] <= 1.0)


def compute_nearest_errors(points: Floats, expected: Floats) -> Floats:
    """Return (point, axis) differences from the nearest expected point."""
    return np.asarray(points - expected[KDTree(expected).query(points)[1]])


def compute_excess_fraction(points: Floats, expected: Floats) -> float:
    """Return the matched fraction of `points`, on a scale from 0 for chance to 1 for all."""
    step = np.eye(points.shape[1])[0]
    chance = np.mean([find_matched_points(points + units * step, expected).mean() for units in _NULL_DISPLACEMENTS])
    return float((find_matched_points(points, expected).mean() - chance) / max(1 - chance, 0.1))


def find_mode(differences: Floats) -> Floats:
    """Return the center of the sharpest cluster of (sample, axis) `differences`, which must not be empty."""
    margin = 4 * int(_BACKGROUND_WIDTH_BINS)
    bins = np.rint(differences * _BINS_PER_UNIT).astype(np.intp)
    origin = bins.min(axis=0) - margin
    histogram = np.zeros(bins.max(axis=0) + margin + 1 - origin, np.float32)
    np.add.at(histogram, tuple((bins - origin).T), 1.0)
    contrast = gaussian_filter(histogram, _SIGNAL_WIDTH_BINS) - gaussian_filter(histogram, _BACKGROUND_WIDTH_BINS)
    center = (np.array(np.unravel_index(contrast.argmax(), contrast.shape)) + origin) / _BINS_PER_UNIT
    distances = np.abs(differences - center).max(axis=1)
    return np.asarray(np.median(differences[distances <= max(distances.min(), 0.8)], axis=0))


def find_offset(points: Floats, expected: Floats, max_offsets: Floats) -> Floats:
    """Return the translation of `expected` that best matches `points`. All are in units."""
    _, distinct = np.unique(np.rint(points * _BINS_PER_UNIT), axis=0, return_index=True)
    sample = points[distinct[:: len(distinct) // _MAX_SEARCH_POINT_COUNT + 1]]
    point_indices, expected_indices = find_pairs(sample / max_offsets, expected / max_offsets)
    differences = sample[point_indices] - expected[expected_indices]
    is_small = np.abs(differences).max(axis=1, initial=0.0) < 1.5
    small_offset = find_mode(differences[is_small]) if is_small.any() else np.zeros(points.shape[1])
    offset = find_mode(differences) if len(differences) else small_offset
    small_count, count = (find_matched_points(points - item, expected).sum() for item in (small_offset, offset))
    return offset if count > _MIN_OFFSET_GAIN * small_count else small_offset


def _count_resonances(points: Floats, expected: Floats) -> tuple[Floats, Ints]:
    """Return the heavy-axis offset of each pair with matching protons, and how many resonances that offset matches."""
    point_indices, expected_indices = find_pairs(points[:, :1], expected[:, :1], 0.7)
    offsets = points[point_indices, 1] - expected[expected_indices, 1]
    bins = np.rint(offsets * _BINS_PER_UNIT).astype(np.intp)
    # A (bin, resonance) pair is one integer, because `unique` is many times slower on rows.
    keys = np.unique(bins * len(expected) + expected_indices)
    covered = np.unique([keys + step * len(expected) for step in (-1, 0, 1)]) // max(len(expected), 1)
    return offsets, covered.searchsorted(bins, "right") - covered.searchsorted(bins)


def find_image_offset(points: Floats, expected: Floats, likely_offsets: Sequence[float]) -> tuple[float, int] | None:
    """Return the heavy-axis offset that matches the most of (proton, heavy) `expected`, and their number.

    It must match more than any offset does by chance. One of `likely_offsets` needs less evidence.
    """
    offsets, counts = _count_resonances(points, expected)
    if not len(offsets):
        return None
    null_counts = [_count_resonances(points + np.array([units, 0.0]), expected)[1] for units in _NULL_DISPLACEMENTS]
    min_count = max(_MIN_IMAGE_ENRICHMENT * np.concatenate(null_counts).max(initial=0), _MIN_IMAGE_RESONANCE_COUNT - 1)
    is_likely = (np.abs(offsets[:, None] - np.array(likely_offsets)) < 1.0).any(axis=1)
    is_accepted = (counts > min_count) | (is_likely & (counts > min_count / 2))
    if not is_accepted.any():
        return None
    best = int(np.argmax(counts * is_accepted))
    return float(np.median(offsets[np.abs(offsets - offsets[best]) < 0.7])), int(counts[best])
