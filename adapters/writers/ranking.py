"""A ranking: as a text summary, TSV, JSON (`shiftfold.ranking/1`), a plot, and its best models as PDB."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from functools import partial
from typing import Any, get_args

from shiftfold.adapters.text_formatting import format_list
from shiftfold.adapters.writers import best_models, chain_summary, provenance, rendered_result
from shiftfold.adapters.writers.figures.options import FIGURE_FORMATS, FigureFormat
from shiftfold.adapters.writers.formats import result
from shiftfold.adapters.writers.rendered_result import RenderedResult
from shiftfold.adapters.writers.validation.document import serialise_row_counts
from shiftfold.adapters.writers.validation.summary import describe_restraint_counts
from shiftfold.core.analysis.ranking.distances import CONVERGED_ANGSTROMS, Convergence
from shiftfold.core.analysis.ranking.fit import Fit
from shiftfold.core.analysis.ranking.order import RankedModel, Ranking
from shiftfold.core.analysis.ranking.verdict import Assessment, SourceFit, Verdict
from shiftfold.core.data.table import Note, ShiftTable

SCHEMA = "shiftfold.ranking/1"
_MAX_DISPLAYED_MODELS = 20
_MAX_DISPLAYED_MISFITS = 3
_SOURCE_LABELS = {"rdcs": "RDCs", "noesy": "NOESY peaks"}


def render_result(ranking: Ranking) -> RenderedResult:
    files: dict[str, Callable[[], str | bytes]] = {
        "tsv": partial(render_tsv, ranking),
        "json": partial(render_json, ranking),
        "pdb": partial(best_models.render_ensemble, ranking),
    }
    for figure_format in FIGURE_FORMATS:
        files[figure_format] = partial(render_figure, ranking, figure_format)
    return RenderedResult(
        render_summary(ranking), collect_notes(ranking), files, partial(best_models.render_model_files, ranking)
    )


def collect_notes(ranking: Ranking) -> tuple[Note, ...]:
    return ranking.prediction.notes + ranking.notes


def render_json(ranking: Ranking) -> str:
    table, thresholds = ranking.prediction.table, ranking.thresholds
    document = {
        "schema": SCHEMA,
        "source": table.source,
        "method": ranking.prediction.method,
        "list": table.list_name,
        "chain": table.chain,
        "residues": ranking.scored_residue_count,
        "can_judge": thresholds.can_judge,
        "expected_score": round(thresholds.expected, 3),
        "fits_from": round(thresholds.fits_from, 3) if thresholds.can_judge else None,
        "fails_below": round(thresholds.fails_below, 3) if ranking.scored_residue_count else None,
        "core_residues": ranking.core_residue_count,
        "convergence": _serialise_convergence(ranking.convergence),
        "convergence_by_energy": _serialise_convergence(ranking.convergence_by_energy),
        "models": [_serialise_model(model, ranking.prediction.table) for model in ranking.models],
        "refused": [{"source": error.source, "code": error.code, "message": str(error)} for error in ranking.refused],
        "notes": [asdict(note) for note in collect_notes(ranking)],
    }
    if ranking.restraints.row_counts:
        document["restraint_files"] = serialise_row_counts(ranking.restraints)
    return result.serialise_json(document)


def get_source_label(source: str) -> str:
    return _SOURCE_LABELS.get(source, source)


def serialise_fit(fit: Fit, table: ShiftTable) -> dict[str, Any]:
    ids = table.residue_ids
    return {
        "score": round(fit.score, 3),
        "verdict": fit.verdict,
        "assessments": [
            {"source": item.source, "verdict": item.verdict, "reason": format_reason(item, table) or None}
            for item in fit.assessments
        ],
        "sources": [
            {"source": source.source, "score": round(source.score, 3), "verdict": source.verdict, **source.measures}
            for source in fit.sources
        ],
        "residues": fit.residues,
        "can_judge": fit.can_judge,
        "stretches": [
            {"first": ids[segment.start], "last": ids[segment.stop - 1], "evidence": round(segment.evidence, 1)}
            for segment in fit.stretches
        ],
        "peptide_bonds": [{"residue_id": ids[bond.position], "model": bond.form} for bond in fit.bonds],
    }


def format_reason(assessment: Assessment, table: ShiftTable) -> str:
    """Return the assessment's reason with its residues, as in "the shifts contradict the model at T4-A9"."""
    range_labels = [chain_summary.format_residue_range(table, start, stop) for start, stop in assessment.residue_ranges]
    return (
        f"{assessment.reason} at {format_list(range_labels, _MAX_DISPLAYED_MISFITS)}"
        if range_labels
        else assessment.reason
    )


