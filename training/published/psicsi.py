"""Trains PsiCSI."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from shiftfold.core.data.errors import InputError
from shiftfold.core.data.prediction import STATES
from shiftfold.core.data.table import UNKNOWN_TYPE, Bools, Floats, Ints, ShiftTable, encode_residue_types
from shiftfold.core.geometry.blosum import get_substitution_rows
from shiftfold.core.methods import psicsi
from shiftfold.core.methods.pci.method import CASCADE, SEQUENCE
from shiftfold.training.corpus.cleaning import clean_records
from shiftfold.training.corpus.database import (
    compute_state_fractions,
    find_well_defined_residues,
    select_representatives,
)
from shiftfold.training.corpus.records import NO_LABEL, Record, load_records
from shiftfold.training.published import pci
from shiftfold.training.published.potentials import Database, tabulate_potentials
from shiftfold.training.published.rprop import fit_network

FIRST_UNITS, SECOND_UNITS, THIRD_UNITS = 3, 6, 17
MAX_PER_STATE = 15_000  # rows of a balanced set
MIN_PER_STATE = 10
SEQUENCE_PATHS = 150
SPARSE_FRACTION = 0.25  # of the chains
_MASKING_PROBABILITY_RANGE = (0.5, 1)  # of masking each nucleus in a sparse chain


class TrainingChain(NamedTuple):
    record: Record
    table: ShiftTable  # re-referenced
    sequence_probabilities: Floats  # (residue, 3), from a model trained without this chain's family


def train_psicsi(data_directory: Path, seed: int, log: Callable[[str], None]) -> dict[str, NDArray[Any]]:
    records, rng = select_representatives(load_records(data_directory, "train")), np.random.default_rng(seed)
    log(f"fitting on {len(records)} chains")
    return fit_layers(prepare_chains(records, records, predict_out_of_fold(records, records, rng)), rng)


def predict_out_of_fold(records: Sequence[Record], corpus: Sequence[Record], rng: np.random.Generator) -> list[Floats]:
    """Return each record's state probabilities from its sequence, by cascades trained on the other folds."""
    sequence_probabilities = {}
    for fold in sorted({record.fold or 0 for record in records}):
        training_records = [record for record in corpus if (record.fold or 0) != fold]
        if not training_records:
            raise InputError("small_corpus", "psicsi leaves each family out in turn; add unrelated proteins")
        labels, rows = (
            [record.state_labels for record in training_records],
            [get_substitution_rows(record.sequence) for record in training_records],
        )
        sequence_classifier, outputs = pci.fit_classifier(
            rows, labels, pci.ARCHITECTURES[SEQUENCE], SEQUENCE_PATHS, rng
        )
        cascade_classifier, _ = pci.fit_classifier(outputs, labels, pci.ARCHITECTURES[CASCADE], SEQUENCE_PATHS, rng)
        for record in records:
            if (record.fold or 0) == fold:
                sequence_probabilities[record] = cascade_classifier.classify_inputs(
                    sequence_classifier.classify_inputs(get_substitution_rows(record.sequence)).outputs
                )
    return [sequence_probabilities[record].probabilities for record in records]


def prepare_chains(
    records: Sequence[Record], corpus: Sequence[Record], sequence_probabilities: Sequence[Floats]
) -> list[TrainingChain]:
    """Return `records` as training chains, re-referenced against the median shifts of `records` and `corpus`."""
    tables = clean_records([*records, *corpus])[: len(records)]
    return [TrainingChain(*parts) for parts in zip(records, tables, sequence_probabilities, strict=True)]


