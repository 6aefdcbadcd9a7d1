"""A series as TSV and as JSON (`shiftfold.series/1`)."""

import math
from dataclasses import asdict
from typing import Any

import numpy as np

from shiftfold.adapters.writers import rendered_result
from shiftfold.adapters.writers.formats import result
from shiftfold.adapters.writers.formats.result import to_rounded_list
from shiftfold.adapters.writers.rendered_result import Columns, build_nucleus_columns
from shiftfold.core.analysis.series.binding import Binding
from shiftfold.core.analysis.series.changes import Series
from shiftfold.core.analysis.series.kd_profile import Kd
from shiftfold.core.analysis.series.point_table import Point
from shiftfold.core.constants.nuclei import NUCLEI

SCHEMA = "shiftfold.series/1"
_KD_KEYS = ("kd_verdict", "kd_um", "kd_error_um", "kd_low_um", "kd_high_um")


def render_tsv(series: Series) -> str:
    return rendered_result.render_tsv(build_tables(series))


def build_tables(series: Series) -> list[Columns]:
    """Return the table's columns for each point."""
    residue_count = len(series.predictions[0].table)
    fit_columns = _build_fit_columns(series) if series.binding else {}
    tables = []
    for index, (label, prediction) in enumerate(zip(series.labels, series.predictions, strict=True)):
        table = prediction.table
        columns: Columns = {"point": [label] * residue_count, "residue": table.residue_ids, "name": table.sequence}
        columns |= _build_residue_columns(series, index)
        columns |= build_nucleus_columns(series.secondary_shifts[index], "secondary_")
        columns |= build_nucleus_columns(series.change_ppm[index], "change_")
        columns["significant"] = series.significant[index].tolist()
        columns |= {name: [value] * residue_count for name, value in _get_point_values(series, index).items()}
        tables.append(columns | fit_columns | _build_peak_columns(series, index) | _repeat_point_row(series, index))
    return tables


def render_json(series: Series) -> str:
    return result.serialise_json(
        {
            "schema": SCHEMA,
            "residue_ids": series.predictions[0].table.residue_ids,
            "nitrogen_weight": series.settings.nitrogen_weight,
            "intensity_measure": series.intensities.measure if series.intensities else None,
            "exchange": _list_regimes(series),
            "point_table": [_serialise_point_row(point) for point in series.points],
            "points": [_serialise_point(series, index) for index in range(len(series.labels))],
            "notes": [asdict(note) for note in series.notes],
            "binding": _serialise_binding(series, series.binding) if series.binding else None,
        }
    )


def _build_residue_columns(series: Series, index: int) -> Columns:
    return {
        "peak": series.peak_statuses[index].tolist(),
        "perturbation_ppm": to_rounded_list(series.perturbation_ppm[index], 4),
        "propensity": to_rounded_list(series.propensity[index], 3),
        "propensity_change": to_rounded_list(series.propensity_change[index], 3),
    }


def _build_peak_columns(series: Series, index: int) -> Columns:
    """Return the columns of intensities and of exchange, if the series has them."""
    regimes = _list_regimes(series)
    return _build_intensity_columns(series, index) | ({"exchange": regimes} if series.binding or any(regimes) else {})


def _build_intensity_columns(series: Series, index: int) -> Columns:
    if series.intensities is None:
        return {}
    return {
        "intensity_ratio": to_rounded_list(series.intensities.ratio[index], 4),
        "intensity_ratio_error": to_rounded_list(series.intensities.error[index], 4),
        "attenuated": series.attenuated[index].tolist(),
    }


def _list_regimes(series: Series) -> list[str | None]:
    return [regime or None for regime in series.exchange.tolist()]


def _repeat_point_row(series: Series, index: int) -> Columns:
    point, residue_count = series.points[index], len(series.residue_names)
    return {"file": [point.file] * residue_count, "point_excluded": [point.is_excluded] * residue_count}


def _serialise_point_row(point: Point) -> dict[str, Any]:
    amounts = {"ligand_um": point.ligand_um, "ligand_eq": point.ligand_eq, "protein_um": point.protein_um}
    return {
        "file": point.file,
        "name": point.name,
        **{key: amount and _round_significant(amount) for key, amount in amounts.items()},
        "excluded": point.is_excluded,
        "scans": point.scans,
        "noise": point.noise,
    }


def _get_point_values(series: Series, index: int) -> dict[str, float | None]:
    values = {"threshold_ppm": _round_significant(series.threshold_ppm[index])}
    if series.binding:
        values["protein_um"] = _round_significant(series.binding.protein_um[index])
        values["ligand_um"] = _round_significant(series.binding.ligand_um[index])
    return values


def _serialise_point(series: Series, index: int) -> dict[str, Any]:
    prediction = series.predictions[index]
    return {
        "label": series.labels[index],
        "source": prediction.table.source,
        "list": prediction.table.list_name,
        "sequence": prediction.table.sequence,
        "sample": asdict(prediction.corrected.sample),
        "offsets_ppm": dict(zip(NUCLEI, to_rounded_list(series.offsets_ppm[index], 3), strict=True)),
        **_build_residue_columns(series, index),
        "secondary_shifts": build_nucleus_columns(series.secondary_shifts[index]),
        "change_ppm": build_nucleus_columns(series.change_ppm[index]),
        "notes": [asdict(note) for note in prediction.notes],
        "significant": series.significant[index].tolist(),
        **_get_point_values(series, index),
        **_build_intensity_columns(series, index),
        **(
            {"intensity_baseline": _round_significant(series.intensities.baseline[index])} if series.intensities else {}
        ),
    }


def _serialise_binding(series: Series, binding: Binding) -> dict[str, Any]:
    residue_ids = series.predictions[0].table.residue_ids
    return {
        **_serialise_kd(binding.kd),
        "saturation": _round_significant(binding.saturation) if binding.kd.verdict == "fitted" else None,
        "joint_residues": [residue_ids[index] for index in binding.joint_residues],
        "residues": _build_fit_columns(series),
        "pipetting_error": _round_significant(binding.pipetting_error),
        "stock_error": binding.stock_error,
        "outlying_points": [series.labels[index] for index in binding.outlying_points],
        "outlying_residues": [residue_ids[index] for index in binding.outlying_residues],
        "excluded_residues": [residue_ids[index] for index in series.settings.excluded_residues],
    }


def _build_fit_columns(series: Series) -> Columns:
    """Return each residue's Kd and, if the plateau is determined, its perturbation when fully bound."""
    columns: dict[str, list[Any]] = {key: [None] * series.mutated.shape[1] for key in (*_KD_KEYS, "bound_ppm")}
    for index, curve in series.binding.curves.items() if series.binding else ():
        for key, value in _serialise_kd(curve.kd).items():
            columns[key][index] = value
        if curve.kd.verdict in ("fitted", "too_tight"):
            columns["bound_ppm"][index] = _round_significant(
                float(np.linalg.norm(series.weight_amide_shifts(curve.span_ppm)))
            )
    return dict(columns)


def _serialise_kd(kd: Kd) -> dict[str, Any]:
    """An open end of the interval is null."""
    values = (kd.value, kd.error, kd.low or np.nan, kd.high)
    return dict(zip(_KD_KEYS, (kd.verdict, *map(_round_significant, values)), strict=True))


def _round_significant(value: float) -> float | None:
    return float(f"{value:.5g}") if math.isfinite(value) else None
