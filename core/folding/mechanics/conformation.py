"""`Conformation`: coordinates from torsions, and the gradient in torsions from the gradient in coordinates."""

import numpy as np

from shiftfold.core.data.table import Floats, Ints
from shiftfold.core.folding.mechanics.kernels import (
    Vector,
    accumulate_vector,
    combine_vectors,
    compile_helper,
    compile_kernel,
    compute_cross,
    compute_dot,
    get_vector,
    set_vector,
    subtract_vectors,
)
from shiftfold.core.folding.mechanics.molecule import NO_GROUP, Molecule

_FRAME_ROW_COUNT = 4  # a frame is the images of the x, y and z unit vectors, and of the origin


class Conformation:
    """The mutable state of one model, in radians and angstroms. Energy terms add to its two gradients."""

    def __init__(self, molecule: Molecule, torsions: Floats) -> None:
        self.molecule = molecule
        self.coordinates = np.zeros_like(molecule.site_positions)
        self.site_gradient = np.zeros_like(molecule.site_positions)
        self.torsion_gradient = np.zeros(molecule.torsion_count)
        self.screw_axes = np.zeros((molecule.torsion_count, 6))  # direction, then point x direction
        # The last frame, which NO_GROUP indexes, is the identity.
        self._frames = np.tile(np.eye(_FRAME_ROW_COUNT, 3), (molecule.torsion_count + 1, 1))
        self._tree = (molecule.parent_groups, molecule.axis_points, molecule.axis_directions)
        self._sites = (molecule.site_groups, molecule.site_positions)
        self._all_groups = np.arange(molecule.torsion_count)
        self._all_sites = np.arange(len(molecule.site_groups))
        self._copy_atom_count = molecule.copy_atom_count
        self.set_torsions(torsions)

    def set_torsions(self, torsions: Floats) -> None:
        """Rebuild the coordinates, and clear the gradients."""
        self.torsions = torsions
        self._build_coordinates(self._all_groups, torsions[None], self._all_sites, self.coordinates[None])
        self.site_gradient.fill(0.0)
        self.torsion_gradient = np.zeros(len(torsions))

    def build_rotamers(self, residue_index: int, chi_angles: Floats) -> Floats:
        """Return (rotamer, atom, xyz) for the residue's `rotamer_atoms`, from (rotamer, chi) angles."""
        groups, atoms = self.molecule.side_chain_torsions[residue_index], self.molecule.rotamer_atoms[residue_index]
        coordinates = np.empty((len(chi_angles), len(atoms), 3))
        self._build_coordinates(groups, chi_angles, atoms, coordinates)
        return coordinates

    def _build_coordinates(self, groups: Ints, angles: Floats, sites: Ints, output: Floats) -> None:
        frames, screw_axes = self._frames, self.screw_axes
        _build_sites(
            *self._tree, *self._sites, self._copy_atom_count, groups, angles, sites, frames, screw_axes, output
        )

    def compute_total_gradient(self) -> Floats:
        """Add the site gradient's share to `torsion_gradient`, and return that."""
        molecule = self.molecule
        wrenches = np.zeros((2 * (molecule.torsion_count + 1), 3))
        tree = molecule.parent_groups, molecule.site_groups, self._copy_atom_count, self.screw_axes
        _project_gradient(*tree, self.coordinates, self.site_gradient, wrenches, self.torsion_gradient)
        return self.torsion_gradient


@compile_helper
def _rotate_vector(frames: Floats, group: int, vector: Vector) -> Vector:
    row = _FRAME_ROW_COUNT * group
    partial = combine_vectors(get_vector(frames, row), vector[0], get_vector(frames, row + 1), vector[1])
    return combine_vectors(partial, 1.0, get_vector(frames, row + 2), vector[2])


@compile_helper
def _transform_point(frames: Floats, group: int, point: Vector) -> Vector:
    origin = get_vector(frames, _FRAME_ROW_COUNT * group + 3)
    return combine_vectors(_rotate_vector(frames, group, point), 1.0, origin, 1.0)


@compile_kernel
def _build_sites(
    parent_groups: Ints,
    axis_points: Floats,
    axis_directions: Floats,
    site_groups: Ints,
    site_positions: Floats,
    copy_atom_count: int,
    groups: Ints,
    angles: Floats,
    sites: Ints,
    frames: Floats,
    screw_axes: Floats,
    output: Floats,
) -> None:
    """For each row of `angles`, update the frames of `groups` and write the coordinates of `sites`."""
    for variant in range(len(angles)):
        for index in range(len(groups)):
            group = groups[index]
            parent = parent_groups[group]
            axis = _rotate_vector(frames, parent, get_vector(axis_directions, group))
            # Without renormalization, rounding errors would grow exponentially along the chain.
            axis = combine_vectors(axis, 1.0 / np.sqrt(compute_dot(axis, axis)), axis, 0.0)
            point = _transform_point(frames, parent, get_vector(axis_points, group))
            cosine, sine = np.cos(angles[variant, index]), np.sin(angles[variant, index])
            for row in range(3):  # Rodrigues' formula
                vector = get_vector(frames, _FRAME_ROW_COUNT * parent + row)
                rotated = combine_vectors(vector, cosine, compute_cross(axis, vector), sine)
                rotated = combine_vectors(rotated, 1.0, axis, compute_dot(axis, vector) * (1.0 - cosine))
                set_vector(frames, _FRAME_ROW_COUNT * group + row, rotated)
            origin = subtract_vectors(point, _rotate_vector(frames, group, get_vector(axis_points, group)))
            set_vector(frames, _FRAME_ROW_COUNT * group + 3, origin)
            set_vector(screw_axes, group, axis)
            screw_axes[group, 3], screw_axes[group, 4], screw_axes[group, 5] = compute_cross(point, axis)
        coordinates = output[variant]
        for index in range(len(sites)):
            site = sites[index]
            if site_groups[site] == NO_GROUP:
                x, y, z = get_vector(coordinates, site - copy_atom_count)
                position = -x, -y, z
            else:
                position = _transform_point(frames, site_groups[site], get_vector(site_positions, site))
            set_vector(coordinates, index, position)


@compile_kernel
def _project_gradient(
    parent_groups: Ints,
    site_groups: Ints,
    copy_atom_count: int,
    screw_axes: Floats,
    coordinates: Floats,
    site_gradient: Floats,
    wrenches: Floats,
    torsion_gradient: Floats,
) -> None:
    """`wrenches` is zeroed work space, with a force row and a torque row for each group."""
    for index in range(len(site_groups)):
        site, force = index, get_vector(site_gradient, index)
        if site_groups[index] == NO_GROUP:
            site, force = index - copy_atom_count, (-force[0], -force[1], force[2])
        accumulate_vector(wrenches, 2 * site_groups[site], force, 1.0)
        accumulate_vector(wrenches, 2 * site_groups[site] + 1, compute_cross(get_vector(coordinates, site), force), 1.0)
    for group in range(len(parent_groups) - 1, -1, -1):
        force, torque = get_vector(wrenches, 2 * group), get_vector(wrenches, 2 * group + 1)
        moment = screw_axes[group, 3], screw_axes[group, 4], screw_axes[group, 5]
        torsion_gradient[group] += compute_dot(get_vector(screw_axes, group), torque) + compute_dot(moment, force)
        accumulate_vector(wrenches, 2 * parent_groups[group], force, 1.0)
        accumulate_vector(wrenches, 2 * parent_groups[group] + 1, torque, 1.0)
