"""Seeded properties over all formats: every value is accounted for, and damage gives nothing but an `InputError`."""

import contextlib
import random

import numpy as np
import pytest
from shift_layouts import load_protein, render_amide_peaks, render_long_table, render_wide_table

from shiftfold import InputError
from shiftfold.adapters.readers import pssm, ss2, structure
from shiftfold.core.data.table import AMINO_ACIDS
from shiftfold.reading import parse_tables

CORRUPTED_COPY_COUNT = 40  # damaged copies of each file
STAR = "loop_\n" + "".join(f"_Atom_chem_shift.{tag}\n" for tag in ("Seq_ID", "Comp_ID", "Atom_ID", "Val"))
NEF = "loop_\n" + "".join(
    f"_nef_chemical_shift.{tag}\n" for tag in ("chain_code", "sequence_code", "residue_name", "atom_name", "value")
)
# The header and the row template of each format that has a row for each value.
LONG_FORMATS = {
    "NMR-STAR 3": (STAR, "{n} {name} {atom} {v}"),
    "NMR-STAR 2": ("loop_\n_Residue_seq_code\n_Residue_label\n_Atom_name\n_Chem_shift_value", "{n} {name} {atom} {v}"),
    "NEF": (NEF, "A {n} {name} {atom} {v}"),
    "TALOS": ("VARS RESID RESNAME ATOMNAME SHIFT", "{n} {name} {atom} {v}"),
    "Sparky": ("", "{name}{n} {atom} 13C {v} 0.0 1"),
    "XEASY": ("", "1 {v} 0.0 {atom} {n} {name}"),
    "NMRView": ("", "{n}.{atom} {v} 1"),
    "X-PLOR": ("", "assign (resid {n} and name {atom}) {v}"),
    "table": ("Residue,Name,Atom,Shift", "{n},{name},{atom},{v}"),
    "no headings": ("", "{n} {name} {atom} {v}"),
}
WIDE_ROW = "{n},{name},{H},{HA},{N},{CA},{CB},{C}"
OTHER_FORMATS = {
    "wide": render_wide_table("Residue,Name,H,HA,N,CA,CB,C", WIDE_ROW),
    "wide without headings": render_wide_table("", WIDE_ROW.replace(",", " "), "0"),
    "one nucleus": render_wide_table("", "{n} {CA}"),
    "Sparky peaks": render_amide_peaks("Assignment w1 w2", "{letter}{n}N-H {N} {H}"),
    "CcpNmr peaks": render_amide_peaks(
        "#,Position F1,Position F2,Assign F1,Assign F2", "{i},{H},{N},{n}{title}H,{n}{title}N"
    ),
    "NMRView peaks": render_amide_peaks("H.L H.P N.L N.P stat", "{i} {{{n}.HN}} {H} {{{n}.N}} {N} 0"),
    "NMRPipe peaks": render_amide_peaks("VARS INDEX X_PPM Y_PPM ASS", "{i} {H} {N} {letter}{n}-HN"),
}
# Rows that cannot be used as they stand, each for another reason. Residue 9 is a leucine, and the chain ends at 24.
UNUSABLE_ROWS = [
    {"n": 9, "name": "LEU", "atom": "CG", "v": "27.10"},
    {"n": 9, "name": "LEU", "atom": "ZZ", "v": "27.10"},
    {"n": 9, "name": "LEU", "atom": "CA", "v": "999.00"},
    {"n": 9, "name": "LEU", "atom": "CA", "v": "5629.00"},
    {"n": 9, "name": "LEU", "atom": "CA", "v": "49.00"},
    {"n": 9, "name": "LEU", "atom": "HA", "v": "0.00"},
    {"n": 90, "name": "ALA", "atom": "CA", "v": "52.00"},
    {"n": 91, "name": "ALA", "atom": "HB", "v": "1.30"},
]


def count_reported_values(table):
    leading_words = (note.message.split()[0] for note in table.notes)
    return np.isfinite(table.ppm).sum() + sum(int(word) for word in leading_words if word.isdigit())


def parse_single_table(text):
    (table,) = parse_tables(text, "a.ca", sequence_text=load_protein().sequence)
    return table


