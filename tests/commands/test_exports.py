"""`rosetta`, `talos` and `convert`, as whole processes on a real protein."""

import re
import subprocess
from dataclasses import replace

import numpy as np
import pytest
import rosetta_validators
from support import load_example, run_shiftfold
from synthetic import make_prediction

import shiftfold
from shiftfold.adapters.writers import SHIFT_FORMATS
from shiftfold.core.constants.nuclei import CA, CB, HA, C, H, N
from shiftfold.reading import parse_tables
from shiftfold.writing import render_format

RESULTS = {"pred.tab", "predSS.tab", "predS2.tab", "predAdjCS.tab", "predAll.tab", "predChi1.tab"}


@pytest.fixture(scope="module")
def example_table():
    return load_example()


@pytest.fixture
def shift_file(example_table, tmp_path):
    return shiftfold.write(example_table, tmp_path / "protein.tab")[0]


def read_texts(directory):
    return {path.name: path.read_text() for path in directory.iterdir()}


def add_offsets(table, offsets):
    ppm = table.ppm.copy()
    for nucleus, offset in offsets.items():
        ppm[:, nucleus] += offset
    return replace(table, ppm=ppm)


def parse_offsets(output):
    """Return the offsets that pick_fragments parses from the standard output of talos+."""
    assert not any(line.split()[3:4] == ["Secondary"] for line in output.splitlines())
    section = re.search(r"Checking Chemical Shift Referencing.*?\n(.*)ANN prediction", output, re.S)[1]
    words = [line.split() for line in section.splitlines() if "Referencing" in line]
    nuclei = {"CA/CB:": (CA, CB), "HA:": (HA,), "C':": (C,), "N:": (N,), "HN:": (H,)}
    return {nucleus: float(line[5]) for line in words for nucleus in nuclei[line[4]]}


def test_rosetta_writes_valid_inputs_and_keeps_them(example_table, shift_file, tmp_path):
    rosetta_directory = tmp_path / "kit"
    run_shiftfold("rosetta", shift_file, "-o", rosetta_directory)
    assert rosetta_validators.check_rosetta_inputs(read_texts(rosetta_directory)) == example_table.sequence
    assert {path.name for path in rosetta_directory.glob("*mers")} == {"query.200.3mers", "query.200.9mers"}
    (rosetta_directory / "picker.wts").write_text("mine")
    assert (
        "--overwrite"
        in run_shiftfold("rosetta", shift_file, "-o", rosetta_directory, "--fragments", 0, status=1).stderr
    )
    assert (rosetta_directory / "picker.wts").read_text() == "mine"
    run_shiftfold(
        "rosetta",
        shift_file,
        "-o",
        rosetta_directory,
        "--overwrite",
        "--method",
        "csi",
        "--trim",
        "--fragments",
        5,
        "--sizes",
        4,
    )
    assert [path.name for path in rosetta_directory.glob("*mers")] == ["query.5.4mers"]
    assert rosetta_validators.check_rosetta_inputs(read_texts(rosetta_directory)) in example_table.sequence


def test_rosetta_takes_disulfides_in_the_users_numbers(tmp_path):
    shiftfold.write(make_prediction(first=-4).table, path := tmp_path / "a.nef")
    run_shiftfold("rosetta", path, "-o", tmp_path / "bad", "--disulfides", "-2 and 15", status=2)
    assert (
        "not a cysteine"
        in run_shiftfold("rosetta", path, "-o", tmp_path / "bad", "--disulfides", "3-20", status=1).stderr
    )
    assert not (tmp_path / "bad").exists()
    run_shiftfold("rosetta", path, "-o", tmp_path / "kit", "--disulfides", "C-2:C15")
    assert (tmp_path / "kit/disulfides.txt").read_text() == "3 20\n"


@pytest.mark.parametrize("added", [{CA: 2.7, CB: 2.7, C: 2.7}, {C: -2.0, HA: 0.4}, {N: 3.0, H: -0.6}])
def test_the_toolboxs_second_pass_finds_no_offset(example_table, tmp_path, added):
    directory = tmp_path / "T.fasta.talos"
    directory.mkdir()
    table = add_offsets(replace(shiftfold.predict(example_table).corrected, corrected=False), added)
    shiftfold.write(table, tmp_path / "T.tab")
    actual = parse_offsets(run_shiftfold("talos", "-in", "../T.tab", cwd=directory).stdout)
    assert actual == pytest.approx(added, rel=0.25)
    first = rosetta_validators.parse_talos_table((directory / "predSS.tab").read_text())[2]

    shiftfold.write(
        add_offsets(table, {nucleus: -ppm for nucleus, ppm in actual.items()}), tmp_path / "T.corrected.tab"
    )
    assert "Offset" not in run_shiftfold("talos", "-in", "../T.corrected.tab", cwd=directory).stdout
    files = read_texts(directory)
    assert set(files) == RESULTS
    assert all("shiftfold" in text.splitlines()[0] for text in files.values())
    second = rosetta_validators.parse_talos_table(files["predSS.tab"])[2]
    assert np.allclose(np.array(first)[:, 4:7].astype(float), np.array(second)[:, 4:7].astype(float), atol=0.02)


