"""Peak tables with one label for each peak: those of Sparky and POKY, TopSpin and CARA, and their spreadsheet forms."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from shiftfold.adapters.readers.nomenclature.labels import split_peak
from shiftfold.adapters.readers.nomenclature.names import count_decimals, is_placeholder, parse_number
from shiftfold.adapters.readers.nomenclature.ranges import is_plausible_shift
from shiftfold.adapters.readers.peaks.assignments import (
    MAX_DIMENSIONS,
    Peak,
    build_shift_list,
    make_short_row_error,
    parse_label,
)
from shiftfold.adapters.readers.rows import ShiftList
from shiftfold.adapters.readers.tabular import grid
from shiftfold.adapters.readers.tabular.cells import parse_cell
from shiftfold.adapters.readers.tabular.columns import DECIMAL
from shiftfold.adapters.readers.tabular.grid import Line
from shiftfold.adapters.readers.tabular.intensities import get_quantity, select_intensity
from shiftfold.core.data.errors import InputError

_AXIS = re.compile(r"(?<![a-z])[w\u03c9f]([1-9])(?!\d)", re.IGNORECASE)  # Sparky's w1, TopSpin's F1
_NOT_POSITION = re.compile(r"hz|dev|width|\blw|err|\bsd\b|index|points|\bpts|diff|assign|\u0394", re.IGNORECASE)
_AXIS_DECORATION = re.compile(r"ppm|\b(?:1H|13C|15N|[HCNv\u03bd]|\d)\b|[\W_]", re.IGNORECASE)
_LABEL_TITLE = re.compile(r"assign|annotation|label", re.IGNORECASE)
_LABEL_PART_TITLE = re.compile(r"(?:peak ?)?name|res|aa\b|group|type|n(?:o|r|um|umber)\b|atom|spin", re.IGNORECASE)
_NOTE_TITLE = re.compile(r"note|comment|remark", re.IGNORECASE)
# One title of a header separated by spaces: "Data Height", "Dev w1" and "lw1 (hz)" are one column each.
_SPACED_TITLE = re.compile(
    r"(?!#\s)(?:(?:data|fit|peak) (?=height|name|rms)|dev (?=w\d))?"
    r"[^\s,;|\"]+(?: [\[(][^\])]*[\])]| %)?",
    re.IGNORECASE,
)
_INTEGRATION_METHOD = re.compile(r"(?<=e[-+]\d\d) +(?:ga|lo|bx|el|ma)(?!\S)", re.IGNORECASE)  # Sparky's 2.5e+05 ga
_COMPLETE_LABEL = re.compile(r"(?=.*[A-Za-z]).*\d|.*\?")
_PEAK_NUMBER = re.compile(r"\d+(?:[.,]0)?")
_WORD = re.compile(r"\S+")
_SAMPLE_LINES = 200
_MAX_COLUMNS = 500
_MIN_PLAUSIBLE_FRACTION = 0.25  # of the values in a list without position headers


class _ListColumns(NamedTuple):
    """The column indices of one of the lists that a table holds side by side."""

    name: str
    labels: list[int]
    positions: list[int]
    intensities: list[int]


class _AlignedRow(NamedTuple):
    cells: list[str]
    is_incomplete: bool = False  # a field is missing, and the first numbers are assumed to be the positions


@dataclass(frozen=True)
class _Header:
    titles: list[str]
    lists: list[_ListColumns]
    spans: list[tuple[int, int]]  # of the titles in their line; empty if a delimiter separates them

    @cached_property
    def position_indices(self) -> list[int]:
        return [index for columns in self.lists for index in columns.positions]

    def get_precision(self, cells: Sequence[str]) -> tuple[int, ...]:
        return _get_precision(cells[index] for index in self.position_indices)

    def has_positions(self, cells: Sequence[str]) -> bool:
        return all(_is_value(cells[index]) for index in self.position_indices)


def _is_value(cell: str) -> bool:
    return parse_number(cell) is not None or is_placeholder(cell)


def _get_precision(positions: Iterable[str]) -> tuple[int, ...]:
    """A number from another column shows by its decimals, which differ from those of the complete rows' positions."""
    return tuple(map(count_decimals, positions))


def _select_occurrence(groups: Sequence[Sequence[int]], occurrence: int) -> list[int]:
    return [indices[occurrence] for indices in groups if occurrence < len(indices)]


