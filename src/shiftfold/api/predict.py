"""The `predict` job, for chains (`predict`) and for batches of files (`predict_files`)."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, overload

from shiftfold.adapters.output.input_registry import PathName
from shiftfold.adapters.writers import DEFAULT_FORMATS, FORMATS, resolve_format_name
from shiftfold.api.outputs import JobLog, OutputOptions, declare_output_option
from shiftfold.core.data.declarations import OUTPUT_GROUP, build_options, declare_option, option_group, options_class
from shiftfold.core.data.errors import InputError, UsageError
from shiftfold.core.data.options import Options, ReadOptions

if TYPE_CHECKING:
    from shiftfold.api.inputs import TableInput
    from shiftfold.api.results.prediction import Prediction
    from shiftfold.core.methods import SequenceFeatures

_FORMATS_HELP = f"What to write, in place of the default set; repeat it or use commas. Any of {', '.join(FORMATS)}."


@options_class
class PredictOptions(OutputOptions):
    """The options of `predict` and `predict_files`."""

    output: Path | None = declare_output_option(None, "Write files into this directory.")
    formats: tuple[str, ...] = declare_option(
        (), _FORMATS_HELP, OUTPUT_GROUP, parser=resolve_format_name, is_repeatable=True
    )
    resume: bool = declare_option(False, "Finish a batch that was begun in the output directory.", OUTPUT_GROUP)
    jobs: int | None = declare_option(
        None, "Processes; else one a core.", OUTPUT_GROUP, limits=(1, None), short_flag="-j"
    )
    reading: ReadOptions = option_group(ReadOptions)
    prediction: Options = option_group(Options)

    def __post_init__(self) -> None:
        if (self.formats or self.resume) and not self.output:
            raise UsageError("bad_option", t"{'formats':option} and {'resume':option} need {'output':option}")

    def list_formats(self, is_batch: bool) -> tuple[str, ...]:
        """Return the keys in `FORMATS` to write. A batch always has JSON, which a resumed run prints again."""
        names = [*map(resolve_format_name, self.formats or DEFAULT_FORMATS), *(["json"] if is_batch else [])]
        return tuple(dict.fromkeys(names))


type _BaseOptions = PredictOptions | Options | ReadOptions | None


class FileResult(NamedTuple):
    source: str
    predictions: list[Prediction]  # one for each list and chain; empty after an error, or if they were written
    error: InputError | None = None
    output_directory: Path | None = None  # where its files are, in a batch with `output`


@overload
def predict(
    table: TableInput,
    options: _BaseOptions = None,
    *,
    knowledge: SequenceFeatures | None = None,
    log: JobLog | None = None,
    **keywords: Any,
) -> Prediction: ...


@overload
def predict(
    table: Iterable[TableInput],
    options: _BaseOptions = None,
    *,
    knowledge: SequenceFeatures | None = None,
    log: JobLog | None = None,
    **keywords: Any,
) -> list[Prediction]: ...


def predict(
    table: TableInput | Iterable[TableInput],
    options: _BaseOptions = None,
    *,
    knowledge: SequenceFeatures | None = None,
    log: JobLog | None = None,
    **keywords: Any,
) -> Prediction | list[Prediction]:
    """Check and correct one chain's shifts, then predict its structure.

    The chain is a `ShiftTable`, or the path of a file that holds one. A list of those gives a list of predictions.
    The keywords are those of `PredictOptions`, as in `predict(table, method="csi", ph=5.5, output="results")`.
    `knowledge` gives sequence features as arrays, in place of the files that the options name.
    """
    from shiftfold.api import inputs

    options = build_options(PredictOptions, options, **keywords)
    if options.resume or options.jobs:
        raise UsageError("bad_option", t"{'resume':option} and {'jobs':option} are options of predict_files")
    items = inputs.list_inputs(table)
    with inputs.protect_inputs(options, items):
        tables = [inputs.require_one_chain(inputs.load_tables([item], options.reading), item) for item in items]
        predictions = [inputs.predict_table(item, options.prediction, knowledge) for item in tables]
        if options.output:
            from shiftfold.api.batch import write_predictions

            write_predictions(tables, predictions, options.output, options, log or JobLog())
    return predictions if inputs.is_collection(table) else predictions[0]


def predict_files(
    paths: PathName | Iterable[PathName], options: _BaseOptions = None, *, log: JobLog | None = None, **keywords: Any
) -> Iterator[FileResult]:
    """Predict files, or directories of them, on `jobs` processes. Results come in input order.

    A file that cannot be used gives a result with its `error`, and the others go on. The keywords are those of
    `PredictOptions`. With `output`, the whole batch is written before this returns, and no prediction is kept.
    """
    from shiftfold.api.inputs import list_inputs

    options = build_options(PredictOptions, options, **keywords)
    results = _generate_results(list(map(os.fspath, list_inputs(paths))), options, log or JobLog())
    return iter(list(results)) if options.output else results


def _generate_results(paths: list[str], options: PredictOptions, log: JobLog) -> Iterator[FileResult]:
    from shiftfold.api.batch import Worker, open_batch

    with open_batch(paths, Worker(options, keeps_predictions=not options.output), log) as batch:
        for outcome in batch.outcomes:
            yield FileResult(outcome.source, outcome.predictions, outcome.error, outcome.output_directory)
