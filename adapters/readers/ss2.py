"""PSIPRED's vertical format (.ss2): number, residue, state, then the scores of coil, helix and strand."""

import numpy as np

from shiftfold.core.data.errors import InputError
from shiftfold.core.data.table import Floats

_HINT = "give PSIPRED's .ss2 file, whose rows look like '1 M C 0.999 0.000 0.001'"


def parse_scores(text: str, source: str) -> tuple[str, Floats]:
    """Return the sequence, and (residue, 3) probabilities of helix, strand and coil.

    PSIPRED's rows need not sum to 1.
    """
    letters = []
    rows: list[list[float]] = []
    for line_number, line in enumerate(text.splitlines(), 1):
        fields = line.partition("#")[0].split()
        if not fields or not (rows or fields[0].isdecimal()):
            continue
        try:
            _, letter, _, *scores = fields
            coil, helix, strand = (float(score.replace(",", ".")) for score in scores)
        except ValueError:
            raise InputError("bad_ss2", f"this row cannot be read; {_HINT}", source, line_number) from None
        row = [helix, strand, coil]
        if len(letter) != 1 or not any(row) or not all(0 <= score <= 1 for score in row):
            raise InputError("bad_ss2", f"this is not a residue with three probabilities; {_HINT}", source, line_number)
        letters.append(letter.upper())
        rows.append(row)
    if not rows:
        raise InputError("bad_ss2", f"holds no prediction; {_HINT}", source)
    return "".join(letters), np.array(rows) / np.sum(rows, axis=1, keepdims=True)
