"""NOESY peak lists in each format: the same three peaks, the first of them assigned."""

import gzip
import random
from dataclasses import replace

import numpy as np
import pytest
from support import require_shared_path

import shiftfold
from shiftfold.adapters.output.input_registry import is_input, track_inputs
from shiftfold.adapters.readers.noesy import is_noesy_list, parse_peak_lists, read_peak_lists
from shiftfold.core.analysis.noesy.candidates import find_candidates
from shiftfold.core.analysis.noesy.resonances import build_resonances
from shiftfold.core.data.errors import InputError
from shiftfold.core.data.table import ShiftTable

TABLE = ShiftTable.from_sequence("MKALV", first_residue=11)
POSITIONS = [[8.25, 1.38, 121.5], [8.25, 4.31, 121.5], [7.9, -0.12, 118.25]]
INTENSITIES = [150000, -2500, 730]
ASSIGNMENT = ["14 H", "13 HB%", "14 N"]
PROT = "1 8.250 0.000 HN 14\n2 1.380 0.000 QB 13\n3 121.500 0.000 N 14\n"
XEASY = """# Number of dimensions 3
#INAME 1 HN
#CYANAFORMAT HhN
   1  8.250  1.380 121.500 1 U  1.500e+05 0.00e+00 e 0  H.14 QB.13 N.14 #QU 0.9
   2  8.250  4.310 121.500 1 U -2.500e+03 0.00e+00 e 0  0 0 0 0
# a comment
   3  7.900 -0.120 118.250 1 U  7.300e+02
"""
SPARKY_ROWS = """    L14H-A13QB-L14N   8.250   1.380  121.500   150000
              ?-?-?   8.250   4.310  121.500    -2500
              ?-?-?   7.900  -0.120  118.250      730
"""
NEF = """data_x
save_nef_nmr_spectrum_first
 _nef_nmr_spectrum.sf_category nef_nmr_spectrum
 loop_
  _nef_spectrum_dimension.dimension_id _nef_spectrum_dimension.axis_unit _nef_spectrum_dimension.spectral_width
  1 ppm 5.0  2 ppm 12.0  3 ppm 24.0
 stop_
 loop_
  _nef_spectrum_dimension_transfer.dimension_1 _nef_spectrum_dimension_transfer.transfer_type
  1 through-space
 stop_
 loop_
  _nef_peak.peak_id _nef_peak.volume _nef_peak.position_1 _nef_peak.position_2 _nef_peak.position_3
  _nef_peak.sequence_code_1 _nef_peak.atom_name_1 _nef_peak.sequence_code_2 _nef_peak.atom_name_2
  _nef_peak.sequence_code_3 _nef_peak.atom_name_3
  1 150000 8.25 1.38 121.5 14 H 13 HB% 14 N
  2 -2500 8.25 4.31 121.5 . . . . . .
  3 730 7.9 -0.12 118.25 . . . . . .
 stop_
save_
"""
NMRSTAR_HEAD = "data_x\nsave_peaks\n _Spectral_peak_list.Experiment_name '3D 1H-15N NOESY'\n"
SAMPLES = {
    "xeasy": XEASY,
    "xeasy without a header": XEASY.split("\n", 3)[3],
    "sparky": "      Assignment     w1      w2      w3   Data Height\n\n" + SPARKY_ROWS,
    "sparky with chains": "Assignment w1 w2 w3 Volume\n" + SPARKY_ROWS.replace("L14", "A.L14").replace("A13", "A.A13"),
    "sparky without a heading": SPARKY_ROWS,
    "sparky with volumes": """Assignment w1 w2 w3 Volume Data Height lw1 (hz)
L14H-A13QB-L14N 8.250 1.380 121.500 1.50e+05 ga 11 20.5
?-?-? 8.250 4.310 121.500 -2.50e+03 bx 12 20.5
?-?-? 7.900 -0.120 118.250 7.30e+02 ga 13 20.5
""",
    "nmrview": """label dataset sw sf
HN H N
noesy.nv
{4000.0} {9000.0} {2000.0}
{800.1} {800.1} {81.1}
HN.L HN.P HN.W H.L H.P H.W N.L N.P N.W vol int stat comment flag0
0 {14.HN} 8.25 0.02 {13.HB#} 1.38 0.02 {14.N} 121.5 0.3 0.0 150000.0 0 {} 0
1 {} 8.25 0.02 {} 4.31 0.02 {} 121.5 0.3 0.0 -2500.0 0 {a comment} 0
2 {} 8.1 0.02 {} 4.0 0.02 {} 120.0 0.3 0.0 10.0 -1 {} 0
3 {?} 7.9 0.02 {?} -0.12 0.02 {?} 118.25 0.3 0.0 730.0 0 {} 0
""",
    "nmrpipe": """VARS INDEX X_AXIS X_PPM Y_PPM Z_PPM HEIGHT VOL ASS CLUSTID
FORMAT %5d %9.3f %8.3f %8.3f %8.3f %+e %+e %s %4d

1 10.5 8.250 1.380 121.500 +1.0e+01 +1.5e+05 L14H-A13QB-L14N 1
2 10.5 8.250 4.310 121.500 +1.0e+01 -2.5e+03 None 2
3 12.5 7.900 -0.120 118.250 +1.0e+01 +7.3e+02 None 3
""",
    "ccpnmr 2": """Number\t#\tPosition F1\tPosition F2\tPosition F3\tAssign F1\tAssign F2\tAssign F3\tHeight\tVolume
1\t1\t8.25\t1.38\t121.5\t14LeuH\t13AlaHb*\t14LeuN\t1.5e5\tNone
2\t2\t8.25\t4.31\t121.5\tNone\tNone\tNone\t-2.5e3\tNone
3\t3\t7.9\t-0.12\t118.25\t{3}H[5]\tNone\t{3}N[6]\t730.0\tNone
""",
    "ccpnmr 3": """#,Spectrum,Assign F1,Assign F2,Assign F3,Pos F1,Pos F2,Pos F3,Height,Volume
1,noesy,A.14.LEU.H,A.13.ALA.HB%,A.14.LEU.N,8.25,1.38,121.5,1.0,150000.0
2,noesy,,,,8.25,4.31,121.5,1.0,-2500.0
3,noesy,@-.@3..H,,@-.@3..N,7.9,-0.12,118.25,1.0,730.0
""",
    "nef": NEF,
    "nmrstar rows": NMRSTAR_HEAD
    + NEF[NEF.index(" loop_\n  _nef_peak") :]
    .replace("nef_peak.peak_id", "Peak_row_format.ID")
    .replace("nef_peak", "Peak_row_format")
    .replace("sequence_code", "Auth_seq_ID")
    .replace("atom_name", "Atom_ID"),
    "nmrstar loops": NMRSTAR_HEAD
    + """loop_ _Peak_general_char.Peak_ID _Peak_general_char.Intensity_val _Peak_general_char.Measurement_method
1 150000 height  2 -2500 height  3 730 height
stop_
loop_ _Peak_char.Peak_ID _Peak_char.Spectral_dim_ID _Peak_char.Chem_shift_val
1 1 8.25  1 2 1.38  1 3 121.5  2 1 8.25  2 2 4.31  2 3 121.5  3 1 7.9  3 2 -0.12  3 3 118.25
stop_
loop_ _Assigned_peak_chem_shift.Peak_ID _Assigned_peak_chem_shift.Spectral_dim_ID
_Assigned_peak_chem_shift.Comp_index_ID _Assigned_peak_chem_shift.Comp_ID _Assigned_peak_chem_shift.Atom_ID
1 1 4 LEU H  1 2 3 ALA MB  1 3 4 LEU N
stop_
save_
""",
    "nmrstar text": f"{NMRSTAR_HEAD} _Spectral_peak_list.Text_data\n;\n{XEASY};\nsave_\n",
}


