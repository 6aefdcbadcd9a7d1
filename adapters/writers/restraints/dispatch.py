"""From a format's name to its writer. pynmrstar is imported only for the two formats that need it."""

from collections.abc import Callable, Sequence

from shiftfold.adapters.writers.restraints import RestraintFormat
from shiftfold.adapters.writers.restraints.common import RenderedRestraints
from shiftfold.adapters.writers.restraints.cyana import render_cyana
from shiftfold.adapters.writers.restraints.pales import render_pales
from shiftfold.adapters.writers.restraints.rosetta import render_rosetta
from shiftfold.adapters.writers.restraints.table import render_tables
from shiftfold.adapters.writers.restraints.xplor import render_xplor
from shiftfold.core.data.restraints import RestraintSet
from shiftfold.core.data.table import ShiftTable


def render_restraints(
    restraints: RestraintSet, file_format: RestraintFormat, tables: Sequence[ShiftTable] = ()
) -> RenderedRestraints:
    """Return the format's files. NEF and NMR-STAR also hold the shifts of `tables`, the restraints' own molecule."""
    if file_format == "nef" or file_format == "nmrstar":
        from shiftfold.adapters.writers.restraints.documents import render_nef, render_nmrstar

        return (render_nef if file_format == "nef" else render_nmrstar)(restraints, tables)
    renderers: dict[str, Callable[[RestraintSet], RenderedRestraints]] = {
        "cyana": render_cyana,
        "xplor": render_xplor,
        "rosetta": render_rosetta,
        "pales": render_pales,
        "csv": render_tables,
    }
    return renderers[file_format](restraints)
