"""The text summary of a series."""

import math
import textwrap
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from shiftfold.adapters.writers import provenance
from shiftfold.adapters.writers.series.point_table import format_point_table
from shiftfold.core.analysis.series.binding import MIN_POINT_COUNT, Binding
from shiftfold.core.analysis.series.changes import Series
from shiftfold.core.analysis.series.exchange import NON_FAST_REGIMES
from shiftfold.core.analysis.series.intensities import Intensities
from shiftfold.core.analysis.series.kd_profile import CONFIDENCE_LEVEL, Kd
from shiftfold.core.constants.nuclei import NUCLEI
from shiftfold.core.data.messages import render_message
from shiftfold.core.data.table import Floats, Note

MAX_LISTED_RESIDUES = 5  # in each ranking
LINE_WIDTH, NAME_WIDTH = 110, 26  # of a line, and of a field's name, in characters
MIN_PLATEAU_SATURATION = 0.8  # the bound fraction below which the end of the curve is extrapolated
MAX_INCONSISTENT_FRACTION = 0.3  # of the joint residues; above it, a second site is suggested
_UNFITTED_KD_REASONS = {
    "too_weak": "The points do not reach saturation, so this is only a bound; add more ligand.",
    "too_tight": "Binding is too tight to measure at this concentration of protein, so this is only a bound.",
    "undetermined": "The points cannot tell tight binding from weak; add more ligand.",
    "poor_fit": "The points do not follow one site in fast exchange. Check the concentrations and the exchange.",
}


def render_summary(series: Series) -> str:
    residue_count, reference_label = len(series.residue_names), series.labels[0]
    lines = [f"{len(series.points)} points of {residue_count} residues; changes are from {reference_label}."]
    if not series.has_residue_types:
        lines.append("The lists have no residue types, so there are no secondary shifts or propensities.")
    else:
        lines.append(f"{reference_label}: {provenance.describe_conditions(series.predictions[0])}.")
        if (series.offsets_ppm == series.offsets_ppm[0]).all():
            lines.append("The same referencing offsets serve every point.")
    lines += ["", "Points, in the order used", *format_point_table(series)]
    for index, point in enumerate(series.points[1:], 1):
        lines += ["", f"{point.name} (excluded)" if point.is_excluded else point.name, *_describe_point(series, index)]
    if exchange_lines := _describe_exchange(series):
        lines += ["", "Not in fast exchange, so the positions give no Kd", *exchange_lines]
    if series.binding:
        lines += ["", "Binding to one site in fast exchange", *_describe_binding(series, series.binding)]
    return "\n".join(lines) + "\n"


def collect_notes(series: Series) -> list[Note]:
    """Return the first point's notes, those that later points add, and those of the series."""
    first = series.predictions[0].notes
    reference_keys = {(note.code, note.residue_id) for note in first}
    later_notes = []
    for label, prediction in zip(series.labels, series.predictions, strict=True):
        for note in prediction.notes:
            if (note.code, note.residue_id) not in reference_keys:
                later_notes.append(replace(note, message=render_message(t"{label}: {note.message}")))
    return [*first, *later_notes, *series.notes]


def format_kd(kd: Kd) -> str:
    """Return the text after "Kd": a value to the precision of its error, or a bound, rounded outwards."""
    if kd.verdict == "fitted":
        return f"= {_format_to_error(kd.value, kd.error)} ± {_format_to_error(kd.error, kd.error)} µM"
    if kd.verdict == "too_weak":
        step = 10.0 ** -_count_decimals(kd.low)
        return f"> {_format_to_error(step * math.floor(kd.low / step), kd.low)} µM"
    if kd.verdict == "too_tight":
        step = 10.0 ** -_count_decimals(kd.high)
        return f"< {_format_to_error(step * math.ceil(kd.high / step), kd.high)} µM"
    return "not determined"


def _count_decimals(magnitude: float) -> int:
    """Return the number of decimals that gives `magnitude` two significant digits."""
    return 1 - math.floor(math.log10(magnitude))


def _format_to_error(value: float, error: float) -> str:
    decimals = _count_decimals(error)
    return f"{round(value, decimals):.{max(decimals, 0)}f}"


def _describe_point(series: Series, index: int) -> list[str]:
    names = series.residue_names
    is_shared = np.isfinite(series.change_ppm[index]).any(axis=0)
    sequence = np.array(list(series.predictions[index].table.sequence))
    fields = {
        "nuclei shared": ", ".join(np.compress(is_shared, NUCLEI)),
        "mutations": ", ".join(np.char.add(names, sequence)[series.mutated[index]]),
        "H/N peaks vanished": ", ".join(names[series.vanished[index]]),
        "H/N peaks appeared": ", ".join(names[series.peak_statuses[index] == "appeared"]),
        "missing or doubtful": ", ".join(names[series.peak_statuses[index] == "missing"]),
    }
    if np.isfinite(threshold := series.threshold_ppm[index]):
        fields[f"above {threshold:.3f} ppm"] = ", ".join(names[series.significant[index]]) or "none"
    fields["largest H/N change (ppm)"] = _format_largest_changes(names, series.perturbation_ppm[index], ".3f")
    if series.intensities and np.isfinite(series.intensities.ratio[index]).any():
        fields |= _describe_intensities(series.intensities, index, names)
    if series.has_non_amide_shifts[index - 1]:
        fields["largest propensity change"] = _format_largest_changes(names, series.propensity_change[index], "+.2f")
    return [_format_field(name, text) for name, text in fields.items() if text]


