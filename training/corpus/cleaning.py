"""The cleaning and re-referencing applied to measured shifts before any method is trained on them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from shiftfold.core.constants.nuclei import CA, CB, HA, NUCLEI, C, H, N, make_nucleus_array
from shiftfold.core.data.prediction import DSSP_STATES
from shiftfold.core.data.table import AMINO_ACIDS, Bools, Floats, Ints, ShiftTable, encode_residue_types
from shiftfold.core.preprocessing.random_coil import compute_reduced_coil, is_likely_oxidised
from shiftfold.training.corpus.records import NO_LABEL, Record, encode_eight_states

DISORDERED_Z = 3  # a CheZOD score below this indicates disorder
MAX_SECONDARY_PPM = make_nucleus_array(H=5, HA=4, N=25, CA=12, CB=25, C=12)  # larger values are typing errors

# Conformation classes: the DSSP states, then these for residues that are disordered or have no DSSP state.
_DISORDERED, _HELICAL, _EXTENDED, _POLYPROLINE, _LEFT_HANDED = range(len(DSSP_STATES), len(DSSP_STATES) + 5)
_HELICAL_PSI = (-120, 40)
_POLYPROLINE_PHI = -95  # the boundary between extended and polyproline

_SHARED_OFFSETS = ([H], [HA], [N], [CA, CB], [C])
_MIN_SHIFTS = 10  # required to estimate an offset
# Standard deviations about the conformation's median: of one shift, and of a correctly referenced chain's mean.
_SHIFT_SD_PPM = make_nucleus_array(H=0.5, HA=0.3, N=3.5, CA=1.2, CB=1.2, C=1.2)
_CHAIN_SD_PPM = make_nucleus_array(H=0.07, HA=0.04, N=0.5, CA=0.15, CB=0.15, C=0.2)
_HALF_SHRINKAGE_Z_SCORE = 2.0  # standard errors at which half of a measured offset is subtracted

# The median secondary shift of C in helix, strand and coil on the training set. The last entry is indexed by NO_LABEL.
_CARBONYL_BY_STATE_PPM = np.array([1.8, -1.2, -0.1, 0.0])
_MAX_CARBONYL_DEVIATION_PPM = 15.0  # from the chain's median; a value beyond it would dominate the correlation
_MAX_MIRRORED_CORRELATION = -0.1  # 95% of the training chains are above 0.5


def has_mirrored_carbonyls(record: Record) -> bool:
    """Return whether the C shifts correlate negatively with those of the record's residue types and DSSP states."""
    expected_ppm = (
        compute_reduced_coil(record.shift_table, record.sample)[:, C] + _CARBONYL_BY_STATE_PPM[record.state_labels]
    )
    is_observed = np.isfinite(record.ppm[:, C] + expected_ppm)
    if is_observed.sum() < _MIN_SHIFTS:
        return False
    observed_ppm, expected_ppm = record.ppm[is_observed, C], expected_ppm[is_observed]
    is_inlier = np.abs(observed_ppm - np.median(observed_ppm)) < _MAX_CARBONYL_DEVIATION_PPM
    with np.errstate(invalid="ignore"):  # constant shifts have no correlation
        correlation = np.corrcoef(observed_ppm[is_inlier], expected_ppm[is_inlier])[0, 1]
    return bool(correlation < _MAX_MIRRORED_CORRELATION)


def drop_mirrored_carbonyls(record: Record) -> Record:
    """Return the record without its C shifts if their axis is mirrored, else the record itself."""
    if not has_mirrored_carbonyls(record):
        return record
    ppm = record.ppm.copy()
    ppm[:, C] = np.nan
    return replace(record, ppm=ppm)


def clean_records(records: Sequence[Record]) -> list[ShiftTable]:
    """Return each record's shift table, with offsets estimated from its labels subtracted and its cystines marked.

    Gross outliers and mirrored C shifts are removed.
    """
    records = [drop_mirrored_carbonyls(record) for record in records]
    coils = [compute_reduced_coil(record.shift_table, record.sample) for record in records]
    secondary_by_record = [record.ppm - coil for record, coil in zip(records, coils, strict=True)]
    conformations = [_classify_conformations(record) for record in records]
    medians_ppm = _compute_median_shifts(np.concatenate(secondary_by_record), np.concatenate(conformations))

    tables = []
    for record, secondary_ppm, record_conformations in zip(records, secondary_by_record, conformations, strict=True):
        offsets = _estimate_offsets(
            (secondary_ppm - medians_ppm[record_conformations])[record_conformations != NO_LABEL]
        )
        is_outlier = np.abs(secondary_ppm - offsets) > MAX_SECONDARY_PPM
        ppm = np.where(is_outlier, np.nan, record.ppm - offsets)
        is_cystine = _is_cysteine(record) & is_likely_oxidised(secondary_ppm - offsets)
        tables.append(replace(record.shift_table, ppm=ppm, oxidised=frozenset(np.flatnonzero(is_cystine).tolist())))
    return tables


def _is_cysteine(record: Record) -> Bools:
    return np.asarray(encode_residue_types(record.sequence) == AMINO_ACIDS.index("C"))


def _classify_conformations(record: Record) -> Ints:
    """Return each residue's conformation class, from its best available label.

    Cysteine, which may be oxidised, gets NO_LABEL.
    """
    states = encode_eight_states(record.dssp)
    phi, psi = record.angles.T
    masks_by_conformation = {
        NO_LABEL: _is_cysteine(record),
        _DISORDERED: record.chezod_z < DISORDERED_Z,
        **{state: states == state for state in range(len(DSSP_STATES))},
        _LEFT_HANDED: phi > 0,
        _HELICAL: (psi > _HELICAL_PSI[0]) & (psi < _HELICAL_PSI[1]),
        _EXTENDED: phi < _POLYPROLINE_PHI,
        _POLYPROLINE: phi >= _POLYPROLINE_PHI,
    }
    return np.select(list(masks_by_conformation.values()), list(masks_by_conformation), NO_LABEL)


def _compute_median_shifts(secondary_ppm: Floats, conformations: Ints) -> Floats:
    """Return the median secondary shifts as (conformation, nucleus), with NaN where the corpus has none."""
    medians_ppm = np.full((_LEFT_HANDED + 1, len(NUCLEI)), np.nan)
    for conformation in np.unique(conformations[conformations != NO_LABEL]):
        for nucleus, values in enumerate(secondary_ppm[conformations == conformation].T):
            if np.isfinite(values).any():
                medians_ppm[conformation, nucleus] = np.nanmedian(values)
    return medians_ppm


def _estimate_offsets(residual_ppm: Floats) -> Floats:
    """Return the median residual of each nucleus, shrunk towards 0 according to its z-score."""
    offsets = np.zeros(len(NUCLEI))
    for nuclei in _SHARED_OFFSETS:
        values = residual_ppm[:, nuclei]
        values = values[np.isfinite(values)]
        if len(values) < _MIN_SHIFTS:
            continue
        median = np.median(values)
        standard_error = np.hypot(_CHAIN_SD_PPM[nuclei[0]], _SHIFT_SD_PPM[nuclei[0]] / np.sqrt(len(values)))
        odds = (median / standard_error / _HALF_SHRINKAGE_Z_SCORE) ** 4
        offsets[nuclei] = median * odds / (1 + odds)
    return offsets
