import ast
import os
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import SHIFTFOLD, run_shiftfold

from shiftfold.plugin.installer import install_host_files, uninstall_host_files

HOST_MODULES = {"ccpn", "pandas", "pymol", "sputil", "tkFileDialog", "tkMessageBox", "__main__"}


@pytest.mark.parametrize(
    ("host", "directory"),
    [("ccpnmr", ".ccpn/plugins"), ("poky", "Poky/Python"), ("sparky", "Sparky/Python"), ("pymol", ".pymol")],
)
def test_a_script_is_one_standard_library_file_in_its_hosts_directory(home_directory, host, directory):
    run_shiftfold("plugin", "install", host)
    script = (home_directory / directory / f"shiftfold_{host}.py").read_text()
    assert repr(SHIFTFOLD) in script
    nodes = list(ast.walk(ast.parse(script)))
    imported = {node.module for node in nodes if isinstance(node, ast.ImportFrom)}
    imported |= {alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names}
    assert {name.partition(".")[0] for name in imported} <= sys.stdlib_module_names | HOST_MODULES

    run_shiftfold("plugin", "uninstall", host)
    assert not [path for path in home_directory.rglob("*") if path.is_file()]


@given(st.binary(max_size=40) | st.sampled_from([b"", b"x = 1", b"x = 1\n", b"# caf\xe9\r\nx = 1\r\n"]))
def test_sparkys_start_up_file_is_restored_byte_for_byte(tmp_path_factory, content):
    directory = tmp_path_factory.mktemp("sparky")
    start_up = directory / "sparky_init.py"
    start_up.write_bytes(content)
    install_host_files("sparky", directory)
    once = start_up.read_bytes()
    install_host_files("sparky", directory)
    assert start_up.read_bytes() == once != content
    assert once.startswith(content)
    uninstall_host_files("sparky", directory)
    assert start_up.read_bytes() == content


def test_a_linked_start_up_file_keeps_its_link_mode_and_later_lines(tmp_path):
    real = tmp_path / "dotfile"
    real.write_text("a = 1")
    real.chmod(0o640)
    (tmp_path / "sparky_init.py").symlink_to(real)
    install_host_files("sparky", tmp_path)
    real.write_text(real.read_text() + "b = 2\n")
    uninstall_host_files("sparky", tmp_path)
    assert (tmp_path / "sparky_init.py").is_symlink()
    assert (real.read_text(), real.stat().st_mode & 0o777) == ("a = 1\nb = 2\n", 0o640)


def test_the_shims_run_shiftfold_talos(tmp_path, example_path, reference_chain):
    shims = tmp_path / "my bin"
    run_shiftfold("plugin", "install", "talos", "--folder", shims)
    for name in ("talos+", "talosn"):
        subprocess.run([name, "-in", example_path], cwd=tmp_path, env=os.environ | {"PATH": str(shims)}, check=True)
        rows = [line.split() for line in (tmp_path / "predSS.tab").read_text().splitlines()]
        called = "".join(row[-1] for row in rows if row and row[0].isdigit())
        assert called.upper().replace("L", "C") == reference_chain["ss"]
        (tmp_path / "predSS.tab").unlink()
    run_shiftfold("plugin", "uninstall", "talos", "--folder", shims)
    assert not list(shims.iterdir())


def test_the_real_talos_is_neither_replaced_nor_removed(tmp_path):
    (tmp_path / "talosn").write_text("the real one")
    assert (
        "did not write this file" in run_shiftfold("plugin", "install", "talos", "--folder", tmp_path, status=1).stderr
    )
    run_shiftfold("plugin", "uninstall", "talos", "--folder", tmp_path)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"talosn": "the real one"}


def test_the_shims_need_a_directory():
    assert "--folder" in run_shiftfold("plugin", "install", "talos", status=2).stderr
