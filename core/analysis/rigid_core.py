"""The rigid core, as the CS-Rosetta toolbox's `pred2rigid` finds it in pred.tab."""

import numpy as np

from shiftfold.core.data.prediction import Prediction
from shiftfold.core.data.table import Floats, compute_window_sum, find_runs

RIGID_S2 = 0.7  # the toolbox's, like the next two
MAX_BRIDGED_RESIDUES = 2  # rigid residues between flexible ones that count as flexible
MIN_FLEXIBLE_RUN = 3

IMPUTED_RIGID_S2 = 0.75
IMPUTED_FLEXIBLE_S2 = 0.0
MAX_FLEXIBLE_GAP = 9  # a longer segment without shifts may be folded, regardless of its neighbours
_HIS_TAG = "HHHHH"
_MAX_TAG = 25  # residues, with its linker and cleavage site


def impute_s2(prediction: Prediction) -> Floats:
    """Return S2 with missing values imputed. Missing data do not imply flexibility, so they are imputed as rigid.

    The exception is a short segment, or a histidine tag, in a tail whose adjacent residues are measured as flexible.
    """
    # extends each segment without shifts to its outermost residues
    is_unassigned = compute_window_sum(~prediction.from_shifts, 1) > 0
    is_missing = is_unassigned | np.isnan(prediction.s2)
    s2 = np.where(is_missing, IMPUTED_RIGID_S2, prediction.s2.round(3))
    measured_core = _find_rigid_runs(np.where(is_missing, IMPUTED_FLEXIBLE_S2, s2))
    for start, stop in find_runs(is_missing):
        neighbours = [s2[i] for i in (start - 1, stop) if 0 <= i < len(s2)]
        has_flexible_neighbours = bool(neighbours) and max(neighbours) < RIGID_S2
        is_inside_core = bool(measured_core) and measured_core[0][0] < start < measured_core[-1][1]
        if (
            has_flexible_neighbours
            and not is_inside_core
            and _is_too_short_to_fold(prediction.table.sequence[start:stop])
        ):
            s2[start:stop] = IMPUTED_FLEXIBLE_S2
    return s2


def find_rigid_core(prediction: Prediction) -> list[tuple[int, int]]:
    """Return the (start, stop) indices of the segments that the shifts do not show to be flexible."""
    s2 = impute_s2(prediction)
    s2[[0, -1]] = IMPUTED_FLEXIBLE_S2  # as in every pred.tab
    return _find_rigid_runs(s2)


def _is_too_short_to_fold(sequence: str) -> bool:
    return len(sequence) <= (_MAX_TAG if _HIS_TAG in sequence else MAX_FLEXIBLE_GAP)


def _find_rigid_runs(s2: Floats) -> list[tuple[int, int]]:
    is_flexible = s2 < RIGID_S2
    for start, stop in find_runs(~is_flexible):
        if start > 0 and stop < len(s2) and stop - start <= MAX_BRIDGED_RESIDUES:
            is_flexible[start:stop] = True
    for start, stop in find_runs(is_flexible):
        if stop - start < MIN_FLEXIBLE_RUN:
            is_flexible[start:stop] = False
    return find_runs(~is_flexible)
