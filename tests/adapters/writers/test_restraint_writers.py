"""The restraint writers: round trips, what they leave out, and their files in other parsers."""

import json
import re
import subprocess
from dataclasses import replace
from pathlib import Path

import gemmi
import pynmrstar
import pytest
import rosetta_validators
from restraint_samples import SAMPLES, SEQUENCE, create_nef, create_table, get_note_codes, parse_sample
from support import require_program, require_shared_path

import shiftfold
from shiftfold.adapters.readers.restraints import parse_restraints, read_restraints
from shiftfold.adapters.writers.restraints.common import expand_atom
from shiftfold.adapters.writers.restraints.dispatch import render_restraints
from shiftfold.adapters.writers.restraints.rosetta import CENTROID_FILE, FULL_ATOM_FILE, render_rosetta

ALL_FORMATS = ("nef", "nmrstar", "cyana", "xplor", "rosetta", "pales", "csv")


def read_back(restraints, file_format, tables):
    files = render_restraints(restraints, file_format).files
    return parse_restraints([item for item in files.items() if item[0] != CENTROID_FILE], tables)


def get_distances(restraints):
    return [(item.pairs, item.lower, item.upper, item.weight) for item in restraints.distances]


def get_rows(text):
    return [line for line in text.splitlines() if not line.startswith("#")]


@pytest.fixture
def sample_restraints():
    files = [(name, SAMPLES[name]) for name in ("a.upl", "a.aco", "a.rdc")]
    return parse_restraints([*files, ("a.lol", "6 GLY HA3 8 ILE HG12 2.5\n2 LYS H 9 THR H 3\n")], [create_table()])


@pytest.mark.parametrize("file_format", ["nef", "nmrstar", "cyana", "xplor", "csv"])
def test_distances_survive_a_round_trip(sample_restraints, file_format):
    assert get_distances(read_back(sample_restraints, file_format, [create_table()])) == get_distances(
        sample_restraints
    )


@pytest.mark.parametrize("file_format", ["nef", "nmrstar", "cyana", "xplor", "rosetta"])
def test_dihedrals_survive_a_round_trip(sample_restraints, file_format):
    sample_restraints = sample_restraints.filter(lambda item: item.weight == 1)
    result = read_back(sample_restraints, file_format, [create_table()])
    assert [item.atoms for item in result.dihedrals] == [item.atoms for item in sample_restraints.dihedrals]
    arcs = [value for item in result.dihedrals for value in (item.lower % 360, item.half_width)]
    assert arcs == pytest.approx([160, 60, 150, 30], abs=0.01)


@pytest.mark.parametrize("file_format", ALL_FORMATS)
def test_couplings_and_their_media_survive_a_round_trip(sample_restraints, file_format):
    media = read_back(sample_restraints, file_format, [create_table()]).group_rdcs_by_medium()
    couplings = [[(rdc.atoms, rdc.value) for rdc in medium] for medium in media.values()]
    assert couplings == [[(rdc.atoms, rdc.value)] for rdc in sample_restraints.rdcs]


@pytest.mark.parametrize("file_format", ["nef", "nmrstar", "cyana"])
def test_tensors_survive_a_round_trip(sample_restraints, file_format):
    assert list(read_back(sample_restraints, file_format, [create_table()]).tensors.values()) == [(9.5, 0.3)]


def test_nef_keeps_ids_stereo_labels_combinations_and_copies():
    rows = ["7 1 A 2 LYS HBx B 9 THR H 1 . 4", "7 1 A 3 LEU H B 9 THR H 1 . 5", "7 . A 4 VAL H A 9 THR H 1 2 6"]
    expected = parse_sample(create_nef(rows, chains="AB"))
    (result,) = read_back(expected, "nef", []).distances
    assert replace(result, source="", line=0) == replace(expected.distances[0], source="", line=0)


@pytest.mark.parametrize("file_format", ["nef", "nmrstar", "rosetta", "csv"])
def test_origins_survive_a_round_trip(file_format):
    expected = parse_sample("res1,res2,type,distance\n2,24,crosslink,26\n20,3,PRE,18\n4,22,,8\n")
    origins = {item.origin for item in read_back(expected, file_format, [create_table()]).distances}
    assert origins == {"crosslink", "pre", "other"}


def test_nmrstar_follows_the_dictionary(sample_restraints):
    text = render_restraints(sample_restraints, "nmrstar").files["restraints.str"]
    assert not pynmrstar.Entry.from_string(text).validate()


def test_what_a_format_cannot_hold_is_reported(sample_restraints):
    messages = [note.message.partition(":")[0] for note in render_restraints(sample_restraints, "pales").notes]
    assert messages == ["4 distances left out", "3 dihedrals left out"]


def test_stereo_labels_widen_to_both_partners():
    rendered = render_restraints(parse_sample(SAMPLES["a.nef"]), "cyana")
    assert get_rows(rendered.files["distances.upl"])[-1].split() == ["2", "LYS", "QB", "22", "VAL", "H", "5.5"]
    assert get_note_codes(rendered) == ["restraint_stereo"]


def test_a_list_name_is_not_a_formula_or_a_path():
    restraints = parse_sample("medium,residue,RDC\n=1+1/../x,3,4.1\n")
    assert list(render_restraints(restraints, "pales").files) == ["rdc__1_1_.._x.tab"]
    assert "=" not in render_restraints(restraints, "csv").files["couplings.csv"]


