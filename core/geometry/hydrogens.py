"""IUPAC atom names and ideal hydrogens for models that lack them."""

import re
from dataclasses import replace
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from shiftfold.core.constants.residues import AMINE_PROTONS, PREVIOUS_RESIDUE, RESIDUES, InternalCoordinate
from shiftfold.core.data.ensemble import MISSING, NON_PROTEIN, AtomTable, Ensemble
from shiftfold.core.data.structure import MAX_PEPTIDE_BOND
from shiftfold.core.data.table import RESIDUE_NAMES, Floats, Ints
from shiftfold.core.geometry.backbone import normalise_vectors

_MAX_DISULFIDE_ANGSTROMS = 2.5
_ROTATABLE_PROTON_DEGREES = 180.0  # the dihedral given to hydroxyl and thiol protons, which the heavy atoms do not fix
_LEADING_DIGIT = re.compile(r"(\d)(.+)")  # as in 1HB, of PDB format 2 and Rosetta
_DEUTERIUM_PREFIX = re.compile(r"^(\d?)D")
_ALIASES = {"HN": "H", "HT1": "H1", "HT2": "H2", "HT3": "H3", "OT1": "O", "OT2": "OXT", "OC1": "O", "OC2": "OXT"}
_ALIASES_BY_RESIDUE = {  # of CHARMM and GROMACS
    "ILE": {"CD": "CD1", "HD1": "HD11", "HD2": "HD12", "HD3": "HD13"},
    "SER": {"HG1": "HG"},
    "CYS": {"HG1": "HG"},
}
# In the peptide plane, opposite to CA. The topology's definition needs omega, which a model gives only implicitly.
_AMIDE_PROTON = RESIDUES["ALA"].possible_atoms["H"]._replace(dihedral_atom="CA", torsion=None)


class _Placements(NamedTuple):
    atom_indices: Ints  # (atom, 4): the new atom, its parent, its angle atom and its dihedral atom
    geometry: Floats  # (atom, 3): bond length, angle and dihedral


class _Plan(NamedTuple):
    table: AtomTable  # with IUPAC names and the new atoms
    source_indices: Ints  # (atom,): the index in the original table, or MISSING
    stages: tuple[_Placements, ...]  # CB, then the hydrogens, which may refer to it
    thiols: Ints  # (cysteine, 2): SG and HG


def add_hydrogens(ensemble: Ensemble) -> Ensemble:
    """Return `ensemble` with IUPAC atom names, and with each missing hydrogen and CB that its other atoms determine.

    Existing atoms do not move. Protonation is that at pH 7, with His on ND1, and rotors are staggered. An amide proton
    after a chain break and the HG of a disulfide are NaN. Ensembles that share a table still share one afterwards.
    """
    plan = _plan_additions(ensemble.table)
    coordinates = ensemble.get_coordinates(plan.source_indices)
    was_missing = np.isnan(coordinates[..., 0])
    for stage in plan.stages:
        is_needed = was_missing[:, stage.atom_indices[:, 0]].any(axis=0)
        if is_needed.any():
            atom_indices = stage.atom_indices[is_needed]
            positions = place_atoms(coordinates[:, atom_indices[:, 1:]], stage.geometry[is_needed])
            targets = atom_indices[:, 0]
            coordinates[:, targets] = np.where(was_missing[:, targets, None], positions, coordinates[:, targets])

    sulfurs, thiol_protons = plan.thiols.T
    separations = np.linalg.norm(coordinates[:, sulfurs, None] - coordinates[:, None, sulfurs], axis=-1)
    is_oxidized = (separations < _MAX_DISULFIDE_ANGSTROMS).sum(axis=-1) > 1  # each sulfur is near itself
    models, cysteines = np.nonzero(is_oxidized & was_missing[:, thiol_protons])
    coordinates[models, thiol_protons[cysteines]] = np.nan

    b_factors = ensemble.b_factors[:, plan.source_indices]
    for stage in plan.stages:
        targets, parents = stage.atom_indices[plan.source_indices[stage.atom_indices[:, 0]] == MISSING, :2].T
        b_factors[:, targets] = b_factors[:, parents]
    return replace(ensemble, table=plan.table, coordinates=coordinates, b_factors=b_factors)


def place_atoms(references: Floats, geometry: Floats) -> Floats:
    """Return (model, atom, xyz) from (model, atom, 3, xyz) references; NaN where the angle atom is not bonded."""
    parent, angle_atom, dihedral_atom = np.moveaxis(references, -2, 0)
    bond_length, angle, dihedral = geometry[:, :1], np.radians(geometry[:, 1:2]), np.radians(geometry[:, 2:])
    axis = normalise_vectors(parent - angle_atom)
    normal = normalise_vectors(np.cross(angle_atom - dihedral_atom, axis))
    perpendicular = np.cos(dihedral) * np.cross(normal, axis) + np.sin(dihedral) * normal
    positions = parent + bond_length * (np.sin(angle) * perpendicular - np.cos(angle) * axis)
    is_bonded = np.linalg.norm(parent - angle_atom, axis=-1, keepdims=True) <= MAX_PEPTIDE_BOND
    return np.where(is_bonded, positions, np.nan)


