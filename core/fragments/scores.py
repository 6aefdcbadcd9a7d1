"""The scores of library residues at each position of a segment of a prediction."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from shiftfold.core.analysis.ramachandran import (
    BACKGROUND_FRACTION,
    CELL_CENTRES,
    compute_cell_probabilities,
    estimate_background,
    load_background,
)
from shiftfold.core.data.prediction import STATES, Prediction
from shiftfold.core.data.table import AMINO_ACIDS, Floats, Ints, encode_residue_types
from shiftfold.core.data.torsions import get_abego_bins
from shiftfold.core.fragments.library import CODE_CIS, CODE_STATES, CODE_TYPES, OMEGA, FragmentLibrary
from shiftfold.core.geometry.blosum import get_substitution_rows

MIN_P_CIS = 0.3  # a bond that is less likely to be cis gets only trans fragments
REGION_COUNT = 4  # of the Ramachandran map: Rosetta's bins A, B, E and G
REGION_OF_CELL = get_abego_bins(CELL_CENTRES)

# The weights of the terms, chosen on the validation set and the training folds.
_ANGLE_WEIGHT = 1.2  # for the log of the predicted density
# For the log of the background density. It is below _ANGLE_WEIGHT, which favours common conformations.
_BACKGROUND_WEIGHT = 0.8
_SEQUENCE_WEIGHT = 0.15  # for BLOSUM62
_STATE_WEIGHT = 0.15  # for the log of the state's probability

_STATE_FLOOR = 0.01  # added to each state's probability
_CIS_RATE = 0.005  # the approximate fraction of cis bonds among library residues that otherwise match
_STATE_SAMPLE_SIZE = 300_000  # library residues used to estimate each state's angle distribution
_GLYCINE, _PROLINE = AMINO_ACIDS.index("G"), AMINO_ACIDS.index("P")


@dataclass(frozen=True, eq=False)
class ScoreTables:
    """A library residue's score is the sum of its cell's and its code's: a log weight, or -inf if it is forbidden."""

    cell_scores: NDArray[np.float32]  # (residue, cell)
    code_scores: NDArray[np.float32]  # (residue, code)
    p_regions: Floats  # (residue, REGION_COUNT)
    p_bonds: Floats  # (residue, 2): the probabilities that the following bond is trans, and cis

    def __len__(self) -> int:
        return len(self.p_bonds)


def build_score_tables(prediction: Prediction, span: range, sequence: str, library: FragmentLibrary) -> ScoreTables:
    """Return the scores for the residues at `span`, whose standard types are `sequence`."""
    positions = slice(span.start, span.stop)
    p_states = prediction.probabilities[positions]
    if prediction.torsions:
        cell_probabilities = compute_cell_probabilities(prediction.torsions, positions)
    else:
        cell_probabilities = _estimate_cell_probabilities(p_states, sequence, library)
    cell_scores = np.asarray(
        _ANGLE_WEIGHT * np.log(cell_probabilities) - _BACKGROUND_WEIGHT * np.log(load_background()), dtype=np.float32
    )
    cell_scores -= cell_scores.max(axis=1, keepdims=True)

    p_cis = np.append(prediction.cis_probabilities[1:], 0.0)[positions]
    p_cis[p_cis < MIN_P_CIS] = 0.0
    p_bonds = np.stack([1 - p_cis, p_cis], axis=1)
    # The last column of each is for a residue of unknown type, and for an unusable one.
    type_scores = np.pad(_SEQUENCE_WEIGHT * get_substitution_rows(sequence), ((0, 0), (0, 1)))
    state_scores = np.pad(_STATE_WEIGHT * np.log(p_states + _STATE_FLOOR), ((0, 0), (0, 1)), constant_values=-np.inf)
    with np.errstate(divide="ignore"):
        bond_scores = np.log(p_bonds / [1, _CIS_RATE])
    code_scores = type_scores[:, CODE_TYPES] + state_scores[:, CODE_STATES] + bond_scores[:, CODE_CIS]

    p_regions = cell_probabilities @ np.eye(REGION_COUNT, dtype=np.float32)[REGION_OF_CELL]
    return ScoreTables(cell_scores, code_scores.astype(np.float32), p_regions.astype(np.float64), p_bonds)


def _estimate_cell_probabilities(p_states: Floats, sequence: str, library: FragmentLibrary) -> NDArray[np.float32]:
    """Return (residue, cell) probabilities for a method that predicts no angles, from the library's angles by state."""
    sample_indices = np.arange(min(len(library), _STATE_SAMPLE_SIZE))
    angles, residue_codes = library.get_angles(sample_indices)[:, :OMEGA], library.kinds[sample_indices]
    library_groups, query_groups = (
        _get_type_groups(CODE_TYPES[residue_codes]),
        _get_type_groups(encode_residue_types(sequence)),
    )
    cell_probabilities = np.tile(BACKGROUND_FRACTION * load_background(), (len(sequence), 1))
    for group in np.unique(query_groups):
        is_in_group = query_groups == group
        for state in range(len(STATES)):
            is_matching = (library_groups == group) & (CODE_STATES[residue_codes] == state)
            state_distribution = estimate_background(angles[is_matching]) if is_matching.any() else load_background()
            cell_probabilities[is_in_group] += (
                (1 - BACKGROUND_FRACTION) * p_states[is_in_group, state, None] * state_distribution
            )
    return cell_probabilities


def _get_type_groups(types: Ints) -> Ints:
    """Return a group for each of `types`: one for glycine, one for proline, and -1 for all others."""
    return np.where(np.isin(types, (_GLYCINE, _PROLINE)), types, -1)
