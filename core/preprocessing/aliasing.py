"""Outliers that share one cause: peaks outside the spectral window, which appear one spectral width away."""

import numpy as np

from shiftfold.core.constants.nuclei import CA, CB, NUCLEI, C, N
from shiftfold.core.data.table import Bools, Floats, Note, ShiftTable
from shiftfold.core.preprocessing.misassignments import Misassignments
from shiftfold.core.preprocessing.referencing import RESIDUAL_SD_PPM, compute_median

_INDIRECT_NUCLEI = (N, CA, CB, C)  # protons are detected directly, in a window that is wide enough
_MIN_ALIASED_COUNT = 2
_MIN_WIDTH_FRACTION = 0.75  # the minimum median distance from the expected shifts, as a fraction of the values' range
# How far a value's distance may differ from the median distance. Values outside the window are extreme, so it is wide.
_MAX_RESIDUAL_PPM = 5 * RESIDUAL_SD_PPM


def _find_aliased(ppm: Floats, expected_ppm: Floats, is_outlier: Bools, tolerance_ppm: float) -> tuple[Bools, float]:
    """Return one nucleus's aliased values and the spectral width in ppm, which is at least the range of all values."""
    is_inlier = np.isfinite(ppm) & ~is_outlier
    distances_ppm = np.abs(ppm - expected_ppm)
    # An aliased peak lies in the opposite half of the window from the one that it belongs beyond.
    centre_ppm = compute_median(ppm[is_inlier])
    is_candidate = is_outlier & ((ppm - centre_ppm) * (expected_ppm - centre_ppm) < 0)
    if not is_candidate.any():
        return is_candidate, 0.0
    is_candidate &= np.abs(distances_ppm - compute_median(distances_ppm[is_candidate])) < tolerance_ppm
    if not is_candidate.any():
        return is_candidate, 0.0
    range_ppm, distance_ppm = float(np.ptp(ppm[is_inlier | is_candidate])), compute_median(distances_ppm[is_candidate])
    return is_candidate & (distance_ppm >= _MIN_WIDTH_FRACTION * range_ppm), max(range_ppm, distance_ppm)


def find_aliased_values(table: ShiftTable, ppm: Floats, expected_ppm: Floats, is_outlier: Bools) -> Misassignments:
    """Find the outliers that one spectral width would move to their expected shifts, with one note for each nucleus."""
    result = Misassignments(np.zeros(ppm.shape, bool), [])
    for nucleus in _INDIRECT_NUCLEI:
        if not _MIN_ALIASED_COUNT <= is_outlier[:, nucleus].sum() < np.isfinite(ppm[:, nucleus]).sum():
            continue
        columns = ppm[:, nucleus], expected_ppm[:, nucleus], is_outlier[:, nucleus]
        is_aliased, width_ppm = _find_aliased(*columns, _MAX_RESIDUAL_PPM[nucleus])
        if is_aliased.sum() < _MIN_ALIASED_COUNT:
            continue
        residues = ", ".join(table.sequence[index] + table.residue_ids[index] for index in np.flatnonzero(is_aliased))
        message = (
            f"the {NUCLEI[nucleus]} shifts of {residues} look aliased: each lies about {width_ppm:.0f} ppm from its "
            "expected value; left out. Add or subtract the spectral width of that dimension"
        )
        result.is_excluded[:, nucleus] = is_aliased
        result.notes.append(Note("aliased", message))
    return result
