"""Chains as concatenated arrays, and random crops of them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shiftfold.core.data.table import Bools, Floats, Ints, encode_residue_types
from shiftfold.core.inference.fusion_network import compute_terminus_features
from shiftfold.training.corpus.records import Record
from shiftfold.training.fusion.heads import DSSP, HEADS, TORSION, Head

Float32s = NDArray[Any]  # float32, to halve the memory

CROP_RESIDUES = 96
# Crops that overhang a terminus by up to this many residues are moved inside, so that termini are sampled enough.
_OVERHANG = CROP_RESIDUES // 4
# a chain's sampling weight is its length, clipped to this range
_LENGTH_WEIGHTS = (CROP_RESIDUES / 2, 2 * CROP_RESIDUES)
_ARRAY_FIELDS = ("types", "is_present", "rows", "terminus_features", "secondary_ppm")


@dataclass
class ResidueArrays:
    """Arrays indexed by residue, or by (crop, residue). Missing values are NaN."""

    types: Ints
    is_present: Bools  # False in a crop's padding
    rows: Ints  # each residue's index in the `ChainSampler` that it came from
    terminus_features: Float32s
    secondary_ppm: Float32s  # secondary shifts in ppm, with every cysteine treated as reduced
    labels: dict[Head, Float32s]

    @classmethod
    def from_record(cls, record: Record, secondary_ppm: Floats) -> ResidueArrays:
        length = len(record.sequence)
        return cls(
            types=encode_residue_types(record.sequence),
            is_present=np.ones(length, bool),
            rows=np.arange(length),
            terminus_features=compute_terminus_features(length).astype(np.float32),
            secondary_ppm=secondary_ppm.astype(np.float32),
            labels={head: head.label(record).astype(np.float32) for head in HEADS},
        )

    @classmethod
    def from_parts(cls, parts: Sequence[ResidueArrays]) -> ResidueArrays:
        arrays = {name: np.concatenate([getattr(part, name) for part in parts]) for name in _ARRAY_FIELDS}
        labels = {head: np.concatenate([part.labels[head] for part in parts]) for head in HEADS}
        return cls(**arrays, labels=labels)

    def select_rows(self, index: Ints | slice) -> ResidueArrays:
        arrays = {name: getattr(self, name)[index] for name in _ARRAY_FIELDS}
        return ResidueArrays(**arrays, labels={head: label[index] for head, label in self.labels.items()})

    @property
    def is_labelled(self) -> Bools:
        """The mask of residues with a DSSP or torsion label."""
        return np.asarray(np.isfinite(self.labels[DSSP][..., 0]) | np.isfinite(self.labels[TORSION][..., 0]))

    def clear_labels(self, index: Any) -> None:
        for label in self.labels.values():
            label[index] = np.nan


class ChainSampler:
    """Samples crops from concatenated chains, with probability proportional to weight times clipped length."""

    def __init__(self, chains: Sequence[ResidueArrays], weights: Sequence[float]) -> None:
        self.residues = ResidueArrays.from_parts(chains)
        self.residues.rows = np.arange(len(self.residues.types))
        self.lengths = np.array([len(chain.types) for chain in chains])
        self.starts = self.lengths.cumsum() - self.lengths
        sampling_weights = np.array(weights) * np.clip(self.lengths, *_LENGTH_WEIGHTS)
        self.probabilities = sampling_weights / sampling_weights.sum()

    def __iter__(self) -> Iterator[ResidueArrays]:
        """Yield a view of each chain."""
        for start, length in zip(self.starts, self.lengths, strict=True):
            yield self.residues.select_rows(slice(start, start + length))

    def sample_crops(self, crop_count: int, rng: np.random.Generator) -> ResidueArrays:
        chain_indices = rng.choice(len(self.lengths), crop_count, p=self.probabilities)
        lengths = self.lengths[chain_indices, None]
        last_start = np.maximum(lengths - CROP_RESIDUES, 0)
        starts = rng.integers(-_OVERHANG, last_start + _OVERHANG).clip(0, last_start)
        positions = starts + np.arange(CROP_RESIDUES)
        crops = self.residues.select_rows(self.starts[chain_indices, None] + np.minimum(positions, lengths - 1))
        crops.is_present = positions < lengths
        crops.secondary_ppm[~crops.is_present] = np.nan
        crops.clear_labels(~crops.is_present)
        return crops


def to_crop(chain: ResidueArrays) -> ResidueArrays:
    """Return a copy of the whole `chain` as a batch of one crop."""
    return chain.select_rows(np.arange(len(chain.types))[None])
