"""Builds backbones from dihedral angles, with ideal bond lengths and angles."""

import numpy as np

from shiftfold.core.constants.residues import CA_C_ANGSTROM, CARBONYL_ANGSTROM, N_CA_ANGSTROM, PEPTIDE_BOND_ANGSTROM
from shiftfold.core.data.table import Floats
from shiftfold.core.geometry.superposition import fit_rotation

TRANS = 180.0  # omega, in degrees
CIS_LIMIT = 90.0  # a peptide bond is cis where omega is nearer to zero than this

# Engh and Huber, Acta Cryst. A47, 392 (1991). For N, CA and C in turn: the bond that ends at the atom, in angstroms,
# and the angle between that bond and the one before it. The angles do not depend on the residue type, unlike
# those of `RESIDUES`.
_BOND_LENGTHS = (PEPTIDE_BOND_ANGSTROM, N_CA_ANGSTROM, CA_C_ANGSTROM)
_BOND_ANGLES = np.radians([116.2, 121.7, 111.2])
_NITROGEN, _ALPHA_CARBON, _CARBONYL_CARBON = range(3)


def build_backbone(angles: Floats) -> Floats:
    """Return N, CA and C in angstroms as (..., residue, atom, xyz).

    `angles` is (..., residue, 3): phi, psi and the omega before the residue, in degrees. The first residue's phi and
    omega and the last one's psi move no atom, and may be NaN. The coordinates have the dtype of `angles`.
    """
    *batch, length, _ = angles.shape
    # The batch axis is last, so that each step operates on long, contiguous rows.
    radians = np.radians(angles.reshape(-1, length, 3).transpose(1, 2, 0), order="C")
    batch_size = radians.shape[-1]
    atoms = np.zeros((length, 3, 3, batch_size), dtype=radians.dtype)
    position = atoms[0, _NITROGEN]

    # The local frame: along the last bond, across it in the plane of the last three atoms, and normal to that plane.
    along, across, normal = np.repeat(np.eye(3, dtype=radians.dtype)[:, :, None], batch_size, axis=2)
    for step in range(1, 3 * length):
        residue, atom = divmod(step, 3)
        if residue > 0:
            phi, _, omega = radians[residue]
            psi_before = radians[residue - 1, 1]
            dihedral = (psi_before, omega, phi)[atom]
            cosine, sine = np.cos(dihedral), np.sin(dihedral)
            across, normal = cosine * across + sine * normal, cosine * normal - sine * across
        bend = np.pi - _BOND_ANGLES[atom]
        bend_cosine, bend_sine = float(np.cos(bend)), float(np.sin(bend))
        along, across = bend_cosine * along + bend_sine * across, bend_cosine * across - bend_sine * along
        position = position + _BOND_LENGTHS[atom] * along
        atoms[residue, atom] = position
    return np.ascontiguousarray(atoms.transpose(3, 0, 1, 2)).reshape(*batch, length, 3, 3)


def build_anchored_backbone(alpha_carbons: Floats, angles: Floats) -> Floats:
    """Return one chain's `build_backbone` with each residue moved onto `alpha_carbons`, so no error accumulates."""
    backbone = build_backbone(angles)
    last = len(angles) - 1
    centre_indices = np.arange(last + 1).clip(1, last - 1)
    neighbourhoods = (centre_indices[:, None] + [-1, 0, 1]).clip(0, last)
    rotations = fit_rotation(backbone[neighbourhoods, _ALPHA_CARBON], alpha_carbons[neighbourhoods])
    return np.asarray((backbone - backbone[:, [_ALPHA_CARBON]]) @ rotations + alpha_carbons[:, None])


def build_carbonyl_oxygens(backbone: Floats) -> Floats:
    """Return each O as (residue, xyz), in the peptide plane and opposite to CA and the next N. The last one is NaN."""
    carbons = backbone[:, _CARBONYL_CARBON]
    next_nitrogens = np.vstack([backbone[1:, _NITROGEN], np.full(3, np.nan)])
    outwards = normalise_vectors(carbons - backbone[:, _ALPHA_CARBON]) + normalise_vectors(carbons - next_nitrogens)
    return carbons + CARBONYL_ANGSTROM * normalise_vectors(outwards)


def normalise_vectors(vectors: Floats) -> Floats:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(1e-6))
