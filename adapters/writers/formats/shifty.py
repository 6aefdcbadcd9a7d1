"""SHIFTY: one row for each residue, with 0 for a missing shift."""

import math

from shiftfold.adapters.writers.atom_shifts import format_ppm
from shiftfold.adapters.writers.identifiers import RenumberedTable, join_lines
from shiftfold.adapters.writers.shift_comments import build_comments
from shiftfold.core.constants.nuclei import CA, CB, HA, C, H, N
from shiftfold.core.data.table import ShiftTable

_COLUMNS = {"HA": HA, "CA": CA, "CB": CB, "CO": C, "N": N, "HN": H}


def _format_shift(ppm: float) -> str:
    return "0.00" if math.isnan(ppm) else format_ppm(ppm)


def render_table(table: ShiftTable) -> str:
    """Return the table. Comments follow the rows, because programs detect the format from the first line."""
    excerpt = RenumberedTable.from_table(table)
    ppm = table.ppm[:, list(_COLUMNS.values())].tolist()
    rows = [
        residue + "".join(f" {_format_shift(value):>8}" for value in ppm[position])
        for position, residue in excerpt.iter_row_prefixes()
    ]
    return join_lines(
        ["#NUM AA" + " ".join(f"{name:>8}" for name in _COLUMNS), *rows, *build_comments([excerpt.table])]
    )
