"""The result of `shiftfold.predict`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from shiftfold.adapters.writers import residues
from shiftfold.api.results import build_frame
from shiftfold.core.data import prediction

if TYPE_CHECKING:
    from pandas import DataFrame


class Prediction(prediction.Prediction):
    """The prediction for one chain. Every array has one row per residue, with NaN for absent."""

    def to_frame(self) -> DataFrame:
        """Return a row for each residue, with the TSV's columns. Residue labels are text."""
        columns: dict[str, Sequence[object]] = {**residues.build_label_columns(self.table)}
        for annotation, values in residues.list_tabulated_annotations(self):
            columns |= residues.build_columns(annotation, values)
        return build_frame([columns])

    def _repr_html_(self) -> str:
        from shiftfold.adapters.writers.report.page import render_card

        return render_card(self)
