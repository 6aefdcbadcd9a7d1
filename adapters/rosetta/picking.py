"""A kit's fragment files, with the homolog counts and notes for its README."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from shiftfold.adapters.rosetta import fragment_files
from shiftfold.adapters.workers import map_in_order
from shiftfold.adapters.writers.identifiers import RenumberedTable
from shiftfold.core.data.errors import InputError
from shiftfold.core.data.fragment_options import DEFAULT_FRAGMENT_COUNT, DEFAULT_SIZES, FragmentOptions
from shiftfold.core.data.prediction import Prediction
from shiftfold.core.data.table import ShiftTable
from shiftfold.core.fragments.library import FragmentLibrary

if TYPE_CHECKING:
    from shiftfold.core.fragments.picker import Fragments

MAX_RESIDUES = 3000  # in one call, with the default count and sizes: about 330 MB of text


class FragmentFiles(NamedTuple):
    files: dict[str, str]  # by name
    homolog_counts: dict[str, int]  # the number of fragments from each homolog, the closest first
    homologs_excluded: bool
    notes: list[str]


def check_fragment_count(tables: Sequence[ShiftTable], options: FragmentOptions) -> None:
    lines_per_residue = options.fragments * sum(options.fragment_lengths)
    residue_count = sum(len(table) for table in tables)
    max_line_count = MAX_RESIDUES * DEFAULT_FRAGMENT_COUNT * sum(DEFAULT_SIZES)
    if residue_count * lines_per_residue > max_line_count:
        limit = f"{max_line_count // lines_per_residue:,} residues at most, and there are {residue_count:,}"
        hint = (
            t"choose one chain with {'chain':option} or {'list_name':option}, "
            t"or ask for fewer with {'fragments':option} (0 picks none)"
        )
        raise InputError("too_large", t"so many fragments are picked for {limit}; {hint}", tables[0].source)


def build_fragment_files(
    prediction: Prediction,
    query: RenumberedTable,
    library: FragmentLibrary,
    options: FragmentOptions,
    sizes: Sequence[int],
    worker_count: int,
) -> FragmentFiles:
    from shiftfold.core.fragments.picker import pick_fragments  # imports numba

    fragments = pick_fragments(
        prediction,
        library,
        count=options.fragments,
        sizes=sizes,
        exclude_relatives=options.exclude_relatives,
        span=query.source_positions,
        sequence=query.table.sequence,
        map_tasks=partial(_map_on_workers, worker_count=worker_count),
    )
    files, notes = {}, []
    for size, starts in reversed(list(fragments.starts.items())):  # the largest text first, to keep the peak low
        counts = [len(position_starts) for position_starts in starts]
        if not any(counts):
            hint = "build it from more or longer chains"
            raise InputError("no_library", t"the library has no fragment of {size} residues for this chain; {hint}")
        if incomplete_count := sum(count < options.fragments for count in counts):
            notes.append(
                f"{incomplete_count} positions have fewer than {options.fragments} fragments of {size} residues, "
                f"and one only {min(counts)}: the library has no more with the cis and trans bonds that they need"
            )
        files[fragment_files.get_file_name(options.fragments, size)] = fragment_files.render_fragments(
            fragments.library, starts, size
        )
    return FragmentFiles(files, _count_fragments_by_homolog(fragments), options.exclude_relatives, notes)


def _map_on_workers[Task, Result](
    function: Callable[[Task], Result], tasks: Sequence[Task], worker_count: int
) -> list[Result]:
    with map_in_order(function, tasks, worker_count) as results:
        return list(results)


def _count_fragments_by_homolog(fragments: Fragments) -> dict[str, int]:
    library = fragments.library
    starts = np.concatenate(
        [position_starts for by_position in fragments.starts.values() for position_starts in by_position]
    )
    by_chain = np.bincount(library.get_chain_indices(starts), minlength=len(library.names))
    by_name: Counter[str] = Counter()
    for chain in np.flatnonzero(np.isin(library.names, fragments.homologs)):
        by_name[library.names[chain]] += int(by_chain[chain])
    return {name: by_name[name] for name in fragments.homologs}
