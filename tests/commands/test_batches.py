"""`shiftfold predict` on many inputs, and when a run is interrupted."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from support import EXAMPLE, SHIFTFOLD, load_example, run_shiftfold

import shiftfold

INPUT_COUNT = 40  # several times as many results as a pipe holds
pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's /proc and /dev/full")


@pytest.fixture(scope="module")
def input_directory(tmp_path_factory):
    directory, table = tmp_path_factory.mktemp("inputs"), load_example()
    for number in range(INPUT_COUNT):
        part = slice(number, None)
        shiftfold.write(
            shiftfold.ShiftTable.from_sequence(table.sequence[part], table.ppm[part]), directory / f"p{number:03}.tab"
        )
    (directory / "p002.tab").write_text("not shifts at all: 12 34\n")
    return directory


def read_directory(directory):
    return {str(path.relative_to(directory)): path.read_bytes() for path in directory.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def uninterrupted_output(input_directory, tmp_path_factory):
    directory = tmp_path_factory.mktemp("unbroken")
    run_shiftfold("predict", input_directory, "-o", directory, "--format", "tsv", "--jobs", 1, status=1)
    return read_directory(directory)


def test_results_keep_their_order_for_any_job_count_and_other_inputs(input_directory, uninterrupted_output):
    lines = run_shiftfold("predict", input_directory, "--json", "--jobs", 3, status=1).stdout.splitlines(keepends=True)
    assert [Path(json.loads(line)["source"]).stem for line in lines] == [
        f"p{number:03}" for number in range(INPUT_COUNT)
    ]
    assert ["error" in json.loads(line) for line in lines] == [number == 2 for number in range(INPUT_COUNT)]
    assert (
        lines[7]
        == run_shiftfold("predict", input_directory / "p007.tab", "--json").stdout
        == uninterrupted_output["p007/result.json"].decode()
    )
    assert len(uninterrupted_output["summary.tsv"].splitlines()) == INPUT_COUNT + 1


def test_inputs_of_one_name_do_not_collide(tmp_path):
    output = run_shiftfold("predict", EXAMPLE, EXAMPLE.with_suffix(".fasta"), "-o", tmp_path, "--format", "tsv").stdout
    assert sorted(path.name for path in tmp_path.iterdir() if path.is_dir()) == ["protein", "protein_2"]
    assert len(output.splitlines()) == 3


def list_child_pids(process):
    return [int(pid) for pid in Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()]


def restore_sigint_handler():
    """Restore the default handler: tests that a shell runs in the background inherit SIG_IGN."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


INTERRUPTIONS = {
    "ctrl-c": (lambda process: os.killpg(process.pid, signal.SIGINT), "--resume"),
    "killed worker": (lambda process: os.kill(list_child_pids(process)[0], signal.SIGKILL), "worker was killed"),
    "killed parent": (lambda process: process.kill(), ""),
    "closed pipe": (lambda process: process.stdout.close(), "--resume"),
}


@pytest.mark.parametrize("interruption", INTERRUPTIONS)
def test_an_interrupted_run_leaves_complete_files_and_resumes_to_the_same_output(
    input_directory, uninterrupted_output, tmp_path, interruption
):
    arguments = ["predict", input_directory, "-o", tmp_path, "--format", "tsv", "--json", "--jobs", "2"]
    stop, words = INTERRUPTIONS[interruption]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    as_in_a_terminal = {"start_new_session": True, "preexec_fn": restore_sigint_handler}
    with subprocess.Popen([SHIFTFOLD, *arguments], text=True, **as_in_a_terminal, **pipes) as process:
        process.stdout.readline()  # the pipe then fills, and holds the run in the middle
        time.sleep(0.2)
        stop(process)
        if not process.stdout.closed:
            process.stdout.read()
        messages = process.stderr.read()  # ends only when every worker has
    assert process.returncode != 0
    assert words in messages
    assert "Traceback" not in messages
    remaining_files = {
        name: content for name, content in read_directory(tmp_path).items() if not Path(name).name.startswith(".")
    }
    assert remaining_files.items() < uninterrupted_output.items()

    written = (tmp_path / "p000" / "result.json").stat().st_mtime_ns
    assert len(run_shiftfold(*arguments, "--resume", status=1).stdout.splitlines()) == INPUT_COUNT
    assert read_directory(tmp_path) == uninterrupted_output
    assert (tmp_path / "p000" / "result.json").stat().st_mtime_ns == written


def test_a_full_disk_is_a_clear_error():
    with open("/dev/full", "w") as full:
        completed = subprocess.run(
            [SHIFTFOLD, "predict", EXAMPLE, "--json"], stdout=full, stderr=subprocess.PIPE, text=True
        )
    assert completed.returncode == 1
    assert completed.stderr.startswith("error: the output: No space left")
    assert len(completed.stderr.splitlines()) == 1


def test_a_short_write_to_unbuffered_output_fails(tmp_path):
    script = f'ulimit -f 2; exec "$0" predict "$1" --json > {tmp_path}/result.json'
    unbuffered = os.environ | {"PYTHONUNBUFFERED": "1", "PYTHONDONTWRITEBYTECODE": "1"}
    completed = subprocess.run(["sh", "-c", script, SHIFTFOLD, EXAMPLE], env=unbuffered, capture_output=True, text=True)
    assert completed.returncode == 1
    assert completed.stderr.startswith("error: the output: File too large")


def test_resume_redoes_a_changed_input_and_rejects_other_settings(tmp_path):
    (tmp_path / "in").mkdir()
    shiftfold.write(load_example(), tmp_path / "in" / "p.tab")
    arguments = ["predict", tmp_path / "in", "-o", tmp_path / "out", "--format", "tsv", "--json"]
    before = run_shiftfold(*arguments).stdout
    assert "--resume or --overwrite" in run_shiftfold(*arguments, status=1).stderr
    assert "other settings" in run_shiftfold(*arguments, "--resume", "--ph", 4, status=1).stderr
    (tmp_path / "in" / "p.tab").write_text(EXAMPLE.with_suffix(".fasta").read_text())
    assert run_shiftfold(*arguments, "--resume").stdout != before
