"""`shiftfold.fold/1`, and the table of a fold's residues."""

from dataclasses import asdict
from typing import Any

import numpy as np

from shiftfold.adapters.writers.folding import SCHEMA, statements
from shiftfold.adapters.writers.folding.record import FoldRecord
from shiftfold.adapters.writers.formats.result import to_rounded_list
from shiftfold.adapters.writers.noesy.statements import serialise_peak_counts, serialise_score
from shiftfold.adapters.writers.rendered_result import Columns
from shiftfold.adapters.writers.residues import build_label_columns
from shiftfold.adapters.writers.validation.document import serialise_restraint, serialise_validation
from shiftfold.core.analysis.stereochemistry import Region


def build_document(fold: FoldRecord) -> dict[str, Any]:
    table, ids = fold.table, fold.table.residue_ids
    has_ordered_residues = bool(fold.is_ordered.any())
    document = {
        "schema": SCHEMA,
        "source": table.source,
        "verdict": fold.verdict,
        "expected_tm_score": _round_or_none(fold.reported_tm_score, 3),
        "verdict_reasons": list(fold.verdict_reasons),
        "advice": statements.list_advice(fold),
        "list": table.list_name,
        "chain_names": [chain.name for chain in fold.chains],
        "sequence": table.sequence,
        "residue_ids": list(ids),
        **_build_residue_values(fold),
        "ss": fold.secondary_structure,
        "model_count": fold.ensemble.model_count,
        "seed": fold.seed,
        "language_model": fold.language_model_name,
        "template": fold.template_source,
        "energies": to_rounded_list(fold.energies, 1),
        "precision": _round_or_none(fold.precision_angstrom if has_ordered_residues else None, 2),
        "stereochemistry": _serialise_stereochemistry(fold),
        "disulfides": [[ids[first], ids[second]] for first, second in fold.disulfides],
        "rejected_restraints": [
            serialise_restraint(restraint) | {"violation": round(violation, 2)}
            for restraint, violation in fold.rejected_restraints
        ],
        "overruled": [
            {"prior": prior, "first": ids[start], "last": ids[stop - 1]}
            for prior, start, stop in fold.overruled_segments
        ],
        "suggested_noes": [
            {
                "residue_ids": [ids[noe.first_index], ids[noe.second_index]],
                "atom_names": [noe.first_atom, noe.second_atom],
                "probability": round(noe.probability, 2),
            }
            for noe in fold.suggested_noes
        ],
        "notes": [asdict(note) | {"routine": note.routine} for note in fold.all_notes],
    }
    if fold.validation:
        document["restraints"] = serialise_validation(fold.validation, fold.dihedral_conflicts)
    if fold.noesy:
        document["noesy"] = serialise_score(fold.noesy.score) | {"lists": serialise_peak_counts(fold.noesy.selection)}
    return document


def build_table(fold: FoldRecord) -> Columns:
    """Return a row for each residue of the first copy. Angles are the first model's, in degrees."""
    phi, psi, omega, chi1 = (to_rounded_list(column, 1) for column in fold.chains[0].dihedrals[0].T)
    angles: Columns = {"phi": phi, "psi": psi, "omega": omega, "chi1": chi1}
    return {**build_label_columns(fold.table), "ss": fold.secondary_structure, **_build_residue_values(fold), **angles}


def _build_residue_values(fold: FoldRecord) -> Columns:
    return {
        "confidence": to_rounded_list(fold.confidence, 1),
        "ordered": fold.is_ordered.tolist(),
        "from_shifts": fold.prediction.from_shifts.tolist(),
        "rmsf": to_rounded_list(fold.rmsf_angstrom, 2),
        "cis": fold.is_cis.tolist(),
    }


def _serialise_stereochemistry(fold: FoldRecord) -> dict[str, Any]:
    quality = fold.stereochemistry
    fractions = zip(Region, to_rounded_list(quality.region_fractions, 4), strict=True)
    return {
        "clashes_per_100_residues": round(float(np.mean(quality.clashes_per_100_residues)), 2),
        "ramachandran": {region.name.lower(): fraction for region, fraction in fractions},
    }


def _round_or_none(value: float | None, decimals: int) -> float | None:
    return None if value is None else round(value, decimals)
