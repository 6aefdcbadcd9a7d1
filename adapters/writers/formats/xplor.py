"""Dihedral restraints for XPLOR-NIH and CNS, `.tbl`."""

from collections.abc import Sequence

from shiftfold.adapters.writers.identifiers import join_lines
from shiftfold.adapters.writers.provenance import build_preamble
from shiftfold.adapters.writers.restraints.row_formats import format_dihedral, format_selection
from shiftfold.core.analysis.restraints import derive_dihedral_restraints
from shiftfold.core.data.prediction import Prediction

_FORCE_CONSTANT = 1.0


def render_restraints(predictions: Sequence[Prediction]) -> str:
    """Return four atoms, force constant, target, half-width and exponent for each. Several chains get segids."""
    rows = [f"! {line}" for line in build_preamble(predictions, "Dihedral restraints")]
    for prediction in predictions:
        table = prediction.table
        segment = table.chain if len(predictions) > 1 else ""
        for restraint in derive_dihedral_restraints(prediction):
            if restraint.angle == "OMEGA":
                rows.append("! A cis bond: make it cis in the PSF too, or the covalent terms hold it trans")
            selections = [format_selection(segment, table.residue_ids[i], name) for i, name in restraint.atoms]
            center, half_width = round(restraint.target, 1), round(restraint.half_width, 1)
            comment = f"{restraint.angle} {restraint.comment_text}"
            rows += format_dihedral(selections, _FORCE_CONSTANT, center, half_width, comment)
    return join_lines(rows)
