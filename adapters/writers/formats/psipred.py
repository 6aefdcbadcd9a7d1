"""PSIPRED's vertical format, `.ss2`."""

import numpy as np

from shiftfold.adapters.writers.chain_summary import SEQUENCE_ALONE
from shiftfold.adapters.writers.identifiers import PROGRAM, RenumberedTable, join_lines
from shiftfold.core.data.prediction import COIL, HELIX, STATES, STRAND, Prediction
from shiftfold.core.data.table import Floats, find_runs

_MAX_REMARK_LENGTH = 150  # characters; readers in C keep a line in a buffer of fixed size


def render_prediction(prediction: Prediction) -> str:
    """Return the file numbered from 1, as its readers expect. Only the first line can mark calls without shifts."""
    ranges = ",".join(f"{start + 1}-{stop}" for start, stop in find_runs(~prediction.from_shifts))
    if len(ranges) > _MAX_REMARK_LENGTH:
        ranges = f"{np.count_nonzero(~prediction.from_shifts)} residues"
    remark = f" {SEQUENCE_ALONE}: {ranges}" if ranges else ""
    return render_ss2(prediction.probabilities, RenumberedTable.from_table(prediction.table, first=1), remark)


def render_ss2(probabilities: Floats, excerpt: RenumberedTable, remark: str = "") -> str:
    rows = [f"# PSIPRED VFORMAT (PSIPRED format; written by {PROGRAM}){remark}", ""]
    states, by_residue = probabilities.argmax(axis=1).tolist(), probabilities.tolist()
    for position, residue in excerpt.iter_row_prefixes():
        row = by_residue[position]
        rows.append(f"{residue} {STATES[states[position]]}  {row[COIL]:6.3f} {row[HELIX]:6.3f} {row[STRAND]:6.3f}")
    return join_lines(rows)
