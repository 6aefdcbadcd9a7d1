"""The data of a contact map: the residue pairs that are near in a structure, and those that restraints join."""

from typing import NamedTuple

import numpy as np

from shiftfold.core.analysis.validation.measurement import compute_pair_distances
from shiftfold.core.analysis.validation.violations import ValidationReport
from shiftfold.core.data.ensemble import MISSING
from shiftfold.core.data.table import Bools, Floats, Ints

CONTACT_ANGSTROMS = 8.0  # between CB atoms, or CA where there is none


class ContactMap(NamedTuple):
    """Residues are indices into `residue_ids`."""

    residue_ids: tuple[str, ...]
    contacts: Ints  # (contact, 2), in both orders
    restrained_pairs: Ints  # (restraint, 2), ascending: the residues of the assignment that is nearest in the structure
    is_interchain: Bools  # (restraint,): between two copies of the chain
    violations: Floats  # (restraint,): the mean over the models in angstroms, with floating stereo assignment


def build_contact_map(report: ValidationReport, chain_name: str) -> ContactMap:
    """Return the map of one of the restraints' chains, with the restraints within it and between its copies."""
    table, distances = report.ensemble.table, report.resolved.distances
    chains = {chain.name: chain for chain in report.restraints.chains}
    copy_names = report.restraints.get_copy_names(chain_name)
    positions, copy_indices = np.full((2, len(table.residues)), MISSING)
    for copy_index, name in enumerate(copy_names):
        for position, residue_id in enumerate(chains[name].residue_ids):
            if (residue_index := report.mapping.get((name, residue_id))) is not None:
                positions[residue_index], copy_indices[residue_index] = position, copy_index

    mean_distances = _average_models(compute_pair_distances(distances, report.ensemble))
    pair_restraints = np.repeat(distances.groups.term_restraints, np.diff(distances.pair_offsets))
    first_pairs = np.searchsorted(pair_restraints, np.arange(len(distances.restraints)))
    nearest_pairs = np.lexsort((mean_distances, pair_restraints))[first_pairs]
    residue_pairs = table.residue_indices[distances.atom_pairs[nearest_pairs]]
    violations = _average_models(report.floating_distances.values)
    is_shown = (positions[residue_pairs] != MISSING).all(axis=1) & np.isfinite(violations)
    residue_pairs = residue_pairs[is_shown]

    chain_residues = np.flatnonzero(copy_indices == copy_names.index(chain_name))
    return ContactMap(
        residue_ids=chains[chain_name].residue_ids,
        contacts=positions[chain_residues][_find_contacts(report, chain_residues)],
        restrained_pairs=np.sort(positions[residue_pairs], axis=1),
        is_interchain=copy_indices[residue_pairs[:, 0]] != copy_indices[residue_pairs[:, 1]],
        violations=violations[is_shown],
    )


def _average_models(values: Floats) -> Floats:
    """Return the mean over the first axis of the finite values; NaN where there is none."""
    is_finite = np.isfinite(values)
    counts = is_finite.sum(axis=0)
    return np.asarray(values.sum(axis=0, where=is_finite) / np.where(counts, counts, np.nan))


def _find_contacts(report: ValidationReport, residue_indices: Ints) -> Ints:
    """Return (contact, 2) indices into `residue_indices`, for pairs whose mean distance is within the cutoff."""
    points = report.ensemble.get_coordinates(report.ensemble.table.find_contact_atoms()[residue_indices])
    contacts = [
        (index, other_index)
        for index in range(len(residue_indices))
        for other_index in np.flatnonzero(
            _average_models(np.linalg.norm(points - points[:, [index]], axis=-1)) <= CONTACT_ANGSTROMS
        ).tolist()
    ]
    return np.array(contacts, dtype=np.intp).reshape(-1, 2)
