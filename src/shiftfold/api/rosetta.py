"""The `rosetta` job: everything that fragment picking and folding read, for each chain."""

import os
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, Any

from shiftfold.adapters.output.atomic_writes import to_bytes
from shiftfold.adapters.output.input_registry import register_inputs
from shiftfold.api.outputs import JobLog, OutputOptions, declare_output_option
from shiftfold.api.restraints import RestraintInput, RestraintOptions, load_restraints_by_table
from shiftfold.core.data.declarations import (
    OUTPUT_GROUP,
    REQUIRED,
    build_options,
    declare_option,
    option_group,
    options_class,
)
from shiftfold.core.data.fragment_options import ROSETTA_GROUP, FragmentOptions
from shiftfold.core.data.options import Options, ReadOptions

if TYPE_CHECKING:
    from shiftfold.api.inputs import PredictionInput
    from shiftfold.core.data.prediction import Prediction
    from shiftfold.core.data.restraints import RestraintSet
    from shiftfold.core.data.table import ShiftTable
    from shiftfold.core.methods import SequenceFeatures


@options_class
class RosettaOptions(OutputOptions):
    """The options of `rosetta_kit`."""

    output: Path | None = declare_output_option(None, "The directory for the kit.", command_default=REQUIRED)
    jobs: int = declare_option(
        1,
        "Processes that pick fragments. The result is the same.",
        OUTPUT_GROUP,
        limits=(1, None),
        short_flag="-j",
        command_default=os.process_cpu_count() or 1,
    )
    rosetta: Path | None = declare_option(None, "Your Rosetta directory, for the paths in the flags.", ROSETTA_GROUP)
    vall: Path | None = declare_option(None, "The library for Rosetta's picker, if it is elsewhere.", ROSETTA_GROUP)
    checkpoint: Path | None = declare_option(None, "A Rosetta .checkpoint, for the profile score.", ROSETTA_GROUP)
    trim: bool = declare_option(False, "Remove ends that the shifts show to be flexible.", ROSETTA_GROUP)
    picking: FragmentOptions = option_group(FragmentOptions)
    restraint_input: RestraintOptions = option_group(RestraintOptions)
    reading: ReadOptions = option_group(ReadOptions)
    prediction: Options = option_group(Options)


def rosetta_kit(
    predictions: PredictionInput | Iterable[PredictionInput],
    options: RosettaOptions | Options | ReadOptions | None = None,
    *,
    knowledge: Sequence[SequenceFeatures] | None = None,
    restraints: RestraintInput = None,
    log: JobLog | None = None,
    **keywords: Any,
) -> dict[str, str]:
    """Return the kit's files by relative path, for predictions, tables or paths. Each of several has a subdirectory.

    The keywords are those of `RosettaOptions`. `knowledge` has each chain's sequence features: a profile switches on
    the profile score, and a PSIPRED prediction gets a quota pool. `log` gets the notes that go into README.txt.
    `restraints` is as in `load_restraints`.
    """
    from shiftfold.adapters.writers.identifiers import get_table
    from shiftfold.api import inputs
    from shiftfold.core.data.table import ShiftTable
    from shiftfold.core.methods import SequenceFeatures
    from shiftfold.sequence_features import load_sequence_features

    options, log = build_options(RosettaOptions, options, **keywords), log or JobLog()
    items = inputs.list_inputs(predictions)
    with inputs.protect_inputs(options, items):
        chains = inputs.load_chains(items, options.reading)
        knowledge = knowledge or [
            load_sequence_features(chain, options.prediction) if isinstance(chain, ShiftTable) else SequenceFeatures()
            for chain in chains
        ]
        pairs = zip(chains, knowledge, strict=True)
        chain_predictions = [inputs.ensure_prediction(chain, options.prediction, features) for chain, features in pairs]
        tables = list(map(get_table, chains))
        restraint_sets = load_restraints_by_table(tables, options.restraint_input, restraints)
        files, notes = _build_files(chain_predictions, knowledge, restraint_sets, options)
        if options.output:
            notes += _write_files(files, tables, options.output, options)
            log.paths += [options.output / name for name in files]
    log.add_notes(notes)
    return files


def _build_files(
    predictions: Sequence[Prediction],
    knowledge: Sequence[SequenceFeatures],
    restraint_sets: Sequence[RestraintSet],
    options: RosettaOptions,
) -> tuple[dict[str, str], list[str]]:
    """Return the files and the notes."""
    from shiftfold.adapters.rosetta.data_files import convert_to_frequencies
    from shiftfold.adapters.rosetta.inputs import ChainData, build_rosetta_inputs
    from shiftfold.adapters.rosetta.installation import Installation
    from shiftfold.adapters.rosetta.picking import check_fragment_count
    from shiftfold.adapters.writers.identifiers import build_directory_names
    from shiftfold.core.fragments.library import FILE_NAME, FragmentLibrary
    from shiftfold.sequence_features import read_checkpoint

    picking = options.picking
    installation = Installation.from_directory(options.rosetta, options.vall)
    tables = [prediction.table for prediction in predictions]
    check_fragment_count(tables, picking)
    if picking.library:
        register_inputs([picking.library / FILE_NAME])
    library = FragmentLibrary.from_directory(picking.library) if picking.fragments else None
    chain_counts = Counter((table.source, table.list_name) for table in tables)
    files: dict[str, str] = {}
    notes: list[str] = []
    chains = zip(build_directory_names(tables), predictions, knowledge, restraint_sets, strict=True)
    for subdirectory, prediction, features, restraints in chains:
        table = prediction.table
        profile = None if features.profile is None else convert_to_frequencies(features.profile)
        if options.checkpoint:
            profile = read_checkpoint(options.checkpoint, table)
        is_in_complex = table.copies > 1 or chain_counts[table.source, table.list_name] > 1
        chain = ChainData(prediction, profile, features.psipred, is_in_complex, restraints)
        kit = build_rosetta_inputs(chain, installation, options.trim, picking, library, options.jobs)
        files |= {str(PurePosixPath(subdirectory, name)): text for name, text in kit.files.items()}
        notes += [f"{subdirectory}: {note}" if subdirectory else note for note in kit.notes]
    return files, notes


def _write_files(
    files: dict[str, str], tables: Sequence[ShiftTable], directory: Path, options: RosettaOptions
) -> list[str]:
    """Return the notes. A long chain's fragments are most of the memory, so each file is held as text or as bytes."""
    from shiftfold.adapters.output.directory import write_directory
    from shiftfold.adapters.output.provenance import Provenance, hash_options

    origin = Provenance.from_tables("rosetta", tables, hash_options(options.prediction))
    encoded_files = {name: to_bytes(files.pop(name)) for name in list(files)}
    notes = write_directory(directory, encoded_files, origin, overwrite=options.overwrite)
    files |= {name: encoded_files.pop(name).decode() for name in list(encoded_files)}
    return notes
