"""One protein in many nomenclatures and layouts, and inputs that must not be read as a protein."""

import numpy as np
import pytest
from shift_layouts import (
    assert_matches_protein,
    get_note_messages,
    load_protein,
    render_amide_peaks,
    render_long_table,
    render_wide_table,
)

import shiftfold
from shiftfold import NUCLEI, InputError, Sample
from shiftfold.core.constants.nuclei import CA
from shiftfold.reading import expand_inputs, parse_tables
from shiftfold.writing import export

ROW = "{n},{name},{H},{HA},{N},{CA},{CB},{C}"
CLEAN = render_wide_table("Residue,Name,H,HA,N,CA,CB,C", ROW)
LONG = "Residue,Name,Atom,Shift", "{n},{name},{atom},{v}"
SPARKY = render_long_table("Group Atom Nuc Shift SDev Assignments", "{letter}{n} {atom} 1H {v} 0.0 1")
GREEK = {"HA": "H\u03b1", "CA": "C\u03b1", "CB": "C\u03b2", "C": "C\u2032"}
BMRB = (
    "Atom_chem_shift.Entry_ID,Atom_chem_shift.Entity_ID,Atom_chem_shift.Comp_index_ID,Atom_chem_shift.Comp_ID,"
    "Atom_chem_shift.Atom_ID,Atom_chem_shift.Atom_type,Atom_chem_shift.Val,Atom_chem_shift.Val_err,"
    "Atom_chem_shift.Assigned_chem_shift_list_ID,Sample_conditions.pH,Sample_conditions.Temperature_K"
)


def render_with_headers(nuclei):
    return render_wide_table(f"Residue,Name,{nuclei}", ROW)


def render_with_labels(label):
    return render_wide_table("Residue,H,HA,N,CA,CB,C", ROW.replace("{n},{name}", label))


def add_remark_column(text, delimiter, remarks):
    """`remarks` maps a line's index to what its added cell holds."""
    lines = text.replace(",", delimiter).splitlines()
    return "".join(f"{line}{delimiter}{remarks.get(i, '' if i else 'Note')}\n" for i, line in enumerate(lines))


