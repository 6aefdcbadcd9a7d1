"""The possible residue types of spin systems, and the offsets at which they match a sequence."""

import math
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from shiftfold.adapters.readers.assembly.spin_systems import SpinSystem
from shiftfold.adapters.readers.nomenclature.atoms import expand_side_chain_name, normalise_atom_name
from shiftfold.adapters.readers.nomenclature.names import (
    get_residue_letter,
)
from shiftfold.adapters.readers.nomenclature.ranges import Range
from shiftfold.adapters.readers.rows import Residue
from shiftfold.core.constants.nuclei import CA, CB, H
from shiftfold.core.data.table import AMINO_ACIDS, UNKNOWN_TYPE, encode_residue_types

PossibleTypes = Mapping[str, str]  # label -> the amino acids that the residue may be

MAX_CONFLICT_FRACTION = 0.1  # fraction of the residues whose type may differ from the sequence's
MIN_OVERLAP_RESIDUES = 20  # residues of the rows that lie in the sequence; half, for shorter lists
# An offset scores MATCH_SCORE for each matching residue, plus log(20 / the number of its possible types).
MATCH_SCORE, AMBIGUITY_MARGIN = 3.0, 2.5

# Shift thresholds that constrain the residue type, in ppm.
GLYCINE_CA = Range(38, 47)
NOT_GLYCINE_CA_ABOVE = 51
ALANINE_CB_BELOW = 23
HYDROXYL_CB_ABOVE = 58  # serine and threonine
MAX_MISNAMED_ATOMS = 1  # of one residue's side chain


def _infer_types_from_cb(ppm: float) -> set[str]:
    if ppm < ALANINE_CB_BELOW:
        return {"A"}
    return {"S", "T"} if ppm > HYDROXYL_CB_ABOVE else set(AMINO_ACIDS) - {"G"}


def _infer_types_from_atom_names(system: SpinSystem) -> set[str]:
    """Return the types that have the side-chain atoms of `system`, allowing for `MAX_MISNAMED_ATOMS`."""
    atoms = {normalise_atom_name(row.atom) for row, _ in system.side_chain_shifts}
    names = [name for name, step in atoms if not step]
    if system.step or len(names) <= MAX_MISNAMED_ATOMS:
        return set(AMINO_ACIDS)
    counts = {letter: sum(bool(expand_side_chain_name(letter, name)) for name in names) for letter in AMINO_ACIDS}
    min_count = max(counts.values()) - MAX_MISNAMED_ATOMS
    return {letter for letter, count in counts.items() if count >= min_count}


def _infer_system_types(system: SpinSystem) -> str:
    if (letter := get_residue_letter(system.name)) != "X":
        return letter
    possible_types = _infer_types_from_atom_names(system)
    for (nucleus, member, step), ppm in system.shifts:
        if step:
            continue
        if member or (nucleus == CA and GLYCINE_CA.contains_shift(ppm)):
            return "G"
        if nucleus == H:
            possible_types -= {"P"}
        elif nucleus == CB:
            possible_types &= _infer_types_from_cb(ppm)
        elif nucleus == CA and ppm > NOT_GLYCINE_CA_ABOVE:
            possible_types -= {"G"}
    return "".join(sorted(possible_types))


def _get_priority(system: SpinSystem) -> tuple[bool, bool, int, str]:
    return get_residue_letter(system.name) != "X", bool(system.name), len(system.shifts), system.name


def index_by_label(systems: Iterable[SpinSystem]) -> dict[str, SpinSystem]:
    """Return each label's primary spin system: a typed one, with the most shifts."""
    primary_systems: dict[str, SpinSystem] = {}
    for system in systems:
        previous_system = primary_systems.get(system.label)
        if previous_system is None or _get_priority(system) >= _get_priority(previous_system):
            primary_systems[system.label] = system
    return primary_systems


def infer_possible_types(systems: Iterable[SpinSystem]) -> PossibleTypes:
    """Return each residue's possible types: from its name or, in a list without names, from its shifts."""
    primary_systems = index_by_label(systems).values()
    typed_systems = [system for system in primary_systems if get_residue_letter(system.name) != "X"]
    return {
        system.label: types for system in typed_systems or primary_systems if (types := _infer_system_types(system))
    }


def find_type_conflicts(residues: Sequence[Residue], possible_types_by_label: PossibleTypes) -> list[Residue]:
    """Return the residues whose type is not among their `possible_types_by_label`."""
    typed = (
        (residue, get_residue_letter(residue.name)) for residue in residues if residue.label in possible_types_by_label
    )
    return [
        residue
        for residue, letter in typed
        if letter not in ("", "X") and letter not in possible_types_by_label[residue.label]
    ]


def is_consistent(residues: Sequence[Residue], possible_types_by_label: PossibleTypes) -> bool:
    overlap_count = sum(residue.label in possible_types_by_label for residue in residues)
    has_enough_overlap = overlap_count >= min(len(possible_types_by_label) / 2, MIN_OVERLAP_RESIDUES)
    return (
        has_enough_overlap
        and len(find_type_conflicts(residues, possible_types_by_label)) <= MAX_CONFLICT_FRACTION * overlap_count
    )


def find_best_offsets(
    chain: Sequence[Residue], possible_types_by_label: PossibleTypes, sequence: Sequence[Residue]
) -> list[int]:
    """Return the best start index of `chain` in `sequence`, then any others within `AMBIGUITY_MARGIN`.

    All offsets are scored at once, as one cross-correlation for each amino acid.
    """
    weights = np.zeros((UNKNOWN_TYPE + 1, len(chain)))
    for index, residue in enumerate(chain):
        if types := possible_types_by_label.get(residue.label):
            weights[UNKNOWN_TYPE, index] = MATCH_SCORE
            weights[encode_residue_types(types), index] = MATCH_SCORE + np.log(len(AMINO_ACIDS) / len(types))
    type_mask = (
        encode_residue_types("".join(get_residue_letter(residue.name) or "X" for residue in sequence))
        == np.arange(len(weights))[:, None]
    )
    count = len(chain) + len(sequence) - 1
    size = 2 ** math.ceil(math.log2(count + 1))  # a power of two is transformed fastest
    spectrum = np.fft.rfft(type_mask, size) * np.fft.rfft(weights[:, ::-1], size)
    scores = np.fft.irfft(spectrum.sum(axis=0), size)[:count].round(6)
    order = np.argsort(-scores, kind="stable")
    return [int(index) - len(chain) + 1 for index in order[scores[order] > scores[order[0]] - AMBIGUITY_MARGIN]]
