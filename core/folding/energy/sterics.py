"""Soft repulsion between atoms, over a neighbor list."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from shiftfold.core.data.table import Bools, Floats, Ints
from shiftfold.core.folding.mechanics.conformation import Conformation
from shiftfold.core.folding.mechanics.kernels import (
    accumulate_vector,
    compile_helper,
    compile_kernel,
    compute_dot,
    get_vector,
    set_vector,
    subtract_vectors,
)
from shiftfold.core.folding.mechanics.molecule import Molecule

_RADII_ANGSTROM = {"H": 1.1, "polar H": 0.95, "C": 1.7, "planar C": 1.58, "N": 1.48, "O": 1.42, "S": 1.75}
_HYDROGEN_BONDED_CONTACTS_ANGSTROM = {("polar H", "O"): 1.8, ("N", "O"): 2.8, ("O", "O"): 2.8, ("polar H", "N"): 2.1}
_ATOM_TYPES = tuple(_RADII_ANGSTROM)
_MAX_EXCLUDED_BOND_COUNT = 3  # closer pairs are covered by the torsion potentials
_SKIN_ANGSTROM = 1.2
_MAX_CONTACT_ANGSTROM = 2 * max(_RADII_ANGSTROM.values())
_BACKBONE_ATOMS = ("N", "CA", "C", "O", "CB")


@dataclass(frozen=True, eq=False)
class StericModel:
    """Which atoms repel each other, and from what distance."""

    atoms: Ints  # the atoms that take part
    residue_starts: Ints  # (residue + 1,): each residue's slice of `atoms`, for all copies
    atom_types: Ints  # (atom of the molecule,)
    contact_distances: Floats  # (type, type) in angstroms
    is_excluded: Bools  # (atom, atom) within one copy


def _classify_atoms(molecule: Molecule, adjacency: sparse.csr_array) -> Ints:
    elements = np.array(molecule.table.elements[: molecule.copy_atom_count])
    is_polar_hydrogen = (elements == "H") & (adjacency @ np.isin(elements, ("N", "O")) > 0)
    is_planar_carbon = (elements == "C") & (adjacency.sum(axis=1) == 3)
    names = np.select([is_polar_hydrogen, is_planar_carbon], ["polar H", "planar C"], elements)
    return np.tile([_ATOM_TYPES.index(name) for name in names], molecule.copy_count)


def build_steric_models(molecule: Molecule) -> tuple[StericModel, StericModel]:
    """Return the model of the backbone's heavy atoms with CB, and the model of all atoms."""
    atom_count = molecule.copy_atom_count
    bond_matrix = sparse.csr_array((np.ones(len(molecule.bonds)), tuple(molecule.bonds.T)), (atom_count, atom_count))
    adjacency = sparse.csr_array(bond_matrix + bond_matrix.T)
    one_step = adjacency + sparse.eye_array(atom_count)
    is_excluded = sparse.linalg.matrix_power(one_step, _MAX_EXCLUDED_BOND_COUNT).astype(bool).toarray()
    groups = molecule.site_groups[:atom_count]
    is_excluded |= groups[:, None] == groups

    radii = np.array(list(_RADII_ANGSTROM.values()))
    contact_distances = radii[:, None] + radii
    for names, distance in _HYDROGEN_BONDED_CONTACTS_ANGSTROM.items():
        first, second = map(_ATOM_TYPES.index, names)
        contact_distances[first, second] = contact_distances[second, first] = distance
    atom_types = _classify_atoms(molecule, adjacency)

    def build_model(atoms: Ints) -> StericModel:
        starts = np.searchsorted(molecule.table.residue_indices[atoms], np.arange(len(molecule.table.residues) + 1))
        return StericModel(atoms, starts, atom_types, contact_distances, is_excluded)

    backbone_atoms = np.flatnonzero(np.isin(molecule.table.atom_names, _BACKBONE_ATOMS))
    return build_model(backbone_atoms), build_model(np.arange(len(molecule.table)))


