"""PCI-SS: parallel cascades over a PSI-BLAST profile (Green, Korenberg and Aboul-Magd, BMC Bioinformatics, 2009)."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from shiftfold.core.data.errors import InputError
from shiftfold.core.data.messages import render_message
from shiftfold.core.data.options import Options
from shiftfold.core.data.prediction import COIL, STATES, Prediction
from shiftfold.core.data.table import Floats, Note
from shiftfold.core.geometry.blosum import get_substitution_rows
from shiftfold.core.inference.model_weights import ModelWeights
from shiftfold.core.methods import SequenceFeatures
from shiftfold.core.methods.base import build_prediction
from shiftfold.core.methods.pci.cascades import Cascades
from shiftfold.core.preprocessing.pipeline import PreprocessedShifts

SEQUENCE, CASCADE, CONSENSUS = STAGES = ("sequence-to-structure", "cascade", "consensus")
# Not in the paper: a larger variance for coil trades the consensus's Q3 gain for fewer helix-strand confusions.
CONSENSUS_VARIANCE_FACTORS = np.array([1, 1, 1.4])
NO_PROFILE = Note(
    "no_profile",
    render_message(
        t"no profile, so BLOSUM62 rows are used, which is far less accurate; "
        t"give {'pssm':option} or {'blast_db':option}"
    ),
)


class Classification(NamedTuple):
    """One classifier's result. Arrays are (residue, 3): helix, strand, coil."""

    outputs: Floats  # of the binary models, whose targets are 1 for their state and -1 for the others
    distances: Floats  # the MSE-test scores; the smallest determines the state
    probabilities: Floats

    @property
    def ss(self) -> str:
        return "".join(STATES[state] for state in self.distances.argmin(axis=1))

    @property
    def confidence(self) -> Floats:
        """(d2 - d1) / (d2 + d1) for the two smallest distances: 0 for a tie, 1 for a perfect fit."""
        nearest, second, _ = np.sort(self.distances).T
        return np.asarray((second - nearest) / (second + nearest))


class Classifier(NamedTuple):
    """Three binary models and the MSE test between them."""

    models: list[Cascades]
    variances: Floats  # each model's mean squared error in training
    sharpness: float  # the probabilities are the softmax of -sharpness * sqrt(distance)

    def classify_inputs(self, inputs: Floats) -> Classification:
        return self.classify_outputs(np.stack([model.compute_response(inputs) for model in self.models], axis=1))

    def classify_outputs(self, outputs: Floats) -> Classification:
        distances = (outputs - 1) ** 2 / self.variances
        roots = np.sqrt(distances)
        weights = np.exp(self.sharpness * (roots.min(axis=1, keepdims=True) - roots))
        return Classification(outputs, distances, weights / weights.sum(axis=1, keepdims=True))

    def to_tables(self, stage: str) -> dict[str, NDArray[Any]]:
        tables = {f"{stage}.variances": self.variances, f"{stage}.sharpness": np.array(self.sharpness)}
        for state, model in zip(STATES, self.models, strict=True):
            for name, array in model._asdict().items():
                tables[f"{stage}.{state}.{name}"] = array
        return tables

    @classmethod
    def from_tables(cls, tables: Mapping[str, NDArray[Any]], stage: str) -> Classifier:
        models = [Cascades(*(tables[f"{stage}.{state}.{name}"] for name in Cascades._fields)) for state in STATES]
        return cls(models, tables[f"{stage}.variances"], float(tables[f"{stage}.sharpness"]))


@cache
def load_classifier(model: ModelWeights, stage: str) -> Classifier:
    return Classifier.from_tables(model.load_tables("pci"), stage)


def build_consensus_inputs(outputs: Floats, psipred: Floats) -> Floats:
    """Return the three raw `outputs` and 1 - `psipred`, as (residue, 6)."""
    return np.hstack([outputs, 1 - psipred])


def classify_stages(
    model: ModelWeights, sequence: str, sequence_features: SequenceFeatures
) -> dict[str, Classification]:
    """Return each stage's classification, by its name in STAGES. The consensus requires PSIPRED's prediction."""
    profile = get_substitution_rows(sequence) if sequence_features.profile is None else sequence_features.profile
    sequence_result = load_classifier(model, SEQUENCE).classify_inputs(profile)
    results = {
        SEQUENCE: sequence_result,
        CASCADE: load_classifier(model, CASCADE).classify_inputs(sequence_result.outputs),
    }
    if sequence_features.psipred is not None:
        fitted_classifier = load_classifier(model, CONSENSUS)
        consensus = fitted_classifier._replace(variances=fitted_classifier.variances * CONSENSUS_VARIANCE_FACTORS)
        results[CONSENSUS] = consensus.classify_inputs(
            build_consensus_inputs(sequence_result.outputs, sequence_features.psipred)
        )
    return results


def predict_from_profile(model: ModelWeights, profile: Floats) -> Floats:
    """Return the cascade stage's (residue, 3) probabilities."""
    return classify_stages(model, "", SequenceFeatures(profile))[CASCADE].probabilities


def apply_bad_rule(psipred: Floats, consensus: Floats) -> Floats:
    """Return `psipred`, replaced by `consensus` where one predicts helix and the other strand."""
    psipred_states, consensus_states = psipred.argmax(axis=1), consensus.argmax(axis=1)
    is_opposed = (psipred_states != consensus_states) & (psipred_states != COIL) & (consensus_states != COIL)
    return np.where(is_opposed[:, None], consensus, psipred)


def predict_pci(
    preprocessed: PreprocessedShifts, sequence_features: SequenceFeatures, options: Options, model: ModelWeights
) -> Prediction:
    *_, final_result = classify_stages(model, preprocessed.table.sequence, sequence_features).values()
    probabilities = final_result.probabilities
    if options.bad_rule:
        if sequence_features.psipred is None:
            raise InputError(
                "bad_option", t"{'bad_rule':option} modifies PSIPRED's prediction; give it with {'psipred':option}"
            )
        probabilities = apply_bad_rule(sequence_features.psipred, probabilities)
    notes = [Note("sequence_only", "this method reads no shifts: the states rest on the sequence alone")]
    if sequence_features.profile is None:
        notes.append(NO_PROFILE)
    return replace(build_prediction(preprocessed, "pci", probabilities, notes), uses_shifts=False)
