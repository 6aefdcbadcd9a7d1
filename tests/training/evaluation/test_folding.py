"""The folding report, its simulated restraints, and the calibration of the confidence."""

import gzip
import json

import numpy as np
import pytest
from scipy.special import expit
from support import require_shared_path, run_shiftfold

from shiftfold.core.analysis.validation.measurement import compute_effective_distances, compute_pair_distances
from shiftfold.core.analysis.validation.resolution import resolve_restraints
from shiftfold.training.evaluation.folding_cases import (
    FALSE_LIST_NAME,
    add_false_noes,
    load_project,
    load_targets,
    sample_long_range_noes,
    simulate_amide_noes,
)
from shiftfold.training.folding.confidence import fit_logistic_curve

SMALL_LANGUAGE_MODEL = "facebook/esm2_t6_8M_UR50D"


def compute_reference_excesses(case):
    """Return how far each distance of the case exceeds its upper bound in the reference."""
    distances = resolve_restraints(case.restraints, case.reference.table).distances
    return (
        compute_effective_distances(distances, compute_pair_distances(distances, case.reference))[0] - distances.upper
    )


@pytest.fixture(scope="module")
def validation_targets():
    return load_targets(require_shared_path("data"), require_shared_path("folding"), "valid")


def test_simulated_amide_noes_are_true_and_sparse(validation_targets):
    cases = [simulate_amide_noes(target, 0.1) for target in validation_targets[:10]]
    excesses = np.concatenate([compute_reference_excesses(case) for case in cases if case.restraints])
    assert 30 < len(excesses) <= sum(round(len(case.core) / 10) for case in cases)
    assert excesses.max() < 0


def test_false_noes_are_violated_by_the_reference_and_sampled_ones_are_not():
    project = load_project(require_shared_path("folding/projects/2la6"))
    case = add_false_noes(sample_long_range_noes(project, 1.0), 0.1)
    is_false = np.array([restraint.list_name == FALSE_LIST_NAME for restraint in case.restraints.distances])
    excesses = compute_reference_excesses(case)
    assert (is_false.sum(), (~is_false).sum()) == (round(len(case.core) / 10), len(case.core))
    assert np.median(excesses[is_false]) > 5
    assert excesses[~is_false].max() < 0.5


def test_logistic_fit_recovers_known_coefficients():
    features = np.c_[np.ones(300), np.random.default_rng(0).normal(size=(300, 2))]
    expected = [0.3, 1.0, -0.5]
    assert fit_logistic_curve(features, expit(features @ expected)) == pytest.approx(expected, abs=0.01)


def test_report_shows_that_shifts_and_noes_help(validation_targets, tmp_path):
    shortest = sorted(validation_targets, key=lambda target: len(target.table))[:2]
    with gzip.open(require_shared_path("folding/targets.jsonl.gz")) as stream:
        lines = [line for line in stream if json.loads(line)["id"] in {target.name for target in shortest}]
    (tmp_path / "folding").mkdir()
    (tmp_path / "folding/targets.jsonl.gz").write_bytes(gzip.compress(b"".join(lines)))
    (tmp_path / "data").mkdir()
    (tmp_path / "data/valid.jsonl.gz").symlink_to(require_shared_path("data/valid.jsonl.gz"))
    arguments = ["--data", tmp_path / "data", "--set", "valid", "--language-model-path", SMALL_LANGUAGE_MODEL]
    output = run_shiftfold("evaluate", "--report", "folding", "--json", *arguments).stdout
    accuracy = json.loads(output.splitlines()[0])
    tm_scores = {row[0]: float(row[accuracy["header"].index("Mean TM-score")]) for row in accuracy["rows"]}
    assert tm_scores["shifts"] > tm_scores["sequence alone"] + 0.1
    assert tm_scores["shifts, one amide NOE for ten residues"] > 0.5