TYPED_CASES = {
    "Greek in UTF-8": render_with_headers("HN,H\u03b1,N,C\u03b1,C\u03b2,CO").encode(),
    "Greek apart": render_with_headers("H N,H \u03b1,N,C \u03b1,C \u03b2,C '"),
    "Greek with underscores": render_with_headers("H_N,H_\u03b1,N_H,C_alpha,C_beta,C_O"),
    "Greek in spaces": render_wide_table("Res AA HN H \u03b1 N C \u03b1 C \u03b2 C '", ROW.replace(",", " "), "-"),
    "Latin apart": render_with_headers("H_N,H_a,N,C_a,C_b,C (carbonyl)"),
    "remarks in the headings": render_with_headers("H,HA (mean),N (HSQC),CA,CB,C from HNCO"),
    "names with a stop": render_wide_table("Residue,Name,H,HA,N,CA,CB,C", ROW.replace("{name}", "{title}.")),
    "Greek lost": render_with_headers("HN,H?,N,C?,C?,C?"),
    "Greek lost with isotopes": render_with_headers("1H,1H?,15N,13C?,13C?,13C'"),
    "Greek dropped": render_with_headers("H,H,N,C,C,C"),
    "Greek in a legacy encoding": render_with_headers("HN,H\u03b1,N,C\u03b1,C\u03b2,CO").encode("cp1253"),
    "Greek atoms": render_long_table(*LONG, GREEK).encode(),
    "Greek atoms lost": render_long_table(*LONG, GREEK | {"C": "CO"}).encode("ascii", "replace"),
    "atoms by isotope": render_long_table(*LONG, {"H": "1H", "N": "15N", "CA": "13CA", "CB": "13Cb", "C": "13C"}),
    "atoms spelt out": render_long_table(
        *LONG, {"H": "NH", "N": "NN", "HA": "H alpha", "CA": "C-alpha", "CB": "Cbeta", "C": "C=O"}
    ),
    "NH as the nitrogen": render_long_table(*LONG, {"H": "HN", "N": "NH"}),
    "a stray quotation mark": add_remark_column(CLEAN, "\t", {5: '"weak'}),
    "two stray quotation marks": add_remark_column(CLEAN, ",", {5: '"', 6: '"', 9: '"weak', 15: 'broad"'}),
    "a note of two lines": add_remark_column(CLEAN, ",", {5: '"weak,\nsee HNCA"'}),
    "semicolons in the notes": add_remark_column(CLEAN, ",", dict.fromkeys(range(1, 30), "HNCA; HNCO")),
    "commas in the notes": add_remark_column(CLEAN, ";", dict.fromkeys(range(1, 30), "HNCA, HNCO")),
    "labels as peaks": render_with_labels("{letter}{n}N-H"),
    "labels as amides": render_with_labels("{n}{title}H"),
    "labels with an atom": render_with_labels("{letter}{n}N"),
    "labels with a hyphen": render_with_labels("{n}{title}-H"),
    "labels in three words": render_with_labels("{title} {n} HN"),
    "labels with a chain": render_with_labels("A:{letter}{n}"),
    "labels of CcpNmr 3's residues": render_with_labels("A.{n}.{name}"),
    "labels with HN": render_with_labels("{letter}{n}-HN"),
    "labels with brackets": render_with_labels("{title}({n})"),
    "labels with the type in brackets": render_with_labels("{n} ({letter})"),
    "labels of CcpNmr 3": render_with_labels("A.{n}.{name}.H"),
    "labels with MARS's marks": render_with_labels("{name}_{n}(H)"),
    "spin systems in a long table": render_long_table("\tSS_name\tAtom_type\tShift", "{i}\t {n}{title}H\t{atom}\t{v}"),
    "resonances": render_long_table("Assignment,Shift", "{letter}{n}{atom},{v}"),
    "resonances without headings": render_long_table("", "{letter}{n}-{atom} {v}"),
    "R's table": render_wide_table(
        '"Residue" "Name" "H" "HA" "N" "CA" "CB" "C"', '"9{n}" {n} "{name}" {H} {HA} {N} {CA} {CB} {C}', "NA"
    ),
    "R's row names as labels": render_wide_table(
        "H\tHA\tN\tCA\tCB\tC", "{letter}{n}\t{H}\t{HA}\t{N}\t{CA}\t{CB}\t{C}", "NA"
    ),
    "R's long table": render_long_table('"res" "aa" "atom" "shift"', '"{i}" {n} "{letter}" "{atom}" {v}'),
    "R's CSV": render_wide_table('"","Residue","Name","H","HA","N","CA","CB","C"', '"9{n}",' + ROW, "NA"),
    "a last column without a heading": render_wide_table("Residue,Name,H,HA,N,CA,CB,C", ROW + ",0.5"),
    "the BMRB's CSV": render_long_table(BMRB, "17,1,{n},{name},{atom},{element},{v},0.1,1,6.5,303"),
    "no headings": render_wide_table("", "{n} {name} {HA} {CA} {H} {N} {C} {CB}", "0"),
    "no headings, with a chain": render_wide_table("", "A {n} {name} {HA} {CA} {H} {N} {C} {CB}", "0"),
    "no headings, with commas": render_wide_table("My protein", "{letter}{n},{HA},{CA},{H},{N},{C},{CB}"),
    "no headings, of fixed width": render_wide_table(
        "", "{n:>3} {letter} {HA:>7} {CA:>7} {H:>7} {N:>7} {C:>7} {CB:>7}"
    ),
    "water": SPARKY + "H2O H 1H 4.77 0.0 1\nD2O H 1H 4.77 0.0 1\nDSS H 1H 0.01 0.0 1\n",
    "water in a table": render_with_labels("{letter}{n}") + "H2O,4.77,,,,,\n",
    "nan in a Sparky list": SPARKY + "M1 N 15N nan 0.0 0\n",
    "the residue in the list's column": render_long_table("list,residue,name,atom,shift", "{n},{n},{name},{atom},{v}"),
    "the row in the chain's column": render_long_table("chain,residue,name,atom,shift", "{i},{n},{name},{atom},{v}"),
}
UNTYPED_CASES = {
    "three columns": render_long_table("", "{n} {atom} {v}"),
    "X-PLOR": render_long_table("! shifts", "assign ( resid {n} and name {atom} ) {v} 0.1", {"H": "HN"}),
    "X-PLOR over two lines": render_long_table("", 'ASSI (segid "A" AND RESI {n}\n AND NAME {atom}) {v} {{ note }}'),
    "X-PLOR with inner brackets": render_long_table("", "OBSE ((resid {n}) and (name {atom})) {v}"),
    "numbers and no headings": render_wide_table("", "{n} {H} {HA} {N} {CA} {CB} {C}", "999"),
    "a counter": render_wide_table("#,H,HA,N,CA,CB,C", ROW.replace("{name},", "")),
}


