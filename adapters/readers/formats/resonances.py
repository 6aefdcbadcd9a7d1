"""Lists with one row for each shift, detected by row pattern: Sparky and POKY, XEASY and CYANA, NMRView."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from shiftfold.adapters.readers.assembly.skipped_values import SkippedValueCounts
from shiftfold.adapters.readers.nomenclature.atoms import is_atom
from shiftfold.adapters.readers.nomenclature.labels import (
    make_unassigned_resonance,
    split_residue_label,
    split_resonance,
)
from shiftfold.adapters.readers.rows import Row, ShiftList
from shiftfold.adapters.readers.tabular.columns import DECIMAL
from shiftfold.adapters.readers.tabular.grid import list_nonblank_lines, split_fields
from shiftfold.core.data.errors import InputError

_FIELD_PATTERNS = {
    "VALUE": r"(?P<value>[-+]?\.?\d\S*|[-.?]|-?nan|n/?a|none|null)",
    "ATOM": r"(?P<atom>(?:[123]|1[35])?[A-Z]\S{0,9}|[.?])",
    "LABEL": r"(?P<label>-?\d+[A-Z]?)",
    "NAME": r"(?P<name>[A-Z][A-Z\d+-]{0,4})",
}
_SAMPLE_LINES = 60
_SAMPLE_CHARACTERS = 50_000
_DIGIT = re.compile(r"\d")


class RowLayout(NamedTuple):
    row: re.Pattern[str]
    example: str
    is_generic: bool = False  # other tables match it too, so most of its atom names must be known


def _compile_layout(pattern: str, example: str, *, is_generic: bool = False) -> RowLayout:
    expanded = re.sub("|".join(_FIELD_PATTERNS), lambda part: _FIELD_PATTERNS[part[0]], pattern)
    return RowLayout(re.compile(expanded, re.IGNORECASE), example, is_generic)


PROGRAM_LAYOUTS = (
    _compile_layout(r"(?P<group>\S+) (?P<atom>\S+) (?:[123]H|13C|15N|31P|19F) VALUE(?: .*)?", "R2 CA 13C 56.54"),
    _compile_layout(
        r"\d+ VALUE (?:[\d.,]+|-) ATOM (?:(?P<chain>[A-Z])?LABEL|[.?])(?: NAME)?(?: .*)?", "7 56.54 0.01 CA 2"
    ),
    _compile_layout(r"(?:(?P<chain>\w+):)?LABEL\.ATOM VALUE(?: .*)?", "2.CA 56.54 1"),
)
# The rows of a TALOS table, of an NMR-STAR loop or of a typed list, copied without their header.
HEADERLESS_LAYOUTS = (
    _compile_layout(r"LABEL NAME ATOM VALUE(?: [\d.,]+)?", "2 R CA 56.54", is_generic=True),
    _compile_layout(r"NAME LABEL ATOM VALUE(?: [\d.,]+)?", "ARG 2 CA 56.54", is_generic=True),
    _compile_layout(r"\d+ LABEL NAME ATOM [HCNP] VALUE(?: .*)?", "7 2 ARG CA C 56.54"),
    _compile_layout(r"\d+ (?:-?\d+|\.) LABEL NAME ATOM [HCNP] VALUE(?: .*)?", "7 102 2 ARG CA C 56.54"),
    _compile_layout(r"(?P<group>\S*\d\S*) ATOM VALUE(?: 0[.,]\d+)?", "R2 CA 56.54", is_generic=True),
    _compile_layout(r"(?P<resonance>\S*\d[^\s-]*-?[A-Z][^\s-]*) VALUE(?: 0[.,]\d+)?", "R2CA 56.54", is_generic=True),
)


def _build_row(match: re.Match[str], line: int) -> Row:
    parts = match.groupdict("")
    if resonance_label := parts.get("resonance"):
        label, name, atom, chain = split_resonance(resonance_label) or make_unassigned_resonance(resonance_label)
        return Row(chain or "A", label, name, atom, parts["value"], line)
    label, name = parts.get("label", ""), parts.get("name", "")
    if group := parts.get("group"):
        label, name = split_residue_label(group) or (group, "")
    return Row(parts.get("chain") or "A", label, name, parts["atom"], parts["value"], line)


def _matches_layout(layout: RowLayout, sample: Sequence[str]) -> bool:
    matches = list(filter(None, map(layout.row.fullmatch, sample)))
    if layout.is_generic:
        matches = [match for match in matches if is_atom(_build_row(match, 0).atom)]
    return len(matches) > len(sample) / 2


def parse_resonance_list(text: str, layouts: tuple[RowLayout, ...]) -> list[ShiftList]:
    """Return the list if most lines with a decimal number match one of `layouts`. Other text is skipped."""
    head = [line for line in text[:_SAMPLE_CHARACTERS].split("\n") if not line.lstrip().startswith("#")]
    sample = [" ".join(split_fields(line)) for line in list(filter(DECIMAL.search, head))[:_SAMPLE_LINES]]
    layout = next((candidate for candidate in layouts if _matches_layout(candidate, sample)), None)
    if not layout:
        return []
    rows: list[Row] = []
    skipped_values = SkippedValueCounts()
    for line_number, line in list_nonblank_lines(text):
        fields = split_fields(line)
        if not fields or fields[0].startswith("#"):
            continue
        if match := layout.row.fullmatch(" ".join(fields)):
            rows.append(_build_row(match, line_number))
        elif rows and _DIGIT.search(fields[0]):
            message = f"this row is not like the others ({layout.example}); correct or remove it"
            raise InputError("bad_row", f"{message}, or copy the file again if it is truncated", line=line_number)
        elif DECIMAL.search(line) and (rows or _DIGIT.search(fields[0])):
            skipped_values.record_values("unread_line", 1, fields[0], line_number)
    return [ShiftList(rows, notes=skipped_values.to_notes())]
