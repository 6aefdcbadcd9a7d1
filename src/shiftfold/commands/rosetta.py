"""`shiftfold rosetta`."""

from typing import Annotated

import typer

from shiftfold.api.rosetta import RosettaOptions, rosetta_kit
from shiftfold.commands.flags import with_flags
from shiftfold.commands.messages import PrintingLog, print_status

_INPUT_HELP = "A shift file, a FASTA file, or - for standard input."


@with_flags
def run_command(
    source: Annotated[str, typer.Argument(metavar="INPUT", help=_INPUT_HELP)], options: RosettaOptions
) -> None:
    """Pick fragments, and write everything else that Rosetta needs for folding."""
    log = PrintingLog()
    rosetta_kit(source, options, log=log)
    for path in log.paths:
        if path.name == "README.txt":
            print_status(f"wrote the kit in {path.parent}; its README.txt says what to run")
