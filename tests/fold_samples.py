"""Small proteins for the tests of `fold`, cut from the example."""

from dataclasses import replace

import numpy as np
from support import load_example

from shiftfold import Sample, ShiftTable

FIRST_NUMBER = 201


def make_fragment(start=10, stop=50, **changes):
    """Return residues `start` to `stop` of the example (two helices and a strand), numbered from FIRST_NUMBER."""
    example = load_example()
    table = ShiftTable.from_sequence(example.sequence[start:stop], example.ppm[start:stop], FIRST_NUMBER)
    return replace(table, **changes)


def make_bonded_fragment():
    """Return the fragment with the disulfide C214-C220, and a cis bond before P217."""
    table = make_fragment()
    letters, ppm = list(table.sequence), table.ppm.copy()
    letters[13] = letters[19] = "C"
    ppm[[13, 19]] = np.nan
    return replace(
        table, sequence="".join(letters), ppm=ppm, cis=frozenset({16}), sample=Sample(disulfides=(("214", "220"),))
    )


def format_distances(rows):
    """Return a restraint table of (residue 1, atom 1, residue 2, atom 2, upper) rows. The first is on line 2."""
    return "".join(
        ",".join(map(str, row)) + "\n" for row in [("residue 1", "atom 1", "residue 2", "atom 2", "upper"), *rows]
    )


def get_alpha_carbons(ensemble):
    """Return the first model's (residue, xyz) CA coordinates."""
    return ensemble.coordinates[0, ensemble.table.find_atoms("CA")]
