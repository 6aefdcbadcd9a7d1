"""NMR-STAR 3 and 2.1, and NEF."""

import numpy as np
import pytest

from shiftfold import InputError, Sample
from shiftfold.reading import parse_tables

NAMES = ["MET", "CYS", "LYS", "CYS", "ALA", "LEU"]


def render_loop(prefix, tags, *rows):
    return "\n".join(["loop_", *(f"  _{prefix}{tag}" for tag in tags.split()), *rows, "stop_", ""])


def render_frame(name, *parts):
    return f"save_{name}\n{''.join(parts)}save_\n"


def render_shift_loop(atoms=("CA",), step=0, chain="1"):
    values = {"CA": 55.5, "HA": 4.2}
    rows = [f"{chain} {n + step} {name} {atom} {values[atom]} 1" for n, name in enumerate(NAMES, 1) for atom in atoms]
    return render_loop(
        "Atom_chem_shift.", "Entity_assembly_ID Comp_index_ID Comp_ID Atom_ID Val Assigned_chem_shift_list_ID", *rows
    )


def render_entry(*labelling, cited_sample=".", **overrides):
    components = [f"'{text}' 1 {sample}" for sample, text in enumerate(labelling, 1)]
    return "data_test\n" + "".join(
        [
            render_frame(
                "title",
                "_Entry.Title\n;\nloop_ and save_ in a text, isn't it\n;\n",
                render_loop("Author.", "Name Initials", "unchecked"),
            ),
            render_frame(
                "assembly",
                render_loop("Entity_assembly.", "ID Entity_ID", "1 1", "2 1"),
                render_loop(
                    "Bond.",
                    "Entity_assembly_ID_1 Comp_index_ID_1 Atom_ID_1 Entity_assembly_ID_2 Comp_index_ID_2 Atom_ID_2",
                    "1 2 SG 1 4 SG",
                ),
            ),
            render_frame(
                "protein",
                render_loop(
                    "Entity_comp_index.",
                    "ID Auth_seq_ID Comp_ID Entity_ID",
                    *(f"{n} {n + 100} {name} 1" for n, name in enumerate([*NAMES, "HIS"], 1)),
                ),
            ),
            render_frame(
                "samples",
                render_loop("Sample_component.", "Isotopic_labeling Entity_ID Sample_ID", *components, "[U-2H] . 1"),
            ),
            render_frame(
                "conditions",
                render_loop(
                    "Sample_condition_variable.",
                    "Type Val Sample_condition_list_ID",
                    "pH 3.0 1",
                    "pH 6.5 2",
                    "'ionic strength' 50 2",
                    "temperature 25 2  # Celsius",
                ),
            ),
            render_frame(
                "shifts",
                "_Assigned_chem_shift_list.ID 1\n_Assigned_chem_shift_list.Sample_condition_list_ID 2\n",
                render_loop(
                    "Chem_shift_experiment.",
                    "Experiment_ID Sample_ID Assigned_chem_shift_list_ID",
                    f"1 {cited_sample} 1",
                ),
                render_shift_loop(**overrides),
            ),
        ]
    )


def get_note_codes(table):
    return {note.code for note in table.notes}


def test_entry_gives_author_numbers_conditions_bonds_and_copies():
    (table,) = parse_tables(render_entry(), "file")
    assert (table.list_name, table.sequence, table.residue_ids[0]) == ("shifts", "MCKCALH", "101")
    assert table.sample == Sample(None, 6.5, 298.15, (("102", "104"),))
    assert (table.oxidised, table.copies) == ({1, 3}, 2)


def test_a_given_sequence_keeps_the_entry_s_numbers_and_bonds():
    (table,) = parse_tables(render_entry(), "file", sequence_text="GSMCKCALHH")
    assert (table.residue_ids[0], table.residue_ids[-1], table.oxidised) == ("99", "108", {3, 5})


def test_rows_numbered_one_too_high_are_realigned():
    (table,) = parse_tables(render_entry(step=1), "file")
    assert np.isfinite(table.ppm[:, 3]).tolist() == [True] * 6 + [False]
    assert table.residue_ids[0] == "101"
    assert "numbering_offset" in get_note_codes(table)


