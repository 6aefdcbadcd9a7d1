"""Each restraint format, from synthetic files."""

import io
import math
import random

import pytest
import xlsxwriter
from restraint_samples import SAMPLES, create_nef, create_table, describe_pairs, get_note_codes, parse_sample

from shiftfold import InputError
from shiftfold.adapters.readers.restraints import parse_restraints, rows
from shiftfold.adapters.writers.restraints.dispatch import render_restraints


def get_bounds(restraint):
    return restraint.lower, restraint.upper


@pytest.mark.parametrize("name", ["a.upl", "a.tbl", "a.cst", "a.nef"])
def test_an_ambiguous_distance_is_the_same_in_every_format(name):
    restraint = parse_sample(SAMPLES[name]).distances[0]
    assert describe_pairs(restraint) == ["3 HD1% 7 HE%", "3 HD1% 11 HE%"]
    assert restraint.upper == 4.8


@pytest.mark.parametrize("name", ["a.aco", "a.tbl", "a.cst"])
def test_phi_is_the_same_in_every_format(name):
    restraint = parse_sample(SAMPLES[name]).dihedrals[0]
    assert [(atom.residue_id, atom.atom_name) for atom in restraint.atoms] == [
        ("2", "C"),
        ("3", "N"),
        ("3", "CA"),
        ("3", "C"),
    ]
    assert get_bounds(restraint) == pytest.approx((-200, -80), abs=0.01)
    assert restraint.name == "PHI"


@pytest.mark.parametrize("name", ["a.rdc", "a.tbl", "rosetta.rdc", "a.tab", "couplings.csv"])
def test_a_coupling_is_the_same_in_every_format(name):
    rdc = parse_sample(SAMPLES[name]).rdcs[0]
    assert set(map(str, rdc.atoms)) == {"A 2 LYS N", "A 2 LYS H"}
    assert rdc.value == -3.2


@pytest.mark.parametrize(
    ("number", "spelling", "expected"),
    [
        (3, "HN", "H"), (3, "hb1", "HB3"), (3, "HB2", "HB2"), (3, "1HB", "HB2"), (3, "QB", "HB%"), (3, "QQD", "HD%"),
        (3, "MD1", "HD1%"), (3, "HD2#", "HD2%"), (3, "HDx%", "HDx%"), (3, "HDB*", "HDy%"), (3, "HG*", "HG"),
        (5, "HB", "HB%"), (5, "HB1", "HB1"), (6, "HA1", "HA3"), (6, "QA", "HA%"), (8, "HG11", "HG13"),
        (8, "MG", "HG2%"), (8, "CD", "CD1"), (9, "QG2", "HG2%"), (9, "HG1", "HG1"), (10, "HG1", "HG"),
        (18, "QD", "HD2%"), (4, "Hγ2*", "HG2%"), (7, "CO", "C"),  # noqa: RUF001
    ],
)  # fmt: skip
def test_atom_names_become_nef_names(number, spelling, expected):
    (restraint,) = parse_sample(f"res1,atom1,res2,atom2,upper\n{number},{spelling},30,N,5\n").distances
    assert describe_pairs(restraint) == [f"{number} {expected} 30 N"]


def test_nef_rows_keep_their_own_bounds_and_combinations():
    text = create_nef(
        ["7 1 A 2 LYS H A 9 THR H 1 . 4", "7 1 A 3 LEU H A 9 THR H 1 . 5", "7 . A 4 VAL H A 9 THR H 1 2 6"]
    )
    (restraint,) = parse_sample(text).distances
    assert restraint.restraint_id == 7
    assert get_bounds(restraint) == (0, 6)
    assert [[term.upper for term in terms] for terms in restraint.group_terms()] == [[6], [4, 5]]


def test_the_members_of_a_group_merge_in_either_order():
    text = create_nef(["1 . A 2 LYS HB2 A 9 THR H 1 . 4", "1 . A 9 THR H A 2 LYS HB3 1 . 4"])
    assert describe_pairs(parse_sample(text).distances[0]) == ["2 HB% 9 H"]


def test_an_arc_runs_upward_through_180_degrees():
    assert get_bounds(parse_sample("3 LEU PSI 180 110\n").dihedrals[0]) == (180, 470)


def test_cyana_dihedral_alternatives_are_one_restraint():
    (restraint,) = parse_sample("3 LEU CHI1 -90 -30\n3 LEU CHI1 150 210 OR\n").dihedrals
    assert list(map(get_bounds, restraint.alternatives)) == [(150, 210)]


