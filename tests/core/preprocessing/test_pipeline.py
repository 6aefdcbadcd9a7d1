"""The checks and corrections, on errors injected into a real protein."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import load_example, require_shared_path

import shiftfold
from shiftfold.core.constants.nuclei import CA, CB, HA, C, H, N
from shiftfold.core.inference import fusion_network
from shiftfold.core.preprocessing.isotopes import get_isotope_shifts
from shiftfold.training.corpus.records import load_records
from shiftfold.training.evaluation.context import keep_nuclei

TABLE = load_example()
CLEAN = shiftfold.predict(TABLE)


def modify_shifts(modify_in_place, table=TABLE):
    ppm = table.ppm.copy()
    modify_in_place(ppm)
    return replace(table, ppm=ppm)


def filter_notes(prediction, code):
    return [note for note in prediction.notes if note.code == code]


def compute_mean_difference(first, second):
    return np.abs(first.probabilities - second.probabilities).mean()


@given(st.floats(1.5, 17), st.sampled_from([-1, 1]))
def test_a_carbon_offset_is_measured_and_changes_little(magnitude_ppm, sign):
    altered = shiftfold.predict(replace(TABLE, ppm=TABLE.ppm + sign * magnitude_ppm * np.array([0, 0, 0, 1, 1, 1])))
    assert (altered.offsets_ppm - CLEAN.offsets_ppm)[[CA, CB, C]] == pytest.approx([sign * magnitude_ppm] * 3, abs=0.25)
    assert compute_mean_difference(altered, CLEAN) < 0.015
    assert filter_notes(altered, "referencing")


def test_nitrogen_and_proton_offsets_are_measured():
    altered = shiftfold.predict(replace(TABLE, ppm=TABLE.ppm + np.array([0.5, 0.5, 4, 0, 0, 0])))
    assert (altered.offsets_ppm - CLEAN.offsets_ppm)[:3] == pytest.approx([0.5, 0.5, 4], rel=0.25)


def test_without_rereferencing_nothing_is_subtracted():
    altered = replace(TABLE, ppm=TABLE.ppm + np.array([0, 0, 0, 2.7, 2.7, 2.7]))
    assert not shiftfold.predict(altered, rereference=False).offsets_ppm.any()


def test_corrected_shifts_are_not_corrected_again():
    first = shiftfold.predict(replace(TABLE, ppm=TABLE.ppm + 1), deuteration=1)
    second = shiftfold.predict(first.corrected)
    assert not second.offsets_ppm.any()
    assert second.probabilities == pytest.approx(first.probabilities, abs=1e-5)


def test_deuteration_is_corrected_apart_from_referencing():
    protonated = modify_shifts(lambda ppm: ppm[:, HA].fill(np.nan))
    deuterated = replace(protonated, ppm=protonated.ppm + get_isotope_shifts(protonated.sequence))
    expected, declared = shiftfold.predict(protonated, deuteration=0), shiftfold.predict(deuterated, deuteration=1)
    assert declared.probabilities == pytest.approx(expected.probabilities, abs=1e-4)
    assert declared.offsets_ppm == pytest.approx(expected.offsets_ppm, abs=1e-4)
    assert filter_notes(declared, "deuteration")
    assert compute_mean_difference(shiftfold.predict(deuterated), expected) < 0.02
    assert not filter_notes(shiftfold.predict(deuterated, deuteration=1, isotope_correction=False), "deuteration")
    assert not filter_notes(CLEAN, "deuteration")


@pytest.mark.parametrize(
    ("nucleus", "value", "expected_text"),
    [(CA, 176.2, "carbonyl"), (N, 38.7, "out of range"), (CA, 49.5, "does not fit")],
)
def test_an_outlier_is_flagged_and_does_not_affect_the_prediction(nucleus, value, expected_text):
    misassigned = modify_shifts(lambda ppm: ppm.__setitem__((18, nucleus), value))
    without_value = shiftfold.predict(modify_shifts(lambda ppm: ppm.__setitem__((18, nucleus), np.nan)))
    prediction = shiftfold.predict(misassigned)
    assert any(
        note.residue_id == "19" and expected_text in note.message for note in filter_notes(prediction, "outlier")
    )
    assert prediction.table.ppm[18, nucleus] == value
    assert np.abs(prediction.probabilities - without_value.probabilities).max() < 0.02
    assert np.isfinite(shiftfold.predict(misassigned, outlier_check=False).corrected.ppm[18, nucleus])


@pytest.mark.parametrize(
    ("offset", "expected_text"), [(1, "1 residue towards the N"), (-2, "2 residues towards the C")]
)
def test_a_register_shift_is_detected(offset, expected_text):
    shifted = modify_shifts(lambda ppm: ppm.__setitem__(slice(40, 54), np.roll(ppm, offset, axis=0)[40:54]))
    (note,) = filter_notes(shiftfold.predict(shifted), "register")
    assert expected_text in note.message
    assert 39 <= int(note.residue_id) <= 44
    assert not filter_notes(shiftfold.predict(shifted, register_check=False), "register")
    assert not filter_notes(CLEAN, "register")


@pytest.mark.parametrize(("cb_ppm", "oxidised"), [(41.0, {46}), (27.0, set())])
def test_oxidised_cysteine_is_detected_from_cb(cb_ppm, oxidised):
    mutant = replace(TABLE, sequence=TABLE.sequence[:46] + "C" + TABLE.sequence[47:])
    mutant = modify_shifts(lambda ppm: ppm.__setitem__((46, CB), cb_ppm + CLEAN.offsets_ppm[CB]), mutant)
    prediction = shiftfold.predict(mutant)
    assert prediction.corrected.oxidised == oxidised
    assert abs(prediction.secondary_shifts[46, CB]) < 2
    assert not shiftfold.predict(mutant, oxidation_check=False).corrected.oxidised


def test_a_helix_is_not_taken_for_an_offset_where_cb_is_missing():
    full, sparse = (
        shiftfold.predict(require_shared_path(f"reported/results/helix_{name}.csv")) for name in ("all", "HNCA")
    )
    assert abs(sparse.offsets_ppm[CA]) < 0.3
    assert abs(sparse.ss.count("H") - full.ss.count("H")) <= 5


@pytest.mark.parametrize("offset_ppm", [2.66, -2.66])
def test_a_true_offset_is_found_where_cb_is_missing(offset_ppm):
    sparse = keep_nuclei(TABLE, ["H", "N", "CA"])
    altered = shiftfold.predict(modify_shifts(lambda ppm: ppm[:, CA].__iadd__(offset_ppm), sparse))
    assert altered.offsets_ppm[CA] - CLEAN.offsets_ppm[CA] == pytest.approx(offset_ppm, abs=0.4)
    assert compute_mean_difference(altered, shiftfold.predict(sparse)) < 0.03
    assert "CB" not in filter_notes(altered, "referencing")[0].message


def test_an_offset_that_could_be_structure_is_reported_before_it_is_subtracted():
    segment = keep_nuclei(TABLE, ["CA"]).select_residues(range(10, 40))
    predictions = [
        shiftfold.predict(replace(segment, ppm=segment.ppm + offset_ppm)) for offset_ppm in np.arange(0, 6, 0.25)
    ]
    first_unconfirmed = next(prediction for prediction in predictions if filter_notes(prediction, "referencing_doubt"))
    assert abs(first_unconfirmed.offsets_ppm[CA]) < 0.5
    assert not filter_notes(predictions[0], "referencing_doubt")
    assert predictions[-1].offsets_ppm[CA] > 4


@pytest.mark.parametrize(
    ("nucleus", "compute_wrong_shifts"),
    [
        (C, lambda ppm: ppm[:, CA]),
        (CB, lambda ppm: ppm[:, CA]),
        (H, lambda ppm: ppm[:, HA]),
        (N, lambda ppm: ppm[:, N] - 100),
        (CB, lambda ppm: ppm[:, CB] + 12),
    ],
)
def test_a_nucleus_that_no_offset_explains_is_excluded(nucleus, compute_wrong_shifts):
    prediction = shiftfold.predict(
        modify_shifts(lambda ppm: ppm[:, nucleus].__setitem__(..., compute_wrong_shifts(ppm)))
    )
    assert len(filter_notes(prediction, "misfiled_nucleus")) == 1
    assert np.isnan(prediction.corrected.ppm[:, nucleus]).all()
    assert np.abs(prediction.offsets_ppm).max() < np.abs(CLEAN.offsets_ppm).max() + 0.3
    assert compute_mean_difference(prediction, CLEAN) < 0.04


def test_no_impossible_offset_is_subtracted_with_the_outlier_check_off():
    mislabelled = modify_shifts(lambda ppm: ppm[:, C].__setitem__(..., ppm[:, CA]))
    assert abs(shiftfold.predict(mislabelled, outlier_check=False).offsets_ppm[C]) < 1


def test_side_chains_take_their_elements_offset():
    side_chains = {"CG": np.full(len(TABLE), 30.0), "HG2": np.full(len(TABLE), 2.0)}
    altered = replace(TABLE, ppm=TABLE.ppm + np.array([0.5, 0.5, 0, 2.66, 2.66, 2.66]), side_chain_ppm=side_chains)
    prediction = shiftfold.predict(altered)
    assert prediction.corrected.side_chain_ppm["CG"] == pytest.approx(30 - 2.66, abs=0.4)
    assert prediction.corrected.side_chain_ppm["HG2"] == pytest.approx(2 - 0.5, abs=0.1)
    assert (prediction.table.side_chain_ppm["CG"] == 30).all()


def test_the_network_runs_less_than_twice_per_chain_and_never_for_pci(monkeypatch):
    tables = [record.shift_table for record in load_records(require_shared_path("data"), "valid")[:40]]
    passes, run_network = [], fusion_network.run_network
    monkeypatch.setattr(fusion_network, "run_network", lambda *inputs: passes.append(1) or run_network(*inputs))
    shiftfold.predict(tables[0], method="pci")
    assert not passes
    for table in tables:
        shiftfold.predict(table)
    assert len(tables) <= len(passes) < 2 * len(tables)


def test_the_alpha_carbon_of_a_cysteine_in_an_unknown_state_has_no_secondary_shift():
    def set_oxidised_ca_only(ppm):
        ppm[46, [CA, CB]] = 52.5, np.nan

    mutant = modify_shifts(
        set_oxidised_ca_only, replace(TABLE, sequence=TABLE.sequence[:46] + "C" + TABLE.sequence[47:])
    )
    unknown = shiftfold.predict(mutant)
    assert np.isnan(unknown.secondary_shifts[46, CA])
    assert np.isfinite(unknown.secondary_shifts[46, N])
    assert "C47" in filter_notes(unknown, "unknown_oxidation")[0].message

    bonded = shiftfold.predict(replace(mutant, oxidised=frozenset({46})))
    reduced = shiftfold.predict(replace(mutant, reduced=frozenset({46})))
    assert reduced.secondary_shifts[46, CA] < -5 < -3 < bonded.secondary_shifts[46, CA]
    unchecked = shiftfold.predict(mutant, oxidation_check=False)
    assert unchecked.secondary_shifts[46, CA] == pytest.approx(reduced.secondary_shifts[46, CA])
