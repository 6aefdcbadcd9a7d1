"""Rosetta's text checkpoint: the length, then each residue's letter and 20 frequencies in alphabetical order."""

import numpy as np

from shiftfold.core.data.errors import InputError
from shiftfold.core.data.table import AMINO_ACIDS, Floats

_HINT = t"give the text .checkpoint that Rosetta's make_fragments.pl writes, or a PSI-BLAST matrix with {'pssm':option}"


def parse_frequencies(text: str, source: str) -> tuple[str, Floats]:
    """Return the sequence, and its (residue, 20) frequencies in the order of AMINO_ACIDS."""
    letters, rows = [], []
    for line_number, line in enumerate(text.upper().splitlines(), 1):
        letter, *fields = line.split() or [""]
        if not fields:  # the length, an empty line or END
            continue
        try:
            row = [float(field) for field in fields]
        except ValueError:
            row = []
        if len(letter) != 1 or len(row) != len(AMINO_ACIDS) or not all(0 <= frequency <= 1 for frequency in row):
            raise InputError("bad_checkpoint", t"this is not a letter and 20 frequencies; {_HINT}", source, line_number)
        letters.append(letter)
        rows.append(row)
    if not rows:
        raise InputError("bad_checkpoint", t"holds no profile; {_HINT}", source)
    return "".join(letters), np.array(rows)[:, [sorted(AMINO_ACIDS).index(letter) for letter in AMINO_ACIDS]]
