"""Tracks: strips along the sequence, each drawn on one matplotlib Axes in each row of a figure."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.transforms import ScaledTranslation, Transform

from shiftfold.adapters.text_formatting import strip_control_characters
from shiftfold.adapters.writers.figures import colours
from shiftfold.adapters.writers.figures.canvas import (
    POINTS_PER_INCH,
    build_rectangles,
    draw_lines,
    draw_polygons,
    format_tick,
)
from shiftfold.core.data.table import Bools, Floats, find_runs

PALE_OPACITY = 0.38
_BAR_HALF_WIDTH = 0.43  # residues, either side of a bar's middle
_MIN_DETAILED_STEP = 2.5  # points for each residue, below which bars touch and lines lose their dots
_MIN_BAR_FRACTION = 1 / 400  # of an axis: a shorter bar is not drawn
_LANE_FILL = 0.92  # of a lane's height; the rest separates it from the next
_BAND_OPACITY = 0.2
_OVERFLOW_MARKER_SIZE = 2.2  # points: the mark on a value beyond its axis
_MIN_TICK_SPACING = 6.0  # points
_SCALE_WIDTH, _TITLE_GAP = 21.0, 5.0  # points between a track and its title, with a scale and without
_ROUND_MANTISSAS = (1, 1.5, 2, 2.5, 3, 4, 5, 6, 7, 8, 10)


class LegendKey(NamedTuple):
    """An entry of the legend."""

    name: str
    colour: str


@dataclass(frozen=True)
class Row:
    """The residues in one row of a figure. A residue's x is its position plus `origin`."""

    span: slice  # of the chain's positions
    origin: int
    step: float  # points from one residue to the next

    @property
    def x_values(self) -> Floats:
        return np.arange(self.span.start, self.span.stop, dtype=np.float64) + self.origin

    @property
    def left_edge(self) -> float:
        return float(self.span.start + self.origin) - 0.5

    @property
    def right_edge(self) -> float:
        return float(self.span.stop + self.origin) - 0.5

    def get_run_edges(self, mask: Bools) -> tuple[Floats, Floats]:
        """Return the left and the right edges of the segments where `mask`, which covers the chain, is true."""
        edges = self.left_edge + np.reshape(find_runs(mask[self.span]), (-1, 2))
        return edges[:, 0], edges[:, 1]

    def shade_residues(self, axes: Axes, mask: Bools, colour: str, opacity: float = 1.0) -> None:
        """Shade the residues in `mask` over the full height of `axes`."""
        shapes = build_rectangles(*self.get_run_edges(mask), 0, 1)
        draw_polygons(axes, shapes, colour, alpha=opacity, transform=axes.get_xaxis_transform())


@dataclass(frozen=True, kw_only=True, eq=False)
class Track:
    title: str = ""
    height: float  # points
    gap: float  # points below it
    keys: Sequence[LegendKey] = ()  # what it adds to the legend

    def fit_axis(self, span: slice, limits: tuple[float, float] | None) -> Self:
        """Return the track with its axis set to `limits`, or else fitted to the residues in `span`."""
        return self

    @property
    def has_data(self) -> bool:
        return True

    def scale_height(self, factor: float) -> Self:
        """Return the track with its height multiplied by `factor`, if it is scalable."""
        return self

    def draw_track(self, axes: Axes, row: Row) -> None:
        raise NotImplementedError

    def _draw_title(self, axes: Axes, low: float, high: float) -> None:
        """Draw the title of a track that has no scale."""
        axes.set_axis_off()
        axes.set_ylim(low, high)
        _draw_side_label(axes, self.title, 0.5)


class Lane(NamedTuple):
    title: str
    cells: Mapping[str, Bools]  # a residue mask for each colour


@dataclass(frozen=True, kw_only=True, eq=False)
class Strips(Track):
    """Lanes, one below another, of one coloured cell for each residue."""

    lanes: Sequence[Lane]

    def draw_track(self, axes: Axes, row: Row) -> None:
        self._draw_title(axes, len(self.lanes), 0)
        by_colour: dict[str, list[Floats]] = {}
        for top, lane in enumerate(self.lanes):
            _draw_side_label(axes, lane.title, 1 - (top + _LANE_FILL / 2) / len(self.lanes), size=6)
            for colour, mask in lane.cells.items():
                by_colour.setdefault(colour, []).append(
                    build_rectangles(*row.get_run_edges(mask), top, top + _LANE_FILL)
                )
        for colour, shapes in by_colour.items():
            draw_polygons(axes, np.concatenate(shapes), colour)


class Line(NamedTuple):
    colour: str
    values: Floats
    errors: Floats | None = None
    pale: Bools | None = None
    joined: bool = True


