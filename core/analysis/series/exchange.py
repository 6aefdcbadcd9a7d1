"""The exchange regime of an H/N peak through a titration. Only in fast exchange does its position give Kd."""

from typing import Literal, NamedTuple

import numpy as np

from shiftfold.core.data.table import Bools, Floats

type Regime = Literal["fast", "intermediate", "slow", "slow_or_intermediate", ""]  # the last is no evidence

NON_FAST_REGIMES: tuple[Regime, ...] = ("intermediate", "slow", "slow_or_intermediate")

_MAX_BROADENED_RATIO = 0.5  # to the baseline, and to the peak's own intensity at the last point
_END_TOLERANCE = 0.1  # of the whole change: a position this near to the start or the end is not between them
_MIN_POINT_COUNT = 3


class Trajectory(NamedTuple):
    """One peak at the points of a titration, in order of ligand. The first point has the peak."""

    ligand: Floats  # in any unit
    position_ppm: Floats  # (point, H or weighted N), from the first; NaN where it is not observed
    threshold_ppm: Floats
    is_absent: Bools  # not in the list, for no known reason
    attenuation: Floats  # its intensity ratio relative to the baseline where it is attenuated, and else 1


def classify_exchange(peak: Trajectory) -> Regime:
    is_observed = np.isfinite(peak.position_ppm).all(axis=1)
    if not is_observed[0] or len(is_observed) < _MIN_POINT_COUNT:
        return ""
    last = int(np.flatnonzero(is_observed)[-1])
    distance_ppm = np.linalg.norm(peak.position_ppm, axis=1)
    is_broadened = peak.attenuation < _MAX_BROADENED_RATIO
    trailing_absent_count = int(peak.is_absent[last:].sum())
    if not distance_ppm[last] > peak.threshold_ppm[last]:
        if is_broadened[last] and is_observed.sum() >= _MIN_POINT_COUNT:
            return "slow"  # the free state's peak fades where it is
        return "slow_or_intermediate" if trailing_absent_count > 1 else ""

    tolerance_ppm = np.maximum(peak.threshold_ppm, _END_TOLERANCE * distance_ppm[last])
    is_at_start = distance_ppm < tolerance_ppm
    is_at_end = np.linalg.norm(peak.position_ppm - peak.position_ppm[last], axis=1) < tolerance_ppm
    is_between = is_observed & ~is_at_start & ~is_at_end
    first_moved = int(np.argmax(is_observed & ~is_at_start))
    if not is_between.any() and not is_at_start[first_moved:].any() and peak.ligand[first_moved] > peak.ligand[0]:
        # A binding curve is concave, so in fast exchange the peak would have moved at least in proportion.
        added_ligand = peak.ligand - peak.ligand[0]
        min_fast_ppm = distance_ppm[first_moved] * added_ligand / added_ligand[first_moved]
        if (is_at_start & (distance_ppm + peak.threshold_ppm < min_fast_ppm / 2)).any():
            return "slow"
    if is_broadened.any() or trailing_absent_count > 1 or _has_midpoint_gap(peak, distance_ppm, last):
        return "intermediate"
    return "fast" if is_between.any() else ""


def _has_midpoint_gap(peak: Trajectory, distance_ppm: Floats, last: int) -> bool:
    """Whether the peak is absent as it passes half of its change, where exchange broadening is greatest."""
    first_beyond = int(np.argmax(distance_ppm > distance_ppm[last] / 2))
    return bool(peak.is_absent[first_beyond - 1])
