"""Real silent files of both forms, through `shiftfold.rank`."""

import base64
import re

import gemmi
import numpy as np
import pytest
import support
from hypothesis import given, settings
from hypothesis import strategies as st

import shiftfold
from shiftfold.adapters.readers.models import read_candidates
from shiftfold.adapters.readers.streaming import ModelText
from shiftfold.adapters.readers.structure import read_chains
from shiftfold.core.data.torsions import wrap_degrees
from shiftfold.core.geometry.superposition import compute_rmsd

FORMS = ("torsions.out", "binary.out")


def get_sample_path(name):
    return support.require_shared_path(f"samples/fragments/gmr137/{name}")


def read_first_model(form):
    return get_sample_path(form).read_text().split("\nSEQUENCE:")[0] + "\n"


def rank_text(prediction, text):
    return shiftfold.rank(prediction, ModelText("run.out", text))


def get_scores(ranking):
    return {model.name: model.score for model in ranking.models}


@pytest.fixture(scope="module")
def gmr137_prediction():
    return shiftfold.predict(shiftfold.read(get_sample_path("shifts.tab"))[0])


@pytest.mark.parametrize("form", FORMS)
def test_names_energies_and_coordinates_are_rosettas_own(form, gmr137_prediction):
    rows = [line.split() for line in get_sample_path(form).read_text().splitlines() if line.startswith("SCORE:")]
    stated = {row[-1]: dict(zip(header, row, strict=True)) for header, row in zip(rows[::2], rows[1::2], strict=True)}
    ranking = shiftfold.rank(gmr137_prediction, get_sample_path(form))
    assert {m.name: m.energy for m in ranking.models} == {tag: float(row["score"]) for tag, row in stated.items()}
    assert ranking.convergence.converged == ranking.convergence_by_energy.converged == (form == "binary.out")

    native = read_chains(get_sample_path("native.pdb"))[0].backbone[0, :66, 1]
    for model in read_candidates([get_sample_path(form)]):
        distance = compute_rmsd(model.chains[0].alpha_carbons, native)
        assert distance == pytest.approx(float(stated[model.tag]["rms"]), abs=0.5)


@pytest.mark.parametrize("form", FORMS)
def test_the_written_model_has_the_same_angles_and_sound_bonds(form, gmr137_prediction):
    ranking = rank_text(gmr137_prediction, read_first_model(form))
    (written,) = read_chains(ModelText("best", ranking.to_pdb()))
    (given_chain,) = ranking.best[0].candidate.chains
    assert written.is_linked[0, 1:].all()
    assert written.backbone[0, :, 1] == pytest.approx(given_chain.alpha_carbons, abs=0.01)
    differences = np.abs(wrap_degrees(written.dihedrals[0] - given_chain.dihedrals))
    assert np.nanmax(differences) < 3
    assert np.isfinite(differences[:, 3]).any() == (form == "binary.out")
    assert shiftfold.compare(gmr137_prediction, ModelText("best", ranking.to_pdb())).agrees.mean() > 0.7


def test_side_chain_atoms_have_their_right_names(gmr137_prediction):
    written = gemmi.read_pdb_string(rank_text(gmr137_prediction, read_first_model("binary.out")).to_pdb())[0][0]
    native = gemmi.read_structure(str(get_sample_path("native.pdb")))[0][0]

    def find_bonds(residue):
        atoms = [atom for atom in residue if not atom.is_hydrogen() and atom.name != "OXT"]
        return {(one.name, other.name) for one in atoms for other in atoms if one.pos.dist(other.pos) < 1.95}

    for ours, theirs in zip(written, native[:66], strict=True):
        assert ours.name == "MET" or find_bonds(ours) >= find_bonds(theirs)  # the crystal's SD is called S


def test_the_written_model_has_the_users_numbers():
    (table,) = shiftfold.read(get_sample_path("shifts.tab"))
    prediction = shiftfold.predict(shiftfold.ShiftTable.from_sequence(table.sequence, table.ppm, first_residue=301))
    (written,) = read_chains(ModelText("best", rank_text(prediction, read_first_model("binary.out")).to_pdb()))
    assert written.residue_ids == prediction.table.residue_ids


def convert_to_centroid(line):
    """Without chi angles, or with only seven atoms."""
    packed, *rest = line.split()
    if packed.isdigit():
        return " ".join([packed, *rest[:7], rest[-1]])
    return f"{packed[: 1 + 16 * 7]} {rest[0]}" if len(rest) == 1 and len(packed) > 100 else line


@pytest.mark.parametrize("form", FORMS)
def test_a_centroid_model_has_a_backbone_and_no_rotamers(form):
    text = read_first_model(form)
    centroid = "\n".join(map(convert_to_centroid, text.splitlines()))
    full, bare = (
        model.chains[0].dihedrals for model in read_candidates([ModelText("a", text), ModelText("b", centroid)])
    )
    assert bare[:, :3] == pytest.approx(full[:, :3], nan_ok=True)
    assert np.isnan(bare[:, 3]).all()
    assert np.isnan(full[:, 3]).tolist() == [letter in "GAP" for letter in text.split()[1]]


