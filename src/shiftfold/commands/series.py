"""`shiftfold series`."""

from typing import Annotated

import typer

from shiftfold.api.series import SeriesOptions, series
from shiftfold.commands.flags import with_flags
from shiftfold.commands.messages import PrintingLog
from shiftfold.commands.printing import PrintOptions, print_result

_INPUTS_HELP = "Shift files or directories, in order; each list is a point. Or a table of points."


@with_flags
def run_command(
    inputs: Annotated[list[str], typer.Argument(metavar="INPUT...", help=_INPUTS_HELP)],
    printing: PrintOptions,
    options: SeriesOptions,
) -> None:
    """Follow a titration, temperatures or mutants: the peaks that move or fade, Kd, and changes in structure."""
    from shiftfold.adapters.writers.series.files import render_result

    log = PrintingLog()
    print_result(render_result(series(inputs, options, log=log)), printing, log)
