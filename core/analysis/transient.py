"""Transient helices and strands: the significance test, and its detection limit."""

from typing import NamedTuple

import numpy as np

from shiftfold.core.data.table import Floats, find_runs

MIN_POPULATION = 0.1
_MIN_LENGTH = 4  # residues
_MIN_Z_SCORE = 2.0  # standard errors by which a segment's mean population exceeds 0
_DETECTION_MARGIN = 2.0  # standard errors above the significance threshold, at which a segment is seldom missed


class TransientSegment(NamedTuple):
    start: int
    stop: int  # excluded
    population: float
    error: float


def find_transient_segments(population: Floats, errors: Floats) -> list[TransientSegment]:
    """Return the runs of residues whose `population` is significant, given its standard `errors`."""
    candidates = [
        TransientSegment(start, stop, float(population[start:stop].mean()), float(errors[start:stop].mean()))
        for start, stop in find_runs(population >= MIN_POPULATION)
        if stop - start >= _MIN_LENGTH
    ]
    return [segment for segment in candidates if segment.population >= _MIN_Z_SCORE * segment.error]


def estimate_detection_limit(population: Floats, errors: Floats) -> float:
    """Return the population from which `find_transient_segments` would report a segment, where `population` is known.

    `shiftfold evaluate --report disorder` measures how often a helix of this population is reported.
    """
    error = float(errors[np.isfinite(population)].mean())
    return min(max(MIN_POPULATION, _MIN_Z_SCORE * error) + _DETECTION_MARGIN * error, 1.0)
