"""`shiftfold compare`."""

from pathlib import Path
from typing import Annotated

import typer

from shiftfold.api.compare import CompareOptions, compare
from shiftfold.commands.flags import ShiftInput, with_flags
from shiftfold.commands.messages import PrintingLog
from shiftfold.commands.printing import PrintOptions, print_result


@with_flags
def run_command(
    source: ShiftInput,
    structure: Annotated[Path, typer.Argument(metavar="STRUCTURE", help="A PDB or mmCIF file, which may be gzipped.")],
    printing: PrintOptions,
    options: CompareOptions,
) -> None:
    """List and plot where the shifts and restraints disagree with a structure, an ensemble or an AlphaFold model."""
    from shiftfold.adapters.writers.comparison import render_result

    log = PrintingLog()
    print_result(render_result(compare([source], structure, options, log=log)), printing, log)