@pytest.mark.parametrize("case_name", LONG_FORMATS)
@pytest.mark.parametrize("seed", range(4))
def test_every_row_is_used_or_counted(case_name, seed):
    header, row = LONG_FORMATS[case_name]
    rng = random.Random(f"{case_name} {seed}")
    rows = render_long_table("", row).splitlines() + [
        row.format(**unusable_row) for unusable_row in rng.sample(UNUSABLE_ROWS, rng.randint(1, len(UNUSABLE_ROWS)))
    ]
    rng.shuffle(rows)
    assert count_reported_values(parse_single_table("\n".join([header, *rows, ""]))) == len(rows)


def test_every_cell_of_a_wide_table_is_used_or_counted():
    text = (
        OTHER_FORMATS["wide"]
        + "90,ALA,8.1,,,52.0,,\n?,ALA,8.1,4.3,121.0,52.0,19.0,177.0\nMean,,8.2,4.3,120.0,56.0,33.0,176.0\n"
    )
    assert count_reported_values(parse_single_table(text)) == (len(load_protein()) + 3) * 6


def test_what_is_left_out_is_named_with_a_line():
    text = render_long_table(*LONG_FORMATS["table"])
    (note,) = (note for note in parse_single_table(text + "9,LEU,ZZ,27.1\n").notes if note.code == "unknown_atom")
    assert note.message.endswith(f"as on line {len(text.splitlines()) + 1}: ZZ")


def generate_corrupted_copies(text, count):
    """Yield `text`, then corrupted copies: a quarter with one byte changed, the rest with spans replaced or deleted."""
    rng, original = random.Random(text), text.encode()
    yield original
    for _ in range(count // 4):
        index = rng.randrange(len(original))
        yield original[:index] + bytes([rng.choice(b"0123456789-.?HCA")]) + original[index + 1 :]
    for _ in range(count - count // 4):
        content = bytearray(original[: rng.choice([None, None, rng.randrange(len(original))])])
        for _ in range(rng.randint(1, 4)):
            start = rng.randrange(min(len(content), rng.choice([200, len(content)])) + 1)
            content[start : start + rng.randrange(9)] = rng.choices(b"0123456789-.,;'\"#_?(){} \t\nHCAe\xe9\x1c", k=3)
        yield bytes(content)


@pytest.mark.parametrize("case_name", [*LONG_FORMATS, *OTHER_FORMATS])
def test_corrupted_shift_files(case_name):
    success_count = 0
    for content in generate_corrupted_copies(
        OTHER_FORMATS.get(case_name) or render_long_table(*LONG_FORMATS[case_name]), CORRUPTED_COPY_COUNT
    ):
        with contextlib.suppress(InputError):
            success_count += len(parse_tables(content, "a.ca", sequence_text=load_protein().sequence))
    assert success_count


def render_pdb_atoms():
    line = "ATOM  {{n:>5}}  {0:<3} {{name}} A{{n:>4}}    {{n:>4}}.{1}00   0.000   0.000  1.00  0.00           {0[0]}"
    return render_wide_table("", "\n".join(line.format(atom, index) for index, atom in enumerate(("N", "CA", "C"))))


def test_corrupted_structures(tmp_path):
    success_count = 0
    for content in generate_corrupted_copies(render_pdb_atoms(), CORRUPTED_COPY_COUNT):
        (tmp_path / "a.pdb").write_bytes(content)
        with contextlib.suppress(InputError):
            success_count += len(structure.read_chains(tmp_path / "a.pdb"))
        with contextlib.suppress(InputError):
            parse_tables(OTHER_FORMATS["one nucleus"], "a.ca", sequence_text=content.decode("latin-1"))
    assert success_count


@pytest.mark.parametrize(
    ("reader", "text"),
    [
        (pssm, render_wide_table("  ".join(AMINO_ACIDS), "{n:>5} {letter} " + " -1  2" * 10 + "  0.50 0.10")),
        (ss2, render_wide_table("# PSIPRED VFORMAT\n", "{n:>4} {letter} C 0.800 0.100 0.100")),
    ],
    ids=["pssm", "ss2"],
)
def test_corrupted_profiles_and_predictions(reader, text):
    success_count = 0
    for content in generate_corrupted_copies(text, 3 * CORRUPTED_COPY_COUNT):
        with contextlib.suppress(InputError):
            _, rows = reader.parse_scores(content.decode("latin-1"), "file")
            assert np.abs(rows).max() < 100
            success_count += 1
    assert success_count
