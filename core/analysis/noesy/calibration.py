"""From intensities to upper bounds on distances, by the isolated spin pair approximation: intensity ∝ d⁻⁶."""

import numpy as np

from shiftfold.core.analysis.noesy.assignment import Assignment
from shiftfold.core.analysis.noesy.candidates import Candidates
from shiftfold.core.data.table import Floats

MIN_UPPER_BOUND_ANGSTROM, MAX_UPPER_BOUND_ANGSTROM = 2.8, 5.5
_DEFAULT_MEDIAN_BOUND_ANGSTROM = 4.8  # of a list's peak of median intensity
_MEDIAN_BOUND_RANGE_ANGSTROM = (3.2, 5.5)
_MIN_REFERENCE_PROBABILITY, _MIN_REFERENCE_COUNT, _MAX_REFERENCE_SEPARATION = 0.7, 30, 1
_REFERENCE_PERCENTILE = 85  # of the reference distances that are within their bounds, before the next factor
_SPIN_DIFFUSION_FACTOR = 1.2  # long-range peaks are stronger than local ones at the same distance


def _compute_relative_distances(candidates: Candidates) -> Floats:
    """Return each peak's distance relative to the median in its list; infinite without an intensity."""
    distances = np.full(candidates.peak_count, np.inf)
    for index, spectrum in enumerate(candidates.spectra):
        peaks = np.flatnonzero(candidates.peak_spectra == index)
        intensities = np.abs(spectrum.peaks.intensities)
        is_measured = (intensities > 0) & ~candidates.is_diagonal[peaks]
        if is_measured.any() and np.ptp(values := intensities[is_measured]) > 0:
            distances[peaks[is_measured]] = (values / np.median(values)) ** (-1 / 6)
    return distances


def estimate_upper_bounds(candidates: Candidates) -> Floats:
    """Return (peak,) bounds in angstroms, without a structure."""
    bounds = _DEFAULT_MEDIAN_BOUND_ANGSTROM * _compute_relative_distances(candidates)
    return bounds.clip(MIN_UPPER_BOUND_ANGSTROM, MAX_UPPER_BOUND_ANGSTROM)


def calibrate_upper_bounds(assignment: Assignment, distances: Floats) -> Floats:
    """Return (peak,) bounds in angstroms, given each candidate's distance in a structure.

    Only NOEs within a residue and between neighbors set a list's scale. The covalent structure nearly fixes those, so
    the scale does not drift from cycle to cycle.
    """
    candidates = assignment.candidates
    relative_distances = _compute_relative_distances(candidates)
    ratios = distances / relative_distances[candidates.peaks]
    is_reference = (assignment.probabilities > _MIN_REFERENCE_PROBABILITY) & (ratios > 0)
    is_reference &= candidates.separations <= _MAX_REFERENCE_SEPARATION
    scales = np.full(len(candidates.spectra), _DEFAULT_MEDIAN_BOUND_ANGSTROM)
    for index in range(len(scales)):
        references = ratios[is_reference & (candidates.peak_spectra[candidates.peaks] == index)]
        if len(references) >= _MIN_REFERENCE_COUNT:
            scales[index] = _SPIN_DIFFUSION_FACTOR * np.percentile(references, _REFERENCE_PERCENTILE)
    bounds: Floats = scales.clip(*_MEDIAN_BOUND_RANGE_ANGSTROM)[candidates.peak_spectra] * relative_distances
    return bounds.clip(MIN_UPPER_BOUND_ANGSTROM, MAX_UPPER_BOUND_ANGSTROM)
