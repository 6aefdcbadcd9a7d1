"""A second search, for probable conformations that are under-represented in a pool.

The library may rarely have such a conformation in this context: for example a break in a helix, or any cis bond.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from shiftfold.core.fragments.library import CODE_CIS, FragmentLibrary
from shiftfold.core.fragments.scores import REGION_OF_CELL, ScoreTables
from shiftfold.core.fragments.search import find_candidates
from shiftfold.core.fragments.weighting import CandidatePool, Partition, build_partitions, weight_candidates
from shiftfold.core.fragments.windows import QUERY_BLOCK_RESIDUES

_MIN_CLASS_PROBABILITY = 0.2
# A class is under-represented if its fraction of the weight, or of the candidates, is below this times its target.
_DEFICIT_FRACTION = 0.2
_MAX_DEFICITS = 2  # of one pool
_SUPPLEMENT_FRACTION = 0.3  # of the pool's size
_MAX_SEARCH_RESIDUES = 400_000  # of the library


class _ClassDeficit(NamedTuple):
    pool_index: int  # the pool's index
    partition: Partition
    class_index: int

    @property
    def target_fraction(self) -> float:
        return float(self.partition.target_fractions[self.class_index])


def supplement_pools(
    pools: Sequence[CandidatePool], scores: ScoreTables, library: FragmentLibrary
) -> list[CandidatePool]:
    """Return `pools`, which have one window size, with added candidates of their under-represented classes."""
    pools = list(pools)
    size = len(pools[0].window)
    count = round(_SUPPLEMENT_FRACTION * max(len(pool.starts) for pool in pools))
    deficits = [
        deficit for index, pool in enumerate(pools) for deficit in _find_largest_deficits(index, pool, scores, library)
    ]
    batch_size = QUERY_BLOCK_RESIDUES // size
    for start in range(0, len(deficits), batch_size):
        batch = deficits[start : start + batch_size]
        windows = [pools[deficit.pool_index].window for deficit in batch]
        candidates_by_window = find_candidates(
            _restrict_scores(batch, windows, scores), library, size, count, _MAX_SEARCH_RESIDUES, step=size
        )
        for deficit, window, candidates in zip(batch, windows, candidates_by_window, strict=True):
            if len(candidates.starts):
                pools[deficit.pool_index] = _merge_pools(
                    pools[deficit.pool_index],
                    weight_candidates(candidates, scores, library, window),
                    deficit.target_fraction,
                )
    return pools


def _find_largest_deficits(
    index: int, pool: CandidatePool, scores: ScoreTables, library: FragmentLibrary
) -> list[_ClassDeficit]:
    """Return up to _MAX_DEFICITS under-represented classes of `pool`, by descending target fraction."""
    if not len(pool.starts):
        return []
    return sorted(_iter_deficits(index, pool, scores, library), key=lambda deficit: -deficit.target_fraction)[
        :_MAX_DEFICITS
    ]


def _iter_deficits(
    index: int, pool: CandidatePool, scores: ScoreTables, library: FragmentLibrary
) -> Iterator[_ClassDeficit]:
    for partition in build_partitions(pool, scores, library):
        if partition.target_fractions.max() <= 1 - _MIN_CLASS_PROBABILITY:
            fractions = np.minimum(partition.sum_weights(pool.weights), partition.sum_weights() / len(pool.starts))
            is_deficient = (partition.target_fractions >= _MIN_CLASS_PROBABILITY) & (
                fractions < _DEFICIT_FRACTION * partition.target_fractions
            )
            yield from (
                _ClassDeficit(index, partition, class_index) for class_index in np.flatnonzero(is_deficient).tolist()
            )


def _restrict_scores(deficits: Sequence[_ClassDeficit], windows: Sequence[range], scores: ScoreTables) -> ScoreTables:
    """Return the concatenated scores of `windows`, each restricted to its under-represented class."""
    rows = np.concatenate(windows)
    restricted = ScoreTables(
        scores.cell_scores[rows], scores.code_scores[rows], scores.p_regions[rows], scores.p_bonds[rows]
    )
    for index, (deficit, window) in enumerate(zip(deficits, windows, strict=True)):
        row = index * len(window) + window.index(deficit.partition.position)
        if deficit.partition.criterion == "region":
            restricted.cell_scores[row, deficit.class_index != REGION_OF_CELL] = -np.inf
        else:
            restricted.code_scores[row, deficit.class_index != CODE_CIS] = -np.inf
    return restricted


def _merge_pools(pool: CandidatePool, supplement: CandidatePool, supplement_fraction: float) -> CandidatePool:
    starts, inverse_indices = np.unique(np.concatenate([pool.starts, supplement.starts]), return_inverse=True)
    weights = np.concatenate([(1 - supplement_fraction) * pool.weights, supplement_fraction * supplement.weights])
    return CandidatePool(pool.window, starts, np.bincount(inverse_indices, weights).astype(np.float64))
