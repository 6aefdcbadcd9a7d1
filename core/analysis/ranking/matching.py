"""Matching a model's chain and residues to the sequence of a prediction."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from shiftfold.core.data.errors import InputError
from shiftfold.core.data.prediction import Prediction
from shiftfold.core.data.structure import CHI1, Conformer
from shiftfold.core.data.table import UNKNOWN_TYPE, Floats, Ints, encode_residue_types
from shiftfold.core.geometry.alignment import UNALIGNED, Alignment, align_chains, map_aligned_values

_ALIGNMENT_CACHE_SIZE = 64


class ChainMatch(NamedTuple):
    chain: Conformer
    positions: Ints  # for each residue of the shifts, its position in the chain, or UNALIGNED
    mutated: Ints  # the positions, among the shifts' residues, at which the chain has another amino acid
    other_chains: list[str]  # the names of the other chains that match

    def map_dihedrals(self, dihedrals: Floats) -> Floats:
        """Return the chain's `dihedrals` in the prediction's residue order. A mutated residue's chi1 is NaN."""
        mapped_dihedrals = map_aligned_values(dihedrals, self.positions)
        mapped_dihedrals[self.mutated, CHI1] = np.nan
        return mapped_dihedrals

    @property
    def aligned_plddt(self) -> Floats | None:
        """A predicted model's pLDDT, for the residues of the shifts."""
        return None if self.chain.plddt is None else map_aligned_values(self.chain.plddt, self.positions)


class ChainMatcher:
    """Finds a prediction's chain in many models. Alignments are cached by sequence."""

    def __init__(self, prediction: Prediction, chain_name: str | None = None, has_restraints: bool = False) -> None:
        table = prediction.table
        if not prediction.from_shifts.any() and not has_restraints:
            message = t"chain {table.chain} has no shifts to compare; give a shift file, or {'restraints':option}"
            raise InputError("no_shifts", message, table.source)
        self._table = table
        self._chain_name = chain_name
        self._alignments: dict[tuple[str, tuple[str, ...], bytes], Alignment] = {}

    def match_chain(self, chains: Sequence[Conformer], source: str) -> ChainMatch:
        """Return the match with the chain named `chain_name`, or else with the one that aligns best."""
        names = ", ".join(chain.name for chain in chains)
        alignments = {chain: self._align_chain(chain) for chain in chains if self._chain_name in (None, chain.name)}
        if not alignments:
            message = t"has no protein chain {self._chain_name!r}; choose from {names} for {'structure_chain':option}"
            raise InputError("no_chain", message, source)
        matching_chains = [chain for chain, alignment in alignments.items() if alignment.is_significant]
        if not matching_chains:
            searched_names = self._chain_name or names
            cause = f"no match in chain {searched_names} for the sequence of the shifts' chain {self._table.chain}"
            raise InputError("no_match", f"{cause}; give a structure of the same protein or a close homolog", source)
        best_chain = max(matching_chains, key=lambda chain: (alignments[chain].score, chain.name == self._table.chain))
        positions = alignments[best_chain].positions

        query_types = encode_residue_types(self._table.sequence)
        model_types = encode_residue_types(best_chain.sequence)[positions]
        are_both_known = (positions != UNALIGNED) & (query_types != UNKNOWN_TYPE) & (model_types != UNKNOWN_TYPE)
        mutated = np.flatnonzero(are_both_known & (query_types != model_types))
        return ChainMatch(
            best_chain, positions, mutated, [chain.name for chain in matching_chains if chain is not best_chain]
        )

    def _align_chain(self, chain: Conformer) -> Alignment:
        key = (chain.sequence, chain.residue_ids, chain.is_linked.tobytes())
        if key not in self._alignments:
            if len(self._alignments) == _ALIGNMENT_CACHE_SIZE:
                self._alignments.clear()
            self._alignments[key] = align_chains(self._table, chain, ~chain.is_linked)
        return self._alignments[key]
