"""Matching restraint rows to the molecule, and the account of every row."""

import gzip
from collections import Counter
from dataclasses import replace

import pytest
from restraint_samples import (
    SAMPLES,
    SEQUENCE,
    create_nef,
    create_table,
    get_note_codes,
    get_residue_name,
    parse_sample,
)
from support import require_shared_path

import shiftfold
from shiftfold import InputError, ShiftTable
from shiftfold.adapters.readers.restraints import read_restraints

NUMBERS = range(1, len(SEQUENCE) - 5)


def create_upl(first_offset=0, second_offset=0):
    return "".join(
        f"{n + first_offset} {get_residue_name(n)} CA {n + 5 + second_offset} {get_residue_name(n + 5)} CA 9.0\n"
        for n in NUMBERS
    )


def get_chain_pairs(restraints):
    return Counter("".join(atom.chain for atom in restraint.atoms) for restraint in restraints.distances)


def test_every_row_is_accounted_for():
    restraints = parse_sample(
        "3 LEU H 7 PHE H 4.0\n"
        "7 PHE HN 3 LEU HN 4.0\n"
        "3 LEU H 8 ILE H 4.0 0.0\n"
        "3 LEU H 15 PRO H 4.0\n"
        "3 LEU H 9 ALA H 4.0\n"
        "3 LEU H 99 ALA H 4.0\n"
        "3 LEU H 3 LEU H 4.0\n"
        "3 LEU H 4 VAL H -4.0\n"
        "3 LEU H 4 VAL\n"
    )
    assert restraints.row_counts[0][1:] == (1, 1, 1, 6)
    messages = {note.code.removeprefix("restraint_"): note.message for note in restraints.notes}
    assert set(messages) == {
        "duplicate",
        "disabled",
        "unknown_atom",
        "type_mismatch",
        "unknown_residue",
        "same_atom",
        "bad_value",
        "syntax",
    }
    assert messages["type_mismatch"].endswith("line 5: 9 ALA is THR")
    assert len(restraints.drop_duplicates()) == 1


def test_an_ambiguous_restraint_is_not_tightened_by_losing_an_alternative():
    restraints = parse_sample("2 LYS H 7 PHE H 4.0\n3 LEU H 7 PHE H 4.0\n3 LEU H 99 ALA H 0.0\n")
    assert len(restraints) == 1
    assert get_note_codes(restraints) == ["restraint_unknown_residue", "restraint_incomplete"]


@pytest.mark.parametrize("offset", [1, -3, 20, 300])
def test_an_offset_numbering_is_rejected_with_the_offset(offset):
    with pytest.raises(InputError, match=rf"offset by \{offset:+d} "):
        parse_sample(create_upl(offset, offset))


def test_unverifiable_numbers_far_outside_the_sequence_are_rejected():
    with pytest.raises(InputError, match="run from 21 to 44"):
        parse_sample("residue,RDC\n" + "".join(f"{n + 20},1.5\n" for n in NUMBERS))


def test_restraints_of_another_protein_are_rejected():
    with pytest.raises(InputError, match="do not match the sequence"):
        parse_sample(create_upl(), tables=[ShiftTable.from_sequence(SEQUENCE[::-1])])


def test_a_declared_sequence_follows_the_renumbered_table():
    restraints = parse_sample(SAMPLES["a.nef"], tables=[create_table(first_residue=51).select_residues(range(1, 28))])
    assert restraints.distances[0].atoms[0] == ("A", "53", "LEU", "HD1%")


def test_a_file_without_a_sequence_needs_a_table():
    with pytest.raises(InputError, match="declares no sequence"):
        parse_sample(SAMPLES["a.upl"], tables=[])


def test_a_declared_copy_keeps_its_chain_name():
    restraints = parse_sample(
        create_nef(["1 . A 3 LEU H Z 7 PHE H 1 . 4"], chains="AZ"), tables=[create_table(copies=2)]
    )
    assert get_chain_pairs(restraints) == {"AZ": 1}
    assert restraints.get_copy_names("A") == ["A", "Z"]


@pytest.mark.parametrize("copies", [1, 2])
def test_a_copy_is_found_by_its_numbering_offset(copies):
    restraints = parse_sample(create_upl() + create_upl(0, 200), tables=[create_table(copies=copies)])
    assert get_chain_pairs(restraints) == {"AA": len(NUMBERS), "AB": len(NUMBERS)}


def test_segids_are_matched_to_the_copies():
    text = "assign (segid PROA and resid 3 and name HG) (segid PROB and resid 7 and name HZ) 4 2 1\n"
    assert get_chain_pairs(parse_sample(text, tables=[create_table(copies=2)])) == {"AB": 1}


