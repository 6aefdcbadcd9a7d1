"""A side-chain peak is never an amide, and an unusable amide is marked as doubtful."""

import numpy as np
import pytest
from shift_layouts import assert_amides, get_note_messages, load_protein, render_amide_peaks

from shiftfold import InputError
from shiftfold.core.constants.nuclei import H, N
from shiftfold.reading import parse_tables

HEADERS = ["Assignment,w1,w2", "Assignment,15N,1H"]  # read as a peak list, and as a wide table
UNTYPED = "{n}N-H,{N},{H}"


def parse_rows(header, *rows):
    """Parse `rows` between Ala 1 and Lys 3."""
    (table,) = parse_tables("\n".join([header, "A1N-H,123.0,8.10", *rows, "K3N-H,121.0,8.30", ""]), "file")
    return table


@pytest.mark.parametrize("header", HEADERS)
@pytest.mark.parametrize(
    "label",
    [
        *("N2scN-H", "N2sc", "N2SC", "N2_sc", "N2-sc", "N2 sc", "N2(sc)", "N2sc2", "N2N-Hsc", "Asn2 side chain"),
        *("2AsnSC", "N2dN-H", "N2d", "N2\u03b4", "Q2eN-H", "Q2s", "W2ind", "W2\u03b5", "R2eps", "N2NH2"),
        *("N2N-HD21", "Q2N-HE22", "W2N-HE1", "N2ND2-H"),
    ],
)
def test_a_side_chain_label_gives_no_amide(header, label):
    table = parse_rows(header, f"{label},112.4,7.60")
    assert table.residue_ids == ("1", "2", "3")
    assert np.isnan(table.ppm[1]).all()


@pytest.mark.parametrize("header", HEADERS)
@pytest.mark.parametrize(
    ("label", "positions"),
    [
        ("N2N-H", ["112.4,7.60", "112.45,6.85"]),
        ("Q2", ["111.6,7.68", "111.6,6.79"]),
        ("Q2N-H", ["111.6,7.68"]),
        ("W2N-H", ["129.5,10.15"]),
        ("R2N-H", ["84.6,7.09"]),
        ("H2N-H", ["166.0,11.2"]),
    ],
)
def test_a_side_chain_peak_under_the_amide_label_leaves_the_amide(header, label, positions):
    table = parse_rows(header, *(f"{label},{position}" for position in [*positions, "119.5,8.45"]))
    assert table.ppm[1, [H, N]].tolist() == [8.45, 119.5]
    assert "side_chain_peak" in get_note_messages(table)
    assert not table.doubtful


@pytest.mark.parametrize("labels", [("N2N-H", "N2N-H"), ("N2aN-H", "N2bN-H")])
def test_an_nh2_pair_alone_gives_no_amide(labels):
    table = parse_rows(HEADERS[0], f"{labels[0]},112.4,7.60", f"{labels[1]},112.4,6.85")
    assert table.residue_ids == ("1", "2", "3")
    assert np.isnan(table.ppm[1]).all()


def test_a_single_asparagine_peak_is_its_amide_wherever_it_lies():
    assert parse_rows(HEADERS[0], "N2N-H,112.4,7.60").ppm[1, N] == 112.4


@pytest.mark.parametrize("header", HEADERS)
@pytest.mark.parametrize("label", ["3EN-H", "3DN-H", "3eN-H", "3EHN-N"])
def test_a_greek_letter_in_an_untyped_list_is_not_a_residue_type(header, label):
    text = render_amide_peaks(header, UNTYPED) + f"{label},112.1,7.62\n"
    assert_amides(*parse_tables(text, "file", sequence_text=load_protein().sequence))
    with pytest.raises(InputError, match="without residue types"):
        parse_tables(text, "file")


def test_one_type_among_many_residues_is_no_sequence():
    with pytest.raises(InputError, match="without residue types"):
        parse_tables(render_amide_peaks(HEADERS[0], UNTYPED) + "K25N-H,121.0,8.30\n", "file")


def test_an_untyped_list_is_a_chain_of_unknown_residues_on_request():
    (table,) = parse_tables("Assignment w1 w2\n166N-H 121.0 8.3\n168N-H 119.0 8.1\n", "file", allow_untyped=True)
    assert (table.sequence, table.residue_ids) == ("XXX", ("166", "167", "168"))


@pytest.mark.parametrize("header", HEADERS)
@pytest.mark.parametrize(
    "rows",
    [
        ["F2?N-H,117.5,9.03"],
        ["F2N-H?,117.5,9.03"],
        ["F2?,117.5,9.03"],
        ["F2N-H,117.5,"],
        ["F2N-H,117.5,9.03", "F2N-H,119.5,8.73"],
    ],
)
def test_an_unusable_amide_is_doubtful(header, rows):
    assert parse_rows(header, *rows).doubtful == {1}


def test_overlapped_peaks_are_doubtful_and_named():
    table = parse_rows(HEADERS[0], "F2N-H/L4N-H,117.5,9.03", "V6N-H,120.0,8.0")
    assert table.doubtful == {1, 3}
    assert get_note_messages(table)["unassigned"].endswith("residues 2, 4")
    assert table.select_residues([3, 4]).doubtful == {0}


@pytest.mark.parametrize("rows", [[], ["sys2N-H,117.5,9.03"], ["N2ND2-HD21,112.4,7.60"]])
def test_an_absent_amide_is_not_doubtful(rows):
    assert not parse_rows(HEADERS[0], *rows).doubtful


def test_a_remark_is_doubtful_and_an_empty_cell_is_not():
    (table,) = parse_tables("Residue,H,N\nA1,8.1,123.0\nF2,overlap,overlap\nL3,,\nK4,8.3,121.0\n", "file")
    assert table.doubtful == {1}
