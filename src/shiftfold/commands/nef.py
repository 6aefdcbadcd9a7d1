"""`shiftfold nef`."""

import sys
from typing import Annotated

import typer

from shiftfold.commands.flags import with_flags
from shiftfold.commands.messages import print_status
from shiftfold.core.data.options import Options, ReadOptions


@with_flags
def run_command(
    options: Options,
    list_name: Annotated[str | None, typer.Option("--list", help="Use only this shift list.")] = None,
    chain: Annotated[str | None, typer.Option(help="Use only this chain.")] = None,
) -> None:
    """Read NEF on standard input, and write it with secondary structure and restraints added."""
    if sys.stdin.isatty():
        raise typer.BadParameter("pipe NEF in, as in: shiftfold nef < project.nef > predicted.nef")
    from shiftfold.plugin.nef_filter import annotate_entry

    entry, predictions = annotate_entry(sys.stdin.buffer, options, ReadOptions(list_name=list_name, chain=chain))
    sys.stdout.buffer.write(entry)
    for prediction in predictions:
        for note in prediction.notes:
            print_status(f"note: chain {prediction.table.chain}: {note}")
