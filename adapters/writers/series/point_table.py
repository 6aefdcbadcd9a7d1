"""The table of a series' points: as text for the summary, and as a CSV that `series` reads."""

from pathlib import PurePath

from shiftfold.adapters.writers.formats.spreadsheet import escape_cell
from shiftfold.adapters.writers.residues import render_delimited_table
from shiftfold.core.analysis.series.changes import Series

_HEADING_BY_FIELD = {
    "ligand_um": "ligand (uM)",
    "ligand_eq": "ligand (eq)",
    "protein_um": "protein (uM)",
    "scans": "scans",
    "noise": "noise",
}


def format_point_table(series: Series) -> list[str]:
    """Return the aligned lines of the table."""
    columns = [[heading.replace("(uM)", "(µM)"), *cells] for heading, cells in _build_columns(series, 4).items()]
    padded_columns = [[cell.ljust(max(map(len, column))) for cell in column] for column in columns]
    return [f"  {'  '.join(row)}".rstrip() for row in zip(*padded_columns, strict=True)]


def render_csv(series: Series) -> str:
    columns = {heading: list(map(escape_cell, cells)) for heading, cells in _build_columns(series, 7).items()}
    return render_delimited_table([columns], ",")


def _build_columns(series: Series, significant_digits: int) -> dict[str, list[str]]:
    """Return the columns that have a value, by heading."""
    paths = [point.file for point in series.points]
    file_names = [PurePath(path).name for path in paths]
    columns = {"file": file_names if len(set(file_names)) == len(set(paths)) else paths}
    if len(set(paths)) < len(paths) and len({table.list_name for table in series.tables}) > 1:
        columns["list"] = [table.list_name for table in series.tables]
    columns["name"] = list(series.labels)
    for field, heading in _HEADING_BY_FIELD.items():
        values = [getattr(point, field) for point in series.points]
        columns[heading] = [
            "" if value is None else f"{float(f'{value:.{significant_digits}g}'):.12g}" for value in values
        ]
    columns["exclude"] = ["yes" if point.is_excluded else "" for point in series.points]
    return {heading: cells for heading, cells in columns.items() if any(cells)}
