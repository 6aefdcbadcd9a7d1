"""The `rank` job: models, sorted by their fit to the shifts and restraints."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from shiftfold.api.noesy import NoesyInput, NoesyOptions, build_peak_scorer, list_noesy_files
from shiftfold.api.outputs import JobLog, ResultOutputOptions, declare_output_option, write_rendered_result
from shiftfold.api.restraints import RestraintInput, RestraintOptions, load_restraints_by_table
from shiftfold.core.data.declarations import build_options, declare_option, option_group, options_class
from shiftfold.core.data.errors import InputError
from shiftfold.core.data.messages import render_message
from shiftfold.core.data.options import ENSEMBLE_SIZE, Options, ReadOptions

if TYPE_CHECKING:
    from shiftfold.adapters.readers.streaming import ModelSource
    from shiftfold.api.inputs import PredictionInput
    from shiftfold.api.results.ranking import Ranking
    from shiftfold.core.data.prediction import Prediction
    from shiftfold.core.data.restraints import RestraintSet

MODELS_GROUP = "Models to rank"

_OUTPUT_HELP = (
    "A directory for the table, the plot and the best models; or one .tsv, .json, .pdb, .svg, .png or .pdf file. "
    "May be repeated."
)


@options_class
class RankOptions(ResultOutputOptions):
    """The options of `rank`."""

    output: tuple[Path, ...] = declare_output_option((), _OUTPUT_HELP)
    structure_chain: str | None = declare_option(
        None, "The models' chain; else the best match.", MODELS_GROUP, label="Models' chain"
    )
    best: int = declare_option(
        ENSEMBLE_SIZE, "How many of the best models are written.", MODELS_GROUP, limits=(1, None)
    )
    restraint_input: RestraintOptions = option_group(RestraintOptions)
    noesy_input: NoesyOptions = option_group(NoesyOptions)
    reading: ReadOptions = option_group(ReadOptions)
    prediction: Options = option_group(Options)


def rank(
    prediction: PredictionInput | Iterable[PredictionInput],
    models: ModelSource | Iterable[ModelSource],
    options: RankOptions | Options | ReadOptions | None = None,
    *,
    restraints: RestraintInput = None,
    noesy: NoesyInput = None,
    log: JobLog | None = None,
    **keywords: Any,
) -> Ranking:
    """Sort models by how well their backbone angles, cis bonds and chi1 fit a prediction, a table or a shift file.

    `models` is a path or several: PDB, mmCIF and Rosetta silent files, and directories of them. A model that cannot be
    ranked is listed in `refused`; if none can, the first error is raised. Of several chains, the one with the most
    shifts is used, among those of the models' protein. Distance restraints and RDCs count too: `restraints` is as in
    `load_restraints`. The other keywords are those of `RankOptions`.
    """
    from shiftfold.adapters.readers.streaming import ModelText
    from shiftfold.adapters.writers.ranking import render_result
    from shiftfold.api import inputs

    options = build_options(RankOptions, options, **keywords)
    items, noesy = inputs.list_inputs(prediction), list_noesy_files(noesy)
    sources = [models] if isinstance(models, str | PathLike | ModelText) else list(models)
    with inputs.protect_inputs(options, [*items, *sources]):
        input_chains, restraint_paths = inputs.load_chains_or_sequences(items, options.reading)
        predictions = [inputs.ensure_prediction(chain, options.prediction) for chain in input_chains]
        restraint_options = options.restraint_input.add_paths(restraint_paths)
        tables = [chain_prediction.table for chain_prediction in predictions]
        chains = zip(predictions, load_restraints_by_table(tables, restraint_options, restraints), strict=True)
        ranking = _rank_by_first_match(
            sorted(chains, key=lambda chain: -_count_shifts(chain[0])), sources, options, noesy
        )
        if options.output:
            write_rendered_result(render_result(ranking), "rank", options, log)
    return ranking


def _rank_by_first_match(
    chains: Sequence[tuple[Prediction, RestraintSet]],
    sources: Sequence[ModelSource],
    options: RankOptions,
    noesy: NoesyInput,
) -> Ranking:
    from shiftfold.adapters.readers.models import read_candidates
    from shiftfold.api.results import copy_as_subclass
    from shiftfold.api.results.ranking import Ranking
    from shiftfold.core.analysis.ranking import order
    from shiftfold.core.data.table import Note

    errors = []
    for prediction, restraints in chains:
        peak_scorer, peak_notes = build_peak_scorer(
            prediction.table, options.noesy_input, options.restraint_input, restraints, noesy
        )
        score_peaks = None
        if peak_scorer:
            from shiftfold.core.analysis.noesy.source_fit import score_peak_fits

            score_peaks = partial(score_peak_fits, peak_scorer, prediction)
        try:
            ranking = order.rank_models(
                prediction, read_candidates(sources), options.structure_chain, options.best, restraints, score_peaks
            )
        except InputError as error:
            errors.append(error)
            continue
        ranking = replace(ranking, notes=(*ranking.notes, *peak_notes))
        if len(chains) > 1:
            selection = f"ranked against list {prediction.table.list_name}, chain {prediction.table.chain}"
            message = t"{selection}, the fullest that matches; choose with {'list_name':option} and {'chain':option}"
            ranking = replace(ranking, notes=(*ranking.notes, Note("chosen_chain", render_message(message))))
        return copy_as_subclass(ranking, Ranking)
    raise errors[0]


def _count_shifts(prediction: Prediction) -> int:
    import numpy as np

    return int(np.count_nonzero(np.isfinite(prediction.table.ppm)))
