"""Profiles and PSIPRED files: reading them, matching them to the chain, and making a profile with psiblast."""

import json
import os
import subprocess

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from support import require_program, require_shared_path, run_shiftfold

from shiftfold import InputError, Options, ShiftTable
from shiftfold.core.data.table import AMINO_ACIDS
from shiftfold.sequence_features import load_sequence_features

UBIQUITIN = "MQIFVKTLTGKTITLEVEPSDTIENVKAKIQDKEGIPPDQQRLIFAGKQLEDGRTLSDYNIQKESTLHLVLRLRGG"
SS2 = "# PSIPRED VFORMAT (PSIPRED V4.0)\n\n   1 M C   0.900  0.100  0.000\n   2 K E   0.400  0.000  0.850\n"


def render_pssm(sequence, scores, width=4):
    rows = [
        f"{i:5d} {letter}  {''.join(f'{score:{width}d}' for score in row)}  {'   5' * 20}  0.68 0.13"
        for i, (letter, row) in enumerate(zip(sequence, scores, strict=True), 1)
    ]
    return "\n".join(["", "Last position-specific scoring matrix computed", "   ".join(AMINO_ACIDS * 2), *rows, ""])


def load_features(sequence, options=None, **texts):
    return load_sequence_features(ShiftTable.from_sequence(sequence, first_residue=11), options or Options(), **texts)


@given(arrays(int, (3, 20), elements=st.integers(-16, 13)), st.sampled_from([3, 4]))
def test_a_profile_is_read_even_if_its_scores_run_together(scores, width):
    assert np.array_equal(load_features("MKV", pssm_text=render_pssm("MKV", scores, width)).profile, scores)


@pytest.mark.parametrize(
    ("name", "length", "first_row"),
    [("4S1H_A", 287, [-2, -2, -3, -4]), ("5LOS_A", 118, [0, -2, 0, -1]), ("d1h16a_", 759, [1, -1, 1, 0])],
)
def test_real_profiles(name, length, first_row):
    profile = load_features("X" * length, Options(pssm=require_shared_path(f"samples/pssm/{name}.pssm"))).profile
    assert profile[0, :4].tolist() == first_row


@pytest.mark.parametrize(
    "content",
    [
        SS2.encode(),
        SS2.replace("\n", "\r\n").encode("utf-16"),
        SS2.lower().replace("   ", "\t").encode("utf-8-sig"),
        ("2nd try, from the server\n" + SS2.partition("\n")[2] + "\n\n").encode(),
        SS2.replace("0.", "0,").encode(),
    ],
)
def test_psipred_columns_become_helix_strand_coil(tmp_path, content):
    (path := tmp_path / "a.ss2").write_bytes(content)
    assert load_features("MK", Options(psipred=path)).psipred == pytest.approx(
        np.array([[0.1, 0, 0.9], [0, 0.68, 0.32]])
    )


@pytest.mark.parametrize(
    ("sequence", "message"),
    [
        ("MR", r"position 2 it has K and chain A has R \(residue 12\)"),
        ("MKV", r"position 3 it has ended and chain A has V \(residue 13\)"),
        ("M", "position 2 it has K and chain A has ended"),
    ],
)
@pytest.mark.parametrize("text", [{"psipred_text": SS2}, {"pssm_text": render_pssm("MK", np.ones((2, 20), int))}])
def test_another_sequence_is_rejected_at_the_first_difference(sequence, message, text):
    with pytest.raises(InputError, match=message):
        load_features(sequence, **text)


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ({"psipred_text": SS2 + "   3 V C 0.5 0.5\n"}, 5),
        ({"psipred_text": SS2.replace("0.850", "nan")}, 4),
        ({"psipred_text": ">query\nMK\n"}, None),
        ({"pssm_text": render_pssm("MK", np.ones((2, 20), int))[:-130]}, 5),
        ({"pssm_text": SS2}, 3),
        ({"pssm_text": ""}, None),
    ],
)
def test_a_damaged_or_wrong_file_is_rejected_with_its_line(text, line):
    with pytest.raises(InputError, match="give") as exception_info:
        load_features("MK", **text)
    assert exception_info.value.line == line


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"absent\.pssm: No such file"):
        load_features("MK", Options(pssm=tmp_path / "absent.pssm"))


@pytest.fixture(scope="module")
def blast_database(tmp_path_factory):
    """A database of 40 homologs of ubiquitin, all with W at position 30, in a directory with a space in its name."""
    require_program("psiblast", "apt install ncbi-blast+")
    rng = np.random.default_rng(0)
    letters = np.where(rng.random((40, 76)) < 0.3, rng.choice(list(AMINO_ACIDS), (40, 76)), list(UBIQUITIN))
    letters[:, 29] = "W"
    fasta = "".join(f">homolog{i}\n{''.join(row)}\n" for i, row in enumerate(letters))
    directory = tmp_path_factory.mktemp("blast") / "my databases"
    directory.mkdir()
    command = ["makeblastdb", "-dbtype", "prot", "-title", "family", "-out", "family"]
    environment = os.environ | {"BLAST_USAGE_REPORT": "false"}
    subprocess.run(
        command, input=fasta, text=True, cwd=directory.parent, env=environment, check=True, capture_output=True
    )
    for path in directory.parent.glob("family.*"):
        path.rename(directory / path.name)
    return directory / "family"


def test_psiblast_builds_a_profile_from_the_homologs(blast_database):
    features = load_features(UBIQUITIN, Options(blast_db=blast_database))
    assert AMINO_ACIDS[features.profile[29].argmax()] == "W"
    assert "homolog0" in features.files["search.txt"]
    assert np.array_equal(load_features(UBIQUITIN, pssm_text=features.files["query.pssm"]).profile, features.profile)


def test_without_homologs_pci_falls_back_with_a_note(blast_database):
    process = run_shiftfold(
        "predict", "-", "--json", "--method", "pci", "--blast-db", blast_database, input=">a\n" + "CPHNMY" * 6
    )
    assert {note["code"] for note in json.loads(process.stdout)["chains"][0]["notes"]} >= {"no_relatives", "no_profile"}


def test_a_missing_database_error_has_a_hint(blast_database):
    with pytest.raises(InputError, match="makeblastdb"):
        load_features(UBIQUITIN, Options(blast_db=blast_database.with_name("absent")))


def test_a_missing_psiblast_names_its_package(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(InputError, match=r"ncbi-blast\+"):
        load_features(UBIQUITIN, Options(blast_db=tmp_path / "family"))