class StericTerm:
    """The energy of one copy: a pair between the copies counts once, though symmetry repeats it."""

    def __init__(self, model: StericModel, weight: float) -> None:
        """`weight` is the energy per square angstrom of overlap."""
        self._model, self._weight = model, weight
        residue_count = len(model.residue_starts) - 1
        # The list holds while each atom is within half the skin of its listed position. Only the pairs of residues
        # that have moved further are listed again, so a mobile tail does not outdate the rest.
        self._listed_coordinates = np.full((len(model.atom_types), 3), 1e9)
        self._spheres = np.zeros((residue_count, 4))  # center, then radius
        self._has_moved = np.zeros(residue_count, bool)
        self._pairs = np.empty((8 * len(model.atoms), 4), np.intp)  # two atoms, then their residues
        self._pair_count = 0

    def accumulate_energy(self, conformation: Conformation) -> float:
        model, coordinates = self._model, conformation.coordinates
        layout = model.atoms, model.residue_starts, self._listed_coordinates, self._spheres, self._has_moved
        if _update_listed_positions(*layout, coordinates):
            contacts = model.atom_types, model.contact_distances, model.is_excluded, conformation.molecule.residue_count
            self._pair_count = _list_neighbors(*layout, *contacts, self._pairs, self._pair_count)
            if self._pair_count > len(self._pairs):
                self._pairs = np.empty((2 * self._pair_count, 4), np.intp)
                self._has_moved.fill(True)
                self._pair_count = _list_neighbors(*layout, *contacts, self._pairs, 0)
        pairs, gradient = self._pairs[: self._pair_count], conformation.site_gradient
        return _accumulate_overlaps(
            pairs, model.atom_types, model.contact_distances, coordinates, gradient, self._weight
        )

    def score_candidates(self, conformation: Conformation, atoms: Ints, candidates: Floats) -> Floats:
        """Return the energy between `atoms` at each of (candidate, atom, xyz) positions and all other atoms."""
        model, energies = self._model, np.zeros(len(candidates))
        arrays = model.atom_types, model.contact_distances, model.is_excluded
        _score_candidates(*arrays, conformation.coordinates, atoms, candidates, energies)
        return self._weight * energies


@compile_helper
def _compute_square_distance(first_rows: Floats, first: int, second_rows: Floats, second: int) -> float:
    vector = subtract_vectors(get_vector(first_rows, first), get_vector(second_rows, second))
    return compute_dot(vector, vector)


@compile_kernel
def _update_listed_positions(
    atoms: Ints, residue_starts: Ints, listed: Floats, spheres: Floats, has_moved: Bools, coordinates: Floats
) -> int:
    """Mark the residues that have left their listed positions, update those, and return their number."""
    moved_count = 0
    for residue in range(len(spheres)):
        residue_atoms = atoms[residue_starts[residue] : residue_starts[residue + 1]]
        has_moved[residue] = False
        for atom in residue_atoms:
            has_moved[residue] |= _compute_square_distance(coordinates, atom, listed, atom) > (_SKIN_ANGSTROM / 2) ** 2
        if not has_moved[residue]:
            continue
        moved_count += 1
        set_vector(spheres, residue, (0.0, 0.0, 0.0))
        for atom in residue_atoms:
            set_vector(listed, atom, get_vector(coordinates, atom))
            accumulate_vector(spheres, residue, get_vector(coordinates, atom), 1.0 / len(residue_atoms))
        square_radius = 0.0
        for atom in residue_atoms:
            square_radius = max(square_radius, _compute_square_distance(spheres, residue, coordinates, atom))
        spheres[residue, 3] = np.sqrt(square_radius)
    return moved_count


