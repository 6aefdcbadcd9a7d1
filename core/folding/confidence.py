"""How far a calculated structure can be trusted: an expected TM-score, and an expected lDDT for each residue.

Both are logistic regressions on how probable the pair network finds the first model's distances, on how well the
perturbed models agree with it, and on the density of measured contacts. `training/folding/confidence.py` fits them.
"""

from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import expit

from shiftfold.core.data.table import Bools, Floats
from shiftfold.core.folding.energy.pair_potentials import DISTANCE_BIN_EDGES_ANGSTROM
from shiftfold.core.folding.mechanics.kernels import Floats32
from shiftfold.core.geometry.superposition import compute_tm_score
from shiftfold.core.inference.model_weights import ModelWeights

PART_NAME = "folding_confidence"
_LDDT_THRESHOLDS_ANGSTROM, _LDDT_RADIUS_ANGSTROM = (0.5, 1.0, 2.0, 4.0), 15.0  # Mariani et al. 2013
_LONG_RANGE_SEPARATION, _LONG_RANGE_TOLERANCE_ANGSTROM = 12, 2.0
_TYPICAL_RESIDUE_COUNT = 100
_MAX_TAIL_CONFIDENCE = 30.0


class ConfidenceFeatures(NamedTuple):
    of_chain: Floats  # (feature,)
    of_residues: Floats  # (residue, feature)


def compute_probability_within(distance_probabilities: Floats32, distances: Floats, tolerance: float) -> Floats:
    """Return the probability that each predicted distance is within `tolerance` angstroms of `distances`."""
    cumulative = np.pad(distance_probabilities.cumsum(axis=-1), [(0, 0)] * distances.ndim + [(1, 0)])

    def interpolate_cumulative(limits: Floats) -> Floats:
        positions = np.interp(limits, DISTANCE_BIN_EDGES_ANGSTROM, np.arange(len(DISTANCE_BIN_EDGES_ANGSTROM)))
        edges = np.minimum(positions.astype(np.intp), cumulative.shape[-1] - 2)[..., None]
        below, above = (np.take_along_axis(cumulative, index, axis=-1)[..., 0] for index in (edges, edges + 1))
        return np.asarray(below + (positions - edges[..., 0]) * (above - below))

    return interpolate_cumulative(distances + tolerance) - interpolate_cumulative(distances - tolerance)


def _average_over_neighbors(values: Floats, distances: Floats, is_included: Bools) -> Floats:
    is_neighbor = (distances > 0) & (distances < _LDDT_RADIUS_ANGSTROM) & is_included
    return np.asarray(np.where(is_neighbor, values, 0).sum(axis=1) / is_neighbor.sum(axis=1).clip(1))


def compute_lddt(model_points: Floats, reference_points: Floats) -> Floats:
    """Return (residue,) lDDT from 0 to 1. A point that is NaN in the reference is left out."""
    reference_distances = cdist(reference_points, reference_points)
    errors = np.abs(cdist(model_points, model_points) - reference_distances)
    fractions = np.mean([errors < threshold for threshold in _LDDT_THRESHOLDS_ANGSTROM], axis=0)
    return _average_over_neighbors(fractions, reference_distances, np.isfinite(reference_distances))


def extract_confidence_features(
    distance_probabilities: Floats32, beta_carbons: Floats, is_ordered: Bools, contact_counts: Floats
) -> ConfidenceFeatures:
    """`beta_carbons` is (model, residue, xyz): the first model, then perturbed ones."""
    first, others = beta_carbons[0], beta_carbons[1:]
    distances = cdist(first, first)
    agreements = {
        t: compute_probability_within(distance_probabilities, distances, t) for t in _LDDT_THRESHOLDS_ANGSTROM
    }
    is_long_range = np.triu(is_ordered[:, None] & is_ordered, _LONG_RANGE_SEPARATION)
    is_long_range_neighbor = is_long_range & (distances < _LDDT_RADIUS_ANGSTROM)
    long_range_agreements = agreements[_LONG_RANGE_TOLERANCE_ANGSTROM]
    of_chain = np.array([
        1.0,
        np.sqrt(long_range_agreements[is_long_range].sum() / is_long_range.sum().clip(1)),
        np.sqrt(long_range_agreements[is_long_range_neighbor].sum() / is_long_range_neighbor.sum().clip(1)),
        compute_tm_score(others[:, is_ordered], first[is_ordered]).mean(),
        np.log(is_ordered.sum() / _TYPICAL_RESIDUE_COUNT),
        np.log1p(contact_counts.sum() / 2 / is_ordered.sum()),
    ])  # fmt: skip
    predicted_lddt = _average_over_neighbors(np.mean(list(agreements.values()), axis=0), distances, is_ordered)
    ensemble_lddt = np.mean([compute_lddt(other, first) for other in others], axis=0)
    of_residues = np.c_[np.tile(of_chain, (len(first), 1)), predicted_lddt, ensemble_lddt]
    return ConfidenceFeatures(of_chain, of_residues)


def estimate_confidence(weights: ModelWeights, features: ConfidenceFeatures, is_ordered: Bools) -> tuple[float, Floats]:
    """Return the expected TM-score over the ordered residues, and each residue's confidence from 0 to 100."""
    coefficients = weights.load_tables(PART_NAME)
    confidence = 100 * expit(features.of_residues @ coefficients["residue"])
    confidence[~is_ordered] = confidence[~is_ordered].clip(max=_MAX_TAIL_CONFIDENCE)
    return float(expit(features.of_chain @ coefficients["chain"])), confidence
