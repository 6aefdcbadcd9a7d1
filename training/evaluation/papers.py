"""Compares the published methods with the results in their papers."""

from functools import partial

from shiftfold.core.data.errors import InputError
from shiftfold.core.data.table import Floats
from shiftfold.sequence_features import load_sequence_features
from shiftfold.training.corpus.records import Record
from shiftfold.training.evaluation.context import EvaluationContext
from shiftfold.training.evaluation.tables import Table
from shiftfold.training.published import pci_paper, psicsi_paper


def _predict_with_language_model(context: EvaluationContext, record: Record) -> Floats:
    """Return the language model's state probabilities. The bundled heads saw no homolog of a training chain."""
    probabilities = load_sequence_features(record.shift_table, context.options).language_model
    assert probabilities is not None
    return probabilities


def reproduce_paper(context: EvaluationContext) -> list[Table]:
    if context.options.method == "psicsi":
        with_language_model = context.options.language_model or context.options.language_model_path
        return psicsi_paper.reproduce_tables(
            context.data_directory, partial(_predict_with_language_model, context) if with_language_model else None
        )
    if context.options.method == "pci":
        return pci_paper.reproduce_tables(context.data_directory)
    raise InputError("bad_option", "the paper report needs --method psicsi or --method pci")
