"""The first step: for each position, a sample of the library's windows, weighted by their scores.

The best-scoring windows alone would all have one conformation. This is therefore priority sampling (Duffield, Lund and
Thorup, J. ACM 54, 32, 2007), with a window's library index as its random number: at twice the index, a window needs
twice the weight to be kept.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shiftfold.core.data.table import Floats, Ints
from shiftfold.core.fragments.library import FragmentLibrary
from shiftfold.core.fragments.scores import ScoreTables
from shiftfold.core.fragments.windows import CostTerm, Hits, find_low_cost_windows

_UNITS_PER_NAT = 8  # costs are small integers, for speed
_MAX_COST = 1300  # of a window, and the cost of a forbidden residue; the sum of 20 fits an int16
_KEY_LEVELS = _MAX_COST + 200  # a key is a cost plus the penalty for the library index
_FIRST_STAGE_RESIDUES = 4096
_STAGE_GROWTH = 1.5


class Candidates(NamedTuple):
    """One position's windows."""

    starts: Ints  # in the library
    log_probabilities: Floats  # of inclusion in the sample


def find_candidates(
    scores: ScoreTables, library: FragmentLibrary, size: int, count: int, max_residue_count: int, step: int = 1
) -> Iterator[Candidates]:
    """Yield `count` windows for every `step`-th position, or all allowed windows if there are fewer.

    The search stops after about `max_residue_count` library residues, if every position has `count` windows by then.
    """
    terms = [
        CostTerm(library.cell_indices, _quantise_costs(scores.cell_scores)),
        CostTerm(library.kinds, _quantise_costs(scores.code_scores)),
    ]
    cost_limits = np.zeros(len(scores) - size + 1, dtype=np.intp)
    key_limits = np.full(len(cost_limits[::step]), _KEY_LEVELS)  # on the keys
    reservoir = np.zeros((4, 0), dtype=np.intp)
    for stage in _iter_stages(len(library)):
        index_penalty = round(_UNITS_PER_NAT * math.log(stage.stop))
        cost_limits[::step] = np.minimum(key_limits - index_penalty, _MAX_COST)
        hits = find_low_cost_windows(terms, size, stage, cost_limits)
        hits = hits._replace(positions=hits.positions // step)
        reservoir, key_limits = _keep_lowest_costs(reservoir, hits, index_penalty, count, len(key_limits))
        if stage.stop >= max_residue_count and (key_limits < _KEY_LEVELS).all():
            break

    positions, starts, costs, keys = reservoir
    order = np.argsort(positions * _KEY_LEVELS + keys, kind="stable")
    bounds = np.searchsorted(positions[order], np.arange(1, len(key_limits)))
    for limit, indices in zip(key_limits, np.split(order, bounds), strict=True):
        # A window is kept if its index is low enough. One that would be kept even at the last index has probability 1.
        log_probabilities = np.minimum(0, limit - index_penalty - costs[indices[:count]]) / _UNITS_PER_NAT
        yield Candidates(starts[indices[:count]], log_probabilities)


def _quantise_costs(scores: NDArray[np.float32]) -> NDArray[np.int16]:
    """Return (code, residue) integer costs: each score's difference from that residue's maximum."""
    costs = _UNITS_PER_NAT * (scores.max(axis=1, keepdims=True) - scores)
    return np.ascontiguousarray(np.rint(costs.clip(max=_MAX_COST)).T, dtype=np.int16)


def _iter_stages(length: int) -> Iterator[range]:
    start, stop = 0, _FIRST_STAGE_RESIDUES
    while start < length:
        yield range(start, min(stop, length))
        start, stop = stop, round(stop * _STAGE_GROWTH)


def _keep_lowest_costs(
    reservoir: Ints, hits: Hits, index_penalty: int, count: int, position_count: int
) -> tuple[Ints, Ints]:
    """Return the windows that remain candidates, and each position's limit on the key of a later window.

    The limit is _KEY_LEVELS while a position has fewer than `count` windows. The rows of `reservoir` are positions,
    starts, costs and keys.
    """
    reservoir = np.concatenate([reservoir, np.stack([*hits, hits.costs + index_penalty])], axis=1)
    positions, _, _, keys = reservoir
    level_count = keys.max(initial=0) + 1  # after the first stages, a small fraction of _KEY_LEVELS
    key_counts = np.bincount(positions * level_count + keys, minlength=position_count * level_count)
    key_limits = np.count_nonzero(key_counts.reshape(-1, level_count).cumsum(axis=1) < count, axis=1)
    key_limits[key_limits == level_count] = _KEY_LEVELS
    return reservoir.compress(keys <= key_limits[positions], axis=1), key_limits
