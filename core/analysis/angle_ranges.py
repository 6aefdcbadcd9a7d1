"""The shortest range that contains a required fraction of each backbone angle's predicted distribution."""

from functools import lru_cache
from math import ceil
from typing import NamedTuple

import numpy as np

from shiftfold.core.data.table import Bools, Floats, Ints
from shiftfold.core.data.torsions import MixtureComponents, Torsions, iter_blocks, wrap_degrees

# An angle further than this outside a range is in another conformation, not in the tail of this one.
GROSS_ERROR_DEGREES = 30

# A range up to this half-width needs only the requested coverage. Violations of a wider range are larger, and a
# restraint's energy is quadratic in them, so the allowed miss probability falls with the square of the half-width.
_NARROW_HALF_WIDTH = 20
_WIDE_HALF_WIDTH = 45  # a wider range is barely informative, so it needs only the requested coverage
_MAX_GROSS_ERROR_FRACTION = 0.5  # the maximum probability of a gross error, as a fraction of 1 - coverage

_CELL_DEGREES = 2  # degrees, so that a range of n cells has a half-width of n degrees
_CELL_COUNT = 360 // _CELL_DEGREES


class AngleRanges(NamedTuple):
    """Each array is (residue, 2), for phi and psi. Where no range is reliable, it is the best one of maximum width."""

    centres: Floats  # degrees, from -180 to 180
    half_widths: Floats  # degrees
    coverage: Floats  # the probability that the angle is inside
    is_reliable: Bools  # the range has the required coverage, and a gross error is improbable


@lru_cache(maxsize=4)  # called once for each output format
def compute_backbone_ranges(
    torsions: Torsions, min_coverage: float, min_half_width: float, max_half_width: float
) -> AngleRanges:
    """Return ranges with `min_coverage`, integer bounds, and half-widths in degrees within the given limits."""
    half_widths = range(ceil(min_half_width), max(ceil(min_half_width), int(max_half_width)) + 1)
    marginals = _tabulate_marginals(torsions.components)
    parts = []
    for block in iter_blocks(len(torsions.weights)):
        cells = np.stack([torsions.weights[block] @ marginal for marginal in marginals], axis=1)
        parts.append(_find_shortest_ranges(cells.reshape(-1, _CELL_COUNT), min_coverage, half_widths))
    return AngleRanges(*(np.concatenate(arrays).reshape(-1, 2) for arrays in zip(*parts, strict=True)))


@lru_cache(maxsize=1)
def _tabulate_marginals(components: MixtureComponents) -> Floats:
    return components.tabulate_marginals(np.arange(-180 + _CELL_DEGREES / 2, 180, _CELL_DEGREES)).astype(np.float32)


def _find_shortest_ranges(cells: Floats, min_coverage: float, half_widths: range) -> AngleRanges:
    """Return a range for each row of the (angle, cell) `cells`, trying each of `half_widths` at every start cell."""
    # `cumulative[:, k]` is the probability of the first k cells, over two turns of the circle.
    cumulative = np.zeros((len(cells), 2 * _CELL_COUNT + 1), cells.dtype)
    np.cumsum(np.tile(cells, 2), axis=1, out=cumulative[:, 1:])
    starts, selected_half_widths = np.zeros((2, len(cells)), dtype=np.intp)
    coverages = np.zeros(len(cells))
    is_reliable = np.zeros(len(cells), dtype=bool)
    pending_rows = np.arange(len(cells))  # the angles that `cumulative` still has a row for
    for half_width in half_widths:
        coverage_by_start = cumulative[:, half_width : half_width + _CELL_COUNT] - cumulative[:, :_CELL_COUNT]
        start = coverage_by_start.argmax(axis=1)
        max_coverage = coverage_by_start[np.arange(len(start)), start]
        is_acceptable = (max_coverage >= min_coverage) & (
            _compute_gross_error_probabilities(cumulative, start, half_width)
            <= _MAX_GROSS_ERROR_FRACTION * (1 - min_coverage)
        )
        starts[pending_rows], selected_half_widths[pending_rows], coverages[pending_rows], is_reliable[pending_rows] = (
            start,
            half_width,
            max_coverage,
            is_acceptable,
        )

        is_final = is_acceptable & (max_coverage >= _get_required_coverage(min_coverage, half_width))
        if is_final.any():
            pending_rows, cumulative = pending_rows[~is_final], cumulative[~is_final]
        if not len(pending_rows):
            break
    centres = wrap_degrees(-180.0 + _CELL_DEGREES * starts + selected_half_widths)
    return AngleRanges(centres, selected_half_widths.astype(np.float64), coverages.clip(0, 1), is_reliable)


def _get_required_coverage(min_coverage: float, half_width: int) -> float:
    if _NARROW_HALF_WIDTH < half_width < _WIDE_HALF_WIDTH:
        return 1 - (1 - min_coverage) * (_NARROW_HALF_WIDTH / half_width) ** 2
    return min_coverage


def _compute_gross_error_probabilities(cumulative: Floats, starts: Ints, half_width: int) -> Floats:
    """Return the probability of an angle over GROSS_ERROR_DEGREES outside each range."""
    margin = GROSS_ERROR_DEGREES // _CELL_DEGREES
    first = (starts - margin) % _CELL_COUNT
    last = first + min(half_width + 2 * margin, _CELL_COUNT)
    rows = np.arange(len(cumulative))
    return np.asarray(1 - (cumulative[rows, last] - cumulative[rows, first]))
