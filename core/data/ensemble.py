"""`Ensemble`: the coordinates of every atom in every model of a structure, and the `AtomTable` that names the atoms."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from shiftfold.core.data.table import Bools, Floats, Ints

MISSING = -1  # the index of an atom or residue that a table does not have
NON_PROTEIN = "-"  # the one-letter code of a ligand, water or nucleotide


class Residue(NamedTuple):
    chain: str
    residue_id: str  # the author's number, with any insertion code
    name: str  # the component id, such as "ALA" or "MSE"
    letter: str  # the one-letter code: the parent's for a modified residue, "X" if unknown, or NON_PROTEIN


@dataclass(frozen=True, eq=False)
class AtomTable:
    """The residues and atoms that all models share. Atoms are sorted by residue, and a residue's atom names are unique.

    Tables compare by identity, so a table is a cheap cache key for whatever is derived from it.
    """

    residues: tuple[Residue, ...]
    atom_names: tuple[str, ...]
    elements: tuple[str, ...]  # symbols, such as "C" or "Se"
    residue_indices: Ints  # (atom,): indices into `residues`

    @classmethod
    def from_atom_names(cls, residues: Iterable[Residue], atom_names: Sequence[Sequence[str]]) -> Self:
        """Build a table from each residue's atom names. An atom's element is the first letter of its name."""
        flat_names = tuple(name for names in atom_names for name in names)
        residue_indices = np.array([index for index, names in enumerate(atom_names) for _ in names], dtype=np.intp)
        return cls(tuple(residues), flat_names, tuple(name[0] for name in flat_names), residue_indices)

    def __len__(self) -> int:
        return len(self.atom_names)

    @cached_property
    def sequence(self) -> str:
        """One letter for each residue of every chain."""
        return "".join(residue.letter for residue in self.residues)

    @cached_property
    def protein_chains(self) -> dict[str, Ints]:
        """The indices of each chain's amino acids, by chain name."""
        indices_by_chain: dict[str, list[int]] = {}
        for index, residue in enumerate(self.residues):
            if residue.letter != NON_PROTEIN:
                indices_by_chain.setdefault(residue.chain, []).append(index)
        return {chain: np.array(indices) for chain, indices in indices_by_chain.items()}

    @cached_property
    def is_hydrogen(self) -> Bools:
        """(atom,): true for hydrogen and deuterium."""
        return np.isin(self.elements, ("H", "D"))

    @cached_property
    def atoms_by_residue(self) -> tuple[dict[str, int], ...]:
        """Each residue's atom indices, by atom name."""
        atoms: tuple[dict[str, int], ...] = tuple({} for _ in self.residues)
        for index, (residue_index, name) in enumerate(zip(self.residue_indices.tolist(), self.atom_names, strict=True)):
            atoms[residue_index][name] = index
        return atoms

    @cached_property
    def _residue_index_by_id(self) -> dict[tuple[str, str], int]:
        return {(residue.chain, residue.residue_id): i for i, residue in reversed(list(enumerate(self.residues)))}

    def find_residue(self, chain: str, residue_id: str) -> int:
        """Return the index of the first residue with this chain and id, or MISSING."""
        return self._residue_index_by_id.get((chain, residue_id), MISSING)

    def find_atom(self, residue_index: int, atom_name: str) -> int:
        """Return the atom's index, or MISSING."""
        return self.atoms_by_residue[residue_index].get(atom_name, MISSING)

    def find_atoms(self, atom_name: str) -> Ints:
        """Return (residue,) indices of the atom with this name in each residue; MISSING where there is none."""
        return np.array([atoms.get(atom_name, MISSING) for atoms in self.atoms_by_residue], dtype=np.intp)

    def find_contact_atoms(self) -> Ints:
        """Return (residue,) indices of the atom that defines a residue's contacts: CB, or CA if it has none."""
        beta_carbons = self.find_atoms("CB")
        return np.where(beta_carbons == MISSING, self.find_atoms("CA"), beta_carbons)


@dataclass(frozen=True, eq=False)
class Ensemble:
    """One or more models of the same molecules."""

    table: AtomTable
    coordinates: Floats  # (model, atom, xyz) in angstroms; NaN for an atom that a model lacks
    b_factors: Floats  # (model, atom); for a predicted model, its confidence
    source: str = ""
    method: str | None = None  # "X-ray", "NMR", "EM" or "predicted", where known
    has_plddt: bool = False  # whether `b_factors` holds pLDDT

    @property
    def model_count(self) -> int:
        return len(self.coordinates)

    def get_coordinates(self, atom_indices: Ints) -> Floats:
        """Return (model, *atom_indices.shape, xyz) coordinates; NaN where an index is MISSING."""
        coordinates = self.coordinates[:, atom_indices]
        coordinates[:, atom_indices == MISSING] = np.nan
        return coordinates

    def compute_dihedrals(self, atom_indices: Ints) -> Floats:
        """Return (model, ...) angles in degrees for (..., 4) atom indices; NaN where an atom is missing."""
        first, axis, last = np.moveaxis(np.diff(self.get_coordinates(atom_indices), axis=-2), -2, 0)
        first_normal, last_normal = np.cross(first, axis), np.cross(axis, last)
        sine = np.linalg.norm(axis, axis=-1) * np.vecdot(first, last_normal)
        return np.asarray(np.degrees(np.arctan2(sine, np.vecdot(first_normal, last_normal))))

    def select_models(self, model_indices: slice | Sequence[int] | Ints) -> Self:
        return replace(self, coordinates=self.coordinates[model_indices], b_factors=self.b_factors[model_indices])
