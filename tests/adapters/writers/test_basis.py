"""Every output says what it rests on: which calls are from the sequence alone, and which conditions were used."""

import csv
import json
import re
from dataclasses import replace
from datetime import datetime
from xml.etree import ElementTree

import numpy as np
import pynmrstar
import pytest
from synthetic import make_prediction

import shiftfold
from shiftfold.adapters.writers import batch_summary
from shiftfold.commands import summary
from shiftfold.reading import parse_tables
from shiftfold.writing import render_format


def render_text(writable, name):
    return render_format(writable, name)[""]


def render_plain_summary(prediction):
    return re.sub(r"\x1b\[\d+m", "", summary.render_terminal_summary([prediction]))


@pytest.fixture(scope="module")
def half_assigned_prediction():
    """Residues 1 to 10 are called from shifts, five of them helix. A strand runs from 9 on into the rest."""
    full_table = make_prediction("CHHHHHCC" + "E" * 10 + "CC")
    ppm = full_table.table.ppm.copy()
    ppm[9:] = np.nan
    return replace(
        full_table, table=replace(full_table.table, ppm=ppm), corrected=replace(full_table.corrected, ppm=ppm)
    )


def test_the_headline_counts_only_calls_from_shifts(half_assigned_prediction):
    output = render_plain_summary(half_assigned_prediction)
    assert "50% helix, 20% strand of the 10 called from shifts" in output
    assert "strands     A9-A10\n" in output
    assert "no shifts   A11-A20" in output
    row = dict(zip(batch_summary.COLUMNS, batch_summary.format_prediction_row(half_assigned_prediction), strict=True))
    assert (row["helix %"], row["strand %"], row["basis"]) == ("50", "20", "shifts")
    measured, sequence_only = render_text(half_assigned_prediction, "html").split(
        "<h3>Helices and strands from the sequence alone"
    )
    assert "<b>20%</b> called strand" in measured
    assert ">A18<" not in measured.split("<h3>Helices and strands")[1]
    assert ">A11<" in sequence_only
    assert ">A18<" in sequence_only


def test_every_format_marks_calls_from_the_sequence(half_assigned_prediction):
    flags = ["true"] * 10 + ["false"] * 10
    assert [
        row["from_shifts"] for row in csv.DictReader(render_text(half_assigned_prediction, "csv").splitlines())
    ] == flags
    root = ElementTree.fromstring(render_text(half_assigned_prediction, "xml"))
    assert [segment.get("residues_from_shifts") for segment in root.iter("segment")] == ["5", "2"]
    nef, star = (pynmrstar.Entry.from_string(render_text(half_assigned_prediction, name)) for name in ("nef", "star"))
    assert nef.get_tag("_shiftfold_residue.from_shifts") == flags
    assert star.get_tag("_Deduced_secd_struct_exptl.Details") == [".", "8 of 10 residues from the sequence alone"]
    marks = render_text(half_assigned_prediction, "chimerax").split("attribute: shiftfold_from_shifts")[1]
    assert re.findall(r"\t(true|false)\n", marks)[:20] == flags
    assert "resi 11+12+13+14+15+16+17+18+19+20)" in render_text(half_assigned_prediction, "pymol")
    assert render_text(half_assigned_prediction, "ss2").splitlines()[0].endswith("from the sequence alone: 11-20")


def test_a_method_that_reads_no_shifts_says_so(ubiquitin_table):
    prediction = shiftfold.predict(ubiquitin_table, method="pci")
    assert not prediction.from_shifts.any()
    assert "strand, from the sequence alone, by pci" in render_plain_summary(prediction)
    for name in ("pymol", "chimerax", "star", "html"):
        written = render_text(prediction, name)
        assert "from the sequence alone" in written, name
        assert "from chemical shifts" not in written, name


