"""`write` and `export`, from synthetic predictions."""

import csv
import re
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pynmrstar
import pytest
from hypothesis import given
from hypothesis import strategies as st
from synthetic import PATTERN, SEQUENCE, make_prediction

import shiftfold
from shiftfold import InputError, Sample
from shiftfold.adapters.writers import FORMATS, SHIFT_FORMATS
from shiftfold.adapters.writers.formats.nef import build_result_frames
from shiftfold.reading import parse_tables
from shiftfold.writing import export, render_format

TEXT_FORMATS = [name for name in FORMATS if name not in ("svg", "png", "pdf", "html")]
METADATA = {
    "sample": Sample(1.0, 6.5, 303.0, (("0", "17"),)),
    "oxidised": frozenset({2, 19}),
    "protonated": frozenset({16}),
    "modified": {20: "SEP"},
    "copies": 2,
}
SS = re.sub("[^HE]", "C", PATTERN)


def render_text(writable, name):
    (content,) = render_format(writable, name).values()
    return content


def read_loop(content, category, tags):
    loops = pynmrstar.Entry.from_string(content).get_loops_by_category(category)
    return [row for actual in loops for row in actual.get_tag(tags.split())]


@pytest.mark.parametrize("name", SHIFT_FORMATS)
@pytest.mark.parametrize("corrected", [False, True])
def test_a_table_reads_back_with_all_its_metadata(name, corrected):
    table = make_prediction(".." + PATTERN[2:], SEQUENCE[:20] + "XKQ", -2, corrected=corrected, **METADATA).table
    (read_back,) = parse_tables(render_text(table, name), "back")
    np.testing.assert_allclose(read_back.ppm, table.ppm)
    for field in ("sequence", "residue_ids", "corrected", *METADATA):
        assert getattr(read_back, field) == getattr(table, field), field
    assert ("Shifts corrected by shiftfold" in render_text(table, name)) == corrected


@pytest.mark.parametrize("name", ["nef", "star", "csv"])
def test_lists_chains_and_insertion_codes_read_back(name):
    ids = tuple(map(str, [*range(1, 6), "5A", *range(6, len(SEQUENCE))]))
    tables = [
        make_prediction(list_name="cold", chain="H", residue_ids=ids, sample=Sample(temperature=278.0)).table,
        make_prediction("H" * 12, list_name="cold", chain="L", sample=Sample(temperature=278.0)).table,
        make_prediction(list_name="warm", chain="H", residue_ids=ids, sample=Sample(temperature=310.0)).table,
    ]
    for read_back, table in zip(parse_tables(render_text(tables, name), "back"), tables, strict=True):
        assert read_back.list_name.removeprefix("nef_chemical_shift_list_") == table.list_name
        for field in ("chain", "sequence", "residue_ids", "sample"):
            assert getattr(read_back, field) == getattr(table, field), field


def test_every_format_has_the_same_restraints_in_the_users_numbers():
    prediction = make_prediction(first=101)
    aco = [line.split()[:5] for line in render_text(prediction, "cyana").splitlines() if line[0] != "#"]
    expected = [(number, angle, float(lower), float(upper)) for number, _, angle, lower, upper in aco]
    assert {int(row[0]) for row in expected} == set(range(102, 121)) - {112}
    assert all(lower < upper for *_, lower, upper in expected)
    assert max(row[3] for row in expected) > 180

    def list_expected_atoms(number, angle):
        residue_count = int(number)
        backbone = [str(residue_count - 1), "C", number, "N", number, "CA", number, "C", str(residue_count + 1), "N"]
        return backbone[:8] if angle == "PHI" else backbone[2:]

    expected_values = [[*list_expected_atoms(number, angle), lower, upper] for number, angle, lower, upper in expected]
    nef = (
        " ".join(f"sequence_code_{residue_count} atom_name_{residue_count}" for residue_count in "1234")
        + " lower_limit upper_limit"
    )
    star = (
        " ".join(f"Auth_seq_ID_{residue_count} Atom_ID_{residue_count}" for residue_count in "1234")
        + " Angle_lower_bound_val Angle_upper_bound_val"
    )
    for name, category, tags in (("nef", "nef_dihedral_restraint", nef), ("star", "Torsion_angle_constraint", star)):
        rows = read_loop(render_text(prediction, name), category, tags)
        assert [[*row[:8], *map(float, row[8:])] for row in rows] == expected_values
    assign = r"assign" + r"(?: ! .*)?\s+\(resid (\d+) and name (\w+)\)" * 4 + r" 1.0 (\S+) (\S+) 2"
    rows = [(row[:8], *map(float, row[8:])) for row in re.findall(assign, render_text(prediction, "xplor"))]
    assert [
        [*names, round(centre - half_width, 1), round(centre + half_width, 1)] for names, centre, half_width in rows
    ] == expected_values


def test_no_restraint_reaches_into_a_gap():
    aco = render_text(make_prediction("HHHH.HHHH", "AAAAXAAAA"), "cyana")
    actual = re.findall(r"(\d) ALA +(P..)", aco)
    assert [number for number, angle in actual if angle == "PHI"] == ["2", "3", "4", "7", "8"]
    assert [number for number, angle in actual if angle == "PSI"] == ["2", "3", "6", "7", "8"]


def test_cyana_gets_no_phi_for_proline_whose_ring_it_holds_rigid():
    prediction = make_prediction("HHHHH", "AAPAA")
    assert re.findall(r"PRO +(\w+)", render_text(prediction, "cyana")) == ["PSI"]
    assert render_text(prediction, "xplor").count("! PHI") == 3


