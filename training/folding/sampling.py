"""Batches of crops, drawn on the training device without synchronizing it with the host.

Random tensors are created on torch's default device, which the trainer sets.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from shiftfold.core.data.table import AMINO_ACIDS
from shiftfold.training.folding import geometry
from shiftfold.training.folding.dataset import (
    COORDINATE_UNIT_ANGSTROM,
    SEQUENCE_VARIANT_COUNT,
    ChainCategory,
    PackedDataset,
)

_CATEGORY_FRACTIONS = {ChainCategory.MEASURED: 0.05, ChainCategory.STRUCTURE: 0.94, ChainCategory.RANDOM_COIL: 0.01}
_SIMULATOR_CATEGORY_FRACTIONS = {ChainCategory.MEASURED: 0.4, ChainCategory.SHIFTS_ONLY: 0.6}
_MAX_TRIM = 3  # residues at each end
_MAX_VARIANT_FRACTION = 0.8  # of a crop's residues that take their types from the profile
_TAIL_PROBABILITY = 0.6  # at each end, where the padding leaves room
_MAX_TAIL_LENGTH = 30
_TAG_PROBABILITY, _TAG_LENGTH, _HISTIDINE = 0.3, 6, AMINO_ACIDS.index("H")
_CLASH_DISTANCE_ANGSTROM = 4.0  # between CA atoms
_MAX_PEPTIDE_BOND_ANGSTROM = 2.0
_VALIDATION_BATCH_SIZE = 9


def draw_uniform(low: float, high: float, *shape: int) -> Tensor:
    return low + (high - low) * torch.rand(shape)


def draw_bernoulli(probability: Tensor | float, *shape: int) -> Tensor:
    return torch.rand(shape) < probability


def draw_weighted_indices(cumulative_weights: Tensor, count: int) -> Tensor:
    thresholds = torch.rand(count, dtype=cumulative_weights.dtype) * cumulative_weights[-1]
    return torch.searchsorted(cumulative_weights, thresholds, right=True)


@dataclass(frozen=True, eq=False)
class Crops:
    """Tensors are (crop, residue, ...), unless noted."""

    mask: Tensor  # False for padding
    types: Tensor
    dssp: Tensor
    backbone: Tensor
    has_coordinates: Tensor
    is_disordered: Tensor
    measured_shifts_ppm: Tensor  # NaN is absent
    recorded_torsions: Tensor  # in radians, for measured chains; NaN is absent
    is_measured: Tensor  # (crop,)
    completeness: Tensor  # (crop,)

    @cached_property
    def is_bonded(self) -> Tensor:
        """Whether a residue is bonded to the previous one."""
        bond_lengths = (self.backbone[:, :, 0] - self.backbone[:, :, 2].roll(1, 1)).square().sum(dim=-1).sqrt()
        has_both = self.has_coordinates & self.has_coordinates.roll(1, 1)
        return has_both & (bond_lengths < _MAX_PEPTIDE_BOND_ANGSTROM) & (torch.arange(self.mask.shape[1]) > 0)

    @cached_property
    def torsions(self) -> Tensor:
        """Phi and psi from the coordinates, in radians; NaN is absent."""
        is_defined = self.is_bonded & self.is_bonded.roll(-1, 1)
        return geometry.compute_torsions(self.backbone).masked_fill(~is_defined[..., None], math.nan)

    @cached_property
    def beta_carbons(self) -> Tensor:
        return geometry.compute_beta_carbons(self.backbone)

    @cached_property
    def distances(self) -> Tensor:
        """(crop, i, j) between CB atoms."""
        return geometry.compute_distances(self.beta_carbons, self.beta_carbons)

    @cached_property
    def separations(self) -> Tensor:
        """(i, j): j - i."""
        indices = torch.arange(self.mask.shape[1])
        return indices - indices[:, None]

    @cached_property
    def has_pair_coordinates(self) -> Tensor:
        """(crop, i, j); False on the diagonal."""
        return self.has_coordinates[:, :, None] & self.has_coordinates[:, None] & (self.separations != 0)


class CropSampler:
    def __init__(self, dataset: PackedDataset, bucket_lengths: list[int]) -> None:
        self.arrays = {name: torch.as_tensor(values) for name, values in vars(dataset).items()}
        self.chain_lengths = self.arrays["chain_lengths"].long()
        self.chain_starts = self.chain_lengths.cumsum(0) - self.chain_lengths
        self.categories = self.arrays["chain_categories"]
        self.coil_chains = (self.categories == ChainCategory.RANDOM_COIL).nonzero()[:, 0]
        self.validation_chains = (self.categories == ChainCategory.VALIDATION).nonzero()[:, 0]
        self.simulator_weights = _accumulate_weights(
            dataset.chain_weights, dataset.chain_categories, _SIMULATOR_CATEGORY_FRACTIONS
        )
        crop_weights = dataset.chain_weights[dataset.crop_chains] * dataset.crop_weights
        crop_buckets = np.searchsorted(bucket_lengths, dataset.crop_lengths)
        crop_categories = dataset.chain_categories[dataset.crop_chains]
        self.bucket_weights = {
            length: _accumulate_weights(crop_weights * (crop_buckets == index), crop_categories, _CATEGORY_FRACTIONS)
            for index, length in enumerate(bucket_lengths)
            if (crop_buckets == index).any()
        }

    def draw_training_crops(self, count: int, padded_length: int) -> Crops:
        """Return compact crops of one bucket, with sequence variants and disordered tails."""
        indices = draw_weighted_indices(self.bucket_weights[padded_length], count)
        chains = self.arrays["crop_chains"][indices].long()
        start_trim, end_trim = (torch.rand(2, count).square() * (_MAX_TRIM + 1)).long()
        starts = self.arrays["crop_starts"][indices] + start_trim
        lengths = self.arrays["crop_lengths"][indices] - start_trim - end_trim

        tail_lengths = (torch.rand(2, count).square() * _MAX_TAIL_LENGTH).long() + 1
        tail_lengths *= draw_bernoulli(_TAIL_PROBABILITY, 2, count)
        tail_lengths *= self.categories[chains] == ChainCategory.STRUCTURE
        scale = ((padded_length - lengths) / tail_lengths.sum(dim=0).clamp(min=1)).clamp(max=1)
        n_tail_lengths, c_tail_lengths = (tail_lengths * scale).long()

        variant_fractions = draw_uniform(0, _MAX_VARIANT_FRACTION, count, 1)
        variants = torch.randint(1, SEQUENCE_VARIANT_COUNT, (count, padded_length))
        variants *= draw_bernoulli(variant_fractions, count, padded_length)
        crops = self._gather_crops(chains, starts, lengths, padded_length, n_tail_lengths, variants)
        crops = self._attach_tail(crops, n_tail_lengths, -n_tail_lengths)
        crops = self._attach_tail(crops, n_tail_lengths + lengths - 1, c_tail_lengths)
        return replace(crops, completeness=self.arrays["crop_completeness"][indices].float())

    def draw_simulator_crops(self, count: int, length: int) -> Crops:
        """Return random segments of the chains that have measured shifts."""
        chains = draw_weighted_indices(self.simulator_weights, count)
        lengths = self.chain_lengths[chains].clamp(max=length)
        starts = (torch.rand(count) * (self.chain_lengths[chains] - lengths + 1)).long()
        return self._gather_crops(chains, starts, lengths, length)

    def get_validation_crops(self) -> list[Crops]:
        """Return the whole validation chains, in batches."""
        batches = []
        for chains in torch.split(self.validation_chains, _VALIDATION_BATCH_SIZE):
            lengths = self.chain_lengths[chains]
            padded_length = 2 * math.ceil(int(lengths.max()) / 2)
            batches.append(self._gather_crops(chains, torch.zeros_like(lengths), lengths, padded_length))
        return batches

    def _gather_crops(
        self,
        chains: Tensor,
        starts: Tensor,
        lengths: Tensor,
        padded_length: int,
        offsets: Tensor | None = None,
        variants: Tensor | None = None,
    ) -> Crops:
        """`offsets` are the positions of the crops' first residues. `variants` select each residue's type."""
        positions = torch.arange(padded_length) - (0 if offsets is None else offsets[:, None])
        mask = (positions >= 0) & (positions < lengths[:, None])
        rows = (self.chain_starts[chains] + starts)[:, None] + positions * mask
        is_measured = self.categories[chains] <= ChainCategory.SHIFTS_ONLY
        measured_rows, is_unmeasured = rows * is_measured[:, None], ~(mask & is_measured[:, None])[..., None]

        def gather_measured(name: str) -> Tensor:
            return self.arrays[name][measured_rows].float().masked_fill(is_unmeasured, math.nan)

        return Crops(
            mask=mask,
            types=self.arrays["types"][rows, 0 if variants is None else variants].long(),
            dssp=self.arrays["dssp"][rows].long(),
            backbone=self.arrays["backbone"][rows].float() * COORDINATE_UNIT_ANGSTROM,
            has_coordinates=self.arrays["has_coordinates"][rows] & mask,
            is_disordered=mask & (self.categories[chains] == ChainCategory.RANDOM_COIL)[:, None],
            measured_shifts_ppm=gather_measured("secondary_shifts_ppm"),
            recorded_torsions=gather_measured("torsions_degrees").deg2rad(),
            is_measured=is_measured,
            completeness=torch.ones(len(chains)),
        )

    def _attach_tail(self, crops: Crops, anchor_positions: Tensor, signed_lengths: Tensor) -> Crops:
        """Add a segment of a random coil after each anchor residue, or before it if its length is negative.

        A tail that clashes with the chain has no coordinates, so the labels follow a self-avoiding distribution.
        """
        count, padded_length = crops.mask.shape
        steps = torch.arange(padded_length) - anchor_positions[:, None]
        remaining_counts = signed_lengths.abs()[:, None] - steps.abs()
        is_tail = (steps * signed_lengths[:, None] > 0) & (remaining_counts >= 0)
        coils = self.coil_chains[torch.randint(len(self.coil_chains), (count,))]
        anchor_range = self.chain_lengths[coils] - 2 * _MAX_TAIL_LENGTH
        anchor_rows = self.chain_starts[coils] + _MAX_TAIL_LENGTH + (torch.rand(count) * anchor_range).long()
        rows = anchor_rows[:, None] + steps * is_tail
        tails = geometry.superpose_on_residue(
            self.arrays["backbone"][rows].float() * COORDINATE_UNIT_ANGSTROM,
            self.arrays["backbone"][anchor_rows].float() * COORDINATE_UNIT_ANGSTROM,
            crops.backbone[torch.arange(count), anchor_positions],
        )
        is_close = geometry.compute_distances(tails[:, :, 1], crops.backbone[:, :, 1]) < _CLASH_DISTANCE_ANGSTROM
        is_clash = is_close & is_tail[:, :, None] & (crops.has_coordinates & (steps != 0))[:, None]
        is_tag = (remaining_counts < _TAG_LENGTH) & draw_bernoulli(_TAG_PROBABILITY, count, 1)
        tail_types = self.arrays["types"][rows, 0].long().masked_fill(is_tag, _HISTIDINE)
        return replace(
            crops,
            mask=crops.mask | is_tail,
            types=torch.where(is_tail, tail_types, crops.types),
            dssp=torch.where(is_tail, self.arrays["dssp"][rows].long(), crops.dssp),
            backbone=torch.where(is_tail[..., None, None], tails, crops.backbone),
            has_coordinates=crops.has_coordinates | (is_tail & ~is_clash.flatten(1).any(dim=1, keepdim=True)),
            is_disordered=crops.is_disordered | is_tail,
        )


def _accumulate_weights(weights: np.ndarray, categories: np.ndarray, fractions: dict[ChainCategory, float]) -> Tensor:
    """Return the cumulative weights, scaled so that each category sums to its fraction, and any other to 0."""
    scaled = np.zeros(len(weights))
    for category, fraction in fractions.items():
        selected = weights * (categories == category)
        if selected.any():
            scaled += selected * (fraction / selected.sum())
    return torch.as_tensor(scaled.cumsum())
