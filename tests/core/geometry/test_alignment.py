import tracemalloc

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from shiftfold import ShiftTable
from shiftfold.core.geometry.alignment import UNALIGNED, align_chains

UBIQUITIN = "MQIFVKTLTGKTITLEVEPSDTIENVKAKIQDKEGIPPDQQRLIFAGKQLEDGRTLSDYNIQKESTLHLVLRLRGG"


@given(st.integers(0, 15), st.integers(25, 40), st.integers(0, 20), st.integers(-50, 500))
def test_alignment_tolerates_tags_gaps_and_renumbering(start, gap_start, gap_length, first_residue):
    target_indices = np.array([i for i in range(start, 76) if not gap_start <= i < gap_start + gap_length])
    target = ShiftTable.from_sequence("".join(UBIQUITIN[i] for i in target_indices), first_residue=first_residue)
    alignment = align_chains(
        ShiftTable.from_sequence("WCWCW" + UBIQUITIN), target, np.diff(target_indices, prepend=-9) > 1
    )
    assert alignment.is_significant
    assert (np.flatnonzero(alignment.positions != UNALIGNED) - 5).tolist() == target_indices.tolist()


def test_numbering_picks_the_copy_of_a_repeat():
    alignment = align_chains(
        ShiftTable.from_sequence(UBIQUITIN, first_residue=77), ShiftTable.from_sequence(UBIQUITIN * 3)
    )
    assert alignment.positions.tolist() == list(range(76, 152))


def test_a_shared_tag_is_not_a_significant_alignment():
    tag = "MGSSHHHHHHSSGLVPRGSH"
    assert not align_chains(
        ShiftTable.from_sequence(tag + UBIQUITIN), ShiftTable.from_sequence(tag + UBIQUITIN[::-1])
    ).is_significant


def test_a_long_alignment_is_exact_in_linear_memory():
    peak_bytes = []
    for length in (1500, 3000):
        letters = np.random.default_rng(0).choice(list("ACDEFGHIKLMNPQRSTVY"), length)
        letters[500:530] = letters[1020:1030] = "W"  # absent from the target; both span a checkpoint row
        target_indices = np.flatnonzero(letters != "W")
        query, target = (ShiftTable.from_sequence("".join(part)) for part in (letters, letters[target_indices]))
        tracemalloc.start()
        positions = align_chains(query, target).positions
        peak_bytes.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
        assert positions[target_indices].tolist() == list(range(len(target_indices)))
    assert peak_bytes[1] < 2.5 * peak_bytes[0]
