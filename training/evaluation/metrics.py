"""Measures of secondary-structure accuracy. States are indices into STATES; residues with no label are not counted."""

from collections.abc import Sequence

import numpy as np

from shiftfold.core.data.prediction import HELIX, STATES, STRAND
from shiftfold.core.data.table import Bools, Floats, Ints, find_runs
from shiftfold.training.corpus.records import NO_LABEL

_CONFIDENCE_BINS = 10
_RESAMPLINGS = 2000
_INTERVAL_PERCENTILES = (2.5, 97.5)


def compute_confusion_matrix(true_states: Ints, predicted_states: Ints) -> Ints:
    """Return the residue counts by (true state, predicted state)."""
    is_labelled = true_states != NO_LABEL
    counts = np.zeros((len(STATES), len(STATES)), dtype=np.int64)
    np.add.at(counts, (true_states[is_labelled], predicted_states[is_labelled]), 1)
    return counts


def compute_q3(counts: Ints) -> float:
    """Return the percentage of residues whose state is predicted correctly."""
    return float(100 * np.trace(counts) / counts.sum())


def compute_bad_score(counts: Ints) -> float:
    """Return the number of helix-strand confusions per 10,000 residues."""
    return float(1e4 * (counts[HELIX, STRAND] + counts[STRAND, HELIX]) / counts.sum())


def compute_recalls(counts: Ints) -> Floats:
    """Return the recall of each state, in per cent."""
    return np.asarray(100 * counts.diagonal() / counts.sum(axis=1).clip(1))


def compute_precisions(counts: Ints) -> Floats:
    """Return the precision of each state, in per cent."""
    return compute_recalls(counts.T)


def compute_matthews(counts: Ints) -> Floats:
    """Return the Matthews correlation coefficient of each state against the other two."""
    total, true_counts, predicted_counts = float(counts.sum()), counts.sum(axis=1), counts.sum(axis=0)
    denominator = np.sqrt(true_counts * (total - true_counts) * predicted_counts * (total - predicted_counts))
    return np.asarray((counts.diagonal() * total - true_counts * predicted_counts) / denominator.clip(1))


def compute_sov(true_by_chain: Sequence[Ints], predicted_by_chain: Sequence[Ints]) -> float:
    """Return the segment overlap, pooled over chains (Zemla et al. 1999). An unlabelled residue ends a segment."""
    score = weight = 0.0
    for true_states, predicted_states in zip(true_by_chain, predicted_by_chain, strict=True):
        for state in range(len(STATES)):
            predicted_segments = find_runs((predicted_states == state) & (true_states != NO_LABEL))
            for start, stop in find_runs(true_states == state):
                overlapping_segments = [
                    (first, last) for first, last in predicted_segments if first < stop and start < last
                ]
                length = stop - start
                weight += length * max(len(overlapping_segments), 1)
                for first, last in overlapping_segments:
                    overlap = min(stop, last) - max(start, first)
                    extent = max(stop, last) - min(start, first)
                    allowance = min(extent - overlap, overlap, length // 2, (last - first) // 2)
                    score += (overlap + allowance) / extent * length
    return 100 * score / weight


def compute_calibration_error(confidence: Floats, is_correct: Bools) -> float:
    """Return the expected calibration error in percentage points, over ten confidence bins of equal width."""
    bins = (confidence * _CONFIDENCE_BINS).astype(int).clip(0, _CONFIDENCE_BINS - 1)
    overconfidence = confidence - is_correct.astype(np.float64)
    gaps = np.abs(np.bincount(bins, overconfidence))
    return float(100 * gaps.sum() / len(bins))


def bootstrap_mean(values: Sequence[float]) -> tuple[float, float, float]:
    """Return the mean of `values` and the limits of its 95% interval, from a seeded percentile bootstrap."""
    means = np.random.default_rng(0).choice(values, (_RESAMPLINGS, len(values))).mean(axis=1)
    low, high = np.percentile(means, _INTERVAL_PERCENTILES)
    return float(np.mean(values)), float(low), float(high)
