"""`shiftfold plugin`."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer

from shiftfold.commands.messages import print_status
from shiftfold.core.data.errors import InputError
from shiftfold.plugin import installer
from shiftfold.plugin.installer import Host

app = typer.Typer(help="Call shiftfold from other programs.", no_args_is_help=True)

HostName = Annotated[Host, typer.Argument(help="A program, or talos for the talos+ and talosn shims.")]
TargetDirectory = Annotated[
    Path | None,
    typer.Option("--folder", "--dir", help="Not where the host looks, but here. Needed for talos.", file_okay=False),
]
NEXT_STEPS = {
    "ccpnmr": "Restart CcpNmr Analysis, then choose Plugins > User Plugins > Secondary structure (shiftfold).",
    "poky": "In POKY, open this file in the Notepad (Pn) and choose File > Run Python Module. After that, type sf.",
    "sparky": "Restart Sparky, then type sf.",
    "pymol": "Restart PyMOL, load a structure, then type: shiftfold SHIFT_FILE",
    "talos": "Put that directory first on PATH.",
}


@app.command("run")
def run_request(
    request: Annotated[Path, typer.Argument(help="A shiftfold.request/1 JSON file.", readable=False)],
    result: Annotated[Path, typer.Argument(help="Where to write the result, replacing any earlier one.")],
) -> None:
    """Answer a request file. The result file always appears, and holds the error if there was one."""
    from shiftfold.plugin.protocol import run_request_file

    run_request_file(request, result)


@app.command("install")
def install_host(host: HostName, directory: TargetDirectory = None) -> None:
    """Put a host's script where the host looks for it."""
    for path in _apply_change(installer.install_host_files, host, directory):
        print(path)
    print_status(NEXT_STEPS[host])


@app.command("uninstall")
def uninstall_host(host: HostName, directory: TargetDirectory = None) -> None:
    """Remove what install wrote."""
    paths = _apply_change(installer.uninstall_host_files, host, directory)
    for path in paths:
        print(path)
    print_status("Removed." if paths else "Nothing of shiftfold's was there.")


def _apply_change(action: Callable[[Host, Path | None], list[Path]], host: Host, directory: Path | None) -> list[Path]:
    if host == "talos" and directory is None:
        raise typer.BadParameter("say where the shims go, as in --folder ~/bin")
    try:
        return action(host, directory)
    except OSError as error:
        raise InputError("unwritable", f"{error.strerror}; choose another --folder", error.filename) from None
