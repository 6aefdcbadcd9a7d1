"""The part that distance restraints and RDCs contribute to a model's `Fit`."""

from collections.abc import Mapping, Sequence

import numpy as np

from shiftfold.core.analysis.ranking.fit import Fit, find_scored_residues
from shiftfold.core.analysis.ranking.verdict import SourceFit
from shiftfold.core.analysis.validation.scoring import RestraintScore
from shiftfold.core.data.prediction import Prediction
from shiftfold.core.data.restraints import RdcRestraint, RestraintSet


def exclude_flexible_rdcs(restraints: RestraintSet, predictions: Sequence[Prediction]) -> RestraintSet:
    """Return the set without the RDCs of flexible residues, which motion averages and no single model predicts."""
    flexible_residues = {
        (copy_name, residue_id)
        for prediction in predictions
        if prediction.torsions is not None
        for copy_name in restraints.get_copy_names(prediction.table.chain)
        for residue_id, torsion_class in zip(prediction.table.residue_ids, prediction.torsions.classes, strict=True)
        if torsion_class == "Dyn"
    }
    return restraints.filter(
        lambda restraint: (
            not isinstance(restraint, RdcRestraint)
            or flexible_residues.isdisjoint((atom.chain, atom.residue_id) for atom in restraint.atoms)
        )
    )


def count_score_residues(prediction: Prediction) -> int:
    """Return the divisor that turns evidence into a score: the scored residues, or all residues if there is none."""
    scored_count = 0 if prediction.torsions is None else np.count_nonzero(find_scored_residues(prediction.torsions))
    return int(scored_count) or len(prediction.table)


def add_restraint_score(fit: Fit, score: RestraintScore, residue_count: int) -> Fit:
    """Return `fit` with a source for each part of `score`. `residue_count` is from `count_score_residues`."""
    verdicts = {assessment.source: assessment.verdict for assessment in score.list_assessments()}
    for source, part in score.parts_by_source.items():
        measures: Mapping[str, object] = part.get_measures()
        fit = fit.add_source(
            SourceFit(source, part.evidence / residue_count, verdicts.get(source), part.describe_fit(), measures)
        )
    return fit
