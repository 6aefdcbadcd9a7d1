"""All-atom refinement of a fold: side-chain packing, stereo assignment and minimization under rising repulsion."""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter

from shiftfold.core.data.table import Floats, find_runs
from shiftfold.core.folding.energy.sterics import StericTerm
from shiftfold.core.folding.mechanics.minimizer import compute_energy
from shiftfold.core.folding.relaxation import FoldingProblem, Relaxation, Stage
from shiftfold.core.folding.search import sample_backbone_angles

_LOOSE_STAGE = Stage(25, backbone_steric_weight=3.0, distance_scale_angstrom=2.0, rdc_weight=0.5)
_SOFT_STAGE = Stage(
    25,
    0.5,
    2.0,
    distance_weight=4.0,
    distance_scale_angstrom=1.5,
    steric_weight=0.7,
    hydrogen_bond_weight=1.5,
    rdc_weight=3.0,
)
_MEDIUM_STAGE = _SOFT_STAGE._replace(max_iteration_count=30, pair_weight=0.35, distance_weight=8.0, steric_weight=3.0)
FINAL_STAGE = _MEDIUM_STAGE._replace(
    max_iteration_count=50,
    pair_weight=0.25,
    distance_weight=15.0,
    distance_scale_angstrom=1.0,
    steric_weight=10.0,
    hydrogen_bond_weight=2.5,
    energy_tolerance=0.3,
)
_CLASH_STAGE = FINAL_STAGE._replace(max_iteration_count=40, steric_weight=50.0, distance_weight=30.0)
_CYCLES = ((_SOFT_STAGE, (1.0, 0.5)), (_MEDIUM_STAGE, (0.5,)), (_MEDIUM_STAGE, (0.3,)))  # with packing temperatures
_MIN_DISTANCES_PER_RESIDUE = 2  # for which the side chains are determined well enough to repeat the cycles
_TAIL_TRIAL_COUNT = 12
_PERTURBATION_CORRELATION_RESIDUES = 5.0
_PERTURBATION_AMPLITUDE = 1.0  # in standard deviations of each predicted distance


class RefinedModel(NamedTuple):
    energy: float  # without the perturbation
    torsions: Floats
    coordinates: Floats  # (site, xyz)


def _draw_distance_offsets(problem: FoldingProblem, rng: np.random.Generator) -> Floats:
    """Return a smooth random error for each predicted distance, in proportion to its standard deviation."""
    residue_count, potentials = problem.molecule.residue_count, problem.pair_potentials
    field = gaussian_filter(
        rng.normal(size=(residue_count, residue_count)), _PERTURBATION_CORRELATION_RESIDUES, mode="wrap"
    )
    field_deviation = 1 / (2 * np.sqrt(np.pi) * _PERTURBATION_CORRELATION_RESIDUES)
    return np.asarray(
        _PERTURBATION_AMPLITUDE * potentials.standard_deviations * field[*potentials.pairs.T] / field_deviation
    )


def _resample_tails(relaxation: Relaxation) -> None:
    """Give each flexible tail the random conformation that overlaps least with the rest."""
    problem, conformation = relaxation.problem, relaxation.conformation
    steric_terms = [StericTerm(problem.backbone_sterics, 1.0)]
    for start, stop in find_runs(~problem.is_ordered):
        trials = np.tile(conformation.torsions, (_TAIL_TRIAL_COUNT, 1))
        for torsions in trials:
            sample_backbone_angles(problem, torsions, np.arange(start, stop), relaxation.rng)
        conformation.set_torsions(
            min(trials, key=lambda torsions: compute_energy(conformation, steric_terms, torsions))
        )


def refine_model(
    problem: FoldingProblem, torsions: Floats, is_perturbed: bool, rng: np.random.Generator
) -> RefinedModel:
    """A perturbed model is refined in predicted distances with random errors, and so samples their uncertainty."""
    relaxation = Relaxation(problem, torsions, rng)
    if is_perturbed:
        relaxation.distance_offsets = _draw_distance_offsets(problem, rng)
        relaxation.minimize_stage(_LOOSE_STAGE)
    _resample_tails(relaxation)
    has_many_distances = (
        len(problem.restraints.distances) >= _MIN_DISTANCES_PER_RESIDUE * problem.molecule.residue_count
    )
    for stage, temperatures in _CYCLES * (1 + has_many_distances):
        for temperature in temperatures:
            relaxation.pack_side_chains(stage, temperature)
        relaxation.minimize_stage(stage)
        if stage is not _SOFT_STAGE:
            relaxation.assign_stereo_states(stage)
    relaxation.minimize_stage(FINAL_STAGE)
    relaxation.minimize_stage(_CLASH_STAGE)
    relaxation.distance_offsets = np.zeros_like(relaxation.distance_offsets)
    energy = relaxation.compute_stage_energy(FINAL_STAGE)
    return RefinedModel(energy, relaxation.conformation.torsions, relaxation.conformation.coordinates)
