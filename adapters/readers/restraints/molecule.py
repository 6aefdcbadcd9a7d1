"""The chains that restraints refer to: the shift tables' chains, their copies, and partners that a file declares."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain as concatenate
from itertools import count
from string import ascii_uppercase
from typing import NamedTuple

from shiftfold.adapters.readers.restraints.atom_names import UNKNOWN_RESIDUE, are_types_compatible
from shiftfold.adapters.readers.restraints.rows import DeclaredChain
from shiftfold.adapters.text_formatting import format_list
from shiftfold.core.constants.residues import RESIDUES
from shiftfold.core.data.errors import InputError
from shiftfold.core.data.restraints import RestraintChain
from shiftfold.core.data.table import ShiftTable

MAX_CHAIN_COUNT = 200
_MIN_IDENTITY = 0.9
_WORD_LENGTH = 4  # residues, in the search for the diagonal on which two sequences agree


class Residue(NamedTuple):
    chain: RestraintChain
    position: int


ResidueLookup = dict[str, Residue]  # by the file's label


def check_chain_count(chain_count: int) -> None:
    if chain_count > MAX_CHAIN_COUNT:
        raise InputError("too_large", f"restraints can be read for at most {MAX_CHAIN_COUNT} chains; split the file")


def _find_diagonal(declared_names: Sequence[str], names: Sequence[str]) -> int:
    """Return the index in `names` of the first declared residue, by the most words in common."""
    starts = {tuple(names[i : i + _WORD_LENGTH]): i for i in range(len(names))}
    words = (tuple(declared_names[i : i + _WORD_LENGTH]) for i in range(len(declared_names)))
    votes = Counter(starts[word] - i for i, word in enumerate(words) if word in starts)
    return votes.most_common(1)[0][0] if votes else 0


def _align_chain(declared: DeclaredChain, chain: RestraintChain) -> dict[str, int]:
    """Return the index in `chain` of each declared residue; empty if the two are different molecules."""
    if declared.residue_names == chain.residue_names:
        return {label: index for index, label in enumerate(declared.labels)}
    index_by_id = {residue_id: index for index, residue_id in enumerate(chain.residue_ids)}
    start = _find_diagonal(declared.residue_names, chain.residue_names)
    candidates: list[list[int | None]] = [
        [index_by_id.get(label) for label in declared.author_labels],
        [index_by_id.get(label) for label in declared.labels],
        [i if 0 <= i < len(chain.residue_ids) else None for i in range(start, start + len(declared.labels))],
    ]
    known_counts = [sum(name != UNKNOWN_RESIDUE for name in molecule.residue_names) for molecule in (declared, chain)]
    best_indices: dict[str, int] = {}
    best_match_count = min(known_counts) // 2
    for indices in candidates:
        pairs = [(declared.residue_names[i], chain.residue_names[j]) for i, j in enumerate(indices) if j is not None]
        matches = [are_types_compatible(*pair) for pair in pairs if UNKNOWN_RESIDUE not in pair]
        if sum(matches) > best_match_count and sum(matches) >= _MIN_IDENTITY * len(matches):
            best_match_count = sum(matches)
            best_indices = {label: i for label, i in zip(declared.labels, indices, strict=True) if i is not None}
    return best_indices


class MolecularSystem:
    """The chains known so far. Files that are read together share one system, so their copies have the same names."""

    def __init__(self, tables: Sequence[ShiftTable]) -> None:
        self.chains: dict[str, RestraintChain] = {}
        self._copy_counts: dict[str, int] = {}
        self._positions: dict[str, dict[str, int]] = {}
        self._has_tables = bool(tables)
        for table in tables:
            if table.chain not in self.chains:
                self._add_chain(RestraintChain.from_table(table))
                self._copy_counts[table.chain] = table.copies

    def _add_chain(self, chain: RestraintChain) -> RestraintChain:
        check_chain_count(len(self.chains) + 1)
        identical = (other for other in self.chains.values() if other.residue_names == chain.residue_names)
        self.chains[chain.name] = replace(chain, table_chain=next(identical, chain).table_chain)
        return self.chains[chain.name]

    def _choose_name(self, *preferred_names: str) -> str:
        is_numbered = bool(self.chains) and all(name.isdecimal() for name in self.chains)
        names = concatenate(preferred_names, () if is_numbered else ascii_uppercase, map(str, count(1)))
        return next(name for name in names if name and name not in self.chains)

    def add_copy(self, chain: RestraintChain, *preferred_names: str) -> RestraintChain:
        return self._add_chain(replace(chain, name=self._choose_name(*preferred_names)))

    def get_positions(self, chain_name: str) -> dict[str, int]:
        """Return the index of each residue id in a chain."""
        if chain_name not in self._positions:
            self._positions[chain_name] = {
                residue_id: index for index, residue_id in enumerate(self.chains[chain_name].residue_ids)
            }
        return self._positions[chain_name]

    def get_copies(self, chain: RestraintChain) -> list[RestraintChain]:
        return [
            other for other in self.chains.values() if other is chain or (other.table_chain or "") == chain.table_chain
        ]

    def get_distinct_chains(self) -> Iterator[RestraintChain]:
        """Yield the first copy of each chain."""
        return (chain for chain in self.chains.values() if self.get_copies(chain)[0] is chain)

    def add_expected_copies(self) -> None:
        """Add the copies that a shift file declared and gave no table for."""
        for name, copy_count in self._copy_counts.items():
            for _ in range(copy_count - len(self.get_copies(self.chains[name]))):
                self.add_copy(self.chains[name])

    def _add_partner(self, declared: DeclaredChain) -> RestraintChain:
        name = self._choose_name(*declared.aliases)
        is_query = not self._has_tables and any(residue_name in RESIDUES for residue_name in declared.residue_names)
        author_labels = declared.author_labels
        labels = author_labels if all(author_labels) and len(set(author_labels)) == len(author_labels) else None
        chain = RestraintChain(name, labels or declared.labels, declared.residue_names, name if is_query else None)
        return self._add_chain(chain)

    def match_declared_chains(self, declared_chains: Sequence[DeclaredChain]) -> dict[str, ResidueLookup]:
        """Return a lookup for each declared chain, adding those that the system lacks as copies or as partners."""
        lookups: dict[str, ResidueLookup] = {}
        claimed_names: set[str] = set()
        for declared in sorted(declared_chains, key=lambda candidate: self.chains.keys().isdisjoint(candidate.aliases)):
            preferred = sorted(
                self.chains.values(),
                key=lambda candidate: (candidate.name in claimed_names, candidate.name not in declared.aliases),
            )
            alignments = ((chain, _align_chain(declared, chain)) for chain in preferred)
            chain, indices = next((pair for pair in alignments if pair[1]), (None, {}))
            if chain is None:
                chain, indices = self._add_partner(declared), {label: i for i, label in enumerate(declared.labels)}
            elif chain.name in claimed_names:
                is_numbered = chain.name.isdecimal()
                chain = self.add_copy(chain, *(name for name in declared.aliases if name.isdecimal() == is_numbered))
            claimed_names.add(chain.name)
            lookups[declared.key] = {label: Residue(chain, index) for label, index in indices.items()}
        if lookups and not any(self.chains[name].table_chain for name in claimed_names):
            chain_names = format_list(declared.aliases[0] for declared in declared_chains)
            message = f"none of its chains ({chain_names}) has the protein's sequence; give this protein's restraints"
            raise InputError("sequence_mismatch", message)
        return lookups
