"""`shiftfold fold`."""

from shiftfold.api.fold import FoldOptions, fold
from shiftfold.commands.flags import ShiftInput, with_flags
from shiftfold.commands.messages import PrintingLog
from shiftfold.commands.printing import PrintOptions, print_result
from shiftfold.commands.progress import show_fold_progress
from shiftfold.core.data.errors import InputError
from shiftfold.core.data.messages import spell_flag


@with_flags
def run_command(source: ShiftInput, printing: PrintOptions, options: FoldOptions) -> None:
    """Calculate a 3D ensemble from the shifts and any NOEs, RDCs or template, with a verdict on its reliability."""
    log = PrintingLog()
    try:
        with show_fold_progress() as on_progress:
            result = fold(source, options, on_progress=on_progress, log=log)
    except InputError as error:
        if printing.json:
            _print_error_document(source, error)
        raise

    from shiftfold.adapters.writers.folding.files import render_result

    print_result(render_result(result), printing, log)


def _print_error_document(source: str, error: InputError) -> None:
    from shiftfold.adapters.writers.folding import SCHEMA
    from shiftfold.adapters.writers.formats.result import build_error_result, serialise_json

    print(serialise_json(build_error_result(source, error.respell_options(spell_flag)) | {"schema": SCHEMA}), end="")
