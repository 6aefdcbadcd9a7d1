"""Seeded properties: what must change no probability, and that damage never gives a traceback."""

import contextlib
import random
import re
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import require_shared_path

import shiftfold
from shiftfold import InputError, Sample, ShiftTable
from shiftfold.core.constants.nuclei import CB, H
from shiftfold.core.data.table import AMINO_ACIDS
from shiftfold.reading import parse_tables
from shiftfold.writing import export

FORMATS = ["talos", "star", "nef", "shifty", "csv"]
P3A = [
    "nef_p3a.nef",
    "sparky_p3a.txt",
    "talos_p3a_nefpipelines.tab",
    "shifty_p3a_nefpipelines.txt",
    "table_ccpn2_shifts.txt",
    "table_ccpn2_resonances.txt",
]
seeds = st.integers(0, 2**32 - 1)


def generate_protein(seed, first=1):
    rng = np.random.default_rng(seed)
    sequence = "".join(rng.choice(list(AMINO_ACIDS), rng.integers(8, 40))) + "CHC"
    ppm = rng.normal([8.3, 4.3, 120, 57, 35, 176], [0.4, 0.3, 3, 2, 2, 1.5], (len(sequence), 6)).round(3)
    ppm[rng.random(ppm.shape) < 0.25] = np.nan
    for letter, nucleus in (("G", CB), ("P", H)):
        ppm[np.array(list(sequence)) == letter, nucleus] = np.nan
    ids, last = tuple(map(str, range(first, first + len(sequence)))), len(sequence) - 1
    sample = Sample(0.0, 6.5, 303.0, ((ids[-3], ids[-1]),))
    return ShiftTable(sequence, ids, ppm, sample=sample, oxidised={last - 2, last}, protonated={last - 1})


def export_text(table, name):
    (text,) = export(table, [name]).values()
    return text


def predict_probabilities(content):
    (table,) = parse_tables(content, "file")
    return shiftfold.predict(table).probabilities


@pytest.mark.parametrize("name", FORMATS)
@settings(max_examples=8)
@given(seed=seeds, first=st.integers(-30, 9000))
def test_writing_renumbering_and_reading_back(name, seed, first):
    table = generate_protein(seed, first)
    (restored,) = parse_tables(export_text(table, name), "file")
    for field in ("sequence", "residue_ids", "chain", "sample", "oxidised", "protonated", "corrected"):
        assert getattr(restored, field) == getattr(table, field)
    np.testing.assert_allclose(restored.ppm, table.ppm)
    expected = shiftfold.predict(generate_protein(seed)).probabilities
    np.testing.assert_allclose(shiftfold.predict(restored).probabilities, expected, atol=1e-6)


@pytest.mark.parametrize("name", FORMATS)
@settings(max_examples=5)
@given(seed=seeds)
def test_shuffling_rows(name, seed):
    text = export_text(generate_protein(seed), name)
    lines = text.split("\n")
    rows = [i for i, line in enumerate(lines) if re.search(r"\d\.\d{2}", line) and "#" not in line]
    rows = [i for i in rows if not lines[i].lstrip().startswith(("REMARK", "_"))]
    assert len(rows) > 8
    for index, line in zip(rows, random.Random(seed).sample([lines[i] for i in rows], len(rows)), strict=True):
        lines[index] = line
    np.testing.assert_array_equal(predict_probabilities("\n".join(lines)), predict_probabilities(text))


@pytest.mark.parametrize("name", FORMATS)
def test_a_corrected_file_stays_corrected(name):
    assert parse_tables(export_text(replace(generate_protein(1), corrected=True), name), "file")[0].corrected


@pytest.mark.parametrize("name", FORMATS)
def test_damage_gives_tables_or_an_input_error(name):
    original, rng, success_count = export_text(generate_protein(2), name).encode(), random.Random(name), 0
    for _ in range(150):
        content = bytearray(original[: rng.choice([None, None, rng.randrange(len(original))])])
        for _ in range(rng.randrange(4)):
            start = rng.randrange(len(content) + 1)
            content[start : start + rng.randrange(9)] = rng.choices(b"0123456789-.,;'\"#_? \t\nHCA\xe9", k=3)
        with contextlib.suppress(InputError):
            success_count += len(parse_tables(bytes(content), "file"))
    assert 0 < success_count < 150


def test_one_protein_in_six_files():
    sequence = require_shared_path("inputs/p3a.fasta")
    tables = [
        table for name in P3A for table in shiftfold.read(require_shared_path(f"inputs/{name}"), sequence=sequence)
    ]
    assert len({(table.sequence, table.residue_ids) for table in tables}) == 1
    assert np.ptp([shiftfold.predict(table).probabilities for table in tables], axis=0).max() < 0.01