@pytest.mark.parametrize("case_name", TYPED_CASES)
def test_same_protein(case_name):
    assert_matches_protein(*parse_tables(TYPED_CASES[case_name], "file"))


@pytest.mark.parametrize("case_name", UNTYPED_CASES)
def test_same_protein_with_its_sequence(case_name):
    assert_matches_protein(*parse_tables(UNTYPED_CASES[case_name], "file", sequence_text=load_protein().sequence))


def test_rosetta_s_shift_file():
    text = render_wide_table("", "{letter} {n:>6} {C:>7} {CA:>7} {CB:>7} {HA:>7} {N:>7}", "9999.00")
    assert_matches_protein(*parse_tables(text, "a.chsft_in"), ["C", "CA", "CB", "HA", "N"])


def test_two_columns_whose_range_identifies_the_nucleus():
    assert_matches_protein(
        *parse_tables(render_wide_table("", "{n} {CA}"), "stdin", sequence_text=load_protein().sequence), ["CA"]
    )


def test_x_plor_s_carbon_term():
    selections = ("0 and name c", "{n} and name n", "{n} and name ca", "{n} and name c", "9 and name n")
    atoms = "\n".join(f"(resid {selection})" for selection in selections)
    assert_matches_protein(
        *parse_tables(
            render_wide_table("", f"assign {atoms} {{CA}} {{CB}}", "0.0"), "", sequence_text=load_protein().sequence
        ),
        ["CA", "CB"],
    )


@pytest.mark.parametrize("atom", ["CAm1", "CA(i-1)", "CA_prev", "Ca i-1"])
def test_preceding_residue_atom_names(atom):
    (table,) = parse_tables(f"SS_name,Atom_type,Shift\n1AlaH,N,123.0\n2LysH,N,120.0\n2LysH,{atom},52.5\n", "file")
    assert table.ppm[0, CA] == 52.5


def test_samples_named_by_a_letter():
    tables = parse_tables(render_amide_peaks("Residue,H_a,N_a,H_b,N_b", "{letter}{n},{H},{N},{H},{N}"), "file")
    assert [(table.list_name, np.isfinite(table.ppm).sum()) for table in tables] == [("a", 44), ("b", 44)]


def test_conditions_in_columns():
    text = TYPED_CASES["the BMRB's CSV"]
    assert parse_tables(text, "file")[0].sample == Sample(None, 6.5, 303.0)
    tables = parse_tables(text + text.partition("\n")[2].replace(",6.5,", ",4.0,"), "file")
    assert [(table.list_name, table.sample.ph) for table in tables] == [("1 pH 6.5", 6.5), ("1 pH 4.0", 4.0)]


def test_side_chain_columns():
    text = "Res,AA,CA,C\u03b3,C\u03b4,H\u03b2,CD (mdeg)\n1,P,63.1,27.3,50.5,1.90/2.30,-4.5\n2,T,62.0,21.5,,4.10,-4.5\n"
    (table,) = parse_tables(text, "file")
    side_chain_shifts = {atom: np.nanmax(ppm) for atom, ppm in table.side_chain_ppm.items()}
    assert side_chain_shifts == {"CG": 27.3, "CG2": 21.5, "CD": 50.5, "HB2": 1.9, "HB3": 2.3, "HB": 4.1}


@pytest.mark.parametrize("mark", ["(M)", "M"])
def test_mars_s_marks_are_mentioned(mark):
    high = mark.replace("M", "H")
    (table,) = parse_tables(add_remark_column(CLEAN, ",", dict.fromkeys(range(1, 30), high) | {5: mark}), "file")
    assert_matches_protein(table)
    assert get_note_messages(table)["reliability"].endswith(": 5")


BY_NITROGEN = sorted(render_amide_peaks("", "{N},{H}").splitlines())
REJECTED_CASES = {
    "unassigned: counted peaks": render_amide_peaks("Peak#,N,HN", "{i},{N},{H}"),
    "unassigned: spin systems": render_amide_peaks("Spin system,N,HN,CA", "{i},{N},{H},{CA}"),
    "unassigned: a counter": render_amide_peaks("No,N,HN", "{i},{N},{H}") + "23,120.5,8.1\n24,121.5,8.3\n",
    "unassigned: sorted": "Residue,N,H\n" + "".join(f"{i},{row}\n" for i, row in enumerate(BY_NITROGEN, 1)),
    "unassigned: no labels": render_amide_peaks("N,HN", "{N},{H}"),
    "unassigned: MARS": render_amide_peaks("CA CB H N", "{i}0 {CA} 33.0 {H} {N}"),
    "unknown_atoms": render_long_table(*LONG, {"CA": "Kohlenstoff"}),
    "wrong_nucleus: swapped": render_with_headers("H,HA,N,CB,CA,C"),
    "wrong_nucleus: in Hz": render_long_table(*LONG).replace(",H,", ",H,50"),
    "missing_column: two columns of CA": render_wide_table("", "{n} {name} {N} {CA} {CA}", "0"),
    "unknown_format: rates": render_wide_table("", "{n} {H}", "0"),
    "unknown_format: distances": "assign (resid 2 and name HA) (resid 3 and name HN) 3.0 1.2 0.5\n",
}


