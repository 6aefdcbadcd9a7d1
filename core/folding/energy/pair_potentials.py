"""Spline potentials on the distance and orientation of residue pairs, from the pair network's distributions."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter1d

from shiftfold.core.data.table import Bools, Floats, Ints
from shiftfold.core.folding.mechanics.conformation import Conformation
from shiftfold.core.folding.mechanics.kernels import (
    PERIODIC_PADDING,
    Floats32,
    accumulate_vector,
    combine_vectors,
    compile_helper,
    compile_kernel,
    compute_angle,
    compute_cross,
    compute_dot,
    evaluate_table,
    get_vector,
    locate_angle,
    pad_periodic,
    subtract_vectors,
)
from shiftfold.core.inference.pair_network import (
    ANGLE_EDGES_RADIANS,
    DIHEDRAL_EDGES_RADIANS,
    DISTANCE_EDGES_ANGSTROM,
    ORIENTATION_CUTOFF_ANGSTROM,
    PairDistributions,
)

CONTACT_ANGSTROM = 8.0

# The open bins at each end are given a finite extent.
DISTANCE_BIN_EDGES_ANGSTROM = np.r_[3.0, DISTANCE_EDGES_ANGSTROM, 45.0]
DISTANCE_CENTERS_ANGSTROM = (DISTANCE_BIN_EDGES_ANGSTROM[1:] + DISTANCE_BIN_EDGES_ANGSTROM[:-1]) / 2
_KNOT_SPACING_ANGSTROM = 0.5
_MAX_TABULATED_ANGSTROM = 42.0  # beyond this a potential continues linearly
_KNOTS_ANGSTROM = np.arange(-1, _MAX_TABULATED_ANGSTROM / _KNOT_SPACING_ANGSTROM + 3) * _KNOT_SPACING_ANGSTROM
_TAIL_FRACTION, _TAIL_WIDTH_ANGSTROM = 0.03, 5.0  # a blurred copy of each distribution keeps a slope far from its peak
_MIN_DENSITY_PER_ANGSTROM = 1e-7
_REFERENCE_RANGE_ANGSTROM = (4.0, 20.0)  # the reference density is proportional to the distance within this range

_DIHEDRAL_BIN_COUNT, _ANGLE_BIN_COUNT = len(DIHEDRAL_EDGES_RADIANS) - 1, len(ANGLE_EDGES_RADIANS) - 1
_ORIENTATION_WEIGHT = 0.5
_MIN_DIHEDRAL_PROBABILITY, _MIN_ANGLE_PROBABILITY = 0.003, 0.005
_ORIENTED_DISTANCE_ANGSTROM, _MIN_ORIENTED_PROBABILITY = 11.0, 0.35  # of being closer, for a pair to get orientations
_COLLINEARITY_GUARD = 1e-9  # added to squared normals, in Å⁴
_MAX_COSINE = 1 - 1e-9


@dataclass(frozen=True, eq=False)
class PairPotentials:
    """Both lists of pairs are sorted by separation in the sequence."""

    pairs: Ints  # (pair, 2) residue indices, the lower first
    distance_tables: Floats32  # (pair, knot)
    standard_deviations: Floats  # (pair,) of the predicted distance, in angstroms
    oriented_pairs: Ints
    dihedral_tables: Floats32  # (oriented pair * 3, knot): omega, and theta in both directions
    angle_tables: Floats32  # (oriented pair * 2, knot): phi in both directions


def _sum_probability_below(distance_probabilities: Floats32, distance_angstrom: float) -> Floats32:
    return np.asarray(distance_probabilities[..., : DISTANCE_CENTERS_ANGSTROM.searchsorted(distance_angstrom)].sum(-1))


def compute_contact_probabilities(distributions: PairDistributions) -> Floats:
    """Return the (residue, residue) probability that two CB atoms are within CONTACT_ANGSTROM; 1 on the diagonal."""
    probabilities = _sum_probability_below(distributions.distance, CONTACT_ANGSTROM).astype(np.float64)
    np.fill_diagonal(probabilities, 1.0)
    return probabilities


def _tabulate_distances(probabilities: Floats32) -> Floats32:
    unit_densities = np.eye(len(DISTANCE_CENTERS_ANGSTROM)) / np.diff(DISTANCE_BIN_EDGES_ANGSTROM)
    interpolation = np.stack([np.interp(_KNOTS_ANGSTROM, DISTANCE_CENTERS_ANGSTROM, row) for row in unit_densities])
    blurred = gaussian_filter1d(interpolation, _TAIL_WIDTH_ANGSTROM / _KNOT_SPACING_ANGSTROM, axis=1, mode="nearest")
    density = probabilities @ (interpolation + _TAIL_FRACTION * blurred).astype(np.float32)
    reference = _KNOTS_ANGSTROM.clip(*_REFERENCE_RANGE_ANGSTROM).astype(np.float32)
    return np.asarray(-np.log((density + _MIN_DENSITY_PER_ANGSTROM) / reference))


def build_pair_potentials(distributions: PairDistributions, is_ordered: Bools) -> PairPotentials:
    """Tabulate the pairs of ordered residues."""
    pairs = np.argwhere(np.triu(is_ordered[:, None] & is_ordered, 1))
    pairs = pairs[np.argsort(pairs[:, 1] - pairs[:, 0], kind="stable")]
    probabilities = distributions.distance[*pairs.T]
    variances = probabilities @ DISTANCE_CENTERS_ANGSTROM**2 - (probabilities @ DISTANCE_CENTERS_ANGSTROM) ** 2

    is_oriented = _sum_probability_below(probabilities, _ORIENTED_DISTANCE_ANGSTROM) > _MIN_ORIENTED_PROBABILITY
    first, second = pairs[is_oriented].T
    weights = _ORIENTATION_WEIGHT * _sum_probability_below(probabilities[is_oriented], ORIENTATION_CUTOFF_ANGSTROM)
    theta, phi = distributions.theta, distributions.phi
    dihedrals = np.stack([distributions.omega[first, second], theta[first, second], theta[second, first]], axis=1)
    dihedral_tables = pad_periodic(-weights[:, None, None] * np.log(dihedrals + _MIN_DIHEDRAL_PROBABILITY))
    solid_angles = np.sin((ANGLE_EDGES_RADIANS[1:] + ANGLE_EDGES_RADIANS[:-1]) / 2)
    angles = np.stack([phi[first, second], phi[second, first]], axis=1) / solid_angles
    angle_tables = -weights[:, None, None] * np.log(angles + _MIN_ANGLE_PROBABILITY)
    angle_tables = np.pad(angle_tables, ((0, 0), (0, 0), (PERIODIC_PADDING, PERIODIC_PADDING)), mode="symmetric")
    return PairPotentials(
        pairs=np.ascontiguousarray(pairs),
        distance_tables=_tabulate_distances(probabilities),
        standard_deviations=np.sqrt(variances.clip(0)),
        oriented_pairs=np.ascontiguousarray(pairs[is_oriented]),
        dihedral_tables=dihedral_tables.reshape(-1, dihedral_tables.shape[-1]),
        angle_tables=angle_tables.reshape(-1, angle_tables.shape[-1]).astype(np.float32),
    )


class PairTerm:
    def __init__(
        self, potentials: PairPotentials, weight: float, max_separation: int, distance_offsets: Floats
    ) -> None:
        """Only pairs up to `max_separation` residues apart count. `distance_offsets` moves each pair's potential."""
        self._potentials, self._weight, self._distance_offsets = potentials, weight, distance_offsets
        self._pairs, self._oriented_pairs = (
            pairs[: np.searchsorted(pairs[:, 1] - pairs[:, 0], max_separation, side="right")]
            for pairs in (potentials.pairs, potentials.oriented_pairs)
        )

    def accumulate_energy(self, conformation: Conformation) -> float:
        potentials = self._potentials
        state = conformation.molecule.frame_sites, conformation.coordinates, conformation.site_gradient, self._weight
        energy = _accumulate_distances(self._pairs, potentials.distance_tables, self._distance_offsets, *state)
        dihedral_tables, angle_tables = potentials.dihedral_tables, potentials.angle_tables
        return energy + _accumulate_orientations(self._oriented_pairs, dihedral_tables, angle_tables, *state)


