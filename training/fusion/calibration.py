"""Temperature scaling, which calibrates the probabilities of each head."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from shiftfold.core.data.table import has_nearby_shifts
from shiftfold.training.fusion.crops.batches import Batch, compute_losses
from shiftfold.training.fusion.crops.chains import ResidueArrays, to_crop
from shiftfold.training.fusion.heads import HEADS

_TEMPERATURES = np.linspace(0.8, 1.6, 41)


def build_chain_batch(chain: ResidueArrays) -> Batch:
    """Return `chain` as a batch of one unaugmented crop, with labels only where it has nearby shifts."""
    crop = to_crop(chain)
    crop.clear_labels(~has_nearby_shifts(chain.secondary_ppm)[None])
    return Batch.from_crops(crop, measured=np.ones(1, bool))


def fit_temperatures(
    chain_outputs: Sequence[Sequence[Tensor]], chains: Sequence[Batch], log_density_matrix: Tensor
) -> dict[str, float]:
    """Return, for each head that outputs logits, the temperature that minimises the loss of `chain_outputs`."""
    if not chains:
        return {}
    outputs = [torch.cat(parts, dim=1) for parts in zip(*chain_outputs, strict=True)]
    labels = {head.name: torch.cat([chain.labels[head.name] for chain in chains], dim=1) for head in HEADS}
    pooled = chains[0]._replace(labels=labels)
    losses = np.array(
        [
            compute_losses([output / temperature for output in outputs], pooled, log_density_matrix)
            for temperature in _TEMPERATURES
        ]
    )
    return {
        head.name: float(_TEMPERATURES[head_losses.argmin()])
        for head, head_losses in zip(HEADS, losses.T, strict=True)
        if head.gives_logits and labels[head.name].any()
    }
