"""The intensity of each H/N peak relative to the first point's: line broadening by binding, or by a spin label."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from shiftfold.core.analysis.series.point_table import Point
from shiftfold.core.data.table import Bools, Floats, ShiftTable

type Measure = Literal["height", "volume"]

MAX_ATTENUATED_RATIO = 0.8  # to the baseline

_MIN_ATTENUATION_ERRORS = 3.0  # standard errors below the baseline
_MIN_BASELINE_SIZE, _MIN_BASELINE_FRACTION = 5, 0.2  # of the peaks that the search for the baseline starts from
_MIN_PEAKS_ABOVE_GAP = 3
_BASELINE_DEVIATIONS = 2.5
_MIN_MEMBER_RATIO = 0.6  # to the highest ratios: no lower peak is part of the baseline
_SD_PER_MAD = 1.4826  # of a normal distribution


@dataclass(frozen=True, eq=False)
class Intensities:
    """Arrays are (point, residue) unless stated, with NaN for missing."""

    measure: Measure
    ratio: Floats  # to the first point, corrected for the protein's concentration and the number of scans
    error: Floats  # the standard error of `ratio`
    baseline: Floats  # (point,): the ratio of the peaks that are least affected
    has_stated_noise: Bools  # (point,): whether `error` is from a stated noise, and not the ratios' scatter
    is_attenuated: Bools


def compare_intensities(
    tables: Sequence[ShiftTable], points: Sequence[Point], measure: Measure | None, is_mutated: Bools
) -> Intensities | None:
    """Return None unless the first table and a later one have `measure`: by default heights, or else volumes."""
    measures: tuple[Measure, ...] = (measure,) if measure else ("height", "volume")
    for candidate in measures:
        values = _stack_columns([getattr(table, f"peak_{candidate}") for table in tables], is_mutated.shape[1])
        values[is_mutated] = np.nan
        values[:, values[0] == 0] = np.nan
        if np.isfinite(values[1:] * values[0]).any():
            break
    else:
        return None
    noise = _stack_columns(
        [table.peak_height_error if candidate == "height" else None for table in tables], len(values[0])
    )
    stated_noise = np.array([[point.noise or np.nan] for point in points])
    noise = np.where(np.isnan(stated_noise), noise, stated_noise)
    scales = np.array([[(point.protein_um or 1.0) * (point.scans or 1.0)] for point in points])
    reference_values = values[0] / scales[0]
    ratio = values / scales / reference_values
    stated_error = np.hypot(noise / scales, ratio * noise[0] / scales[0]) / np.abs(reference_values)

    error_per_noise = np.hypot(1, ratio) / np.abs(reference_values)
    baseline, scatter = np.transpose([_fit_baseline(*pair) for pair in zip(ratio, error_per_noise, strict=True)])
    scatter_error = scatter[:, None] * error_per_noise
    error = np.where(np.isnan(stated_error), scatter_error, stated_error)
    error[0] = np.nan
    is_significant = baseline[:, None] - ratio > _MIN_ATTENUATION_ERRORS * np.fmax(stated_error, scatter_error)
    is_attenuated = is_significant & (ratio < MAX_ATTENUATED_RATIO * baseline[:, None])
    return Intensities(candidate, ratio, error, baseline, np.isfinite(stated_error).any(axis=1), is_attenuated)


def _stack_columns(columns: Sequence[Floats | None], residue_count: int) -> Floats:
    return np.array([np.full(residue_count, np.nan) if column is None else column for column in columns], dtype=float)


def _fit_baseline(ratio: Floats, error_per_noise: Floats) -> tuple[float, float]:
    """Return the ratio of the least affected peaks, and the noise in the intensities that the ratios' scatter implies.

    Those peaks are a cluster that grows from the highest ratios, so it does not depend on how many are attenuated.
    Real attenuation inflates both the cluster's scatter and that between neighbours in the chain, so the less counts.
    """
    ratio, error_per_noise = ratio[np.isfinite(ratio)], error_per_noise[np.isfinite(ratio)]
    if len(ratio) < _MIN_BASELINE_SIZE:
        return 1.0 if len(ratio) else np.nan, np.nan
    steps = np.abs(np.diff(ratio)) / np.hypot(error_per_noise[1:], error_per_noise[:-1])
    neighbour_noise = _SD_PER_MAD * float(np.median(steps))

    descending = np.sort(ratio)[::-1]
    size = max(_MIN_BASELINE_SIZE, round(_MIN_BASELINE_FRACTION * len(ratio)))
    gaps = np.flatnonzero(descending[1:] < MAX_ATTENUATED_RATIO * descending[:-1]) + 1
    is_member = ratio >= descending[gaps[gaps >= _MIN_PEAKS_ABOVE_GAP].min(initial=size) - 1]
    is_eligible = ratio > _MIN_MEMBER_RATIO * np.median(ratio[is_member])
    while True:
        baseline = float(np.median(ratio[is_member]))
        deviations = (ratio - baseline) / error_per_noise
        is_near = is_eligible & (deviations >= -_BASELINE_DEVIATIONS * neighbour_noise)
        if not (is_near & ~is_member).any():
            return baseline, min(neighbour_noise, _SD_PER_MAD * float(np.median(np.abs(deviations[is_member]))))
        is_member |= is_near
