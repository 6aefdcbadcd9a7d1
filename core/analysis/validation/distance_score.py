"""How well a model's fold agrees with distance restraints, whether or not it was refined against them.

The unit of evidence is the contact: all restraints between the same two residues, which succeed or fail together. A
contact is informative to the extent that a random compact fold would violate it, so loose bounds, and restraints on
side chains that the model lacks, count for less.
"""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from shiftfold.core.analysis.ranking.verdict import Verdict
from shiftfold.core.analysis.validation.measurement import compute_effective_distances, compute_pair_distances
from shiftfold.core.analysis.validation.resolution import ResolvedDistances
from shiftfold.core.analysis.validation.violations import classify_pair
from shiftfold.core.data.ensemble import Ensemble
from shiftfold.core.data.restraints import DistanceRestraint
from shiftfold.core.data.table import Floats

TOLERANCE_ANGSTROMS = 2.0  # a violation that another rotamer can explain
SEVERE_VIOLATION_ANGSTROMS = 6.0  # one that needs another backbone

_PENALTY_SCALE_ANGSTROMS = 1.0
_MAX_CONTACT_CREDIT = 2.0  # nats
_LOCAL_CONTACT_CREDIT = 0.25  # nats, for residues fewer than five apart
_PADDING_FRACTION = 0.7  # of a missing side chain's full extent: few point straight at their partner
_RADIUS_ANGSTROMS, _RADIUS_EXPONENT = 2.84, 0.38  # a globule of n residues has the radius 2.84 n^0.38

# Fractions are of the violations that a random compact fold is expected to have.
_MIN_EXPECTED_VIOLATIONS = 2.5  # with fewer, a model that has none may still be wrong
_MAX_FITTING_FRACTION = 0.15
_MIN_FAILING_FRACTION, _MIN_FAILING_COUNT = 0.25, 3
_MIN_SEVERE_FRACTION, _MIN_SEVERE_COUNT = 0.1, 2  # one restraint may be misassigned


class DistanceScore(NamedTuple):
    evidence: float  # in nats, summed over contacts; higher is better, and a contact that the model lacks adds 0
    verdict: Verdict
    can_judge: bool  # false if too few long-range contacts are informative for the verdict "fits"
    contact_count: int  # long-range and inter-chain, of which the model has the residues
    violated_count: float  # of those, beyond TOLERANCE_ANGSTROMS; a contact counts by its violated fraction
    severe_count: float  # beyond SEVERE_VIOLATION_ANGSTROMS

    def get_measures(self) -> dict[str, object]:
        return {"contact_count": self.contact_count, "violated_count": round(self.violated_count, 1)}

    def describe_fit(self) -> str:
        counts = f"{math.ceil(round(self.violated_count, 1))} of {self.contact_count}"
        return f"{counts} long-range contacts are violated by over {TOLERANCE_ANGSTROMS:g} Å"


