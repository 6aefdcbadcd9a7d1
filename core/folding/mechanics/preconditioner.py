"""An approximate inverse Hessian in torsion space, applied in linear time.

A backbone torsion moves half of the chain, so plain gradient steps are badly scaled. If each site were held by a
spring, the Hessian would be the mass matrix of the tree with the spring constants as masses. The articulated-body
algorithm (Featherstone 1983) inverts that matrix, with each torsion's own stiffness added to its diagonal.
"""

import numpy as np

from shiftfold.core.data.table import Floats, Ints
from shiftfold.core.folding.mechanics.conformation import Conformation
from shiftfold.core.folding.mechanics.kernels import compile_kernel, compute_dot, get_vector


class Preconditioner:
    def __init__(self, conformation: Conformation, site_stiffness: Floats, torsion_stiffness: Floats) -> None:
        """Stiffness is energy per square angstrom for a site, and per square radian for a torsion."""
        molecule = conformation.molecule
        self._conformation = conformation
        self._sites = np.flatnonzero((site_stiffness > 0) & (molecule.site_groups >= 0))
        self._site_stiffness = site_stiffness
        self._torsion_stiffness = torsion_stiffness
        self._inertias = np.zeros((molecule.torsion_count + 1, 6, 6))
        self._momenta = np.zeros((molecule.torsion_count, 6))
        self._inverse_pivots = np.zeros(molecule.torsion_count)
        self._screw_axes = conformation.screw_axes.copy()

    def update_factors(self) -> None:
        """Factorize the matrix at the conformation's present coordinates."""
        conformation, molecule = self._conformation, self._conformation.molecule
        self._screw_axes[:] = conformation.screw_axes
        self._inertias.fill(0.0)
        _sum_inertias(self._sites, molecule.site_groups, self._site_stiffness, conformation.coordinates, self._inertias)
        factors = self._inertias, self._momenta, self._inverse_pivots
        _factorize_tree(molecule.parent_groups, self._screw_axes, self._torsion_stiffness, *factors)

    def apply_inverse(self, gradient: Floats) -> Floats:
        step = gradient.copy()
        work = np.zeros((len(step) + 1, 6))
        parent_groups = self._conformation.molecule.parent_groups
        _solve_tree(parent_groups, self._screw_axes, self._momenta, self._inverse_pivots, work, step)
        return step


@compile_kernel
def _sum_inertias(sites: Ints, site_groups: Ints, masses: Floats, coordinates: Floats, inertias: Floats) -> None:
    """Add each site to its group's spatial inertia about the origin: angular components first, then linear."""
    for site in sites:
        group, mass = site_groups[site], masses[site]
        position = get_vector(coordinates, site)
        square_radius = compute_dot(position, position)
        for row in range(3):
            for column in range(3):
                inertias[group, row, column] -= mass * coordinates[site, row] * coordinates[site, column]
            inertias[group, row, row] += mass * square_radius
            inertias[group, row + 3, row + 3] += mass
            second, third = (row + 1) % 3, (row + 2) % 3
            moment = mass * coordinates[site, row]
            inertias[group, third, second + 3] += moment
            inertias[group, second + 3, third] += moment
            inertias[group, second, third + 3] -= moment
            inertias[group, third + 3, second] -= moment


@compile_kernel
def _factorize_tree(
    parent_groups: Ints,
    screw_axes: Floats,
    torsion_stiffness: Floats,
    inertias: Floats,
    momenta: Floats,
    inverse_pivots: Floats,
) -> None:
    for group in range(len(parent_groups) - 1, -1, -1):
        pivot = 0.0
        for row in range(6):
            momentum = 0.0
            for column in range(6):
                momentum += inertias[group, row, column] * screw_axes[group, column]
            momenta[group, row] = momentum
            pivot += momentum * screw_axes[group, row]
        inverse_pivot = 1.0 / (abs(pivot) + torsion_stiffness[group])
        inverse_pivots[group] = inverse_pivot
        parent = parent_groups[group]
        for row in range(6):
            factor = momenta[group, row] * inverse_pivot
            for column in range(6):
                inertias[parent, row, column] += inertias[group, row, column] - factor * momenta[group, column]


@compile_kernel
def _solve_tree(
    parent_groups: Ints, screw_axes: Floats, momenta: Floats, inverse_pivots: Floats, work: Floats, values: Floats
) -> None:
    """Replace generalized forces in `values` by displacements. `work` is zeroed, with a last row for the fixed base."""
    for group in range(len(parent_groups) - 1, -1, -1):
        for row in range(6):
            values[group] -= screw_axes[group, row] * work[group, row]
        for row in range(6):
            transmitted = momenta[group, row] * values[group] * inverse_pivots[group]
            work[parent_groups[group], row] += work[group, row] + transmitted
    for row in range(6):
        work[-1, row] = 0.0
    for group in range(len(parent_groups)):
        parent = parent_groups[group]
        for row in range(6):
            values[group] -= momenta[group, row] * work[parent, row]
        values[group] *= inverse_pivots[group]
        for row in range(6):
            work[group, row] = work[parent, row] + screw_axes[group, row] * values[group]
