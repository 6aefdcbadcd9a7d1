"""Parsing of the shifts in a spreadsheet cell."""

import re

from shiftfold.adapters.readers.nomenclature.atoms import parse_backbone_atom
from shiftfold.adapters.readers.nomenclature.names import is_placeholder, parse_number
from shiftfold.adapters.readers.rows import TENTATIVE_VALUE

# With a unit, a footnote's mark or an error. U+FFFD replaces such a sign in a legacy encoding.
_ANNOTATED_NUMBER = re.compile(r"([-+]?[\d.,]+) ?(?:ppm|[*\u2020\u2021\ufffd]+|(?:[\u00b1\ufffd]|\+/?-) ?[\d.,]+)")
_PAIR = re.compile(r"(\d{1,3}[.,]\d+) ?[/,; ] ?(\d{1,3}[.,]\d+)")
_REMARK_OR_UNCERTAIN_VALUE = re.compile(r"\D*|[(\[].*|.*\?")
_MAX_REMARK_LENGTH = 20  # characters, in a note


def parse_cell(atom: str, cell: str, remarks: list[str]) -> list[tuple[str, str]]:
    """Return a cell's (atom, value) pairs. A remark or tentative value is appended to `remarks`, and is missing."""
    if parse_number(cell) is not None or is_placeholder(cell):
        return [(atom, cell)]
    if annotated_match := _ANNOTATED_NUMBER.fullmatch(cell):
        return [(atom, annotated_match[1])]
    if pair := _PAIR.fullmatch(cell):
        if atom.upper() == "HA":
            return [("HA2", pair[1]), ("HA3", pair[2])]
        if not parse_backbone_atom(atom):
            return [(f"{atom}x", pair[1]), (f"{atom}y", pair[2])]
    if _REMARK_OR_UNCERTAIN_VALUE.fullmatch(cell) or _PAIR.search(cell):
        remarks.append(cell[:_MAX_REMARK_LENGTH])
        return [(atom, TENTATIVE_VALUE)]
    return [(atom, cell)]
