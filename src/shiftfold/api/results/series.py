"""The result of `shiftfold.series`."""

from typing import TYPE_CHECKING

from shiftfold.adapters.writers.series import tables
from shiftfold.api.results import build_frame
from shiftfold.core.analysis.series import changes

if TYPE_CHECKING:
    from pandas import DataFrame


class Series(changes.Series):
    """One protein's shifts and predictions at each point of a series."""

    def to_frame(self) -> DataFrame:
        """Return a row for each point and residue, with the TSV's columns."""
        return build_frame(tables.build_tables(self))
