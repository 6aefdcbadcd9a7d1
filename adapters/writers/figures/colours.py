"""The figures' colours, which the scripts for molecular viewers share. Grey always means no data."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from shiftfold.core.data.table import Bools, Floats

# From Okabe and Ito's palette, which colour-blind readers can distinguish.
HELIX, STRAND, GREEN, AMBER, SKY, PINK = "#d55e00", "#0072b2", "#009e73", "#e69f00", "#56b4e9", "#cc79a7"
HELIX_BACK, PALE_HELIX = "#8f3f00", "#efc29e"
INK, DARK, FAINT, UNASSIGNED, RULE, NO_DATA = "#1a1a1a", "#444444", "#666666", "#9a9a9a", "#b3b3b3", "#eaeaea"
VANISHED, ATTENUATED = "#7b5cd6", "#1b7f8c"
WINE, OLIVE, INDIGO = "#882255", "#999933", "#332288"
OVERLAY_COLOURS = (INK, PINK, GREEN, AMBER, SKY, WINE, OLIVE, INDIGO)  # none is helix's or strand's

# Both scales are monotonic in lightness, so they need no colour vision.
_POINT_SCALE = ((20, 10, 50), (59, 82, 139), (33, 145, 140), (94, 201, 98), (225, 200, 20))
_PERTURBATION_SCALE = ("#fffbe6", "#fee391", "#fe9929", "#cc4c02", "#662506")
_DARKEST_FRACTION = 0.25  # of the changes above the threshold


class Band(NamedTuple):
    """Perturbations from `low` up to `high` ppm, which have one colour."""

    colour: str
    low: float
    high: float

    @property
    def legend_label(self) -> str:
        if self.low == 0:
            return f"Up to {self.high:.2g} ppm"
        return f"Over {self.low:.2g}" if self.high == np.inf else f"{self.low:.2g} to {self.high:.2g}"

    def contains_values(self, ppm: Floats) -> Bools:
        above = ppm > self.low if self.low else ppm >= 0
        return above & (ppm <= self.high)


def build_perturbation_bands(ppm: Floats, threshold: float) -> list[Band]:
    """Return one band up to `threshold`, then geometric bands. The top edge is a quantile, to resist outliers."""
    above = ppm[ppm > threshold]
    top = np.quantile(above, 1 - _DARKEST_FRACTION, method="lower") if len(above) else 0
    edges = np.geomspace(threshold, max(top, 3 * threshold), len(_PERTURBATION_SCALE) - 1).tolist()
    ranges = pairwise([0.0, *edges, np.inf])
    return [Band(colour, low, high) for colour, (low, high) in zip(_PERTURBATION_SCALE, ranges, strict=True)]


def get_series_colours(count: int) -> list[str]:
    """Return a colour for each point, from dark to light."""
    scale_positions = np.linspace(0, min(count, len(_POINT_SCALE) - 1), count)
    channels = [
        np.interp(scale_positions, range(len(_POINT_SCALE)), channel) for channel in zip(*_POINT_SCALE, strict=True)
    ]
    return ["#" + bytes(map(round, colour)).hex() for colour in np.transpose(channels).tolist()]
