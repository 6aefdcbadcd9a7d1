"""Shifts as X-PLOR and CNS restraints: `assign (resid 2 and name CA) 55.08`, and those of the carbon term."""

import re
from collections.abc import Iterator

from shiftfold.adapters.readers.rows import Row, ShiftList
from shiftfold.adapters.readers.tabular import grid
from shiftfold.core.data.errors import InputError

_COMMENT = re.compile(r"!.*|^[ \t]*#.*|\{[^{}]*\}", re.MULTILINE)
_STATEMENT_START = re.compile(r"\b(?:assi|obse)\w*", re.IGNORECASE)
_BRACKET = re.compile(r"[()]")
_FACTOR = re.compile(r"\b(segi|resi|resn|name)\w*[\s,;]+(\"[^\"]*\"|[^\s,;()]+)", re.IGNORECASE)
_CARBON_TERM_SELECTIONS = 5  # selections: C, N, CA, C and N, followed by the shifts of CA and CB
_HINT = "give one atom and its shift, as in `assign (resid 2 and name CA) 55.08`"


def _iter_selections(statement: str) -> Iterator[str]:
    """Yield the text inside each outermost pair of parentheses."""
    depth = start = 0
    for bracket in _BRACKET.finditer(statement):
        if bracket[0] == "(":
            start = start if depth else bracket.end()
            depth += 1
        elif depth:
            depth -= 1
            if not depth:
                yield statement[start : bracket.start()]


def _parse_selection(selection: str) -> dict[str, str]:
    return {keyword.lower(): value.strip('" ') for keyword, value in _FACTOR.findall(selection)}


def _parse_statement(statement: str, line: int) -> list[Row]:
    atoms = list(map(_parse_selection, _iter_selections(statement)))
    values = grid.split_fields(statement.rpartition(")")[2])
    if len(atoms) == 1 and values and {"resi", "name"} <= atoms[0].keys():
        residue, shifts = atoms[0], [(atoms[0]["name"], values[0])]
    elif len(atoms) == _CARBON_TERM_SELECTIONS and len(values) > 1 and "resi" in atoms[2]:
        residue, shifts = atoms[2], [("CA", values[0]), ("CB", values[1])]
    elif len(atoms) in (2, 4, 6):
        message = "these are restraints on distances, angles or couplings, not shifts"
        raise InputError("unknown_format", f"{message}; {_HINT}", line=line)
    else:
        raise InputError("bad_row", f"this statement cannot be read; {_HINT}", line=line)
    chain, name = residue.get("segi") or "A", residue.get("resn", "")
    return [Row(chain, residue["resi"], name, atom, value, line) for atom, value in shifts]


def parse_shift_lists(text: str) -> list[ShiftList]:
    text = _COMMENT.sub(lambda comment: "\n" * comment[0].count("\n"), text)
    preamble, *statements = _STATEMENT_START.split(text)
    line = preamble.count("\n") + 1
    rows: list[Row] = []
    for statement in statements:
        if statement.lstrip(' \t\n,;"').startswith("("):
            rows += _parse_statement(statement, line)
        line += statement.count("\n")
    return [ShiftList(rows)]
