"""What is known of the structure before a cycle's assignment: the pair network's distances, or the last models."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from shiftfold.core.analysis.noesy.assignment import Assignment, compute_sequence_prior
from shiftfold.core.analysis.noesy.calibration import calibrate_upper_bounds, estimate_upper_bounds
from shiftfold.core.analysis.noesy.candidates import Candidates
from shiftfold.core.analysis.noesy.distances import ModelDistances, PairMatrix, convert_to_distances
from shiftfold.core.analysis.noesy.resonances import Resonance, Resonances
from shiftfold.core.data.table import Bools, Floats
from shiftfold.core.folding.energy.pair_potentials import DISTANCE_CENTERS_ANGSTROM
from shiftfold.core.inference.pair_network import PairDistributions

# Two protons are in contact with a probability that falls with their residues' CB distance. Each bond between a
# proton's heavy atom and CB extends the reach, and lowers the maximum.
_BASE_RADIUS_ANGSTROM, _RADIUS_PER_BOND_ANGSTROM, _RADIUS_WIDTH_ANGSTROM = 5.0, 0.7, 1.0
_MAX_CONTACT_PROBABILITY, _DILUTION_PER_BOND = 0.5, 0.3
_NETWORK_FRACTION = 0.6  # the rest of the first prior is the sequence's, so that peaks can overrule the network
_MIN_PREDICTED_SEPARATION = 2
_MAX_WITHIN_COPY_BOND_COUNT = 5  # before there are models, an NOE between protons this close is within one copy

_CONTACT_ANGSTROM, _CONTACT_WIDTH_ANGSTROM = 5.0, 0.5
_MAX_PRIOR = 0.98
_VIOLATION_WIDTH_ANGSTROM = 0.35
_MIN_COPY_FRACTION = 0.15  # of a pair's d⁻⁶ sum, for its NOE to be within or between the copies


class Strictness(NamedTuple):
    """How far the models of a cycle are trusted."""

    doubt: float  # the weight that remains with a candidate which they contradict
    margin_angstrom: float  # the violation that halves a candidate's weight
    # A candidate whose median violation is greater is rejected. A lesser one widens the bound, as in CANDID: motion and
    # spin diffusion make some peaks too strong for their distance.
    max_violation_angstrom: float | None = None


class StructurePrior(NamedTuple):
    contact_probabilities: PairMatrix
    factors: Floats | None  # (candidate,): how well its distance suits the peak's intensity
    upper_bounds: Floats  # (peak,)
    is_copy_possible: Bools  # (copy, candidate)
    min_bounds: Floats | None = None  # (candidate,): a peak's bound is widened to the least among its alternatives


def _count_bonds_from_beta_carbon(resonances: Resonances, item: Resonance) -> int:
    name = resonances.get_parent_name(item)
    return {"N": 2, "CA": 1}.get(name) or "BGDEZH".index(name[1])


def build_network_prior(candidates: Candidates, distributions: PairDistributions, copy_count: int) -> StructurePrior:
    resonances = candidates.resonances
    depths = np.array([_count_bonds_from_beta_carbon(resonances, item) for item in resonances.items])
    bond_counts = np.arange(2 * depths.max() + 1)
    reaches = _BASE_RADIUS_ANGSTROM + _RADIUS_PER_BOND_ANGSTROM * bond_counts
    by_distance = expit((reaches - DISTANCE_CENTERS_ANGSTROM[:, None]) / _RADIUS_WIDTH_ANGSTROM)
    by_residues = distributions.distance @ (
        by_distance * _MAX_CONTACT_PROBABILITY / (1 + _DILUTION_PER_BOND * bond_counts)
    )
    residues = resonances.residue_indices
    predicted = by_residues[residues[:, None], residues, depths[:, None] + depths]
    prior = compute_sequence_prior(resonances)
    is_predicted = resonances.separations >= _MIN_PREDICTED_SEPARATION
    prior[is_predicted] += _NETWORK_FRACTION * (predicted - prior)[is_predicted]
    is_remote = resonances.bond_counts[candidates.first, candidates.second] > _MAX_WITHIN_COPY_BOND_COUNT
    is_copy_possible = np.array([np.ones_like(is_remote), is_remote][:copy_count])
    return StructurePrior(prior, None, estimate_upper_bounds(candidates), is_copy_possible)


def build_ensemble_prior(previous: Assignment, models: ModelDistances, strictness: Strictness) -> StructurePrior:
    candidates = previous.candidates
    contact_counts = np.zeros((len(candidates.resonances),) * 2, np.float32)
    model_powers = []
    for within, between in models.iterate_models():
        contact_counts += expit((_CONTACT_ANGSTROM - convert_to_distances(within + between)) / _CONTACT_WIDTH_ANGSTROM)
        model_powers.append([sums[candidates.first, candidates.second] for sums in (within, between)])
    powers = np.array(model_powers, float)  # (model, copy, candidate)
    distances = convert_to_distances(powers.sum(axis=1))
    upper_bounds = calibrate_upper_bounds(previous, np.median(distances, axis=0))
    violations = distances - upper_bounds[candidates.peaks]
    agreements = expit((strictness.margin_angstrom - violations) / _VIOLATION_WIDTH_ANGSTROM).mean(axis=0)
    prior = (contact_counts / len(powers)).clip(max=_MAX_PRIOR)
    prior += strictness.doubt * (compute_sequence_prior(candidates.resonances) - prior)

    # Where the models have no contact, either copy remains possible.
    copy_powers = powers.mean(axis=0)[: models.copy_count]
    is_copy_possible = (copy_powers >= _MIN_COPY_FRACTION * copy_powers.sum(axis=0)) | (agreements < 0.5)
    min_bounds = None
    if (max_violation := strictness.max_violation_angstrom) is not None:
        median_violations = np.median(violations, axis=0)
        is_copy_possible &= median_violations <= max_violation
        min_bounds = upper_bounds[candidates.peaks] + median_violations.clip(0, max_violation)
    return StructurePrior(prior, strictness.doubt + agreements, upper_bounds, is_copy_possible, min_bounds)
