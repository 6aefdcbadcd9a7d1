"""Installing host scripts in their hosts' directories, and uninstalling them."""

import os
import re
import shlex
import shutil
import sys
import sysconfig
from importlib.resources import files
from pathlib import Path
from typing import Literal

from shiftfold.adapters.output.atomic_writes import remove_files, write_files
from shiftfold.core.data.errors import InputError

Host = Literal["ccpnmr", "poky", "sparky", "pymol", "talos"]

INSTALL_MARKER = "# Written by `shiftfold plugin install`, which replaces it."
DIRECTORIES = {"ccpnmr": "~/.ccpn/plugins", "poky": "~/Poky/Python", "sparky": "~/Sparky/Python", "pymol": "~/.pymol"}
SHIMS = {"talos+": ["talos", "--plus"], "talosn": ["talos"]}  # each one's arguments to shiftfold
HOST_MODULE_IMPORT = re.compile(r"^from shiftfold\.plugin\.hosts\.(\w+) import (?:\([^)]*\)|.*)\n", re.MULTILINE)

# Added to the end of a start-up file. Sparky's wraps the user's own initialize_session, if the file has one.
START_UP_CODE = {
    "sparky": """\
def initialize_session(session, before_shiftfold=globals().get("initialize_session")):
    if before_shiftfold:
        before_shiftfold(session)
    import shiftfold_sparky
    shiftfold_sparky.register(session)""",
    "pymol": 'from pymol import cmd\ncmd.run({script!a}, "module")',
}
BLOCK_TEMPLATE = "\n# >>> shiftfold: `shiftfold plugin uninstall` removes these lines\n{}\n# <<< shiftfold\n"
# In the block of a start-up file that was not there before. Only such a file is deleted when the block leaves it empty.
CREATED_MARKER = b"# The install also made this file.\n"
BLOCK_PATTERN = re.compile(rb"\r?\n# >>> shiftfold.*?# <<< shiftfold(?:\r?\n\Z)?", re.DOTALL)


def get_shiftfold_command() -> list[str]:
    """Return the command that starts this installation from any directory, with any PATH."""
    script = shutil.which("shiftfold", path=sysconfig.get_path("scripts"))
    return [script] if script else [sys.executable, "-P", "-m", "shiftfold"]


def assemble_script(host: str) -> str:
    """Return the script for `host`, with the source of each shared module in place of its import."""
    included: set[str] = set()

    def read_source(module_name: str) -> str:
        if module_name in included:
            return ""
        included.add(module_name)
        text = (files("shiftfold.plugin.hosts") / f"{module_name}.py").read_text(encoding="ascii")
        return HOST_MODULE_IMPORT.sub(lambda match: read_source(match[1]), text)

    script = read_source(host).replace('COMMAND = ["shiftfold"]', f"COMMAND = {get_shiftfold_command()!r}")
    return f"# -*- coding: utf-8 -*-\n{INSTALL_MARKER}\n{script}"


def install_host_files(host: Host, directory: Path | None = None) -> list[Path]:
    """Write the host's files, replacing only those of an earlier install, and return their paths."""
    paths = _list_target_paths(host, directory)
    for path in paths:
        if os.path.lexists(path) and not _has_install_marker(path):
            raise InputError(
                "exists", "shiftfold did not write this file; move it, or choose another directory", str(path)
            )
    if host == "talos":
        write_files({path: _render_shim(SHIMS[path.name]) for path in paths}, overwrite=True)
        for path in paths:
            path.chmod(0o755)
    else:
        write_files({paths[0]: assemble_script(host)}, overwrite=True)
    start_up_files = _list_start_up_files(host, directory)[:1]
    for path in start_up_files:
        _set_block(path, BLOCK_TEMPLATE.format(START_UP_CODE[host].format(script=str(paths[0]))).encode())
    return paths + start_up_files


def uninstall_host_files(host: Host, directory: Path | None = None) -> list[Path]:
    """Remove what `install_host_files` wrote and nothing else, and return the paths changed."""
    changed = [path for path in _list_start_up_files(host, directory) if _set_block(path, b"")]
    for path in filter(_has_install_marker, _list_target_paths(host, directory)):
        _remove_script(path)
        changed.append(path)
    return changed


def _render_shim(arguments: list[str]) -> str:
    return f'#!/bin/sh\n{INSTALL_MARKER}\nexec {shlex.join([*get_shiftfold_command(), *arguments])} "$@"\n'


def _list_target_paths(host: Host, directory: Path | None) -> list[Path]:
    names = list(SHIMS) if host == "talos" else [f"shiftfold_{host}.py"]
    return [Path(directory or DIRECTORIES[host]).expanduser().absolute() / name for name in names]


def _has_install_marker(path: Path) -> bool:
    return path.is_file() and INSTALL_MARKER.encode() in path.read_bytes()


def _list_start_up_files(host: Host, directory: Path | None) -> list[Path]:
    """Return the start-up files that may contain shiftfold's block, beginning with the one that `host` reads."""
    if host == "sparky":
        return [_list_target_paths(host, directory)[0].with_name("sparky_init.py")]
    if host != "pymol":
        return []
    # PyMOL reads only the first group of pymolrc* files that it finds, so starting another could hide the user's.
    config_directory = Path(os.environ.get("XDG_CONFIG_HOME", Path.home() / ".config"), "pymol")
    directories = [directory.expanduser()] if directory else [Path.home(), config_directory]
    paths = [parent / name for parent in directories for name in (".pymolrc.py", "pymolrc.py")]
    return sorted(paths, key=lambda path: not any(path.parent.glob(f"{path.stem}*")))


def _set_block(path: Path, block: bytes) -> bool:
    """Set shiftfold's block in a start-up file, keeping other bytes, mode and link. Return whether it changed."""
    path = path.resolve()
    status = path.stat() if path.exists() else None
    old_content = path.read_bytes() if status else b""
    is_created = status is None or CREATED_MARKER.strip() in old_content
    if is_created:
        block = block.replace(b"# <<< shiftfold", CREATED_MARKER + b"# <<< shiftfold")
    new_content = BLOCK_PATTERN.sub(b"", old_content) + (
        block.replace(b"\n", b"\r\n") if b"\r\n" in old_content else block
    )
    if new_content == old_content:
        return False
    if new_content or not is_created:
        write_files({path: new_content}, overwrite=True)
        if status:
            path.chmod(status.st_mode)
    else:
        _remove_script(path)
    return True


def _remove_script(path: Path) -> None:
    remove_files([path, path.with_suffix(".pyc")])  # Python 2 would import the second without its source