def parse_list(content, *other_files):
    (peaks,) = parse_peak_lists([("noesy.txt", content), *other_files], TABLE)
    return peaks


def format_assignments(peaks):
    return {
        index: [[f"{atom.residue_id} {atom.atom_name}" for atom in atoms] for atoms in alternatives]
        for index, alternatives in peaks.assignments.items()
    }


@pytest.mark.parametrize("name", SAMPLES)
def test_every_format_gives_the_same_peaks(name):
    peaks = parse_list(SAMPLES[name])
    assert peaks.positions_ppm.tolist() == POSITIONS
    assert peaks.intensities.tolist() == INTENSITIES
    assert format_assignments(peaks) == {0: [ASSIGNMENT]}
    assert peaks.notes == ()


@pytest.mark.parametrize("heading", ["", "w1 w2 w3 Height\n"])
def test_sparky_list_may_lack_labels(heading):
    peaks = parse_list(heading + "".join(row.split(maxsplit=1)[1] for row in SPARKY_ROWS.splitlines(keepends=True)))
    assert peaks.positions_ppm.tolist() == POSITIONS
    assert peaks.intensities.tolist() == INTENSITIES


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (XEASY, True),
        (SAMPLES["ccpnmr 3"], True),
        (PROT, False),
        (NEF, False),
        ("Assignment w1 w2\nK12N-H 121.5 8.25\n", False),
        ("12 LYS HA 14 LEU H 4.50\n", False),
        ("assign (resid 12 and name HA) (resid 14 and name HN) 4.0 2.2 1.0\n", False),
        ("12 LYS PHI -1.0 9.5\n", False),
    ],
    ids=range(8),
)
def test_noesy_lists_are_told_from_other_files(content, expected):
    assert is_noesy_list(content) == expected


