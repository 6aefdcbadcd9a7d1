"""The result of `shiftfold.fold`."""

from typing import TYPE_CHECKING

from shiftfold.adapters.writers.folding.document import build_table
from shiftfold.adapters.writers.folding.files import render_result
from shiftfold.adapters.writers.folding.record import FoldRecord
from shiftfold.adapters.writers.folding.summary import render_summary
from shiftfold.api.results import build_frame

if TYPE_CHECKING:
    from pandas import DataFrame


class Fold(FoldRecord):
    """A calculated ensemble, with its verdict and its confidence."""

    def to_frame(self) -> DataFrame:
        """Return a row for each residue, with the TSV's columns."""
        return build_frame([build_table(self)])

    def render_files(self) -> dict[str, str | bytes]:
        """Return the content of each file that `output` would get, by name."""
        return render_result(self).render_directory_files("fold")

    def __repr__(self) -> str:
        return render_summary(self)
