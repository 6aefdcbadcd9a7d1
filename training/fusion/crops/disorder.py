"""Injects disordered segments, with transient helices and strands, into simulated crops."""

import numpy as np

from shiftfold.core.analysis.propensity import HELIX_PPM, STRAND_PPM
from shiftfold.core.data.prediction import DSSP_STATES
from shiftfold.core.data.table import Bools, Floats
from shiftfold.core.preprocessing.random_coil import COIL_SD_PPM
from shiftfold.training.fusion.crops.augment import sample_piecewise_uniform
from shiftfold.training.fusion.crops.chains import ResidueArrays
from shiftfold.training.fusion.heads import CIS, DSSP, EXPECTED, LOOP

_DISORDERED_FRACTION = 0.07  # of crops
_WHOLE_FRACTION = 0.55  # of the disordered crops are entirely disordered; the others have a disordered tail
_TAIL_RESIDUES = (8, 50)
_UNIFORM_FRACTION = 0.1  # of the disordered crops have a constant population
_SEGMENT_RESIDUES = (5, 24)
# The distribution of populations, from strand (negative) to helix, by its quantiles.
_QUANTILES = (0, 0.15, 0.55, 0.85, 0.98, 1)
_POPULATIONS = (-0.25, -0.03, 0.02, 0.2, 0.5, 0.75)
_SD_FACTORS = (0.2, 2)  # range of multipliers of COIL_SD_PPM
_SD_PER_POPULATION = 4
_DEGREES_OF_FREEDOM = 5
# The midpoint and width of the logistic function that maps the population to the helix label.
_HELIX_LABEL_THRESHOLD, _HELIX_LABEL_SOFTNESS = 0.55, 0.05


def _sample_disorder_mask(crop_count: int, length: int, rng: np.random.Generator) -> Bools:
    """Return a (crop, residue) mask that covers each whole crop or a tail at one end."""
    is_fully_disordered = rng.random((crop_count, 1)) < _WHOLE_FRACTION
    tail_lengths = np.where(is_fully_disordered, length, rng.integers(*_TAIL_RESIDUES, (crop_count, 1)))
    positions = np.arange(length)
    is_n_terminal = rng.random((crop_count, 1)) < 1 / 2
    return np.where(is_n_terminal, positions < tail_lengths, positions >= length - tail_lengths)


def _sample_populations(crop_count: int, length: int, rng: np.random.Generator) -> Floats:
    """Return (crop, residue) populations, smoothed over three residues."""
    is_uniform = rng.random((crop_count, 1)) < _UNIFORM_FRACTION
    quantiles = np.where(
        is_uniform, rng.random((crop_count, 1)), sample_piecewise_uniform((crop_count, length), _SEGMENT_RESIDUES, rng)
    )
    unsmoothed = np.interp(quantiles, _QUANTILES, _POPULATIONS)
    return np.asarray((np.roll(unsmoothed, 1, axis=1) + unsmoothed + np.roll(unsmoothed, -1, axis=1)) / 3)


def inject_disorder(crops: ResidueArrays, rng: np.random.Generator) -> None:
    """Replace the shifts and labels of _DISORDERED_FRACTION of the crops, or of their tails, in place."""
    crop_count, length = crops.types.shape
    crop_indices = np.flatnonzero(rng.random(crop_count) < _DISORDERED_FRACTION)
    is_disordered = _sample_disorder_mask(len(crop_indices), length, rng) & crops.is_present[crop_indices]
    population = _sample_populations(len(crop_indices), length, rng)[..., None]

    expected = np.where(population > 0, population * HELIX_PPM, -population * STRAND_PPM)
    factor = rng.uniform(*_SD_FACTORS, (len(crop_indices), 1, 1)) + _SD_PER_POPULATION * np.abs(population)
    shifts = expected + COIL_SD_PPM * factor * rng.standard_t(_DEGREES_OF_FREEDOM, expected.shape)
    helix_probability = 1 / (1 + np.exp((_HELIX_LABEL_THRESHOLD - population) / _HELIX_LABEL_SOFTNESS))
    one_hot = np.eye(len(DSSP_STATES))
    states = helix_probability * one_hot[DSSP_STATES.index("H")] + (1 - helix_probability) * one_hot[LOOP]

    rows, columns = np.nonzero(is_disordered)
    injected_indices = (crop_indices[rows], columns)
    crops.clear_labels(injected_indices)
    crops.secondary_ppm[injected_indices] = shifts[is_disordered]
    crops.labels[EXPECTED][injected_indices] = expected[is_disordered]
    crops.labels[DSSP][injected_indices] = states[is_disordered]
    crops.labels[CIS][injected_indices] = (1, 0)  # assignments of a disordered chain are of the major, trans form