@dataclass(frozen=True, kw_only=True, eq=False)
class Plot(Track):
    """Values on a vertical scale, as stacked bars or as lines, by colour. Residues that have none are shaded.

    The scale is `axis` if that is given, and else holds every value and reaches at least `min_range`.
    """

    bars: Mapping[str, Floats] = field(default_factory=dict)
    errors: Floats | None = None  # of the bars
    lines: Sequence[Line] = ()
    axis: tuple[float, float] | None = None
    min_range: tuple[float, float] = (0.0, 1.0)
    max_range: tuple[float, float] = (-math.inf, math.inf)  # error bars do not extend the axis beyond this
    is_uncertain: Bools | None = None  # shaded too, with pale bars
    marked: Mapping[str, Bools] = field(default_factory=dict)  # shaded in these colours instead
    guide: float | None = None
    period: float | None = None  # for angles, whose error bars wrap round
    root_scale: bool = False  # for magnitudes, so that one large value does not flatten the rest
    gap: float = 7.0

    def fit_axis(self, span: slice, limits: tuple[float, float] | None) -> Self:
        if limits or self.axis:
            return replace(self, axis=limits or self.axis, root_scale=False)
        series = [(line.values, line.errors) for line in self.lines]
        if self.bars:
            series.append((self._sum_bars(), self.errors))
        extremes = [*self.min_range, self.guide or 0.0]
        for values, errors in series:
            error_margin = 0.0 if errors is None else np.nan_to_num(errors[span])
            extremes += [
                np.nanmin(values[span] - error_margin, initial=0),
                np.nanmax(values[span] + error_margin, initial=0),
            ]
        low, high = np.clip((min(extremes), max(extremes)), *self.max_range).tolist()
        return replace(self, axis=(0.0 - round_up(-low), round_up(high)))

    @property
    def has_data(self) -> bool:
        return not self._find_missing_values().all()

    def scale_height(self, factor: float) -> Self:
        return replace(self, height=self.height * factor)

    def draw_track(self, axes: Axes, row: Row) -> None:
        low, high = self.axis or self.min_range
        self._draw_scale(axes, low, high)
        missing = self._find_missing_values()
        is_uncertain = np.zeros_like(missing) if self.is_uncertain is None else self.is_uncertain
        is_unmarked = missing | is_uncertain
        for colour, mask in self.marked.items():
            row.shade_residues(axes, mask, colour)
            is_unmarked = is_unmarked & ~mask
        row.shade_residues(axes, is_unmarked, colours.NO_DATA)
        self._draw_bars(axes, row, is_uncertain[row.span])
        for line in reversed(self.lines):  # the first on top
            self._draw_line(axes, row, line)
        baseline = min(max(low, 0), high)
        draw_lines(axes, (row.left_edge, baseline), (row.right_edge, baseline), colours.DARK, clip_on=False)
        if self.guide is not None:
            draw_lines(
                axes, (row.left_edge, self.guide), (row.right_edge, self.guide), colours.FAINT, linestyle=(0, (5, 4))
            )

    def _find_missing_values(self) -> Bools:
        return np.asarray(np.isnan([*self.bars.values(), *(line.values for line in self.lines)]).all(axis=0))

    def _sum_bars(self) -> Floats:
        values = np.array(list(self.bars.values()))
        return np.where(np.isnan(values).all(axis=0), np.nan, np.nansum(values, axis=0))

    def _draw_scale(self, axes: Axes, low: float, high: float) -> None:
        axes.set_ylim(low, high)
        axes.xaxis.set_visible(False)
        axes.spines["bottom"].set_visible(False)
        axes.spines["left"].set_position(("outward", 2))
        has_zero_tick = min(-low, high) / (high - low) * self.height > _MIN_TICK_SPACING
        axes.set_yticks([low, 0, high] if has_zero_tick else [low, high])
        if self.root_scale:
            axes.set_yscale("function", functions=(_apply_signed_root, _apply_signed_square))
            axes.set_yticks([0, round_up(high / 20), round_up(high / 4), high])
        axes.yaxis.set_major_formatter(format_tick)
        axes.set_ylabel(strip_control_characters(self.title), rotation=0, ha="right", va="center", linespacing=1.15)
        axes.yaxis.set_label_coords(0, 0.5, _get_offset_transform(axes, _SCALE_WIDTH))

    def _draw_bars(self, axes: Axes, row: Row, is_uncertain: Bools) -> None:
        if not self.bars:
            return
        x, half_width = row.x_values, _BAR_HALF_WIDTH if row.step > _MIN_DETAILED_STEP else 0.5
        min_height = 0 if self.root_scale else np.ptp(axes.get_ylim()) * _MIN_BAR_FRACTION
        base = np.zeros(len(x))
        for colour, chain_values in self.bars.items():
            values = chain_values[row.span]
            tops = np.where(np.abs(values) > min_height, base + values, np.nan)
            draw_polygons(
                axes,
                build_rectangles(x - half_width, x + half_width, base, np.where(is_uncertain, np.nan, tops)),
                colour,
            )
            draw_polygons(
                axes,
                build_rectangles(x - half_width, x + half_width, base, np.where(is_uncertain, tops, np.nan)),
                colour,
                alpha=PALE_OPACITY,
            )
            self._mark_clipped_values(axes, x, tops, colour)
            base = base + np.nan_to_num(values)
        if self.errors is not None and row.step > _MIN_DETAILED_STEP:
            tops, errors = self._sum_bars()[row.span], self.errors[row.span]
            draw_lines(axes, (x, tops - errors), (x, tops + errors), colours.INK, linewidth=0.3)

    def _draw_line(self, axes: Axes, row: Row, line: Line) -> None:
        x, values = row.x_values, line.values[row.span]
        pale = np.zeros(len(x), dtype=bool) if line.pale is None else line.pale[row.span]
        low, high = axes.get_ylim()
        is_within_limits = bool(np.nanmin(values, initial=low) >= low and np.nanmax(values, initial=high) <= high)
        for mask, opacity in ((pale, PALE_OPACITY), (~pale, 1.0)):
            masked_values = np.where(mask, values, np.nan)
            if np.isnan(masked_values).all():
                continue
            has_marker = np.isfinite(masked_values)
            if line.joined and row.step < _MIN_DETAILED_STEP:  # only the values that no line reaches
                has_marker &= np.isnan(np.append(masked_values[1:], np.nan)) & np.isnan(
                    np.append(np.nan, masked_values[:-1])
                )
            series = Line2D(
                x, masked_values, color=line.colour, alpha=opacity, linewidth=0.6, clip_on=not is_within_limits
            )
            series.set(linestyle="-" if line.joined else "none", marker="o", markevery=has_marker)
            series.set(markersize=1.7 if line.joined else 2.2, markeredgewidth=0)
            axes.add_line(series)
            if line.errors is not None:
                self._draw_errors(axes, row, line._replace(values=masked_values, errors=line.errors[row.span]), opacity)
        self._mark_clipped_values(axes, x, values, line.colour)

    def _draw_errors(self, axes: Axes, row: Row, line: Line, opacity: float) -> None:
        """Draw a band for a joined line, or error bars for dots. `line` covers only `row`."""
        x, values, errors = row.x_values, line.values, np.asarray(line.errors)
        if line.joined:
            band = build_rectangles(x - 0.5, x + 0.5, values - errors, values + errors)
            draw_polygons(axes, band, line.colour, alpha=opacity * _BAND_OPACITY)
            return
        low, high = axes.get_ylim()
        for offset in (-self.period, 0, self.period) if self.period else (0,):
            bottom, top = values + offset - errors, values + offset + errors
            in_view = (top > low) & (bottom < high)
            draw_lines(axes, (x[in_view], bottom[in_view]), (x[in_view], top[in_view]), line.colour, alpha=opacity)

    def _mark_clipped_values(self, axes: Axes, x: Floats, values: Floats, colour: str) -> None:
        """Draw a triangle at each value that is outside the axis limits."""
        low, high = axes.get_ylim()
        marker_height, tolerance = _OVERFLOW_MARKER_SIZE * (high - low) / self.height, (high - low) / 1000
        for is_clipped, edge, rise in (
            (values > high + tolerance, high, marker_height),
            (values < low - tolerance, low, -marker_height),
        ):
            points = [
                [(centre - _BAR_HALF_WIDTH, edge), (centre, edge + rise), (centre + _BAR_HALF_WIDTH, edge)]
                for centre in x[is_clipped]
            ]
            draw_polygons(axes, points, colour, clip_on=False)


