"""`FoldRecord`: a `FoldResult`, with the inputs and the measurements that its files report."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from shiftfold.core.analysis.stereochemistry import Stereochemistry, assess_stereochemistry
from shiftfold.core.analysis.validation.dihedral_conflicts import DihedralConflict, find_dihedral_conflicts
from shiftfold.core.analysis.validation.violations import ValidationReport, validate_ensemble
from shiftfold.core.data.restraints import RestraintSet
from shiftfold.core.data.structure import BackboneAtom, StructureChain, list_chains
from shiftfold.core.data.table import Bools, Floats, Note, ShiftTable
from shiftfold.core.folding.result import FoldResult
from shiftfold.core.geometry import dssp
from shiftfold.core.geometry.backbone import CIS_LIMIT

if TYPE_CHECKING:
    from shiftfold.core.folding.noesy.cycles import NoesyResult

_THREE_STATES = str.maketrans("GIBTS-", "HHECCC")


@dataclass(frozen=True, eq=False, repr=False)
class FoldRecord(FoldResult):
    """Per-residue arrays refer to the first copy of the chain."""

    input_restraints: RestraintSet  # of the folded chains, including duplicates and rejected restraints
    seed: int
    template_source: str | None
    language_model_name: str | None
    noesy: NoesyResult | None = None  # the assignment of the peak lists, if there were any

    @property
    def table(self) -> ShiftTable:
        return self.prediction.table

    @cached_property
    def chains(self) -> list[StructureChain]:
        return list_chains(self.ensemble)

    @property
    def reported_tm_score(self) -> float | None:
        """`expected_tm_score`; None if there is no ordered residue for it to refer to."""
        return self.expected_tm_score if self.is_ordered.any() else None

    @property
    def all_notes(self) -> list[Note]:
        return list(dict.fromkeys([*self.prediction.notes, *self.input_restraints.notes, *self.notes]))

    @cached_property
    def validation(self) -> ValidationReport | None:
        """The ensemble against `input_restraints`; None if there are none."""
        return validate_ensemble(self.input_restraints, self.ensemble) if self.input_restraints else None

    @cached_property
    def dihedral_conflicts(self) -> list[DihedralConflict]:
        return find_dihedral_conflicts(self.input_restraints, self.prediction)

    @cached_property
    def stereochemistry(self) -> Stereochemistry:
        """Clashes of all residues, and Ramachandran regions of the ordered ones."""
        return assess_stereochemistry(self.ensemble, np.tile(self.is_ordered, len(self.chains)))

    @cached_property
    def secondary_structure(self) -> str:
        """H, E or C for each residue of the first model, by DSSP."""
        letters = dssp.assign_states(list_chains(self.ensemble.select_models([0])))[0][0]
        return "".join(letters).translate(_THREE_STATES)

    @cached_property
    def rmsf_angstrom(self) -> Floats:
        """(residue,): the rms distance of CA from its mean position over the models; NaN for a single model."""
        alpha_carbons = self.chains[0].backbone[:, :, BackboneAtom.CA]
        rmsf = np.sqrt(alpha_carbons.var(axis=0).sum(axis=1))
        return rmsf if self.ensemble.model_count > 1 else np.full(len(rmsf), np.nan)

    @property
    def is_cis(self) -> Bools:
        """(residue,): whether the peptide bond before the residue is cis in the first model."""
        return np.asarray(np.abs(self.chains[0].omega[0]) < CIS_LIMIT)
