"""Training batches that mix measured and simulated crops."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from shiftfold.core.data.table import Bools
from shiftfold.core.inference.fusion_network import SHIFT_SCALE_PPM, encode_inputs
from shiftfold.training.fusion.crops import augment
from shiftfold.training.fusion.crops.chains import ResidueArrays
from shiftfold.training.fusion.crops.corpus import Corpus
from shiftfold.training.fusion.crops.disorder import inject_disorder
from shiftfold.training.fusion.crops.simulator import Simulator
from shiftfold.training.fusion.heads import EXPECTED, HEADS, TORSION
from shiftfold.training.fusion.ramachandran import encode_angles

_STEPS_PER_DRAW = 10  # crops are sampled for this many steps at once
_SEQUENCE_ONLY_FRACTION = 0.07  # of the simulated crops
_MAX_NOISE = 0.2
_MAX_MASKED_MEASURED, _MAX_MASKED_SIMULATED, _MAX_MUTATED = 0.2, 0.05, 0.12  # fractions of a crop's residues


class Batch(NamedTuple):
    types: Tensor
    features: Tensor
    presence_mask: Tensor  # (crop, residue, 1)
    measured: Tensor  # (crop, 1, 1): 1 for measured shifts, 0 for simulated
    rows: Tensor  # as in `ResidueArrays`
    labels: dict[str, Tensor]  # by head, with 0 for unknown; angles are encoded by `encode_angles`

    @classmethod
    def from_crops(cls, crops: ResidueArrays, measured: Bools) -> Batch:
        is_oxidised = augment.detect_oxidation(crops)
        types, features = encode_inputs(crops.types, is_oxidised, crops.secondary_ppm, crops.terminus_features)
        labels = dict(crops.labels)
        angles = encode_angles(labels[TORSION])
        labels[TORSION] = np.where(np.isfinite(angles[..., :1]), angles, np.nan)
        is_cysteine = crops.types == augment.CYSTEINE  # their expected shifts depend on the oxidation state
        labels[EXPECTED] = np.where(is_cysteine[..., None], np.nan, labels[EXPECTED] / SHIFT_SCALE_PPM)
        return cls(
            torch.from_numpy(types),
            torch.from_numpy(features),
            torch.from_numpy(crops.is_present[..., None]).float(),
            torch.from_numpy(measured[:, None, None]).float(),
            torch.from_numpy(crops.rows),
            {head.name: torch.from_numpy(label).float().nan_to_num() for head, label in labels.items()},
        )

    def select_crops(self, crops: slice, device: str) -> Batch:
        def slice_tensor(tensor: Tensor) -> Tensor:
            return tensor[crops].contiguous().to(device)

        labels = {name: slice_tensor(label) for name, label in self.labels.items()}
        return Batch(
            slice_tensor(self.types),
            slice_tensor(self.features),
            slice_tensor(self.presence_mask),
            slice_tensor(self.measured),
            slice_tensor(self.rows),
            labels,
        )


def compute_losses(outputs: Sequence[Tensor], batch: Batch, log_density_matrix: Tensor) -> list[Tensor]:
    """Return each head's summed loss. `log_density_matrix` is the result of `build_log_density_matrix`."""
    labels = batch.labels | {TORSION.name: batch.labels[TORSION.name] @ log_density_matrix}
    return [head.loss(output, labels[head.name]) for head, output in zip(HEADS, outputs, strict=True)]


def compute_total_loss(outputs: Sequence[Tensor], batch: Batch, log_density_matrix: Tensor) -> Tensor:
    weighted_losses = [
        head.weight * loss for head, loss in zip(HEADS, compute_losses(outputs, batch, log_density_matrix), strict=True)
    ]
    return torch.stack(weighted_losses).sum() / batch.presence_mask.sum()


def _sample_measured_crops(corpus: Corpus, crop_count: int, rng: np.random.Generator) -> ResidueArrays:
    crops = corpus.measured.sample_crops(crop_count, rng)
    augment.augment_shifts(crops, rng, sequence_only_fraction=0)
    augment.add_noise(crops, rng, _MAX_NOISE)
    augment.mask_types(crops, rng, _MAX_MASKED_MEASURED)
    return crops


def _sample_simulated_crops(
    corpus: Corpus, simulator: Simulator, crop_count: int, rng: np.random.Generator
) -> ResidueArrays:
    crops = corpus.structures.sample_crops(crop_count, rng)
    augment.mutate_types(crops, rng, _MAX_MUTATED)
    simulator.sample_shifts(crops)
    inject_disorder(crops, rng)
    augment.augment_shifts(crops, rng, _SEQUENCE_ONLY_FRACTION)
    augment.mask_types(crops, rng, _MAX_MASKED_SIMULATED)
    return crops


def generate_batches(
    corpus: Corpus,
    simulators: Sequence[Simulator],
    measured_count: int,
    batch_size: int,
    rng: np.random.Generator,
    device: str,
) -> Iterator[Batch]:
    """Yield an infinite stream of batches of `batch_size` crops, of which `measured_count` have measured shifts.

    Each draw uses a random one of `simulators`, so that the network does not learn one simulator's systematic errors.
    """
    while True:
        simulator = simulators[int(rng.integers(len(simulators)))]
        measured = _sample_measured_crops(corpus, measured_count * _STEPS_PER_DRAW, rng)
        simulated = _sample_simulated_crops(corpus, simulator, (batch_size - measured_count) * _STEPS_PER_DRAW, rng)
        is_measured = np.arange(batch_size * _STEPS_PER_DRAW) < len(measured.types)
        mixed = Batch.from_crops(ResidueArrays.from_parts([measured, simulated]), is_measured)
        for step_index in range(_STEPS_PER_DRAW):
            yield mixed.select_crops(slice(step_index, None, _STEPS_PER_DRAW), device)
