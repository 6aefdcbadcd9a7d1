"""The pair network: a convolutional trunk over residues, then a two-level U-Net over residue pairs.

Most pair blocks work on pairs of dipeptides. That quarters the number of positions, so the same time buys more depth.
Sequence tensors are (crop, residue, channel), and pair tensors are (crop, i, j, channel). Lengths must be even.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from shiftfold.core.constants.nuclei import HA, NUCLEI
from shiftfold.core.data.prediction import DSSP_STATES
from shiftfold.core.data.table import AMINO_ACIDS
from shiftfold.core.inference import pair_network as layout
from shiftfold.core.inference.fusion_network import SHIFT_SCALE_PPM, TYPE_COUNT
from shiftfold.training.folding.config import NetworkConfig
from shiftfold.training.fusion.layers import ResidualBlock

DISTANCE_BIN_COUNT = len(layout.DISTANCE_EDGES_ANGSTROM) + 1
DIHEDRAL_BIN_COUNT = len(layout.DIHEDRAL_EDGES_RADIANS) - 1
ANGLE_BIN_COUNT = len(layout.ANGLE_EDGES_RADIANS) - 1
TORSION_BIN_COUNT = len(layout.TORSION_EDGES_RADIANS) - 1
MIN_LANGUAGE_MODEL_PROBABILITY = 0.08  # lower probabilities are read as 0, since training does not imitate them

_PAIR_HEAD_SIZES = (DISTANCE_BIN_COUNT, DIHEDRAL_BIN_COUNT, DIHEDRAL_BIN_COUNT, ANGLE_BIN_COUNT)
_CHANNEL_ALIGNMENT = 8  # of matrices, for the GPU's fast kernels
_CONTACT_FEATURE_COUNT = _CHANNEL_ALIGNMENT
_RESIDUE_FEATURE_COUNT = TYPE_COUNT + 3 * len(NUCLEI) + 2 * layout.CONTACT_CHANNEL_COUNT + 1
_MAX_SEPARATION = 39  # positions; larger separations share an embedding
_EMBEDDING_STANDARD_DEVIATION = 0.4
_CONTACT_GAIN = 4.0  # contacts are sparse, and their weights would otherwise grow slowly
_SEQUENCE_DROPOUT = 0.15
_GLYCINE = AMINO_ACIDS.index("G")


class NetworkInputs(NamedTuple):
    types: Tensor  # (crop, residue)
    secondary_shifts_ppm: Tensor  # (crop, residue, nucleus); NaN is absent
    contacts: Tensor  # (crop, i, j, channel), symmetric
    completeness: Tensor  # (crop,); 1 for a whole protein
    mask: Tensor  # (crop, residue); False for padding


class NetworkOutputs(NamedTuple):
    """A tensor for each head: logits, or the indices of the true bins."""

    distance: Tensor
    omega: Tensor
    theta: Tensor
    phi: Tensor
    torsion: Tensor
    dssp: Tensor


def encode_one_hot(indices: Tensor, class_count: int) -> Tensor:
    """Unlike an embedding lookup, a product with the result has a backward pass without sorting."""
    return (indices[..., None] == torch.arange(class_count, device=indices.device)).float()


def _normalize_channels(state: Tensor) -> Tensor:
    return functional.layer_norm(state, state.shape[-1:])


def _create_projection(input_width: int, output_width: int, *, is_zero: bool = False) -> nn.Linear:
    projection = nn.Linear(input_width, output_width, bias=False)
    if is_zero:
        nn.init.zeros_(projection.weight)
    return projection


class PairEmbedding(nn.Module):  # type: ignore[misc, unused-ignore]
    """The sum of an outer sum, an outer product, the sequence separation and a projection of pair features."""

    def __init__(self, sequence_width: int, feature_count: int, width: int) -> None:
        super().__init__()
        self.outer = nn.Linear(sequence_width, 4 * width)
        self.features = _create_projection(feature_count, width)
        self.separation = _create_projection(2 * _MAX_SEPARATION + 2, width)
        nn.init.normal_(self.separation.weight, std=_EMBEDDING_STANDARD_DEVIATION)

    def forward(self, state: Tensor, pair_features: Tensor) -> Tensor:
        projections: Tensor = self.outer(state)
        row_term, column_term, row_factor, column_factor = projections.chunk(4, dim=-1)
        indices = torch.arange(state.shape[1], device=state.device)
        separations = (indices - indices[:, None]).clamp(-_MAX_SEPARATION, _MAX_SEPARATION) + _MAX_SEPARATION
        pair: Tensor = self.features(pair_features)
        separation_term: Tensor = self.separation(encode_one_hot(separations, self.separation.in_features))
        pair = pair + separation_term
        pair = pair + row_term[:, :, None] + column_term[:, None] + row_factor[:, :, None] * column_factor[:, None]
        return pair


class PairBlock(nn.Module):  # type: ignore[misc, unused-ignore]
    """Outgoing and incoming triangle multiplication (Jumper et al. 2021), then a 3x3 convolutional transition."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.edges = _create_projection(width, 4 * width)
        self.gate = _create_projection(width, width)
        self.triangle_output = _create_projection(width, width, is_zero=True)
        self.convolution = _create_projection(3 * 3 * width, width)  # a matrix, as Muon requires
        self.transition_output = _create_projection(width, width, is_zero=True)

    def forward(self, pair: Tensor, pair_mask: Tensor) -> Tensor:
        pair = pair + self._multiply_triangles(_normalize_channels(pair), pair_mask)
        width = pair.shape[-1]
        kernel = self.convolution.weight.view(width, 3, 3, width).permute(0, 3, 1, 2)
        image = (_normalize_channels(pair) * pair_mask[..., None]).permute(0, 3, 1, 2)
        hidden = functional.conv2d(image, kernel, padding=1).permute(0, 2, 3, 1)
        update: Tensor = self.transition_output(functional.silu(hidden))
        return pair + update

    def _multiply_triangles(self, pair: Tensor, pair_mask: Tensor) -> Tensor:
        # This product is channel-first, which the batched products need, without a transposing copy.
        values, gates = torch.unflatten(self.edges.weight @ pair.flatten(0, 2).T, 1, pair.shape[:3]).chunk(2)
        from_i, from_j, to_i, to_j = (values * gates.sigmoid() * pair_mask.to(values.dtype)).chunk(4)
        products = torch.cat([from_i @ from_j.mT, to_i.mT @ to_j]).permute(1, 2, 3, 0)
        update: Tensor = self.triangle_output(_normalize_channels(products)) * self.gate(pair).sigmoid()
        return update


