"""Simulated contact inputs: NOEs, and the contact probabilities of a protein language model."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from shiftfold.core.data.table import AMINO_ACIDS
from shiftfold.core.inference.pair_network import MIN_CONTACT_SEPARATION
from shiftfold.training.folding import geometry
from shiftfold.training.folding.sampling import Crops, draw_bernoulli, draw_uniform

# By residue type: AMINO_ACIDS, unknown and cystine.
_CENTROID_DISTANCES_ANGSTROM = (
    *(1.5, 3.2, 2.4, 2.4, 2.0, 2.9, 2.9, 0.0, 2.8, 2.2, 2.5),  # from CA, along CA-CB
    *(3.1, 2.8, 3.0, 1.9, 1.9, 1.9, 3.2, 3.2, 1.9, 2.0, 2.0),
)
_NOE_PROPENSITIES = (
    *(1.0, 0.4, 0.3, 0.2, 0.7, 0.4, 0.3, 0.3, 0.5, 2.0, 2.0),  # highest for methyl and aromatic groups
    *(0.4, 1.2, 1.8, 0.5, 0.3, 0.8, 1.8, 1.5, 2.0, 0.5, 2.0),
)
_PROLINE = AMINO_ACIDS.index("P")
# The distance at which half of the pairs can give a contact, and the width of that edge, in angstroms.
_AMIDE_EDGE, _CENTROID_EDGE, _BETA_CARBON_EDGE = (4.9, 0.25), (6.4, 0.7), (7.8, 0.3)

_NOE_PROBABILITY = 0.42  # of a crop having any NOEs
_AMIDE_ONLY_PROBABILITY = 0.35
_BETA_CARBON_PROBABILITY = 0.25  # of the other contacts being any close CB pairs, as when they are sampled from a model
_AMIDE_DENSITY_RANGE, _DENSITY_RANGE = (0.03, 0.35), (0.012, 4.0)  # contacts per residue, log-uniform
_MAX_FALSE_FRACTION = 0.15  # half of the crops have none
_MAX_RATE_FACTOR = 3.0  # limits how far the distance edges move when too few pairs are close

_LANGUAGE_MODEL_PROBABILITY = 0.24
# These were set to match ESM-2 650M on the validation chains: the number of pairs and their true distances by
# probability, the spread of the precision between chains, and the correlation of neighboring pairs.
_BACKGROUND_LOGIT, _PAIR_NOISE, _RESIDUE_NOISE = -5.3, 0.7, 0.25
_CLOSENESS_EDGE = (7.8, 1.9)
_AMPLITUDE_RANGE, _AMPLITUDE_NOISE = (4.8, 13.0), 0.33  # logits, from the lowest to the highest quality; log scale
_DISPLACEMENT_RANGE_ANGSTROM = (1.9, 0.7)  # from the lowest to the highest quality
_DECOY_AMPLITUDE_RANGE, _DECOY_DISPLACEMENT_ANGSTROM = (5.0, 2.8), 5.0
_REGISTER_ERROR_RANGE, _DECOY_REGISTER_ERROR = (1.2, 0.0), 2.5  # residues
_SHARPENING, _SHARPENING_WINDOW = 0.65, 5  # the weight of the local mean that is subtracted; residues
_SHORT_RANGE_GAIN, _SHORT_RANGE_SEPARATION = 0.2, 45  # the real model is surest of hairpins; residues
_QUALITY_EXPONENT = 0.6
_CORRELATION_LENGTH = 12  # residues


def _draw_log_uniform(low: float, high: float, count: int) -> Tensor:
    return draw_uniform(math.log(low), math.log(high), count).exp()


def _compute_closeness(distances: Tensor, edge: tuple[float, float]) -> Tensor:
    return ((edge[0] - distances) / edge[1]).sigmoid()


def _multiply_outer(values: Tensor) -> Tensor:
    return values[:, :, None] * values[:, None]


def _draw_smooth_noise(count: int, length: int, channel_count: int) -> Tensor:
    """Return (crop, residue, channel) noise of about unit variance that varies slowly along the chain."""
    knots = torch.randn(count, channel_count, length // _CORRELATION_LENGTH + 2)
    return 1.2 * functional.interpolate(knots, length, mode="linear").mT


def _draw_smooth_pair_noise(count: int, length: int) -> Tensor:
    knot_count = length // _CORRELATION_LENGTH + 2
    return 1.5 * functional.interpolate(torch.randn(count, 1, knot_count, knot_count), length, mode="bilinear")[:, 0]


def _symmetrize_upper(crops: Crops, contacts: Tensor) -> Tensor:
    """Return (crop, i, j, channel) contacts that mirror the upper triangle, without padding and close neighbors."""
    upper = contacts * (_multiply_outer(crops.mask) & (crops.separations >= MIN_CONTACT_SEPARATION))[..., None]
    return upper + upper.transpose(1, 2)


def _find_contact_candidates(crops: Crops) -> Tensor:
    is_ordered = _multiply_outer(crops.has_coordinates & ~crops.is_disordered)
    return is_ordered & (crops.separations >= MIN_CONTACT_SEPARATION)


def _compute_amide_weights(crops: Crops) -> Tensor:
    hydrogens = geometry.compute_amide_hydrogens(crops.backbone)
    closeness = _compute_closeness(geometry.compute_distances(hydrogens, hydrogens), _AMIDE_EDGE)
    return closeness * _multiply_outer(crops.is_bonded & (crops.types != _PROLINE))


def _compute_rates(crops: Crops, weights: Tensor, densities: Tensor) -> Tensor:
    """Scale (crop, i, j, channel) weights to probabilities that give `densities` contacts per residue."""
    weights = weights * _find_contact_candidates(crops)[..., None]
    factors = densities * crops.has_coordinates.sum(dim=1) / (weights.sum(dim=(1, 2, 3)) + 1e-3)
    return weights * factors.clamp(max=_MAX_RATE_FACTOR)[:, None, None, None]


def draw_amide_noes(crops: Crops, density: float) -> Tensor:
    """Return (crop, i, j, channel) contacts with `density` true amide NOEs per residue, where there are that many."""
    weights = functional.pad(_compute_amide_weights(crops)[..., None], (0, 2))
    rates = _compute_rates(crops, weights, torch.full_like(crops.completeness, density))
    return _symmetrize_upper(crops, (torch.rand_like(rates) < rates).float())


def _compute_perturbed_closeness(crops: Crops, displacement: Tensor | float, register_error: Tensor | float) -> Tensor:
    """Return the closeness of pairs in a smoothly deformed structure whose sequence is locally out of register."""
    count, length = crops.mask.shape
    positions = crops.beta_carbons + displacement * _draw_smooth_noise(count, length, 3)
    register_shifts = (register_error * _draw_smooth_noise(count, length, 1)).round().long()
    sources = (torch.arange(length)[:, None] + register_shifts).clamp(0, length - 1)
    positions = positions.gather(1, sources.expand(-1, -1, 3))
    is_ordered = (crops.has_coordinates & ~crops.is_disordered).gather(1, sources[..., 0])
    closeness = _compute_closeness(geometry.compute_distances(positions, positions), _CLOSENESS_EDGE)
    # The real model marks the closest pairs of a patch, so its patterns are thin.
    local_means = functional.avg_pool2d(closeness, _SHARPENING_WINDOW, 1, _SHARPENING_WINDOW // 2)
    return (closeness - _SHARPENING * local_means) * _multiply_outer(is_ordered)


def draw_language_model_probabilities(crops: Crops) -> Tensor:
    """Return (crop, i, j) probabilities, of which the upper triangle is meaningful.

    A language model's errors look like contact patterns of a wrong structure, so the map is the maximum of a slightly
    and a strongly perturbed structure's, each with an amplitude that varies over the map.
    """
    count, length = crops.mask.shape
    quality = torch.rand(count, 1, 1) ** _QUALITY_EXPONENT

    def interpolate_range(limits: tuple[float, float]) -> Tensor:
        return limits[0] + (limits[1] - limits[0]) * quality

    def draw_amplitudes(limits: tuple[float, float]) -> Tensor:
        return interpolate_range(limits) * (_AMPLITUDE_NOISE * _draw_smooth_pair_noise(count, length)).exp()

    displacement = interpolate_range(_DISPLACEMENT_RANGE_ANGSTROM)
    native = _compute_perturbed_closeness(crops, displacement, interpolate_range(_REGISTER_ERROR_RANGE))
    decoy = _compute_perturbed_closeness(crops, _DECOY_DISPLACEMENT_ANGSTROM, _DECOY_REGISTER_ERROR)
    signal = torch.maximum(native * draw_amplitudes(_AMPLITUDE_RANGE), decoy * draw_amplitudes(_DECOY_AMPLITUDE_RANGE))
    residue_noise = _RESIDUE_NOISE * torch.randn(count, length, 1)
    noise = residue_noise + residue_noise.mT + _PAIR_NOISE * torch.randn(count, length, length)
    separation_factors = 1 + _SHORT_RANGE_GAIN * (1 - crops.separations.abs() / _SHORT_RANGE_SEPARATION).clamp(min=-0.5)
    return (_BACKGROUND_LOGIT + signal * separation_factors + noise).sigmoid()


class ContactSimulator(nn.Module):  # type: ignore[misc, unused-ignore]
    centroid_distances: Tensor
    propensities: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("centroid_distances", torch.tensor(_CENTROID_DISTANCES_ANGSTROM))
        self.register_buffer("propensities", torch.tensor(_NOE_PROPENSITIES))

    def forward(self, crops: Crops) -> Tensor:
        """Return symmetric (crop, i, j, channel) contacts. Each crop has NOEs, probabilities, both or neither."""
        has_probabilities = draw_bernoulli(_LANGUAGE_MODEL_PROBABILITY, len(crops.mask), 1, 1)
        probabilities = draw_language_model_probabilities(crops) * has_probabilities
        return _symmetrize_upper(crops, torch.cat([self._draw_noes(crops), probabilities[..., None]], dim=-1))

    def _draw_noes(self, crops: Crops) -> Tensor:
        count = len(crops.mask)
        is_amide_only = draw_bernoulli(_AMIDE_ONLY_PROBABILITY, count)
        amide_densities = _draw_log_uniform(*_AMIDE_DENSITY_RANGE, count)
        densities = torch.where(is_amide_only, amide_densities, _draw_log_uniform(*_DENSITY_RANGE, count))
        densities = densities * draw_bernoulli(_NOE_PROBABILITY, count)
        amide_factors = torch.where(is_amide_only, 1, draw_uniform(-1, 3, count).clamp(min=0))
        amide_weights = _compute_amide_weights(crops) * amide_factors[:, None, None]
        other_weights = self._compute_other_weights(crops) * ~is_amide_only[:, None, None]
        rates = _compute_rates(crops, torch.stack([amide_weights, other_weights], dim=-1), densities)

        false_fractions = draw_uniform(-_MAX_FALSE_FRACTION, _MAX_FALSE_FRACTION, count, 1, 1, 1).clamp(min=0)
        pair_counts = crops.mask.sum(dim=1).square()[:, None, None, None] / 2
        false_rates = false_fractions * rates.clamp(max=1).sum(dim=(1, 2), keepdim=True) / pair_counts
        return (torch.rand_like(rates) < rates + false_rates).float()

    def _compute_other_weights(self, crops: Crops) -> Tensor:
        count = len(crops.mask)
        alpha_carbons = crops.backbone[:, :, 1]
        directions = geometry.normalize_vectors(crops.beta_carbons - alpha_carbons)
        centroids = alpha_carbons + directions * self.centroid_distances[crops.types][..., None]
        distances = torch.minimum(geometry.compute_distances(centroids, centroids), crops.distances + 0.5)
        propensities = self.propensities[crops.types] ** draw_uniform(0, 2, count, 1)
        noe_weights = _compute_closeness(distances, _CENTROID_EDGE) * _multiply_outer(propensities)
        is_beta_carbon = draw_bernoulli(_BETA_CARBON_PROBABILITY, count, 1, 1)
        return torch.where(is_beta_carbon, _compute_closeness(crops.distances, _BETA_CARBON_EDGE), noe_weights)
