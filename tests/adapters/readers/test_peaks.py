"""Assigned peak lists, as each program writes them."""

import numpy as np
import pytest
from shift_layouts import assert_amides, get_note_messages, load_protein, render_amide_peaks
from support import run_shiftfold

import shiftfold
from shiftfold import InputError
from shiftfold.core.constants.nuclei import CA, H, N
from shiftfold.reading import parse_tables

XPK = """label dataset sw sf
HN N15
hsqc.nv
{5257.86 } {2661.1 }
{750.258 } {76.032 }
 HN.L HN.P HN.W HN.B HN.E HN.J HN.U N15.L N15.P N15.W N15.B N15.E N15.J N15.U vol int stat comment flag0"""
XPK_ROW = (
    "{i} {{{n}.HN}} {H} 0.019 0.057 ++ {{0.0}} {{}} {{{n}.N}} {N} 0.147 0.325 ++ {{0.0}} {{}} 0.0 1.35 0 {{a b}} 0"
)
PIPE = """REMARK peaks
DATA  X_AXIS HN 1 642 11.000ppm 5.983ppm
VARS INDEX X_AXIS Y_AXIS X_PPM Y_PPM HEIGHT TYPE ASS CLUSTID MEMCNT
FORMAT %5d %9.3f %9.3f %8.3f %8.3f %+e %d %s %4d %4d
NULLSTRING *
"""
CCPNMR_2 = "Number,#,Position F1,Position F2,Assign F1,Assign F2,Height,Volume,Line Width F1 (Hz),Merit,Details"
CCPNMR_3 = "\t#\tPid\tSpectrum\tPeakList\tAssign F1\tAssign F2\tPos F1\tPos F2\tLW F1 (Hz)\tHeight\tComment"
SPARKY = "      Assignment         w1         w2   Data Height\n"


def render_nmrpipe_peaks(label):
    return render_amide_peaks(PIPE, "{i} 502.767 136.454 {H} {N} +1.0e+05 1 " + label + " {i} 1")


