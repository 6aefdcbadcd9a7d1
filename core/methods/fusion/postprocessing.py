"""Post-processing of the network's raw outputs: the second stage, temperature scaling and side-chain corrections."""

import numpy as np

from shiftfold.core.data.annotations import ANNOTATIONS
from shiftfold.core.data.prediction import DSSP_TO_STATE_MATRIX
from shiftfold.core.data.table import Floats, ShiftTable, compute_window_sum
from shiftfold.core.inference.fusion_network import NetworkOutputs, apply_softmax, run_in_chunks
from shiftfold.core.inference.model_weights import ModelWeights
from shiftfold.core.methods.fusion import side_chains
from shiftfold.core.methods.fusion.language_model import Embedding
from shiftfold.core.preprocessing.phosphorylation import find_phosphorylated_sites

NETWORK, SECOND_STAGE = "fusion", "second_stage"
WITHOUT_CHI1 = tuple("GAPX")

_DEFAULT_TEMPERATURES = {"dssp": 1.14}  # for model directories that store none
_HALF_WINDOW = 2  # residues on each side
_FULL_TEMPERATURE_SHIFT_COUNT = 10  # with this many nearby shifts, the fitted temperature applies in full


def has_second_stage(model: ModelWeights, embedding: Embedding) -> bool:
    """Return whether `model` has a second stage that was trained for its network and for the width of `embedding`."""
    if not model.get_path(f"{SECOND_STAGE}.npz").exists():
        return False
    tables = model.load_tables(SECOND_STAGE)
    return str(tables["network"]) == model.model_version and int(tables["width"]) == embedding.shape[1]


def apply_second_stage(model: ModelWeights, outputs: NetworkOutputs, embedding: Embedding) -> NetworkOutputs:
    """Return `outputs` with the corrections that the second stage predicts from the hidden state and `embedding`."""
    inputs = {"state": outputs.arrays["state"], "embedding": embedding.astype(np.float32)}
    return outputs.add_corrections(run_in_chunks(model, SECOND_STAGE, inputs))


def compute_temperatures(model: ModelWeights, stage: str, secondary_ppm: Floats) -> dict[str, Floats]:
    """Return each head's (residue, 1) temperatures. The network is slightly overconfident, but only near shifts."""
    tables = model.load_tables(stage)
    fitted_temperatures = _DEFAULT_TEMPERATURES
    if "temperatures" in tables:
        fitted_temperatures = dict(zip(tables["calibrated"].tolist(), tables["temperatures"].tolist(), strict=True))
    nearby_shift_counts = compute_window_sum(np.isfinite(secondary_ppm).sum(axis=1, keepdims=True), _HALF_WINDOW)
    return {
        head: np.interp(nearby_shift_counts, [0, _FULL_TEMPERATURE_SHIFT_COUNT], [1, temperature])
        for head, temperature in fitted_temperatures.items()
    }


def apply_temperatures(outputs: NetworkOutputs, temperatures: dict[str, Floats]) -> NetworkOutputs:
    """Divide the logits by their temperatures, except DSSP's, which `compute_state_probabilities` scales."""
    arrays = dict(outputs.arrays)
    for head in temperatures.keys() - {"dssp"}:
        arrays[head] = arrays[head] / temperatures[head].astype(np.float32)
    return NetworkOutputs(arrays)


def compute_state_probabilities(outputs: NetworkOutputs, temperature: Floats | float = 1) -> Floats:
    """Return (residue, 3) probabilities of helix, strand and coil."""
    return apply_softmax(np.log(apply_softmax(outputs.dssp_logits) @ DSSP_TO_STATE_MATRIX) / temperature)


def apply_side_chain_corrections(
    model: ModelWeights, outputs: NetworkOutputs, table: ShiftTable, secondary_ppm: Floats
) -> NetworkOutputs:
    return outputs.add_corrections(
        side_chains.compute_corrections(table, secondary_ppm, outputs.arrays, model.load_tables("side_chains"))
    )


def extract_annotations(outputs: NetworkOutputs, table: ShiftTable) -> dict[str, Floats]:
    """Return the heads that are named after an annotation. A scalar's head is its value, or (no, yes) logits."""
    annotations = {}
    for name in outputs.arrays.keys() & ANNOTATIONS.keys():
        values = outputs.arrays[name].astype(np.float64)
        if ANNOTATIONS[name].value_type == "distribution":
            annotations[name] = apply_softmax(values)
        elif ANNOTATIONS[name].has_columns:
            annotations[name] = values
        else:
            annotations[name] = values[:, 0] if values.shape[1] == 1 else apply_softmax(values)[:, 1]
    if "p_chi1" in annotations:
        annotations["p_chi1"][[letter in WITHOUT_CHI1 for letter in table.sequence]] = np.nan
        # the network was trained on unmodified residues only
        annotations["p_chi1"][list(find_phosphorylated_sites(table, None))] = np.nan
    if "p_cis" in annotations:
        annotations["p_cis"][0] = np.nan  # no bond comes before the first residue
    return annotations
