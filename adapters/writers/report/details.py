"""The per-residue data that the report's script displays."""

import base64
import zlib
from dataclasses import replace
from typing import Any

import numpy as np

from shiftfold.adapters.writers.disorder import format_population
from shiftfold.adapters.writers.formats.result import serialise_annotation
from shiftfold.adapters.writers.identifiers import list_residue_names
from shiftfold.adapters.writers.residues import build_columns, list_tabulated_annotations
from shiftfold.core.data.annotations import ANNOTATIONS, Annotation, AnnotationValues
from shiftfold.core.data.prediction import HELIX, STRAND, Prediction
from shiftfold.core.data.torsions import Torsions

DENSITY_LEVELS = 100
RESIDUES_PER_CHUNK = 500  # of the densities, which neither the writer nor the browser holds whole
# The script lays these out itself. Every other annotation gets a row of text.
_SCRIPT_RENDERED_ANNOTATIONS = (
    "ss",
    "probabilities",
    "from_shifts",
    "phi",
    "psi",
    "dphi",
    "dpsi",
    "shifts",
    "secondary_shifts",
)
_POPULATION_ANNOTATIONS = ("populations", "population_errors")  # shown together, for helix and strand only


def build_residue_details(prediction: Prediction) -> dict[str, Any]:
    table = prediction.table
    chain: dict[str, Any] = {
        "sequence": table.sequence,
        "residue_ids": table.residue_ids,
        "names": list_residue_names(table),
        "has_probabilities": prediction.method != "csi",  # whose rule gives only a state
        "notes": [[note.residue_id, note.message] for note in prediction.notes if note.residue_id],
    }
    for name in _SCRIPT_RENDERED_ANNOTATIONS:
        if name in prediction.annotations:
            chain |= serialise_annotation(ANNOTATIONS[name], prediction.annotations[name])
    chain["rows"] = [
        [annotation.title or annotation.name, _format_annotation(annotation, values)]
        for annotation, values in list_tabulated_annotations(prediction)
        if annotation.name not in (*_SCRIPT_RENDERED_ANNOTATIONS, *_POPULATION_ANNOTATIONS)
    ]
    chain["rows"] += _format_population_rows(prediction)
    if prediction.torsions:
        chain |= {"density": _encode_densities(prediction.torsions), "chunk_size": RESIDUES_PER_CHUNK}
    return chain


def _format_population_rows(prediction: Prediction) -> list[tuple[str, list[str]]]:
    """Return a title and each residue's text, for the two populations that the shifts measure."""
    if prediction.populations is None or prediction.population_errors is None:
        return []
    rows = []
    for index, state in ((HELIX, "helix"), (STRAND, "strand")):
        pairs = zip(prediction.populations[:, index], prediction.population_errors[:, index], strict=True)
        texts = ["" if np.isnan(population) else format_population(population, error) for population, error in pairs]
        rows.append((f"{state} population", texts))
    return rows


def _format_annotation(annotation: Annotation, values: AnnotationValues) -> list[str]:
    """Return each residue's cell, or "" for no row."""
    if annotation.value_type == "flag":
        return ["yes" if value else "" for value in values]
    by_residue = zip(*build_columns(annotation, values).values(), strict=True)
    return ["" if None in row else " · ".join(_format_value(annotation, value) for value in row) for row in by_residue]


def _format_value(annotation: Annotation, value: Any) -> str:
    if not annotation.is_numeric:
        return str(value)
    if annotation.value_type == "distribution":
        return f"{value:.0%}"
    if annotation.unit == "degrees":
        text = f"{value:z.0f}°"
    else:
        text = f"{value:z.{min(annotation.digits, 2)}f} {annotation.unit}"
    return text.strip().replace("-", "\N{MINUS SIGN}")


def _encode_densities(torsions: Torsions) -> list[str]:
    """Return for each chunk a deflated byte per Ramachandran cell. Square roots preserve detail in the tails."""
    chunks = []
    for start in range(0, len(torsions.weights), RESIDUES_PER_CHUNK):
        density = replace(torsions, weights=torsions.weights[start : start + RESIDUES_PER_CHUNK]).density()
        levels = np.rint(DENSITY_LEVELS * np.sqrt(density / density.max(axis=(1, 2), keepdims=True)))
        chunks.append(base64.b64encode(zlib.compress(levels.astype(np.uint8).tobytes(), level=1)).decode())
    return chunks
