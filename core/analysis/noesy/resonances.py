"""`Resonances`: every group of protons that has one shift, with the heavy atom that it is bonded to."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import dijkstra

from shiftfold.core.constants.nuclei import NUCLEI
from shiftfold.core.constants.residues import RESIDUES, ResidueTopology, expand_atom_name
from shiftfold.core.data.errors import InputError
from shiftfold.core.data.restraints import AtomReference, RestraintChain
from shiftfold.core.data.table import RESIDUE_NAMES, Floats, Ints, ShiftTable

MAX_NOESY_RESIDUE_COUNT = 500  # matrices over all pairs of resonances bound the chain's length
MAX_BOND_COUNT = 12  # `Resonances.bond_counts` saturates here
_SAME_PROTON_PPM, _SAME_HEAVY_PPM = 0.002, 0.02  # stereo partners this close are one resonance
_STEREO_LABELS = "xy"


class Resonance(NamedTuple):
    """Names are NEF's. Stereo partners are x and y even if the file numbers them: few files say which are certain."""

    residue_index: int
    name: str  # as "HA", "HBx" or "HDy%"
    heavy_name: str  # as "CA", "CB" or "CDy"
    branches: tuple[tuple[str, ...], ...]  # its protons; for x or y, those that the shift list names, then the others
    proton_ppm: float  # NaN if unassigned
    heavy_ppm: float
    lacks_partner: bool = False  # the shift list has only one of the two stereo partners that it stands for


@dataclass(frozen=True, eq=False)
class Resonances:
    """Those of one chain, in sequence order. Protons without a shift are included, since a peak may name them."""

    table: ShiftTable
    items: tuple[Resonance, ...]

    def __len__(self) -> int:
        return len(self.items)

    @cached_property
    def residue_indices(self) -> Ints:
        return np.array([item.residue_index for item in self.items], np.intp)

    @cached_property
    def proton_ppm(self) -> Floats:
        return np.array([item.proton_ppm for item in self.items])

    @cached_property
    def heavy_ppm(self) -> Floats:
        return np.array([item.heavy_ppm for item in self.items])

    @cached_property
    def heavy_elements(self) -> NDArray[np.str_]:
        return np.array([item.heavy_name[0] for item in self.items])

    @cached_property
    def _partners(self) -> Ints:
        steps = [0 if len(item.branches) == 1 else 1 if "x" in item.name else -1 for item in self.items]
        return np.arange(len(self)) + np.array(steps, np.intp)

    def share_between_partners[T: np.generic](self, matrix: NDArray[T]) -> NDArray[T]:
        """Return a (resonance, resonance) matrix in which x and y both have the greater of their two values."""
        matrix = np.maximum(matrix, matrix[self._partners])
        return np.asarray(np.maximum(matrix, matrix[:, self._partners]))

    @cached_property
    def separations(self) -> NDArray[np.int16]:
        """(resonance, resonance): the distance in the sequence."""
        indices = self.residue_indices.astype(np.int16)
        return np.abs(indices[:, None] - indices)

    @cached_property
    def bond_counts(self) -> NDArray[np.int16]:
        """(resonance, resonance): the bonds between their heavy atoms, at most `MAX_BOND_COUNT`."""
        nodes: dict[tuple[int, str], int] = {}
        bonds = [[nodes.setdefault(atom, len(nodes)) for atom in bond] for bond in _list_bonds(self.table.sequence)]
        graph = coo_array((np.ones(len(bonds)), np.transpose(bonds)), shape=(len(nodes), len(nodes)))
        parents = [nodes[item.residue_index, self.get_parent_name(item)] for item in self.items]
        counts = dijkstra(graph.tocsr(), directed=False, indices=parents, limit=MAX_BOND_COUNT)[:, parents]
        return np.asarray(counts.clip(max=MAX_BOND_COUNT), np.int16)

    @cached_property
    def _indices_by_atom(self) -> dict[tuple[str, str], list[int]]:
        indices: dict[tuple[str, str], list[int]] = {}
        for index, item in enumerate(self.items):
            atoms = self.get_topology(item).possible_atoms
            protons = [name for branch in item.branches for name in branch]
            for name in {*protons, *(atoms[proton].parent for proton in protons)}:
                indices.setdefault((self.table.residue_ids[item.residue_index], name), []).append(index)
        return indices

    def list_chains(self, chain_names: Iterable[str]) -> tuple[RestraintChain, ...]:
        """Return a copy of the chain for each name."""
        return tuple(replace(RestraintChain.from_table(self.table), name=name) for name in chain_names)

    def list_shifts(self) -> dict[tuple[int, str], float]:
        """Return the backbone's and the resonances' shifts in ppm, by residue index and NEF name."""
        shifts = {
            (index, name): ppm
            for index, row in enumerate(self.table.ppm.tolist())
            for name, ppm in zip(NUCLEI, row, strict=True)
            if not name.startswith("H")
        }
        for item in self.items:
            shifts[item.residue_index, item.name] = item.proton_ppm
            shifts[item.residue_index, item.heavy_name] = item.heavy_ppm
        return {key: ppm for key, ppm in sorted(shifts.items()) if np.isfinite(ppm)}

    def get_topology(self, item: Resonance) -> ResidueTopology:
        return _get_topology(self.table.sequence[item.residue_index])

    def get_parent_name(self, item: Resonance) -> str:
        """Return the IUPAC name of the heavy atom, as the shift list has it."""
        return self.get_topology(item).possible_atoms[item.branches[0][0]].parent

    def get_atom(self, index: int, chain: str, is_heavy: bool = False) -> AtomReference:
        item = self.items[index]
        residue_index = item.residue_index
        residue_name = self.table.modified.get(residue_index) or RESIDUE_NAMES.get(
            self.table.sequence[residue_index], "UNK"
        )
        atom_name = item.heavy_name if is_heavy else item.name
        return AtomReference(chain, self.table.residue_ids[residue_index], residue_name, atom_name)

    def find_indices(self, atom: AtomReference) -> list[int]:
        """Return the resonances that a proton or a heavy atom can belong to; for a stereo partner, both."""
        names = expand_atom_name(atom.residue_name, atom.atom_name) or (atom.atom_name,)
        return sorted({index for name in names for index in self._indices_by_atom.get((atom.residue_id, name), ())})


