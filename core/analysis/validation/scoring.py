"""A score and a verdict for each model from its distance restraints and RDCs, for ranking."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from shiftfold.core.analysis.ranking.verdict import Assessment, Verdict, combine_assessments
from shiftfold.core.analysis.validation.distance_score import DistanceScore, DistanceScorer
from shiftfold.core.analysis.validation.rdcs import (
    MIN_RELIABLE_BOND_COUNT,
    TENSOR_PARAMETER_COUNT,
    TensorFit,
    fit_tensors,
)
from shiftfold.core.analysis.validation.residue_mapping import index_residues, map_residues_by_sequence
from shiftfold.core.analysis.validation.resolution import ResolvedRestraints, resolve_restraints
from shiftfold.core.data.ensemble import AtomTable, Ensemble
from shiftfold.core.data.restraints import DihedralRestraint, DistanceRestraint, Restraint, RestraintSet
from shiftfold.core.data.table import Note
from shiftfold.core.geometry.hydrogens import add_hydrogens

# Limits on the corrected Q factor. Deposited models have up to 0.4 with rebuilt hydrogens. The right fold with
# 22 degrees of error in its N-H directions has 0.55 to 0.85, and three of four wrong folds have over 0.8.
MAX_FITTING_Q = 0.45
MIN_FAILING_Q = 0.75
_NOISE_Q = 0.1  # a Q factor below this is no further evidence
_CACHED_TABLE_COUNT = 4


class RdcScore(NamedTuple):
    evidence: float  # in nats, against random bond directions; higher is better
    verdict: Verdict
    can_judge: bool  # false if there are too few couplings for any verdict but "doubtful"
    q_factors: dict[str, float]  # by medium, where the tensor is overdetermined
    corrected_q_factor: float  # over those media; see `TensorFit.corrected_q_factors`

    def get_measures(self) -> dict[str, object]:
        q_factors = {medium: round(q_factor, 3) for medium, q_factor in self.q_factors.items()}
        return {"q_factors": q_factors, "corrected_q_factor": round(self.corrected_q_factor, 3)}

    def describe_fit(self) -> str:
        q_factors = " and ".join(f"{q_factor:.2f}" for q_factor in self.q_factors.values())
        return f"the RDCs, without those of flexible residues, have Q {q_factors}"


class RestraintScore(NamedTuple):
    """A part is None if the model has the atoms for no such restraint."""

    distances: DistanceScore | None
    rdcs: RdcScore | None

    @property
    def parts_by_source(self) -> dict[str, DistanceScore | RdcScore]:
        parts = {"distances": self.distances, "rdcs": self.rdcs}
        return {source: part for source, part in parts.items() if part is not None}

    @property
    def evidence(self) -> float:
        """In nats. Divided by the number of residues that count, it adds to the score from the shifts."""
        return sum(part.evidence for part in self.parts_by_source.values())

    @property
    def verdict(self) -> Verdict:
        assessments = self.list_assessments()
        return combine_assessments(assessments) if assessments else "doubtful"

    @property
    def can_judge(self) -> bool:
        return any(part.can_judge for part in self.parts_by_source.values())

    def list_assessments(self) -> list[Assessment]:
        """Return one for each part, except one that is "doubtful" only because it has too few data."""
        return [
            Assessment(source, part.verdict, "" if part.verdict == "fits" else part.describe_fit())
            for source, part in self.parts_by_source.items()
            if part.can_judge or part.verdict != "doubtful"
        ]


class RestraintScorer:
    """Scores models of any atoms, numbering and chain names. Work that depends only on the atom table is cached.

    Duplicates and intra-residue distances are not scored. Nor are dihedral restraints, which mostly derive from the
    shifts and would count them twice.
    """

    def __init__(self, restraints: RestraintSet) -> None:
        self._restraints = restraints.filter(_is_scored).drop_duplicates()
        self._positions = index_residues(restraints)
        self._prepare_table = lru_cache(_CACHED_TABLE_COUNT)(self._resolve_table)

    def score_models(self, ensemble: Ensemble, chain_names: Mapping[str, str] | None = None) -> list[RestraintScore]:
        """Return a score for each model. `chain_names` is as in `map_residues_by_sequence`."""
        ensemble = add_hydrogens(ensemble)
        resolved, scorer = self._prepare_table(ensemble.table, frozenset((chain_names or {}).items()))
        distance_scores = scorer.score_models(ensemble) if scorer else [None] * ensemble.model_count
        fits = [fit_tensors(rdcs, ensemble) for rdcs in resolved.rdcs]
        return [RestraintScore(score, _score_rdcs(fits, index)) for index, score in enumerate(distance_scores)]

    def list_unresolved_notes(self, ensemble: Ensemble, chain_names: Mapping[str, str]) -> tuple[Note, ...]:
        """Return notes on the restraints that `score_models` cannot apply to `ensemble`."""
        resolved, _ = self._prepare_table(add_hydrogens(ensemble).table, frozenset(chain_names.items()))
        return resolved.unresolved_notes

    def _resolve_table(
        self, table: AtomTable, chain_names: frozenset[tuple[str, str]]
    ) -> tuple[ResolvedRestraints, DistanceScorer | None]:
        mapping = map_residues_by_sequence(self._restraints, table, dict(chain_names))
        resolved = resolve_restraints(self._restraints, table, mapping, use_substitutes=True)
        if not resolved.distances.restraints:
            return resolved, None
        return resolved, DistanceScorer(resolved.distances, self._positions, len(mapping))


def _is_scored(restraint: Restraint) -> bool:
    if isinstance(restraint, DistanceRestraint):
        return restraint.is_copy_ambiguous or len({(atom.chain, atom.residue_id) for atom in restraint.atoms}) > 1
    return not isinstance(restraint, DihedralRestraint)


def _score_rdcs(fits: Sequence[TensorFit], model_index: int) -> RdcScore | None:
    fits = [fit for fit in fits if np.isfinite(fit.q_factors[model_index])]
    if not fits:
        return None
    degrees_of_freedom = np.array([fit.bond_counts[model_index] - TENSOR_PARAMETER_COUNT for fit in fits])
    squared_q_factors = np.square([fit.corrected_q_factors[model_index] for fit in fits])
    pooled_q_factor = float(np.sqrt(np.average(squared_q_factors, weights=degrees_of_freedom)))
    can_judge = bool(degrees_of_freedom.sum() >= MIN_RELIABLE_BOND_COUNT - TENSOR_PARAMETER_COUNT)
    verdict: Verdict = "doubtful"
    if can_judge and pooled_q_factor <= MAX_FITTING_Q:
        verdict = "fits"
    elif can_judge and pooled_q_factor >= MIN_FAILING_Q:
        verdict = "does not fit"
    return RdcScore(
        evidence=float(-degrees_of_freedom @ np.log(squared_q_factors + _NOISE_Q**2) / 2),
        verdict=verdict,
        can_judge=can_judge,
        q_factors={fit.rdcs.medium: float(fit.q_factors[model_index]) for fit in fits},
        corrected_q_factor=pooled_q_factor,
    )
