"""Least-squares superposition of point sets (Kabsch), and the RMSD and TM-score that follow from it.

Point sets have the shape (..., point, xyz), and their leading axes broadcast.
"""

from typing import NamedTuple

import numpy as np

from shiftfold.core.data.table import Bools, Floats

MIN_POINT_COUNT = 3  # that determines a superposition

# Zhang and Skolnick, Proteins 57, 702 (2004).
_TM_MIN_SCALE_ANGSTROMS = 0.5
_TM_CUTOFF_RANGE_ANGSTROMS = (4.5, 8.0)
_TM_ITERATION_COUNT = 8
_TM_MIN_SELECTION_SIZE = 4


class RigidTransform(NamedTuple):
    rotation: Floats  # (..., 3, 3), applied to row vectors
    translation: Floats  # (..., xyz)

    def apply_to(self, points: Floats) -> Floats:
        return np.asarray(points @ self.rotation + self.translation[..., None, :])


def center_points(points: Floats) -> Floats:
    """Translate each set so that its mean is the origin."""
    return np.asarray(points - points.mean(axis=-2, keepdims=True))


def compute_rmsd(first: Floats, second: Floats) -> Floats:
    """Return the root mean square distance after optimal superposition. All coordinates must be finite."""
    first, second = center_points(first.astype(np.float64)), center_points(second.astype(np.float64))
    covariance = first.mT @ second
    singular_values = np.linalg.svd(covariance, compute_uv=False)
    singular_values[..., -1] *= np.sign(np.linalg.det(covariance))  # excludes reflections
    sum_of_squares = np.square(first).sum(axis=(-2, -1)) + np.square(second).sum(axis=(-2, -1))
    mean_square = (sum_of_squares - 2 * singular_values.sum(axis=-1)) / first.shape[-2]
    return np.asarray(np.sqrt(mean_square.clip(0)))


def fit_rotation(moving: Floats, fixed: Floats) -> Floats:
    """Return the (..., 3, 3) rotation that brings `center_points(moving)` closest to `center_points(fixed)`."""
    return _solve_rotation(center_points(moving).mT @ center_points(fixed))


def fit_transform(moving: Floats, fixed: Floats, selection: Bools | None = None) -> RigidTransform:
    """Return the transform that superposes `moving` on `fixed`.

    The fit uses the points that are finite in both sets and true in `selection` (..., point). With fewer than
    MIN_POINT_COUNT of them, the transform is the identity.
    """
    is_used = np.asarray(np.isfinite(moving + fixed).all(axis=-1))
    if selection is not None:
        is_used = is_used & selection
    is_determined = is_used.sum(axis=-1, keepdims=True) >= MIN_POINT_COUNT
    mask = (is_used & is_determined)[..., None]
    point_count = mask.sum(axis=-2, keepdims=True).clip(1)
    moving, fixed = np.where(mask, moving, 0.0), np.where(mask, fixed, 0.0)
    moving_center = moving.sum(axis=-2, keepdims=True) / point_count
    fixed_center = fixed.sum(axis=-2, keepdims=True) / point_count
    covariance = (mask * (moving - moving_center)).mT @ (fixed - fixed_center)
    rotation = np.where(is_determined[..., None], _solve_rotation(covariance), np.eye(3))
    return RigidTransform(rotation, (fixed_center - moving_center @ rotation)[..., 0, :])


def compute_deviations(moving: Floats, fixed: Floats, selection: Bools | None = None) -> Floats:
    """Return the (..., point) distances of all points after superposition on those in `selection`."""
    return np.asarray(np.linalg.norm(fit_transform(moving, fixed, selection).apply_to(moving) - fixed, axis=-1))


def compute_tm_score(model: Floats, reference: Floats) -> Floats:
    """Return the TM-score of CA coordinates with a fixed residue correspondence, normalized by the point count.

    The score is maximized over superpositions that start from windows of the chain. A NaN point adds nothing to it.
    """
    length = model.shape[-2]
    scale = max(1.24 * float(np.cbrt(length - 15)) - 1.8, _TM_MIN_SCALE_ANGSTROMS)
    cutoff = np.clip(scale, *_TM_CUTOFF_RANGE_ANGSTROMS)
    min_selection_size = min(_TM_MIN_SELECTION_SIZE, length)
    model, reference = model[..., None, :, :], reference[..., None, :, :]  # a new axis for the windows
    selection = _list_windows(length)
    scores = []
    for _ in range(_TM_ITERATION_COUNT):
        deviations = np.nan_to_num(compute_deviations(model, reference, selection), nan=np.inf)
        scores.append((1 / (1 + np.square(deviations / scale))).mean(axis=-1).max(axis=-1))
        min_cutoffs = np.sort(deviations, axis=-1)[..., min_selection_size - 1, None]
        selection = deviations <= np.maximum(cutoff, min_cutoffs)
    return np.asarray(np.max(scores, axis=0))


def _list_windows(length: int) -> Bools:
    """Return (window, point) masks: the whole chain, and its halves and quarters at 50% overlap."""
    indices = np.arange(length)
    windows = [
        (start <= indices) & (indices < start + size)
        for size in (length, length // 2, length // 4)
        for start in range(0, length - size + 1, max(size // 2, 1))
    ]
    return np.array(windows)


def _solve_rotation(covariance: Floats) -> Floats:
    left, _, right = np.linalg.svd(covariance)
    left[..., -1] *= np.sign(np.linalg.det(left @ right))[..., None]  # excludes reflections
    return np.asarray(left @ right)
