"""The `gromacs` job: dihedral restraints in the atom numbers of a topology."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from shiftfold.adapters.output.input_registry import PathName
from shiftfold.api.outputs import JobLog, OutputOptions, declare_output_option
from shiftfold.core.data.declarations import build_options, declare_option, option_group, options_class
from shiftfold.core.data.errors import InputError
from shiftfold.core.data.options import Options, ReadOptions

if TYPE_CHECKING:
    from shiftfold.adapters.writers.formats.gromacs import RestraintFile
    from shiftfold.api.inputs import PredictionInput


@options_class
class GromacsOptions(OutputOptions):
    """The options of `gromacs_restraints`."""

    output: Path | None = declare_output_option(None, "The file to write.", command_default=Path("dihedrals.itp"))
    force_constant: float = declare_option(
        1000.0, "The force constant, in kJ/mol/rad^2.", "Restraints", limits=(0, 1e6)
    )
    reading: ReadOptions = option_group(ReadOptions)
    prediction: Options = option_group(Options)


def gromacs_restraints(
    predictions: PredictionInput | Iterable[PredictionInput],
    topology: PathName,
    options: GromacsOptions | Options | ReadOptions | None = None,
    *,
    log: JobLog | None = None,
    **keywords: Any,
) -> list[RestraintFile]:
    """Return the text of an `.itp` file for each of the topology's molecule types that holds a predicted chain.

    Tables or a path may stand for the predictions. The keywords are those of `GromacsOptions`.
    """
    from shiftfold.adapters.readers import topology as topology_reader
    from shiftfold.adapters.writers.formats import gromacs as writer
    from shiftfold.api import inputs
    from shiftfold.reading import read_text

    options, log = build_options(GromacsOptions, options, **keywords), log or JobLog()
    items = inputs.list_inputs(predictions)
    with inputs.protect_inputs(options, [*items, topology]):
        chains = inputs.load_predictions(items, options.reading, options.prediction)
        if len({chain.table.list_name for chain in chains}) > 1:
            message = t"holds several shift lists; choose one with {'list_name':option}"
            raise InputError("several_chains", message, chains[0].table.source)
        molecules = topology_reader.read_topology(Path(topology), read_text)
        matches = [
            match
            for molecule in molecules
            if (match := writer.render_restraints(chains, molecule, options.force_constant))
        ]
        if not matches:
            names = ", ".join(molecule.name for molecule in molecules)
            remedy = "give that protein's topology"
            raise InputError(
                "no_match", f"has no protein with the sequence of the shifts, only {names}; {remedy}", str(topology)
            )
        if options.output:
            log.paths += writer.write_restraint_files(matches, options.output, options.overwrite)
    log.add_notes(note for chain in chains for note in chain.notes)
    return matches
