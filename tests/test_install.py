"""What a user gets from a wheel, away from the checkout."""

import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from support import EXAMPLE, ROOT

DIRECTORIES = ("core", "adapters", "plugin", "training")
RUN_MAIN = "import shiftfold.commands; shiftfold.commands.main()"


@pytest.fixture(scope="module")
def source_directory(tmp_path_factory):
    source = tmp_path_factory.mktemp("source")
    for directory in (*DIRECTORIES, "src"):
        shutil.copytree(
            ROOT / directory, source / directory, symlinks=True, ignore=shutil.ignore_patterns("__pycache__")
        )
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    return source


@pytest.fixture(scope="module")
def wheel_path(source_directory, tmp_path_factory):
    output_directory = tmp_path_factory.mktemp("wheel")
    command = [sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "-w", output_directory, source_directory]
    subprocess.run(command, check=True)
    (path,) = output_directory.glob("*.whl")
    return path


@pytest.fixture(scope="module")
def run_installed(wheel_path, tmp_path_factory):
    """Run Python code against the unpacked wheel, without torch and with no directory that a cache can be written to.

    Permissions do not restrict root, so a regular file takes the name of the home and of each `__pycache__`.
    """
    site = tmp_path_factory.mktemp("site")
    with zipfile.ZipFile(wheel_path) as wheel:
        wheel.extractall(site)
    for package_file in list(site.rglob("__init__.py")):
        package_file.with_name("__pycache__").touch()
    (site / "home").touch()
    (site / "torch.py").write_text("raise ImportError")
    environment = {"PATH": os.environ["PATH"], "HOME": str(site / "home")}

    def run_code(code, *arguments):
        command = [sys.executable, "-c", code, *arguments]
        process = subprocess.run(command, cwd=site, env=environment, capture_output=True, text=True)
        assert process.returncode == 0, process.stderr
        return process.stdout

    assert Path(run_code("import shiftfold.core; print(shiftfold.core.__file__)").strip()).is_relative_to(site)
    return run_code


def test_the_wheel_holds_every_file(source_directory, wheel_path):
    package_files = (path for name in DIRECTORIES for path in (source_directory / name).rglob("*") if path.is_file())
    expected = {f"shiftfold/{path.relative_to(source_directory)}" for path in package_files}
    package_root = source_directory / "src"
    expected |= {str(path.relative_to(package_root)) for path in (package_root / "shiftfold").rglob("*.py")}
    expected |= {f"shiftfold/adapters/writers/folding/viewer/{name}" for name in ("3Dmol-min.js", "LICENSE")}
    with zipfile.ZipFile(wheel_path) as wheel:
        assert expected <= set(wheel.namelist())


def test_the_wheel_is_within_its_size_limits(wheel_path):
    assert wheel_path.stat().st_size < 45e6
    with zipfile.ZipFile(wheel_path) as wheel:
        assert wheel.getinfo("shiftfold/core/weights/fragments.npz").file_size < 15e6


def test_installed_predict_runs(run_installed):
    assert "HHHH" in json.loads(run_installed(RUN_MAIN, "predict", EXAMPLE, "--json"))["chains"][0]["ss"]


def test_installed_rosetta_picks_fragments(run_installed, tmp_path):
    run_installed(RUN_MAIN, "rosetta", EXAMPLE, "-o", tmp_path / "kit", "--fragments=1", "--sizes=3")
    assert (tmp_path / "kit" / "query.1.3mers").exists()


def test_installed_rank_runs(run_installed):
    assert "3 models" in run_installed(RUN_MAIN, "rank", EXAMPLE, ROOT / "examples" / "models")


def test_installed_folding_kernels_need_no_cache_directory(run_installed):
    """numba looks for a cache directory on import. A whole fold would spend half a minute compiling."""
    code = "import sys, shiftfold.core.folding.calculation; print('numba' in sys.modules)"
    assert run_installed(code).strip() == "True"


@pytest.fixture
def create_venv(tmp_path):
    """Run .ci/create-venv where python3.14 is a shim that fails, and PATH has nothing else but the given scripts."""

    def run_script(scripts):
        bin_directory = tmp_path / "bin"
        bin_directory.mkdir()
        for name, body in ({"python3.14": "exit 127"} | scripts).items():
            (bin_directory / name).write_text(f"#!/bin/sh\n{body}\n")
            (bin_directory / name).chmod(0o755)
        command = [shutil.which("bash"), ROOT / ".ci/create-venv", tmp_path / "venv"]
        return subprocess.run(command, env={"PATH": str(bin_directory)}, capture_output=True, text=True)

    return run_script


def test_create_venv_skips_a_failing_shim_and_replaces_a_stale_environment(create_venv, tmp_path):
    (tmp_path / "venv").mkdir()
    (tmp_path / "venv/pyvenv.cfg").write_text("version = 3.11.2\n")
    (tmp_path / "venv/installed").touch()
    assert create_venv({"python3": f'exec "{sys.executable}" "$@"'}).returncode == 0
    assert subprocess.check_output([tmp_path / "venv/bin/python", "--version"]).startswith(b"Python 3.14.")
    assert not (tmp_path / "venv/installed").exists()


def test_create_venv_falls_back_to_uv(create_venv):
    assert "--python 3.14" in create_venv({"uv": 'echo "$@"'}).stdout


def test_create_venv_says_in_one_line_what_to_install(create_venv):
    process = create_venv({})
    assert process.returncode == 1
    (message,) = process.stderr.splitlines()
    assert "needs Python 3.14" in message
