"""Reports on three-state accuracy: with all shifts, subsets of nuclei, half the residues, and sequence features."""

from collections.abc import Iterator, Sequence

import numpy as np

from shiftfold import predict
from shiftfold.core.data.errors import InputError
from shiftfold.core.data.prediction import STATES, Prediction
from shiftfold.core.data.table import Ints
from shiftfold.core.methods import SequenceFeatures
from shiftfold.sequence_features import load_sequence_features
from shiftfold.training.corpus.records import NO_LABEL, encode_eight_states, encode_three_states
from shiftfold.training.evaluation import metrics
from shiftfold.training.evaluation.context import (
    NUCLEUS_SUBSETS,
    EvaluationContext,
    compute_pooled_calibration_error,
    compute_pooled_q3,
    get_baseline_probabilities,
    keep_nuclei,
    pool_residues,
    remove_half_of_shifts,
)
from shiftfold.training.evaluation.tables import Cell, Table


def evaluate_accuracy(context: EvaluationContext) -> Iterator[Table]:
    letters_by_method: dict[str, list[str]] = {
        context.options.method: [prediction.ss for prediction in context.default_predictions]
    }
    for baseline_method, documents in context.get_baseline_predictions(context.scored_records).items():
        letters_by_method[baseline_method] = [chain["ss"].replace("?", "C") for chain in documents]
    overall: list[list[Cell]] = []
    by_state: list[list[Cell]] = []
    for name, strings in letters_by_method.items():
        predicted_states = list(map(encode_three_states, strings))
        chains = list(map(metrics.compute_confusion_matrix, context.true_states, predicted_states, strict=True))
        counts = np.sum(chains, axis=0)
        mean, low, high = metrics.bootstrap_mean([metrics.compute_q3(chain) for chain in chains])
        per_chain = f"{mean:.1f} ({low:.1f} to {high:.1f})"
        overall.append(
            [
                name,
                metrics.compute_q3(counts),
                per_chain,
                metrics.compute_sov(context.true_states, predicted_states),
                metrics.compute_bad_score(counts),
            ]
        )
        correlations = [f"{value:.3f}" for value in metrics.compute_matthews(counts)]
        by_state.append([name, *metrics.compute_recalls(counts), *metrics.compute_precisions(counts), *correlations])
    title = f"Three states on {context.set_name}: {len(chains)} chains, {counts.sum():,} residues"
    yield Table(title, ["Method", "Q3", "Q3 per chain (95%)", "SOV", "BAD per 10,000"], overall)
    header = [f"{measure} {state}" for measure in ("Accuracy", "Reliability", "Matthews") for state in STATES]
    yield Table("By state", ["Method", *header], by_state)

    true_states, probabilities = pool_residues(context.true_states, context.default_predictions)
    confidence_rows: list[list[Cell]] = [
        ["mean confidence", 100 * probabilities.max(axis=1).mean()],
        ["calibration error", compute_pooled_calibration_error(context.true_states, context.default_predictions)],
    ]
    if eight_states := [
        prediction.p_dssp8.argmax(axis=1)
        for prediction in context.default_predictions
        if prediction.p_dssp8 is not None
    ]:
        is_correct = np.concatenate(
            [encode_eight_states(record.dssp) for record in context.scored_records]
        ) == np.concatenate(eight_states)
        confidence_rows.append(["Q8", 100 * is_correct[np.concatenate(context.true_states) != NO_LABEL].mean()])
    yield Table(
        f"Confidence of {context.options.method}, over {len(true_states):,} residues",
        ["Measure", "Points"],
        confidence_rows,
    )


def _find_chains_with_nuclei(context: EvaluationContext, nuclei: tuple[str, ...]) -> list[int]:
    """Return the indices of the chains that have any of `nuclei`, or of all chains if `nuclei` is empty."""
    if not nuclei:
        return list(range(len(context.shift_tables)))
    return [
        index for index, table in enumerate(context.shift_tables) if np.isfinite(keep_nuclei(table, nuclei).ppm).any()
    ]


def _predict_with_nuclei(
    context: EvaluationContext, nuclei: tuple[str, ...], sequence_features: Sequence[SequenceFeatures | None]
) -> tuple[list[Ints], Sequence[Prediction]]:
    """Return the true states and the predictions from `nuclei`. Both are empty if the method requires other nuclei."""
    chains = _find_chains_with_nuclei(context, nuclei)
    try:
        predictions = [
            predict(
                keep_nuclei(context.shift_tables[index], nuclei), context.options, knowledge=sequence_features[index]
            )
            for index in chains
        ]
    except InputError as error:
        if error.code != "no_shifts":
            raise
        return [], []
    return [context.true_states[index] for index in chains], predictions


def evaluate_sparse_shifts(context: EvaluationContext) -> Iterator[Table]:
    no_features = [None] * len(context.shift_tables)
    rows: list[list[Cell]] = []
    for name, nuclei in NUCLEUS_SUBSETS.items():
        true_states, predictions = _predict_with_nuclei(context, nuclei, no_features)
        if predictions:
            rows.append(
                [
                    name,
                    len(true_states),
                    compute_pooled_q3(true_states, predictions),
                    compute_pooled_calibration_error(true_states, predictions),
                ]
            )
    yield Table(f"With nuclei withheld, on {context.set_name}", ["Shifts", "Chains", "Q3", "Calibration error"], rows)


def evaluate_sequence_features(context: EvaluationContext) -> Iterator[Table]:
    """Yield the Q3 gain from --language-model, if it is set, and from the stored single-sequence PSIPRED."""
    sources = {"nothing": [SequenceFeatures()] * len(context.shift_tables)}
    if documents := context.get_baseline_predictions(context.scored_records).get("PSIPRED, single"):
        sources["PSIPRED, single"] = [
            SequenceFeatures(psipred=get_baseline_probabilities(document)) for document in documents
        ]
    if context.options.language_model or context.options.language_model_path:
        sources["language model"] = [load_sequence_features(table, context.options) for table in context.shift_tables]
    rows: list[list[Cell]] = []
    for name, nuclei in NUCLEUS_SUBSETS.items():
        scores = []
        for sequence_features in sources.values():
            true_states, predictions = _predict_with_nuclei(context, nuclei, sequence_features)
            if predictions:
                scores.append(f"{compute_pooled_q3(true_states, predictions):.2f}")
        if scores:
            rows.append([name, *scores])
    yield Table(f"Q3 with sequence knowledge, on {context.set_name}", ["Shifts", *sources], rows)


def evaluate_half_assigned(context: EvaluationContext) -> Iterator[Table]:
    rng = np.random.default_rng(0)
    predictions = context.predict_tables(remove_half_of_shifts(table, rng) for table in context.shift_tables)
    rows: list[list[Cell]] = []
    for from_shifts in (True, False):
        true_states = [
            np.where(prediction.from_shifts == from_shifts, true_states, NO_LABEL)
            for true_states, prediction in zip(context.true_states, predictions, strict=True)
        ]
        confidence = pool_residues(true_states, predictions)[1].max(axis=1)
        if not len(confidence):
            continue
        scores = [
            compute_pooled_q3(true_states, predictions),
            100 * confidence.mean(),
            compute_pooled_calibration_error(true_states, predictions),
        ]
        rows.append([str(from_shifts).lower(), len(confidence), *scores])
    title = f"With half the residues' shifts removed in runs of 3 to 20, on {context.set_name}"
    yield Table(title, ["from_shifts", "Residues", "Q3", "Mean confidence", "Calibration error"], rows)
