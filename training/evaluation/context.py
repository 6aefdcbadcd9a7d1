"""The evaluation context: a data set, prediction options, and the rule for which residues are scored."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shiftfold import predict
from shiftfold.core.constants.nuclei import NUCLEI
from shiftfold.core.data.errors import InputError
from shiftfold.core.data.options import Options
from shiftfold.core.data.prediction import Prediction
from shiftfold.core.data.table import Floats, Ints, ShiftTable, has_nearby_shifts
from shiftfold.training.corpus.records import NO_LABEL, Document, Record, load_records, read_documents
from shiftfold.training.evaluation import metrics

NUCLEUS_SUBSETS = {
    "all shifts": NUCLEI,
    "without HA": ("H", "N", "CA", "CB", "C"),
    "without carbons": ("H", "HA", "N"),
    "H and N alone": ("H", "N"),
    "HA alone": ("HA",),
    "sequence alone": (),
}
_MIN_GAP, _MAX_GAP = 3, 20  # residues


def keep_nuclei(table: ShiftTable, nuclei: Sequence[str]) -> ShiftTable:
    return replace(table, ppm=np.where(np.isin(NUCLEI, nuclei), table.ppm, np.nan))


def remove_half_of_shifts(table: ShiftTable, rng: np.random.Generator) -> ShiftTable:
    """Return `table` without the shifts of half its residues, removed in random runs of 3 to 20."""
    is_removed = np.zeros(len(table), bool)
    while is_removed.mean() < 0.5:
        run_length = rng.integers(_MIN_GAP, _MAX_GAP + 1)
        start = rng.integers(1 - run_length, len(table))
        is_removed[max(start, 0) : start + run_length] = True
    return replace(table, ppm=np.where(is_removed[:, None], np.nan, table.ppm))


def get_scored_states(record: Record) -> Ints:
    """Return the true states, with NO_LABEL where there is no shift within one residue."""
    return np.where(has_nearby_shifts(record.shift_table.ppm), record.state_labels, NO_LABEL)


def pool_residues(true_states: Iterable[Ints], predictions: Iterable[Prediction]) -> tuple[Ints, Floats]:
    """Return the true states and the predicted probabilities of all scored residues."""
    states, probabilities = (
        np.concatenate(list(true_states)),
        np.concatenate([prediction.probabilities for prediction in predictions]),
    )
    return states[states != NO_LABEL], probabilities[states != NO_LABEL]


def compute_pooled_q3(true_states: Iterable[Ints], predictions: Iterable[Prediction]) -> float:
    states, probabilities = pool_residues(true_states, predictions)
    return metrics.compute_q3(metrics.compute_confusion_matrix(states, probabilities.argmax(axis=1)))


def compute_pooled_calibration_error(true_states: Iterable[Ints], predictions: Iterable[Prediction]) -> float:
    states, probabilities = pool_residues(true_states, predictions)
    return metrics.compute_calibration_error(probabilities.max(axis=1), probabilities.argmax(axis=1) == states)


@dataclass(frozen=True)
class EvaluationContext:
    data_directory: Path
    set_name: str
    options: Options

    def load_related_set(self, suffix: str) -> tuple[str, list[Record]]:
        """Return the name and records of the set `{set_name}_{kind}` if it exists, else those of this set."""
        name = f"{self.set_name}_{suffix}"
        records = load_records(self.data_directory, name, optional=True)
        return (name, records) if records else (self.set_name, self.scored_records)

    def predict_tables(self, tables: Iterable[ShiftTable], **option_overrides: Any) -> list[Prediction]:
        return [predict(table, self.options, **option_overrides) for table in tables]

    @cached_property
    def scored_records(self) -> list[Record]:
        records = [
            record
            for record in load_records(self.data_directory, self.set_name)
            if (get_scored_states(record) != NO_LABEL).any()
        ]
        if not records:
            raise InputError(
                "no_labels", f"{self.set_name} has no chain with both shifts and DSSP; choose another --set"
            )
        return records

    @cached_property
    def shift_tables(self) -> list[ShiftTable]:
        return [record.shift_table for record in self.scored_records]

    @cached_property
    def true_states(self) -> list[Ints]:
        return [get_scored_states(record) for record in self.scored_records]

    @cached_property
    def default_predictions(self) -> list[Prediction]:
        return self.predict_tables(self.shift_tables)

    @cached_property
    def _baseline_predictions_by_id(self) -> dict[str, Document]:
        return {
            document["id"]: document for _, document in read_documents(self.data_directory, "peer_calls", optional=True)
        }

    def get_baseline_predictions(self, records: Sequence[Record]) -> dict[str, list[dict[str, Any]]]:
        """Return each baseline method's stored predictions for `records`, or {} if any record has none."""
        if any(record.id not in self._baseline_predictions_by_id for record in records):
            return {}
        names = {"CheSPI": "chespi", "delta2D": "d2d", "PANAV": "panav", "PSIPRED, single": "psipred_single"}
        return {
            name: [self._baseline_predictions_by_id[record.id][key] for record in records]
            for name, key in names.items()
        }


def get_baseline_angles(records: Sequence[Record], baseline_method: str) -> tuple[Floats, NDArray[Any]]:
    """Return the stored (residue, 2) angles of `baseline_method`, concatenated over `records`, and their classes."""
    phi, psi, angle_classes = (
        np.concatenate([record.baseline_predictions[baseline_method][key] for record in records])
        for key in ("phi", "psi", "tier")
    )
    return np.stack([phi, psi], axis=1).astype(np.float64), angle_classes


def get_baseline_probabilities(document: Document) -> Floats:
    """Return a baseline's stored state probabilities as (residue, 3), with NaN where it has none."""
    helix, strand = np.array([document["p_helix"], document["p_strand"]], dtype=np.float64)
    return np.stack([helix, strand, (1 - helix - strand).clip(0)], axis=1)
