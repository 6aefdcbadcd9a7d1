"""Secondary shifts for structures that have none, from torsions, DSSP states, hydrogen bonds and burial.

The fusion network's simulator sees no tertiary structure, and draws residue by residue, which is too slow on a GPU.
"""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from shiftfold.core.constants.nuclei import NUCLEI
from shiftfold.core.data.prediction import DSSP_STATES
from shiftfold.core.data.table import AMINO_ACIDS
from shiftfold.core.inference.fusion_network import SHIFT_SCALE_PPM, TYPE_COUNT
from shiftfold.training.folding import geometry
from shiftfold.training.folding.network import encode_one_hot
from shiftfold.training.folding.sampling import Crops, CropSampler, draw_uniform
from shiftfold.training.fusion.layers import ResidualBlock
from shiftfold.training.fusion.optimiser import Optimiser, get_rate_factor

_WIDTH, _DILATIONS, _DROPOUT = 64, (1, 1, 2, 3), 0.15
_BATCH_SIZE, _CROP_LENGTH = 48, 112
_LEARNING_RATE, _WEIGHT_DECAY = 5e-3, 0.5
_HARMONICS = ((1, 0), (0, 1), (2, 0), (0, 2), (3, 0), (0, 3), (1, 1), (1, -1), (2, 2))  # multiples of phi and psi
_ENVIRONMENT_FEATURE_COUNT = 7
_FEATURE_COUNT = TYPE_COUNT + len(DSSP_STATES) + 2 * len(_HARMONICS) + _ENVIRONMENT_FEATURE_COUNT
_AROMATIC_TYPES = [AMINO_ACIDS.index(letter) for letter in "FWY"]
_DEGREES_OF_FREEDOM = 5  # of the residuals' Student distribution
_NEIGHBOR_CORRELATION = 0.2  # of the residuals of consecutive residues
# Ranges and scales of the variation between crops. Shifts are in units of SPREAD_PPM.
_AMPLITUDE_RANGE, _NOISE_FACTOR_RANGE, _DISORDERED_NOISE_RANGE = (0.85, 1.1), (0.9, 1.25), (0.05, 0.3)
_REFERENCING_ERROR, _MEASURED_NOISE = 0.07, 0.08
_ORDER_WINDOW = 5  # residues over which shifts change from folded to disordered


def _count_neighbors(row_atoms: Tensor, column_atoms: Tensor, weights: Tensor, radius: float) -> Tensor:
    """Return the weighted number of `column_atoms` within a soft `radius` of each of `row_atoms`."""
    edge_width = radius / 10
    return (((radius - geometry.compute_distances(row_atoms, column_atoms)) / edge_width).sigmoid() * weights).sum(-1)