def _describe_intensities(intensities: Intensities, index: int, names: NDArray[np.str_]) -> dict[str, str]:
    ratios, errors, is_attenuated = intensities.ratio[index], intensities.error[index], intensities.is_attenuated[index]
    origin = "the stated noise" if intensities.has_stated_noise[index] else "the scatter"
    baseline = f"{intensities.baseline[index]:.2f} for the least affected peaks; the errors are from {origin}"
    lowest_indices = [residue for residue in np.argsort(ratios) if is_attenuated[residue]][:MAX_LISTED_RESIDUES]
    return {
        f"{intensities.measure} ratio": baseline if np.isfinite(errors).any() else "too few peaks to estimate errors",
        "attenuated": ", ".join(names[is_attenuated]) or "none",
        "lowest ratios": ", ".join(f"{names[i]} {ratios[i]:.2f}±{errors[i]:.2f}" for i in lowest_indices),
    }


def _describe_exchange(series: Series) -> list[str]:
    names_by_regime = {regime: series.residue_names[series.exchange == regime] for regime in NON_FAST_REGIMES}
    return [
        _format_field(regime.replace("_", " "), ", ".join(names))
        for regime, names in names_by_regime.items()
        if len(names)
    ]


def _format_field(name: str, text: str) -> str:
    prefix = f"  {name:<{NAME_WIDTH}} "
    return textwrap.fill(text, LINE_WIDTH, initial_indent=prefix, subsequent_indent=" " * len(prefix))


def _format_largest_changes(names: NDArray[np.str_], values: Floats, format_spec: str) -> str:
    if np.isnan(values).all():
        return ""
    magnitudes = np.nan_to_num(np.abs(values))
    largest_indices = np.argsort(-magnitudes, kind="stable")[:MAX_LISTED_RESIDUES]
    nonzero_indices = [index for index in largest_indices if float(format(magnitudes[index], format_spec)) > 0]
    return ", ".join(f"{names[index]} {values[index]:{format_spec}}" for index in nonzero_indices) or "none"


def _describe_binding(series: Series, binding: Binding) -> list[str]:
    names, lines = series.residue_names, []
    if excluded_residues := list(series.settings.excluded_residues):
        lines.append(_format_field("excluded residues", ", ".join(names[excluded_residues])))
    if not binding.curves:
        cause = f"no H/N peak both moves beyond the noise and is seen at {MIN_POINT_COUNT} or more concentrations"
        return [*lines, _format_field("Kd", f"not determined: {cause}")]

    kd = binding.kd
    residues = "1 residue" if len(binding.joint_residues) == 1 else f"{len(binding.joint_residues)} residues"
    lines.append(_format_field(f"jointly, from {residues}", f"Kd {format_kd(kd)}{_format_interval(kd)}"))
    if kd.verdict != "fitted":
        lines.append(_format_field("", _UNFITTED_KD_REASONS[kd.verdict]))
    else:
        caution = (
            "; the plateau is extrapolated, so more ligand would help"
            if binding.saturation < MIN_PLATEAU_SATURATION
            else ""
        )
        lines.append(_format_field("bound at the highest point", f"{binding.saturation:.0%}{caution}"))
    if kd.verdict != "poor_fit":
        lines.append(_format_field("concentration errors", _describe_errors(series, binding)))
    if binding.outlying_points:
        labels = ", ".join(series.labels[index] for index in binding.outlying_points)
        lines.append(_format_field("outlying points", f"{labels}; in the fit unless you exclude them"))
    if len(binding.inconsistent_residues) > MAX_INCONSISTENT_FRACTION * len(binding.joint_residues):
        inconsistent_names = ", ".join(names[binding.inconsistent_residues])
        lines.append(
            _format_field("one Kd does not fit all", f"{inconsistent_names} differ; there may be a second site")
        )
    for index, curve in binding.curves.items():
        detail = _format_interval(curve.kd)
        if series.exchange[index] in NON_FAST_REGIMES:
            detail = f" ({series.exchange[index].replace('_', ' ')} exchange)"
        if index not in binding.joint_residues:
            detail += "; not in the joint fit"
        lines.append(_format_field(f"  {names[index]}", f"Kd {format_kd(curve.kd)}{detail}"))
    return lines


def _describe_errors(series: Series, binding: Binding) -> str:
    stated_error = series.settings.pipetting_error
    origin = "estimated" if stated_error is None else f"{stated_error:.1%} stated"
    stocks = f"{binding.stock_error:.1%} in each stock" if binding.stock_error else "the stocks are taken as exact"
    return f"{binding.pipetting_error:.1%} in each point's ligand ({origin}); {stocks}"


def _format_interval(kd: Kd) -> str:
    if kd.verdict != "fitted":
        return " (the points scatter too far from the curve)" if kd.verdict == "poor_fit" else ""
    return f" ({CONFIDENCE_LEVEL:.0%}: {_format_to_error(kd.low, kd.error)} to {_format_to_error(kd.high, kd.error)})"
