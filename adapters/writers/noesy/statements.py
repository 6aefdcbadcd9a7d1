"""NOESY assignments and scores, as text and for JSON."""

from typing import Any

from shiftfold.core.analysis.noesy.agreement import PeakScore
from shiftfold.core.analysis.noesy.selection import Selection


def describe_score(score: PeakScore) -> str:
    overall = f"recall {score.recall:.2f}, precision {score.precision:.2f}, F {score.f_measure:.2f}"
    long_range = f"long-range recall {score.long_range_recall:.2f} and precision {score.long_range_precision:.2f}"
    return f"{overall}; {long_range}" if score.can_judge else overall


def describe_peak_counts(selection: Selection) -> str:
    counts = selection.count_peaks()

    def format_total(name: str) -> str:
        return f"{sum(getattr(item, f'{name}_count') for item in counts):,}"

    classes = {"local": "intra-residue or sequential", "medium_range": "medium-range", "long_range": "long-range"}
    classes |= {"interchain": "inter-chain"} if len(selection.chain_names) > 1 else {}
    assigned = ", ".join(f"{format_total(name)} {label}" for name, label in classes.items())
    return (
        f"{format_total('assigned')} of {format_total('peak')} assigned: {assigned}, {format_total('ambiguous')} "
        f"ambiguous. {format_total('diagonal')} diagonal, {format_total('unmatched')} without matching shifts, "
        f"{format_total('rejected')} rejected"
    )


def serialise_score(score: PeakScore) -> dict[str, Any]:
    return score.get_measures() | {"verdict": score.verdict}


def serialise_peak_counts(selection: Selection) -> list[dict[str, Any]]:
    return [counts._asdict() | {"assigned_count": counts.assigned_count} for counts in selection.count_peaks()]
