"""The results of the default method, through the library."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from support import load_example, require_module, require_shared_path

import shiftfold
from shiftfold.core.constants.nuclei import CA, CB, H
from shiftfold.core.data.table import AMINO_ACIDS, has_nearby_shifts
from shiftfold.core.data.torsions import MixtureComponents, Torsions
from shiftfold.core.inference.model_weights import ModelWeights
from shiftfold.core.methods import SequenceFeatures
from shiftfold.core.preprocessing.random_coil import compute_random_coil

TABLE = load_example()
LINKER = "GSHMDSEKPTDAEHSGNEQKDRASETPDEKAQESHGDNTEKSPAEDQRSGTEDKAHS"


def test_the_example_has_its_known_helices_and_strands():
    ss = shiftfold.predict(TABLE).ss
    assert {*ss[14:22], *ss[44:50]} == {"H"}
    assert {*ss[31:35], *ss[68:73]} == {"E"}


@given(st.text(AMINO_ACIDS + "X", min_size=1, max_size=40), st.integers(0, 2**32), st.floats(0, 1), st.floats(0, 50))
@example("C", 5, 0.5, 17.0)  # only the CA of a cysteine of unknown oxidation, which has no secondary shift
def test_any_chain_with_any_shifts_gives_a_valid_prediction(sequence, seed, missing_fraction, noise):
    rng = np.random.default_rng(seed)
    ppm = np.array([8, 4.3, 120, 56, 35, 176]) + noise * rng.standard_normal((len(sequence), 6))
    ppm[rng.random(ppm.shape) < missing_fraction] = np.nan
    prediction = shiftfold.predict(shiftfold.ShiftTable.from_sequence(sequence, ppm))
    torsions = prediction.torsions
    for probabilities in (
        prediction.probabilities,
        prediction.p_dssp8,
        torsions.p_abego,
        torsions.density().sum(axis=1),
    ):
        assert probabilities.sum(axis=1) == pytest.approx(np.ones(len(sequence)), abs=1e-4)
    assert np.isfinite(prediction.offsets_ppm).all()
    assert np.isnan([torsions.phi[0], torsions.dphi[0], torsions.psi[-1], torsions.dpsi[-1]]).all()
    assert (np.abs(torsions.phi[1:]) <= 180).all()
    has_secondary_shifts = has_nearby_shifts(prediction.secondary_shifts)
    assert prediction.from_shifts[has_secondary_shifts].all()
    assert (np.isfinite(prediction.s2) == has_secondary_shifts).all()
    assert (np.isfinite(prediction.annotations["propensity_error"]) == has_secondary_shifts).all()
    assert np.isnan(prediction.propensity[~prediction.from_shifts]).all()


def test_a_gap_is_marked_and_less_certain_but_not_flexible():
    ppm = TABLE.ppm.copy()
    ppm[28:40] = np.nan
    complete, gapped = shiftfold.predict(TABLE), shiftfold.predict(replace(TABLE, ppm=ppm))
    assert np.flatnonzero(~gapped.from_shifts).tolist() == list(range(29, 39))
    assert np.isnan(gapped.s2[29:39]).all()
    assert set(gapped.torsions.classes[29:39]) == {"None"}
    assert gapped.torsions.dphi[29:39].mean() > complete.torsions.dphi[29:39].mean()


def test_a_bimodal_distribution_gets_class_warn_and_an_estimate_at_one_mode():
    components = MixtureComponents(np.array([[-63.0, -42], [-120, 175], [-120, -175]]), np.full((3, 2), 50.0))
    weights = np.array([[1, 0, 0], [0.55, 0.45, 0], [0, 0.5, 0.5], [1, 0, 0], [1, 0, 0]])
    torsions = Torsions.from_weights(weights, components, np.ones(5, bool), np.array([1, 1, 1, 0.4, 1]))
    assert torsions.classes == ("None", "Warn", "Strong", "Dyn", "None")
    assert (torsions.phi[1], torsions.psi[1]) == pytest.approx((-63, -42), abs=1)
    assert abs(torsions.psi[2]) > 178
    assert torsions.dphi[3] == pytest.approx(np.degrees(50**-0.5), rel=0.1)


def test_ubiquitin_has_its_turns_and_positive_phi():
    prediction = shiftfold.predict(shiftfold.read(require_shared_path("samples/rosetta/ubq/1d3z.tab"))[0])
    assert prediction.turn[7:9] == ("I", "I")
    assert prediction.turn[45:47] == ("I'", "I'")
    assert "ABEGO"[prediction.torsions.p_abego[34].argmax()] == "G"


@pytest.mark.parametrize(
    ("shifts", "result"), [("ubq/1d3z.tab", "ubq/1d3z.pred.tab"), ("talosn/cs.talos", "talosn/pred.tab")]
)
def test_s2_follows_that_of_talos(shifts, result):
    prediction = shiftfold.predict(shiftfold.read(require_shared_path(f"samples/rosetta/{shifts}"))[0])
    rows = [line.split() for line in require_shared_path(f"samples/rosetta/{result}").read_text().splitlines()]
    pairs = [
        (float(row[7]), prediction.s2[int(row[0]) - 1])
        for row in rows
        if row and row[0].isdigit() and float(row[7]) > 0
    ]
    assert np.corrcoef(np.transpose(pairs))[0, 1] >= 0.85


def test_the_random_coil_follows_neighbours_ph_and_temperature():
    def compute_coil_shifts(sequence, ph=7, temperature=298):
        return compute_random_coil(sequence, shiftfold.Sample(ph=ph, temperature=temperature))[3]

    assert compute_coil_shifts("GGGAPGG")[CA] - compute_coil_shifts("GGGAGGG")[CA] == pytest.approx(-2.3, abs=0.1)
    assert compute_coil_shifts("GGGDGGG", ph=1)[CB] - compute_coil_shifts("GGGDGGG")[CB] == pytest.approx(
        -3.0, abs=0.05
    )
    assert compute_coil_shifts("GGGAGGG", temperature=278)[H] - compute_coil_shifts("GGGAGGG")[H] == pytest.approx(
        0.18, abs=0.01
    )


@pytest.mark.parametrize(("ph", "temperature"), [(3, 278), (3, 310), (7, 278), (7, 310)])
def test_a_pure_coil_has_no_propensity(ph, temperature):
    ppm = compute_random_coil(LINKER, shiftfold.Sample(ph=ph, temperature=temperature))
    prediction = shiftfold.predict(shiftfold.ShiftTable.from_sequence(LINKER, ppm), ph=ph, temperature=temperature)
    assert np.abs(prediction.propensity).max() < 0.05
    assert set(prediction.ss) == {"C"}
    assert not any(note.code == "assumed_conditions" for note in prediction.notes)


@pytest.mark.parametrize("population", [0.1, 0.2, 0.4])
def test_the_population_of_a_transient_helix_is_recovered(population):
    ppm = compute_random_coil(LINKER, shiftfold.Sample())
    ppm[12:22] += population * shiftfold.predict(TABLE).secondary_shifts[13:23]
    prediction = shiftfold.predict(shiftfold.ShiftTable.from_sequence(LINKER, ppm))
    assert prediction.propensity[14:20].mean() == pytest.approx(population, abs=0.07)
    assert any(note.code == "assumed_conditions" for note in prediction.notes)


def test_sequence_features_help_sparse_data_and_do_not_override_complete_data():
    full = shiftfold.predict(TABLE)
    unassigned_table = shiftfold.ShiftTable.from_sequence(TABLE.sequence)
    with_features = shiftfold.predict(unassigned_table, knowledge=SequenceFeatures(psipred=full.probabilities))
    errors = [
        np.abs(prediction.probabilities - full.probabilities).mean()
        for prediction in (with_features, shiftfold.predict(unassigned_table))
    ]
    assert errors[0] < errors[1] / 1.5
    assert with_features.p_dssp8[:, :3].sum(axis=1) == pytest.approx(with_features.probabilities[:, 0])

    with_wrong_features = shiftfold.predict(
        TABLE, knowledge=SequenceFeatures(psipred=np.tile([0.9, 0.05, 0.05], (len(TABLE), 1)))
    )
    assert np.mean(np.array(list(with_wrong_features.ss)) == list(full.ss)) > 0.9


def test_the_language_model_changes_a_prediction_from_sequence():
    require_module("transformers", 'pip install ".[language-model]"')
    from shiftfold.core.methods.fusion.language_model import MODELS, embed_sequence, predict_state_probabilities

    unassigned_table = shiftfold.ShiftTable.from_sequence(TABLE.sequence)
    with_features = shiftfold.predict(unassigned_table, language_model_path=MODELS[0])
    assert set(with_features.ss[14:22]) == {"H"}
    assert np.abs(with_features.probabilities - shiftfold.predict(unassigned_table).probabilities).max() > 0.02
    assert predict_state_probabilities(ModelWeights(), embed_sequence(TABLE.sequence * 15, MODELS[0])).shape == (
        15 * len(TABLE),
        3,
    )


def test_a_language_model_that_cannot_be_loaded_is_a_clear_error(tmp_path):
    with pytest.raises(shiftfold.InputError, match="language_model_path"):
        shiftfold.predict(TABLE, language_model_path=str(tmp_path))
