"""PsiCSI: database potentials and three layers of small networks (Hung and Samudrala, Protein Sci. 12, 288, 2003).

A potential is three numbers, for helix, strand and coil, that sum to 1, or NaN for missing. The sources of potentials
are the five nuclei and then the sequence. A combination of sources is identified by its row in COMBINATION_MEMBERS.
"""

from itertools import product
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from shiftfold.core.constants.nuclei import CA, CB, HA, C, N
from shiftfold.core.data.errors import InputError
from shiftfold.core.data.options import Options
from shiftfold.core.data.prediction import Prediction
from shiftfold.core.data.table import UNKNOWN_TYPE, Bools, Floats, Ints, encode_residue_types
from shiftfold.core.inference.fusion_network import apply_softmax
from shiftfold.core.inference.model_weights import Arrays, ModelWeights
from shiftfold.core.methods import SequenceFeatures
from shiftfold.core.methods.base import build_prediction
from shiftfold.core.methods.fusion import method as fusion
from shiftfold.core.preprocessing.pipeline import PreprocessedShifts

WINDOW_PPM = {HA: 0.04, N: 0.3, CA: 0.2, CB: 0.2, C: 0.4}
_STEPS_IN_WINDOW = 4
GRID_STEP_PPM = np.array(list(WINDOW_PPM.values())) / _STEPS_IN_WINDOW
SOURCE_COUNT = len(WINDOW_PPM) + 1
# (combination, source). The stored networks are numbered in this order, in which the first source alternates fastest.
COMBINATION_MEMBERS = np.array([members[::-1] for members in product((False, True), repeat=SOURCE_COUNT)])
_NO_SOURCE = 0  # the empty combination
FIRST_HALF_WINDOW, THIRD_HALF_WINDOW = 1, 8  # residues on either side


def run_network(tables: Arrays, name: str, inputs: Floats) -> Floats:
    """Run the one-hidden-layer network `name` on `inputs`. The last row of each matrix holds the biases."""
    hidden, output = tables[f"{name}.hidden"], tables[f"{name}.output"]
    activations = np.tanh(inputs @ hidden[:-1] + hidden[-1])
    return apply_softmax(activations @ output[:-1] + output[-1])


def append_reliabilities(potentials: Floats, reliabilities: Floats, types: Ints) -> Floats:
    """Return (residue, 6): `potentials`, then the precision of such a potential's prediction of each state."""
    return np.hstack([potentials, np.where(np.isnan(potentials), np.nan, reliabilities[types])])


def build_windows(weighted_inputs: Floats, half_window: int) -> NDArray[Any]:
    """Return each residue's window, with seven inputs per residue: six of `weighted_inputs`, and a missing flag."""
    padded = np.pad(weighted_inputs, ((half_window, half_window), (0, 0)), constant_values=np.nan)
    inputs = np.hstack([np.nan_to_num(padded), np.isnan(padded[:, :1])], dtype=np.float32)
    inputs_per_residue = inputs.shape[1]
    all_windows = sliding_window_view(inputs.ravel(), (2 * half_window + 1) * inputs_per_residue)
    return all_windows[::inputs_per_residue]


def look_up_initial_potentials(tables: Arrays, types: Ints, ppm: Floats) -> Floats:
    """Return the (nucleus, residue, 3) potentials at the grid points nearest to `ppm`."""
    grid = tables["potentials"]  # (nucleus, type, point, 3)
    rows = types.clip(max=UNKNOWN_TYPE - 1)
    shifts = np.where(types == UNKNOWN_TYPE, np.nan, ppm[:, list(WINDOW_PPM)].T)
    steps = np.nan_to_num((shifts - tables["grid_start"][:, rows]) / GRID_STEP_PPM[:, None])
    points = np.rint(steps).clip(0, grid.shape[2] - 1).astype(int)
    nuclei = np.arange(len(grid))[:, None]
    potentials = grid[nuclei, rows, points]
    return np.where(np.isnan(shifts)[..., None], np.nan, potentials.astype(np.float64))


def build_first_inputs(tables: Arrays, nucleus: int, potentials: Floats, types: Ints) -> Floats:
    return build_windows(
        append_reliabilities(potentials, tables["initial.reliability"][nucleus], types), FIRST_HALF_WINDOW
    )


