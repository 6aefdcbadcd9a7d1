"""`shiftfold rank`."""

from pathlib import Path
from typing import Annotated

import typer

from shiftfold.api.rank import RankOptions, rank
from shiftfold.commands.flags import ShiftInput, with_flags
from shiftfold.commands.messages import PrintingLog, print_error
from shiftfold.commands.printing import PrintOptions, print_result
from shiftfold.core.data.errors import InputError
from shiftfold.core.data.messages import spell_flag

_MAX_PRINTED_ERRORS = 10
_MODELS_HELP = "PDB, mmCIF or Rosetta silent files, which may be gzipped, or directories of them."


@with_flags
def run_command(
    source: ShiftInput,
    models: Annotated[list[Path], typer.Argument(metavar="MODEL...", help=_MODELS_HELP)],
    printing: PrintOptions,
    options: RankOptions,
) -> None:
    """Order models from Rosetta, AlphaFold or any other source by their fit to the shifts, NOEs and RDCs."""
    from shiftfold.adapters.writers import ranking as writer
    from shiftfold.adapters.writers.formats.result import build_error_result, serialise_json

    log = PrintingLog()
    try:
        ranking = rank(source, models, options, log=log)
    except InputError as error:
        if printing.json:
            print(
                serialise_json(
                    build_error_result(source, error.respell_options(spell_flag)) | {"schema": writer.SCHEMA}
                ),
                end="",
            )
        raise
    print_result(writer.render_result(ranking), printing, log)

    errors = list({str(error): error for error in ranking.refused}.values())
    for model_error in errors[:_MAX_PRINTED_ERRORS]:
        print_error(model_error)
    if len(errors) > _MAX_PRINTED_ERRORS:
        print_error(f"and {len(errors) - _MAX_PRINTED_ERRORS:,} more; --json lists them all")
    raise typer.Exit(1 if errors else 0)