def format_bond_labels(fit: Fit, table: ShiftTable) -> list[str]:
    """Return the model's isomer of each contradicted bond, and the residue after it, as in "cis P38"."""
    return [f"{bond.form} {chain_summary.format_residue(table, bond.position)}" for bond in fit.bonds]


def render_tsv(ranking: Ranking) -> str:
    return rendered_result.render_tsv(build_tables(ranking))


def build_tables(ranking: Ranking) -> list[rendered_result.Columns]:
    table = ranking.prediction.table
    models = [_serialise_model(model, table) for model in ranking.models]
    keys = ("name", "score", "verdict", "residues", "energy", "plddt", "rmsd_to_best", "chain", "source")
    columns: rendered_result.Columns = {"rank": range(1, len(models) + 1)}
    columns |= {key: [model[key] for model in models] for key in keys}
    columns["worst"] = [", ".join(_format_misfits(model.fit, table)) for model in ranking.models]
    for name, sources in _group_sources(ranking.models).items():
        columns[f"{name}_score"] = [source and round(source.score, 3) for source in sources]
        columns[f"{name}_verdict"] = [source and source.verdict for source in sources]
    return [columns]


def _group_sources(models: Sequence[RankedModel]) -> dict[str, list[SourceFit | None]]:
    """Return each model's part for each source; None where the model lacks the atoms for that source."""
    model_sources = [{source.source: source for source in model.fit.sources} for model in models]
    names = dict.fromkeys(name for sources in model_sources for name in sources)
    return {name: [sources.get(name) for sources in model_sources] for name in names}


def render_figure(ranking: Ranking, figure_format: FigureFormat) -> bytes:
    from shiftfold.adapters.writers.figures.ranking import build_sheet  # matplotlib

    return build_sheet(ranking).render_bytes(figure_format)


def render_summary(ranking: Ranking) -> str:
    table = ranking.prediction.table
    verdicts = Counter(model.verdict for model in ranking.models)
    verdict_counts = ", ".join(f"{verdict} {verdicts[verdict]:,}" for verdict in get_args(Verdict) if verdicts[verdict])
    count = "1 model" if len(ranking.models) == 1 else f"{len(ranking.models):,} models"
    lines = [
        f"{count} against {table.source}, chain {table.chain}: {verdict_counts}",
        provenance.describe_conditions(ranking.prediction),
        _describe_thresholds(ranking),
        *_describe_restraints(ranking),
        "",
        *_align_columns(_build_summary_columns(ranking)),
    ]
    if len(ranking.models) > _MAX_DISPLAYED_MODELS:
        lines.append(f"and {len(ranking.models) - _MAX_DISPLAYED_MODELS:,} more; the TSV and the JSON list them all")
    if ranking.convergence:
        lines += ["", f"CA RMSD from the first, over the rigid core of {ranking.core_residue_count} residues:"]
        lines.append(_describe_convergence("best by score", ranking.convergence))
        if ranking.convergence_by_energy:
            lines.append(_describe_convergence("lowest in energy", ranking.convergence_by_energy))
    if any(model.verdict == "fits" and not _is_fold_judged(model.fit) for model in ranking.models):
        lines += ["", "The shifts judge local angles: a model can fit them and still have the wrong fold."]
    return "\n".join(lines) + "\n"


def _is_fold_judged(fit: Fit) -> bool:
    return any(source.verdict for source in fit.sources if source.source != "shifts")


def _describe_restraints(ranking: Ranking) -> list[str]:
    restraints = ranking.restraints
    lines = []
    if restraints.has_fold_information:
        counts = describe_restraint_counts(replace(restraints, dihedrals=()))
        lines.append(f"Restraints count too: {counts}. The score is the sum of the parts, and the verdict the worst.")
    if restraints.dihedrals:
        lines.append("Dihedral restraints do not count, as most derive from the shifts; `compare` checks them.")
    return lines


