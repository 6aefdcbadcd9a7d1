"""Tokenisation of text into lines of cells, with any delimiter."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from shiftfold.core.data.errors import InputError

_DECIMAL_COMMA = r"(?<![^\s;|\"])[-+]?\d+,\d+(?:[eE][-+]\d+)?(?![^\s;|\"])"
FIELD = re.compile(rf"{_DECIMAL_COMMA}|[^\s,;|\"]+")
_SEPARATOR = re.compile(r"[,;|\"]")
_NOT_SEPARATING = re.compile(rf'"[^"]*"|{_DECIMAL_COMMA}')
_DIGIT = re.compile(r"\d")
_UNIT_OR_QUOTE = re.compile(r"[(\[]ppm[)\]]|/ ?ppm\b|\"", re.IGNORECASE)
_DELIMITERS = "\t;|,"
_BLANK = " \t,;|"
_HEAD_LINES, _SAMPLE_LINES = 5000, 100
_MAX_CELL_LINES = 20


class Line(NamedTuple):
    number: int
    cells: list[str]
    text: str = ""  # kept where white space separates the cells, so that blank cells can be found by position


def list_nonblank_lines(text: str) -> list[tuple[int, str]]:
    """Return the lines that hold more than separators, each with its number."""
    return [(number, line) for number, line in enumerate(text.split("\n"), 1) if line.strip(_BLANK)]


def split_fields(text: str) -> list[str]:
    """Return the non-empty fields of `text`, split at any separator."""
    return FIELD.findall(text) if _SEPARATOR.search(text) else text.split()


def _compute_majority_count(counts: Sequence[int]) -> int:
    """Return the largest count that over half of the counts reach."""
    return sorted(counts)[(len(counts) - 1) // 2] if counts else 0


def _detect_delimiter(lines: Sequence[tuple[int, str]]) -> tuple[str, int]:
    """Return the delimiter that most rows contain most often, and its count. Two tabs are always enough."""
    rows = [line for _, line in lines[:_HEAD_LINES] if _DIGIT.search(line) and not line.startswith("#")]
    stride = len(rows) // _SAMPLE_LINES + 1
    rows = [_NOT_SEPARATING.sub("", row.strip(" ")) for row in rows[::stride]]
    majority_counts = {
        delimiter: _compute_majority_count([row.count(delimiter) for row in rows]) for delimiter in _DELIMITERS
    }
    delimiter = "\t" if majority_counts["\t"] > 1 else max(majority_counts, key=majority_counts.__getitem__)
    return (delimiter, majority_counts[delimiter]) if majority_counts[delimiter] else ("", 0)


def _parse_csv_record(record: str, delimiter: str, line: int) -> list[str]:
    try:
        return next(csv.reader([record], delimiter=delimiter, skipinitialspace=True))
    except csv.Error as error:
        raise InputError("bad_row", f"{error}; look for a misplaced quotation mark", line=line) from None


def _read_quoted_record(
    lines: Sequence[tuple[int, str]], start: int, delimiter: str, delimiter_count: int
) -> tuple[list[str], int]:
    """Return the cells of the quoted record that starts at `lines[start]`, and its line count.

    A quoted cell may contain line ends, but not a whole row's delimiters: its quotation mark is then literal text.
    """
    number, first_line = lines[start]
    record = ""
    for line_count, (_, line) in enumerate(lines[start : start + _MAX_CELL_LINES], 1):
        record = f"{record}\n{line}" if record else line
        if record.count('"') % 2 == 0:
            quoted = record.split('"')[1::2]
            if any("\n" in cell and cell.count(delimiter) >= max(delimiter_count - 1, 1) for cell in quoted):
                break
            return _parse_csv_record(record.replace("\n", " "), delimiter, number), line_count
    return [cell.strip('" ') for cell in first_line.split(delimiter)], 1


def _split_at_delimiter(lines: Sequence[tuple[int, str]], delimiter: str, delimiter_count: int) -> Iterator[Line]:
    index = 0
    while index < len(lines):
        number, line = lines[index]
        cells, line_count = (
            _read_quoted_record(lines, index, delimiter, delimiter_count) if '"' in line else (line.split(delimiter), 1)
        )
        index += line_count
        cells = list(map(str.strip, cells))
        if any(cells):
            yield Line(number, cells)


def _split_at_whitespace(lines: Sequence[tuple[int, str]]) -> Iterator[Line]:
    for number, line in lines:
        text = _UNIT_OR_QUOTE.sub(lambda match: " " * len(match[0]), line).expandtabs()
        if cells := text.split():
            yield Line(number, cells, text)


def iter_tokenisations(text: str) -> Iterator[list[Line]]:
    """Yield the non-blank lines split at the delimiter, if there is one, and then split at white space."""
    lines = list_nonblank_lines(text)
    delimiter, delimiter_count = _detect_delimiter(lines)
    if delimiter:
        yield list(_split_at_delimiter(lines, delimiter, delimiter_count))
    yield list(_split_at_whitespace(lines))


def transpose_lines(lines: Sequence[Line]) -> list[Line]:
    width = max(len(line.cells) for line in lines)
    return [Line(0, [line.cells[i] if i < len(line.cells) else "" for line in lines]) for i in range(width)]


def get_modal_width(lines: Sequence[Line]) -> int:
    return Counter(len(line.cells) for line in lines).most_common(1)[0][0]