@compile_kernel
def _accumulate_distances(
    pairs: Ints,
    tables: Floats32,
    offsets: Floats,
    frame_sites: Ints,
    coordinates: Floats,
    gradient: Floats,
    weight: float,
) -> float:
    energy = 0.0
    for index in range(len(pairs)):
        first, second = frame_sites[pairs[index, 0], 2], frame_sites[pairs[index, 1], 2]
        vector = subtract_vectors(get_vector(coordinates, second), get_vector(coordinates, first))
        distance = np.sqrt(compute_dot(vector, vector)) + 1e-9
        shifted = distance - offsets[index]
        tabulated = min(max(shifted, 0.0), _MAX_TABULATED_ANGSTROM)
        value, slope = evaluate_table(tables, index, tabulated / _KNOT_SPACING_ANGSTROM + 1.0)
        slope /= _KNOT_SPACING_ANGSTROM
        energy += value + slope * (shifted - tabulated)
        factor = weight * slope / distance
        accumulate_vector(gradient, second, vector, factor)
        accumulate_vector(gradient, first, vector, -factor)
    return weight * energy


@compile_helper
def _accumulate_dihedral(
    tables: Floats32, row: int, sites: tuple[int, int, int, int], coordinates: Floats, gradient: Floats, weight: float
) -> float:
    a, b, c, d = sites
    first_bond = subtract_vectors(get_vector(coordinates, b), get_vector(coordinates, a))
    axis = subtract_vectors(get_vector(coordinates, c), get_vector(coordinates, b))
    last_bond = subtract_vectors(get_vector(coordinates, d), get_vector(coordinates, c))
    first_normal, last_normal = compute_cross(first_bond, axis), compute_cross(axis, last_bond)
    square_length = compute_dot(axis, axis) + 1e-9
    length = np.sqrt(square_length)
    angle = compute_angle(length * compute_dot(first_bond, last_normal), compute_dot(first_normal, last_normal))
    energy, slope = evaluate_table(tables, row, locate_angle(angle, _DIHEDRAL_BIN_COUNT))
    slope *= weight * length * _DIHEDRAL_BIN_COUNT / (2.0 * np.pi)
    first = -slope / (compute_dot(first_normal, first_normal) + _COLLINEARITY_GUARD)
    last = slope / (compute_dot(last_normal, last_normal) + _COLLINEARITY_GUARD)
    first_share, last_share = (
        compute_dot(first_bond, axis) / square_length,
        compute_dot(last_bond, axis) / square_length,
    )
    transfer = combine_vectors(first_normal, -first * first_share, last_normal, last * last_share)
    accumulate_vector(gradient, a, first_normal, first)
    accumulate_vector(gradient, b, combine_vectors(first_normal, -first, transfer, 1.0), 1.0)
    accumulate_vector(gradient, c, combine_vectors(last_normal, -last, transfer, -1.0), 1.0)
    accumulate_vector(gradient, d, last_normal, last)
    return energy


