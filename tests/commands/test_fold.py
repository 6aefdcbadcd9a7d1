"""The `fold` command: its files, its refusals, its progress bar and Ctrl-C."""

import csv
import json
import os
import pty
import signal
import subprocess
import sys
from dataclasses import replace

import gemmi
import jsonschema
import numpy as np
import pytest
from fold_samples import format_distances, make_bonded_fragment, make_fragment
from support import EXAMPLE, SHIFTFOLD, require_program, run_shiftfold

import shiftfold
from shiftfold.api.fold import FILE_NAMES
from shiftfold.plugin.schemas import get_schema

DISTANCES = [(205, "HA", 208, "H", 4.5), (209, "HA", 222, "HB", 6.0)]


@pytest.fixture(scope="module")
def arguments(tmp_path_factory):
    directory = tmp_path_factory.mktemp("inputs")
    shiftfold.write(make_bonded_fragment(), directory / "fragment.nef")
    (directory / "noes.csv").write_text(format_distances(DISTANCES))
    return ["fold", directory / "fragment.nef", "--restraints", directory / "noes.csv", "--models", "3"]


@pytest.fixture(scope="module")
def output_directory(tmp_path_factory):
    return tmp_path_factory.mktemp("fold")


@pytest.fixture(scope="module")
def document(arguments, output_directory):
    return json.loads(run_shiftfold(*arguments, "-o", output_directory, "--json", "--jobs", 1).stdout)


@pytest.fixture(params=["ensemble.cif", "ensemble.pdb"])
def ensemble_path(request, document, output_directory):
    return output_directory / request.param


def test_json_follows_its_schema_and_is_also_written(document, output_directory):
    jsonschema.validate(document, get_schema("fold"))
    assert json.loads((output_directory / "fold.json").read_text()) == document
    assert {path.name for path in output_directory.iterdir()} == {*FILE_NAMES, ".shiftfold.json"}
    assert document["restraints"]["distances"]["count"] == 2
    assert document["restraints"]["distances"]["long_range_count"] == 1
    assert document["energies"] == sorted(document["energies"])


def test_coordinates_have_every_residue_with_hydrogens_confidence_and_bonds(ensemble_path, document):
    structure = gemmi.read_structure(str(ensemble_path))
    chain = structure[0]["A"]
    assert len(structure) == 3
    assert [residue.seqid.num for residue in chain] == list(range(201, 241))
    assert all(any(atom.is_hydrogen() for atom in residue) for residue in chain)
    assert [residue["CA"][0].b_iso for residue in chain] == pytest.approx(document["confidence"], abs=0.06)
    [bond] = structure.connections
    assert (bond.partner1.res_id.seqid.num, bond.partner2.res_id.seqid.num) == (214, 220)
    assert chain[13]["SG"][0].pos.dist(chain[19]["SG"][0].pos) == pytest.approx(2.05, abs=0.3)
    assert [(item.model_num, item.partner_n.res_id.seqid.num) for item in structure.cispeps] == [
        (n, 217) for n in (1, 2, 3)
    ]


def test_mkdssp_finds_the_reported_helices(ensemble_path, document):
    command = [require_program("mkdssp", "install DSSP"), "--output-format", "dssp", ensemble_path]
    output = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    is_helix = [row[16] in "HGI" for row in output.partition("  #  RESIDUE")[2].splitlines()[1:]]
    assert is_helix == [state == "H" for state in document["ss"]]
    assert sum(is_helix) > 10


def test_pymol_loads_every_model_and_the_disulfide(ensemble_path, tmp_path):
    script = tmp_path / "load.py"
    script.write_text(
        f"from pymol import cmd\ncmd.load({str(ensemble_path)!r}, 'm')\n"
        "print('RESULT', cmd.count_states(), cmd.count_atoms('name CA'), cmd.count_atoms('neighbor 214/SG'))\n"
    )
    command = [require_program("pymol", "install PyMOL"), "-cq", script]
    assert "RESULT 3 40 2\n" in subprocess.run(command, check=True, capture_output=True, text=True).stdout


