"""The model of a titration: one site in fast exchange, with ligand depletion and errors in the concentrations.

A peak's H and N each follow start + span * bound_fraction(Kd). Start and span are linear parameters, which are solved
exactly for each trial Kd. Concentrations are in micromolar, and `log_kd` is the natural logarithm of Kd.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from shiftfold.core.data.table import Bools, Floats

_SEARCH_FACTOR = 1e4  # Kd is searched from this far below the protein's concentration to this far above the ligand's


def compute_bound_fraction(protein: Floats | float, ligand: Floats | float, kd: Floats | float) -> Floats:
    """Return the bound fraction of the protein from total concentrations, in the numerically stable form."""
    total = protein + ligand + kd
    return np.asarray(2 * ligand / (total + np.sqrt(total**2 - 4 * protein * ligand)))


@dataclass(frozen=True, eq=False)
class Titration:
    """The nominal concentrations, and their errors as relative standard deviations."""

    protein_um: Floats  # (point,)
    ligand_um: Floats
    pipetting_error: float | None = None  # of the ligand, independently at each point; None is estimated
    stock_error: float = 0.0  # of the protein's stock and of the ligand's, common to all points

    def list_trials(self, steps_per_decade: int) -> Floats:
        """Return evenly spaced values of `log_kd` over the search range."""
        low, high = self.protein_um.min() / _SEARCH_FACTOR, self.ligand_um.max() * _SEARCH_FACTOR
        return np.linspace(math.log(low), math.log(high), round(steps_per_decade * math.log10(high / low)))

    def compute_bound(self, log_kd: Floats) -> Floats:
        """Return the bound fraction, (trial, point)."""
        return compute_bound_fraction(self.protein_um, self.ligand_um, np.exp(log_kd)[:, None])

    def compute_covariance(self, log_kd: Floats, pipetting_errors: Floats) -> Floats:
        """Return the covariance that concentration errors give the bound fraction, (trial, error, point, point)."""
        protein, ligand, bound = self.protein_um, self.ligand_um, self.compute_bound(log_kd)
        root = np.sqrt((protein + ligand + np.exp(log_kd)[:, None]) ** 2 - 4 * protein * ligand)
        ligand_slope = ligand * (1 - bound) / root  # the derivatives by the logarithm of each concentration
        protein_slope = (ligand - protein * bound) / root - bound
        slopes = np.stack([ligand_slope, protein_slope], axis=1)
        common = self.stock_error**2 * (slopes.mT @ slopes)
        independent = ligand_slope[:, :, None] ** 2 * np.eye(len(ligand))
        return np.asarray(common[:, None] + pipetting_errors[:, None, None] ** 2 * independent[:, None])


class Regression(NamedTuple):
    """The least-squares fit of every peak's start and span, for each trial Kd."""

    centred_bound: Floats  # (trial, point, peak): less its mean over the peak's points, and 0 at the others
    bound_squares: Floats  # (trial, peak): the sum of squares of `centred_bound`
    spans: Floats  # (trial, peak, H or N), in standard deviations of the noise
    chi_square: Floats  # (trial, peak, H or N)


class Quadratic(NamedTuple):
    """If the true bound fractions are off by d, chi-square becomes chi_square - 2 gradient.d + d.curvature.d."""

    chi_square: Floats  # (trial,)
    gradient: Floats  # (trial, point)
    curvature: Floats  # (trial, point, point)


