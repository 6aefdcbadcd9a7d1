"""Shared by the writers of a comparison, a ranking and a series: named columns, as JSON lists and as TSV."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from shiftfold.adapters.writers.formats.result import to_rounded_list
from shiftfold.adapters.writers.formats.spreadsheet import escape_cell
from shiftfold.adapters.writers.residues import render_delimited_table
from shiftfold.core.constants.nuclei import NUCLEI
from shiftfold.core.data.table import Floats, Note

Columns = dict[str, Sequence[Any]]

_ON_REQUEST_SUFFIXES = ("png", "pdf", "pdb", "csv")


class RenderedResult(NamedTuple):
    """A command's result, ready to print or to write."""

    summary: str
    notes: Sequence[Note]
    files: Mapping[str, Callable[[], str | bytes]]  # by suffix, "tsv" and "json" among them; rendered when called
    extra_files: Callable[[], Mapping[str, str]] = dict  # by file name; written only to a directory

    def render_directory_files(self, stem: str) -> dict[str, str | bytes]:
        """Return an output directory's files: all but the formats that are written only on request."""
        files = {
            f"{stem}.{suffix}": render() for suffix, render in self.files.items() if suffix not in _ON_REQUEST_SUFFIXES
        }
        return {**files, **self.extra_files()}


def build_nucleus_columns(ppm: Floats, prefix: str = "") -> Columns:
    return {prefix + name: to_rounded_list(column, 3) for name, column in zip(NUCLEI, ppm.T, strict=True)}


def render_tsv(parts: Sequence[Columns]) -> str:
    """Return one header, then the rows of each part. None is an empty cell."""
    cells = [{name: list(map(_format_cell, column)) for name, column in part.items()} for part in parts]
    return render_delimited_table(cells, "\t")


def _format_cell(value: object) -> object:
    if isinstance(value, bool):
        return str(value).lower()
    return escape_cell(value) if isinstance(value, str) else value