@compile_kernel
def _list_neighbors(
    atoms: Ints,
    residue_starts: Ints,
    coordinates: Floats,
    spheres: Floats,
    has_moved: Bools,
    atom_types: Ints,
    contact_distances: Floats,
    is_excluded: Bools,
    copy_residue_count: int,
    pairs: Ints,
    previous_count: int,
) -> int:
    """Replace the pairs of the residues that have moved. Write as many as fit, and return how many there are."""
    count = 0
    for index in range(previous_count):
        for column in range(4):
            pairs[count, column] = pairs[index, column]
        count += not (has_moved[pairs[index, 2]] | has_moved[pairs[index, 3]])
    for residue in range(copy_residue_count):
        for other in range(residue, len(spheres)):
            if not (has_moved[residue] or has_moved[other]):
                continue
            cutoff = spheres[other, 3] + _MAX_CONTACT_ANGSTROM + _SKIN_ANGSTROM
            is_symmetry_repeat = 0 <= other - copy_residue_count < residue
            square_distance = _compute_square_distance(spheres, residue, spheres, other)
            if is_symmetry_repeat or square_distance > (cutoff + spheres[residue, 3]) ** 2:
                continue
            for index in range(residue_starts[residue], residue_starts[residue + 1]):
                first = atoms[index]
                if _compute_square_distance(coordinates, first, spheres, other) > cutoff * cutoff:
                    continue
                for other_index in range(max(residue_starts[other], index + 1), residue_starts[other + 1]):
                    second = atoms[other_index]
                    limit = contact_distances[atom_types[first], atom_types[second]] + _SKIN_ANGSTROM
                    if _compute_square_distance(coordinates, first, coordinates, second) > limit * limit:
                        continue
                    if other >= copy_residue_count or not is_excluded[first, second]:
                        if count < len(pairs):
                            pairs[count, 0], pairs[count, 1] = first, second
                            pairs[count, 2], pairs[count, 3] = residue, other
                        count += 1
    return count


@compile_kernel
def _accumulate_overlaps(
    pairs: Ints, atom_types: Ints, contact_distances: Floats, coordinates: Floats, gradient: Floats, weight: float
) -> float:
    energy = 0.0
    for index in range(len(pairs)):
        first, second = pairs[index, 0], pairs[index, 1]
        vector = subtract_vectors(get_vector(coordinates, second), get_vector(coordinates, first))
        square_distance = compute_dot(vector, vector)
        contact = contact_distances[atom_types[first], atom_types[second]]
        if square_distance < contact * contact:
            distance = np.sqrt(square_distance) + 1e-9
            energy += (contact - distance) ** 2
            factor = 2.0 * weight * (contact - distance) / distance
            accumulate_vector(gradient, first, vector, factor)
            accumulate_vector(gradient, second, vector, -factor)
    return weight * energy


@compile_kernel
def _score_candidates(
    atom_types: Ints,
    contact_distances: Floats,
    is_excluded: Bools,
    coordinates: Floats,
    atoms: Ints,
    candidates: Floats,
    energies: Floats,
) -> None:
    anchor = candidates[0]
    square_extent = 0.0
    for candidate in range(len(candidates)):
        for index in range(len(atoms)):
            square_extent = max(square_extent, _compute_square_distance(candidates[candidate], index, anchor, 0))
    square_cutoff = (np.sqrt(square_extent) + _MAX_CONTACT_ANGSTROM) ** 2
    for other in range(len(atom_types)):
        if _compute_square_distance(coordinates, other, anchor, 0) > square_cutoff:
            continue
        is_moved = False
        for atom in atoms:
            is_moved |= atom == other
        for index in range(0 if is_moved else len(atoms)):
            if other < len(is_excluded) and is_excluded[atoms[index], other]:
                continue
            contact = contact_distances[atom_types[atoms[index]], atom_types[other]]
            for candidate in range(len(candidates)):
                square_distance = _compute_square_distance(candidates[candidate], index, coordinates, other)
                if square_distance < contact * contact:
                    energies[candidate] += (contact - np.sqrt(square_distance)) ** 2
