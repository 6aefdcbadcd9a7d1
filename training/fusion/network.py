"""The fusion network, which maps shifts and sequence to the output of each head."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from shiftfold.core.inference.fusion_network import FEATURE_COUNT, TYPE_COUNT
from shiftfold.training.fusion.heads import HEADS
from shiftfold.training.fusion.layers import ResidualBlock

_DILATIONS = (1, 2, 4, 1, 3, 8)
_CONTEXT_INTERVAL = 4
_CONTEXT_RADIUS = 64


class Readout(nn.Module):  # type: ignore[misc, unused-ignore]
    """Maps the hidden state to the concatenated outputs of the heads.

    Simulated chains come from crystal structures, whose labels differ slightly from those of NMR samples. A separate
    linear correction is therefore added for measured chains, including all chains at inference.
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        size = sum(head.size for head in HEADS)
        self.shared = nn.Linear(width, size)
        self.measured = nn.Linear(width, size)
        for weight in self.measured.parameters():
            nn.init.zeros_(weight)

    def forward(self, state: Tensor, measured: Tensor | None = None) -> Tensor:
        correction = self.measured(state)
        outputs: Tensor = self.shared(state) + (correction if measured is None else correction * measured)
        return outputs.float()


def split_by_head(outputs: Tensor) -> tuple[Tensor, ...]:
    return tuple(torch.split(outputs, [head.size for head in HEADS], dim=-1))


class FusionNetwork(nn.Module):  # type: ignore[misc, unused-ignore]
    def __init__(self, width: int, depth: int, dropout: float) -> None:
        super().__init__()
        self.kinds = nn.Embedding(TYPE_COUNT, width)
        self.gains = nn.Embedding(TYPE_COUNT, FEATURE_COUNT)
        self.stem = nn.Linear(FEATURE_COUNT, width)
        self.blocks = nn.ModuleList(
            ResidualBlock(width, _DILATIONS[i % len(_DILATIONS)], dropout) for i in range(depth)
        )
        self.contexts = nn.ModuleList(nn.Linear(width, width) for _ in range((depth - 1) // _CONTEXT_INTERVAL))
        self.norm = nn.LayerNorm(width)
        self.readout = Readout(width)
        nn.init.normal_(self.kinds.weight, std=0.3)
        nn.init.zeros_(self.gains.weight)

    def forward(
        self, types: Tensor, features: Tensor, presence_mask: Tensor | None = None, measured: Tensor | None = None
    ) -> tuple[Tensor, ...]:
        """Return each head's output, followed by the final hidden state.

        `presence_mask` (crop, residue, 1) and `measured` (crop, 1, 1) are given for training crops only.
        """
        state = self.kinds(types) + self.stem(features * (1 + self.gains(types)))
        for index, block in enumerate(self.blocks):
            if index and index % _CONTEXT_INTERVAL == 0:
                state = state + self.contexts[index // _CONTEXT_INTERVAL - 1](_pool_context(state, presence_mask))
            state = block(state, presence_mask)
        state = self.norm(state)
        return (*split_by_head(self.readout(state, measured)), state)


def _pool_context(state: Tensor, presence_mask: Tensor | None) -> Tensor:
    """Return the mean of `state` over a crop or, for a whole chain, over a sliding window of similar size."""
    state = functional.layer_norm(state, state.shape[-1:])
    if presence_mask is not None:
        return (state * presence_mask).sum(dim=1, keepdim=True) / presence_mask.sum(dim=1, keepdim=True)
    cumulative_sums = functional.pad(state, (0, 1), value=1.0)
    cumulative_sums = functional.pad(cumulative_sums, (0, 0, _CONTEXT_RADIUS + 1, _CONTEXT_RADIUS)).cumsum(dim=1)
    sums = cumulative_sums[:, 2 * _CONTEXT_RADIUS + 1 :] - cumulative_sums[:, : -2 * _CONTEXT_RADIUS - 1]
    return sums[..., :-1] / sums[..., -1:]
