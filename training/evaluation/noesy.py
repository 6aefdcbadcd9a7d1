"""The report on structures from unassigned NOESY peaks: the projects with peak lists, without their restraints."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from shiftfold import predict
from shiftfold.adapters.readers.noesy import read_peak_lists
from shiftfold.adapters.readers.structure import read_ensemble
from shiftfold.core.analysis.noesy.calibration import MAX_UPPER_BOUND_ANGSTROM
from shiftfold.core.analysis.noesy.candidates import find_candidates
from shiftfold.core.analysis.noesy.distances import ModelDistances
from shiftfold.core.analysis.noesy.resonances import build_resonances
from shiftfold.core.analysis.noesy.selection import Selection
from shiftfold.core.analysis.validation.residue_mapping import map_residues_by_id
from shiftfold.core.data.ensemble import Ensemble
from shiftfold.core.data.errors import InputError
from shiftfold.core.data.peaks import PeakList
from shiftfold.core.data.table import ShiftTable
from shiftfold.core.folding.inputs import FoldingInputs
from shiftfold.core.folding.noesy.cycles import calculate_noesy_structure
from shiftfold.core.folding.tasks import TaskRunner
from shiftfold.core.inference.model_weights import ModelWeights
from shiftfold.training.evaluation.context import EvaluationContext
from shiftfold.training.evaluation.folding import BENCHMARK_DIRECTORY_NAME
from shiftfold.training.evaluation.folding_cases import FoldingCase, load_projects
from shiftfold.training.evaluation.tables import Cell, Table, compute_percentage

TUNING_TARGETS = ("2ln3", "2loj", "2m5o")  # the only ones on which settings were chosen
_MODEL_COUNT, _CONTROL_TARGET_COUNT = 20, 3
_FALSE_PEAK_FRACTION, _REMOVED_SHIFT_FRACTION = 0.2, 0.1
_FALSE_PEAK_DEVIATION_PPM = 0.02
_BONDED_PROTON_ERROR_PPM, _FREE_PROTON_ERROR_PPM, _HEAVY_ERROR_PPM = 0.007, 0.012, 0.12  # standard deviations


class NoesyData(NamedTuple):
    table: ShiftTable
    peak_lists: Sequence[PeakList]
    free_columns: Sequence[int]  # for each list, the proton axis that has no bonded axis


def _remove_side_chain_shifts(table: ShiftTable, rng: np.random.Generator) -> ShiftTable:
    """Atoms of a residue that share one shift, such as a methyl's protons, are removed together."""
    is_removed: defaultdict[tuple[int, float], bool] = defaultdict(lambda: rng.random() < _REMOVED_SHIFT_FRACTION)
    side_chain_ppm = {
        name: np.array([np.nan if np.isnan(ppm) or is_removed[index, ppm] else ppm for index, ppm in enumerate(values)])
        for name, values in table.side_chain_ppm.items()
    }
    return replace(table, side_chain_ppm=side_chain_ppm)


def _add_false_peaks(peaks: PeakList, free_column: int, rng: np.random.Generator) -> PeakList:
    """A false peak lies in a real strip, near the shift of a random other peak, and is as intense as a third."""
    strips, partners, strengths = rng.integers(len(peaks), size=(3, round(_FALSE_PEAK_FRACTION * len(peaks))))
    positions = peaks.positions_ppm[strips]
    positions[:, free_column] = rng.normal(peaks.positions_ppm[partners, free_column], _FALSE_PEAK_DEVIATION_PPM)
    return replace(
        peaks,
        peak_ids=tuple(range(len(peaks) + len(positions))),
        positions_ppm=np.vstack([peaks.positions_ppm, positions]),
        intensities=np.r_[peaks.intensities, peaks.intensities[strengths]],
    )


def degrade_data(data: NoesyData, rng: np.random.Generator) -> NoesyData:
    peak_lists = [_add_false_peaks(*pair, rng) for pair in zip(data.peak_lists, data.free_columns, strict=True)]
    return data._replace(table=_remove_side_chain_shifts(data.table, rng), peak_lists=peak_lists)


def displace_peaks(data: NoesyData, rng: np.random.Generator) -> NoesyData:
    """Most deposited peaks lie exactly at their shifts, which freshly picked peaks do not."""
    peak_lists = []
    for peaks, free_column in zip(data.peak_lists, data.free_columns, strict=True):
        errors = np.where(np.median(peaks.positions_ppm, axis=0) < 12, _BONDED_PROTON_ERROR_PPM, _HEAVY_ERROR_PPM)
        errors[free_column] = _FREE_PROTON_ERROR_PPM
        peak_lists.append(replace(peaks, positions_ppm=rng.normal(peaks.positions_ppm, errors)))
    return data._replace(peak_lists=peak_lists)