class DistanceScorer:
    """Scores any number of models that have the atom table of `distances`."""

    def __init__(
        self, distances: ResolvedDistances, positions: Mapping[tuple[str, str], int], residue_count: int
    ) -> None:
        self._distances = distances
        self._paddings = _PADDING_FRACTION * distances.paddings
        contacts = [_list_residue_pairs(restraint) for restraint in distances.restraints]
        contact_indices = {contact: index for index, contact in enumerate(dict.fromkeys(contacts))}
        self._contact_indices = np.array([contact_indices[contact] for contact in contacts], dtype=np.intp)
        self._is_long_range = np.array([_is_long_range(item, positions) for item in distances.restraints], dtype=bool)

        radius = _RADIUS_ANGSTROMS * residue_count**_RADIUS_EXPONENT
        assignment_counts = np.array([len(contact) for contact in contacts])
        self._random_violation_rates = self._is_long_range * self._estimate_violation_rates(radius) ** assignment_counts
        satisfaction_rates = np.maximum(1 - self._random_violation_rates, np.exp(-_MAX_CONTACT_CREDIT))
        self._credits = np.where(self._is_long_range, -np.log(satisfaction_rates), _LOCAL_CONTACT_CREDIT)

    def score_models(self, ensemble: Ensemble) -> list[DistanceScore]:
        return [self._score_model(violations) for violations in self._compute_violations(ensemble)]

    def _estimate_violation_rates(self, radius: float) -> Floats:
        """Return the (restraint,) probability that two random points in a sphere violate it beyond the tolerance."""
        distances = self._distances
        margins = TOLERANCE_ANGSTROMS + np.maximum.reduceat(self._paddings, distances.pair_offsets[:-1])
        too_near = _compute_distance_cdf(distances.lower - margins, radius)
        too_far = 1 - _compute_distance_cdf(distances.upper + margins, radius)
        return distances.groups.reduce_violations(too_near + too_far)

    def _compute_violations(self, ensemble: Ensemble) -> Floats:
        """Return (model, restraint) violations, with both partners of each x/y name."""
        distances = self._distances
        pair_distances = compute_pair_distances(distances, ensemble)
        if self._paddings.any():
            # The substitutes of a methyl's protons coincide, so their sum would shorten the distance a second time.
            starts = distances.pair_offsets[:-1]
            is_padded = np.maximum.reduceat(self._paddings, starts) > 0
            effective = compute_effective_distances(distances, pair_distances)
            nearest = np.minimum.reduceat(pair_distances - self._paddings, starts, axis=1)
            farthest = np.minimum.reduceat(pair_distances + self._paddings, starts, axis=1)
            nearest, farthest = np.where(is_padded, nearest, effective), np.where(is_padded, farthest, effective)
        else:
            nearest = farthest = compute_effective_distances(distances, pair_distances)
        violations = np.maximum(nearest - distances.upper, distances.lower - farthest).clip(0)
        return distances.groups.reduce_violations(violations)

    def _score_model(self, violations: Floats) -> DistanceScore:
        is_present = np.isfinite(violations)
        restraint_counts = np.bincount(self._contact_indices, weights=is_present)
        weights = is_present / restraint_counts[self._contact_indices].clip(1)  # those of a contact sum to 1
        penalties = np.log1p(np.square(np.where(is_present, violations, 0.0) / _PENALTY_SCALE_ANGSTROMS))
        long_range_weights = weights * self._is_long_range
        expected_count = float(weights @ self._random_violation_rates)
        violated_count = float(long_range_weights @ (violations > TOLERANCE_ANGSTROMS))
        severe_count = float(long_range_weights @ (violations > SEVERE_VIOLATION_ANGSTROMS))
        return DistanceScore(
            evidence=float(weights @ (self._credits - penalties)),
            verdict=_judge_violations(violated_count, severe_count, expected_count),
            can_judge=expected_count >= _MIN_EXPECTED_VIOLATIONS,
            contact_count=round(long_range_weights.sum()),
            violated_count=violated_count,
            severe_count=severe_count,
        )


def _judge_violations(violated_count: float, severe_count: float, expected_count: float) -> Verdict:
    if violated_count >= max(_MIN_FAILING_COUNT, _MIN_FAILING_FRACTION * expected_count):
        return "does not fit"
    if severe_count >= max(_MIN_SEVERE_COUNT, _MIN_SEVERE_FRACTION * expected_count):
        return "does not fit"
    if (
        expected_count >= _MIN_EXPECTED_VIOLATIONS
        and violated_count + severe_count <= _MAX_FITTING_FRACTION * expected_count
    ):
        return "fits"
    return "doubtful"


def _list_residue_pairs(restraint: DistanceRestraint) -> frozenset[frozenset[tuple[str, str]]]:
    return frozenset(frozenset((atom.chain, atom.residue_id) for atom in pair) for pair in restraint.pairs)


def _is_long_range(restraint: DistanceRestraint, positions: Mapping[tuple[str, str], int]) -> bool:
    """Return whether every assignment is long-range or inter-chain."""
    return all(classify_pair(pair, positions) in ("long_range", "inter_chain") for pair in restraint.pairs)


def _compute_distance_cdf(distances: Floats, radius: float) -> Floats:
    """Return the probability that two uniform points in a sphere are at most this far apart."""
    ratios = (distances / radius).clip(0, 2)
    return np.asarray(ratios**3 - 9 / 16 * ratios**4 + ratios**6 / 32)
