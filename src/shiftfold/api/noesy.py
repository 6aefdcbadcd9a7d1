"""The NOESY peak lists of a job: the option that selects them, and loading them."""

import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from shiftfold.api.restraints import RESTRAINTS_GROUP, RestraintOptions
from shiftfold.core.data.declarations import declare_option, options_class
from shiftfold.core.data.errors import InputError
from shiftfold.core.data.messages import render_message

if TYPE_CHECKING:
    from shiftfold.adapters.output.input_registry import PathName
    from shiftfold.core.analysis.comparison import Comparison
    from shiftfold.core.analysis.noesy.agreement import PeakScorer
    from shiftfold.core.data.peaks import PeakList
    from shiftfold.core.data.restraints import RestraintSet
    from shiftfold.core.data.table import Note, ShiftTable

type NoesyInput = (
    PathName | Iterable[PathName | tuple[str, Path | bytes | str]] | None
)  # paths, or (name, content) pairs


@options_class
class NoesyOptions:
    """Which NOESY peak lists to use."""

    noesy: tuple[Path, ...] = declare_option(
        (),
        "A NOESY peak list, assigned or not, besides the input's. May be repeated.",
        RESTRAINTS_GROUP,
        label="NOESY peak lists",
    )


def list_noesy_files(files: NoesyInput) -> list[Path | tuple[str, bytes | str]]:
    """Return a list that can be read more than once. A (name, path) pair, as in a request, becomes its path."""
    items = [files] if isinstance(files, str | os.PathLike) else list(files or ())
    return list(map(_check_file, items))


def _check_file(file: object) -> Path | tuple[str, bytes | str]:
    match file:
        case (str() | os.PathLike() as path) | (str(), Path() as path):
            return Path(path)
        case (str(name), bytes() | str() as content):
            return name, content
    raise InputError("bad_option", t"{'noesy':option} must be paths, got a {type(file).__name__}")


def load_peak_lists(
    table: ShiftTable, options: NoesyOptions, restraints: RestraintSet, files: NoesyInput = None
) -> tuple[tuple[PeakList, ...], tuple[Note, ...]]:
    """Return the lists of `options.noesy`, `files` and the table's NEF or NMR-STAR file, and notes on any left out.

    The file's lists are left out if `restraints` has NOEs from that file, which would then count twice.
    """
    from shiftfold.core.data.table import Note

    files = [*options.noesy, *list_noesy_files(files)]
    if not files and not table.star_content:
        return (), ()
    from shiftfold.adapters.readers.noesy import read_peak_lists

    requested_lists = read_peak_lists(files, table)
    try:
        all_lists = read_peak_lists(files, table, include_input=True)
    except InputError as error:
        location = f"{Path(table.source).name}:{error.line}" if error.line else Path(table.source).name
        message = t"the peak lists of {location} are left out: {error.message}"
        return requested_lists, (Note("peaks_unreadable", render_message(message)),)
    has_noes = any(item.source == table.source and item.origin in ("noe", "other") for item in restraints.distances)
    if has_noes and len(all_lists) > len(requested_lists):
        hint = t"to use the peaks in their place, add {'no_restraints':option} and give the input as {'noesy':option}"
        message = t"the input's NOESY peak lists are not used, since it holds distances too; {hint}"
        return requested_lists, (Note("peaks_unused", render_message(message)),)
    return all_lists, ()


def build_peak_scorer(
    table: ShiftTable,
    options: NoesyOptions,
    restraint_options: RestraintOptions,
    restraints: RestraintSet,
    files: NoesyInput = None,
) -> tuple[PeakScorer | None, tuple[Note, ...]]:
    """Return a scorer for the lists of `load_peak_lists`, or None if none can be used, and all notes on them.

    `no_restraints` leaves out the input's peak lists too, so that a model can be judged by the shifts alone.
    """
    input_table = replace(table, star_content=None) if restraint_options.no_restraints else table
    peak_lists, notes = load_peak_lists(input_table, options, restraints, files)
    if not peak_lists:
        return None, notes
    from shiftfold.core.analysis.noesy.agreement import PeakScorer
    from shiftfold.core.analysis.noesy.candidates import find_candidates
    from shiftfold.core.analysis.noesy.resonances import build_resonances
    from shiftfold.core.data.table import Note

    try:
        candidates = find_candidates(build_resonances(table), peak_lists)
    except InputError as error:
        if options.noesy or files:
            raise
        return None, (*notes, Note("peaks_unused", f"the input's NOESY peak lists are not used: {error.message}"))
    chain_names = sorted(restraints.get_copy_names(table.chain), key=lambda name: name != table.chain)
    if len(chain_names) < table.copies:
        chain_names += [f"{table.chain}{number}" for number in range(len(chain_names), table.copies)]
    return PeakScorer(candidates, chain_names) if candidates.spectra else None, (*notes, *candidates.notes)


def add_peaks[C: Comparison](
    comparison: C,
    options: NoesyOptions,
    restraint_options: RestraintOptions,
    restraints: RestraintSet,
    files: NoesyInput,
) -> C:
    """Return `comparison` with the peak lists as a further source of each fit, and with the notes on them."""
    scorer, notes = build_peak_scorer(comparison.prediction.table, options, restraint_options, restraints, files)
    if scorer:
        from shiftfold.core.analysis.noesy.source_fit import add_peak_fits

        comparison = add_peak_fits(comparison, scorer)
    return replace(comparison, notes=(*comparison.notes, *notes)) if notes else comparison
