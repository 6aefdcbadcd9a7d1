"""The rules that hold for every format, and the sidecar files of a shift list."""

import gzip
import io
import sys

import numpy as np
import pytest
from shift_layouts import get_note_messages

from shiftfold import NUCLEI, InputError, ReadOptions, read
from shiftfold.core.data.table import RESIDUE_NAMES
from shiftfold.reading import expand_inputs, parse_tables

SEQUENCE = "MQIFVKTLTGKTITLEVEPS"


def render_rows(*lines):
    return "\n".join(["residue name atom shift".replace(" ", ","), *(line.replace(" ", ",") for line in lines), ""])


def render_numbered_rows(sequence, first=1):
    return render_rows(*(f"{number} {letter} N 120.5" for number, letter in enumerate(sequence, first)))


def parse_single_table(text, sequence=None, **options):
    (table,) = parse_tables(text, "file", ReadOptions(**options), sequence_text=sequence)
    return table


def get_shift(table, residue_id, nucleus):
    return table.ppm[table.residue_ids.index(residue_id), NUCLEI.index(nucleus)]


@pytest.mark.parametrize("pair", ["HA2 HA3", "HA1 HA2", "HAx HAy", "Haa Hab", "1HA 2HA"])
def test_glycine_pair_is_averaged(pair):
    first, second = pair.split()
    assert get_shift(
        parse_single_table(render_rows(f"1 G {first} 3.9", f"1 G {second} 4.1", "1 G HA% 3.0")), "1", "HA"
    ) == pytest.approx(4.0)


@pytest.mark.parametrize(
    ("atom", "nucleus"), [("QA", "HA"), ("HA#", "HA"), ("HA3", "HA"), ("HN", "H"), ("CO", "C"), ("C'", "C")]
)
def test_atom_aliases(atom, nucleus):
    assert get_shift(parse_single_table(render_rows(f"1 G {atom} 44.4")), "1", nucleus) == 44.4


def test_residue_variants():
    names = ["ARG+", "cyss", "HIS+", "HIST", "cPRO", "Alanine", "SEP", "ASP-"]
    table = parse_single_table(render_rows(*(f"{number} {name} CA 55.5" for number, name in enumerate(names, 1))))
    assert (table.sequence, table.oxidised, table.protonated, table.modified) == ("RCHHPAXD", {1}, {2}, {6: "SEP"})
    assert parse_single_table("Residue,CA,N\nA1,52.1,120.0\npS2,58.0,119.0\nTPO3,61.0,119.0\n").modified == {
        1: "SEP",
        2: "TPO",
    }
    assert parse_single_table(render_rows("1 A CA 52.1", "2 SEP CA 58.1", "3 K CA 56.0"), "ASKL").sequence == "AXKL"


def test_every_unused_value_is_counted():
    unused_rows = [
        "1 A HB 1.3",
        "1 A N 999.000",
        "1 A H .",
        "1 A C 5629.0",
        "@3 A CA 51.0",
        "2? K CA 56.0",
        "9 DG H8 7.9",
    ]
    table = parse_single_table(render_rows("1 A CA 52.1", *unused_rows, "10 C H1' 5.9"))
    assert np.isfinite(table.ppm).sum() == len(table) == 1
    counts = {code: int(message.split()[0]) for code, message in get_note_messages(table).items()}
    assert counts == {"side_chain": 1, "placeholder": 2, "not_a_shift": 1, "unassigned": 2, "nucleotide": 2}


def test_implausible_values_stay_as_read():
    assert get_shift(parse_single_table(render_rows("1 A C 352.84")), "1", "C") == 352.84


def test_preceding_residue_rows_fill_gaps_only():
    table = parse_single_table(
        render_rows("5-1 . CA 45.0", "5 A CA 52.0", "6-1 . CA 54.0", "6 K CB-1 19.0", "6 K CA 56.0")
    )
    assert (table.sequence, table.residue_ids[0]) == ("XAK", "4")
    assert [get_shift(table, *key) for key in (("4", "CA"), ("5", "CA"), ("5", "CB"))] == [45.0, 52.0, 19.0]
    assert get_note_messages(table)["neighbour_conflict"].endswith("5 CA")


def test_duplicates_are_averaged_if_they_agree_and_else_left_out():
    table = parse_single_table(render_rows("1 A CA 52.0", "1 A CA 52.2", "1 A N 120.0", "1 A N 125.0"))
    assert get_shift(table, "1", "CA") == pytest.approx(52.1)
    assert np.isnan(get_shift(table, "1", "N"))
    assert {"duplicate", "conflicting_duplicate"} <= set(get_note_messages(table))


def test_gaps_and_insertion_codes():
    text = render_rows("27 L CA 55.0", "24B Q CA 56.0", "24 D CA 54.0", "24C Q CA 56.5")
    assert (parse_single_table(text).sequence, parse_single_table(text).residue_ids) == (
        "DQQXXL",
        ("24", "24B", "24C", "25", "26", "27"),
    )
    filled = parse_single_table(text, "MDQQYHLK")
    assert (filled.sequence, filled.residue_ids[0], filled.residue_ids[-1]) == ("MDQQYHLK", "23", "28")