def test_as_talos_plus_the_trusted_class_is_good(shift_file, tmp_path):
    run_shiftfold("plugin", "install", "talos", "--folder", tmp_path)
    for shim, restrained_classes in {"talos+": {"Good"}, "talosn": {"Strong", "Generous"}}.items():
        subprocess.run([tmp_path / shim, "-in", shift_file], cwd=tmp_path, check=True, capture_output=True)
        classes = {row[-1] for row in rosetta_validators.parse_talos_table((tmp_path / "pred.tab").read_text())[2]}
        assert classes - {"Warn", "Dyn", "None"} == restrained_classes


def test_talos_takes_the_standard_flags(shift_file, tmp_path):
    flags = "-ref a.pdb -np 4 -talosnDir /opt/talosn -noauto -autoExcl -offset -noclip -noproton -sum a.tab -ss b.tab"
    assert "-ref a.pdb -np 4" in run_shiftfold("talos", *flags.split(), "-in", shift_file, cwd=tmp_path).stderr
    files = read_texts(tmp_path)
    assert "DPHI" in files["a.tab"]
    assert "Q_H" in files["b.tab"]
    assert "pred.tab" not in files
    plain = {(row[0], row[2]): row[3:] for row in rosetta_validators.parse_talos_table(files["predAdjCS.tab"])[2]}
    assert {atom for _, atom in plain} == {"N", "CA", "CB", "C"}
    assert all(
        float(shift) == pytest.approx(float(observed) - float(adjustment), abs=0.002)
        for shift, observed, adjustment in plain.values()
    )
    assert not run_shiftfold("talos", "-in", shift_file, "-iso", "-noverb", "--no-rereference", cwd=tmp_path).stderr
    deuterated = {
        (row[0], row[2]): row[3:]
        for row in rosetta_validators.parse_talos_table(read_texts(tmp_path)["predAdjCS.tab"])[2]
    }
    assert (
        np.mean(
            [float(deuterated[key][0]) - float(plain[key][0]) for key in plain.keys() & deuterated if key[1] == "CB"]
        )
        > 0.3
    )


@pytest.mark.parametrize("name", SHIFT_FORMATS)
def test_writing_and_reading_back_changes_no_probability(example_table, name):
    table = replace(add_offsets(example_table, {CA: 2.7, CB: 2.7}), sample=shiftfold.Sample(0.8, 4.5, 283.0))
    prediction = shiftfold.predict(table)
    for written in (table, prediction.corrected):
        (read_back,) = parse_tables(render_format(written, name)[""], "back")
        np.testing.assert_allclose(shiftfold.predict(read_back).probabilities, prediction.probabilities, atol=1e-4)


def test_convert_corrects_once(example_table, tmp_path):
    table = add_offsets(example_table, {CA: 2.7, CB: 2.7, C: 2.7})
    shiftfold.write(table, tmp_path / "0.tab")
    run_shiftfold("convert", tmp_path / "0.tab", "-o", tmp_path / "1.nef", "--ph", "5")
    (as_read,) = shiftfold.read(tmp_path / "1.nef")
    np.testing.assert_allclose(as_read.ppm, table.ppm)
    assert not as_read.corrected
    assert as_read.sample.ph == 5
    run_shiftfold("convert", tmp_path / "1.nef", "-o", tmp_path / "2.csv", "--corrected")
    (once,) = shiftfold.read(tmp_path / "2.csv")
    assert once.corrected
    assert np.nanmean(table.ppm[:, CA] - once.ppm[:, CA]) == pytest.approx(2.7, abs=0.5)
    rewritten = run_shiftfold("convert", tmp_path / "2.csv", "-o", "-", "--format", "star", "--corrected").stdout
    np.testing.assert_allclose(parse_tables(rewritten, "again")[0].ppm, once.ppm)


def test_convert_rejects_and_warns(tmp_path):
    ids = ("1", "2", "2A", "3", "4", "5")
    source = shiftfold.write(
        [make_prediction("H" * 6, residue_ids=ids), make_prediction(chain="B")], tmp_path / "two.nef"
    )[0]
    run_shiftfold("convert", source, "-o", tmp_path / "a.pdf", status=2)
    assert "never replaced" in run_shiftfold("convert", source, "-o", source, status=1).stderr
    assert "--chain" in run_shiftfold("convert", source, "-o", "-", "--format", "talos", status=1).stderr
    assert "chain A is now 1 to 6" in run_shiftfold("convert", source, "-o", tmp_path / "a.tab").stderr
    assert set(read_texts(tmp_path)) == {"two.nef", "a_A.tab", "a_B.tab"}
