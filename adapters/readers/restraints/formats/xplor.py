"""The `assign` statements of X-PLOR, Xplor-NIH, CNS and ARIA: distances, dihedrals, and SANI and TENSO couplings."""

import re
from collections.abc import Iterator
from itertools import product

from shiftfold.adapters.readers.nomenclature.names import parse_number
from shiftfold.adapters.readers.restraints.formats.xplor_selections import MAX_ALTERNATIVE_COUNT, parse_selection
from shiftfold.adapters.readers.restraints.offsets import parse_residue_number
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
from shiftfold.core.data.errors import InputError
from shiftfold.core.data.restraints import DistanceOrigin

_ASSIGN = re.compile(r"\bassi(?:gn?)?\s*(?:\{[^{}]{0,200}\}\s*|!.{0,200}\n\s*)?\(", re.IGNORECASE)
_COMMENT_MARK = re.compile(r"[{}]|!.*|^[ \t]*(?:#|remark).*", re.IGNORECASE | re.MULTILINE)
_LINE_COMMENT = re.compile(r"!.*|^[ \t]*(?:#|remark).*", re.IGNORECASE | re.MULTILINE)
_BRACE = re.compile(r"[{}]")
_STATEMENT_START = re.compile(
    r"\bassi(?:gn?)?\b|\bclass(?:ification)?[ \t=]+(?P<class_name>\w+)"
    r"|^[ \t]*(?P<unknown_keyword>(?!assi|(?:or|and|not)\b)[^\s\d()+.-][^\s()]{0,30})(?=[ \t]*\([ \t(]*(?:resi|segi))",
    re.IGNORECASE | re.MULTILINE,
)
_PARENTHESIS = re.compile(r"[()]")
_WEIGHT = re.compile(r"\bweig\w*[\s=]+(\S+)", re.IGNORECASE)
_AXIS_SELECTION_COUNT = 4


def is_xplor(head: str) -> bool:
    return bool(_ASSIGN.search(head))


def _strip_comments(text: str) -> str:
    """Remove `!` comments and nested `{}` comments, keeping the line ends."""
    if "{" not in text:
        return _LINE_COMMENT.sub("", text)
    pieces, position = [], 0
    while mark := _COMMENT_MARK.search(text, position):
        pieces.append(text[position : mark.start()])
        position, depth = mark.end(), int(mark[0] == "{")
        while depth:
            if not (brace := _BRACE.search(text, position)):
                line = text.count("\n", 0, mark.start()) + 1
                raise InputError("truncated", "a comment that opens with { is never closed; add the }", line=line)
            position, depth = brace.end(), depth + (1 if brace[0] == "{" else -1)
        pieces.append(" " + "\n" * text.count("\n", mark.start(), position))
    return "".join([*pieces, text[position:]])


def _split_selections(statement: str) -> Iterator[tuple[str, str]]:
    """Yield each top-level selection, with the text between it and the next."""
    spans, depth, start = [], 0, 0
    for parenthesis in _PARENTHESIS.finditer(statement):
        if parenthesis[0] == "(":
            start, depth = start if depth else parenthesis.end(), depth + 1
        elif (depth := depth - 1) == 0:
            spans.append((start, parenthesis.start()))
    if depth or not spans:
        raise RowError("syntax")
    for (start, stop), (next_start, _) in zip(spans, [*spans[1:], (len(statement) + 1, 0)], strict=True):
        yield statement[start:stop], statement[stop + 1 : next_start - 1]


def _could_be_coupled(first: RawAtom, second: RawAtom) -> bool:
    """Whether two atoms with a value and an error are an RDC, and not a PRE rate or a distance that lacks a bound."""
    first_number, second_number = parse_residue_number(first.label), parse_residue_number(second.label)
    if first_number is None or second_number is None or abs(first_number - second_number) > 1:
        return False
    return any(atom.atom_name.upper() in ("N", "C", "CA") for atom in (first, second))


def _parse_leading_numbers(words: list[str]) -> Iterator[float]:
    for word in words:
        if (value := parse_number(word)) is None:
            return
        yield value


def _parse_statement(
    statement: str, line: int, key: int, origin: DistanceOrigin | None
) -> tuple[Category, str, list[Row]]:
    """Return the statement's category, the residue of its tensor axes if it has any, and its rows."""
    selections: list[tuple[RawAtom, ...]] = []
    values: list[float] = []
    first_count, weight = 0, None
    for selection, trailer in _split_selections(statement):
        words = trailer.split()
        selections.append(parse_selection(selection))
        if words and not first_count:
            first_count = len(selections)
            values = list(_parse_leading_numbers(words))
            weight = parse_value(match[1]) if (match := _WEIGHT.search(trailer)) else None
        if words and words[-1].lower() != "or":
            break
    if not values or len(selections) % first_count:
        raise RowError("syntax")

    if first_count == 2 and len(values) >= 3:
        target, minus, plus = values[:3]
        lower, upper = round(target - minus, DECIMALS), round(target + plus, DECIMALS)
        pairs = list(zip(selections[::2], selections[1::2], strict=True))
        if any(len(first) * len(second) > MAX_ALTERNATIVE_COUNT for first, second in pairs):
            raise RowError("unsupported")
        row = Row(line, key, (), lower, upper, target, weight=weight, origin=origin)
        return "distance", "", [row._replace(atoms=atoms) for pair in pairs for atoms in product(*pair)]
    if len(selections) > first_count or any(len(selection) > 1 for selection in selections):
        raise RowError("unsupported")
    atoms = tuple(selection[0] for selection in selections)
    if first_count == 4 and len(values) >= 3:
        return "dihedral", "", [Row(line, key, atoms, target=values[1], error=values[2], weight=values[0])]
    is_sani = first_count == _AXIS_SELECTION_COUNT + 2
    if is_sani or (first_count == 2 and _could_be_coupled(*atoms)):
        row = Row(line, key, atoms[-2:], target=values[0], error=max(values[1:3], default=None))
        return "rdc", atoms[0].label if is_sani else "", [row]
    raise RowError("unsupported")


def parse_text(text: str, list_name: str) -> ParsedFile:
    """Each `class` starts a list, and each residue of tensor axes after the first starts a medium."""
    text = _strip_comments(text)
    parsed = ParsedFile(nomenclature="xplor")
    first_axes: dict[str, str] = {}  # by list
    origin: DistanceOrigin | None = None
    starts = list(_STATEMENT_START.finditer(text))
    line, position = 1, 0
    for start, stop in zip(starts, [*(next_start.start() for next_start in starts[1:]), len(text)], strict=False):
        line, position = line + text.count("\n", position, start.start()), start.start()
        if start["class_name"]:
            list_name, origin = start["class_name"], parse_origin(start["class_name"])
            continue
        if start["unknown_keyword"]:
            parsed.reject_line("syntax", line)
            continue
        try:
            category, axes, rows = _parse_statement(text[start.end() : stop], line, position, origin)
        except RowError as error:
            parsed.reject_line(error.reason, line)
            continue
        is_other_medium = axes and first_axes.setdefault(list_name, axes) != axes
        parsed.add_rows(category, f"{list_name}_{axes}" if is_other_medium else list_name, *rows)
    return parsed
