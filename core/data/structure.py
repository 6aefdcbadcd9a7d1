"""Views of an `Ensemble` for the shift-based analyses: a protein chain with its angles, and a model to be ranked."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from shiftfold.core.constants.residues import RESIDUES
from shiftfold.core.data.ensemble import MISSING, AtomTable, Ensemble
from shiftfold.core.data.table import RESIDUE_NAMES, Bools, Floats, Ints

BACKBONE = ("N", "CA", "C", "O")
MAX_PLDDT = 100
PHI, PSI, OMEGA, CHI1 = range(4)
MAX_PEPTIDE_BOND = 2.5  # angstroms, as in DSSP

# The fourth atom of chi1, by IUPAC's rules. Proline is omitted, because its ring determines chi1.
GAMMA_ATOMS = {
    letter: atoms[-1] for letter, name in RESIDUE_NAMES.items() if (atoms := RESIDUES[name].chi_atoms.get("chi1"))
}


class BackboneAtom(IntEnum):
    """Indices into the atom axis of `StructureChain.backbone`."""

    N = 0
    CA = 1
    C = 2
    O = 3  # noqa: E741


@dataclass(frozen=True, eq=False)
class Conformer:
    """The angles and CA trace of one chain in one model, which is all that a text silent file stores."""

    name: str
    sequence: str
    residue_ids: tuple[str, ...]
    dihedrals: Floats  # (residue, 4), as in StructureChain
    alpha_carbons: Floats  # (residue, xyz)
    is_linked: Bools  # (residue,), as in StructureChain
    plddt: Floats | None = None


@dataclass(frozen=True, eq=False)
class Candidate:
    """One model of a file."""

    chains: Sequence[Conformer]
    source: str
    number: int  # its 1-based index in the file
    build_ensemble: Callable[[], Ensemble]  # returns all atoms of this one model
    tag: str = ""  # its name in a silent file
    energy: float | None = None  # Rosetta's total


class _ChainIndex(NamedTuple):
    sequence: str
    residue_ids: tuple[str, ...]
    residue_indices: Ints
    backbone_atoms: Ints  # (residue, BackboneAtom)
    dihedral_atoms: Ints  # (residue, angle, 4), for PHI, PSI, OMEGA and CHI1


@dataclass(frozen=True, eq=False)
class StructureChain:
    """The residues of one protein chain that have N, CA and C. Where some are missing, `is_linked` shows the break."""

    ensemble: Ensemble
    name: str

    @cached_property
    def _chain_index(self) -> _ChainIndex:
        return _index_chains(self.ensemble.table)[self.name]

    @property
    def sequence(self) -> str:
        """A modified residue has its parent's letter, or X."""
        return self._chain_index.sequence

    @property
    def residue_ids(self) -> tuple[str, ...]:
        return self._chain_index.residue_ids

    @property
    def residue_indices(self) -> Ints:
        """(residue,): indices into the residues of the ensemble's table."""
        return self._chain_index.residue_indices

    @property
    def source(self) -> str:
        return self.ensemble.source

    @property
    def method(self) -> str | None:
        return self.ensemble.method

    @cached_property
    def plddt(self) -> Floats | None:
        """(residue,): a predicted model's confidence at each CA, 0 to 100. ESMFold writes it from 0 to 1."""
        if not self.ensemble.has_plddt:
            return None
        scores = self.ensemble.b_factors[0, self._chain_index.backbone_atoms[:, BackboneAtom.CA]]
        return np.asarray(MAX_PLDDT * scores if scores.max() <= 1 else scores)

    @cached_property
    def backbone(self) -> Floats:
        """(model, residue, BackboneAtom, xyz) in angstroms; NaN for a missing atom."""
        return self.ensemble.get_coordinates(self._chain_index.backbone_atoms)

    @cached_property
    def is_linked(self) -> Bools:
        """(model, residue): whether a peptide bond joins the residue to the one before it."""
        is_linked = np.zeros(self.backbone.shape[:2], dtype=bool)
        bonds = self.backbone[:, 1:, BackboneAtom.N] - self.backbone[:, :-1, BackboneAtom.C]
        is_linked[:, 1:] = np.linalg.norm(bonds, axis=-1) <= MAX_PEPTIDE_BOND
        return is_linked

    @cached_property
    def dihedrals(self) -> Floats:
        """(model, residue, 4): PHI, PSI, OMEGA and CHI1 in degrees; NaN at ends, at breaks and without atoms."""
        dihedrals = self.ensemble.compute_dihedrals(self._chain_index.dihedral_atoms)
        models, after_break = np.nonzero(~self.is_linked)
        dihedrals[models, after_break, PHI] = np.nan
        dihedrals[models, after_break, OMEGA] = np.nan
        dihedrals[models, after_break - 1, PSI] = np.nan
        return dihedrals

    @property
    def angles(self) -> Floats:
        """(model, residue, 2): phi and psi."""
        return self.dihedrals[..., [PHI, PSI]]

    @property
    def omega(self) -> Floats:
        """(model, residue), for the bond before the residue."""
        return self.dihedrals[..., OMEGA]

    @property
    def chi1(self) -> Floats:
        """(model, residue); NaN for Gly, Ala, Pro and X."""
        return self.dihedrals[..., CHI1]

    def to_conformer(self) -> Conformer:
        """Return the first model as a `Conformer`."""
        geometry = (self.dihedrals[0], self.backbone[0, :, BackboneAtom.CA], self.is_linked[0])
        return Conformer(self.name, self.sequence, self.residue_ids, *geometry, self.plddt)


def list_chains(ensemble: Ensemble) -> list[StructureChain]:
    """Return a view of each protein chain."""
    return [StructureChain(ensemble, name) for name in _index_chains(ensemble.table)]


@lru_cache(maxsize=4)
def _index_chains(table: AtomTable) -> dict[str, _ChainIndex]:
    """Index each chain that has a residue with N, CA and C. Of residues with the same id, the first is used."""
    chains = {}
    for name, residue_indices in table.protein_chains.items():
        index_by_id: dict[str, int] = {}
        for index in residue_indices.tolist():
            if table.atoms_by_residue[index].keys() >= {"N", "CA", "C"}:
                index_by_id.setdefault(table.residues[index].residue_id, index)
        if index_by_id:
            chains[name] = _index_chain(table, index_by_id)
    return chains


def _index_chain(table: AtomTable, index_by_id: dict[str, int]) -> _ChainIndex:
    residue_indices = list(index_by_id.values())
    sequence = "".join(table.sequence[index] for index in residue_indices)
    atom_indices = np.array([
        [table.atoms_by_residue[index].get(name, MISSING) for name in (*BACKBONE, "CB", GAMMA_ATOMS.get(letter, "?"))]
        for index, letter in zip(residue_indices, sequence, strict=True)
    ])  # fmt: skip
    n, ca, c, _, cb, gamma = atom_indices.T
    # The angles that wrap around the chain's ends are masked by `is_linked`.
    previous_ca, previous_c, next_n = np.roll(ca, 1), np.roll(c, 1), np.roll(n, -1)
    quadruples = [(previous_c, n, ca, c), (n, ca, c, next_n), (previous_ca, previous_c, n, ca), (n, ca, cb, gamma)]
    return _ChainIndex(
        sequence,
        tuple(index_by_id),
        np.array(residue_indices),
        atom_indices[:, : len(BACKBONE)],
        np.array(quadruples).transpose(2, 0, 1),
    )