def test_omega_is_the_bond_after_the_residue():
    text = re.sub(r"(\n   8 . +\S+ +\S+ +)\S+", r"\g<1>2.000", read_first_model("torsions.out"))
    (model,) = read_candidates([ModelText("run.out", text)])
    assert np.flatnonzero(np.abs(model.chains[0].dihedrals[:, 2]) < 90).tolist() == [8]


def test_chains_end_where_the_file_says():
    text = read_first_model("torsions.out").replace("REMARK", "CHAIN_ENDINGS 30 S_00988\nREMARK")
    (model,) = read_candidates([ModelText("run.out", text)])
    assert [(chain.name, len(chain.sequence)) for chain in model.chains] == [("A", 30), ("B", 36)]
    assert np.isnan(model.chains[0].dihedrals[-1, 1])
    assert np.isnan(model.chains[1].dihedrals[0, [0, 2]]).all()


def test_joined_files_with_one_header_or_many_and_any_line_end(gmr137_prediction):
    text, binary = (get_sample_path(form).read_text() for form in FORMS)
    expected = get_scores(rank_text(gmr137_prediction, text)) | get_scores(rank_text(gmr137_prediction, binary))
    assert get_scores(rank_text(gmr137_prediction, (binary + text).replace("\n", "\r\n"))) == expected

    sequence, header, *_ = text.splitlines(keepends=True)
    one_header = sequence + header + text.replace(sequence, "").replace(header, "")
    assert get_scores(rank_text(gmr137_prediction, one_header)) == get_scores(rank_text(gmr137_prediction, text))

    names = [model.name for model in rank_text(gmr137_prediction, 2 * read_first_model("torsions.out")).models]
    assert names == ["S_00988", "S_00988 (2)"]


@pytest.mark.parametrize("form", FORMS)
def test_a_cut_model_and_another_protein_spoil_no_other(form, gmr137_prediction):
    model = read_first_model(form)
    sequence = model.split()[1]
    other_protein = re.sub("ANNOTATED.*\n", "", model).replace(sequence, "W" * len(sequence))
    ranking = rank_text(gmr137_prediction, model[: len(model) // 2] + model + other_protein + model + model[:-200])
    assert list(get_scores(ranking).values()) == 2 * list(get_scores(rank_text(gmr137_prediction, model)).values())
    assert [error.code for error in ranking.refused] == ["bad_model", "no_match", "bad_model"]
    assert re.match(r"run.out:3: model \S+ is truncated", str(ranking.refused[0]))


def test_a_score_file_is_named_as_that(gmr137_prediction):
    text = "".join(
        line for line in get_sample_path("torsions.out").read_text().splitlines(True) if line.startswith("SCORE")
    )
    with pytest.raises(shiftfold.InputError, match="no coordinates"):
        rank_text(gmr137_prediction, text)


def test_rosettas_pdb_files_give_their_energies(gmr137_prediction):
    table = "#BEGIN_POSE_ENERGIES_TABLE a.pdb\nlabel fa_atr total\nweights 1 NA\npose -300.1 {}\nMET_1 -2 -1\n"
    atoms = "".join(
        line for line in get_sample_path("native.pdb").read_text().splitlines(True) if line.startswith("ATOM")
    )
    ranking = rank_text(gmr137_prediction, atoms + table.format(-120.5) + atoms + table.format(-131))
    assert [model.energy for model in ranking.models] == [-131, -120.5]


@settings(max_examples=60)
@given(st.sampled_from(FORMS), st.floats(0, 1), st.integers(0, 30), st.text("A/+9 .-\nn", max_size=16))
def test_a_damaged_model_is_ranked_or_refused(gmr137_prediction, form, place, removed, added):
    model = read_first_model(form)
    start = len("SEQUENCE:") + int(place * len(model))
    ranking = rank_text(gmr137_prediction, model[:start] + added + model[start + removed :] + model)
    assert np.isfinite([model.score for model in ranking.models]).all()
    assert get_scores(rank_text(gmr137_prediction, model)).popitem()[1] in get_scores(ranking).values()


@pytest.mark.parametrize("dtype", ["<f4", ">f4"])
def test_binary_coordinates_in_either_byte_order(dtype):
    points = np.random.default_rng(0).uniform(-20, 20, (3, 4, 3)).astype(dtype)
    lines = [f"L{base64.b64encode(atoms.tobytes()[::-1])[::-1].decode()} S_1" for atoms in points]
    text = "\n".join(["SEQUENCE: GGG", "SCORE: score description", "SCORE: -1.0 S_1", *lines, ""])
    (model,) = read_candidates([ModelText("run.out", text)])
    np.testing.assert_allclose(model.chains[0].alpha_carbons, points[:, 1])
