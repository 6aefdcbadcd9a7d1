"""Floating stereo assignment: which branch of each prochiral centre its x names refer to, in each model."""

import numpy as np

from shiftfold.core.analysis.validation.measurement import compute_bound_violations, compute_intensities
from shiftfold.core.analysis.validation.resolution import ResolvedDistances
from shiftfold.core.data.table import Floats, Ints

_MAX_SWEEP_COUNT = 5
_MIN_INTENSITY = 1e-30


def assign_stereo_states(distances: ResolvedDistances, pair_distances: Floats) -> Ints:
    """Return (model, centre) states from which no single swap lowers the sum of the terms' squared violations."""
    intensities = compute_intensities(pair_distances)
    pair_terms = np.repeat(np.arange(len(distances.lower)), np.diff(distances.pair_offsets))
    # The last column serves the atoms without a centre, whose index is MISSING and whose state is 0.
    states = np.zeros((len(intensities), distances.stereo_center_count + 1), dtype=np.intp)
    center_terms = [
        np.unique(pair_terms[np.flatnonzero(distances.stereo_centers == center) // 2])
        for center in range(distances.stereo_center_count)
    ]
    center_pairs = [np.flatnonzero(np.isin(pair_terms, terms, kind="table")) for terms in center_terms]

    def compute_costs(terms: Ints, pairs: Ints) -> Floats:
        is_selected = (states[:, distances.stereo_centers[pairs]] == distances.stereo_states[pairs]).all(axis=-1)
        sums = np.add.reduceat(intensities[:, pairs] * is_selected, np.searchsorted(pair_terms[pairs], terms), axis=1)
        effective = np.maximum(sums, _MIN_INTENSITY) ** (-1 / 6)
        violations = compute_bound_violations(effective, distances.lower[terms], distances.upper[terms])
        return np.asarray(np.nansum(np.square(violations), axis=1))

    for _ in range(_MAX_SWEEP_COUNT):
        previous_states = states.copy()
        for center, (terms, pairs) in enumerate(zip(center_terms, center_pairs, strict=True)):
            costs = compute_costs(terms, pairs)
            states[:, center] ^= 1
            states[:, center] ^= compute_costs(terms, pairs) >= costs  # undoes a swap that is no improvement
        if np.array_equal(states, previous_states):
            break
    return states[:, :-1]
