"""A contact map with the distance restraints, and measured against calculated RDCs. Lengths are in points."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import batched, cycle
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, MaxNLocator

from shiftfold.adapters.writers.figures import colours
from shiftfold.adapters.writers.figures.canvas import Canvas, build_rectangles, draw_polygons, format_tick
from shiftfold.adapters.writers.figures.layout import LEFT_MARGIN, NARROW_WIDTH, RIGHT_MARGIN, Block, Heading
from shiftfold.adapters.writers.figures.tracks import LegendKey
from shiftfold.core.analysis.validation.contacts import CONTACT_ANGSTROMS, ContactMap, build_contact_map
from shiftfold.core.analysis.validation.distance_score import TOLERANCE_ANGSTROMS
from shiftfold.core.analysis.validation.rdcs import TensorFit
from shiftfold.core.analysis.validation.violations import DISTANCE_BIN_EDGES, ValidationReport

_VIOLATION_EDGES = (DISTANCE_BIN_EDGES[-1], TOLERANCE_ANGSTROMS)
_VIOLATION_KEYS = (
    LegendKey(f"Restraint within {_VIOLATION_EDGES[0]:g} Å", colours.STRAND),
    LegendKey(f"Violated by {_VIOLATION_EDGES[0]:g} to {_VIOLATION_EDGES[1]:g} Å", colours.AMBER),
    LegendKey(f"By over {_VIOLATION_EDGES[1]:g} Å", "#882255"),
)
_CONTACT_KEY = LegendKey(f"CB within {CONTACT_ANGSTROMS:g} Å", "#d0d0d0")
_MEDIUM_COLOURS = (colours.INK, colours.GREEN, colours.PINK, colours.SKY, colours.OLIVE, colours.INDIGO)
_MAX_MEDIUM_NAME_LENGTH = 24
_GUTTER, _TOP_MARGIN, _BOTTOM_MARGIN = 42.0, 4.0, 28.0
_MAX_PANEL_SIZE = 230.0
_MIN_MARKER_SIZE, _MAX_MARKER_SIZE = 1.2, 4.0
_RDC_MARKER_SIZE = 2.6


class _Panel(NamedTuple):
    name: str
    draw: Callable[[Axes, float], None]  # takes the axes and their size


@dataclass(frozen=True)
class _PanelRow:
    """Square panels, side by side."""

    panels: Sequence[_Panel]
    panel_size: float

    @property
    def height(self) -> float:
        return _TOP_MARGIN + self.panel_size + _BOTTOM_MARGIN

    def draw_block(self, canvas: Canvas, top: float, name: str) -> None:
        for index, panel in enumerate(self.panels):
            left = LEFT_MARGIN + index * (self.panel_size + _GUTTER)
            axes = canvas.add_axes(left, top + _TOP_MARGIN, self.panel_size, self.panel_size, f"{name}-{panel.name}")
            panel.draw(axes, self.panel_size)


def build_validation_blocks(report: ValidationReport, chain_name: str, width: float) -> list[Block]:
    """Return a heading and the panels for which there are data, for a `Sheet` of this `width`; none without data.

    The contact map is of the restraints' chain `chain_name`.
    """
    contact_map = build_contact_map(report, chain_name)
    fits = [fit for fit in report.tensors if np.isfinite(fit.q_factors).any()]
    panels, legends, remarks = [], [], []
    if len(contact_map.violations):
        panels.append(_Panel("contacts", partial(_draw_contact_map, contact_map)))
        legends.append([*_VIOLATION_KEYS, _CONTACT_KEY])
    if contact_map.is_interchain.any():
        remarks.append("Restraints within the chain are above the diagonal, and those between its copies below it.")
    if fits:
        panels.append(_Panel("rdcs", partial(_draw_rdcs, fits)))
        legends.append(list(map(_build_medium_key, fits, cycle(_MEDIUM_COLOURS))))
    if not panels:
        return []
    if report.ensemble.model_count > 1:
        remarks.append(f"Values are means over {report.ensemble.model_count} models.")
    column_count = 1 if width < NARROW_WIDTH else 2
    panel_size = min((width - LEFT_MARGIN - RIGHT_MARGIN + _GUTTER) / column_count - _GUTTER, _MAX_PANEL_SIZE)
    rows = [_PanelRow(row, panel_size) for row in batched(panels, column_count, strict=False)]
    return [Heading(width, "Experimental restraints", legends, " ".join(remarks)), *rows]


def _build_medium_key(fit: TensorFit, colour: str) -> LegendKey:
    return LegendKey(f"RDCs, {fit.rdcs.medium[:_MAX_MEDIUM_NAME_LENGTH]}: Q {np.nanmean(fit.q_factors):.2f}", colour)


def _draw_contact_map(contact_map: ContactMap, axes: Axes, size: float) -> None:
    residue_ids = contact_map.residue_ids
    first_number = int(residue_ids[0]) if residue_ids[0].removeprefix("-").isdecimal() else 1
    rows, columns = contact_map.contacts.T + first_number
    draw_polygons(axes, build_rectangles(columns - 0.5, columns + 0.5, rows - 0.5, rows + 0.5), _CONTACT_KEY.colour)

    lower, higher = contact_map.restrained_pairs.T + first_number
    x_values = np.where(contact_map.is_interchain, higher, lower)
    y_values = np.where(contact_map.is_interchain, lower, higher)
    bin_indices = np.digitize(contact_map.violations, _VIOLATION_EDGES, right=True)
    marker_size = np.clip(size / len(residue_ids), _MIN_MARKER_SIZE, _MAX_MARKER_SIZE)
    for bin_index, key in enumerate(_VIOLATION_KEYS):
        is_in_bin = bin_indices == bin_index
        axes.plot(x_values[is_in_bin], y_values[is_in_bin], "s", color=key.colour, ms=marker_size, markeredgewidth=0)

    def format_residue_id(value: float, _tick_index: int | None) -> str:
        index = round(value) - first_number
        return residue_ids[index] if 0 <= index < len(residue_ids) else ""

    limits = first_number - 0.5, first_number + len(residue_ids) - 0.5
    axes.set(xlim=limits, ylim=limits)
    axes.spines[:].set_visible(True)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(8, integer=True, steps=[1, 2, 5, 10]))
        axis.set_major_formatter(FuncFormatter(format_residue_id))
        axis.set_label_text("Residue")
        axis.labelpad = 2


def _draw_rdcs(fits: Sequence[TensorFit], axes: Axes, _size: float) -> None:
    for fit, colour in zip(fits, cycle(_MEDIUM_COLOURS)):
        calculated = np.ma.masked_invalid(fit.calculated).mean(axis=0) / fit.scales
        axes.plot(fit.rdcs.values / fit.scales, calculated, "o", color=colour, ms=_RDC_MARKER_SIZE, markeredgewidth=0)
    all_limits = (*axes.get_xlim(), *axes.get_ylim())
    limits = min(all_limits), max(all_limits)
    axes.plot(limits, limits, color=colours.RULE, linewidth=0.5, zorder=0)
    axes.set(xlim=limits, ylim=limits)
    unit = "Hz" if all((fit.scales == 1).all() for fit in fits) else "Hz, scaled to N-H"
    for axis, name in ((axes.xaxis, "Measured"), (axes.yaxis, "Calculated")):
        axis.set_major_formatter(format_tick)
        axis.set_label_text(f"{name} RDC ({unit})")
        axis.labelpad = 2
