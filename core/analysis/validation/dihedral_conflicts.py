"""Restraints on phi and psi that contradict the angles predicted from the shifts."""

from typing import Literal, NamedTuple

import numpy as np

from shiftfold.core.data.prediction import Prediction
from shiftfold.core.data.restraints import DihedralRestraint, RestraintSet
from shiftfold.core.data.torsions import wrap_degrees

type BackboneAngle = Literal["PHI", "PSI"]

MAX_CONFLICT_PROBABILITY = 0.02
MARGIN_DEGREES = 20.0  # added to each side of a restraint, so that a narrow range beside the prediction is no conflict
_CONFIDENT_CLASSES = ("Strong", "Generous")
_GRID_DEGREES = np.arange(-179.0, 180.0, 2.0)
# By atom names: the angle's axis in a prediction, and each atom's residue relative to the angle's.
_ANGLES: dict[tuple[str, ...], tuple[BackboneAngle, int, tuple[int, ...]]] = {
    ("C", "N", "CA", "C"): ("PHI", 0, (-1, 0, 0, 0)),
    ("N", "CA", "C", "N"): ("PSI", 1, (0, 0, 0, 1)),
}


class DihedralConflict(NamedTuple):
    restraint: DihedralRestraint
    position: int  # of the residue in the prediction's table
    angle: BackboneAngle
    predicted_degrees: float  # the mode of the angle's distribution
    probability: float  # predicted, that the angle is within MARGIN_DEGREES of the restraint's range


def find_dihedral_conflicts(restraints: RestraintSet, prediction: Prediction) -> list[DihedralConflict]:
    """Return the conflicts at confidently predicted residues, in chain order. Duplicates and copies count once."""
    torsions, table = prediction.torsions, prediction.table
    if torsions is None:
        return []
    chain_names = {chain.name for chain in restraints.chains if chain.table_chain == table.chain}
    positions = {residue_id: position for position, residue_id in enumerate(table.residue_ids)}
    marginals = torsions.components.tabulate_marginals(_GRID_DEGREES)
    conflicts: dict[tuple[int, int, float, float], DihedralConflict] = {}
    for restraint in restraints.dihedrals:
        rows = (restraint, *restraint.alternatives)
        definition = _ANGLES.get(tuple(atom.atom_name for atom in restraint.atoms))
        position = positions.get(restraint.atoms[1].residue_id)
        if not definition or position is None or any(row.atoms != restraint.atoms for row in rows):
            continue
        angle, axis, offsets = definition
        is_in_chain = all(
            atom.chain in chain_names and positions.get(atom.residue_id) == position + offset
            for atom, offset in zip(restraint.atoms, offsets, strict=True)
        )
        if not is_in_chain or torsions.classes[position] not in _CONFIDENT_CLASSES:
            continue
        density = torsions.weights[position] @ marginals[axis]
        is_allowed = [
            np.abs(wrap_degrees(_GRID_DEGREES - row.center)) <= row.half_width + MARGIN_DEGREES for row in rows
        ]
        probability = float(density[np.any(is_allowed, axis=0)].sum())
        if probability < MAX_CONFLICT_PROBABILITY:
            conflict = DihedralConflict(restraint, position, angle, float(_GRID_DEGREES[density.argmax()]), probability)
            conflicts.setdefault((position, axis, restraint.lower, restraint.upper), conflict)
    return [conflicts[key] for key in sorted(conflicts)]
