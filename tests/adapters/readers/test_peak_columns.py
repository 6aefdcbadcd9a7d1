"""Peak lists whose columns are found by their headers, the lists of CARA, TopSpin and XEASY, and intensities."""

import numpy as np
import pytest
from shift_layouts import assert_amides, get_note_messages, load_protein, render_amide_peaks, render_wide_table

import shiftfold
from shiftfold import InputError
from shiftfold.core.constants.nuclei import C, H, N
from shiftfold.reading import parse_tables

XEASY = "# Number of dimensions 2\n#INAME 1 H\n#INAME 2 N"
XEASY_ROW = "{i} {H} {N} 1 U {n}.5e+03 0.00e+00 e 0 "
TOPSPIN = (
    "Peak,Type,Index (F2),Index (F1),\u03bd(F2) [ppm],\u03bd(F1) [ppm],\u03bd(F2) [Hz],Intensity [abs],Annotation,"
)
TOPSPIN_ROW = "{i},Manual,370.6,119.7,{H},{N},5293.1,{n}500.0,{letter}{n},"
NMRFX = "id\tH.L\tH.P\tN.L\tN.P\tvolume\tintensity\tintensity_err\tstatus"
SERIES = ",dimension,ppmPosition,height,nmrChainName,nmrResidueCode,nmrResidueType,nmrAtomName,spectrumPid,peakPid"
SERIES_ROWS = (
    "{i},1,{H},{n}500,A,{n},{name},H,SP:free,PK:free.1.{i}\n{i},2,{N},{n}500,A,{n},{name},N,SP:free,PK:free.1.{i}"
)
SPARKY = render_amide_peaks("Assignment w1 w2", "{letter}{n}N-H {N} {H}")


def render_topspin_xml(annotation='annotation="{letter}{n}"'):
    peaks = render_amide_peaks("", '<Peak2D F1="{N}" F2="{H}" ' + annotation + ' intensity="{n}500.0" type="0"/>')
    return f'<?xml version="1.0"?>\n<PeakList>\n<PeakList2D>\n{peaks}</PeakList2D>\n</PeakList>\n'


def parse_single_table(text):
    (table,) = parse_tables(text, "file", sequence_text=load_protein().sequence)
    return table


