"""The shifts of atoms beyond CB, and of glycine's two alpha protons, under the BMRB's names."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from shiftfold.adapters.readers.assembly.skipped_values import SkippedValueCounts
from shiftfold.adapters.readers.assembly.spin_systems import SpinSystem
from shiftfold.adapters.readers.assembly.values import are_within_tolerance
from shiftfold.adapters.readers.nomenclature.atoms import expand_side_chain_name, is_side_chain, normalise_atom_name
from shiftfold.adapters.readers.nomenclature.names import PARENTS
from shiftfold.adapters.readers.rows import Row
from shiftfold.core.constants.nuclei import HA
from shiftfold.core.data.table import Floats, ShiftTable

# How indirectly a row names an atom: the residue offset, then the number of atoms that its name covers.
_NameDistance = tuple[int, int]


class SideChainCollector:
    """Collects side-chain shifts. An exact name overrides a group name, and a direct row an i-1 entry."""

    def __init__(
        self, table: ShiftTable, indexed_systems: Sequence[tuple[int, SpinSystem]], skipped_values: SkippedValueCounts
    ) -> None:
        self.unknown: list[tuple[Row, float]] = []  # in standard residues, under names that no residue has
        self._table, self._value_counts = table, skipped_values
        self._entries: defaultdict[tuple[str, int], list[tuple[_NameDistance, float]]] = defaultdict(list)
        self._letters = list(table.sequence)
        for index, name in table.modified.items():
            self._letters[index] = PARENTS.get(name, "X")
        for index, system in indexed_systems:
            if self._letters[index] == "G":
                self._add_alpha_protons(index, system)
            self._add_side_chain_shifts(index, system)

    def _add_shift(self, index: int, name: str, step: int, ppm: float) -> bool:
        if not 0 <= index + step < len(self._letters):
            return False
        atoms = expand_side_chain_name(self._letters[index + step], name)
        for atom in atoms:
            self._entries[atom, index + step].append(((abs(step), len(atoms)), ppm))
        return bool(atoms)

    def _add_alpha_protons(self, index: int, system: SpinSystem) -> None:
        for atom, ppm in system.shifts:
            if atom.nucleus == HA and not atom.step:
                self._add_shift(index, "HA" + atom.member, 0, ppm)

    def _add_side_chain_shifts(self, index: int, system: SpinSystem) -> None:
        stored_count = 0
        for row, ppm in system.side_chain_shifts:
            name, step = normalise_atom_name(row.atom)
            if self._add_shift(index, name, system.step or step, ppm):
                stored_count += 1
                continue
            self._value_counts.record_values("unknown_atom", location=row.atom, line=row.line)
            if self._letters[index] != "X" and not is_side_chain(row.atom):
                self.unknown.append((row, ppm))
        self._value_counts.record_values("side_chain", stored_count)

    def merge_shifts(self) -> dict[str, Floats]:
        """Return a (residue,) array for each atom that has a value."""
        ppm_by_atom: defaultdict[str, list[float]] = defaultdict(lambda: [np.nan] * len(self._letters))
        for (atom, index), entries in self._entries.items():
            ppm_by_atom[atom][index] = entries[0][1] if len(entries) == 1 else self._merge_entries(atom, index, entries)
        arrays = {atom: np.array(ppm_by_atom[atom]) for atom in sorted(ppm_by_atom)}
        return {atom: ppm for atom, ppm in arrays.items() if np.isfinite(ppm).any()}

    def _merge_entries(self, atom: str, index: int, entries: list[tuple[_NameDistance, float]]) -> float:
        min_distance = min(distance for distance, _ in entries)
        values = [ppm for distance, ppm in entries if distance == min_distance]
        if are_within_tolerance(values, is_proton=atom.startswith("H")):
            return sum(values) / len(values)
        self._value_counts.record_values("side_chain_conflict", len(values), f"{self._table.residue_ids[index]} {atom}")
        return np.nan
