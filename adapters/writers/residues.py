"""Annotations as named columns, rounded once, so that every format gives the same numbers."""

import csv
import io
from collections.abc import Mapping, Sequence
from functools import lru_cache
from math import isnan
from typing import Any

import numpy as np

from shiftfold.adapters.writers.identifiers import list_residue_names
from shiftfold.core.data.annotations import ANNOTATIONS, Annotation, AnnotationValues
from shiftfold.core.data.prediction import Prediction
from shiftfold.core.data.table import Floats, ShiftTable

Column = list[Any]  # an item for each residue, None for absent


def round_values(values: Floats, digits: int) -> Floats:
    return np.asarray(values.round(digits) + 0.0)  # adding zero turns -0.0 into 0.0


def to_nullable_list(values: Floats) -> list[float | None]:
    items: list[float | None] = values.tolist()
    for position in np.isnan(values).nonzero()[0].tolist():
        items[position] = None
    return items


def _round_distribution(probabilities: Floats, digits: int) -> Floats:
    """Round so that each row still sums to 1 and keeps its order: the largest value absorbs the remainder."""
    scale = 10.0**digits
    rounded = np.floor(probabilities * scale) / scale
    rounded[np.arange(len(rounded)), probabilities.argmax(axis=1)] += 1 - rounded.sum(axis=1)
    return np.asarray(rounded)


def round_annotation(annotation: Annotation, values: Floats) -> Floats:
    """Return a numeric annotation's rounded values, with shape (residue, column)."""
    if annotation.value_type == "distribution":
        values = _round_distribution(values, annotation.digits)
    return round_values(values, annotation.digits).reshape(len(values), -1)


def build_columns(annotation: Annotation, values: AnnotationValues) -> dict[str, Column]:
    if not annotation.is_numeric:
        return {annotation.name: values.tolist()}
    return dict(
        zip(annotation.column_names, map(to_nullable_list, round_annotation(annotation, values).T), strict=True)
    )


def _format_columns(annotation: Annotation, values: AnnotationValues) -> dict[str, list[str]]:
    if annotation.value_type == "flag":
        return {annotation.name: ["true" if value else "false" for value in values.tolist()]}
    if not annotation.is_numeric:
        return {annotation.name: ["" if value is None else str(value) for value in values.tolist()]}
    # Rounded numbers repeat, so each is formatted once. A long chain's cells then take an eighth of the memory.
    by_column = round_annotation(annotation, values).T
    numbers, inverse_indices = np.unique(by_column.ravel(), return_inverse=True)
    format_spec = f".{annotation.digits}f"
    texts = np.array(
        ["" if isnan(number) else format(number, format_spec) for number in numbers.tolist()], dtype=object
    )
    return dict(zip(annotation.column_names, texts[inverse_indices].reshape(by_column.shape).tolist(), strict=True))


def list_tabulated_annotations(prediction: Prediction) -> list[tuple[Annotation, AnnotationValues]]:
    """Return the annotations that the formats with a row for each residue hold."""
    declared = [(ANNOTATIONS[name], values) for name, values in prediction.annotations.items()]
    return [(annotation, values) for annotation, values in declared if annotation.is_tabulated]


def build_residue_columns(table: ShiftTable) -> dict[str, list[str]]:
    return {"residue": list(table.residue_ids), "name": list_residue_names(table)}


def build_label_columns(table: ShiftTable) -> dict[str, list[str]]:
    """Return the leading columns of a table of several chains."""
    return {"list": [table.list_name] * len(table), "chain": [table.chain] * len(table), **build_residue_columns(table)}


@lru_cache(maxsize=1)  # several formats call this for one prediction
def build_result_columns(prediction: Prediction) -> Mapping[str, list[str]]:
    """Return the text of every tabulated column, with "" for absent."""
    columns: dict[str, list[str]] = {}
    for annotation, values in list_tabulated_annotations(prediction):
        columns |= _format_columns(annotation, values)
    return columns


def render_delimited_table(parts: Sequence[Mapping[str, Sequence[object]]], separator: str) -> str:
    """Return one header, then the rows of each part. None, and a column that a part lacks, give empty cells."""
    text = io.StringIO()
    names = list(dict.fromkeys(name for part in parts for name in part))
    writer = csv.writer(text, delimiter=separator, lineterminator="\n")
    writer.writerow(names)
    for part in parts:
        empty = [None] * max(map(len, part.values()), default=0)
        writer.writerows(zip(*(part.get(name, empty) for name in names), strict=True))
    return text.getvalue()
