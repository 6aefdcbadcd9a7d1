"""PSI-BLAST's ASCII matrix, as `psiblast -out_ascii_pssm` and `blastpgp -Q` write it."""

import re

import numpy as np

from shiftfold.core.data.errors import InputError
from shiftfold.core.data.table import AMINO_ACIDS, Floats

_ROW = re.compile(r"\s*\d+\s+([A-Z*])(?![A-Z])(.*)", re.ASCII)
_SCORE = r"((?:\s+|\s*-)\d{1,2})"  # in half bits; old versions omit the separator, as "-3-10"
_SCORES = re.compile(_SCORE * len(AMINO_ACIDS) + r"(?!\S)", re.ASCII)
_HINT = "give the file that psiblast writes with -out_ascii_pssm"


def parse_scores(text: str, source: str) -> tuple[str, Floats]:
    """Return the sequence, and its (residue, 20) log-odds in the order of AMINO_ACIDS."""
    columns, letters, rows = list(AMINO_ACIDS), [], []
    for line_number, line in enumerate(text.upper().splitlines(), 1):
        header = line.split()[: len(columns)]
        if sorted(header) == sorted(columns):
            columns = header
        elif row := _ROW.match(line):
            if not (scores := _SCORES.match(row[2])):
                raise InputError("bad_pssm", f"this row lacks its 20 integer scores; {_HINT}", source, line_number)
            letters.append(row[1])
            rows.append([int(score) for score in scores.groups()])
    if not rows:
        raise InputError("bad_pssm", f"holds no profile; {_HINT}", source)
    column_order = [columns.index(name) for name in AMINO_ACIDS]
    return "".join(letters), np.array(rows, dtype=np.float64)[:, column_order]
