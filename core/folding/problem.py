"""From a prediction, restraints and the pair network's distributions to a `FoldingProblem`."""

import numpy as np

from shiftfold.core.data.prediction import COIL, Prediction
from shiftfold.core.data.table import Bools, Floats
from shiftfold.core.folding.energy.pair_potentials import build_pair_potentials, compute_contact_probabilities
from shiftfold.core.folding.energy.sterics import build_steric_models
from shiftfold.core.folding.energy.torsion_potentials import build_torsion_potentials
from shiftfold.core.folding.relaxation import FoldingProblem
from shiftfold.core.folding.restraint_model import RestraintModel
from shiftfold.core.inference.pair_network import MIN_CONTACT_SEPARATION, PairDistributions

_FUSION_MAP_EXPONENT = 0.5  # the fusion network's share in the geometric mean of the two (phi, psi) maps
_MIN_MAP_PROBABILITY = 1e-9
_MAX_TAIL_S2 = 0.55
_MIN_TAIL_COIL_PROBABILITY = 0.5
_MIN_ANCHOR_PROBABILITY = 0.4  # a predicted contact that keeps a residue out of a tail
_MIN_ANCHOR_CONTACT_COUNT = 0.9  # of measured contacts
_MIN_ORDERED_COUNT = 10
_MIN_RIGID_S2, _MIN_DOMAIN_RESIDUE_COUNT = 0.75, 30
_HALVING_CONTACTS_PER_RESIDUE = 2.0  # measured contacts at which the pair potentials have half their weight
_DIMER_PAIR_WEIGHT = 0.3  # the network knows single chains only


def _has_rigid_domain(prediction: Prediction) -> bool:
    return bool(np.count_nonzero(prediction.s2 > _MIN_RIGID_S2) >= _MIN_DOMAIN_RESIDUE_COUNT)


def find_ordered_residues(
    prediction: Prediction, restraints: RestraintModel, distributions: PairDistributions
) -> Bools:
    """Return false for the flexible tails: terminal coil that is mobile or unassigned, and has no contact.

    A disordered chain with no rigid domain and no long-range distance is a tail throughout.
    """
    contacts = np.triu(compute_contact_probabilities(distributions), MIN_CONTACT_SEPARATION)
    has_predicted_contact = (contacts + contacts.T).max(axis=1) > _MIN_ANCHOR_PROBABILITY
    is_structured = (prediction.s2 > _MAX_TAIL_S2) | (prediction.probabilities[:, COIL] < _MIN_TAIL_COIL_PROBABILITY)
    anchors = is_structured | has_predicted_contact | (restraints.contact_counts >= _MIN_ANCHOR_CONTACT_COUNT)
    if prediction.disordered and not restraints.is_long_range.any() and not _has_rigid_domain(prediction):
        anchors[:] = False
    is_ordered = np.logical_or.accumulate(anchors) & np.logical_or.accumulate(anchors[::-1])[::-1]
    return is_ordered if is_ordered.sum() >= _MIN_ORDERED_COUNT else np.zeros_like(is_ordered)


def _combine_maps(prediction: Prediction, distributions: PairDistributions) -> Floats:
    assert prediction.torsions is not None
    fusion_maps = prediction.torsions.density().clip(_MIN_MAP_PROBABILITY) ** _FUSION_MAP_EXPONENT
    maps = fusion_maps * distributions.torsion.clip(_MIN_MAP_PROBABILITY) ** (1 - _FUSION_MAP_EXPONENT)
    return np.asarray(maps / maps.sum(axis=(1, 2), keepdims=True))


def build_problem(
    prediction: Prediction, restraints: RestraintModel, distributions: PairDistributions, is_cis: Bools
) -> FoldingProblem:
    """`prediction` must be the fusion method's."""
    assert prediction.p_chi1 is not None
    molecule = restraints.molecule
    is_ordered = find_ordered_residues(prediction, restraints, distributions)
    maps = _combine_maps(prediction, distributions)
    contacts_per_residue = restraints.contact_counts.sum() / 2 / molecule.copy_count / is_ordered.sum().clip(1)
    pair_weight = 1 / (1 + contacts_per_residue / _HALVING_CONTACTS_PER_RESIDUE)
    return FoldingProblem(
        restraints,
        build_pair_potentials(distributions, is_ordered),
        build_torsion_potentials(molecule, maps, prediction.p_chi1, is_cis, restraints.torsions),
        *build_steric_models(molecule),
        is_ordered=is_ordered,
        pair_weight=float(pair_weight * (_DIMER_PAIR_WEIGHT if molecule.copy_count > 1 else 1.0)),
    )
