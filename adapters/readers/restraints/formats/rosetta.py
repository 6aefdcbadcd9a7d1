"""Rosetta's constraint files (`.cst`) and couplings (`.rdc`, also in RosettaNMR's form)."""

import math
import re
from itertools import batched
from typing import NamedTuple

from shiftfold.adapters.readers.nomenclature.names import parse_number
from shiftfold.adapters.readers.restraints.rejections import RowError
from shiftfold.adapters.readers.restraints.rows import (
    DECIMALS,
    Category,
    ParsedFile,
    RawAtom,
    Row,
    parse_origin,
    parse_value,
)
from shiftfold.adapters.readers.tabular import grid
from shiftfold.core.data.errors import InputError

_CONSTRAINT_TYPES: dict[str, tuple[Category, int]] = {  # with the number of atoms
    "ATOMPAIR": ("distance", 2),
    "NAMEDATOMPAIR": ("distance", 2),
    "AMBIGUOUSNMRDISTANCE": ("distance", 2),
    "DIHEDRAL": ("dihedral", 4),
}
_BLOCK_OPERATORS = {
    "AMBIGUOUSCONSTRAINT": "or",
    "AMBIGUOUSNMRCONSTRAINT": "or",
    "MULTICONSTRAINT": "and",
    "KOFNCONSTRAINT": "some",
}
_CONSTRAINT = re.compile(rf"(?:{'|'.join(_CONSTRAINT_TYPES)}) \S+ \d+\w? \S+ \d+\w? .*", re.IGNORECASE)
_NUMBER = r"[-+]?[.,]?\d[\d.,eE+-]*"
_ATOM_NAME = r"(?i:\d?[HCN][A-Z]?\d?)"
_COUPLING = re.compile(rf"(\d+) ({_ATOM_NAME}) (\d+) ({_ATOM_NAME}) ({_NUMBER})(?: {_NUMBER})?")
_NMR_ATOM = rf"\( ?(-?\d+) ({_ATOM_NAME}) (\w) ?\)"
_NMR_COUPLING = re.compile(rf"{_NMR_ATOM} ?{_NMR_ATOM} ({_NUMBER}) ({_NUMBER})")
_ANGLE_DECIMALS = 3  # in degrees


class _Block(NamedTuple):
    operator: str
    line: int
    function: list[str]  # replaces the functions of its members


def _split_line(line: str) -> list[str]:
    return grid.split_fields(line.partition("#")[0])


def is_constraint_file(head_lines: list[str]) -> bool:
    return any(_CONSTRAINT.fullmatch(" ".join(_split_line(line))) for line in head_lines)


def is_coupling_file(head_lines: list[str]) -> bool:
    rows = (" ".join(_split_line(line)) for line in head_lines)
    return any(_COUPLING.fullmatch(row) or _NMR_COUPLING.fullmatch(row) for row in rows)


def _parse_function(words: list[str]) -> tuple[float, float, float | None, str]:
    """Return the bounds of the function's flat or low-energy region, its weight and its tag."""
    weight = None
    if words[:1] and words[0].upper() == "SCALARWEIGHTEDFUNC" and len(words) > 2:
        weight, words = parse_value(words[1]), words[2:]
    numbers = [*map(parse_number, words[1:]), None]
    values = [value for value in numbers[: numbers.index(None)] if value is not None]
    tag = " ".join(words[1 + len(values) :])
    match ["".join(words[:1]).upper(), *values]:
        case ["BOUNDED", float(lower), float(upper), _, *_] | ["PERIODICBOUNDED", _, float(lower), float(upper), _, *_]:
            return lower, upper, weight, tag
        case ["OFFSETPERIODICBOUNDED", float(center), _, float(lower), float(upper), _, *_]:
            return center + lower, center + upper, weight, tag
        case (
            ["HARMONIC" | "CIRCULARHARMONIC", float(center), float(width), *_]
            | ["FLAT_HARMONIC", float(center), _, float(width), *_]
            | ["LINEAR_PENALTY", float(center), _, float(width), _, *_]
        ):
            return center - width, center + width, weight, tag
    raise RowError("unsupported" if values else "syntax")


