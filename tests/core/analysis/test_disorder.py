"""Flexible segments, the disorder classification, and populations with their errors."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import load_example, require_shared_path, run_shiftfold

import shiftfold
from shiftfold.core.analysis.flexibility import compute_order_parameters
from shiftfold.core.analysis.propensity import HELIX_PPM, STRAND_PPM, estimate_propensities
from shiftfold.core.constants.nuclei import H
from shiftfold.core.data.table import Sample, ShiftTable
from shiftfold.core.preprocessing.random_coil import COIL_SD_PPM, compute_random_coil
from shiftfold.training.corpus.records import load_records
from shiftfold.training.evaluation.context import keep_nuclei

TAIL = "GSEKAQDTKSAEGKNQSETAKDGSQEKAPPPPPSGQEKA"


def append_disordered_tail(helix_population=0.0):
    """Return the example protein with a disordered tail, whose residues 12 to 23 have `helix_population`."""
    table = shiftfold.predict(load_example()).corrected
    sequence = table.sequence + TAIL
    ppm = compute_random_coil(sequence, Sample())
    ppm += COIL_SD_PPM * np.random.default_rng(0).standard_normal(ppm.shape)
    ppm[: len(table) - 1] = table.ppm[:-1]
    ppm[len(table) + 12 : len(table) + 24] += helix_population * HELIX_PPM
    return ShiftTable.from_sequence(sequence, ppm)


def test_a_flexible_tail_gets_its_populations_in_a_folded_protein(tmp_path):
    shiftfold.write(append_disordered_tail(helix_population=0.3), tmp_path / "tail.str")
    summary = run_shiftfold(
        "predict", tmp_path / "tail.str", "-o", tmp_path / "out", "--format", "html", "--format", "json"
    ).stdout
    (helical_line,) = (line for line in summary.splitlines() if line.startswith("helical"))
    assert 22 <= int(helical_line.split()[2]) <= 32
    assert "-A115, S²" in summary
    assert "disordered" not in summary
    assert helical_line.split()[1] in (tmp_path / "out" / "report.html").read_text()
    assert json.loads((tmp_path / "out" / "result.json").read_text())["chains"][0]["disordered"] is False


def test_unassigned_is_not_flexible():
    table = append_disordered_tail()
    table.ppm[85:100] = np.nan
    prediction = shiftfold.predict(table)
    assert not prediction.annotations["flexible"][86:99].any()
    assert [stop for _, stop in prediction.flexible_stretches][-2:] == [86, 115]
    assert not shiftfold.predict(ShiftTable.from_sequence(TAIL)).disordered


def test_populations_sum_to_one_and_prolines_are_polyproline():
    prediction = shiftfold.predict(append_disordered_tail(helix_population=0.3))
    has_propensity = np.isfinite(prediction.propensity)
    assert prediction.populations[has_propensity].sum(axis=1) == pytest.approx(1, abs=1e-3)
    assert (prediction.population_errors[has_propensity] >= 0).all()
    assert prediction.populations[94, 0] == pytest.approx(0.3, abs=0.06)
    assert prediction.populations[106, 2] > 0.6 > 0.35 > prediction.populations[83, 2]
    assert np.nanmedian(prediction.order_score[78:86]) < 3 < 8 < np.nanmedian(prediction.order_score[:70])


@given(st.floats(-1, 1), st.integers(0, 10_000))
def test_an_injected_population_is_recovered_within_its_error(population, seed):
    structure_ppm = population * HELIX_PPM if population > 0 else -population * STRAND_PPM
    secondary_ppm = structure_ppm + COIL_SD_PPM * np.random.default_rng(seed).standard_normal((9, 6))
    propensities = estimate_propensities(secondary_ppm, compute_order_parameters(secondary_ppm))
    assert abs(propensities.net_propensity[4] - population) < 3 * propensities.error[4] < 0.5


def test_s2_ignores_h_when_the_other_nuclei_are_assigned():
    secondary_ppm = shiftfold.predict(load_example()).secondary_shifts
    perturbed_ppm = secondary_ppm.copy()
    perturbed_ppm[:, H] += 1
    assert compute_order_parameters(perturbed_ppm)[:70] == pytest.approx(compute_order_parameters(secondary_ppm)[:70])


def test_s2_does_not_rise_again_at_a_chains_end():
    secondary_ppm = np.tile(HELIX_PPM, (20, 1))
    secondary_ppm[2:5] = secondary_ppm[-5:-2] = 0
    s2 = compute_order_parameters(secondary_ppm)
    assert s2[0] < s2[3] < s2[10]
    assert s2 == pytest.approx(s2[::-1])


@pytest.mark.parametrize(
    "name", ["inputs/frag_6px7.str", "reported/results/mca4696.csv", "reported/results/phd17344.csv"]
)
def test_a_rigid_chain_of_loops_is_not_disordered(name):
    assert not shiftfold.predict(require_shared_path(name)).disordered


def test_disordered_chains_are_detected_and_get_no_false_propensity_from_h_and_n():
    tables = [record.shift_table for record in load_records(require_shared_path("data"), "test_disordered")]
    full_predictions = [shiftfold.predict(table) for table in tables]
    amide_predictions = [shiftfold.predict(keep_nuclei(table, ["H", "N"])) for table in tables]
    assert sum(prediction.disordered for prediction in full_predictions) >= 8
    differences = np.concatenate(
        [
            amide_prediction.propensity - full_prediction.propensity
            for amide_prediction, full_prediction in zip(amide_predictions, full_predictions, strict=True)
        ]
    )
    assert np.mean(np.abs(differences) > 0.2) <= 0.02
    assert np.mean(np.isfinite(np.concatenate([prediction.propensity for prediction in full_predictions]))) > 0.85


def test_few_folded_chains_are_classified_as_disordered():
    tables = [record.shift_table for record in load_records(require_shared_path("data"), "valid")]
    assert np.mean([shiftfold.predict(table).disordered for table in tables]) <= 0.03
