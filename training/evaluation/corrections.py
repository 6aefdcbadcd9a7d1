"""Reports on preprocessing: the Q3 loss from injected offsets and deuteration, and the recall of misassignments."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from shiftfold.core.constants.nuclei import CA, CB, HA, NUCLEI, H, N, make_nucleus_array
from shiftfold.core.data.prediction import HELIX, STRAND, Prediction
from shiftfold.core.data.table import Bools, Floats, ShiftTable
from shiftfold.core.preprocessing.isotopes import get_isotope_shifts
from shiftfold.core.preprocessing.referencing import has_carbon_pairs
from shiftfold.training.corpus.records import NO_LABEL
from shiftfold.training.evaluation.consistency import report_consistency
from shiftfold.training.evaluation.context import NUCLEUS_SUBSETS, EvaluationContext, compute_pooled_q3, keep_nuclei
from shiftfold.training.evaluation.tables import Cell, Table

_TMS_PPM = 2.66  # the difference between the DSS and TMS carbon scales
_INJECTED_OFFSETS_PPM = make_nucleus_array(H=0.2, HA=0.2, N=1.5, CA=_TMS_PPM, CB=_TMS_PPM, C=_TMS_PPM)
_WELL_REFERENCED_PPM = 0.3
_FALSE_OFFSET_PPM = 0.5  # a larger CA correction of a well-referenced chain is a false positive
_HNCA = ("H", "N", "CA")
_HEAVY_NUCLEI = ("N", "CA", "CB", "C")
_SHORT_CHAIN_RESIDUES, _SUBCHAIN_RESIDUES = 60, 30  # residues
_HELICAL_FRACTION = 0.4
_MIN_SHIFTS = 10  # of each nucleus
_NO_STRAND_FRACTION, _LITTLE_HELIX_FRACTION = 0.03, 0.1
_REGISTER_SHIFT_RESIDUES = 10  # a register shift is scored only if at least half of these residues change

ErrorInjector = Callable[[Floats, np.random.Generator], None]


def _tabulate_offset_sizes(context: EvaluationContext) -> Table:
    """Tabulate the corrections to well-referenced chains: those that RefDB re-referenced, and disordered ones."""
    groups: dict[str, list[ShiftTable]] = {"all": [], "helix, no strand": [], "strand, little helix": []}
    for record, true_states in zip(context.scored_records, context.true_states, strict=True):
        if record.refdb_correction_ppm is None:
            continue
        table = replace(record.shift_table, ppm=record.shift_table.ppm + record.refdb_correction_ppm)
        labels = true_states[true_states != NO_LABEL]
        groups["all"].append(table)
        if np.mean(labels == STRAND) < _NO_STRAND_FRACTION:
            groups["helix, no strand"].append(table)
        if np.mean(labels == HELIX) < _LITTLE_HELIX_FRACTION:
            groups["strand, little helix"].append(table)
    name, disordered = context.load_related_set("disordered")
    groups["disordered"] = [record.shift_table for record in disordered if name != context.set_name]
    rows: list[list[Cell]] = []
    for name, tables in groups.items():
        if tables:
            magnitudes_ppm = np.abs([prediction.offsets_ppm for prediction in context.predict_tables(tables)])
            is_small = magnitudes_ppm < _WELL_REFERENCED_PPM
            percentages = 100 * is_small[:, CA].mean(), 100 * is_small.all(axis=1).mean()
            rows.append([name, len(tables), f"{np.median(magnitudes_ppm[:, CA]):.2f}", *percentages])
    header = ["Proteins", "Chains", "Median CA/CB, ppm", "CA/CB under 0.3, %", "All six under 0.3, %"]
    return Table("Corrections made to well-referenced proteins", header, rows)


def _select_short_helical_chains(context: EvaluationContext) -> dict[str, list[ShiftTable]]:
    """Return short chains and segments of longer ones, reduced to H, N and CA, that need no correction given CB too."""
    short_chains: list[ShiftTable] = []
    segments: list[ShiftTable] = []
    for record, prediction in zip(context.scored_records, context.default_predictions, strict=True):
        if abs(prediction.offsets_ppm[CA]) >= _WELL_REFERENCED_PPM or not has_carbon_pairs(record.ppm):
            continue
        table = keep_nuclei(record.shift_table, _HNCA)
        if len(table) <= _SHORT_CHAIN_RESIDUES:
            group, spans = short_chains, [range(len(table))]
        else:
            group, spans = (
                segments,
                [
                    range(start, start + _SUBCHAIN_RESIDUES)
                    for start in range(0, len(table) - _SUBCHAIN_RESIDUES, _SUBCHAIN_RESIDUES)
                ],
            )
        for span in spans:
            is_assigned = np.isfinite(table.ppm[span][:, [H, N, CA]]).sum(axis=0).min() >= _MIN_SHIFTS
            if is_assigned and np.mean(record.state_labels[span] == HELIX) >= _HELICAL_FRACTION:
                group.append(table.select_residues(span))
    return {
        f"whole chains of up to {_SHORT_CHAIN_RESIDUES} residues": short_chains,
        f"segments of {_SUBCHAIN_RESIDUES} residues": segments,
    }


def _tabulate_false_offsets(context: EvaluationContext) -> Table:
    rows: list[list[Cell]] = []
    for name, tables in _select_short_helical_chains(context).items():
        if predictions := context.predict_tables(tables):
            is_false_positive = np.array(
                [abs(prediction.offsets_ppm[CA]) > _FALSE_OFFSET_PPM for prediction in predictions]
            )
            has_warning = _has_note(predictions, "referencing_doubt")
            rows.append([name, len(tables), 100 * is_false_positive.mean(), 100 * has_warning.mean()])
    header = ["Given as H, N and CA", "Chains", f"CA corrected by over {_FALSE_OFFSET_PPM} ppm, %", "Doubt reported, %"]
    return Table("Short, helical, well-referenced chains", header, rows)


def _add_offsets(tables: Iterable[ShiftTable], offsets_ppm: Floats) -> list[ShiftTable]:
    return [replace(table, ppm=table.ppm + offsets_ppm) for table in tables]


def evaluate_corrections(context: EvaluationContext) -> Iterator[Table]:
    offset_predictions = context.predict_tables(_add_offsets(context.shift_tables, _INJECTED_OFFSETS_PPM))
    protonated_tables = [keep_nuclei(table, NUCLEUS_SUBSETS["without HA"]) for table in context.shift_tables]
    deuterated = [replace(table, ppm=table.ppm + get_isotope_shifts(table.sequence)) for table in protonated_tables]
    protonated, undeclared = context.predict_tables(protonated_tables), context.predict_tables(deuterated)
    cases = {
        "carbons +2.66, N +1.5, protons +0.2 ppm": (context.default_predictions, offset_predictions),
        "the same, --no-rereference": (
            context.default_predictions,
            context.predict_tables((prediction.table for prediction in offset_predictions), rereference=False),
        ),
        "deuteration (no HA), declared": (protonated, context.predict_tables(deuterated, deuteration=1)),
        "deuteration (no HA), not declared": (protonated, undeclared),
    }
    sparse = [keep_nuclei(table, _HNCA) for table in context.shift_tables]
    sparse_predictions = context.predict_tables(sparse)
    for offset_ppm in (_TMS_PPM, -_TMS_PPM):
        offsets = make_nucleus_array(H=0, HA=0, N=0, CA=offset_ppm, CB=0, C=0)
        cases[f"CA {offset_ppm:+} ppm, given H, N and CA"] = (
            sparse_predictions,
            context.predict_tables(_add_offsets(sparse, offsets)),
        )
    rows: list[list[Cell]] = []
    for name, pair in cases.items():
        original_q3, altered_q3 = (compute_pooled_q3(context.true_states, predictions) for predictions in pair)
        rows.append([name, f"{original_q3:.2f}", f"{altered_q3:.2f}", f"{original_q3 - altered_q3:.2f}"])
    yield Table(f"Q3 with injected errors, on {context.set_name}", ["Injected", "Before", "After", "Cost"], rows)

    pairs = [
        (original, altered)
        for original, altered in zip(context.default_predictions, offset_predictions, strict=True)
        if np.isfinite(original.table.ppm[:, CA]).any()
    ]
    offset_error_ppm = np.median(
        [
            abs(altered.offsets_ppm[CA] - original.offsets_ppm[CA] - _INJECTED_OFFSETS_PPM[CA])
            for original, altered in pairs
        ]
    )
    without_protons = context.predict_tables(keep_nuclei(table, _HEAVY_NUCLEI) for table in context.shift_tables)
    had_ha = np.array([np.isfinite(table.ppm[:, HA]).mean() > 0.5 for table in context.shift_tables])
    deuteration_flags = [
        np.array([bool(prediction.corrected.sample.deuteration) for prediction in group])
        for group in (undeclared, protonated, without_protons)
    ]
    rows = [
        ["median error in the reported change of the carbon offset, ppm", f"{offset_error_ppm:.2f}"],
        ["undeclared deuteration recognised, % of chains", 100 * deuteration_flags[0][had_ha].mean()],
        ["protonated chains, shown without HA, taken as deuterated, %", 100 * deuteration_flags[1][had_ha].mean()],
        ["protonated chains, shown without protons, taken as deuterated, %", 100 * deuteration_flags[2][had_ha].mean()],
    ]
    yield Table("Recognising them", ["Measure", "Value"], rows)
    yield _tabulate_offset_sizes(context)
    yield _tabulate_false_offsets(context)
    # preprocessing is the same for all methods, and the others reject shuffled shifts
    if context.options.method == "fusion":
        yield from report_consistency(context)


def _swap_carbons(ppm: Floats, rng: np.random.Generator) -> None:
    rows = rng.choice(len(ppm), 2, replace=False)
    ppm[rows, CA], ppm[rows, CB] = ppm[rows, CB], ppm[rows, CA]


def _make_outlier_injector(nucleus: str, error_ppm: float) -> ErrorInjector:
    def inject_error(ppm: Floats, rng: np.random.Generator) -> None:
        ppm[rng.choice(len(ppm), 2, replace=False), NUCLEI.index(nucleus)] += error_ppm * rng.choice([-1, 1], 2)

    return inject_error


def _make_register_shift_injector(offset: int) -> ErrorInjector:
    def inject_error(ppm: Floats, rng: np.random.Generator) -> None:
        start = rng.integers(offset, max(len(ppm) - _REGISTER_SHIFT_RESIDUES, offset + 1))
        ppm[start : start + _REGISTER_SHIFT_RESIDUES] = np.roll(ppm, offset, axis=0)[
            start : start + _REGISTER_SHIFT_RESIDUES
        ]

    return inject_error


def _has_note(predictions: Sequence[Prediction], code: str) -> Bools:
    return np.array([any(note.code == code for note in prediction.notes) for prediction in predictions])


def evaluate_misassignments(context: EvaluationContext) -> Iterator[Table]:
    injectors = {
        "CA and CB swapped": _swap_carbons,
        "CA off by 8 ppm": _make_outlier_injector("CA", 8),
        "CB off by 8 ppm": _make_outlier_injector("CB", 8),
        "N off by 20 ppm": _make_outlier_injector("N", 20),
        "HA off by 2.5 ppm": _make_outlier_injector("HA", 2.5),
        "ten residues slipped by one": _make_register_shift_injector(1),
        "ten residues slipped by two": _make_register_shift_injector(2),
    }
    rng, original_q3 = np.random.default_rng(0), compute_pooled_q3(context.true_states, context.default_predictions)
    rows: list[list[Cell]] = []
    for name, inject_error in injectors.items():
        tables = [replace(table, ppm=table.ppm.copy()) for table in context.shift_tables]
        for table in tables:
            inject_error(table.ppm, rng)
        predictions = context.predict_tables(tables)
        changed = [
            np.abs(table.ppm - original_table.ppm) > 0
            for table, original_table in zip(tables, context.shift_tables, strict=True)
        ]
        if "slipped" in name:
            is_scored = [mask[:, CA].sum() >= _REGISTER_SHIFT_RESIDUES / 2 for mask in changed]
            is_detected = _has_note(predictions, "register")[is_scored]
        else:
            is_detected = np.concatenate(
                [
                    np.isnan(prediction.corrected.ppm)[mask]
                    for prediction, mask in zip(predictions, changed, strict=True)
                ]
            )
        rows.append(
            [name, 100 * is_detected.mean(), f"{original_q3 - compute_pooled_q3(context.true_states, predictions):.2f}"]
        )
    yield Table(f"Injected misassignments, on {context.set_name}", ["Misassignment", "Flagged, %", "Cost in Q3"], rows)

    value_count = sum(np.isfinite(table.ppm).sum() for table in context.shift_tables)
    outlier_count = sum(
        note.code == "outlier" for prediction in context.default_predictions for note in prediction.notes
    )
    rows = [
        ["outliers, per 10,000 values", float(1e4 * outlier_count / value_count)],
        ["chains with a register shift, %", 100 * _has_note(context.default_predictions, "register").mean()],
    ]
    yield Table("Flags on the chains as deposited: false alarms, or real mistakes", ["Flag", "Rate"], rows)
