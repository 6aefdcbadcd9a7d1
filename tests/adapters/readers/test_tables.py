"""Spreadsheets and typed lists, as users save them. Nearly every case has the same five residues."""

import gzip
import io
import zipfile
from itertools import starmap
from xml.sax.saxutils import escape

import numpy as np
import pytest

from shiftfold import InputError
from shiftfold.reading import parse_tables

WIDE = """Number,Name,H,N,CA,CB
11,MET,8.31,121.52,55.41,32.93
12,GLY,8.42,109.81,45.32,
13,PRO,,,63.14,32.15
14,SER,8.25,115.73,58.36,63.87
15,ALA,8.16,125.94,52.58,19.29
"""
HEADER, *CELLS = (line.split(",") for line in WIDE.splitlines())
LETTERS = dict(zip(("MET", "GLY", "PRO", "SER", "ALA"), "MGPSA", strict=True))
NAN = np.nan
PPM = [
    [8.31, NAN, 121.52, 55.41, 32.93, NAN],
    [8.42, NAN, 109.81, 45.32, NAN, NAN],
    [NAN, NAN, NAN, 63.14, 32.15, NAN],
    [8.25, NAN, 115.73, 58.36, 63.87, NAN],
    [8.16, NAN, 125.94, 52.58, 19.29, NAN],
]


def render_wide_table(header, row, blank="", cells=CELLS):
    """`row` is a format of n (number), name, letter and the values h, nh, ca and cb."""
    rows = [
        row.format(n=n, name=name, title=name.title(), letter=LETTERS[name], h=h, nh=nh, ca=ca, cb=cb)
        for n, name, *values in cells
        for h, nh, ca, cb in [[value or blank for value in values]]
    ]
    return "\n".join([header, *rows, ""])


def render_long_table(header, row):
    shifts = [(n, name, a, v) for n, name, *values in CELLS for a, v in zip(HEADER[2:], values, strict=True) if v]
    isotopes = {"H": "1H", "N": "15N", "C": "13C"}
    rows = [
        row.format(i=i, n=n, name=name, title=name.title(), letter=LETTERS[name], atom=a, v=v, isotope=isotopes[a[0]])
        for i, (n, name, a, v) in enumerate(shifts, 1)
    ]
    return "\n".join([header, *rows, ""])


def build_workbook(**sheets):
    def render_cell(text, row, column):
        reference = f"{chr(65 + column)}{row}"
        if text.replace(".", "").isdigit():
            return f'<c r="{reference}"><v>{text}</v></c>'
        return f'<c r="{reference}" t="inlineStr"><is><t>{escape(text)}</t></is></c>' if text else ""

    def render_row(row_number, line):
        cells = "".join(render_cell(cell, row_number, index) for index, cell in enumerate(line.split(",")))
        return f'<row r="{row_number}">{cells}</row>'

    office = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        names = "".join(f'<sheet name="{name}" sheetId="1" r:id="{name}"/>' for name in sheets)
        archive.writestr("xl/workbook.xml", f'<workbook xmlns:r="{office}"><sheets>{names}</sheets></workbook>')
        links = (f'<Relationship Id="{n}" Type="{office}/worksheet" Target="worksheets/{n}.xml"/>' for n in sheets)
        archive.writestr("xl/_rels/workbook.xml.rels", f"<Relationships>{''.join(links)}</Relationships>")
        root = f'<Relationship Id="a" Type="{office}/officeDocument" Target="xl/workbook.xml"/>'
        archive.writestr("_rels/.rels", f"<Relationships>{root}</Relationships>")
        for name, text in sheets.items():
            rows = text if text.startswith("<") else "".join(starmap(render_row, enumerate(text.splitlines(), 1)))
            archive.writestr(f"xl/worksheets/{name}.xml", f"<worksheet><sheetData>{rows}</sheetData></worksheet>")
    return content.getvalue()


