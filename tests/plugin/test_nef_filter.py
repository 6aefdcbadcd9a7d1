import json
import subprocess

import pynmrstar
import pytest
from support import SHIFTFOLD, require_program, require_shared_path, run_shiftfold

import shiftfold

FOREIGN = """
# a comment that must survive
save_other_program_notes
   _other_program.sf_category   other_program
   _other_program.sf_framecode  other_program_notes
   _other_program.text
;
save_shiftfold_prediction_shiftfold_default
save_
;
save_
"""


def read_column(text, category, tag):
    return [value for loop in pynmrstar.Entry.from_string(text).get_loops_by_category(category) for value in loop[tag]]


@pytest.fixture
def nef_entry(example_path, tmp_path):
    shiftfold.write(shiftfold.read(example_path), tmp_path / "a.nef")
    return (tmp_path / "a.nef").read_text() + FOREIGN


def test_filter_adds_the_commands_numbers_and_keeps_all_else(nef_entry, reference_chain):
    output = run_shiftfold("nef", input=nef_entry).stdout
    assert output.startswith(nef_entry)
    for tag in ("p_helix", "p_strand", "phi"):
        assert [
            None if text == "." else float(text) for text in read_column(output, "shiftfold_residue", tag)
        ] == reference_chain[tag]
    assert set(read_column(output, "nef_dihedral_restraint", "name")) == {"PHI", "PSI", "CHI1"}


def test_a_second_run_replaces_its_own_frames(nef_entry):
    first = run_shiftfold("nef", input=nef_entry).stdout
    assert run_shiftfold("nef", input=first).stdout == first
    without_angles = run_shiftfold("nef", "--method", "csi", input=first).stdout
    assert without_angles.startswith(nef_entry)
    assert "_nef_dihedral_restraint." not in without_angles
    assert len(read_column(without_angles, "shiftfold_residue", "ss")) == len(
        read_column(first, "shiftfold_residue", "ss")
    )


def test_windows_line_ends_and_latin_1_pass_through(nef_entry):
    content = (nef_entry + "# Ångström\n").replace("\n", "\r\n").encode("latin-1")
    output = subprocess.run([SHIFTFOLD, "nef"], input=content, capture_output=True, check=True).stdout
    assert output.startswith(content)
    assert output.count(b"\n") == output.count(b"\r\n") > content.count(b"\n")


def test_utf_16_is_converted_to_utf_8(nef_entry):
    output = subprocess.run(
        [SHIFTFOLD, "nef"], input=nef_entry.encode("utf-16"), capture_output=True, check=True
    ).stdout
    assert output.decode().startswith(nef_entry)


def test_an_error_writes_nothing(example_path):
    process = run_shiftfold("nef", input=example_path.read_text(), status=1)
    assert not process.stdout
    assert "not NEF" in process.stderr


def test_filter_runs_in_a_nef_pipelines_pipe():
    nef, path = (
        require_program("nef", "pip install nef-pipelines, in its own environment"),
        require_shared_path("inputs/nef_p3a.nef"),
    )
    pipe = '"$1" chains rename A B < "$3" | "$2" nef | "$1" frames delete nef_dihedral_restraint_list | "$2" nef'
    process = subprocess.run(
        ["bash", "-o", "pipefail", "-c", pipe, "-", nef, SHIFTFOLD, path], capture_output=True, text=True
    )
    assert process.returncode == 0, process.stderr
    [expected] = json.loads(run_shiftfold("predict", path, "--json").stdout)["chains"]
    assert "".join(read_column(process.stdout, "shiftfold_residue", "ss")) == expected["ss"]
    assert set(read_column(process.stdout, "shiftfold_residue", "chain_code")) == {"B"}
