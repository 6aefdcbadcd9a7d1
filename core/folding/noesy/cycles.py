"""`calculate_noesy_structure`: from `FoldingInputs` and peak lists to a `FoldResult` with the assignments.

The cycles are those of CANDID and ARIA (Nilges et al., J. Mol. Biol. 269, 408 (1997)), but the first has a prior.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from shiftfold.core.analysis.noesy.agreement import PeakScore, PeakScorer
from shiftfold.core.analysis.noesy.assignment import Assignment, assign_peaks
from shiftfold.core.analysis.noesy.candidates import Candidates, find_candidates
from shiftfold.core.analysis.noesy.distances import ModelDistances
from shiftfold.core.analysis.noesy.resonances import build_resonances
from shiftfold.core.analysis.noesy.selection import RESTRAINT_SOURCE, Selection, select_assignments
from shiftfold.core.analysis.validation.residue_mapping import map_residues_by_id
from shiftfold.core.data.peaks import PeakList
from shiftfold.core.data.restraints import RestraintSet
from shiftfold.core.data.table import Floats
from shiftfold.core.folding.calculation import assemble_result
from shiftfold.core.folding.inputs import FoldingInputs
from shiftfold.core.folding.noesy.priors import (
    Strictness,
    StructurePrior,
    build_ensemble_prior,
    build_network_prior,
)
from shiftfold.core.folding.refinement import RefinedModel, refine_model
from shiftfold.core.folding.restraint_model import build_restraint_model
from shiftfold.core.folding.result import FoldResult
from shiftfold.core.folding.sampling import FoldSearch, predict_distributions, refine_models, search_structure
from shiftfold.core.folding.search import Fold
from shiftfold.core.folding.tasks import TaskRunner
from shiftfold.core.folding.verdict import VerdictLimit

# How far the models of each cycle are trusted in the next assignment. The last gives the final restraints.
_STRICTNESS_BY_CYCLE = (
    Strictness(0.2, 2.0),
    Strictness(0.1, 1.2),
    Strictness(0.05, 0.8),
    Strictness(0.03, 0.6),
    Strictness(0.02, 0.5),
    Strictness(0.01, 0.5, 0.8),
)
_SEARCH_CYCLE_COUNT = 2  # later cycles only refine the models
_CYCLE_MODEL_COUNT = 6
# Each model of a cycle omits a random part of the restraints. A false one then cannot be confirmed by all models.
_OMITTED_FRACTION = 0.5
_DISTANCE_SCALE_FACTOR = 0.5  # a violated distance loses its force sooner than one that a user gives
_MIN_RECALL = 0.4  # scrambled peaks give about 0.2
_CYCLE_END_FRACTIONS = (0.25, 0.42, 0.5, 0.58, 0.66, 0.74)


@dataclass(frozen=True, eq=False)
class NoesyResult:
    fold: FoldResult  # its restraints include those from the peaks, and its notes say what was found of each list
    restraints: RestraintSet  # the inputs' and those from the peaks, including any that `fold` rejects
    selection: Selection  # gives the assigned peak lists and their counts
    score: PeakScore  # of the ensemble


def _add_restraints(inputs: FoldingInputs, selection: Selection) -> FoldingInputs:
    restraints = RestraintSet(selection.build_restraints(), chains=selection.chains)
    return replace(inputs, restraints=inputs.restraints.merge_restraints(restraints))


def _assign_and_select(
    candidates: Candidates, prior: StructurePrior, chain_names: Sequence[str]
) -> tuple[Assignment, Selection]:
    assignment = assign_peaks(candidates, prior.contact_probabilities, prior.factors)
    return assignment, select_assignments(
        assignment, prior.upper_bounds, chain_names, prior.is_copy_possible, prior.min_bounds
    )


def _continue_search(inputs: FoldingInputs, search: FoldSearch, models: Sequence[RefinedModel]) -> FoldSearch:
    """Return the search with new restraints, and with `models` as its folds."""
    molecule = search.problem.molecule
    resolved = inputs.resolve_restraints(molecule)
    problem = replace(
        search.problem,
        restraints=build_restraint_model(molecule, resolved),
        distance_scale_factor=_DISTANCE_SCALE_FACTOR,
    )
    return replace(search, restraints=resolved, problem=problem, folds=[Fold(0.0, model.torsions) for model in models])


def _refine_cycle_models(search: FoldSearch, runner: TaskRunner) -> list[RefinedModel]:
    runner.begin_step("refining all atoms", 1.0)
    restraints = search.problem.restraints
    is_optional = np.array([item.source == RESTRAINT_SOURCE for item in search.restraints.distances.restraints], bool)

    def refine_start(torsions: Floats, rng: np.random.Generator) -> RefinedModel:
        omitted = np.flatnonzero(is_optional & (rng.random(len(is_optional)) < _OMITTED_FRACTION))
        problem = replace(
            search.problem,
            restraints=restraints.disable_distances(omitted),
            distance_scale_factor=_DISTANCE_SCALE_FACTOR,
        )
        return refine_model(problem, torsions, False, rng)

    models = runner.run_tasks(refine_start, search.starts[:_CYCLE_MODEL_COUNT])
    return sorted(models, key=lambda model: model.energy)


def _list_verdict_limits(candidates: Candidates, score: PeakScore) -> list[VerdictLimit]:
    if not candidates.spectra:
        return [VerdictLimit("unreliable", "no NOESY peak list matches the shifts")]
    if score.verdict == "fits":
        return []
    if score.recall < _MIN_RECALL:
        return [VerdictLimit("unreliable", f"the structure explains only {score.recall:.0%} of the NOESY peaks")]
    return [VerdictLimit("uncertain" if score.verdict == "doubtful" else "unreliable", score.describe_fit())]


def _run_cycles(
    inputs: FoldingInputs, assignment: Assignment, selection: Selection, runner: TaskRunner
) -> tuple[FoldSearch, Selection]:
    """Return the last cycle's models as a search under the final restraints, and the final assignments."""
    candidates, chain_names = selection.candidates, selection.chain_names
    models: list[RefinedModel] = []
    for cycle, strictness in enumerate(_STRICTNESS_BY_CYCLE):
        cycle_inputs = _add_restraints(inputs, selection)
        description = f"assignment cycle {cycle + 1} of {len(_STRICTNESS_BY_CYCLE)}"
        cycle_runner = runner.create_subrunner(description, _CYCLE_END_FRACTIONS[cycle])
        if cycle < _SEARCH_CYCLE_COUNT:
            search = search_structure(cycle_inputs, cycle_runner, [model.torsions for model in models])
        else:
            search = _continue_search(cycle_inputs, search, models)
        models = _refine_cycle_models(search, cycle_runner)
        ensemble = search.problem.molecule.create_ensemble(np.array([model.coordinates for model in models]))
        distances = ModelDistances(candidates.resonances, ensemble, map_residues_by_id(ensemble.table), chain_names)
        assignment, selection = _assign_and_select(
            candidates, build_ensemble_prior(assignment, distances, strictness), chain_names
        )
    return _continue_search(_add_restraints(inputs, selection), search, models), selection


