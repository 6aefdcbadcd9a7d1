"""What a file or the user declares of the molecule and the sample."""

import re
from dataclasses import replace

import numpy as np
import pytest
from support import run_shiftfold

from shiftfold import InputError, Options, Sample, ShiftTable, predict
from shiftfold.core.constants.nuclei import CB
from shiftfold.reading import parse_tables
from shiftfold.writing import export

FORMATS = ["talos", "star", "nef", "shifty", "csv"]


def make_table(**overrides):
    ppm = np.tile([8.3, 4.4, 120.0, 56.0, np.nan, 175.0], (8, 1))
    return replace(ShiftTable.from_sequence("ACKPCHCA", ppm), **overrides)


def export_text(table, name):
    (text,) = export(table, [name]).values()
    return text


@pytest.mark.parametrize("name", FORMATS)
def test_cis_bonds_and_free_cysteines_are_read_back(name):
    (table,) = parse_tables(export_text(make_table(cis={3}, oxidised={1}, reduced={4}), name), "file")
    assert (table.cis, table.oxidised, table.reduced) == ({3}, {1}, {4})


def test_a_native_field_overrides_the_comment():
    bonded = make_table(sample=Sample(0.5, 7.0, 300.0, (("2", "5"),)), oxidised={1, 4}, cis={3})
    (table,) = parse_tables(re.sub(r"(pH\s+)7\.0", r"\g<1>3.0", export_text(bonded, "star")), "file")
    assert (table.sample.ph, table.sample.deuteration) == (3.0, 0.5)
    assert parse_tables(export_text(bonded, "nef").replace("true", "false"), "file")[0].cis == set()
    (table,) = parse_tables(export_text(bonded, "talos").replace("AcKPc", "ACKPC").replace(" c ", " C "), "file")
    assert (table.oxidised, table.sample.disulfides, table.sample.ph) == (set(), (), 7.0)


@pytest.mark.parametrize(
    ("state", "oxidised", "reduced"),
    [("all disulfide bound", {1, 2}, set()), ("all free", set(), {1, 2}), ("free and disulfide bound", set(), set())],
)
def test_the_thiol_state(state, oxidised, reduced):
    shifts = "loop_\n_Atom_chem_shift.Seq_ID\n_Atom_chem_shift.Atom_ID\n_Atom_chem_shift.Val\n1 CA 52.5\n"
    entity = f"_Entity.ID 1\n_Entity.Polymer_seq_one_letter_code ACC\n_Entity.Thiol_state '{state}'\n"
    (table,) = parse_tables(f"data_a\n{entity}{shifts}", "file")
    assert (table.oxidised, table.reduced) == (oxidised, reduced)


@pytest.mark.parametrize(("cb", "declared", "oxidised"), [(36.5, None, {1}), (36.5, "none", set()), (42, "none", {1})])
def test_a_cysteine_declared_free_stays_so_unless_its_cb_is_unambiguous(cb, declared, oxidised):
    table = make_table()
    table.ppm[1, CB] = cb
    assert predict(table, disulfides=declared, rereference=False).corrected.oxidised == oxidised


@pytest.mark.parametrize("option_value", ["5-7", "C5-C7", "Cys5:Cys7", "A:5 - 7; B:1-2"])
def test_declared_disulfides_replace_the_file_s(option_value):
    corrected = predict(
        make_table(sample=Sample(disulfides=(("2", "5"),)), oxidised={1, 4}), disulfides=option_value
    ).corrected
    assert (corrected.sample.disulfides, corrected.oxidised) == ((("5", "7"),), {4, 6})


def test_convert_writes_the_declared_disulfides():
    result = run_shiftfold(
        "convert", "-", "-o", "-", "--format", "nef", "--disulfides", "2-7", input=export_text(make_table(), "talos")
    )
    assert parse_tables(result.stdout, "file")[0].sample.disulfides == (("2", "7"),)


def test_invalid_disulfides_are_rejected():
    with pytest.raises(InputError, match="give pairs of residue numbers"):
        Options(disulfides="2 and 5")
    with pytest.raises(InputError, match="3 of chain A is not a cysteine"):
        predict(make_table(), disulfides="2-3")
