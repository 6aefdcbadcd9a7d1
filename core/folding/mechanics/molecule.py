"""`Molecule`: the atoms of one chain or of a twofold symmetric dimer, as rigid groups that torsions connect.

A *site* is a row of a coordinate array. The sites are the atoms of the first copy, those of the second copy if there
is one, and then a virtual CB for each glycine of the first copy. The second copy is the first, rotated by 180 degrees
about the z axis.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import chain

import numpy as np

from shiftfold.core.constants.residues import (
    AMINE_PROTONS,
    PREVIOUS_RESIDUE,
    RESIDUES,
    TERMINAL_OXYGEN,
    InternalCoordinate,
    ResidueTopology,
)
from shiftfold.core.data.ensemble import AtomTable, Ensemble, Residue
from shiftfold.core.data.table import RESIDUE_NAMES, Floats, Ints
from shiftfold.core.geometry.backbone import normalise_vectors
from shiftfold.core.geometry.hydrogens import place_atoms

NO_GROUP = -1
BACKBONE_TORSIONS = ("phi", "psi", "omega")
TWOFOLD_ROTATION = np.diag([-1.0, -1.0, 1.0])

# The first torsions position the whole chain. A rotation about a distant axis serves as a translation; of the four
# rotations about the origin one is redundant, which avoids gimbal lock.
_TRANSLATION_RADIUS_ANGSTROM = 1000.0
_ROOT_DIRECTIONS = np.eye(3)[[0, 1, 2, 0, 1, 2, 0]]
_ROOT_POINTS = np.vstack([_TRANSLATION_RADIUS_ANGSTROM * np.eye(3)[[1, 2, 0]], np.zeros((4, 3))])
ROOT_TORSION_COUNT = len(_ROOT_DIRECTIONS)

_VIRTUAL_CB = RESIDUES["ALA"].possible_atoms["CB"]
_ATOMS_BEFORE_CHAIN = {"N": (-2.0, 1.4, 0.0), "CA": (-1.5, 0.0, 0.0), "C": (0.0, 0.0, 0.0)}


@dataclass(frozen=True, eq=False)
class Molecule:
    """Torsion k rotates group k and its descendants. Axes and sites are given with every torsion at zero."""

    table: AtomTable  # all copies
    copy_count: int
    topologies: tuple[ResidueTopology, ...]  # for each residue of one copy
    disulfides: tuple[tuple[int, int], ...]  # pairs of residue indices
    bonds: Ints  # (bond, 2): atoms of the first copy, with the disulfides
    parent_groups: Ints  # (torsion,): a parent precedes its children
    axis_points: Floats  # (torsion, xyz)
    axis_directions: Floats  # (torsion, xyz)
    axis_atoms: Ints  # (torsion, 2): the rotatable bond; -1 for an atom that does not exist
    site_groups: Ints  # (site,): NO_GROUP for the second copy
    site_positions: Floats  # (site, xyz)
    backbone_torsions: Ints  # (residue, 3): phi, psi, and omega before the residue
    side_chain_torsions: tuple[Ints, ...]  # for each residue, from chi1 outwards
    frame_sites: Ints  # (residue, 3): N, CA and CB, which may be virtual

    @property
    def residue_count(self) -> int:
        """Of one copy."""
        return len(self.topologies)

    @property
    def copy_atom_count(self) -> int:
        return len(self.table) // self.copy_count

    @property
    def torsion_count(self) -> int:
        return len(self.parent_groups)

    @cached_property
    def rotamer_atoms(self) -> tuple[Ints, ...]:
        """For each residue, the atoms that its side-chain torsions move."""
        return tuple(np.flatnonzero(np.isin(self.site_groups, torsions)) for torsions in self.side_chain_torsions)

    def create_ensemble(self, site_coordinates: Floats) -> Ensemble:
        """Return the atoms of (model, site, xyz) coordinates, with B-factors of zero."""
        coordinates = site_coordinates[:, : len(self.table)]
        return Ensemble(self.table, coordinates, np.zeros(coordinates.shape[:2]))


def sample_root_torsions(axis_distance_angstrom: float, rng: np.random.Generator) -> Floats:
    """Return root torsions for a random orientation of the chain, with its root that far from the z axis."""
    translations = 0.0, axis_distance_angstrom / _TRANSLATION_RADIUS_ANGSTROM, 0.0
    return np.concatenate([translations, rng.uniform(-np.pi, np.pi, ROOT_TORSION_COUNT - len(translations))])


def _get_topology(letter: str) -> ResidueTopology:
    """A residue of unknown type is built up to CB."""
    if letter in RESIDUE_NAMES:
        return RESIDUES[RESIDUE_NAMES[letter]]
    return ResidueTopology("UNK", tuple(atom for atom in RESIDUES["ALA"].atoms if not atom.name.startswith("HB")))


def _list_atoms(topology: ResidueTopology, is_first: bool, is_last: bool, is_bridged: bool) -> list[InternalCoordinate]:
    atoms = [atom for atom in topology.atoms if not (is_bridged and atom.name == "HG")]
    if is_first:
        amine = AMINE_PROTONS[1:] if topology.name == "PRO" else AMINE_PROTONS
        atoms = [atom for atom in atoms if atom.name != "H"] + list(amine)
    return [*atoms, TERMINAL_OXYGEN] if is_last else atoms


def _sort_atom_names(atoms: Sequence[InternalCoordinate]) -> list[str]:
    """Heavy atoms first, as in the PDB."""
    return [atom.name for atom in sorted(atoms, key=lambda atom: atom.element == "H")]


@cache
def _place_residue(atoms: tuple[InternalCoordinate, ...]) -> Floats:
    """Return (atom, xyz) after a residue whose main chain is at `_ATOMS_BEFORE_CHAIN`."""
    positions = {PREVIOUS_RESIDUE + name: np.array(position) for name, position in _ATOMS_BEFORE_CHAIN.items()}
    for atom in atoms:
        references = np.array([positions[name] for name in (atom.parent, atom.angle_atom, atom.dihedral_atom)])
        geometry = np.array([(atom.bond_angstrom, atom.angle_degrees, atom.dihedral_degrees)])
        positions[atom.name] = place_atoms(references[None], geometry)[0]
    return np.array([positions[atom.name] for atom in atoms])


class _TreeBuilder:
    """Positions residues one by one with all torsions at zero, and creates a group for each torsion on first use."""

    def __init__(self) -> None:
        self.parent_groups = list(range(NO_GROUP, ROOT_TORSION_COUNT - 1))
        self.axes: list[tuple[tuple[int, str], tuple[int, str]]] = []
        self.torsion_indices: dict[tuple[int, str], int] = {}
        self.positions = {(-1, name): np.array(position) for name, position in _ATOMS_BEFORE_CHAIN.items()}
        self.groups = dict.fromkeys(self.positions, ROOT_TORSION_COUNT - 1)

    def add_residue(self, residue_index: int, atoms: tuple[InternalCoordinate, ...]) -> None:
        nitrogen, alpha_carbon, carbon = (self.positions[residue_index - 1, name] for name in _ATOMS_BEFORE_CHAIN)
        x_axis = normalise_vectors(carbon - alpha_carbon)
        y_axis = normalise_vectors(nitrogen - carbon - x_axis * (x_axis @ (nitrogen - carbon)))
        positions = _place_residue(atoms) @ np.array([x_axis, y_axis, np.cross(x_axis, y_axis)]) + carbon
        for atom, position in zip(atoms, positions, strict=True):
            self.positions[residue_index, atom.name] = position
            self._assign_group(residue_index, atom)

    def _assign_group(self, residue_index: int, atom: InternalCoordinate) -> None:
        references = [_resolve_name(residue_index, name) for name in (atom.dihedral_atom, atom.angle_atom, atom.parent)]
        if atom.torsion is None:
            self.groups[residue_index, atom.name] = max(self.groups[key] for key in references)
            return
        torsion_key = _resolve_name(residue_index, atom.torsion)
        if torsion_key not in self.torsion_indices:
            self.torsion_indices[torsion_key] = len(self.parent_groups)
            self.parent_groups.append(self.groups[references[2]])
            self.axes.append((references[1], references[2]))
        self.groups[residue_index, atom.name] = self.torsion_indices[torsion_key]

    def move_root(self, atom_key: tuple[int, str]) -> None:
        """Make this atom's group the root, at the origin. The torsions between it and the old root are reversed."""
        path = [self.groups[atom_key]]
        while path[-1] >= ROOT_TORSION_COUNT:
            path.append(self.parent_groups[path[-1]])
        reversed_torsions = path[:-1]
        other_torsions = sorted(set(range(ROOT_TORSION_COUNT, len(self.parent_groups))) - set(path))
        order = [*range(ROOT_TORSION_COUNT), *reversed_torsions, *other_torsions]
        new_torsions = {old: new for new, old in enumerate(order)}
        new_groups = new_torsions | {old: ROOT_TORSION_COUNT - 1 + step for step, old in enumerate(path)}
        self.parent_groups = [
            *range(NO_GROUP, ROOT_TORSION_COUNT - 1 + len(reversed_torsions)),
            *(new_groups[self.parent_groups[torsion]] for torsion in other_torsions),
        ]
        self.axes = [
            *(self.axes[torsion - ROOT_TORSION_COUNT][::-1] for torsion in reversed_torsions),
            *(self.axes[torsion - ROOT_TORSION_COUNT] for torsion in other_torsions),
        ]
        self.torsion_indices = {key: new_torsions[torsion] for key, torsion in self.torsion_indices.items()}
        self.groups = {key: new_groups[group] for key, group in self.groups.items()}
        self.positions = {key: position - self.positions[atom_key] for key, position in self.positions.items()}


