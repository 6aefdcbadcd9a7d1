"""RMSDs between models over the rigid core, and the convergence of a folding run."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from shiftfold.core.analysis.rigid_core import find_rigid_core
from shiftfold.core.data.options import ENSEMBLE_SIZE
from shiftfold.core.data.prediction import Prediction
from shiftfold.core.data.table import Bools, Floats
from shiftfold.core.geometry.superposition import MIN_POINT_COUNT, compute_rmsd

CONVERGED_ANGSTROMS = 2.0


class Convergence(NamedTuple):
    """The CA RMSD, in angstroms, between the first of some models and each of the others."""

    models: int
    mean_rmsd: float
    largest_rmsd: float

    @property
    def converged(self) -> bool | None:
        """None with fewer than ENSEMBLE_SIZE models."""
        if self.models < ENSEMBLE_SIZE:
            return None
        return self.mean_rmsd <= CONVERGED_ANGSTROMS


def find_core_residues(prediction: Prediction) -> Bools:
    """Return the mask of the rigid core without its unassigned ends, or of all residues if there are no shifts."""
    if not prediction.from_shifts.any():
        return np.ones(len(prediction.table), dtype=bool)
    is_in_core = np.zeros(len(prediction.table), dtype=bool)
    for start, stop in find_rigid_core(prediction):
        is_in_core[start:stop] = True
    assigned_indices = np.flatnonzero(prediction.from_shifts)
    is_in_core[: assigned_indices[0]] = False
    is_in_core[assigned_indices[-1] + 1 :] = False
    return is_in_core


def compute_rmsds(first: Floats, others: Floats) -> Floats:
    """Return the RMSD of each of (model, point, xyz) `others` from `first`, over shared points; NaN with too few."""
    rmsds = np.full(len(others), np.nan)
    is_shared = np.asarray(np.isfinite(first + others).all(axis=-1))
    is_complete = (is_shared == np.isfinite(first).all(axis=-1)).all(axis=1)
    # the models of each have the same points
    groups = [np.flatnonzero(is_complete), *np.flatnonzero(~is_complete)[:, None]]
    for group in groups:
        if len(group) and np.count_nonzero(is_shared[group[0]]) >= MIN_POINT_COUNT:
            is_used = is_shared[group[0]]
            rmsds[group] = compute_rmsd(first[is_used], others[group][:, is_used])
    return rmsds


def measure_convergence(cores: Iterable[Floats]) -> Convergence | None:
    """Measure the first ENSEMBLE_SIZE distinct (point, xyz) `cores`. Duplicates would understate the RMSD."""
    ensemble: list[Floats] = []
    for is_in_core in cores:
        if not any(np.array_equal(is_in_core, other, equal_nan=True) for other in ensemble):
            ensemble.append(is_in_core)
        if len(ensemble) == ENSEMBLE_SIZE:
            break
    if len(ensemble) < 2:
        return None
    rmsds = compute_rmsds(ensemble[0], np.array(ensemble[1:]))
    rmsds = rmsds[np.isfinite(rmsds)]
    if not len(rmsds):
        return None
    return Convergence(len(rmsds) + 1, float(rmsds.mean()), float(rmsds.max()))
