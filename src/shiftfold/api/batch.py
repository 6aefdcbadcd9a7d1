"""Predicting one input file or thousands, and writing the results."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from shiftfold.adapters.output.atomic_writes import to_bytes
from shiftfold.adapters.output.input_registry import register_inputs, track_inputs
from shiftfold.adapters.workers import choose_worker_count, map_in_order
from shiftfold.adapters.writers.batch_summary import Rows, format_error_row, format_prediction_row
from shiftfold.adapters.writers.formats import result
from shiftfold.api.inputs import predict_table, protect_inputs
from shiftfold.api.outputs import JobLog
from shiftfold.api.results.prediction import Prediction
from shiftfold.core.data.errors import InputError, to_source_error
from shiftfold.core.data.table import ShiftTable
from shiftfold.reading import expand_inputs, read
from shiftfold.writing import export

if TYPE_CHECKING:  # the code for directories is imported only when there is an output
    from shiftfold.adapters.output.provenance import Provenance
    from shiftfold.api.predict import PredictOptions
    from shiftfold.api.results_directory import BatchDirectory


@dataclass(frozen=True)
class Outcome:
    """The result of one input."""

    source: str
    summary_rows: Rows
    error: InputError | None = None
    text: str = ""  # for standard output
    predictions: list[Prediction] = field(default_factory=list)
    output_directory: Path | None = None
    files: Mapping[str, bytes] = field(default_factory=dict)
    origin: Provenance | None = None  # None if there is nothing to write
    input_paths: tuple[str, ...] = ()  # read in a worker process, so the parent has to register them

    @classmethod
    def from_exception(cls, source: str, exception: Exception) -> Outcome:
        error = to_source_error(source, exception)
        return cls(source, [format_error_row(source, error)], error)


@dataclass(frozen=True)
class Worker:
    """Computes the outcome of each input. It is sent to the worker processes, which write no file."""

    options: PredictOptions
    is_batch: bool = True
    keeps_predictions: bool = False
    renders_json: bool = False  # an outcome's text is the result as a line of JSON
    render_text: Callable[[Sequence[Prediction]], str] | None = None  # otherwise it is this function's
    settings: object = None  # for the manifest: all that the files depend on besides the shifts

    def __call__(self, task: tuple[str, Path | None]) -> Outcome:
        source, output_directory = task
        with track_inputs() as input_paths:
            try:
                outcome = self._predict_file(source, output_directory)
            except Exception as exception:  # not even a bug that one file triggers may stop the batch
                outcome = Outcome.from_exception(source, exception)
        return replace(outcome, input_paths=tuple(input_paths.values()))

    def _predict_file(self, source: str, output_directory: Path | None) -> Outcome:
        tables = read(source, self.options.reading)
        origin = None
        if output_directory:
            from shiftfold.adapters.output.provenance import Provenance
            from shiftfold.api.results_directory import load_current_result

            origin = Provenance.from_tables("predict", tables, self.settings)
            if self.options.resume and (stored := load_current_result(output_directory, origin)):
                json_line, rows = stored
                return Outcome(
                    source, rows, text=json_line if self.renders_json else "", output_directory=output_directory
                )
        predictions = [predict_table(table, self.options.prediction) for table in tables]
        render_text = result.render_json if self.renders_json else self.render_text
        return Outcome(
            source,
            list(map(format_prediction_row, predictions)),
            files=_encode_exports(predictions, self.options.list_formats(self.is_batch)) if origin else {},
            text=render_text(predictions) if render_text else "",
            predictions=predictions if self.keeps_predictions else [],
            output_directory=output_directory,
            origin=origin,
        )


class Batch(NamedTuple):
    input_count: int
    outcomes: Iterator[Outcome]  # in input order; each is written before it is yielded


def write_predictions(
    tables: Sequence[ShiftTable],
    predictions: Sequence[Prediction],
    directory: Path,
    options: PredictOptions,
    log: JobLog,
) -> None:
    """Write the predictions' files into `directory` itself, as for a single input."""
    from shiftfold.adapters.output.provenance import Provenance, hash_options
    from shiftfold.api.results_directory import write_single_result

    files = _encode_exports(predictions, options.list_formats(is_batch=False))
    origin = Provenance.from_tables("predict", tables, hash_options(options.prediction))
    write_single_result(directory, files, origin, options.overwrite, log)