class Downsampling(nn.Module):  # type: ignore[misc, unused-ignore]
    """From 2x2 residue pairs to one dipeptide pair, with a new embedding of the sequence state."""

    def __init__(self, config: NetworkConfig) -> None:
        super().__init__()
        self.embedding = PairEmbedding(2 * config.sequence_width, 4 * config.fine_width, config.coarse_width)

    def forward(self, state: Tensor, pair: Tensor, pair_mask: Tensor) -> Tensor:
        masked = _normalize_channels(pair) * pair_mask[..., None]
        patches = torch.unflatten(torch.unflatten(masked, 2, (-1, 2)), 1, (-1, 2)).transpose(2, 3).flatten(3)
        coarse_pair: Tensor = self.embedding(torch.unflatten(state, 1, (-1, 2)).flatten(2), patches)
        return coarse_pair


class Upsampling(nn.Module):  # type: ignore[misc, unused-ignore]
    """From one dipeptide pair to an update of 2x2 residue pairs."""

    def __init__(self, config: NetworkConfig) -> None:
        super().__init__()
        self.projection = _create_projection(config.coarse_width, 4 * config.fine_width)

    def forward(self, pair: Tensor, coarse_pair: Tensor) -> Tensor:
        patches: Tensor = self.projection(_normalize_channels(coarse_pair)).unflatten(3, (2, 2, -1))
        return pair + patches.transpose(2, 3).reshape(pair.shape)


class OutputHeads(nn.Module):  # type: ignore[misc, unused-ignore]
    def __init__(self, config: NetworkConfig) -> None:
        super().__init__()
        self.padding = -sum(_PAIR_HEAD_SIZES) % _CHANNEL_ALIGNMENT
        self.pair_head = nn.Linear(config.fine_width, sum(_PAIR_HEAD_SIZES) + self.padding)
        hidden_width = config.sequence_width
        self.residue_hidden = nn.Linear(config.sequence_width + config.fine_width, hidden_width)
        self.residue_head = nn.Linear(hidden_width, TORSION_BIN_COUNT**2 + len(DSSP_STATES))

    def forward(self, state: Tensor, pair: Tensor) -> NetworkOutputs:
        pair = _normalize_channels(pair)
        distance, omega, theta, phi, _ = self.pair_head(pair).split([*_PAIR_HEAD_SIZES, self.padding], dim=-1)
        indices = torch.arange(state.shape[1], device=state.device)
        diagonal = (pair * (indices == indices[:, None])[..., None]).sum(dim=2)
        hidden = functional.silu(self.residue_hidden(torch.cat([state, diagonal], dim=-1)))
        torsion, dssp = self.residue_head(hidden).split([TORSION_BIN_COUNT**2, len(DSSP_STATES)], dim=-1)
        return NetworkOutputs(
            distance + distance.transpose(1, 2), omega + omega.transpose(1, 2), theta, phi, torsion, dssp
        )


