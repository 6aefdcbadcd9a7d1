"""Rosetta's atoms for a NEF name, in full-atom and in centroid residues."""

from functools import lru_cache
from typing import NamedTuple

from shiftfold.adapters.readers.restraints.atom_names import get_parent_name, merge_atom_names
from shiftfold.adapters.writers.restraints.common import get_pseudo_atom_name
from shiftfold.core.constants.residues import RESIDUES, expand_atom_name
from shiftfold.core.data.restraints import AtomReference

CENTROID_ATOMS = ("N", "CA", "C", "O", "H", "CB")
_CENTROID_PADDING = 2.0  # Å, for each atom that CEN stands for


class RosettaAtom(NamedTuple):
    name: str
    padding: float = 0.0  # Å by which the bounds widen, where the atom stands for another
    is_exact: bool = True  # False if it is another atom, or covers more atoms


@lru_cache(maxsize=4096)
def get_full_atoms(residue_name: str, atom_name: str) -> tuple[RosettaAtom, ...]:
    """Return the alternatives for `AmbiguousNMRDistance`; none if Rosetta's residue lacks the atom.

    Rosetta's releases disagree on which methylene proton `HB2` and `HB3` are, so one proton of a group becomes the
    group. A proton that depends on the protonation state or on a disulfide becomes its heavy atom, as all ring protons
    of histidine do within Rosetta.
    """
    residue_name = get_parent_name(residue_name)
    requested = expand_atom_name(residue_name, atom_name)
    atoms: dict[RosettaAtom, None] = {}
    protons: set[str] = set()
    for name in requested:
        residue = RESIDUES[residue_name]
        atom = residue.possible_atoms[name]
        if atom.element != "H":
            atoms[
                RosettaAtom(name) if name in residue.atom_names else RosettaAtom(atom.parent, atom.bond_angstrom, False)
            ] = None
        elif (
            name not in residue.atom_names
            or atom.parent == "SG"
            or (residue_name == "HIS" and name[:2] in ("HD", "HE"))
        ):
            atoms[RosettaAtom(atom.parent, atom.bond_angstrom, False)] = None
        else:
            groups = (*residue.equivalent_protons, *residue.protons_by_heavy_atom.values())
            protons.update(next(group for group in groups if name in group))
    is_exact = protons <= set(requested) and "x" not in atom_name and "y" not in atom_name
    for name in merge_atom_names(residue_name, frozenset(protons)):
        if residue_name == "TRP" and name != "HB%":  # its ring protons are in no group
            atoms |= dict.fromkeys(map(RosettaAtom, expand_atom_name(residue_name, name)))
        else:
            atoms[RosettaAtom(get_pseudo_atom_name(AtomReference("", "", residue_name, name)), 0.0, is_exact)] = None
    return tuple(atoms)


@lru_cache(maxsize=4096)
def get_centroid_atoms(residue_name: str, atom_name: str, is_first_residue: bool) -> tuple[RosettaAtom, ...]:
    """Return the alternatives for `AtomPair`: the atom itself, the backbone atom or CB that it is bonded to, or CEN."""
    residue_name = get_parent_name(residue_name)
    atoms = []
    for name in expand_atom_name(residue_name, atom_name):
        atom = RESIDUES[residue_name].possible_atoms[name]
        if name in CENTROID_ATOMS and not (name == "H" and is_first_residue):
            atoms.append(RosettaAtom(name))
        elif atom.parent in CENTROID_ATOMS:
            atoms.append(RosettaAtom(atom.parent, atom.bond_angstrom, False))
        else:
            atoms.append(RosettaAtom("CEN", _CENTROID_PADDING, False))
    return tuple(dict.fromkeys(atoms))
