"""Layouts that external programs require."""

import re
from dataclasses import replace

import pynmrstar
import pytest
from support import load_example

import shiftfold
from shiftfold.adapters.writers.formats import talos
from shiftfold.adapters.writers.series import viewers
from shiftfold.kit import rosetta_kit
from shiftfold.writing import render_format


@pytest.fixture(scope="module")
def example_prediction():
    return shiftfold.predict(load_example())


def test_pred_all_has_the_columns_and_running_index_of_talos_plus(example_prediction):
    lines = [line.split() for line in talos.render_matches(example_prediction).splitlines() if line]
    (names,) = [line[1:] for line in lines if line[0] == "VARS"]
    (formats,) = [line[1:] for line in lines if line[0] == "FORMAT"]
    rows = [dict(zip(names, line, strict=True)) for line in lines if line[0].isdigit()]
    assert len(names) == len(formats) == 33
    assert " ".join(names[:11]) == "INDEX RESID RESNAMES PHI PSI DIST W RESID_R1 RESNAME_R1 HN_R1 N_R1"
    assert [int(row["INDEX"]) for row in rows] == list(range(1, len(rows) + 1))
    assert len(rows) > 500
    for row in rows:
        assert row["RESID_R2"] == row["RESID"]
        assert row["RESNAME_R1"] + row["RESNAME_R2"] + row["RESNAME_R3"] == row["RESNAMES"]


def test_nmr_star_has_the_wwpdbs_mandatory_entry_tags_and_residue_loop(example_prediction):
    entry = pynmrstar.Entry.from_string(render_format(example_prediction.table, "star")[""])
    (information,) = entry.get_saveframes_by_category("entry_information")
    mandatory_tags = {"Source_data_format", "Source_data_format_version", "Generated_date", "UUID"}
    mandatory_tags |= {"Generated_software_name", "Generated_software_version"}
    assert mandatory_tags <= {name for name, value in information.tags if value != "."}
    assert entry.get_tag("_Chem_comp_assembly.NEF_index") == [str(index) for index in range(1, 77)]
    assert entry.validate() == []


@pytest.mark.parametrize(
    ("fragment_count", "expected_flags"),
    [(200, []), (400, ["-abinitio:number_3mer_frags 400", "-abinitio:number_9mer_frags 50"])],
)
def test_folding_flags_follow_a_larger_fragment_count(fragment_count, expected_flags):
    prediction = shiftfold.predict(load_example().select_residues(range(12)))
    files = rosetta_kit([prediction], fragments=fragment_count)
    for name in ("abinitio.flags", "abinitio_restrained.flags"):
        assert [line for line in files[name].splitlines() if "mer_frags" in line] == expected_flags


def test_series_pymol_script_escapes_a_minus_sign_in_the_chain_name():
    tables = [replace(load_example(), chain="A-1", list_name=name) for name in ("apo", "bound")]
    assert "chain A\\-1," in viewers.render_pymol_script(shiftfold.series(tables))


@pytest.mark.parametrize(
    "writer",
    [
        talos.render_states,
        talos.render_torsions,
        talos.render_matches,
        talos.render_rotamers,
        talos.render_order_parameters,
        talos.render_adjusted_shifts,
    ],
)
def test_talos_tables_state_where_they_renumber(writer, example_prediction):
    residue_ids = ("1", "2", "3", "3A", "4", "5", "20", "21")
    renumbered = shiftfold.predict(replace(load_example().select_residues(range(8)), residue_ids=residue_ids))
    assert re.findall(r"residue (\w+) is (\d+) here", writer(renumbered)) == [("3A", "4"), ("4", "5"), ("20", "7")]
    assert "Numbered consecutively" not in writer(example_prediction)
