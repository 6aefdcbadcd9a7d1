"""The `plot` job: the figure for a paper."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from shiftfold.adapters.output.atomic_writes import write_files
from shiftfold.adapters.writers.figures.options import FIGURE_FORMATS, FigureFormat, FigureOptions
from shiftfold.api.outputs import JobLog, OutputOptions, declare_output_option
from shiftfold.core.data.declarations import REQUIRED, build_options, declare_option, option_group, options_class
from shiftfold.core.data.errors import InputError
from shiftfold.core.data.options import Options, ReadOptions

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from shiftfold.adapters.writers.figures.layout import Sheet
    from shiftfold.api.inputs import PredictionInput
    from shiftfold.core.analysis.comparison import Comparison
    from shiftfold.core.analysis.series.changes import Series

type Plottable = PredictionInput | Iterable[PredictionInput] | Mapping[str, PredictionInput] | Comparison | Series


def _get_image_format(path: Path) -> FigureFormat:
    for image_format in FIGURE_FORMATS:
        if path.suffix.lower() == f".{image_format}":
            return image_format
    raise InputError("bad_format", f"the name must end in .svg, .png or .pdf, got {path}")


@options_class
class PlotOptions(OutputOptions):
    """The options of `plot`."""

    output: tuple[Path, ...] = declare_output_option(
        (), "An .svg, .png or .pdf file. May be repeated.", parser=_get_image_format, command_default=REQUIRED
    )
    structure: Path | None = declare_option(None, "A PDB or mmCIF file, whose cartoon is drawn too.", "Figure")
    labels: tuple[str, ...] | None = declare_option(None, "A name for each overlaid list, as in free,bound.", "Figure")
    figure: FigureOptions = option_group(FigureOptions)
    reading: ReadOptions = option_group(ReadOptions)
    prediction: Options = option_group(Options)


def plot(
    prediction: Plottable,
    options: PlotOptions | Options | ReadOptions | None = None,
    *,
    log: JobLog | None = None,
    **keywords: Any,
) -> Figure:
    """Return the figure of a prediction, a comparison or a series, as a matplotlib `Figure` that pyplot does not hold.

    A table or a path may stand for a prediction. Several of one protein are overlaid, under `labels` or the keys of a
    dictionary. The keywords are those of `PlotOptions`. `residues` may be the first and the last, by your own numbers,
    and `limits` a dictionary by track, as in `{"CA": (-4, 4)}`.
    """
    return write_plot(prediction, build_options(PlotOptions, options, **keywords), log or JobLog()).build_figure()


def write_plot(subject: Plottable, options: PlotOptions, log: JobLog) -> Sheet:
    """Do all that `plot` does but build the `Figure` that it returns."""
    from shiftfold.api import inputs

    labels: Sequence[str] | None = options.labels or None
    if isinstance(subject, Mapping):
        subject, labels = subject.values(), labels or list(map(str, subject))
    items = inputs.list_inputs(subject)
    with inputs.protect_inputs(options, items):
        sheet = _lay_out_sheet(items, labels, options, log)
        files = {path: sheet.render_bytes(_get_image_format(path)) for path in options.output}
        write_files(files, overwrite=options.overwrite)
    log.paths += files
    return sheet


def _lay_out_sheet(items: Sequence[Any], labels: Sequence[str] | None, options: PlotOptions, log: JobLog) -> Sheet:
    from shiftfold.adapters.writers.figures import comparison, prediction, series
    from shiftfold.api.compare import compare
    from shiftfold.api.inputs import load_predictions
    from shiftfold.core.analysis.comparison import Comparison
    from shiftfold.core.analysis.series.changes import Series

    match items:
        case []:
            remedy = "give what shiftfold.predict, shiftfold.compare or shiftfold.series returns"
            raise InputError("bad_option", f"there is no prediction to plot; {remedy}")
        case [Series() | Comparison()] if labels or options.structure:
            raise InputError(
                "bad_option", t"{'labels':option} and {'structure':option} are for predictions; leave them out"
            )
        case [Series() as result]:
            return series.build_sheet(result, options.figure)
        case _ if all(isinstance(item, Comparison) for item in items):
            return comparison.build_sheet(items, options.figure)
    predictions = load_predictions(items, options.reading, options.prediction)
    if labels is not None and len(labels) != len(predictions):
        raise InputError("bad_option", f"{len(labels)} labels for {len(predictions)} predictions; give one for each")
    comparisons = compare(predictions, options.structure) if options.structure else []
    log.add_notes(dict.fromkeys(note for item in predictions for note in item.notes if not note.routine))
    return prediction.build_sheet(predictions, options.figure, labels, comparisons)
