"""Shared test helpers: paths, running the command, and skipping when a dependency is absent."""

import importlib.util
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
SHIFTFOLD = str(Path(sys.executable).with_name("shiftfold"))
EXAMPLE = ROOT / "examples" / "protein.tab"


def require_shared_path(relative):
    """Return a path in the reference material beside the checkout, or a skip."""
    path = ROOT.parent / "shared" / relative
    if not path.exists():
        pytest.skip(f"needs ../shared/{relative}, which is not distributed with the project")
    return path


def require_program(name, hint):
    """Return the path of an external program, or a skip that says what to install."""
    path = shutil.which(name)
    if path and "shims" in Path(path).parts and subprocess.run([path, "--version"], capture_output=True).returncode:
        path = None  # pyenv's placeholder for a Python that is not selected
    return path or pytest.skip(f"needs {name} on PATH: {hint}")


def require_module(name, hint):
    if importlib.util.find_spec(name) is None:
        pytest.skip(f"needs {name}: {hint}")


def run_shiftfold(*arguments, status=0, **keywords):
    """Run the installed command, and check its exit status and that it shows no traceback."""
    process = subprocess.run([SHIFTFOLD, *map(str, arguments)], capture_output=True, text=True, timeout=300, **keywords)
    assert "Traceback" not in process.stderr, process.stderr
    assert process.returncode == status, process.stderr
    return process


def load_example():
    """Return the example protein: 76 residues, two helices and a sheet, six nuclei."""
    import shiftfold

    return shiftfold.read(EXAMPLE)[0]