def fit_layers(chains: Sequence[TrainingChain], rng: np.random.Generator) -> dict[str, NDArray[Any]]:
    """Return the tables and the three layers. Each layer is trained on the previous one's well-defined residues."""

    def concatenate_chains(get_array: Callable[[TrainingChain], NDArray[Any]], fill_value: float) -> NDArray[Any]:
        """Concatenate an array of each chain, separated by enough rows of `fill_value` that no window spans two."""
        arrays = [get_array(chain) for chain in chains]
        spacer = np.full((psicsi.THIRD_HALF_WINDOW, *arrays[0].shape[1:]), fill_value)
        return np.concatenate([chunk for array in arrays for chunk in (array, spacer)])

    types = concatenate_chains(lambda chain: encode_residue_types(chain.table.sequence), UNKNOWN_TYPE)
    labels = concatenate_chains(
        lambda chain: np.where(find_well_defined_residues(chain.record), chain.record.state_labels, NO_LABEL), NO_LABEL
    )
    fractions = concatenate_chains(lambda chain: compute_state_fractions(chain.record), 0)
    fractions[labels == NO_LABEL] = 0
    families = concatenate_chains(lambda chain: np.full(len(chain.table), chain.record.family), -1)
    model, initial_potentials = tabulate_potentials(
        Database(types, concatenate_chains(lambda chain: chain.table.ppm, np.nan), fractions, families)
    )

    def add_network(name: str, inputs: Floats, rows: Ints, unit_count: int) -> None:
        model[f"{name}.hidden"], model[f"{name}.output"] = fit_network(inputs, labels[rows], unit_count, rng)

    model["initial.reliability"] = np.stack(
        [_estimate_reliability(potentials, labels, types)[0] for potentials in initial_potentials]
    )
    for nucleus_index, potentials in enumerate(initial_potentials):
        rows = _sample_balanced_rows(np.isfinite(potentials[:, 0]), labels, rng)
        add_network(
            f"first.{nucleus_index}",
            psicsi.build_first_inputs(model, nucleus_index, potentials, types)[rows],
            rows,
            FIRST_UNITS,
        )
    sources = np.stack(
        [
            *psicsi.run_first_layer(model, initial_potentials, types),
            concatenate_chains(lambda chain: chain.sequence_probabilities, np.nan),
        ]
    )
    model["first.reliability"] = np.stack(
        [_estimate_reliability(potentials, labels, types)[0] for potentials in sources]
    )

    weighted_inputs = psicsi.build_second_inputs(model, sources, types)
    model["second.reliability"] = np.zeros((len(psicsi.COMBINATION_MEMBERS), UNKNOWN_TYPE + 1, len(STATES)))
    model["second.accuracy"] = np.zeros((len(psicsi.COMBINATION_MEMBERS), UNKNOWN_TYPE + 1))
    for combination, is_usable in enumerate(psicsi.find_available_combinations(weighted_inputs)[1:], 1):
        rows = _sample_balanced_rows(is_usable, labels, rng)
        add_network(
            f"second.{combination}",
            psicsi.build_combination_inputs(weighted_inputs[rows], combination),
            rows,
            SECOND_UNITS,
        )
        scores = _estimate_reliability(psicsi.run_second_layer(model, weighted_inputs, combination), labels, types)
        model["second.reliability"][combination], model["second.accuracy"][combination] = scores

    shift_inputs, sequence_inputs = weighted_inputs[:, :-1], weighted_inputs[:, -1]  # views
    is_masked = concatenate_chains(lambda chain: np.tile(_sample_nucleus_mask(rng), (len(chain.table), 1)), False)
    shift_inputs[is_masked] = np.nan
    rows = np.flatnonzero(labels != NO_LABEL)
    add_network("third", psicsi.build_third_inputs(model, weighted_inputs, types)[rows], rows, THIRD_UNITS)
    sequence_inputs[:] = np.nan
    add_network("shifts_only", psicsi.build_third_inputs(model, weighted_inputs, types)[rows], rows, THIRD_UNITS)
    return model


def _sample_nucleus_mask(rng: np.random.Generator) -> Bools:
    """Return the nuclei to mask in one chain, so that the third layer is also trained on sparse assignments."""
    is_sparse = rng.random() < SPARSE_FRACTION
    is_masked = rng.random(len(psicsi.WINDOW_PPM)) < rng.uniform(*_MASKING_PROBABILITY_RANGE)
    return is_masked if is_sparse else np.zeros_like(is_masked)


def _sample_balanced_rows(is_usable: Bools, labels: Ints, rng: np.random.Generator) -> Ints:
    """Return a random sample of the `is_usable` row indices, with the same count for each state."""
    rows = [np.flatnonzero(is_usable & (labels == state)) for state in range(len(STATES))]
    size = min(MAX_PER_STATE, *map(len, rows))
    if size < MIN_PER_STATE:
        message = f"psicsi needs {MIN_PER_STATE} residues of each state with HA, N, CA, CB and C; add proteins"
        raise InputError("small_corpus", message)
    return np.concatenate([rng.choice(state_rows, size, replace=False) for state_rows in rows])


def _estimate_reliability(potentials: Floats, labels: Ints, types: Ints) -> tuple[Floats, Floats]:
    """Return the accuracy by (residue type, predicted state), and by residue type."""
    rows = np.isfinite(potentials[:, 0]) & (labels != NO_LABEL)
    predicted_states = potentials[rows].argmax(axis=1)
    correct_counts, prediction_counts = np.zeros((2, UNKNOWN_TYPE + 1, len(STATES)))
    np.add.at(prediction_counts, (types[rows], predicted_states), 1)
    np.add.at(correct_counts, (types[rows], predicted_states), np.where(predicted_states == labels[rows], 1, 0))
    # Smoothing: each count gets one pseudocount, with the accuracy pooled over all residue types.
    state_prior = correct_counts.sum(axis=0) / prediction_counts.sum(axis=0).clip(1)
    overall_prior = correct_counts.sum() / prediction_counts.sum()
    by_type_and_state = (correct_counts + state_prior) / (prediction_counts + 1)
    by_type = (correct_counts.sum(axis=1) + overall_prior) / (prediction_counts.sum(axis=1) + 1)
    return by_type_and_state, by_type
