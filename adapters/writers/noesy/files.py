"""The files of a NOESY assignment."""

from collections.abc import Iterable

from shiftfold.adapters.writers.noesy.nef import render_nef_project
from shiftfold.adapters.writers.noesy.xeasy import FILE_STEM, list_peak_file_names, render_xeasy_files
from shiftfold.adapters.writers.restraints.cyana import render_cyana
from shiftfold.core.analysis.noesy.selection import Selection
from shiftfold.core.data.peaks import PeakList
from shiftfold.core.data.restraints import RestraintSet


def list_file_names(peak_lists: Iterable[PeakList]) -> list[str]:
    """Return the names that `render_assignment_files` can give."""
    return [*(f"{FILE_STEM}.{suffix}" for suffix in ("nef", "upl", "prot", "seq")), *list_peak_file_names(peak_lists)]


def render_assignment_files(selection: Selection, restraints: RestraintSet) -> dict[str, str]:
    """Return text by file name; none if no peak list was used."""
    if not selection.candidates.spectra:
        return {}
    files = {f"{FILE_STEM}.nef": render_nef_project(selection, restraints)}
    if upper_limits := render_cyana(restraints).files.get("distances.upl"):
        files[f"{FILE_STEM}.upl"] = upper_limits
    return files | render_xeasy_files(selection)
