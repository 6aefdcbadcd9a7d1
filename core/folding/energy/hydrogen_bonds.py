"""An attraction between backbone N-H and C=O groups that favors linear hydrogen bonds."""

import numpy as np

from shiftfold.core.data.ensemble import MISSING
from shiftfold.core.data.table import Floats, Ints
from shiftfold.core.folding.mechanics.conformation import Conformation
from shiftfold.core.folding.mechanics.kernels import (
    accumulate_vector,
    combine_vectors,
    compile_helper,
    compile_kernel,
    compute_dot,
    get_vector,
    subtract_vectors,
)
from shiftfold.core.folding.mechanics.molecule import Molecule

# Each factor of the energy rises smoothly from 0 at its first value to 1 at its second.
_DISTANCE_RANGE_ANGSTROM = (3.1, 1.85)  # H to O
_DONOR_COSINE_RANGE = (0.25, 1.0)  # between N->H and H->O
_ACCEPTOR_COSINE_RANGE = (-0.2, 0.6)  # between C->O and O->H
_MIN_SEPARATION = 3  # residues


class HydrogenBondTerm:
    """The energy of the first copy's donors."""

    def __init__(self, molecule: Molecule, weight: float) -> None:
        """`weight` is the depth of one ideal bond."""
        table = molecule.table
        residue_indices = np.arange(len(table.residues))
        donors = np.c_[table.find_atoms("N"), table.find_atoms("H"), residue_indices][: molecule.residue_count]
        self._donors = donors[donors[:, 1] != MISSING]
        self._acceptors = np.c_[table.find_atoms("C"), table.find_atoms("O")]
        self._weight = weight

    def accumulate_energy(self, conformation: Conformation) -> float:
        coordinates, gradient = conformation.coordinates, conformation.site_gradient
        return _accumulate_bonds(self._donors, self._acceptors, coordinates, gradient, self._weight)


@compile_helper
def _evaluate_smoothstep(value: float, value_range: tuple[float, float]) -> tuple[float, float]:
    width = value_range[1] - value_range[0]
    fraction = min(max((value - value_range[0]) / width, 0.0), 1.0)
    return fraction * fraction * (3.0 - 2.0 * fraction), 6.0 * fraction * (1.0 - fraction) / width


@compile_kernel
def _accumulate_bonds(donors: Ints, acceptors: Ints, coordinates: Floats, gradient: Floats, weight: float) -> float:
    energy = 0.0
    for donor in range(len(donors)):
        nitrogen, hydrogen = donors[donor, 0], donors[donor, 1]
        for acceptor in range(len(acceptors)):
            carbon, oxygen = acceptors[acceptor, 0], acceptors[acceptor, 1]
            gap = subtract_vectors(get_vector(coordinates, oxygen), get_vector(coordinates, hydrogen))
            square_distance = compute_dot(gap, gap)
            if square_distance > _DISTANCE_RANGE_ANGSTROM[0] ** 2 or abs(acceptor - donors[donor, 2]) < _MIN_SEPARATION:
                continue
            distance = np.sqrt(square_distance) + 1e-9
            amide = subtract_vectors(get_vector(coordinates, hydrogen), get_vector(coordinates, nitrogen))
            carbonyl = subtract_vectors(get_vector(coordinates, carbon), get_vector(coordinates, oxygen))
            # The bonds are rigid, so their lengths need no derivative.
            amide_scale = 1.0 / (distance * np.sqrt(compute_dot(amide, amide)))
            carbonyl_scale = 1.0 / (distance * np.sqrt(compute_dot(carbonyl, carbonyl)))
            donor_cosine = compute_dot(amide, gap) * amide_scale
            acceptor_cosine = compute_dot(carbonyl, gap) * carbonyl_scale
            radial, radial_slope = _evaluate_smoothstep(distance, _DISTANCE_RANGE_ANGSTROM)
            donor_factor, donor_slope = _evaluate_smoothstep(donor_cosine, _DONOR_COSINE_RANGE)
            acceptor_factor, acceptor_slope = _evaluate_smoothstep(acceptor_cosine, _ACCEPTOR_COSINE_RANGE)
            energy += radial * donor_factor * acceptor_factor

            radial_slope *= donor_factor * acceptor_factor
            donor_slope *= radial * acceptor_factor
            acceptor_slope *= radial * donor_factor
            along_gap = radial_slope - (donor_slope * donor_cosine + acceptor_slope * acceptor_cosine) / distance
            gap_gradient = combine_vectors(amide, donor_slope * amide_scale, carbonyl, acceptor_slope * carbonyl_scale)
            gap_gradient = combine_vectors(gap_gradient, 1.0, gap, along_gap / distance)
            accumulate_vector(gradient, oxygen, gap_gradient, -weight)
            accumulate_vector(gradient, hydrogen, gap_gradient, weight)
            accumulate_vector(gradient, hydrogen, gap, -weight * donor_slope * amide_scale)
            accumulate_vector(gradient, nitrogen, gap, weight * donor_slope * amide_scale)
            accumulate_vector(gradient, carbon, gap, -weight * acceptor_slope * carbonyl_scale)
            accumulate_vector(gradient, oxygen, gap, weight * acceptor_slope * carbonyl_scale)
    return -weight * energy
