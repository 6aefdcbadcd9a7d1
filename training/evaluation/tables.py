"""The tables that the reports print."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from shiftfold.core.data.table import Bools

Cell = str | float | int


def compute_percentage(mask: Bools | Sequence[bool]) -> Cell:
    """Return the percentage of true values in `mask`, or "" if it is empty."""
    return 100 * float(np.mean(mask)) if len(mask) else ""


def _format_cell(cell: Cell) -> str:
    return f"{cell:.1f}" if isinstance(cell, float) else str(cell)


class Table(NamedTuple):
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]

    def __str__(self) -> str:
        """Return the table as Markdown, with columns padded to align in a terminal."""
        cells = [list(map(_format_cell, row)) for row in (self.header, *self.rows)]
        widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
        cells.insert(1, ["-" * width for width in widths])
        lines = ["| " + " | ".join(map(str.ljust, row, widths, strict=False)) + " |" for row in cells]
        return "\n".join([self.title, "", *lines, ""])
