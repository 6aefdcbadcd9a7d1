"""The perturbation that noise alone does not reach, estimated so that it does not depend on how many peaks move.

Positions are (point, residue, H or N), with N weighted as in the perturbation. Under noise alone a perturbation has
Rayleigh's distribution, whose median is the measure of noise here.
"""

import math

import numpy as np

from shiftfold.core.data.table import Floats

MIN_THRESHOLD_PPM = 0.01  # the precision of peak picking
FALLBACK_THRESHOLD_PPM = 0.02  # where no peak is stationary, and no third point shows the noise

_THRESHOLD_PER_MEDIAN = 3.0  # noise exceeds it once in 512
_CLUSTER_PER_MEDIAN = 2.5  # includes 99% of the noise
_MIN_CLUSTER_SIZE, _MIN_CLUSTER_FRACTION = 5, 0.1
_MAX_NOISE_PPM = 0.035  # a larger median is movement, as it exceeds a line's width
_MAX_CLUSTER_PER_SCATTER = 1.8  # a lowest cluster that is this far above the scatter about the lines has moved itself
# A point's distance from the line between two others has about 1.7 variances of one coordinate, and a normal
# variable's median size is 0.6745 of its standard deviation. A perturbation's median is sqrt(4 ln 2) of the latter.
_MEDIAN_PER_DISTANCE = math.sqrt(4 * math.log(2) / 1.7) / 0.6745


def estimate_thresholds(position_ppm: Floats) -> Floats:
    """Return each point's threshold; NaN where the noise is unknown. The first point is the origin of the positions."""
    noise_ppm = np.array([_measure_lowest_cluster(np.linalg.norm(point, axis=1)) for point in position_ppm])
    scatter_ppm = _measure_line_scatter(position_ppm)
    noise_ppm = np.where(noise_ppm > _MAX_CLUSTER_PER_SCATTER * scatter_ppm, scatter_ppm, noise_ppm)
    thresholds = np.maximum(_THRESHOLD_PER_MEDIAN * noise_ppm, MIN_THRESHOLD_PPM)
    return np.where(noise_ppm > _MAX_NOISE_PPM, np.nan, thresholds)


def _measure_lowest_cluster(perturbation_ppm: Floats) -> float:
    """Return the median of the peaks that do not move: a cluster that grows from the smallest perturbations."""
    values = np.sort(perturbation_ppm[np.isfinite(perturbation_ppm)])
    if not len(values):
        return math.nan
    if np.median(values) == 0:
        return 0.0
    values = values[values > 0]  # a peak that was copied between lists and not re-centred shows no noise
    size = max(_MIN_CLUSTER_SIZE, round(_MIN_CLUSTER_FRACTION * len(values)))
    while True:
        median = float(np.median(values[:size]))
        grown_size = int(np.searchsorted(values, max(_CLUSTER_PER_MEDIAN * median, MIN_THRESHOLD_PPM), side="right"))
        if grown_size <= size:
            return median
        size = grown_size


def _measure_line_scatter(position_ppm: Floats) -> Floats:
    """Return each point's noise from its peaks' distances to the lines from their first positions to their last.

    In fast exchange a peak moves along a line, however far. The last point takes the value of the one before it.
    """
    scatter_ppm = np.full(len(position_ppm), np.nan)
    last_ppm = position_ppm[-1]
    lengths = np.linalg.norm(last_ppm, axis=1)
    for index, point_ppm in enumerate(position_ppm[1:-1], 1):
        cross_products = np.abs(point_ppm[:, 0] * last_ppm[:, 1] - point_ppm[:, 1] * last_ppm[:, 0])
        is_measured = cross_products > 0
        if is_measured.sum() >= _MIN_CLUSTER_SIZE:
            scatter_ppm[index] = _MEDIAN_PER_DISTANCE * np.median(cross_products[is_measured] / lengths[is_measured])
    scatter_ppm[-1] = scatter_ppm[-2]
    return scatter_ppm
