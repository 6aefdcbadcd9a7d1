"""The result of `shiftfold.rank`."""

from typing import TYPE_CHECKING

from shiftfold.adapters.writers import best_models
from shiftfold.adapters.writers import ranking as writer
from shiftfold.api.results import build_frame
from shiftfold.core.analysis.ranking import order

if TYPE_CHECKING:
    from pandas import DataFrame


class Ranking(order.Ranking):
    """Models, sorted by their fit to one chain's prediction."""

    def to_frame(self) -> DataFrame:
        """Return a row for each model, best first, with the TSV's columns."""
        return build_frame(writer.build_tables(self))

    def to_pdb(self) -> str:
        """Return the best models as an ensemble, superposed over the rigid core."""
        return best_models.render_ensemble(self)

    def __repr__(self) -> str:
        return writer.render_summary(self)
