"""A generative model of shifts given the structure, which simulates shifts for structures that have none.

A convolutional trunk predicts each residue's expected secondary shifts. A recurrent layer then models the residuals,
conditioned on those of the preceding residues, so that simulated residuals are correlated as real ones are.
"""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from shiftfold.core.constants.nuclei import NUCLEI
from shiftfold.core.data.table import Floats
from shiftfold.core.inference.fusion_network import SHIFT_SCALE_PPM, TYPE_COUNT
from shiftfold.training.fusion.crops.chains import ChainSampler, ResidueArrays
from shiftfold.training.fusion.heads import CHI1, CIS, DSSP, EXPECTED, TORSION
from shiftfold.training.fusion.layers import ResidualBlock
from shiftfold.training.fusion.optimiser import Optimiser, enable_autocast, get_rate_factor

_WIDTH, _MEMORY_WIDTH, _COMPONENT_COUNT = 64, 64, 6
_HARMONICS = torch.tensor([[1, 0], [0, 1], [2, 0], [0, 2], [3, 0], [0, 3], [1, 1], [1, -1], [2, 2]]).float().T
# 3: two terminus features, and a flag for known angles
_STRUCTURE_FEATURES = DSSP.size + CHI1.size + CIS.size + 2 * _HARMONICS.shape[1] + 3
_BATCH_SIZE = 48  # crops
_CACHED_CROPS = 64  # the number that fits in the CPU cache
# fractions of the crops with these labels masked, as many structures lack them
_ANGLE_MASKING_FRACTION, _CHI1_MASKING_FRACTION = 0.12, 0.1
_DEFAULT_LOG_WIDTH, _LOG_WIDTHS = -1.2, (-4.5, 1)


