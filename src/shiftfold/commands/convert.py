"""`shiftfold convert`."""

from typing import Annotated

import typer

from shiftfold.api.convert import ConvertLog, ConvertOptions, convert
from shiftfold.commands.flags import with_flags
from shiftfold.commands.messages import PrintingLog, print_status

_INPUT_HELP = "A shift file, a restraint file, or - for shifts on standard input."


class _PrintingConvertLog(PrintingLog, ConvertLog):
    pass


@with_flags
def run_command(
    source: Annotated[str, typer.Argument(metavar="INPUT", help=_INPUT_HELP)], options: ConvertOptions
) -> None:
    """Write shifts as TALOS, NMR-STAR 3, NEF, SHIFTY or CSV, and restraints for CYANA, X-PLOR, Rosetta or PALES."""
    log = _PrintingConvertLog()
    convert(source, options, log=log)
    for path in log.paths:
        print_status(f"wrote {path}")
    typer.echo(log.text, nl=False)
