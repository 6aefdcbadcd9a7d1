"""The notes on a series' result: what is outlying, missing or not determined by the data."""

from collections.abc import Iterator
from string.templatelib import Template
from typing import TYPE_CHECKING

import numpy as np

from shiftfold.core.analysis.series.binding import Binding
from shiftfold.core.analysis.series.intensities import MAX_ATTENUATED_RATIO, Intensities
from shiftfold.core.analysis.series.threshold import FALLBACK_THRESHOLD_PPM
from shiftfold.core.data.messages import render_message
from shiftfold.core.data.table import Note

if TYPE_CHECKING:
    from shiftfold.core.analysis.series.changes import Series

type _CodeAndMessage = tuple[str, str | Template]


def list_result_notes(series: Series) -> list[Note]:
    messages = [*_check_lists(series)]
    if series.intensities:
        messages += _check_intensities(series, series.intensities)
    if series.binding:
        messages += _check_binding(series, series.binding)
    return [Note(code, render_message(message)) for code, message in messages]


def _check_lists(series: Series) -> Iterator[_CodeAndMessage]:
    for label, is_truncated in zip(series.labels, series.is_truncated, strict=True):
        if is_truncated.any():
            cause = f"{label}: the list may be truncated, as it lacks all of its last {is_truncated.sum()} peaks"
            yield "truncated_list", f"{cause}; they count as missing, not as vanished, so check the file"
    if labels := ", ".join(np.compress(series.has_fallback_threshold, series.labels)):
        cause = f"{labels}: no peaks are stationary, so the noise is unknown"
        hint = t"set another with {'threshold':option}"
        yield "unknown_noise", t"{cause}; the threshold is {FALLBACK_THRESHOLD_PPM} ppm, or {hint}"


def _check_intensities(series: Series, intensities: Intensities) -> Iterator[_CodeAndMessage]:
    is_scaled = (intensities.baseline < MAX_ATTENUATED_RATIO) | (intensities.baseline > 1 / MAX_ATTENUATED_RATIO)
    baselines = [f"{intensities.baseline[index]:.2f} at {series.labels[index]}" for index in np.flatnonzero(is_scaled)]
    if baselines:
        cause = f"the least affected peaks have {intensities.measure} ratios of {', '.join(baselines)}"
        hint = "if the spectra differ in scans or in protein, give that in the table of points"
        yield "intensity_baseline", f"{cause}, and attenuation is judged relative to those; {hint}"


def _check_binding(series: Series, binding: Binding) -> Iterator[_CodeAndMessage]:
    names = series.residue_names
    if binding.outlying_points:
        labels = [series.labels[index] for index in binding.outlying_points]
        cause = f"off the binding curve that the other points follow: {', '.join(labels)}"
        cause += " (perhaps not all of them)" if len(labels) > 1 else ""
        hint = t"check the file and its concentration, or give {'exclude_points':option} {','.join(labels)}"
        yield "outlying_point", t"{cause}; {hint}"
    reasons = []
    for index in binding.outlying_residues:
        point = binding.curves[index].outlying_point
        reason = "its own Kd differs" if point is None else f"off its curve at {series.labels[point]}"
        reasons.append(f"{names[index]} ({reason})")
    if reasons:
        cause = ", ".join(reasons)
        hint = t"check their assignments, or leave them out of the fit with {'exclude_residues':option}"
        yield "outlying_residue", t"outlying residues: {cause}; {hint}"