@pytest.mark.parametrize(
    "sequence",
    [
        f">tagged construct\nGSH{SEQUENCE[:9]}\n{SEQUENCE[9:]}*\n",
        f"gsh{SEQUENCE.lower()}",
        f"My protein, 2nd construct\n\nGSH{SEQUENCE}\n",
        "Sequence\n" + "\n".join(RESIDUE_NAMES[letter].title() for letter in "GSH" + SEQUENCE),
        f"   1 GSH{SEQUENCE[:7]} {SEQUENCE[7:17]}\r\n  21 {SEQUENCE[17:]}",
        f">other\nAAWWHHKKDDEEAAWW\n>dna\nACGTACGTACGTAA\n>this\nGSH{SEQUENCE}",
    ],
)
def test_offset_is_inferred_and_reported(sequence):
    table = parse_single_table(render_numbered_rows(SEQUENCE, 235), sequence)
    assert (table.sequence, table.residue_ids[0]) == ("GSH" + SEQUENCE, "232")
    assert "232" in get_note_messages(table)["numbering_offset"]


def test_first_residue_resolves_a_repeat_and_is_checked():
    text, repeats = render_numbered_rows("GSGS", 50), "GS" * 8
    with pytest.raises(InputError, match="several ways; give `first_residue`"):
        parse_single_table(text, repeats)
    assert parse_single_table(text, repeats, first_residue=46).residue_ids[0] == "46"
    with pytest.raises(InputError, match=r"file:2: residue 50 is G here but S .* `first_residue` 47"):
        parse_single_table(text, repeats, first_residue=47)


def test_first_residue_renumbers_a_file_with_its_own_sequence():
    assert parse_single_table(render_numbered_rows("MQI"), first_residue=-1).residue_ids == ("-1", "0", "1")


def test_one_wrong_type_is_left_out_and_another_protein_rejected():
    table = parse_single_table(render_numbered_rows(SEQUENCE.replace("F", "W")), SEQUENCE)
    assert table.sequence == SEQUENCE
    assert np.isnan(get_shift(table, "4", "N"))
    assert "4 is F, not W" in get_note_messages(table)["type_mismatch"]
    with pytest.raises(InputError, match="no numbering offset fits"):
        parse_single_table(render_numbered_rows(SEQUENCE), "AAWWHHKKDDEEAAWWCCNNRR")


def test_seq_file_with_an_outlier_residue_a_gap_and_linkers():
    text = "".join(f"{number} 4.{number}0 0.0 HA {number}\n" for number in (1, 2, 3, 4, 7))
    table = parse_single_table(text, "SER 409\nARG+ 1\nVAL\nGLY 4 # comment\nPL 5\nLL2 6\n")
    assert (table.sequence, table.residue_ids) == ("RVXG", ("1", "2", "3", "4"))
    assert {"left_out", "outside_sequence"} <= set(get_note_messages(table))


def test_sequence_files_as_input():
    first, second = parse_tables(">sp|P1 one\nMKV\nLA\n\n>two\nGSHM\n", "file", ReadOptions(first_residue=5))
    assert [(table.chain, table.sequence, table.residue_ids[0]) for table in (first, second)] == [
        ("sp|P1", "MKVLA", "5"),
        ("two", "GSHM", "5"),
    ]
    assert parse_single_table(SEQUENCE).sequence == SEQUENCE
    assert parse_single_table("Met Gln Ile Phe\n").sequence == "MQIF"
    with pytest.raises(InputError, match="no protein"):
        parse_single_table(">gene\nATGCAGATTTTCGTGAAA\n")
    with pytest.raises(InputError, match=r"file:3: '\(' is not a residue"):
        parse_single_table(">p\nMKV\nLA(?)K\n")


def test_choosing_a_list_and_a_chain():
    text = "list,chain,residue,CA,N\napo,A,M1,55.1,120.0\napo,B,K1,56.1,121.0\nholo,A,M1,55.9,122.0\n"
    assert len(parse_tables(text, "file")) == 3
    assert parse_single_table(text, chain="b").sequence == "K"
    assert get_shift(parse_single_table(text, list_name="holo"), "1", "CA") == 55.9
    with pytest.raises(InputError, match="one of apo, holo"):
        parse_single_table(text, list_name="free")


def test_directories_sidecar_files_and_standard_input(tmp_path, monkeypatch):
    files = {
        "b.prot": "1 55.1 0.0 CA 1\n",
        "b.seq": "MET 1\nLYS 2\n",
        "c.fasta": ">c\nGSHM",
        ".hidden": "",
        "c.ss2": "",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(render_numbered_rows("MQI").encode()))
    (tmp_path / "empty").mkdir()
    assert expand_inputs(["-", str(tmp_path)]) == [
        "-",
        *(str(tmp_path / name) for name in ("a.csv.gz", "b.prot", "c.fasta")),
    ]
    assert [table.sequence for table in read(tmp_path)] == ["MQI", "MK", "GSHM"]
    assert read(tmp_path / "a.csv.gz", sequence="GMQIF")[0].residue_ids[0] == "0"
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(render_numbered_rows("MQI").encode())))
    assert read("-")[0].sequence == "MQI"
    for name, code in (("empty", "empty"), ("absent.tab", "unreadable")):
        with pytest.raises(InputError, match=name) as error:
            read(tmp_path / name)
        assert error.value.code == code