class Simulator(nn.Module):  # type: ignore[misc, unused-ignore]
    def __init__(self) -> None:
        super().__init__()
        self.kinds = nn.Embedding(TYPE_COUNT, _WIDTH)
        self.stem = nn.Linear(_STRUCTURE_FEATURES, _WIDTH)
        self.blocks = nn.ModuleList(ResidualBlock(_WIDTH, dilation, 0.2) for dilation in (1, 1, 2, 3, 1))
        self.norm = nn.LayerNorm(_WIDTH)
        self.head = nn.Linear(_WIDTH, len(NUCLEI))
        self.memory = nn.GRU(_WIDTH + 2 * len(NUCLEI), _MEMORY_WIDTH, batch_first=True)
        self.scatter = nn.Sequential(
            nn.Linear(_WIDTH + _MEMORY_WIDTH, 2 * _WIDTH),
            nn.SiLU(),
            nn.Linear(2 * _WIDTH, _COMPONENT_COUNT * (1 + 2 * len(NUCLEI))),
        )
        nn.init.normal_(self.kinds.weight, std=0.3)

    def _run_trunk(self, crops: ResidueArrays) -> tuple[Tensor, Tensor]:
        phases = torch.from_numpy(np.radians(crops.labels[TORSION])) @ _HARMONICS
        structure_features = [torch.from_numpy(crops.labels[head]) for head in (DSSP, CHI1, CIS)]
        structure_features += [torch.from_numpy(crops.terminus_features), phases[..., :1].isfinite()]
        with enable_autocast("cpu"):
            features = torch.cat([*structure_features, phases.sin(), phases.cos()], dim=-1).nan_to_num()
            state = self.kinds(torch.from_numpy(crops.types)) + self.stem(features)
            for block in self.blocks:
                state = block(state, torch.from_numpy(crops.is_present)[..., None])
        state = self.norm(state)
        return state, self.head(state)

    def _predict_mixture(self, state: Tensor, recurrent_state: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Return a logistic mixture's log weights, centres and log scales.

        The weights are (..., component), and the others (..., component, nucleus).
        """
        outputs = self.scatter(torch.cat([state, recurrent_state], dim=-1)).unflatten(-1, (_COMPONENT_COUNT, -1))
        log_weights, centres, log_scales = outputs.split([1, len(NUCLEI), len(NUCLEI)], dim=-1)
        return log_weights[..., 0].log_softmax(dim=-1), centres, (log_scales + _DEFAULT_LOG_WIDTH).clamp(*_LOG_WIDTHS)

    def compute_losses(self, crops: ResidueArrays) -> tuple[Tensor, Tensor]:
        """Return the Huber loss of the expected shifts and the negative log likelihood, both as means per shift."""
        shifts = torch.from_numpy((crops.secondary_ppm / SHIFT_SCALE_PPM).astype(np.float32))
        is_observed = shifts.isfinite() & torch.from_numpy(crops.is_labelled[..., None])
        state, expected = self._run_trunk(crops)
        regression_loss = functional.huber_loss(expected, shifts.nan_to_num(), reduction="none")
        residuals = (shifts.nan_to_num() - expected.detach()) * is_observed
        previous_residuals = functional.pad(torch.cat([residuals.asinh(), is_observed], dim=-1), (0, 0, 1, -1))
        log_weights, centres, log_scales = self._predict_mixture(
            state, self.memory(torch.cat([state, previous_residuals], dim=-1))[0]
        )
        standardised = (residuals[..., None, :] - centres) * (-log_scales).exp()
        log_densities = (
            (-standardised - 2 * functional.softplus(-standardised) - log_scales) * is_observed[..., None, :]
        ).sum(dim=-1)
        return (regression_loss * is_observed).sum() / is_observed.sum(), -(log_weights + log_densities).logsumexp(
            dim=-1
        ).sum() / is_observed.sum()

    @torch.no_grad()  # type: ignore[untyped-decorator, unused-ignore]
    def predict_expected_shifts(self, crops: ResidueArrays) -> Floats:
        """Return each residue's expected secondary shifts given its structure, with NaN for unlabelled residues."""
        expected = self._run_trunk(crops)[1].numpy() * SHIFT_SCALE_PPM
        return np.where(crops.is_labelled[..., None], expected, np.nan).astype(np.float32)

    @torch.no_grad()  # type: ignore[untyped-decorator, unused-ignore]
    def sample_shifts(self, crops: ResidueArrays) -> None:
        """Replace the shifts of `crops` with simulated ones, in place."""
        starts = range(0, len(crops.types), _CACHED_CROPS)
        chunks = [self._run_trunk(crops.select_rows(slice(start, start + _CACHED_CROPS))) for start in starts]
        state, expected = map(torch.cat, zip(*chunks, strict=True))
        previous_residuals, recurrent_state, sampled_residuals = torch.zeros(len(state), 2 * len(NUCLEI)), None, []
        rows = torch.arange(len(state))
        for residue_state in state.unbind(dim=1):
            output, recurrent_state = self.memory(
                torch.cat([residue_state, previous_residuals], dim=-1)[:, None], recurrent_state
            )
            log_weights, centres, log_scales = self._predict_mixture(residue_state, output[:, 0])
            gumbel_noise = -(-torch.rand_like(log_weights).log()).log()
            component_indices = (log_weights + gumbel_noise).argmax(dim=-1)
            logistic_noise = torch.rand_like(centres[:, 0]).logit(1e-4)
            sampled_residuals.append(
                centres[rows, component_indices] + log_scales[rows, component_indices].exp() * logistic_noise
            )
            previous_residuals = torch.cat(
                [sampled_residuals[-1].asinh(), torch.ones_like(sampled_residuals[-1])], dim=-1
            )
        crops.labels[EXPECTED][crops.is_present] = expected.numpy()[crops.is_present] * SHIFT_SCALE_PPM
        crops.secondary_ppm[:] = (expected + torch.stack(sampled_residuals, dim=1)).numpy() * SHIFT_SCALE_PPM


def fit_simulator(
    simulator: Simulator,
    chains: ChainSampler,
    step_count: int,
    rng: np.random.Generator,
    advance_progress: Callable[[], None],
) -> None:
    simulator.train()
    optimiser = Optimiser(simulator, rate=5e-3, decay=1.0)
    for step in range(step_count):
        crops = chains.sample_crops(_BATCH_SIZE, rng)
        without_angles = rng.random(_BATCH_SIZE) < _ANGLE_MASKING_FRACTION
        for head in (TORSION, CHI1, CIS):
            crops.labels[head][without_angles] = np.nan
        crops.labels[CHI1][rng.random(_BATCH_SIZE) < _CHI1_MASKING_FRACTION] = np.nan
        regression_loss, negative_log_likelihood = simulator.compute_losses(crops)
        optimiser.apply_step(2 * regression_loss + negative_log_likelihood, get_rate_factor(step, step_count))
        advance_progress()
    simulator.eval()
