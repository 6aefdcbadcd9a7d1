"""The `restraints` object of a comparison's or a fold's JSON. Distances are in Å, angles in degrees and RDCs in Hz."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from shiftfold.adapters.writers.formats.result import to_rounded_list
from shiftfold.core.analysis.validation.dihedral_conflicts import DihedralConflict
from shiftfold.core.analysis.validation.rdcs import TensorFit
from shiftfold.core.analysis.validation.violations import GroupSummary, ValidationReport, Violations
from shiftfold.core.data.restraints import AtomReference, DihedralRestraint, DistanceRestraint, RestraintSet
from shiftfold.core.data.table import Floats

type JsonObject = dict[str, Any]

MAX_LISTED_RESTRAINT_COUNT = 100  # in `worst`


def serialise_validation(report: ValidationReport, conflicts: Sequence[DihedralConflict] = ()) -> JsonObject:
    """Counts are of the restraints that the structure has the atoms for; `unresolved_count` is that of the others."""
    distances = _serialise_violations(report.distances)
    return {
        "files": serialise_row_counts(report.restraints),
        "model_count": report.ensemble.model_count,
        "unresolved_count": len(report.resolved.unresolved),
        "distances": {
            "count": distances["count"],
            "long_range_count": distances["classes"]["long_range"]["count"],
            "violations_per_model": distances["violations_per_model"],
            "floating_violations_per_model": _list_counts_per_model(report.floating_distances),
        }
        | distances,
        "dihedrals": _serialise_violations(report.dihedrals) | {"conflicts": list(map(_serialise_conflict, conflicts))},
        "rdcs": list(map(serialise_tensor_fit, report.tensors)),
    }


def serialise_row_counts(restraints: RestraintSet) -> list[JsonObject]:
    return [counts._asdict() for counts in restraints.row_counts]


def serialise_tensor_fit(fit: TensorFit) -> JsonObject:
    """Values are null if the couplings do not determine a tensor. `magnitude` is Da for N-H."""
    # At R = 2/3 the sign of Da is arbitrary, so a mean over models could cancel.
    best_index = int(np.argmin(np.nan_to_num(fit.q_factors, nan=np.inf)))
    return {
        "medium": fit.rdcs.medium,
        "count": len(fit.rdcs.restraints),
        "q_factor": _compute_rounded_mean(fit.q_factors, 3),
        "q_factor_by_model": to_rounded_list(fit.q_factors, 3),
        "magnitude": to_rounded_list(fit.magnitudes, 2)[best_index],
        "rhombicity": to_rounded_list(fit.rhombicities, 3)[best_index],
        "is_reliable": bool(fit.is_reliable.any()),
    }


def serialise_restraint(restraint: DistanceRestraint | DihedralRestraint) -> JsonObject:
    """`atoms` has one list for each assignment."""
    assignments = restraint.pairs if isinstance(restraint, DistanceRestraint) else [restraint.atoms]
    return {
        "list": restraint.list_name,
        "id": restraint.restraint_id,
        "source": restraint.source,
        "line": restraint.line,
        "atoms": [list(map(AtomReference._asdict, atoms)) for atoms in assignments],
        "lower": round(restraint.lower, 3),
        "upper": round(restraint.upper, 3) if np.isfinite(restraint.upper) else None,
    }


def _compute_rounded_mean(values: Floats, decimals: int) -> float | None:
    return round(float(np.nanmean(values)), decimals) if np.isfinite(values).any() else None


def _list_counts_per_model(violations: Violations[Any]) -> list[float]:
    return [round(violation_bin.count_per_model, 2) for violation_bin in violations.summarize_bins()]


def _serialise_violations(violations: Violations[Any]) -> JsonObject:
    violated_restraints = violations.list_violated_restraints()
    return {
        "count": len(violations.restraints),
        "violations_per_model": _list_counts_per_model(violations),
        "max_violations": [violation_bin.max_violation for violation_bin in violations.summarize_bins()],
        "violated_count": len(violated_restraints),
        "classes": {name: _serialise_group(group) for name, group in violations.summarize_classes().items()},
        "models": [
            model._asdict() | {"mean_violation": round(model.mean_violation, 2)}
            for model in violations.summarize_models()
        ],
        "residues": [
            {"chain": chain, "residue_id": residue_id, **_serialise_group(group)}
            for (chain, residue_id), group in violations.summarize_residues().items()
        ],
        "worst": [
            serialise_restraint(violated.restraint)
            | {
                "model_count": violated.model_count,
                "mean_violation": round(violated.mean_violation, 2),
                "max_violation": violated.max_violation,
            }
            for violated in violated_restraints[:MAX_LISTED_RESTRAINT_COUNT]
        ],
    }


def _serialise_group(group: GroupSummary) -> JsonObject:
    return {
        "count": group.restraint_count,
        "violated_count": group.violated_count,
        "consistently_violated_count": group.consistently_violated_count,
        "max_violation": group.max_violation,
    }


def _serialise_conflict(conflict: DihedralConflict) -> JsonObject:
    return {
        "residue_id": conflict.restraint.atoms[1].residue_id,
        "angle": conflict.angle,
        "predicted": conflict.predicted_degrees,
        "probability": round(conflict.probability, 4),
    } | serialise_restraint(conflict.restraint)
