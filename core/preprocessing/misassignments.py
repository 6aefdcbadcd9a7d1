"""Detection of likely misassignments: outliers, mislabelled nuclei and register shifts."""

from typing import NamedTuple

import numpy as np

from shiftfold.core.constants.nuclei import CA, CB, NUCLEI, C, make_nucleus_array
from shiftfold.core.data.table import (
    AMINO_ACIDS,
    Bools,
    Floats,
    Ints,
    Note,
    ShiftTable,
    encode_residue_types,
    find_runs,
)
from shiftfold.core.preprocessing.random_coil import OXIDATION_PPM
from shiftfold.core.preprocessing.referencing import (
    MAX_OFFSET_PPM,
    MIN_VALUES,
    RESIDUAL_SD_PPM,
    compute_median,
    select_finite,
)

# The maximum accepted deviation from the random coil, and from the shift expected of the surrounding structure. Ring
# currents cause large proton shifts, so the protons' limits are the widest.
_MAX_SECONDARY_PPM = make_nucleus_array(H=5.0, HA=3.5, N=25.0, CA=10.0, CB=12.0, C=10.0)
_MAX_RESIDUAL_PPM = RESIDUAL_SD_PPM * make_nucleus_array(H=6.5, HA=7, N=5.5, CA=5, CB=5, C=5)
_MIN_CARBONYL_PPM, _MAX_CARBONYL_PPM = 165, 186
_IMPOSSIBLE_REASON = "is out of range for this residue type"
_UNLIKELY_REASON = "does not fit this residue and its neighbours"

# Limits on what structure can cause in a nucleus's secondary shifts: their median, their median absolute deviation, and
# the difference between the medians of CA and CB.
_STRUCTURAL_MEDIAN_PPM = make_nucleus_array(H=1.0, HA=1.0, N=5.0, CA=4.5, CB=3.5, C=4.0)
_STRUCTURAL_SD_PPM = make_nucleus_array(H=0.9, HA=0.7, N=6.0, CA=3.5, CB=3.5, C=3.0)
_STRUCTURAL_GAP_PPM = 7.0

_CYSTEINE = AMINO_ACIDS.index("C")
_TYPING_NUCLEI = [CA, CB]
_TYPING_SD_PPM = np.array([2.2, 1.7])  # of those two about the random coil, over all secondary structures
_MIN_LOG_LIKELIHOOD = -6.0  # the floor for one value

_REGISTER_SHIFTS = (-2, -1, 1, 2)
_REGISTER_MIN_EVIDENCE = 12.0  # log likelihood ratio
_REGISTER_COST_PER_RESIDUE = 0.3  # so that a segment ends where its evidence does
_REGISTER_MIN_RESIDUES = 3  # that must each gain _MIN_RESIDUE_GAIN
_MIN_RESIDUE_GAIN = 2.0


class Misassignments(NamedTuple):
    is_excluded: Bools  # (residue, nucleus)
    notes: list[Note]


class _RegisterShift(NamedTuple):
    gain: float
    start: int
    stop: int
    offset: int  # residues towards the C terminus


def describe_outliers(table: ShiftTable, is_outlier: Bools, is_impossible: Bools) -> list[Note]:
    """Return a note for each outlier. `is_impossible` marks those that are out of range for their residue type."""
    notes = []
    for position, nucleus in np.argwhere(is_outlier):
        reason = _IMPOSSIBLE_REASON if is_impossible[position, nucleus] else _UNLIKELY_REASON
        ppm = table.ppm[position, nucleus]
        is_carbonyl = nucleus != C and _MIN_CARBONYL_PPM < ppm < _MAX_CARBONYL_PPM
        explanation = "looks like a carbonyl" if is_carbonyl else reason
        notes.append(
            Note("outlier", f"{NUCLEI[nucleus]} {ppm:g} ppm {explanation}; left out", table.residue_ids[position])
        )
    return notes


def _compute_coil_distances(types: Ints, ppm: Floats, coil_ppm: Floats) -> Floats:
    """Return the distances of `ppm` from `coil_ppm`; for cysteine, from the nearer of its two oxidation states."""
    secondary_ppm = ppm - coil_ppm
    distances = np.abs(secondary_ppm)
    is_cysteine = types == _CYSTEINE
    distances[is_cysteine] = np.minimum(distances[is_cysteine], np.abs(secondary_ppm[is_cysteine] - OXIDATION_PPM))
    return distances


def _find_implausible_medians(secondary_ppm: Floats) -> dict[int, float]:
    """Return the median secondary shift of each nucleus whose values neither structure nor referencing can explain."""
    medians, implausible_medians = {}, {}
    for nucleus, column in enumerate(secondary_ppm.T):
        values = select_finite(column)
        if len(values) < MIN_VALUES:
            continue
        median = compute_median(values)
        is_displaced = abs(median) > _STRUCTURAL_MEDIAN_PPM[nucleus]
        is_dispersed = is_displaced and compute_median(np.abs(values - median)) > _STRUCTURAL_SD_PPM[nucleus]
        if is_dispersed or abs(median) > MAX_OFFSET_PPM[nucleus]:
            implausible_medians[nucleus] = median
        else:
            medians[nucleus] = median
    if CA in medians and CB in medians and abs(medians[CA] - medians[CB]) > _STRUCTURAL_GAP_PPM:
        farther = max(CA, CB, key=lambda nucleus: abs(medians[nucleus]))
        implausible_medians[farther] = medians[farther]
    return implausible_medians


