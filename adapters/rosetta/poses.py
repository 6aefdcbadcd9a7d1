"""The models of a silent file: as angles to score, and as atoms to write."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import pairwise
from string import ascii_uppercase
from typing import ClassVar, NamedTuple

import numpy as np

from shiftfold.core.data.ensemble import AtomTable, Ensemble, Residue
from shiftfold.core.data.structure import (
    BACKBONE,
    CHI1,
    GAMMA_ATOMS,
    OMEGA,
    PHI,
    PSI,
    BackboneAtom,
    Conformer,
    list_chains,
)
from shiftfold.core.data.table import RESIDUE_NAMES, UNKNOWN_TYPE, Bools, Floats, Ints, encode_residue_types
from shiftfold.core.data.torsions import wrap_degrees
from shiftfold.core.geometry.backbone import build_anchored_backbone, build_carbonyl_oxygens

# The heavy atoms of each side chain, in Rosetta's order. Hydrogens follow them.
_SIDE_CHAINS = {
    "A": "CB",
    "R": "CB CG CD NE CZ NH1 NH2",
    "N": "CB CG OD1 ND2",
    "D": "CB CG OD1 OD2",
    "C": "CB SG",
    "Q": "CB CG CD OE1 NE2",
    "E": "CB CG CD OE1 OE2",
    "G": "",
    "H": "CB CG ND1 CD2 CE1 NE2",
    "I": "CB CG1 CG2 CD1",
    "L": "CB CG CD1 CD2",
    "K": "CB CG CD CE NZ",
    "M": "CB CG SD CE",
    "F": "CB CG CD1 CD2 CE1 CE2 CZ",
    "P": "CB CG CD",
    "S": "CB OG",
    "T": "CB OG1 CG2",
    "W": "CB CG CD1 CD2 NE1 CE2 CE3 CZ2 CZ3 CH2",
    "Y": "CB CG CD1 CD2 CE1 CE2 CZ OH",
    "V": "CB CG1 CG2",
}
_CA_CB_ANGSTROMS = (1.4, 1.7)
_MAX_EXTRA_BACKBONE_ATOMS = 3  # between O and CB: OXT at a chain's end, or virtual atoms at a cut
_MAX_CENTROID_ATOMS = 9  # in a typical residue; a full-atom one has about 15


class _AtomLayout(NamedTuple):
    table: AtomTable
    positions: Ints  # (atom,): the residue's position in the pose
    offsets: Ints  # (atom,): the atom's index in its residue, counted from N or, in a side chain, from CB
    is_side_chain: Bools


@dataclass(frozen=True, eq=False)
class _Pose:
    letters: str  # Rosetta's: one that is no amino acid stands for a ligand or a virtual residue
    chain_ends: Sequence[int]  # the number of the last residue of each chain but the last

    def _iter_chain_positions(self) -> Iterator[tuple[str, Ints]]:
        """Each chain's name, and the positions of its amino acids."""
        is_amino_acid = encode_residue_types(self.letters) != UNKNOWN_TYPE
        inner_ends = sorted(end for end in self.chain_ends if end < len(self.letters))
        for index, (start, stop) in enumerate(pairwise([0, *inner_ends, len(self.letters)])):
            positions = start + np.flatnonzero(is_amino_acid[start:stop])
            if len(positions):
                yield ascii_uppercase[index % len(ascii_uppercase)], positions

    def _get_residues(self, positions: Ints) -> tuple[str, tuple[str, ...]]:
        """Their sequence and their ids."""
        return _get_sequence_and_ids(self.letters, tuple(positions.tolist()))

    def _get_layout(self, max_side_chain_atoms: int | None) -> _AtomLayout:
        return _build_layout(self.letters, tuple(self.chain_ends), max_side_chain_atoms)


@dataclass(frozen=True, eq=False)
class AnglePose(_Pose):
    angles: Floats  # (residue, 3): phi, psi, and the omega of the bond after the residue
    alpha_carbons: Floats
    chi1: Floats

    def to_conformers(self) -> list[Conformer]:
        found = []
        for name, positions in self._iter_chain_positions():
            sequence, residue_ids = self._get_residues(positions)
            linked = np.diff(positions, prepend=np.nan) == 1
            dihedrals = self._get_dihedrals(positions, linked)
            found.append(Conformer(name, sequence, residue_ids, dihedrals, self.alpha_carbons[positions], linked))
        return found

    def _get_dihedrals(self, positions: Ints, linked: Bools) -> Floats:
        """Rosetta writes 0 for an angle that does not exist."""
        phi, psi, omega_after = wrap_degrees(self.angles).T
        dihedrals = np.empty((len(positions), 4))
        dihedrals[:, PHI] = np.where(linked, phi[positions], np.nan)
        dihedrals[:, PSI] = np.where(np.roll(linked, -1), psi[positions], np.nan)
        dihedrals[:, OMEGA] = np.where(linked, omega_after[positions - 1], np.nan)
        dihedrals[:, CHI1] = np.where(_has_chi1(self.letters), wrap_degrees(self.chi1), np.nan)[positions]
        return dihedrals

    def build_ensemble(self) -> Ensemble:
        """Return the backbone, with ideal bonds."""
        backbones = [self._build_backbone(positions) for _, positions in self._iter_chain_positions()]
        return _wrap_coordinates(self._get_layout(0).table, np.concatenate([np.empty((0, 3)), *backbones]))

    def _build_backbone(self, positions: Ints) -> Floats:
        phi, psi, omega_after = self.angles[positions].T
        angles = np.stack([phi, psi, np.roll(omega_after, 1)], axis=1)
        backbone = build_anchored_backbone(self.alpha_carbons[positions], angles)
        return np.concatenate([backbone, build_carbonyl_oxygens(backbone)[:, None]], axis=1).reshape(-1, 3)


