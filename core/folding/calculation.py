"""`calculate_structure`: the whole calculation, from `FoldingInputs` to a `FoldResult`."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.spatial.distance import cdist

from shiftfold.core.data.ensemble import Ensemble
from shiftfold.core.data.restraints import RestraintSet
from shiftfold.core.data.table import Note
from shiftfold.core.folding import advice
from shiftfold.core.folding.confidence import ConfidenceFeatures, estimate_confidence, extract_confidence_features
from shiftfold.core.folding.energy.pair_potentials import compute_contact_probabilities
from shiftfold.core.folding.inputs import FoldingInputs
from shiftfold.core.folding.refinement import RefinedModel
from shiftfold.core.folding.result import FoldResult, RejectedRestraint
from shiftfold.core.folding.sampling import CONFIDENCE_MODEL_COUNT, FoldSearch, refine_models, search_structure
from shiftfold.core.folding.tasks import TaskRunner
from shiftfold.core.folding.verdict import VerdictLimit, decide_verdict, find_restraint_limits, find_shift_limits
from shiftfold.core.geometry.superposition import fit_transform

_REJECTED_VIOLATION_ANGSTROM = 1.5  # median over the models
_MAX_CONTRADICTED_CONFIDENCE = 45.0  # of any residue, where a finding makes the fold unreliable


def calculate_structure(inputs: FoldingInputs, model_count: int, runner: TaskRunner) -> FoldResult:
    search = search_structure(inputs, runner)
    return assemble_result(inputs, search, *refine_models(search, model_count, runner), model_count)


def extract_features(search: FoldSearch, first: RefinedModel, perturbed: Sequence[RefinedModel]) -> ConfidenceFeatures:
    """Models that share a template agree whether it is right or not, so those without it are compared instead."""
    problem = search.problem
    models = [first, *(search.template_free_models or perturbed[:CONFIDENCE_MODEL_COUNT])]
    beta_carbons = np.array([model.coordinates[problem.molecule.frame_sites[:, 2]] for model in models])
    return extract_confidence_features(
        search.distributions.distance, beta_carbons, problem.is_scored, problem.restraints.contact_counts
    )


def assemble_result(
    inputs: FoldingInputs,
    search: FoldSearch,
    unperturbed: Sequence[RefinedModel],
    perturbed: Sequence[RefinedModel],
    model_count: int,
    limits: Sequence[VerdictLimit] = (),
) -> FoldResult:
    """The ensemble is the best unperturbed model and perturbed ones, by rising energy. `limits` cap the verdict."""
    problem, molecule = search.problem, search.problem.molecule
    models = sorted([unperturbed[0], *perturbed[: model_count - 1]], key=lambda model: model.energy)
    features = extract_features(search, unperturbed[0], perturbed)
    expected_tm_score, confidence = estimate_confidence(inputs.weights, features, problem.is_ordered)
    ensemble, precision = _superpose_models(search, models)
    rejected = _list_rejected_restraints(search, [unperturbed[0], *perturbed[:CONFIDENCE_MODEL_COUNT]])
    limits = [*limits, *find_shift_limits(inputs.prediction, problem)]
    limits += find_restraint_limits(search, ensemble.select_models([0]), rejected)
    verdict = decide_verdict(expected_tm_score, limits)
    if any(limit.verdict == "unreliable" for limit in limits):
        confidence = confidence.clip(max=_MAX_CONTRADICTED_CONFIDENCE)
    b_factors = np.tile(confidence[molecule.table.residue_indices % molecule.residue_count], (len(models), 1))

    contact_probabilities = compute_contact_probabilities(search.distributions)
    _, alpha_carbons, beta_carbons = models[0].coordinates[molecule.frame_sites.T]
    is_restrained = problem.restraints.contact_counts > 0
    overruled = advice.find_network_departures(contact_probabilities, cdist(beta_carbons, beta_carbons), is_restrained)
    if search.template:
        overruled += advice.find_template_departures(alpha_carbons, search.template.alpha_carbons, problem.is_ordered)
    suggestions = advice.suggest_noes(inputs.prediction, contact_probabilities, problem.is_ordered, is_restrained)
    return FoldResult(
        prediction=inputs.prediction,
        ensemble=replace(ensemble, b_factors=b_factors),
        energies=np.array([model.energy for model in models]),
        is_ordered=problem.is_ordered,
        confidence=confidence,
        expected_tm_score=expected_tm_score,
        verdict=verdict,
        verdict_reasons=tuple(limit.reason for limit in limits),
        precision_angstrom=precision,
        restraints=_select_used_restraints(inputs, search, rejected),
        rejected_restraints=rejected,
        disulfides=molecule.disulfides,
        overruled_segments=tuple(overruled),
        contact_probabilities=contact_probabilities,
        suggested_noes=() if verdict == "reliable" else suggestions,
        notes=(*search.restraints.unresolved_notes, *_list_notes(inputs, search)),
    )


def _superpose_models(search: FoldSearch, models: Sequence[RefinedModel]) -> tuple[Ensemble, float | None]:
    """Return the ensemble, centered on the origin, and its precision in angstroms."""
    molecule = search.problem.molecule
    ensemble = molecule.create_ensemble(np.array([model.coordinates for model in models]))
    is_scored = np.tile(search.problem.is_scored, molecule.copy_count)
    core_atoms = molecule.table.find_atoms("CA")[is_scored]
    cores = ensemble.coordinates[:, core_atoms]
    coordinates = fit_transform(cores, cores[0] - cores[0].mean(axis=0)).apply_to(ensemble.coordinates)
    deviations = coordinates[:, core_atoms] - coordinates[:, core_atoms].mean(axis=0)
    precision = float(np.sqrt(np.square(deviations).sum(axis=2).mean(axis=1)).mean())
    return replace(ensemble, coordinates=coordinates, method="NMR"), precision if len(models) > 1 else None


def _list_rejected_restraints(search: FoldSearch, models: Sequence[RefinedModel]) -> tuple[RejectedRestraint, ...]:
    bounds = search.problem.restraints.stated_distances
    violations = np.median([bounds.compute_violations(model.coordinates) for model in models], axis=0)
    candidates = map(RejectedRestraint, search.restraints.distances.restraints, violations.tolist(), strict=False)
    rejected = [item for item in candidates if item.violation_angstrom > _REJECTED_VIOLATION_ANGSTROM]
    return tuple(sorted(rejected, key=lambda item: -item.violation_angstrom))


def _select_used_restraints(
    inputs: FoldingInputs, search: FoldSearch, rejected: Sequence[RejectedRestraint]
) -> RestraintSet:
    unused = {item.restraint for item in rejected} | {item.restraint for item in search.restraints.unresolved}
    return inputs.restraints.drop_duplicates().expand_copies().filter(lambda restraint: restraint not in unused)


def _list_notes(inputs: FoldingInputs, search: FoldSearch) -> list[Note]:
    table, disulfides = inputs.table, search.problem.molecule.disulfides
    notes = []
    for first, second in disulfides[len(inputs.list_declared_disulfides()) :]:
        pair = f"{table.residue_ids[first]}-{table.residue_ids[second]}"
        notes.append(
            Note("inferred_disulfide", f"the disulfide {pair} is a guess: both are oxidised, and close in the fold")
        )
    for index, letter in enumerate(inputs.sequence):
        if letter == "X":
            message = (
                f"{table.modified.get(index, 'a residue of unknown type')} is built as UNK, without atoms beyond CB"
            )
            notes.append(Note("incomplete_residue", message, table.residue_ids[index]))
        elif index in table.modified:
            message = f"{table.modified[index]} is built as {search.problem.molecule.topologies[index].name}"
            notes.append(Note("incomplete_residue", message, table.residue_ids[index]))
    return notes
