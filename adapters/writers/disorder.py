"""Summary text for a chain's flexible segments and their transient structure."""

from typing import NamedTuple

import numpy as np

from shiftfold.adapters.writers.chain_summary import format_residue_range
from shiftfold.core.analysis.transient import estimate_detection_limit, find_transient_segments
from shiftfold.core.data.prediction import HELIX, STATES, STRAND, Prediction
from shiftfold.core.data.table import Floats

DISORDERED_MESSAGE = "This chain is disordered: its S² is low along most of what is assigned."
_MIN_KNOWN_FRACTION = 0.5  # of a segment's residues, for it to have populations
# Polyproline II and coil have the same shifts, so neither population is a measurement.
_MEASURED_STATES = {HELIX: "helix", STRAND: "strand"}


class SummaryEntry(NamedTuple):
    title: str
    text: str
    state: str = ""  # H or E, if it reports a partly formed helix or strand


def _has_populations(propensity: Floats) -> bool:
    return bool(np.isfinite(propensity).mean() >= _MIN_KNOWN_FRACTION)


def get_flexible_propensity(prediction: Prediction) -> Floats:
    """Return the propensity in those flexible segments that have one for most residues, and NaN elsewhere."""
    propensity = np.full(len(prediction.table), np.nan)
    if prediction.propensity is not None:
        for start, stop in prediction.flexible_stretches:
            if _has_populations(prediction.propensity[start:stop]):
                propensity[start:stop] = prediction.propensity[start:stop]
    return propensity


def format_population(population: float, error: float) -> str:
    return f"{100 * population:.0f} ± {max(error, 0.01):.0%}"


def _describe_segment(prediction: Prediction, start: int, stop: int) -> SummaryEntry:
    name = f"{format_residue_range(prediction.table, start, stop)}, S² {np.nanmean(prediction.s2[start:stop]):.2f}"
    populations = prediction.outputs["populations"][start:stop]
    if not _has_populations(populations[:, 0]):
        return SummaryEntry("flexible", f"{name}: these shifts cannot give its populations, as CA, C or HA would")
    # The errors of neighbouring residues are correlated, so they are averaged and not reduced by the residue count.
    means = np.nanmean(populations, axis=0)
    errors = np.nanmean(prediction.outputs["population_errors"][start:stop], axis=0)
    parts = [f"{format_population(means[index], errors[index])} {state}" for index, state in _MEASURED_STATES.items()]
    known_count = np.count_nonzero(np.isfinite(populations[:, 0]))
    coverage = "" if known_count == stop - start else f" (at {known_count} of its {stop - start} residues)"
    return SummaryEntry("flexible", f"{name}: mean population {', '.join(parts)}{coverage}")


def _describe_transient_structure(prediction: Prediction, propensity: Floats) -> list[SummaryEntry]:
    """Return the partly formed helices and strands, then the detection limit for any state that has none."""
    errors = prediction.outputs["propensity_error"]
    entries, absent_states = [], []
    for title, state, population in (("helical", "H", propensity), ("extended", "E", -propensity)):
        parts = [
            f"{format_residue_range(prediction.table, start, stop)} {format_population(mean, error)}"
            for start, stop, mean, error in find_transient_segments(population, errors)
        ]
        if parts:
            entries.append(SummaryEntry(title, ", ".join(parts), state))
        else:
            absent_states.append(_MEASURED_STATES[STATES.index(state)])
    if absent_states:
        residues = f"the {np.count_nonzero(np.isfinite(propensity))} flexible residues with populations"
        limit = f"the detection limit is a population of about {estimate_detection_limit(propensity, errors):.0%}"
        entries.append(SummaryEntry("not found", f"no significant {' or '.join(absent_states)} in {residues}; {limit}"))
    return entries


def summarise_disorder(prediction: Prediction) -> list[SummaryEntry]:
    """Return each flexible segment with its mean populations, then their partly formed structure, or its absence."""
    if prediction.propensity is None:
        return []
    entries = [_describe_segment(prediction, start, stop) for start, stop in prediction.flexible_stretches]
    propensity = get_flexible_propensity(prediction)
    if np.isfinite(propensity).any():
        entries += _describe_transient_structure(prediction, propensity)
    return entries
