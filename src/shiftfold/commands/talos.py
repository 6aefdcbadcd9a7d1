"""`shiftfold talos`: the command line, files and progress lines of TALOS+ and TALOS-N."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from shiftfold.adapters.output.atomic_writes import write_signed_files
from shiftfold.commands.flags import Overwrite, with_flags
from shiftfold.commands.messages import print_notes, print_status
from shiftfold.core import VERSION
from shiftfold.core.data.errors import InputError
from shiftfold.core.data.options import Options, ReadOptions

if TYPE_CHECKING:
    from shiftfold.core.data.prediction import Prediction

COMMAND_SETTINGS = {
    "context_settings": {
        "ignore_unknown_options": True,
        "allow_extra_args": True,
        "help_option_names": ["-help", "--help"],
    },
    "epilog": "TALOS's other flags, such as -ref, -np and -noauto, are accepted and have no effect.",
}


@with_flags
def run_command(
    context: typer.Context,
    source: Annotated[Path, typer.Option("-in", help="The shift file, in any format that shiftfold reads.")],
    reading: ReadOptions,
    options: Options,
    torsions: Annotated[Path, typer.Option("-sum", help="Where the angles go.")] = Path("pred.tab"),
    states: Annotated[Path, typer.Option("-ss", help="Where the secondary structure goes.")] = Path("predSS.tab"),
    iso: Annotated[bool, typer.Option("-iso", help="The protein is fully deuterated.")] = False,
    noproton: Annotated[bool, typer.Option("-noproton", help="Leave out the H and HA shifts.")] = False,
    noclip: Annotated[bool, typer.Option("-noclip", help="Keep shifts that look misassigned.")] = False,
    offset: Annotated[bool, typer.Option("-offset", help="Correct the referencing, as is done anyway.")] = False,
    noverb: Annotated[bool, typer.Option("-noverb", help="Print no notes.")] = False,
    plus: Annotated[bool, typer.Option("--plus", help="Write TALOS+'s class Good for Strong and Generous.")] = False,
    overwrite: Overwrite = False,
) -> None:
    """Stand in for talos+ and talosn: write pred.tab, predSS.tab and their other tables here."""
    from shiftfold import predict, read
    from shiftfold.adapters.writers.formats import talos
    from shiftfold.core.constants.nuclei import HA, H

    writers: list[tuple[Path, Callable[[Prediction], str]]] = [
        (torsions, partial(talos.render_torsions, talos_plus=plus)),
        (states, talos.render_states),
        (Path("predS2.tab"), talos.render_order_parameters),
        (Path("predAdjCS.tab"), talos.render_adjusted_shifts),
        (Path("predAll.tab"), talos.render_matches),
        (Path("predChi1.tab"), talos.render_rotamers),
    ]
    paths = [path for path, _ in writers]
    table, *other_tables = read(source, reading)
    if len({path.resolve() for path in (source, *paths)}) <= len(paths):
        raise InputError("name_clash", "the input and the results need different names; rename one", str(source))
    if other_tables:
        raise InputError("several_chains", "holds several chains; choose one with --chain and --list", str(source))
    if noproton:
        table = replace(table, ppm=table.ppm.copy())
        table.ppm[:, [H, HA]] = float("nan")
    options = replace(
        options,
        deuteration=1.0 if iso else options.deuteration,
        outlier_check=options.outlier_check and not noclip,
        rereference=options.rereference or offset,
    )
    prediction = predict(table, options)
    files = {path: writer(prediction) for path, writer in writers}
    write_signed_files(files, talos.RESULT_SIGNATURE, overwrite=overwrite)
    _print_offsets(prediction, options)
    if not noverb:
        if context.args:
            print_status(f"note: no effect: {' '.join(context.args)}")
        print_notes(prediction.notes)


def _print_offsets(prediction: Prediction, options: Options) -> None:
    """The lines that CS-Rosetta scans. It subtracts these offsets and reruns, expecting none.

    Slight offsets are shrunk estimates that always leave a remainder, so they are not reported.
    """
    import numpy as np

    from shiftfold.core.constants.nuclei import CA, HA, C, H, N
    from shiftfold.core.inference.model_weights import ModelWeights
    from shiftfold.core.preprocessing.pipeline import NOTABLE_PPM, preprocess_shifts

    offsets_ppm, reported_ppm = prediction.offsets_ppm, np.zeros_like(NOTABLE_PPM)
    for _ in range(3):  # subtracting one nucleus's offset can uncover another's
        is_notable = np.abs(offsets_ppm) >= NOTABLE_PPM
        if not is_notable.any():
            break
        reported_ppm += np.where(is_notable, offsets_ppm, 0).round(3)
        corrected = replace(prediction.table, ppm=prediction.table.ppm - reported_ppm)
        offsets_ppm = preprocess_shifts(corrected, options, ModelWeights.from_directory(options.model)).offsets_ppm
    print(f"shiftfold {VERSION}, standing in for TALOS")
    print("Checking Chemical Shift Referencing ...")
    for atoms, nucleus in {"CA/CB": CA, "HA": HA, "C'": C, "N": N, "HN": H}.items():
        if reported_ppm[nucleus]:
            print(f"Estimated Referencing Offset for {atoms}: {reported_ppm[nucleus]:.3f}")
    print("ANN prediction done")
