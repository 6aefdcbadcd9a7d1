"""The bundled PCI-SS classifiers."""

import json

import numpy as np
import pytest
from support import require_shared_path, run_shiftfold

import shiftfold
from shiftfold import InputError, ShiftTable
from shiftfold.adapters.readers import pssm
from shiftfold.core.inference.model_weights import ModelWeights
from shiftfold.core.methods import SequenceFeatures
from shiftfold.core.methods.pci import method as pci
from shiftfold.training.published import pci_paper
from shiftfold.training.published.significance import compute_proportion_z, run_paired_t_test

GB1 = "MQYKLILNGKTLKGETTTEAVDAATAEKVFKQYANDNGVDGEWTYDDATKTFTVTE"


def test_the_papers_results_hold_on_unrelated_chains():
    accuracy, tests = pci_paper.reproduce_tables(require_shared_path("data"))
    q3, bad = ({row[0]: row[column] for row in accuracy.rows} for column in (1, 3))
    assert q3["sequence-to-structure"] > 73
    assert q3["cascade"] > 75
    assert q3["cascade, on BLOSUM62 rows"] > 64
    assert q3["consensus"] > q3["PSIPRED"] - 0.1
    assert bad["consensus"] < 0.75 * bad["PSIPRED"]
    p_values = [float(p_value) for _, score, *_, p_value in tests.rows if score == "BAD"]
    assert max(p_values) < 0.01


def test_the_command_gives_the_cascade_for_a_profile():
    path = require_shared_path("samples/pssm/4S1H_A.pssm")
    sequence, profile = pssm.parse_scores(path.read_text(), "")
    process = run_shiftfold("predict", "-", "--json", "--method", "pci", "--pssm", path, input=f">a\n{sequence}\n")
    (chain,) = json.loads(process.stdout)["chains"]
    assert chain["ss"] == pci.classify_stages(ModelWeights(), sequence, SequenceFeatures(profile))["cascade"].ss
    assert set(chain["ss"]) == set("HEC")
    assert "no_profile" not in [note["code"] for note in chain["notes"]]


def test_psipred_adds_the_consensus():
    table, ss2 = ShiftTable.from_sequence(GB1), require_shared_path("samples/rosetta/gb1/2jsvX.psipred.ss2")
    prediction = shiftfold.predict(table, method="pci", psipred=ss2)
    assert (prediction.ss[2:7], prediction.ss[24:34], prediction.ss[50:54]) == ("EEEEE", "H" * 10, "EEEE")
    assert prediction.ss != shiftfold.predict(table, method="pci").ss


@pytest.mark.parametrize("sequence", ["M", "XXX", GB1 * 40])
def test_each_stage_predicts_its_most_probable_state(sequence):
    classifications = pci.classify_stages(
        ModelWeights(), sequence, SequenceFeatures(psipred=np.random.default_rng(0).dirichlet([1, 1, 1], len(sequence)))
    )
    assert tuple(classifications) == pci.STAGES
    for classification in classifications.values():
        assert classification.probabilities.sum(axis=1) == pytest.approx(np.ones(len(sequence)))
        assert classification.ss == "".join("HEC"[state] for state in classification.probabilities.argmax(axis=1))


def test_the_mse_test_and_its_confidence():
    classification = pci.Classifier([], np.array([1.0, 4.0, 1.0]), 1.0).classify_outputs(
        np.array([[0.0, -0.5, -1.0], [0.0, -1.0, -1.0]])
    )
    assert classification.ss[0] == "E"
    assert classification.confidence == pytest.approx([(1 - 0.5625) / (1 + 0.5625), 0])


def test_the_bad_rule_changes_only_helix_against_strand():
    psipred, consensus = np.eye(3)[[0, 1, 0, 2, 1]], np.eye(3)[[1, 0, 2, 0, 1]]
    assert pci.apply_bad_rule(psipred, consensus).argmax(axis=1).tolist() == [1, 0, 0, 2, 1]
    with pytest.raises(InputError, match="`psipred`"):
        shiftfold.predict(ShiftTable.from_sequence(GB1), method="pci", bad_rule=True)


def test_the_significance_tests_match_the_literature():
    extra_sleep = [1.2, 2.4, 1.3, 1.3, 0.0, 1.0, 1.8, 0.8, 4.6, 1.4]  # Student, Biometrika 6, 1 (1908)
    assert run_paired_t_test(extra_sleep, [0] * 10) == pytest.approx((4.0621, 0.002833), rel=1e-3)
    assert 12 < compute_proportion_z(0.890, 0.828, 9437) < 13  # the PsiCSI paper's "z > 12"