@pytest.mark.parametrize(
    ("labelling", "overrides", "level", "candidates"),
    [
        (["[U-13C; U-15N]"], {}, 0.0, ()),
        (["[U-100% 13C; U-100% 15N; U-80% 2H]"], {}, 0.8, ()),
        (["[U-15N;U-13C; U-2H;1H-95% Ile HD1]"], {}, 1.0, ()),
        (["[U-2H; 95% 15N]"], {}, 1.0, ()),
        (["13C, 15N, 2H (70%)"], {}, 0.7, ()),
        (["[U-13C; U-15N; 2H]-Leu"], {}, 0.0, ()),
        (["[U-15N] in 2H2O"], {}, 0.0, ()),
        (["[U-50% 2H]"], {"atoms": ("CA", "HA")}, 0.5, ()),
        (["[U-2H]"], {"atoms": ("CA", "HA")}, None, (0.0, 1.0)),
        (["[U-15N]", "[U-90% 2H]"], {}, None, (0.0, 0.9)),
        (["[U-15N]", "[U-90% 2H]"], {"atoms": ("CA", "HA")}, None, (0.0, 0.9)),
        (["[U-15N]", "[U-90% 2H]"], {"cited_sample": "1"}, 0.0, ()),
    ],
)
def test_deuteration_of_the_protein_in_the_cited_samples(labelling, overrides, level, candidates):
    (table,) = parse_tables(render_entry(*labelling, **overrides), "file")
    assert (table.sample.deuteration, table.deuteration_candidates) == (level, candidates)


@pytest.mark.parametrize(
    "text",
    [
        render_shift_loop(),
        render_shift_loop().replace("stop_", ""),
        "My shifts\n" + render_shift_loop().lower().replace("\n", "\t\t\r\n") + "save_\n",
        "data_a\n" + render_shift_loop().replace("stop_", "#\ndata_b\n_Entry.ID 1"),
        render_shift_loop().replace("\n", " "),
        render_shift_loop().replace(".5", ",5"),
        render_loop("Entity_comp_index.", "ID Comp_ID", "-90 IP6", *(f"{n} {name}" for n, name in enumerate(NAMES, 1)))
        + render_shift_loop(),
    ],
    ids=["bare", "no stop_", "from a spreadsheet", "mmCIF", "one line", "decimal commas", "with a ligand"],
)
def test_fragments(text):
    (table,) = parse_tables(text, "file")
    assert (table.sequence, table.ppm[:, 3].tolist()) == ("MCKCAL", [55.5] * 6)


def test_nucleic_acid_chain_is_left_out_or_rejected():
    tags, dna = "Auth_asym_ID Seq_ID Comp_ID Atom_ID Val", ["B 1 C H1' 5.9", "B 2 G \"H5''\" 4.1"]
    (table,) = parse_tables(render_loop("Atom_chem_shift.", tags, "A 1 CYS CA 55.0", *dna), "file")
    assert table.chain == "A"
    assert "left_out" in get_note_codes(table)
    with pytest.raises(InputError, match="not of a protein"):
        parse_tables(render_loop("Atom_chem_shift.", tags, *dna), "file")


def test_corrupted_files_are_rejected_with_the_line():
    with pytest.raises(InputError, match=r"file:9: .* give every row a value"):
        parse_tables(render_shift_loop().replace("2 CYS CA", "2 CYS"), "file")
    with pytest.raises(InputError, match="no `loop_`"):
        parse_tables(render_shift_loop().replace("loop_", ""), "file")
    text = render_entry()
    for end in (text.index("1 5 ALA"), text.index("ALA CA"), text.index("in a text"), text.index("save_shifts") + 30):
        with pytest.raises(InputError, match="truncated"):
            parse_tables(text[:end], "file")


def test_version_2():
    text = "data_1\n#NUM AA CS Observed* Predicted\n" + "".join(
        [
            render_frame(
                "system", render_loop("", "Mol_system_component_name Mol_label", "'the protein' $p", "DNA $d")
            ),
            render_frame(
                "p",
                render_loop(
                    "", "Residue_seq_code Residue_author_seq_code Residue_label", "1 58 ASN 2 59 HIS", "3 60 GLN"
                ),
            ),
            render_frame("d", render_loop("", "Residue_seq_code Residue_label", "1 DA 2 DC")),
            render_frame("sample", render_loop("", "Mol_label Isotopic_labeling", "$p '[U-85% 2H]'")),
            render_frame("conditions", render_loop("", "Variable_type Variable_value", "pH 4.6", "temperature 285")),
            render_frame("reference", render_loop("", "Mol_common_name Chem_shift_value", "DSS 0.0")),
            render_frame(
                "shifts",
                "_Mol_system_component_name 'the protein'\n",
                render_loop(
                    "",
                    "Residue_PDB_seq_code Residue_seq_code Residue_label Atom_name Chem_shift_value",
                    "7 2 HIS CA 56.3",
                ),
            ),
        ]
    )
    (table,) = parse_tables(text, "file")
    assert (table.sequence, table.residue_ids, table.ppm[1, 3]) == ("NHQ", ("58", "59", "60"), 56.3)
    assert table.sample == Sample(0.85, 4.6, 285.0)


