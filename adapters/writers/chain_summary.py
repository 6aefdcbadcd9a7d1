"""Summary statistics of a chain. Calls from the sequence alone are reported separately from those from shifts."""

from collections.abc import Sequence

import numpy as np

from shiftfold.core.data.prediction import STATES, Prediction, Segment
from shiftfold.core.data.table import Bools, ShiftTable, find_runs

SEQUENCE_ALONE = "from the sequence alone"
_MIN_SEGMENT_LENGTHS = {"H": 3, "E": 2}  # residues: DSSP's shortest helix and ladder


def find_counted_residues(prediction: Prediction) -> Bools:
    """Return the residues that fractions are computed over: those called from shifts, or all if there is none."""
    return prediction.from_shifts if prediction.from_shifts.any() else np.ones(len(prediction.table), bool)


def compute_state_fraction(prediction: Prediction, state: str) -> float:
    return float((prediction.annotations["ss"][find_counted_residues(prediction)] == state).mean())


def compute_mean_confidence(prediction: Prediction) -> float:
    return float(prediction.confidence[find_counted_residues(prediction)].mean())


def find_disordered_residues(prediction: Prediction) -> Bools:
    """Return the flexible residues of a disordered chain. Summaries give their populations in place of their calls."""
    is_disordered = np.zeros(len(prediction.table), dtype=bool)
    if is_described_by_populations(prediction):
        for start, stop in prediction.flexible_stretches:
            is_disordered[start:stop] = True
    return is_disordered


def is_described_by_populations(prediction: Prediction) -> bool:
    """Return whether the chain is disordered and its method gives populations, so that call counts would mislead."""
    return prediction.disordered and prediction.propensity is not None


def find_segments(prediction: Prediction, *, from_shifts: bool) -> list[Segment]:
    """Return the parts of helices and strands that are called from shifts, or the parts that are not.

    Runs too short to be a helix or strand, and calls at disordered residues, are omitted.
    """
    state_indices = prediction.probabilities.argmax(axis=1)
    is_selected = (prediction.from_shifts == from_shifts) & ~find_disordered_residues(prediction)
    listed_segments = [
        Segment(state, start, stop)
        for state, min_length in _MIN_SEGMENT_LENGTHS.items()
        for start, stop in find_runs(is_selected & (state_indices == STATES.index(state)))
        if stop - start >= min_length
    ]
    return sorted(listed_segments, key=lambda segment: segment.start)


def format_residue(table: ShiftTable, position: int) -> str:
    return table.sequence[position] + table.residue_ids[position]


def format_residue_range(table: ShiftTable, start: int, stop: int) -> str:
    """Format as I23-E34, or I23 for one residue."""
    first, last = format_residue(table, start), format_residue(table, stop - 1)
    return first if stop - start == 1 else f"{first}-{last}"


def list_sequence_only_ranges(prediction: Prediction) -> list[str]:
    """Return the residue ranges that are called from the sequence alone."""
    return [format_residue_range(prediction.table, *run) for run in find_runs(~prediction.from_shifts)]


def describe_cis_bonds(prediction: Prediction) -> list[str]:
    """Return each cis bond's two residues and its evidence."""
    table, bonds = prediction.table, []
    for position in np.flatnonzero(prediction.cis).tolist():
        if position in table.cis or prediction.p_cis is None:
            evidence = "declared"
        else:
            evidence = f"{prediction.p_cis[position]:.0%} likely"
            if not prediction.from_shifts[position]:
                evidence += f", {SEQUENCE_ALONE}"
        bonds.append(f"{format_residue_range(table, max(position - 1, 0), position + 1)} ({evidence})")
    return bonds


def describe_basis(predictions: Sequence[Prediction]) -> str:
    """Return the basis of the calls, as a phrase that follows "Secondary structure"."""
    if any(prediction.from_shifts.any() for prediction in predictions):
        return "from chemical shifts"
    return SEQUENCE_ALONE


def format_methods(predictions: Sequence[Prediction]) -> str:
    return ", ".join(dict.fromkeys(prediction.method for prediction in predictions))
