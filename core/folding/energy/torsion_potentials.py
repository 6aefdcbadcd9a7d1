"""Potentials on torsions: (phi, psi) maps, peptide planarity, rotamer wells and dihedral restraints."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter

from shiftfold.core.constants.rotamers import TorsionWells, get_torsion_wells
from shiftfold.core.data.table import Bools, Floats, Ints
from shiftfold.core.folding.mechanics.conformation import Conformation
from shiftfold.core.folding.mechanics.kernels import (
    Floats32,
    compile_kernel,
    evaluate_spline,
    evaluate_table,
    locate_angle,
    pad_periodic,
)
from shiftfold.core.folding.mechanics.molecule import Molecule

MAP_BIN_COUNT = 36
_TABLE_BIN_COUNT = 72
_TABLE_DEGREES = (np.arange(_TABLE_BIN_COUNT) + 0.5) * 360 / _TABLE_BIN_COUNT - 180

_MAP_TAIL_FRACTION, _MAP_TAIL_WIDTH_BINS, _MIN_MAP_PROBABILITY = 0.02, 3.0, 1e-7
_OMEGA_DEVIATION_DEGREES = 4.0
_PROLINE_PHI_DEGREES, _PROLINE_PHI_DEVIATION_DEGREES = -66.0, 6.0  # keeps the nitrogen of the rigid ring planar
_MIN_WELL_DENSITY = 2e-4  # relative to the center of a well of probability 1
_MIN_ROTAMER_PROBABILITY = 1e-3  # relative to the residue's most probable rotamer
_RESTRAINT_SCALE_DEGREES, _RESTRAINT_WEIGHT = 12.0, 12.0  # of the Cauchy loss on a violation


class TorsionRestraint(NamedTuple):
    torsion: int
    arcs_degrees: tuple[tuple[float, float], ...]  # the center and half-width of each allowed arc


@dataclass(frozen=True, eq=False)
class TorsionPotentials:
    map_probabilities: Floats  # (residue, phi bin * psi bin)
    map_tables: Floats32  # (residue * phi knot, psi knot)
    torsion_tables: Floats32  # (torsion, knot)
    omegas: Floats  # (residue,) in radians: 0 or pi
    rotamers: tuple[Floats, ...]  # for each residue, (rotamer, chi) in radians
    rotamer_probabilities: tuple[Floats, ...]

    def evaluate_torsions(self, torsion_indices: Ints, angles: Floats) -> Floats:
        """Return the energy of each row of (candidate, torsion) `angles`, without the (phi, psi) maps."""
        energies = np.zeros(len(angles))
        _accumulate_tables(self.torsion_tables, torsion_indices, angles, energies, np.zeros(len(self.torsion_tables)))
        return energies


def _compute_deviations(center_degrees: float) -> Floats:
    return np.asarray(np.abs((_TABLE_DEGREES - center_degrees + 180) % 360 - 180))


def _tabulate_harmonic(center_degrees: float, deviation_degrees: float) -> Floats:
    return (_compute_deviations(center_degrees) / deviation_degrees) ** 2 / 2


def _tabulate_wells(wells: TorsionWells) -> Floats:
    energies = [_tabulate_harmonic(center, wells.standard_deviation_degrees) for center in wells.centers_degrees]
    return np.asarray(-np.log(np.array(wells.probabilities) @ np.exp(-np.array(energies)) + _MIN_WELL_DENSITY))


def _enumerate_rotamers(wells_by_chi: list[TorsionWells]) -> tuple[Floats, Floats]:
    angles = np.radians(list(product(*(wells.centers_degrees for wells in wells_by_chi))))
    probabilities = np.prod(list(product(*(wells.probabilities for wells in wells_by_chi))), axis=1)
    is_common = probabilities >= _MIN_ROTAMER_PROBABILITY * probabilities.max()
    return angles[is_common], probabilities[is_common] / probabilities[is_common].sum()


def build_torsion_potentials(
    molecule: Molecule,
    map_probabilities: Floats,
    chi1_probabilities: Floats,
    is_cis: Bools,
    restraints: Iterable[TorsionRestraint],
) -> TorsionPotentials:
    """`map_probabilities` is (residue, phi bin, psi bin), and `chi1_probabilities` (residue, 3) or NaN."""
    omegas_degrees = np.where(is_cis, 0.0, 180.0)
    tables = np.zeros((molecule.torsion_count, _TABLE_BIN_COUNT))
    rotamers = []
    for index, topology in enumerate(molecule.topologies):
        phi, _, omega = molecule.backbone_torsions[index]
        tables[omega] = _tabulate_harmonic(omegas_degrees[index], _OMEGA_DEVIATION_DEGREES)
        if topology.name == "PRO":
            tables[phi] = _tabulate_harmonic(_PROLINE_PHI_DEGREES, _PROLINE_PHI_DEVIATION_DEGREES)
        torsions = molecule.side_chain_torsions[index]
        wells_by_chi = [get_torsion_wells(topology.name, name) for name in topology.chi_atoms][: len(torsions)]
        if wells_by_chi and np.isfinite(chi1_probabilities[index]).all():
            wells_by_chi[0] = wells_by_chi[0]._replace(probabilities=tuple(chi1_probabilities[index]))
        for torsion, wells in zip(torsions, wells_by_chi, strict=True):
            tables[torsion] = _tabulate_wells(wells)
        rotamers.append(_enumerate_rotamers(wells_by_chi))
    for restraint in restraints:
        excesses = [_compute_deviations(center) - half_width for center, half_width in restraint.arcs_degrees]
        violations = np.min(excesses, axis=0).clip(0)
        tables[restraint.torsion] += _RESTRAINT_WEIGHT * np.log1p((violations / _RESTRAINT_SCALE_DEGREES) ** 2)

    blurred = gaussian_filter(map_probabilities, (0, _MAP_TAIL_WIDTH_BINS, _MAP_TAIL_WIDTH_BINS), mode="wrap")
    map_tables = pad_periodic(-np.log(map_probabilities + _MAP_TAIL_FRACTION * blurred + _MIN_MAP_PROBABILITY), 2)
    return TorsionPotentials(
        map_probabilities=map_probabilities.reshape(molecule.residue_count, -1),
        map_tables=map_tables.reshape(-1, map_tables.shape[-1]),
        torsion_tables=pad_periodic(tables),
        omegas=np.radians(omegas_degrees),
        rotamers=tuple(angles for angles, _ in rotamers),
        rotamer_probabilities=tuple(probabilities for _, probabilities in rotamers),
    )


class TorsionTerm:
    def __init__(self, potentials: TorsionPotentials, map_weight: float) -> None:
        self._potentials, self._map_weight = potentials, map_weight
        self._all_torsions = np.arange(len(potentials.torsion_tables))

    def accumulate_energy(self, conformation: Conformation) -> float:
        potentials, torsions, gradient = self._potentials, conformation.torsions, conformation.torsion_gradient
        energies = np.zeros(1)
        _accumulate_tables(potentials.torsion_tables, self._all_torsions, torsions[None], energies, gradient)
        backbone_torsions = conformation.molecule.backbone_torsions
        map_energy = _accumulate_maps(potentials.map_tables, backbone_torsions, torsions, gradient, self._map_weight)
        return float(energies[0]) + map_energy


@compile_kernel
def _accumulate_tables(
    tables: Floats32, torsion_indices: Ints, angles: Floats, energies: Floats, gradient: Floats
) -> None:
    for candidate in range(len(angles)):
        for column in range(len(torsion_indices)):
            torsion = torsion_indices[column]
            energy, slope = evaluate_table(tables, torsion, locate_angle(angles[candidate, column], _TABLE_BIN_COUNT))
            energies[candidate] += energy
            gradient[torsion] += slope * _TABLE_BIN_COUNT / (2.0 * np.pi)


@compile_kernel
def _accumulate_maps(
    tables: Floats32, backbone_torsions: Ints, torsions: Floats, gradient: Floats, weight: float
) -> float:
    total = 0.0
    slope_factor = weight * MAP_BIN_COUNT / (2.0 * np.pi)
    for residue in range(len(backbone_torsions)):
        phi, psi = backbone_torsions[residue, 0], backbone_torsions[residue, 1]
        phi_position, psi_position = (
            locate_angle(torsions[phi], MAP_BIN_COUNT),
            locate_angle(torsions[psi], MAP_BIN_COUNT),
        )
        row, fraction = residue * tables.shape[1] + int(phi_position), phi_position - int(phi_position)
        value0, slope0 = evaluate_table(tables, row - 1, psi_position)
        value1, slope1 = evaluate_table(tables, row, psi_position)
        value2, slope2 = evaluate_table(tables, row + 1, psi_position)
        value3, slope3 = evaluate_table(tables, row + 2, psi_position)
        energy, phi_slope = evaluate_spline(value0, value1, value2, value3, fraction)
        total += energy
        gradient[phi] += slope_factor * phi_slope
        gradient[psi] += slope_factor * evaluate_spline(slope0, slope1, slope2, slope3, fraction)[0]
    return weight * total