class PairNetwork(nn.Module):  # type: ignore[misc, unused-ignore]
    shift_scale_ppm: Tensor

    def __init__(self, config: NetworkConfig) -> None:
        super().__init__()
        self.register_buffer("shift_scale_ppm", torch.tensor(SHIFT_SCALE_PPM).float(), persistent=False)
        self.stem = nn.Linear(_RESIDUE_FEATURE_COUNT, config.sequence_width)
        nn.init.normal_(self.stem.weight[:, :TYPE_COUNT], std=_EMBEDDING_STANDARD_DEVIATION)
        # The optimizer applies Muon to the matrices whose names start with "blocks".
        self.blocks_sequence = nn.ModuleList(
            ResidualBlock(config.sequence_width, dilation, _SEQUENCE_DROPOUT) for dilation in config.sequence_dilations
        )
        self.embedding = PairEmbedding(config.sequence_width, _CONTACT_FEATURE_COUNT, config.fine_width)
        self.blocks_encoder = nn.ModuleList(PairBlock(config.fine_width) for _ in range(config.encoder_block_count))
        self.downsampling = Downsampling(config)
        self.blocks_coarse = nn.ModuleList(PairBlock(config.coarse_width) for _ in range(config.coarse_block_count))
        self.upsampling = Upsampling(config)
        self.blocks_decoder = nn.ModuleList(PairBlock(config.fine_width) for _ in range(config.decoder_block_count))
        self.heads = OutputHeads(config)

    def compile_pair_modules(self) -> None:
        """Compile module by module: blocks of one width then share their code, and compiling takes seconds."""
        blocks = (*self.blocks_encoder, *self.blocks_coarse, *self.blocks_decoder)
        for module in (self.embedding, self.downsampling, self.upsampling, self.heads, *blocks):
            module.compile(dynamic=False)

    def forward(self, inputs: NetworkInputs) -> NetworkOutputs:
        mask = inputs.mask.float()
        noes, probabilities = torch.split(inputs.contacts, [layout.LANGUAGE_MODEL_CHANNEL, 1], dim=-1)
        probabilities = probabilities * (probabilities >= MIN_LANGUAGE_MODEL_PROBABILITY)
        pair_mask = mask[:, :, None] * mask[:, None]
        contacts = torch.cat([noes, probabilities], dim=-1) * pair_mask[..., None]

        state = self.stem(self._encode_residues(inputs, contacts)).float()
        for block in self.blocks_sequence:
            state = block(state, mask[..., None])
        state = _normalize_channels(state) * mask[..., None]

        contact_features = torch.cat([noes, probabilities, probabilities.sqrt()], dim=-1)
        padding = _CONTACT_FEATURE_COUNT - contact_features.shape[-1]
        pair = self.embedding(state, functional.pad(_CONTACT_GAIN * contact_features, (0, padding)))
        for block in self.blocks_encoder:
            pair = block(pair, pair_mask)
        coarse_pair, coarse_mask = self.downsampling(state, pair, pair_mask), pair_mask[:, ::2, ::2].contiguous()
        for block in self.blocks_coarse:
            coarse_pair = block(coarse_pair, coarse_mask)
        pair = self.upsampling(pair, coarse_pair)
        for block in self.blocks_decoder:
            pair = block(pair, pair_mask)
        outputs: NetworkOutputs = self.heads(state, pair)
        return outputs

    def _encode_residues(self, inputs: NetworkInputs, contacts: Tensor) -> Tensor:
        shifts = inputs.secondary_shifts_ppm / self.shift_scale_ppm
        # Files give glycine's HA as the mean of its two protons or as either one.
        is_alpha_hydrogen = torch.arange(len(NUCLEI), device=shifts.device) == HA
        is_absent = shifts.isnan() | ((inputs.types == _GLYCINE)[..., None] & is_alpha_hydrogen)
        shifts = shifts.masked_fill(is_absent, 0)
        contact_counts = contacts.sum(dim=2)
        mean_counts = contact_counts.sum(dim=1, keepdim=True) / inputs.mask.float().sum(dim=1)[:, None, None]
        features = [
            encode_one_hot(inputs.types, TYPE_COUNT),
            shifts.asinh(),
            (3 * shifts).tanh(),
            (~is_absent).float(),
            contact_counts.log1p(),
            (3 * mean_counts).tanh().expand_as(contact_counts),
            4 * (1 - inputs.completeness)[:, None, None].expand_as(shifts[..., :1]),
        ]
        return torch.cat(features, dim=-1)
