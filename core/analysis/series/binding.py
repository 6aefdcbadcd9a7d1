"""Dissociation constants from peaks that move in fast exchange: one for each residue, and one for all."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from shiftfold.core.analysis.series.isotherm import Peaks, Titration, compute_bound_fraction
from shiftfold.core.analysis.series.kd_profile import Kd, KdProfile, get_t_quantile
from shiftfold.core.analysis.series.outliers import find_outlying_points
from shiftfold.core.analysis.series.peak_noise import POOLED_DEGREES_OF_FREEDOM, estimate_noise, find_moving_peaks
from shiftfold.core.data.table import Bools, Floats

MIN_POINT_COUNT = 4  # one more than start, span and Kd
TYPICAL_PIPETTING_ERROR = 0.03

# The prior of the pipetting error: its minimum, which is the stated error or else zero, and a log-normal above that.
_PIPETTING_ERRORS = np.geomspace(0.004, 0.4, 11)
_PIPETTING_LOG_SD = 0.8
_PRIOR_ABOVE_ZERO, _PRIOR_ABOVE_STATED = 0.75, 0.05
_UNDETERMINED = Kd("undetermined")
_MIN_OUTLYING_RESIDUAL = 6.0  # standard deviations of the noise
_MIN_OUTLYING_FRACTION = 0.05  # of the peak's whole change


@dataclass(frozen=True, eq=False)
class Curve:
    """One residue's fit: its H and N change by start + span * bound_fraction(`best_um`)."""

    kd: Kd
    best_um: float  # the Kd of the best-fitting curve, even where `kd` is only a bound
    start_ppm: Floats  # (H or N,)
    span_ppm: Floats
    outlying_point: int | None  # the index of the point furthest from the curve, if noise cannot explain it


@dataclass(frozen=True, eq=False)
class Binding:
    """The Kd of a titration, jointly and for each residue that moves."""

    protein_um: Floats  # (point,)
    ligand_um: Floats
    stock_error: float  # the relative standard deviation that the intervals allow for
    measured_bound: Floats  # (point,): the bound fraction that the joint residues imply, on the best curve's scale
    kd: Kd = _UNDETERMINED
    best_um: float = math.nan
    joint_residues: tuple[int, ...] = ()  # the indices of the residues that `kd` is fitted to
    curves: Mapping[int, Curve] = field(default_factory=dict)  # by residue index
    pipetting_error: float = math.nan  # the relative standard deviation that the intervals allow for
    outlying_points: tuple[int, ...] = ()  # indices

    @property
    def saturation(self) -> float:
        """The bound fraction at the highest fitted point, by the best curve."""
        bound = compute_bound_fraction(self.protein_um, self.ligand_um, self.best_um)
        return float(bound.max(where=np.isfinite(self.measured_bound), initial=0))

    @property
    def inconsistent_residues(self) -> list[int]:
        """The joint residues whose own interval does not overlap the joint one."""
        kds = {index: self.curves[index].kd for index in self.joint_residues}
        return [index for index, kd in kds.items() if kd.high < self.kd.low or kd.low > self.kd.high]

    @property
    def outlying_residues(self) -> list[int]:
        """The inconsistent residues and those with a point off their curve; none while a whole point is outlying."""
        indices = {index for index, curve in self.curves.items() if curve.outlying_point is not None}
        return [] if self.outlying_points else sorted(indices.union(self.inconsistent_residues))


def fit_binding(change_ppm: Floats, titration: Titration, is_significant: Bools, is_slow: Bools) -> Binding:
    """Fit `change_ppm`, (point, residue, H or N), in which a missing or excluded value is NaN.

    The joint fit takes the residues marked in `is_significant`, or else all that move. A residue marked in `is_slow`
    is in slow or intermediate exchange, and gets no Kd.
    """
    concentrations = (titration.protein_um, titration.ligand_um, titration.stock_error)
    residues, peaks = _select_moving_peaks(change_ppm, titration)
    if not residues:
        return Binding(*concentrations, np.full(len(change_ppm), np.nan))
    peaks, is_poor_fit, residuals = estimate_noise(peaks)

    # Each criterion narrows the selection, unless it would leave none. A peak that fades is not in fast exchange.
    last_point = np.where(peaks.is_observed.any(axis=1), titration.ligand_um, -1).argmax()
    joint = list(range(len(residues)))
    for is_kept in (is_significant[residues], ~is_slow[residues], ~is_poor_fit, peaks.is_observed[last_point]):
        joint = [index for index in joint if is_kept[index]] or joint
    joint_peaks = peaks.select_peaks(joint)
    kd, best_log_kd, pipetting_error = _fit_jointly(joint_peaks)
    is_fast = not is_slow[residues][joint].all()
    expected_error = max(titration.pipetting_error or 0, TYPICAL_PIPETTING_ERROR)
    return Binding(
        *concentrations,
        measured_bound=joint_peaks.measure_bound(best_log_kd),
        kd=kd if is_fast else Kd("poor_fit"),
        best_um=math.exp(best_log_kd),
        joint_residues=tuple(residues[index] for index in joint),
        curves={
            residue: _fit_curve(peaks.select_peaks([index]), pipetting_error, residuals[:, index], is_slow[residue])
            for index, residue in enumerate(residues)
        },
        pipetting_error=pipetting_error,
        outlying_points=find_outlying_points(joint_peaks, expected_error) if is_fast else (),
    )


