"""The flexible residues and segments that follow from S2, which `Prediction` exposes as properties."""

import numpy as np

from shiftfold.core.data.table import Bools, Floats, compute_window_mean, find_runs

_FLEXIBLE_S2 = (0.5, 0.6)  # thresholds; the second is TALOS's
_NUCLEI_PER_RESIDUE = (1, 2.5)  # the mean counts at which those thresholds apply
_RIGIDITY_S2 = (0.45, 0.65)
_SEGMENT_RADIUS = 2  # residues on either side over which S2 is averaged
_MIN_SEGMENT = 5  # residues
_MAX_TRANSIENT_LENGTH = 25  # residues
_MAX_GAP = 2  # residues without an S2, as between prolines
_RIGID_S2 = 0.75
_DISORDERED_FRACTION = 0.75


def compute_rigidity(s2: Floats) -> Floats:
    """Return a rigidity from 0 (flexible) to 1 (rigid), interpolated from the five-residue mean of `s2`."""
    return np.interp(compute_window_mean(s2, _SEGMENT_RADIUS), _RIGIDITY_S2, (0, 1))


def find_flexible_residues(secondary_ppm: Floats, s2: Floats) -> Bools:
    """Return the mask of residues whose five-residue mean of `s2` is below a threshold.

    Unless the whole chain is disordered, the threshold is lower where few nuclei are assigned, because their secondary
    shifts may be small by chance.
    """
    mean_s2 = np.where(np.isfinite(s2), compute_window_mean(s2, _SEGMENT_RADIUS), np.nan)
    is_flexible = mean_s2 < _FLEXIBLE_S2[-1]
    if is_disordered(s2, is_flexible):
        return is_flexible
    nucleus_counts = np.isfinite(secondary_ppm).sum(axis=1)
    nuclei_nearby = compute_window_mean(np.where(nucleus_counts > 0, nucleus_counts, np.nan), _SEGMENT_RADIUS)
    return np.asarray(mean_s2 < np.interp(nuclei_nearby, _NUCLEI_PER_RESIDUE, _FLEXIBLE_S2))


def find_flexible_segments(s2: Floats, is_flexible: Bools) -> list[tuple[int, int]]:
    """Return the (start, stop) indices of the segments with low `s2`, including transient structure within them.

    A segment ends at a rigid region or at over _MAX_GAP residues without shifts, which are not assumed to be flexible.
    """
    is_in_segment = is_flexible.copy()
    for start, stop in find_runs(~is_flexible):
        is_between_flexible = start > 0 and stop < len(s2)
        if is_between_flexible and stop - start <= _MAX_TRANSIENT_LENGTH:
            finite_s2 = s2[start:stop][np.isfinite(s2[start:stop])]
            is_in_segment[start:stop] = not len(finite_s2) or finite_s2.mean() < _RIGID_S2
    for start, stop in find_runs(np.isnan(s2)):
        if stop - start > _MAX_GAP:
            is_in_segment[start:stop] = False
    return [(start, stop) for start, stop in find_runs(is_in_segment) if is_flexible[start:stop].sum() >= _MIN_SEGMENT]


def is_disordered(s2: Floats, is_flexible: Bools) -> bool:
    """Return whether over _DISORDERED_FRACTION of the residues with an S2 are flexible."""
    flexible_count = np.count_nonzero(is_flexible)
    return bool(flexible_count >= _MIN_SEGMENT and flexible_count > _DISORDERED_FRACTION * np.isfinite(s2).sum())
