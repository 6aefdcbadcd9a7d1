"""`shiftfold.result/1`: the JSON object that the command, the protocol and the service return."""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict
from typing import Any

import numpy as np
import orjson

from shiftfold.adapters.writers.provenance import get_origins
from shiftfold.adapters.writers.residues import build_columns, round_annotation, round_values, to_nullable_list
from shiftfold.core.constants.nuclei import NUCLEI
from shiftfold.core.data.annotations import ANNOTATIONS, Annotation, AnnotationValues
from shiftfold.core.data.errors import InputError
from shiftfold.core.data.prediction import Prediction
from shiftfold.core.data.table import Floats

SCHEMA = "shiftfold.result/1"


def build_result(source: str, predictions: Sequence[Prediction]) -> dict[str, Any]:
    """Return the result as plain lists and numbers."""
    return _convert_arrays_to_lists(_build_array_result(source, predictions))


def _convert_arrays_to_lists(document: dict[str, Any]) -> dict[str, Any]:
    converted = dict(document)
    for key, value in document.items():
        if isinstance(value, np.ndarray):
            converted[key] = to_nullable_list(value)
        elif isinstance(value, dict):
            converted[key] = _convert_arrays_to_lists(value)
        elif key == "chains":
            converted[key] = [_convert_arrays_to_lists(chain) for chain in value]
    return converted


def _build_array_result(source: str, predictions: Sequence[Prediction]) -> dict[str, Any]:
    """Return the result with numeric columns as arrays, which `serialise_json` writes in half the time."""
    chains = [_serialise_chain(prediction) for prediction in predictions]
    return {"schema": SCHEMA, "source": source, "method": predictions[0].method, "chains": chains}


def build_error_result(source: str, error: InputError) -> dict[str, Any]:
    return {"schema": SCHEMA, "source": source, "error": {"code": error.code, "message": str(error)}}


def serialise_json(document: dict[str, Any]) -> str:
    """Return one line of ASCII JSON. orjson is ten times as fast as json, but cannot escape non-ASCII text."""
    with suppress(orjson.JSONEncodeError):  # as for a file name that is not Unicode
        line = orjson.dumps(document, option=orjson.OPT_APPEND_NEWLINE | orjson.OPT_SERIALIZE_NUMPY)
        if line.isascii():
            return line.decode()
    return json.dumps(document, allow_nan=False, separators=(",", ":"), default=to_nullable_list) + "\n"


def render_json(predictions: Sequence[Prediction]) -> str:
    """Return the result as JSON. Raise if `predictions` differ in source or method, as a result has one of each."""
    if len({(prediction.table.source, prediction.method) for prediction in predictions}) > 1:
        hint = "write each to its own file, or all to one as XML"
        raise InputError("mixed_results", f"a JSON result holds one source and one method; {hint}")
    return serialise_json(_build_array_result(predictions[0].table.source, predictions))


def to_rounded_list(values: Floats, digits: int) -> list[float | None]:
    return to_nullable_list(round_values(values, digits))


def serialise_annotation(annotation: Annotation, values: AnnotationValues) -> dict[str, Any]:
    """Return an annotation's keys and values in a chain's object, for `serialise_json`."""
    if annotation.value_type == "letter":
        return {annotation.name: "".join(values.tolist())}
    if annotation.has_columns and annotation.json_layout == "rows":
        return {annotation.name: _to_nullable_rows(round_annotation(annotation, values))}
    if not annotation.is_numeric:
        return build_columns(annotation, values)
    by_column = np.ascontiguousarray(round_annotation(annotation, values).T, dtype=np.float64)
    if not annotation.has_columns or annotation.json_layout == "columns":
        return dict(zip(annotation.column_names, by_column, strict=True))
    return {annotation.name: dict(zip(annotation.labels, by_column, strict=True))}


def _to_nullable_rows(values: Floats) -> list[list[float] | None]:
    rows: list[list[float] | None] = values.tolist()
    for position in np.flatnonzero(np.isnan(values).any(axis=1)).tolist():
        rows[position] = None
    return rows


def _serialise_chain(prediction: Prediction) -> dict[str, Any]:
    table, sample = prediction.table, prediction.corrected.sample
    chain: dict[str, Any] = {
        "list": table.list_name,
        "chain": table.chain,
        "sequence": table.sequence,
        "residue_ids": list(table.residue_ids),
    }
    for name, values in prediction.annotations.items():
        chain |= serialise_annotation(ANNOTATIONS[name], values)
    if "flexible" in prediction.annotations:
        chain["disordered"] = prediction.disordered
    chain["offsets_ppm"] = dict(zip(NUCLEI, to_rounded_list(prediction.offsets_ppm, 3), strict=True))
    chain["sample"] = asdict(sample) | {"disulfides": [list(pair) for pair in sample.disulfides]}
    chain["origins"] = get_origins(prediction)
    chain["notes"] = [asdict(note) | {"routine": note.routine} for note in prediction.notes]
    return chain