def _select_moving_peaks(change_ppm: Floats, titration: Titration) -> tuple[list[int], Peaks]:
    """Return the residues that move and are observed at enough concentrations, and their peaks."""
    is_observed = np.isfinite(change_ppm).all(axis=2)
    concentration_counts = [len(set(titration.ligand_um[points])) for points in is_observed.T]
    residues = np.flatnonzero(np.array(concentration_counts) >= MIN_POINT_COUNT)
    ppm = np.where(is_observed[..., None], change_ppm, np.nan)[:, residues]
    peaks = Peaks(titration, ppm, np.ones((len(residues), 2)))
    if not len(residues):
        return [], peaks
    is_moving, variance = find_moving_peaks(peaks)
    return residues[is_moving].tolist(), Peaks(
        titration, ppm[:, is_moving], np.tile(variance, (int(is_moving.sum()), 1))
    )


def _fit_jointly(peaks: Peaks) -> tuple[Kd, float, float]:
    """Return one Kd for all the peaks, the best log Kd, and the posterior root mean square of the pipetting error.

    A pipetting error displaces every peak alike, so it does not average out over residues. A few points cannot
    determine its size, so the likelihood is averaged over its prior.
    """
    errors, log_prior = _build_pipetting_prior(peaks.titration.pipetting_error)

    def compute_log_posterior(log_kd: Floats) -> Floats:
        return log_prior - peaks.compute_deviance(log_kd, errors) / 2

    def get_max_increase(confidence_level: float) -> float:
        """The increase in deviance at Student's critical value, if the scatter alone gave the size of the errors."""
        degrees_of_freedom = int(peaks.is_observed.any(axis=1).sum()) - (MIN_POINT_COUNT - 1)
        critical_value = get_t_quantile(confidence_level, degrees_of_freedom)
        return (degrees_of_freedom + 1) * math.log1p(critical_value**2 / degrees_of_freedom)

    profile = KdProfile(peaks, lambda log_kd: -2 * np.logaddexp.reduce(compute_log_posterior(log_kd), axis=1))
    log_posterior = compute_log_posterior(np.array([profile.best_log_kd]))[0]
    pipetting_variance = np.average(errors**2, weights=np.exp(log_posterior - log_posterior.max()))
    return profile.estimate_kd(get_max_increase), profile.best_log_kd, math.sqrt(pipetting_variance)


def _build_pipetting_prior(stated_error: float | None) -> tuple[Floats, Floats]:
    """Return the possible pipetting errors, and the logarithm of their prior probabilities."""
    minimum = stated_error or 0.0
    larger_errors = _PIPETTING_ERRORS[minimum < _PIPETTING_ERRORS]
    density = np.exp(-((np.log(larger_errors / TYPICAL_PIPETTING_ERROR) / _PIPETTING_LOG_SD) ** 2) / 2)
    prior_above = _PRIOR_ABOVE_ZERO if stated_error is None else _PRIOR_ABOVE_STATED
    return np.append(minimum, larger_errors), np.log(np.append(1 - prior_above, prior_above * density / density.sum()))


def _fit_curve(peak: Peaks, pipetting_error: float, residuals: Floats, is_slow: bool) -> Curve:
    profile = KdProfile(peak, lambda log_kd: peak.compute_deviance(log_kd, np.array([pipetting_error]))[:, 0])
    degrees_of_freedom = POOLED_DEGREES_OF_FREEDOM + float(peak.degrees_of_freedom[0])
    kd = (
        Kd("poor_fit") if is_slow else profile.estimate_kd(lambda level: get_t_quantile(level, degrees_of_freedom) ** 2)
    )
    [start_ppm], [span_ppm] = peak.fit_lines(profile.best_log_kd)

    point = int(residuals.argmax())
    bound = peak.titration.compute_bound(np.array([profile.best_log_kd]))[0]
    deviation = (peak.ppm[point, 0] - start_ppm - bound[point] * span_ppm) / np.sqrt(peak.variance[0])
    whole_change = bound.max() * span_ppm / np.sqrt(peak.variance[0])
    is_far = np.linalg.norm(deviation) > _MIN_OUTLYING_FRACTION * np.linalg.norm(whole_change)
    is_outlying = residuals[point] > _MIN_OUTLYING_RESIDUAL and is_far and not is_slow
    return Curve(kd, math.exp(profile.best_log_kd), start_ppm, span_ppm, point if is_outlying else None)
