"""Comparisons with a structure: as a text summary, TSV, JSON (`shiftfold.comparison/1`) and a figure."""

from collections.abc import Callable, Sequence
from dataclasses import asdict
from functools import partial
from itertools import starmap
from typing import Any

import numpy as np

from shiftfold.adapters.writers import provenance, ranking, rendered_result
from shiftfold.adapters.writers.figures.options import FIGURE_FORMATS, FigureFormat, FigureOptions
from shiftfold.adapters.writers.formats import result
from shiftfold.adapters.writers.formats.result import to_rounded_list
from shiftfold.adapters.writers.identifiers import join_lines
from shiftfold.adapters.writers.rendered_result import Columns, RenderedResult
from shiftfold.adapters.writers.titles import format_comparison_title
from shiftfold.adapters.writers.validation import summary as validation_summary
from shiftfold.adapters.writers.validation.document import serialise_validation
from shiftfold.core.analysis.comparison import STATE_NAMES, Comparison, Disagreement
from shiftfold.core.analysis.ranking.fit import Fit
from shiftfold.core.analysis.ranking.segments import LOW_PLDDT
from shiftfold.core.analysis.ranking.verdict import SourceFit, Verdict
from shiftfold.core.analysis.validation.dihedral_conflicts import DihedralConflict
from shiftfold.core.analysis.validation.violations import ValidationReport
from shiftfold.core.data.restraints import DihedralRestraint
from shiftfold.core.data.table import Note

SCHEMA = "shiftfold.comparison/1"


def render_result(comparisons: Sequence[Comparison], figure: FigureOptions | None = None) -> RenderedResult:
    files: dict[str, Callable[[], str | bytes]] = {
        "tsv": partial(render_tsv, comparisons),
        "json": partial(render_json, comparisons),
    }
    for figure_format in FIGURE_FORMATS:
        files[figure_format] = partial(render_figure, comparisons, figure_format, figure)
    return RenderedResult(render_summary(comparisons), collect_notes(comparisons), files)


def render_figure(
    comparisons: Sequence[Comparison], figure_format: FigureFormat, figure: FigureOptions | None = None
) -> bytes:
    from shiftfold.adapters.writers.figures.comparison import build_sheet  # matplotlib

    return build_sheet(comparisons, figure).render_bytes(figure_format)


def render_summary(comparisons: Sequence[Comparison]) -> str:
    text = "\n".join(map(_summarise_chain, comparisons))
    for report, conflicts in _collect_validations(comparisons).items():
        text += join_lines(validation_summary.render_validation_lines(report, conflicts))
    return text


def _collect_validations(comparisons: Sequence[Comparison]) -> dict[ValidationReport, list[DihedralConflict]]:
    """Return each molecular system's report, with the conflicts of its chains."""
    conflicts: dict[ValidationReport, dict[DihedralRestraint, DihedralConflict]] = {}
    for comparison in comparisons:
        if comparison.validation:
            by_restraint = {conflict.restraint: conflict for conflict in comparison.dihedral_conflicts}
            conflicts[comparison.validation] = by_restraint | conflicts.get(comparison.validation, {})
    return {report: list(by_restraint.values()) for report, by_restraint in conflicts.items()}


def collect_notes(comparisons: Sequence[Comparison]) -> list[Note]:
    return [note for comparison in comparisons for note in comparison.prediction.notes + comparison.notes]


def render_tsv(comparisons: Sequence[Comparison]) -> str:
    return rendered_result.render_tsv(build_tables(comparisons))


def build_tables(comparisons: Sequence[Comparison]) -> list[Columns]:
    parts: list[Columns] = []
    for comparison in comparisons:
        table = comparison.prediction.table
        names = {key: [name] * len(table) for key, name in _get_identifiers(comparison).items()}
        parts.append({**names, "residue": table.residue_ids, "name": table.sequence, **_build_columns(comparison)})
    return parts


