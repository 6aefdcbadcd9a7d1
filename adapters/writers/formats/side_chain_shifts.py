"""A table's backbone and side-chain shifts, as the NEF and NMR-STAR writers list them.

A table does not record which stereo assignments are certain, so the partners of a prochiral centre are written as
ambiguous: named x and y in NEF, and with an ambiguity code in NMR-STAR.
"""

import math
from functools import cache
from operator import itemgetter

from shiftfold.adapters.writers.atom_shifts import Atoms, format_ppm, list_atom_shifts, list_atom_shifts_with_proline_cg
from shiftfold.core.constants.nuclei import HA
from shiftfold.core.constants.residues import RESIDUES
from shiftfold.core.data.table import RESIDUE_NAMES, ShiftTable

_GLYCINE_PROTONS = ("HA2", "HA3")
# Values of _Atom_chem_shift.Ambiguity_code
_UNIQUE_CODE, _GEMINAL_CODE, _SYMMETRIC_RING_CODE = "1", "2", "3"


def list_all_shifts(table: ShiftTable, *, use_nef_names: bool = False) -> tuple[Atoms, list[str]]:
    """Return the atoms and their ppm, with the side chains of the standard residues.

    Side chains get no isotope correction or outlier check, so a corrected table has only proline's CG.
    """
    if table.corrected or not table.side_chain_ppm:
        return list_atom_shifts_with_proline_cg(table)
    atoms, texts = list_atom_shifts(table)
    shifts = {(position, name): text for position, name, text in zip(*atoms, texts, strict=True)}
    for (position, name), ppm in _select_side_chain_shifts(table).items():
        shifts.pop((position, name), None)  # glycine's mean
        output_name = _map_nef_names(table.sequence[position]).get(name, name) if use_nef_names else name
        shifts[position, output_name] = format_ppm(ppm)
    ordered_atoms = sorted(shifts, key=itemgetter(0))
    positions, names = [position for position, _ in ordered_atoms], [name for _, name in ordered_atoms]
    return Atoms(positions, names), [shifts[atom] for atom in ordered_atoms]


def list_ambiguity_codes(table: ShiftTable, atoms: Atoms) -> list[str]:
    """Return NMR-STAR's ambiguity code for each of `atoms`."""
    return [
        _map_ambiguity_codes(table.sequence[position]).get(name, _UNIQUE_CODE)
        for position, name in zip(*atoms, strict=True)
    ]


def _select_side_chain_shifts(table: ShiftTable) -> dict[tuple[int, str], float]:
    """Return ppm by (position, IUPAC name) for the atoms beyond CB, and glycine's alpha protons where they differ."""
    shifts = {
        (position, name): ppm
        for name, column in table.side_chain_ppm.items()
        for position, ppm in enumerate(column.tolist())
        if math.isfinite(ppm) and table.sequence[position] in RESIDUE_NAMES
    }
    for position in (position for position, letter in enumerate(table.sequence) if letter == "G"):
        pair = {(position, name): shifts.pop((position, name), math.nan) for name in _GLYCINE_PROTONS}
        first, second = pair.values()
        if first != second and math.isclose((first + second) / 2, table.ppm[position, HA]):  # else the mean was edited
            shifts |= pair
    return shifts


@cache
def _map_ambiguity_codes(letter: str) -> dict[str, str]:
    """Return the code of each atom that has a prochiral partner or one across a symmetric ring."""
    if letter not in RESIDUE_NAMES:
        return {}
    return {
        name: _SYMMETRIC_RING_CODE if letter in "FY" and not name.startswith("HB") else _GEMINAL_CODE
        for branches in RESIDUES[RESIDUE_NAMES[letter]].prochiral_pairs
        for branch in branches
        for name in branch
    }


@cache
def _map_nef_names(letter: str) -> dict[str, str]:
    """Return NEF's name for each atom of a methyl or of a prochiral centre: HD11 is HDx%, and HB3 is HBy."""
    topology = RESIDUES[RESIDUE_NAMES[letter]]
    rotor_protons = {name for group in topology.equivalent_protons if len(group) == 3 for name in group}
    names = {name: f"{name[:-1]}%" for name in rotor_protons}
    for branches in topology.prochiral_pairs:
        for first, second in zip(*branches, strict=True):
            index = next(index for index, (one, other) in enumerate(zip(first, second, strict=True)) if one != other)
            for name, label in ((first, "x"), (second, "y")):
                names[name] = name[:index] + label + names.get(name, name)[index + 1 :]
    return names
