"""The sentences about a fold that its summary, its report and its JSON share. All are plain text."""

from collections import Counter
from pathlib import PurePath

import numpy as np

from shiftfold.adapters.writers.chain_summary import format_residue, format_residue_range
from shiftfold.adapters.writers.folding.record import FoldRecord
from shiftfold.adapters.writers.noesy.statements import describe_peak_counts, describe_score
from shiftfold.adapters.writers.validation.summary import describe_restraint_counts
from shiftfold.core.analysis.stereochemistry import CLASH_ANGSTROM, Region
from shiftfold.core.analysis.validation.violations import DISTANCE_CLASSES
from shiftfold.core.data.messages import render_message
from shiftfold.core.data.restraints import DistanceRestraint
from shiftfold.core.data.table import Bools, find_runs
from shiftfold.core.folding.result import FoldVerdict

LOW_CONFIDENCE = 50  # of 100
_MIN_WELL_ASSIGNED_FRACTION = 0.8  # of the ordered residues
_VERDICT_MEANINGS: dict[FoldVerdict, str] = {
    "reliable": "the fold of the ordered residues is very likely right",
    "uncertain": "the fold may be wrong, so test it against other data before you use it",
    "unreliable": "do not use these models as a structure",
}


def describe_verdict(fold: FoldRecord) -> list[str]:
    """Return the verdict, then the reasons for it."""
    lines = [f"{fold.verdict.capitalize()}: {_VERDICT_MEANINGS[fold.verdict]}."]
    lines += [f"{reason[0].upper()}{reason[1:]}." for reason in fold.verdict_reasons]
    if fold.reported_tm_score is not None:
        caveat = ", before allowing for that" if fold.verdict_reasons else ""
        score = f"{fold.reported_tm_score:.2f}"
        lines.append(f"Expected TM-score of the first model{caveat}: {score} (0.5 or more is the right fold).")
    return lines


def list_advice(fold: FoldRecord) -> list[str]:
    """Return what would improve a verdict other than "reliable"."""
    if fold.verdict == "reliable":
        return []
    if fold.prediction.has_assignment_mismatch:
        return ["Check the sequence, the numbering and the assignments, and fold again."]
    if not fold.is_ordered.any():
        return ["`shiftfold predict` gives the populations of secondary structure, which describe a disordered chain."]
    advice = []
    if fold.noesy and fold.noesy.score.verdict != "fits":
        advice.append("Check that the peak lists are of this sample, and complete the side-chain shifts.")
    if fold.rejected_restraints:
        advice.append("Check the assignments and the numbering of the rejected restraints.")
    if len(fold.chains) > 1 and not any(item.is_interchain for item in fold.restraints.distances):
        message = t"Add NOEs between the copies, as from a filtered NOESY, or fold one chain with {'copies':option} 1."
        advice.append(str(render_message(message)))
    has_no_shifts = fold.is_ordered & ~fold.prediction.from_shifts
    if 1 - has_no_shifts.sum() / fold.is_ordered.sum() < _MIN_WELL_ASSIGNED_FRACTION:
        advice.append(f"Assign the backbone of {format_ranges(fold, has_no_shifts)}.")
    if not fold.language_model_name:
        advice.append(str(render_message(t"Add {'language_model':option}, for contacts predicted from the sequence.")))
    pairs = ", ".join(
        f"{format_residue(fold.table, noe.first_index)} {noe.first_atom} to "
        f"{format_residue(fold.table, noe.second_index)} {noe.second_atom}"
        for noe in fold.suggested_noes
    )
    candidates = f" These possible contacts are the most informative to look for: {pairs}." if pairs else ""
    if fold.noesy:  # the peak lists hold the NOEs that there are
        return advice
    amount = "more" if fold.restraints.distances else "a few"
    return [*advice, str(render_message(t"Add {amount} long-range NOEs with {'restraints':option}.{candidates}"))]


