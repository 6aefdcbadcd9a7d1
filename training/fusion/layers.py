"""The residual block of the networks. Tensors are (chain, residue, channel)."""

import torch
from torch import Tensor, nn
from torch.nn import functional


class ResidualBlock(nn.Module):  # type: ignore[misc, unused-ignore]
    """A residual, gated, dilated convolution of width three, written as one linear layer: twice as fast on a CPU."""

    def __init__(self, width: int, dilation: int, dropout: float) -> None:
        super().__init__()
        self.dilation, self.dropout = dilation, dropout
        self.norm = nn.LayerNorm(width)
        self.mix = nn.Linear(3 * width, 2 * width)
        self.out = nn.Linear(width, width)

    def forward(self, state: Tensor, presence_mask: Tensor | None = None) -> Tensor:
        normalised = self.norm(state) if presence_mask is None else self.norm(state) * presence_mask
        padded = functional.pad(normalised, (0, 0, self.dilation, self.dilation))
        neighbourhood = torch.cat([padded[:, : -2 * self.dilation], normalised, padded[:, 2 * self.dilation :]], dim=-1)
        value, gate = self.mix(neighbourhood).chunk(2, dim=-1)
        update = value * functional.silu(gate)
        if self.training:
            update = update * functional.dropout(torch.ones_like(update[:, :1]), self.dropout)
        result: Tensor = state + self.out(update)
        return result
