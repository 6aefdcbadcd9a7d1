"""The report on restraints: how many angles they cover, how wide they are, and how often they exclude the truth."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from shiftfold.core.analysis.angle_ranges import GROSS_ERROR_DEGREES
from shiftfold.core.analysis.restraints import BACKBONE_ANGLES, derive_dihedral_restraints
from shiftfold.core.data.prediction import Prediction
from shiftfold.core.data.table import Floats
from shiftfold.core.data.torsions import wrap_degrees
from shiftfold.training.corpus.records import Record
from shiftfold.training.evaluation.context import NUCLEUS_SUBSETS, EvaluationContext, get_baseline_angles, keep_nuclei
from shiftfold.training.evaluation.tables import Cell, Table

_ALTERNATIVE_COVERAGES = (0.8, 0.85, 0.9, 0.95)
_FEWER_NUCLEI = ("without HA", "without carbons", "H and N alone")
_TALOS_HALF_WIDTH = 25.0  # TALOS-N's own widths are not in the corpus
_HEADER = [
    "",
    "Restrained, %",
    "Half-width: median",
    "mean",
    "widest",
    "Exclude the truth, %",
    f"By over {GROSS_ERROR_DEGREES}, %",
]


class RestraintScores(NamedTuple):
    """Scores over the residues with known phi and psi, counting each angle separately. Rates are percentages."""

    restrained_percent: float
    median_half_width: float
    mean_half_width: float
    max_half_width: float
    excluded_percent: float  # of the restraints, those whose range excludes the true angle
    grossly_excluded_percent: float  # those that exclude it by over GROSS_ERROR_DEGREES


def score_restraints(records: Sequence[Record], predictions: Sequence[Prediction]) -> RestraintScores:
    targets, half_widths = np.concatenate([_get_ranges(prediction) for prediction in predictions], axis=1)
    return _score_ranges(np.concatenate([record.angles for record in records]), targets, half_widths)


def _get_ranges(prediction: Prediction) -> Floats:
    """Return the targets and half-widths of phi and psi as (2, residue, 2), with NaN for unrestrained angles."""
    ranges = np.full((2, len(prediction.table), 2), np.nan)
    for dihedral in derive_dihedral_restraints(prediction):
        if dihedral.angle in BACKBONE_ANGLES:
            ranges[:, dihedral.position, BACKBONE_ANGLES.index(dihedral.angle)] = dihedral.target, dihedral.half_width
    return ranges


def _score_ranges(true_angles: Floats, targets: Floats, half_widths: Floats) -> RestraintScores:
    is_known = np.isfinite(true_angles).all(axis=1)
    is_restrained = np.isfinite(targets[is_known])
    if not is_restrained.any():
        return RestraintScores(0.0, 0.0, 0.0, 0.0, 0.0, 0.0)
    widths = half_widths[is_known][is_restrained]
    violations = np.abs(wrap_degrees(true_angles - targets))[is_known][is_restrained] - widths
    return RestraintScores(
        restrained_percent=100 * float(is_restrained.mean()),
        median_half_width=float(np.median(widths)),
        mean_half_width=float(widths.mean()),
        max_half_width=float(widths.max()),
        excluded_percent=100 * float((violations > 0).mean()),
        grossly_excluded_percent=100 * float((violations > GROSS_ERROR_DEGREES).mean()),
    )


def _score_talos(records: Sequence[Record]) -> RestraintScores:
    targets, angle_classes = get_baseline_angles(records, "talosn")
    targets[~np.isin(angle_classes, ("Strong", "Generous"))] = np.nan
    true_angles = np.concatenate([record.angles for record in records])
    return _score_ranges(true_angles, targets, np.full(targets.shape, _TALOS_HALF_WIDTH))


def evaluate_restraints(context: EvaluationContext) -> Iterator[Table]:
    name, records = context.load_related_set("torsions")
    records = [record for record in records if np.isfinite(record.angles).any()]
    predictions = context.predict_tables(record.shift_table for record in records)
    if not predictions or predictions[0].torsions is None:
        return

    rows: list[list[Cell]] = [["shiftfold", *score_restraints(records, predictions)]]
    if all("talosn" in record.baseline_predictions for record in records):
        rows.append([f"TALOS-N, {_TALOS_HALF_WIDTH:g} degrees either way", *_score_talos(records)])
    for coverage in _ALTERNATIVE_COVERAGES:
        options = replace(context.options, restraint_share=coverage)
        updated_predictions = [replace(prediction, options=options) for prediction in predictions]
        rows.append([f"--restraint-share {coverage:g}", *score_restraints(records, updated_predictions)])
    for pattern in _FEWER_NUCLEI:
        sparse = context.predict_tables(keep_nuclei(record.shift_table, NUCLEUS_SUBSETS[pattern]) for record in records)
        rows.append([pattern, *score_restraints(records, sparse)])
    yield Table(f"Restraints on phi and psi on {name}, in degrees", _HEADER, rows)