def predict_single_file(source: str, worker: Worker, log: JobLog) -> Outcome:
    """Predict one input, and write its files into the output directory itself."""
    options = worker.options
    worker = replace(worker, is_batch=False)
    if not options.output:
        return worker((source, None))
    from shiftfold.adapters.output.provenance import hash_options
    from shiftfold.api.results_directory import write_single_result

    with protect_inputs(options, [source]):
        outcome = replace(worker, settings=hash_options(options.prediction))((source, options.output))
        if outcome.origin:
            write_single_result(options.output, outcome.files, outcome.origin, options.overwrite, log)
    return outcome


@contextmanager
def open_batch(paths: Iterable[str], worker: Worker, log: JobLog) -> Iterator[Batch]:
    """Start the worker processes on files and directories. With an output, each input gets a subdirectory."""
    options, sources = worker.options, expand_inputs(paths)
    if not options.output:
        tasks = [(source, None) for source in sources]
        with map_in_order(worker, tasks, choose_worker_count(sources, options.prediction, options.jobs)) as outcomes:
            yield Batch(len(sources), outcomes)
        return
    from shiftfold.adapters.output.provenance import hash_options
    from shiftfold.api.results_directory import BatchDirectory

    directory = BatchDirectory(options.output, options, log)
    sources = directory.exclude_own_summary(sources)
    with protect_inputs(options, sources), directory:
        worker = replace(worker, settings=[hash_options(options.prediction), options.list_formats(is_batch=True)])
        output_tasks = list(zip(sources, directory.open_for_inputs(sources), strict=True))
        try:
            with map_in_order(
                worker, output_tasks, choose_worker_count(sources, options.prediction, options.jobs)
            ) as outcomes:
                yield Batch(len(sources), _write_outcomes(outcomes, output_tasks, directory))
        except KeyboardInterrupt, OSError, InputError:
            if directory.has_settings:
                log.add_notes(["the batch stopped early; the files written so far are whole, and --resume finishes it"])
            raise


def _write_outcomes(
    outcomes: Iterable[Outcome], tasks: Sequence[tuple[str, Path]], directory: BatchDirectory
) -> Iterator[Outcome]:
    """Write each outcome's files, and at the end the summary."""
    rows, predicted_count = [], 0
    for outcome, (_source, subdirectory) in zip(outcomes, tasks, strict=True):
        outcome = _write_outcome(outcome, subdirectory, directory)
        rows += outcome.summary_rows
        predicted_count += outcome.error is None
        yield outcome
    directory.write_summary(rows, predicted_count, len(tasks))


def _write_outcome(outcome: Outcome, subdirectory: Path, directory: BatchDirectory) -> Outcome:
    """Return the outcome once its files are written, or an error if they would replace other files."""
    register_inputs(outcome.input_paths)
    if outcome.origin:
        try:
            directory.write_result(subdirectory, outcome.source, outcome.files, outcome.origin, outcome.summary_rows)
        except InputError as error:
            if error.code == "unwritable":
                raise
            return Outcome.from_exception(outcome.source, error)
    elif outcome.error:
        directory.report_kept_results(subdirectory)
    return outcome


def _encode_exports(predictions: Sequence[Prediction], formats: Iterable[str]) -> dict[str, bytes]:
    """Each text is released once it is encoded: a long chain's files are a third of the memory."""
    texts = export(predictions, formats)
    return {name: to_bytes(texts.pop(name)) for name in list(texts)}
