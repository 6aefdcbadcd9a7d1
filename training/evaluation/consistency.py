"""Reports on the whole-chain checks: injected mirrored axes and shuffles, and false alarms on correct chains."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from shiftfold.core.analysis.restraints import derive_dihedral_restraints
from shiftfold.core.constants.nuclei import NUCLEI
from shiftfold.core.data.prediction import Prediction
from shiftfold.core.data.table import ShiftTable, encode_residue_types
from shiftfold.training.corpus.cleaning import has_mirrored_carbonyls
from shiftfold.training.evaluation.context import (
    NUCLEUS_SUBSETS,
    EvaluationContext,
    compute_pooled_q3,
    keep_nuclei,
    remove_half_of_shifts,
)
from shiftfold.training.evaluation.tables import Cell, Table

_MIN_MIRRORED_COUNT = 20  # values of the nucleus, for a chain to be scored
_CENTRE_RANGE = 2.0  # the mirror's centre is drawn within this many standard deviations of the nucleus's median
_PEPTIDE_LENGTH = 15  # residues
_AMIDE_NUCLEI = NUCLEUS_SUBSETS["H and N alone"]


def mirror_nucleus(table: ShiftTable, nucleus: int, centre_ppm: float) -> ShiftTable:
    ppm = table.ppm.copy()
    ppm[:, nucleus] = 2 * centre_ppm - ppm[:, nucleus]
    return replace(table, ppm=ppm)


def shuffle_assignments(table: ShiftTable, rng: np.random.Generator, *, within_types: bool) -> ShiftTable:
    """Return the table with the assigned residues' shifts permuted, among all or among those of one type."""
    groups = encode_residue_types(table.sequence) if within_types else np.zeros(len(table))
    order = np.arange(len(table))
    for group in np.unique(groups):
        indices = np.flatnonzero(table.is_assigned & (groups == group))
        order[indices] = rng.permutation(indices)
    side_chain_ppm = {atom: ppm[order] for atom, ppm in table.side_chain_ppm.items()} if within_types else {}
    return replace(table, ppm=table.ppm[order], side_chain_ppm=side_chain_ppm)


def _count_noted(predictions: Sequence[Prediction], code: str) -> int:
    return sum(any(note.code == code for note in prediction.notes) for prediction in predictions)


def _count_restraints(predictions: Sequence[Prediction]) -> int:
    return sum(len(derive_dihedral_restraints(prediction)) for prediction in predictions)


def _report_mirrored(context: EvaluationContext, correct_indices: Sequence[int], rng: np.random.Generator) -> Table:
    rows: list[list[Cell]] = []
    for nucleus, name in enumerate(NUCLEI):
        indices = [
            index
            for index in correct_indices
            if np.isfinite(context.shift_tables[index].ppm[:, nucleus]).sum() >= _MIN_MIRRORED_COUNT
        ]
        if not indices:
            continue
        tables = []
        for index in indices:
            values = context.shift_tables[index].ppm[:, nucleus]
            centre_ppm = np.nanmedian(values) + np.nanstd(values) * rng.uniform(-_CENTRE_RANGE, _CENTRE_RANGE)
            tables.append(mirror_nucleus(context.shift_tables[index], nucleus, centre_ppm))
        mirrored, true_states = context.predict_tables(tables), [context.true_states[index] for index in indices]
        q3_loss = compute_pooled_q3(
            true_states, context.predict_tables(tables, ignore_nuclei=name)
        ) - compute_pooled_q3(true_states, mirrored)
        rows.append([name, len(tables), 100 * _count_noted(mirrored, "mirrored_axis") / len(tables), f"{q3_loss:.2f}"])
    header = ["Nucleus", "Chains", "mirrored_axis, %", "Cost in Q3 against leaving it out"]
    return Table(f"One axis mirrored, on {context.set_name}", header, rows)


def _report_shuffled(context: EvaluationContext, rng: np.random.Generator) -> Table:
    cases = {
        "H and N alone, among all residues": (_AMIDE_NUCLEI, False),
        "all nuclei, among all residues": (NUCLEI, False),
        "H and N alone, within residue types": (_AMIDE_NUCLEI, True),
        "all nuclei, within residue types": (NUCLEI, True),
    }
    restraint_counts: dict[tuple[str, ...], int] = {
        NUCLEI: _count_restraints(context.default_predictions),
        _AMIDE_NUCLEI: _count_restraints(
            context.predict_tables(keep_nuclei(table, _AMIDE_NUCLEI) for table in context.shift_tables)
        ),
    }
    rows: list[list[Cell]] = []
    for name, (nuclei, within_types) in cases.items():
        tables = [keep_nuclei(table, nuclei) for table in context.shift_tables]
        shuffled = context.predict_tables(
            shuffle_assignments(table, rng, within_types=within_types) for table in tables
        )
        detected_percent = 100 * _count_noted(shuffled, "assignment_mismatch") / len(tables)
        rows.append([name, detected_percent, 100 * _count_restraints(shuffled) / max(restraint_counts[nuclei], 1)])
    return Table(
        f"Shuffled assignments, on {context.set_name}",
        ["Shuffle", "assignment_mismatch, %", "Restraints kept, %"],
        rows,
    )


def _take_peptide(table: ShiftTable, rng: np.random.Generator) -> ShiftTable:
    start = int(rng.integers(max(len(table) - _PEPTIDE_LENGTH, 0) + 1))
    return table.select_residues(range(start, min(start + _PEPTIDE_LENGTH, len(table))))


def _report_false_alarms(context: EvaluationContext, tables: Sequence[ShiftTable], rng: np.random.Generator) -> Table:
    name, disordered = context.load_related_set("disordered")
    groups = {
        "as deposited": tables,
        "H and N alone": [keep_nuclei(table, _AMIDE_NUCLEI) for table in tables],
        "HA alone": [keep_nuclei(table, NUCLEUS_SUBSETS["HA alone"]) for table in tables],
        "H and N of half the residues": [
            remove_half_of_shifts(keep_nuclei(table, _AMIDE_NUCLEI), rng) for table in tables
        ],
        f"segments of {_PEPTIDE_LENGTH} residues": [_take_peptide(table, rng) for table in tables],
        "disordered": [record.shift_table for record in disordered if name != context.set_name],
    }
    rows: list[list[Cell]] = []
    for name, group in groups.items():
        if predictions := context.predict_tables(group):
            counts = [_count_noted(predictions, code) for code in ("mirrored_axis", "assignment_mismatch")]
            rows.append([name, len(group), *counts])
    header = ["Correct chains", "Chains", "With mirrored_axis", "With assignment_mismatch"]
    return Table(f"False alarms, on {context.set_name}", header, rows)


def report_consistency(context: EvaluationContext) -> Iterator[Table]:
    """Yield the tables.

    A chain whose C axis is already mirrored, according to its DSSP labels, is not counted as correct.
    """
    rng = np.random.default_rng(0)
    correct_indices = [
        index for index, record in enumerate(context.scored_records) if not has_mirrored_carbonyls(record)
    ]
    yield _report_mirrored(context, correct_indices, rng)
    yield _report_shuffled(context, rng)
    yield _report_false_alarms(context, [context.shift_tables[index] for index in correct_indices], rng)
