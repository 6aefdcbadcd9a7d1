"""Inference with the fusion network: the input encoding, which training shares, and the outputs."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shiftfold.core.constants.nuclei import HA, NUCLEI, make_nucleus_array
from shiftfold.core.data.table import AMINO_ACIDS, UNKNOWN_TYPE, Bools, Floats, Ints
from shiftfold.core.inference.model_weights import Arrays, ModelWeights

# The standard deviation of secondary shifts in folded proteins, which is the network's unit.
SHIFT_SCALE_PPM = make_nucleus_array(H=0.6, HA=0.45, N=4.0, CA=2.0, CB=1.7, C=1.7)
OXIDISED_CYSTEINE = UNKNOWN_TYPE + 1
TYPE_COUNT = UNKNOWN_TYPE + 2
FEATURE_COUNT = 3 * len(NUCLEI) + 2


# Long chains are run in chunks to bound the memory. The margin exceeds the networks' receptive field.
_CHUNK_RESIDUES, _CHUNK_MARGIN = 2000, 200  # residues


class NetworkOutputs(NamedTuple):
    """The outputs of one pass by head, with one row per residue. All but `expected` and `state` are logits."""

    arrays: Arrays

    @property
    def dssp_logits(self) -> Floats:
        """(residue, 8), in the order of DSSP_STATES."""
        return self.arrays["dssp"].astype(np.float64)

    @property
    def torsion_logits(self) -> Floats:
        """(residue, component), for the Ramachandran mixture."""
        return self.arrays["torsion"]

    @property
    def expected_ppm(self) -> Floats:
        """(residue, nucleus): the secondary shifts that the inferred structure should have."""
        return np.asarray(self.arrays["expected"] * SHIFT_SCALE_PPM)

    def add_corrections(self, corrections: Arrays) -> NetworkOutputs:
        corrected = {name: self.arrays[name] + values for name, values in corrections.items() if name in self.arrays}
        return NetworkOutputs({**self.arrays, **corrected})


def compute_terminus_features(length: int) -> Floats:
    """Return (residue, 2) features that decay exponentially with distance from the N and the C terminus."""
    proximity = np.exp(-np.arange(length) / 4)
    return np.stack([proximity, proximity[::-1]], axis=1)


def mask_glycine_ha(types: Ints, ppm: Floats) -> Floats:
    """Return `ppm` with glycine's HA as NaN. Files give the mean of its protons or either one, up to 1 ppm apart."""
    masked_ppm = np.array(ppm)
    masked_ppm[types == AMINO_ACIDS.index("G"), HA] = np.nan
    return masked_ppm


def encode_inputs(
    types: Ints, is_oxidised: Bools, secondary_ppm: Floats, terminus_features: Floats
) -> tuple[NDArray[np.int64], NDArray[np.float32]]:
    """Return the network's `types` and `features` inputs. The arguments may have any leading axes."""
    is_observed = np.isfinite(mask_glycine_ha(types, secondary_ppm))
    scaled = np.where(is_observed, secondary_ppm / SHIFT_SCALE_PPM, 0).astype(np.float32)
    features = np.concatenate(
        [is_observed, np.arcsinh(scaled), np.tanh(3 * scaled), terminus_features], axis=-1, dtype=np.float32
    )
    return np.where(is_oxidised, OXIDISED_CYSTEINE, types).astype(np.int64), features


def run_network(model: ModelWeights, types: Ints, is_oxidised: Bools, secondary_ppm: Floats) -> NetworkOutputs:
    """Run the fusion network on one chain."""
    encoded_types, features = encode_inputs(types, is_oxidised, secondary_ppm, compute_terminus_features(len(types)))
    return NetworkOutputs(run_in_chunks(model, "fusion", {"types": encoded_types, "features": features}))


def run_in_chunks(model: ModelWeights, network_name: str, inputs: Arrays) -> Arrays:
    length = len(next(iter(inputs.values())))
    if length <= _CHUNK_RESIDUES:
        return model.run_network(network_name, inputs)
    outputs: dict[str, NDArray[np.float32]] = {}
    for start in range(0, length, _CHUNK_RESIDUES):
        margin_start = max(start - _CHUNK_MARGIN, 0)
        chunk = model.run_network(
            network_name,
            {name: values[margin_start : start + _CHUNK_RESIDUES + _CHUNK_MARGIN] for name, values in inputs.items()},
        )
        for name, values in chunk.items():
            if name not in outputs:
                outputs[name] = np.empty((length, values.shape[1]), np.float32)
            outputs[name][start : start + _CHUNK_RESIDUES] = values[start - margin_start :][:_CHUNK_RESIDUES]
    return outputs


def apply_softmax(logits: Floats) -> Floats:
    weights: Floats = logits - logits.max(axis=-1, keepdims=True)
    np.exp(weights, out=weights)
    weights /= weights.sum(axis=-1, keepdims=True)
    return weights