def test_rosetta_follows_a_renumbering_that_drops_residues(sample_restraints):
    rendered = render_rosetta(sample_restraints, {("A", str(number)): number - 3 for number in range(4, 31)})
    assert get_rows(rendered.files[FULL_ATOM_FILE]) == [
        "AmbiguousNMRDistance QQG 1 H 19 BOUNDED 0.000 5.500 0.212 0.5 NOE",
        "AmbiguousNMRDistance QA 3 QG1 5 BOUNDED 1.500 3.900 0.300 0.5 NOE",
        "Dihedral CA 5 CB 5 CG1 5 CD1 5 CIRCULARHARMONIC 3.1416 0.5236",
    ]
    assert get_rows(rendered.files[CENTROID_FILE]) == ["AtomPair CEN 1 H 19 BOUNDED 0.000 7.500 0.919 0.5 NOE"]
    assert [note.message.split()[0] for note in rendered.notes] == ["2", "2", "2"]


def test_a_rosetta_monomer_gets_no_interchain_restraint():
    rows = ["1 . A 3 LEU H B 9 THR H 1 . 4", "2 . A 4 VAL H A 9 THR H 1 . 4", "3 . B 4 VAL H B 9 THR H 1 . 4"]
    restraints = parse_sample(create_nef([*rows, "4 . B 5 ALA H B 9 THR H 1 . 4"], chains="AB"))
    rendered = render_rosetta(restraints, {("A", str(number)): number for number in range(1, 31)})
    assert [row.split()[2:5:2] for row in get_rows(rendered.files[FULL_ATOM_FILE])] == [["4", "9"], ["5", "9"]]
    assert get_note_codes(rendered) == ["restraint_interchain"]


def test_rosetta_gets_heavy_atoms_for_protons_that_it_may_lack():
    files = render_rosetta(parse_sample("16 HIS HE1 20 CYS HG 4.0\n1 MET H 9 THR H 4.0\n")).files
    assert get_rows(files[FULL_ATOM_FILE])[0].startswith("AtomPair CE1 16 SG 20 BOUNDED 0.000 6.410")
    assert rosetta_validators.parse_constraints(files[CENTROID_FILE], SEQUENCE)[1][1] == [("N", 1), ("H", 9)]


def read_project(entry_id):
    path = require_shared_path(f"folding/projects/{entry_id}/{entry_id}.nef.gz")
    tables = shiftfold.read(path)
    return read_restraints(path, tables), tables


def expand_distance(restraint):
    return {
        frozenset({(*first[:2], first_name), (*second[:2], second_name)})
        for first, second in restraint.pairs
        for first_name in expand_atom(first)
        for second_name in expand_atom(second)
    }


@pytest.mark.parametrize("file_format", ["nef", "nmrstar", "cyana", "xplor", "csv"])
def test_a_real_homodimer_survives_a_round_trip(file_format):
    expected, tables = read_project("2jr2")
    result = read_back(expected, file_format, tables[:1])
    assert [(expand_distance(it), it.lower, it.upper) for it in result.distances] == [
        (expand_distance(it), it.lower, it.upper) for it in expected.distances
    ]


@pytest.mark.parametrize("entry_id", ["2kzn", "2l9r"])
def test_centroid_constraints_pass_the_strict_reader(entry_id):
    restraints, (table,) = read_project(entry_id)
    text = re.sub(r"(?m)^(AmbiguousConstraint|END)\n", "", render_rosetta(restraints).files[CENTROID_FILE])
    assert len(rosetta_validators.parse_constraints(text, table.sequence)) > 300


def test_the_wwpdb_reads_the_same_atoms_and_values(tmp_path):
    python = require_program("wwpdb-python", ".ci/install-programs installs it")
    gemmi.cif.read(str(require_shared_path("samples/structures/2l9r.cif.gz"))).write_file(str(tmp_path / "2l9r.cif"))
    full, _ = read_project("2l9r")
    restraints = replace(full, distances=full.distances[::25], dihedrals=full.dihedrals[:20], rdcs=full.rdcs[::5])
    readers = {"cyana": "Cyana", "xplor": "Xplor", "rosetta": "Rosetta", "pales": "Dynamo"}
    jobs = []
    for file_format, reader in readers.items():
        for name, text in render_restraints(restraints, file_format).files.items():
            (tmp_path / name).write_text(text)
            jobs.append(f"{reader}MRReader:{name}")
    command = [python, Path(__file__).with_name("wwpdb_restraint_client.py"), "2l9r.cif", *jobs]
    output = subprocess.run(command, cwd=tmp_path, check=True, capture_output=True, timeout=300).stdout
    results = json.loads(output.splitlines()[-1])
    assert {job: result["messages"] for job, result in results.items() if result["messages"]} == {}

    def get_parsed_rows(reader, category):
        selected = [
            it for job, it in results.items() if job.startswith(reader) and not job.endswith(("lol", CENTROID_FILE))
        ]
        return [row for result in selected for row in result.get(category, [])]

    def get_atoms(row):
        return frozenset({("A", str(row[0]), row[1]), ("A", str(row[2]), row[3])})

    expected_distances = {(pair, item.upper) for item in restraints.distances for pair in expand_distance(item)}
    expected_couplings = {
        (frozenset((*atom[:2], atom.atom_name) for atom in it.atoms), it.value) for it in restraints.rdcs
    }
    for reader in readers.values():
        assert {(get_atoms(row), float(row[4])) for row in get_parsed_rows(reader, "rdc")} == expected_couplings, reader
    for reader in ("Cyana", "Xplor"):
        assert {(get_atoms(row), float(row[5])) for row in get_parsed_rows(reader, "dist")} == expected_distances, (
            reader
        )
    assert len(get_parsed_rows("Rosetta", "dist")) >= len(expected_distances)
    for reader in ("Cyana", "Xplor", "Rosetta"):
        bounds = [float(bound) for row in get_parsed_rows(reader, "dihed") for bound in row[8:]]
        assert bounds == pytest.approx(
            [bound for it in restraints.dihedrals for bound in (it.lower, it.upper)], abs=0.06
        )