@dataclass(frozen=True, eq=False)
class Peaks:
    """The positions of H/N peaks through a titration."""

    titration: Titration
    ppm: Floats  # (point, peak, H or N); NaN where a peak is not observed
    variance: Floats  # (peak, H or N), of the noise

    @cached_property
    def is_observed(self) -> Bools:
        return np.asarray(np.isfinite(self.ppm).all(axis=2))

    @cached_property
    def point_counts(self) -> Floats:
        return np.asarray(self.is_observed.sum(axis=0), dtype=np.float64)

    @property
    def degrees_of_freedom(self) -> Floats:
        """(peak,): two values at each point, less two starts, two spans and Kd."""
        return 2 * self.point_counts - 5

    @cached_property
    def mean_ppm(self) -> Floats:
        return np.asarray(np.mean(self.ppm, axis=0, where=self.is_observed[..., None]))

    @cached_property
    def standardised(self) -> Floats:
        """`ppm` less each peak's mean, in standard deviations of the noise; 0 where a peak is not observed."""
        return np.where(self.is_observed[..., None], self.ppm - self.mean_ppm, 0) / np.sqrt(self.variance)

    @cached_property
    def total_squares(self) -> Floats:
        return np.asarray((self.standardised**2).sum(axis=0))

    def select_peaks(self, indices: list[int]) -> Peaks:
        return Peaks(self.titration, self.ppm[:, indices], self.variance[indices])

    def regress_peaks(self, log_kd: Floats) -> Regression:
        bound = self.titration.compute_bound(log_kd)
        mean_bound = bound @ self.is_observed / self.point_counts
        centred_bound = (bound[:, :, None] - mean_bound[:, None]) * self.is_observed
        bound_squares = (centred_bound**2).sum(axis=1)
        products = np.einsum("tpr,prn->trn", centred_bound, self.standardised)
        spans = products / bound_squares[..., None]
        return Regression(centred_bound, bound_squares, spans, np.maximum(self.total_squares - spans * products, 0))

    def compute_chi_square(self, log_kd: Floats) -> Floats:
        """Return the chi-square of all the peaks for each trial, with the concentrations taken as exact."""
        return np.asarray(self.regress_peaks(log_kd).chi_square.sum(axis=(1, 2)))

    def fit_lines(self, log_kd: float) -> tuple[Floats, Floats]:
        """Return the starts and the spans in ppm, each (peak, H or N)."""
        trial = np.array([log_kd])
        span_ppm = self.regress_peaks(trial).spans[0] * np.sqrt(self.variance)
        mean_bound = self.titration.compute_bound(trial)[0] @ self.is_observed / self.point_counts
        return self.mean_ppm - span_ppm * mean_bound[:, None], span_ppm

    def measure_bound(self, log_kd: float) -> Floats:
        """Return the bound fraction that the peaks' positions imply at each point, on the scale of this Kd's curve."""
        start_ppm, span_ppm = self.fit_lines(log_kd)
        projections = np.nansum((self.ppm - start_ppm) * span_ppm / self.variance, axis=(1, 2))
        weights = self.is_observed @ (span_ppm**2 / self.variance).sum(axis=1)
        return np.asarray(projections / np.where(weights > 0, weights, np.nan))

    def expand_chi_square(self, log_kd: Floats) -> Quadratic:
        """Return chi-square as a function of errors in the bound fractions, with starts and spans refitted."""
        centred_bound, bound_squares, spans, chi_square = self.regress_peaks(log_kd)
        weights, observed = (spans**2).sum(axis=2)[:, None], self.is_observed
        gradient = np.einsum("prn,trn->tp", self.standardised, spans) - (centred_bound * weights).sum(axis=2)
        curvature = (observed * weights).sum(axis=2)[:, None] * np.eye(len(observed))
        curvature -= (observed * weights / self.point_counts) @ observed.T
        curvature -= (centred_bound * weights / bound_squares[:, None]) @ centred_bound.mT
        return Quadratic(chi_square.sum(axis=(1, 2)), gradient, curvature)

    def compute_deviance(self, log_kd: Floats, pipetting_errors: Floats) -> Floats:
        """Return -2 log likelihood, (trial, error), with the errors in the concentrations integrated out."""
        chi_square, gradient, curvature = self.expand_chi_square(log_kd)
        covariance = self.titration.compute_covariance(log_kd, pipetting_errors)
        inflation = np.eye(gradient.shape[1]) + curvature[:, None] @ covariance
        column = gradient[:, None, :, None]
        explained = column.mT @ covariance @ np.linalg.solve(inflation, column)
        return np.asarray(chi_square[:, None] - explained[..., 0, 0] + np.linalg.slogdet(inflation).logabsdet)
