"""Location of the tables with headers in a text: stacked, side by side, or transposed."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, pairwise

from shiftfold.adapters.readers.assembly.skipped_values import SkippedValueCounts
from shiftfold.adapters.readers.nomenclature.atoms import parse_backbone_atom
from shiftfold.adapters.readers.nomenclature.labels import split_residue_label, split_resonance
from shiftfold.adapters.readers.nomenclature.names import get_residue_letter, parse_number
from shiftfold.adapters.readers.nomenclature.ranges import parse_shifts
from shiftfold.adapters.readers.rows import Row, ShiftList
from shiftfold.adapters.readers.tabular import grid, layouts
from shiftfold.adapters.readers.tabular.column_alignment import align_columns
from shiftfold.adapters.readers.tabular.columns import DECIMAL, Column
from shiftfold.adapters.readers.tabular.grid import Line
from shiftfold.adapters.readers.tabular.headers import parse_header

_PROSE = re.compile(r"\b(and|of|the|for|with|were|table)\b", re.IGNORECASE)
_SUMMARY = re.compile(r"(total|sum|mean|average|median|count|minimum|maximum)s?\W*", re.IGNORECASE)
_COMMENT = re.compile(r"#(?!\d+$)")
_ONLY_RESIDUE_LETTERS = frozenset("ADEFGIKLMPQRSTVWY")  # those that are no nucleus
_MAX_COLUMNS = 500
_MAX_TRANSPOSED_ROWS = 30  # of a table with its headers in the first column
_MAX_NAME_LENGTH = 3  # letters; a longer word is prose
_SHIFT_ROLES = ("nucleus", "value")


def _has_number(cells: Sequence[str]) -> bool:
    for cell in reversed(cells):  # noqa: SIM110 (this runs for every line, and a generator takes three times as long)
        if parse_number(cell) is not None:
            return True
    return False


def _is_header(line: Line, *, is_first: bool) -> bool:
    """Return whether `line` is a header. Unless `is_first`, a header of other columns also ends the previous table."""
    if len(line.cells) > _MAX_COLUMNS or _has_number(line.cells) or _PROSE.search(line.text):
        return False
    if sum(cell in _ONLY_RESIDUE_LETTERS for cell in line.cells) > 2:  # a sequence
        return False
    headers = [parse_header(cell) for cell in line.cells if cell]
    roles = Counter(header.role for header in headers)
    nuclei = len({header.atom for header in headers if header.role == "nucleus"})
    has_labels = any(roles[role] for role in ("residue", "counter", "peak"))
    if not is_first and roles["residue"] and roles["counter"]:
        return True
    if roles["value"] and (roles["atom"] or (is_first and roles["residue"])):
        return True
    min_nucleus_count = 1 if has_labels else 2 if is_first else 3
    return nuclei >= min_nucleus_count


def _is_data(line: Line) -> bool:
    """Return whether `line` is a data row, and not a rule, a comment, units, totals or a footnote."""
    cells = line.cells
    if cells[0].isdecimal() and not line.text:
        return True
    if _COMMENT.match(cells[0]) or _SUMMARY.fullmatch(next(filter(None, cells), "")):
        return False
    if line.text and sum(word.isalpha() and len(word) > _MAX_NAME_LENGTH for word in cells) > len(cells) / 3:
        return any(map(parse_number, cells[2:]))
    return _has_number(cells) or any(map(_is_residue_label, cells))


def _is_residue_label(cell: str) -> bool:
    return bool(
        split_residue_label(cell)
        or split_resonance(cell)
        or (0 < len(cell) <= _MAX_NAME_LENGTH and get_residue_letter(cell))
    )


def _split_adjacent_tables(columns: list[Column]) -> list[list[Column]]:
    """Split side-by-side tables where the first header repeats between shift columns."""
    first_title = next((column.title for column in columns if column.title), "")
    last_shift_index = max((i for i, column in enumerate(columns) if column.role in _SHIFT_ROLES), default=0)
    boundaries, after_shifts = [0], False
    for index, column in enumerate(columns[:last_shift_index]):
        if after_shifts and column.title == first_title:
            boundaries.append(index)
            after_shifts = False
        if column.role in _SHIFT_ROLES:
            after_shifts = True
    return [columns[start:stop] for start, stop in pairwise([*boundaries, len(columns)])]


def _build_columns(titles: Sequence[str], upper_cells: Sequence[str], body: Sequence[Line]) -> list[Column]:
    """Return the columns. `upper_cells` is the line above the header, filled to the right as merged cells are."""
    upper_headers: Iterator[str] = accumulate([*upper_cells, *[""] * len(titles)], lambda left, cell: cell or left)
    cells = zip(*(line.cells for line in body), strict=True)
    columns = zip(titles, upper_headers, cells, strict=False)
    return [
        Column(title, text, list(column_cells)) for title, text, column_cells in columns if title or any(column_cells)
    ]


def _iter_tables(lines: Sequence[Line], skipped_values: SkippedValueCounts) -> Iterator[ShiftList]:
    starts: list[int] = []
    for index, line in enumerate(lines):
        if _is_header(line, is_first=not starts):
            starts.append(index)
    for start, stop in pairwise([*starts, len(lines)]):
        header = lines[start]
        body: list[Line] = []
        other_lines: list[Line] = []
        for line in lines[start + 1 : stop]:
            (body if _is_data(line) else other_lines).append(line)
        table_lists: list[ShiftList] = []
        if body:
            titles, rows = align_columns(header, body)
            has_title = start > 0 and not header.text and not _is_data(lines[start - 1])
            columns = _build_columns(titles, lines[start - 1].cells if has_title else [], rows)
            numbers = [line.number for line in rows]
            table_lists = [
                shift_list
                for panel in _split_adjacent_tables(columns)
                if panel
                for shift_list in layouts.build_shift_lists(panel, numbers)
            ]
        yield from table_lists
        for line in other_lines if table_lists else body + other_lines:
            count = len(parse_shifts([cell for cell in line.cells if DECIMAL.search(cell)]))
            skipped_values.record_values("unread_line", count, next(filter(None, line.cells), ""), line.number)


def _collect_atom_keys(rows: Sequence[Row]) -> set[tuple[str, str, object]]:
    return {(row.chain, row.label, parse_backbone_atom(row.atom) or row.atom) for row in rows if row.label}


def _merge_continued_tables(tables: Sequence[ShiftList]) -> list[ShiftList]:
    """Merge each table into the previous one if it repeats none of its shifts, as on a new page."""
    if len(tables) < 2:
        return list(tables)
    groups: list[list[ShiftList]] = []
    seen_atoms: set[tuple[str, str, object]] = set()
    for table in tables:
        atoms = _collect_atom_keys(table.rows)
        if groups and table.name in ("", groups[-1][0].name) and seen_atoms.isdisjoint(atoms):
            groups[-1].append(table)
            seen_atoms |= atoms
        else:
            groups.append([table])
            seen_atoms = atoms
    return [
        replace(
            group[0],
            rows=[row for table in group for row in table.rows],
            notes=tuple(dict.fromkeys(note for table in group for note in table.notes)),
        )
        for group in groups
    ]


def find_shift_lists(lines: Sequence[Line]) -> list[ShiftList]:
    """Return the lists below each header in `lines`."""
    skipped_values = SkippedValueCounts()
    lists = _merge_continued_tables(list(_iter_tables(lines, skipped_values)))
    return [
        replace(shift_list, name=shift_list.name or "default", notes=shift_list.notes + skipped_values.to_notes())
        for shift_list in lists
    ]


def _transpose_table(lines: Sequence[Line]) -> list[Line]:
    """Return the table with its first column as the header line; empty if its shape rules that out."""
    max_width = max((len(line.cells) for line in lines), default=0)
    filled = (line for line in lines if len(line.cells) - line.cells.count("") > 1)
    table_lines = [line for line in filled if not line.text or len(line.cells) == max_width]
    return grid.transpose_lines(table_lines) if 1 < len(table_lines) <= _MAX_TRANSPOSED_ROWS else []


def parse_tables(text: str) -> list[ShiftList]:
    """Return the lists of the tables in `text`, which may be transposed; empty if there are none."""
    for lines in grid.iter_tokenisations(text):
        if lists := find_shift_lists(lines):
            return lists
        lists = find_shift_lists(_transpose_table(lines))
        if any(
            row.label for shift_list in lists for row in shift_list.rows
        ):  # else a column of atoms was taken for headers
            return lists
    return []
