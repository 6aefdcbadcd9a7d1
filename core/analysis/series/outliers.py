"""Points of a titration that lie off the joint binding curve, such as a list that was saved under the wrong name."""

from itertools import combinations

import numpy as np

from shiftfold.core.analysis.series.isotherm import Peaks
from shiftfold.core.data.table import Floats

_MIN_CHI_SQUARE_DROP = 16.0  # for each point: four standard deviations
_AMBIGUOUS_CHI_SQUARE = 4.0  # a candidate that explains the misfit within this of the best is named too
_MAX_OUTLIER_COUNT = 2  # two lists that were swapped
_PARAMETER_COUNT = 3  # start, span and Kd
_STEPS_PER_DECADE = 60


def find_outlying_points(peaks: Peaks, pipetting_error: float) -> tuple[int, ...]:
    """Return the indices of the one or two points without which the others follow one curve, if they do not already.

    Chi-square allows for the noise and for `pipetting_error`. Its drop is compared with the scatter that remains, so
    that a titration that is imprecise throughout has no outlier.
    """
    trials = peaks.titration.list_trials(_STEPS_PER_DECADE)
    chi_square, gradient, curvature = peaks.expand_chi_square(trials)
    covariance = peaks.titration.compute_covariance(trials, np.array([pipetting_error]))[:, 0]
    inverse_inflation = np.linalg.inv(np.eye(gradient.shape[1]) + curvature @ covariance)
    residual_gradient, precision = np.matvec(inverse_inflation, gradient), inverse_inflation @ curvature
    marginal_chi_square = chi_square - np.vecdot(gradient, np.matvec(covariance, residual_gradient))
    best = marginal_chi_square.argmin()
    # What no displacement along the curve can explain: the noise of the single peaks.
    noise_chi_square = chi_square[best] - gradient[best] @ np.linalg.pinv(curvature[best], rtol=1e-9) @ gradient[best]

    def refit_without(indices: list[int]) -> float:
        gradients, precisions = residual_gradient[:, indices], precision[:, indices][:, :, indices]
        drop: Floats = np.vecdot(gradients, np.matvec(np.linalg.pinv(precisions, hermitian=True), gradients))
        return float((marginal_chi_square - drop).min())

    observed_points = np.flatnonzero(peaks.is_observed.any(axis=1)).tolist()
    for count in range(1, _MAX_OUTLIER_COUNT + 1):
        degrees_of_freedom = len(observed_points) - count - _PARAMETER_COUNT
        if degrees_of_freedom < count or marginal_chi_square[best] - noise_chi_square < count * _MIN_CHI_SQUARE_DROP:
            break
        remaining = {indices: refit_without(list(indices)) for indices in combinations(observed_points, count)}
        minimum = min(remaining.values())
        scatter = max(1.0, (minimum - noise_chi_square) / degrees_of_freedom)
        if marginal_chi_square[best] - minimum > count * _MIN_CHI_SQUARE_DROP * scatter:
            candidates = [indices for indices, value in remaining.items() if value < minimum + _AMBIGUOUS_CHI_SQUARE]
            return tuple(sorted({index for indices in candidates for index in indices}))
    return ()
