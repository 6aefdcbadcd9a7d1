"""`shiftfold.fold`: how it treats restraints, templates, copies and poor data."""

from dataclasses import replace

import numpy as np
import pytest
from fold_samples import format_distances, get_alpha_carbons, make_fragment
from scipy.spatial.distance import cdist
from support import ROOT, load_example, require_module, require_shared_path

import shiftfold
from shiftfold import InputError, ShiftTable
from shiftfold.adapters.readers.structure import read_ensemble
from shiftfold.core.geometry.superposition import compute_tm_score
from shiftfold.core.methods.fusion.language_model import MODELS

TAIL = "GSSGSGSSGG"


def list_contacts(ensemble, residue_count):
    """Return restraint rows for the first model's long-range HA pairs within 5.5 angstroms."""
    atoms = ensemble.table.find_atoms("HA")[:residue_count]
    distances = cdist(*[ensemble.get_coordinates(atoms)[0]] * 2)
    pairs = np.argwhere(np.triu(distances < 5.5, 5)).tolist()
    return [(first + 1, "HA", second + 1, "HA", round(distances[first, second] + 0.5, 1)) for first, second in pairs]


@pytest.fixture(scope="module")
def reference(tmp_path_factory):
    """The example's fold from shifts, which serves as the true structure."""
    directory = tmp_path_factory.mktemp("reference")
    return shiftfold.fold(load_example(), models=1, output=directory), directory / "ensemble.pdb"


@pytest.fixture(scope="module")
def contacts(reference):
    return list_contacts(reference[0].ensemble, 76)


def compute_similarity(result, expected_ensemble, core=slice(10, 74)):
    return compute_tm_score(get_alpha_carbons(result.ensemble)[core], get_alpha_carbons(expected_ensemble)[core])


def test_false_restraint_is_named_and_not_obeyed(reference, contacts, tmp_path):
    alpha_carbons = get_alpha_carbons(reference[0].ensemble)
    farthest = 20 + int(np.linalg.norm(alpha_carbons[20:72] - alpha_carbons[13], axis=1).argmax())
    (tmp_path / "noes.csv").write_text(format_distances([(14, "CA", farthest + 1, "CA", 5.0), *contacts]))
    result = shiftfold.fold(load_example(), restraints=tmp_path / "noes.csv", models=2)
    assert [item.restraint.line for item in result.rejected_restraints] == [2]
    assert "noes.csv:2: A 14 PHE CA" in repr(result)
    assert np.linalg.norm(np.subtract(*get_alpha_carbons(result.ensemble)[[13, farthest]])) > 15
    assert len(result.restraints.distances) == len(contacts)


def test_noes_overrule_a_wrong_template(reference, contacts):
    template = ROOT / "examples/models/model_3.pdb"
    assert compute_similarity(reference[0], read_ensemble(template)) < 0.5
    restraints = [("noes.csv", format_distances(contacts))]
    result = shiftfold.fold(load_example(), restraints=restraints, template=template, models=1)
    assert compute_similarity(result, reference[0].ensemble) > 0.6
    assert "departs from the template" in repr(result)


def test_right_template_gives_the_fold_that_the_sequence_alone_does_not(reference):
    table = ShiftTable.from_sequence(load_example().sequence)
    plain, guided = (shiftfold.fold(table, template=template, models=1) for template in (None, reference[1]))
    assert compute_similarity(plain, reference[0].ensemble) < 0.5
    assert compute_similarity(guided, reference[0].ensemble) > 0.7
    assert guided.verdict != "reliable"
    assert guided.expected_tm_score < plain.expected_tm_score + 0.05
    assert "Assign the backbone" in repr(guided)


def test_ubiquitin_has_its_true_fold_with_few_noes(ubiquitin_prediction, pdb_path):
    true_ensemble = read_ensemble(pdb_path)
    restraints = [("noes.csv", format_distances(list_contacts(true_ensemble, 76)[::2]))]
    result = shiftfold.fold(ubiquitin_prediction, restraints=restraints, models=1)
    assert compute_similarity(result, true_ensemble, slice(0, 71)) > 0.65
    assert result.stereochemistry.clashes_per_100_residues[0] < 3


@pytest.fixture(scope="module")
def tailed_fold():
    fragment = make_fragment()
    ppm = np.vstack([fragment.ppm, np.full((len(TAIL), 6), np.nan)])
    return shiftfold.fold(ShiftTable.from_sequence(fragment.sequence + TAIL, ppm), models=4)