def run_first_layer(tables: Arrays, initial: Floats, types: Ints) -> Floats:
    """Return (nucleus, residue, 3) potentials, each refined by those of the two neighbouring residues."""
    refined = [
        run_network(tables, f"first.{nucleus}", build_first_inputs(tables, nucleus, potentials, types))
        for nucleus, potentials in enumerate(initial)
    ]
    return np.where(np.isnan(initial), np.nan, refined)


def build_second_inputs(tables: Arrays, sources: Floats, types: Ints) -> Floats:
    """Return (residue, source, 6) inputs from the (source, residue, 3) `sources`."""
    pairs = zip(sources, tables["first.reliability"], strict=True)
    return np.stack([append_reliabilities(*pair, types) for pair in pairs], axis=1)


def build_combination_inputs(weighted_inputs: Floats, combination: int) -> Floats:
    return np.hstack([weighted_inputs[:, source] for source in np.flatnonzero(COMBINATION_MEMBERS[combination])])


def run_second_layer(tables: Arrays, weighted_inputs: Floats, combination: int) -> Floats:
    return run_network(tables, f"second.{combination}", build_combination_inputs(weighted_inputs, combination))


def find_available_combinations(weighted_inputs: Floats) -> Bools:
    """Return the (combination, residue) mask of the combinations whose sources the residue has."""
    is_missing = np.isnan(weighted_inputs[..., 0]).T  # (source, residue)
    lacks_a_member = COMBINATION_MEMBERS @ is_missing
    return np.asarray(~lacks_a_member)


def build_third_inputs(tables: Arrays, weighted_inputs: Floats, types: Ints) -> Floats:
    """Return windows over the second layer's potentials, each from the residue type's best available combination."""
    accuracies = np.where(find_available_combinations(weighted_inputs), tables["second.accuracy"][:, types], -np.inf)
    best_combinations = accuracies.argmax(axis=0)
    best_inputs = np.full((len(types), weighted_inputs.shape[-1]), np.nan)
    for combination in np.unique(best_combinations[best_combinations != _NO_SOURCE]):
        rows = best_combinations == combination
        potentials = run_second_layer(tables, weighted_inputs[rows], combination)
        best_inputs[rows] = append_reliabilities(potentials, tables["second.reliability"][combination], types[rows])
    return build_windows(best_inputs, THIRD_HALF_WINDOW)


def predict_state_probabilities(
    tables: Arrays, types: Ints, ppm: Floats, sequence_probabilities: Floats | None
) -> Floats:
    """Return (residue, 3) probabilities. If `sequence_probabilities` is None, the shifts-only third network is used."""
    refined = run_first_layer(tables, look_up_initial_potentials(tables, types, ppm), types)
    network = "third"
    if sequence_probabilities is None:
        network = "shifts_only"
        sequence_probabilities = np.full_like(refined[0], np.nan)
    sources = np.stack([*refined, sequence_probabilities])
    inputs = build_third_inputs(tables, build_second_inputs(tables, sources, types), types)
    return run_network(tables, network, inputs.astype(np.float64))


def predict_psicsi(
    preprocessed: PreprocessedShifts, sequence_features: SequenceFeatures, options: Options, model: ModelWeights
) -> Prediction:
    preprocessed.reject_assignment_mismatch()
    table = preprocessed.corrected
    sequence_probabilities = None
    if options.sequence_input:
        sequence_probabilities = sequence_features.get_state_probabilities(model)
        if sequence_probabilities is None:
            sequence_probabilities = fusion.predict_from_sequence(model, table.sequence)
    elif np.isnan(table.ppm[:, list(WINDOW_PPM)]).all():
        message = t"chain {table.chain} has no HA, N, CA, CB or C shift; leave out {'sequence_input':disabled}"
        raise InputError("no_shifts", message, table.source)
    types = encode_residue_types(table.sequence)
    return build_prediction(
        preprocessed,
        "psicsi",
        predict_state_probabilities(model.load_tables("psicsi"), types, table.ppm, sequence_probabilities),
    )
