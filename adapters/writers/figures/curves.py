"""Binding curves: the joint fit, then those of the residues that move most."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from matplotlib.ticker import MaxNLocator

from shiftfold.adapters.text_formatting import strip_control_characters
from shiftfold.adapters.writers.figures import colours
from shiftfold.adapters.writers.figures.canvas import Canvas, format_tick
from shiftfold.adapters.writers.figures.layout import (
    LEFT_MARGIN,
    NARROW_WIDTH,
    RIGHT_MARGIN,
    Block,
    Heading,
    find_range_positions,
    get_figure_width,
)
from shiftfold.adapters.writers.figures.options import FigureOptions
from shiftfold.adapters.writers.series.summary import format_kd
from shiftfold.core.analysis.series.binding import Binding
from shiftfold.core.analysis.series.changes import Series
from shiftfold.core.analysis.series.exchange import NON_FAST_REGIMES
from shiftfold.core.analysis.series.isotherm import compute_bound_fraction
from shiftfold.core.constants.nuclei import H, N
from shiftfold.core.data.table import Bools, Floats

MAX_CURVES = 15  # of single residues
_CURVE_POINTS = 120
# In points.
_MIN_WIDTH, _GUTTER = 78.0, 34.0
_TOP_MARGIN, _HEIGHT, _BOTTOM_MARGIN = 12.0, 58.0, 26.0


class Graph(NamedTuple):
    name: str
    title: str
    y_title: str
    points: tuple[Floats, Floats]
    curve: tuple[Floats, Floats]
    colour: str
    is_excluded: Bools  # the points that are not fitted


@dataclass(frozen=True)
class GraphRow:
    graphs: Sequence[Graph]
    left: float
    width: float  # of each graph
    height: float = _TOP_MARGIN + _HEIGHT + _BOTTOM_MARGIN

    def draw_block(self, canvas: Canvas, top: float, name: str) -> None:
        for column, graph in enumerate(self.graphs):
            left = self.left + column * (self.width + _GUTTER)
            axes = canvas.add_axes(left, top + _TOP_MARGIN, self.width, _HEIGHT, f"{name}-{graph.name}")
            canvas.add_text(left - _GUTTER / 2, top + _TOP_MARGIN / 3, graph.title)
            axes.plot(*graph.curve, color=graph.colour, linewidth=0.9)
            ligand_um, values = graph.points
            for mask, face_colour in ((~graph.is_excluded, colours.INK), (graph.is_excluded, "white")):
                if mask.any():
                    [markers] = axes.plot(ligand_um[mask], values[mask], "o", color=colours.INK, clip_on=False)
                    markers.set(markersize=2.3, markeredgewidth=0.4, markerfacecolor=face_colour)
            axes.set_xlim(left=0)
            axes.set_ylim(bottom=min(0.0, float(np.nanmin(graph.points[1]))))
            axes.set_xlabel("Ligand (µM)", labelpad=2)
            axes.set_ylabel(graph.y_title, labelpad=2)
            for axis in (axes.xaxis, axes.yaxis):
                axis.set_major_locator(MaxNLocator(4, steps=[1, 2, 2.5, 4, 5, 10]))
                axis.set_major_formatter(format_tick)


def build_blocks(series: Series, binding: Binding, options: FigureOptions) -> list[Block]:
    width, title = get_figure_width(options), options.title
    displayed_residues = set(binding.curves).intersection(find_range_positions(series.predictions[0].table, options))
    order = np.argsort(binding.ligand_um)
    ligand = binding.ligand_um.max() * np.linspace(0, 1, _CURVE_POINTS) ** 2  # densest where the curve bends
    protein = np.interp(ligand, binding.ligand_um[order], binding.protein_um[order])

    # Where Kd is only a bound, so is the bound fraction: the curve is then scaled to its own end.
    joint_curve = compute_bound_fraction(protein, ligand, binding.best_um)
    y_title, scale = ("Fraction bound", 1.0) if binding.kd.verdict == "fitted" else ("Relative change", joint_curve[-1])
    points = (binding.ligand_um, binding.measured_bound / scale)
    is_excluded = np.array([point.is_excluded for point in series.points])
    joint_title, line = f"Joint: Kd {format_kd(binding.kd)}", (ligand, joint_curve / scale)
    graphs = [Graph("joint", joint_title, y_title, points, line, colours.HELIX, is_excluded)]

    def get_sort_key(index: int) -> tuple[bool, float]:
        return index not in binding.joint_residues, -float(np.nanmax(series.perturbation_ppm[:, index]))

    names = series.residue_names
    for index in sorted(sorted(displayed_residues, key=get_sort_key)[:MAX_CURVES]):
        curve, name = binding.curves[index], strip_control_characters(str(names[index]))
        # The points are projected on the fitted line and measured from its start, as the curve is.
        span_ppm = series.weight_amide_shifts(curve.span_ppm)
        length_ppm = np.linalg.norm(span_ppm)
        position_ppm = series.weight_amide_shifts(series.change_ppm[:, index][:, [H, N]] - curve.start_ppm)
        points = (binding.ligand_um, position_ppm @ span_ppm / length_ppm)
        line = (ligand, length_ppm * compute_bound_fraction(protein, ligand, curve.best_um))
        colour = colours.STRAND if index in binding.joint_residues else colours.UNASSIGNED
        graph_title = f"{name}: Kd {format_kd(curve.kd)}"
        if series.exchange[index] in NON_FAST_REGIMES:
            graph_title, line = f"{name}: not in fast exchange", (ligand[:0], ligand[:0])
        graphs.append(Graph(name, graph_title, "H/N change (ppm)", points, line, colour, is_excluded))

    joint_count = len(binding.joint_residues)
    remarks = [f"One site in fast exchange; the joint fit has {joint_count} of {len(binding.curves)} moving peaks"]
    if len(displayed_residues) > MAX_CURVES:
        remarks.append(f"the {MAX_CURVES} that move most are drawn")
    if any(graph.colour == colours.UNASSIGNED and len(graph.curve[0]) for graph in graphs):
        remarks.append("a grey curve is not in the joint fit")
    if is_excluded.any():
        remarks.append("an open point is excluded")
    left = _GUTTER if width < NARROW_WIDTH else LEFT_MARGIN
    available_width = width - left - RIGHT_MARGIN + _GUTTER
    column_count = max(1, int(available_width / (_MIN_WIDTH + _GUTTER)))
    rows = [
        GraphRow(graphs[start : start + column_count], left, available_width / column_count - _GUTTER)
        for start in range(0, len(graphs), column_count)
    ]
    return [Heading(width, "Binding" if title is None else title, remark="; ".join(remarks)), *rows]
