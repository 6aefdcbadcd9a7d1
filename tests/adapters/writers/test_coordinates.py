import json
import subprocess
from dataclasses import replace

import gemmi
import numpy as np
import pytest
import support

from shiftfold.adapters.readers.structure import read_ensemble
from shiftfold.adapters.writers.coordinates import format_mmcif, format_pdb
from shiftfold.core.data.structure import list_chains
from shiftfold.core.geometry import dssp

RESIDUE_IDS = [*map(str, range(-4, 20)), "19A", "19B", *map(str, range(20, 70))]
CHAIN_NAMES = {"cif": ["A", "second_chain"], "pdb": ["A", "B"]}


@pytest.fixture
def dimer_ensemble(ubiquitin_structure, tmp_path):
    """Two models of two chains, with hydrogens, irregular ids, a zinc ion, and a confidence for each residue."""
    for residue, residue_id in zip(ubiquitin_structure[0][0], RESIDUE_IDS, strict=True):
        residue.seqid = gemmi.SeqId(int(residue_id.rstrip("AB")), residue_id.lstrip("-0123456789") or " ")
    copy = ubiquitin_structure[0].clone()
    copy.transform_pos_and_adp(gemmi.Transform(gemmi.Mat33(), gemmi.Vec3(60, 0, 0)))
    copy[0].name = "second_chain"
    ubiquitin_structure[0].add_chain(copy[0])
    zinc = gemmi.read_pdb_string("HETATM    1 ZN    ZN A 201       1.000   2.000   3.000  1.00 50.00          ZN\n")
    ubiquitin_structure[0][0].add_residue(zinc[0][0][0])
    path = tmp_path / "input.cif"
    ubiquitin_structure.make_mmcif_document().write_file(str(path))
    ensemble = read_ensemble(path).select_models([0, 0])
    b_factors = np.tile(30.0 + ensemble.table.residue_indices % 70, (2, 1))
    return replace(
        ensemble,
        coordinates=ensemble.coordinates + np.arange(2)[:, None, None],
        b_factors=b_factors,
        method="predicted",
    )


@pytest.fixture(params=["pdb", "cif"])
def written_path(request, dimer_ensemble, tmp_path):
    remarks = ["a 'remark'\nEND; \u212b"]
    path = tmp_path / f"output.{request.param}"
    path.write_text(
        format_pdb([dimer_ensemble], remarks) if request.param == "pdb" else format_mmcif(dimer_ensemble, remarks)
    )
    return path


def test_round_trip_keeps_atoms_ids_and_confidence(dimer_ensemble, written_path):
    result = read_ensemble(written_path)
    assert result.table.is_hydrogen.sum() > 1000
    assert result.table.atom_names == dimer_ensemble.table.atom_names
    assert result.table.elements == dimer_ensemble.table.elements
    assert np.allclose(result.coordinates, dimer_ensemble.coordinates, atol=1e-3)
    assert [chain.name for chain in list_chains(result)] == CHAIN_NAMES[written_path.suffix[1:]]
    assert list(list_chains(result)[1].residue_ids) == RESIDUE_IDS
    assert list_chains(result)[0].plddt[:3].tolist() == [30, 31, 32]


def test_identical_chains_share_an_entity_with_the_sequence(dimer_ensemble, written_path):
    structure = gemmi.read_structure(str(written_path))
    structure.setup_entities()
    (entity,) = [entity for entity in structure.entities if entity.entity_type == gemmi.EntityType.Polymer]
    assert gemmi.one_letter_code(entity.full_sequence) == list_chains(dimer_ensemble)[0].sequence
    assert len(entity.subchains) == 2


def test_mkdssp_finds_the_same_secondary_structure(dimer_ensemble, written_path):
    command = [support.require_program("mkdssp", "install DSSP"), "--output-format", "dssp", written_path]
    output = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    states = [row[16] for row in output.partition("  #  RESIDUE")[2].splitlines()[1:] if row[13] != "!"]
    expected = "".join("".join(letters[0]) for letters in dssp.assign_states(list_chains(dimer_ensemble)))
    assert "".join(states).replace(" ", "-").replace("P", "-") == expected


def test_pymol_loads_every_atom_and_state(dimer_ensemble, written_path):
    script = written_path.with_name("load.py")
    script.write_text(
        f"import json\nfrom pymol import cmd\ncmd.load({str(written_path)!r}, 'm')\n"
        "ids = [atom.resi for atom in cmd.get_model('chain A and name CA').atom]\n"
        "print('RESULT', json.dumps([cmd.count_states(), cmd.count_atoms(), cmd.get_chains(), ids]))\n"
    )
    output = subprocess.run(
        [support.require_program("pymol", "install PyMOL"), "-cq", script], check=True, capture_output=True, text=True
    )
    result = json.loads(output.stdout.partition("RESULT")[2].splitlines()[0])
    assert result == [2, len(dimer_ensemble.table), CHAIN_NAMES[written_path.suffix[1:]], RESIDUE_IDS]


@pytest.mark.parametrize("residue_id", ["10000", "@12", "-1000"])
def test_chain_with_an_id_that_pdb_cannot_hold_is_numbered_from_one(dimer_ensemble, residue_id):
    residues = (dimer_ensemble.table.residues[0]._replace(residue_id=residue_id), *dimer_ensemble.table.residues[1:])
    text = format_pdb([replace(dimer_ensemble, table=replace(dimer_ensemble.table, residues=residues))])
    assert "CHAIN A IS NUMBERED FROM 1" in text
    assert [residue.seqid.num for residue in gemmi.read_pdb_string(text)[0][0]] == list(range(1, 78))


def test_atoms_that_one_model_lacks_are_omitted_and_read_as_nan(dimer_ensemble, tmp_path):
    dimer_ensemble.coordinates[0, dimer_ensemble.table.is_hydrogen] = np.nan
    (tmp_path / "mixed.cif").write_text(format_mmcif(dimer_ensemble))
    result = read_ensemble(tmp_path / "mixed.cif")
    assert np.array_equal(np.isnan(result.coordinates[0, :, 0]), result.table.is_hydrogen)
    assert np.nansum(result.coordinates) == pytest.approx(np.nansum(dimer_ensemble.coordinates))
    assert np.isfinite(result.coordinates[1]).all()
