"""Picks a chain's fragments from a library."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from shiftfold.core.data.errors import InputError
from shiftfold.core.data.fragment_options import DEFAULT_FRAGMENT_COUNT, DEFAULT_SIZES
from shiftfold.core.data.prediction import Prediction
from shiftfold.core.data.table import Ints
from shiftfold.core.fragments.homologs import find_homologs
from shiftfold.core.fragments.library import FragmentLibrary
from shiftfold.core.fragments.scores import build_score_tables
from shiftfold.core.fragments.search import find_candidates
from shiftfold.core.fragments.selection import select_fragments
from shiftfold.core.fragments.supplements import supplement_pools
from shiftfold.core.fragments.weighting import rake_weights, weight_candidates
from shiftfold.core.fragments.windows import iter_query_blocks

_CANDIDATES_PER_FRAGMENT = 3.5
_MIN_COUNT_FOR_SAMPLING = 200  # smaller requests sample as many candidates as this, so they lose no quality
# Windows this short have few conformations, so a smaller sample from the start of the library covers them.
_SHORT_SIZE, _SHORT_SAMPLE_FRACTION, _SHORT_SEARCH_RESIDUES = 4, 0.65, 200_000


type SearchTask = tuple[int, range]  # a fragment size, and a block of the query
type TaskMapper = Callable[[Callable[[SearchTask], list[Ints]], Sequence[SearchTask]], Iterable[list[Ints]]]


class Fragments(NamedTuple):
    library: FragmentLibrary  # as searched: with the homologs first, or without them
    starts: Mapping[int, Sequence[Ints]]  # by size, then position: each fragment's start index in `library`, best first
    homologs: list[str]  # their names, by descending similarity


def pick_fragments(
    prediction: Prediction,
    library: FragmentLibrary,
    *,
    count: int = DEFAULT_FRAGMENT_COUNT,
    sizes: Sequence[int] = DEFAULT_SIZES,
    exclude_relatives: bool = False,
    span: range | None = None,
    sequence: str | None = None,
    map_tasks: TaskMapper = map,
) -> Fragments:
    """Pick `count` fragments of each of `sizes` for each position of `span`, by default the whole chain.

    `sequence` overrides the table's types for those residues. A position gets fewer fragments only if the library has
    no more with the required cis and trans bonds. The tasks of `map_tasks` are independent, so it may run them in
    parallel.
    """
    span = span or range(len(prediction.table))
    sequence = sequence or prediction.table.sequence[span.start : span.stop]
    homologs = find_homologs(sequence, library)
    names = list(dict.fromkeys(library.names[homologs].tolist()))
    library = _reorder_library(library, homologs, exclude_relatives)

    starts: dict[int, list[Ints]] = {size: [] for size in sizes}
    # The slowest tasks come first, so that parallel workers finish together.
    tasks = [(size, block) for size in sorted(sizes, reverse=True) for block in iter_query_blocks(len(span), size)]
    pick_block = partial(_pick_block, prediction, span, sequence, library, count)
    for (size, _block), block_starts in zip(tasks, map_tasks(pick_block, tasks), strict=True):
        starts[size] += block_starts
    return Fragments(library, starts, names)


def _pick_block(
    prediction: Prediction, span: range, sequence: str, library: FragmentLibrary, count: int, task: SearchTask
) -> list[Ints]:
    size, block = task
    block_slice = slice(block.start, block.stop)
    scores = build_score_tables(prediction, span[block_slice], sequence[block_slice], library)
    sample_size = _CANDIDATES_PER_FRAGMENT * max(count, _MIN_COUNT_FOR_SAMPLING)
    max_residue_count = len(library)
    if size <= _SHORT_SIZE:
        sample_size, max_residue_count = _SHORT_SAMPLE_FRACTION * sample_size, _SHORT_SEARCH_RESIDUES
    candidates_by_position = find_candidates(scores, library, size, round(sample_size), max_residue_count)
    pools = [
        weight_candidates(candidates, scores, library, range(start, start + size))
        for start, candidates in enumerate(candidates_by_position)
    ]
    return [
        select_fragments(rake_weights(pool, scores, library), library, count)
        for pool in supplement_pools(pools, scores, library)
    ]


def _reorder_library(library: FragmentLibrary, homologs: Ints, exclude_relatives: bool) -> FragmentLibrary:
    """Return `library` without `homologs`, or with them first, so that the search always samples them."""
    if not len(homologs):
        return library
    unrelated_chains = np.delete(np.arange(len(library.names)), homologs)
    if not exclude_relatives:
        return library.select_chains(np.concatenate([homologs, unrelated_chains]))
    if not len(unrelated_chains):
        hint = t"add other structures to it, or leave out {'exclude_relatives':option}"
        raise InputError("no_library", t"every chain of the library is a homolog of this protein; {hint}")
    return library.select_chains(unrelated_chains)
