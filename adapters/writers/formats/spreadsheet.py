"""CSV and TSV with a row for each residue: the shifts of tables, or the results of predictions."""

import math
import re
from collections.abc import Sequence

from shiftfold.adapters.writers.atom_shifts import format_ppm
from shiftfold.adapters.writers.identifiers import disambiguate_items, get_table, join_lines
from shiftfold.adapters.writers.residues import build_label_columns, build_result_columns, render_delimited_table
from shiftfold.adapters.writers.shift_comments import build_comments
from shiftfold.core.constants.nuclei import NUCLEI
from shiftfold.core.data.prediction import Prediction
from shiftfold.core.data.table import ShiftTable

_FORMULA = re.compile(r"\s*[=+@-]")
_NEGATIVE_RESIDUE = re.compile(r"-\d+[A-Za-z]?")


def render_table(items: Sequence[ShiftTable | Prediction], separator: str) -> str:
    items = disambiguate_items(items)
    tables = [item for item in items if isinstance(item, ShiftTable)]
    preamble = join_lines(build_comments(tables)) if tables else ""
    return preamble + render_delimited_table([_build_columns(item) for item in items], separator)


def escape_cell(text: str) -> str:
    """Prefix `text` with an apostrophe if a spreadsheet would evaluate it as a formula."""
    return f"'{text}" if _FORMULA.match(text) and not _NEGATIVE_RESIDUE.fullmatch(text) else text


def _build_columns(item: ShiftTable | Prediction) -> dict[str, list[str]]:
    table = get_table(item)
    columns = {name: [escape_cell(text) for text in texts] for name, texts in build_label_columns(table).items()}
    if isinstance(item, Prediction):
        return {**columns, **build_result_columns(item)}
    for name, values in zip(NUCLEI, table.ppm.T.tolist(), strict=True):
        columns[name] = ["" if math.isnan(value) else format_ppm(value) for value in values]
    return columns
