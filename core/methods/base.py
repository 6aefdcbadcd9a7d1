"""The part of a `Prediction` that is the same for every method."""

from collections.abc import Iterable

from shiftfold.core.analysis.flexibility import compute_order_parameters
from shiftfold.core.data.prediction import Prediction
from shiftfold.core.data.table import Floats, Note
from shiftfold.core.preprocessing.pipeline import PreprocessedShifts


def build_prediction(
    preprocessed: PreprocessedShifts, method: str, probabilities: Floats, notes: Iterable[Note] = ()
) -> Prediction:
    """Return a prediction with S2, and with `notes` after those of the reader and the preprocessing."""
    return Prediction(
        table=preprocessed.table,
        corrected=preprocessed.corrected,
        method=method,
        probabilities=probabilities,
        offsets_ppm=preprocessed.offsets_ppm,
        notes=(*preprocessed.table.notes, *preprocessed.notes, *notes),
        s2=compute_order_parameters(preprocessed.secondary_shifts),
        secondary_shifts=preprocessed.secondary_shifts,
    )
