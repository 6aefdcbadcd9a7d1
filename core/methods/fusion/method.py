"""The default method: one network over shifts and sequence, any of them missing."""

from dataclasses import replace
from functools import cache

import numpy as np

from shiftfold.core.analysis.flexibility import compute_order_scores
from shiftfold.core.analysis.populations import estimate_populations
from shiftfold.core.analysis.propensity import estimate_propensities
from shiftfold.core.analysis.turns import classify_beta_turns
from shiftfold.core.constants.nuclei import NUCLEI
from shiftfold.core.data.annotations import AnnotationValues
from shiftfold.core.data.messages import render_message
from shiftfold.core.data.options import Options
from shiftfold.core.data.prediction import DSSP_TO_STATE_MATRIX, Prediction
from shiftfold.core.data.table import Floats, Note, encode_residue_types
from shiftfold.core.data.torsions import MixtureComponents, Torsions
from shiftfold.core.inference import fusion_network
from shiftfold.core.inference.model_weights import ModelWeights
from shiftfold.core.methods import SequenceFeatures
from shiftfold.core.methods.base import build_prediction
from shiftfold.core.methods.fusion import postprocessing
from shiftfold.core.methods.fusion.gating import combine_probabilities
from shiftfold.core.preprocessing.pipeline import PreprocessedShifts
from shiftfold.core.preprocessing.random_coil import ASSUMED_PH, ASSUMED_TEMPERATURE


@cache
def load_mixture_components(model: ModelWeights) -> MixtureComponents:
    """Return the components of the network's Ramachandran mixture."""
    tables = model.load_tables("fusion")
    return MixtureComponents(tables["centres"], tables["kappas"])


def predict_from_sequence(model: ModelWeights, sequence: str) -> Floats:
    """Return (residue, 3) probabilities of helix, strand and coil from `sequence` alone."""
    missing_ppm = np.full((len(sequence), len(NUCLEI)), np.nan)
    outputs = fusion_network.run_network(
        model, encode_residue_types(sequence), np.zeros(len(sequence), bool), missing_ppm
    )
    return postprocessing.compute_state_probabilities(outputs)


def _collect_notes(preprocessed: PreprocessedShifts) -> list[Note]:
    if np.isnan(preprocessed.secondary_shifts).all():
        return [Note("sequence_only", "there are no usable shifts: the prediction rests on the sequence alone")]
    assumptions = []
    if preprocessed.corrected.sample.ph is None:
        assumptions.append(f"pH {ASSUMED_PH:g}")
    if preprocessed.corrected.sample.temperature is None:
        assumptions.append(f"{ASSUMED_TEMPERATURE:g} K")
    conditions = " and ".join(assumptions)
    message = t"the random coil assumes {conditions}; {'ph':option} and {'temperature':option} set the real values"
    return [Note("assumed_conditions", render_message(message))] if assumptions else []


def _infer_outputs(
    preprocessed: PreprocessedShifts, sequence_features: SequenceFeatures, model: ModelWeights
) -> tuple[fusion_network.NetworkOutputs, Floats, list[Note]]:
    """Return the calibrated outputs, the three-state probabilities, and a note if sequence features were used."""
    secondary_ppm, outputs = preprocessed.secondary_shifts, preprocessed.network_outputs()
    if sequence_features.embedding is not None and postprocessing.has_second_stage(model, sequence_features.embedding):
        stage, external_probabilities = postprocessing.SECOND_STAGE, None
        outputs = postprocessing.apply_second_stage(model, outputs, sequence_features.embedding)
        notes = [Note("sequence_knowledge", "the states and angles also use the language model")]
    else:
        stage, external_probabilities = postprocessing.NETWORK, sequence_features.get_state_probabilities(model)
        notes = []
    temperatures = postprocessing.compute_temperatures(model, stage, secondary_ppm)
    probabilities = postprocessing.compute_state_probabilities(outputs, temperatures.get("dssp", 1))
    if external_probabilities is not None:
        probabilities = combine_probabilities(
            model,
            probabilities,
            predict_from_sequence(model, preprocessed.parent_sequence),
            external_probabilities,
            secondary_ppm,
        )
        notes = [Note("sequence_knowledge", "the states also use the supplied sequence-based prediction")]
    outputs = postprocessing.apply_side_chain_corrections(
        model, postprocessing.apply_temperatures(outputs, temperatures), preprocessed.corrected, secondary_ppm
    )
    return outputs, probabilities, notes


def _compute_dynamics_annotations(
    prediction: Prediction, sequence: str, torsions: Torsions
) -> dict[str, AnnotationValues]:
    """Return the annotations that describe flexibility and transient structure."""
    propensities = estimate_propensities(prediction.secondary_shifts, prediction.s2)
    populations, errors = estimate_populations(propensities, sequence, torsions, prediction.s2)
    is_flexible = np.zeros(len(sequence), bool)
    for start, stop in prediction.flexible_stretches:
        is_flexible[start:stop] = prediction.from_shifts[start:stop]
    return {
        "propensity": propensities.net_propensity,
        "propensity_error": propensities.error,
        "populations": populations,
        "population_errors": errors,
        "order_score": compute_order_scores(prediction.secondary_shifts),
        "flexible": is_flexible,
    }


def predict_fusion(
    preprocessed: PreprocessedShifts, sequence_features: SequenceFeatures, options: Options, model: ModelWeights
) -> Prediction:
    outputs, probabilities, notes = _infer_outputs(preprocessed, sequence_features, model)
    prediction = build_prediction(preprocessed, "fusion", probabilities, _collect_notes(preprocessed) + notes)
    # The eight states keep their proportions within each of the three.
    p_dssp8 = fusion_network.apply_softmax(outputs.dssp_logits)
    p_dssp8 *= (probabilities / (p_dssp8 @ DSSP_TO_STATE_MATRIX)) @ DSSP_TO_STATE_MATRIX.T
    weights = fusion_network.apply_softmax(outputs.torsion_logits)
    head_annotations = postprocessing.extract_annotations(outputs, preprocessed.corrected)
    del outputs  # frees 1 kB per residue
    torsions = Torsions.from_weights(weights, load_mixture_components(model), prediction.from_shifts, prediction.s2)
    torsions = torsions.mask_d_residues(preprocessed.table.is_d_residue)
    return replace(prediction, torsions=torsions).annotated(
        **_compute_dynamics_annotations(prediction, preprocessed.parent_sequence, torsions),
        p_dssp8=p_dssp8,
        turn=classify_beta_turns(torsions, probabilities, p_dssp8),
        **head_annotations,
    )
