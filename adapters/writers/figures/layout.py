"""From tracks to a figure: a heading, the rows that the chain is wrapped into, and pages. Lengths are in points."""

import io
import math
import re
import textwrap
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from shiftfold.adapters.writers.figures import colours
from shiftfold.adapters.writers.figures.canvas import POINTS_PER_INCH, POINTS_PER_MM, Canvas, use_figure_style
from shiftfold.adapters.writers.figures.cartoon import MIN_LETTER_STEP, SequenceTrack
from shiftfold.adapters.writers.figures.fonts import add_fallback_fonts
from shiftfold.adapters.writers.figures.options import FigureFormat, FigureOptions, MissingGlyphWarning
from shiftfold.adapters.writers.figures.tracks import LegendKey, Row, Track
from shiftfold.adapters.writers.identifiers import PROGRAM
from shiftfold.core.data.errors import InputError
from shiftfold.core.data.table import ShiftTable

LEFT_MARGIN, RIGHT_MARGIN, ROW_GAP = 66.0, 8.0, 9.0
PAGE_HEIGHT = 247 * POINTS_PER_MM  # what most journals allow, and A4 and US Letter hold
DEFAULT_STEP, TIGHT_STEP, MAX_STEP = 4.35, 3.3, 14.6  # for each residue: rows of 100, 130 and 30 in two columns
NARROW_WIDTH = 120 * POINTS_PER_MM  # a figure under this width omits its letters to fit a page
LETTERLESS_STEPS = (1.6, 0.8)
HEIGHT_FACTORS = (1.0, 0.9, 0.8, 0.7, 0.6)  # scale factors for the plots' heights, to fit a page
MAX_ROWS = 12  # beyond these, rows lengthen; this bounds time and memory
MAX_AXES = 600  # in a figure whose rows the user chose
DPI, MIN_DPI = 300, 110
MAX_PIXELS, MAX_HEIGHT_PIXELS = 12e6, 65_000  # a tall figure's resolution is reduced to meet these

_TITLE_SIZE, _TITLE_LINE_HEIGHT, _LINE_HEIGHT = 8.5, 12.0, 10.0
_TITLE_CHARACTER_WIDTH, _CHARACTER_WIDTH = 5.4, 3.7  # means, in the widest font
_SWATCH_WIDTH, _SWATCH_HEIGHT, _KEY_MARGIN = 8.0, 5.6, 19.0

TrackFactories = Mapping[str, Callable[[], Sequence[Track]]]  # a figure's tracks by name; none where data are lacking


class Block(Protocol):
    """A full-width part of a figure, which no page break splits."""

    @property
    def height(self) -> float: ...
    def draw_block(self, canvas: Canvas, top: float, name: str) -> None: ...


class Heading:
    """A title, then legends that wrap onto as many lines as needed, then a remark."""

    def __init__(self, width: float, title: str, legends: Sequence[Sequence[LegendKey]] = (), remark: str = "") -> None:
        self._left = RIGHT_MARGIN if width < NARROW_WIDTH else LEFT_MARGIN
        available_width = width - self._left - RIGHT_MARGIN
        self._titles, self._remarks, self._keys = [], [], []
        y = _LINE_HEIGHT
        for line in textwrap.wrap(title, int(available_width / _TITLE_CHARACTER_WIDTH), max_lines=4, placeholder="…"):
            self._titles.append((y, line))
            y += _TITLE_LINE_HEIGHT
        legend_top = y - _LINE_HEIGHT
        for keys in filter(None, legends):
            x = 0.0
            for key in keys:
                key_width = _KEY_MARGIN + _CHARACTER_WIDTH * len(key.name)
                if x and x + key_width > available_width + RIGHT_MARGIN:
                    x, y = 0.0, y + _LINE_HEIGHT
                self._keys.append((self._left + x, y, key))
                x += key_width
            y += _LINE_HEIGHT
        self.legend_extent = (legend_top, y - _LINE_HEIGHT / 2)
        for line in textwrap.wrap(remark, int(available_width / _CHARACTER_WIDTH)):
            self._remarks.append((y, line))
            y += _LINE_HEIGHT
        self.height = y

    def draw_block(self, canvas: Canvas, top: float, name: str) -> None:
        for y, line in self._titles:
            canvas.add_text(self._left, top + y, line, size=_TITLE_SIZE, weight="bold", gid=f"{name}-title-{y:g}")
        for x, y, key in self._keys:
            swatch = Rectangle((x, top + y - _SWATCH_HEIGHT / 2), _SWATCH_WIDTH, _SWATCH_HEIGHT)
            swatch.set(facecolor=key.colour, edgecolor=colours.RULE, linewidth=0.3, transform=canvas.points)
            canvas.figure.add_artist(swatch)
            canvas.add_text(x + _SWATCH_WIDTH + 3, top + y, key.name)
        for y, line in self._remarks:
            canvas.add_text(self._left, top + y, line, color=colours.FAINT, gid=f"{name}-remark-{y:g}")


