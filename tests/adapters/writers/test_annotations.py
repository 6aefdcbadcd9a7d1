"""An output that is declared and filled appears in every format, with the same values."""

import csv
import json
import re
from xml.etree import ElementTree

import jsonschema
import numpy as np
import pynmrstar
import pytest
from synthetic import SEQUENCE, make_prediction

from shiftfold.commands import summary
from shiftfold.core.data.annotations import ANNOTATIONS, Annotation
from shiftfold.plugin.schemas import result as result_schema
from shiftfold.plugin.web import soap
from shiftfold.reading import parse_tables
from shiftfold.writing import render_format

RESIDUES = len(SEQUENCE)
PROLINE = SEQUENCE.index("P")


def render_text(item, name):
    return render_format(item, name)[""]


def read_loop(item, name, category, tags):
    (columns,) = pynmrstar.Entry.from_string(render_text(item, name)).get_loops_by_category(category)
    return columns.get_tag(tags)


def read_column_by_format(prediction, name):
    """Return a column's text in each format that has a row for each residue, with "" for absent."""
    star_table = pynmrstar.Entry.from_string(render_text(prediction, "star")).get_tag(
        "_Other_data_type_list.Text_data"
    )[0]
    attribute = render_text(prediction, "chimerax").split(f"attribute: shiftfold_{name}\n")[1].split("attribute: ")[0]
    in_chimerax = dict(re.findall(r"^\t/A:(\d+)\t(\S+)$", attribute, re.MULTILINE))
    return {
        "tsv": [row[name] for row in csv.DictReader(render_text(prediction, "tsv").splitlines(), delimiter="\t")],
        "xml": [
            residue.get(name, "") for residue in ElementTree.fromstring(render_text(prediction, "xml")).iter("residue")
        ],
        "nef": ["" if value == "." else value for value in read_loop(prediction, "nef", "shiftfold_residue", name)],
        "star": [row[name] for row in csv.DictReader(star_table.splitlines())],
        "chimerax": [in_chimerax.get(label, "") for label in prediction.table.residue_ids],
    }


def test_a_new_output_needs_only_its_declaration(monkeypatch):
    declared = Annotation("burial", "number", "How deep it lies.", unit="Å", digits=1, limits=(0, 30), title="depth")
    monkeypatch.setitem(ANNOTATIONS, "burial", declared)
    depths = np.append(np.nan, np.arange(1, RESIDUES) + 0.54)
    prediction = make_prediction().annotated(burial=depths)

    expected = ["", *(f"{number}.5" for number in range(1, RESIDUES))]
    for name, column in read_column_by_format(prediction, "burial").items():
        assert column == expected, name
    document, schema = json.loads(render_text(prediction, "json")), result_schema.build_schema()
    assert document["chains"][0]["burial"][:3] == [None, 1.5, 2.5]
    jsonschema.validate(document, schema)
    document["chains"][0]["burial"][1] = 31
    with pytest.raises(jsonschema.ValidationError, match="maximum of 30"):
        jsonschema.validate(document, schema)
    assert '<xs:attribute name="burial" type="xs:double"/>' in soap.render_wsdl("address")
    assert "['A', 'burial'] = {'2': 1.5, " in render_text(prediction, "pymol")
    details = json.loads(re.search(r'application/json">(.*?)</script>', render_text(prediction, "html"), re.DOTALL)[1])
    assert dict(details["rows"])["depth"][:2] == ["", "1.5 Å"]


def test_an_array_must_fit_its_declaration():
    with pytest.raises(ValueError, match="p_chi1 must have the shape"):
        make_prediction().annotated(p_chi1=np.zeros(RESIDUES))


@pytest.fixture(scope="module")
def conformer_prediction():
    p_chi1 = np.tile([0.05, 0.1, 0.85], (RESIDUES, 1))
    p_chi1[1] = [0.9, 0.06, 0.04]
    p_chi1[2] = [0.3, 0.4, 0.3]
    p_chi1[np.isin(list(SEQUENCE), list("GAP"))] = np.nan
    p_cis = np.where(np.arange(RESIDUES) == PROLINE, 0.93, 0.001)
    return make_prediction().annotated(p_chi1=p_chi1, p_cis=p_cis)


