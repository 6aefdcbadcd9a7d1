"""How well a file's residue numbers fit a sequence, and the offset at which they fit best.

The evidence on a residue is the set of amino acids that agree with its rows: one if the file names residues, and
otherwise those that have all its atoms. A match scores the log-odds against a random residue.
"""

import math
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from shiftfold.adapters.readers.restraints.atom_names import (
    get_parent_name,
    normalize_atom_name,
    normalize_residue_name,
)
from shiftfold.adapters.readers.restraints.rows import Nomenclature, RawAtom
from shiftfold.core.constants.residues import RESIDUES

Evidence = dict[int, frozenset[str]]  # by residue number
NumberedSequence = Mapping[int, str]  # residue names by number

_ALL_TYPES = frozenset(RESIDUES)
_MISMATCH_SCORE = -3.0
_MIN_SCORE = 8.0  # three named residues that all match
_MIN_SCORE_MARGIN = 4.0  # over the next best offset
_MAX_MISMATCH_FRACTION = 0.1
_MAX_SAMPLED_RESIDUES = 200


class Fit(NamedTuple):
    score: float
    match_count: int
    mismatch_count: int

    @property
    def is_consistent(self) -> bool:
        return self.mismatch_count <= _MAX_MISMATCH_FRACTION * (self.match_count + self.mismatch_count)

    @property
    def is_significant(self) -> bool:
        return self.is_consistent and self.score >= _MIN_SCORE


@lru_cache(maxsize=4096)
def _get_possible_types(residue_spelling: str, atom_spelling: str, nomenclature: Nomenclature) -> frozenset[str]:
    if (name := get_parent_name(normalize_residue_name(residue_spelling))) in RESIDUES:
        return frozenset({name})
    if residue_spelling:
        return _ALL_TYPES
    return frozenset(name for name in RESIDUES if normalize_atom_name(name, atom_spelling, nomenclature)) or _ALL_TYPES


def collect_evidence(atoms: Iterable[RawAtom], nomenclature: Nomenclature) -> Evidence:
    """Return the possible types of each numbered residue, omitting residues whose rows contradict each other."""
    evidence: Evidence = {}
    for atom in atoms:
        if (number := parse_residue_number(atom.label)) is not None:
            atom_name = "" if atom.residue_name or atom.residue_step else atom.atom_name
            types = _get_possible_types(atom.residue_name, atom_name, nomenclature)
            evidence[number] = evidence.get(number, _ALL_TYPES) & types
    return {number: types for number, types in evidence.items() if types and types != _ALL_TYPES}


def parse_residue_number(label: str) -> int | None:
    return int(label) if label.removeprefix("-").isdecimal() and len(label) < 10 else None


def _compute_match_score(types: frozenset[str]) -> float:
    return math.log(len(_ALL_TYPES) / len(types))


def compute_fit(evidence: Evidence, sequence: NumberedSequence, offset: int = 0) -> Fit:
    """Compare each residue number, less `offset`, with the sequence. Numbers outside it count for nothing."""
    score, match_count, mismatch_count = 0.0, 0, 0
    for number, types in evidence.items():
        name = get_parent_name(sequence.get(number - offset, ""))
        if name in types:
            score, match_count = score + _compute_match_score(types), match_count + 1
        elif name in RESIDUES:
            score, mismatch_count = score + _MISMATCH_SCORE, mismatch_count + 1
    return Fit(score, match_count, mismatch_count)


def find_offsets(evidence: Evidence, sequence: NumberedSequence) -> list[int]:
    """Return the offsets (file's number less the sequence's) at which the evidence clearly fits, best first.

    One offset is returned if it is clearly the best. Several are if they explain separate residues, as the copies of
    a homo-oligomer do. None is returned if two offsets explain the same residues about equally well.
    """
    names = {number: get_parent_name(name) for number, name in sequence.items() if get_parent_name(name) in RESIDUES}
    offsets: list[int] = []
    while evidence and names:
        numbers, types = np.array(list(names)), np.array(list(names.values()))
        sample = list(evidence.items())[:: len(evidence) // _MAX_SAMPLED_RESIDUES + 1]
        scores = [
            np.where(np.isin(types, list(residue_types)), _compute_match_score(residue_types), _MISMATCH_SCORE)
            for _, residue_types in sample
        ]
        differences = np.concatenate([number - numbers for number, _ in sample])
        candidates, indices = np.unique(differences, return_inverse=True)
        totals = np.bincount(indices, np.concatenate(scores))
        ranked: list[int] = candidates[np.argsort(-totals, kind="stable")[:_MAX_SAMPLED_RESIDUES]].tolist()
        best = compute_fit(evidence, names, ranked[0])
        explained = {
            number: residue_types for number, residue_types in evidence.items() if number - ranked[0] in sequence
        }
        rival_score = max((compute_fit(explained, names, offset).score for offset in ranked[1:10]), default=0.0)
        if not best.is_significant or best.score - rival_score < _MIN_SCORE_MARGIN:
            break
        offsets.append(ranked[0])
        evidence = {number: residue_types for number, residue_types in evidence.items() if number not in explained}
    return offsets