def test_gzip_and_windows_line_ends_are_read():
    assert parse_list(gzip.compress(XEASY.replace("\n", "\r\n").encode())).positions_ppm.tolist() == POSITIONS


def test_declared_spectral_widths_are_kept():
    assert [axis.spectral_width_ppm for axis in parse_list(NEF).axes] == [5.0, 12.0, 24.0]


@pytest.mark.parametrize(
    "content",
    [
        XEASY.replace("#QU 0.9\n", "\n      H.14 HA.12 N.14 #VC 0.2\n"),
        NEF.replace("  2 -2500", "  1 150000 8.25 1.38 121.5 14 H 12 HA 14 N\n  2 -2500"),
        SPARKY_ROWS.replace("150000\n", "150000\nL14H-K12HA-L14N 8.250 1.380 121.500 150000\n"),
        SAMPLES["nmrview"].replace("13.HB#", "13.HB# 12.HA"),
        SAMPLES["ccpnmr 3"].replace("A.13.ALA.HB%", '"A.13.ALA.HB%, A.12.LYS.HA"'),
    ],
)
def test_alternative_assignments_are_kept(content):
    assert format_assignments(parse_list(content)) == {0: [ASSIGNMENT, ["14 H", "12 HA", "14 N"]]}


@pytest.mark.parametrize("name", ["n15.peaks", "n15_cycle7.peaks"])
def test_atom_numbers_come_from_the_prot_file_beside_the_list(tmp_path, name):
    (tmp_path / name).write_text(XEASY.replace("H.14 QB.13 N.14", "1 2 3"))
    (tmp_path / "n15.prot").write_text(PROT)
    with track_inputs():
        (peaks,) = read_peak_lists(tmp_path / name, TABLE)
        assert is_input(tmp_path / "n15.prot")
    assert format_assignments(peaks) == {0: [ASSIGNMENT]}


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("H.14 QB.13 N.14", "1 2 3", "no .prot file"),
        ("QB.13", "QB.99", "lacks are not used: 99 QB"),
        ("7.900", "999.000", "left out, at line 7"),
    ],
)
def test_what_is_not_used_is_noted(old, new, expected):
    assert expected in parse_list(XEASY.replace(old, new)).notes[0].message


@pytest.mark.parametrize(
    ("content", "code", "line"),
    [
        (XEASY[:-25], "bad_row", 7),
        (XEASY.replace("4.310", "4.3x0"), "bad_value", 5),
        (SAMPLES["sparky"] + "?-?-? 8.1 4.2\n", "bad_row", 6),
        ("w1 w2\n6601.5 1104.2\n6601.5 3448.9\n", "bad_peak_list", 2),
        (">protein\nMKALV\n", "no_peaks", None),
        (NEF.replace("through-space", "relayed"), "no_peaks", None),
        ("8.1 4.2\n" * 100_001, "too_large", None),
    ],
    ids=range(7),
)
def test_bad_list_is_rejected_with_its_location(content, code, line):
    with pytest.raises(InputError) as raised:
        parse_list(content)
    assert (raised.value.code, raised.value.source, raised.value.line) == (code, "noesy.txt", line)


@pytest.mark.parametrize(("transfer", "list_count"), [("through-space", 1), ("relayed", 0)])
def test_input_gives_its_noesy_spectra_only(transfer, list_count):
    table = replace(TABLE, star_content=NEF.replace("through-space", transfer))
    assert len(parse_peak_lists([], table, include_input=True)) == list_count


@pytest.mark.parametrize("name", SAMPLES)
def test_damaged_list_is_read_or_rejected(name):
    rng, rejected_count = random.Random(name), 0
    fragments = ["", " ", "\n", "-", ".", ",", "{", '"', "1e999", "nan", "9" * 30, "²", "#", "?", "\t"]
    resonances = build_resonances(TABLE)
    for _ in range(150):
        text = SAMPLES[name]
        for _ in range(rng.randint(1, 4)):
            start = rng.randrange(len(text) + 1)
            text = text[:start] + rng.choice(fragments) + text[start + rng.choice([0, 1, 3, 30]) :]
        try:
            peak_lists = parse_peak_lists([("noesy.txt", text.encode())], TABLE)
        except InputError:
            rejected_count += 1
        else:
            assert all(np.isfinite(peaks.positions_ppm).all() for peaks in peak_lists)
            assert not find_candidates(resonances, peak_lists).spectra
    assert 0 < rejected_count < 150


def test_real_homonuclear_list_agrees_with_its_atom_list():
    prot_path = require_shared_path("inputs/xeasy_brsvg.prot")
    table = shiftfold.read(prot_path)[0]
    peak_lists = read_peak_lists(require_shared_path("samples/restraints/brsvg.peaks.gz"), table)
    candidates = find_candidates(build_resonances(table), peak_lists)
    assert len(peak_lists[0]) == 546
    assert candidates.is_user_assigned.sum() > 290  # 322 rows name both atoms