POSITIONS_ONLY = {
    "S/N first": render_amide_peaks("Assignment,S/N,w1,w2", "{letter}{n}N-H,8.4,{N},{H}"),
    "S/N first, in spaces": render_amide_peaks("Assignment S/N w1 w2", "{letter}{n}N-H 110 {N} {H}"),
    "S/N first, axes with other names": render_amide_peaks("Assignment S/N X Y", "{letter}{n}N-H 8.4 {N} {H}"),
    "S/N beside nuclei": render_amide_peaks("Assignment,S/N,15N,1H", "{letter}{n}N-H,110.5,{N},{H}"),
    "unknown column first": render_amide_peaks("Assignment Merit w1 w2", "{letter}{n}N-H 8.0 {N} {H}"),
    "w2 first": render_amide_peaks("Assignment\tw2\tw1", "{letter}{n}N-H\t{H}\t{N}"),
    "line widths between": render_amide_peaks("Assignment w1 lw1 (hz) w2 lw2 (hz)", "{letter}{n}N-H {N} 9.5 {H} 8.1"),
    "deviations first": render_amide_peaks("Assignment Dev w1 Dev w2 w1 w2", "{letter}{n}N-H 0.1 0.0 {N} {H}"),
    "label last": render_amide_peaks("w1 w2 Assignment", "{N} {H} {letter}{n}N-H"),
    "row index": render_amide_peaks(",Assignment,w1,w2", "{i},{letter}{n}N-H,{N},{H}"),
    "runs of tabs": render_amide_peaks("Assignment\tw1\tw2", "{letter}{n}N-H\t\t{N}\t\t{H}"),
    "notes": render_amide_peaks("Assignment w1 w2 Note", "{letter}{n}N-H {N} {H} seen at 298 K"),
    "type after the number": render_amide_peaks("Assignment w1 w2", "{n}{letter}N-H {N} {H}"),
    "CARA's table": render_amide_peaks("", "H/N {letter}{n}\t{i}\t{H}\t{N}\t 340891\t 796853\t\t"),
    "CARA's labels under nuclei": render_amide_peaks("Label,1H,15N", "H/N {letter}{n},{H},{N}"),
    "XEASY's text without a header": render_amide_peaks("", "{i} {H} {N} 5.1e+05 HN {n} {name} N {n} {name}"),
}
# In each list, the value for residue n is 1000 n + 500.
HEIGHTS = {
    "Sparky": render_amide_peaks("Assignment w1 w2 Data Height", "{letter}{n}N-H {N} {H} {n}500"),
    "Sparky, height first": render_amide_peaks("Assignment;Data Height;w1;w2", "{letter}{n}N-H;{n}500;{N};{H}"),
    "Sparky, blank volume": render_amide_peaks(
        "  Assignment       w1       w2     Volume  Data Height", "{n:>9}N-H {N:>8} {H:>8} {n:>20}500"
    ),
    "TopSpin's table": render_amide_peaks(TOPSPIN, TOPSPIN_ROW),
    "TopSpin's table in a legacy encoding": render_amide_peaks(TOPSPIN, TOPSPIN_ROW).encode("cp1253"),
    "TopSpin's table in spaces": render_amide_peaks(TOPSPIN, TOPSPIN_ROW).replace(",", " "),
    "TopSpin's XML": render_topspin_xml(),
    "TopSpin's XML on one line": render_topspin_xml().replace("\n", ""),
    "CcpNmr 2": render_amide_peaks(
        "Position F1,Position F2,Assign F1,Assign F2,Height", "{H},{N},{n}{title}H,{n}{title}N,{n}500"
    ),
    "CcpNmr 3's series": render_amide_peaks(SERIES, SERIES_ROWS),
    "NMRFx": render_amide_peaks(NMRFX, "{i}\t{n}.H\t{H}\t{n}.N\t{N}\t0.0\t{n}500\t0.0\t0"),
    "NMRView": render_amide_peaks("H.L H.P N.L N.P vol int stat", "{i} {{{n}.HN}} {H} {{{n}.N}} {N} 0.0 {n}500 0"),
    "NMRPipe": render_amide_peaks("VARS INDEX X_PPM Y_PPM ASS HEIGHT", "{i} {H} {N} {letter}{n}-HN +{n}.5e+03"),
    "wide table": render_amide_peaks("Residue,H,N,Intensity", "{letter}{n},{H},{N},{n}500"),
}
VOLUMES = {
    "Sparky, integrated": render_amide_peaks("Assignment w1 w2 Volume S/N", "{letter}{n}N-H {N} {H} {n}.5e+03 ga 20"),
    "CARA's comments": render_amide_peaks(XEASY, XEASY_ROW + "101 102 0\n# H/N {letter}{n}"),
    "comments on the same line": render_amide_peaks(XEASY, XEASY_ROW + "0 0 0 # {letter}{n}N-H"),
    "CYANA's names with a chain": render_amide_peaks(XEASY, XEASY_ROW + "H.A{n} N.A{n} #MAP 7"),
    "CYANA's names": render_amide_peaks(XEASY, XEASY_ROW + "H.{n} N.{n}"),
    "CYANA's names with types": render_amide_peaks(XEASY, XEASY_ROW + "H.{letter}{n} N.{letter}{n}"),
    "CYANA's names without a header": render_amide_peaks("", XEASY_ROW + "H.{n} N.{n}"),
    "Rosetta's names": render_amide_peaks(XEASY, XEASY_ROW + "H {n} N {n}"),
    "XEASY's text": render_amide_peaks("Peak w1 w2 Volume Assignment", "{i} {H} {N} {n}500 HN {n} {name} N {n} {name}"),
}


def get_expected_intensities():
    has_amide = np.isfinite(load_protein().ppm[:, [H, N]]).all(axis=1)
    return np.where(has_amide, 1000 * np.arange(1, len(has_amide) + 1) + 500, np.nan)


