"""The optimiser and learning-rate schedule that the networks share."""

from collections import defaultdict
from typing import Any

import torch
from torch import Tensor, nn

_DECAYING_FRACTION = 0.6  # of a run's steps
_MIN_RATE = 0.01  # of the peak
_MAX_GRADIENT = 1.0
# Muon (Jordan et al. 2024), with its updates scaled to AdamW's size (Liu et al. 2025).
_MOMENTUM = 0.95
_NEWTON_SCHULZ, _NEWTON_SCHULZ_STEPS = (3.4445, -4.7750, 2.0315), 5
_UPDATE_RMS = 0.2


def has_bfloat16(device: str) -> bool:
    """Return whether `device` supports bfloat16 natively, which is three times as fast as float32."""
    return bool(torch.cuda.is_bf16_supported() if device == "cuda" else torch.cpu.get_capabilities().get("avx512_bf16"))


def enable_autocast(device: str) -> torch.autocast:
    """Return an autocast context for bfloat16, enabled only if `device` supports it natively."""
    return torch.autocast(device, torch.bfloat16, enabled=has_bfloat16(device))


def get_rate_factor(step: int, step_count: int, warm_up: int = 100) -> float:
    """Return the fraction of the peak learning rate at `step`: a linear warm-up, a plateau, and a linear decay."""
    warm_up_factor = (step + 1) / warm_up
    decay_factor = (1 - step / step_count) / _DECAYING_FRACTION + _MIN_RATE
    return min(warm_up_factor, 1, decay_factor)


def _orthogonalise_matrices(matrices: Tensor) -> Tensor:
    """Return the (matrix, row, column) `matrices` with their singular values mapped close to 1.

    torch's Muon does this in bfloat16 on any hardware, which is very slow where bfloat16 is emulated.
    """
    is_tall = matrices.shape[-2] > matrices.shape[-1]
    wide = matrices.mT if is_tall else matrices
    wide = wide / (wide.norm(dim=(-2, -1), keepdim=True) + 1e-7)
    if has_bfloat16(matrices.device.type):
        wide = wide.bfloat16()
    linear, cubic, quintic = _NEWTON_SCHULZ
    for _ in range(_NEWTON_SCHULZ_STEPS):
        gram = wide @ wide.mT
        polynomial = torch.baddbmm(gram, gram, gram, beta=cubic, alpha=quintic)
        wide = torch.baddbmm(wide, polynomial, wide, beta=linear)
    return (wide.mT if is_tall else wide).float()


class Optimiser:
    """Muon for the matrices of a network's blocks and AdamW for the rest."""

    def __init__(self, network: nn.Module, rate: float, decay: float) -> None:
        self.network, self.rate, self.decay = network, rate, decay
        by_shape: defaultdict[Any, list[Tensor]] = defaultdict(list)
        decayed, undecayed = [], []
        for name, parameter in network.named_parameters():
            if parameter.ndim == 1:
                undecayed.append(parameter)
            elif name.startswith("blocks"):
                by_shape[parameter.shape].append(parameter)
            else:
                decayed.append(parameter)
        self.matrices = list(by_shape.values())
        self.momenta = [torch.zeros_like(torch.stack(group)) for group in self.matrices]
        groups = [{"params": decayed, "weight_decay": decay}, {"params": undecayed, "weight_decay": 0}]
        self.adam = torch.optim.AdamW(groups, betas=(0.9, 0.98), fused=True)

    def state_dict(self) -> dict[str, Any]:
        return {"momenta": self.momenta, "adam": self.adam.state_dict()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        for momentum, saved in zip(self.momenta, state["momenta"], strict=True):
            momentum.copy_(saved)
        self.adam.load_state_dict(state["adam"])

    def apply_step(self, loss: Tensor, rate_factor: float) -> None:
        torch.autograd.backward(loss)
        self.apply_gradients(rate_factor)

    def apply_gradients(self, rate_factor: float) -> None:
        """Update the parameters from their `grad`, and clear it."""
        nn.utils.clip_grad_norm_(self.network.parameters(), _MAX_GRADIENT)
        rate = self.rate * rate_factor
        with torch.no_grad():
            for group, momentum in zip(self.matrices, self.momenta, strict=True):
                self._update_matrices(group, momentum, rate)
        for settings in self.adam.param_groups:
            settings["lr"] = rate
        self.adam.step()
        self.network.zero_grad()

    def _update_matrices(self, group: list[Tensor], momentum: Tensor, rate: float) -> None:
        gradients = torch.stack([matrix.grad for matrix in group if matrix.grad is not None])
        momentum.lerp_(gradients, 1 - _MOMENTUM)
        updates = _orthogonalise_matrices(gradients.lerp(momentum, _MOMENTUM))
        update_scale = _UPDATE_RMS * max(updates.shape[-2:]) ** 0.5
        for matrix, update in zip(group, updates, strict=True):
            matrix.mul_(1 - rate * self.decay)
            matrix.sub_(update, alpha=rate * update_scale)
