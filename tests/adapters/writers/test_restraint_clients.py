"""The restraint files in the hands of GROMACS and of the wwPDB's parsers."""

import json
import math
import re
import subprocess
from dataclasses import replace
from pathlib import Path

import gemmi
import numpy as np
import pytest
from support import require_program, require_shared_path, run_shiftfold

import shiftfold
from shiftfold.adapters.rosetta.data_files import render_constraints
from shiftfold.adapters.writers.identifiers import RenumberedTable
from shiftfold.core.analysis.restraints import derive_dihedral_restraints
from shiftfold.gromacs import gromacs_restraints

UBIQUITIN = ("samples/rosetta/ubq/1d3z.tab", "samples/rosetta/ubq/1d3z.pdb")


def run_gmx(directory, *arguments):
    command = [require_program("gmx", "apt install gromacs"), "-quiet", "-nobackup", *map(str, arguments)]
    done = subprocess.run(command, cwd=directory, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr


def make_topology(directory, structure, *flags):
    structure.remove_hydrogens()
    del structure[1:]
    structure.write_pdb(str(directory / "given.pdb"))
    run_gmx(
        directory, "pdb2gmx", "-f", "given.pdb", "-o", "conf.pdb", "-water", "none", *(flags or ("-ff", "amber99sb"))
    )
    return directory / "topol.top"


def predict_all_restraint_types(table, cis):
    """A prediction with a cis bond, and a sure rotamer for every residue that has one."""
    prediction = shiftfold.predict(replace(table, cis=frozenset({cis})))
    p_chi1 = np.eye(3)[np.arange(len(table)) % 3]
    p_chi1[np.isin(list(table.sequence), list("GAP"))] = np.nan
    return prediction.annotated(p_chi1=p_chi1)


def compute_violation_degrees(restraint, chain, offset=0):
    atoms = [chain[position + offset][name][0].pos for position, name in restraint.atoms]
    angle = math.degrees(gemmi.calculate_dihedral(*atoms))
    return abs(math.remainder(angle - restraint.target, 360)) - restraint.half_width


def compute_restraint_energy(directory, rows):
    (directory / "dihedrals.itp").write_text("\n".join(["[ dihedral_restraints ]", *rows, ""]))
    run_gmx(directory, "grompp", "-f", "run.mdp", "-c", "boxed.pdb", "-p", "topol.top", "-o", "run.tpr")
    run_gmx(directory, "mdrun", "-s", "run.tpr", "-rerun", "boxed.pdb", "-nt", "1")
    lines = (directory / "md.log").read_text().splitlines()
    heading = next(n for n, line in enumerate(lines) if "Dih. Rest." in line and "Time:" not in line)
    column = lines[heading].index("Dih. Rest.") // 15
    return float(lines[heading + 1].split()[column])


def test_gromacs_charges_nothing_inside_a_range_and_a_square_outside(tmp_path):
    structure = gemmi.read_structure(str(require_shared_path(UBIQUITIN[1])))
    topology = make_topology(tmp_path, structure)
    (table,) = shiftfold.read(require_shared_path(UBIQUITIN[0]))
    prediction = predict_all_restraint_types(table, cis=18)
    ((_, text, written, left_out),) = gromacs_restraints([prediction], topology, force_constant=200)
    restraints = derive_dihedral_restraints(prediction)
    assert (written, left_out) == (len(restraints), 0)

    topology.write_text(topology.read_text().replace("[ system ]", '#include "dihedrals.itp"\n[ system ]'))
    (tmp_path / "run.mdp").write_text("nsteps = 0\ndt = 0.0005\n")
    run_gmx(tmp_path, "editconf", "-f", "conf.pdb", "-o", "boxed.pdb", "-d", "1.2")
    outside = np.array([compute_violation_degrees(restraint, structure[0][0]) for restraint in restraints])
    rows = np.array([line for line in text.splitlines() if line[0] not in ";["])
    inside = outside < -0.5
    assert inside.sum() > 100
    assert any(r.upper > 180 for r, kept in zip(restraints, inside, strict=True) if kept)
    assert compute_restraint_energy(tmp_path, rows[inside]) == 0
    expected = (200 / 2 * np.radians(outside.clip(0)) ** 2).sum()
    assert expected > 100
    assert compute_restraint_energy(tmp_path, text.splitlines()) == pytest.approx(expected, rel=0.01)


@pytest.mark.parametrize("merged", [False, True])
def test_gromacs_finds_the_residues_of_a_shortened_renumbered_dimer(tmp_path, merged):
    structure = gemmi.read_structure(str(require_shared_path(UBIQUITIN[1])))
    chain = structure[0][0]
    del chain[:4]
    for residue in chain:
        residue.seqid.num += 200
    twin = chain.clone()
    twin.name = "B"
    structure[0].add_chain(twin)
    topology = make_topology(tmp_path, structure, "-ff", "oplsaa", "-merge", "all" if merged else "no")
    said = run_shiftfold(
        "gromacs", require_shared_path(UBIQUITIN[0]), topology, "--restrain-only", "2-6", cwd=tmp_path
    ).stderr
    assert "left out" in said
    assert "#include" in said

    paths = sorted(tmp_path.glob("dihedrals*.itp"))
    assert len(paths) == (1 if merged else 2)
    atoms = (topology if merged else tmp_path / "topol_Protein_chain_A.itp").read_text().partition("[ bonds ]")[0]
    names = {number: (label, atom) for number, label, atom in re.findall(r"(\d+) +opls_\S+ +(\d+) +\w+ +(\w+)", atoms)}
    rows = [line.split() for line in paths[0].read_text().splitlines() if " PHI " in line]
    phi = [("205", "C"), ("206", "N"), ("206", "CA"), ("206", "C")]
    assert [[names[number] for number in row[:4]] for row in rows] == [phi] * (2 if merged else 1)
    assert len({row[0] for row in rows}) == len(rows)


def test_gromacs_refuses_coordinates_and_another_protein(tmp_path):
    prediction = shiftfold.predict(shiftfold.read(require_shared_path(UBIQUITIN[0]))[0])
    with pytest.raises(shiftfold.InputError, match="pdb2gmx"):
        gromacs_restraints([prediction], require_shared_path(UBIQUITIN[1]))
    atoms = [f"{2 * n + k} X {n + 1} TRP {name}" for n in range(30) for k, name in ((1, "N"), (2, "CA"))]
    (tmp_path / "a.top").write_text("\n".join(['#include "a.top"', "[moleculetype]", "Other 3", "[atoms]", *atoms]))
    with pytest.raises(shiftfold.InputError, match="only Other"):
        gromacs_restraints([prediction], tmp_path / "a.top")


def test_the_wwpdb_reads_the_same_atoms_and_bounds_from_every_file(tmp_path):
    python = require_program("wwpdb-python", ".ci/install-programs installs it")
    coordinates = tmp_path / "2l9r.cif"
    document = gemmi.cif.read(str(require_shared_path("samples/structures/2l9r.cif.gz")))
    document.write_file(str(coordinates))
    (table,) = shiftfold.read(require_shared_path("samples/structures/2l9r.nef.gz"))
    prediction = predict_all_restraint_types(table, cis=table.sequence.index("P"))
    shiftfold.write(prediction, tmp_path / "dihedrals.aco")
    shiftfold.write(prediction, tmp_path / "dihedrals.tbl")
    (tmp_path / "backbone.cst").write_text(render_constraints(prediction, RenumberedTable.from_table(table)))
    topology = make_topology(tmp_path, gemmi.make_structure_from_block(document[0]))
    (tmp_path / "dihedrals.itp").write_text(gromacs_restraints([prediction], topology)[0].text)

    client = Path(__file__).with_name("wwpdb_client.py")
    subprocess.run([python, client, coordinates, tmp_path], check=True, timeout=300)
    parsed = json.loads((tmp_path / "parsed.json").read_text())
    for name, absent in {"cyana": "OMEGA", "xplor": None, "rosetta": "CHI1", "gromacs": None}.items():
        assert not parsed[name]["complaints"], name
        restraints = [restraint for restraint in derive_dihedral_restraints(prediction) if restraint.angle != absent]
        if name == "cyana":
            restraints = [restraint for restraint in restraints if (restraint.letter, restraint.angle) != ("P", "PHI")]
        assert len(parsed[name]["rows"]) == len(restraints) > 80, name
        for row, restraint in zip(parsed[name]["rows"], restraints, strict=True):
            assert row[:8] == [word for position, atom in restraint.atoms for word in (position + 1, atom)], name
            for read, written in zip(row[8:], (restraint.lower, restraint.upper), strict=True):
                assert math.remainder(float(read) - written, 360) == pytest.approx(0, abs=0.1), name