def test_tail_is_present_spread_and_marked_low(tailed_fold):
    frame = tailed_fold.to_frame()
    tail, helix = frame[-5:], frame[4:12]
    assert len(frame) == 50
    assert not tail.ordered.any()
    assert tail.confidence.max() < min(50, helix.confidence.min())
    assert tail.rmsf.mean() > 2 * helix.rmsf.mean()


def test_another_seed_gives_other_models(tailed_fold):
    other = shiftfold.fold(tailed_fold.prediction, models=1, seed=1)
    assert not np.allclose(other.ensemble.coordinates[0], tailed_fold.ensemble.coordinates[0], atol=0.5)


def test_random_coil_shifts_give_no_fold_and_no_score():
    table = make_fragment()
    prediction = shiftfold.predict(table)
    result = shiftfold.fold(replace(table, ppm=prediction.corrected.ppm - prediction.secondary_shifts), models=2)
    assert result.verdict == "unreliable"
    assert result.reported_tm_score is None
    assert "TM-score" not in repr(result)
    assert result.confidence.max() < 50


def test_real_disordered_protein_is_not_reliable():
    [table] = shiftfold.read(require_shared_path("inputs/star3_bmr15398_idp.str"))
    assert shiftfold.fold(table, models=1).verdict != "reliable"


def test_shuffled_assignments_are_unreliable():
    table = load_example()
    result = shiftfold.fold(replace(table, ppm=np.random.default_rng(0).permutation(table.ppm)), models=1)
    assert result.verdict == "unreliable"
    assert "Check the sequence" in repr(result)


def test_two_copies_share_a_distance_that_names_no_chain(tmp_path):
    restraints = [("noes.csv", format_distances([(205, "HA", 236, "HA", 5.0)]))]
    result = shiftfold.fold(make_fragment(), restraints=restraints, copies=2, models=1, output=tmp_path)
    assert list(result.ensemble.table.protein_chains) == ["A", "B"]
    assert [second.chain for _, second in result.restraints.distances[0].pairs] == ["A", "B"]
    assert result.verdict != "reliable"
    assert shiftfold.read(tmp_path / "fold.nef")[0].copies == 2


def test_one_copy_of_a_declared_dimer_gets_no_distance_that_may_join_the_copies():
    restraints = [("noes.csv", format_distances([(205, "HA", 236, "HA", 5.0), (205, "HA", 206, "H", 4.0)]))]
    result = shiftfold.fold(make_fragment(copies=2), restraints=restraints, copies=1, models=1)
    assert list(result.ensemble.table.protein_chains) == ["A"]
    assert [item.upper for item in result.restraints.distances] == [4.0]
    assert "omitted_chains" in [note.code for note in result.notes]


def test_dihedral_restraint_that_contradicts_the_shifts_is_named():
    result = shiftfold.fold(make_fragment(), restraints=[("angles.aco", "208 GLU PSI 120 160\n")], models=1)
    assert "The shifts contradict the dihedral restraints on E208 PSI" in repr(result)


def test_language_model_changes_the_predicted_contacts(tailed_fold):
    require_module("transformers", 'pip install ".[language-model]"')
    result = shiftfold.fold(tailed_fold.table, language_model_path=MODELS[0], models=1)
    assert result.language_model_name == MODELS[0]
    assert not np.allclose(result.contact_probabilities, tailed_fold.contact_probabilities, atol=0.01)
    assert "Add --language-model" not in repr(result)


def test_progress_callback_can_cancel(tmp_path):
    fractions = []

    def cancel_at_a_fifth(_description, fraction):
        fractions.append(fraction)
        if fraction > 0.2:
            raise TimeoutError

    with pytest.raises(TimeoutError):
        shiftfold.fold(make_fragment(), on_progress=cancel_at_a_fifth, output=tmp_path / "out")
    assert fractions == sorted(fractions)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("table", "keywords", "code"),
    [
        (make_fragment(stop=25), {}, "cannot_fold"),
        (make_fragment(copies=3), {}, "cannot_fold"),
        (make_fragment(sequence="X" * 20 + "A" * 20), {}, "cannot_fold"),
        (make_fragment(), {"template": "missing.pdb"}, "bad_structure"),
        (make_fragment(), {"restraints": "missing.upl"}, "unreadable"),
        (make_fragment(), {"output": ROOT / "README.md"}, "unwritable"),
    ],
)
def test_unsupported_input_is_refused_before_the_first_step(table, keywords, code):
    with pytest.raises(InputError) as raised:
        shiftfold.fold(table, on_progress=lambda *step: pytest.fail(str(step)), **keywords)
    assert raised.value.code == code