@dataclass(frozen=True)
class TrackStack:
    """One row of residues, with every track."""

    row: Row
    tracks: Sequence[tuple[str, Track]]

    @property
    def height(self) -> float:
        return sum(track.height + track.gap for _, track in self.tracks) + ROW_GAP

    def draw_block(self, canvas: Canvas, top: float, name: str) -> None:
        row = self.row
        for track_name, track in self.tracks:
            axes = canvas.add_axes(LEFT_MARGIN, top, row.step * len(row.x_values), track.height, f"{name}-{track_name}")
            axes.set_xlim(row.left_edge, row.right_edge)
            track.draw_track(axes, row)
            top += track.height + track.gap


@dataclass(frozen=True)
class Sheet:
    """A figure as vertically stacked blocks."""

    width: float
    blocks: Sequence[Block]

    def build_figure(self) -> Figure:
        figure, missing_characters = self._draw_figure()
        _warn_of_missing_glyphs(missing_characters)
        return figure

    def _draw_figure(self) -> tuple[Figure, str]:
        """Return the figure, and the characters of its text that no installed font has."""
        with use_figure_style():
            canvas = Canvas(self.width, sum(block.height for block in self.blocks))
            top = 0.0
            for index, block in enumerate(self.blocks):
                block.draw_block(canvas, top, f"row{index}")
                top += block.height
            return canvas.figure, add_fallback_fonts(canvas.figure)

    def render_bytes(self, image_format: FigureFormat) -> bytes:
        """Render deterministically. A PDF is split into pages."""
        stream = io.BytesIO()
        with use_figure_style():
            if image_format == "svg":
                figure, _ = self._draw_figure()  # SVG stores text, which the viewer draws with its own fonts
                figure.savefig(stream, format="svg", metadata={"Creator": PROGRAM, "Date": None})
            elif image_format == "png":
                self.build_figure().savefig(
                    stream, format="png", dpi=self._choose_dpi(), pil_kwargs={"compress_level": 3}
                )
            else:
                from matplotlib.backends.backend_pdf import PdfPages

                with PdfPages(stream, metadata={"Creator": PROGRAM, "CreationDate": None}) as pages:
                    for page in self._split_pages():
                        pages.savefig(page.build_figure())
        return stream.getvalue()

    def _choose_dpi(self) -> int:
        width, height = self.width / POINTS_PER_INCH, sum(block.height for block in self.blocks) / POINTS_PER_INCH
        max_dpi = max(math.sqrt(MAX_PIXELS / width / height), MIN_DPI)
        return int(min(DPI, max_dpi, MAX_HEIGHT_PIXELS / height))

    def _split_pages(self) -> list[Sheet]:
        pages: list[list[Block]] = [[]]
        heading: list[Block] = []  # which stays with what follows it
        for block in self.blocks:
            if isinstance(block, Heading):
                heading.append(block)
                continue
            if (
                pages[-1]
                and round(sum(page_block.height for page_block in (*pages[-1], *heading, block)) - PAGE_HEIGHT) > 0
            ):
                pages.append([])
            pages[-1] += [*heading, block]
            heading = []
        return [Sheet(self.width, page) for page in pages]


def _warn_of_missing_glyphs(characters: str) -> None:
    if characters:
        message = f"no installed font has {characters}, so PNG and PDF show boxes; install such a font, or write SVG"
        warnings.warn(message, MissingGlyphWarning, stacklevel=3)


def get_figure_width(options: FigureOptions) -> float:
    return options.width_mm * POINTS_PER_MM


def build_panel(
    table: ShiftTable,
    track_factories: TrackFactories,
    default_names: Sequence[str],
    options: FigureOptions,
    title: str,
    remark: str = "",
    second_legend: Sequence[LegendKey] = (),
) -> list[Block]:
    """Return one chain's heading and rows, with the tracks of `options` or else the `default_names` with data."""
    width, span = get_figure_width(options), get_displayed_span(table, options)
    limits = options.parse_axis_limits()
    tracks = []
    for name, group in _select_tracks(table, track_factories, default_names, options).items():
        for index, track in enumerate(group):
            tracks.append((f"{name}.{index + 1}" if index else name, track.fit_axis(span, limits.get(name))))
    keys = list(dict.fromkeys(key for _, track in tracks for key in track.keys))
    legend = [*keys, LegendKey("No data", colours.NO_DATA)]
    heading = Heading(width, title if options.title is None else options.title, [legend, second_legend], remark)
    stacks = _lay_out_rows(table, span, tracks, options, PAGE_HEIGHT - heading.height)
    if len(stacks) * len(tracks) > MAX_AXES:
        cause = f"{len(stacks)} rows of {len(tracks)} tracks are too many for one figure"
        raise InputError(
            "bad_option", t"{cause}; reduce {'residues':option} or {'tracks':option}, or raise {'per_row':option}"
        )
    return [heading, *stacks]


