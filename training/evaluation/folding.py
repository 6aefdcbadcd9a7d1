"""The folding report: accuracy from each kind of data, the calibration of the confidence, and stereochemistry."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from importlib.util import find_spec
from typing import NamedTuple

import numpy as np

from shiftfold.api.fold import predict_with_contacts
from shiftfold.core.analysis.stereochemistry import Region, assess_stereochemistry
from shiftfold.core.data.options import Options
from shiftfold.core.data.table import Floats
from shiftfold.core.folding.calculation import calculate_structure
from shiftfold.core.folding.confidence import compute_lddt
from shiftfold.core.folding.inputs import FoldingInputs
from shiftfold.core.folding.result import FoldVerdict
from shiftfold.core.folding.sampling import CONFIDENCE_MODEL_COUNT
from shiftfold.core.folding.tasks import TaskRunner
from shiftfold.core.inference.model_weights import ModelWeights
from shiftfold.training.evaluation.context import EvaluationContext, keep_nuclei
from shiftfold.training.evaluation.folding_cases import (
    FALSE_LIST_NAME,
    FoldingCase,
    add_false_noes,
    load_projects,
    load_targets,
    sample_long_range_noes,
    simulate_amide_noes,
)
from shiftfold.training.evaluation.tables import Cell, Table, compute_percentage

BENCHMARK_DIRECTORY_NAME = "folding"  # beside the corpus
RIGHT_FOLD_TM_SCORE, ACCURATE_TM_SCORE = 0.5, 0.7
_MODEL_COUNT = 1 + CONFIDENCE_MODEL_COUNT  # further models are refined from the same folds, and change no verdict
_SEED = 0
_CORE_LENGTH_RANGES = (range(1, 81), range(81, 111), range(111, 301))  # residues


class Condition(NamedTuple):
    """What data a case is folded from."""

    name: str
    prepare_case: Callable[[FoldingCase], FoldingCase] = lambda case: case
    uses_language_model: bool = False

    def create_inputs(self, case: FoldingCase, options: Options) -> FoldingInputs:
        case = self.prepare_case(case)
        model_path = options.language_model_path if self.uses_language_model else None
        options = replace(options, language_model=self.uses_language_model, language_model_path=model_path)
        prediction, contacts = predict_with_contacts(case.table, options)
        weights = ModelWeights.from_directory(options.model)
        return FoldingInputs(prediction, case.restraints, case.chain_names, contacts, weights=weights)


def keep_case_nuclei(case: FoldingCase, nuclei: Sequence[str]) -> FoldingCase:
    return replace(case, table=replace(keep_nuclei(case.table, nuclei), side_chain_ppm={}))


SHIFTS = Condition("shifts")
SEQUENCE_ALONE = Condition("sequence alone", lambda case: keep_case_nuclei(case, ()))
AMIDE_NOES = Condition("shifts, one amide NOE for ten residues", lambda case: simulate_amide_noes(case, 0.1))
LANGUAGE_MODEL = Condition("shifts, language model", uses_language_model=True)
_ALL_RESTRAINTS = Condition("all restraints")
_PROJECT_CONDITIONS = (
    _ALL_RESTRAINTS,
    Condition("one long-range NOE for ten core residues", lambda case: sample_long_range_noes(case, 0.1)),
    Condition("one for each, and 10% false", lambda case: add_false_noes(sample_long_range_noes(case, 1.0), 0.1)),
)


class _Outcome(NamedTuple):
    name: str
    core_length: int
    rmsd_angstrom: float
    tm_score: float
    expected_tm_score: float
    verdict: FoldVerdict
    precision_angstrom: float
    clashes_per_100_residues: float
    favored_fraction: float
    confidence_errors: Floats  # of the core residues: confidence less lDDT, from -100 to 100
    false_count: int
    rejected_false_count: int
    rejected_true_count: int


def map_inputs[Result](
    function: Callable[[FoldingCase, FoldingInputs], Result],
    cases: Sequence[FoldingCase],
    condition: Condition,
    options: Options,
) -> list[Result]:
    """Apply `function` to each case and its inputs, on all cores."""
    inputs = (condition.create_inputs(case, options) for case in cases)  # in this thread, beside the earlier folds
    with ThreadPoolExecutor(os.process_cpu_count()) as pool:
        return list(pool.map(function, cases, inputs))


def compute_core_lddt(case: FoldingCase, alpha_carbons: Floats) -> Floats:
    """Return the lDDT of each core residue of the first copy; NaN where the reference lacks it."""
    reference = case.get_reference_atoms("CA")[0]
    return np.where(np.isfinite(reference[:, 0]), compute_lddt(alpha_carbons, reference), np.nan)[case.core]


def _fold_case(case: FoldingCase, inputs: FoldingInputs) -> _Outcome:
    result = calculate_structure(inputs, _MODEL_COUNT, TaskRunner(_SEED, thread_count=1))
    first_model = result.ensemble.select_models([0])
    rmsds, tm_scores = case.score_models(first_model)
    stereochemistry = assess_stereochemistry(first_model, np.tile(result.is_ordered, len(case.chain_names)))
    alpha_carbons = first_model.coordinates[0, first_model.table.find_atoms("CA")[: len(case.table)]]
    rejected_false_count = sum(item.restraint.list_name == FALSE_LIST_NAME for item in result.rejected_restraints)
    return _Outcome(
        name=case.name,
        core_length=len(case.core),
        rmsd_angstrom=float(rmsds[0]),
        tm_score=float(tm_scores[0]),
        expected_tm_score=result.expected_tm_score,
        verdict=result.verdict,
        precision_angstrom=result.precision_angstrom or 0.0,
        clashes_per_100_residues=float(stereochemistry.clashes_per_100_residues[0]),
        favored_fraction=float(stereochemistry.region_fractions[Region.FAVORED]),
        confidence_errors=result.confidence[case.core] - 100 * compute_core_lddt(case, alpha_carbons),
        false_count=sum(restraint.list_name == FALSE_LIST_NAME for restraint in inputs.restraints.distances),
        rejected_false_count=rejected_false_count,
        rejected_true_count=len(result.rejected_restraints) - rejected_false_count,
    )


def _format_mean(values: Sequence[float] | Floats, decimal_count: int = 2) -> str:
    return f"{np.nanmean(values):.{decimal_count}f}"


def _summarize_accuracy(outcomes: Sequence[_Outcome]) -> list[Cell]:
    rmsds = [outcome.rmsd_angstrom for outcome in outcomes]
    return [
        len(outcomes),
        _format_mean([outcome.tm_score for outcome in outcomes], 3),
        compute_percentage([outcome.tm_score >= RIGHT_FOLD_TM_SCORE for outcome in outcomes]),
        f"{np.median(rmsds):.2f}",
        f"{max(rmsds):.2f}",
        f"{np.median([outcome.precision_angstrom for outcome in outcomes]):.2f}",
    ]


def _summarize_confidence(outcomes: Sequence[_Outcome]) -> list[Cell]:
    reliable = [outcome for outcome in outcomes if outcome.verdict == "reliable"]
    accurate = [outcome for outcome in outcomes if outcome.tm_score > ACCURATE_TM_SCORE]
    return [
        _format_mean([abs(outcome.expected_tm_score - outcome.tm_score) for outcome in outcomes], 3),
        len(reliable),
        compute_percentage([outcome.tm_score >= RIGHT_FOLD_TM_SCORE for outcome in reliable]),
        compute_percentage([outcome.verdict == "reliable" for outcome in accurate]),
        _format_mean(np.abs(np.concatenate([outcome.confidence_errors for outcome in outcomes])), 1),
    ]


def _summarize_quality(outcomes: Sequence[_Outcome]) -> list[Cell]:
    false_count = sum(outcome.false_count for outcome in outcomes)
    return [
        _format_mean([outcome.clashes_per_100_residues for outcome in outcomes]),
        _format_mean([100 * outcome.favored_fraction for outcome in outcomes], 1),
        f"{sum(outcome.rejected_false_count for outcome in outcomes)} of {false_count}" if false_count else "",
        sum(outcome.rejected_true_count for outcome in outcomes),
    ]


_ACCURACY_HEADER = ("Chains", "Mean TM-score", "Right fold, %", "Median RMSD", "Worst RMSD", "Median precision")
_SUMMARIES = (
    ("Accuracy of the first model", _summarize_accuracy, _ACCURACY_HEADER),
    ("Confidence", _summarize_confidence,
     ("TM-score error", "Reliable", "Of those, right fold, %", "Over 0.7 called reliable, %", "lDDT error")),
    ("Stereochemistry and rejected distances", _summarize_quality,
     ("Clashes per 100 residues", "Favoured, %", "False ones named", "Others named")),
)  # fmt: skip


def _tabulate_conditions(title: str, outcomes: dict[str, list[_Outcome]]) -> Iterator[Table]:
    pooled = [outcome for group in outcomes.values() for outcome in group]
    for subject, summarize, header in _SUMMARIES:
        rows = [[name, *summarize(group)] for name, group in (outcomes | {"all": pooled}).items()]
        yield Table(f"{subject}: {title}", ["Data", *header], rows)
    rows = []
    for verdict in ("reliable", "uncertain", "unreliable"):
        if group := [outcome for outcome in pooled if outcome.verdict == verdict]:
            rows.append([verdict, *_summarize_accuracy(group)])
    yield Table(f"By verdict: {title}", ["Verdict", *_ACCURACY_HEADER], rows)


def evaluate_targets(context: EvaluationContext) -> Iterator[Table]:
    """The language model's row needs its extra."""
    benchmark_directory = context.data_directory.parent / BENCHMARK_DIRECTORY_NAME
    targets = load_targets(context.data_directory, benchmark_directory, context.set_name)
    conditions = [SEQUENCE_ALONE, SHIFTS, AMIDE_NOES, *([LANGUAGE_MODEL] if find_spec("transformers") else [])]
    outcomes = {item.name: map_inputs(_fold_case, targets, item, context.options) for item in conditions}
    yield from _tabulate_conditions(context.set_name, outcomes)
    rows = []
    for lengths in _CORE_LENGTH_RANGES:
        if group := [outcome for outcome in outcomes[SHIFTS.name] if outcome.core_length in lengths]:
            rows.append([f"{lengths[0]} to {lengths[-1]}", *_summarize_accuracy(group)])
    yield Table(f"From shifts, by length: {context.set_name}", ["Core residues", *_ACCURACY_HEADER], rows)


def evaluate_projects(context: EvaluationContext) -> Iterator[Table]:
    projects = load_projects(context.data_directory.parent / BENCHMARK_DIRECTORY_NAME)
    monomers = [project for project in projects if len(project.chain_names) == 1]
    dimers = [project for project in projects if len(project.chain_names) == 2]
    outcomes = {item.name: map_inputs(_fold_case, monomers, item, context.options) for item in _PROJECT_CONDITIONS}
    outcomes["homodimers, all restraints"] = map_inputs(_fold_case, dimers, _ALL_RESTRAINTS, context.options)
    yield from _tabulate_conditions("projects", outcomes)
    rmsds = [{outcome.name: f"{outcome.rmsd_angstrom:.2f}" for outcome in group} for group in outcomes.values()]
    rows = [[project.name, *(column.get(project.name, "") for column in rmsds)] for project in projects]
    yield Table("CA RMSD of each project, in angstroms", ["Project", *outcomes], rows)


def evaluate_folding(context: EvaluationContext) -> Iterator[Table]:
    """The projects have no validation set, so they are reported with `test` only."""
    yield from evaluate_targets(context)
    if context.set_name == "test":
        yield from evaluate_projects(context)