def render_json(comparisons: Sequence[Comparison]) -> str:
    first = comparisons[0]
    sources = {"source": first.prediction.table.source, "structure": first.chain.source}
    chains = [_serialise_chain(comparison) for comparison in comparisons]
    document: dict[str, Any] = {"schema": SCHEMA, **sources, "method": first.prediction.method, "chains": chains}
    if restraints := serialise_restraints(comparisons):
        document["restraints"] = restraints
    return result.serialise_json(document)


def serialise_restraints(comparisons: Sequence[Comparison]) -> dict[str, Any] | None:
    """Return the `restraints` object of the first molecular system that has restraints."""
    return next(starmap(serialise_validation, _collect_validations(comparisons).items()), None)


def _get_identifiers(comparison: Comparison) -> dict[str, str]:
    table = comparison.prediction.table
    return {"list": table.list_name, "chain": table.chain, "structure_chain": comparison.chain.name}


def _build_columns(comparison: Comparison) -> Columns:
    columns: Columns = {
        "structure_residue": comparison.structure_ids,
        "ss": comparison.prediction.ss,
        "structure_ss": comparison.structure_ss,
        "disagreement": to_rounded_list(comparison.disagreement, 3),
        "angle_difference": to_rounded_list(comparison.angle_difference, 1),
        "plddt": to_rounded_list(comparison.plddt, 1),
        "verdict": comparison.verdicts.tolist(),
    }
    if comparison.validation and comparison.validation.distances.restraints:
        columns |= validation_summary.build_residue_columns(comparison.validation, comparison.prediction.table)
    return columns


def _serialise_chain(comparison: Comparison) -> dict[str, Any]:
    table = comparison.prediction.table
    return {
        **_get_identifiers(comparison),
        "models": len(comparison.chain.backbone),
        "compared": int(comparison.is_compared.sum()),
        "agreeing": int(comparison.agrees[comparison.is_compared].sum()),
        "fit": ranking.serialise_fit(comparison.fit, table) if comparison.fit else None,
        "model_scores": [round(fit.score, 3) for fit in comparison.fits],
        "stretches": [_serialise_disagreement(comparison, segment) for segment in comparison.stretches],
        "low_plddt_stretches": [
            _serialise_disagreement(comparison, segment) for segment in comparison.low_plddt_disagreements
        ],
        "sequence": table.sequence,
        "residue_ids": table.residue_ids,
        **_build_columns(comparison),
        "notes": [asdict(note) for note in collect_notes([comparison])],
    }


def _serialise_disagreement(comparison: Comparison, segment: Disagreement) -> dict[str, Any]:
    table, last = comparison.prediction.table, segment.stop - 1
    angles = comparison.angle_difference[segment.start : segment.stop]
    return {
        "first": table.residue_ids[segment.start],
        "last": table.residue_ids[last],
        "structure_first": comparison.structure_ids[segment.start],
        "structure_last": comparison.structure_ids[last],
        "basis": segment.basis,
        "shifts": STATE_NAMES[segment.shifts],
        "structure": STATE_NAMES[segment.structure],
        "probability": round(segment.probability, 3),
        "angle_difference": round(float(np.nanmedian(angles)), 1) if np.isfinite(angles).any() else None,
        "sequence": table.sequence[segment.start : segment.stop],
    }


