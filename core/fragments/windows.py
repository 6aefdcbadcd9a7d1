"""Scores every window of a library against every window of a query."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from shiftfold.core.data.table import Ints
from shiftfold.core.geometry.compilation import compile_cached

Int16s = NDArray[np.int16]

QUERY_BLOCK_RESIDUES = 128  # query residues per search
_CHUNK_RESIDUES = 4096  # library residues per call of the kernel
_HISTORY_ROWS = 32  # a power of two above the largest window size


class CostTerm(NamedTuple):
    """One term of the cost of aligning a library residue with a query residue."""

    codes: NDArray[np.unsignedinteger[Any]]  # (library residue,)
    costs: Int16s  # (code, query residue); any window's sum must fit an int16


class Hits(NamedTuple):
    positions: Ints  # where each window starts in the query
    starts: Ints  # and in the library
    costs: Ints


def iter_query_blocks(length: int, size: int) -> Iterator[range]:
    """Yield overlapping blocks of a query, such that each window of `size` residues lies in exactly one."""
    for start in range(0, length - size + 1, QUERY_BLOCK_RESIDUES - size + 1):
        yield range(start, min(start + QUERY_BLOCK_RESIDUES, length))


def find_low_cost_windows(terms: Sequence[CostTerm], size: int, starts: range, limits: Ints) -> Hits:
    """Return the windows that begin at `starts` in the library and cost less than their query position's limit."""
    # Rows are padded to one width, for which the kernel's loops are vectorised. No window ends in the padding.
    costs = tuple(np.zeros((len(term.costs), QUERY_BLOCK_RESIDUES), np.int16) for term in terms)
    for padded_costs, term in zip(costs, terms, strict=True):
        padded_costs[:, : term.costs.shape[1]] = term.costs
    end_limits = np.full(QUERY_BLOCK_RESIDUES, np.iinfo(np.int16).min, np.int16)
    end_limits[size - 1 :][: len(limits)] = limits

    starts = range(starts.start, min(starts.stop, len(terms[0].codes) - size + 1))
    buffer = np.empty((len(Hits._fields), _CHUNK_RESIDUES * QUERY_BLOCK_RESIDUES), np.intp)
    chunks = [buffer[:, :0]]
    for start in starts[::_CHUNK_RESIDUES]:
        residues = slice(start, min(start + _CHUNK_RESIDUES, starts.stop) + size - 1)
        codes = tuple(term.codes[residues].astype(np.uint16) for term in terms)
        cumulative_costs = np.zeros((_HISTORY_ROWS, size + QUERY_BLOCK_RESIDUES), np.int16)
        hit_count = _scan_chunk(codes, costs, size, end_limits, start, cumulative_costs, buffer)
        chunks.append(buffer[:, :hit_count].copy())
    return Hits(*np.concatenate(chunks, axis=1))


@partial(compile_cached, _nrt=False)  # it allocates nothing, so arrays need no reference counts
def _scan_chunk(
    codes: tuple[NDArray[np.uint16], ...],
    costs: tuple[Int16s, ...],
    size: int,
    end_limits: Int16s,
    first_start: int,
    cumulative_costs: Int16s,
    hits: Ints,
) -> int:
    """Write the fields of `Hits` into the rows of `hits`, and return the number of windows.

    `cumulative_costs` is a ring buffer of sums along the diagonals of the (library residue, query residue) table,
    after `size` columns of zeros. A window's cost is the difference of two sums, which is exact even if they overflow.
    """
    hit_count = 0
    for residue in range(len(codes[0])):
        sums = cumulative_costs[residue % _HISTORY_ROWS, size:]
        previous_sums = cumulative_costs[(residue - 1) % _HISTORY_ROWS, size - 1 :]
        for term in range(len(codes)):
            term_costs = costs[term][codes[term][residue]]
            if term == 0:
                for end in range(QUERY_BLOCK_RESIDUES):
                    sums[end] = previous_sums[end] + term_costs[end]
            else:
                for end in range(QUERY_BLOCK_RESIDUES):
                    sums[end] += term_costs[end]
        if residue < size - 1:
            continue
        sums_before = cumulative_costs[(residue - size) % _HISTORY_ROWS]
        row_hit_count = np.int16(0)
        for end in range(QUERY_BLOCK_RESIDUES):
            row_hit_count = np.int16(row_hit_count + (np.int16(sums[end] - sums_before[end]) < end_limits[end]))
        if not row_hit_count:
            continue
        for end in range(QUERY_BLOCK_RESIDUES):
            cost = np.int16(sums[end] - sums_before[end])
            if cost < end_limits[end]:
                hits[0, hit_count] = end - size + 1
                hits[1, hit_count] = first_start + residue - size + 1
                hits[2, hit_count] = cost
                hit_count += 1
    return hit_count
