"""Building a `Series`: each list's changes from the first, on one set of referencing offsets."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from shiftfold.core.analysis.series.changes import Series, SeriesSettings
from shiftfold.core.analysis.series.point_table import Point
from shiftfold.core.analysis.series.points import align_to_reference, inherit_reference_sample
from shiftfold.core.constants.nuclei import NUCLEI, make_nucleus_array
from shiftfold.core.data.errors import InputError
from shiftfold.core.data.messages import render_message
from shiftfold.core.data.options import Options
from shiftfold.core.data.prediction import Prediction
from shiftfold.core.data.table import Floats, Note, ShiftTable
from shiftfold.core.preprocessing.isotopes import get_isotope_shifts

Predict = Callable[[ShiftTable, Options], Prediction]

# A median change this large, over this many residues, suggests a referencing error.
UNIFORM_CHANGE_PPM = make_nucleus_array(H=0.04, HA=0.04, N=0.4, CA=0.3, CB=0.3, C=0.3)
UNIFORM_CHANGE_MIN_RESIDUES = 10


def build_series(
    tables: Sequence[ShiftTable],
    point_rows: Sequence[Point],
    predict: Predict,
    options: Options,
    settings: SeriesSettings,
    *,
    separate_offsets: bool,
) -> Series:
    """Map every table onto the first one's residues and offsets, and compare it with the first."""
    labels = [row.name for row in point_rows]
    points, notes = align_to_reference(tables, labels)
    reference = predict(points[0], options)
    points = [inherit_reference_sample(point, reference.corrected) for point in points]
    if separate_offsets:
        offsets = np.stack([reference.offsets_ppm, *(predict(point, options).offsets_ppm for point in points[1:])])
    else:
        common_offsets = _estimate_common_offsets(points, reference, predict, options)
        offsets = np.stack([np.zeros_like(common_offsets) if point.corrected else common_offsets for point in points])
    referenced_points = [replace(point, ppm=point.ppm - offset) for point, offset in zip(points, offsets, strict=True)]
    predictions = [predict(point, replace(options, rereference=False)) for point in referenced_points]
    predictions[0] = _restore_first_pass_metadata(predictions[0], reference)
    if set(points[0].sequence) == {"X"}:  # nothing is predicted, so the notes on the prediction do not apply
        predictions = [replace(prediction, notes=prediction.table.notes) for prediction in predictions]

    letters = np.array([list(point.sequence) for point in points])
    mutated = (letters != letters[0]) & (letters != "X") & (letters[0] != "X")
    observed_ppm = np.stack([_remove_isotope_shifts(prediction, options) for prediction in predictions])
    change_ppm = np.where(mutated[..., None], np.nan, observed_ppm - observed_ppm[0])
    for label, point, changes in zip(labels, points, change_ppm, strict=True):
        if np.isnan(changes).all():
            cause = f"{label} has no shift in common with {labels[0]}, the first point"
            raise InputError("nothing_shared", f"{cause}; give lists with some of the same nuclei", point.source)
        notes += _check_uniform_changes(label, changes)
    return Series(
        points=tuple(point_rows),
        predictions=tuple(predictions),
        offsets_ppm=offsets,
        mutated=mutated,
        change_ppm=change_ppm,
        settings=settings,
        input_notes=tuple(notes),
    )


def _restore_first_pass_metadata(prediction: Prediction, reference: Prediction) -> Prediction:
    """Restore the first pass's notes and samples, which state the origin of the offsets and the conditions."""
    table = replace(prediction.table, sample=reference.table.sample)
    corrected = replace(prediction.corrected, sample=reference.corrected.sample)
    return replace(prediction, table=table, corrected=corrected, notes=reference.notes)


def _estimate_common_offsets(
    points: Sequence[ShiftTable], reference: Prediction, predict: Predict, options: Options
) -> Floats:
    """Return each nucleus's offset, from the first point that has the nucleus."""
    has_nucleus = [np.isfinite(point.ppm).any(axis=0) for point in points]
    first_point_indices = np.argmax(has_nucleus, axis=0)
    offsets = reference.offsets_ppm.copy()
    for point_index in set(first_point_indices.tolist()) - {0}:
        offsets[first_point_indices == point_index] = predict(points[point_index], options).offsets_ppm[
            first_point_indices == point_index
        ]
    return offsets


def _remove_isotope_shifts(prediction: Prediction, options: Options) -> Floats:
    """Return the shifts without isotope shifts. Outliers are kept, because a large change may be real."""
    table = prediction.table
    if table.corrected or not options.isotope_correction:
        return table.ppm
    return table.ppm - (prediction.corrected.sample.deuteration or 0) * np.nan_to_num(
        get_isotope_shifts(table.sequence)
    )


def _check_uniform_changes(label: str, change_ppm: Floats) -> list[Note]:
    descriptions = []
    for name, changes, limit_ppm in zip(NUCLEI, change_ppm.T, UNIFORM_CHANGE_PPM, strict=True):
        finite_changes = changes[np.isfinite(changes)]
        if len(finite_changes) >= UNIFORM_CHANGE_MIN_RESIDUES and abs(np.median(finite_changes)) > limit_ppm:
            descriptions.append(f"{name} {np.median(finite_changes):+.2f}")
    if not descriptions:
        return []
    message = (
        t"{label}: the whole chain is shifted ({', '.join(descriptions)} ppm); this is kept as a change, "
        t"but if the list was referenced on its own, give {'separate_offsets':option}"
    )
    return [Note("moved_together", render_message(message))]
