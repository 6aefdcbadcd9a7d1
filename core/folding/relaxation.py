"""`Relaxation`: one model under the whole energy function, with the moves that lower its energy."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from shiftfold.core.data.table import Bools, Floats
from shiftfold.core.folding.energy.dipolar_couplings import DipolarCouplingTerm
from shiftfold.core.folding.energy.distances import DistanceTerm
from shiftfold.core.folding.energy.hydrogen_bonds import HydrogenBondTerm
from shiftfold.core.folding.energy.pair_potentials import PairPotentials, PairTerm
from shiftfold.core.folding.energy.sterics import StericModel, StericTerm
from shiftfold.core.folding.energy.torsion_potentials import TorsionPotentials, TorsionTerm
from shiftfold.core.folding.mechanics.conformation import Conformation
from shiftfold.core.folding.mechanics.minimizer import EnergyTerm, compute_energy, minimize_energy
from shiftfold.core.folding.mechanics.molecule import ROOT_TORSION_COUNT, Molecule
from shiftfold.core.folding.mechanics.preconditioner import Preconditioner
from shiftfold.core.folding.restraint_model import RestraintModel

UNLIMITED_SEPARATION = 10**6
_ROTAMER_JITTER_RADIANS = np.radians(9.0)
_MIN_CANDIDATE_COUNT = 12

# Typical second derivatives of the energy, for the preconditioner.
_ROOT_STIFFNESS, _OMEGA_STIFFNESS, _MAP_STIFFNESS, _CHI_STIFFNESS = 1e-2, 200.0, 12.0, 20.0  # per square radian
_MIN_PAIR_DEVIATION_ANGSTROM = 1.0
_PAIR_STIFFNESS_FACTOR, _STERIC_STIFFNESS_FACTOR, _RESTRAINT_STIFFNESS_FACTOR = 0.06, 0.03, 0.03
_MIN_SITE_STIFFNESS = 0.003  # per square angstrom


class Stage(NamedTuple):
    """The weights of the energy terms during one minimization."""

    max_iteration_count: int
    pair_weight: float = 1.0
    map_weight: float = 3.0
    distance_weight: float = 2.0
    distance_scale_angstrom: float = 3.0
    backbone_steric_weight: float = 0.0
    steric_weight: float = 0.0
    hydrogen_bond_weight: float = 0.0
    rdc_weight: float = 0.0
    max_separation: int = UNLIMITED_SEPARATION  # residues, for pair potentials and distance restraints
    energy_tolerance: float = 1.0


@dataclass(frozen=True, eq=False)
class FoldingProblem:
    """All that the models of one calculation share."""

    restraints: RestraintModel
    pair_potentials: PairPotentials
    torsion_potentials: TorsionPotentials
    backbone_sterics: StericModel
    all_atom_sterics: StericModel
    is_ordered: Bools  # (residue,): false in the flexible tails, which have no pair potentials
    pair_weight: float  # multiplies that of each stage
    distance_scale_factor: float = 1.0  # multiplies that of each stage; less than 1 where many distances may be false

    @property
    def molecule(self) -> Molecule:
        return self.restraints.molecule

    @property
    def is_scored(self) -> Bools:
        """The residues that superposition and the TM-score cover: the ordered ones, or all if there are none."""
        return self.is_ordered if self.is_ordered.any() else ~self.is_ordered

    @cached_property
    def pair_precisions(self) -> Floats:
        """(residue,): the sum of 1 / variance over its predicted distances."""
        potentials = self.pair_potentials
        precisions = potentials.standard_deviations.clip(_MIN_PAIR_DEVIATION_ANGSTROM) ** -2.0
        return np.bincount(potentials.pairs.ravel(), precisions.repeat(2), self.molecule.residue_count).astype(float)

    @cached_property
    def restraint_loads(self) -> Floats:
        """(site,): the summed weight of its distance restraints, each shared among its pairs."""
        distances = self.restraints.distances
        pair_offsets, pairs, limits = distances.arrays
        fractions = (limits[:, 2] / np.diff(pair_offsets))[distances.pair_restraints]
        atoms = pairs[:, :2].ravel() % self.molecule.copy_atom_count
        return np.bincount(atoms, fractions.repeat(2), len(self.molecule.site_groups)).astype(float)


class Relaxation:
    def __init__(self, problem: FoldingProblem, torsions: Floats, rng: np.random.Generator) -> None:
        self.problem, self.rng = problem, rng
        self.conformation = Conformation(problem.molecule, torsions)
        self.stereo_states = problem.restraints.distances.create_stereo_states()
        self.distance_offsets = np.zeros(len(problem.pair_potentials.pairs))

    def minimize_stage(self, stage: Stage) -> float:
        preconditioner = Preconditioner(self.conformation, *self._estimate_stiffness(stage))
        terms = self.build_terms(stage)
        return minimize_energy(
            self.conformation, terms, preconditioner, stage.max_iteration_count, stage.energy_tolerance
        )

    def compute_stage_energy(self, stage: Stage) -> float:
        return compute_energy(self.conformation, self.build_terms(stage), self.conformation.torsions)

    def assign_stereo_states(self, stage: Stage) -> None:
        self._build_distance_term(stage).assign_stereo_states(self.conformation)

    def pack_side_chains(self, stage: Stage, temperature: float) -> None:
        """Redraw each side chain in turn from its Boltzmann distribution over rotamers and its present angles."""
        problem, conformation, molecule = self.problem, self.conformation, self.problem.molecule
        distance_term = self._build_distance_term(stage)
        steric_term = StericTerm(problem.all_atom_sterics, stage.steric_weight)
        torsions = conformation.torsions.copy()
        for residue in self.rng.permutation(molecule.residue_count):
            chi_indices, atoms = molecule.side_chain_torsions[residue], molecule.rotamer_atoms[residue]
            restraints = problem.restraints.restraints_by_residue[residue]
            if not len(chi_indices) or not (stage.steric_weight or len(restraints)):
                continue
            rotamers = problem.torsion_potentials.rotamers[residue]
            rotamers = rotamers.repeat(-(-_MIN_CANDIDATE_COUNT // len(rotamers)), axis=0)
            angles = np.vstack([torsions[chi_indices], self.rng.normal(rotamers, _ROTAMER_JITTER_RADIANS)])
            candidates = conformation.build_rotamers(residue, angles)
            energies = problem.torsion_potentials.evaluate_torsions(chi_indices, angles)
            energies += distance_term.score_candidates(conformation.coordinates, restraints, atoms, candidates)
            if stage.steric_weight:
                energies += steric_term.score_candidates(conformation, atoms, candidates)
            choice = np.argmin(energies - temperature * self.rng.gumbel(size=len(energies)))
            torsions[chi_indices] = angles[choice]
            conformation.coordinates[atoms] = candidates[choice]
        conformation.set_torsions(torsions)

    def build_terms(self, stage: Stage) -> list[EnergyTerm]:
        problem = self.problem
        pair_weight = problem.pair_weight * stage.pair_weight
        terms: list[EnergyTerm] = [TorsionTerm(problem.torsion_potentials, stage.map_weight)]
        if pair_weight:
            terms.append(PairTerm(problem.pair_potentials, pair_weight, stage.max_separation, self.distance_offsets))
        if len(problem.restraints.distances):
            terms.append(self._build_distance_term(stage))
        if stage.backbone_steric_weight:
            terms.append(StericTerm(problem.backbone_sterics, stage.backbone_steric_weight))
        if stage.steric_weight:
            terms.append(StericTerm(problem.all_atom_sterics, stage.steric_weight))
        if stage.hydrogen_bond_weight:
            terms.append(HydrogenBondTerm(problem.molecule, stage.hydrogen_bond_weight))
        if stage.rdc_weight:
            terms += [
                DipolarCouplingTerm(rdcs, self.conformation, stage.rdc_weight) for rdcs in problem.restraints.rdcs
            ]
        return terms

    def _build_distance_term(self, stage: Stage) -> DistanceTerm:
        restraints = self.problem.restraints
        weights = restraints.distances.arrays.limits[:, 2]
        active = np.flatnonzero((restraints.separations <= stage.max_separation) & (weights > 0))
        loss = stage.distance_weight, stage.distance_scale_angstrom * self.problem.distance_scale_factor
        return DistanceTerm(restraints.distances, active, self.stereo_states, *loss)

    def _estimate_stiffness(self, stage: Stage) -> tuple[Floats, Floats]:
        problem, molecule = self.problem, self.problem.molecule
        sites = _RESTRAINT_STIFFNESS_FACTOR * stage.distance_weight * problem.restraint_loads
        pair_factor = _PAIR_STIFFNESS_FACTOR * problem.pair_weight * stage.pair_weight
        sites[molecule.frame_sites] += _MIN_SITE_STIFFNESS + pair_factor * problem.pair_precisions[:, None] / 3
        sites[problem.all_atom_sterics.atoms] += _STERIC_STIFFNESS_FACTOR * stage.steric_weight
        torsions = np.full(molecule.torsion_count, _CHI_STIFFNESS)
        torsions[:ROOT_TORSION_COUNT] = _ROOT_STIFFNESS
        torsions[molecule.backbone_torsions] = (
            _MAP_STIFFNESS * stage.map_weight,
            _MAP_STIFFNESS * stage.map_weight,
            _OMEGA_STIFFNESS,
        )
        return sites, torsions
