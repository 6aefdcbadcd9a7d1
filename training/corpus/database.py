"""Selects the non-redundant, well-defined training data that the published methods require."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from shiftfold.core.data.errors import InputError
from shiftfold.core.data.prediction import COIL, STATES
from shiftfold.core.data.table import Bools, Floats
from shiftfold.training.corpus.records import NO_LABEL, Record, encode_three_states

CHAINS_PER_FAMILY = 3
MIN_RESIDUES = 35
MIN_CONFORMER_AGREEMENT = 0.9  # fraction of the conformers


def select_representatives(records: Sequence[Record]) -> list[Record]:
    """Return the most completely assigned chains of each family, excluding short and paramagnetic chains."""
    families = defaultdict(list)
    for record in sorted(records, key=lambda record: np.isnan(record.shift_table.ppm).mean()):
        if len(record.sequence) >= MIN_RESIDUES and not record.paramagnetic:
            families[record.family].append(record)
    if not families:
        raise InputError("small_corpus", f"the corpus has no chain of {MIN_RESIDUES} residues or more; add some")
    return [record for family in families.values() for record in family[:CHAINS_PER_FAMILY]]


def find_well_defined_residues(record: Record) -> Bools:
    """Return a mask of the labelled residues, excluding those with `agreement` below MIN_CONFORMER_AGREEMENT."""
    return np.asarray((record.state_labels != NO_LABEL) & ~(record.agreement < MIN_CONFORMER_AGREEMENT))


def compute_state_fractions(record: Record) -> Floats:
    """Return the fraction of the chain's conformers or structures in each state, as (residue, 3).

    The labelled state gets `agreement`, and the remainder is distributed according to `other_dssp`. If that has no
    other state, the remainder goes to coil for helix and strand, and to helix and strand for coil.
    """
    states = np.arange(len(STATES))
    agreement = np.nan_to_num(record.agreement, nan=1)[:, None]
    is_labelled_state = record.state_labels[:, None] == states
    votes = np.zeros(is_labelled_state.shape)
    for letters in record.other_dssp:
        votes += (encode_three_states(letters)[:, None] == states) & ~is_labelled_state
    default_votes = np.where(is_labelled_state[:, [COIL]], states != COIL, states == COIL)
    votes = np.where(votes.any(axis=1, keepdims=True), votes, default_votes)
    return np.asarray(is_labelled_state * agreement + (1 - agreement) * votes / votes.sum(axis=1, keepdims=True))
