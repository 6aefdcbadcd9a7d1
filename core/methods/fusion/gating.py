"""Combines an external predictor's state probabilities with those of the fusion network.

A small gate network weights the external prediction by the number of nearby shifts, and by its agreement with the
shifts elsewhere in the chain. It discounts what the fusion network already inferred from the sequence.
"""

import numpy as np
from numpy.typing import NDArray

from shiftfold.core.constants.nuclei import NUCLEI
from shiftfold.core.data.table import Bools, Floats, compute_window_sum, has_nearby_shifts
from shiftfold.core.inference.fusion_network import apply_softmax
from shiftfold.core.inference.model_weights import ModelWeights

# The columns of the gate features: each nucleus's local completeness, the external advantage, and three more.
_ASSIGNED_NEARBY, _ADVANTAGE = slice(len(NUCLEI)), len(NUCLEI)
GATE_FEATURE_COUNT = len(NUCLEI) + 4

_MIN_NETWORK_PROBABILITY = 1e-6
_MIN_EXTERNAL_PROBABILITY = 0.01  # external probabilities are rounded, and 0 must not mean impossible
_HALF_WINDOW = 2  # residues on either side that count as nearby
_PRIOR_RESIDUES = 10  # a pseudocount, which shrinks the agreement over few residues
_ADVANTAGE_SCALE, _CONFIDENCE_SCALE = 10, 5  # scale these features to the range of the others
_WELL_ASSIGNED_NUCLEI = (2, 3)  # mean nuclei per residue, over which the gate weight falls from 1 to 0
_ADVANTAGE_RAMP = (0.3, 0.6)  # the advantage over which the gate weight rises from 0 to 1


def _compute_agreement(first: Floats, second: Floats, has_shifts: Bools) -> float:
    """Return the probability that two predictions agree on the state, averaged over the residues in `has_shifts`."""
    p_same_state = (first * second).sum(axis=1)
    return float(p_same_state[has_shifts].sum() / (has_shifts.sum() + _PRIOR_RESIDUES))


def build_gate_inputs(
    network_probabilities: Floats, sequence_probabilities: Floats, external_probabilities: Floats, ppm: Floats
) -> dict[str, NDArray[np.float32]]:
    """Return the gate's inputs by their stored names: centred log probabilities (residue, source, state), features."""
    log_probabilities = np.log(
        np.stack(
            [
                network_probabilities + _MIN_NETWORK_PROBABILITY,
                sequence_probabilities + _MIN_EXTERNAL_PROBABILITY,
                external_probabilities + _MIN_EXTERNAL_PROBABILITY,
            ],
            axis=1,
        )
    )
    centred = log_probabilities - log_probabilities.mean(axis=-1, keepdims=True)

    has_shifts = has_nearby_shifts(ppm)
    advantage = _compute_agreement(network_probabilities, external_probabilities, has_shifts) - _compute_agreement(
        network_probabilities, sequence_probabilities, has_shifts
    )
    confidence_difference = (external_probabilities.max(axis=1) - sequence_probabilities.max(axis=1)).mean()
    chain_features = [_ADVANTAGE_SCALE * advantage, _CONFIDENCE_SCALE * confidence_difference, has_shifts.mean()]
    assigned_nearby = compute_window_sum(np.isfinite(ppm), _HALF_WINDOW) / (2 * _HALF_WINDOW + 1)
    gate_features = np.column_stack(
        [assigned_nearby, np.tile(chain_features, (len(network_probabilities), 1)), network_probabilities.max(axis=1)]
    )
    return {"opinions": centred.astype(np.float32), "clues": gate_features.astype(np.float32)}


def _compute_gate_weights(gate_features: NDArray[np.float32]) -> Floats:
    """Return the external predictor's weight for each residue, in [0, 1].

    Where many shifts are assigned, the weight is positive only if the external prediction agrees with them better than
    the network's sequence-only prediction does.
    """
    nuclei_nearby = gate_features[:, _ASSIGNED_NEARBY].sum(axis=1)
    sparsity_weights = np.interp(nuclei_nearby, _WELL_ASSIGNED_NUCLEI, (1, 0))
    agreement_weights = np.interp(gate_features[:, _ADVANTAGE], _ADVANTAGE_RAMP, (0, 1))
    return np.asarray(np.maximum(sparsity_weights, agreement_weights))


def combine_probabilities(
    model: ModelWeights,
    network_probabilities: Floats,
    sequence_probabilities: Floats,
    external_probabilities: Floats,
    ppm: Floats,
) -> Floats:
    """Return the gated combination of the network's and the external probabilities. All are (residue, 3)."""
    inputs = build_gate_inputs(network_probabilities, sequence_probabilities, external_probabilities, ppm)
    combined_logits = model.run_network("join", inputs)["logits"]
    network_logits = inputs["opinions"][:, 0].astype(np.float64)
    gate_weights = _compute_gate_weights(inputs["clues"])[:, None]
    return apply_softmax(gate_weights * combined_logits + (1 - gate_weights) * network_logits)
