"""PsiCSI's initial potentials: the state distribution of database residues with the same type and a similar shift."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from shiftfold.core.data.table import UNKNOWN_TYPE, Floats, Ints
from shiftfold.core.methods.psicsi import GRID_STEP_PPM, WINDOW_PPM

MIN_NEIGHBOURS = 20
GRID_POINTS = 1024
TYPE_SPACING_PPM = 1e4  # separates the residue types on one axis, so that a single sorted array contains all types


class Database(NamedTuple):
    """The training residues, one per row."""

    types: Ints
    ppm: Floats  # (residue, nucleus)
    state_fractions: Floats  # (residue, 3): fraction of conformers in each state; all zero for an excluded residue
    families: Ints


def compute_potentials(
    keys: Floats, fractions: Floats, query_keys: Floats, window: float, background_counts: Floats
) -> Floats:
    """Return the normalised state frequencies near each of `query_keys`, relative to `background_counts`.

    The entries within `window` ppm are counted, and at least the nearest MIN_NEIGHBOURS. `keys` are sorted. Both they
    and `query_keys` include the residue type's multiple of TYPE_SPACING_PPM. A type without entries gives NaN.
    """
    # At each of these shifts, the range of nearest neighbours advances by one entry.
    breakpoints = (keys[:-MIN_NEIGHBOURS] + keys[MIN_NEIGHBOURS:]) / 2
    nearest = np.searchsorted(breakpoints, query_keys)
    start = np.minimum(nearest, np.searchsorted(keys, query_keys - window))
    stop = np.maximum(nearest + MIN_NEIGHBOURS, np.searchsorted(keys, query_keys + window, side="right"))
    type_bounds = np.searchsorted(keys, [query_keys - TYPE_SPACING_PPM / 2, query_keys + TYPE_SPACING_PPM / 2])
    cumulative_counts = np.pad(fractions.cumsum(axis=0), ((1, 0), (0, 0)))
    with np.errstate(invalid="ignore"):
        odds = (
            cumulative_counts[stop.clip(*type_bounds)] - cumulative_counts[start.clip(*type_bounds)]
        ) / background_counts
        return np.asarray(odds / odds.sum(axis=-1, keepdims=True))


def tabulate_potentials(database: Database) -> tuple[dict[str, NDArray[Any]], Floats]:
    """Return the lookup tables for prediction, and the leave-family-out potentials as (nucleus, residue, 3)."""
    types, ppm, fractions, families = database
    background_counts = fractions.sum(axis=0) + 1
    held_out_potentials = np.full((len(WINDOW_PPM), *fractions.shape), np.nan)
    starts, grids = np.zeros((len(WINDOW_PPM), UNKNOWN_TYPE)), []
    for nucleus_index, (nucleus, window) in enumerate(WINDOW_PPM.items()):
        keys = types * TYPE_SPACING_PPM + ppm[:, nucleus]
        is_assigned = np.isfinite(keys) & (types != UNKNOWN_TYPE)
        entries = np.flatnonzero(is_assigned & fractions.any(axis=1))
        entries = entries[np.argsort(keys[entries])]
        for family in np.unique(families[is_assigned]):
            other_entries, rows = entries[families[entries] != family], is_assigned & (families == family)
            held_out_potentials[nucleus_index, rows] = compute_potentials(
                keys[other_entries], fractions[other_entries], keys[rows], window, background_counts
            )

        for residue_type in np.unique(types[entries]):
            type_entries = entries[types[entries] == residue_type]
            starts[nucleus_index, residue_type] = (
                np.median(ppm[type_entries, nucleus]) - GRID_STEP_PPM[nucleus_index] * GRID_POINTS / 2
            )
        first_keys = np.arange(UNKNOWN_TYPE) * TYPE_SPACING_PPM + starts[nucleus_index]
        points = first_keys[:, None] + GRID_STEP_PPM[nucleus_index] * np.arange(GRID_POINTS)
        grids.append(compute_potentials(keys[entries], fractions[entries], points, window, background_counts))
    return {"potentials": np.array(grids, dtype=np.float16), "grid_start": starts}, held_out_potentials
