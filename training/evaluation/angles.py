"""The report on backbone angles, their classes and their widths."""

from collections.abc import Iterator

import numpy as np

from shiftfold.core.data.table import Floats, has_nearby_shifts
from shiftfold.core.data.torsions import TOLERANCE_DEGREES, WIDTH_COVERAGE, compute_angle_error, wrap_degrees
from shiftfold.training.evaluation.context import EvaluationContext, get_baseline_angles
from shiftfold.training.evaluation.tables import Cell, Table, compute_percentage

_BASELINE_METHODS = {"TALOS-N": "talosn", "FACET": "facet"}
_STRONG_THRESHOLDS = (0.54, 0.58, 0.6, 0.62, 0.64, 0.66, 0.7)


def _compute_error_rate(errors: Floats) -> Cell:
    return compute_percentage(errors > TOLERANCE_DEGREES)


def evaluate_angles(context: EvaluationContext) -> Iterator[Table]:
    name, records = context.load_related_set("torsions")
    predictions = context.predict_tables(record.shift_table for record in records)
    torsions = [prediction.torsions for prediction in predictions if prediction.torsions]
    true_angles = np.concatenate([record.angles for record in records])
    if not torsions or np.isnan(true_angles).all():
        return
    predicted_angles = np.concatenate([np.stack([item.phi, item.psi], axis=1) for item in torsions])
    classes = np.concatenate([item.classes for item in torsions])
    methods = {"fusion": (compute_angle_error(predicted_angles, true_angles), classes)}
    for baseline_method, key in _BASELINE_METHODS.items():
        if all(key in record.baseline_predictions for record in records):
            baseline_angles, angle_classes = get_baseline_angles(records, key)
            methods[baseline_method] = compute_angle_error(baseline_angles, true_angles), angle_classes
    # With baselines, score the residues that have true and baseline angles. A missing prediction counts as an error.
    baseline_errors = [errors for method, (errors, _) in methods.items() if method in _BASELINE_METHODS]
    if baseline_errors:
        is_scored = np.isfinite(baseline_errors).all(axis=0)
    else:
        has_shifts = np.concatenate([has_nearby_shifts(record.shift_table.ppm) for record in records])
        is_scored = np.isfinite(methods["fusion"][0]) & has_shifts

    rows: list[list[Cell]] = []
    for method, (errors, angle_classes) in methods.items():
        errors, is_strong = np.nan_to_num(errors[is_scored], nan=180), angle_classes[is_scored] == "Strong"
        strong_percent = 100 * is_strong.mean() if is_strong.any() else ""
        rows.append(
            [
                method,
                float(np.median(errors)),
                _compute_error_rate(errors),
                strong_percent,
                _compute_error_rate(errors[is_strong]),
            ]
        )
    header = ["Method", "Median error", "Over 25 degrees, %", "Class Strong, %", "Of those over 25 degrees, %"]
    yield Table(f"Angles on {name}: {is_scored.sum():,} residues", header, rows)

    errors = methods["fusion"][0]
    class_masks = {
        class_name: is_scored & (classes == class_name) for class_name in ("Strong", "Generous", "Warn", "Dyn", "None")
    }
    rows = [
        [class_name, 100 * mask.sum() / is_scored.sum(), _compute_error_rate(errors[mask])]
        for class_name, mask in class_masks.items()
    ]
    yield Table("By class", ["Class", "Residues, %", "Over 25 degrees, %"], rows)

    p_within = np.concatenate([item.p_within for item in torsions])
    rows = []
    for threshold in _STRONG_THRESHOLDS:
        is_strong = (class_masks["Strong"] | class_masks["Generous"]) & (p_within >= threshold)
        rows.append(
            [f"{threshold:.2f}", 100 * is_strong.sum() / is_scored.sum(), _compute_error_rate(errors[is_strong])]
        )
    header = ["Minimum probability of being within 25 degrees", "Residues, %", "Over 25 degrees, %"]
    yield Table("Class Strong at other thresholds", header, rows)

    widths = np.concatenate([np.stack([item.dphi, item.dpsi], axis=1) for item in torsions])
    coverage_percent = 100 * (np.abs(wrap_degrees(predicted_angles - true_angles)) <= widths)[is_scored].mean(axis=0)
    rows = [["true phi within dphi", coverage_percent[0]], ["true psi within dpsi", coverage_percent[1]]]
    yield Table(f"Widths, which are stated to hold {WIDTH_COVERAGE:.0%}", ["", "%"], rows)