def _find_list_columns(
    titles: Sequence[str], axes: Sequence[Sequence[int]], names: Sequence[str]
) -> list[_ListColumns]:
    """Return a list for each repetition of the position columns, whose indices are in `axes`."""
    list_count = min(map(len, axes))
    first_position = min(indices[0] for indices in axes)
    labels = [[index] for index, title in enumerate(titles) if _LABEL_TITLE.search(title)]
    if not labels:
        leading = [index for index in range(first_position) if not get_quantity(titles[index])]
        parts = [index for index in leading if _LABEL_PART_TITLE.match(titles[index])] or leading[-1:]
        repetitions = [[index for index, title in enumerate(titles) if title == titles[part]] for part in parts]
        labels = list(map(list, zip(*repetitions, strict=False))) or [[]]
    quantities: defaultdict[str, list[int]] = defaultdict(list)
    for index, title in enumerate(titles):
        if quantity := get_quantity(title):
            quantities[quantity].append(index)
    # With several lists, a quantity that only some have cannot be attributed.
    intensities = [indices for indices in quantities.values() if len(indices) >= list_count]
    lists = []
    for occurrence in range(list_count):
        positions = _select_occurrence(axes, occurrence)
        qualifier = " ".join(_AXIS_DECORATION.sub(" ", _AXIS.sub(" ", titles[positions[0]])).split())
        name = qualifier or (names[occurrence] if len(names) == list_count else "")
        label = labels[occurrence if len(labels) >= list_count else 0]
        lists.append(
            _ListColumns(name if list_count > 1 else "", label, positions, _select_occurrence(intensities, occurrence))
        )
    return lists


def _find_axes(titles: Sequence[str]) -> list[list[int]]:
    """Return the indices of each axis's position columns, by axis number; empty without axes 1 and 2."""
    indices: defaultdict[int, list[int]] = defaultdict(list)
    for index, title in enumerate(titles):
        numbers = _AXIS.findall(title)
        if len(numbers) == 1 and not _NOT_POSITION.search(title):
            indices[int(numbers[0])].append(index)
    return [indices[number] for number in sorted(indices)] if {1, 2} <= indices.keys() else []


def _split_titles(line: Line, text: str) -> tuple[list[str], list[tuple[int, int]]]:
    if not line.text and len(line.cells) - line.cells.count("") > 1:
        return line.cells, []
    matches = list(_SPACED_TITLE.finditer(text.expandtabs()))
    return [match[0] for match in matches], [match.span() for match in matches]


def _parse_header(line: Line, text: str, previous_cells: Sequence[str]) -> _Header | None:
    if not _AXIS.search(text) or any(parse_number(cell) is not None for cell in line.cells):
        return None
    titles, spans = _split_titles(line, text)
    if len(titles) > _MAX_COLUMNS or not (axes := _find_axes(titles)):
        return None
    if min(indices[0] for indices in axes) == 0 and not any(map(_LABEL_TITLE.search, titles)):
        titles, spans = ["Assignment", *titles], [(0, 0), *spans] if spans else []  # the labels have no title
        axes = _find_axes(titles)
    return _Header(titles, _find_list_columns(titles, axes, list(filter(None, previous_cells))), spans)


def _count_label_fields(fields: Sequence[str]) -> int:
    """A label ends before the first decimal number, or before an integer once it has both a name and a number."""
    is_complete = False
    for index, field in enumerate(fields):
        if parse_number(field) is not None and (is_complete or DECIMAL.search(field)):
            return index
        is_complete = is_complete or bool(_COMPLETE_LABEL.match("".join(fields[max(index - 2, 0) : index + 1])))
    return min(len(fields), 1) if fields[1:] and all(map(str.isdigit, fields)) else len(fields)


def _align_delimited_cells(cells: list[str], header: _Header) -> list[str] | None:
    width = len(header.titles)
    named = [index for index, title in enumerate(header.titles) if title]
    filled = list(filter(None, cells))
    is_misaligned = any(
        cell and (index >= width or not header.titles[index]) for index, cell in enumerate(cells[1:], 1)
    )
    if is_misaligned and len(filled) == len(named):  # columns lined up with runs of tabs
        cell_by_index = dict(zip(named, filled, strict=True))
        return [cell_by_index.get(index, "") for index in range(width)]
    if len(cells) <= max(header.lists[0].positions):
        return None
    aligned = cells[:width] + [""] * (width - len(cells))
    if header.lists[0].labels == [named[-1]]:
        aligned[named[-1]] = " ".join(filter(None, cells[named[-1] :]))
    return aligned


def _align_by_span(text: str, header: _Header) -> list[str] | None:
    """Return the cells of a fixed-width row, in which each word starts or ends with its title."""
    if "  " not in text.expandtabs():
        return None
    cells = [""] * len(header.titles)
    for word in _WORD.finditer(text.expandtabs()):
        spans = enumerate(header.spans)
        index = next((index for index, span in spans if word.start() == span[0] or word.end() == span[1]), None)
        if index is not None and not cells[index]:
            cells[index] = word[0]
        elif parse_number(word[0]) is not None or not any(cells):
            return None
    return cells


