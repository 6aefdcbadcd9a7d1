"""Embeds fragments as points whose Euclidean distance approximates their RMSD and is much faster to compute."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from shiftfold.core.data.table import Floats, Ints
from shiftfold.core.fragments.library import OMEGA, PHI, PSI
from shiftfold.core.geometry.backbone import CIS_LIMIT, build_backbone

Float32s = NDArray[np.float32]

# The first phi, the last psi and the last omega do not move a fragment's atoms, but Rosetta inserts them too. In units
# of the RMSD threshold, this is half the distance between fragments with opposite values of such a phi or psi.
_END_ANGLE_RADIUS = 0.4
_CIS_MISMATCH_DISTANCE = 2.0  # in the same units: the distance for a bond that is cis in only one fragment


def get_rmsd_threshold(size: int) -> float:
    """Return the RMSD in angstroms below which a fragment counts as correct: 0.4 for `size` 3, and 1 for 9."""
    return 0.1 * (size + 1)


def build_fragment_atoms(angles: Floats) -> Floats:
    """Return N, CA and C as (..., atom, xyz), from (..., residue, 3) `angles` with the omega after each residue."""
    shifted = angles.copy()
    shifted[..., 1:, OMEGA] = angles[..., :-1, OMEGA]
    return build_backbone(shifted).reshape(*angles.shape[:-2], -1, 3)


@dataclass(frozen=True, eq=False)
class ShapeEmbedding:
    """A row of `left` times a column of `right` is a squared distance, in units of the RMSD threshold."""

    left: Float32s  # (fragment, coordinate + 2)
    right: Float32s  # (coordinate + 2, fragment)

    @classmethod
    def from_angles(cls, angles: Floats) -> ShapeEmbedding:
        """Embed (fragment, residue, 3) `angles`. Distances are most accurate near the first fragment."""
        fragment_count, size, _ = angles.shape
        atoms = np.ascontiguousarray(build_fragment_atoms(angles).transpose(2, 1, 0), dtype=np.float32)
        points = _align_principal_axes(atoms - atoms.mean(axis=1, keepdims=True)).reshape(-1, fragment_count)
        points /= get_rmsd_threshold(size) * np.sqrt(atoms.shape[1])
        end_angles = np.radians([angles[:, 0, PHI], angles[:, -1, PSI]])
        is_cis = np.abs(angles[..., OMEGA].T) <= CIS_LIMIT
        cis_coordinates = np.where(is_cis[is_cis.any(axis=1)], np.float32(_CIS_MISMATCH_DISTANCE), np.float32(0))
        points = np.vstack(
            [points, _END_ANGLE_RADIUS * np.cos(end_angles), _END_ANGLE_RADIUS * np.sin(end_angles), cis_coordinates]
        )
        squares, ones = np.square(points).sum(axis=0), np.ones(fragment_count, dtype=np.float32)
        return cls(np.vstack([points, squares, ones]).T, np.vstack([-2 * points, ones, squares]))

    def compute_squared_distances(self, fragments: Ints | np.intp) -> Float32s:
        """Return the squared distances from `fragments` to all fragments, as (..., fragment)."""
        return np.asarray(self.left[fragments] @ self.right)


def _align_principal_axes(atoms: Float32s) -> Float32s:
    """Rotate centred (xyz, atom, fragment) coordinates onto the first fragment's two principal axes."""
    projections = np.linalg.svd(atoms[:, :, 0], full_matrices=False)[2]  # each atom's coordinates along those axes
    major_axis = _normalise_columns(projections[0] @ atoms)
    minor_axis = projections[1] @ atoms
    minor_axis = _normalise_columns(minor_axis - major_axis * (major_axis * minor_axis).sum(axis=0))
    axes = np.stack([major_axis, minor_axis, np.cross(major_axis, minor_axis, axis=0)])
    return np.asarray(np.einsum("axf,xnf->anf", axes, atoms))


def _normalise_columns(vectors: Float32s) -> Float32s:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=0))
