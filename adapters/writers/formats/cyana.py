"""CYANA's torsion angle restraints, `.aco`."""

import re

from shiftfold.adapters.writers.identifiers import get_residue_name, join_lines, sanitise_label
from shiftfold.adapters.writers.provenance import build_preamble
from shiftfold.adapters.writers.restraints.row_formats import format_angle_row
from shiftfold.core.analysis.restraints import derive_dihedral_restraints
from shiftfold.core.data.prediction import Prediction


def render_restraints(prediction: Prediction) -> str:
    """Return restraints in the user's numbering. A residue with an insertion code is commented out.

    CYANA keeps omega fixed, at the value that its sequence file gives. So a cis bond is a comment, not a restraint.
    Its proline has a rigid ring and no angle PHI, and it rejects a restraint on an angle that it lacks.
    """
    table = prediction.table
    cis_bonds, rows = [], []
    for restraint in derive_dihedral_restraints(prediction):
        label, name = sanitise_label(table.residue_ids[restraint.position]), get_residue_name(table, restraint.position)
        if restraint.angle == "OMEGA":
            probability = f"p={restraint.probability:.2f}"
            cis_bonds.append(
                f"# The bond before {name} {label} is cis ({probability}): write c{name} in the sequence file"
            )
            continue
        if (name, restraint.angle) == ("PRO", "PHI"):
            continue
        row = format_angle_row(label, name, restraint.angle, round(restraint.lower, 1), round(restraint.upper, 1))
        row += f"  # {restraint.comment_text}"
        rows.append(row if re.fullmatch(r"-?\d+", label) else f"# give this residue a whole number: {row}")
    comments = [f"# {line}" for line in build_preamble([prediction], "Dihedral restraints")]
    return join_lines([*comments, *cis_bonds, *rows])
