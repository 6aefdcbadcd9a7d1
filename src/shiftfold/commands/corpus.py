"""`shiftfold corpus`."""

from pathlib import Path
from typing import Annotated

import typer

from shiftfold.adapters.output.atomic_writes import check_not_existing, write_files
from shiftfold.commands.flags import Overwrite, with_flags
from shiftfold.commands.messages import print_error, print_status
from shiftfold.core.data.errors import InputError
from shiftfold.core.data.options import ReadOptions


@with_flags
def run_command(
    directory: Annotated[Path, typer.Argument(help="Shift files, each with a PDB or mmCIF file of the same name.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The corpus's directory, as given to --data.")],
    reading: ReadOptions,
    name: Annotated[str, typer.Option("--set", help="The set to write, such as train, valid or test.")] = "train",
    overwrite: Overwrite = False,
) -> None:
    """Build records for train and evaluate from your own shifts and structures."""
    from shiftfold.training.corpus import building

    target = output / f"{name}.jsonl.gz"
    if not overwrite:
        check_not_existing([target])
    records, has_errors = [], False
    for shifts, structures in building.pair_files(directory):
        try:
            records += building.build_records(shifts, structures, reading)
        except InputError as error:
            print_error(error)
            has_errors = True
    if not records:
        raise InputError("no_records", "holds no usable pair, such as protein.nef and protein.pdb", str(directory))
    write_files({target: building.serialise_corpus(records)}, overwrite=overwrite)
    print_status(f"wrote {target}: {', '.join(record['id'] for record in records)}")
    raise typer.Exit(int(has_errors))
