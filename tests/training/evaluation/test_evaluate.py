"""The metrics, and the bundled model's accuracy."""

import json

import numpy as np
import pytest
from support import require_shared_path, run_shiftfold

from shiftfold import Options
from shiftfold.training.corpus.records import encode_three_states
from shiftfold.training.evaluation import metrics, run_report
from shiftfold.training.evaluation.context import EvaluationContext


def test_metrics_on_a_small_known_case():
    counts = metrics.compute_confusion_matrix(encode_three_states("HHHGEEB-T-??"), encode_three_states("HHHEEECCCHHH"))
    assert counts.tolist() == [[3, 1, 0], [0, 2, 1], [1, 0, 2]]
    assert (metrics.compute_q3(counts), metrics.compute_bad_score(counts)) == (70, 1000)
    assert metrics.compute_matthews(counts)[0] == pytest.approx((3 * 5 - 1) / 24)
    assert metrics.compute_calibration_error(
        np.array([0.95, 0.95, 0.55, 0.55]), np.array([1, 1, 0, 0], bool)
    ) == pytest.approx(30)


@pytest.mark.parametrize(("predicted", "expected"), [("CHCHCHCHCHCC", 12.5), ("CCCHHHHHCCCC", 63.2)])
def test_sov_gives_the_values_of_its_paper(predicted, expected):
    assert metrics.compute_sov(
        [encode_three_states("CHHHHHHHHHHC")], [encode_three_states(predicted)]
    ) == pytest.approx(expected, abs=0.1)


def run_evaluation():
    lines = run_shiftfold("evaluate", "--data", require_shared_path("data"), "--json").stdout.splitlines()
    return [
        {row[0]: dict(zip(table["header"], row, strict=True)) for row in table["rows"]}
        for table in map(json.loads, lines)
    ]


def test_baselines_have_their_known_scores_and_fusion_is_better():
    states, _, confidence, angles, *_ = run_evaluation()
    assert (round(states["CheSPI"]["Q3"], 1), round(states["delta2D"]["BAD per 10,000"], 1)) == (80.3, 15.0)
    assert round(angles["TALOS-N"]["Over 25 degrees, %"], 1) == 19.0
    assert states["fusion"]["Q3"] > 87.5
    assert confidence["calibration error"]["Points"] < 1.5
    assert angles["fusion"]["Over 25 degrees, %"] < angles["FACET"]["Over 25 degrees, %"]


def test_disordered_proteins_are_predicted_as_coil():
    table = next(run_report("disorder", EvaluationContext(require_shared_path("data"), "test", Options())))
    assert dict(table.rows)["fusion"] > 97


def test_a_missing_corpus_is_a_clear_error(tmp_path):
    assert "--data" in run_shiftfold("evaluate", "--data", tmp_path, status=1).stderr