def _align_fields(text: str, header: _Header) -> _AlignedRow | None:
    """Return the cells of a row that shows no blank ones; None for a line without positions, such as a footnote."""
    text = _INTEGRATION_METHOD.sub(lambda match: " " * len(match[0]), text)
    fields, width, columns = grid.split_fields(text), len(header.titles), header.lists[0]
    label_start, label_stop = (columns.labels[0], columns.labels[-1] + 1) if columns.labels else (0, 0)
    if label_start > min(columns.positions):
        label_length = max(len(fields) - width + 1, 0)
        cells = [*fields[:label_start], " ".join(fields[label_start:][:label_length])]
        cells += fields[label_start + label_length :]
    else:
        label_length = _count_label_fields(fields)
        if len(fields) == width and label_length <= label_stop:
            cells = fields
        else:
            cells = [" ".join(fields[:label_length]) if index == label_start else "" for index in range(label_stop)]
            cells += fields[label_length:]
    missing_titles = header.titles[len(cells) :]
    if all(map(_NOTE_TITLE.match, missing_titles)):
        return _AlignedRow((cells + [""] * len(missing_titles))[:width])
    if (aligned := _align_by_span(text, header)) and any(aligned[index] for index in header.position_indices):
        return _AlignedRow(aligned)

    # Some cell is blank. The first numbers are the positions only if no other column can precede them.
    values = cells[label_stop:][: len(columns.positions)]
    if label_start > min(columns.positions) or not values or parse_number(values[0]) is None:
        return None
    is_preceded = len(header.lists) > 1 or any(index < max(columns.positions) for index in columns.intensities)
    if is_preceded or len(values) < len(columns.positions):
        return None
    value_by_index = dict(enumerate(cells[:label_stop])) | dict(zip(sorted(columns.positions), values, strict=True))
    return _AlignedRow([value_by_index.get(index, "") for index in range(width)], is_incomplete=True)


def _has_residue(label: str) -> bool:
    return any(resonance.label.lstrip("-")[:1].isdigit() for resonance in parse_label(label))


def _is_peak_row(text: str) -> bool:
    """Return whether a line that does not match the header starts like a peak, and not like prose."""
    fields = grid.split_fields(text)
    label_length = _count_label_fields(fields)
    label = " ".join(fields[:label_length])
    return _has_residue(label) and label_length < len(fields)


def _split_row(line: Line, text: str, header: _Header) -> _AlignedRow | None:
    """Return a cell for each title; None for a line that is not a peak."""
    if not header.spans and not line.text and (cells := _align_delimited_cells(line.cells, header)):
        label = " ".join(cells[index] for index in header.lists[0].labels)
        if header.has_positions(cells) or (len(line.cells) == len(cells) and _has_residue(label)):
            return _AlignedRow(cells)
    if (row := _align_fields(text, header)) and header.has_positions(row.cells):
        return row
    if _is_peak_row(text):
        raise make_short_row_error(line.number)
    return None


def _parse_section(header: _Header, rows: Sequence[tuple[Line, str]]) -> list[ShiftList]:
    groups: list[list[Peak]] = [[] for _ in header.lists]
    aligned_rows = [(line, row) for line, text in rows if (row := _split_row(line, text, header))]
    precisions = {header.get_precision(row.cells) for _, row in aligned_rows if not row.is_incomplete}
    for line, (cells, is_incomplete) in aligned_rows:
        if is_incomplete and precisions and header.get_precision(cells) not in precisions:
            raise make_short_row_error(line.number)
        for peaks, columns in zip(groups, header.lists, strict=True):
            label = " ".join(filter(None, (cells[index] for index in columns.labels)))
            positions = [parse_cell("H", cells[index], [])[0][1] for index in columns.positions]
            if any(map(parse_number, positions)) or (any(positions) and _has_residue(label)):
                intensity = select_intensity((header.titles[index], cells[index]) for index in columns.intensities)
                peaks.append(Peak(parse_label(label), positions, line.number, label, intensity))
    named_groups = zip(header.lists, groups, strict=True)
    return [build_shift_list(peaks, columns.name or "default") for columns, peaks in named_groups if peaks]


def _list_lines(text: str) -> list[tuple[Line, str]]:
    """Return each non-blank line's cells and its unsplit text."""
    texts = text.split("\n")
    return [(line, texts[line.number - 1]) for line in next(grid.iter_tokenisations(text))]


def parse_headed_tables(text: str) -> list[ShiftList]:
    """Return the lists below each header such as `Assignment w1 w2`; empty if there is none."""
    sections: list[tuple[_Header, list[tuple[Line, str]]]] = []
    previous_cells: list[str] = []
    for line, line_text in _list_lines(text):
        if header := _parse_header(line, line_text, previous_cells):
            sections.append((header, []))
        elif sections and not line_text.lstrip().startswith("#"):
            sections[-1][1].append((line, line_text))
        previous_cells = [] if line.text or DECIMAL.search(line_text) else line.cells
    return [shift_list for header, rows in sections for shift_list in _parse_section(header, rows)]


