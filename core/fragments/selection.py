"""The last step: selects one position's fragments from its pool.

Most fragments are allocated to conformations in proportion to their weights, taking those most likely to be near the
true structure. The rest cover probable conformations that this leaves out.
"""

import numpy as np

from shiftfold.core.data.table import Floats, Ints
from shiftfold.core.fragments.library import FragmentLibrary
from shiftfold.core.fragments.shape_embedding import ShapeEmbedding
from shiftfold.core.fragments.weighting import CandidatePool

# Chosen on the validation set and the training folds.
_DIVERSITY_FRACTION_PER_RESIDUE, _MAX_DIVERSITY_FRACTION = 0.03, 0.3  # longer fragments have more conformations
_DIVERSITY_WEIGHT_EXPONENT = 0.6  # applied to a candidate's weight in the diversity step
# In units of the RMSD threshold: the distances at which the match score is 1, and 0.
_MATCH_DISTANCE, _MISMATCH_DISTANCE = 0.5, 1.4
_MAX_COVERAGE_DISTANCE = 1.3  # in the same units; larger distances are clipped

_REFERENCE_SAMPLE_SIZE = 120  # candidates sampled as hypotheses for the true structure
_PRIOR_MATCHES = 0.3  # a pseudocount, which keeps the logarithm finite for an unmatched reference
_ROUND_FRACTION = 0.25  # for speed, each round adds this fraction of the number already selected
_MAX_FRAGMENTS_PER_ROUND = 10  # all of which may have one conformation
_MIN_IMPORTANCE = 1e-20


def select_fragments(pool: CandidatePool, library: FragmentLibrary, count: int) -> Ints:
    """Return the library start indices of up to `count` fragments, best first."""
    if not len(pool.starts):
        return pool.starts
    order = np.argsort(-pool.weights, kind="stable")
    starts, weights = pool.starts[order], pool.weights[order]
    shapes = ShapeEmbedding.from_angles(library.get_angles(starts[:, None] + np.arange(len(pool.window))))

    count = min(count, len(starts))
    diverse_fraction = min(_DIVERSITY_FRACTION_PER_RESIDUE * len(pool.window), _MAX_DIVERSITY_FRACTION)
    diverse_count = int(diverse_fraction * count)
    proportional_subset = _select_proportional_subset(shapes, weights, count - diverse_count)
    diverse_subset = _select_diverse_subset(shapes, weights, proportional_subset, diverse_count)
    return np.asarray(starts[np.concatenate([proportional_subset, diverse_subset])])


def _select_proportional_subset(shapes: ShapeEmbedding, weights: Floats, count: int) -> Ints:
    """Select `count` candidates greedily, to maximise the expected log of the number that match the true structure.

    As with the Kelly criterion, this allocates them to distinct conformations in proportion to their probabilities.
    """
    systematic_sample = np.searchsorted(
        weights.cumsum(), (np.arange(_REFERENCE_SAMPLE_SIZE) + 0.5) / _REFERENCE_SAMPLE_SIZE
    )
    references, repeats = np.unique(systematic_sample, return_counts=True)
    matches = shapes.compute_squared_distances(references)  # (reference, candidate); converted in place, for speed
    matches -= _MISMATCH_DISTANCE**2
    matches /= _MATCH_DISTANCE**2 - _MISMATCH_DISTANCE**2
    matches.clip(0, 1, out=matches)
    reference_weights = repeats.astype(np.float32)

    match_counts = np.full(len(references), _PRIOR_MATCHES, dtype=np.float32)
    selected, selected_count = np.empty(count, dtype=np.intp), 0
    while selected_count < count:
        losses = (-reference_weights / match_counts) @ matches
        losses[selected[:selected_count]] = np.inf
        round_size = min(1 + int(_ROUND_FRACTION * selected_count), _MAX_FRAGMENTS_PER_ROUND, count - selected_count)
        best = losses.argpartition(round_size - 1)[:round_size]
        match_counts += matches[:, best].sum(axis=1)
        selected[selected_count : selected_count + round_size] = best
        selected_count += round_size
    return selected


def _select_diverse_subset(shapes: ShapeEmbedding, weights: Floats, selected: Ints, count: int) -> Ints:
    """Select `count` more candidates greedily, by weight times squared distance to the nearest one already selected."""
    importance = (weights**_DIVERSITY_WEIGHT_EXPONENT + _MIN_IMPORTANCE).astype(np.float32)
    min_squared_distances = shapes.compute_squared_distances(selected).min(axis=0).clip(0, _MAX_COVERAGE_DISTANCE**2)
    min_squared_distances[selected] = -np.inf
    added = np.empty(count, dtype=np.intp)
    for index in range(count):
        added[index] = best = (importance * min_squared_distances).argmax()
        np.minimum(min_squared_distances, shapes.compute_squared_distances(best), out=min_squared_distances)
        min_squared_distances[best] = -np.inf
    return added
