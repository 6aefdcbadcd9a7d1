"""From crops to the network's inputs and labels, with the gaps and errors of users' data."""

import math
from dataclasses import replace
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from shiftfold.core.constants.nuclei import CB, NUCLEI, H, N
from shiftfold.core.data.table import AMINO_ACIDS, UNKNOWN_TYPE
from shiftfold.core.geometry.blosum import BLOSUM62
from shiftfold.core.inference.fusion_network import OXIDISED_CYSTEINE, TYPE_COUNT
from shiftfold.core.inference.pair_network import DISTANCE_EDGES_ANGSTROM, ORIENTATION_CUTOFF_ANGSTROM
from shiftfold.training.folding import geometry
from shiftfold.training.folding.contacts import ContactSimulator, draw_amide_noes
from shiftfold.training.folding.network import (
    ANGLE_BIN_COUNT,
    DIHEDRAL_BIN_COUNT,
    TORSION_BIN_COUNT,
    NetworkInputs,
    NetworkOutputs,
)
from shiftfold.training.folding.sampling import Crops, draw_bernoulli, draw_uniform, draw_weighted_indices
from shiftfold.training.folding.simulator import ShiftSimulator

IGNORED_LABEL = -1
_CYSTEINE, _GLYCINE, _PROLINE = (AMINO_ACIDS.index(letter) for letter in "CGP")
# The nuclei that were measured, and the relative frequency of each set.
_NUCLEUS_SETS = {
    "H HA N CA CB C": 22,
    "H HA N CA CB": 8,
    "H N CA CB C": 7,
    "H N CA CB": 3,
    "N CA CB C": 1,
    "H N CA": 0.5,
    "H HA N": 1,
    "H HA": 1,
    "": 1,
}
# A crop's rate is uniform in a range; a negative rate is none.
_SUBSTITUTION_RATE_RANGE, _HIDDEN_TYPE_RATE_RANGE, _GAP_RATE_RANGE = (0.0, 0.1), (-0.1, 0.15), (-0.03, 0.03)
_GAP_LENGTH = 5  # residues
_MAX_MISSING_SHIFT_RATE, _MISSING_RESIDUE_RATE = 0.1, 0.015
_UNASSIGNED_TAIL_PROBABILITY = 0.3
_UNDECLARED_CYSTINE_PROBABILITY = 0.3


class Batch(NamedTuple):
    inputs: NetworkInputs
    labels: NetworkOutputs  # bin indices, or IGNORED_LABEL


def _bin_angles(angles: Tensor, low: float, bin_count: int) -> Tensor:
    """Return the indices of equal bins from `low` to pi."""
    return ((angles.nan_to_num() - low) * (bin_count / (math.pi - low))).long().clamp(0, bin_count - 1)