ROW = "{n},{name},{h},{nh},{ca},{cb}"
GREEK = render_wide_table(
    "Residue,\u03b4 \u00b9H\u1d3a (ppm),\u00b9\u2075N,\u00b9\u00b3C\u03b1,C\u03b2 [ppm]",
    "{letter}{n},{h},{nh},{ca},{cb}",
    "\u2013",
)
TALOS = render_long_table(
    "DATA FIRST_RESID 11\nDATA SEQUENCE MGPSA\nVARS RESID RESNAME ATOMNAME SHIFT\nFORMAT %4d %s %s %f",
    "{n} {letter} {atom} {v}",
)
SPARKY = render_long_table("Group Atom Nuc Shift SDev Assignments\n", "{letter}{n} {atom} {isotope} {v} 0.002 0")
SHIFTY = render_wide_table("#NUM AA CA CB N15 HN", "{n} {letter} {ca} {cb} {nh} {h}", "0.00")
FIXED = render_wide_table("Res   AA      H       N      CA      CB", "{n:>3}  {name} {h:>6} {nh:>7} {ca:>7} {cb:>7}")
EQUIVALENT_CASES = {
    "csv": WIDE,
    "semicolons and decimal commas": WIDE.replace(",", ";").replace(".", ","),
    "quoted decimal commas": render_wide_table("No,AA,H,N,CA,CB", '{n},{name},"{h}","{nh}","{ca}","{cb}"').replace(
        ".", ","
    ),
    "tabs": WIDE.replace(",", "\t"),
    "runs of tabs": render_wide_table("Number\tName\tH\tN\tCA\tCB", "{n}\t\t{name}\t{h}\t{nh}\t\t{ca}\t{cb}", "-"),
    "lower case": WIDE.lower(),
    "old Mac line ends": WIDE.replace("\n", "\r"),
    "title, empty rows and footnote": "Table S1. Shifts at 298 K, pH 6.5\n\n"
    + WIDE.replace("\n", "\n,,,\n")
    + "Referenced to DSS\n",
    "a title that names nuclei": "1H, 13C and 15N shifts of the protein\npH 6.5, 298 K\n" + WIDE,
    "the same above spaces": "1H, 13C and 15N shifts of the protein\npH 6.5 298 K\n" + SHIFTY,
    "an unnamed column of remarks": render_wide_table("Res AA H N CA CB", "{n} {name} {h} {nh} {ca} {cb} ok", "-"),
    "totals": WIDE + "Mean,,8.28,118.25,54.96,37.06\n",
    "a column of peak names": render_wide_table("Peak,Res,AA,H,N,CA,CB", "S1{n}," + ROW, "#DIV/0!"),
    "TALOS with a remark": TALOS.replace("MGPSA", "MGPSA checked"),
    "units row": WIDE.replace("CB\n", "CB\n,,ppm,ppm,ppm,ppm\n"),
    "merged title": render_wide_table("Residue,,Chemical shift (ppm),,,\n,,HN,N,Ca,Cb", ROW),
    "indented": "".join(f",,{line}\n" for line in WIDE.splitlines()),
    "Greek and superscripts": GREEK,
    "UTF-16": GREEK.replace(",", "\t").encode("utf-16"),
    "UTF-8 with a mark": GREEK.encode("utf-8-sig"),
    "Windows-1252": (
        "25 \u00b0C\n" + render_wide_table("R\u00e9sidu,Acide amin\u00e9,H,N,CA,CB", ROW, "\u2013")
    ).encode("cp1252"),
    "gzip": gzip.compress(WIDE.encode()),
    "spelt-out headings": render_wide_table("Residue number,Amino acid,1H shift,15N shift,C alpha,C-beta", ROW, "n.d."),
    "NH as the proton": render_wide_table("Res,AA,NH,N,CA,CB", ROW, "#N/A"),
    "NH as the nitrogen": render_wide_table("Res,AA,HN,NH,CA,CB", ROW, "NaN"),
    "N as the counter": render_wide_table("N,Residue,H,15N,CA,CB", "1,{title} {n},{h},{nh},{ca},{cb}"),
    "pandas": render_wide_table(",resid,resname,H,N,CA,CB", "0,{n}.0,{name},{h},{nh},{ca},{cb}"),
    "hyphenated labels": render_wide_table("Residue,H,N,CA,CB", "{title}-{n},{h},{nh},{ca},{cb}"),
    "number first": render_wide_table("Residue,H,N,CA,CB", "{n}{title},{h},{nh},{ca},{cb}"),
    "errors and secondary shifts": render_wide_table(
        "Res,AA,H,N,N err,CA,CA rc,dCA,\u0394CA,CB,SS", "{n},{name},{h},{nh},0.2,{ca},56.1,1.2,1.2,{cb},H"
    ),
    "remarks in cells": render_wide_table("Res,AA,H,N,CA,CB", "{n},{name},{h},{nh},{ca}*,{cb}", "broad"),
    "values with errors": render_wide_table("Res,AA,H,N,CA,CB", "{n},{name},{h},{nh},{ca} \u00b1 0.1,{cb}"),
    "markdown": render_wide_table(
        "| Res | AA | H | N | CA | CB |\n|--|--|--|--|--|--|", "| {n} | {name} | {h} | {nh} | {ca} | {cb} |"
    ),
    "fixed width with blanks": FIXED,
    "spaces in headings": render_wide_table(
        "Residue number Amino acid H (ppm) N (ppm) CA (ppm) CB (ppm)", "{n} {name} {h} {nh} {ca} {cb}", "-"
    ),
    "commented header": render_wide_table("# res aa H N CA CB", "{n} {letter} {h} {nh} {ca} {cb}", "999.0"),
    "transposed": "\n".join(",".join(cells) for cells in zip(HEADER, *CELLS, strict=True)),
    "header on each page": render_wide_table("Res,AA,H,N,CA,CB", ROW, cells=CELLS[:2])
    + render_wide_table("Res,AA,H,N,CA,CB", ROW, cells=CELLS[2:]),
    "two halves side by side": "\n".join(
        ",".join([*a, "", *b]) for a, b in zip([HEADER, *CELLS[:3]], [HEADER, *CELLS[3:], []], strict=True)
    ),
    "SHIFTY": SHIFTY,
    "SHIFTY with decimal commas": SHIFTY.replace(".", ","),
    "SHIFTX": render_wide_table(
        "NUM RES H N CA CB\n--- --- ---- ---- ---- ----", "*{n} {letter} {h} {nh} {ca} {cb}", "****"
    )
    + "NUM RES HB2 HG2\n11 M 2.01 2.55\n",
    "UCBShift": render_wide_table(
        "RESNUM,RESNAME,H_X,H_Y,H_UCBShift,N_UCBShift,CA_X,CA_UCBShift,CB_UCBShift",
        "{n},{name},8.1,8.2,{h},{nh},55.5,{ca},{cb}",
    ),
    "SHIFTX2": render_long_table("NUM,RES,ATOMNAME,SHIFT", "{n},{letter},{atom},{v}"),
    "BMRB's CSV": render_long_table(
        "ID,Entity_ID,Seq_ID,Comp_ID,Atom_ID,Atom_type,Val,Val_err", "{i},1,{n},{name},{atom},C,{v},0.1"
    ),
    "a counter before the number": render_long_table(
        "ID,No,AA,Nucleus,Chemical shift (ppm)", "{i},{n},{name},{atom},{v}"
    ),
    "CcpNmr 3": render_long_table(
        'uniqueId,"Value\n(ppm)","Value Error\n(ppm)",SequenceCode,ResidueType,AtomName',
        "{i},{v},0.1,{n},{name},{atom}",
    ),
    "CcpNmr 3 identifiers": render_long_table("NmrAtom,Value", "NA:A.{n}.{name}.{atom},{v}"),
    "CcpNmr 2 shifts": render_long_table(
        "Number\t#\tResonance\tValue (ppm)\tChain", "{i}\t{i}\t{n}{title}{atom}\t{v}\tMS1:A"
    )
    + "30\t30\t{7}[9]\t8.10\t\n",
    "CcpNmr 2 resonances": render_long_table(
        "#\tShift\tSD\tAssign Name\tResidue\tShift List Peaks", "{i}\t{v}\t0.1\t{atom}\t{n}{title}\t4"
    ),
    "TALOS": TALOS,
    "TALOS in lower case": TALOS.lower(),
    "TALOS through a spreadsheet": TALOS.replace(" ", ";").replace(".", ",").replace("\n", ";;\r\n"),
    "TALOS without FIRST_RESID": TALOS.replace("DATA FIRST_RESID 11", "My protein"),
    "TALOS with appended blocks": TALOS + "\nS2\n11 0.27 M\n\npH\n6.4\n",
    "TALOS output": render_long_table("VARS RESID RESNAME ATOMNAME SHIFT CS_OBS", "{n} {letter} {atom} 0.25 {v}"),
    "TALOS rows alone": render_long_table("", "{n} {letter} {atom} {v}"),
    "STAR rows alone": render_long_table("", "{i} {n} {name} {atom} C {v} 0.1 1"),
    "Sparky": SPARKY,
    "Sparky with spin systems": SPARKY + "? CA 13C 55.20 0.0 1\nsys12 CA 13C 51.20 0.0 1\nX14 CA 13C 51.20 0.0 1\n",
    "Sparky with a second form": SPARKY + "S14b CA 13C 57.20 0.0 1\n",
    "Sparky in three columns": render_long_table("", "{title}{n} {atom} {v}"),
    "XEASY with names": render_long_table("# atom list", "{i} {v} . {atom} {n} {name} {letter}")
    + "30 999.000 0.000 C 15 ALA A\n",
    "workbook": build_workbook(shifts="My protein\n\n" + WIDE, notes="Measured in May"),
    "workbook of TALOS": build_workbook(shifts=TALOS.replace(" ", ",")),
}


