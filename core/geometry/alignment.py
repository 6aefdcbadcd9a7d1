"""Sequence alignment, which maps residues between two chains regardless of tags, gaps and numbering."""

import math
import operator
from collections.abc import Iterator, Sequence
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from shiftfold.core.data.table import UNKNOWN_TYPE, Bools, Floats, Ints, encode_residue_types

UNALIGNED = -1

# Scores are integers, so that ties are exact.
MATCH_SCORE = 3000
MISMATCH_SCORE = -1500
SAME_NUMBER_BONUS = 1  # only breaks ties, as between the copies of a repeat
GAP_OPEN = 9000
GAP_EXTEND = 300
BREAK_DISCOUNT = 20  # a gap is this many times cheaper where the target is known to lack residues

# Scores, in matches, that unrelated proteins stay below.
MAX_RANDOM_MATCHES = 12
MAX_TAG_MATCHES = 35  # with a purification tag in common
PEPTIDE_FRACTION = 0.6  # of its length, for a chain that is too short to reach MAX_RANDOM_MATCHES

# The last step of the best path to a cell.
_START, _SKIP_TARGET, _SKIP_QUERY, _PAIR = range(4)

_MAX_STORED_ROWS = 512  # of steps, at 3 bytes a cell; a longer range is recomputed from checkpoints
_CHECKPOINT_COUNT = 64  # rows kept for each level of recomputation, at 16 bytes a cell


class Chain(Protocol):
    @property
    def sequence(self) -> str: ...
    @property
    def residue_ids(self) -> Sequence[str]: ...


class Alignment(NamedTuple):
    positions: Ints  # for each residue of the query, its position in the target, or UNALIGNED
    score: int
    is_significant: bool  # whether the score exceeds that of unrelated proteins


class _Row(NamedTuple):
    """Item j is the best score of a path that ends with `query_count` residues of the query and j of the target."""

    query_count: int
    scores: Ints
    query_skip_scores: Ints  # of the paths that end by skipping a query residue


class _Steps(NamedTuple):
    """How the best path reaches each cell of a row."""

    last_steps: NDArray[np.uint8]
    query_skip_begins: Bools  # whether a run of skipped query residues begins at the cell
    target_skip_begins: Bools


def align_chains(query: Chain, target: Chain, breaks: Bools | None = None) -> Alignment:
    """Return the best local alignment (Smith and Waterman, with affine gaps). X matches any residue with score 0.

    `breaks` marks the target's residues that follow missing ones, where gap costs are divided by BREAK_DISCOUNT. Memory
    is linear in the lengths. Time is proportional to their product, unless the sequences are identical.
    """
    if query.sequence == target.sequence and _count_typed_residues(query) == len(query.sequence):
        same_number_count = sum(map(operator.eq, query.residue_ids, target.residue_ids, strict=True))
        positions, score = (
            np.arange(len(query.sequence)),
            MATCH_SCORE * len(query.sequence) + SAME_NUMBER_BONUS * same_number_count,
        )
    else:
        positions, score = _Aligner(query, target, breaks).find_best_path()
    min_length = min(_count_typed_residues(query), _count_typed_residues(target))
    if np.count_nonzero(positions != UNALIGNED) > min_length / 2:
        min_matches = min(MAX_RANDOM_MATCHES, PEPTIDE_FRACTION * min_length)
    else:
        min_matches = MAX_TAG_MATCHES
    is_significant = min_length > 0 and score >= MATCH_SCORE * min_matches
    return Alignment(positions, score, is_significant)


def map_aligned_values(values: Floats, positions: Ints) -> Floats:
    """Return the target's rows of `values` in the order of the query's residues, with NaN for unaligned ones."""
    mapped = values[positions].astype(np.float64)
    mapped[positions == UNALIGNED] = np.nan
    return mapped


def _count_typed_residues(chain: Chain) -> int:
    return int(np.count_nonzero(encode_residue_types(chain.sequence) != UNKNOWN_TYPE))


def _build_substitution_matrix() -> Ints:
    """Return the (residue type, residue type) scores."""
    scores = np.full((UNKNOWN_TYPE + 1, UNKNOWN_TYPE + 1), MISMATCH_SCORE)
    np.fill_diagonal(scores, MATCH_SCORE)
    scores[UNKNOWN_TYPE, :] = SAME_NUMBER_BONUS
    scores[:, UNKNOWN_TYPE] = SAME_NUMBER_BONUS
    return scores