@pytest.mark.parametrize("case_name", POSITIONS_ONLY)
def test_positions(case_name):
    table = parse_single_table(POSITIONS_ONLY[case_name])
    assert_amides(table)
    assert table.peak_height is None


@pytest.mark.parametrize("case_name", HEIGHTS)
def test_heights(case_name):
    table = parse_single_table(HEIGHTS[case_name])
    assert_amides(table)
    np.testing.assert_array_equal(table.peak_height, get_expected_intensities())
    assert table.peak_volume is None
    assert table.peak_height_error is None


@pytest.mark.parametrize("case_name", VOLUMES)
def test_volumes(case_name):
    table = parse_single_table(VOLUMES[case_name])
    assert_amides(table)
    np.testing.assert_array_equal(table.peak_volume, get_expected_intensities())


@pytest.mark.parametrize(
    "text",
    [
        "Assignment w1 w2 Data Height S/N\nA1N-H 123.0 8.10 -5000 -25\n",
        "VARS INDEX X_PPM Y_PPM HEIGHT DHEIGHT ASS\n1 8.10 123.0 -5000 200 A1-HN\n",
        "Residue,H,N,Height,Noise\nA1,8.10,123.0,-5000,200\n",
    ],
)
def test_height_errors(text):
    (table,) = parse_tables(text, "file")
    assert (table.peak_height[0], table.peak_height_error[0]) == (-5000, 200)


def test_a_three_dimensional_peak_gives_no_amide_height():
    (table,) = parse_tables("Assignment w1 w2 w3 Height\nA1N-CA-H 123.0 52.5 8.10 5000\n", "file")
    assert table.peak_height is None


@pytest.mark.parametrize(
    ("header", "row", "names"),
    [
        (
            "Assignment,w1,w2,Height,,Assignment,w1,w2,Height",
            "{L},{N},{H},1,,{L},120.0,{H},2",
            ["default", "default_2"],
        ),
        ("apo,,,,holo\nAssignment,w1,w2,Height,w1,w2,Height", "{L},{N},{H},1,120.0,{H},2", ["apo", "holo"]),
        ("Assignment,w1_apo,w1_holo,w2_apo,w2_holo,Height,Height", "{L},{N},120.0,{H},{H},1,2", ["apo", "holo"]),
        ("Assignment w1 w2 Height Assignment w1 w2 Height", "{L} {N} {H} 1 {L} 120.0 {H} 2", ["default", "default_2"]),
        ("Residue,H apo,N apo,H holo,N holo,Height holo,Height apo", "{L},{H},{N},{H},120.0,2,1", ["apo", "holo"]),
    ],
)
def test_lists_side_by_side(header, row, names):
    text = render_amide_peaks(header, row.replace("{L}", "{letter}{n}N-H"))
    first, second = parse_tables(text, "file", sequence_text=load_protein().sequence)
    assert_amides(first)
    assert [first.list_name, second.list_name] == names
    assert np.nanmax(second.ppm[:, N]) == 120.0
    assert [np.nanmax(first.peak_height), np.nanmax(second.peak_height)] == [1, 2]


def test_each_spectrum_of_a_series_table_is_a_list():
    free = HEIGHTS["CcpNmr 3's series"]
    tables = parse_tables(free + free.partition("\n")[2].replace(":free", ":bound"), "file")
    assert [table.list_name for table in tables] == ["free", "bound"]


@pytest.mark.parametrize(
    "text",
    [
        "Assignment;w1;w2;S/N\nA1N-H;123.000;;8.4\nK2N-H;121;8;20\n",
        "Assignment       w1      w2   S/N\n     A1N-H  123.000           8.4\n     K2N-H  121.000   8.000    20\n",
    ],
)
def test_an_empty_cell_does_not_take_the_next_column(text):
    (table,) = parse_tables(text, "file")
    np.testing.assert_array_equal(table.ppm[:, [H, N]], [[np.nan, 123], [8, 121]])
    assert table.doubtful == {0}