def _resolve_name(residue_index: int, name: str) -> tuple[int, str]:
    return residue_index - name.startswith(PREVIOUS_RESIDUE), name.removeprefix(PREVIOUS_RESIDUE)


def build_molecule(
    sequence: str,
    residue_ids: Sequence[str],
    chain_names: Sequence[str],
    disulfides: Collection[tuple[int, int]] = (),
    oxidized_indices: Collection[int] = (),
) -> Molecule:
    """Build one copy for each of the one or two `chain_names`. Cysteines in `oxidized_indices` have no HG either."""
    topologies = tuple(map(_get_topology, sequence))
    bridged_indices = {*chain.from_iterable(disulfides), *oxidized_indices}
    atoms_by_residue = [
        _list_atoms(topology, index == 0, index == len(sequence) - 1, index in bridged_indices)
        for index, topology in enumerate(topologies)
    ]
    residues = [
        Residue(chain_name, residue_id, topology.name, letter)
        for chain_name in chain_names
        for residue_id, topology, letter in zip(residue_ids, topologies, sequence, strict=True)
    ]
    names_by_residue = list(map(_sort_atom_names, atoms_by_residue))
    table = AtomTable.from_atom_names(residues, names_by_residue * len(chain_names))

    builder = _TreeBuilder()
    for index, atoms in enumerate(atoms_by_residue):
        builder.add_residue(index, (*atoms, _VIRTUAL_CB) if sequence[index] == "G" else tuple(atoms))
    builder.move_root((len(sequence) // 2, "C"))  # a mobile end then leaves the rest in position

    atom_keys = [(index, name) for index, names in enumerate(names_by_residue) for name in names]
    virtual_keys = [(index, "CB") for index, letter in enumerate(sequence) if letter == "G"]
    site_keys = atom_keys * len(chain_names) + virtual_keys
    sites = {key: index for index, key in reversed(list(enumerate(site_keys)))}
    site_groups = np.array([builder.groups[key] for key in site_keys])
    site_groups[len(atom_keys) : len(table)] = NO_GROUP

    axis_ends = np.array([[builder.positions[key] for key in axis] for axis in builder.axes])
    axis_vectors = axis_ends[:, 1] - axis_ends[:, 0]
    axis_atoms = [(-1, -1)] * ROOT_TORSION_COUNT + [(sites.get(a, -1), sites.get(b, -1)) for a, b in builder.axes]
    bonds = [((first, "SG"), (second, "SG")) for first, second in disulfides]
    for index, atoms in enumerate(atoms_by_residue):
        bonds += [(_resolve_name(index, atom.parent), (index, atom.name)) for atom in atoms]
        bonds += [((index, first), (index, second)) for first, second in topologies[index].ring_closures]

    def find_torsions(index: int, names: Collection[str]) -> Ints:
        keys = [(index, name) for name in names]
        return np.array([builder.torsion_indices[key] for key in keys if key in builder.torsion_indices], np.intp)

    return Molecule(
        table=table,
        copy_count=len(chain_names),
        topologies=topologies,
        disulfides=tuple(disulfides),
        bonds=np.array([(sites[first], sites[second]) for first, second in bonds if first in sites]),
        parent_groups=np.array(builder.parent_groups),
        axis_points=np.vstack([_ROOT_POINTS, axis_ends[:, 1]]),
        axis_directions=np.vstack([_ROOT_DIRECTIONS, axis_vectors / np.linalg.norm(axis_vectors, axis=1)[:, None]]),
        axis_atoms=np.array(axis_atoms),
        site_groups=site_groups,
        site_positions=np.array([builder.positions[key] for key in site_keys]),
        backbone_torsions=np.array([find_torsions(index, BACKBONE_TORSIONS) for index in range(len(sequence))]),
        side_chain_torsions=tuple(find_torsions(index, item.chi_atoms) for index, item in enumerate(topologies)),
        frame_sites=np.array([[sites[index, name] for name in ("N", "CA", "CB")] for index in range(len(sequence))]),
    )
