import subprocess

import gemmi
import numpy as np
import support

from shiftfold.adapters.readers.structure import read_chains
from shiftfold.core.geometry import dssp

HEADER = f"{'HEADER    PROTEIN':<50}01-JAN-00   XXXX\nCRYST1    1.000    1.000    1.000  90.00  90.00  90.00 P 1\n"


def assert_matches_mkdssp(path):
    command = [support.require_program("mkdssp", "install Debian's dssp"), "--output-format", "dssp", path]
    rows = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split("  #  RES")[1].splitlines()
    expected = "".join(row[16] for row in rows[1:] if row[13] != "!").replace(" ", "-").replace("P", "-")
    assert "".join("".join(letters[0]) for letters in dssp.assign_states(read_chains(path))) == expected
    return expected


def test_states_match_mkdssp_on_perturbed_coordinates(ubiquitin_structure, save_structure):
    rng, distinct_assignments = np.random.default_rng(0), set()
    for _ in range(6):
        distinct_assignments.add(assert_matches_mkdssp(save_structure(ubiquitin_structure, HEADER)))
        for site in ubiquitin_structure[0].all():
            site.atom.pos += gemmi.Position(*rng.normal(0, 0.1, 3))
    assert len(distinct_assignments) > 3
    assert set("".join(distinct_assignments)) >= set("HGEBTS-")


def test_states_match_mkdssp_across_chains_and_gaps(ubiquitin_structure, save_structure):
    first, second = ubiquitin_structure[0][0], gemmi.Chain("B")
    second.append_residues([residue for residue in first[9:] if residue.seqid.num not in (28, 29, 47)])
    del first[9:]
    ubiquitin_structure[0].add_chain(second)
    assert "EEEE" in assert_matches_mkdssp(save_structure(ubiquitin_structure, HEADER))[:9]


def test_every_model_of_an_ensemble_is_assigned(save_structure):
    path = support.require_shared_path("samples/structures/2l9r.cif.gz")
    (letters,) = dssp.assign_states(read_chains(path))
    assert letters.shape == (20, 69)
    ensemble = gemmi.read_structure(str(path))
    del ensemble[:19]
    ensemble[0].num = 1
    assert "".join(letters[19]) == assert_matches_mkdssp(save_structure(ensemble, HEADER))


def test_an_outlying_atom_changes_no_other_state(ubiquitin_structure, save_structure):
    (before,) = dssp.assign_states(read_chains(save_structure(ubiquitin_structure)))
    ubiquitin_structure[0][0][75]["CA"][0].pos = gemmi.Position(9000, 9000, 9000)
    (after,) = dssp.assign_states(read_chains(save_structure(ubiquitin_structure)))
    assert after[0, :70].tolist() == before[0, :70].tolist()