def _format_misfits(fit: Fit, table: ShiftTable) -> list[str]:
    """Return the labels of the contradicted segments, as in "K27-Q31", and then the contradicted bonds."""
    segments = [chain_summary.format_residue_range(table, start, stop) for start, stop, _ in fit.stretches]
    return segments + format_bond_labels(fit, table)


def _round_optional(value: float | None, digits: int) -> float | None:
    return None if value is None else round(value, digits)


def _serialise_model(model: RankedModel, table: ShiftTable) -> dict[str, Any]:
    return {
        "name": model.name,
        **serialise_fit(model.fit, table),
        "source": model.source,
        "chain": model.chain,
        "energy": model.energy,
        "plddt": _round_optional(model.plddt, 1),
        "rmsd_to_best": _round_optional(model.rmsd_to_best, 2),
    }


def _serialise_convergence(convergence: Convergence | None) -> dict[str, Any] | None:
    if convergence is None:
        return None
    distances = {"mean_rmsd": round(convergence.mean_rmsd, 2), "largest_rmsd": round(convergence.largest_rmsd, 2)}
    return {"models": convergence.models, **distances, "converged": convergence.converged}


def _describe_thresholds(ranking: Ranking) -> str:
    thresholds = ranking.thresholds
    residue_sentence = (
        f"{ranking.scored_residue_count} of {len(ranking.prediction.table)} residues are rigid and assigned, and count."
    )
    if not thresholds.can_judge:
        return f"{residue_sentence} These shifts cannot confirm any model."
    part = " on the shifts" if ranking.restraints.has_fold_information else ""
    criterion = f"A model fits{part} from {thresholds.fits_from:.2f}, unless a segment is confidently contradicted."
    return f"{residue_sentence} The true structure should score about {thresholds.expected:.2f}{part}.\n{criterion}"


def _build_summary_columns(ranking: Ranking) -> dict[str, list[str]]:
    """Return the columns of the best models' table. Empty and constant optional columns are omitted."""
    displayed_models = ranking.models[:_MAX_DISPLAYED_MODELS]
    columns: dict[str, list[str]] = {
        "rank": [str(rank) for rank in range(1, len(displayed_models) + 1)],
        "model": [model.name for model in displayed_models],
        "score": [f"{model.score:5.2f}" for model in displayed_models],
        "verdict": [model.verdict for model in displayed_models],
    }
    for name, sources in _group_sources(displayed_models).items():
        columns[get_source_label(name)] = [
            f"{source.score:5.2f} {source.verdict or 'too few'}" if source else "-" for source in sources
        ]
    if any(model.fit.residues < ranking.scored_residue_count for model in displayed_models):
        columns["residues"] = [f"{model.fit.residues} of {ranking.scored_residue_count}" for model in displayed_models]
    measures = {
        "energy": [model.energy for model in displayed_models],
        "pLDDT": [model.plddt for model in displayed_models],
    }
    if len(displayed_models) > 1:
        measures["RMSD"] = [model.rmsd_to_best for model in displayed_models]
    for title, values in measures.items():
        if any(value is not None for value in values):
            cells = ["-" if value is None else f"{value:.1f}" for value in values]
            width = max(map(len, [title, *cells]))
            columns[title] = [cell.rjust(width) for cell in cells]
    misfit_labels = (_format_misfits(model.fit, ranking.prediction.table) for model in displayed_models)
    columns["worst segments"] = [format_list(labels, _MAX_DISPLAYED_MISFITS) or "none" for labels in misfit_labels]
    return columns


def _align_columns(columns: dict[str, list[str]]) -> list[str]:
    padded_columns = []
    for title, cells in columns.items():
        width = max(map(len, [title, *cells]))
        padded_columns.append([cell.ljust(width) for cell in (title, *cells)])
    return ["  ".join(row).rstrip() for row in zip(*padded_columns, strict=True)]


def _describe_convergence(selection: str, convergence: Convergence) -> str:
    rmsds = f"mean {convergence.mean_rmsd:.1f} Å, largest {convergence.largest_rmsd:.1f} Å"
    line = f"  the {convergence.models} {selection}: {rmsds}"
    if convergence.converged is None:
        return line
    if convergence.converged:
        return f"{line}; converged"
    return f"{line}; not converged (the mean is over {CONVERGED_ANGSTROMS:g} Å)"
