"""The result of `shiftfold.compare`."""

from typing import TYPE_CHECKING

from shiftfold.adapters.writers import comparison as writer
from shiftfold.api.results import build_frame
from shiftfold.core.analysis import comparison

if TYPE_CHECKING:
    from pandas import DataFrame


class Comparison(comparison.Comparison):
    """One chain's prediction, compared with one chain of a structure."""

    def to_frame(self) -> DataFrame:
        """Return a row for each residue, with the TSV's columns."""
        return build_frame(writer.build_tables([self]))

    def __repr__(self) -> str:
        return writer.render_summary([self])