@dataclass(frozen=True, eq=False)
class AtomPose(_Pose):
    MAX_COORDINATE: ClassVar[float] = 1e5  # angstroms from the origin; more is a damaged number

    points: Floats  # (atom, xyz): all the residues', end to end, each starting with N, CA, C and O
    counts: Ints  # of each residue's atoms

    def to_conformers(self) -> list[Conformer]:
        return [chain.to_conformer() for chain in list_chains(self.build_ensemble())]

    def build_ensemble(self) -> Ensemble:
        """Return the heavy atoms; of a centroid model's side chains, only CB."""
        layout = self._get_layout(None if self._is_full_atom else 1)
        offsets = layout.offsets + layout.is_side_chain * self._cb_indices[layout.positions]
        coordinates = self.points.take(self._residue_starts[layout.positions] + offsets, axis=0, mode="clip")
        coordinates[offsets >= self.counts[layout.positions]] = np.nan
        return _wrap_coordinates(layout.table, coordinates)

    @cached_property
    def _residue_starts(self) -> Ints:
        return np.cumsum(self.counts) - self.counts

    @cached_property
    def _is_full_atom(self) -> bool:
        return bool(np.count_nonzero(self.counts > _MAX_CENTROID_ATOMS) > len(self.counts) / 2)

    def _get_atom_coordinates(self, place: int) -> Floats:
        """(residue, xyz): the atom at this place in each residue; NaN if it has fewer."""
        atoms = self.points.take(self._residue_starts + place, axis=0, mode="clip")
        atoms[place >= self.counts] = np.nan
        return atoms

    @cached_property
    def _cb_indices(self) -> Ints:
        """CB is the first atom after O that is bonded to CA. A residue without one gets a place past its atoms."""
        places = self.counts.copy()
        alpha = self._get_atom_coordinates(BackboneAtom.CA)
        shortest, longest = _CA_CB_ANGSTROMS
        for place in reversed(range(len(BACKBONE), len(BACKBONE) + _MAX_EXTRA_BACKBONE_ATOMS + 1)):
            distance = np.linalg.norm(self._get_atom_coordinates(place) - alpha, axis=1)
            places[(distance > shortest) & (distance < longest)] = place
        return places


@lru_cache(maxsize=16)
def _get_sequence_and_ids(letters: str, positions: tuple[int, ...]) -> tuple[str, tuple[str, ...]]:
    return "".join(letters[position] for position in positions), tuple(str(position + 1) for position in positions)


@lru_cache(maxsize=16)
def _has_chi1(letters: str) -> Bools:
    return np.array([letter in GAMMA_ATOMS for letter in letters])


@lru_cache(maxsize=16)
def _build_layout(letters: str, chain_ends: tuple[int, ...], max_side_chain_atoms: int | None) -> _AtomLayout:
    spans = _Pose(letters, chain_ends)._iter_chain_positions()
    chains = {position: name for name, positions in spans for position in positions.tolist()}
    residues = [Residue(chain, str(i + 1), RESIDUE_NAMES[letters[i]], letters[i]) for i, chain in chains.items()]
    atom_names = [(*BACKBONE, *_SIDE_CHAINS[residue.letter].split()[:max_side_chain_atoms]) for residue in residues]
    table = AtomTable.from_atom_names(residues, atom_names)
    indices = np.arange(len(table)) - np.searchsorted(table.residue_indices, table.residue_indices)
    is_side_chain = indices >= len(BACKBONE)
    positions = np.array(list(chains), dtype=np.intp)[table.residue_indices]
    return _AtomLayout(table, positions, indices - len(BACKBONE) * is_side_chain, is_side_chain)


def _wrap_coordinates(table: AtomTable, coordinates: Floats) -> Ensemble:
    return Ensemble(table, coordinates[None], np.zeros((1, len(table))))