def test_a_short_row_whose_missing_cell_is_unknown_is_rejected():
    with pytest.raises(InputError, match="file:2: this peak lacks"):
        parse_tables("Assignment w1 w2 S/N\nA1N-H 123.000 8.4\nK2N-H 121.000 8.000 20\n", "file")


def test_a_deleted_peak_is_skipped():
    table = parse_single_table(HEIGHTS["NMRFx"] + "90\t3.H\t7.41\t3.N\t114.2\t0.0\t1.0\t0.0\t-1\n")
    assert_amides(table)
    assert "unassigned" not in get_note_messages(table)


@pytest.mark.parametrize(
    ("case_name", "lines"),
    [
        ("CARA's comments", "90 8.0 120.0 1 U 1.0e+03 0.0 e 0 201 202 0\n# H/N 5\n"),
        ("CYANA's names", "90 8.0 120.0 1 U 1.0e+03 0.0 e 0 - -\n"),
        ("CYANA's names", "90 8.0 120.0 1 U 1.0e+03 0.0 e 0 H.3 N.3 #VC 0.6\n H.5 N.5 #VC 0.4\n"),
        ("CYANA's names", "90 8.0 120.0 1 U 1.0e+03 0.0 e 0 H.3 N.3\n90 8.0 120.0 1 U 1.0e+03 0.0 e 0 H.5 N.5\n"),
    ],
)
def test_xeasy_spin_systems_and_ambiguous_peaks_are_unassigned(case_name, lines):
    table = parse_single_table(VOLUMES[case_name] + lines)
    assert_amides(table)
    assert get_note_messages(table)["unassigned"].startswith("1 of 23 peaks")


REJECTED_CASES = {
    "peak_list: none of its 22 peaks": render_topspin_xml(""),
    "peak_list: none of its 22 peaks is": render_amide_peaks(TOPSPIN, TOPSPIN_ROW.replace("{letter}{n}", "")),
    "peak_list: the .prot file": render_amide_peaks(XEASY, XEASY_ROW + "101 102 0"),
    "peak_list: heights or rates": render_amide_peaks("Assignment T-decay SD t10", "{name}{n}N-HN 0.18 0.004 2.4e+06"),
    "peak_list: not shifts": render_amide_peaks("", "{name}{n}N-HN 2.4e+06 1.9e+06"),
    "no_shifts: CARA project": '<?xml version="1.0"?>\n<repository version="29">\n</repository>\n',
    "no_shifts: Sparky project": "<sparky save file>\n<version 3.115>\n",
    "unknown_format: not a TopSpin": '<?xml version="1.0"?>\n<Spectrum>1.0</Spectrum>\n',
    "truncated: TopSpin": render_topspin_xml()[:-60],
    "truncated: header states 30": "# Number of peaks 30\n" + VOLUMES["CYANA's names"],
    "truncated: stops at '8.8'": SPARKY.replace("\n", "0\n").replace("w20", "w2") + "K25N-H 120.00 8.8",
    "truncated: stops at '2.5e'": render_amide_peaks("", "{letter}{n}N-H {N} {H} 2.5e+05")[:-4],
    "truncated: stops at '314'": render_amide_peaks("", "{n:>4}N-H {N:>8} {H:>8}   314150")[:-4],
}


@pytest.mark.parametrize("case_name", REJECTED_CASES)
def test_errors_name_the_file_type_and_the_cause(case_name):
    code, phrase = case_name.split(": ")
    with pytest.raises(InputError, match=phrase) as error:
        parse_single_table(REJECTED_CASES[case_name])
    assert error.value.code == code


def test_a_spreadsheet_without_trailing_zeros_or_a_final_line_end_is_complete():
    rows = [f"A{number}N-H\t120.{number}1\t8.{number % 9}7" for number in range(1, 20)]
    (table,) = parse_tables("\n".join(["Assignment\tw1\tw2", *rows, "A20N-H\t121.3\t8.8"]), "file")
    assert table.ppm[-1, H] == 8.8


