"""`Ranking`: any number of models, best first. They are scored one at a time; only the best keep coordinates."""

import bisect
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import PurePath
from tempfile import SpooledTemporaryFile
from typing import IO, NamedTuple

import numpy as np

from shiftfold.core.analysis.ranking.distances import (
    Convergence,
    compute_rmsds,
    find_core_residues,
    measure_convergence,
)
from shiftfold.core.analysis.ranking.fit import Fit, Scorer, ScoreThresholds
from shiftfold.core.analysis.ranking.matching import ChainMatch, ChainMatcher
from shiftfold.core.analysis.ranking.restraint_fit import (
    add_restraint_score,
    count_score_residues,
    exclude_flexible_rdcs,
)
from shiftfold.core.analysis.ranking.verdict import SourceFit, Verdict
from shiftfold.core.analysis.validation.scoring import RestraintScorer
from shiftfold.core.data.ensemble import Ensemble
from shiftfold.core.data.errors import InputError
from shiftfold.core.data.options import ENSEMBLE_SIZE
from shiftfold.core.data.prediction import Prediction
from shiftfold.core.data.restraints import RestraintSet
from shiftfold.core.data.structure import Candidate
from shiftfold.core.data.table import Floats, Note
from shiftfold.core.geometry.alignment import map_aligned_values
from shiftfold.core.geometry.superposition import RigidTransform, fit_transform

_CORE_BYTES_IN_MEMORY = 4_000_000  # the threshold for spilling to a temporary file
_MODELS_PER_BATCH = 256
_MIN_MODEL_COVERAGE = 0.9  # the fraction of the scored residues below which a model gets a note


@dataclass(slots=True)
class RankedModel:
    name: str  # unique within a ranking
    source: str  # its file
    number: int  # its 1-based index in that file
    chain: str
    fit: Fit
    energy: float | None  # Rosetta's total
    plddt: float | None  # a predicted model's mean, over the chain
    mutation_count: int  # residues whose type differs from the shifts' sequence
    rmsd_to_best: float | None = None  # of CA over the rigid core, in angstroms

    @property
    def score(self) -> float:
        return self.fit.score

    @property
    def verdict(self) -> Verdict:
        return self.fit.verdict


class RetainedModel(NamedTuple):
    """One of the best models, with its coordinates."""

    model: RankedModel
    candidate: Candidate
    match: ChainMatch
    transform: RigidTransform  # superposes it on the best model


@dataclass(frozen=True, eq=False)
class Ranking:
    prediction: Prediction
    models: list[RankedModel]  # best first
    refused: list[InputError]  # the error of each model or file that was not ranked
    scored_residue_count: int  # residues that are neither flexible nor unassigned
    thresholds: ScoreThresholds  # for a model that has all scored residues
    core_residue_count: int  # residues in the rigid core
    convergence: Convergence | None  # of the best by score
    convergence_by_energy: Convergence | None
    best: list[RetainedModel]
    notes: tuple[Note, ...]
    restraints: RestraintSet


class _CoreCoordinateStore:
    """Each model's CA positions in the rigid core, in reading order."""

    def __init__(self, store: IO[bytes], residue_count: int) -> None:
        self._store = store
        self._shape = (residue_count, 3)
        self._bytes_per_model = np.zeros(self._shape).nbytes
        self._count = 0

    def append_coordinates(self, core: Floats) -> None:
        self._store.write(core.tobytes())
        self._count += 1

    def _read_coordinates(self, start: int, stop: int) -> Floats:
        self._store.seek(start * self._bytes_per_model)
        content = self._store.read((stop - start) * self._bytes_per_model)
        return np.frombuffer(content).reshape(stop - start, *self._shape)

    def __getitem__(self, index: int) -> Floats:
        return np.asarray(self._read_coordinates(index, index + 1)[0])

    def compute_rmsds_from(self, index: int) -> Iterator[float | None]:
        reference = self[index]
        for start in range(0, self._count, _MODELS_PER_BATCH):
            block = self._read_coordinates(start, min(start + _MODELS_PER_BATCH, self._count))
            for rmsd in compute_rmsds(reference, block).tolist():
                yield None if np.isnan(rmsd) else rmsd


