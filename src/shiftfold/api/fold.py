"""The `fold` job: a 3D ensemble from the shifts and any other data."""

from collections.abc import Iterable, Sequence
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

from shiftfold.api.noesy import NoesyInput, NoesyOptions, load_peak_lists
from shiftfold.api.outputs import JobLog, OutputOptions, declare_output_option
from shiftfold.api.restraints import RestraintOptions
from shiftfold.core.data.declarations import (
    OUTPUT_GROUP,
    REQUIRED,
    build_options,
    declare_option,
    option_group,
    options_class,
)
from shiftfold.core.data.errors import InputError, UsageError
from shiftfold.core.data.options import Options, ReadOptions

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from shiftfold.adapters.readers.streaming import ModelSource
    from shiftfold.api.fold_system import FoldSystem
    from shiftfold.api.inputs import PredictionInput
    from shiftfold.api.restraints import RestraintInput
    from shiftfold.api.results.fold import Fold
    from shiftfold.core.data.ensemble import Ensemble
    from shiftfold.core.data.peaks import PeakList
    from shiftfold.core.data.prediction import Prediction
    from shiftfold.core.data.table import ShiftTable
    from shiftfold.core.folding.tasks import ProgressCallback

FOLD_GROUP = "Structure calculation"
FILE_NAMES = ("ensemble.cif", "ensemble.pdb", "report.html", "fold.json", "fold.tsv", "fold.nef", "fold.svg")
WRITING_STEP = "writing the files"  # the last step that `on_progress` is called with, if there is an `output`

_MAX_MODEL_COUNT = 200


@options_class
class FoldOptions(OutputOptions):
    """The options of `fold`."""

    output: Path | None = declare_output_option(None, "The directory for the results.", command_default=REQUIRED)
    jobs: int | None = declare_option(
        None, "Threads; else one a core. The result is the same.", OUTPUT_GROUP, limits=(1, None), short_flag="-j"
    )
    models: int = declare_option(20, "The number of models in the ensemble.", FOLD_GROUP, limits=(1, _MAX_MODEL_COUNT))
    seed: int = declare_option(0, "The same seed and data give the same models.", FOLD_GROUP, limits=(0, 2**32 - 1))
    copies: int | None = declare_option(
        None, "1 for a monomer, 2 for a homodimer; else as declared.", FOLD_GROUP, limits=(1, 2)
    )
    template: Path | None = declare_option(
        None,
        "A PDB or mmCIF file, such as an AlphaFold model, as a prior.",
        FOLD_GROUP,
        is_uploadable=True,
    )
    restraint_input: RestraintOptions = option_group(RestraintOptions)
    noesy_input: NoesyOptions = option_group(NoesyOptions)
    reading: ReadOptions = option_group(ReadOptions)
    prediction: Options = option_group(Options)

    def __post_init__(self) -> None:
        if self.prediction.method != "fusion":
            raise UsageError("bad_option", t"folding needs {'method':option} fusion, got {self.prediction.method}")


def fold(
    source: PredictionInput | Iterable[PredictionInput],
    options: FoldOptions | Options | ReadOptions | None = None,
    *,
    restraints: RestraintInput = None,
    noesy: NoesyInput = None,
    template: ModelSource | None = None,
    on_progress: ProgressCallback | None = None,
    log: JobLog | None = None,
    **keywords: Any,
) -> Fold:
    """Calculate the structure of one chain or of its homodimer, from a path, a table or a prediction.

    The keywords are those of `FoldOptions`. `restraints` are paths or a `RestraintSet`. `on_progress` is called in the
    caller's thread with a step's description and the completed fraction; if it raises, nothing is written.
    """
    from shiftfold.adapters.readers.structure import read_ensemble
    from shiftfold.adapters.writers.identifiers import get_table
    from shiftfold.api import inputs
    from shiftfold.api.fold_system import define_system

    options, log = build_options(FoldOptions, options, **keywords), log or JobLog()
    on_progress = on_progress or _ignore_progress
    items, template = inputs.list_inputs(source), template or options.template
    with inputs.protect_inputs(options, items):
        chains, restraint_paths = inputs.load_chains_or_sequences(items, options.reading)
        system = define_system(chains, options.copies, options.restraint_input.add_paths(restraint_paths), restraints)
        peak_lists, peak_notes = load_peak_lists(get_table(system.chain), options.noesy_input, system.restraints, noesy)
        system = system._replace(notes=(*system.notes, *peak_notes))
        template_ensemble = read_ensemble(template) if template else None
        if options.output:
            _check_output_directory(options.output, _list_file_names(peak_lists), options.overwrite)
        on_progress("predicting angles", 0.0)
        result = _calculate_fold(system, peak_lists, template_ensemble, options, on_progress)
        if options.output:
            _write_files(result, options.output, options, on_progress, log)
    return result