def assert_expected_table(table):
    assert (table.sequence, table.residue_ids) == ("MGPSA", ("11", "12", "13", "14", "15"))
    np.testing.assert_array_equal(table.ppm, PPM)


@pytest.mark.parametrize("case_name", EQUIVALENT_CASES)
def test_same_reading(case_name):
    (table,) = parse_tables(EQUIVALENT_CASES[case_name], "file")
    assert_expected_table(table)


@pytest.mark.parametrize(
    "text",
    [
        render_long_table("", "{i} {v} 0.000 {atom} {n}"),
        render_long_table("", "{n}.{atom} {v} 1"),
        render_long_table("", "A:{n}.{atom} {v} 1"),
        render_wide_table("H N CA CA-1 CB", "PR_{n} {h} {nh} {ca} - {cb}", "-"),
    ],
)
@pytest.mark.parametrize("sequence", [">p\nMGPSA", "MET 11\nGLY\nPRO\nSER\nALA", "MET\nGLY\nPRO\nSER\nALA\n"])
def test_lists_without_residue_types_need_a_sequence(text, sequence):
    assert_expected_table(*parse_tables(text, "file", sequence_text=sequence))
    with pytest.raises(InputError, match="`sequence`"):
        parse_tables(text, "file")


def test_residue_named_once_for_its_rows():
    (table,) = parse_tables("Residue,Atom,Shift\nM1,CA,55.4\n,CB,32.9\n,N,121.5\nG2,CA,45.3\n,N,109.8\n", "file")
    np.testing.assert_array_equal(table.ppm[:, 2:5], [[121.5, 55.4, 32.9], [109.8, 45.3, NAN]])