def rank_models(
    prediction: Prediction,
    candidates: Iterable[Candidate | InputError],
    chain_name: str | None = None,
    retained_count: int = ENSEMBLE_SIZE,
    restraints: RestraintSet | None = None,
    score_peaks: Callable[[Ensemble, str], list[SourceFit]] | None = None,
) -> Ranking:
    """Score and sort `candidates`; if all fail, raise the first error. `score_peaks` takes a model and a chain name."""
    scorer = Scorer(prediction)
    restraints = RestraintSet() if restraints is None else restraints
    restraint_scorer = RestraintScorer(exclude_flexible_rdcs(restraints, [prediction]))
    score_residue_count = count_score_residues(prediction)
    matcher = ChainMatcher(prediction, chain_name, restraints.has_fold_information)
    is_in_core = find_core_residues(prediction)
    residue_count = int(np.count_nonzero(scorer.is_scored))
    models: list[RankedModel] = []
    refused: list[InputError] = []
    best: list[tuple[int, Candidate, ChainMatch]] = []

    def get_sort_key(index: int) -> tuple[bool, float, float]:
        """Lower is better. A model with no residue to score comes last, and energy breaks ties."""
        model = models[index]
        return model.fit.residues == 0, -model.score, model.energy or 0.0

    with SpooledTemporaryFile(_CORE_BYTES_IN_MEMORY) as store:
        core_store = _CoreCoordinateStore(store, int(np.count_nonzero(is_in_core)))
        for candidate in candidates:
            if isinstance(candidate, InputError):
                refused.append(candidate)
                continue
            try:
                match = matcher.match_chain(candidate.chains, candidate.source)
            except InputError as error:
                refused.append(error.with_traceback(None))  # whose frames would keep the model in memory
                continue
            model = _score_candidate(candidate, match, scorer)
            if restraints.has_fold_information:
                chain_names = {prediction.table.chain: model.chain}
                (restraint_score,) = restraint_scorer.score_models(candidate.build_ensemble(), chain_names)
                model.fit = add_restraint_score(model.fit, restraint_score, score_residue_count)
            if score_peaks:
                model.fit = model.fit.add_source(*score_peaks(candidate.build_ensemble(), model.chain))
            models.append(model)
            core_store.append_coordinates(map_aligned_values(match.chain.alpha_carbons, match.positions[is_in_core]))
            bisect.insort(best, (len(models) - 1, candidate, match), key=lambda entry: get_sort_key(entry[0]))
            del best[retained_count:]
        if not models:
            raise (
                refused[0] if refused else InputError("no_models", "there is no model to rank; give at least one file")
            )

        order = sorted(range(len(models)), key=get_sort_key)
        for model, rmsd in zip(models, core_store.compute_rmsds_from(order[0]), strict=True):
            model.rmsd_to_best = rmsd
        by_energy = sorted((model.energy, index) for index, model in enumerate(models) if model.energy is not None)
        _assign_unique_names(models)
        notes = scorer.scoring_notes + _collect_notes(models, residue_count) + restraints.notes
        if restraints.has_fold_information:
            _, candidate, match = best[0]
            chain_names = {prediction.table.chain: match.chain.name}
            notes += restraint_scorer.list_unresolved_notes(candidate.build_ensemble(), chain_names)
        return Ranking(
            prediction=prediction,
            models=[models[index] for index in order],
            refused=refused,
            scored_residue_count=residue_count,
            thresholds=scorer.thresholds,
            core_residue_count=int(np.count_nonzero(is_in_core)),
            convergence=measure_convergence(core_store[index] for index in order),
            convergence_by_energy=measure_convergence(core_store[index] for _, index in by_energy),
            best=[
                RetainedModel(models[index], candidate, match, fit_transform(core_store[index], core_store[order[0]]))
                for index, candidate, match in best
            ],
            notes=notes,
            restraints=restraints,
        )


def _score_candidate(candidate: Candidate, match: ChainMatch, scorer: Scorer) -> RankedModel:
    chain = match.chain
    return RankedModel(
        name=candidate.tag,
        source=candidate.source,
        number=candidate.number,
        chain=chain.name,
        fit=scorer.score_model(match.map_dihedrals(chain.dihedrals), match.aligned_plddt),
        energy=candidate.energy,
        plddt=None if chain.plddt is None else float(chain.plddt.mean()),
        mutation_count=len(match.mutated),
    )


def _assign_unique_names(models: Sequence[RankedModel]) -> None:
    """Name each model by its tag, or by its file name and index. Names that collide are prefixed with the path."""
    ensemble_sources = {model.source for model in models if model.number > 1}
    long_names = []
    for model in models:
        if model.name:
            long_names.append(f"{model.source}:{model.name}")
        else:
            number_suffix = f":{model.number}" if model.source in ensemble_sources else ""
            model.name = PurePath(model.source).name + number_suffix
            long_names.append(model.source + number_suffix)

    short_name_counts = Counter(model.name for model in models)
    long_name_counts = Counter(long_names)
    name_counts: Counter[str] = Counter()
    for model, long_name in zip(models, long_names, strict=True):
        if short_name_counts[model.name] > long_name_counts[long_name]:
            model.name = long_name
        name_counts[model.name] += 1
        if name_counts[model.name] > 1:
            model.name += f" ({name_counts[model.name]})"


def _collect_notes(models: Sequence[RankedModel], residue_count: int) -> tuple[Note, ...]:
    notes = []
    if mutants := [model for model in models if model.mutation_count]:
        max_mutation_count = max(model.mutation_count for model in mutants)
        notes.append(
            Note(
                "mutations",
                f"{_summarise_model_names(mutants)}: the sequence differs at up to {max_mutation_count} residues",
            )
        )
    if partial_models := [model for model in models if model.fit.residues < _MIN_MODEL_COVERAGE * residue_count]:
        min_residue_count = min(model.fit.residues for model in partial_models)
        cause = (
            f"incomplete or cut short, with as few as {min_residue_count} of the {residue_count} residues that count"
        )
        effect = "the missing ones add nothing to a score, and a verdict covers only those present"
        notes.append(Note("incomplete", f"{_summarise_model_names(partial_models)}: {cause}; {effect}"))
    return tuple(notes)


def _summarise_model_names(models: Sequence[RankedModel]) -> str:
    return models[0].name if len(models) == 1 else f"{models[0].name} and {len(models) - 1:,} more"
