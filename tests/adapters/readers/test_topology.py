"""Chains in GROMACS topologies."""

import re
from pathlib import Path

import pytest
from support import require_shared_path, run_shiftfold

from shiftfold import InputError
from shiftfold.adapters.readers.topology import read_topology

ATOMS = [
    f"{3 * index + offset} X {index + 1} ALA {name}"
    for index in range(4)
    for offset, name in enumerate(["N", "CA", "C"], 1)
]


def read_chain_ids(*lines):
    text = "\n".join(["[ moleculetype ]", "Protein 3", "[ atoms ]", *ATOMS, *lines])
    (molecule,) = read_topology(Path("a.top"), lambda _: text)
    return [chain.residue_ids for chain in molecule.split_chains()]


@pytest.mark.parametrize("directive", ["bonds", "constraints"])
def test_a_chain_ends_where_its_bonds_end(directive):
    assert read_chain_ids(f"[ {directive} ]", "3 4 1", "10 9 1", "5 8 1") == [["1", "2"], ["3", "4"]]


def test_intermolecular_bonds_join_no_chains():
    lines = ["[ bonds ]", "3 4 1", "[ intermolecular_interactions ]", "[ bonds ]", "6 7 6"]
    assert read_chain_ids(*lines) == [["1", "2"], ["3"], ["4"]]


def test_an_invalid_bond_is_rejected():
    with pytest.raises(InputError, match=r"a\.top:17: a bond needs two atom numbers"):
        read_chain_ids("[ bonds ]", "3")


@pytest.mark.parametrize("name", ["dimer_cooh.top", "dimer_capped.top"])
def test_merged_chains_get_the_same_restraints_and_a_relative_include(name, tmp_path):
    (tmp_path / "system").mkdir()
    (tmp_path / "system/topol.top").write_text(require_shared_path(f"faults/inputs/gromacs/{name}").read_text())
    shifts = require_shared_path("samples/rosetta/ubq/1d3z.tab")
    result = run_shiftfold("gromacs", shifts, "system/topol.top", "-o", "system/dihedrals.itp", cwd=tmp_path)
    assert '#include "dihedrals.itp"' in result.stderr
    remarks = re.findall(r"\d ; (.*)", (tmp_path / "system/dihedrals.itp").read_text())
    assert len(remarks) > 40
    assert remarks[: len(remarks) // 2] == remarks[len(remarks) // 2 :]
