"""A known or predicted structure as a prior on the short distances and backbone angles of a fold."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.ndimage import uniform_filter1d
from scipy.spatial.distance import cdist

from shiftfold.core.analysis.ramachandran import compute_log_odds
from shiftfold.core.analysis.ranking.segments import LOW_PLDDT
from shiftfold.core.analysis.validation.residue_mapping import map_residues_by_sequence
from shiftfold.core.data.ensemble import MISSING, Ensemble
from shiftfold.core.data.errors import InputError
from shiftfold.core.data.prediction import Prediction
from shiftfold.core.data.restraints import RestraintChain, RestraintSet
from shiftfold.core.data.table import Bools, Floats, Ints
from shiftfold.core.folding.energy.pair_potentials import CONTACT_ANGSTROM, DISTANCE_CENTERS_ANGSTROM
from shiftfold.core.geometry.backbone import CIS_LIMIT
from shiftfold.core.geometry.hydrogens import add_hydrogens
from shiftfold.core.inference.pair_network import TORSION_EDGES_RADIANS, PairDistributions

_MAX_DISTANCE_ANGSTROM = 20.0  # longer distances follow from these, and would fix the arrangement of domains
_CONTACT_PROBABILITY = 0.9
_MIXTURE_FRACTION = 0.9
_DISTANCE_DEVIATION_ANGSTROM, _DISTANCE_DEVIATION_FRACTION = 0.4, 0.03  # a constant, plus this fraction of the distance
_ANGLE_DEVIATION_RADIANS = np.radians(10.0)
_SHIFT_WINDOW_RESIDUES, _MIN_MEAN_LOG_ODDS = 5, -1.0  # of the template's angles, below which the shifts overrule it
_CB_PER_HA_LENGTH = 1.4  # glycine's virtual CB lies along its CA-HA3 bond
_MAX_AGREEING_DIFFERENCE_ANGSTROM = 2.5
_TORSION_ATOMS = (("C", "N", "CA", "C"), ("N", "CA", "C", "N"), ("CA", "C", "N", "CA"))  # phi, psi, omega
_TORSION_RESIDUE_OFFSETS = ((-1, 0, 0, 0), (0, 0, 0, 1), (-1, -1, 0, 0))


@dataclass(frozen=True, eq=False)
class TemplatePrior:
    """Arrays are over the residues of the chain that is folded, with NaN where the template is absent or not used."""

    distances: Floats  # (residue, residue) between CB atoms, in angstroms
    angles: Floats  # (residue, 3): phi, psi and omega in radians
    alpha_carbons: Floats  # (residue, xyz), including the residues that the shifts overrule

    @property
    def contact_probabilities(self) -> Floats:
        return np.where(self.distances < CONTACT_ANGSTROM, _CONTACT_PROBABILITY, 0.0)

    @property
    def is_cis(self) -> Bools:
        return np.asarray(np.abs(self.angles[:, 2]) < np.radians(CIS_LIMIT))

    def restrict_to_agreement(self, model_distances: Floats) -> TemplatePrior:
        """Return the prior without the distances that differ from those of a model."""
        agrees = np.abs(self.distances - model_distances) < _MAX_AGREEING_DIFFERENCE_ANGSTROM
        has_local_agreement = np.pad(np.diagonal(agrees, 4), 2, mode="edge")
        angles = np.where(has_local_agreement[:, None], self.angles, np.nan)
        return replace(self, distances=np.where(agrees, self.distances, np.nan), angles=angles)

    def mix_into(self, distributions: PairDistributions) -> PairDistributions:
        distance, torsion = distributions.distance.copy(), distributions.torsion.copy()
        has_distance = self.distances < _MAX_DISTANCE_ANGSTROM
        centers = self.distances[has_distance][:, None]
        deviations = _DISTANCE_DEVIATION_ANGSTROM + _DISTANCE_DEVIATION_FRACTION * centers
        peaks = np.exp(-(((DISTANCE_CENTERS_ANGSTROM - centers) / deviations) ** 2) / 2) + 1e-12
        distance[has_distance] += _MIXTURE_FRACTION * (
            peaks / peaks.sum(axis=1, keepdims=True) - distance[has_distance]
        )

        has_angles = np.isfinite(self.angles[:, :2]).all(axis=1)
        bin_centers = (TORSION_EDGES_RADIANS[1:] + TORSION_EDGES_RADIANS[:-1]) / 2
        marginals = np.exp((np.cos(bin_centers - self.angles[has_angles, :2, None]) - 1) / _ANGLE_DEVIATION_RADIANS**2)
        phi, psi = (marginals / marginals.sum(axis=2, keepdims=True)).swapaxes(0, 1)
        torsion[has_angles] += _MIXTURE_FRACTION * (phi[:, :, None] * psi[:, None] - torsion[has_angles])
        return replace(distributions, distance=distance, torsion=torsion)


def build_template_prior(template: Ensemble, prediction: Prediction) -> TemplatePrior:
    """Use the first model's best-aligned chain, less residues of low pLDDT and segments that the shifts contradict."""
    assert prediction.torsions is not None
    table = prediction.table
    mapping = map_residues_by_sequence(RestraintSet(chains=(RestraintChain.from_table(table),)), template.table)
    residues = np.array([mapping.get((table.chain, residue_id), MISSING) for residue_id in table.residue_ids])
    if (residues == MISSING).all():
        message = f"no chain of the template aligns with chain {table.chain}; give a model of this protein or a homolog"
        raise InputError("no_match", message, template.source)
    model = add_hydrogens(template.select_models([0]))  # which adds any missing CB

    def find_atoms(name: str, offset: int = 0) -> Ints:
        neighbors = np.pad(residues, 1, constant_values=MISSING)[1 + offset :][: len(residues)]
        is_present = (neighbors != MISSING) & (neighbors == residues + offset)
        return np.where(is_present, model.table.find_atoms(name)[neighbors], MISSING)

    definitions = zip(_TORSION_ATOMS, _TORSION_RESIDUE_OFFSETS, strict=True)
    quadruples = np.array(
        [list(map(find_atoms, names, offsets, strict=True)) for names, offsets in definitions]
    ).transpose(2, 0, 1)
    degrees = model.compute_dihedrals(quadruples)[0]
    alpha_carbons, beta_carbons, glycine_protons = (
        model.get_coordinates(find_atoms(n))[0] for n in ("CA", "CB", "HA3")
    )
    beta_carbons = np.where(
        np.isnan(beta_carbons), alpha_carbons + _CB_PER_HA_LENGTH * (glycine_protons - alpha_carbons), beta_carbons
    )
    if template.has_plddt:
        alpha_carbons[model.b_factors[0, find_atoms("CA")] < LOW_PLDDT] = np.nan

    log_odds = np.nan_to_num(compute_log_odds(prediction.torsions, degrees[:, :2])) * prediction.from_shifts
    is_contradicted = uniform_filter1d(log_odds, _SHIFT_WINDOW_RESIDUES) < _MIN_MEAN_LOG_ODDS
    is_unused = is_contradicted | np.isnan(alpha_carbons[:, 0])
    beta_carbons[is_unused] = degrees[is_unused] = np.nan
    return TemplatePrior(cdist(beta_carbons, beta_carbons), np.radians(degrees), alpha_carbons)
