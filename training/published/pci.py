"""Trains the three classifiers of PCI-SS, and searches for their architectures."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shiftfold.core.data.errors import InputError
from shiftfold.core.data.prediction import STATES
from shiftfold.core.data.table import Floats, Ints
from shiftfold.core.methods.pci.method import CASCADE, CONSENSUS, SEQUENCE, Classifier, build_consensus_inputs
from shiftfold.training.corpus.records import NO_LABEL, Record, load_records
from shiftfold.training.published.cascades import Architecture, identify_cascades
from shiftfold.training.published.genetic import evolve_architecture

MAX_PATHS = 500
SEARCH_PATHS, SEARCH_CHAINS, SEARCH_FOLDS = 85, 180, 3
_SHARPNESSES = np.arange(0.5, 2.5, 0.05).tolist()  # candidates for a maximum-likelihood grid search
# For helix, strand and coil: the result of `search_architectures` on the project's corpus with seed 0.
ARCHITECTURES = {
    SEQUENCE: [Architecture(11, 10, 2, 80), Architecture(8, 6, 2, 35), Architecture(6, 9, 5, 75)],
    CASCADE: [Architecture(4, 6, 3, 5), Architecture(2, 8, 5, 30), Architecture(12, 1, 5, 25)],
}


def get_profile(record: Record) -> Floats:
    if record.pssm is None:
        raise InputError("bad_record", "has no pssm, which pci requires; use a set with profiles", record.id)
    return record.pssm


def get_psipred_probabilities(record: Record) -> Floats:
    scores = np.array([record.baseline_predictions["psipred"][name] for name in ("p_helix", "p_strand", "p_coil")]).T
    return np.asarray(scores / scores.sum(axis=1, keepdims=True))


def train_pci(
    data_directory: Path, seed: int, log: Callable[[str], None], search: bool = False
) -> dict[str, NDArray[Any]]:
    records = load_records(data_directory, "profiles_train")
    architectures = search_architectures(records, seed, log) if search else ARCHITECTURES
    labels, rng = [record.state_labels for record in records], np.random.default_rng(seed)
    sequence_classifier, outputs = fit_classifier(
        [get_profile(record) for record in records], labels, architectures[SEQUENCE], MAX_PATHS, rng
    )
    consensus_inputs = [
        build_consensus_inputs(chain_outputs, get_psipred_probabilities(record))
        for chain_outputs, record in zip(outputs, records, strict=True)
    ]
    tables: dict[str, NDArray[Any]] = {}
    for stage, classifier in (
        (SEQUENCE, sequence_classifier),
        (CASCADE, fit_classifier(outputs, labels, architectures[CASCADE], MAX_PATHS, rng)[0]),
        (CONSENSUS, fit_classifier(consensus_inputs, labels, architectures[CASCADE], MAX_PATHS, rng)[0]),
    ):
        log(f"{stage}: {', '.join(str(len(model.filters)) for model in classifier.models)} paths")
        tables |= classifier.to_tables(stage)
    return tables


def fit_classifier(
    inputs: Sequence[Floats],
    labels: Sequence[Ints],
    architectures: Sequence[Architecture],
    max_paths: int,
    rng: np.random.Generator,
) -> tuple[Classifier, list[Floats]]:
    """Return a classifier fitted to `inputs` and `labels`, and its raw outputs for each chain."""
    models = [
        identify_cascades(*_concatenate_signals(inputs, labels, state, architecture), architecture, max_paths, rng)
        for state, architecture in enumerate(architectures)
    ]
    outputs = [np.stack([model.compute_response(chain) for model in models], axis=1) for chain in inputs]
    true_states = np.concatenate(labels)
    is_labelled = true_states != NO_LABEL
    raw_outputs = np.concatenate(outputs)[is_labelled]
    is_true_state = true_states[is_labelled, None] == np.arange(len(STATES))
    variances = ((raw_outputs - np.where(is_true_state, 1, -1)) ** 2).mean(axis=0)
    candidates = [Classifier(models, variances, sharpness) for sharpness in _SHARPNESSES]

    def compute_log_likelihood(candidate: Classifier) -> float:
        return float(np.log(candidate.classify_outputs(raw_outputs).probabilities[is_true_state]).sum())

    return max(candidates, key=compute_log_likelihood), outputs


def search_architectures(
    records: Sequence[Record], seed: int, log: Callable[[str], None]
) -> dict[str, list[Architecture]]:
    """Return the architectures with the best cross-validation score on a random sample of `records`."""
    rng = np.random.default_rng(seed)
    sampled_records = [records[i] for i in rng.permutation(len(records))[:SEARCH_CHAINS]]
    inputs, labels = (
        [get_profile(record) for record in sampled_records],
        [record.state_labels for record in sampled_records],
    )
    architectures_by_stage: dict[str, list[Architecture]] = {SEQUENCE: [], CASCADE: []}
    for stage, architectures in architectures_by_stage.items():
        for state, letter in enumerate(STATES):
            fitness = partial(_cross_validate_matthews, inputs, labels, state, seed)
            architectures.append(evolve_architecture(fitness, rng))
            log(f"{stage}, {letter}: {architectures[-1]}, Matthews correlation {fitness(architectures[-1]):.3f}")
        _, inputs = fit_classifier(inputs, labels, architectures, SEARCH_PATHS, rng)
    return architectures_by_stage


def _cross_validate_matthews(
    inputs: list[Floats], labels: list[Ints], state: int, seed: int, architecture: Architecture
) -> float:
    """Return the Matthews correlation of the binary model for `state`, averaged over the folds."""
    rng, scores = np.random.default_rng(seed), []
    folds = [
        _concatenate_signals(inputs[fold_index::SEARCH_FOLDS], labels[fold_index::SEARCH_FOLDS], state, architecture)
        for fold_index in range(SEARCH_FOLDS)
    ]
    for fold_index, (signal, target) in enumerate(folds):
        other_signals, other_targets = zip(*folds[:fold_index], *folds[fold_index + 1 :], strict=True)
        model = identify_cascades(
            np.concatenate(other_signals), np.concatenate(other_targets), architecture, SEARCH_PATHS, rng
        )
        is_labelled = np.isfinite(target)
        is_predicted = model.compute_response(signal)[is_labelled] > 0
        scores.append(np.corrcoef(is_predicted, target[is_labelled])[0, 1] if is_predicted.std() else 0)
    return float(np.mean(scores))


def _concatenate_signals(
    inputs: Sequence[Floats], labels: Sequence[Ints], state: int, architecture: Architecture
) -> tuple[Floats, Floats]:
    """Return the zero-padded concatenation of `inputs`, and a target of 1 for `state` and -1 for other states."""
    padding_length = max(architecture.lag, architecture.anticipation)
    zeros, unlabelled = np.zeros((padding_length, inputs[0].shape[1])), np.full(padding_length, NO_LABEL)
    signal = np.concatenate([chunk for chain in inputs for chunk in (chain, zeros)])
    true_states = np.concatenate([chunk for chain in labels for chunk in (chain, unlabelled)])
    return signal, np.select([true_states == NO_LABEL, true_states == state], [np.nan, 1], -1)