@pytest.mark.parametrize("order", [1, -1])
def test_a_lol_file_joins_its_upl_file(order):
    lower_limits = "8 ILE HG12 6 GLY HA3 2.5\n2 LYS H 9 THR H 3.0\n"
    restraints = parse_restraints([("a.upl", SAMPLES["a.upl"]), ("a.lol", lower_limits)][::order], [create_table()])
    assert list(map(get_bounds, restraints.distances)) == [(0, 4.8), (0, 5.5), (2.5, 3.9), (3.0, math.inf)]


@pytest.mark.parametrize(
    "text",
    [
        "3 LEU\n   QD1 7 PHE QE 4.8\n",
        "A 3 LEU QD1 A 7 PHE QE 4.8\n",
        "3 LEU QD1 A 7 PHE QE A 4.8\n",
        "3;leu;qd1;7;phe;qe;4,8\r\n",
    ],
)
def test_cyana_layouts(text):
    (restraint,) = parse_sample(text).distances
    assert (describe_pairs(restraint), restraint.upper) == (["3 HD1% 7 HE%"], 4.8)


def test_cyana_media_are_separate_and_keep_their_tensors():
    restraints = parse_sample(SAMPLES["a.rdc"], "gel.rdc")
    assert list(restraints.group_rdcs_by_medium()) == ["gel_1", "gel_2"]
    assert restraints.tensors == {"gel_1": (9.5, 0.3)}


def test_files_with_one_name_are_separate_media():
    files = [("a/nh.rdc", SAMPLES["rosetta.rdc"]), ("b/nh.rdc", SAMPLES["rosetta.rdc"])]
    assert list(parse_restraints(files, [create_table()]).group_rdcs_by_medium()) == ["nh", "nh_2"]


def test_a_pre_rate_is_not_read_as_a_coupling():
    restraints = parse_sample(SAMPLES["a.tbl"] + "assign (resid 20 and name SG) (resid 3 and name HN) 35.0 4.0\n")
    assert len(restraints.rdcs) == 1
    assert get_note_codes(restraints) == ["restraint_unsupported"]


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("a.tbl", "assign (segid", "asign (segid"),
        ("a.cst", "AmbiguousNMRDistance QD1 3 QE 7", "AmbiguousNMRDistanse QD1 3 QE 7"),
        ("pairs.csv", "4.8", "n/a"),
    ],
)
def test_a_damaged_restraint_is_reported_and_left_out_whole(name, old, new):
    restraints = parse_sample(SAMPLES[name].replace(old, new))
    assert len(restraints) == len(parse_sample(SAMPLES[name])) - 1
    assert restraints.row_counts[0].rejected > 0


def test_couplings_without_their_header_are_not_distances():
    assert [rdc.value for rdc in parse_sample("3 LEU N 3 LEU HN 4.1 0.5 1.00\n").rdcs] == [4.1]


def test_rosetta_counts_residues_from_one():
    restraints = parse_sample(SAMPLES["a.cst"], tables=[create_table(first_residue=101)])
    assert describe_pairs(restraints.distances[1]) == ["102 CA 124 CA"]
    assert (*get_bounds(restraints.distances[1]), restraints.distances[1].weight) == (5, 25, 2)


def test_pales_output_gives_the_observed_coupling():
    text = (
        "VARS RESID_I RESNAME_I ATOMNAME_I RESID_J RESNAME_J ATOMNAME_J D_OBS D DD W\n2 LYS HN 2 LYS N 1.5 0.9 0.2 1\n"
    )
    assert parse_sample(text).rdcs[0].value == 1.5


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2 24\n", ("2 CB 24 CB", 0, 8, "other")),
        ("G6,K24,9.5\n", ("6 CA 24 CB", 0, 9.5, "other")),
        ("Crosslinks with DSS\nresidue 1\tresidue 2\nLys2\tLys24\n", ("2 CA 24 CA", 0, 30, "crosslink")),
        ("Spin label,Residue,Distance\nC20,L3,18\n", ("20 CB 3 H", 7, 29, "pre")),
        ("type,res i,atom i,res j,atom j,distance,error\nPRE,20,SG,3,H,18,3\n", ("20 SG 3 H", 15, 21, "pre")),
        ("atom 1;atom 2;strength\nL3-HD1;F7-HZ;weak\n", ("3 HD1% 7 HZ", 0, 5, "noe")),
        ("no. res name atom res name atom max\n1 3 LEU HA 7 PHE H 4.5\n", ("3 HA 7 H", 0, 4.5, "noe")),
        ("residue 1  residue 2  upper (nm)\n3  7  0.75\n", ("3 CB 7 CB", 0, 7.5, "other")),
        ("Residue,Atom,Residue,Atom,Lower,Upper\n3,O,7,H,1.7,2.3\n", ("3 O 7 H", 1.7, 2.3, "hbond")),
    ],
)
def test_tables_of_residue_pairs(text, expected):
    (restraint,) = parse_sample(text).distances
    assert (*describe_pairs(restraint), *get_bounds(restraint), restraint.origin) == expected


