"""Backbones with one segment in the wrong state, for the ranking report.

States are defined by phi and psi, because the torsion sets have no DSSP labels. Segments are selected from the true
backbone alone, whether or not their residues are assigned or rigid.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from shiftfold.core.analysis.ramachandran import is_extended, is_helical
from shiftfold.core.data.structure import PHI, PSI
from shiftfold.core.data.table import Floats, Ints

SEGMENT_LENGTH = 7
_MAX_LOOP_RESIDUES_IN_ONE_STATE = 4  # a loop has at most this many helical residues, and as many extended ones
_TRIALS_PER_PROTEIN = 2
_IDEAL_ANGLES = {"ideal helix": (-60.0, -45.0), "ideal strand": (-120.0, 130.0), "polyproline II": (-70.0, 145.0)}

# The true state, and what replaces it. "helix", "strand" and "loop" are real segments of other proteins.
SUBSTITUTIONS = (
    ("helix", "strand"),
    ("helix", "ideal strand"),
    ("helix", "polyproline II"),
    ("helix", "loop"),
    ("strand", "helix"),
    ("strand", "ideal helix"),
    ("strand", "loop"),
    ("loop", "helix"),
    ("loop", "strand"),
)


class Decoy(NamedTuple):
    protein_index: int
    dihedrals: Floats  # (residue, 4)


def find_segment_starts(dihedrals: Floats, state: str) -> Ints:
    """Return the start index of each window of SEGMENT_LENGTH residues in `state`: "helix", "strand" or "loop"."""
    angles = dihedrals[:, [PHI, PSI]]
    if len(angles) < SEGMENT_LENGTH:
        return np.array([], dtype=np.intp)
    masks = np.array([is_helical(angles), is_extended(angles), np.isfinite(angles).all(axis=1)])
    helical_count, extended_count, known_count = sliding_window_view(masks, SEGMENT_LENGTH, axis=1).sum(axis=2)
    is_irregular = np.maximum(helical_count, extended_count) <= _MAX_LOOP_RESIDUES_IN_ONE_STATE
    matches = {
        "helix": helical_count == SEGMENT_LENGTH,
        "strand": extended_count == SEGMENT_LENGTH,
        "loop": is_irregular & (known_count == SEGMENT_LENGTH),
    }
    return np.flatnonzero(matches[state])


def generate_decoys(
    backbones: Sequence[Floats], true_state: str, replacement: str, rng: np.random.Generator
) -> Iterator[Decoy]:
    """Yield copies of the (residue, 4) `backbones` in which one segment in `true_state` has `replacement`'s angles."""
    donors = _collect_donors(backbones, replacement)
    if not donors:
        return
    for protein_index, dihedrals in enumerate(backbones):
        for start in rng.permutation(find_segment_starts(dihedrals, true_state))[:_TRIALS_PER_PROTEIN]:
            altered = dihedrals.copy()
            altered[start : start + SEGMENT_LENGTH, [PHI, PSI]] = donors[rng.integers(len(donors))]
            yield Decoy(protein_index, altered)


def _collect_donors(backbones: Sequence[Floats], replacement: str) -> list[Floats]:
    """Return the (SEGMENT_LENGTH, 2) angles of every segment of the type `replacement`."""
    if replacement in _IDEAL_ANGLES:
        return [np.tile(_IDEAL_ANGLES[replacement], (SEGMENT_LENGTH, 1))]
    return [
        dihedrals[start : start + SEGMENT_LENGTH, [PHI, PSI]]
        for dihedrals in backbones
        for start in find_segment_starts(dihedrals, replacement)
    ]
