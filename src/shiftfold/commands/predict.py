"""`shiftfold predict`."""

import os
import sys
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from shiftfold.api.predict import PredictOptions
from shiftfold.commands.flags import with_flags
from shiftfold.commands.messages import PrintingLog, print_error, print_status
from shiftfold.core.data.declarations import OUTPUT_GROUP
from shiftfold.core.data.messages import spell_flag

if TYPE_CHECKING:
    from shiftfold.api.batch import Outcome, Worker

_INPUTS_HELP = "Shift files, FASTA files, directories of them, or - for standard input."
_JSON_FLAG = typer.Option("--json", help="Print one line of JSON for each input.", rich_help_panel=OUTPUT_GROUP)


@with_flags
def run_command(
    inputs: Annotated[list[str], typer.Argument(metavar="INPUT...", help=_INPUTS_HELP)],
    options: PredictOptions,
    as_json: Annotated[bool, _JSON_FLAG] = False,
) -> None:
    """Predict secondary structure, backbone angles and flexibility."""
    from shiftfold.api.batch import Worker, predict_single_file
    from shiftfold.commands.summary import render_terminal_summary

    is_batch = options.resume or len(inputs) > 1 or os.path.isdir(inputs[0])
    worker = Worker(
        options, renders_json=as_json, render_text=None if is_batch and options.output else render_terminal_summary
    )
    if is_batch:
        predicted_count, input_count = _run_batch(inputs, worker)
    else:
        outcome = predict_single_file(inputs[0], worker, PrintingLog())
        _print_outcome(outcome, as_json)
        predicted_count, input_count = int(outcome.error is None), 1
    if options.output and predicted_count:
        print_status(f"the results are in {options.output}")
    raise typer.Exit(0 if predicted_count == input_count else 1)


def _run_batch(inputs: list[str], worker: Worker) -> tuple[int, int]:
    """Print every outcome in order, and then the summary. Return the counts of predicted inputs and of all inputs."""
    from shiftfold.adapters.writers.batch_summary import format_summary_table
    from shiftfold.api.batch import open_batch

    rows, predicted_count = [], 0
    with open_batch(inputs, worker, PrintingLog()) as (input_count, outcomes):
        is_printing_results = sys.stdout.isatty() and (worker.renders_json or worker.render_text)
        if sys.stderr.isatty() and not is_printing_results:
            outcomes = _track_progress(outcomes, input_count)
        for outcome in outcomes:
            _print_outcome(outcome, worker.renders_json)
            rows += outcome.summary_rows
            predicted_count += outcome.error is None
    if not worker.renders_json:
        typer.echo(format_summary_table(rows), nl=False)
    print_status(f"{predicted_count} of {input_count} inputs predicted")
    return predicted_count, input_count


def _print_outcome(outcome: Outcome, as_json: bool) -> None:
    from shiftfold.adapters.writers.formats.result import build_error_result, serialise_json

    typer.echo(outcome.text, nl=False)
    if outcome.error:
        if as_json:
            typer.echo(
                serialise_json(build_error_result(outcome.source, outcome.error.respell_options(spell_flag))), nl=False
            )
        print_error(outcome.error)


def _track_progress(outcomes: Iterable[Outcome], total: int) -> Iterator[Outcome]:
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    console = Console(stderr=True, soft_wrap=True)
    with Progress(*columns, console=console, transient=True, redirect_stdout=False) as progress:
        yield from progress.track(outcomes, total, description="predicting")
