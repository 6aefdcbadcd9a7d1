"""The search for the backbone's fold: minimization from random angles, then from mutants of the best so far."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from shiftfold.core.data.table import Floats, Ints
from shiftfold.core.folding.energy.torsion_potentials import MAP_BIN_COUNT
from shiftfold.core.folding.mechanics.conformation import Conformation
from shiftfold.core.folding.mechanics.molecule import ROOT_TORSION_COUNT, sample_root_torsions
from shiftfold.core.folding.relaxation import FoldingProblem, Relaxation, Stage
from shiftfold.core.folding.tasks import TaskRunner

_POPULATION_SIZE, _SURVIVOR_COUNT, _IMMIGRANT_COUNT = 8, 4, 2  # the rest are further mutants of the best
_MAX_GENERATION_COUNT = 14
_ENERGY_TOLERANCE = 15.0
# Generations without a gain that end the search. Distances and a second copy each make the energy more rugged.
_STALL_COUNT, _STALL_COUNT_WITH_DISTANCES, _STALL_COUNT_OF_DIMER = 1, 2, 4

_SEPARATION_SCHEDULES = ((12, 30), (20,), ())  # residues: the limits that a random start can go through
_LOCAL_STAGE = Stage(15)
_GLOBAL_STAGE = Stage(40)
_DOCKING_STAGE = Stage(60, backbone_steric_weight=3.0, distance_weight=1.0, distance_scale_angstrom=6.0)
_REPULSIVE_STAGE = Stage(40, backbone_steric_weight=3.0, distance_scale_angstrom=2.0, rdc_weight=0.5)
_PACKING_TEMPERATURE = 0.5

_SEGMENT_LENGTH_RANGE = (3, 10)  # residues
_CROSSOVER_PROBABILITY = 0.4
_MIN_CROSSOVER_WEIGHT = 1e-3
_DOCKING_PROBABILITY, _DOCKING_RADIUS_ANGSTROM = 0.35, 30.0


class Fold(NamedTuple):
    energy: float
    torsions: Floats


def search_folds(problem: FoldingProblem, runner: TaskRunner, starts: Sequence[Floats] = ()) -> list[Fold]:
    """Return a population of folds by rising energy. Torsions in `starts` replace as many random starts."""
    starts = starts[:_POPULATION_SIZE]
    population = runner.run_tasks(lambda torsions, rng: _relax_fold(problem, torsions, (), rng), starts, 0.1)
    population += runner.run_tasks(partial(_create_child, problem, []), [None] * (_POPULATION_SIZE - len(starts)), 0.3)
    population.sort(key=lambda fold: fold.energy)
    stall_count, max_stall_count = 0, _get_max_stall_count(problem, has_starts=bool(starts))
    for _ in range(_MAX_GENERATION_COUNT):
        if stall_count >= max_stall_count:
            break
        previous_energy = population[0].energy
        elite_count = _POPULATION_SIZE - _SURVIVOR_COUNT - _IMMIGRANT_COUNT
        parents = [*population[:_SURVIVOR_COUNT], *population[:elite_count], *[None] * _IMMIGRANT_COUNT]
        population = runner.run_tasks(partial(_create_child, problem, population), parents, 0.3)
        population.sort(key=lambda fold: fold.energy)
        stall_count = 0 if population[0].energy < previous_energy - _ENERGY_TOLERANCE else stall_count + 1
    return population


def sample_backbone_angles(problem: FoldingProblem, torsions: Floats, residues: Ints, rng: np.random.Generator) -> None:
    """Draw phi and psi of `residues` from their maps, in place."""
    potentials = problem.torsion_potentials
    cumulative = potentials.map_probabilities[residues].cumsum(axis=1)
    cells = (cumulative < rng.random((len(residues), 1)) * cumulative[:, -1:]).sum(axis=1)
    bins = np.column_stack(np.divmod(cells, MAP_BIN_COUNT)) + rng.random((len(residues), 2))
    phi_psi = bins * 2 * np.pi / MAP_BIN_COUNT - np.pi
    torsions[problem.molecule.backbone_torsions[residues]] = np.c_[phi_psi, potentials.omegas[residues]]


def _get_max_stall_count(problem: FoldingProblem, has_starts: bool) -> int:
    if not problem.is_ordered.any():
        return 0
    if has_starts or not len(problem.restraints.distances):
        return _STALL_COUNT
    return _STALL_COUNT_OF_DIMER if problem.molecule.copy_count > 1 else _STALL_COUNT_WITH_DISTANCES


def _create_child(
    problem: FoldingProblem, population: list[Fold], parent: Fold | None, rng: np.random.Generator
) -> Fold:
    """Return a mutant of `parent` if that has a lower energy, else `parent`; without one, a fold from random angles."""
    if parent is None:
        separations = _SEPARATION_SCHEDULES[rng.integers(len(_SEPARATION_SCHEDULES))]
        return _relax_fold(problem, _sample_torsions(problem, rng), separations, rng)
    if problem.molecule.copy_count > 1 and rng.random() < _DOCKING_PROBABILITY:
        child = _dock_copies(problem, parent.torsions, rng)
    else:
        donor = population[rng.integers(len(population))]
        child = _relax_fold(problem, _mutate_segment(problem, parent, donor, rng), (), rng)
    return child if child.energy < parent.energy else parent


def _sample_torsions(problem: FoldingProblem, rng: np.random.Generator) -> Floats:
    molecule, potentials = problem.molecule, problem.torsion_potentials
    torsions = np.zeros(molecule.torsion_count)
    torsions[:ROOT_TORSION_COUNT] = sample_root_torsions(0.0, rng)
    sample_backbone_angles(problem, torsions, np.arange(molecule.residue_count), rng)
    for residue, chi_indices in enumerate(molecule.side_chain_torsions):
        rotamers = potentials.rotamers[residue]
        torsions[chi_indices] = rotamers[rng.choice(len(rotamers), p=potentials.rotamer_probabilities[residue])]
    return torsions


def _mutate_segment(problem: FoldingProblem, parent: Fold, donor: Fold, rng: np.random.Generator) -> Floats:
    """Copy a segment that differs in `donor`, or redraw one whose angles are uncertain or distances violated."""
    backbone_torsions, ordered = problem.molecule.backbone_torsions, np.flatnonzero(problem.is_ordered)
    is_crossover = rng.random() < _CROSSOVER_PROBABILITY
    if is_crossover:
        differences = (parent.torsions - donor.torsions)[backbone_torsions[ordered]]
        weights = np.square(np.sin(differences / 2)).sum(axis=1) + _MIN_CROSSOVER_WEIGHT
    else:
        effective_cell_counts = 1 / np.square(problem.torsion_potentials.map_probabilities[ordered]).sum(axis=1)
        coordinates = Conformation(problem.molecule, parent.torsions).coordinates
        violation_sums = problem.restraints.sum_by_residue(problem.restraints.distances.compute_violations(coordinates))
        weights = effective_cell_counts * (1 + violation_sums[ordered])
    center = rng.choice(ordered, p=weights / weights.sum())
    segment = ordered[np.abs(ordered - center) <= rng.uniform(*_SEGMENT_LENGTH_RANGE) / 2]
    mutant = parent.torsions.copy()
    if is_crossover:
        mutant[backbone_torsions[segment]] = donor.torsions[backbone_torsions[segment]]
    else:
        sample_backbone_angles(problem, mutant, segment, rng)
    return mutant


def _relax_fold(
    problem: FoldingProblem, torsions: Floats, separations: Sequence[int], rng: np.random.Generator
) -> Fold:
    relaxation = Relaxation(problem, torsions, rng)
    for separation in separations:
        relaxation.minimize_stage(_LOCAL_STAGE._replace(max_separation=separation))
    relaxation.minimize_stage(_GLOBAL_STAGE)
    return _finish_fold(relaxation)


def _dock_copies(problem: FoldingProblem, torsions: Floats, rng: np.random.Generator) -> Fold:
    """Fold one copy alone, then let the two approach from a random direction without passing through each other."""
    separated = torsions.copy()
    separated[:ROOT_TORSION_COUNT] = sample_root_torsions(_DOCKING_RADIUS_ANGSTROM, rng)
    relaxation = Relaxation(problem, separated, rng)
    relaxation.minimize_stage(_LOCAL_STAGE._replace(max_separation=problem.molecule.residue_count - 1))
    relaxation.minimize_stage(_DOCKING_STAGE)
    return _finish_fold(relaxation)


def _finish_fold(relaxation: Relaxation) -> Fold:
    relaxation.pack_side_chains(_GLOBAL_STAGE, _PACKING_TEMPERATURE)
    relaxation.minimize_stage(_REPULSIVE_STAGE)
    energy = relaxation.compute_stage_energy(_REPULSIVE_STAGE)  # with the alignment tensors fitted again
    return Fold(energy, relaxation.conformation.torsions)
