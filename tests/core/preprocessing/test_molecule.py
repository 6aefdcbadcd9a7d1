"""Deuteration, chirality and ligands follow from the data."""

from dataclasses import replace

import numpy as np
import pytest
from support import load_example, require_shared_path, run_shiftfold

import shiftfold
from shiftfold.adapters.writers.provenance import get_origins
from shiftfold.core.analysis.restraints import derive_dihedral_restraints
from shiftfold.core.constants.nuclei import CA, NUCLEI
from shiftfold.core.data.table import D_AMINO_ACIDS, RESIDUE_NAMES
from shiftfold.core.preprocessing.isotopes import get_isotope_shifts
from shiftfold.training.evaluation.context import keep_nuclei

WITHOUT_HA = ("H", "N", "CA", "CB", "C")
WITHOUT_PROTONS = ("N", "CA", "CB", "C")
D_INDEX = 27  # in the example's first helix
D_NAME = next(name for name, letter in D_AMINO_ACIDS.items() if letter == load_example().sequence[D_INDEX])
STAR_TAGS = ("Entity_assembly_ID", "Comp_index_ID", "Comp_ID", "Auth_comp_ID", "Atom_ID", "Val")


def build_sample(nuclei, deuteration, candidates=()):
    table = keep_nuclei(load_example(), nuclei)
    return replace(
        table, ppm=table.ppm + deuteration * get_isotope_shifts(table.sequence), deuteration_candidates=candidates
    )


def write_star(path, *, d_name=None, d_author_name=None, extra_rows=()):
    """Write the example as a bare NMR-STAR loop, with other names for the residue at D_INDEX."""
    table, rows = load_example(), []
    for index, nucleus in np.argwhere(np.isfinite(table.ppm)):
        name = RESIDUE_NAMES[table.sequence[index]]
        names = (d_name or name, d_author_name or name) if index == D_INDEX else (name, name)
        rows.append(f"1 {index + 1} {' '.join(names)} {NUCLEI[nucleus]} {table.ppm[index, nucleus]:.3f}")
    path.write_text(
        "\n".join(["loop_", *(f"_Atom_chem_shift.{tag}" for tag in STAR_TAGS), *rows, *extra_rows, "stop_\n"])
    )
    return path


@pytest.mark.parametrize("nuclei", [WITHOUT_HA, WITHOUT_PROTONS])
@pytest.mark.parametrize("deuteration", [0.0, 0.9])
def test_the_carbons_decide_between_samples(nuclei, deuteration):
    prediction = shiftfold.predict(build_sample(nuclei, deuteration, (0.0, 0.9)))
    assert prediction.corrected.sample.deuteration == deuteration
    assert get_origins(prediction)["deuteration"] == "shifts"
    (note,) = (note for note in prediction.notes if note.code == "deuteration")
    assert "a guess" in note.message


@pytest.mark.parametrize(("nuclei", "expected"), [(WITHOUT_HA, 1.0), (WITHOUT_PROTONS, None)])
def test_unstated_deuteration_needs_amide_protons(nuclei, expected):
    assert shiftfold.predict(build_sample(nuclei, 1.0)).corrected.sample.deuteration == expected


def test_a_written_file_keeps_the_candidate_levels(tmp_path):
    shiftfold.write(build_sample(WITHOUT_HA, 0.0, (0.0, 0.9)), tmp_path / "shifts.tab")
    assert shiftfold.read(tmp_path / "shifts.tab")[0].deuteration_candidates == (0.0, 0.9)


@pytest.mark.parametrize("entry", [25788, 25642])
def test_deposited_solid_state_samples_are_protonated(entry):
    predictions = shiftfold.predict(shiftfold.read(require_shared_path(f"faults/results/bmr{entry}.str.gz")))
    assert predictions
    for prediction in predictions:
        assert prediction.corrected.sample.deuteration == 0
        assert abs(prediction.offsets_ppm[CA]) < 0.3


@pytest.mark.parametrize("sequence", [None, load_example().sequence])
@pytest.mark.parametrize(
    "names",
    [{"d_name": D_NAME}, {"d_author_name": D_NAME}, {"d_name": f"D-{RESIDUE_NAMES[D_AMINO_ACIDS[D_NAME]].title()}"}],
)
def test_a_d_residue_gets_no_angle_and_no_restraint(tmp_path, names, sequence):
    (table,) = shiftfold.read(write_star(tmp_path / "shifts.str", **names), sequence=sequence)
    assert np.flatnonzero(table.is_d_residue).tolist() == [D_INDEX]
    prediction = shiftfold.predict(table, restrain_also=str(D_INDEX + 1))
    assert D_INDEX not in {dihedral.position for dihedral in derive_dihedral_restraints(prediction)}
    assert prediction.torsions.classes[D_INDEX] == "None"
    assert np.isnan(prediction.torsions.phi[D_INDEX])
    assert prediction.p_abego[D_INDEX, :2].sum() < 0.2


@pytest.mark.parametrize("suffix", ["tab", "str", "nef", "csv"])
def test_a_d_residue_survives_conversion(tmp_path, suffix):
    (table,) = shiftfold.read(write_star(tmp_path / "shifts.str", d_name=D_NAME))
    shiftfold.write(table, tmp_path / f"converted.{suffix}")
    assert shiftfold.read(tmp_path / f"converted.{suffix}")[0].modified == {D_INDEX: D_NAME}


def test_rosetta_rejects_a_d_residue(tmp_path):
    result = run_shiftfold(
        "rosetta", write_star(tmp_path / "shifts.str", d_name=D_NAME), "-o", tmp_path / "kit", status=1
    )
    assert "D-amino" in result.stderr
    assert not list(tmp_path.glob("kit/query.*"))


def test_a_deposited_chirality_conflict_is_reported():
    (table,) = shiftfold.read(require_shared_path("faults/results/bmr30432.str.gz"))
    assert [note.residue_id for note in table.notes if note.code == "chirality_conflict"] == ["10"]


@pytest.mark.parametrize("location", ["2 1", "1 200"])
def test_a_ligand_is_left_out(tmp_path, location):
    (table,) = shiftfold.read(write_star(tmp_path / "shifts.str", extra_rows=[f"{location} HEC HEC HA 5.2"]))
    assert table.sequence == load_example().sequence
    assert {"left_out", "outside_sequence"} & {note.code for note in table.notes}


def test_a_deposited_haem_is_not_a_chain():
    assert len(shiftfold.read(require_shared_path("faults/results/bmr25908.str.gz"))) == 1