def scramble_peaks(data: NoesyData, rng: np.random.Generator) -> NoesyData:
    """The strips still match the shift list, but their contents are exchanged at random."""
    peak_lists = []
    for peaks, free_column in zip(data.peak_lists, data.free_columns, strict=True):
        positions = peaks.positions_ppm.copy()
        positions[:, free_column] = rng.permutation(positions[:, free_column])
        peak_lists.append(replace(peaks, positions_ppm=positions))
    return data._replace(peak_lists=peak_lists)


CONDITIONS: dict[str, Callable[[NoesyData, np.random.Generator], NoesyData]] = {
    "as deposited": lambda data, _: data,
    "degraded": degrade_data,
    "degraded and displaced": lambda data, rng: displace_peaks(degrade_data(data, rng), rng),
    "scrambled": scramble_peaks,
}


def check_long_range_assignments(selection: Selection, reference: Ensemble) -> list[bool]:
    """Return, for each peak assigned to one long-range pair of residues, whether a reference model bears it out."""
    resonances, mapping = selection.candidates.resonances, map_residues_by_id(reference.table)
    models = ModelDistances(resonances, reference, mapping, selection.chain_names).iterate_models()
    is_close = np.any([within >= MAX_UPPER_BOUND_ANGSTROM**-6 for within, _ in models], axis=0)
    return [
        bool(is_close[alternatives[0][:2]])
        for peak, alternatives in selection.alternatives.items()
        if selection.classify_peak(peak) == "long_range"
    ]


def load_noesy_data(table: ShiftTable) -> NoesyData:
    peak_lists = read_peak_lists([], table, include_input=True)
    spectra = find_candidates(build_resonances(table), peak_lists).spectra
    return NoesyData(table, [item.peaks for item in spectra], [item.layout[1][0].column for item in spectra])


def _evaluate_condition(
    condition: str, targets: Sequence[tuple[FoldingCase, NoesyData, Ensemble]], context: EvaluationContext
) -> Table:
    rows: list[list[Cell]] = []
    rmsds, is_borne_out = [], []
    for case, deposited, reference in targets:
        data = CONDITIONS[condition](deposited, case.create_generator("noesy"))
        start_seconds = time.process_time()
        inputs = FoldingInputs(
            predict(data.table, context.options), weights=ModelWeights.from_directory(context.options.model)
        )
        result = calculate_noesy_structure(inputs, data.peak_lists, _MODEL_COUNT, TaskRunner(seed=0))
        cpu_seconds = round(time.process_time() - start_seconds)
        rmsds.append(float(case.score_models(result.fold.ensemble)[0][0]))
        checks = check_long_range_assignments(result.selection, reference)
        is_borne_out += checks
        name = f"{case.name}{'*' if case.name in TUNING_TARGETS else ''}"
        scores = (result.score.recall, result.score.precision, result.score.long_range_recall)
        assignments = [len(checks), compute_percentage(checks), *(f"{score:.2f}" for score in scores)]
        rows.append(
            [
                name,
                len(case.table),
                f"{rmsds[-1]:.2f}",
                *assignments,
                result.score.verdict,
                result.fold.verdict,
                cpu_seconds,
            ]
        )
    header = ["Target", "Residues", "CA RMSD, Å", "Long-range peaks", "Borne out, %", "Recall", "Precision"]
    header += ["Long-range recall", "Peaks' verdict", "Verdict", "CPU s"]
    summary = f"median {np.median(rmsds):.2f}, worst {max(rmsds):.2f}"
    rows.append(["all", "", summary, len(is_borne_out), compute_percentage(is_borne_out), *[""] * 6])
    return Table(f"Structures from NOESY peaks, {condition} (* settings were chosen on it)", header, rows)


def evaluate_noesy(context: EvaluationContext) -> Iterator[Table]:
    """No distance, dihedral or RDC of a project is used. The RMSD is between the first models, over the core."""
    benchmark_directory = context.data_directory.parent / BENCHMARK_DIRECTORY_NAME
    targets = [
        (case, data, read_ensemble(case.reference.source))
        for case in load_projects(benchmark_directory)
        if (data := load_noesy_data(case.table)).peak_lists
    ]
    if not targets:
        raise InputError("no_peaks", "no project has NOESY peaks; check --data", str(benchmark_directory))
    for condition in CONDITIONS:
        is_control = condition == "scrambled"
        shortest = sorted(targets, key=lambda target: len(target[0].table))[:_CONTROL_TARGET_COUNT]
        yield _evaluate_condition(condition, shortest if is_control else targets, context)