def _summarise_chain(comparison: Comparison) -> str:
    chain, verdicts = _serialise_chain(comparison), comparison.verdicts.tolist()
    percentage = f" ({chain['agreeing'] / chain['compared']:.0%})" if chain["compared"] else ""
    lines = [
        format_comparison_title(comparison),
        provenance.describe_conditions(comparison.prediction),
        *_format_verdict(comparison),
    ]
    if not comparison.prediction.from_shifts.any():
        return join_lines(lines)
    lines.append(f"The state agrees at {chain['agreeing']} of {chain['compared']} residues{percentage}.")
    reasons = {"no_structure": "not in the structure", "no_shifts": "without shifts", "low_plddt": "of low pLDDT"}
    if exclusions := [
        f"{verdicts.count(residue_verdict)} {reason}"
        for residue_verdict, reason in reasons.items()
        if residue_verdict in verdicts
    ]:
        lines.append(f"Not compared: {', '.join(exclusions)}.")
    verdict = _get_shift_verdict(comparison.fit) if comparison.fit else None
    heading = "Local differences, too small to change the verdict:" if verdict == "fits" else "Confident disagreements:"
    lines += _format_disagreements(heading, chain["stretches"])
    if not chain["stretches"] and verdict != "does not fit" and not _has_contradicted_segment(comparison):
        lines += ["", "No segment confidently disagrees" + (" with the shifts." if comparison.validation else ".")]
    lines += _format_disagreements(
        f"Where the model is itself unsure (pLDDT under {LOW_PLDDT:g}):", chain["low_plddt_stretches"]
    )
    return "\n".join(lines) + "\n"


def _get_shift_verdict(fit: Fit) -> Verdict | None:
    return fit.sources[0].verdict if fit.sources else fit.verdict


def _has_contradicted_segment(comparison: Comparison) -> bool:
    """Return whether the verdict names residues; those of low pLDDT are not among `comparison.stretches`."""
    return comparison.fit is not None and any(item.residue_ranges for item in comparison.fit.assessments)


def _format_verdict(comparison: Comparison) -> list[str]:
    fit = comparison.fit
    if fit is None:
        return []
    verdict = f"Verdict{'' if fit.sources else ' on the angles'}: {fit.verdict}"
    if fit.sources:
        verdict += f" (score {fit.score:.2f})"
    elif fit.residues:
        verdict += f" (score {fit.score:.2f}, from {fit.residues} rigid residues)"
    if len(comparison.fits) > 1:
        fitting_count = sum(other.verdict == "fits" for other in comparison.fits)
        verdict += f", for the best model; {fitting_count} of {len(comparison.fits)} fit"
    lines = [f"{verdict}.", *map(_format_source, fit.sources)]
    if fit.verdict != "fits":
        decisive = [item for item in fit.assessments if item.verdict == fit.verdict or item.residue_ranges]
        shown_sources = {source.source for source in fit.sources}
        reasons = [item for item in decisive if item.source not in shown_sources]
        lines += [f"Reason: {ranking.format_reason(item, comparison.prediction.table)}." for item in reasons]
    if fit.bonds:
        bonds = ranking.format_bond_labels(fit, comparison.prediction.table)
        lines.append(f"Peptide bonds that go against the shifts: {', '.join(bonds)}.")
    return lines


def _format_source(source: SourceFit) -> str:
    line = f"  {ranking.get_source_label(source.source)}: {source.verdict or 'too few to judge'} ({source.score:.2f})"
    return f"{line}; {source.description}" if source.description else line


def _format_disagreements(heading: str, segments: Sequence[dict[str, Any]]) -> list[str]:
    if not segments:
        return []
    layout = "  {:<11} {:<13} {:<7} {:<7} {:<10} {:<12} {:<13} {}"
    titles = ("residues", "in structure", "on", "shifts", "structure", "probability", "angles apart", "sequence")
    lines = ["", heading, layout.format(*titles)]
    for row in segments:
        shift_range = "-".join(dict.fromkeys([row["first"], row["last"]]))
        structure_range = "-".join(dict.fromkeys([row["structure_first"], row["structure_last"]]))
        probability = f"{row['probability']:.2f}" if row["basis"] == "state" else "-"
        angle_difference = "-" if row["angle_difference"] is None else row["angle_difference"]
        states = (row["shifts"], row["structure"])
        lines.append(
            layout.format(
                shift_range, structure_range, row["basis"], *states, probability, angle_difference, row["sequence"]
            )
        )
    return lines