@pytest.mark.parametrize("suffix", ["(D)", " [D]", "_D", "(G)"])
def test_a_qualifier_is_not_part_of_an_atom_name(suffix):
    header = f"Residue,CA,CB,C,CA{suffix},CB{suffix},C{suffix}"
    first, second = parse_tables(render_wide_table(header, "{letter}{n},{CA},{CB},{C},{CA},{CB},{C}"), "file")
    np.testing.assert_array_equal(second.ppm[:, C], load_protein().ppm[:, C])
    np.testing.assert_array_equal(second.ppm, first.ppm)


def test_peak_lists_named_like_nuclei_are_separate_inputs(tmp_path):
    for name in ("CaM_apo.txt", "CaM_Ca.txt", "CaM_Co.txt"):
        (tmp_path / name).write_text(SPARKY)
    assert len(shiftfold.read(tmp_path)) == 3


def test_file_names_take_the_nucleus_names_of_headers(tmp_path):
    for name, nucleus in {"C\u03b1": "CA", "C_beta": "CB", "C'": "C", "15N": "N"}.items():
        (tmp_path / f"a_{name}.txt").write_text(render_wide_table("", f"{{n}} {{{nucleus}}}", "0"))
    (table,) = shiftfold.read(tmp_path, sequence=load_protein().sequence)
    np.testing.assert_array_equal(table.ppm[:, N:], load_protein().ppm[:, N:])


@pytest.mark.parametrize(
    ("decimal_mark", "cells", "expected"),
    [
        (".", ["812,146", "950"], [812146, 950]),
        (".", ["812.146", "1.071.700"], [812146, 1071700]),
        (".", ["2.415", "3"], [2.415, 3]),
        (",", ["2,415", "3"], [2.415, 3]),
        (",", ["812.146", "1\u00a0071\u00a0700,5"], [812146, 1071700.5]),
    ],
)
def test_thousands_separators_in_heights(decimal_mark, cells, expected):
    rows = "A1N-H;123.0;8.1;{}\nK2N-H;121.0;8.3;{}\n".replace(".", decimal_mark).format(*cells)
    (table,) = parse_tables("Assignment;w1;w2;Height\n" + rows, "file")
    assert table.peak_height.tolist() == expected


def test_text_in_a_height_is_reported_and_text_in_a_position_is_rejected():
    text = "Assignment,w1,w2,Height\nA1N-H,123.0,8.1,weak\nK2N-H,121.0,8.3,5\n"
    assert get_note_messages(*parse_tables(text, "file"))["bad_intensity"].endswith(": weak")
    with pytest.raises(InputError, match=r"file:3: 'about 121\.0' is not a shift"):
        parse_tables(text.replace("121", "about 121"), "file")


def test_an_empty_cell_without_a_header_keeps_its_column():
    text = "H/N A1\t7.0\t\t123.0\t9.5\nH/N K2\t8.0\t8.3\t121.0\t7.5\nH/N L3\t9.0\t8.4\t122.0\t7.5\n"
    (table,) = parse_tables(text, "file")
    np.testing.assert_array_equal(table.ppm[:, [H, N]], [[np.nan, 123], [8.3, 121], [8.4, 122]])


def test_a_table_with_too_few_position_columns_is_rejected():
    with pytest.raises(InputError, match="with its positions"):
        parse_single_table(render_amide_peaks("Assignment,S/N,w1", "{letter}{n}N-H,8.4,{N}"))


@pytest.mark.parametrize("header", ["Assignment w1 w2 Data Height\n", ""])
@pytest.mark.parametrize("height", ["", " 5000"])
def test_a_row_may_lack_its_height(header, height):
    text = f"{header}A1N-H 123.00 8.100\nK2N-H 121.00 8.300{height}\nL3N-H 122.00 8.400{height}\n"
    assert parse_tables(text, "file")[0].ppm[:, H].tolist() == [8.1, 8.3, 8.4]


def test_an_xeasy_list_from_a_spreadsheet_with_decimal_commas_and_a_footnote():
    text = VOLUMES["Rosetta's names"].replace(" ", ";").replace(".", ",") + "Measured at 298 K\n"
    table = parse_single_table(text)
    assert_amides(table)
    np.testing.assert_array_equal(table.peak_volume, get_expected_intensities())