@compile_helper
def _accumulate_angle(
    tables: Floats32, row: int, sites: tuple[int, int, int], coordinates: Floats, gradient: Floats, weight: float
) -> float:
    a, vertex, b = sites
    first = subtract_vectors(get_vector(coordinates, a), get_vector(coordinates, vertex))
    second = subtract_vectors(get_vector(coordinates, b), get_vector(coordinates, vertex))
    first_inverse, second_inverse = 1.0 / compute_dot(first, first), 1.0 / (compute_dot(second, second) + 1e-9)
    normalization = np.sqrt(first_inverse * second_inverse)
    cosine = min(max(compute_dot(first, second) * normalization, -_MAX_COSINE), _MAX_COSINE)
    bins_per_radian = _ANGLE_BIN_COUNT / np.pi
    sine = np.sqrt(1.0 - cosine * cosine)
    energy, slope = evaluate_table(
        tables, row, compute_angle(sine, cosine) * bins_per_radian + (PERIODIC_PADDING - 0.5)
    )
    slope *= -weight * bins_per_radian / sine
    along_first = combine_vectors(second, normalization, first, -cosine * first_inverse)
    along_second = combine_vectors(first, normalization, second, -cosine * second_inverse)
    accumulate_vector(gradient, a, along_first, slope)
    accumulate_vector(gradient, b, along_second, slope)
    accumulate_vector(gradient, vertex, combine_vectors(along_first, 1.0, along_second, 1.0), -slope)
    return energy


@compile_kernel
def _accumulate_orientations(
    pairs: Ints,
    dihedral_tables: Floats32,
    angle_tables: Floats32,
    frame_sites: Ints,
    coordinates: Floats,
    gradient: Floats,
    weight: float,
) -> float:
    energy = 0.0
    for index in range(len(pairs)):
        for side in range(2):
            own, other = pairs[index, side], pairs[index, 1 - side]
            n, ca, cb, other_cb = frame_sites[own, 0], frame_sites[own, 1], frame_sites[own, 2], frame_sites[other, 2]
            energy += _accumulate_angle(
                angle_tables, 2 * index + side, (ca, cb, other_cb), coordinates, gradient, weight
            )
            for row in range(2 * side, 2 + side):  # omega is symmetric, so only the first side has it
                sites = (n, ca, cb, other_cb) if row else (ca, cb, other_cb, frame_sites[other, 1])
                energy += _accumulate_dihedral(dihedral_tables, 3 * index + row, sites, coordinates, gradient, weight)
    return weight * energy
