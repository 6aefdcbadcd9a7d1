"""A fold as text for the terminal."""

import textwrap
from collections.abc import Iterable

from shiftfold.adapters.writers.folding import statements
from shiftfold.adapters.writers.folding.record import FoldRecord

_LINE_WIDTH = 110
_MAX_LISTED_RESTRAINT_COUNT = 10


def render_summary(fold: FoldRecord) -> str:
    """Return the verdict, what would improve it, the statistics, and the conflicts among the data."""
    statistics = statements.list_statistics(fold)
    label_width = max(map(len, statistics)) + 2
    advice = statements.list_advice(fold)
    paragraphs = [
        _wrap_lines(statements.describe_verdict(fold)),
        ["What would help:", *_wrap_lines(advice, "  - ")] if advice else [],
        [line for label, text in statistics.items() for line in _wrap_lines([text], label.ljust(label_width))],
        _list_rejected_restraints(fold),
        _wrap_lines(statements.describe_conflicts(fold)),
    ]
    return "\n\n".join("\n".join(lines) for lines in paragraphs if lines) + "\n"


def _wrap_lines(texts: Iterable[str], prefix: str = "") -> list[str]:
    wrapper = textwrap.TextWrapper(_LINE_WIDTH, prefix, " " * len(prefix), break_on_hyphens=False)
    return [wrapper.fill(text) for text in texts]


def _list_rejected_restraints(fold: FoldRecord) -> list[str]:
    if not fold.rejected_restraints:
        return []
    lines = [f"Rejected restraints, which the other data contradict ({len(fold.rejected_restraints)}):"]
    for restraint, violation in fold.rejected_restraints[:_MAX_LISTED_RESTRAINT_COUNT]:
        location, description = statements.locate_restraint(restraint), statements.describe_restraint(restraint)
        lines.append(f"  {location}: {description}; violated by {violation:.1f} Å")
    if (omitted_count := len(fold.rejected_restraints) - _MAX_LISTED_RESTRAINT_COUNT) > 0:
        lines.append(f"  and {omitted_count} more, which the JSON and the report list")
    return lines