@pytest.mark.parametrize("case_name", REJECTED_CASES)
def test_ambiguous_input_is_rejected(case_name):
    with pytest.raises(InputError) as error:
        parse_tables(REJECTED_CASES[case_name], "file", sequence_text=load_protein().sequence)
    assert error.value.code == case_name.partition(":")[0]


@pytest.mark.parametrize("sequence", ["FASTA", "own"])
def test_a_tag_numbered_without_zero(sequence):
    numbers = [-3, -2, -1, *range(1, 22)]
    rows = [
        f"{number} {letter} CA 55.{i}"
        for i, (number, letter) in enumerate(zip(numbers, load_protein().sequence, strict=True))
    ]
    declaration = f"DATA FIRST_RESID -3\nDATA SEQUENCE {load_protein().sequence}" if sequence == "own" else ""
    sequence_text = load_protein().sequence if sequence == "FASTA" else None
    (table,) = parse_tables("\n".join([declaration, *rows, ""]), "file", sequence_text=sequence_text)
    assert table.residue_ids == tuple(map(str, numbers))
    assert np.isfinite(table.ppm[:, CA]).all()


def render_pdb(atom="CA"):
    return render_wide_table(
        "", "ATOM  {n:>5}  " + f"{atom:<3}" + " {name} A{n:>4}    {n:>4}.000   0.000   0.000  1.00  0.00           C"
    )


def build_sequence_texts():
    letters = load_protein().sequence
    seqres = render_wide_table("", "SEQRES {n:>3} A   24  {name}")
    tags = "id type_symbol label_atom_id label_alt_id label_comp_id label_asym_id label_seq_id Cartn_x Cartn_y Cartn_z"
    loop = "data_a\nloop_\n" + "\n".join(f"_atom_site.{tag}" for tag in f"{tags} auth_seq_id".split())
    return {
        "NMRPipe": f"REMARK a\n\nDATA SEQUENCE {letters[:10]} {letters[10:20]}\nDATA SEQUENCE {letters[20:]}\n",
        "PDB": render_pdb() + "HETATM   99  O   HOH A 101       0.000   0.000   0.000  1.00  0.00           O\n",
        "PDB that lacks its ends": seqres + "".join(render_pdb().splitlines(keepends=True)[3:-3]),
        "mmCIF": render_wide_table(loop, "{n} C CA . {name} A {n} {n}.0 0.0 0.0 {n}"),
        "a table": CLEAN,
        "CYANA's with a chain": render_wide_table("", "{name} A{n}"),
        "NMRPipe's rows": render_wide_table("VARS RESID RESNAME\nFORMAT %d %s", "{n} {name}"),
        "under a word": f"SEQUENCE\n{letters}\n",
        "after a word": f"Protein sequence: {letters}\n",
        **{name: next(iter(export(load_protein(), [name]).values())) for name in ("nef", "star", "talos")},
    }


@pytest.mark.parametrize("case_name", build_sequence_texts())
def test_the_sequence_from_any_file_that_has_one(case_name, tmp_path):
    (tmp_path / "shifts").write_text(UNTYPED_CASES["three columns"])
    (tmp_path / "other").write_text(build_sequence_texts()[case_name])
    (table,) = shiftfold.read(tmp_path / "shifts", sequence=tmp_path / "other")
    assert_matches_protein(table)
    assert table.sequence_origin == "other"


def test_a_structure_is_no_input():
    with pytest.raises(InputError, match="this is a structure"):
        parse_tables(render_pdb(), "file")


