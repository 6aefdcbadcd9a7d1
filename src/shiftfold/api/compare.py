"""The `compare` job: shifts and restraints against a structure."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import groupby
from typing import TYPE_CHECKING, Any, overload

from shiftfold.adapters.writers.figures.options import FigureOptions
from shiftfold.api.noesy import NoesyInput, NoesyOptions, add_peaks, list_noesy_files
from shiftfold.api.outputs import JobLog, ResultOutputOptions, write_rendered_result
from shiftfold.api.restraints import RestraintInput, RestraintOptions, load_restraints_by_table
from shiftfold.core.data.declarations import build_options, declare_option, option_group, options_class
from shiftfold.core.data.errors import InputError
from shiftfold.core.data.messages import render_message
from shiftfold.core.data.options import Options, ReadOptions

if TYPE_CHECKING:
    from shiftfold.adapters.readers.streaming import ModelSource
    from shiftfold.api.inputs import PredictionInput
    from shiftfold.api.results.comparison import Comparison
    from shiftfold.core.data.prediction import Prediction
    from shiftfold.core.data.table import ShiftTable

STRUCTURE_GROUP = "Structure to compare"

_PLDDT_LABELS = {"": "Judged from the file", "true": "Hold pLDDT", "false": "Do not hold pLDDT"}


@options_class
class CompareOptions(ResultOutputOptions):
    """The options of `compare`."""

    structure_chain: str | None = declare_option(None, "The structure's chain; else the best match.", STRUCTURE_GROUP)
    plddt: bool | None = declare_option(
        None,
        "Whether the B-factor column holds pLDDT; else judged from the file.",
        STRUCTURE_GROUP,
        label="B-factors",
        choice_labels=_PLDDT_LABELS,
    )
    figure: FigureOptions = option_group(FigureOptions)
    restraint_input: RestraintOptions = option_group(RestraintOptions)
    noesy_input: NoesyOptions = option_group(NoesyOptions)
    reading: ReadOptions = option_group(ReadOptions)
    prediction: Options = option_group(Options)


type _BaseOptions = CompareOptions | Options | ReadOptions | None


@overload
def compare(
    prediction: PredictionInput,
    path: ModelSource,
    options: _BaseOptions = None,
    *,
    restraints: RestraintInput = None,
    noesy: NoesyInput = None,
    log: JobLog | None = None,
    **keywords: Any,
) -> Comparison: ...


@overload
def compare(
    prediction: Iterable[PredictionInput],
    path: ModelSource,
    options: _BaseOptions = None,
    *,
    restraints: RestraintInput = None,
    noesy: NoesyInput = None,
    log: JobLog | None = None,
    **keywords: Any,
) -> list[Comparison]: ...


def compare(
    prediction: PredictionInput | Iterable[PredictionInput],
    path: ModelSource,
    options: _BaseOptions = None,
    *,
    restraints: RestraintInput = None,
    noesy: NoesyInput = None,
    log: JobLog | None = None,
    **keywords: Any,
) -> Comparison | list[Comparison]:
    """Compare a prediction with the PDB or mmCIF file at `path`: a structure, an ensemble or a predicted model.

    A table, or the path of a file with one chain, may stand for the prediction. A list gives a comparison for each of
    its chains that can be compared, with a note on the others. `restraints` is as in `load_restraints`, and the
    other keywords are those of `CompareOptions`.
    """
    from shiftfold.adapters.writers.comparison import render_result
    from shiftfold.api import inputs

    options = build_options(CompareOptions, options, **keywords)
    items, noesy = inputs.list_inputs(prediction), list_noesy_files(noesy)
    with inputs.protect_inputs(options, [*items, path]):
        chains, restraint_paths = inputs.load_chains_or_sequences(items, options.reading)
        options = replace(options, restraint_input=options.restraint_input.add_paths(restraint_paths))
        if not inputs.is_collection(prediction):
            inputs.require_one_chain(chains, prediction)
        comparisons = _compare_chains(chains, path, options, restraints, noesy)
        if options.output:
            write_rendered_result(render_result(comparisons, options.figure), "compare", options, log)
    return comparisons if inputs.is_collection(prediction) else comparisons[0]


def _compare_chains(
    chains: Sequence[ShiftTable | Prediction],
    path: ModelSource,
    options: CompareOptions,
    restraints: RestraintInput,
    noesy: NoesyInput,
) -> list[Comparison]:
    """The first comparison gets a note for each chain that fails. If all fail, the first error is raised."""
    from shiftfold.adapters.readers import structure
    from shiftfold.adapters.writers.identifiers import get_table
    from shiftfold.api.inputs import ensure_prediction
    from shiftfold.api.results import copy_as_subclass
    from shiftfold.api.results.comparison import Comparison
    from shiftfold.core.analysis import comparison
    from shiftfold.core.data.table import Note

    structure_chains = structure.read_chains(path, options.plddt)
    restraint_sets = load_restraints_by_table(list(map(get_table, chains)), options.restraint_input, restraints)
    results, errors, notes = [], [], []
    for chain, restraint_set in zip(chains, restraint_sets, strict=True):
        try:
            prediction = ensure_prediction(chain, options.prediction)
            result = comparison.compare_to_structure(
                prediction, structure_chains, options.structure_chain, bool(restraint_set)
            )
        except InputError as error:
            table = get_table(chain)
            message = t"list {table.list_name}, chain {table.chain} was not compared: {error.message}"
            errors.append(error)
            notes.append(Note(error.code, render_message(message)))
        else:
            results.append((copy_as_subclass(result, Comparison), restraint_set))
    if not results:
        raise errors[0]
    comparisons: list[Comparison] = []
    for _, group in groupby(results, key=lambda result: id(result[1])):
        system_comparisons, system_restraints = zip(*group, strict=True)
        for item in comparison.add_restraints(system_comparisons, system_restraints[0]):
            comparisons.append(
                add_peaks(item, options.noesy_input, options.restraint_input, system_restraints[0], noesy)
            )
    first, *others = comparisons
    return [replace(first, notes=(*first.notes, *notes)) if notes else first, *others]
