"""The deuteration of a sample whose input states none, or several."""

from collections.abc import Sequence

import numpy as np

from shiftfold.core.constants.nuclei import CA, HA, H
from shiftfold.core.data.table import Floats
from shiftfold.core.preprocessing.referencing import ALPHA_BETA, MIN_VALUES, compute_referencing_log_likelihood

_MIN_UNSTATED_CARBON_COUNT = 20  # of CA and of CB, to find a deuteration that the input does not state
_MAX_ABSENT_FRACTION = 0.1  # a proton with at most this fraction of CA's count is absent

# Prior log odds of a deuterated sample against a protonated one. Deuteration removes HA and leaves H; solid-state
# data often have neither, so HA's absence is evidence only where H is present.
_UNSTATED_LOG_ODDS = -1.0  # the input states no level, and has H without HA
_STATED_LOG_ODDS_WITH_HA = -4.0
_STATED_LOG_ODDS_WITH_H_ALONE = 0.5
_STATED_LOG_ODDS_WITHOUT_PROTONS = -1.0


def estimate_deuteration(residual_ppm: Floats, isotope_ppm: Floats, candidates: Sequence[float]) -> float | None:
    """Return the most probable of the input's `candidates`. If there are none: 1.0 if the shifts show it, else None.

    `residual_ppm` are the shifts less their expected values, and `isotope_ppm` the effect of full deuteration.
    """
    counts = np.isfinite(residual_ppm).sum(axis=0)
    has_amides, has_alphas = counts[[H, HA]] > _MAX_ABSENT_FRACTION * counts[CA]
    has_carbons = counts[ALPHA_BETA].min() >= (MIN_VALUES if candidates else _MIN_UNSTATED_CARBON_COUNT)

    def select_level(levels: Sequence[float], log_odds: float) -> float:
        log_posteriors = np.where(np.array(levels) > 0, log_odds, 0.0)
        if has_carbons:
            log_posteriors += [
                compute_referencing_log_likelihood(residual_ppm - level * isotope_ppm) for level in levels
            ]
        return levels[int(log_posteriors.argmax())]

    if not candidates:
        return (select_level((0.0, 1.0), _UNSTATED_LOG_ODDS) or None) if has_amides and not has_alphas else None
    if has_alphas:
        return select_level(candidates, _STATED_LOG_ODDS_WITH_HA)
    return select_level(candidates, _STATED_LOG_ODDS_WITH_H_ALONE if has_amides else _STATED_LOG_ODDS_WITHOUT_PROTONS)
