"""The tracks that show the chain itself: its cartoon, and its numbers and letters."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.font_manager import FontProperties

from shiftfold.adapters.text_formatting import strip_control_characters
from shiftfold.adapters.writers.figures import colours
from shiftfold.adapters.writers.figures.canvas import build_rectangles, draw_lines, draw_polygons
from shiftfold.adapters.writers.figures.tracks import PALE_OPACITY, Row, Track
from shiftfold.core.data.table import Bools, Floats, ShiftTable

# In points, unless stated otherwise.
MIN_LETTER_STEP = 3.0  # for each residue; with less, the letters would be under 5 points and are omitted
_LETTER_SIZE, _LETTER_ADVANCE = 6.8, 0.602  # the advance is in ems, and equal in the common monospace fonts
_NUMBER_SIZE, _DIGIT_WIDTH = 6.0, 4.0
_NUMBER_INTERVALS = (10, 20, 50, 100, 200, 500, 1000, 2000, 5000, 10_000, 20_000)  # residues
_ARROW_HEAD, _MAX_RIBBON_WIDTH, _MAX_HALF_TURN, _MIN_HALF_TURN = 6.5, 5.5, 8.5, 2.5
_RESIDUES_PER_TURN = 3.6


@dataclass(frozen=True, kw_only=True, eq=False)
class Cartoon(Track):
    """Ribbons for H, arrows for E, a line for C and a grey band for "-". Uncertain residues are pale."""

    ss: str
    is_uncertain: Bools
    height: float = 11.0
    gap: float = 3.0

    def draw_track(self, axes: Axes, row: Row) -> None:
        self._draw_title(axes, -1, 1)
        states = np.array(list(self.ss))
        coil_half_height = 1 / self.height  # a line one point thick
        draw_polygons(axes, build_rectangles(*row.get_run_edges(states == "-"), -0.5, 0.5), colours.NO_DATA)
        draw_polygons(
            axes, build_rectangles(*row.get_run_edges(states == "C"), -coil_half_height, coil_half_height), colours.DARK
        )

        helices = zip(*row.get_run_edges(states == "H"), strict=True)
        if ribbons := [_build_half_turns(left, right, row.step) for left, right in helices]:
            draw_polygons(axes, np.concatenate([ribbon[::2] for ribbon in ribbons]), colours.HELIX_BACK)
            draw_polygons(axes, np.concatenate([ribbon[1::2] for ribbon in ribbons]), colours.HELIX)

        strand_continues = self.ss[row.span.stop : row.span.stop + 1] == "E"
        arrows = []
        for left, right in zip(*row.get_run_edges(states == "E"), strict=True):
            is_headless = strand_continues and right == row.right_edge
            neck = right if is_headless else max(right - _ARROW_HEAD / row.step, left)
            side = [(left, 0.5), (neck, 0.5), (neck, 0.5 if is_headless else 1)]
            arrows.append([*side, (right, 0), *((x, -y) for x, y in reversed(side))])
        draw_polygons(axes, arrows, colours.STRAND)
        row.shade_residues(axes, self.is_uncertain, "#ffffff", 1 - PALE_OPACITY)


def _build_half_turns(left: float, right: float, step: float) -> Floats:
    """Return a helical ribbon's polygons, with shape (half-turn, corner, xy). Even half-turns are at the back."""
    length = (right - left) * step  # this and what follows in points
    half_turn = np.clip(step * _RESIDUES_PER_TURN / 2, _MIN_HALF_TURN, _MAX_HALF_TURN)
    ribbon_width = min(0.65 * half_turn, _MAX_RIBBON_WIDTH, 0.6 * length)
    half_turn_count = max(2, round((length - ribbon_width) / half_turn))
    phases = (np.arange(half_turn_count + 1)[:, None] + np.linspace(-0.5, 0.5, 9)).clip(0, half_turn_count)
    x = left + (length - ribbon_width) / step * phases / half_turn_count
    edge = np.stack([x, np.sin(np.pi * phases)], axis=-1)
    other_edge = edge[:, ::-1] + (ribbon_width / step, 0)
    return np.concatenate([edge, other_edge], axis=1)


@dataclass(frozen=True, kw_only=True, eq=False)
class SequenceTrack(Track):
    """The user's numbers over the sequence, whose unassigned residues are grey."""

    table: ShiftTable
    height: float = 18.0
    gap: float = 4.0
    shows_letters: bool = True

    def without_letters(self) -> SequenceTrack:
        return SequenceTrack(table=self.table, height=10.0, shows_letters=False)

    def draw_track(self, axes: Axes, row: Row) -> None:
        self._draw_title(axes, self.height, 0)  # points, downwards
        ids, x = self.table.residue_ids[row.span], row.x_values
        numbered = _select_numbered_positions(ids, row.step)
        for index in numbered:
            axes.text(
                x[index], 5, strip_control_characters(ids[index]), size=_NUMBER_SIZE, ha="center", color=colours.FAINT
            )
        draw_lines(axes, (x[numbered], 7), (x[numbered], 9.5), colours.FAINT, linewidth=0.5)
        if self.shows_letters:
            letter_colours = np.where(self.table.is_assigned[row.span], colours.INK, colours.UNASSIGNED).tolist()
            size = min(_LETTER_SIZE, row.step / _LETTER_ADVANCE)
            axes.add_artist(LetterArtist(self.table.sequence[row.span], x, self.height - 1.5, letter_colours, size))


def _select_numbered_positions(ids: tuple[str, ...], step: float) -> list[int]:
    """Return the indices to label: round numbers and, where they fit, the first residue and any after a jump."""
    label_width = _DIGIT_WIDTH * (max(map(len, ids)) + 0.5) / step  # residues
    interval = next((size for size in _NUMBER_INTERVALS if size > 1.2 * label_width), _NUMBER_INTERVALS[-1])
    numbers = [int(name) if name.removeprefix("-").isdecimal() else None for name in ids]
    selected = [index for index, number in enumerate(numbers) if number is not None and number % interval == 0]
    jumps = [
        index
        for index, (previous, number) in enumerate(pairwise(numbers), 1)
        if previous is None or number != previous + 1
    ]
    for index in (0, *jumps):
        if all(abs(index - other) > label_width for other in selected):
            selected.append(index)
    return sorted(selected)


class LetterArtist(Artist):
    """A sequence as real text, each letter centred on its x. A `Text` for each would take several times as long."""

    zorder = 3

    def __init__(self, letters: str, x: Floats, baseline: float, letter_colours: list[str], size: float) -> None:
        super().__init__()
        self._letters, self._letter_colours = letters, letter_colours
        self._coordinates = np.stack([x, np.full(len(x), baseline)], axis=1)
        self._font = FontProperties(family=["monospace"], size=size)
        self.set_in_layout(False)

    def draw(self, renderer: RendererBase) -> None:
        if not self.get_visible():
            return
        x, y = self.get_transform().transform(self._coordinates).T
        x = x - renderer.points_to_pixels(_LETTER_ADVANCE * self._font.get_size_in_points() / 2)
        if renderer.flipy():
            y = renderer.get_canvas_width_height()[1] - y
        graphics_context = renderer.new_gc()
        for letter, colour, left, baseline in zip(
            self._letters, self._letter_colours, x.tolist(), y.tolist(), strict=True
        ):
            graphics_context.set_foreground(colour)
            renderer.draw_text(graphics_context, left, baseline, letter, self._font, 0)
        graphics_context.restore()