def calculate_noesy_structure(
    inputs: FoldingInputs, peak_lists: Sequence[PeakList], model_count: int, runner: TaskRunner
) -> NoesyResult:
    """The restraints of `inputs` are used in every cycle, beside those from the peaks."""
    runner.begin_step("matching NOESY peaks to shifts", 0.02)
    table = inputs.prediction.table
    chain_names = inputs.chain_names or (table.chain,)
    candidates = find_candidates(build_resonances(table), peak_lists)
    molecule = inputs.build_molecule(inputs.list_declared_disulfides())
    distributions = predict_distributions(inputs, build_restraint_model(molecule, inputs.resolve_restraints(molecule)))
    prior = build_network_prior(candidates, distributions, len(chain_names))
    assignment, selection = _assign_and_select(candidates, prior, chain_names)
    if candidates.spectra:
        search, selection = _run_cycles(inputs, assignment, selection, runner)
    else:
        search = search_structure(inputs, runner)
    inputs = _add_restraints(inputs, selection)
    unperturbed, perturbed = refine_models(search, model_count, runner)
    coordinates = np.array([model.coordinates for model in (unperturbed[0], *perturbed[: model_count - 1])])
    score = PeakScorer(candidates, chain_names).score_ensemble(search.problem.molecule.create_ensemble(coordinates))
    fold = assemble_result(inputs, search, unperturbed, perturbed, model_count, _list_verdict_limits(candidates, score))
    return NoesyResult(replace(fold, notes=(*candidates.notes, *fold.notes)), inputs.restraints, selection, score)