def test_cyana_comments_out_insertion_codes():
    lines = render_text(make_prediction("HHHH", residue_ids=("1", "2", "2A", "3")), "cyana").splitlines()[-4:]
    assert [line.startswith("#") for line in lines] == [False, False, True, True]


def test_every_format_has_the_same_states():
    prediction = make_prediction(first=5)
    rows = list(csv.DictReader(render_text(prediction, "tsv").splitlines(), delimiter="\t"))
    assert "".join(row["ss"] for row in rows) == SS
    assert rows[0]["residue"] == "5"
    assert rows[0]["phi"] == ""
    root = ElementTree.fromstring(render_text(prediction, "xml"))
    assert "".join(residue.get("ss") for residue in root.iter("residue")) == SS
    assert [list(segment.attrib.values())[:3] for segment in root.iter("segment")] == [
        ["H", "6", "14"],
        ["E", "18", "21"],
    ]
    for name, category, tag, words in (
        ("nef", "nefpls_secondary_structure_values", "secondary_structure", ("alpha_helix", "beta_sheet", "coil")),
        ("star", "Deduced_secd_struct_feature", "Chem_comp_struct_element_type", ("helix", "strand", "coil")),
    ):
        assert (
            "".join("HEC"[words.index(word)] for word in read_loop(render_text(prediction, name), category, tag)) == SS
        )
    ss_type = render_text(prediction, "chimerax").split("attribute: ")[1]
    assert "".join("CHE"[int(code)] for code in re.findall(r"^\t/A:\d+\t(\d)$", ss_type, re.M)) == SS


def test_talos_results_have_the_layout_that_sparky_reads_by_position():
    files = export(make_prediction(first=7), ["talos"])
    for name in ("pred.tab", "predSS.tab", "predS2.tab"):
        lines = files[name].splitlines()
        start = (
            next(residue_count for residue_count, line in enumerate(lines) if line.startswith("VARS RESID RESNAME")) + 3
        )
        assert [int(line.split()[0]) for line in lines[start:]] == list(range(7, 30))
        assert "shiftfold" in lines[0]


def test_a_method_without_angles_writes_no_restraints():
    files = export(replace(make_prediction(), torsions=None), TEXT_FORMATS)
    assert not any(
        re.search("PHI +-|assign \\(|_constraint|_restraint_|Strong\n", content) for content in files.values()
    )


labels = st.sampled_from(["A", "a", "", "..", "a b", "$x", "=1+1", "'\"\n;", "é\x00", "../x", "save_", "A" * 300])


@given(st.lists(st.tuples(labels, labels, st.sampled_from([PATTERN, "CHHHHHC"])), min_size=1, max_size=4))
def test_any_labels_give_valid_files_that_never_collide(chains):
    predictions = [make_prediction(pattern, list_name=name, chain=chain) for name, chain, pattern in chains]
    files = export(predictions, TEXT_FORMATS)
    assert len({name.lower() for name in files}) == len(files)
    assert all(re.fullmatch(r"([\w-][\w.-]{0,200}/)?\w+\.\w+", name, re.ASCII) for name in files)
    assert sum(name.endswith("pred.tab") for name in files) == len(chains)
    assert pynmrstar.Entry.from_string(files["result.str"]).validate() == []
    assert pynmrstar.Entry.from_string(files["result.nef"]).validate(validate_schema=False) == []
    assert len(ElementTree.fromstring(files["result.xml"])) == len(chains)
    assert not any(cell.startswith("=") for row in csv.reader(files["residues.csv"].splitlines()) for cell in row)
    for name in ("result.nef", "result.str"):
        assert sorted(len(table) for table in parse_tables(files[name], name)) == sorted(len(row[2]) for row in chains)


def test_nmrstar_with_sample_facts_validates():
    content = render_text(make_prediction(PATTERN, SEQUENCE[:20] + "XKQ", -2, **METADATA), "star")
    assert pynmrstar.Entry.from_string(content).validate() == []
    assert read_loop(content, "Bond", "Comp_index_ID_1 Comp_index_ID_2") == [["3", "20"]]
    assert read_loop(content, "Sample_condition_variable", "Type Val") == [["pH", "6.5"], ["temperature", "303.0"]]


def test_result_frames_avoid_names_in_use():
    first = [frame.name for frame in build_result_frames([make_prediction()])]
    assert [frame.name for frame in build_result_frames([make_prediction()], first)] == [f"{name}_2" for name in first]


def test_write_infers_the_format_from_the_name_and_replaces_only_on_request(tmp_path):
    prediction = make_prediction()
    for name, mark in {"a.TAB": "ATOMNAME", "pred.tab": "DPHI", "a.star": "_Atom_chem_shift", "a.aco": "PHI"}.items():
        assert shiftfold.write(prediction, tmp_path / name) == [tmp_path / name]
        assert mark in (tmp_path / name).read_text()
    with pytest.raises(InputError, match="exists"):
        shiftfold.write(prediction, tmp_path / "a.aco", "xplor")
    shiftfold.write(prediction, tmp_path / "a.aco", "xplor", overwrite=True)
    assert "assign" in (tmp_path / "a.aco").read_text()
    paths = shiftfold.write([prediction, make_prediction(chain="B")], tmp_path / "two.tab")
    assert [path.name for path in paths] == ["two_A.tab", "two_B.tab"]


def test_write_rejects_what_it_cannot_write(tmp_path):
    prediction = make_prediction()
    for writable, name, message in (
        (prediction.table, "a.aco", "predict first"),
        (prediction, "a.txt", "suffix"),
        ([], "a.nef", "nothing to write"),
        ([prediction.table, prediction.corrected], "a.nef", "cannot share"),
    ):
        with pytest.raises(InputError, match=message):
            shiftfold.write(writable, tmp_path / name)
    assert not list(tmp_path.iterdir())
