"""The chemical shift index and its consensus (Wishart and Sykes, J. Biomol. NMR 4, 171, 1994)."""

import re

import numpy as np

from shiftfold.core.constants.nuclei import CA, CB, HA, NUCLEI, C
from shiftfold.core.data.errors import InputError
from shiftfold.core.data.options import Options
from shiftfold.core.data.prediction import Prediction
from shiftfold.core.data.table import (
    AMINO_ACIDS,
    UNKNOWN_TYPE,
    Bools,
    Floats,
    Ints,
    ShiftTable,
    compute_window_sum,
    encode_residue_types,
)
from shiftfold.core.inference.model_weights import ModelWeights
from shiftfold.core.methods import SequenceFeatures
from shiftfold.core.methods.base import build_prediction
from shiftfold.core.preprocessing.pipeline import PreprocessedShifts

CYSTINE = UNKNOWN_TYPE + 1  # the row of oxidised cysteine in the reference values
GLYCINE, PROLINE = map(AMINO_ACIDS.index, "GP")
TOLERANCE_PPM = {HA: 0.1, CA: 0.7, CB: 0.7, C: 0.5}
PROLINE_CARBON_TOLERANCE_PPM = 4.0
HELIX_SIGN = {HA: -1, CA: 1, C: 1}  # CB does not distinguish helix from coil
STRAND_SIGN = {HA: 1, CA: -1, C: -1, CB: 1}
_DENSITY_WINDOW, _MIN_IN_WINDOW = 4, 3  # residues
# Patterns over a chain's votes, written + for 1, - for -1 and 0 for the rest.
_SEGMENT_PATTERN = r"\+(0?\+)*"
_HELIX_PATTERN = r"(\+0?){4}"  # four votes, with at most one residue between any two
_STRAND_PATTERN = r"\+{3}"  # three votes in a row


def get_reference_rows(table: ShiftTable) -> Ints:
    """Return each residue's row in the reference values: its type, or CYSTINE."""
    rows = encode_residue_types(table.sequence)
    rows[sorted(table.oxidised)] = CYSTINE
    return rows


def compute_indices(table: ShiftTable, reference: Floats) -> Floats:
    """Return (residue, nucleus) indices: 1 above the reference range, -1 below, 0 within, and NaN if undefined."""
    rows = get_reference_rows(table)
    tolerance = np.tile([TOLERANCE_PPM.get(nucleus, np.nan) for nucleus in range(len(NUCLEI))], (len(table), 1))
    tolerance[np.ix_(rows == PROLINE, [CA, CB, C])] = PROLINE_CARBON_TOLERANCE_PPM
    deviation = np.round(table.ppm - reference[rows], 6)  # a value on the limit is within it
    index = np.where(np.abs(deviation) > tolerance, np.sign(deviation), 0.0)
    index[np.isnan(deviation)] = np.nan
    if np.isfinite(index[:, CB]).any():
        index[rows == GLYCINE, CB] = index[rows == GLYCINE, HA]
    return index


def find_segments(votes: Floats, pattern: str) -> Bools:
    """Return the mask of the dense segments of 1 in `votes` that match the regular expression `pattern`.

    A 1 counts if it is in a window of four with at least three. A -1, or two residues without a 1, end a segment.
    """
    window = np.ones(_DENSITY_WINDOW)
    dense_windows = np.convolve(votes == 1, window) >= _MIN_IN_WINDOW
    is_dense = np.convolve(dense_windows, window, "valid") > 0
    text = "".join(np.select([is_dense & (votes == 1), votes == -1], ["+", "-"], "0"))
    is_in_segment = np.zeros(len(votes), dtype=bool)
    for match in re.finditer(_SEGMENT_PATTERN, text):
        if re.search(pattern, match[0]):
            is_in_segment[match.start() : match.end()] = True
    return is_in_segment


def compute_consensus(table: ShiftTable, reference: Floats) -> Floats:
    """Return one-hot (residue, 3) states, by majority vote of the nuclei that are assigned within one residue."""
    index = compute_indices(table, reference)
    is_voting = compute_window_sum(np.isfinite(index), 1) > 0

    def compute_majority_vote(signs: dict[int, int], pattern: str) -> Bools:
        votes = sum(find_segments(sign * index[:, nucleus], pattern) for nucleus, sign in signs.items())
        voter_counts = is_voting[:, list(signs)].sum(axis=1)
        return np.asarray(votes > voter_counts / 2)

    is_helix = compute_majority_vote(HELIX_SIGN, _HELIX_PATTERN)
    is_strand = compute_majority_vote(STRAND_SIGN, _STRAND_PATTERN) & ~is_helix
    return np.stack([is_helix, is_strand, ~is_helix & ~is_strand], axis=1).astype(np.float64)


def predict_csi(
    preprocessed: PreprocessedShifts, sequence_features: SequenceFeatures, options: Options, model: ModelWeights
) -> Prediction:
    preprocessed.reject_assignment_mismatch()
    table = preprocessed.corrected
    if np.isnan(table.ppm[:, list(STRAND_SIGN)]).all():
        message = f"chain {table.chain} has no HA, CA, CB or C shift, which csi needs; use the default method"
        raise InputError("no_shifts", message, table.source)
    return build_prediction(preprocessed, "csi", compute_consensus(table, model.load_tables("csi")["reference"]))
