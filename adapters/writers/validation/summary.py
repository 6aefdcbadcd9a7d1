"""A structure's restraint violations and Q factors, as lines for the terminal and as columns of a TSV file."""

from collections.abc import Sequence
from typing import Any

from shiftfold.adapters.text_formatting import format_list
from shiftfold.adapters.writers.rendered_result import Columns
from shiftfold.adapters.writers.validation.document import serialise_tensor_fit
from shiftfold.core.analysis.validation.dihedral_conflicts import DihedralConflict
from shiftfold.core.analysis.validation.rdcs import MIN_RELIABLE_BOND_COUNT, TensorFit
from shiftfold.core.analysis.validation.violations import ValidationReport, Violations
from shiftfold.core.data.restraints import AtomReference, DihedralRestraint, DistanceRestraint, RestraintSet
from shiftfold.core.data.table import ShiftTable

_MAX_LISTED_COUNT = 5  # of restraints, and of residues
_CLASS_LABELS = {
    "intra_residue": "intra-residue",
    "sequential": "sequential",
    "medium_range": "medium-range",
    "long_range": "long-range",
    "inter_chain": "inter-chain",
}


def describe_restraint_counts(restraints: RestraintSet) -> str:
    """Return text such as "624 distances, 1 dihedral, 170 RDCs"."""
    counts = {"distance": len(restraints.distances), "dihedral": len(restraints.dihedrals), "RDC": len(restraints.rdcs)}
    return ", ".join(f"{count:,} {noun}{'s' if count > 1 else ''}" for noun, count in counts.items() if count)


def render_validation_lines(report: ValidationReport, conflicts: Sequence[DihedralConflict] = ()) -> list[str]:
    """Return a paragraph for each type of restraint that the structure has atoms for. Each opens with an empty line."""
    lines = []
    has_several_chains = len(report.restraints.chains) > 1
    if report.distances.restraints:
        lines += ["", f"Distances: {len(report.distances.restraints):,}", _format_bins(report.distances, " Å")]
        if (report.floating_distances.summarize_bins()) != report.distances.summarize_bins():
            counts = " / ".join(f"{item.count_per_model:.1f}" for item in report.floating_distances.summarize_bins())
            lines.append(f"  With floating stereo assignment of x and y, which the wwPDB does not apply: {counts}")
        lines += _format_classes(report.distances)
        lines += _format_worst_restraints(report.distances, " Å", has_several_chains)
        lines += _format_worst_residues(report.distances, has_several_chains)
    if report.dihedrals.restraints:
        lines += ["", f"Dihedrals: {len(report.dihedrals.restraints):,}", _format_bins(report.dihedrals, " deg")]
        lines += _format_worst_restraints(report.dihedrals, " deg", has_several_chains)
    if conflicts:
        lines += ["", "Dihedral restraints that the shifts contradict:", *map(_format_conflict, conflicts)]
    if fits := [fit for fit in report.tensors if fit.rdcs.restraints]:
        lines += ["", "RDCs:", *map(_format_tensor_fit, fits)]
    return lines


def build_residue_columns(report: ValidationReport, table: ShiftTable) -> Columns:
    """Return each residue's count of distance restraints, of those violated in any model, and the largest violation."""
    groups = report.distances.summarize_residues()
    rows = [groups.get((table.chain, residue_id)) for residue_id in table.residue_ids]
    return {
        "distance_count": [row.restraint_count if row else 0 for row in rows],
        "violated_distance_count": [row.violated_count if row else 0 for row in rows],
        "max_violation": [row.max_violation if row else None for row in rows],
    }


def _format_bins(violations: Violations[Any], unit: str) -> str:
    bins = violations.summarize_bins()
    labels = [*(f"{item.lower:g}-{item.upper:g}" for item in bins[:-1]), f"over {bins[-1].lower:g}"]
    counts = " / ".join(f"{item.count_per_model:.1f}" for item in bins)
    return f"  Violations per model of {' / '.join(labels)}{unit}: {counts}"


def _format_classes(violations: Violations[DistanceRestraint]) -> list[str]:
    layout = "  {:<14} {:>10} {:>9} {:>15} {:>8}"
    return [layout.format("class", "restraints", "violated", "in every model", "largest")] + [
        layout.format(_CLASS_LABELS[name], *group[:3], f"{group.max_violation:.2f}" if group.violated_count else "-")
        for name, group in violations.summarize_classes().items()
        if group.restraint_count
    ]


def _format_atom(atom: AtomReference, includes_chain: bool) -> str:
    return " ".join(filter(None, atom if includes_chain else atom[1:]))


def _format_restraint(restraint: DistanceRestraint | DihedralRestraint, includes_chain: bool) -> str:
    if isinstance(restraint, DihedralRestraint):
        name = restraint.name or "-".join(atom.atom_name for atom in restraint.atoms)
        angle = _format_atom(restraint.atoms[1]._replace(atom_name=name), includes_chain)
        return f"{angle}, {restraint.lower:.0f} to {restraint.upper:.0f}"
    atoms = " - ".join(_format_atom(atom, includes_chain) for atom in restraint.pairs[0])
    alternatives = f" or {len(restraint.pairs) - 1} more" if len(restraint.pairs) > 1 else ""
    return f"{atoms}{alternatives}, {restraint.lower:g} to {restraint.upper:g}"


def _format_worst_restraints(violations: Violations[Any], unit: str, includes_chain: bool) -> list[str]:
    violated_restraints = violations.list_violated_restraints()[:_MAX_LISTED_COUNT]
    model_count = len(violations.values)
    lines = ["  Most violated:"] if violated_restraints else []
    for violated in violated_restraints:
        models = f" in {violated.model_count} of {model_count} models" if model_count > 1 else ""
        restraint = _format_restraint(violated.restraint, includes_chain)
        lines.append(f"    {restraint}: by {violated.mean_violation:.2f}{unit}{models}")
    return lines


def _format_worst_residues(violations: Violations[DistanceRestraint], includes_chain: bool) -> list[str]:
    groups = sorted(violations.summarize_residues().items(), key=lambda item: -item[1].violated_count)
    labels = [
        f"{f'{chain} ' if includes_chain else ''}{residue_id} ({group.violated_count} of {group.restraint_count})"
        for (chain, residue_id), group in groups[:_MAX_LISTED_COUNT]
        if group.violated_count > 1
    ]
    return [f"  Residues with the most violated restraints: {format_list(labels)}"] if labels else []


def _format_conflict(conflict: DihedralConflict) -> str:
    restraint = _format_restraint(conflict.restraint, includes_chain=True)
    return f"  {restraint}: the shifts give {conflict.predicted_degrees:.0f}"


def _format_tensor_fit(fit: TensorFit) -> str:
    values = serialise_tensor_fit(fit)
    line = f"  {values['medium']}: {values['count']} couplings"
    if values["q_factor"] is None:
        return f"{line}, which do not determine a tensor"
    line += f", Q {values['q_factor']:.2f}, Da {values['magnitude']:.1f} Hz, rhombicity {values['rhombicity']:.2f}"
    return line if values["is_reliable"] else f"{line}; with under {MIN_RELIABLE_BOND_COUNT}, a wrong model can fit too"