def test_a_table_has_a_medium_and_a_bond_for_each_column():
    text = "Residue,D(N-H) Pf1,error,D(CA-HA) Pf1,D(N-CO) gel\nL3,4.1,0.5,-8 ± 2,1.5\nV4,n.d.,,3,\n"
    rdcs = [(rdc.medium, *map(str, rdc.atoms), rdc.value, rdc.error) for rdc in parse_sample(text).rdcs]
    assert rdcs == [
        ("pf1", "A 3 LEU N", "A 3 LEU H", 4.1, 0.5),
        ("pf1", "A 3 LEU CA", "A 3 LEU HA", -8, 2),
        ("pf1", "A 4 VAL CA", "A 4 VAL HA", 3, None),
        ("gel", "A 3 LEU N", "A 2 LYS C", 1.5, None),
    ]


def test_splittings_and_calculated_couplings_are_not_measured_couplings():
    text = "Residue,J (Hz),J+D (Hz),D (Hz),D calc\n3,93.0,97.1,4.1,3.8\n"
    assert [rdc.value for rdc in parse_sample(text).rdcs] == [4.1]


def test_each_sheet_of_a_workbook_is_a_list():
    content = io.BytesIO()
    with xlsxwriter.Workbook(content) as workbook:
        for name, cells in {"gel": [["Residue", "RDC"], [3, 4.1]], "notes": [["measured in May"]]}.items():
            sheet = workbook.add_worksheet(name)
            for index, row in enumerate(cells):
                sheet.write_row(index + 1, 0, row)
    restraints = parse_sample(content.getvalue(), "a.xlsx")
    assert [(rdc.medium, rdc.value) for rdc in restraints.rdcs] == [("gel", 4.1)]
    assert "sheet notes" in restraints.notes[-1].message


@pytest.mark.parametrize("text", ["residue,H,N\n3,8.1,120.5\n", "3 8.15\n4 7.95\n", ">a\nMKLVAG\n"])
def test_a_file_without_restraints_is_an_error_unless_optional(text):
    with pytest.raises(InputError, match="no restraints were found"):
        parse_sample(text)
    assert not parse_restraints([], [create_table()], optional_files=[("a", text)])


def test_the_row_limit(monkeypatch):
    monkeypatch.setattr(rows, "MAX_ROW_COUNT", 2)
    with pytest.raises(InputError, match="over 2 restraint rows"):
        parse_sample(SAMPLES["a.upl"])


FUZZ_TOKENS = [
    *"()[]{}\"'#!,;\t\n_.-%*²٣",
    "",
    "0",
    "-1",
    "1e999",
    "nan",
    "9" * 5000,
    "or",
    "END",
    "loop_",
    "QR",
    "H*",
    "B",
    "1,2.3",
]


@pytest.mark.parametrize("name", [*SAMPLES, "a.str"])
def test_mutated_files_raise_only_input_errors(name, iteration_count=150):
    text = SAMPLES.get(name) or render_restraints(parse_sample(SAMPLES["a.tbl"]), "nmrstar").files["restraints.str"]
    generator, read_count = random.Random(name), 0
    for _ in range(iteration_count):
        tokens = text.replace(",", " , ").split(" ")
        indices = [index for index, token in enumerate(tokens) if token]
        for index in generator.sample(indices, generator.randint(1, 3)):
            replacement = generator.choice([*FUZZ_TOKENS, *(tokens[i] for i in generator.sample(indices, 5))])
            tokens[index] = generator.choice([replacement, tokens[index] + replacement, replacement + tokens[index]])
        mutated = " ".join(tokens)
        try:
            restraints = parse_sample(
                mutated[: generator.choice([None, None, generator.randrange(len(mutated))])], name
            )
        except InputError:
            continue
        read_count += 1
        assert all(0 <= item.lower <= item.upper for item in restraints.distances)
        for file_format in ("cyana", "xplor", "rosetta", "pales", "csv"):
            render_restraints(restraints, file_format)
    assert read_count > 0
