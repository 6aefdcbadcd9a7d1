"""Counts of the values that were dropped or changed, each with its reason, locations and an example line."""

from collections import Counter, defaultdict

from shiftfold.adapters.text_formatting import format_list
from shiftfold.core.data.table import Note

REASONS = {
    "unread_line": "left out, in lines that are not rows of the list",
    "unassigned": "left out as unassigned or tentative",
    "solvent": "left out, of the solvent or the reference",
    "side_chain": "kept as side-chain shifts",
    "side_chain_conflict": "of those left out again, giving one atom different shifts",
    "side_chain_peak": "left out, of side-chain peaks that are labelled like a backbone amide",
    "unknown_atom": "left out, of atoms that are not known in their residue",
    "placeholder": "empty, or a placeholder such as 0 or 999",
    "not_a_shift": "left out as too large for a shift, or as no number",
    "nucleotide": "left out, of nucleotides",
    "outside_sequence": "left out, of residues that are not in the protein's sequence",
    "second_form": "left out, of a residue's second form",
    "type_mismatch": "left out, whose residue type is not the sequence's",
    "duplicate": "merged, repeating an atom",
    "conflicting_duplicate": "left out, giving one atom different shifts",
    "neighbour_used": "taken from the next residue's i-1 entry",
    "neighbour_redundant": "not needed, as i-1 duplicates of a residue's value",
    "neighbour_conflict": "left out, as i-1 entries that conflict with the residue's value",
}
_MAX_LOCATION_LENGTH = 40  # characters


class SkippedValueCounts:
    """The number of values dropped or changed, for each of the `REASONS`."""

    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()
        self.locations: defaultdict[str, list[str]] = defaultdict(list)
        self.lines: dict[str, int] = {}

    def record_values(self, code: str, count: int = 1, location: str = "", line: int | None = None) -> None:
        if not count:
            return
        self.counts[code] += count
        if location:
            self.locations[code].append(location[:_MAX_LOCATION_LENGTH])
        if line:
            self.lines.setdefault(code, line)

    def to_notes(self) -> tuple[Note, ...]:
        return tuple(self._build_note(code) for code in REASONS if self.counts[code])

    def _build_note(self, code: str) -> Note:
        count = self.counts[code]
        message = f"{count} {'value' if count == 1 else 'values'} {REASONS[code]}"
        if code in self.lines:
            message += f", as on line {self.lines[code]}"
        if self.locations[code]:
            message += f": {format_list(self.locations[code])}"
        return Note(code, message)
