from dataclasses import replace

import numpy as np
import pytest

from shiftfold.adapters.readers.structure import read_ensemble
from shiftfold.core.constants.residues import RESIDUES
from shiftfold.core.data.ensemble import AtomTable, Ensemble, Residue
from shiftfold.core.geometry.hydrogens import add_hydrogens


def build_ensemble(residue, atom_names):
    table = AtomTable.from_atom_names([residue], [atom_names])
    coordinates = np.random.default_rng(0).normal(size=(1, len(table), 3)) / 3
    return Ensemble(table, coordinates, np.zeros((1, len(table))))


def get_atom(ensemble, residue_index, name):
    return ensemble.get_coordinates(np.array([ensemble.table.find_atom(residue_index, name)]))[0, 0]


def test_added_hydrogens_are_where_the_deposited_ones_were(pdb_path, ubiquitin_structure, save_structure):
    deposited = read_ensemble(pdb_path)
    ubiquitin_structure.remove_hydrogens()
    rebuilt = add_hydrogens(read_ensemble(save_structure(ubiquitin_structure)))
    errors = []
    for index, residue in enumerate(deposited.table.residues[1:], start=1):
        for parent, protons in RESIDUES[residue.name].protons_by_heavy_atom.items():
            if parent[0] != "O" and (residue.name, parent) != ("HIS", "ND1"):
                offsets = [get_atom(rebuilt, index, name) - get_atom(deposited, index, name) for name in protons]
                errors += [np.mean(offsets, axis=0)] if len(protons) == 3 else offsets
    assert len(errors) > 450
    assert np.linalg.norm(errors, axis=1).max() < 0.25


def test_existing_atoms_do_not_move(pdb_path):
    deposited = read_ensemble(pdb_path)
    result = add_hydrogens(deposited)
    atoms = zip(deposited.table.residue_indices, deposited.table.atom_names, strict=True)
    assert np.array_equal([get_atom(result, *atom) for atom in atoms], deposited.coordinates[0])


def test_backbone_gets_cb_and_its_protons_but_no_amide_proton_after_a_gap(
    pdb_path, ubiquitin_structure, save_structure
):
    for residue in ubiquitin_structure[0][0]:
        for index in reversed(range(len(residue))):
            if residue[index].name not in ("N", "CA", "C", "O"):
                del residue[index]
    del ubiquitin_structure[0][0][40:43]
    result = add_hydrogens(read_ensemble(save_structure(ubiquitin_structure)))
    assert set(result.table.atoms_by_residue[2]) == {"N", "CA", "C", "O", "CB", "H", "HA"}
    assert get_atom(result, 2, "CB") == pytest.approx(get_atom(read_ensemble(pdb_path), 2, "CB"), abs=0.15)
    assert np.isnan(get_atom(result, 40, "H")).all()
    assert np.isfinite(get_atom(result, 41, "H")).all()


@pytest.mark.parametrize(
    ("name", "letter", "input_names", "expected"),
    [
        ("SER", "S", "HN HB1 HB2 HG1", "H HB3 HB2 HG"),
        ("SER", "S", "1H 1HB 2HB", "H1 HB2 HB3"),
        ("SER", "S", "2HB 3HB D", "HB2 HB3 H"),
        ("GLY", "G", "HA1 HA2 OT1 OT2", "HA3 HA2 O OXT"),
        ("ILE", "I", "1HG1 2HG1 1HG2 3HD1", "HG12 HG13 HG21 HD13"),
        ("ILE", "I", "HG11 HG12 HD1", "HG13 HG12 HD11"),
        ("ALA", "A", "1HB 2HB 3HB", "HB1 HB2 HB3"),
        ("ASN", "N", "1HD2 2HD2", "HD21 HD22"),
    ],
)
def test_old_and_xplor_names_become_iupac(name, letter, input_names, expected):
    result = add_hydrogens(build_ensemble(Residue("A", "1", name, letter), input_names.split()))
    assert result.table.atom_names == tuple(expected.split())


def test_only_a_free_cysteine_gets_a_thiol_proton():
    single = build_ensemble(Residue("A", "1", "CYS", "C"), ["N", "CA", "C", "CB", "SG"])
    residues = [single.table.residues[0], Residue("B", "1", "CYS", "C")]
    table = AtomTable.from_atom_names(residues, 2 * [single.table.atom_names])
    shifts = np.array([2.05, 6.0])[:, None, None] * [1, 0, 0]
    coordinates = np.concatenate([single.coordinates[[0, 0]], single.coordinates + shifts], axis=1)
    result = add_hydrogens(replace(single, table=table, coordinates=coordinates, b_factors=np.zeros((2, 10))))
    assert np.isnan(result.coordinates[:, result.table.find_atom(0, "HG"), 0]).tolist() == [True, False]
