"""A table's backbone shifts as a list of named atoms, for the formats that have a row for each atom."""

from bisect import bisect_right
from typing import NamedTuple

import numpy as np

from shiftfold.core.constants.nuclei import HA, NUCLEI
from shiftfold.core.data.table import ShiftTable

ISOTOPES = {"H": 1, "C": 13, "N": 15}


def format_ppm(value: float) -> str:
    """Format with three decimals, or up to six if `value` has them, so that it round-trips."""
    text = f"{value:.6f}"
    return text[:-3] + text[-3:].rstrip("0")


class Atoms(NamedTuple):
    positions: list[int]  # of their residues
    names: list[str]


def list_atom_shifts(table: ShiftTable) -> tuple[Atoms, list[str]]:
    """Return the atoms that have a shift, by their IUPAC names, and the ppm of each.

    Glycine's mean is HA2's and HA3's.
    """
    atoms, texts = Atoms([], []), []
    assigned = np.isfinite(table.ppm)
    for (position, nucleus), ppm in zip(np.argwhere(assigned).tolist(), table.ppm[assigned].tolist(), strict=True):
        for name in get_atom_names(table.sequence[position], nucleus):
            atoms.positions.append(position)
            atoms.names.append(name)
            texts.append(format_ppm(ppm))
    return atoms, texts


def list_atom_shifts_with_proline_cg(table: ShiftTable) -> tuple[Atoms, list[str]]:
    """Return `list_atom_shifts` and each proline's CG, which is the evidence for a cis bond."""
    atoms, texts = list_atom_shifts(table)
    for position, ppm in enumerate(table.side_chain_ppm.get("CG", ())):
        if table.sequence[position] == "P" and np.isfinite(ppm):
            insertion_index = bisect_right(atoms.positions, position)
            atoms.positions.insert(insertion_index, position)
            atoms.names.insert(insertion_index, "CG")
            texts.insert(insertion_index, format_ppm(ppm))
    return atoms, texts


def get_atom_names(letter: str, nucleus: int) -> tuple[str, ...]:
    return ("HA2", "HA3") if letter == "G" and nucleus == HA else (NUCLEI[nucleus],)
