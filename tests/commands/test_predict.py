"""`shiftfold predict` on one input."""

import json
import subprocess
import sys

import pytest
from support import EXAMPLE, SHIFTFOLD, load_example, run_shiftfold

import shiftfold
from shiftfold.core.preprocessing.random_coil import compute_random_coil


def test_the_summary_uses_the_users_numbers(tmp_path):
    table = load_example()
    shiftfold.write(shiftfold.ShiftTable.from_sequence(table.sequence, table.ppm, 235), tmp_path / "p.tab")
    output = run_shiftfold("predict", tmp_path / "p.tab").stdout
    _, start, stop = next(s for s in shiftfold.predict(table).segments if s.state == "H" and s.stop - s.start > 5)
    assert f"{table.sequence[start]}{235 + start}-{table.sequence[stop - 1]}{234 + stop}" in output
    assert table.sequence[:60] in output
    assert "\x1b" not in output


def test_a_disordered_chain_shows_its_propensity_first(tmp_path):
    sequence = "GSDSEKPTDAEAAKEQAERASETPDEKGQESGDNTEKSP"
    ppm = compute_random_coil(sequence, shiftfold.Sample())
    ppm[9:19] += [0, -0.07, -0.6, 0.75, -0.2, 0.5]
    shiftfold.write(shiftfold.ShiftTable.from_sequence(sequence, ppm), tmp_path / "p.tab")
    output = run_shiftfold("predict", tmp_path / "p.tab").stdout
    assert output.index("disordered") < output.index("helical") < output.index("propensity  ") < output.index("state")


def test_the_summary_counts_the_restraints_that_are_written(tmp_path):
    output = run_shiftfold("predict", EXAMPLE, "-o", tmp_path, "--format", "xplor", "--leave-free", "1-30").stdout
    written = (tmp_path / "dihedrals.tbl").read_text()
    assert f"restraints  {written.count('! PHI')} phi, {written.count('! PSI')} psi" in output


def test_json_is_one_line_that_matches_the_library():
    (line,) = run_shiftfold("predict", "-", "--json", input=EXAMPLE.read_text()).stdout.splitlines()
    result, prediction = json.loads(line), shiftfold.predict(load_example())
    (chain,) = result["chains"]
    assert (result["schema"], result["method"], chain["ss"]) == ("shiftfold.result/1", "fusion", prediction.ss)
    assert chain["p_helix"] == pytest.approx(prediction.probabilities[:, 0], abs=3e-4)
    assert {len(value) for name, value in chain.items() if isinstance(value, list) and name != "notes"} == {76}
    assert {
        round(sum(three), 9) for three in zip(chain["p_helix"], chain["p_strand"], chain["p_coil"], strict=True)
    } == {1}
    assert chain["phi"][0] is chain["psi"][-1] is None


def test_files_are_replaced_only_on_request(tmp_path):
    run_shiftfold("predict", EXAMPLE, "-o", tmp_path, "--format", "tsv,aco")
    assert sorted(path.name for path in tmp_path.iterdir()) == [".shiftfold.json", "dihedrals.aco", "residues.tsv"]
    (tmp_path / "residues.tsv").write_text("mine")
    assert "--overwrite" in run_shiftfold("predict", EXAMPLE, "-o", tmp_path, status=1).stderr
    assert (tmp_path / "residues.tsv").read_text() == "mine"
    assert len(list(tmp_path.iterdir())) == 3
    run_shiftfold("predict", EXAMPLE, "-o", tmp_path, "--overwrite")
    assert (tmp_path / "residues.tsv").read_text() != "mine"


@pytest.mark.parametrize("content", [b"", b"\x00\x01\x02\xff" * 50, EXAMPLE.read_bytes()[:330]])
def test_bad_input_gets_one_message_and_no_output(tmp_path, content):
    (tmp_path / "bad.tab").write_bytes(content)
    process = run_shiftfold("predict", "bad.tab", "-o", "out", "--json", cwd=tmp_path, status=1)
    assert process.stderr.startswith("error: bad.tab")
    assert len(process.stderr.splitlines()) == 1
    assert json.loads(process.stdout)["error"]["message"] in process.stderr
    assert not (tmp_path / "out").exists()


def test_an_unwritable_directory_is_a_clear_error(tmp_path):
    (tmp_path / "file").touch()
    assert "cannot be written" in run_shiftfold("predict", EXAMPLE, "-o", tmp_path / "file" / "out", status=1).stderr


@pytest.mark.parametrize(
    "flags", [["--temperature", "25"], ["--method", "guess"], ["--resume"], ["-o", "out", "--format", "doc"]]
)
def test_a_usage_error_exits_with_2(flags, tmp_path):
    assert run_shiftfold("predict", EXAMPLE, *flags, cwd=tmp_path, status=2).stderr


def list_imported_modules(*arguments):
    command = [sys.executable, "-X", "importtime", SHIFTFOLD, *map(str, arguments)]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    return {line.rpartition("|")[2].strip() for line in log.splitlines()}


def test_only_what_is_needed_is_imported():
    assert not list_imported_modules("--help") & {"numpy", "onnxruntime", "matplotlib"}
    used = list_imported_modules("predict", EXAMPLE, "--json")
    assert "onnxruntime" in used
    assert not used & {"torch", "matplotlib", "pynmrstar", "gemmi", "rich"}


def test_version_names_the_model():
    assert run_shiftfold("--version").stdout.startswith(f"shiftfold {shiftfold.__version__}, model fusion-")


def test_the_shell_completes_commands(monkeypatch):
    for name, value in {
        "_SHIFTFOLD_COMPLETE": "complete_bash",
        "COMP_WORDS": "shiftfold ro",
        "COMP_CWORD": "1",
    }.items():
        monkeypatch.setenv(name, value)
    assert run_shiftfold().stdout.split() == ["rosetta"]
