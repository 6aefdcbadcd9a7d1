"""A batch's summary: one row for each chain or rejected input, as a table to print and as `summary.tsv`."""

import csv
import io

from shiftfold.adapters.text_formatting import strip_control_characters
from shiftfold.adapters.writers import chain_summary
from shiftfold.adapters.writers.formats.spreadsheet import escape_cell
from shiftfold.core.data.errors import InputError
from shiftfold.core.data.prediction import Prediction

type Rows = list[list[str]]

COLUMNS = (
    "source", "list", "chain", "residues", "assigned %", "helix %", "strand %", "confidence %", "notes",
    "error", "basis",
)  # fmt: skip


def format_prediction_row(prediction: Prediction) -> list[str]:
    table = prediction.table
    fractions = {
        "assigned %": float(table.is_assigned.mean()),
        "helix %": chain_summary.compute_state_fraction(prediction, "H"),
        "strand %": chain_summary.compute_state_fraction(prediction, "E"),
    }
    if prediction.has_confidence:
        fractions["confidence %"] = chain_summary.compute_mean_confidence(prediction)
    cells = {"source": table.source, "list": table.list_name, "chain": table.chain, "residues": str(len(table))}
    cells |= {column: f"{100 * fraction:.0f}" for column, fraction in fractions.items()}
    cells |= {"notes": str(len(prediction.notes)), "basis": "shifts" if prediction.from_shifts.any() else "sequence"}
    return _order_cells(cells)


def format_error_row(source: str, error: InputError) -> list[str]:
    return _order_cells({"source": source, "error": error.code})


def format_summary_table(rows: Rows) -> str:
    cells = [list(map(strip_control_characters, row)) for row in (COLUMNS, *map(_pad_row, rows))]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "".join("  ".join(map(str.ljust, row, widths, strict=True)).rstrip() + "\n" for row in cells)


def format_summary_tsv(rows: Rows) -> str:
    text = io.StringIO()
    writer = csv.writer(text, delimiter="\t", lineterminator="\n")
    writer.writerows(map(escape_cell, row) for row in (COLUMNS, *map(_pad_row, rows)))
    return text.getvalue()


def _order_cells(cells: dict[str, str]) -> list[str]:
    return [cells.get(column, "") for column in COLUMNS]


def _pad_row(row: list[str]) -> list[str]:
    """Pad `row` to all COLUMNS, since a row that an earlier release wrote has fewer cells."""
    return row + [""] * (len(COLUMNS) - len(row))
