"""`FoldResult`: a calculated ensemble, with what supports it and what speaks against it."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from shiftfold.core.data.ensemble import Ensemble
from shiftfold.core.data.prediction import Prediction
from shiftfold.core.data.restraints import DistanceRestraint, RestraintSet
from shiftfold.core.data.table import Bools, Floats, Note

type FoldVerdict = Literal["reliable", "uncertain", "unreliable"]


class RejectedRestraint(NamedTuple):
    """A distance that the other data contradict."""

    restraint: DistanceRestraint
    violation_angstrom: float  # the median over the models


class OverruledSegment(NamedTuple):
    """Residues `start` to `stop` (excluded), where the first model departs from a prior."""

    prior: Literal["network", "template"]
    start: int
    stop: int


class SuggestedNoe(NamedTuple):
    """A contact whose presence or absence would decide between folds."""

    first_index: int
    first_atom: str  # a NEF name
    second_index: int
    second_atom: str
    probability: float  # that the two CB atoms are within 8 angstroms


@dataclass(frozen=True, eq=False)
class FoldResult:
    """Per-residue arrays and residue indices refer to one copy of the chain."""

    prediction: Prediction
    ensemble: Ensemble  # best first, superposed on the ordered residues, with `confidence` as its B-factors
    energies: Floats  # (model,), in arbitrary units
    is_ordered: Bools  # false in the flexible tails
    confidence: Floats  # expected lDDT, from 0 to 100
    expected_tm_score: float  # of the first model, over its ordered residues
    verdict: FoldVerdict
    verdict_reasons: tuple[str, ...]  # what, besides `expected_tm_score`, keeps the verdict from being better
    precision_angstrom: float | None  # mean CA RMSD of the ordered residues to their mean; None for a single model
    restraints: RestraintSet  # those that were used
    rejected_restraints: tuple[RejectedRestraint, ...]  # the worst first
    disulfides: tuple[tuple[int, int], ...]
    overruled_segments: tuple[OverruledSegment, ...]
    contact_probabilities: Floats  # (residue, residue), by the pair network: that the CB atoms are within 8 angstroms
    suggested_noes: tuple[SuggestedNoe, ...]  # empty if the verdict is "reliable"
    notes: tuple[Note, ...]  # of the calculation; the prediction and the restraints have their own