def test_size_limit_holds_after_unpacking(tmp_path):
    with (tmp_path / "big.tab").open("wb") as stream:
        stream.truncate(100_000_001)
    (tmp_path / "bomb.gz").write_bytes(gzip.compress(b" " * 1_000_000) * 5000)
    for path in (tmp_path / "big.tab", tmp_path / "bomb.gz"):
        with pytest.raises(InputError, match="larger than 100 MB"):
            read(path)


def test_a_list_with_nothing_missing_looks_calculated():
    values = {"HA": 4.1, "N": 120.1, "CA": 56.1, "C": 176.1}
    lines = [
        f"{number} {letter} {atom} {ppm}"
        for number, letter in enumerate(SEQUENCE * 2, 1)
        for atom, ppm in values.items()
    ]
    assert "calculated" in get_note_messages(parse_single_table(render_rows(*lines)))
    assert "calculated" not in get_note_messages(
        parse_single_table(render_rows(*(line for line in lines if " P N " not in line)))
    )


def test_lower_case_c_and_a_modified_residue_before_a_gap():
    table = parse_single_table(render_rows("1 SEP CA 58.1", "3 A CA 52.1", "4 c CA 55.0", "5 G CA 45.0"))
    assert (table.sequence, table.modified, table.oxidised) == ("XXACG", {0: "SEP"}, {3})


def test_untyped_list_must_match_its_sequence_at_one_offset():
    text = "".join(f"{number} 4.{number} 0.0 HA {number}\n" for number in range(10, 15))
    assert parse_single_table(text, "MKVLA").residue_ids[0] == "10"
    with pytest.raises(InputError, match="`first_residue`"):
        parse_single_table(text, "MKVLAEE")


def test_a_user_supplied_letter_replaces_a_residue_of_unknown_parent():
    table = parse_single_table(render_rows("1 A CA 52.1", "2 DBB CA 58.1", "3 K CA 56.0"), "ATK")
    assert table.sequence == "ATK"
    assert "2 is T, not DBB" in get_note_messages(table)["type_mismatch"]
    assert np.isnan(get_shift(table, "2", "CA"))


@pytest.mark.parametrize(
    ("residue", "atom_shifts", "expected"),
    [
        ("P", "CG 27.3", {"CG": 27.3}),
        ("K", "HBx 1.7, HBy 1.8", {"HB2": 1.7, "HB3": 1.8}),
        ("K", "HB1 1.7, 2HB 1.8", {"HB2": 1.8, "HB3": 1.7}),
        ("K", "QB 1.75, HB2 1.7", {"HB2": 1.7, "HB3": 1.75}),
        ("A", "MB 1.3", {"HB1": 1.3, "HB2": 1.3, "HB3": 1.3}),
        ("T", "HG2# 1.1, HB 4.1", {"HB": 4.1, "HG21": 1.1, "HG22": 1.1, "HG23": 1.1}),
        ("V", "HGy% 0.9, Cga 21.0", {"CG1": 21.0, "HG21": 0.9, "HG22": 0.9, "HG23": 0.9}),
        ("L", "CQD 24.0", {"CD1": 24.0, "CD2": 24.0}),
        ("I", "CD 13.0, HG1x 1.2, CG 20.0", {"CD1": 13.0, "HG12": 1.2}),
        ("G", "HAx 3.9, HAy 4.1", {"HA2": 3.9, "HA3": 4.1}),
        ("S", "HB2 3.8, HB2 3.5", {}),
    ],
)
def test_side_chains_are_kept_under_the_bmrb_s_names(residue, atom_shifts, expected):
    table = parse_single_table(
        render_rows(f"1 {residue} CA 55.0", *(f"1 {residue} {atom}" for atom in atom_shifts.split(", ")))
    )
    assert {atom: ppm[0] for atom, ppm in table.side_chain_ppm.items()} == expected


def test_side_chain_atom_names_place_an_untyped_list_or_reject_another_sequence():
    atoms = {1: "HB QG1 QG2", 2: "HB2 HG2 HD2 HE", 3: "QB HD1 HE3 HZ2", 4: "HB QG1 QG2 HX"}
    text = "".join(f"1 4.{n} 0.0 {atom} {n}\n" for n, names in atoms.items() for atom in ["HA", *names.split()])
    assert parse_single_table(text, "SSSVRWVSS").residue_ids[0] == "-2"
    with pytest.raises(InputError, match="no numbering offset fits"):
        parse_single_table(text, "ASCS")
