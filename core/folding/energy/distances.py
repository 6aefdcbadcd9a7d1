"""Ambiguous distance restraints, with floating stereo assignment and a loss that a false restraint cannot dominate.

The loss on a violation v is Cauchy's, scale² · log(1 + (v / scale)²): its force falls off beyond `scale`.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from shiftfold.core.data.table import Floats, Ints
from shiftfold.core.folding.mechanics.conformation import Conformation
from shiftfold.core.folding.mechanics.kernels import (
    accumulate_vector,
    compile_helper,
    compile_kernel,
    compute_dot,
    get_vector,
    set_vector,
    subtract_vectors,
)

UNASSIGNED = -1  # the state of a prochiral center in which an x or y name matches both branches
NO_UPPER_BOUND_ANGSTROM = 1e4


class BoundArrays(NamedTuple):
    pair_offsets: Ints  # (restraint + 1,): each restraint's slice of `pairs`
    pairs: Ints  # (pair, 6): two atoms, their prochiral centers (-1 for none), and the states that select the pair
    limits: Floats  # (restraint, 3): lower bound, upper bound, weight


@dataclass(frozen=True, eq=False)
class DistanceBounds:
    """Bounds on (Σ d⁻⁶)^(-1/6) over slices of atom pairs, in angstroms."""

    arrays: BoundArrays
    stereo_center_count: int

    def __len__(self) -> int:
        return len(self.arrays.limits)

    @cached_property
    def pair_restraints(self) -> Ints:
        return np.repeat(np.arange(len(self)), np.diff(self.arrays.pair_offsets))

    @cached_property
    def restraints_by_center(self) -> tuple[Ints, Ints]:
        return self.group_restraints(self.arrays.pairs[:, 2:4], self.stereo_center_count)

    def group_restraints(self, pair_keys: Ints, key_count: int) -> tuple[Ints, Ints]:
        """Return offsets and restraint indices for each key below `key_count`, given the atoms' (pair, 2) keys."""
        codes = np.unique((pair_keys * len(self) + self.pair_restraints[:, None])[pair_keys >= 0])
        keys, restraints = np.divmod(codes, max(len(self), 1))
        return np.searchsorted(keys, np.arange(key_count + 1)), restraints

    def replace_limits(self, limits: Floats) -> DistanceBounds:
        return DistanceBounds(self.arrays._replace(limits=limits), self.stereo_center_count)

    def create_stereo_states(self) -> Ints:
        """The extra last state, which stays UNASSIGNED, is that of atoms without a center."""
        return np.full(self.stereo_center_count + 1, UNASSIGNED)

    def compute_violations(self, coordinates: Floats) -> Floats:
        """Return each restraint's violation, with x and y matching both branches."""
        violations = np.empty(len(self))
        _compute_violations(self.arrays, self.create_stereo_states(), coordinates, violations)
        return np.abs(violations)


class DistanceTerm:
    def __init__(
        self, bounds: DistanceBounds, restraints: Ints, stereo_states: Ints, weight: float, scale: float
    ) -> None:
        """Only the `restraints` with these indices count. `weight` is per square angstrom, and `scale` in angstroms."""
        self._bounds, self._restraints, self._stereo_states = bounds, restraints, stereo_states
        self._weight, self._scale = weight, scale

    def accumulate_energy(self, conformation: Conformation) -> float:
        state = self._stereo_states, conformation.coordinates, conformation.site_gradient
        return _accumulate_losses(self._bounds.arrays, self._restraints, *state, self._weight, self._scale)

    def score_candidates(self, coordinates: Floats, restraints: Ints, atoms: Ints, candidates: Floats) -> Floats:
        """Return the energy of `restraints` with `atoms` at each of the (candidate, atom, xyz) positions."""
        energies = np.zeros(len(candidates))
        if len(restraints):
            state = self._stereo_states, coordinates.copy(), self._scale
            _score_candidates(self._bounds.arrays, restraints, *state, atoms, candidates, energies)
        return self._weight * energies

    def assign_stereo_states(self, conformation: Conformation) -> None:
        """Give each prochiral center, in turn, the state of lower energy."""
        state = self._stereo_states, conformation.coordinates, self._scale
        center_offsets, center_restraints = self._bounds.restraints_by_center
        _assign_states(self._bounds.arrays, center_offsets, center_restraints, *state)


