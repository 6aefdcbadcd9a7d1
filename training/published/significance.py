"""The significance tests of the PsiCSI and PCI-SS papers."""

import math
from collections.abc import Sequence

import numpy as np
from scipy import stats


def compute_proportion_z(first: float, second: float, trial_count: int) -> float:
    """Return the z-score of the difference between two proportions, each of `trial_count` trials."""
    if first == second:
        return 0.0
    pooled = (first + second) / 2
    return (first - second) / math.sqrt(2 * pooled * (1 - pooled) / trial_count)


def run_paired_t_test(first: Sequence[float], second: Sequence[float]) -> tuple[float, float]:
    """Return Student's t for the paired differences, and its two-sided p-value."""
    if np.array_equal(first, second):
        return 0.0, 1.0
    result = stats.ttest_rel(first, second)
    return float(result.statistic), float(result.pvalue)
