"""Fits the terms that are added to POTENCI's random coil.

`python -m shiftfold.training.published.random_coil DATA` prints random_coil_fitted.txt.
"""

import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from shiftfold.core.constants.nuclei import CA
from shiftfold.core.data.table import AMINO_ACIDS, Bools, Floats, ShiftTable, compute_window_sum
from shiftfold.core.preprocessing.random_coil import COIL_SD_PPM, POTENCI_TERMS, RandomCoilTerms
from shiftfold.training.corpus.cleaning import drop_mirrored_carbonyls
from shiftfold.training.corpus.records import load_records

FITTING_SETS = ("train_disordered", "train", "train_more", "train_unlabelled")
CHAIN_END = "c"

_HALF_WINDOW = 4  # residues on each side that decide whether a residue is disordered
_MIN_NEIGHBOUR_SHIFTS = 12
_MIN_RESIDUES = 10  # required to estimate a chain's referencing offsets
_MAX_CHI_SQUARE = 16.0  # cap on the contribution of one shift
# Limits on the neighbours' mean chi-square relative to the random coil, before and after re-referencing.
_INITIAL_CHI_SQUARE_LIMIT, _FINAL_CHI_SQUARE_LIMIT = 4.0, 2.2
_PSEUDOCOUNT = 3  # pseudocount: the median of this many values is shrunk by half

_HEADER = """\
# Terms added to POTENCI's, in the format of random_coil.txt: each residue type before proline, and at the C terminus.
# They are shrunken medians over {residues:,} disordered residues of the training sets, written by
# python -m shiftfold.training.published.random_coil ../shared/data"""


class DisorderedResidues(NamedTuple):
    pairs: list[str]  # each residue's letter and the next one's, or CHAIN_END
    secondary_ppm: Floats  # (residue, nucleus), re-referenced

    def select_shifts(self, letters: str, next_letter: str) -> Floats:
        return self.secondary_ppm[[pair[0] in letters and pair[1] == next_letter for pair in self.pairs]]


def compute_medians(values: Floats) -> Floats:
    """Return the median of each column of (residue, nucleus) `values`, or 0 for a column with no finite value."""
    columns = [column[np.isfinite(column)] for column in values.T]
    return np.array([np.median(column) if len(column) else 0.0 for column in columns])


def _has_coil_neighbours(secondary_ppm: Floats, limit: float) -> Bools:
    """Return a mask of the residues whose neighbours have a mean chi-square below `limit`.

    A residue's own shifts are excluded, since selecting on them would hide errors of the random coil.
    """
    chi_squares = np.minimum((secondary_ppm / COIL_SD_PPM) ** 2, _MAX_CHI_SQUARE)
    residue_sum, residue_count = np.nansum(chi_squares, axis=1), np.isfinite(chi_squares).sum(axis=1)
    neighbour_sum = compute_window_sum(residue_sum, _HALF_WINDOW) - residue_sum
    neighbour_count = compute_window_sum(residue_count, _HALF_WINDOW) - residue_count
    return np.asarray((neighbour_count >= _MIN_NEIGHBOUR_SHIFTS) & (neighbour_sum < limit * neighbour_count))


def collect_disordered_residues(tables: Iterable[ShiftTable], terms: RandomCoilTerms) -> DisorderedResidues:
    """Return the residues in disordered segments, from the first table with each sequence."""
    pairs: list[str] = []
    rows: list[Floats] = []
    seen_sequences = set()
    for table in tables:
        if table.sequence in seen_sequences or np.isnan(table.ppm[:, CA]).all():
            continue
        seen_sequences.add(table.sequence)
        secondary_ppm = table.ppm - terms.compute_shifts(table.sequence, table.sample)
        secondary_ppm -= compute_medians(secondary_ppm[_has_coil_neighbours(secondary_ppm, _INITIAL_CHI_SQUARE_LIMIT)])
        is_disordered = _has_coil_neighbours(secondary_ppm, _FINAL_CHI_SQUARE_LIMIT)
        if is_disordered.sum() >= _MIN_RESIDUES:
            letters = table.sequence + CHAIN_END
            pairs += [letters[position : position + 2] for position in np.flatnonzero(is_disordered)]
            rows += list(secondary_ppm[is_disordered] - compute_medians(secondary_ppm[is_disordered]))
    return DisorderedResidues(pairs, np.array(rows).reshape(-1, len(COIL_SD_PPM)))


def _compute_shrunken_medians(values: Floats) -> Floats:
    counts = np.isfinite(values).sum(axis=0)
    return np.asarray(compute_medians(values) * counts / (counts + _PSEUDOCOUNT))


def _format_term(term: str, residues: str, ppm: Floats) -> str:
    return " ".join([term, residues, "1", *(f"{value:z.3f}" for value in ppm)])


def fit_terms(tables: Iterable[ShiftTable]) -> Iterator[str]:
    """Yield the lines of random_coil_fitted.txt."""
    residues = collect_disordered_residues(tables, RandomCoilTerms.from_files(POTENCI_TERMS))
    yield _HEADER.format(residues=len(residues.pairs))
    for letter in AMINO_ACIDS:
        yield _format_term("pair", f"{letter}/P", _compute_shrunken_medians(residues.select_shifts(letter, "P")))
    carboxylate_ppm = compute_medians(residues.select_shifts(AMINO_ACIDS, CHAIN_END))
    yield _format_term("neighbour", CHAIN_END, carboxylate_ppm)
    for letter in AMINO_ACIDS:
        yield _format_term(
            "pair",
            f"{letter}/{CHAIN_END}",
            _compute_shrunken_medians(residues.select_shifts(letter, CHAIN_END) - carboxylate_ppm),
        )


if __name__ == "__main__":
    records = (record for name in FITTING_SETS for record in load_records(Path(sys.argv[1]), name))
    print("\n".join(fit_terms(drop_mirrored_carbonyls(record).shift_table for record in records)))
