"""Calibrate the confidence of folds on the validation set, which the pair network was not fitted on.

Usage: python -m shiftfold.training.folding.confidence CORPUS_DIRECTORY MODEL_DIRECTORY

It folds with the model in MODEL_DIRECTORY, and writes the coefficients there.
"""

import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.optimize import least_squares
from scipy.special import expit

from shiftfold.core.data.options import Options
from shiftfold.core.data.table import Floats
from shiftfold.core.folding.calculation import extract_features
from shiftfold.core.folding.confidence import PART_NAME
from shiftfold.core.folding.inputs import FoldingInputs
from shiftfold.core.folding.sampling import refine_models, search_structure
from shiftfold.core.folding.tasks import TaskRunner
from shiftfold.training.evaluation import folding
from shiftfold.training.evaluation.folding import Condition
from shiftfold.training.evaluation.folding_cases import (
    FoldingCase,
    add_false_noes,
    load_targets,
    simulate_side_chain_contacts,
)

_SEED = 0
_RIDGE_PENALTY = 0.02  # times each coefficient, as a residual; the features are correlated
# Every target is folded from its shifts, and under every third of these conditions.
_OTHER_CONDITIONS = (
    folding.SEQUENCE_ALONE,
    Condition("H and N alone", lambda case: folding.keep_case_nuclei(case, ("H", "N"))),
    folding.AMIDE_NOES,
    folding.LANGUAGE_MODEL,
    Condition("some false contacts", lambda case: add_false_noes(simulate_side_chain_contacts(case, 0.5), 0.1)),
    Condition("dense contacts", lambda case: simulate_side_chain_contacts(case, 3.0)),
)
_CONDITION_STRIDE = 3


class _Example(NamedTuple):
    chain_features: Floats
    tm_score: float
    residue_features: Floats
    lddts: Floats


def _create_example(case: FoldingCase, inputs: FoldingInputs) -> _Example:
    runner = TaskRunner(_SEED, thread_count=1)
    search = search_structure(inputs, runner)
    (first, *_), perturbed = refine_models(search, 1, runner)
    features, molecule = extract_features(search, first, perturbed), search.problem.molecule
    _, tm_scores = case.score_models(molecule.create_ensemble(first.coordinates[None]))
    lddts = folding.compute_core_lddt(case, first.coordinates[molecule.frame_sites[:, 1]])
    is_scored = np.isfinite(lddts)
    return _Example(
        features.of_chain, float(tm_scores[0]), features.of_residues[case.core[is_scored]], lddts[is_scored]
    )


def fit_logistic_curve(features: Floats, values: Floats) -> Floats:
    """Return the coefficients for which expit(features @ coefficients) is closest to `values`."""

    def compute_residuals(coefficients: Floats) -> Floats:
        return np.concatenate([expit(features @ coefficients) - values, _RIDGE_PENALTY * coefficients[1:]])

    return least_squares(compute_residuals, np.zeros(features.shape[1])).x


def create_examples(corpus_directory: Path, options: Options) -> list[_Example]:
    targets = load_targets(corpus_directory, corpus_directory.parent / folding.BENCHMARK_DIRECTORY_NAME, "valid")
    examples = folding.map_inputs(_create_example, targets, folding.SHIFTS, options)
    for index, condition in enumerate(_OTHER_CONDITIONS):
        selected_targets = targets[index % _CONDITION_STRIDE :: _CONDITION_STRIDE]
        examples += folding.map_inputs(_create_example, selected_targets, condition, options)
    return examples


def fit_confidence(examples: list[_Example], model_directory: Path) -> None:
    chain_features, tm_scores, residue_features, lddts = zip(*examples, strict=True)
    np.savez(
        model_directory / f"{PART_NAME}.npz",
        chain=fit_logistic_curve(np.array(chain_features), np.array(tm_scores)),
        residue=fit_logistic_curve(np.concatenate(residue_features), np.concatenate(lddts)),
    )


if __name__ == "__main__":
    corpus_path, model_path = map(Path, sys.argv[1:])
    fit_confidence(create_examples(corpus_path, Options(model=model_path)), model_path)
