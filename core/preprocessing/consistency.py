"""Tests of a chain's shifts as a whole: a mirrored axis, and assignments that do not belong to the sequence.

Each test compares the log likelihoods of hypotheses about the expected shifts. Those expected shifts never depend on
the value under test. A linear estimate screens the chain first, so that most correct chains need no network pass.

Arrays of shifts are (residue, nucleus) in ppm with NaN for absent.
"""

import math
from collections.abc import Callable

import numpy as np

from shiftfold.core.constants.nuclei import NUCLEI, make_nucleus_array
from shiftfold.core.data.messages import render_message
from shiftfold.core.data.table import (
    ASSIGNMENT_MISMATCH,
    UNKNOWN_TYPE,
    Bools,
    Floats,
    Ints,
    Note,
    ShiftTable,
    compute_window_sum,
)
from shiftfold.core.preprocessing.misassignments import Misassignments
from shiftfold.core.preprocessing.random_coil import compute_random_coil
from shiftfold.core.preprocessing.referencing import (
    MIN_VALUES,
    RESIDUAL_SD_PPM,
    compute_median,
    estimate_initial_offsets,
    select_finite,
)

# Maps secondary shifts to the secondary shifts that the network expects of the structure that it infers from them.
ShiftPredictor = Callable[[Floats], Floats]

# Secondary shifts for one unit of helicity, which is about +1 in a helix and -1 in a strand.
_HELICITY_LOADINGS_PPM = make_nucleus_array(H=-0.32, HA=-0.39, N=-1.55, CA=2.0, CB=-1.25, C=1.5)
_HELICITY_WEIGHTS = _HELICITY_LOADINGS_PPM / RESIDUAL_SD_PPM**2
_HELICITY_PRIOR_PRECISION = 4.0
_HELICITY_SHRINKAGE = 1.3  # other nuclei and other residues share only part of a value's helicity

# In units of RESIDUAL_SD_PPM: the deviation at which an outlier is clipped, and the minimum Laplace scale.
_MAX_DEVIATION, _MIN_SCALE = 4.0, 0.05
_MIN_MIRROR_VALUE_COUNT = 10  # of the nucleus
_MIN_SHUFFLE_VALUE_COUNT = 20  # of the chain
_FOLD_COUNT = 3  # each pass hides every third residue, which leaves it two neighbours on each side

# Thresholds on log likelihood ratios, chosen on the validation and training sets.
_MIRROR_SCREEN_THRESHOLD = -5.0  # mirrored against correct, by the linear estimate
_MIRROR_THRESHOLD = 8.0  # the same, by the network
_MIRROR_OVER_SHUFFLED_THRESHOLD = 1.0
_SHUFFLE_SCREEN_THRESHOLD = 0.0  # either kind of shuffle against correct, by the linear estimate
_SHUFFLE_THRESHOLDS = np.array([6.0, 8.0])  # by the network: among all residues, and among those of one type


def _compute_log_likelihoods(residual_ppm: Floats) -> Floats:
    """Return (nucleus,) Laplace log likelihoods up to a constant, with each nucleus's offset and scale fitted."""
    log_likelihoods = np.zeros(len(NUCLEI))
    for nucleus, values in enumerate(map(select_finite, residual_ppm.T)):
        if len(values) >= MIN_VALUES:
            deviations = np.minimum(np.abs(values - compute_median(values)) / RESIDUAL_SD_PPM[nucleus], _MAX_DEVIATION)
            log_likelihoods[nucleus] = -len(values) * math.log(deviations.sum() / len(values) + _MIN_SCALE)
    return log_likelihoods


def _compute_helicity_terms(secondary_ppm: Floats) -> Floats:
    """Return (residue, nucleus, 2): each value's precision-weighted helicity, and its precision."""
    medians = [compute_median(values) if len(values) else 0.0 for values in map(select_finite, secondary_ppm.T)]
    centred_ppm = (secondary_ppm - medians).clip(-_MAX_DEVIATION * RESIDUAL_SD_PPM, _MAX_DEVIATION * RESIDUAL_SD_PPM)
    is_observed = np.isfinite(centred_ppm)
    terms = [np.where(is_observed, centred_ppm, 0), is_observed * _HELICITY_LOADINGS_PPM]
    return np.asarray(np.stack(terms, axis=-1) * _HELICITY_WEIGHTS[:, None])


def _estimate_secondary_shifts(terms: Floats) -> Floats:
    """Return the secondary shifts that summed helicity terms imply."""
    helicity = terms[..., 0] / (_HELICITY_SHRINKAGE * terms[..., 1] + _HELICITY_PRIOR_PRECISION)
    return np.asarray(helicity * _HELICITY_LOADINGS_PPM)


def _estimate_from_other_nuclei(secondary_ppm: Floats) -> Floats:
    terms = _compute_helicity_terms(secondary_ppm)
    return _estimate_secondary_shifts(compute_window_sum(terms.sum(axis=1, keepdims=True) - terms, 1))


def _estimate_from_neighbours(secondary_ppm: Floats) -> Floats:
    """Residues i - 1 and i + 1 have twice the weight of i - 2 and i + 2."""
    terms = _compute_helicity_terms(secondary_ppm).sum(axis=1, keepdims=True)
    return _estimate_secondary_shifts(compute_window_sum(terms, 1) + compute_window_sum(terms, 2) - 2 * terms)


