"""The part that NOESY peaks contribute to a model's `Fit`, in `compare` and `rank`."""

import math
from dataclasses import replace

from shiftfold.core.analysis.comparison import Comparison
from shiftfold.core.analysis.noesy.agreement import PeakScore, PeakScorer
from shiftfold.core.analysis.ranking.restraint_fit import count_score_residues
from shiftfold.core.analysis.ranking.verdict import SourceFit
from shiftfold.core.data.ensemble import Ensemble
from shiftfold.core.data.prediction import Prediction

_TRUE_RECALL, _RANDOM_RECALL = 0.95, 0.1  # long-range recall of the true structure, and of a random compact one
_PEAKS_PER_CONTACT = 5  # the peaks between two residues are not independent


def _convert_score(score: PeakScore, residue_count: int) -> SourceFit:
    """The evidence is a log-likelihood ratio of the supported long-range peaks, divided by `residue_count`."""
    explained = score.long_range_recall * math.log(_TRUE_RECALL / _RANDOM_RECALL)
    unexplained = (1 - score.long_range_recall) * math.log((1 - _TRUE_RECALL) / (1 - _RANDOM_RECALL))
    evidence = (explained + unexplained) * score.supported_peak_count / _PEAKS_PER_CONTACT
    verdict = score.verdict if score.can_judge else None
    return SourceFit("noesy", evidence / residue_count, verdict, score.describe_fit(), score.get_measures())


def score_peak_fits(scorer: PeakScorer, prediction: Prediction, ensemble: Ensemble, chain_name: str) -> list[SourceFit]:
    """Return a part for each model. `chain_name` is the ensemble's name for the chain of `prediction`."""
    scores = scorer.score_models(ensemble, {prediction.table.chain: chain_name})
    return [_convert_score(score, count_score_residues(prediction)) for score in scores]


def add_peak_fits[C: Comparison](comparison: C, scorer: PeakScorer) -> C:
    sources = score_peak_fits(scorer, comparison.prediction, comparison.chain.ensemble, comparison.chain.name)
    pairs = zip(comparison.fits, sources, strict=False)  # a method without angles has no fits
    return replace(comparison, fits=tuple(fit.add_source(source) for fit, source in pairs))
