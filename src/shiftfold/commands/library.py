"""`shiftfold library`."""

import io
from pathlib import Path
from typing import Annotated

import typer

from shiftfold.adapters.output.atomic_writes import check_not_existing, write_files
from shiftfold.commands.flags import Overwrite, with_flags
from shiftfold.commands.messages import print_error, print_status
from shiftfold.core.data.errors import InputError


@with_flags
def run_command(
    output: Annotated[Path, typer.Option("--output", "-o", help="The library's directory, as given to --library.")],
    structures: Annotated[
        list[Path] | None, typer.Argument(metavar="STRUCTURE...", help="PDB or mmCIF files, or directories of them.")
    ] = None,
    data: Annotated[Path | None, typer.Option(help="Rebuild the bundled library from this corpus instead.")] = None,
    overwrite: Overwrite = False,
) -> None:
    """Build a fragment library from your own structures, for rosetta --library."""
    if bool(structures) == bool(data):
        raise typer.BadParameter("give either structures or --data")

    import numpy as np

    from shiftfold.core.analysis.ramachandran import estimate_background
    from shiftfold.core.fragments.library import FILE_NAME, FragmentLibrary
    from shiftfold.training.fragments import backbones
    from shiftfold.training.fragments.ramachandran_regions import tabulate_regions

    if not overwrite:
        check_not_existing([output / FILE_NAME])
    files, sources, has_errors = {}, [], False
    if data:
        records = backbones.load_backbone_records(data)
        sources = backbones.select_corpus_chains(records)
        stream = io.BytesIO()
        background = estimate_background(np.concatenate([record.angles for record in records]))
        np.savez_compressed(stream, background=background, regions=tabulate_regions(records))
        files[output / "ramachandran.npz"] = stream.getvalue()
    else:
        for path in backbones.list_structure_files(structures or []):
            try:
                sources += backbones.read_structure_chains(path)
            except InputError as error:
                print_error(error)
                has_errors = True
        sources = backbones.shuffle_chains(sources)
    if not sources:
        raise InputError(
            "no_records", "there is no usable chain; give PDB or mmCIF files of proteins, or their directory"
        )

    library = FragmentLibrary.from_chains(sources)
    files[output / FILE_NAME] = library.to_bytes()
    write_files(files, overwrite=overwrite)
    print_status(f"wrote {output / FILE_NAME}: {len(library):,} residues of {len(set(library.names)):,} chains")
    raise typer.Exit(1 if has_errors else 0)
