"""`FoldingInputs`: the data of one structure calculation, its limits, and the molecule that it describes."""

from collections.abc import Collection
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from shiftfold.core.analysis.validation.residue_mapping import map_residues_by_id
from shiftfold.core.analysis.validation.resolution import ResolvedRestraints, resolve_restraints
from shiftfold.core.data.ensemble import Ensemble
from shiftfold.core.data.errors import InputError
from shiftfold.core.data.prediction import Prediction
from shiftfold.core.data.restraints import RestraintSet
from shiftfold.core.data.table import ShiftTable
from shiftfold.core.folding.limits import check_foldable
from shiftfold.core.folding.mechanics.molecule import Molecule, build_molecule
from shiftfold.core.inference.model_weights import ModelWeights
from shiftfold.core.preprocessing.phosphorylation import find_phosphorylated_sites, get_parent_sequence

_MAX_DISULFIDE_BOUND_ANGSTROM = 3.0  # an SG-SG restraint this short declares a bond

type Disulfides = tuple[tuple[int, int], ...]  # pairs of residue indices


@dataclass(frozen=True, eq=False)
class FoldingInputs:
    prediction: Prediction  # by the fusion method
    restraints: RestraintSet = field(default_factory=RestraintSet)
    chain_names: tuple[str, ...] = ()  # of the one or two copies to fold; by default, the table's chain alone
    language_model_contacts: NDArray[np.float32] | None = None  # (residue, residue) probabilities
    template: Ensemble | None = None
    weights: ModelWeights = field(default_factory=ModelWeights)

    def __post_init__(self) -> None:
        check_foldable(self.table, max(len(self.chain_names), 1))
        if self.prediction.torsions is None or self.prediction.p_chi1 is None:
            raise InputError("bad_option", "folding needs the angles and rotamers that only the fusion method predicts")

    @property
    def table(self) -> ShiftTable:
        return self.prediction.corrected

    @property
    def sequence(self) -> str:
        """With a phosphorylated residue as its parent."""
        return get_parent_sequence(self.table.sequence, find_phosphorylated_sites(self.table, None))

    def list_declared_disulfides(self) -> Disulfides:
        """Return the bonds within the chain that the sample or a short SG-SG restraint declares."""
        cysteines = {self.table.residue_ids[i]: i for i, letter in enumerate(self.sequence) if letter == "C"}
        id_pairs = list(self.table.sample.disulfides)
        for restraint in self.restraints.distances:
            (first, second), *others = restraint.pairs
            is_bond = first.atom_name == second.atom_name == "SG" and restraint.upper <= _MAX_DISULFIDE_BOUND_ANGSTROM
            if is_bond and not others and first.chain == second.chain == (self.chain_names or (self.table.chain,))[0]:
                id_pairs.append((first.residue_id, second.residue_id))
        pairs = [(cysteines[a], cysteines[b]) for a, b in id_pairs if a != b and a in cysteines and b in cysteines]
        return select_disjoint_pairs(pairs)

    def build_molecule(self, disulfides: Disulfides) -> Molecule:
        table = self.table
        chain_names = self.chain_names or (table.chain,)
        return build_molecule(self.sequence, table.residue_ids, chain_names, disulfides, table.oxidised)

    def resolve_restraints(self, molecule: Molecule) -> ResolvedRestraints:
        """Return the restraints without duplicates, as indices of the molecule's atoms."""
        return resolve_restraints(self.restraints.drop_duplicates(), molecule.table, map_residues_by_id(molecule.table))


def select_disjoint_pairs(pairs: Collection[tuple[int, int]]) -> Disulfides:
    """Return the pairs, in order, that share no residue with an earlier one."""
    selected: list[tuple[int, int]] = []
    for pair in pairs:
        if not any(set(pair) & set(earlier) for earlier in selected):
            selected.append(pair)
    return tuple(selected)
