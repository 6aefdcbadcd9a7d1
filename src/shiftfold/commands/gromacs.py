"""`shiftfold gromacs`."""

import os
from pathlib import Path
from typing import Annotated

import typer

from shiftfold.api.gromacs import GromacsOptions, gromacs_restraints
from shiftfold.commands.flags import ShiftInput, with_flags
from shiftfold.commands.messages import PrintingLog, print_notes, print_status


@with_flags
def run_command(
    source: ShiftInput,
    topology: Annotated[Path, typer.Argument(help="The topol.top that pdb2gmx wrote, or a protein's .itp.")],
    options: GromacsOptions,
) -> None:
    """Write dihedral restraints in the atom numbers of your GROMACS topology."""
    log = PrintingLog()
    results = gromacs_restraints(source, topology, options, log=log)
    for path, (molecule, _text, written_count, omitted_count) in zip(log.paths, results, strict=True):
        if omitted_count:
            cause = f"{molecule.name} lacks their residues, or has others there"
            print_notes([f"{omitted_count} restraints are left out: {cause}"])
        location = (
            f"after the last section of {molecule.name} in {molecule.path}, before any other molecule or [ system ]"
        )
        include_path = os.path.relpath(path, molecule.path.parent)  # grompp resolves it from the including file
        print_status(f'wrote {written_count} restraints; put #include "{include_path}" {location}')
