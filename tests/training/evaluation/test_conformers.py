"""The reports on chi1 and cis bonds, with fixed predictions whose scores are known."""

import gzip
import json

import numpy as np
import pytest
from synthetic import make_prediction

from shiftfold import Options
from shiftfold.training.evaluation import run_report
from shiftfold.training.evaluation.context import EvaluationContext

SEQUENCE = "ALLLLPPPPA"
CHAIN = {
    "sequence": SEQUENCE,
    "dssp": "H" * 10,
    "shifts": {"CA": [56.0] * 10, "CB": [32.0] * 10},
    "side_chain_shifts": {"CG": [None] * 5 + [25.0, 27.0, None, None, None]},
    "chi1": [60, -70, 170, -110, 55, 20, 20, 20, 20, None],
    "omega": [None, 180, 180, 180, 180, 5, 175, -10, None, 180],
}


class FakeContext(EvaluationContext):
    def predict_tables(self, tables, **option_overrides):
        p_chi1 = np.full((10, 3), np.nan)
        p_chi1[1:5] = [0.01, 0.02, 0.97], [0.3, 0.4, 0.3], [0.02, 0.03, 0.95], [0.2, 0.2, 0.6]
        p_cis = [0, 0, 0, 0, 0, 0.9, 0.6, 0.2, 0.9, 0]
        return [make_prediction("H" * 10, SEQUENCE).annotated(p_chi1=p_chi1, p_cis=p_cis) for _ in tables]


@pytest.fixture
def fake_context(tmp_path):
    for name, sources in {"test": ["X-ray", "NMR"], "valid": ["NMR"]}.items():
        lines = [json.dumps(CHAIN | {"id": source, "chi1_source": source}) for source in sources]
        (tmp_path / f"{name}.jsonl.gz").write_bytes(gzip.compress("\n".join(lines).encode()))
    return FakeContext(tmp_path, "test", Options())


def test_chi1_is_scored_on_crystal_structures_by_the_nearest_rotamer(fake_context):
    scores, _ = run_report("chi1", fake_context)
    _, accuracy, confident_half_accuracy, _, restrained, excluded, wrong_rotamer = scores.rows[0]
    assert "4 residues" in scores.title
    assert (accuracy, confident_half_accuracy, restrained, excluded, wrong_rotamer) == (75, 100, 50, 50, 0)


def test_cis_prolines_are_pooled_over_the_held_out_sets(fake_context):
    (scores,) = run_report("cis", fake_context)
    assert scores.rows[0] == ["prolines", 9, 6, 3, 50, 3, pytest.approx(100 / 3)]
    assert scores.rows[1] == ["with CB and CG", 6, 3, 3, 100, 3, 50]
