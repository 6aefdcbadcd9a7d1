"""No command loses an input, leaves a stale result or touches someone else's file."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import gemmi
import pytest
from support import EXAMPLE, ROOT, load_example

import shiftfold
from shiftfold.adapters.output.directory import lock_directory
from shiftfold.commands import main

RELEASED = Path(__file__).with_name("released")  # inputs, and the directories that 0.1.0 and 0.2.0 made of them
SEQUENCE = "MAEKLAERL"
NO_NAMES = "residue,CA,CB\n" + "".join(f"{number},{56 + number / 10},31\n" for number in range(1, 10))


@pytest.fixture
def run_cli(tmp_path, monkeypatch, capsys):
    """Runs a command line in this process, in a directory that holds A/s.csv and B/s.csv."""
    shutil.copytree(RELEASED, tmp_path, dirs_exist_ok=True, copy_function=shutil.copy)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("shiftfold.commands._tune_process", lambda requested: None)

    def run_command_line(line, status=0):
        monkeypatch.setattr(sys, "argv", ["shiftfold", *line.split()])
        with pytest.raises(SystemExit) as stop:
            main()
        stdout = capsys.readouterr()
        assert stop.value.code == status, stdout.err
        return stdout

    return run_command_line


def list_visible_files(directory):
    paths = (path.relative_to(directory) for path in Path(directory).rglob("*"))
    return {str(path) for path in paths if not path.name.startswith(".")}


def read_tree(directory):
    return {path: path.read_bytes() for path in Path(directory).rglob("*") if path.is_file()}


def read_result(directory):
    return json.loads(Path(directory, "result.json").read_text())


def write_two_lists(path):
    (table,) = shiftfold.read("A/s.csv")
    shiftfold.write([shiftfold.ShiftTable(**vars(table) | {"list_name": name}) for name in ("free", "bound")], path)


@pytest.mark.parametrize("link", [None, os.symlink, os.link])
@pytest.mark.parametrize(
    "line",
    [
        "predict {} -o g --format talos --overwrite",
        "rosetta {} --fragments 0 -o g --overwrite",
        "convert {} -o g/shifts.tab --overwrite",
        "talos -in {} -ss g/shifts.tab",
    ],
)
def test_no_command_replaces_its_input_by_any_name(run_cli, line, link):
    run_cli("convert A/s.csv -o g/shifts.tab")
    before = Path("g/shifts.tab").read_bytes()
    if link:
        link(Path("g/shifts.tab").absolute(), "other.tab")
    assert "input" in run_cli(line.format("other.tab" if link else "g/shifts.tab"), status=1).err
    assert Path("g/shifts.tab").read_bytes() == before
    assert list_visible_files("g") == {"shifts.tab"}


@pytest.mark.parametrize(
    "line",
    [
        "talos -in p.csv -ss p.fasta",
        "talos -in absent.csv --sequence p.fasta -ss p.fasta",
        "convert p.csv -o p.fasta --format csv --overwrite",
    ],
)
def test_a_sequence_file_is_an_input_too(run_cli, line):
    Path("p.csv").write_text(NO_NAMES)
    Path("p.fasta").write_text(SEQUENCE)
    run_cli(line, status=1)
    assert Path("p.fasta").read_text() == SEQUENCE


@pytest.mark.parametrize("target", ["p.csv", "p.fasta", "request.json"])
@pytest.mark.parametrize("other_arguments", ["}", ', "options": {"metod": "csi"}}', ', "options": {'])
def test_neither_a_result_nor_an_error_replaces_a_requests_input(run_cli, target, other_arguments):
    Path("p.csv").write_text(NO_NAMES)
    Path("p.fasta").write_text(SEQUENCE)
    Path("request.json").write_text('{"schema": "shiftfold.request/1", "input": "p.csv"' + other_arguments)
    before = Path(target).read_bytes()
    assert "never replaced" in run_cli(f"plugin run request.json {target}", status=1).err
    assert Path(target).read_bytes() == before


def test_the_library_keeps_the_file_that_the_shifts_came_from(tmp_path):
    path = Path(shutil.copy(EXAMPLE, tmp_path))
    with pytest.raises(shiftfold.InputError, match="never replaced"):
        shiftfold.write(shiftfold.read(path), path, overwrite=True)
    assert path.read_bytes() == EXAMPLE.read_bytes()
    sidecar_file = Path(shutil.copy(EXAMPLE.with_suffix(".fasta"), tmp_path))
    with pytest.raises(shiftfold.InputError, match="never replaced"):
        shiftfold.write(shiftfold.read(path), sidecar_file, "csv", overwrite=True)
    assert shiftfold.write(load_example(), path, overwrite=True) == [path]


@pytest.mark.parametrize("command", ["predict --format talos", "rosetta --fragments 0"])
def test_replacing_leaves_no_stale_file_and_keeps_the_users(run_cli, command):
    write_two_lists("two.nef")
    run_cli(f"{command} two.nef -o fresh")
    run_cli(f"{command} B/s.csv -o out")
    Path("out/notes.txt").write_text("mine")
    Path("out/predSS.tab").write_text("edited")
    assert "other shifts" in run_cli(f"{command} two.nef -o out", status=1).err
    assert "has been edited" in run_cli(f"{command} two.nef -o out --overwrite").err
    assert list_visible_files("out") == list_visible_files("fresh") | {"notes.txt", "predSS.tab"}
    run_cli(f"{command} B/s.csv -o out --overwrite")
    assert not [path for path in Path("out").iterdir() if path.is_dir()]


def test_an_earlier_result_that_is_now_the_input_stays(run_cli):
    run_cli("predict A/s.csv -o out --format talos")
    run_cli("predict out/shifts.tab -o out --format tsv --overwrite")
    assert list_visible_files("out") == {"shifts.tab", "residues.tsv"}


def test_files_of_one_prediction_add_up_and_other_options_outdate_them(run_cli):
    run_cli("predict A/s.csv -o out --format tsv")
    run_cli("predict A/s.csv -o out --format csv --overwrite")
    run_cli("series A/s.csv B/s.csv -o out/series.tsv")
    assert list_visible_files("out") == {"residues.tsv", "residues.csv", "series.tsv"}
    run_cli("predict A/s.csv -o out --format csv --overwrite --ph 4")
    assert list_visible_files("out") == {"residues.csv", "series.tsv"}


def test_a_batch_and_a_single_result_replace_each_other_and_keep_a_separate_run(run_cli):
    run_cli("predict A/s.csv -o out/apart --format tsv")
    separate_run_files = list_visible_files("out")
    run_cli("predict A/s.csv B/s.csv -o out --format json")
    run_cli("predict A/s.csv -o out --format tsv --overwrite")
    assert list_visible_files("out") == separate_run_files | {"residues.tsv"}
    run_cli("predict B -o out --format json --overwrite")
    assert list_visible_files("out") == separate_run_files | {"settings.json", "summary.tsv", "s", "s/result.json"}


def test_resume_compares_content_and_not_mtime(run_cli):
    Path("in").mkdir()
    Path("in/p.csv").write_text(NO_NAMES)
    Path("in/p.fa").write_text(SEQUENCE)
    resume = "predict in -o out --format tsv --json --resume"
    first = run_cli(resume).out
    inode = Path("out/p/result.json").stat().st_ino
    Path("in/p.csv").touch()
    assert run_cli(resume).out == first
    assert Path("out/p/result.json").stat().st_ino == inode

    for name, sequence in [("in/p.fa", "MKEKLKERL"), ("in/p.seq", "MQEKLQERL")]:  # the second takes precedence
        Path(name).write_text(sequence)
        os.utime(name, (0, 0))
        run_cli(resume)
        assert read_result("out/p")["chains"][0]["sequence"] == sequence

    Path("out/p/residues.tsv").unlink()
    Path("out/p/result.json").write_text("{")
    run_cli(resume)
    assert list_visible_files("out/p") == {"residues.tsv", "result.json"}
    assert read_result("out/p")["chains"]

    Path("in/p.csv").write_text("not shifts at all: 12 34\n")
    before = read_tree("out")
    assert "keeps the results of an earlier run" in run_cli(resume, status=1).err
    assert read_tree("out") == before


def test_resume_notices_a_changed_psipred_file(run_cli):
    def predict_with_ss2(row):
        lines = (f"{number} {letter} {row}\n" for number, letter in enumerate(SEQUENCE, 1))
        Path("s.ss2").write_text("# PSIPRED VFORMAT (PSIPRED V4.0)\n\n" + "".join(lines))
        return run_cli("predict A -o out --format json --json --resume --method psicsi --psipred s.ss2").out

    assert predict_with_ss2("H 0.01 0.98 0.01") != predict_with_ss2("E 0.01 0.01 0.98")


def test_resume_keeps_each_inputs_directory_and_the_users_edits(run_cli):
    run_cli("predict A/s.csv B/s.csv -o out --format tsv")
    run_cli("predict B/s.csv -o out --format tsv --resume")
    assert [read_result(directory)["source"] for directory in ("out/s", "out/s_2")] == ["A/s.csv", "B/s.csv"]
    assert len(Path("out/summary.tsv").read_text().splitlines()) == 3

    Path("out/s/residues.tsv").write_text("edited")
    shutil.copy("B/s.csv", "A/s.csv")
    assert "--overwrite" in run_cli("predict A/s.csv B/s.csv -o out --format tsv --resume", status=1).err
    assert Path("out/s/residues.tsv").read_text() == "edited"


def test_results_may_go_into_the_directory_of_inputs_again(run_cli):
    run_cli("predict A -o A --format tsv")
    assert "1 of 1" in run_cli("predict A -o A --format tsv --resume").err


@pytest.mark.parametrize(
    "line", ["predict A/s.csv --format tsv", "predict A B --format tsv", "rosetta A/s.csv --fragments 0"]
)
def test_two_runs_cannot_share_a_directory(run_cli, line):
    with lock_directory(Path("out")):
        assert "another run" in run_cli(f"{line} -o out --overwrite", status=1).err
    assert not Path("out").exists()


def test_a_batch_of_the_first_release_resumes(run_cli):
    assert "other settings (ph null)" in run_cli("predict B/s.csv -o batch --format tsv --resume --ph 4", status=1).err
    untouched = Path("batch/s/result.json").read_bytes()
    now = run_cli("predict B/s.csv -o batch --format tsv --json --resume").out
    assert Path("batch/s_2/result.json").read_text() == now == run_cli("predict B/s.csv --json").out
    assert Path("batch/s/result.json").read_bytes() == untouched
    header, kept, recomputed = (line.split("\t") for line in Path("batch/summary.tsv").read_text().splitlines())
    assert (kept[0], recomputed[0]) == ("A/s.csv", "B/s.csv")
    assert len(header) == len(kept)
    run_cli("predict A/s.csv B/s.csv -o batch --format tsv --resume")
    assert list_visible_files("batch") == list_visible_files(RELEASED / "batch")


def test_a_directory_of_the_first_release_is_replaced_completely(run_cli):
    Path("single/pred.tab").write_text("REMARK from TALOS-N itself\n")
    run_cli("predict B/s.csv -o single --format csv --overwrite")
    assert list_visible_files("single") == {"pred.tab", "residues.csv"}


def test_the_digests_of_the_shifts_are_frozen(run_cli):
    run_cli("predict A/s.csv -o out --format tsv")
    origin = json.loads(Path("out/.shiftfold.json").read_text())["files"]["residues.tsv"]["origin"]
    assert origin["shifts"] == "2d715c90f4ded2b2"  # as written by 0.2.0
    assert origin["backbone"] == "c9626c1176bb85f5"  # as written by 0.3.0


def test_notes_are_not_part_of_the_identity_of_the_shifts(run_cli):
    run_cli("predict A/s.csv -o out --format tsv")
    run_cli("predict 0.2.0/noted.csv -o out --format csv")
    assert list_visible_files("out") == {"residues.tsv", "residues.csv"}


@pytest.mark.parametrize(
    ("source", "directory"), [("0.2.0/noted.csv", "noted_json"), ("A/s.csv", "noted_json"), ("A/s.csv", "clean_ss2")]
)
def test_a_directory_of_0_2_0_takes_more_files_of_the_same_shifts(run_cli, source, directory):
    assert "0.2.0 that" not in run_cli(f"predict {source} -o 0.2.0/{directory} --format csv").err
    assert list_visible_files(f"0.2.0/{directory}") >= {"structure.ss2", "residues.csv"}


@pytest.mark.parametrize(
    ("source", "directory"), [("other_noted.csv", "noted_json"), ("B/s.csv", "noted_json"), ("B/s.csv", "clean_ss2")]
)
def test_a_directory_of_0_2_0_rejects_other_shifts(run_cli, source, directory):
    Path("other_noted.csv").write_text(Path("0.2.0/noted.csv").read_text().replace("55.4", "55.5"))
    assert "other shifts" in run_cli(f"predict {source} -o 0.2.0/{directory} --format csv", status=1).err


def test_files_of_0_2_0_whose_shifts_cannot_be_compared_are_named(run_cli):
    assert "other shifts: structure.ss2" in run_cli("predict 0.2.0/noted.csv -o 0.2.0/noted_ss2 --format csv").err
    assert list_visible_files("0.2.0/noted_ss2") == {"structure.ss2", "residues.csv"}


def test_rosetta_inputs_of_the_first_release_are_replaced_and_rosettas_own_files_stay(run_cli):
    write_two_lists("two.csv")
    Path("kit/S_0001.pdb").write_text("a model")
    run_cli("rosetta two.csv -o kit --fragments 0 --overwrite")
    assert {name for name in list_visible_files("kit") if "/" not in name} == {"free", "bound", "S_0001.pdb"}


@pytest.mark.parametrize(
    "option", ["--sequence typo.fasta", "--chain Z", "--list typo", "--psipred typo.ss2", "--pssm A/s.csv", "--model A"]
)
def test_batch_that_fails_on_its_options_changes_nothing(run_cli, option):
    run_cli("predict A/s.csv B/s.csv -o out --format tsv")
    before = read_tree("out")
    run_cli(f"predict A/s.csv B/s.csv -o out --format tsv --overwrite {option}", status=1)
    assert read_tree("out") == before


def test_resume_with_a_missing_sequence_file_changes_nothing(run_cli):
    Path("p.fasta").write_text(shiftfold.read("A/s.csv")[0].sequence)
    line = "predict A -o out --format tsv --sequence p.fasta"
    run_cli(line)
    before = read_tree("out")
    Path("p.fasta").unlink()
    assert "p.fasta" in run_cli(f"{line} --resume", status=1).err
    assert read_tree("out") == before


def test_mistyped_input_does_not_remove_the_intended_inputs_results(run_cli):
    run_cli("predict A/s.csv B/s.csv -o out --format tsv")
    before = read_tree("out/s_2")
    run_cli("predict A/s.csv B/typo.csv -o out --format tsv --overwrite", status=1)
    assert read_tree("out/s_2") == before


def test_resume_rewrites_an_emptied_file_and_reports_a_modified_one(run_cli):
    line = "predict A -o out --format tsv --resume"
    run_cli(line)
    table_path = Path("out/s/residues.tsv")
    expected = table_path.read_text()
    table_path.write_text("")
    run_cli(line)
    assert table_path.read_text() == expected
    table_path.write_text(expected[:50])
    assert f"{table_path}: this file was modified" in run_cli(line, status=1).err
    assert table_path.read_text() == expected[:50]


@pytest.mark.parametrize("line", ["talos -in typo.tab -ss shifts.tab", "talos -in A/s.csv -ss shifts.tab"])
def test_talos_keeps_a_shift_table_that_is_named_as_an_output(run_cli, line):
    run_cli("convert B/s.csv -o shifts.tab")
    before = read_tree(".")
    run_cli(line, status=1)
    assert read_tree(".") == before


def test_talos_replaces_another_programs_table_only_with_overwrite(run_cli):
    Path("pred.tab").write_text("REMARK TALOS-N Protein Backbone Torsion Angle Prediction Table\n")
    assert "--overwrite" in run_cli("talos -in A/s.csv", status=1).err
    assert "shiftfold" not in Path("pred.tab").read_text()
    run_cli("talos -in A/s.csv --overwrite")
    run_cli("talos -in B/s.csv")
    before = read_tree(".")
    run_cli("talos -in typo.tab", status=1)
    assert read_tree(".") == before


@pytest.mark.parametrize("has_earlier_result", [False, True])
def test_plugin_run_with_swapped_arguments_keeps_the_request(run_cli, has_earlier_result):
    Path("request.json").write_text('{"schema": "shiftfold.request/1", "input": "A/s.csv"}')
    if has_earlier_result:
        run_cli("plugin run request.json result.json")
    before = read_tree(".")
    assert "not a result" in run_cli("plugin run result.json request.json", status=1).err
    assert read_tree(".") == before


@pytest.mark.parametrize("output", ["m", "m/best.pdb", "m/run2/rank.json", "m/run2"])
def test_rank_skips_exactly_the_files_that_it_wrote(run_cli, output):
    shutil.copytree(ROOT / "examples/models", "m")
    shutil.copy(EXAMPLE, "p.tab")
    Path("m/run2").mkdir()
    Path("m/model_2.pdb").rename("m/run2/model_2.pdb")
    expected = run_cli("rank p.tab m --tsv").out
    run_cli(f"rank p.tab m -o {output}")
    assert run_cli(f"rank p.tab m --tsv -o {output} --overwrite").out == expected
    assert len(expected.splitlines()) == 4


@pytest.mark.parametrize(
    ("line", "temporary_names"),
    [
        ("rosetta A/s.csv --fragments 0 -o out", ["..shiftfold.json", ".pred.tab", ".query.200.3mers", "B/.pred.tab"]),
        ("convert A/s.csv -o out/s.nef", [".s.nef"]),
    ],
)
def test_next_run_removes_a_killed_runs_temporary_files(run_cli, line, temporary_names):
    with subprocess.Popen([sys.executable, "-S", "-c", ""]) as ended_process:
        pass
    Path("out/B").mkdir(parents=True)
    for name in temporary_names:
        Path(f"out/{name}.{ended_process.pid}.part").touch()
    unrelated_download = Path("out/.spectrum.0.part")
    unrelated_download.touch()
    run_cli(line)
    assert list(Path("out").rglob("*.part")) == [unrelated_download]


def test_model_file_that_native_code_opens_is_an_input(run_cli):
    shutil.copytree(ROOT / "tests/core/inference/version_1_model", "model")
    before = read_tree("model")
    os.link("model/fusion.onnx", "link.tab")
    assert "is an input" in run_cli("talos -in A/s.csv --model model -sum link.tab --overwrite", status=1).err
    assert read_tree("model") == before


def write_topology(path, molecule_names):
    atoms = [
        f"{3 * index + offset} X {index + 1} {gemmi.expand_one_letter(letter, gemmi.ResidueKind.AA)} {atom_name}"
        for index, letter in enumerate(load_example().sequence)
        for offset, atom_name in enumerate(("N", "CA", "C"), 1)
    ]
    sections = ("\n".join(["[moleculetype]", f"{name} 3", "[atoms]", *atoms, ""]) for name in molecule_names)
    Path(path).write_text("".join(sections))


def test_gromacs_leaves_no_stale_file_when_the_molecule_count_changes(run_cli):
    shutil.copy(EXAMPLE, "p.tab")
    write_topology("monomer.top", ["Protein"])
    write_topology("dimer.top", ["Protein_A", "Protein_B"])
    run_cli("gromacs p.tab monomer.top -o out/d_other.itp")
    run_cli("gromacs p.tab monomer.top -o out/d.itp")
    assert "out/d.itp" in run_cli("gromacs p.tab dimer.top -o out/d.itp", status=1).err
    run_cli("gromacs p.tab dimer.top -o out/d.itp --overwrite")
    assert list_visible_files("out") == {"d_other.itp", "d_Protein_A.itp", "d_Protein_B.itp"}
    run_cli("gromacs p.tab monomer.top -o out/d.itp --overwrite")
    assert list_visible_files("out") == {"d_other.itp", "d.itp"}
