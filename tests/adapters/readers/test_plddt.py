"""pLDDT in models without a header, against B-factors. Ubiquitin's sample has those of its crystal structure."""

import gemmi
import numpy as np
import pytest
from support import require_shared_path

from shiftfold.adapters.readers.structure import read_chains

BACKBONE = ("N", "CA", "C", "O")
PREDICTED_MODELS = ["faults/results/gb95.pdb.gz", "faults/results/mad2_open.pdb.gz", "reported/results/AF-P37840.cif"]


def transform_values(structure, form, offset=0, scale=1):
    structure.remove_hydrogens()
    for residue in structure[0][0]:
        alpha_value = residue["CA"][0].b_iso
        for index in reversed(range(len(residue))):
            atom = residue[index]
            atom.b_iso = scale * (offset + (alpha_value if form == "per residue" else atom.b_iso))
            if form == "backbone" and atom.name not in BACKBONE:
                del residue[index]
    return structure


@pytest.mark.parametrize("form", ["per atom", "per residue", "backbone"])
@pytest.mark.parametrize(("offset", "scale"), [(0, 1), (15, 1), (50, 1), (50, 0.01)])
def test_b_factors_are_never_plddt(form, offset, scale, ubiquitin_structure, save_structure):
    (chain,) = read_chains(save_structure(transform_values(ubiquitin_structure, form, offset, scale)))
    assert chain.plddt is None


@pytest.mark.parametrize("form", ["per atom", "per residue", "backbone"])
@pytest.mark.parametrize(("best_score", "scale"), [(99, 1), (99, 0.01), (62, 1)])
def test_scores_that_fall_with_mobility_are_plddt(form, best_score, scale, ubiquitin_structure, save_structure):
    expected = [best_score - residue["CA"][0].b_iso for residue in ubiquitin_structure[0][0]]
    (chain,) = read_chains(save_structure(transform_values(ubiquitin_structure, form, -best_score, -scale)))
    np.testing.assert_allclose(chain.plddt, expected, atol=0.6)


@pytest.mark.parametrize("path", PREDICTED_MODELS)
@pytest.mark.parametrize("form", ["per atom", "backbone"])
@pytest.mark.parametrize("scale", [1, 0.01])
def test_predicted_models_without_their_header(path, form, scale, save_structure):
    structure = gemmi.read_structure(str(require_shared_path(path)))
    assert read_chains(save_structure(transform_values(structure, form, scale=scale)))[0].plddt is not None


@pytest.mark.parametrize(
    "header",
    [
        "TITLE     SOLVED FROM AN ALPHAFOLD MODEL\nCRYST1   50.840   42.770   28.950  90.00  90.00  90.00 P 21 21 21\n",
        "REMARK   2 RESOLUTION.    3.80 ANGSTROMS.\n",
        "HETATM  900  O   HOH W 101       0.000   0.000   0.000  1.00 30.00           O\n",
    ],
)
def test_experimental_records_rule_out_plddt(header, ubiquitin_structure, save_structure):
    (chain,) = read_chains(save_structure(transform_values(ubiquitin_structure, "per residue", -99, -1), header))
    assert chain.plddt is None


@pytest.mark.parametrize("name", ["plddt_per_atom.pdb", "plddt_0_to_1.pdb"])
def test_reported_models(name):
    (chain,) = read_chains(require_shared_path(f"faults/inputs/{name}"))
    assert 50 > chain.plddt[70] > 20