def find_range_positions(table: ShiftTable, options: FigureOptions) -> list[int]:
    """Return the positions of the residues whose numbers are in the selected range."""
    if not options.residues:
        return list(range(len(table)))
    first, last = options.parse_residue_range()
    numbers = (re.match(r"-?\d+", name) for name in table.residue_ids)
    return [position for position, match in enumerate(numbers) if match and first <= int(match[0]) <= last]


def get_displayed_span(table: ShiftTable, options: FigureOptions) -> slice:
    positions = find_range_positions(table, options)
    if not positions:
        ids = table.residue_ids
        cause = f"chain {table.chain} has no residues {options.residues}"
        raise InputError(
            "bad_option", t"{cause}; choose from {ids[0]} to {ids[-1]} for {'residues':option}", table.source
        )
    return slice(positions[0], positions[-1] + 1)


def _select_tracks(
    table: ShiftTable, track_factories: TrackFactories, default_names: Sequence[str], options: FigureOptions
) -> dict[str, Sequence[Track]]:
    """Return the tracks by name, in order. The residues' numbers are always among them, below any cartoons on top."""
    sequence = SequenceTrack(table=table)
    factories: TrackFactories = {
        **track_factories,
        "sequence": lambda: [sequence],
        "numbers": lambda: [sequence.without_letters()],
    }
    requested_names = options.parse_track_names()
    names = list(requested_names or default_names)
    if not {"sequence", "numbers"} & set(names):
        below_cartoons = (index for index, name in enumerate(names) if name not in ("cartoon", "structure"))
        names.insert(next(below_cartoons, len(names)), "sequence")
    selected = {}
    for name in names:
        tracks = factories[name]() if name in factories else []
        if requested_names and not tracks:
            available_names = ", ".join(other for other, factory in factories.items() if factory())
            hint = "give a structure" if name == "structure" else f"choose from {available_names}"
            message = t"{'tracks':option}: there is nothing to draw in the track {name}; {hint}"
            raise InputError("bad_option", message, table.source)
        selected[name] = tracks if requested_names else [track for track in tracks if track.has_data]
    return selected


def _lay_out_rows(
    table: ShiftTable, span: slice, tracks: Sequence[tuple[str, Track]], options: FigureOptions, available_height: float
) -> list[TrackStack]:
    """Return the first layout that fits `available_height`: default rows, tight rows, then shorter plots."""
    width, per_row, origin = get_figure_width(options), options.per_row, _get_x_origin(table)
    length, track_width = span.stop - span.start, width - LEFT_MARGIN - RIGHT_MARGIN

    def wrap_rows(min_step: float, height_factor: float) -> list[TrackStack]:
        columns = min(per_row, length) if per_row else _choose_row_length(length, int(track_width / min_step))
        step = track_width / columns if columns == per_row else min(track_width / columns, MAX_STEP)
        scaled_tracks = []
        for name, track in tracks:
            is_too_dense = isinstance(track, SequenceTrack) and step < MIN_LETTER_STEP
            scaled_tracks.append(
                (
                    name,
                    SequenceTrack(table=table).without_letters() if is_too_dense else track.scale_height(height_factor),
                )
            )
        starts = range(span.start, span.stop, columns)
        return [
            TrackStack(Row(slice(start, min(start + columns, span.stop)), origin, step), scaled_tracks)
            for start in starts
        ]

    attempts = [(TIGHT_STEP, height_factor) for height_factor in HEIGHT_FACTORS]
    excerpt_in_one_row = options.residues and length * TIGHT_STEP <= track_width
    if not excerpt_in_one_row:
        attempts.insert(0, (DEFAULT_STEP, 1.0))
    if width < NARROW_WIDTH:
        attempts += [(step, 1.0) for step in LETTERLESS_STEPS]
    for min_step, height_factor in attempts:
        stacks = wrap_rows(min_step, height_factor)
        if sum(stack.height for stack in stacks) <= available_height:
            return stacks
    return wrap_rows(DEFAULT_STEP, 1.0)


def _choose_row_length(length: int, max_length: int) -> int:
    """Return the residues per row: a multiple of 10 that fills the fewest rows evenly."""
    if length <= max_length:
        return length
    rows = min(math.ceil(length / (10 * (max_length // 10))), MAX_ROWS)
    return 10 * math.ceil(length / rows / 10)


def _get_x_origin(table: ShiftTable) -> int:
    """Return the first residue's x: its number if the numbering is consecutive, and otherwise 1."""
    if not table.residue_ids[0].removeprefix("-").isdecimal():
        return 1
    first = int(table.residue_ids[0])
    return first if table.residue_ids == tuple(map(str, range(first, first + len(table)))) else 1
