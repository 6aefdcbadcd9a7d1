"""Weights a position's candidates, so that they approximate the distribution of the true conformation."""

from typing import Literal, NamedTuple

import numpy as np

from shiftfold.core.data.table import Floats, Ints
from shiftfold.core.fragments.library import CODE_CIS, FragmentLibrary
from shiftfold.core.fragments.scores import REGION_OF_CELL, ScoreTables
from shiftfold.core.fragments.search import Candidates

# Chosen on the validation set and the training folds.
_SCORE_SCALE = 1.4  # multiplies the scores
_END_WEIGHT = 0.5  # of a window's first and last residues, of which only one angle affects its shape
_FLANK_RESIDUES, _FLANK_WEIGHT = 2, 0.2  # context residues on either side of a window
_RAKING_STRENGTH = 0.7  # 1 would match the predicted fractions exactly, and ignore the library's statistics

_MIN_EFFECTIVE_COUNT = 5  # of the candidates, by Kish's formula
_TEMPERING_EXPONENT = 0.8  # applied to the weights repeatedly until that count is reached
_RAKING_FLOOR = 0.003  # added to both fractions, so that a few outliers cannot take a whole region's weight
_MIN_FLANK_SCORE = -12.0  # for a flanking residue, which may be forbidden inside the window


class CandidatePool(NamedTuple):
    """The candidates for the residues at `window`."""

    window: range
    starts: Ints  # in the library
    weights: Floats  # which sum to 1


class Partition(NamedTuple):
    """A partition of a pool's candidates, by one residue's Ramachandran region or by the following peptide bond."""

    position: int
    criterion: Literal["region", "bond"]
    classes: Ints  # (candidate,)
    target_fractions: Floats  # (class,): the predicted probabilities

    def sum_weights(self, weights: Floats | None = None) -> Floats:
        return np.bincount(self.classes, weights, minlength=len(self.target_fractions)).astype(np.float64)


def weight_candidates(
    candidates: Candidates, scores: ScoreTables, library: FragmentLibrary, window: range
) -> CandidatePool:
    log_weights = (
        _SCORE_SCALE * _compute_context_scores(candidates.starts, scores, library, window)
        - candidates.log_probabilities
    )
    log_weights -= log_weights.max(initial=-np.inf)
    weights = np.exp(log_weights)
    min_effective_count = min(_MIN_EFFECTIVE_COUNT, len(weights) / 2)
    while weights.sum() ** 2 < min_effective_count * np.square(weights).sum():
        log_weights *= _TEMPERING_EXPONENT
        weights = np.exp(log_weights)
    return CandidatePool(window, candidates.starts, weights / weights.sum())


def _compute_context_scores(starts: Ints, scores: ScoreTables, library: FragmentLibrary, window: range) -> Floats:
    """Return each candidate's weighted sum of residue scores, over `window` and its flanks."""
    total = np.zeros(len(starts))
    for position in range(max(window.start - _FLANK_RESIDUES, 0), min(window.stop + _FLANK_RESIDUES, len(scores))):
        residues = starts + (position - window.start)
        residue_scores = scores.cell_scores[position].take(library.cell_indices.take(residues, mode="clip"))
        residue_scores += scores.code_scores[position].take(library.kinds.take(residues, mode="clip"))
        if position not in window:
            total += _FLANK_WEIGHT * np.maximum(residue_scores, _MIN_FLANK_SCORE)
        elif position in (window[0], window[-1]):
            total += _END_WEIGHT * residue_scores
        else:
            total += residue_scores
    return total


def build_partitions(pool: CandidatePool, scores: ScoreTables, library: FragmentLibrary) -> list[Partition]:
    """Return a partition for each residue's region, and for each bond that may be either cis or trans."""
    residues = pool.starts + np.arange(len(pool.window))[:, None]
    regions = REGION_OF_CELL.take(library.cell_indices.take(residues))
    by_region, by_bond = [], []
    for offset, position in enumerate(pool.window):
        by_region.append(Partition(position, "region", regions[offset], scores.p_regions[position]))
        if 0 < scores.p_bonds[position, 0] < 1:
            cis_classes = CODE_CIS.take(library.kinds.take(residues[offset]))
            by_bond.append(Partition(position, "bond", cis_classes, scores.p_bonds[position]))
    return by_region + by_bond


def rake_weights(pool: CandidatePool, scores: ScoreTables, library: FragmentLibrary) -> CandidatePool:
    """Return `pool` with its weights rescaled towards the target fraction of each class.

    Neighbouring angles are correlated, so a sum of scores counts the same evidence repeatedly. Raking corrects that.
    """
    weights = pool.weights
    for partition in build_partitions(pool, scores, library):
        target_ratios = (partition.target_fractions + _RAKING_FLOOR) / (partition.sum_weights(weights) + _RAKING_FLOOR)
        weights = weights * (target_ratios**_RAKING_STRENGTH).take(partition.classes)
        weights /= weights.sum()
    return pool._replace(weights=weights)
