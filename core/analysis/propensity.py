"""Propensity: the fraction of the time that a window of five residues is helix, or strand.

Shifts are the population-weighted mean over the states. The estimates and their errors are moments of the posterior
over a grid of populations, so uninformative nuclei give a large error rather than a wrong value.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from shiftfold.core.constants.nuclei import make_nucleus_array
from shiftfold.core.data.flexible_segments import compute_rigidity
from shiftfold.core.data.table import Bools, Floats, compute_window_sum, has_nearby_shifts
from shiftfold.core.data.torsions import iter_blocks

# Secondary shifts inside fully formed helices and strands: training-set medians, in ppm.
HELIX_PPM = make_nucleus_array(H=-0.13, HA=-0.28, N=-2.33, CA=2.95, CB=-0.9, C=2.12)
STRAND_PPM = make_nucleus_array(H=0.66, HA=0.6, N=0.82, CA=-1.29, CB=1.88, C=-1.27)
# Their standard deviations there, in a rigid loop, and in a disordered chain, whose conditions may be unknown.
_HELIX_SD_PPM = make_nucleus_array(H=0.55, HA=0.3, N=2.7, CA=1.2, CB=0.9, C=1.2)
_STRAND_SD_PPM = make_nucleus_array(H=0.6, HA=0.47, N=4.0, CA=1.3, CB=1.8, C=1.4)
_LOOP_SD_PPM = make_nucleus_array(H=0.7, HA=0.37, N=4.2, CA=1.6, CB=1.6, C=1.4)
_COIL_SD_PPM = make_nucleus_array(H=0.16, HA=0.04, N=0.8, CA=0.2, CB=0.2, C=0.25)
_MAX_PPM = make_nucleus_array(H=1.5, HA=1.2, N=9, CA=5, CB=4.5, C=4)  # secondary shifts are clipped to this

# The grid. It goes beyond 1 because half of all helices and strands have shifts beyond the median's.
_POPULATION_LEVELS = np.array(
    [0, 0.025, 0.05, 0.08, 0.12, 0.16, 0.2, 0.25, 0.3, 0.36, 0.43, 0.5, 0.6, 0.7, 0.85, 1, 1.2]
)
# The population of the rarer of helix and strand, and its prior probability.
_MINOR_POPULATION_PRIORS = {0.0: 0.9, 0.08: 0.07, 0.25: 0.03}
# Pairs of standard deviation multipliers: of the helix or strand, and of a rigid loop for the remainder.
_SD_FRACTIONS = ((0.3, 0.0), (1.0, 0.0), (1.0, 0.2), (1.0, 0.8))
_PRIOR_HALF_WIDTH = 0.1  # the prior density of a population falls to half here
_EFFECTIVE_SHIFT_WEIGHT = 0.6  # the likelihood weight of a shift, below 1 because neighbours' errors are correlated

# The maximum error of a reported propensity: in a disordered segment, where 0.1 is significant, and in a rigid one.
_MAX_PROPENSITY_ERRORS = (0.12, 0.36)
_MIN_Z_SCORE = 2.0  # a propensity this many standard errors from 0 is always reported


class Propensities(NamedTuple):
    """NaN where no shift lies within one residue. Errors are standard deviations."""

    helix: Floats
    strand: Floats
    helix_error: Floats
    strand_error: Floats
    remainder_error: Floats  # of 1 - helix - strand
    error: Floats  # of helix - strand
    is_informative: Bools  # the error is small enough for the value to be reported

    @property
    def net_propensity(self) -> Floats:
        """Helix minus strand; NaN where `is_informative` is false."""
        return np.where(self.is_informative, self.helix - self.strand, np.nan)


class _PosteriorGrid(NamedTuple):
    coefficients: Floats  # (3 * nucleus, point): the log likelihood for each shift present, its value and its square
    log_priors: Floats  # (point,)
    moments: Floats  # (point, 5): helix, strand, their squares and their product


@cache
def _build_posterior_grid() -> _PosteriorGrid:
    level_priors = np.gradient(_POPULATION_LEVELS) / (_POPULATION_LEVELS + _PRIOR_HALF_WIDTH)
    points = []
    for major, level_prior in zip(_POPULATION_LEVELS, level_priors, strict=True):
        for minor, minor_prior in _MINOR_POPULATION_PRIORS.items():
            if minor == 0 or minor <= major <= 1 - minor:
                prior = level_prior * minor_prior
                points += [(major, minor, *sd_factors, prior) for sd_factors in _SD_FRACTIONS]
                points += [(minor, major, *sd_factors, prior) for sd_factors in _SD_FRACTIONS]
    helix, strand, structure_sd_factor, loop_sd_factor, priors = np.array(points).T[..., None]
    remainder = (1 - helix - strand).clip(0)

    means = helix * HELIX_PPM + strand * STRAND_PPM
    structure_variances = (helix * _HELIX_SD_PPM) ** 2 + (strand * _STRAND_SD_PPM) ** 2
    loop_variances = (remainder * _LOOP_SD_PPM) ** 2
    variances = _COIL_SD_PPM**2 + structure_sd_factor**2 * structure_variances + loop_sd_factor**2 * loop_variances
    gaussian = [-(means**2 / variances + np.log(variances)) / 2, means / variances, -1 / variances / 2]

    helix, strand = helix.clip(max=1), strand.clip(max=1)
    moments = np.hstack([helix, strand, helix**2, strand**2, helix * strand])
    return _PosteriorGrid(_EFFECTIVE_SHIFT_WEIGHT * np.hstack(gaussian).T, np.log(priors[:, 0]), moments)


def compute_tapered_sum(values: Floats) -> Floats:
    """Return sums over windows of five residues, in which the outer two have half weight."""
    return (compute_window_sum(values, 1) + compute_window_sum(values, 2)) / 2


def estimate_propensities(secondary_ppm: Floats, s2: Floats) -> Propensities:
    grid = _build_posterior_grid()
    is_observed = np.isfinite(secondary_ppm)
    shifts = np.where(is_observed, secondary_ppm, 0).clip(-_MAX_PPM, _MAX_PPM)
    sums = compute_tapered_sum(np.hstack([is_observed, shifts, shifts**2]))
    moments = np.empty((len(sums), grid.moments.shape[1]))
    for block in iter_blocks(len(sums)):
        log_posteriors = sums[block] @ grid.coefficients
        log_posteriors += grid.log_priors
        log_posteriors -= log_posteriors.max(axis=1, keepdims=True)
        weights = np.exp(log_posteriors, dtype=np.float32)
        moments[block] = weights @ grid.moments / weights.sum(axis=1, keepdims=True)
    moments[~has_nearby_shifts(secondary_ppm)] = np.nan

    helix, strand, helix_squared, strand_squared, product = moments.T
    helix_variance, strand_variance = helix_squared - helix**2, strand_squared - strand**2
    covariance = product - helix * strand
    sum_variance = helix_variance + strand_variance + 2 * covariance
    difference_variance = helix_variance + strand_variance - 2 * covariance
    variances = np.array([helix_variance, strand_variance, sum_variance, difference_variance])
    helix_error, strand_error, remainder_error, error = np.sqrt(variances.clip(0))

    is_precise = error <= np.interp(compute_rigidity(s2), (0, 1), _MAX_PROPENSITY_ERRORS)
    is_informative = is_precise | (np.abs(helix - strand) > _MIN_Z_SCORE * error)
    return Propensities(
        helix.clip(0, 1), strand.clip(0, 1), helix_error, strand_error, remainder_error, error, is_informative
    )
