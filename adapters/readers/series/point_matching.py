"""Matching the rows of a table of points to files and shift lists."""

from collections.abc import Sequence
from pathlib import PureWindowsPath

from shiftfold.adapters.readers.series.point_table import PointRow, PointTable
from shiftfold.core.data.errors import InputError
from shiftfold.core.data.table import ShiftTable


def names_file(name: str, path: str) -> bool:
    """Whether `name` is the end of `path`, or `path` the end of `name`, with or without its suffix, in any case."""
    name_path, file_path = PureWindowsPath(name.casefold()), PureWindowsPath(path.casefold())
    if not name_path.name or not file_path.name:
        return False
    parts = zip(reversed(name_path.parent.parts), reversed(file_path.parent.parts), strict=False)
    return name_path.name in (file_path.name, file_path.stem) and all(left == right for left, right in parts)


def match_rows(point_table: PointTable, tables: Sequence[ShiftTable]) -> list[ShiftTable]:
    """Return the shift list of each row. Every list must have exactly one row."""
    indices: list[int] = []
    for row in point_table.rows:
        matches = _find_tables(row, tables)
        if len(matches) != 1 or matches[0] in indices:
            cause = (
                "none of the shift lists"
                if not matches
                else "several lists"
                if matches[1:]
                else "the list of an earlier row"
            )
            message = f"{row.file!r} names {cause}; give each list's file, or its name if a file has several"
            raise InputError("bad_point_table", message, point_table.source, row.line)
        indices += matches
    for index, table in enumerate(tables):
        if index not in indices:
            message = f"there is no row for {table.source}, list {table.list_name}; add one, or leave out the file"
            raise InputError("bad_point_table", message, point_table.source)
    return [tables[index] for index in indices]


def _find_tables(row: PointRow, tables: Sequence[ShiftTable]) -> list[int]:
    matches = [index for index, table in enumerate(tables) if names_file(row.file, table.source)]
    if len(matches) == 1:
        return matches
    list_name = (row.list_name or row.file).casefold()
    candidates = matches or range(len(tables))
    return [index for index in candidates if tables[index].list_name.casefold() == list_name] or matches