class _Aligner:
    """The dynamic programming table, computed a row at a time and never stored whole."""

    def __init__(self, query: Chain, target: Chain, breaks: Bools | None) -> None:
        self._query_types = encode_residue_types(query.sequence)
        self._rewards_by_type = _build_substitution_matrix()[:, encode_residue_types(target.sequence)]
        _, id_codes = np.unique([*query.residue_ids, *target.residue_ids], return_inverse=True)
        self._query_ids, self._target_ids = np.split(id_codes, [len(query.sequence)])

        columns = np.arange(len(target.sequence) + 1)
        discount = np.ones_like(columns)
        if breaks is not None:
            discount[np.flatnonzero(breaks)] = BREAK_DISCOUNT
        self._opening = GAP_OPEN // discount
        self._extension = GAP_EXTEND // discount
        self._cumulative_extension = GAP_EXTEND * columns

    def find_best_path(self) -> tuple[Ints, int]:
        """Return each query residue's target index on the best path, and the path's score."""
        first_row = row = _Row(0, np.zeros_like(self._opening), -self._opening)
        best_score, i, j = 0, 0, 0
        while row.query_count < len(self._query_types):
            row, _ = self._compute_next_row(row)
            if row.scores.max() > best_score:
                best_score, i, j = int(row.scores.max()), row.query_count, int(row.scores.argmax())

        positions = np.full(len(self._query_types), UNALIGNED)
        is_skipping_query = False
        for query_index, steps in zip(reversed(range(i)), self._iterate_steps_backwards(first_row, i), strict=True):
            while not is_skipping_query and steps.last_steps[j] == _SKIP_TARGET:
                while not steps.target_skip_begins[j]:
                    j -= 1
            if is_skipping_query or steps.last_steps[j] == _SKIP_QUERY:
                is_skipping_query = not steps.query_skip_begins[j]
            elif steps.last_steps[j] == _PAIR:
                j -= 1
                positions[query_index] = j
            else:
                break
        return positions, best_score

    def _iterate_steps_backwards(self, row: _Row, last_query_count: int) -> Iterator[_Steps]:
        """Yield the steps of the rows from `last_query_count` down to the one after `row`."""
        row_count = last_query_count - row.query_count
        if row_count <= _MAX_STORED_ROWS:
            stored_steps = []
            for _ in range(row_count):
                row, steps = self._compute_next_row(row)
                stored_steps.append(steps)
            yield from reversed(stored_steps)
            return
        interval = max(math.ceil(row_count / _CHECKPOINT_COUNT), _MAX_STORED_ROWS)
        checkpoints = [row]
        while row.query_count + interval < last_query_count:
            for _ in range(interval):
                row, _ = self._compute_next_row(row)
            checkpoints.append(row)
        for checkpoint in reversed(checkpoints):
            yield from self._iterate_steps_backwards(checkpoint, last_query_count)
            last_query_count = checkpoint.query_count

    def _compute_next_row(self, row: _Row) -> tuple[_Row, _Steps]:
        rewards = self._rewards_by_type[self._query_types[row.query_count]]
        pairing = np.append(0, row.scores[:-1] + rewards)
        pairing[1:][self._target_ids == self._query_ids[row.query_count]] += SAME_NUMBER_BONUS

        opened = row.scores - self._opening
        extended = row.query_skip_scores - self._extension
        skipping_query = np.maximum(opened, extended)
        from_above = np.maximum(pairing, skipping_query).clip(0)

        # A skip along the row costs the same for each column. With that cost added back, the best start of a skip is a
        # running maximum.
        adjusted_scores = from_above + self._cumulative_extension
        running_maximum = np.maximum.accumulate(adjusted_scores)
        skipping_target = running_maximum - self._cumulative_extension - GAP_OPEN

        scores = np.maximum(from_above, skipping_target)
        last_steps = np.full(len(scores), _PAIR, dtype=np.uint8)
        last_steps[skipping_query > pairing] = _SKIP_QUERY
        last_steps[skipping_target > from_above] = _SKIP_TARGET
        last_steps[scores == 0] = _START
        steps = _Steps(last_steps, opened >= extended, adjusted_scores == running_maximum)
        return _Row(row.query_count + 1, scores, skipping_query), steps
