"""Wide tables without a header, as Rosetta's .chsft_in. The value ranges identify the columns."""

import re
from collections.abc import Sequence
from dataclasses import replace

from shiftfold.adapters.readers.nomenclature import ranges
from shiftfold.adapters.readers.nomenclature.names import is_placeholder, is_residue_name, parse_number
from shiftfold.adapters.readers.rows import ShiftList
from shiftfold.adapters.readers.tabular import grid, spreadsheet
from shiftfold.adapters.readers.tabular.column_alignment import align_fixed_width_rows
from shiftfold.adapters.readers.tabular.columns import DECIMAL, Column
from shiftfold.adapters.readers.tabular.grid import Line
from shiftfold.core.data.errors import InputError
from shiftfold.core.data.table import Note

_NUMBERED = re.compile(r"(?!#)\S*\d\S*")
_MIN_ROWS = 4
_MAX_COLUMNS = 20
_UNAMBIGUOUS_NUCLEI = ("N", "CA", "C")  # a lone column in another nucleus's range could as well be a rate or a coupling


def _infer_headers(columns: Sequence[Column]) -> list[str]:
    """Return a header for each column; empty if no column holds shifts."""
    numeric_columns = [
        column for column in columns if column.compute_fraction(DECIMAL.search) > 0 and column.sampled_shifts
    ]
    numeric_columns = [
        column for column in numeric_columns if not all(value.is_integer() for value in column.sampled_shifts)
    ]
    nuclei = [ranges.infer_nucleus(column.sampled_shifts) for column in numeric_columns]
    inferred_nuclei = [nucleus for nucleus in nuclei if nucleus]
    if not inferred_nuclei or (len(inferred_nuclei) == 1 and inferred_nuclei[0] not in _UNAMBIGUOUS_NUCLEI):
        return []
    if repeated := [nucleus for nucleus in inferred_nuclei if inferred_nuclei.count(nucleus) > 1]:
        message = f"it has no headings, and {inferred_nuclei.count(repeated[0])} of its columns could be {repeated[0]}"
        raise InputError("missing_column", f"{message}; put a line such as `residue name H N CA CB` above the rows")
    titles = dict(zip(numeric_columns, nuclei, strict=True))
    first_shift_index = columns.index(numeric_columns[0])
    return [
        titles.get(column) or ("#" if index < first_shift_index else f"column {index + 1}")
        for index, column in enumerate(columns)
    ]


def _is_row(line: Line) -> bool:
    """Return whether `line` has a decimal number and starts with a number or a residue, unlike a title or comment."""
    first_cell = next(filter(None, line.cells))
    has_row_label = (
        parse_number(first_cell) is not None or is_residue_name(first_cell) or bool(_NUMBERED.fullmatch(first_cell))
    )
    return has_row_label and any(DECIMAL.search(cell) and parse_number(cell) is not None for cell in line.cells)


def _is_empty_row(line: Line, width: int) -> bool:
    return len(line.cells) == width > 2 and all(
        is_placeholder(cell) or parse_number(cell) == 0 for cell in line.cells[2:]
    )


def parse_headerless_table(text: str) -> list[ShiftList]:
    """Return the lists; empty if `text` is not such a table."""
    for lines in grid.iter_tokenisations(text):
        body = list(filter(_is_row, lines))
        if len(body) < _MIN_ROWS or not 1 < (width := grid.get_modal_width(body)) <= _MAX_COLUMNS:
            continue
        complete_rows = [line for line in body if len(line.cells) == width]
        columns = [Column("", "", list(cells)) for cells in zip(*(line.cells for line in complete_rows), strict=True)]
        if not (titles := _infer_headers(columns)):
            continue
        # A row of placeholders alone, above the first with a value, still names its residue.
        rows = [line for line in lines if line.number >= body[0].number or _is_empty_row(line, width)]
        if lists := spreadsheet.find_shift_lists([Line(0, titles), *align_fixed_width_rows(rows, width)]):
            nuclei = ", ".join(title for title in titles if title.isupper())
            note = Note("inferred_columns", f"the table has no headings; by their ranges its columns are {nuclei}")
            return [replace(shift_list, notes=(note, *shift_list.notes)) for shift_list in lists]
    return []
