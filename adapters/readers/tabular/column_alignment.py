"""Alignment of rows to a header, with exactly one cell in each column."""

import re
from collections import Counter
from collections.abc import Sequence

from shiftfold.adapters.readers.limits import check_cells
from shiftfold.adapters.readers.nomenclature.atoms import parse_backbone_atom
from shiftfold.adapters.readers.nomenclature.names import parse_number
from shiftfold.adapters.readers.tabular.columns import Column
from shiftfold.adapters.readers.tabular.grid import Line, get_modal_width
from shiftfold.core.data.errors import InputError

_WORD = re.compile(r"\S+")
_PHRASE = re.compile(
    r"\S+(?: (?:number|no|num|#|name|type|id|code|acid|shift|alpha|beta|[\u03b1\u03b2']|f\d|\(i-1\)|\(hz\))(?!\S))*",
    re.IGNORECASE,
)
_AXIS = re.compile(r"(?:Line Width|Fit Method|Vol\. Method|\S+)(?: F\d)?(?: \(Hz\))?")  # in CcpNmr's peak tables
# Ways to split a header line: words, words after a comment's mark, at runs of spaces, known phrases, axes.
_HEADER_TOKEN_PATTERNS = (_WORD, re.compile(r"(?!#\s)\S+"), re.compile(r"\S+(?: \S+)*"), _PHRASE, _AXIS)
_SYSTEM_LABEL = re.compile(r"[A-Za-z_]\d")


def _make_ragged_row_error(line: Line, width: int) -> InputError:
    message = f"this row has {len(line.cells)} fields under {width} headings"
    return InputError("bad_row", f"{message}; give one for each, with '-' for a missing shift", line=line.number)


def _count_matching_columns(headers: Sequence[str], body: Sequence[Line]) -> int:
    """Return the number of columns whose values match their header."""
    columns = zip(headers, zip(*(line.cells for line in body), strict=False), strict=False)
    return sum(Column(title, "", list(cells)).matches_header() for title, cells in columns)


def _add_index_header(headers: list[str], body: Sequence[Line]) -> list[str]:
    """Add an empty header for an unnamed first column, as MARS and R write, or for an unnamed last one."""
    if parse_backbone_atom(headers[0]) and all(_SYSTEM_LABEL.search(line.cells[0]) for line in body):
        return ["", *headers]
    longer_rows = [line for line in body if len(line.cells) == len(headers) + 1]
    if len(longer_rows) <= len(body) / 2:
        return headers
    unshifted_score, shifted_score = (
        _count_matching_columns(headers, longer_rows),
        _count_matching_columns(["", *headers], longer_rows),
    )
    if shifted_score > unshifted_score:
        return ["", *headers]
    return [*headers, ""] if unshifted_score > shifted_score and len(longer_rows) == len(body) else headers


def _split_by_position(line: Line, extents: Sequence[tuple[int, int]]) -> list[str]:
    cells = [""] * len(extents)
    for word in _WORD.finditer(line.text):
        column_indices = [i for i, (start, stop) in enumerate(extents) if word.start() < stop and start < word.end()]
        if len(column_indices) == 1 and not cells[column_indices[0]]:
            cells[column_indices[0]] = word[0]
        elif parse_number(word[0]) is not None:
            raise _make_ragged_row_error(line, len(extents))
    return cells


def align_fixed_width_rows(
    body: Sequence[Line], width: int, header_spans: list[tuple[int, int]] | None = None
) -> Sequence[Line]:
    """Return fixed-width rows with a blank cell wherever a short row has no text in a column's extent."""
    if not any(line.text and len(line.cells) < width for line in body):
        return body
    spans = [[word.span() for word in _WORD.finditer(line.text)] for line in body if len(line.cells) == width]
    if header_spans:
        spans.append(header_spans)
    extents = [(min(column)[0], max(stop for _, stop in column)) for column in zip(*spans, strict=True)]
    return [
        line._replace(cells=_split_by_position(line, extents)) if len(line.cells) < width else line for line in body
    ]


def _split_spaced_header(header: Line, body: Sequence[Line]) -> tuple[list[str], Sequence[Line]]:
    """Split headers that may contain spaces, with the pattern that gives as many as most rows have cells."""
    widths = Counter(len(line.cells) for line in body)
    modal_width = get_modal_width(body)
    tokenisations = [list(pattern.finditer(header.text)) for pattern in _HEADER_TOKEN_PATTERNS]
    words = max(tokenisations, key=lambda words: widths[len(words)] if len(words) >= modal_width else 0)
    headers = _add_index_header([word[0] for word in words], body)
    header_spans = [word.span() for word in words] if len(words) == len(headers) else None
    return headers, align_fixed_width_rows(body, len(headers), header_spans)


def _pad_row(line: Line, headers: Sequence[str]) -> Line:
    width, cells = len(headers), line.cells
    if any(parse_number(cell) is not None for cell in cells[width:]):
        cells = [cell for cell in cells if cell]  # columns lined up with runs of tabs
        if len(cells) != width or not all(headers):
            raise _make_ragged_row_error(line, width)
    return Line(line.number, cells[:width] + [""] * (width - len(cells)))


def align_columns(header: Line, body: Sequence[Line]) -> tuple[list[str], list[Line]]:
    """Return the headers, and the rows with exactly one cell for each."""
    check_cells(len(header.cells) * len(body))
    if header.text:
        headers, body = _split_spaced_header(header, body)
    else:
        headers = _add_index_header(header.cells, body)
    return headers, [line if len(line.cells) == len(headers) else _pad_row(line, headers) for line in body]
