"""From inputs to refined models: the search, its repetitions with corrected inputs, and the refinement."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.distance import cdist

from shiftfold.core.analysis.validation.resolution import ResolvedRestraints
from shiftfold.core.data.table import Bools, Floats
from shiftfold.core.folding.inputs import Disulfides, FoldingInputs, select_disjoint_pairs
from shiftfold.core.folding.mechanics.conformation import Conformation
from shiftfold.core.folding.problem import build_problem
from shiftfold.core.folding.refinement import RefinedModel, refine_model
from shiftfold.core.folding.relaxation import FoldingProblem, Relaxation, Stage
from shiftfold.core.folding.restraint_model import RestraintModel, build_restraint_model
from shiftfold.core.folding.search import Fold, search_folds
from shiftfold.core.folding.tasks import TaskRunner
from shiftfold.core.folding.template import TemplatePrior, build_template_prior
from shiftfold.core.inference.pair_network import LANGUAGE_MODEL_CHANNEL, PairDistributions, predict_pair_distributions

UNPERTURBED_MODEL_COUNT = 3  # the best of these joins the ensemble
CONFIDENCE_MODEL_COUNT = 3  # perturbed models whose spread enters the confidence
_JUDGING_FOLD_COUNT = 3  # the best folds; a distance is suspect if they all violate it
_SUSPECT_VIOLATION_ANGSTROM = 2.5
_MAX_DISULFIDE_CB_ANGSTROM = 7.0
_MISFIT_STAGE = Stage(0, pair_weight=0.0, map_weight=0.0, distance_scale_angstrom=2.0, rdc_weight=0.5)
_SIGNIFICANT_MISFIT = 15.0  # energy; about that of one NOE that is violated by 5 angstroms
_TEMPLATE_FREE_START_COUNT = 2
_MAX_ENERGY_GAP = 40.0  # a fold that is further above the best starts no model


@dataclass(frozen=True, eq=False)
class FoldSearch:
    """A population of folds, and what it was searched with."""

    restraints: ResolvedRestraints
    distributions: PairDistributions  # without the template
    template: TemplatePrior | None
    problem: FoldingProblem
    folds: list[Fold]
    template_free_models: Sequence[RefinedModel] = ()  # with a template: perturbed models of the data alone

    @property
    def starts(self) -> list[Floats]:
        return [fold.torsions for fold in self.folds]

    def build_coordinates(self, rank: int = 0) -> Floats:
        return Conformation(self.problem.molecule, self.folds[rank].torsions).coordinates

    def compute_best_distances(self) -> Floats:
        """Return (residue, residue) CB distances of the best fold."""
        beta_carbons = self.build_coordinates()[self.problem.molecule.frame_sites[:, 2]]
        return np.asarray(cdist(beta_carbons, beta_carbons))

    def compute_misfit(self) -> float:
        """Return the best fold's energy from the restraints and single torsions alone."""
        relaxation = Relaxation(self.problem, self.folds[0].torsions, np.random.default_rng(0))
        return relaxation.compute_stage_energy(_MISFIT_STAGE)


def predict_distributions(
    inputs: FoldingInputs, restraints: RestraintModel, template: TemplatePrior | None = None
) -> PairDistributions:
    contacts = restraints.build_contact_map()
    if inputs.language_model_contacts is not None:
        contacts[..., LANGUAGE_MODEL_CHANNEL] = inputs.language_model_contacts
    if template:
        is_covered = np.isfinite(template.distances)
        contacts[is_covered, LANGUAGE_MODEL_CHANNEL] = template.contact_probabilities[is_covered]
    distributions = predict_pair_distributions(
        inputs.weights, inputs.sequence, inputs.prediction.secondary_shifts, contacts, inputs.table.oxidised
    )
    return template.mix_into(distributions) if template else distributions


def _search_with(
    inputs: FoldingInputs,
    restraints: RestraintModel,
    distributions: PairDistributions,
    template: TemplatePrior | None,
    runner: TaskRunner,
    starts: Sequence[Floats],
) -> tuple[FoldingProblem, list[Fold]]:
    is_cis = inputs.prediction.cis
    if template:
        distributions = predict_distributions(inputs, restraints, template)
        is_cis = is_cis | (template.is_cis & np.equal(list(inputs.sequence), "P") & ~inputs.prediction.from_shifts)
    problem = build_problem(inputs.prediction, restraints, distributions, is_cis)
    return problem, search_folds(problem, runner, starts)


