"""The reports on chi1 rotamers and on cis-prolines."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from shiftfold.core.analysis.restraints import derive_dihedral_restraints
from shiftfold.core.constants.nuclei import CB
from shiftfold.core.data.prediction import Prediction, find_nearest_rotamers
from shiftfold.core.data.table import Bools, Floats, has_nearby_shifts
from shiftfold.core.data.torsions import wrap_degrees
from shiftfold.core.geometry.backbone import CIS_LIMIT
from shiftfold.core.methods.fusion.postprocessing import WITHOUT_CHI1
from shiftfold.training.corpus.records import Record, load_records
from shiftfold.training.evaluation import metrics
from shiftfold.training.evaluation.context import NUCLEUS_SUBSETS, EvaluationContext, keep_nuclei
from shiftfold.training.evaluation.tables import Cell, Table, compute_percentage

_PROBABILITY_EDGES = (0.3, 0.5, 0.6, 0.7, 0.8, 0.9, 1.0)


def _concatenate_sequences(records: Sequence[Record]) -> list[str]:
    return [letter for record in records for letter in record.sequence]


def _compute_chi1_violations(record: Record, prediction: Prediction) -> Floats:
    """Return the violation of each chi1 restraint in degrees: negative if it is satisfied, NaN if there is none."""
    violations = np.full(len(record.sequence), np.nan)
    for dihedral in derive_dihedral_restraints(prediction):
        if dihedral.angle == "CHI1":
            violations[dihedral.position] = np.abs(wrap_degrees(record.chi1[dihedral.position] - dihedral.target))
            violations[dihedral.position] -= dihedral.half_width
    return violations


def evaluate_chi1(context: EvaluationContext) -> Iterator[Table]:
    records = [record for record in context.scored_records if record.chi1_source == "X-ray"]
    full_predictions = context.predict_tables(record.shift_table for record in records)
    if not full_predictions or full_predictions[0].p_chi1 is None:
        return
    backbone_only = context.predict_tables(replace(record.shift_table, side_chain_ppm={}) for record in records)
    amides_only = context.predict_tables(
        keep_nuclei(item.table, NUCLEUS_SUBSETS["H and N alone"]) for item in backbone_only
    )

    true_chi1 = np.concatenate([record.chi1 for record in records])
    has_shifts = np.concatenate([has_nearby_shifts(record.ppm) for record in records])
    is_scored = np.isfinite(true_chi1) & has_shifts & ~np.isin(_concatenate_sequences(records), WITHOUT_CHI1)
    true_rotamers = find_nearest_rotamers(true_chi1[is_scored])

    def score_calls(predictions: Sequence[Prediction]) -> tuple[Floats, Bools]:
        """Return the probability of each scored residue's predicted rotamer, and whether that rotamer is correct."""
        p_chi1 = np.concatenate([prediction.annotations["p_chi1"] for prediction in predictions])[is_scored]
        return p_chi1.max(axis=1), p_chi1.argmax(axis=1) == true_rotamers

    rows: list[list[Cell]] = []
    cases = {
        "all that were deposited": full_predictions,
        "backbone and CB": backbone_only,
        "H and N alone": amides_only,
    }
    for label, predictions in cases.items():
        confidence, is_correct = score_calls(predictions)
        most_confident_half = np.argsort(-confidence)[: len(confidence) // 2]
        violations = np.concatenate(list(map(_compute_chi1_violations, records, predictions, strict=True)))[is_scored]
        is_restrained = np.isfinite(violations)
        accuracy = [
            compute_percentage(is_correct),
            compute_percentage(is_correct[most_confident_half]),
            metrics.compute_calibration_error(confidence, is_correct),
        ]
        restraints = [
            compute_percentage(is_restrained),
            compute_percentage(violations[is_restrained] > 0),
            compute_percentage(~is_correct[is_restrained]),
        ]
        rows.append([label, *accuracy, *restraints])
    header = ["Shifts", "Right, %", "Of the surest half", "Calibration error"]
    header += ["Restrained, %", "Exclude the truth, %", "Wrong rotamer, %"]
    yield Table(f"Chi1 on {context.set_name}, against X-ray structures: {is_scored.sum():,} residues", header, rows)

    confidence, is_correct = score_calls(full_predictions)
    rows = []
    for low, high in pairwise(_PROBABILITY_EDGES):
        mask = (confidence > low) & (confidence <= high)
        rows.append([f"{low:g} to {high:g}", compute_percentage(mask), compute_percentage(is_correct[mask])])
    yield Table("Chi1 by its probability", ["Probability", "Residues, %", "Right, %"], rows)


def _has_cb_and_cg(record: Record) -> Bools:
    return np.isfinite(record.ppm[:, CB] + record.side_chain_ppm.get("CG", np.nan))


def evaluate_cis_bonds(context: EvaluationContext) -> Iterator[Table]:
    """Yield the cis bond table. Cis-prolines are rare, so `test` is pooled with the other held-out sets."""
    names = ["valid", "test", "test_torsions"] if context.set_name == "test" else [context.set_name]
    records = [record for name in names for record in load_records(context.data_directory, name, optional=True)]
    records = [record for record in records if np.isfinite(record.omega).any()]
    predictions = context.predict_tables(record.shift_table for record in records)
    if not predictions or predictions[0].p_cis is None:
        return

    omega = np.concatenate([record.omega for record in records])
    is_scored = np.isfinite(omega) & np.concatenate([has_nearby_shifts(record.ppm) for record in records])
    is_cis = np.abs(omega) < CIS_LIMIT
    is_predicted_cis = np.concatenate([prediction.cis for prediction in predictions])
    is_proline = np.isin(_concatenate_sequences(records), ["P"])
    has_cb_and_cg = np.concatenate([_has_cb_and_cg(record) for record in records])
    groups = {
        "prolines": is_proline,
        "with CB and CG": is_proline & has_cb_and_cg,
        "without": is_proline & ~has_cb_and_cg,
        "other residues": ~is_proline,
    }
    rows: list[list[Cell]] = []
    for label, group in groups.items():
        mask = group & is_scored
        is_true_cis, is_positive = is_cis[mask], is_predicted_cis[mask]
        is_false_positive = is_positive & ~is_true_cis
        recall_cells = [
            int(is_true_cis.sum()),
            int(is_positive[is_true_cis].sum()),
            compute_percentage(is_positive[is_true_cis]),
        ]
        rows.append(
            [
                label,
                len(is_true_cis),
                *recall_cells,
                int(is_false_positive.sum()),
                compute_percentage(is_false_positive),
            ]
        )
    header = ["", "Bonds", "Cis", "Found", "%", "Trans called cis", "% of all"]
    yield Table(f"Cis peptide bonds on {', '.join(names)}", header, rows)