HSQC = {
    "Sparky": render_amide_peaks(SPARKY, "{letter}{n}N-H {N} {H} 31415"),
    "Sparky, proton first": render_amide_peaks(SPARKY, "{letter}{n}HN-N {H} {N} 31415"),
    "Sparky, axes against the label": render_amide_peaks(SPARKY, "{letter}{n}N-H {H} {N} 31415"),
    "Sparky, each group in full": render_amide_peaks(SPARKY, "{title}{n}N-{title}{n}HN {N} {H} 2.5e+05 ga"),
    "Sparky, numbers alone": render_amide_peaks(SPARKY, "{n}N-H {N} {H}"),
    "Sparky, residues alone": render_amide_peaks(SPARKY, "{letter}{n} {N} {H}"),
    "Sparky, number and type apart": render_amide_peaks("Residue,AA,w1,w2", "{n},{name},{N},{H}"),
    "Sparky, counted": render_amide_peaks("No Assignment w1 w2", "{i} {letter}{n}N-H {N} {H}"),
    "Sparky, NH": render_amide_peaks(SPARKY, "{letter}{n}NH {N} {H}"),
    "Sparky in small letters": render_amide_peaks(SPARKY, "{letter}{n}N-H {N} {H}").lower(),
    "Sparky with positions in Hz too": render_amide_peaks(
        "Assignment w1 w2 w1 (Hz) w2 (Hz)", "{letter}{n}N-H {N} {H} 7100.5 4800.2"
    ),
    "Sparky through a spreadsheet": render_amide_peaks("Assignment;w1;w2", "{letter}{n}N-H;{N};{H}").replace(".", ","),
    "Sparky under a title": "HSQC at 298.0 K, pH 6.5\n" + render_amide_peaks(SPARKY, "{letter}{n}N-H {N} {H}"),
    "Sparky without headings": render_amide_peaks("", "{letter}{n}N-H {N} {H} 31415.0"),
    "Sparky headed by nuclei": render_amide_peaks("Assignment 15N 1H Height", "{letter}{n}N-H {N} {H} 31415"),
    "MARS": render_amide_peaks("", "({letter}{n})N-HN(H) {N} {H}"),
    "CcpNmr 2": render_amide_peaks(CCPNMR_2, "{i},{i},{H},{N}, {n}{title}H, {n}{title}N,1.0e5,2.0e6,14.2,1.0,None"),
    "CcpNmr 2 with a chain": render_amide_peaks(
        CCPNMR_2, "{i},{i},{N},{H},A{n}{title}N,A{n}{title}H,1.0e5,2.0e6,14.2,1.0,"
    ),
    "CcpNmr 2 in spaces": render_amide_peaks(
        "Number # Position F1 Position F2 Assign F1 Assign F2 Height", "{i} {i} {H} {N} {n}{title}H {n}{title}N 1.0e5"
    ),
    "CcpNmr 3": render_amide_peaks(
        CCPNMR_3, "0\t{i}\tPK:a.1.{i}\ta\t1\tA.{n}.{name}.H\tA.{n}.{name}.N\t{H}\t{N}\t14.1\t6.6e7\t"
    ),
    "NMRView": render_amide_peaks(XPK, XPK_ROW),
    "NMRView with types and chains": render_amide_peaks(
        XPK, XPK_ROW.replace("{n}.HN", "A.{n}.HN").replace("{n}.N", "A:{n}.n")
    ),
    "NMRFx": render_amide_peaks(
        "id\tH.L\tH.P\tH.WH\tN.L\tN.P\tcomment", "{i}\t{letter}{n}.H\t{H}\t\t{letter}{n}.N\t{N}\t"
    ),
    "NMRPipe": render_nmrpipe_peaks("{letter}{n}-HN"),
    "NMRPipe, each axis": render_nmrpipe_peaks("{n}.H;{n}.N"),
    "NMRPipe, as Sparky labels": render_nmrpipe_peaks("{letter}{n}N-H"),
    "NMRPipe, numbers alone": render_nmrpipe_peaks("{n}"),
    "NEF's columns": render_amide_peaks(
        "position_1,position_2,sequence_code_1,residue_name_1,atom_name_1,sequence_code_2,residue_name_2,atom_name_2",
        "{H},{N},{n},{name},H,{n},{name},N",
    ),
    "BMRB": render_amide_peaks(
        "sequence,chem_comp_ID,X_shift,Y_shift,X_atom_name,Y_atom_name", "{n},{name},{H},{N},H,N"
    ),
    "no headings": render_amide_peaks("", "{letter}{n} {H} {N}"),
}


def parse_single_table(text):
    (table,) = parse_tables(text, "file", sequence_text=load_protein().sequence)
    return table


@pytest.mark.parametrize("case_name", HSQC)
def test_an_hsqc(case_name):
    assert_amides(parse_single_table(HSQC[case_name]))


@pytest.mark.parametrize(
    ("case_name", "row"),
    [
        ("Sparky", "?-? 120.00 8.00 100"),
        ("Sparky", "R3N-H? 110.00 8.00 100"),
        ("Sparky", "R3N-H_minor 110.00 8.00 100"),
        ("Sparky", "sys12N-H 120.00 8.00 100"),
        ("CcpNmr 2", "90,90,8.00,120.00,{45}H[12],{45}N[13],1.0,1.0,14.2,1.0,"),
        ("CcpNmr 2", '90,90,8.00,120.00,"3IleH,5ValH","3IleN,5ValN",1.0,1.0,14.2,1.0,'),
        ("CcpNmr 3", "0\t90\tPK:a.1.90\ta\t1\t@-.@12..H\t@-.@12..N\t8.00\t120.00\t14.1\t6.6e7\t"),
        ("NMRView", XPK_ROW.format(i=90, n="3.HN 5", H=8.0, N=120.0)),
        ("NMRPipe", "90 502.767 136.454 8.00 120.00 +1.0e+05 1 None 90 1"),
    ],
)
def test_unassigned_peaks_are_counted_and_left_out(case_name, row):
    table = parse_single_table(HSQC[case_name] + row + "\n")
    assert_amides(table)
    assert get_note_messages(table)["unassigned"].startswith("1 of 23 peaks")