def find_mislabelled_nuclei(secondary_ppm: Floats) -> Misassignments:
    """Find the nuclei whose values as a whole belong to another atom, or are on another scale."""
    is_excluded = np.zeros(secondary_ppm.shape, bool)
    notes = []
    for nucleus, median in _find_implausible_medians(secondary_ppm).items():
        is_excluded[:, nucleus] = True
        distance = f"{abs(median):.1f} ppm {'above' if median > 0 else 'below'} the random coil"
        message = f"the {NUCLEI[nucleus]} shifts lie {distance}, in a way that no referencing error explains"
        notes.append(Note("misfiled_nucleus", f"{message}; all left out. Check which atom they belong to"))
    return Misassignments(is_excluded, notes)


def find_impossible_values(table: ShiftTable, ppm: Floats, coil_ppm: Floats) -> Bools:
    """Return the mask of values further than _MAX_SECONDARY_PPM from the random coil."""
    distances = _compute_coil_distances(encode_residue_types(table.sequence), ppm, coil_ppm)
    return distances > _MAX_SECONDARY_PPM


def find_unlikely_values(residual_ppm: Floats) -> Bools:
    """Return the mask of values further than _MAX_RESIDUAL_PPM from their expected shifts."""
    return np.abs(residual_ppm) > _MAX_RESIDUAL_PPM


def _compute_type_log_likelihood(types: Ints, ppm: Floats, coil_ppm: Floats) -> Floats:
    """Return each residue's log likelihood of CA and CB, up to a constant. `types` and `coil_ppm` may be batched."""
    distances = _compute_coil_distances(types, ppm, coil_ppm)[..., _TYPING_NUCLEI]
    log_likelihoods = -3 * np.log1p((distances / _TYPING_SD_PPM) ** 2 / 5)  # Student's t, with five degrees of freedom
    log_likelihoods = np.fmax(log_likelihoods, _MIN_LOG_LIKELIHOOD)  # also the value for a CB on glycine
    is_assigned = np.isfinite(ppm[:, _TYPING_NUCLEI])
    return np.asarray(np.where(is_assigned, log_likelihoods, 0).sum(axis=-1))


def _find_best_segments(gains: Floats) -> list[tuple[int, int]]:
    """Return the segments whose summed `gains` exceed _REGISTER_MIN_EVIDENCE, each ending where its sum peaks."""
    cumulative_gains = np.concatenate([[0], gains.cumsum()])
    segment_gains = (cumulative_gains - np.minimum.accumulate(cumulative_gains))[1:]
    if segment_gains.max() <= _REGISTER_MIN_EVIDENCE:
        return []
    segments = []
    for start, stop in find_runs(segment_gains > 0):
        peak = start + int(segment_gains[start:stop].argmax())
        if segment_gains[peak] > _REGISTER_MIN_EVIDENCE:
            segments.append((start, peak + 1))
    return segments


def _search_register_shifts(types: Ints, ppm: Floats, coil_ppm: Floats) -> list[_RegisterShift]:
    targets = np.add.outer((0, *_REGISTER_SHIFTS), np.arange(len(types))).clip(0, len(types) - 1)
    unshifted_fit, *shifted_fits = _compute_type_log_likelihood(types[targets], ppm, coil_ppm.take(targets, axis=0))
    register_shifts = []
    for offset, fit in zip(_REGISTER_SHIFTS, shifted_fits, strict=True):
        gains = fit - unshifted_fit
        for start, stop in _find_best_segments(gains - _REGISTER_COST_PER_RESIDUE):
            if (gains[start:stop] > _MIN_RESIDUE_GAIN).sum() >= _REGISTER_MIN_RESIDUES:
                register_shifts.append(_RegisterShift(gains[start:stop].sum(), start, stop, offset))
    return register_shifts


def _describe_register_shift(table: ShiftTable, register_shift: _RegisterShift) -> Note:
    first, last = table.residue_ids[register_shift.start], table.residue_ids[register_shift.stop - 1]
    distance = "1 residue" if abs(register_shift.offset) == 1 else f"{abs(register_shift.offset)} residues"
    terminus = "C" if register_shift.offset > 0 else "N"
    message = f"the shifts of {first} to {last} fit the sequence better {distance} towards the {terminus} terminus"
    return Note("register", f"{message}; left out. Check their assignment", first)


def find_register_shifts(table: ShiftTable, ppm: Floats, coil_ppm: Floats) -> tuple[Misassignments, Floats]:
    """Find the segments whose CA and CB fit the residue types better at an offset of one or two residues.

    Also returns `ppm` with each such segment moved by its offset.
    """
    is_excluded = np.zeros(ppm.shape, bool)
    realigned_ppm = ppm.copy()
    notes = []
    for register_shift in sorted(
        _search_register_shifts(encode_residue_types(table.sequence), ppm, coil_ppm), reverse=True
    ):
        if not is_excluded[register_shift.start : register_shift.stop].any():
            is_excluded[register_shift.start : register_shift.stop] = True
            notes.append(_describe_register_shift(table, register_shift))
            indices = np.arange(register_shift.start, register_shift.stop)
            realigned_ppm[indices] = np.nan
            realigned_ppm[(indices + register_shift.offset).clip(0, len(ppm) - 1)] = ppm[indices]
    return Misassignments(is_excluded, notes), realigned_ppm