def test_the_conditions_and_their_origins_are_stated(ubiquitin_table):
    stated = replace(ubiquitin_table, sample=shiftfold.Sample(ph=4.0, temperature=310.0), sequence_origin="my.fasta")
    prediction = shiftfold.predict(stated, ph=7.25)
    sentence = "Sequence from my.fasta, pH 7.25 (as given), 310 K (from the input), not deuterated (assumed)"
    assert sentence in render_plain_summary(prediction)
    for name in ("html", "pymol", "chimerax", "star"):
        assert sentence in render_text(prediction, name), name
    origins = {"sequence": "my.fasta", "ph": "option", "temperature": "input", "deuteration": "assumed"}
    assert json.loads(render_text(prediction, "json"))["chains"][0]["origins"] == origins
    chain = ElementTree.fromstring(render_text(prediction, "xml")).find("chain")
    assert (chain.get("ph"), chain.get("ph_origin"), chain.get("sequence_origin")) == ("7.25", "option", "my.fasta")
    assert pynmrstar.Entry.from_string(render_text(prediction, "nef")).get_tag("_shiftfold_chain.ph") == ["7.25"]
    for name in ("nef", "star", "talos"):
        (read_back,) = parse_tables(render_text(prediction, name), "back")
        assert (read_back.sample.ph, read_back.sample.temperature) == (7.25, 310.0), name


def test_inferred_deuteration_is_not_reported_as_declared():
    prediction = make_prediction()
    inferred = replace(prediction, corrected=replace(prediction.corrected, sample=shiftfold.Sample(deuteration=1.0)))
    assert "100% deuterated (judged from the shifts)" in render_plain_summary(inferred)
    assert parse_tables(render_text(inferred, "nef"), "back")[0].sample.deuteration is None


def test_a_files_name_cannot_become_a_command():
    script = render_text(make_prediction(sequence_origin="a.seq; quit\nquit"), "pymol")
    (line,) = [line for line in script.splitlines() if "quit" in line]
    assert line.startswith("#")
    assert ";" not in line


def test_notes_that_affect_the_result_are_listed_separately():
    notes = (shiftfold.Note("side_chain", "only routine"), shiftfold.Note("referencing", "this matters"))
    prediction = replace(make_prediction(), notes=notes)
    for written in (render_plain_summary(prediction), render_text(prediction, "html")):
        order = [written.index(words) for words in ("affect the result", "this matters", "Routine", "only routine")]
        assert order == sorted(order)
    assert [note["routine"] for note in json.loads(render_text(prediction, "json"))["chains"][0]["notes"]] == [
        True,
        False,
    ]


def test_no_chain_takes_anothers_source_or_method(tmp_path):
    first = make_prediction(source="a.tab")
    for second in (make_prediction(source="b.tab"), replace(first, method="csi", torsions=None)):
        with pytest.raises(shiftfold.InputError, match="one source and one method"):
            shiftfold.write([first, second], tmp_path / "both.json")
        chains = ElementTree.fromstring(render_text([first, second], "xml"))
        expected = [(item.table.source, item.method) for item in (first, second)]
        assert [(chain.get("source"), chain.get("method")) for chain in chains] == expected
    mixed = [replace(make_prediction(chain="B"), method="csi", torsions=None), first]
    assert pynmrstar.Entry.from_string(render_text(mixed, "nef")).get_tag("_shiftfold_chain.method") == [
        "csi",
        "fusion",
    ]


@pytest.mark.parametrize("word", ["stop_", "STOP_", "loop_", "save_", "data_x", "global_", "_tag"])
def test_stars_keywords_can_be_labels(word):
    for name in ("nef", "star"):
        written = render_text(make_prediction(list_name=word, chain=word), name)
        assert len(pynmrstar.Entry.from_string(written).frame_list) > 4
        assert len(parse_tables(written, "back")[0]) == 23


def test_nef_has_the_block_name_and_timestamp_of_its_specification():
    entry = pynmrstar.Entry.from_string(render_text(make_prediction(), "nef"))
    (created,), (uuid,) = (entry.get_tag(f"_nef_nmr_meta_data.{tag}") for tag in ("creation_date", "uuid"))
    assert entry.entry_id.startswith("nef_")
    assert datetime.strptime(created, "%Y-%m-%dT%H:%M:%S.%f").year >= 2025
    assert re.fullmatch(rf"shiftfold-{created}-\d{{10}}", uuid)
