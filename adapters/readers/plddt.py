"""Detection of pLDDT in a model's B-factor column. Most predictors write it there without a header that says so."""

import re

import gemmi
import numpy as np

from shiftfold.adapters.readers.coordinates import ParsedModel
from shiftfold.core.data.ensemble import Ensemble
from shiftfold.core.data.structure import MAX_PLDDT, list_chains
from shiftfold.core.data.table import Floats, Ints

_PREDICTORS = re.compile(r"(?:ALPHA|COLAB|ESM|OPEN|OMEGA|ROSETTA|HELIX)FOLD|\bBOLTZ\b|\bCHAI\b|PROTENIX")
_COMPUTED_METHOD = re.compile(r"THEORETICAL|PREDICT|COMPUT")
_QUALITY_TABLE = "_ma_qa_metric"  # ModelCIF's
_BACKBONE_ATOMS = ("N", "CA", "C", "O", "OXT")

# All on the scale from 0 to 100.
_MIN_PLDDT, _MIN_BEST_PLDDT = 10, 35  # no predictor scores a CA below the first, or a whole model below the second
_CONFIDENT_PLDDT = 70
_MIN_SIDE_CHAIN_DIFFERENCE = 0.5  # mean of a side-chain atom's value minus its CA's
_CONTACT_ANGSTROMS = 10.0
_MIN_CONTACT_CORRELATION = 0.2


def _has_experimental_records(parsed_model: ParsedModel) -> bool:
    """Return whether the file has what only refinement against data gives: a crystal, water or alternative atoms."""
    structure = parsed_model.structure
    if structure.cell.is_crystal() or structure.resolution > 0:
        return True
    return any(
        residue.is_water() or any(atom.has_altloc() or atom.aniso.nonzero() for atom in residue)
        for chain in parsed_model.model
        for residue in chain
    )


def _compute_contact_correlation(positions: Floats, scores: Floats) -> float:
    """Return the correlation of `scores` with each residue's number of neighbours, which measures its burial."""
    from scipy.spatial import KDTree

    contact_counts = KDTree(positions).query_ball_point(positions, _CONTACT_ANGSTROMS, return_length=True)
    return float(np.corrcoef(contact_counts, scores)[0, 1]) if np.ptp(contact_counts) and np.ptp(scores) else 0.0


def _is_confidence_like(ensemble: Ensemble, values: Floats, alpha_carbons: Ints) -> bool:
    """Return whether `values` fall where atoms are mobile, as pLDDT does. B-factors and RMSDs rise there."""
    table, scores = ensemble.table, values[alpha_carbons]
    if scores.min() < _MIN_PLDDT or scores.max() < _MIN_BEST_PLDDT:
        return False
    score_by_residue = np.full(len(table.residues), np.nan)
    score_by_residue[table.residue_indices[alpha_carbons]] = scores
    is_side_chain = ~np.isin(table.atom_names, _BACKBONE_ATOMS) & ~np.isin(table.elements, ("H", "D"))
    differences = (values - score_by_residue[table.residue_indices])[is_side_chain]
    differences = differences[np.isfinite(differences)]
    if len(differences) and abs(differences.mean()) >= _MIN_SIDE_CHAIN_DIFFERENCE:
        return bool(differences.mean() < 0)

    # pLDDT saturates towards 100, so its tail is on the low side. That of B-factors is on the high side.
    median = np.median(scores)
    if median >= _CONFIDENT_PLDDT and scores.mean() < median:
        return True
    positions = ensemble.coordinates[0, alpha_carbons]
    has_position = np.isfinite(positions).all(axis=1)
    correlation = (
        _compute_contact_correlation(positions[has_position], scores[has_position]) if has_position.any() else 0
    )
    if abs(correlation) >= _MIN_CONTACT_CORRELATION:
        return correlation > 0
    has_one_value_per_residue = len(differences) > 0 and not differences.any()
    return bool(median >= MAX_PLDDT / 2) or has_one_value_per_residue


def get_stated_method(structure: gemmi.Structure) -> str:
    return dict(structure.info).get("_exptl.method", "").upper()


def has_plddt_scores(parsed_model: ParsedModel, ensemble: Ensemble) -> bool:
    """Return whether the B-factors of `ensemble` are pLDDT: from 0 to 1 or to 100, for each residue or each atom."""
    stated_method = get_stated_method(parsed_model.structure)
    if stated_method and not _COMPUTED_METHOD.search(stated_method):
        return False
    residue_indices = np.concatenate([chain.residue_indices for chain in list_chains(ensemble)])
    alpha_carbons = ensemble.table.find_atoms("CA")[residue_indices]
    values = ensemble.b_factors[0]
    scores = values[alpha_carbons]
    if scores.min() == scores.max() or scores.max() > MAX_PLDDT:
        return False
    if _QUALITY_TABLE in parsed_model.text:
        return True
    if _has_experimental_records(parsed_model):
        return False
    if _PREDICTORS.search(dict(parsed_model.structure.info).get("_struct.title", "").upper()):
        return True
    return _is_confidence_like(ensemble, values * MAX_PLDDT if scores.max() <= 1 else values, alpha_carbons)
