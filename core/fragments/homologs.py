"""Finds a sequence's homologs in a library: short ungapped seeds, then gapped alignment of the best chains."""

import math
import re

import numpy as np

from shiftfold.core.data.table import Floats, Ints
from shiftfold.core.fragments.library import FragmentLibrary
from shiftfold.core.fragments.windows import CostTerm, find_low_cost_windows, iter_query_blocks
from shiftfold.core.geometry.blosum import get_substitution_rows

# BLAST's gap costs for BLOSUM62, and the Karlin-Altschul parameters that go with them.
_GAP_OPEN, _GAP_EXTEND = 11, 1
_LAMBDA, _K = 0.267, 0.041
# The E-value threshold is computed for a library of this nominal size, regardless of the actual size.
_MAX_E_VALUE, _NOMINAL_RESIDUES = 0.01, 3_500_000

_SEED_SIZE = 18  # residues
_SEED_SCORE = 30  # the minimum for a chain to be aligned
_MAX_SEED_TERM = 7  # so that a few identical rare residues do not make a seed
_CHAINS_PER_BATCH = 120
_HISTIDINE_TAG = re.compile("H{5,}")


def find_homologs(sequence: str, library: FragmentLibrary) -> Ints:
    """Return the indices of the library's chains that are homologous to `sequence`, by descending score."""
    untagged = _HISTIDINE_TAG.sub(lambda tag: "X" * len(tag[0]), sequence)
    profile = np.pad(get_substitution_rows(untagged), ((0, 0), (0, 1)), constant_values=-1)  # a last column for X
    min_score = math.log(_K * len(sequence) * _NOMINAL_RESIDUES / _MAX_E_VALUE) / _LAMBDA

    seeded_chains = _find_seeded_chains(profile, library)
    scores = np.zeros(len(library.names), dtype=np.intp)
    for start in range(0, len(seeded_chains), _CHAINS_PER_BATCH):
        chains = seeded_chains[start : start + _CHAINS_PER_BATCH]
        scores[chains] = _compute_alignment_scores(profile, library.select_chains(chains))
        if scores[chains].max() < min_score:  # the remaining chains have weaker seeds
            break
    homologs = np.flatnonzero(scores >= min_score)
    return np.asarray(homologs[np.argsort(-scores[homologs], kind="stable")])


def _find_seeded_chains(profile: Floats, library: FragmentLibrary) -> Ints:
    """Return the indices of the chains with an ungapped match of at least _SEED_SCORE, by descending score."""
    size = min(_SEED_SIZE, len(profile))
    best_scores = np.zeros(len(library.names), dtype=np.intp)
    for block in iter_query_blocks(len(profile), size):
        costs = -profile[block].T.clip(max=_MAX_SEED_TERM).astype(np.int16)
        limits = np.full(len(block) - size + 1, 1 - _SEED_SCORE)
        hits = find_low_cost_windows([CostTerm(library.residue_types, costs)], size, range(len(library)), limits)
        np.maximum.at(best_scores, library.get_chain_indices(hits.starts + size // 2), -hits.costs)
    return np.argsort(-best_scores, kind="stable")[: np.count_nonzero(best_scores)]


def _compute_alignment_scores(profile: Floats, library: FragmentLibrary) -> Ints:
    """Return each chain's best local alignment score (Smith and Waterman, with affine gaps)."""
    types = library.residue_types.astype(np.intp)
    rows = profile.astype(np.int32)
    # The cumulative gap extension cost, with a step between chains that exceeds any alignment score.
    chain_offsets = np.abs(rows).max(axis=1).sum() * np.repeat(np.arange(len(library.names)), library.lengths)
    extension_costs = (_GAP_EXTEND * np.arange(len(library)) + chain_offsets).astype(np.int32)
    gap_costs = extension_costs + _GAP_OPEN

    previous_scores, query_gap_scores, best_scores, zeros = np.zeros((4, len(library)), dtype=np.int32)
    for row in rows:
        query_gap_scores = np.maximum(previous_scores - _GAP_OPEN, query_gap_scores) - _GAP_EXTEND
        match_scores = np.roll(previous_scores, 1)
        match_scores[library.chain_starts] = 0
        match_scores += row.take(types)
        scores_without_gap = np.maximum(np.maximum(match_scores, query_gap_scores), zeros)
        previous_scores = np.maximum(
            scores_without_gap, np.maximum.accumulate(scores_without_gap + extension_costs) - gap_costs
        )
        np.maximum(best_scores, previous_scores, out=best_scores)
    return np.asarray(np.maximum.reduceat(best_scores, library.chain_starts))
