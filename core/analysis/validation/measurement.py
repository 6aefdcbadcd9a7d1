"""Restrained distances and angles in each model, and by how much they violate their bounds."""

import numpy as np

from shiftfold.core.analysis.validation.resolution import ResolvedDihedrals, ResolvedDistances
from shiftfold.core.data.ensemble import Ensemble
from shiftfold.core.data.table import Bools, Floats
from shiftfold.core.data.torsions import wrap_degrees

_MIN_DISTANCE_ANGSTROMS = 0.1  # keeps d⁻⁶ finite for coincident atoms


def compute_pair_distances(distances: ResolvedDistances, ensemble: Ensemble) -> Floats:
    """Return (model, pair) distances in angstroms; NaN where a model lacks an atom."""
    first, second = distances.atom_pairs.T
    result = np.empty((ensemble.model_count, len(first)))
    for index, coordinates in enumerate(ensemble.coordinates):  # one model's temporary arrays stay in the CPU cache
        vectors = coordinates.take(first, axis=0) - coordinates.take(second, axis=0)
        result[index] = np.einsum("pi,pi->p", vectors, vectors)
    return np.sqrt(result, out=result)


def compute_intensities(pair_distances: Floats) -> Floats:
    """Return d⁻⁶."""
    inverse_squares = 1 / np.square(np.maximum(pair_distances, _MIN_DISTANCE_ANGSTROMS))
    return np.asarray(inverse_squares * inverse_squares * inverse_squares)


def compute_effective_distances(
    distances: ResolvedDistances, pair_distances: Floats, pair_mask: Bools | None = None
) -> Floats:
    """Return (model, term) values of (Σ d⁻⁶)^(-1/6), over the pairs in `pair_mask` or all of them."""
    intensities = compute_intensities(pair_distances)
    if pair_mask is not None:
        intensities = np.where(pair_mask, intensities, 0.0)
    with np.errstate(divide="ignore"):
        return np.asarray(np.add.reduceat(intensities, distances.pair_offsets[:-1], axis=-1) ** (-1 / 6))


def compute_bound_violations(values: Floats, lower: Floats, upper: Floats) -> Floats:
    """Return how far each value is outside its bounds; 0 within them."""
    return np.asarray(np.maximum(values - upper, lower - values).clip(0))


def compute_dihedral_violations(dihedrals: ResolvedDihedrals, ensemble: Ensemble) -> Floats:
    """Return (model, restraint) angles outside the allowed arc, in degrees; NaN where a model lacks an atom."""
    deviations = np.abs(wrap_degrees(ensemble.compute_dihedrals(dihedrals.atom_indices) - dihedrals.centers))
    return dihedrals.groups.reduce_violations((deviations - dihedrals.half_widths).clip(0))
