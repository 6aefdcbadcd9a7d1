"""Loading a job's inputs, each of which may be a path, a table or a prediction."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeGuard

from shiftfold.adapters.output.input_registry import PathName, register_inputs, track_inputs
from shiftfold.api.results import copy_as_subclass
from shiftfold.api.results.prediction import Prediction
from shiftfold.core.analysis.restraints import check_selections
from shiftfold.core.data import prediction as core
from shiftfold.core.data.declarations import list_input_paths
from shiftfold.core.data.errors import InputError
from shiftfold.core.data.options import Options, ReadOptions
from shiftfold.core.data.table import ShiftTable
from shiftfold.core.inference.model_weights import ModelWeights
from shiftfold.core.methods import SequenceFeatures
from shiftfold.core.methods.fusion import method as fusion
from shiftfold.core.preprocessing.pipeline import PreprocessedShifts, preprocess_shifts
from shiftfold.reading import read, read_molecules
from shiftfold.sequence_features import load_sequence_features
from shiftfold.writing import protect_source_files

type TableInput = PathName | ShiftTable
type PredictionInput = TableInput | core.Prediction


def is_collection(inputs: object) -> bool:
    is_frame = hasattr(inputs, "columns")  # iterating a DataFrame gives its headings
    return isinstance(inputs, Iterable) and not isinstance(inputs, str) and not is_frame


def list_inputs(inputs: Any) -> list[Any]:
    """Return a collection's items, or a list of the one input."""
    return list(inputs) if is_collection(inputs) else [inputs]


@contextmanager
def protect_inputs(options: Any, inputs: Sequence[object]) -> Iterator[None]:
    """Within this context, no output replaces a file that `options` or `inputs` name, or that is read."""
    with track_inputs():
        if options.output:
            register_inputs([*list_input_paths(options), *filter(_is_path, inputs)])
            protect_source_files(item for item in inputs if isinstance(item, ShiftTable | core.Prediction))
        yield


def check_inputs(inputs: Sequence[object], reading: ReadOptions, accepted_type: Any = ShiftTable) -> None:
    """Raise unless each input is a path or of `accepted_type`, and `reading` has a path to apply to."""
    for item in inputs:
        if not _is_path(item) and not isinstance(item, accepted_type):
            message = f"this function cannot take a {type(item).__name__}; give a path, or what shiftfold.read returns"
            raise InputError("bad_option", message)
    if inputs and reading != ReadOptions() and not any(map(_is_path, inputs)):
        raise InputError("bad_option", "this table has been read already; give the options for reading to read()")


def load_tables(inputs: Sequence[TableInput], reading: ReadOptions) -> list[ShiftTable]:
    """Return the tables, with each path replaced by all its lists and chains."""
    check_inputs(inputs, reading)
    return [table for item in inputs for table in ([item] if isinstance(item, ShiftTable) else read(item, reading))]


def load_chains(inputs: Sequence[PredictionInput], reading: ReadOptions) -> list[ShiftTable | core.Prediction]:
    """As `load_tables`, for a job that also takes predictions."""
    check_inputs(inputs, reading, ShiftTable | core.Prediction)
    if not inputs:
        raise InputError("no_shifts", "there is no prediction; give at least one path, table or prediction")
    chains: list[ShiftTable | core.Prediction] = []
    for item in inputs:
        chains += [item] if isinstance(item, ShiftTable | core.Prediction) else read(item, reading)
    return chains


def load_chains_or_sequences[Chain: ShiftTable | core.Prediction](
    inputs: Sequence[PathName | Chain], reading: ReadOptions
) -> tuple[list[Chain | ShiftTable], tuple[Path, ...]]:
    """As `load_chains`, but a path may be a restraint file: its chains are then tables without shifts.

    Return the chains, and the paths that are restraint files.
    """
    check_inputs(inputs, reading, ShiftTable | core.Prediction)
    if not inputs:
        raise InputError("no_shifts", "there is no input; give at least one path, table or prediction")
    chains: list[Chain | ShiftTable] = []
    restraint_paths = []
    for item in inputs:
        if not isinstance(item, str | os.PathLike):
            chains.append(item)
            continue
        try:
            chains += read(item, reading)
        except InputError as error:
            chains += _read_restraint_sequences(item, reading, error)
            restraint_paths.append(Path(item))
    return chains, tuple(restraint_paths)


def _read_restraint_sequences(path: PathName, reading: ReadOptions, shift_error: InputError) -> list[ShiftTable]:
    """Return the chains of `reading.sequence`, or else those that the file declares.

    Raise `shift_error`, the error from reading shifts, unless the file is plainly one of restraints.
    """
    from shiftfold.adapters.readers.assembly.chains import build_sequence_tables
    from shiftfold.adapters.readers.content import read_file
    from shiftfold.adapters.readers.restraints import is_restraint_file, parse_restraints
    from shiftfold.adapters.writers.restraints.documents import create_chain_table

    source = os.fspath(path)
    if not os.path.isfile(path) or not is_restraint_file(content := read_file(path), source, shift_error.code):
        raise shift_error
    if reading.sequence:
        tables = build_sequence_tables(read_molecules(reading.sequence), source, reading)
    else:
        chains = parse_restraints([(source, content)], []).chains
        tables = [
            create_chain_table(chain) for chain in chains if chain.table_chain and reading.chain in (None, chain.name)
        ]
    if not tables:
        raise shift_error
    return [replace(table, source=source) for table in tables]


def load_predictions(
    inputs: Sequence[PredictionInput], reading: ReadOptions, options: Options
) -> list[core.Prediction]:
    return [ensure_prediction(chain, options) for chain in load_chains(inputs, reading)]


def require_one_chain[Chain](chains: Sequence[Chain], source: object) -> Chain:
    """Return the only chain of the path `source`."""
    if len(chains) > 1:
        remedy = t"choose one with {'chain':option} or {'list_name':option}, or give read(path) to use them all"
        raise InputError("several_chains", t"it holds {len(chains)} lists or chains; {remedy}", str(source))
    return chains[0]


def ensure_prediction(
    chain: ShiftTable | core.Prediction, options: Options, knowledge: SequenceFeatures | None = None
) -> core.Prediction:
    """Predict a table. Return a prediction unchanged, unless `options` would have changed it."""
    if isinstance(chain, ShiftTable):
        return predict_table(chain, options, knowledge)
    if options not in (chain.options, Options()):
        raise InputError("bad_option", "this is a prediction already; give the options for predicting to predict()")
    return chain


def predict_table(table: ShiftTable, options: Options, knowledge: SequenceFeatures | None = None) -> Prediction:
    knowledge = knowledge or load_sequence_features(table, options)
    model = ModelWeights.from_directory(options.model)
    prediction = _import_method(options.method)(preprocess_shifts(table, options, model), knowledge, options, model)
    notes = (*prediction.notes, *knowledge.notes, *check_selections(table, options))
    return copy_as_subclass(replace(prediction, notes=notes, options=options), Prediction)


def _import_method(
    name: str,
) -> Callable[[PreprocessedShifts, SequenceFeatures, Options, ModelWeights], core.Prediction]:
    if name == "fusion":
        return fusion.predict_fusion
    # The published methods take as long to import as a protein takes to predict.
    from shiftfold.core.methods import csi, psicsi
    from shiftfold.core.methods.pci import method as pci

    return {"psicsi": psicsi.predict_psicsi, "csi": csi.predict_csi, "pci": pci.predict_pci}[name]


def _is_path(item: object) -> TypeGuard[PathName]:
    return isinstance(item, str | os.PathLike)
