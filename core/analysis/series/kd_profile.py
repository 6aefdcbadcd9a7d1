"""Kd, its interval and its verdict, from the profile of the deviance over log Kd."""

import math
from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np

from shiftfold.core.analysis.series.isotherm import Peaks
from shiftfold.core.data.table import Floats

Verdict = Literal["fitted", "too_weak", "too_tight", "undetermined", "poor_fit"]
type Deviance = Callable[[Floats], Floats]  # of each trial value of log Kd

MIN_SATURATION = 0.5  # if the interval allows less at the highest point, Kd is given as a lower bound
MIN_KD_RATIO = 0.02  # to the protein's concentration; below it, a few % of error in that concentration determines Kd
MAX_MISFIT = 0.1  # root mean square, as a fraction of the whole change; above it, the verdict is poor_fit
CONFIDENCE_LEVEL, ONE_SIGMA_LEVEL = 0.95, 0.6827

_BRACKET_STEPS_PER_DECADE = 3
_LOG_KD_TOLERANCE = 1e-5


class Kd(NamedTuple):
    """`value` and its standard `error` are NaN unless fitted. `low` and `high` are the 95% confidence interval."""

    verdict: Verdict
    value: float = math.nan
    error: float = math.nan
    low: float = 0.0
    high: float = math.inf


class KdProfile:
    """The deviance of a fit to `peaks`, and its minimum at `best_log_kd`."""

    def __init__(self, peaks: Peaks, compute_deviance: Deviance) -> None:
        from scipy.optimize import minimize_scalar

        self._peaks, self._compute_deviance = peaks, compute_deviance
        trials = peaks.titration.list_trials(_BRACKET_STEPS_PER_DECADE)
        deviances = compute_deviance(trials)
        index = int(deviances.argmin())
        bounds = (float(trials[max(index - 1, 0)]), float(trials[min(index + 1, len(trials) - 1)]))
        minimum = minimize_scalar(
            self._evaluate_deviance, bounds=bounds, method="bounded", options={"xatol": _LOG_KD_TOLERANCE}
        )
        self.best_log_kd, self._min_deviance = float(minimum.x), float(minimum.fun)
        index = int(np.searchsorted(trials, self.best_log_kd))
        self._trials = np.insert(trials, index, self.best_log_kd)
        self._increases = np.insert(deviances - self._min_deviance, index, 0)

    @property
    def is_poor_fit(self) -> bool:
        """Whether the points lie further from the best curve than `MAX_MISFIT`."""
        measured = self._peaks.measure_bound(self.best_log_kd)
        curve = self._peaks.titration.compute_bound(np.array([self.best_log_kd]))[0]
        is_measured = np.isfinite(measured)
        return bool(np.sqrt(np.mean((measured - curve)[is_measured] ** 2)) > MAX_MISFIT * np.ptp(curve[is_measured]))

    def estimate_kd(self, get_max_increase: Callable[[float], float]) -> Kd:
        """`get_max_increase` gives the deviance above the minimum at the ends of a confidence level's interval."""
        if self.is_poor_fit:
            return Kd("poor_fit")
        best_um = math.exp(self.best_log_kd)
        low, high = self._find_interval(get_max_increase(CONFIDENCE_LEVEL))
        is_observed, titration = self._peaks.is_observed.any(axis=1), self._peaks.titration
        protein, ligand = titration.protein_um[is_observed], titration.ligand_um[is_observed]
        min_kd = MIN_KD_RATIO * float(protein.max())
        max_kd = float(((ligand - MIN_SATURATION * protein) * (1 / MIN_SATURATION - 1)).max())
        is_too_tight, is_too_weak = low == 0 or best_um < min_kd, high > max_kd
        if is_too_weak and (is_too_tight or max_kd <= 0):
            return Kd("undetermined")
        if is_too_weak:
            return Kd("too_weak", low=min(low, max_kd))
        if is_too_tight:
            return Kd("too_tight", high=max(high, min_kd))
        sigma_low, sigma_high = self._find_interval(get_max_increase(ONE_SIGMA_LEVEL))
        return Kd("fitted", best_um, (sigma_high - sigma_low) / 2, low, high)

    def _evaluate_deviance(self, log_kd: float) -> float:
        return float(self._compute_deviance(np.array([log_kd]))[0])

    def _find_interval(self, max_increase: float) -> tuple[float, float]:
        """Return the outermost Kd values at which the deviance crosses `max_increase`; 0 or infinity if it does not."""
        from scipy.optimize import brentq

        def compute_excess(log_kd: float) -> float:  # the square root is nearly linear in `log_kd`
            return math.sqrt(max(self._evaluate_deviance(log_kd) - self._min_deviance, 0)) - math.sqrt(max_increase)

        def find_crossing(index: int) -> float:
            lower, upper = self._trials[index : index + 2]
            return math.exp(brentq(compute_excess, lower, upper, xtol=_LOG_KD_TOLERANCE))

        first, last = np.flatnonzero(self._increases <= max_increase)[[0, -1]]
        low = 0.0 if first == 0 else find_crossing(first - 1)
        high = math.inf if last == len(self._trials) - 1 else find_crossing(last)
        return low, high


def get_t_quantile(confidence_level: float, degrees_of_freedom: float) -> float:
    """Return the two-sided critical value of Student's t."""
    from scipy.special import stdtrit  # scipy.stats takes twice as long to import

    return float(stdtrit(degrees_of_freedom, (1 + confidence_level) / 2))
