"""Why restraint rows were not used: a count, a first line and examples for each reason."""

from collections import Counter, defaultdict

from shiftfold.adapters.text_formatting import format_list, strip_control_characters
from shiftfold.core.data.table import Note

REASONS = {
    "syntax": "incomplete, or not in the format's syntax",
    "unsupported": "of a restraint type, function or selection that is not supported",
    "bad_value": "with a value that is missing, not a number or out of range",
    "unknown_chain": "naming a chain that the molecule does not have",
    "ambiguous_chain": "naming no chain, where several chains have the residue",
    "unknown_residue": "naming a residue that is not in the sequence",
    "type_mismatch": "whose residue type is not the sequence's",
    "unknown_atom": "naming an atom or torsion that the residue does not have",
    "same_atom": "naming one atom twice",
    "incomplete": "of an ambiguous restraint that has a rejected row",
}
_MAX_EXAMPLE_LENGTH = 40


class RowError(Exception):
    """A row cannot be used. `reason` is a key of `REASONS`."""

    def __init__(self, reason: str, example: str = "") -> None:
        super().__init__(reason, example)
        self.reason, self.example = reason, example


def format_row_count(row_count: int) -> str:
    return f"{row_count} restraint {'row' if row_count == 1 else 'rows'}"


class RejectionLog:
    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()
        self.first_lines: dict[str, int] = {}
        self._examples: defaultdict[str, list[str]] = defaultdict(list)

    def record_row(self, reason: str, line: int, example: str = "") -> None:
        self.counts[reason] += 1
        self.first_lines[reason] = min(line, self.first_lines.get(reason, line))
        if example:
            self._examples[reason].append(strip_control_characters(example[:_MAX_EXAMPLE_LENGTH]))

    def describe_reason(self, reason: str) -> str:
        message = f"{format_row_count(self.counts[reason])} left out, {REASONS[reason]}"
        examples = f": {format_list(self._examples[reason])}" if self._examples[reason] else ""
        return f"{message}, as on line {self.first_lines[reason]}{examples}"

    def create_notes(self) -> list[Note]:
        return [Note(f"restraint_{reason}", self.describe_reason(reason)) for reason in REASONS if self.counts[reason]]