def test_rotamers_are_in_every_format(conformer_prediction):
    document = json.loads(render_text(conformer_prediction, "json"))
    jsonschema.validate(document, result_schema.build_schema())
    (chain,) = document["chains"]
    assert chain["p_chi1"][1] == [0.9, 0.06, 0.04]
    assert chain["p_chi1"][PROLINE] is None
    assert chain["chi1"][:3] == [-60, 60, 180]
    assert chain["chi1"][PROLINE] is None
    for name, column in read_column_by_format(conformer_prediction, "chi1").items():
        assert column[:3] == ["-60.0", "60.0", "180.0"], name
        assert column[PROLINE] == "", name
    assert "\nchi1        -+ --- ---" in summary.render_terminal_summary([conformer_prediction])


def test_a_likely_cis_bond_is_named_and_reaches_the_sequences(conformer_prediction):
    assert "G11-P12 (93% likely)" in summary.render_terminal_summary([conformer_prediction])
    for name, category, tag, word in (
        ("nef", "nef_sequence", "cis_peptide", "true"),
        ("star", "Chem_comp_assembly", "Cis_residue", "yes"),
    ):
        flags = read_loop(conformer_prediction, name, category, tag)
        assert [position for position, flag in enumerate(flags) if flag == word] == [PROLINE]
    assert not pynmrstar.Entry.from_string(render_text(conformer_prediction, "star")).validate()


@pytest.mark.parametrize("name", ["nef", "star"])
def test_a_predicted_cis_bond_is_read_back_as_its_evidence_and_not_as_declared(name):
    gamma = np.where(np.arange(RESIDUES) == PROLINE, 24.3, 31.0)
    p_cis = np.where(np.arange(RESIDUES) == PROLINE, 0.93, 0.001)
    written = render_text(
        make_prediction(side_chain_ppm={"CG": gamma}, cis=frozenset({5})).annotated(p_cis=p_cis), name
    )
    (read_back,) = parse_tables(written, "back")
    assert read_back.cis == {5}
    assert read_back.side_chain_ppm["CG"][PROLINE] == 24.3
    assert [note.residue_id for note in read_back.notes if note.code == "predicted_cis"] == ["12"]
    assert parse_tables(render_text(read_back, name), "converted")[0].cis == {5}
    assert parse_tables(written.replace('"predicted_cis": ["12"]', '"predicted_cis": []'), "adopted")[0].cis == {
        5,
        PROLINE,
    }


def test_a_cis_bond_that_only_the_sequence_suggests_stays_out_of_the_molecule():
    p_cis = np.where(np.arange(RESIDUES) == PROLINE, 0.6, 0.001)
    unassigned = make_prediction("CHHHHHHHH......EECCC~~~").annotated(p_cis=p_cis)
    assert "true" not in read_loop(unassigned, "nef", "nef_sequence", "cis_peptide")


@pytest.mark.parametrize("name", ["nef", "star", "talos", "shifty"])
def test_a_declared_cis_bond_and_thiol_states_survive(name):
    prediction = make_prediction(cis=frozenset({PROLINE}), oxidised=frozenset({2})).annotated(p_cis=np.zeros(RESIDUES))
    assert "G11-P12 (declared)" in summary.render_terminal_summary([prediction])
    (read_back,) = parse_tables(render_text(prediction, name), "back")
    assert read_back.cis == {PROLINE}
    assert read_back.oxidised == {2}


@pytest.mark.parametrize(
    ("oxidised_indices", "reduced_indices", "stated"),
    [
        ({2, 19}, (), "all disulfide bound"),
        ((), {2, 19}, "all free"),
        ({2}, {19}, "free and disulfide bound"),
        ({2}, (), "."),
    ],
)
def test_nmrstar_states_the_thiols_if_all_are_declared(oxidised_indices, reduced_indices, stated):
    written = render_text(
        make_prediction(oxidised=frozenset(oxidised_indices), reduced=frozenset(reduced_indices)), "star"
    )
    assert pynmrstar.Entry.from_string(written).get_tag("_Entity.Thiol_state") == [stated]
    (read_back,) = parse_tables(written, "back")
    assert (read_back.oxidised, read_back.reduced) == (set(oxidised_indices), set(reduced_indices))