def test_both_glycine_protons_in_one_cell_and_a_unicode_minus():
    (table,) = parse_tables("Residue,HA,CA\nG\u22121,3.90/4.10,45.1\nA0,4.3,52.5\n", "file")
    assert table.residue_ids == ("-1", "0")
    assert table.ppm[0, 1] == pytest.approx(4.0)


MODIFIED_TABLE = WIDE.replace("55.41", "57.00")
TWO_LIST_ROW = "{n},{name},{h},{nh},{ca},{cb},{h},{nh},50.00,{cb}"


@pytest.mark.parametrize(
    ("content", "names"),
    [
        (build_workbook(apo=WIDE, bound=MODIFIED_TABLE), ["apo", "bound"]),
        ("apo\n" + WIDE + "\nbound\n" + MODIFIED_TABLE, ["default", "default_2"]),
        (render_wide_table(",,apo,,,,bound\nRes,AA,H,N,CA,CB,H,N,CA,CB", TWO_LIST_ROW), ["apo", "bound"]),
        (
            render_wide_table(
                "Res,AA,H apo,N apo,CA apo,CB apo,H (bound),N (bound),CA (bound),CB (bound)", TWO_LIST_ROW
            ),
            ["apo", "bound"],
        ),
        (
            render_wide_table("List,Res,AA,H,N,CA,CB", "apo," + ROW) + "bound,11,MET,8.3,121.1,57.0,32.1\n",
            ["apo", "bound"],
        ),
        (TALOS + TALOS.replace("55.41", "57.00"), ["default", "default_2"]),
    ],
    ids=["sheets", "stacked", "merged titles", "qualified headings", "list column", "two TALOS tables"],
)
def test_lists_are_never_merged(content, names):
    first, second = parse_tables(content, "file")
    assert_expected_table(first)
    assert [first.list_name, second.list_name] == names
    assert second.ppm[0, 3] in (57.0, 50.0)