@pytest.mark.parametrize("case_name", ["Sparky", "Sparky headed by nuclei"])
def test_side_chain_amides_are_not_the_backbone_s(case_name):
    table = parse_single_table(HSQC[case_name] + "R3NE-HE 85.50 7.60 100\nR3NE-H 85.50 6.70 100\n")
    assert_amides(table)
    assert (table.side_chain_ppm["NE"][2], table.side_chain_ppm["HE"][2]) == (85.5, 7.6)


def test_an_atom_is_the_mean_of_its_peaks_if_they_agree():
    peaks = ["G-1N-CA-H 110.0 45.0 8.40", "A0N-G-1CA-A0H 123.0 45.2 8.20", "A0N-CA-H 123.2 52.0 8.22"]
    (table,) = parse_tables(
        "\n".join(["Assignment w1 w2 w3", *peaks, "K1N-A0CA-K1H 120.0 54.0 8.1", "K1N-?-H 120 30.0 8.1"]), ""
    )
    assert (table.sequence, table.residue_ids) == ("GAK", ("-1", "0", "1"))
    np.testing.assert_allclose(table.ppm[:, [H, N, CA]], [[8.4, 110, 45.1], [8.21, 123.1, np.nan], [8.1, 120, np.nan]])
    assert get_note_messages(table)["conflicting_duplicate"].endswith("0 CA")


@pytest.mark.parametrize("label", ["K2N-CA(i-1)-H", "K2N-CA-1-H", "K2N-A1CA-K2H"])
def test_a_peak_of_the_preceding_residue(label):
    (table,) = parse_tables(f"Assignment w1 w2 w3\n{label} 120.0 52.5 8.1\n", "file")
    assert (table.ppm[0, CA], table.ppm[1, H]) == (52.5, 8.1)


def test_mars_s_lower_case_atoms_and_reliability():
    (table,) = parse_tables(
        "(Q2)CA-N-HN(M) 55.2 122.9 8.9\n(Q2)Ca-N-HN(M) 54.6 122.9 8.9\n(PR_38)CA-N-HN 54.4 120.0 8.0\n", ""
    )
    assert table.ppm[:, CA].tolist() == [54.6, 55.2]
    assert get_note_messages(table)["reliability"].endswith(": 2")


def test_each_spectrum_of_a_table_is_a_list():
    bound = HSQC["CcpNmr 3"].partition("\n")[2].replace("\ta\t", "\tbound\t")
    assert [table.list_name for table in parse_tables(HSQC["CcpNmr 3"] + bound, "file")] == ["a", "bound"]


@pytest.mark.parametrize(
    "text",
    [
        render_amide_peaks(SPARKY, "?-? {N} {H} 100"),
        render_amide_peaks("w1 w2", "{N} {H}"),
        render_amide_peaks(CCPNMR_3, "0\t{i}\tPK:a.1.{i}\ta\t1\t\t\t{H}\t{N}\t14.1\t6.6e7\t"),
        render_amide_peaks("#,Position F1,Position F2,Height", "{i},{H},{N},1.0e5"),
        render_amide_peaks(XPK, XPK_ROW.replace("{n}.HN", "").replace("{n}.N", "?")),
        render_nmrpipe_peaks("None"),
        render_nmrpipe_peaks("*").replace(" ASS ", " NAME "),
    ],
)
def test_a_list_with_none_assigned_is_rejected(text):
    with pytest.raises(InputError, match=r"peak list, and none of its .*peaks is assigned"):
        parse_single_table(text)


def test_a_directory_of_hsqc_lists_is_a_series(tmp_path):
    (tmp_path / "0.list").write_text(HSQC["Sparky"])
    (tmp_path / "1.list").write_text(HSQC["Sparky"].replace(f"{load_protein().ppm[4, H]:.2f}", "9.99"))
    first, second = shiftfold.read(tmp_path)
    assert np.nanmax(np.abs(second.ppm - first.ppm)) == pytest.approx(9.99 - load_protein().ppm[4, H])
    assert "1.list" not in run_shiftfold("series", tmp_path).stderr
