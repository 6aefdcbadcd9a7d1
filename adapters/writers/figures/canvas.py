"""matplotlib without pyplot: its settings, a figure measured in points, and many shapes drawn as one artist."""

import io
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import PathPatch
from matplotlib.path import Path
from matplotlib.transforms import Affine2D
from numpy.typing import ArrayLike

from shiftfold.adapters.text_formatting import strip_control_characters
from shiftfold.adapters.writers.figures.colours import DARK, FAINT, INK
from shiftfold.core.data.table import Floats

POINTS_PER_INCH = 72.0
POINTS_PER_MM = POINTS_PER_INCH / 25.4
TEXT_SIZE, TICK_SIZE = 6.5, 5.5  # points
_NOTEBOOK_DPI = 130

# matplotlib reads these as it saves: text that stays text, fonts that journals accept, and the same ids each time.
_FILE_SETTINGS: dict[Any, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "shiftfold",
    "pdf.fonttype": 42,
    "ps.fonttype": 42,
    "text.hinting": "none",
    "font.sans-serif": ["Arial", "Helvetica", "Liberation Sans", "DejaVu Sans"],
    "font.monospace": ["DejaVu Sans Mono", "Menlo", "Consolas"],
}
_STYLE: dict[Any, Any] = {
    "text.parse_math": False,
    "text.color": INK,
    "font.family": ["sans-serif", "DejaVu Sans"],  # the second is a fallback for missing glyphs
    "font.size": TEXT_SIZE,
    "path.snap": False,
    "axes.edgecolor": DARK,
    "axes.labelcolor": INK,
    "axes.facecolor": "none",
    "axes.linewidth": 0.4,
    "axes.spines.top": False,
    "axes.spines.right": False,
}
for _axis in ("xtick", "ytick"):
    _STYLE |= {f"{_axis}.color": DARK, f"{_axis}.labelcolor": FAINT, f"{_axis}.labelsize": TICK_SIZE}
    _STYLE |= {f"{_axis}.major.size": 2, f"{_axis}.major.width": 0.4, f"{_axis}.major.pad": 1}

_LOCK = threading.RLock()  # matplotlib's settings and fonts are shared by all threads


@contextmanager
def use_figure_style() -> Iterator[None]:
    """Apply shiftfold's style over matplotlib's defaults, and restore the user's settings on exit."""
    with _LOCK, matplotlib.rc_context(), warnings.catch_warnings():
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(_STYLE | _FILE_SETTINGS)
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


class PaperFigure(Figure):
    """A matplotlib figure that keeps its text editable however it is saved, and shows itself in a notebook."""

    def savefig(self, *arguments: Any, **keywords: Any) -> None:
        with _LOCK, matplotlib.rc_context(_FILE_SETTINGS):
            super().savefig(*arguments, **keywords)

    def _repr_png_(self) -> bytes:
        stream = io.BytesIO()
        with use_figure_style():
            self.savefig(stream, format="png", dpi=_NOTEBOOK_DPI)
        return stream.getvalue()


class Canvas:
    """A figure whose coordinates are in points from its top left corner."""

    def __init__(self, width: float, height: float) -> None:
        self.figure = PaperFigure(figsize=(width / POINTS_PER_INCH, height / POINTS_PER_INCH))
        self._figure_transform = Affine2D().scale(1 / width, -1 / height).translate(0, 1)
        self.points = self._figure_transform + self.figure.transFigure

    def add_axes(self, left: float, top: float, width: float, height: float, name: str) -> Axes:
        """Add axes. `name` becomes their label, and the id of their group in SVG."""
        (x0, y0), (x1, y1) = self._figure_transform.transform([(left, top + height), (left + width, top)])
        return self.figure.add_axes((x0, y0, x1 - x0, y1 - y0), label=name, gid=name)

    def add_text(self, x: float, y: float, text: str, **style: Any) -> None:
        """Add one line of text, centred on `y`."""
        self.figure.text(x, y, strip_control_characters(text), transform=self.points, va="center_baseline", **style)


def format_tick(value: float, _position: float | None = None) -> str:
    return f"{value:g}".replace("-", "\N{MINUS SIGN}")


def build_rectangles(left: ArrayLike, right: ArrayLike, bottom: ArrayLike, top: ArrayLike) -> Floats:
    """Return corners with shape (rectangle, corner, xy), omitting rectangles that have a NaN."""
    left, right, bottom, top = np.broadcast_arrays(left, right, bottom, top)
    corners = np.stack([left, bottom, right, bottom, right, top, left, top], axis=-1).reshape(-1, 4, 2)
    return np.asarray(corners[np.isfinite(corners).all(axis=(1, 2))], dtype=np.float64)


def draw_polygons(axes: Axes, polygons: Floats | Sequence[ArrayLike], colour: str, **style: Any) -> None:
    """Draw `polygons`, which all have the same number of corners, as one artist."""
    if len(polygons):
        path = Path.make_compound_path_from_polys(np.asarray(polygons, dtype=np.float64))
        axes.add_artist(PathPatch(path, facecolor=colour, edgecolor="none", linewidth=0, **style))


def draw_lines(axes: Axes, start: Sequence[ArrayLike], end: Sequence[ArrayLike], colour: str, **style: Any) -> None:
    """Draw a line from each (x, y) of `start` to that of `end`, as one artist, omitting lines that have a NaN."""
    ends = np.stack(np.broadcast_arrays(*start, *end), axis=-1).reshape(-1, 2, 2).astype(np.float64)
    ends = ends[np.isfinite(ends).all(axis=(1, 2))]
    if len(ends):
        path = Path(ends.reshape(-1, 2), np.tile([Path.MOVETO, Path.LINETO], len(ends)))
        axes.add_artist(PathPatch(path, fill=False, edgecolor=colour, **{"linewidth": 0.4, "zorder": 2, **style}))
