"""Trains a network with one hidden layer by resilient back-propagation (Riedmiller and Braun, 1993)."""

import numpy as np
from numpy.typing import NDArray

from shiftfold.core.data.prediction import STATES
from shiftfold.core.data.table import Floats, Ints

RESTART_COUNT = 3
WEIGHT_DECAY = 12.0  # relative to the loss summed over the rows, so it is significant only for few rows
MAX_EPOCHS_WITHOUT_GAIN, MAX_EPOCHS, MIN_GAIN = 15, 600, 1e-4
FIRST_STEP, MIN_STEP, MAX_STEP, STEP_INCREASE, STEP_DECREASE = 0.02, 1e-6, 1.0, 1.2, 0.5
_MAX_LOGIT = 30  # prevents overflow of the exponential

Float32s = NDArray[np.float32]


class _Weights:
    """One layer's matrices as (restart, unit, input), with each weight's step size and previous gradient sign."""

    def __init__(self, unit_count: int, input_count: int, rng: np.random.Generator) -> None:
        self.values = rng.normal(0, 1 / np.sqrt(input_count), (RESTART_COUNT, unit_count, input_count)).astype(
            np.float32
        )
        self.steps = np.full_like(self.values, FIRST_STEP)
        self.directions = np.zeros_like(self.values)

    def apply_step(self, gradient: Float32s) -> None:
        """Update the weights. A step grows while the sign of `gradient` is constant; else it shrinks and is skipped."""
        directions = np.sign(gradient + WEIGHT_DECAY * self.values)
        sign_agreement = self.directions * directions
        self.steps *= np.select([sign_agreement > 0, sign_agreement < 0], [STEP_INCREASE, STEP_DECREASE], 1)
        self.steps.clip(MIN_STEP, MAX_STEP, out=self.steps)
        directions[sign_agreement < 0] = 0
        self.directions = directions
        self.values -= directions * self.steps


def fit_network(inputs: Floats, labels: Ints, unit_count: int, rng: np.random.Generator) -> tuple[Float32s, Float32s]:
    """Return the hidden and output weight matrices, each with its biases as the last row.

    RESTART_COUNT networks are trained in parallel on a random half of the rows. The other half is used for early
    stopping and to select the best network.
    """
    order = rng.permutation(len(labels))
    centre = inputs.mean(axis=0)
    with_bias = np.column_stack([inputs[order] - centre, np.ones(len(order))])
    signals = np.ascontiguousarray(with_bias.T, dtype=np.float32)  # (input, row)
    targets = (labels[order] == np.arange(len(STATES))[:, None]).astype(np.float32)  # (state, row)
    training_count = len(order) // 2
    training_rows, validation_rows = slice(training_count), slice(training_count, None)

    hidden = _Weights(unit_count, len(signals), rng)
    output = _Weights(len(STATES), unit_count + 1, rng)
    best_hidden, best_output = hidden.values[0], output.values[0]
    min_losses = np.full(RESTART_COUNT, np.inf)
    epochs_without_gain = 0
    for _ in range(MAX_EPOCHS):
        output_weights, biases = output.values[..., :-1], output.values[..., -1:]
        activations = np.tanh(hidden.values.reshape(-1, len(signals)) @ signals).reshape(RESTART_COUNT, unit_count, -1)
        odds = np.exp((output_weights @ activations + biases).clip(-_MAX_LOGIT, _MAX_LOGIT))
        probabilities = odds / odds.sum(axis=1, keepdims=True)

        true_state_probabilities = (probabilities[..., validation_rows] * targets[:, validation_rows]).sum(axis=1)
        losses = -np.log(true_state_probabilities).mean(axis=1)
        if losses.min() < min_losses.min():
            best_hidden = hidden.values[losses.argmin()].copy()
            best_output = output.values[losses.argmin()].copy()
        epochs_without_gain = 0 if (losses < min_losses - MIN_GAIN).any() else epochs_without_gain + 1
        min_losses = np.minimum(min_losses, losses)
        if epochs_without_gain == MAX_EPOCHS_WITHOUT_GAIN:
            break

        activations = activations[..., training_rows]
        errors = probabilities[..., training_rows] - targets[:, training_rows]
        hidden_deltas = (output_weights.mT @ errors) * (1 - activations * activations)
        hidden_gradient = (
            hidden_deltas.reshape(RESTART_COUNT * unit_count, training_count) @ signals[:, training_rows].T
        )
        hidden.apply_step(hidden_gradient.reshape(hidden.values.shape))
        output.apply_step(np.concatenate([errors @ activations.mT, errors.sum(axis=2, keepdims=True)], axis=2))

    best_hidden[:, -1] -= best_hidden[:, :-1] @ centre  # fold the centring into the biases
    return best_hidden.T, best_output.T