@compile_helper
def _compute_inverse_square(pairs: Ints, index: int, states: Ints, coordinates: Floats) -> float:
    """Return d⁻² of a pair, or 0 if the stereo states deselect it."""
    if states[pairs[index, 2]] == 1 - pairs[index, 4] or states[pairs[index, 3]] == 1 - pairs[index, 5]:
        return 0.0
    vector = subtract_vectors(get_vector(coordinates, pairs[index, 1]), get_vector(coordinates, pairs[index, 0]))
    return 1.0 / (compute_dot(vector, vector) + 1e-6)


@compile_helper
def _measure_restraint(arrays: BoundArrays, restraint: int, states: Ints, coordinates: Floats) -> tuple[float, float]:
    """Return the signed violation, and Σ d⁻⁶."""
    pair_offsets, pairs, limits = arrays
    total = 1e-30
    for index in range(pair_offsets[restraint], pair_offsets[restraint + 1]):
        total += _compute_inverse_square(pairs, index, states, coordinates) ** 3
    lower, upper = limits[restraint, 0], limits[restraint, 1]
    if total * lower**6 <= 1.0 <= total * upper**6:
        return 0.0, total
    distance = total ** (-1.0 / 6.0)
    return distance - min(max(distance, lower), upper), total


@compile_helper
def _sum_losses(arrays: BoundArrays, restraints: Ints, states: Ints, coordinates: Floats, scale: float) -> float:
    total = 0.0
    for restraint in restraints:
        violation, _ = _measure_restraint(arrays, restraint, states, coordinates)
        if violation != 0.0:
            total += arrays.limits[restraint, 2] * np.log1p((violation / scale) ** 2)
    return total * scale * scale


@compile_kernel
def _compute_violations(arrays: BoundArrays, states: Ints, coordinates: Floats, violations: Floats) -> None:
    for restraint in range(len(violations)):
        violations[restraint] = _measure_restraint(arrays, restraint, states, coordinates)[0]


@compile_kernel
def _accumulate_losses(
    arrays: BoundArrays,
    restraints: Ints,
    states: Ints,
    coordinates: Floats,
    gradient: Floats,
    weight: float,
    scale: float,
) -> float:
    pair_offsets, pairs, limits = arrays
    energy = 0.0
    for restraint in restraints:
        violation, total = _measure_restraint(arrays, restraint, states, coordinates)
        if violation == 0.0:
            continue
        square_ratio = (violation / scale) ** 2
        energy += limits[restraint, 2] * np.log1p(square_ratio)
        slope = 2.0 * weight * limits[restraint, 2] * violation / (1.0 + square_ratio)
        distance = violation + limits[restraint, 1 if violation > 0 else 0]
        for index in range(pair_offsets[restraint], pair_offsets[restraint + 1]):
            first, second = pairs[index, 0], pairs[index, 1]
            factor = slope * distance / total * _compute_inverse_square(pairs, index, states, coordinates) ** 4
            vector = subtract_vectors(get_vector(coordinates, second), get_vector(coordinates, first))
            accumulate_vector(gradient, second, vector, factor)
            accumulate_vector(gradient, first, vector, -factor)
    return energy * weight * scale * scale


@compile_kernel
def _score_candidates(
    arrays: BoundArrays,
    restraints: Ints,
    states: Ints,
    coordinates: Floats,
    scale: float,
    atoms: Ints,
    candidates: Floats,
    energies: Floats,
) -> None:
    for candidate in range(len(candidates)):
        for index in range(len(atoms)):
            set_vector(coordinates, atoms[index], get_vector(candidates[candidate], index))
        energies[candidate] = _sum_losses(arrays, restraints, states, coordinates, scale)


@compile_kernel
def _assign_states(
    arrays: BoundArrays, center_offsets: Ints, center_restraints: Ints, states: Ints, coordinates: Floats, scale: float
) -> None:
    for center in range(len(center_offsets) - 1):
        restraints = center_restraints[center_offsets[center] : center_offsets[center + 1]]
        difference = 0.0
        for state in range(2):
            states[center] = state
            difference = _sum_losses(arrays, restraints, states, coordinates, scale) - difference
        states[center] = difference < 0.0