def render_nef(*rows, name="residue_name"):
    residues = ["-2 LL dummy .", "-1 CYS start -HG", "0 HIS middle +HE2", "9 CYS middle -HG", "9B GLY break ."]
    sequence = [f"A {residue}" for residue in [*residues, "12 ALA end .", "13 CA single ."]]
    links = "chain_code_1 sequence_code_1 atom_name_1 chain_code_2 sequence_code_2 atom_name_2"
    system = render_loop("nef_sequence.", f"chain_code sequence_code {name} linking residue_variant", *sequence)
    shift_loop = render_loop("nef_chemical_shift.", f"chain_code sequence_code {name} atom_name value", *rows)
    return render_frame("system", system, render_loop("nef_covalent_links.", links, "A -1 SG A 9 SG")) + render_frame(
        "list", shift_loop
    )


@pytest.mark.parametrize("name", ["residue_name", "residue_type"])
def test_nef(name):
    rows = ["A -1 CYS CA 55.1", "A 9-1 . CA 56.2", "A 9B GLY HAx 3.9", "A 13 CA CA 1.1", "'#3' @3 . CA 50.0"]
    (table,) = parse_tables(render_nef(*rows, "A 12? ALA CA 52.0", name=name), "file")
    assert (table.sequence, table.residue_ids) == ("CHCGXXA", ("-1", "0", "9", "9B", "10", "11", "12"))
    assert table.ppm[np.isfinite(table.ppm)].tolist() == [55.1, 56.2, 3.9]
    assert (table.oxidised, table.protonated, table.sample.disulfides) == ({0, 2}, {1}, (("-1", "9"),))


def test_nef_without_assigned_shifts():
    with pytest.raises(InputError, match="none of its 1 rows is assigned"):
        parse_tables(render_nef("@- @3 . CA 50.0"), "file")
    with pytest.raises(InputError, match="no chemical shift list"):
        parse_tables(render_nef(), "file")


def test_a_sequence_for_one_chain_of_a_complex_leaves_the_other_as_declared():
    tags, rows = "chain_code sequence_code residue_name", ["A 1 MET", "A 2 LYS", "B 1 TRP", "B 2 TYR"]
    text = render_loop("nef_sequence.", tags, *rows)
    text += render_loop("nef_chemical_shift.", f"{tags} atom_name value", *(f"{row} CA 56.1" for row in rows))
    assert [table.sequence for table in parse_tables(text, "file", sequence_text="GWYS")] == ["MK", "GWYS"]


@pytest.mark.parametrize("sequence_text", [None, "MCKCAL"])
@pytest.mark.parametrize("tags", ["_Entity.Polymer_type", "_Entity_poly.Entity_ID 1\n_Entity_poly.Type"])
def test_a_chain_marked_only_as_a_d_polypeptide_has_d_residues(tags, sequence_text):
    entity = f"data_a\n_Entity.ID 1\n_Entity.Polymer_seq_one_letter_code MCKCALG\n{tags} 'polypeptide(D)'\n"
    (table,) = parse_tables(entity + render_shift_loop(), "file", sequence_text=sequence_text)
    assert list(table.modified.values()) == ["MED", "DCY", "DLY", "DCY", "DAL", "DLE"]
    assert table.ppm[:6, 3].tolist() == [55.5] * 6
    assert "chirality_conflict" in get_note_codes(table)


def test_a_d_polypeptide_that_names_its_d_residues_keeps_its_l_residues():
    entity = "data_a\n_Entity.ID 1\n_Entity.Polymer_type polypeptide(D)\n"
    entity += render_loop("Entity_comp_index.", "ID Comp_ID Entity_ID", "1 MET 1", "2 DCY 1", "3 DLY 1")
    shifts = render_loop("Atom_chem_shift.", "Comp_index_ID Comp_ID Atom_ID Val", "1 MET CA 55.5", "2 DCY CA 56.5")
    assert parse_tables(entity + shifts, "file")[0].sequence == "MXX"