def _apply_template(
    inputs: FoldingInputs, search: FoldSearch, template: TemplatePrior, runner: TaskRunner
) -> FoldSearch:
    """Search again with the template. If that violates more restraints, keep only what agrees with the earlier fold."""

    best_torsions = [search.folds[0].torsions] * CONFIDENCE_MODEL_COUNT
    models = runner.run_tasks(lambda start, rng: refine_model(search.problem, start, True, rng), best_torsions, 0.3)

    def search_again(prior: TemplatePrior) -> FoldSearch:
        starts = search.starts[:_TEMPLATE_FREE_START_COUNT]
        problem, folds = _search_with(inputs, search.problem.restraints, search.distributions, prior, runner, starts)
        return replace(search, template=prior, problem=problem, folds=folds, template_free_models=models)

    guided = search_again(template)
    if inputs.restraints and guided.compute_misfit() > search.compute_misfit() + _SIGNIFICANT_MISFIT:
        return search_again(template.restrict_to_agreement(search.compute_best_distances()))
    return guided


def _find_suspect_distances(search: FoldSearch) -> Bools:
    distances = search.problem.restraints.distances
    violations = [distances.compute_violations(search.build_coordinates(rank)) for rank in range(_JUDGING_FOLD_COUNT)]
    is_suspect: Bools = np.min(violations, axis=0) > _SUSPECT_VIOLATION_ANGSTROM
    return is_suspect[: len(search.restraints.distances.restraints)]


def _infer_disulfides(inputs: FoldingInputs, search: FoldSearch) -> Disulfides:
    """Return the declared bonds, then pairs of the other oxidized cysteines that are close in the best fold."""
    distances, cysteines = search.compute_best_distances(), sorted(inputs.table.oxidised)
    pairs = [(a, b) for a in cysteines for b in cysteines if a + 2 < b and distances[a, b] < _MAX_DISULFIDE_CB_ANGSTROM]
    pairs.sort(key=lambda pair: distances[pair])
    return select_disjoint_pairs([*search.problem.molecule.disulfides, *pairs])


def search_structure(inputs: FoldingInputs, runner: TaskRunner, starts: Sequence[Floats] = ()) -> FoldSearch:
    """Search for the fold. The search is repeated without distances that look false, and with inferred disulfides."""
    template = build_template_prior(inputs.template, inputs.prediction) if inputs.template else None
    runner.begin_step("predicting distances", 0.1)
    molecule = inputs.build_molecule(inputs.list_declared_disulfides())
    resolved = inputs.resolve_restraints(molecule)
    restraints = build_restraint_model(molecule, resolved)
    distributions = predict_distributions(inputs, restraints)
    runner.begin_step("searching for the fold", 0.35)
    problem, folds = _search_with(inputs, restraints, distributions, None, runner, starts)
    search = FoldSearch(resolved, distributions, None, problem, folds)
    if template:
        runner.begin_step("applying the template", 0.45)
        search = _apply_template(inputs, search, template, runner)

    is_suspect = _find_suspect_distances(search)
    disulfides = _infer_disulfides(inputs, search) if search.problem.is_ordered.any() else molecule.disulfides
    if not is_suspect.any() and disulfides == molecule.disulfides:
        return search
    runner.begin_step("searching with corrected restraints", 0.5)
    contact_map = restraints.build_contact_map()
    restraints = build_restraint_model(inputs.build_molecule(disulfides), resolved)
    restraints = restraints.disable_distances(np.flatnonzero(is_suspect))
    if not np.array_equal(restraints.build_contact_map(), contact_map):
        distributions = predict_distributions(inputs, restraints)
    problem, folds = _search_with(inputs, restraints, distributions, search.template, runner, search.starts)
    return replace(search, distributions=distributions, problem=problem, folds=folds)


def refine_models(
    search: FoldSearch, model_count: int, runner: TaskRunner
) -> tuple[list[RefinedModel], list[RefinedModel]]:
    """Return the unperturbed models by rising energy, and the perturbed ones. Neither depends on a larger count."""
    runner.begin_step("refining all atoms", 1.0)
    folds = [fold for fold in search.folds if fold.energy <= search.folds[0].energy + _MAX_ENERGY_GAP]

    def refine_fold(index: int, rng: np.random.Generator) -> RefinedModel:
        return refine_model(search.problem, folds[index % len(folds)].torsions, index >= UNPERTURBED_MODEL_COUNT, rng)

    count = UNPERTURBED_MODEL_COUNT + max(model_count - 1, CONFIDENCE_MODEL_COUNT)
    models = runner.run_tasks(refine_fold, range(count))
    return sorted(models[:UNPERTURBED_MODEL_COUNT], key=lambda model: model.energy), models[UNPERTURBED_MODEL_COUNT:]
