from dataclasses import replace

import numpy as np
import pytest
import support

from shiftfold.adapters.readers.structure import read_ensemble
from shiftfold.core.analysis.stereochemistry import (
    Region,
    ResidueClass,
    assess_stereochemistry,
    classify_residues,
    find_clashes,
    find_regions,
)
from shiftfold.core.data.ensemble import MISSING, AtomTable, Ensemble, Residue


def test_glycine_and_proline_keep_their_class_before_proline_and_valine_does_not():
    names = [ResidueClass(index).name for index in classify_residues("GPPVPIA")]
    assert names == ["GLYCINE", "PROLINE", "PROLINE", "PRE_PROLINE", "PROLINE", "ISOLEUCINE_VALINE", "GENERAL"]


@pytest.mark.parametrize(
    ("sequence", "angles", "expected"),
    [
        ("A", (-63, -43), Region.FAVORED),
        ("A", (-120, 135), Region.FAVORED),
        ("A", (-90, -155), Region.ALLOWED),
        ("A", (90, -170), Region.OUTLIER),
        ("G", (90, -170), Region.FAVORED),
        ("P", (-130, 135), Region.OUTLIER),
        ("N", (55, 40), Region.FAVORED),
        ("A", (np.nan, 135), MISSING),
    ],
)
def test_region_depends_on_angles_and_residue_class(sequence, angles, expected):
    assert find_regions(classify_residues(sequence), np.array([angles], dtype=float))[0] == expected


@pytest.mark.parametrize(("atom_names", "expected_count"), [(["SG"], 0), (["SG", "HG"], 1), (["CB"], 1)])
def test_only_a_disulfide_may_join_two_side_chains(atom_names, expected_count):
    table = AtomTable.from_atom_names([Residue("A", number, "CYS", "C") for number in "19"], [atom_names, ["SG"]])
    coordinates = np.zeros((1, len(table), 3))
    coordinates[0, -1, 0] = 2.04
    assert len(find_clashes(Ensemble(table, coordinates, coordinates[..., 0]))[0]) == expected_count


def test_bonded_atoms_do_not_clash_and_a_displaced_atom_does():
    ensemble = read_ensemble(support.ROOT / "examples/models/model_1.pdb")
    oxygens = ensemble.table.find_atoms("O")
    pair = (oxygens[2], oxygens[60])
    coordinates = ensemble.coordinates.copy()
    coordinates[0, pair[1]] = coordinates[0, pair[0]] + [0, 0, 1]
    residue_pairs = ensemble.table.residue_indices[find_clashes(ensemble)[0]]
    assert (residue_pairs[:, 0] != residue_pairs[:, 1]).all()
    assert pair in find_clashes(replace(ensemble, coordinates=coordinates))[0]


def test_ubiquitin_has_four_short_oxygen_contacts_and_favored_angles(pdb_path):
    ensemble = read_ensemble(pdb_path)
    quality = assess_stereochemistry(ensemble, np.arange(len(ensemble.table.residues)) < 70)
    assert quality.clashes_per_100_residues[0] == pytest.approx(100 * 4 / 76)
    assert quality.region_counts[0].sum() == 69
    assert quality.region_fractions[Region.FAVORED] > 0.97
