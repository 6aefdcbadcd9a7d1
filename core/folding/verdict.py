"""The verdict on a fold: from its expected TM-score, unless a finding rules that out."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from shiftfold.core.analysis.validation.rdcs import fit_tensors
from shiftfold.core.data.ensemble import Ensemble
from shiftfold.core.data.prediction import Prediction
from shiftfold.core.folding.relaxation import FoldingProblem
from shiftfold.core.folding.result import FoldVerdict, RejectedRestraint
from shiftfold.core.folding.sampling import FoldSearch

MIN_RELIABLE_TM_SCORE, MIN_UNCERTAIN_TM_SCORE = 0.6, 0.45  # expected; chosen on the validation set
_VERDICTS: tuple[FoldVerdict, ...] = ("unreliable", "uncertain", "reliable")
_MAX_REJECTED_FRACTIONS: dict[FoldVerdict, float] = {"unreliable": 0.35, "uncertain": 0.2}  # of long-range distances
_MAX_RELIABLE_Q_FACTOR = 0.6  # after refinement against the couplings
_MIN_RELIABLE_INTERCHAIN_COUNT = 10
_MIN_RELIABLE_ASSIGNED_FRACTION = 0.25  # of the ordered residues, where there are no long-range distances either


class VerdictLimit(NamedTuple):
    """A finding that rules out any better verdict."""

    verdict: FoldVerdict
    reason: str


def decide_verdict(expected_tm_score: float, limits: Iterable[VerdictLimit]) -> FoldVerdict:
    rank = (expected_tm_score >= MIN_UNCERTAIN_TM_SCORE) + (expected_tm_score >= MIN_RELIABLE_TM_SCORE)
    return _VERDICTS[min([rank, *(_VERDICTS.index(limit.verdict) for limit in limits)])]


def find_shift_limits(prediction: Prediction, problem: FoldingProblem) -> Iterator[VerdictLimit]:
    if not problem.is_ordered.any():
        yield VerdictLimit("unreliable", "the chain is disordered: the models are samples of its angles, not a fold")
    elif prediction.disordered:
        yield VerdictLimit("uncertain", "most of the chain is disordered")
    assigned_fraction = prediction.from_shifts[problem.is_scored].mean()
    if prediction.has_assignment_mismatch:
        yield VerdictLimit("unreliable", "the assignments do not fit the sequence, so the shifts were not used")
    elif assigned_fraction < _MIN_RELIABLE_ASSIGNED_FRACTION and not problem.restraints.is_long_range.any():
        yield VerdictLimit("uncertain", f"{1 - assigned_fraction:.0%} of the chain has no usable shifts")


def find_restraint_limits(
    search: FoldSearch, first_model: Ensemble, rejected: Sequence[RejectedRestraint]
) -> Iterator[VerdictLimit]:
    restraints, distances = search.problem.restraints, search.restraints.distances.restraints
    long_range = {item for item, is_long in zip(distances, restraints.is_long_range, strict=False) if is_long}
    rejected_count = sum(item.restraint in long_range for item in rejected)
    for verdict, fraction in _MAX_REJECTED_FRACTIONS.items():
        if rejected_count > max(fraction * len(long_range), 1):
            reason = f"{rejected_count} of {len(long_range)} long-range distances could not be satisfied"
            yield VerdictLimit(verdict, reason)
            break
    for rdcs in restraints.rdcs:
        q_factor = fit_tensors(rdcs, first_model).q_factors[0]
        if q_factor > _MAX_RELIABLE_Q_FACTOR:
            yield VerdictLimit("uncertain", f"the RDCs of {rdcs.medium} could not be fitted (Q = {q_factor:.2f})")
    if restraints.molecule.copy_count > 1:
        interchain_count = restraints.count_interchain_contacts(first_model.coordinates[0])
        if interchain_count < _MIN_RELIABLE_INTERCHAIN_COUNT:
            reason = f"the distances that join the two copies ({interchain_count}) are too few to fix their interface"
            yield VerdictLimit("uncertain" if interchain_count else "unreliable", reason)
