"""The cells of a table of points, as text and as numbers with units."""

import csv
import io
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice, zip_longest

from shiftfold.adapters.readers.nomenclature.names import is_placeholder, parse_number
from shiftfold.adapters.readers.series.amounts import MICROMOLAR_PER_UNIT, Amount
from shiftfold.adapters.readers.series.table_headings import Heading, Role, parse_heading, parse_unit
from shiftfold.adapters.readers.tabular.grid import Line
from shiftfold.core.data.errors import InputError

_DELIMITERS = "\t;,| "
_MAX_TITLE_LINES = 30
_MAX_POINT_COUNT = 200
_NUMBER_AND_UNIT = re.compile(r"(.*[\d.])\s*(\D*)")
_THOUSANDS = re.compile(r"[1-9]\d{0,2}([.,])\d{3}")
_SHIFT_HEADING = re.compile(r"ppm|shift|residue|assign|atom", re.IGNORECASE)


@dataclass(frozen=True)
class TableColumns:
    source: str
    headings: Sequence[Heading]
    rows: Sequence[Line]
    is_space_separated: bool  # so that no cell can be empty

    @cached_property
    def _index_by_role(self) -> Mapping[Role, int]:
        """Of a ligand in both equivalents and a molar unit, the molar one is used."""
        index_by_role: dict[Role, int] = {}
        for index, heading in sorted(
            enumerate(self.headings), key=lambda item: item[1].unit not in MICROMOLAR_PER_UNIT
        ):
            if heading.role is None:
                continue
            first = self.headings[index_by_role.setdefault(heading.role, index)]
            if first is not heading and (first.unit in MICROMOLAR_PER_UNIT) == (heading.unit in MICROMOLAR_PER_UNIT):
                raise self.make_error(f"the columns {first.text!r} and {heading.text!r} mean the same; keep one")
        return index_by_role

    def has_role(self, role: Role) -> bool:
        return any(heading.role == role for heading in self.headings)

    def make_error(self, message: str, row_index: int | None = None) -> InputError:
        return InputError(
            "bad_point_table", message, self.source, None if row_index is None else self.rows[row_index].number
        )

    def check_shape(self) -> None:
        if not 2 <= len(self.rows) <= _MAX_POINT_COUNT:
            raise self.make_error(f"a table of points needs 2 to {_MAX_POINT_COUNT} rows")
        width = len(self.headings)
        for index, row in enumerate(self.rows):
            if any(row.cells[width:]) or (self.is_space_separated and len(row.cells) != width):
                cause = f"this row has {len(row.cells)} fields under {width} headings"
                raise self.make_error(f"{cause}; save the table as CSV, with decimal points", index)

    def get_texts(self, role: Role) -> list[str]:
        """Return a column's cells; all are empty if there is no such column."""
        index = self._index_by_role.get(role)
        return ["" if index is None else "".join(row.cells[index : index + 1]) for row in self.rows]

    def parse_amounts(self, role: Role, units: Sequence[str]) -> list[Amount | None]:
        """Return a column's numbers, each with its cell's unit or else the heading's, which must be among `units`."""
        texts = self.get_texts(role)
        return [
            None if is_placeholder(text) else self._parse_cell(text, role, units, index)
            for index, text in enumerate(texts)
        ]

    def _parse_cell(self, text: str, role: Role, units: Sequence[str], row_index: int) -> Amount:
        heading = self.headings[self._index_by_role[role]]
        match = _NUMBER_AND_UNIT.fullmatch(text)
        number, unit = (parse_number(match[1]), parse_unit(match[2])) if match else (None, None)
        if not match or number is None or unit is None or number < 0:
            raise self.make_error(f"{text!r} under {heading.text!r} must be a number, zero or above", row_index)
        if (thousands := _THOUSANDS.fullmatch(match[1])) and (thousands[1] == ",") != self._has_decimal_commas:
            raise self.make_error(f"{text!r} may be a decimal or thousands; write it without grouping", row_index)
        amount = Amount(number, unit or heading.unit)
        if amount.unit not in units and number:
            example = "(uM)" if "um" in units else "(uL)" if "ul" in units else "without a unit"
            raise self.make_error(
                f"{text!r} under {heading.text!r} has no valid unit; write {role} {example}", row_index
            )
        if "um" in units and not amount.is_plausible:
            raise self.make_error(f"{text!r} under {heading.text!r} must be from 1 pM to 100 M", row_index)
        return amount

    @cached_property
    def _has_decimal_commas(self) -> bool:
        cells = (cell for row in self.rows for cell in row.cells if not _THOUSANDS.fullmatch(cell.split(" ")[0]))
        return any(re.fullmatch(r"\d*,\d+\D*", cell) for cell in cells)


def find_columns(text: str, source: str) -> TableColumns | None:
    """Return the table under the first line with a heading for the files and another that is known.

    The headings decide the delimiter, because rows such as `1,50` do not.
    """
    for delimiter in _DELIMITERS:
        lines = _split_lines(text, delimiter)
        try:
            for line in islice(lines, _MAX_TITLE_LINES):
                headings = [parse_heading(cell) for cell in line.cells]
                if _is_header(headings, is_space_separated=delimiter == " "):
                    rows = (
                        row for row in lines if not row.cells[0].startswith(("#", "```")) and row.cells != line.cells
                    )
                    columns = TableColumns(source, headings, list(islice(rows, _MAX_POINT_COUNT + 2)), delimiter == " ")
                    return _merge_units_row(columns)
        except csv.Error as error:
            raise InputError("bad_point_table", f"{error}; look for a misplaced quotation mark", source) from None
    return None


def _merge_units_row(columns: TableColumns) -> TableColumns:
    """A row of only units belongs to the headings above it."""
    units = [cell.strip("()[]-") for row in columns.rows[:1] for cell in row.cells]
    if columns.is_space_separated or not any(units) or None in map(parse_unit, units):
        return columns
    pairs = zip_longest((heading.text for heading in columns.headings), units, fillvalue="")
    headings = [parse_heading(f"{text} {unit}".strip()) for text, unit in pairs]
    return replace(columns, headings=headings, rows=columns.rows[1:])


def _split_lines(text: str, delimiter: str) -> Iterator[Line]:
    """Yield the lines that are not blank. Between spaces, a unit in brackets belongs to the heading before it."""
    if delimiter == " ":
        text = re.sub(r" (?=[(\[]\w{2,}[)\]])|^# (?=file\b)| $", "", re.sub(r"[ \t]+", " ", text), flags=re.MULTILINE)
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    for cells in reader:
        if any(map(str.strip, cells)):
            yield Line(reader.line_num, [cell.strip() for cell in cells])


def _is_header(headings: Sequence[Heading], *, is_space_separated: bool) -> bool:
    """Between spaces most words must be known headings, or the line may be a title."""
    roles = {heading.role for heading in headings if heading.role}
    if any(_SHIFT_HEADING.search(heading.text) for heading in headings) or roles.isdisjoint(("file", "list")):
        return False
    return len(roles) > max(1, len(headings) / 2 if is_space_separated else 1)
