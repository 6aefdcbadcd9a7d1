"""`shiftfold plot`."""

from typing import Annotated

import typer

from shiftfold.api.plot import PlotOptions, write_plot
from shiftfold.commands.flags import with_flags
from shiftfold.commands.messages import PrintingLog, print_written_paths

_INPUTS_HELP = "Shift files. Lists of the same protein are overlaid."


@with_flags
def run_command(
    inputs: Annotated[list[str], typer.Argument(metavar="INPUT...", help=_INPUTS_HELP)], options: PlotOptions
) -> None:
    """Draw the figure for a paper, with the residues, tracks, scales and width that you choose."""
    log = PrintingLog()
    write_plot(inputs, options, log)
    print_written_paths(log.paths)
