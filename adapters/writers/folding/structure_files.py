"""A fold as mmCIF and PDB coordinates, and its data as NEF."""

from dataclasses import replace
from functools import partial

import gemmi
import numpy as np

from shiftfold.adapters.writers import coordinates
from shiftfold.adapters.writers.folding.record import FoldRecord
from shiftfold.adapters.writers.identifiers import PROGRAM
from shiftfold.adapters.writers.provenance import get_declared_table
from shiftfold.adapters.writers.restraints.documents import render_nef as render_restraint_nef
from shiftfold.core.geometry.backbone import CIS_LIMIT


def render_mmcif(fold: FoldRecord) -> str:
    return coordinates.format_mmcif(fold.ensemble, _list_remarks(fold), annotate=partial(_add_links, fold))


def render_pdb(fold: FoldRecord) -> str:
    return coordinates.format_pdb([fold.ensemble], _list_remarks(fold), annotate=partial(_add_links, fold))


def render_nef(fold: FoldRecord) -> str:
    """Return the molecule with the bonds of the first model, the shifts as read, and the restraints that were used."""
    table = get_declared_table(fold.prediction)
    disulfides = tuple((table.residue_ids[first], table.residue_ids[second]) for first, second in fold.disulfides)
    cis_indices = frozenset(np.flatnonzero(fold.is_cis).tolist())
    table = replace(table, sample=replace(table.sample, disulfides=disulfides), cis=cis_indices, copies=1)
    unassigned = replace(table, ppm=np.full_like(table.ppm, np.nan), side_chain_ppm={})
    copies = [replace(unassigned, chain=chain.name) for chain in fold.chains[1:]]
    [text] = render_restraint_nef(fold.restraints, [table, *copies]).files.values()
    return text


def _list_remarks(fold: FoldRecord) -> list[str]:
    remarks = [f"CALCULATED BY {PROGRAM}, SEED {fold.seed}", f"VERDICT: {fold.verdict.upper()}"]
    if fold.reported_tm_score is not None:
        remarks.append(f"EXPECTED TM-SCORE OF MODEL 1: {fold.reported_tm_score:.2f}")
    return [*remarks, "THE B-FACTOR COLUMN HOLDS CONFIDENCE FROM 0 TO 100; HIGHER IS BETTER"]


def _add_links(fold: FoldRecord, structure: gemmi.Structure) -> None:
    """Record each copy's disulfides, and each model's cis peptide bonds."""
    cis_bonds = []
    for chain, geometry in zip(structure[0], fold.chains, strict=True):
        for first, second in fold.disulfides:
            connection = gemmi.Connection()
            connection.name = f"disulf{len(structure.connections) + 1}"
            connection.type, connection.asu = gemmi.ConnectionType.Disulf, gemmi.Asu.Same
            connection.partner1, connection.partner2 = (
                _address_atom(chain, first, "SG"),
                _address_atom(chain, second, "SG"),
            )
            structure.connections.append(connection)
        for model_index, index in np.argwhere(np.abs(geometry.omega) < CIS_LIMIT).tolist():
            bond = gemmi.CisPep()
            bond.partner_c, bond.partner_n = _address_atom(chain, index - 1, "C"), _address_atom(chain, index, "N")
            bond.model_num, bond.reported_angle = model_index + 1, round(float(geometry.omega[model_index, index]), 2)
            cis_bonds.append(bond)
    structure.cispeps = cis_bonds  # the getter returns a copy


def _address_atom(chain: gemmi.Chain, residue_index: int, atom_name: str) -> gemmi.AtomAddress:
    residue = chain[residue_index]
    return gemmi.AtomAddress(chain.name, residue.seqid, residue.name, atom_name)