def _draw_side_label(axes: Axes, text: str, level: float, size: float | None = None) -> None:
    """Draw `text` left of `axes`, at `level` as a fraction of their height."""
    if text:
        transform = _get_offset_transform(axes, _TITLE_GAP)
        axes.text(
            0, level, strip_control_characters(text), transform=transform, ha="right", va="center_baseline", size=size
        )


def _get_offset_transform(axes: Axes, points: float) -> Transform:
    """Return the axes' transform, translated left by `points`."""
    return axes.transAxes + ScaledTranslation(-points / POINTS_PER_INCH, 0, axes.figure.dpi_scale_trans)


def _apply_signed_root(values: Floats) -> Floats:
    return np.asarray(np.sign(values) * np.sqrt(np.abs(values)))


def _apply_signed_square(values: Floats) -> Floats:
    return values * np.abs(values)


def round_up(size: float) -> float:
    """Return the smallest round number that is at least `size`, or 0 if `size` is not positive."""
    if size <= 0:
        return 0.0
    power = 10.0 ** math.floor(math.log10(size))
    return next(power * mantissa for mantissa in _ROUND_MANTISSAS if power * mantissa >= size * 0.9999)


def split_bars_by_sign(values: Floats, helix_sign: int = 1) -> dict[str, Floats]:
    """Return `values` by the colour of the state that their sign indicates."""
    helical = values * helix_sign > 0
    return {colours.HELIX: np.where(helical, values, np.nan), colours.STRAND: np.where(helical, np.nan, values)}
