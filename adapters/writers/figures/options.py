"""`FigureOptions`: a figure's options, as the user types them. This module needs neither numpy nor matplotlib."""

import math
import re
from collections.abc import Iterable, Mapping
from typing import Literal, get_args

from shiftfold.core.data.declarations import declare_option, options_class
from shiftfold.core.data.errors import InputError

FigureFormat = Literal["svg", "png", "pdf"]
FIGURE_FORMATS: tuple[FigureFormat, ...] = get_args(FigureFormat)

COLUMN_WIDTHS_MM = {1: 85.0, 2: 180.0}
MIN_WIDTH_MM, MAX_WIDTH_MM = 60.0, 600.0
MIN_RESIDUES_PER_ROW = 5
PREDICTION_TRACKS = (
    *("cartoon", "structure", "sequence", "numbers", "probability", "propensity", "populations", "ppii", "order"),
    *("CA", "CB", "CA-CB", "C", "HA", "N", "H", "s2", "angles", "phi", "psi", "chi1", "cis"),
)
TRACKS = (*PREDICTION_TRACKS, "disagreement", "angle_difference", "plddt", "perturbation", "intensity", "curves")

_TRACK_ALIASES = {
    "ss": "cartoon",
    "probabilities": "probability",
    "co": "C",
    "c'": "C",
    "hn": "H",
    "csp": "perturbation",
}
_TRACKS_BY_NAME = {name.lower(): name for name in TRACKS} | _TRACK_ALIASES
_RANGE = re.compile(r"[A-Z]?(-?\d+)?[A-Z]?\s*(?:-|:|\.\.|\N{EN DASH}|,|TO)\s*[A-Z]?(-?\d+)?[A-Z]?")


class MissingGlyphWarning(UserWarning):
    """No installed font has some character of a figure's text."""


def _format_residue_range(ends: Iterable[int | str | None]) -> str:
    return ":".join("" if end is None else str(end) for end in ends)


def _format_axis_limits(limits: Mapping[str, Iterable[float]]) -> str:
    return ",".join(f"{name}={':'.join(map(str, ends))}" for name, ends in limits.items())


@options_class
class FigureOptions:
    """How to draw a figure."""

    title: str | None = declare_option(
        None, "The title; else the file, list and chain. An empty one gives none.", "Figure"
    )
    residues: str | None = declare_option(
        None,
        "Only these residues, by your own numbers, as in 240-280.",
        "Figure",
        formatter=_format_residue_range,
    )
    tracks: str | None = declare_option(None, f"The tracks, in order, from: {', '.join(PREDICTION_TRACKS)}.", "Figure")
    limits: str | None = declare_option(
        None,
        "Limits for tracks' axes, as in CA=-4:4,s2=0.5:1.",
        "Figure",
        label="Axis limits",
        formatter=_format_axis_limits,
    )
    columns: int = declare_option(
        2, "The width in journal columns: 1 is 85 mm, and 2 is 180 mm.", "Figure", limits=(1, 2)
    )
    width: float | None = declare_option(
        None, "The width in mm, in place of the columns.", "Figure", limits=(MIN_WIDTH_MM, MAX_WIDTH_MM), unit="mm"
    )
    per_row: int | None = declare_option(
        None, "The residues in each row.", "Figure", label="Residues in a row", limits=(MIN_RESIDUES_PER_ROW, None)
    )

    def __post_init__(self) -> None:
        self.parse_residue_range()
        self.parse_track_names()
        self.parse_axis_limits()

    @property
    def width_mm(self) -> float:
        return COLUMN_WIDTHS_MM[self.columns] if self.width is None else self.width

    def parse_residue_range(self) -> tuple[float, float]:
        """Return the first and last residue numbers; an open end is infinite."""
        if not self.residues:
            return -math.inf, math.inf
        match = _RANGE.fullmatch(self.residues.strip().upper())
        if match:
            first, last = float(match[1] or -math.inf), float(match[2] or math.inf)
        if not match or first > last:
            raise _make_option_error(
                "residues", f"{self.residues!r} is not a residue range; give the first and the last, as in 240-280"
            )
        return first, last

    def parse_track_names(self) -> list[str]:
        """Return the requested tracks in order, or an empty list for the default tracks."""
        words = re.findall(r"[^\s,;]+", self.tracks or "")
        return list(dict.fromkeys(name for word in words for name in _resolve_track_name(word, "tracks")))

    def parse_axis_limits(self) -> dict[str, tuple[float, float]]:
        limits: dict[str, tuple[float, float]] = {}
        for item in filter(str.strip, re.split("[,;]", self.limits or "")):
            word, _, bounds = item.partition("=")
            try:
                low, high = map(float, bounds.split(":"))
            except ValueError:
                low = high = math.nan
            if not -math.inf < low < high < math.inf:
                raise _make_option_error(
                    "limits",
                    f"{item.strip()!r} is not an axis range; give a track, its minimum and its maximum, as in CA=-4:4",
                )
            limits |= dict.fromkeys(_resolve_track_name(word.strip(), "limits"), (low, high))
        return limits


def _resolve_track_name(word: str, option_name: str) -> tuple[str, ...]:
    name = _TRACKS_BY_NAME.get(word.lower().replace("\N{MINUS SIGN}", "-"))
    if name is None:
        raise _make_option_error(option_name, f"there is no track {word!r}; choose from {', '.join(TRACKS)}")
    return ("phi", "psi") if name == "angles" else (name,)


def _make_option_error(option_name: str, message: str) -> InputError:
    return InputError("bad_option", t"{option_name:option}: {message}")