def _predict_from_neighbours(secondary_ppm: Floats, predict_shifts: ShiftPredictor) -> Floats:
    """Return each residue's expected secondary shifts from a network pass that does not see that residue's shifts."""
    expected_ppm = np.empty_like(secondary_ppm)
    for fold in range(_FOLD_COUNT):
        masked_ppm = secondary_ppm.copy()
        masked_ppm[fold::_FOLD_COUNT] = np.nan
        expected_ppm[fold::_FOLD_COUNT] = predict_shifts(masked_ppm)[fold::_FOLD_COUNT]
    return expected_ppm


def _is_mirrored(ppm: Floats, expected_ppm: Floats) -> Bools:
    """Return (nucleus,): whether a reflection of `expected_ppm` fits better than they do, and than a constant does."""
    mirrored, correct, shuffled = map(_compute_log_likelihoods, (ppm + expected_ppm, ppm - expected_ppm, ppm))
    return (mirrored - correct > _MIRROR_THRESHOLD) & (mirrored - shuffled > _MIRROR_OVER_SHUFFLED_THRESHOLD)


def screen_mirrored_nuclei(table: ShiftTable) -> Bools:
    """Return (nucleus,): whether the linear estimate alone, with no network, shows the axis to be mirrored."""
    coil_ppm = compute_random_coil(table.sequence, table.sample)
    secondary_ppm = table.ppm - coil_ppm
    return _is_mirrored(secondary_ppm + coil_ppm, coil_ppm + _estimate_from_other_nuclei(secondary_ppm))


def find_mirrored_nuclei(secondary_ppm: Floats, coil_ppm: Floats, predict_shifts: ShiftPredictor) -> Misassignments:
    """Find the nuclei whose shifts fall where the residue types and the other nuclei imply that they rise."""
    ppm = secondary_ppm + coil_ppm
    expected_ppm = coil_ppm + _estimate_from_other_nuclei(secondary_ppm)
    log_ratios = _compute_log_likelihoods(ppm + expected_ppm) - _compute_log_likelihoods(ppm - expected_ppm)
    is_suspect = (log_ratios > _MIRROR_SCREEN_THRESHOLD) & (np.isfinite(ppm).sum(axis=0) >= _MIN_MIRROR_VALUE_COUNT)
    result = Misassignments(np.zeros(ppm.shape, bool), [])
    if not is_suspect.any():
        return result

    trusted_ppm = np.where(is_suspect, np.nan, secondary_ppm)
    expected_ppm = coil_ppm + predict_shifts(trusted_ppm - estimate_initial_offsets(trusted_ppm))
    for nucleus in np.flatnonzero(is_suspect & _is_mirrored(ppm, expected_ppm)):
        centre_ppm = compute_median(select_finite((ppm + expected_ppm)[:, nucleus])) / 2
        message = (
            f"the {NUCLEI[nucleus]} axis is mirrored: its shifts fit this protein only when reflected about "
            f"{centre_ppm:.1f} ppm; all left out. Check whether that dimension was reversed in processing"
        )
        result.is_excluded[:, nucleus] = True
        result.notes.append(Note("mirrored_axis", message))
    return result


def _compute_shuffle_log_ratios(types: Ints, ppm: Floats, expected_ppm: Floats) -> Floats:
    """Return the log likelihood ratios of a shuffle among all residues, and within each type, against no shuffle."""
    is_observed = np.isfinite(ppm)
    is_type = (types == np.arange(UNKNOWN_TYPE + 1)[:, None]).astype(np.float64)  # (type, residue)
    type_means_ppm = is_type @ np.where(is_observed, expected_ppm, 0) / np.maximum(is_type @ is_observed, 1)
    shuffled = [_compute_log_likelihoods(residual_ppm).sum() for residual_ppm in (ppm, ppm - type_means_ppm[types])]
    return np.array(shuffled) - float(_compute_log_likelihoods(ppm - expected_ppm).sum())


def find_sequence_mismatch(
    types: Ints, secondary_ppm: Floats, coil_ppm: Floats, predict_shifts: ShiftPredictor
) -> Misassignments | None:
    """Return all values as wrong if a random order of the residues explains them better than the assigned order."""
    ppm = secondary_ppm + coil_ppm
    if np.isfinite(ppm).sum() < _MIN_SHUFFLE_VALUE_COUNT:
        return None
    expected_ppm = coil_ppm + _estimate_from_neighbours(secondary_ppm)
    if _compute_shuffle_log_ratios(types, ppm, expected_ppm).max() <= _SHUFFLE_SCREEN_THRESHOLD:
        return None
    expected_ppm = coil_ppm + _predict_from_neighbours(secondary_ppm, predict_shifts)
    if (_compute_shuffle_log_ratios(types, ppm, expected_ppm) <= _SHUFFLE_THRESHOLDS).all():
        return None
    message = (
        t"the assignments do not fit the sequence: a random order of the residues explains these shifts better. "
        t"All shifts were left out, so no restraint follows from them. Check the assignments, the sequence and its "
        t"numbering; {'register_check':disabled} uses the shifts as given"
    )
    return Misassignments(np.ones(ppm.shape, bool), [Note(ASSIGNMENT_MISMATCH, render_message(message))])