class BatchBuilder(nn.Module):  # type: ignore[misc, unused-ignore]
    distance_edges: Tensor
    substitution_thresholds: Tensor
    nucleus_sets: Tensor
    nucleus_set_weights: Tensor
    has_nucleus: Tensor

    def __init__(self, shift_simulator: ShiftSimulator) -> None:
        super().__init__()
        self.shift_simulator, self.contact_simulator = shift_simulator, ContactSimulator()
        self.register_buffer("distance_edges", torch.tensor(DISTANCE_EDGES_ANGSTROM).float())
        odds = 2 ** torch.tensor(BLOSUM62).float()
        self.register_buffer("substitution_thresholds", odds.cumsum(dim=1) / odds.sum(dim=1, keepdim=True))
        nucleus_sets = [[nucleus in names.split() for nucleus in NUCLEI] for names in _NUCLEUS_SETS]
        self.register_buffer("nucleus_sets", torch.tensor(nucleus_sets))
        self.register_buffer("nucleus_set_weights", torch.tensor(list(_NUCLEUS_SETS.values())).cumsum(dim=0))
        has_nucleus = torch.ones(TYPE_COUNT, len(NUCLEI), dtype=torch.bool)
        has_nucleus[_GLYCINE, CB] = has_nucleus[_PROLINE, H] = has_nucleus[_PROLINE, N] = False
        self.register_buffer("has_nucleus", has_nucleus)

    def build_training_batch(self, crops: Crops) -> Batch:
        crops = replace(crops, types=self._substitute_types(crops.types))
        shifts_ppm = self.shift_simulator.draw_shifts(crops).masked_fill(self._draw_missing_shifts(crops), math.nan)
        count, length = crops.mask.shape
        is_undeclared = (crops.types == OXIDISED_CYSTEINE) & draw_bernoulli(_UNDECLARED_CYSTINE_PROBABILITY, count, 1)
        is_hidden = draw_bernoulli(draw_uniform(*_HIDDEN_TYPE_RATE_RANGE, count, 1), count, length)
        types = crops.types.masked_fill(is_undeclared, _CYSTEINE).masked_fill(is_hidden, UNKNOWN_TYPE)
        inputs = NetworkInputs(types, shifts_ppm, self.contact_simulator(crops), crops.completeness, crops.mask)
        return Batch(inputs, self._compute_labels(crops))

    def build_validation_batch(self, crops: Crops, amide_noes_per_residue: float) -> Batch:
        contacts = draw_amide_noes(crops, amide_noes_per_residue)
        inputs = NetworkInputs(crops.types, crops.measured_shifts_ppm, contacts, crops.completeness, crops.mask)
        return Batch(inputs, self._compute_labels(crops))

    def _substitute_types(self, types: Tensor) -> Tensor:
        """Replace some types by similar ones, so that the sequence does not identify the chain."""
        count, length = types.shape
        thresholds = self.substitution_thresholds[types.clamp(max=UNKNOWN_TYPE)]
        substitutes = (thresholds[..., :-1] < torch.rand(count, length, 1)).sum(dim=-1)
        is_substituted = draw_bernoulli(draw_uniform(*_SUBSTITUTION_RATE_RANGE, count, 1), count, length)
        return torch.where(is_substituted & (types < UNKNOWN_TYPE), substitutes, types)

    def _draw_missing_shifts(self, crops: Crops) -> Tensor:
        count, length = crops.mask.shape
        gap_centers = draw_bernoulli(draw_uniform(*_GAP_RATE_RANGE, count, 1), count, length).float()
        is_unassigned = functional.max_pool1d(gap_centers, _GAP_LENGTH, 1, _GAP_LENGTH // 2) > 0
        is_unassigned |= draw_bernoulli(_MISSING_RESIDUE_RATE, count, length)
        is_unassigned |= crops.is_disordered & draw_bernoulli(_UNASSIGNED_TAIL_PROBABILITY, count, 1)
        missing_rates = _MAX_MISSING_SHIFT_RATE * torch.rand(count, 1, 1).square()
        is_measured = self.nucleus_sets[draw_weighted_indices(self.nucleus_set_weights, count)][:, None]
        is_missing = draw_bernoulli(missing_rates, count, length, len(NUCLEI)) | is_unassigned[..., None]
        return is_missing | ~(is_measured & self.has_nucleus[crops.types])

    def _compute_labels(self, crops: Crops) -> NetworkOutputs:
        nitrogens_i, alpha_carbons_i = crops.backbone[:, :, None, 0], crops.backbone[:, :, None, 1]
        beta_carbons_i, beta_carbons_j = crops.beta_carbons[:, :, None], crops.beta_carbons[:, None]
        alpha_carbons_j = crops.backbone[:, None, :, 1]
        omega = geometry.compute_dihedrals(alpha_carbons_i, beta_carbons_i, beta_carbons_j, alpha_carbons_j)
        theta = geometry.compute_dihedrals(nitrogens_i, alpha_carbons_i, beta_carbons_i, beta_carbons_j)
        bond_directions = geometry.normalize_vectors(alpha_carbons_i - beta_carbons_i)
        cosines = (bond_directions * (beta_carbons_j - beta_carbons_i)).sum(dim=-1) / crops.distances
        is_distant = ~crops.has_pair_coordinates | (crops.distances >= ORIENTATION_CUTOFF_ANGSTROM)
        phi_bins, psi_bins = _bin_angles(crops.torsions, -math.pi, TORSION_BIN_COUNT).unbind(dim=-1)
        distance_bins = torch.bucketize(crops.distances, self.distance_edges)
        return NetworkOutputs(
            distance=distance_bins.masked_fill(~crops.has_pair_coordinates, IGNORED_LABEL),
            omega=_bin_angles(omega, -math.pi, DIHEDRAL_BIN_COUNT).masked_fill(is_distant, IGNORED_LABEL),
            theta=_bin_angles(theta, -math.pi, DIHEDRAL_BIN_COUNT).masked_fill(is_distant, IGNORED_LABEL),
            phi=_bin_angles(cosines.clamp(-1, 1).acos(), 0, ANGLE_BIN_COUNT).masked_fill(is_distant, IGNORED_LABEL),
            torsion=(phi_bins * TORSION_BIN_COUNT + psi_bins).masked_fill(
                crops.torsions[..., 0].isnan(), IGNORED_LABEL
            ),
            dssp=crops.dssp.masked_fill(~crops.mask, IGNORED_LABEL),
        )
