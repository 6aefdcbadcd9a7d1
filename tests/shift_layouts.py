"""The example protein's first residues, for writing out in the layouts that users have."""

from functools import cache

import numpy as np
from support import load_example

from shiftfold import NUCLEI
from shiftfold.core.data.table import RESIDUE_NAMES


@cache
def load_protein():
    """Return 24 residues with a glycine and a proline, at two decimals."""
    table = load_example().select_residues(range(24))
    table.ppm[:] = table.ppm.round(2)
    return table


def get_residue_fields(position):
    """Return a residue's format fields: n, letter, name, title, and each nucleus's shift or ""."""
    letter = load_protein().sequence[position]
    names = {"n": position + 1, "letter": letter, "name": RESIDUE_NAMES[letter], "title": RESIDUE_NAMES[letter].title()}
    shifts = ["" if np.isnan(ppm) else f"{ppm:.2f}" for ppm in load_protein().ppm[position]]
    return names | dict(zip(NUCLEI, shifts, strict=True))


def join_rows(header, rows):
    return "\n".join([header, *rows, ""]) if header else "\n".join([*rows, ""])


def render_wide_table(header, row, blank=""):
    residues = (
        {key: value or blank for key, value in get_residue_fields(i).items()} for i in range(len(load_protein()))
    )
    return join_rows(header, (row.format(**residue) for residue in residues))


def render_long_table(header, row, atoms=None):
    """`atoms` gives the nuclei other names."""
    residues = [get_residue_fields(i) for i in range(len(load_protein()))]
    shifts = [(residue, nucleus) for residue in residues for nucleus in NUCLEI if residue[nucleus]]
    rows = (
        row.format(**residue, i=i, atom=(atoms or {}).get(nucleus, nucleus), v=residue[nucleus], element=nucleus[0])
        for i, (residue, nucleus) in enumerate(shifts, 1)
    )
    return join_rows(header, rows)


def render_amide_peaks(header, row):
    """Return a row for each residue with an amide peak; `i` numbers the peaks."""
    residues = [
        residue for residue in map(get_residue_fields, range(len(load_protein()))) if residue["H"] and residue["N"]
    ]
    return join_rows(header, (row.format(**residue, i=i) for i, residue in enumerate(residues, 1)))


def assert_matches_protein(table, nuclei=NUCLEI):
    """Assert that `table` is the protein, with only `nuclei`."""
    expected = np.where(np.isin(NUCLEI, nuclei), load_protein().ppm, np.nan)
    assert (table.sequence, table.residue_ids) == (load_protein().sequence, load_protein().residue_ids)
    np.testing.assert_allclose(table.ppm, expected, atol=1e-9)


def assert_amides(table):
    expected = np.where(np.isin(NUCLEI, ("H", "N")), load_protein().ppm, np.nan)
    expected[np.isnan(expected[:, [NUCLEI.index("H"), NUCLEI.index("N")]]).any(axis=1)] = np.nan
    assert (table.sequence, table.residue_ids) == (load_protein().sequence, load_protein().residue_ids)
    np.testing.assert_allclose(table.ppm, expected, atol=1e-9)


def get_note_messages(table):
    return {note.code: note.message for note in table.notes}