class ShiftSimulator(nn.Module):  # type: ignore[misc, unused-ignore]
    harmonics: Tensor
    shift_scale_ppm: Tensor
    is_aromatic: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("harmonics", torch.tensor(_HARMONICS).float().T)
        self.register_buffer("shift_scale_ppm", torch.tensor(SHIFT_SCALE_PPM).float())
        self.register_buffer("is_aromatic", torch.isin(torch.arange(TYPE_COUNT), torch.tensor(_AROMATIC_TYPES)))
        self.stem = nn.Linear(_FEATURE_COUNT, _WIDTH)
        self.blocks = nn.ModuleList(ResidualBlock(_WIDTH, dilation, _DROPOUT) for dilation in _DILATIONS)
        self.head = nn.Sequential(nn.LayerNorm(_WIDTH), nn.Linear(_WIDTH, 2 * len(NUCLEI)))

    def forward(self, crops: Crops) -> tuple[Tensor, Tensor]:
        """Return the location and the log scale of each secondary shift, in units of SPREAD_PPM."""
        phases = torch.where(crops.torsions.isnan(), crops.recorded_torsions, crops.torsions) @ self.harmonics
        features = [
            2 * encode_one_hot(crops.types, TYPE_COUNT),
            encode_one_hot(crops.dssp, len(DSSP_STATES)),
            phases.sin().nan_to_num(),
            phases.cos().nan_to_num(),
            self._describe_environment(crops),
        ]
        state = self.stem(torch.cat(features, dim=-1))
        for block in self.blocks:
            state = block(state, crops.mask[..., None])
        location, log_scale = self.head(state).chunk(2, dim=-1)
        return location, log_scale

    def _describe_environment(self, crops: Crops) -> Tensor:
        amide_hydrogens = geometry.compute_amide_hydrogens(crops.backbone)
        alpha_hydrogens = geometry.compute_alpha_hydrogens(crops.backbone)
        oxygens = geometry.compute_oxygens(crops.backbone)
        is_nonlocal = crops.has_pair_coordinates & (crops.separations.abs() > 1)
        is_aromatic = is_nonlocal & self.is_aromatic[crops.types][:, None]
        features = [
            crops.has_coordinates.float(),
            2 * _count_neighbors(amide_hydrogens, oxygens, is_nonlocal, radius=2.3),
            2 * _count_neighbors(oxygens, amide_hydrogens, is_nonlocal, radius=2.3),
            2 * _count_neighbors(alpha_hydrogens, oxygens, is_nonlocal, radius=2.8),
            2 * _count_neighbors(alpha_hydrogens, alpha_hydrogens, is_nonlocal, radius=3.0),
            _count_neighbors(alpha_hydrogens, crops.beta_carbons, is_aromatic, radius=6.0),
            _count_neighbors(crops.beta_carbons, crops.beta_carbons, is_nonlocal, radius=10.0) / 10,
        ]
        return torch.stack(features, dim=-1)

    def compute_loss(self, crops: Crops) -> Tensor:
        """Return the mean negative log likelihood of the measured shifts, up to a constant."""
        location, log_scale = self(crops)
        shifts = crops.measured_shifts_ppm / self.shift_scale_ppm
        has_structure = crops.has_coordinates | crops.recorded_torsions.isfinite().all(dim=-1)
        is_scored = shifts.isfinite() & has_structure[..., None]
        residuals = (shifts.nan_to_num() - location) / log_scale.exp()
        losses: Tensor = log_scale + (_DEGREES_OF_FREEDOM + 1) / 2 * (residuals**2 / _DEGREES_OF_FREEDOM).log1p()
        return (losses * is_scored).sum() / is_scored.sum().clamp(min=1)

    def draw_shifts(self, crops: Crops) -> Tensor:
        """Return secondary shifts in ppm: the measured ones with a little noise, or else simulated ones."""
        location, log_scale = self(crops)
        count = len(location)
        noise = torch.randn_like(location)
        noise = noise + _NEIGHBOR_CORRELATION * noise.roll(1, 1)
        noise = noise * torch.randn(*noise.shape, _DEGREES_OF_FREEDOM).square().mean(dim=-1).rsqrt()
        folded = location * draw_uniform(*_AMPLITUDE_RANGE, count, 1, 1)
        folded = folded + noise * log_scale.exp() * draw_uniform(*_NOISE_FACTOR_RANGE, count, 1, 1)
        disordered = noise * draw_uniform(*_DISORDERED_NOISE_RANGE, count, 1, 1)
        disorder = functional.avg_pool1d(crops.is_disordered.float(), _ORDER_WINDOW, 1, _ORDER_WINDOW // 2)
        disorder = torch.maximum(disorder, crops.is_disordered * math.sqrt(0.5))[..., None]
        simulated = torch.lerp(folded, disordered, disorder)
        measured = crops.measured_shifts_ppm / self.shift_scale_ppm + _MEASURED_NOISE * noise
        shifts = torch.where(crops.is_measured[:, None, None], measured, simulated)
        return (shifts + _REFERENCING_ERROR * torch.randn(count, 1, len(NUCLEI))) * self.shift_scale_ppm


def fit_simulator(simulator: ShiftSimulator, sampler: CropSampler, step_count: int) -> None:
    optimizer = Optimiser(simulator.train(), _LEARNING_RATE, _WEIGHT_DECAY)
    for step in range(step_count):
        loss = simulator.compute_loss(sampler.draw_simulator_crops(_BATCH_SIZE, _CROP_LENGTH))
        optimizer.apply_step(loss, get_rate_factor(step, step_count))
    simulator.eval()