@pytest.mark.parametrize("name", ["SEP", "pS", "pSer", "PSER", "Sep"])
@pytest.mark.parametrize(
    "layout",
    [
        "Res,AA,CA\n1,A,52.5\n2,{},58.1\n3,K,56.2\n",
        "Res,CA\nA1,52.5\n{}2,58.1\nK3,56.2\n",
        "A1 CA 13C 52.5\n{}2 CA 13C 58.1\nK3 CA 13C 56.2\n",
        "DATA SEQUENCE ASK\n1 A CA 52.5\n2 {} CA 58.1\n3 K CA 56.2\n",
        "Assignment w1 w2\nA1CA-HA 52.5 4.3\n{}2CA-HA 58.1 4.4\nK3CA-HA 56.2 4.3\n",
        "loop_ _Atom_chem_shift.Seq_ID _Atom_chem_shift.Comp_ID _Atom_chem_shift.Atom_ID _Atom_chem_shift.Val\n"
        "1 ALA CA 52.5\n2 {} CA 58.1\n3 LYS CA 56.2\n",
    ],
)
def test_a_phosphorylated_residue_keeps_its_shifts(layout, name):
    (table,) = parse_tables(layout.format(name), "file")
    assert (table.modified, table.ppm[:, CA].tolist()) == ({1: "SEP"}, [52.5, 58.1, 56.2])


@pytest.mark.parametrize("sequence", ["ApTKpY", "A(TPO)K[pY]", "ALA\nTPO\nLYS\nPTR\n", "Ala pThr Lys pTyr"])
def test_a_phosphorylated_residue_in_the_sequence(sequence):
    (table,) = parse_tables("1 A CA 52.5\n2 T CA 62.1\n3 K CA 56.2\n4 Y CA 57.0\n", "file", sequence_text=sequence)
    assert (table.modified, table.ppm[:, CA].tolist()) == ({1: "TPO", 3: "PTR"}, [52.5, 62.1, 56.2, 57.0])


def write_nucleus_files(directory, name, row="{n} {v}"):
    for nucleus, alias in zip(NUCLEI, ("HN", "HA", "N", "CA", "CB", "CO"), strict=True):
        lines = render_long_table("", "{atom} " + row).splitlines(keepends=True)
        nucleus_lines = [line.partition(" ")[2] for line in lines if line.startswith(f"{nucleus} ")]
        (directory / name.format(upper=nucleus, lower=alias.lower())).write_text("".join(nucleus_lines))


@pytest.mark.parametrize("name", ["a.{lower}", "{upper}shifts.dat", "a_{upper}.txt", "{lower}.dat"])
def test_a_file_for_each_nucleus(name, tmp_path):
    write_nucleus_files(tmp_path, name)
    (tmp_path / "protein.fasta").write_text(load_protein().sequence)
    assert expand_inputs([str(tmp_path)]) == [str(tmp_path)]
    assert_matches_protein(*shiftfold.read(tmp_path))
    single_path = tmp_path / name.format(upper="CB", lower="cb")
    assert_matches_protein(*shiftfold.read(single_path, sequence=load_protein().sequence), ["CB"])


def test_two_proteins_with_a_file_for_each_nucleus(tmp_path):
    for name in "ab":
        write_nucleus_files(tmp_path, name + ".{lower}", "{n} {letter} {v}")
    (tmp_path / "C_shifts.csv").write_text(CLEAN)
    (tmp_path / "N_shifts.csv").write_text(render_long_table("", "{letter}{n} {atom} {v}"))
    assert expand_inputs([str(tmp_path)]) == [
        str(tmp_path / name) for name in ("C_shifts.csv", "N_shifts.csv", "a", "b")
    ]
    tables = shiftfold.read(tmp_path)
    assert len(tables) == 4
    for table in tables:
        assert_matches_protein(table)


def test_plumed_s_chains_and_template(tmp_path):
    (tmp_path / "CAshifts.dat").write_text(
        render_wide_table("", "{n} {CA}").replace("1 ", "#1 ", 1).replace("\n24 ", "\n#24 ")
    )
    (tmp_path / "Hshifts.dat").write_text("")
    (tmp_path / "camshift.db").write_text("parameters")
    (tmp_path / "template.pdb").write_text(render_pdb())
    assert_matches_protein(*shiftfold.read(tmp_path), ["CA"])
    two_chains = "#1 0\n2 55.0\n#3 0\n#4 0\n5 60.0\n#6 70.0\n7 0\n#8 0\n"
    tables = parse_tables(two_chains, "CAshifts.dat", sequence_text="MQIFVKTL")
    assert [(table.chain, np.nanmax(table.ppm)) for table in tables] == [("A", 55.0), ("B", 60.0)]


@pytest.mark.parametrize("index", [None, "Residue"])
def test_a_data_frame(index, tmp_path):
    pandas = pytest.importorskip("pandas")
    (tmp_path / "a.csv").write_text(CLEAN)
    assert_matches_protein(*shiftfold.read(pandas.read_csv(tmp_path / "a.csv", index_col=index)))
