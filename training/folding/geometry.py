"""Backbone geometry on tensors. A backbone is (..., residue, 3, xyz): N, CA and C in angstroms."""

import torch
from torch import Tensor
from torch.nn import functional

# CB from N, CA and C, as trRosetta places it (Yang et al. 2020).
_CB_NORMAL_FACTOR, _CB_N_CA_FACTOR, _CB_CA_C_FACTOR = -0.58273431, 0.56802827, -0.54067466
_N_H_LENGTH_ANGSTROM, _CA_HA_LENGTH_ANGSTROM, _C_O_LENGTH_ANGSTROM = 1.0, 1.09, 1.23


def normalize_vectors(vectors: Tensor) -> Tensor:
    return functional.normalize(vectors, dim=-1)


def compute_beta_carbons(backbone: Tensor) -> Tensor:
    nitrogens, alpha_carbons, carbons = backbone.unbind(-2)
    first_bond, second_bond = alpha_carbons - nitrogens, carbons - alpha_carbons
    normal = torch.cross(first_bond, second_bond, dim=-1)
    return alpha_carbons + _CB_NORMAL_FACTOR * normal + _CB_N_CA_FACTOR * first_bond + _CB_CA_C_FACTOR * second_bond


def _place_substituent(centers: Tensor, neighbors: list[Tensor], bond_length: float) -> Tensor:
    """Return the positions bonded to `centers` that point away from all `neighbors`."""
    direction = torch.stack([normalize_vectors(centers - neighbor) for neighbor in neighbors]).sum(dim=0)
    return centers + bond_length * normalize_vectors(direction)


def compute_amide_hydrogens(backbone: Tensor) -> Tensor:
    """The result is meaningless for a residue that is not bonded to the previous one."""
    nitrogens, alpha_carbons, carbons = backbone.unbind(-2)
    return _place_substituent(nitrogens, [alpha_carbons, carbons.roll(1, -2)], _N_H_LENGTH_ANGSTROM)


def compute_alpha_hydrogens(backbone: Tensor) -> Tensor:
    nitrogens, alpha_carbons, carbons = backbone.unbind(-2)
    neighbors = [nitrogens, carbons, compute_beta_carbons(backbone)]
    return _place_substituent(alpha_carbons, neighbors, _CA_HA_LENGTH_ANGSTROM)


def compute_oxygens(backbone: Tensor) -> Tensor:
    """The result is meaningless for a residue that is not bonded to the next one."""
    nitrogens, alpha_carbons, carbons = backbone.unbind(-2)
    return _place_substituent(carbons, [alpha_carbons, nitrogens.roll(-1, -2)], _C_O_LENGTH_ANGSTROM)


def compute_distances(row_atoms: Tensor, column_atoms: Tensor) -> Tensor:
    """Return (crop, i, j) distances between two (crop, residue, xyz) tensors."""
    return (row_atoms[:, :, None] - column_atoms[:, None]).square().sum(dim=-1).sqrt()


def compute_dihedrals(first: Tensor, second: Tensor, third: Tensor, fourth: Tensor) -> Tensor:
    """Return the dihedral angles in radians, with IUPAC's sign. The positions broadcast."""
    first_bond, axis, last_bond = second - first, third - second, fourth - third
    first_normal, last_normal = torch.linalg.cross(first_bond, axis), torch.linalg.cross(axis, last_bond)
    sine = axis.square().sum(dim=-1).sqrt() * (first_bond * last_normal).sum(dim=-1)
    return torch.atan2(sine, (first_normal * last_normal).sum(dim=-1))


def compute_torsions(backbone: Tensor) -> Tensor:
    """Return (..., residue, 2) phi and psi in radians. They are meaningless at chain ends and breaks."""
    nitrogens, alpha_carbons, carbons = backbone.unbind(-2)
    phi = compute_dihedrals(carbons.roll(1, -2), nitrogens, alpha_carbons, carbons)
    psi = compute_dihedrals(nitrogens, alpha_carbons, carbons, nitrogens.roll(-1, -2))
    return torch.stack([phi, psi], dim=-1)


def _compute_frames(residues: Tensor) -> Tensor:
    """Return (crop, axis, xyz) orthonormal frames of (crop, 3, xyz) residues."""
    nitrogens, alpha_carbons, carbons = residues.unbind(-2)
    along = normalize_vectors(carbons - alpha_carbons)
    normal = normalize_vectors(torch.cross(along, nitrogens - alpha_carbons, dim=-1))
    return torch.stack([along, torch.cross(normal, along, dim=-1), normal], dim=-2)


def superpose_on_residue(backbone: Tensor, mobile_residues: Tensor, fixed_residues: Tensor) -> Tensor:
    """Move each crop of `backbone` by the rigid motion that takes its mobile residue onto its fixed one."""
    rotations = _compute_frames(mobile_residues).mT @ _compute_frames(fixed_residues)
    centered = backbone - mobile_residues[:, None, None, 1]
    return (centered[..., None] * rotations[:, None, None]).sum(dim=-2) + fixed_residues[:, None, None, 1]