def test_a_predictor_is_named():
    (table,) = parse_tables(EQUIVALENT_CASES["UCBShift"], "file")
    assert "calculated" in {note.code for note in table.notes}


REJECTED_CASES = {
    "empty": (b" \n", None),
    "binary": (bytes(range(256)) * 4, None),
    "unknown_format": ("Dear Ann, the shifts follow tomorrow.\n", None),
    "unknown_format: headings alone": ("RES,AA,H,N,CA\n", None),
    "unknown_format: TALOS cut in its first line": ("DATA SEQ", None),
    "peak_list": ("Assignment w1 w2\n?-? 121.6 7.99\n", None),
    "talos_result": ("VARS RESID RESNAME PHI PSI\n2 L -63.4 -40.4\n", 1),
    "missing_column": ("VARS RESID ATOMNAME SHIFT\n2 CA 55.2\n", 1),
    "bad_value": (WIDE.replace("58.36", "58.3.6"), 5),
    "bad_row: TALOS cut in a row": (TALOS[:-7], 21),
    "bad_row: Sparky cut in a row": (SPARKY[:-18], 19),
    "bad_row: which value is missing?": (SHIFTY.replace("45.32 0.00", "45.32"), 3),
    "bad_row: bare decimal commas": (WIDE.replace(".", ","), 2),
    "truncated: in a number": (TALOS[:-4], 21),
    "truncated: gzip": (gzip.compress(WIDE.encode())[:-20], None),
    "secondary_shifts": ("Res,AA,CA,CB\n1,A,2.1,-0.4\n2,L,2.4,-0.8\n", None),
    "mixed_lists": (WIDE + render_wide_table("", "{n},{name},9.9,101.0,41.0,21.0"), None),
    "bad_workbook": (build_workbook(a=WIDE)[:-40], None),
    "too_large: a far cell": (
        build_workbook(a='<row><c r="A1"><v>1</v></c><c r="XFD1048576"><v>1</v></c></row>'),
        None,
    ),
    "too_large: a mistyped number": (WIDE.replace("15,ALA", "150000,ALA"), 6),
    "stray_number": (WIDE.replace("14,SER", "1400,SER"), 5),
    "too_large: a long table": ("Res,AA,N,CA\n" + "".join(f"{n},A,120.1,52.1\n" for n in range(50_001)), None),
    "too_large: a long sequence": (">p\n" + "MKV" * 16667, None),
    "bad_comment": (WIDE + '# shiftfold sample: {"ph": "high"}\n', None),
}


@pytest.mark.parametrize("case_name", REJECTED_CASES)
def test_errors_name_the_cause_and_location(case_name):
    content, line = REJECTED_CASES[case_name]
    with pytest.raises(InputError) as error:
        parse_tables(content, "file")
    assert (error.value.code, error.value.source, error.value.line) == (case_name.split(":")[0], "file", line)
