"""The jobs that a request may ask for besides the prediction. The protocol, the service and the page offer each."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from shiftfold.adapters.writers.rendered_result import RenderedResult
from shiftfold.api.compare import CompareOptions, compare
from shiftfold.api.fold import FoldOptions, fold
from shiftfold.api.rank import RankOptions, rank
from shiftfold.api.series import SeriesOptions, series
from shiftfold.core.data.errors import InputError
from shiftfold.core.data.prediction import Prediction

if TYPE_CHECKING:
    from shiftfold.plugin.request import Request

MAX_REMOTE_MODEL_COUNT = 40  # the service runs one fold at a time


class RequestJob(NamedTuple):
    name: str  # the request's key for its options, the result's key, and the export's name
    title: str  # on the page
    options_type: type
    trigger_keys: tuple[str, ...]  # a request with any of these keys runs the job
    run: Callable[[Request, Sequence[Prediction]], RenderedResult]
    is_page_only: bool = False


def _run_series(request: Request, predictions: Sequence[Prediction]) -> RenderedResult:
    """Run the series, with the request's own shifts as its first points."""
    from shiftfold.adapters.writers.series.files import render_result

    tables = [prediction.table for prediction in predictions]
    for point in request.points:
        tables += request.read_attachment(point)
        request.check_size(tables)
    options = request.build_options(SeriesOptions)
    return render_result(series(tables, options, point_table_text=request.texts.get("point_table")), options.figure)


def _run_compare(request: Request, predictions: Sequence[Prediction]) -> RenderedResult:
    from shiftfold.adapters.writers.comparison import render_result
    from shiftfold.plugin.structures import load_structure_source

    source, options = load_structure_source(request), request.build_options(CompareOptions)
    comparisons = compare(predictions, source, options, restraints=request.restraint_files, noesy=request.noesy_files)
    return render_result(comparisons, options.figure)


def _run_rank(request: Request, predictions: Sequence[Prediction]) -> RenderedResult:
    from shiftfold.adapters.writers.ranking import render_result
    from shiftfold.plugin.structures import load_model_sources

    sources, options = load_model_sources(request), request.build_options(RankOptions)
    return render_result(
        rank(predictions, sources, options, restraints=request.restraint_files, noesy=request.noesy_files)
    )


def _run_fold(request: Request, predictions: Sequence[Prediction]) -> RenderedResult:
    from shiftfold.adapters.writers.folding.files import render_result
    from shiftfold.plugin.structures import load_template_source

    options = request.build_options(FoldOptions)
    if request.is_remote and options.models > MAX_REMOTE_MODEL_COUNT:
        message = t"the service folds at most {MAX_REMOTE_MODEL_COUNT} models; lower {'models':option}"
        raise InputError("too_large", message)
    result = fold(
        predictions,
        options,
        restraints=request.restraint_files,
        noesy=request.noesy_files,
        template=load_template_source(request),
        on_progress=request.on_progress,
    )
    return render_result(result)


STRUCTURE_KEYS = ("structure", "structure_text")
JOBS = (
    RequestJob("series", "The series", SeriesOptions, ("series",), _run_series),
    # The protocol has its own form of a comparison, in each chain's `structure`.
    RequestJob("compare", "Against the structure", CompareOptions, STRUCTURE_KEYS, _run_compare, is_page_only=True),
    RequestJob("ranking", "The models, best first", RankOptions, ("models",), _run_rank),
    RequestJob("fold", "The 3D structure", FoldOptions, ("fold", "template_text"), _run_fold),
)
PROTOCOL_JOBS = {job.name: job for job in JOBS if not job.is_page_only}