@lru_cache(maxsize=4)
def _plan_additions(table: AtomTable) -> _Plan:
    previous_residues = {
        index: previous for indices in table.protein_chains.values() for previous, index in pairwise(indices.tolist())
    }
    atoms: list[tuple[str, str, int, int]] = []  # name, element, residue index and source index
    definitions: list[tuple[int, InternalCoordinate]] = []
    for residue_index, sources in enumerate(table.atoms_by_residue):
        if (letter := table.sequence[residue_index]) != NON_PROTEIN:
            residue_name = RESIDUE_NAMES.get(letter, "")
            names = _normalize_atom_names(residue_name, tuple(sources))
            buildable = _list_buildable_atoms(residue_name, names, residue_index not in previous_residues)
            definitions += [(residue_index, atom) for atom in buildable]
            sources = dict(zip(names, sources.values(), strict=True))
            sources |= {atom.name: MISSING for atom in buildable if atom.name not in sources}
        for name, source in sources.items():
            element = name[0] if source == MISSING else table.elements[source]
            atoms.append((name, "H" if element == "D" else element, residue_index, source))
    atom_names, elements, residue_indices, source_indices = zip(*atoms, strict=True)
    new_table = AtomTable(table.residues, atom_names, elements, np.array(residue_indices))

    stages = tuple(
        _index_placements(new_table, [item for item in definitions if item[1].element == element], previous_residues)
        for element in ("C", "H")
    )
    thiols = np.stack([new_table.find_atoms("SG"), new_table.find_atoms("HG")], axis=1)
    return _Plan(new_table, np.array(source_indices), stages, thiols[(thiols != MISSING).all(axis=1)])


def _index_placements(
    table: AtomTable, definitions: list[tuple[int, InternalCoordinate]], previous_residues: dict[int, int]
) -> _Placements:
    def find_reference(residue_index: int, name: str) -> int:
        if name.startswith(PREVIOUS_RESIDUE):
            residue_index = previous_residues[residue_index]
        return table.find_atom(residue_index, name.removeprefix(PREVIOUS_RESIDUE))

    atom_indices = np.array(
        [[find_reference(index, name) for name in _get_atom_names(atom)] for index, atom in definitions], dtype=np.intp
    ).reshape(-1, 4)
    geometry = np.array([
        (atom.bond_angstrom, atom.angle_degrees, _ROTATABLE_PROTON_DEGREES if atom.torsion else atom.dihedral_degrees)
        for _, atom in definitions
    ]).reshape(-1, 3)  # fmt: skip
    # Only the previous residue's C can be missing. The amide proton then refers to itself, which keeps it NaN.
    return _Placements(np.where(atom_indices == MISSING, atom_indices[:, :1], atom_indices), geometry)


def _get_atom_names(atom: InternalCoordinate) -> tuple[str, str, str, str]:
    return atom.name, atom.parent, atom.angle_atom, atom.dihedral_atom


@lru_cache(maxsize=1024)
def _list_buildable_atoms(
    residue_name: str, names: tuple[str, ...], is_first_residue: bool
) -> tuple[InternalCoordinate, ...]:
    """Return the definitions of CB and the hydrogens whose reference atoms are among `names`."""
    topology = RESIDUES.get(residue_name)
    if topology is None:
        return ()
    atoms = [atom for atom in topology.atoms if (atom.element == "H" or atom.name == "CB") and atom.name != "H"]
    if "H" in topology.atom_names and not is_first_residue:
        atoms.append(_AMIDE_PROTON)
    elif "H" in topology.atom_names and "H" not in names:
        atoms += AMINE_PROTONS
    # A modification such as a phosphate replaces an exchangeable proton, and a His with HE2 has its tautomer already.
    is_modified = any(name not in topology.possible_atoms and name[:1] != "H" for name in names)
    if is_modified or (residue_name == "HIS" and "HE2" in names):
        atoms = [atom for atom in atoms if atom.parent[0] == "C" or atom.parent == "N"]
    # The phase of a rotor is arbitrary, so one that has some of its protons is not completed.
    rotors = (*topology.equivalent_protons, tuple(atom.name for atom in AMINE_PROTONS))
    skipped = {name for rotor in rotors if len(rotor) == 3 and set(rotor) & set(names) for name in rotor} - set(names)
    atoms = [atom for atom in atoms if atom.name not in skipped]
    available = {*names, _AMIDE_PROTON.angle_atom, *(["CB"] if {"N", "CA", "C"} <= set(names) else [])}
    return tuple(atom for atom in atoms if available.issuperset(_get_atom_names(atom)[1:]))


@lru_cache(maxsize=1024)
def _normalize_atom_names(residue_name: str, names: tuple[str, ...]) -> tuple[str, ...]:
    """Return IUPAC names for one residue's atoms; `names` itself if two atoms would get the same one.

    A methylene's 1HB and 2HB (PDB format 2, Rosetta) are HB2 and HB3, whereas X-PLOR's HB1 is HB3 and its HB2 stays.
    """
    aliases = _ALIASES | _ALIASES_BY_RESIDUE.get(residue_name, {})
    methylene_stems = set()
    if topology := RESIDUES.get(residue_name):
        groups = topology.protons_by_heavy_atom.items()
        methylene_stems = {protons[0][:-1] for parent, protons in groups if parent[0] == "C" and len(protons) == 2}
    has_third_number = {name[1:] for name in names if name.startswith("3")}  # 2HB and 3HB keep their numbers

    def normalize_name(name: str) -> str:
        name = _DEUTERIUM_PREFIX.sub(r"\1H", name)
        if match := _LEADING_DIGIT.fullmatch(name):
            number, stem = int(match[1]), match[2]
            name = f"{stem}{number + (stem in methylene_stems and stem not in has_third_number)}"
        elif name[:-1] in methylene_stems and name.endswith("1"):
            name = f"{name[:-1]}3"
        return aliases.get(name, name)

    normalized = tuple(map(normalize_name, names))
    return normalized if len(set(normalized)) == len(names) else names
