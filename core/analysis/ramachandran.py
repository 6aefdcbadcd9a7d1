"""The log odds of (phi, psi) under a prediction against the background of all proteins, on a grid."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from shiftfold.core.data.table import Bools, Floats, Ints
from shiftfold.core.data.torsions import MixtureComponents, Torsions, iter_blocks, tabulate_von_mises
from shiftfold.core.inference.model_weights import ModelWeights

CELL_DEGREES = 5
CELLS_PER_ANGLE = 360 // CELL_DEGREES
CELL_COUNT = CELLS_PER_ANGLE**2
BACKGROUND_FRACTION = 0.02  # mixed into a prediction, which bounds the penalty of one residue

_STEP_CENTRES = -180 + CELL_DEGREES * (np.arange(CELLS_PER_ANGLE) + 0.5)
CELL_CENTRES = np.stack(np.meshgrid(_STEP_CENTRES, _STEP_CENTRES, indexing="ij"), axis=-1).reshape(CELL_COUNT, 2)
_SMOOTHING_DEGREES = 5.0  # the standard deviation of the smoothing kernel
_UNIFORM_FRACTION = 0.001  # mixed into the background, so that no cell has probability 0


def get_cell_indices(angles: Floats) -> Ints:
    """Return the grid cell of each (phi, psi) pair, in degrees along the last axis. NaN is treated as 0."""
    steps = np.floor((np.nan_to_num(angles) + 180) / CELL_DEGREES).astype(np.intp) % CELLS_PER_ANGLE
    return np.asarray(steps[..., 0] * CELLS_PER_ANGLE + steps[..., 1])


def estimate_background(angles: Floats) -> NDArray[np.float32]:
    """Return the smoothed fraction of the (residue, 2) `angles` in each cell, as (cell,)."""
    finite_angles = angles[np.isfinite(angles).all(axis=1)]
    counts = np.bincount(get_cell_indices(finite_angles), minlength=CELL_COUNT).reshape(
        CELLS_PER_ANGLE, CELLS_PER_ANGLE
    )
    kernel = tabulate_von_mises(_STEP_CENTRES, float(np.radians(_SMOOTHING_DEGREES)) ** -2, _STEP_CENTRES)
    probabilities = (kernel.T @ counts @ kernel).ravel() / len(finite_angles)
    return np.asarray((1 - _UNIFORM_FRACTION) * probabilities + _UNIFORM_FRACTION / CELL_COUNT, dtype=np.float32)


def load_background() -> NDArray[np.float32]:
    """Return the fraction of residues in each cell, over the chains of the bundled fragment library."""
    return ModelWeights().load_tables("ramachandran")["background"]


@lru_cache(maxsize=4)
def _tabulate_components(components: MixtureComponents) -> tuple[Floats, Floats]:
    """Return each component's (component, step) probabilities along phi, and along psi."""
    phi, psi = (tabulate_von_mises(components.centres[:, i], components.kappas[:, i], _STEP_CENTRES) for i in range(2))
    return phi, psi


def compute_cell_probabilities(torsions: Torsions, positions: slice | Ints = slice(None)) -> NDArray[np.float32]:
    """Return the predicted (residue, cell) probabilities, mixed with BACKGROUND_FRACTION of the background."""
    phi, psi = _tabulate_components(torsions.components)
    component_probabilities = (phi[:, :, None] * psi[:, None, :]).reshape(-1, CELL_COUNT)
    # Tiny probabilities are set to 0, because arithmetic on denormal numbers is many times slower.
    component_probabilities = np.where(component_probabilities > 1e-15, component_probabilities, 0).astype(np.float32)
    probabilities = torsions.weights[positions].astype(np.float32) @ component_probabilities
    return np.asarray((1 - BACKGROUND_FRACTION) * probabilities + BACKGROUND_FRACTION * load_background())


def compute_log_odds(torsions: Torsions, angles: Floats) -> Floats:
    """Return ln(predicted / background probability) at the cell of each of the (residue, 2) `angles`; NaN for NaN."""
    phi, psi = _tabulate_components(torsions.components)
    cells = get_cell_indices(angles)
    phi_steps, psi_steps = np.divmod(cells, CELLS_PER_ANGLE)
    predicted = np.empty(len(cells))
    for block in iter_blocks(len(cells)):
        predicted[block] = np.vecdot(torsions.weights[block], phi.T[phi_steps[block]] * psi.T[psi_steps[block]])
    odds = (1 - BACKGROUND_FRACTION) * predicted / load_background()[cells] + BACKGROUND_FRACTION
    return np.where(np.isfinite(angles).all(axis=-1), np.log(odds), np.nan)


def is_helical(angles: Floats) -> Bools:
    """Return whether each (phi, psi) pair, in degrees along the last axis, is in the right-handed helix region."""
    phi, psi = angles[..., 0], angles[..., 1]
    return np.asarray((phi > -100) & (phi < -30) & (psi > -80) & (psi < -5))


def is_extended(angles: Floats) -> Bools:
    """Return whether each (phi, psi) pair, in degrees along the last axis, is in the strand region."""
    phi, psi = angles[..., 0], angles[..., 1]
    return np.asarray((phi < -55) & ((psi > 90) | (psi < -170)))