def _ignore_progress(_description: str, _fraction: float) -> None:
    pass


def _list_file_names(peak_lists: Sequence[PeakList]) -> list[str]:
    if not peak_lists:
        return list(FILE_NAMES)
    from shiftfold.adapters.writers.noesy.files import list_file_names

    return [*FILE_NAMES, *list_file_names(peak_lists)]


def _check_output_directory(directory: Path, file_names: Sequence[str], overwrite: bool) -> None:
    """Raise now what would otherwise be raised after the calculation. Taking the lock tests that it is writable."""
    from shiftfold.adapters.output.directory import check_name_conflicts, load_manifest, lock_directory

    if directory.exists() and not directory.is_dir():
        raise InputError("unwritable", t"this is a file, and {'output':option} must be a directory", str(directory))
    with lock_directory(directory):
        check_name_conflicts(directory, file_names, load_manifest(directory), "any" if overwrite else "none")
        for path in (directory / name for name in file_names):
            if path.is_dir():
                raise InputError("unwritable", "this is a directory, and a result has its name; move it", str(path))


def _calculate_fold(
    system: FoldSystem,
    peak_lists: Sequence[PeakList],
    template: Ensemble | None,
    options: FoldOptions,
    on_progress: ProgressCallback,
) -> Fold:
    from shiftfold.api.results.fold import Fold
    from shiftfold.core.folding.calculation import calculate_structure
    from shiftfold.core.folding.inputs import FoldingInputs
    from shiftfold.core.folding.tasks import TaskRunner
    from shiftfold.core.inference.model_weights import ModelWeights

    prediction, contacts = predict_with_contacts(system.chain, options.prediction)
    weights = ModelWeights.from_directory(prediction.options.model)
    folding_inputs = FoldingInputs(prediction, system.restraints, system.chain_names, contacts, template, weights)
    runner, input_restraints, noesy = TaskRunner(options.seed, options.jobs, on_progress), system.restraints, None
    if peak_lists:
        from shiftfold.core.folding.noesy.cycles import calculate_noesy_structure

        noesy = calculate_noesy_structure(folding_inputs, peak_lists, options.models, runner)
        result, input_restraints = noesy.fold, noesy.restraints
    else:
        result = calculate_structure(folding_inputs, options.models, runner)
    values = {field.name: getattr(result, field.name) for field in fields(result)}
    values["notes"] = (*system.notes, *result.notes)
    return Fold(
        **values,
        input_restraints=input_restraints,
        noesy=noesy,
        seed=options.seed,
        template_source=template.source if template else None,
        language_model_name=_get_language_model_name(prediction.options),
    )


def _get_language_model_name(options: Options) -> str | None:
    from shiftfold.core.methods.fusion.language_model import DEFAULT_MODEL

    return options.language_model_path or (DEFAULT_MODEL if options.language_model else None)


def predict_with_contacts(
    chain: ShiftTable | Prediction, options: Options
) -> tuple[Prediction, NDArray[np.float32] | None]:
    """Return the prediction, and the language model's contact probabilities if the prediction uses that model."""
    from shiftfold.adapters.model_files import register_model_files
    from shiftfold.api.inputs import ensure_prediction
    from shiftfold.core.data.table import ShiftTable
    from shiftfold.core.methods.fusion.language_model_contacts import embed_with_contacts, predict_contact_probabilities
    from shiftfold.sequence_features import load_sequence_features

    if not isinstance(chain, ShiftTable):
        prediction = ensure_prediction(chain, options)
        name = _get_language_model_name(prediction.options)
        return prediction, predict_contact_probabilities(prediction.table.sequence, name) if name else None
    name = _get_language_model_name(options)
    register_model_files(options)
    embedding, contacts = embed_with_contacts(chain.sequence, name) if name else (None, None)
    return ensure_prediction(chain, options, load_sequence_features(chain, options, embedding=embedding)), contacts


def _write_files(
    result: Fold, directory: Path, options: FoldOptions, on_progress: ProgressCallback, log: JobLog
) -> None:
    from shiftfold.adapters.output.directory import write_directory
    from shiftfold.adapters.output.provenance import Provenance

    on_progress("drawing the report", 1.0)
    files = result.render_files()
    on_progress(WRITING_STEP, 1.0)
    log.add_notes(write_directory(directory, files, Provenance("fold"), overwrite=options.overwrite))
    log.paths += [directory / name for name in dict.fromkeys([*FILE_NAMES, *files])]
