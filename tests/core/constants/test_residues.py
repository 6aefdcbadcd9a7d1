import gemmi
import numpy as np
import pytest
from support import require_shared_path

from shiftfold.core.constants.residues import RESIDUES, expand_atom_name


@pytest.mark.parametrize("name", RESIDUES)
def test_hydrogen_count_matches_gemmi_table(name):
    # gemmi counts the free, fully protonated amino acid; a residue lacks one water and, if acidic or His, a proton.
    missing_count = 2 + (name in ("ASP", "GLU", "HIS"))
    hydrogens = [atom for atom in RESIDUES[name].atoms if atom.element == "H"]
    assert len(hydrogens) == gemmi.find_tabulated_residue(name).hydrogen_count - missing_count


@pytest.mark.parametrize(
    ("residue_name", "atom_name", "expected"),
    [
        ("ILE", "HD1%", ("HD11", "HD12", "HD13")),
        ("ILE", "HG1x", ("HG12", "HG13")),
        ("VAL", "CGy", ("CG1", "CG2")),
        ("PHE", "HD%", ("HD1", "HD2")),
        ("ALA", "H%", ("H1", "H2", "H3")),
        ("HIS", "HE2", ("HE2",)),
        ("HIS", "HE%", ("HE1",)),
        ("PRO", "H", ()),
        ("HEM", "CA", ()),
    ],
)
def test_nef_names_expand_to_atoms(residue_name, atom_name, expected):
    assert expand_atom_name(residue_name, atom_name) == expected


def test_prochiral_pairs_keep_each_methyl_with_its_carbon():
    assert RESIDUES["LEU"].prochiral_pairs == (
        (("HB2",), ("HB3",)),
        (("CD1", "HD11", "HD12", "HD13"), ("CD2", "HD21", "HD22", "HD23")),
    )


def test_fixed_dihedrals_match_a_deposited_structure():
    chain = gemmi.read_structure(str(require_shared_path("folding/projects/2lah/reference.pdb.gz")))[0][0]
    errors = {}
    for residue in list(chain)[1:-1]:
        topology = RESIDUES[residue.name]
        rotor_protons = {name for group in topology.equivalent_protons if len(group) == 3 for name in group}
        for atom in topology.atoms:
            if atom.torsion or atom.name in rotor_protons or not residue.find_atom(atom.name, "*"):
                continue
            names = (atom.dihedral_atom, atom.angle_atom, atom.parent, atom.name)
            degrees = np.degrees(gemmi.calculate_dihedral(*(residue[name][0].pos for name in names)))
            errors.setdefault((residue.name, atom.name), []).append((degrees - atom.dihedral_degrees + 180) % 360 - 180)
    smallest_errors = {key: np.abs(values).min() for key, values in errors.items()}
    assert len(smallest_errors) > 150
    assert {key: error for key, error in smallest_errors.items() if error > 8} == {}
