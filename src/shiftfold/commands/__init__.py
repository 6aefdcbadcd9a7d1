"""The command line. Each command is a module here, with `run_command` (a function) or `app` (a group of commands)."""

import atexit
import gc
import io
import os
import sys
from collections.abc import Iterable
from contextlib import nullcontext
from typing import Annotated

import typer

from shiftfold.adapters.output.input_registry import register_inputs, track_inputs
from shiftfold.commands.messages import print_error, print_warnings_as_notes
from shiftfold.core import VERSION
from shiftfold.core.data.errors import InputError

COMMANDS = (
    "predict",
    "fold",
    "rosetta",
    "plot",
    "rank",
    "compare",
    "series",
    "convert",
    "gromacs",
    "talos",
    "nef",
    "plugin",
    "serve",
    "train",
    "evaluate",
    "corpus",
    "library",
)
_GC_ALLOCATION_THRESHOLD = 300_000  # above the allocations of the imports, matplotlib included


def _print_version(is_requested: bool) -> None:
    if is_requested:
        from shiftfold.core.inference.model_weights import ModelWeights

        print(f"shiftfold {VERSION}, model {ModelWeights.from_directory().model_version}")
        raise typer.Exit


def _parse_global_options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the versions and exit.")
    ] = False,
) -> None:
    """A protein's 3D structure, secondary structure and restraints from its NMR chemical shifts, NOEs and RDCs."""


def build_app(names: Iterable[str] = COMMANDS) -> typer.Typer:
    """Import only the commands in `names`. A module's `COMMAND_SETTINGS` are keywords of `Typer.command`."""
    app = typer.Typer(callback=_parse_global_options, no_args_is_help=True, pretty_exceptions_enable=False)
    for name in names:
        module = __import__(f"{__name__}.{name}", fromlist=[name])  # `-X importtime` does not log `import_module`
        if hasattr(module, "app"):
            app.add_typer(module.app, name=name)
        else:
            app.command(name, **getattr(module, "COMMAND_SETTINGS", {}))(module.run_command)
    return app


def _skip_final_collection() -> None:
    if "torch" not in sys.modules:  # its extensions print each uncollected object as a leak
        gc.freeze()


def _tune_process(command_name: str | None) -> None:
    if command_name != "serve":
        # Collecting garbage during the imports, and again at exit, is a seventh of the time for one protein.
        gc.set_threshold(_GC_ALLOCATION_THRESHOLD)
        atexit.register(_skip_final_collection)
    if command_name != "train":
        # The arrays are small: BLAS threads cost start-up time, and compete with --jobs.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if isinstance(sys.stdout, io.TextIOWrapper) and isinstance(sys.stdout.buffer, io.FileIO):
        # Under PYTHONUNBUFFERED, Python drops the rest of a short write. A buffer retries it, and so raises an error.
        buffered = io.BufferedWriter(sys.stdout.buffer)
        sys.stdout = io.TextIOWrapper(buffered, sys.stdout.encoding, sys.stdout.errors, line_buffering=True)


def _run_app(command_name: str | None) -> None:
    app = build_app([command_name] if command_name else COMMANDS)
    # The service writes no file, and would accumulate input names for as long as it runs.
    with nullcontext() if command_name == "serve" else track_inputs():
        register_inputs(["/dev/stdin"])  # which may be a file
        try:
            app(prog_name="shiftfold")
        finally:
            if sys.stdout:
                sys.stdout.flush()


def main() -> None:
    """Run the command line, importing only the requested command."""
    command_name = next((name for name in COMMANDS if sys.argv[1:2] == [name]), None)
    _tune_process(command_name)
    print_warnings_as_notes()
    try:
        _run_app(command_name)
    except InputError as error:
        print_error(error)
        sys.exit(1)
    except OSError as error:
        print_error(
            f"{error.filename or 'the output'}: {error.strerror}; check the path, its permissions and free space"
        )
        os._exit(1)  # a normal exit would try the unwritable output again
