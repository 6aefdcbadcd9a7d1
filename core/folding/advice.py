"""Where a fold departs from its priors, and which NOEs would improve it."""

import numpy as np

from shiftfold.core.data.prediction import STRAND, Prediction
from shiftfold.core.data.table import Bools, Floats, find_runs
from shiftfold.core.folding.result import OverruledSegment, SuggestedNoe
from shiftfold.core.geometry.superposition import compute_deviations

_SUGGESTION_COUNT, _MIN_SUGGESTED_SEPARATION, _SUGGESTION_SPACING = 6, 8, 6  # the last two in residues
_MIN_SUGGESTED_PROBABILITY = 0.05
_SIDE_CHAIN_PROTONS = {"A": "HB%", "F": "HD%", "I": "HD1%", "L": "HD%", "M": "HE%", "V": "HG%", "W": "HE1", "Y": "HD%"}

_MIN_OVERRULED_LENGTH = 3  # residues
_TEMPLATE_DEVIATION_ANGSTROM = 3.0
_SUPERPOSITION_ROUND_COUNT = 4
_MIN_PREDICTED_CONTACT_PROBABILITY, _BROKEN_CONTACT_ANGSTROM = 0.6, 11.0
_IMPROBABLE_CONTACT_PROBABILITY, _FORMED_CONTACT_ANGSTROM = 0.02, 7.0


def suggest_noes(
    prediction: Prediction, contact_probabilities: Floats, is_ordered: Bools, is_restrained: Bools
) -> tuple[SuggestedNoe, ...]:
    """Return the most uncertain contacts between strands' amides or between hydrophobic side chains, spread out."""
    sequence = prediction.table.sequence
    is_strand = (prediction.probabilities.argmax(axis=1) == STRAND) & np.not_equal(list(sequence), "P")
    is_hydrophobic = np.isin(list(sequence), list(_SIDE_CHAIN_PROTONS))
    is_observable = np.outer(is_strand, is_strand) | np.outer(is_hydrophobic, is_hydrophobic)
    is_observable &= ~np.outer(is_restrained, is_restrained)
    is_candidate = (
        is_observable & np.outer(is_ordered, is_ordered) & (contact_probabilities > _MIN_SUGGESTED_PROBABILITY)
    )
    variances = np.triu(is_candidate * contact_probabilities * (1 - contact_probabilities), _MIN_SUGGESTED_SEPARATION)
    suggestions: list[SuggestedNoe] = []
    indices = np.arange(len(sequence))
    while variances.any() and len(suggestions) < _SUGGESTION_COUNT:
        first, second = divmod(int(variances.argmax()), len(sequence))
        has_side_chains = is_hydrophobic[first] and is_hydrophobic[second]
        atoms = [_SIDE_CHAIN_PROTONS[sequence[index]] if has_side_chains else "H" for index in (first, second)]
        probability = float(contact_probabilities[first, second])
        suggestions.append(SuggestedNoe(first, atoms[0], second, atoms[1], probability))
        variances[np.ix_(abs(indices - first) <= _SUGGESTION_SPACING, abs(indices - second) <= _SUGGESTION_SPACING)] = 0
    return tuple(suggestions)


def find_network_departures(
    contact_probabilities: Floats, distances: Floats, is_restrained: Bools
) -> list[OverruledSegment]:
    """Return the restrained segments that lack a contact which the network expects, or have one that it excludes."""
    is_broken = (contact_probabilities > _MIN_PREDICTED_CONTACT_PROBABILITY) & (distances > _BROKEN_CONTACT_ANGSTROM)
    is_unexpected = (contact_probabilities < _IMPROBABLE_CONTACT_PROBABILITY) & (distances < _FORMED_CONTACT_ANGSTROM)
    departs = ((is_broken | is_unexpected) & (distances > 0)).any(axis=1)
    is_near_departure = np.convolve(departs, np.ones(_MIN_OVERRULED_LENGTH), "same") > 0
    return [
        OverruledSegment("network", start, stop)
        for start, stop in find_runs(is_near_departure)
        if is_restrained[start:stop].any() and departs[start:stop].sum() >= _MIN_OVERRULED_LENGTH
    ]


def find_template_departures(
    alpha_carbons: Floats, template_alpha_carbons: Floats, is_ordered: Bools
) -> list[OverruledSegment]:
    """Return the segments that lie away from the template, after superposition on those that do not."""
    is_close = is_ordered & np.isfinite(template_alpha_carbons[:, 0])
    deviations = np.zeros(len(is_ordered))
    for _ in range(_SUPERPOSITION_ROUND_COUNT if is_close.any() else 0):
        deviations = compute_deviations(alpha_carbons, template_alpha_carbons, is_close)
        is_close = is_ordered & (deviations <= max(_TEMPLATE_DEVIATION_ANGSTROM, np.median(deviations[is_close])))
    segments = find_runs(is_ordered & (deviations > _TEMPLATE_DEVIATION_ANGSTROM))
    return [
        OverruledSegment("template", start, stop) for start, stop in segments if stop - start >= _MIN_OVERRULED_LENGTH
    ]
