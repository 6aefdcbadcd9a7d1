"""Which residue of a model each residue of a `RestraintSet` is."""

import re
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from shiftfold.core.data.ensemble import NON_PROTEIN, AtomTable
from shiftfold.core.data.restraints import RestraintChain, RestraintSet
from shiftfold.core.data.table import RESIDUE_NAMES, Bools
from shiftfold.core.geometry.alignment import UNALIGNED, Alignment, align_chains

type ResidueMapping = Mapping[tuple[str, str], int]  # (chain, residue id) of the restraints → `AtomTable` residue index

_LETTERS = {name: letter for letter, name in RESIDUE_NAMES.items()}


class _Sequence(NamedTuple):
    sequence: str
    residue_ids: tuple[str, ...]


def map_residues_by_id(table: AtomTable) -> ResidueMapping:
    """Return the mapping for a model with the chain names and residue ids of the restraints."""
    return {(residue.chain, residue.residue_id): index for index, residue in enumerate(table.residues)}


def map_residues_by_sequence(
    restraints: RestraintSet, table: AtomTable, chain_names: Mapping[str, str] | None = None
) -> ResidueMapping:
    """Return the mapping for a model with any chain names, numbering, tags and gaps.

    `chain_names` fixes the model's chain for some of the restraints' chains. Each other chain takes the unused one that
    aligns best: of equal ones, that with its own name, or else the first. Ligands are matched by residue name.
    """
    chain_names = chain_names or {}
    unused_chains = {name: _get_sequence(table, name) for name in table.protein_chains}
    mapping: dict[tuple[str, str], int] = {}
    # Chains with a fixed partner choose first, then those whose name the model has.
    for chain in sorted(restraints.chains, key=lambda c: (c.name not in chain_names, c.name not in unused_chains)):
        query = _Sequence("".join(_LETTERS.get(name, "X") for name in chain.residue_names), chain.residue_ids)
        alignments = {
            name: _align_sequences(query, target)
            for name, target in unused_chains.items()
            if chain_names.get(chain.name, name) == name
        }
        if related := [name for name, alignment in alignments.items() if alignment.is_significant]:
            best_name = max(related, key=lambda name: (alignments[name].score, name == chain.name))
            del unused_chains[best_name]
            for residue_id, position in zip(chain.residue_ids, alignments[best_name].positions.tolist(), strict=True):
                if position != UNALIGNED:
                    mapping[chain.name, residue_id] = int(table.protein_chains[best_name][position])
    for chain in restraints.chains:
        _map_ligands(chain, table, mapping)
    return mapping


def index_residues(restraints: RestraintSet) -> dict[tuple[str, str], int]:
    """Return the position of each (chain, residue id) within its chain."""
    return {
        (chain.name, residue_id): position
        for chain in restraints.chains
        for position, residue_id in enumerate(chain.residue_ids)
    }


def _get_sequence(table: AtomTable, chain_name: str) -> _Sequence:
    residues = [table.residues[index] for index in table.protein_chains[chain_name]]
    return _Sequence("".join(item.letter for item in residues), tuple(item.residue_id for item in residues))


def _align_sequences(query: _Sequence, target: _Sequence) -> Alignment:
    return align_chains(query, target, _find_numbering_gaps(target.residue_ids))


def _find_numbering_gaps(residue_ids: tuple[str, ...]) -> Bools:
    """Return whether the numbering skips before each residue, which indicates missing residues."""
    matches = (re.match(r"-?\d+", residue_id) for residue_id in residue_ids)
    return np.diff([int(match[0]) if match else np.nan for match in matches], prepend=np.nan) > 1


def _map_ligands(chain: RestraintChain, table: AtomTable, mapping: dict[tuple[str, str], int]) -> None:
    """Add each unmapped ligand to `mapping`: the model's with the same name, and the same id if there is one."""
    used_indices = set(mapping.values())
    for residue_id, name in zip(chain.residue_ids, chain.residue_names, strict=True):
        if name in _LETTERS or (chain.name, residue_id) in mapping:
            continue
        candidates = [
            (residue.residue_id != residue_id, residue.chain != chain.name, index)
            for index, residue in enumerate(table.residues)
            if residue.name == name and residue.letter == NON_PROTEIN and index not in used_indices
        ]
        if candidates:
            *_, index = min(candidates)
            mapping[chain.name, residue_id] = index
            used_indices.add(index)
