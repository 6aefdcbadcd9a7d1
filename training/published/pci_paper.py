"""Reproduces the measurements of the PCI-SS paper with the bundled models, on `profiles_test`."""

from collections import defaultdict
from pathlib import Path

import numpy as np

from shiftfold.core.data.table import Floats
from shiftfold.core.inference.model_weights import ModelWeights
from shiftfold.core.methods import SequenceFeatures
from shiftfold.core.methods.pci.method import CASCADE, CONSENSUS, apply_bad_rule, classify_stages, load_classifier
from shiftfold.training.corpus.records import Record, load_records
from shiftfold.training.evaluation import metrics
from shiftfold.training.evaluation.tables import Cell, Table
from shiftfold.training.published.pci import get_profile, get_psipred_probabilities
from shiftfold.training.published.significance import run_paired_t_test

PSIPRED, UNWEIGHTED = "PSIPRED", "consensus, coil not favoured"


def reproduce_tables(data_directory: Path) -> list[Table]:
    records, predictions = load_records(data_directory, "profiles_test"), defaultdict(list)
    for record in records:
        for name, probabilities in _run_classifiers(record).items():
            predictions[name].append(probabilities.argmax(axis=1))
    true_states = [record.state_labels for record in records]
    confusions = {
        name: list(map(metrics.compute_confusion_matrix, true_states, predicted_states, strict=True))
        for name, predicted_states in predictions.items()
    }

    accuracy_rows: list[list[Cell]] = []
    for name, predicted_states in predictions.items():
        pooled = np.sum(confusions[name], axis=0)
        correlations = [f"{value:.3f}" for value in metrics.compute_matthews(pooled)]
        accuracy_rows.append(
            [
                name,
                metrics.compute_q3(pooled),
                metrics.compute_sov(true_states, predicted_states),
                metrics.compute_bad_score(pooled),
                *correlations,
            ]
        )
    test_rows: list[list[Cell]] = []
    for name in (CONSENSUS, UNWEIGHTED):
        for score_name, compute_score in (("Q3", metrics.compute_q3), ("BAD", metrics.compute_bad_score)):
            method_scores, psipred_scores = (
                [compute_score(chain) for chain in confusions[method]] for method in (name, PSIPRED)
            )
            t_statistic, p_value = run_paired_t_test(method_scores, psipred_scores)
            test_rows.append(
                [
                    name,
                    score_name,
                    float(np.mean(method_scores)),
                    float(np.mean(psipred_scores)),
                    t_statistic,
                    f"{p_value:.2g}",
                ]
            )
    header = ("Classifier", "Q3", "SOV", "BAD per 10,000", "MCC H", "MCC E", "MCC C")
    return [
        Table(f"PCI-SS on {len(records)} chains, residues pooled", header, accuracy_rows),
        Table("Paired t-tests on the chains' scores", ("Classifier", "Score", "Mean", PSIPRED, "t", "p"), test_rows),
    ]


def _run_classifiers(record: Record) -> dict[str, Floats]:
    psipred_probabilities = get_psipred_probabilities(record)
    predictions, blosum_predictions = (
        classify_stages(ModelWeights.from_directory(), record.sequence, SequenceFeatures(rows, psipred_probabilities))
        for rows in (get_profile(record), None)
    )
    return {stage: prediction.probabilities for stage, prediction in predictions.items()} | {
        UNWEIGHTED: load_classifier(ModelWeights.from_directory(), CONSENSUS)
        .classify_outputs(predictions[CONSENSUS].outputs)
        .probabilities,
        "BAD-score rule": apply_bad_rule(psipred_probabilities, predictions[CONSENSUS].probabilities),
        PSIPRED: psipred_probabilities,
        **{f"{stage}, on BLOSUM62 rows": blosum_predictions[stage].probabilities for stage in (CASCADE, CONSENSUS)},
    }