def _get_topology(letter: str) -> ResidueTopology:
    """Of a residue of unknown type, only the backbone is used."""
    return RESIDUES[RESIDUE_NAMES.get(letter, "ALA")]


def _list_bonds(sequence: str) -> Iterator[tuple[tuple[int, str], tuple[int, str]]]:
    for index, letter in enumerate(sequence):
        yield (index - 1, "C"), (index, "N")
        for first, second in _get_topology(letter).bonds:
            if not second.startswith("H"):
                yield (index, first), (index, second)


def _count_common_characters(names: tuple[str, ...]) -> int:
    return next(index for index, characters in enumerate(zip(*names, strict=False)) if len(set(characters)) > 1)


def _name_group(atom_names: tuple[str, ...]) -> str:
    return atom_names[0] if len(set(atom_names)) == 1 else f"{atom_names[0][: _count_common_characters(atom_names)]}%"


def _label_partner(name: str, other_name: str, label: str) -> str:
    """Replace the character in which two partners' names differ: HD1% and HD2% give HDx%."""
    if name == other_name:
        return name
    index = _count_common_characters((name, other_name))
    return name[:index] + label + name[index + 1 :]


def _group_protons(topology: ResidueTopology) -> list[tuple[tuple[str, ...], ...]]:
    """Return each set of equivalent protons, alone or with its stereo partner."""
    groups: list[tuple[tuple[str, ...], ...]] = []
    for branches in topology.prochiral_pairs:
        if topology.name in ("PHE", "TYR") and len(branches[0]) > 1:
            groups += [(("HD1",), ("HD2",)), (("HE1",), ("HE2",))]
        else:
            groups.append(tuple(tuple(name for name in branch if name.startswith("H")) for branch in branches))
    paired = {name for group in groups for branch in group for name in branch}
    return [(names,) for names in topology.protons_by_heavy_atom.values() if names[0] not in paired] + groups


def _build_group(
    residue_index: int, topology: ResidueTopology, group: tuple[tuple[str, ...], ...], shifts: Mapping[str, float]
) -> list[Resonance]:
    """Partners with one shift between them, or with equal shifts, are merged."""

    def average_shifts(names: tuple[str, ...]) -> float:
        values = [shifts[name] for name in names if name in shifts]
        return sum(values) / len(values) if values else np.nan

    parents = tuple(topology.possible_atoms[branch[0]].parent for branch in group)
    proton_ppm = np.array(list(map(average_shifts, group)))
    heavy_ppm = np.array([shifts.get(name, np.nan) for name in parents])
    if np.isnan(proton_ppm).any() or not (np.ptp(proton_ppm) > _SAME_PROTON_PPM or np.ptp(heavy_ppm) > _SAME_HEAVY_PPM):
        protons = tuple(name for branch in group for name in branch)
        is_lone = len(group) == 2 and np.isfinite(proton_ppm).sum() == 1 and topology.name not in ("PHE", "TYR")
        used_parents = (parents[int(np.nanargmax(proton_ppm))],) if is_lone else parents
        shifts_ppm = average_shifts(protons), average_shifts(used_parents)
        return [
            Resonance(residue_index, _name_group(protons), _name_group(parents), (protons,), *shifts_ppm, bool(is_lone))
        ]
    return [
        Resonance(
            residue_index,
            _label_partner(_name_group(group[own]), _name_group(group[1 - own]), label),
            _label_partner(parents[own], parents[1 - own], label),
            (group[own], group[1 - own]),
            float(proton_ppm[own]),
            float(heavy_ppm[own]),
        )
        for own, label in enumerate(_STEREO_LABELS)
    ]


def build_resonances(table: ShiftTable) -> Resonances:
    """`table` must hold the shifts as read: peaks are not corrected for referencing or isotopes."""
    if len(table) > MAX_NOESY_RESIDUE_COUNT:
        message = (
            f"NOESY peaks can be used for up to {MAX_NOESY_RESIDUE_COUNT} residues, and the chain has {len(table)}"
        )
        raise InputError("too_large", f"{message}; give one domain", table.source)
    columns = dict(zip(NUCLEI, table.ppm.T, strict=True)) | dict(table.side_chain_ppm)
    items: list[Resonance] = []
    for index, letter in enumerate(table.sequence):
        topology = _get_topology(letter)
        shifts = {name: float(values[index]) for name, values in columns.items() if np.isfinite(values[index])}
        if letter == "G" and "HA" in shifts and shifts.keys().isdisjoint({"HA2", "HA3"}):
            shifts["HA2"] = shifts["HA"]
        for group in _group_protons(topology):
            is_amine = index == 0 and group[0] == ("H",)
            if not is_amine and (letter in RESIDUE_NAMES or group[0][0] in ("H", "HA")):
                items += _build_group(index, topology, group, shifts)
    return Resonances(table, tuple(items))