def _parse_constraint(words: list[str], line: int, atom_count: int, block_function: list[str]) -> Row:
    function_start = 1 + 2 * atom_count
    if len(words) <= function_start:
        raise RowError("syntax")
    atoms = tuple(RawAtom("", label, "", name) for name, label in batched(words[1:function_start], 2, strict=True))
    try:
        lower, upper, weight, tag = _parse_function(block_function or words[function_start:])
    except RowError as error:
        return Row(line, line, atoms, rejection=error.reason)
    if atom_count == 2:
        return Row(
            line, line, atoms, round(lower, DECIMALS), round(upper, DECIMALS), weight=weight, origin=parse_origin(tag)
        )
    lower, upper = (round(math.degrees(bound), _ANGLE_DECIMALS) for bound in (lower, upper))
    return Row(line, line, atoms, lower, upper, weight=weight)


def _apply_blocks(row: Row, blocks: list[_Block]) -> Row:
    """Return the row as an alternative of its enclosing block, and as part of a combination within that."""
    match [block.operator for block in blocks[:3]]:
        case [] | ["and"]:
            return row
        case ["or"] | ["or", "or"]:
            return row._replace(key=blocks[0].line)
        case ["or", "and"]:
            return row._replace(key=blocks[0].line, combination_id=str(blocks[1].line))
    return row._replace(rejection="unsupported")


def parse_constraints(text: str, list_name: str) -> ParsedFile:
    parsed = ParsedFile(has_pose_numbering=True)
    blocks: list[_Block] = []  # those that are open
    for line_number, line in grid.list_nonblank_lines(text):
        words = _split_line(line)
        keyword = words[0].upper() if words else ""
        if keyword in _BLOCK_OPERATORS:
            function = words[1:] if keyword == "AMBIGUOUSNMRCONSTRAINT" else []
            blocks.append(_Block(_BLOCK_OPERATORS[keyword], line_number, function))
        elif keyword.startswith("END"):
            del blocks[-1:]
        elif keyword in _CONSTRAINT_TYPES:
            category, atom_count = _CONSTRAINT_TYPES[keyword]
            try:
                row = _parse_constraint(words, line_number, atom_count, blocks[-1].function if blocks else [])
            except RowError as error:
                row = Row(line_number, line_number, (), rejection=error.reason)
            parsed.add_rows(category, list_name, _apply_blocks(row, blocks))
        elif words and blocks:  # the block's other alternatives must not be used without this one
            parsed.add_rows(
                "distance", list_name, _apply_blocks(Row(line_number, line_number, (), rejection="unsupported"), blocks)
            )
        elif words and (parsed.lists or keyword.endswith("CONSTRAINT") or keyword == "ANGLE"):  # not a title
            parsed.reject_line("unsupported", line_number)
    if blocks:
        raise InputError("truncated", "a block of constraints has no END; add that line", line=blocks[0].line)
    return parsed


def parse_couplings(text: str, list_name: str) -> ParsedFile:
    """RosettaNMR's rows have chains and the PDB file's residue numbers; the classic rows count from 1."""
    parsed = ParsedFile()
    for line_number, line in grid.list_nonblank_lines(text):
        data = " ".join(_split_line(line))
        if match := _COUPLING.fullmatch(data):
            parsed.has_pose_numbering = True
            atoms = RawAtom("", match[1], "", match[2]), RawAtom("", match[3], "", match[4])
            parsed.add_rows("rdc", list_name, Row(line_number, line_number, atoms, target=parse_value(match[5])))
        elif match := _NMR_COUPLING.fullmatch(data):
            atoms = RawAtom(match[3], match[1], "", match[2]), RawAtom(match[6], match[4], "", match[5])
            value, error = parse_value(match[7]), parse_value(match[8])
            parsed.add_rows("rdc", list_name, Row(line_number, line_number, atoms, target=value, error=error))
        elif data and (parsed.lists or data[0].isdigit()):  # not a title
            parsed.reject_line("syntax", line_number)
    return parsed
