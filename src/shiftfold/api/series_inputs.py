"""Loading the inputs of `series`: shift lists, directories of them, and a table of points."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from shiftfold.adapters.readers.content import locate_errors
from shiftfold.adapters.readers.series.file_names import sort_file_names
from shiftfold.adapters.readers.series.point_matching import match_rows, names_file
from shiftfold.adapters.readers.series.point_table import PointTable, is_point_table, parse_point_table
from shiftfold.adapters.text_formatting import format_list
from shiftfold.adapters.writers.series.files import is_series_output
from shiftfold.api.inputs import TableInput
from shiftfold.core.data.errors import InputError
from shiftfold.core.data.options import ReadOptions
from shiftfold.core.data.table import Note, ShiftTable
from shiftfold.reading import expand_inputs, read, read_content

_SEQUENCE_SUFFIXES = (".fasta", ".fa", ".seq")


class SeriesInputs(NamedTuple):
    tables: list[ShiftTable]  # in the order of the rows of `point_table`, if there is one
    point_table: PointTable | None
    notes: list[Note]


class _Directory(NamedTuple):
    shift_paths: list[Path]
    table_paths: list[Path]  # tables of points
    reading: ReadOptions  # with the directory's sequence file


def load_series_inputs(
    items: Sequence[TableInput], reading: ReadOptions, point_table: PointTable | None
) -> SeriesInputs:
    """Without `point_table`, one is looked for among `items` and then in their directories."""
    sources = [item if isinstance(item, ShiftTable) else Path(item) for item in items]
    table_paths = [source for source in sources if isinstance(source, Path) and _holds_point_table(source)]
    sources = [source for source in sources if source not in table_paths]
    directories = {
        source: _scan_directory(source, reading) for source in sources if isinstance(source, Path) and source.is_dir()
    }
    if point_table is None:
        table_paths = table_paths or [path for directory in directories.values() for path in directory.table_paths]
        point_table = _read_only_point_table(table_paths)
    if point_table and not sources:
        tables = _read_named_files(point_table, reading)
        return SeriesInputs(match_rows(point_table, tables), point_table, _note_unused_columns(point_table))

    tables, unlisted_paths = [], []
    for source in sources:
        if isinstance(source, ShiftTable):
            tables.append(source)
        elif directory := directories.get(source):
            paths = _select_paths(directory.shift_paths, point_table)
            unlisted_paths += [path for path in directory.shift_paths if path not in paths]
            tables += [table for path in paths for table in read(path, directory.reading, allow_untyped=True)]
        else:
            tables += read(source, reading, allow_untyped=True)
    if point_table is None:
        return SeriesInputs(tables, None, [])
    notes = _note_unused_columns(point_table)
    if unlisted_paths:
        names = format_list(path.name for path in unlisted_paths)
        notes.append(Note("not_in_table", f"left out, as {point_table.source} has no row for them: {names}"))
    return SeriesInputs(match_rows(point_table, tables), point_table, notes)


def read_point_table(path: Path) -> PointTable:
    with locate_errors(str(path)):
        return parse_point_table(read_content(path), str(path))


def _holds_point_table(path: Path) -> bool:
    return path.is_file() and is_point_table(read_content(path))


def _scan_directory(directory: Path, reading: ReadOptions) -> _Directory:
    """The only sequence file in `directory` applies to all its lists. Earlier results of `series` are skipped."""
    paths = [Path(path) for path in expand_inputs([os.fspath(directory)])]
    sequence_paths = [path for path in paths if path.suffix.lower() in _SEQUENCE_SUFFIXES]
    table_paths = list(filter(_holds_point_table, paths))
    shift_paths = [
        path
        for path in paths
        if path not in (*sequence_paths, *table_paths) and not (path.is_file() and is_series_output(read_content(path)))
    ]
    return _Directory(shift_paths, table_paths, _add_sequence_file(reading, sequence_paths))


def _add_sequence_file(reading: ReadOptions, sequence_paths: Sequence[Path]) -> ReadOptions:
    is_unambiguous = len(sequence_paths) == 1 and reading.sequence is None
    return replace(reading, sequence=sequence_paths[0]) if is_unambiguous else reading


def _read_only_point_table(paths: Sequence[Path]) -> PointTable | None:
    if len(paths) > 1:
        cause = f"there are several tables of points: {format_list(map(str, paths))}"
        raise InputError("bad_point_table", t"{cause}; choose one with {'point_table':option}")
    return read_point_table(paths[0]) if paths else None


def _select_paths(paths: Sequence[Path], point_table: PointTable | None) -> list[Path]:
    """Return a directory's files in the order of their names, or those that `point_table` names."""
    if point_table is None:
        return [paths[index] for index in sort_file_names([path.name for path in paths])]
    named_paths = [path for path in paths if any(names_file(row.file, str(path)) for row in point_table.rows)]
    return named_paths or list(paths)  # the rows may name the lists within a file


def _read_named_files(point_table: PointTable, reading: ReadOptions) -> list[ShiftTable]:
    """Read the files that the rows name, relative to the table's directory."""
    directory = Path(point_table.source).parent
    members = [Path(path) for path in expand_inputs([os.fspath(directory)])]
    paths = []
    for row in point_table.rows:
        path = directory / row.file
        paths += [path] if os.path.isfile(path) else [member for member in members if names_file(row.file, str(member))]
    neighbours = map(Path, expand_inputs(dict.fromkeys(os.fspath(path.parent) for path in paths)))
    reading = _add_sequence_file(reading, [path for path in neighbours if path.suffix.lower() in _SEQUENCE_SUFFIXES])
    return [table for path in dict.fromkeys(paths) for table in read(path, reading, allow_untyped=True)]


def _note_unused_columns(point_table: PointTable) -> list[Note]:
    if not point_table.unused_headings:
        return []
    return [Note("unused_point_columns", f"{point_table.source}: not used: {format_list(point_table.unused_headings)}")]