def test_an_unknown_segid_is_not_merged_into_a_monomer():
    text = "".join(
        f"assign (segid A and resid 3 and name HN) (segid {it} and resid 7 and name HN) 4 2 1\n" for it in "AB"
    )
    restraints = parse_sample(text)
    assert get_chain_pairs(restraints) == {"AA": 1}
    assert get_note_codes(restraints) == ["restraint_unknown_chain"]


def test_a_homodimer_distance_without_chains_may_be_to_either_copy():
    restraints = parse_sample("3 LEU H 4 VAL H 4.0\n3 LEU H 22 VAL H 4.0\n", tables=[create_table(copies=2)])
    assert [restraint.is_copy_ambiguous for restraint in restraints.distances] == [False, True]
    assert get_chain_pairs(restraints.expand_copies()) == {"AA": 1, "AAAB": 1}


def test_the_chains_of_a_complex_are_told_apart_by_number():
    partner = replace(ShiftTable.from_sequence("WYHHC", first_residue=101), chain="P")
    assert get_chain_pairs(parse_sample("3 LEU H 102 TYR QE 5.0\n", tables=[create_table(), partner])) == {"AP": 1}


def test_merging_keeps_media_separate():
    restraints = parse_sample(SAMPLES["a.tab"], "gel.tab")
    assert list(restraints.merge_restraints(restraints).group_rdcs_by_medium()) == ["gel", "gel_2"]


def read_project(entry_id):
    path = require_shared_path(f"folding/projects/{entry_id}/{entry_id}.nef.gz")
    tables = [] if entry_id == "2kyi" else shiftfold.read(path)
    return read_restraints(path, tables), tables


def test_all_projects_have_the_published_counts():
    lines = require_shared_path("folding/projects/README.md").read_text().splitlines()
    rows = [[cell.strip() for cell in line.split("|")[1:]] for line in lines if line[:2] == "| " and line[2].isdigit()]
    assert len(rows) == 20
    for entry_id, _, _, _, distances, _, interchain, dihedrals, rdcs, *_ in rows:
        restraints, _ = read_project(entry_id)
        counts = [
            len(restraints.distances),
            sum(all(first.chain != second.chain for first, second in it.pairs) for it in restraints.distances),
            len(restraints.dihedrals),
            len(restraints.rdcs),
        ]
        assert counts == [sum(map(int, cell.split("+"))) for cell in (distances, interchain, dihedrals, rdcs)], entry_id
        assert restraints.row_counts[0].rejected == 0, entry_id


@pytest.mark.parametrize("name", ["1pqx_mr.str.gz", "1pqx_Xplor-NIH_distance.tbl.gz"])
def test_1pqx_distances_are_the_same_in_three_formats(name):
    """The files differ in stereo labels, which follow the atom's first two letters."""

    def count_distances(restraints):
        return Counter(
            (
                frozenset(frozenset((a.residue_id, a.atom_name[:2]) for a in pair) for pair in it.pairs),
                len(it.pairs),
                it.lower,
                it.upper,
            )
            for it in restraints.distances
        )

    expected, tables = read_project("1pqx")
    assert count_distances(
        read_restraints(require_shared_path(f"samples/restraints/{name}"), tables)
    ) == count_distances(expected)


def test_an_offset_is_found_from_atom_names_alone():
    tables = shiftfold.read(require_shared_path("folding/projects/1pqx/1pqx.nef.gz"), first_residue=3)
    with pytest.raises(InputError, match="offset by -2 "):
        read_restraints(require_shared_path("samples/restraints/1pqx_Xplor-NIH_distance.tbl.gz"), tables)


def test_2kzn_couplings_are_the_same_in_three_formats():
    expected, tables = read_project("2kzn")
    for name in ("2kzn_sani.tbl.gz", "2kzn_mr.str.gz"):
        restraints = read_restraints(require_shared_path(f"samples/restraints/{name}"), tables)
        assert {(it.atoms, it.value) for it in restraints.rdcs} == {(it.atoms, it.value) for it in expected.rdcs}


def test_a_gzipped_file_is_read_and_a_missing_one_is_named(tmp_path):
    (tmp_path / "a.upl.gz").write_bytes(gzip.compress(SAMPLES["a.upl"].encode()))
    assert len(read_restraints(tmp_path / "a.upl.gz", [create_table()])) == 3
    with pytest.raises(InputError, match=r"b\.upl: No such file"):
        read_restraints(tmp_path / "b.upl", [create_table()])
