"""Preconditioned L-BFGS over a conformation's torsions."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from shiftfold.core.data.table import Floats
from shiftfold.core.folding.mechanics.conformation import Conformation
from shiftfold.core.folding.mechanics.kernels import compile_kernel
from shiftfold.core.folding.mechanics.preconditioner import Preconditioner

_HISTORY_LENGTH = 8
_MAX_STEP_RADIANS = 0.8
_FACTORIZATION_INTERVAL = 3  # iterations
_MAX_BACKTRACK_COUNT = 8
_BACKTRACK_FACTOR = 0.35
_SUFFICIENT_DECREASE = 1e-4  # Armijo's constant
_MIN_CURVATURE = 1e-9
_CONVERGENCE_WINDOW = 4  # iterations


class EnergyTerm(Protocol):
    def accumulate_energy(self, conformation: Conformation) -> float:
        """Return the energy, and add its derivatives to the conformation's gradients."""


def compute_energy(conformation: Conformation, terms: Sequence[EnergyTerm], torsions: Floats) -> float:
    """Move the conformation to `torsions`, and return its energy."""
    conformation.set_torsions(torsions)
    return sum(term.accumulate_energy(conformation) for term in terms)


def minimize_energy(
    conformation: Conformation,
    terms: Sequence[EnergyTerm],
    preconditioner: Preconditioner,
    max_iteration_count: int,
    energy_tolerance: float,
) -> float:
    """Leave the conformation at the lowest energy found, and return that.

    The search ends early once `_CONVERGENCE_WINDOW` iterations together gain less than `energy_tolerance`.
    """
    torsions = conformation.torsions
    energies = [compute_energy(conformation, terms, torsions)]
    gradient = conformation.compute_total_gradient()
    steps, gradient_changes = np.zeros((2, _HISTORY_LENGTH, len(torsions)))
    inverse_curvatures, coefficients = np.zeros((2, _HISTORY_LENGTH))
    history = steps, gradient_changes, inverse_curvatures, coefficients
    update_count, scale = 0, 1.0
    for iteration in range(max_iteration_count):
        if iteration % _FACTORIZATION_INTERVAL == 0:
            preconditioner.update_factors()
        step = -gradient
        _apply_history(*history, update_count, False, step)
        step = scale * preconditioner.apply_inverse(step)
        _apply_history(*history, update_count, True, step)
        step *= _MAX_STEP_RADIANS / max(_MAX_STEP_RADIANS, np.abs(step).max())
        for _ in range(_MAX_BACKTRACK_COUNT):
            energy = compute_energy(conformation, terms, torsions + step)
            if energy < energies[-1] + _SUFFICIENT_DECREASE * (gradient @ step):
                break
            step *= _BACKTRACK_FACTOR
        else:
            conformation.set_torsions(torsions)
            break
        new_gradient = conformation.compute_total_gradient()
        gradient_change = new_gradient - gradient
        curvature = step @ gradient_change
        if curvature > _MIN_CURVATURE:
            slot = update_count % _HISTORY_LENGTH
            steps[slot], gradient_changes[slot], inverse_curvatures[slot] = step, gradient_change, 1 / curvature
            scale = float(curvature / (gradient_change @ preconditioner.apply_inverse(gradient_change)))
            update_count += 1
        torsions, gradient = conformation.torsions, new_gradient
        energies.append(energy)
        if len(energies) > _CONVERGENCE_WINDOW and energies[-1 - _CONVERGENCE_WINDOW] - energy < energy_tolerance:
            break
    return energies[-1]


@compile_kernel
def _apply_history(
    steps: Floats,
    gradient_changes: Floats,
    inverse_curvatures: Floats,
    coefficients: Floats,
    update_count: int,
    is_second_loop: bool,
    direction: Floats,
) -> None:
    """Run one loop of the two-loop recursion (Nocedal 1980) on `direction`, in place."""
    stored_count = min(update_count, _HISTORY_LENGTH)
    projected, added = (gradient_changes, steps) if is_second_loop else (steps, gradient_changes)
    for order in range(stored_count):
        slot = (update_count - stored_count + order if is_second_loop else update_count - 1 - order) % _HISTORY_LENGTH
        projection = 0.0
        for index in range(len(direction)):
            projection += projected[slot, index] * direction[index]
        factor = -inverse_curvatures[slot] * projection
        if is_second_loop:
            factor += coefficients[slot]
        else:
            coefficients[slot] = -factor
        for index in range(len(direction)):
            direction[index] += factor * added[slot, index]
