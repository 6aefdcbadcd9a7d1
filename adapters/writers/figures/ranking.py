"""The figure of a ranking: each model's score, and its energy, against its distance from the best."""

from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes

from shiftfold.adapters.writers.figures import colours
from shiftfold.adapters.writers.figures.canvas import Canvas, format_tick
from shiftfold.adapters.writers.figures.layout import LEFT_MARGIN, RIGHT_MARGIN, Heading, Sheet, get_figure_width
from shiftfold.adapters.writers.figures.options import FigureOptions
from shiftfold.adapters.writers.figures.tracks import LegendKey
from shiftfold.adapters.writers.titles import format_chain_title
from shiftfold.core.analysis.ranking.order import Ranking
from shiftfold.core.analysis.ranking.verdict import Verdict
from shiftfold.core.data.table import Floats

_COLOURS: dict[Verdict, str] = {"fits": colours.STRAND, "doubtful": colours.AMBER, "does not fit": "#882255"}
_MAX_LARGE_DOT_COUNT = 300
_MAX_VECTOR_DOTS = 5000  # more dots are rasterised, to limit the file size
_MAX_LABELLED_MODELS, _MAX_LABEL_LENGTH = 10, 24
_LABEL_EXTENT = (0.4, 0.06)  # a label's width and height, as fractions of the data's range
# In points.
_LABEL_OFFSET = 4.0
_GUTTER = 42.0
_TOP_MARGIN, _HEIGHT, _BOTTOM_MARGIN = 6.0, 150.0, 28.0
_LARGE_DOT, _SMALL_DOT = 3.6, 1.8


def build_sheet(ranking: Ranking) -> Sheet:
    has_energies = any(model.energy is not None for model in ranking.models)
    width = get_figure_width(FigureOptions(columns=2 if has_energies else 1))
    verdicts = {model.verdict for model in ranking.models}
    keys = [LegendKey(verdict.capitalize(), colour) for verdict, colour in _COLOURS.items() if verdict in verdicts]
    remark = f"{len(ranking.models):,} ranked; the rigid core has {ranking.core_residue_count} residues"
    if undrawn_count := sum(model.rmsd_to_best is None for model in ranking.models):
        remark += f"; {undrawn_count:,} without a distance are not drawn"
    heading = Heading(width, format_chain_title(ranking.prediction.table), [keys], remark)
    return Sheet(width, [heading, _FunnelPlots(ranking, width, has_energies)])


@dataclass(frozen=True)
class _FunnelPlots:
    ranking: Ranking
    width: float
    has_energies: bool
    height: float = _TOP_MARGIN + _HEIGHT + _BOTTOM_MARGIN

    def draw_block(self, canvas: Canvas, top: float, name: str) -> None:
        models, thresholds = self.ranking.models, self.ranking.thresholds
        width = self.width - LEFT_MARGIN - RIGHT_MARGIN
        if self.has_energies:
            width = (width - _GUTTER) / 2
            axes = canvas.add_axes(LEFT_MARGIN + width + _GUTTER, top + _TOP_MARGIN, width, _HEIGHT, f"{name}-energy")
            self._draw_scatter(axes, [model.energy for model in models], "Rosetta energy (lower is better)")
        axes = canvas.add_axes(LEFT_MARGIN, top + _TOP_MARGIN, width, _HEIGHT, f"{name}-score")
        if thresholds.can_judge and not models[0].fit.sources:  # the thresholds are for the shifts' part alone
            for score, label in (
                (thresholds.expected, "expected of the true structure"),
                (thresholds.fits_from, "fits"),
            ):
                axes.axhline(score, color=colours.RULE, linewidth=0.5, linestyle="--", zorder=0)
                transform = axes.get_yaxis_transform()
                axes.text(1, score, label, transform=transform, ha="right", va="bottom", color=colours.FAINT)
        self._draw_scatter(axes, [model.score for model in models], "Score (higher is better)")

    def _draw_scatter(self, axes: Axes, values: list[float | None], title: str) -> None:
        models = self.ranking.models
        y_values = np.array(values, dtype=np.float64)
        rmsds = np.array([model.rmsd_to_best for model in models], dtype=np.float64)
        verdicts = np.array([model.verdict for model in models])
        for verdict, colour in reversed(_COLOURS.items()):
            has_verdict = verdicts == verdict
            axes.plot(
                rmsds[has_verdict],
                y_values[has_verdict],
                "o",
                color=colour,
                markersize=_SMALL_DOT if len(models) > _MAX_LARGE_DOT_COUNT else _LARGE_DOT,
                markeredgewidth=0,
                rasterized=len(models) > _MAX_VECTOR_DOTS,
            )
        max_rmsd = max(1.0, float(np.nan_to_num(rmsds).max()))
        _label_points(axes, [model.name for model in models], rmsds, y_values, max_rmsd)
        axes.set_xlim(-0.03 * max_rmsd, 1.05 * max_rmsd)
        axes.set_xlabel("CA RMSD from the best by score (Å)", labelpad=2)
        axes.set_ylabel(title, labelpad=2)
        axes.xaxis.set_major_formatter(format_tick)
        axes.yaxis.set_major_formatter(format_tick)


def _label_points(axes: Axes, names: list[str], rmsds: Floats, y_values: Floats, max_rmsd: float) -> None:
    """Name the best models, except one whose label would overlap that of a better model."""
    drawn_indices = np.flatnonzero(np.isfinite(rmsds + y_values))
    if not len(drawn_indices):
        return
    extent = np.multiply(_LABEL_EXTENT, (max_rmsd, np.ptp(y_values[drawn_indices])))
    positions: list[Floats] = []
    for index in drawn_indices[:_MAX_LABELLED_MODELS]:
        position = np.array([rmsds[index], y_values[index]])
        if any((np.abs(position - other) <= extent).all() for other in positions):
            continue
        positions.append(position)
        is_left = rmsds[index] < max_rmsd / 2
        name = names[index] if len(names[index]) <= _MAX_LABEL_LENGTH else f"…{names[index][-_MAX_LABEL_LENGTH:]}"
        axes.annotate(
            name,
            tuple(position),
            (_LABEL_OFFSET if is_left else -_LABEL_OFFSET, 0),
            textcoords="offset points",
            ha="left" if is_left else "right",
            va="center",
            parse_math=False,
        )
