"""The atoms of an `AtomTable` that a restraint's `AtomReference` selects."""

from typing import Literal, NamedTuple

from shiftfold.core.analysis.validation.residue_mapping import ResidueMapping
from shiftfold.core.constants.residues import RESIDUES, ResidueTopology, expand_atom_name, match_atom_names
from shiftfold.core.data.ensemble import MISSING, AtomTable
from shiftfold.core.data.restraints import AtomReference
from shiftfold.core.data.table import RESIDUE_NAMES

type UnresolvedReason = Literal["missing_residue", "different_residue", "missing_atom", "unsupported_atoms"]

_BACKBONE_ATOMS = frozenset({"N", "H", "CA", "HA", "C", "O"})  # equivalent in a mutated residue
_RADIUS_PER_BOND_ANGSTROMS = 1.15  # the extent of an all-trans chain of carbons that ends in a hydrogen


class UnresolvedAtomError(Exception):
    def __init__(self, reason: UnresolvedReason, atom: AtomReference) -> None:
        super().__init__(reason, atom)
        self.reason, self.atom = reason, atom


class SelectedAtom(NamedTuple):
    atom_index: int
    stereo_center: int = MISSING  # for an x/y name, the index of its prochiral centre
    stereo_state: int = 0  # the centre's state in which the name means this atom: 0 if x is the lower-numbered branch
    padding: float = 0.0  # for a substitute, its maximum distance from the missing atom, in angstroms
    name: str = ""  # of the atom that is meant, which differs from the table's for a substitute


class AtomSelector:
    """Resolves references, and numbers the prochiral centres that x/y names refer to.

    With `use_substitutes`, a missing atom is replaced by the nearest atom towards the backbone that the table has.
    """

    def __init__(self, table: AtomTable, mapping: ResidueMapping, use_substitutes: bool = False) -> None:
        self._table = table
        self._mapping = mapping
        self._use_substitutes = use_substitutes
        self._selections: dict[AtomReference, tuple[SelectedAtom, ...]] = {}
        self.stereo_centers: dict[tuple[int, int], int] = {}  # by residue index and index in `prochiral_pairs`

    def select_atoms(self, reference: AtomReference) -> tuple[SelectedAtom, ...]:
        """Return at least one atom, or raise UnresolvedAtomError. An x/y name selects both stereo partners."""
        if reference not in self._selections:
            self._selections[reference] = self._resolve_reference(reference)
        return self._selections[reference]

    def select_single_atom(self, reference: AtomReference) -> int:
        """Return the index of the one atom that `reference` names. A substitute is not accepted."""
        atom, *others = self.select_atoms(reference)
        if others or atom.padding:
            raise UnresolvedAtomError("unsupported_atoms" if others else "missing_atom", reference)
        return atom.atom_index

    def _resolve_reference(self, reference: AtomReference) -> tuple[SelectedAtom, ...]:
        residue_index = self._mapping.get((reference.chain, reference.residue_id))
        if residue_index is None:
            raise UnresolvedAtomError("missing_residue", reference)
        table_atoms = self._table.atoms_by_residue[residue_index]
        residue_name = RESIDUE_NAMES.get(self._table.sequence[residue_index], "")
        is_mutated = reference.residue_name in RESIDUES and residue_name not in ("", reference.residue_name)
        if is_mutated and reference.atom_name not in _BACKBONE_ATOMS:
            raise UnresolvedAtomError("different_residue", reference)

        names = expand_atom_name(residue_name, reference.atom_name)
        if names:
            selection = [self._select_atom(residue_index, RESIDUES[residue_name], reference, name) for name in names]
        else:  # a ligand, or the modification of an amino acid
            names = match_atom_names(reference.atom_name, table_atoms)
            selection = [SelectedAtom(table_atoms[name], name=name) for name in names]
        if atoms := tuple(atom for atom in selection if atom.atom_index != MISSING):
            return atoms
        raise UnresolvedAtomError("missing_atom", reference)

    def _select_atom(
        self, residue_index: int, topology: ResidueTopology, reference: AtomReference, name: str
    ) -> SelectedAtom:
        table_atoms = self._table.atoms_by_residue[residue_index]
        substitute, bond_count = name, 0
        while self._use_substitutes and substitute not in table_atoms and substitute in topology.possible_atoms:
            substitute = topology.possible_atoms[substitute].parent
            bond_count += 1
        atom = SelectedAtom(
            table_atoms.get(substitute, MISSING), padding=bond_count * _RADIUS_PER_BOND_ANGSTROMS, name=name
        )
        # The first x or y is the outermost choice: Arg HHx% is one NH2 group, and HH1x is one proton of NH1.
        stereo_index = next((i for i, character in enumerate(reference.atom_name) if character in "xy"), None)
        if stereo_index is None:
            return atom
        for pair_index, branches in enumerate(topology.prochiral_pairs):
            for branch_index, branch in enumerate(branches):
                if name in branch and branches[0][0][stereo_index:][:1] != branches[1][0][stereo_index:][:1]:
                    center = self.stereo_centers.setdefault((residue_index, pair_index), len(self.stereo_centers))
                    state = branch_index ^ (reference.atom_name[stereo_index] == "y")
                    return atom._replace(stereo_center=center, stereo_state=state)
        return atom