def test_nef_reads_back_with_the_shifts_bonds_and_restraints(document, output_directory):
    [table], expected = shiftfold.read(output_directory / "fold.nef"), make_bonded_fragment()
    np.testing.assert_allclose(table.ppm, expected.ppm, atol=1e-3)
    assert table.sample.disulfides == (("214", "220"),)
    assert table.cis == {16}
    assert [item.upper for item in shiftfold.read_restraints(output_directory / "fold.nef").distances] == [4.5, 6.0]


def test_table_has_a_row_for_each_residue(document, output_directory):
    rows = list(csv.DictReader((output_directory / "fold.tsv").read_text().splitlines(), delimiter="\t"))
    assert [row["residue"] for row in rows] == document["residue_ids"]
    assert [float(row["confidence"]) for row in rows] == document["confidence"]
    assert abs(float(rows[16]["omega"])) < 30


def test_files_do_not_depend_on_the_thread_count(arguments, document, output_directory, tmp_path):
    process = run_shiftfold(*arguments, "-o", tmp_path, "--jobs", 3)
    for name in FILE_NAMES:
        assert (tmp_path / name).read_bytes() == (output_directory / name).read_bytes(), name
    assert process.stdout.startswith(document["verdict"].capitalize())
    assert "\x1b" not in process.stderr  # no progress bar without a terminal


def list_imported_modules(*arguments, status):
    command = [sys.executable, "-X", "importtime", "-m", "shiftfold", *map(str, arguments)]
    process = subprocess.run(command, capture_output=True, text=True)
    assert process.returncode == status, process.stderr
    return {line.rpartition("|")[2].strip() for line in process.stderr.splitlines()}


def test_existing_output_is_refused_before_any_model_loads(arguments, document, output_directory):
    modules = list_imported_modules(*arguments, "-o", output_directory, "--language-model", status=1)
    assert "shiftfold.api.fold_system" in modules
    assert modules.isdisjoint({"numba", "onnxruntime", "torch"})


def test_long_chain_is_refused_before_any_model_loads(tmp_path):
    (tmp_path / "long.fasta").write_text(">long\n" + "ACDEFGHIKL" * 30 + "M\n")
    arguments = ["fold", tmp_path / "long.fasta", "-o", tmp_path / "out", "--json"]
    assert list_imported_modules(*arguments, status=1).isdisjoint({"numba", "onnxruntime"})
    document = json.loads(run_shiftfold(*arguments, status=1).stdout)
    jsonschema.validate(document, get_schema("fold"))
    assert document["error"]["code"] == "too_large"
    assert not (tmp_path / "out").exists()


def test_predict_does_not_import_numba():
    modules = list_imported_modules("predict", EXAMPLE, status=0)
    assert "onnxruntime" in modules
    assert "numba" not in modules


@pytest.mark.parametrize(
    ("other_changes", "flag"), [({"list_name": "bound"}, "--list"), ({"chain": "B", "sequence": "A" * 40}, "--chain")]
)
def test_several_lists_or_different_chains_need_a_choice(tmp_path, other_changes, flag):
    shiftfold.write([make_fragment(), replace(make_fragment(), **other_changes)], tmp_path / "two.nef")
    assert flag in run_shiftfold("fold", tmp_path / "two.nef", "-o", tmp_path / "out", status=1).stderr


@pytest.mark.parametrize("flags", [["--models", "0"], ["--copies", "3"], ["--method", "csi"], ["--seed", "-1"]])
def test_invalid_option_is_a_usage_error(tmp_path, flags):
    assert flags[0] in run_shiftfold("fold", EXAMPLE, "-o", tmp_path, *flags, status=2).stderr


def test_progress_bar_appears_on_a_terminal_and_ctrl_c_leaves_no_output(arguments, document, tmp_path):
    reader, writer = pty.openpty()
    command = [SHIFTFOLD, *map(str, arguments), "--models", "200", "-o", tmp_path / "out"]
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "120"}

    def reset_sigint():
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # a shell's background job ignores it

    with subprocess.Popen(command, stderr=writer, env=environment, preexec_fn=reset_sigint) as process:
        os.close(writer)
        output = b""
        while b"refining all atoms" not in output:
            output += os.read(reader, 4096)
        process.send_signal(signal.SIGINT)
        assert process.wait() == -signal.SIGINT
    os.close(reader)
    assert output.rfind(b"\x1b[?25h") > output.rfind(b"\x1b[?25l")  # the cursor is visible
    assert list(tmp_path.iterdir()) == []
