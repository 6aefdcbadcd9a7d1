"""The segments of a model that the shifts contradict, and the verdict that the worst of them allows.

The thresholds were chosen on `valid` and `train_torsions`; `shiftfold evaluate --report ranking` measures the outcome.
"""

from typing import NamedTuple

import numpy as np

from shiftfold.core.analysis.ramachandran import is_helical
from shiftfold.core.analysis.ranking.verdict import Assessment, Verdict
from shiftfold.core.data.prediction import COIL, HELIX, Prediction
from shiftfold.core.data.table import Bools, Floats, find_runs

LOW_PLDDT = 70.0  # AlphaFold's threshold for a confident backbone

_UNSCORED_CREDIT = 0.5  # the evidence assumed for an unscored residue, so that a gap ends a segment
_SEGMENT_EVIDENCE = 6.0  # the least total of negative evidence that makes a segment
_MAX_BRIDGE = 5  # the longest run without negative evidence inside a segment
_DOUBTFUL_EVIDENCE = -10.0  # a segment's sum; about three residues with excluded angles
_DOUBTFUL_STATE_EVIDENCE = -8.0  # the sum over those of its residues that are called helix or strand
_FAILING_EVIDENCE = -20.0

_MIN_UNSUPPORTED_HELIX_LENGTH = 7  # residues; NMR models have shorter helical runs in flexible regions by chance
_MAX_UNSUPPORTED_HELIX_PROBABILITY = 0.05
_UNSUPPORTED_HELIX_EVIDENCE = -1.5  # per residue, so that the shortest such helix reaches _DOUBTFUL_EVIDENCE

_MIN_DEVIATING_LENGTH = 4  # residues
_MIN_DEVIATION_DEGREES = 100.0  # root mean square over phi and psi
_MIN_DEVIATING_S2 = 0.7
_MIN_DEVIATING_SHIFT_COUNT = 4  # per residue; with fewer, true loops often deviate as much


class Misfit(NamedTuple):
    """A contradicted segment, from position `start` up to but excluding `stop`."""

    start: int
    stop: int
    evidence: float  # the sum over its residues; lower is worse


def find_misfits(evidence: Floats) -> tuple[Misfit, ...]:
    """Return the disjoint minimum-sum segments of `evidence`, the worst first, by repeated search of the remainder."""
    negative_evidence = -np.where(np.isnan(evidence), _UNSCORED_CREDIT, evidence)
    cumulative_sums = np.concatenate([[0.0], np.cumsum(negative_evidence)])
    misfits = []
    is_searchable = np.ones(len(evidence), dtype=bool)
    for start, stop in find_runs(negative_evidence <= 0):
        if stop - start > _MAX_BRIDGE:
            is_searchable[start:stop] = False
    pending_ranges = find_runs(is_searchable)
    while pending_ranges:
        first, last = pending_ranges.pop()
        range_sums = cumulative_sums[first : last + 1]
        gains = range_sums - np.minimum.accumulate(range_sums)
        end = int(gains.argmax())
        if gains[end] < _SEGMENT_EVIDENCE:
            continue
        start, stop = first + int(range_sums[:end].argmin()), first + end
        misfits.append(Misfit(start, stop, float(np.nansum(evidence[start:stop]))))
        pending_ranges += [(first, start), (stop, last)]
    return tuple(sorted(misfits, key=lambda misfit: misfit.evidence))


def find_deviating_ranges(prediction: Prediction, angle_errors: Floats, plddt: Floats | None) -> list[tuple[int, int]]:
    """Return the (start, stop) runs of rigid, well-assigned residues whose `angle_errors`, in degrees, are all large.

    A loop's predicted distributions are broad, so its residues give little evidence each even if all are flipped.
    This weaker test is not applied where `plddt` is low.
    """
    is_well_assigned = np.isfinite(prediction.corrected.ppm).sum(axis=1) >= _MIN_DEVIATING_SHIFT_COUNT
    is_deviating = is_well_assigned & (prediction.s2 >= _MIN_DEVIATING_S2) & (angle_errors > _MIN_DEVIATION_DEGREES)
    if plddt is not None:
        is_deviating &= ~(plddt < LOW_PLDDT)
    return _find_long_runs(is_deviating, _MIN_DEVIATING_LENGTH)


def add_unsupported_helices(prediction: Prediction, evidence: Floats, angles: Floats, plddt: Floats | None) -> Floats:
    """Return `evidence` with values at the flexible residues where the model has a helix that the shifts exclude.

    A flexible residue has no single pair of angles to score, but its shifts do exclude a fully formed helix. Where
    `plddt` is low, the model does not assert a structure either.
    """
    is_excluded = prediction.from_shifts & (prediction.probabilities[:, HELIX] < _MAX_UNSUPPORTED_HELIX_PROBABILITY)
    if plddt is not None:
        is_excluded &= plddt >= LOW_PLDDT
    extended_evidence = evidence.copy()
    for start, stop in _find_long_runs(is_excluded & is_helical(angles), _MIN_UNSUPPORTED_HELIX_LENGTH):
        extended_evidence[start:stop] = np.nan_to_num(evidence[start:stop], nan=_UNSUPPORTED_HELIX_EVIDENCE)
    return extended_evidence


def assess_segments(
    prediction: Prediction, evidence: Floats, deviating_ranges: list[tuple[int, int]]
) -> tuple[Assessment, tuple[Misfit, ...]]:
    """Return the assessment by the worst segment, and every contradicted segment, the worst first."""
    segments = list(find_misfits(evidence))
    state_evidence = np.where(prediction.probabilities.argmax(axis=1) == COIL, 0, np.nan_to_num(evidence))
    decisive_segments = {
        segment
        for segment in segments
        if segment.evidence <= _DOUBTFUL_EVIDENCE
        or state_evidence[segment.start : segment.stop].sum() <= _DOUBTFUL_STATE_EVIDENCE
    }
    for start, stop in deviating_ranges:
        overlapping_segments = [segment for segment in segments if segment.start < stop and start < segment.stop]
        if not overlapping_segments:
            overlapping_segments = [Misfit(start, stop, float(np.nansum(evidence[start:stop])))]
            segments += overlapping_segments
        decisive_segments.update(overlapping_segments)
    segments.sort(key=lambda segment: segment.evidence)
    if not decisive_segments:
        return Assessment("worst_segment", "fits"), tuple(segments)
    verdict: Verdict = "does not fit" if segments[0].evidence <= _FAILING_EVIDENCE else "doubtful"
    residue_ranges = tuple((segment.start, segment.stop) for segment in segments if segment in decisive_segments)
    return Assessment("worst_segment", verdict, "the shifts contradict the model", residue_ranges), tuple(segments)


def _find_long_runs(mask: Bools, min_length: int) -> list[tuple[int, int]]:
    return [(start, stop) for start, stop in find_runs(mask) if stop - start >= min_length]