def _starts_with_peak_label(text: str) -> bool:
    fields = grid.split_fields(text)
    if not fields or parse_number(fields[0]) is not None:
        return False
    return 1 < len(split_peak(fields[0])) < min(len(fields), MAX_DIMENSIONS + 1)


def _make_no_positions_error() -> InputError:
    message = "this table has peak labels, but its numbers are not shifts in ppm: they may be heights or rates"
    return InputError("peak_list", f"{message}; export the peak list with its positions, w1 and w2")


def _infer_header(lines: Sequence[tuple[Line, str]], first_index: int) -> _Header | None:
    """Return the line above the first peak as a header, if it names intensities. Its other columns are the axes."""
    titles, spans = _split_titles(*lines[first_index - 1]) if first_index else ([], [])
    if len(titles) != len(_split_titles(*lines[first_index])[0]):
        return None
    dimension_count = len(split_peak(grid.split_fields(lines[first_index][1])[0]))
    axes = [[index] for index, title in enumerate(titles) if index and not get_quantity(title)][:dimension_count]
    if not any(map(get_quantity, titles[1:])):
        return None
    if len(axes) < dimension_count:
        raise _make_no_positions_error()
    return _Header(titles, _find_list_columns(titles, axes, []), spans)


def _split_headerless_rows(lines: Sequence[tuple[Line, str]]) -> Iterator[tuple[str, list[str], int]]:
    """Yield each row's label, values and line number. A blank cell in a column that is mostly filled becomes `-`."""
    filled_counts = Counter(
        index for line, _ in lines if not line.text for index, cell in enumerate(line.cells) if cell
    )
    column_count = sum(count > len(lines) / 2 for count in filled_counts.values())
    for line, text in lines:
        if not line.text and len(line.cells) - line.cells.count("") < column_count:
            cells = enumerate(line.cells)
            text = " ".join(cell or ("-" if filled_counts[index] > len(lines) / 2 else "") for index, cell in cells)
        fields = grid.split_fields(text)
        label_length = _count_label_fields(fields)
        if label_length < len(fields):
            label = " ".join(fields[:label_length])
            blank_count = label.split().count("-")
            yield label.rstrip(" -"), ["-"] * blank_count + fields[label_length:], line.number


def _parse_headerless_peaks(lines: Sequence[tuple[Line, str]]) -> list[Peak]:
    rows = list(_split_headerless_rows(lines))
    numbered_count = sum("/" in label and bool(_PEAK_NUMBER.fullmatch(values[0])) for label, values, _ in rows)
    has_peak_numbers = numbered_count > len(rows) / 2  # CARA writes one after each label, such as H/N Q2
    modal_count = Counter(len(values) for _, values, _ in rows).most_common(1)[0][0] if rows else 0
    complete_rows = [values[has_peak_numbers:] for _, values, _ in rows if len(values) >= modal_count]
    precisions = {_get_precision(values[:count]) for values in complete_rows for count in range(MAX_DIMENSIONS + 1)}
    peaks = []
    for label, values, line_number in rows:
        resonances = parse_label(label)
        positions = values[has_peak_numbers:][: len(resonances)]
        is_aligned = _get_precision(positions) in precisions
        if len(positions) == len(resonances) and all(map(_is_value, positions)) and is_aligned:
            peaks.append(Peak(resonances, positions, line_number, label))
        elif len(resonances) > 1:
            raise make_short_row_error(line_number)
    return peaks


def _check_positions(shift_list: ShiftList) -> None:
    """Reject a table of heights or rates, whose rows have the labels of a peak list."""
    is_plausible = [is_plausible_shift(row.atom, parse_number(row.value) or 0.0) for row in shift_list.rows if row.atom]
    if sum(is_plausible) < _MIN_PLAUSIBLE_FRACTION * len(is_plausible):
        raise _make_no_positions_error()


def parse_headerless_table(text: str) -> list[ShiftList]:
    """Return the list if most lines with a decimal number start with a peak label, and no header names the axes."""
    sample = list(filter(DECIMAL.search, text.split("\n", _SAMPLE_LINES)[:_SAMPLE_LINES]))
    if sum(map(_starts_with_peak_label, sample)) <= len(sample) / 2:
        return []
    lines = _list_lines(text)
    first_index = next(
        (index for index, (_, row) in enumerate(lines) if DECIMAL.search(row) and _starts_with_peak_label(row)), 0
    )
    rows = [(line, row) for line, row in lines[first_index:] if not row.lstrip().startswith("#")]
    header = _infer_header(lines, first_index)
    lists = _parse_section(header, rows) if header else [build_shift_list(_parse_headerless_peaks(rows))]
    for shift_list in lists:
        _check_positions(shift_list)
    return lists