def list_statistics(fold: FoldRecord) -> dict[str, str]:
    """Return what the ensemble is, what it was calculated from, and its quality, by label."""
    table, quality = fold.table, fold.stereochemistry
    chain_names = " and ".join(chain.name for chain in fold.chains)
    molecule = f"chain {chain_names}" if len(fold.chains) == 1 else f"homodimer of chains {chain_names}"
    low_confidence = format_ranges(fold, fold.is_ordered & (fold.confidence < LOW_CONFIDENCE))
    tails = format_ranges(fold, ~fold.is_ordered) if fold.is_ordered.any() else ""
    cis_indices = np.flatnonzero(fold.is_cis).tolist()
    statistics = {
        "Molecule": f"{molecule}, {len(table)} residues, {table.is_assigned.sum()} with shifts",
        "Data": ", ".join(_list_data(fold)),
        "Models": f"{fold.ensemble.model_count}, lowest energy first; seed {fold.seed}",
        "Ordered": format_ranges(fold, fold.is_ordered) or "no residue",
        "Tails": tails and f"{tails}: flexible, or without data",
        f"Confidence under {LOW_CONFIDENCE}": low_confidence,
        "Disulfides": ", ".join("-".join(format_residue(table, i) for i in pair) for pair in fold.disulfides),
        "Cis bonds": ", ".join(format_residue_range(table, index - 1, index + 1) for index in cis_indices),
    }
    if fold.noesy:
        statistics["NOESY peaks"] = describe_peak_counts(fold.noesy.selection)
        statistics["Fit to the peaks"] = describe_score(fold.noesy.score)
        statistics["Distances"] = _count_distance_classes(fold)
    if fold.is_ordered.any():
        if fold.precision_angstrom is not None:
            statistics["Precision"] = f"{fold.precision_angstrom:.2f} Å CA RMSD to the mean, ordered residues"
        favored, allowed, outliers = quality.region_fractions[list(Region)]
        statistics["Ramachandran"] = f"{favored:.1%} favoured, {allowed:.1%} allowed, {outliers:.1%} outliers"
    clash_rate = quality.clashes_per_100_residues.mean()
    statistics["Clashes"] = f"{clash_rate:.1f} heavy-atom pairs under {CLASH_ANGSTROM:g} Å per 100 residues"
    return {label: text for label, text in (statistics | _summarize_violations(fold)).items() if text}


def describe_conflicts(fold: FoldRecord) -> list[str]:
    """Return where the data overrule the network or the template, and where dihedrals and shifts disagree."""
    subjects = {
        "network": "The restraints overrule the network",
        "template": "The first model departs from the template",
    }
    sentences = []
    for prior, subject in subjects.items():
        segments = [segment for segment in fold.overruled_segments if segment.prior == prior]
        if ranges := ", ".join(format_residue_range(fold.table, item.start, item.stop) for item in segments):
            sentences.append(f"{subject} at {ranges}.")
    if angles := ", ".join(
        f"{format_residue(fold.table, item.position)} {item.angle}" for item in fold.dihedral_conflicts
    ):
        sentences.append(f"The shifts contradict the dihedral restraints on {angles}.")
    return sentences


def describe_restraint(restraint: DistanceRestraint) -> str:
    """Return its first assignment and its bounds."""
    first, second = restraint.pairs[0]
    alternatives = f" (or {len(restraint.pairs) - 1} more)" if len(restraint.pairs) > 1 else ""
    bounds = (
        f"{restraint.lower:g} to {restraint.upper:g}" if np.isfinite(restraint.upper) else f"over {restraint.lower:g}"
    )
    return f"{first} - {second}{alternatives}, {bounds} Å"


def locate_restraint(restraint: DistanceRestraint) -> str:
    """Return its file and line; if it has no line, its list and id."""
    file_name = PurePath(restraint.source).name
    if restraint.line:
        return f"{file_name}:{restraint.line}"
    return f"{file_name}, list {restraint.list_name}, id {restraint.restraint_id}".removeprefix(", ")


def format_ranges(fold: FoldRecord, is_selected: Bools) -> str:
    return ", ".join(format_residue_range(fold.table, *run) for run in find_runs(is_selected))


def _list_data(fold: FoldRecord) -> list[str]:
    items = ["shifts" if fold.prediction.from_shifts.any() else "the sequence without shifts"]
    if fold.restraints:
        items.append(describe_restraint_counts(fold.restraints))
    if fold.language_model_name:
        items.append(f"the language model {fold.language_model_name}")
    if fold.template_source:
        items.append(f"the template {PurePath(fold.template_source).name}")
    return items


def _count_distance_classes(fold: FoldRecord) -> str:
    counts = Counter(fold.validation.distances.classes if fold.validation else ())
    return ", ".join(f"{counts[name]:,} {name.replace('_', '-')}" for name in DISTANCE_CLASSES if counts[name])


def _summarize_violations(fold: FoldRecord) -> dict[str, str]:
    if not (report := fold.validation):
        return {}
    statistics = {}
    for label, violations, unit in (("Distance", report.floating_distances, " Å"), ("Dihedral", report.dihedrals, "°")):
        if violations.restraints:
            *bins, last = violations.summarize_bins()
            counts = [f"{item.count_per_model:.1f} of {item.lower:g}-{item.upper:g}{unit}" for item in bins]
            counts.append(f"{last.count_per_model:.1f} over {last.lower:g}{unit}")
            statistics[f"{label} violations"] = f"{', '.join(counts)} per model"
    fits = [fit for fit in report.tensors if np.isfinite(fit.q_factors).any()]
    if q_factors := ", ".join(f"{np.nanmean(fit.q_factors):.2f} ({fit.rdcs.medium})" for fit in fits):
        statistics["RDC Q factors"] = f"{q_factors}; not cross-validated"
    return statistics
