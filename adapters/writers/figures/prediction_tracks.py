"""The tracks that show predictions, by name: bars for one prediction, and a line for each where they are overlaid."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from shiftfold.adapters.writers import chain_summary
from shiftfold.adapters.writers.figures import colours
from shiftfold.adapters.writers.figures.cartoon import Cartoon
from shiftfold.adapters.writers.figures.layout import TrackFactories
from shiftfold.adapters.writers.figures.tracks import LegendKey, Line, Plot, Track, split_bars_by_sign
from shiftfold.core.constants.nuclei import CA, CB, NUCLEI
from shiftfold.core.data.annotations import ANNOTATIONS
from shiftfold.core.data.prediction import Prediction
from shiftfold.core.data.table import Bools, Floats, Ints
from shiftfold.core.geometry.alignment import UNALIGNED, map_aligned_values

ALPHA = "\N{GREEK SMALL LETTER ALPHA}"
STATE_KEYS = (LegendKey("Helix", colours.HELIX), LegendKey("Strand", colours.STRAND))
FROM_SEQUENCE_KEY = LegendKey("Pale: from sequence alone", colours.PALE_HELIX)
_NO_SHIFTS_KEY = LegendKey("Pale: no shifts nearby", colours.PALE_HELIX)  # for a method that needs shifts
_ROTAMER_KEYS = {
    "plus60": LegendKey("χ1 +60°", colours.INDIGO),
    "180": LegendKey("χ1 180°", colours.AMBER),
    "minus60": LegendKey("χ1 \N{MINUS SIGN}60°", colours.SKY),
}
_STATE_KEYS_BY_NAME = {"helix": STATE_KEYS[0], "strand": STATE_KEYS[1]}
_PPII_KEYS = {"ppii": LegendKey("PPII (not measured)", colours.GREEN)}
_PARTLY_FORMED = LegendKey("Pale: partly formed at most", colours.PALE_HELIX)
_UNCERTAIN_ANGLE_KEY = LegendKey("Pale angle: flexible, or no shifts", colours.RULE)
_DISORDERED_SCORE = 3.0  # the order score below which a residue is disordered
_DECLARED_CIS_KEY = LegendKey("Declared cis", colours.PINK)


class NucleusTrackStyle(NamedTuple):
    title: str
    helix_sign: int  # of its secondary shift in a helix
    min_range_ppm: float  # the axis spans at least plus and minus this

    def build_plot(self, height: float = 26) -> Plot:
        return Plot(title=f"Δδ {self.title}\n(ppm)", height=height, min_range=(-self.min_range_ppm, self.min_range_ppm))


NUCLEUS_TRACKS = {  # the most informative first
    "CA": NucleusTrackStyle(f"C{ALPHA}", 1, 1.0),
    "HA": NucleusTrackStyle(f"H{ALPHA}", -1, 0.2),
    "C": NucleusTrackStyle("C\N{PRIME}", 1, 1.0),
    "CB": NucleusTrackStyle("Cβ", -1, 1.0),
    "N": NucleusTrackStyle("N", -1, 2.0),
    "H": NucleusTrackStyle("HN", -1, 0.3),
}


@dataclass(frozen=True, eq=False)
class Layer:
    """A prediction aligned to the figure's residues."""

    prediction: Prediction
    positions: Ints  # in the prediction, of each of the figure's residues
    label: str = ""
    colour: str = "#333333"

    @classmethod
    def from_prediction(cls, prediction: Prediction, label: str = "") -> Layer:
        return cls(prediction, np.arange(len(prediction.table)), label)

    def get_values(self, name: str) -> Floats | None:
        values = self.prediction.annotations.get(name)
        return None if values is None else map_aligned_values(values, self.positions)

    def map_mask(self, mask: Bools) -> Bools:
        return np.asarray(mask[self.positions] & (self.positions != UNALIGNED))

    @property
    def lacks_shifts(self) -> Bools:
        return self.map_mask(~self.prediction.from_shifts)

    @property
    def pale_legend_keys(self) -> list[LegendKey]:
        if not self.lacks_shifts.any():
            return []
        return [FROM_SEQUENCE_KEY if self.prediction.has_confidence else _NO_SHIFTS_KEY]

    def build_cartoon(self) -> Cartoon:
        states = np.where(self.positions == UNALIGNED, "-", np.array(list(self.prediction.ss))[self.positions])
        is_transient = self.map_mask(chain_summary.find_disordered_residues(self.prediction)) & (states != "C")
        keys = [*STATE_KEYS, *self.pale_legend_keys, *([_PARTLY_FORMED] if is_transient.any() else [])]
        return Cartoon(title=self.label, ss="".join(states), is_uncertain=self.lacks_shifts | is_transient, keys=keys)


def build_track_factories(layers: Sequence[Layer]) -> TrackFactories:
    disordered = layers[0].prediction.disordered
    fraction_plot = Plot(height=28, axis=(0, 1))
    title = "Probability" if layers[0].prediction.has_confidence else "Index"
    probability = replace(fraction_plot, title=title, height=18 if disordered else 28)
    propensity = Plot(title="Propensity", height=28, axis=(-1, 1))
    if disordered:
        propensity = replace(propensity, height=48, axis=None, min_range=(-0.2, 0.2), max_range=(-1, 1))
    difference = Plot(title=f"Δδ C{ALPHA} \N{MINUS SIGN}\nΔδ Cβ\n(ppm)", height=40, min_range=(-1, 1))
    populations = Plot(title="Population", height=44, min_range=(0, 0.3), max_range=(0, 1))
    tracks: dict[str, Callable[[], Sequence[Track]]] = {
        "cartoon": lambda: [layer.build_cartoon() for layer in layers],
        "probability": partial(_plot_stacked_columns, layers, probability, "probabilities", _STATE_KEYS_BY_NAME),
        "propensity": partial(_plot_signed_values, layers, propensity, _build_propensity_line),
        "populations": partial(_plot_populations, layers, populations, _STATE_KEYS_BY_NAME),
        "ppii": partial(_plot_populations, layers, populations, _PPII_KEYS),
        "order": partial(
            _plot_lines,
            layers,
            Plot(title="Order\nscore", height=28, min_range=(0, 10), guide=_DISORDERED_SCORE),
            partial(_build_annotation_line, "order_score"),
        ),
        "CA-CB": partial(_plot_signed_values, layers, difference, _build_ca_cb_line),
        "s2": partial(
            _plot_lines,
            layers,
            replace(fraction_plot, title="RCI S²", height=22),
            partial(_build_annotation_line, "s2"),
        ),
        "chi1": partial(
            _plot_stacked_columns, layers, replace(fraction_plot, title="χ1\nprobability"), "p_chi1", _ROTAMER_KEYS
        ),
        "cis": partial(
            _plot_cis_probabilities, layers, replace(fraction_plot, title="cis bond\nprobability", height=20)
        ),
    }
    for name, letter in (("phi", "φ"), ("psi", "ψ")):
        angles = Plot(title=f"{letter} (°)", height=44, axis=(-180, 180), period=360, keys=[_UNCERTAIN_ANGLE_KEY])
        tracks[name] = partial(_plot_lines, layers, angles, partial(_build_angle_line, name))
    for name, nucleus in NUCLEUS_TRACKS.items():
        tracks[name] = partial(
            _plot_signed_values,
            layers,
            nucleus.build_plot(),
            partial(_build_secondary_shift_line, name),
            nucleus.helix_sign,
        )
    return tracks


def select_informative_nuclei(secondary_shifts: Floats, max_count: int) -> list[str]:
    """Return up to `max_count` well-assigned nuclei. H and N, the least informative, only fill the first two."""
    counts = dict(zip(NUCLEI, np.isfinite(secondary_shifts).reshape(-1, len(NUCLEI)).sum(axis=0), strict=True))
    present = [name for name in NUCLEUS_TRACKS if counts[name] > max(counts.values()) / 4]
    return [name for rank, name in enumerate(present[:max_count]) if rank < 2 or name not in ("H", "N")]


LineFactory = Callable[[Layer], Line | None]  # None where the layer's method gives no such output


def _plot_lines(layers: Sequence[Layer], plot: Plot, build_line: LineFactory) -> list[Track]:
    lines = [line for line in map(build_line, layers) if line]
    return [replace(plot, lines=lines)] if lines else []


def _plot_signed_values(
    layers: Sequence[Layer], plot: Plot, build_line: LineFactory, helix_sign: int = 1
) -> list[Track]:
    if len(layers) > 1:
        return _plot_lines(layers, replace(plot, height=max(plot.height, 36)), build_line)
    line = build_line(layers[0])
    if line is None:
        return []
    return [replace(plot, bars=split_bars_by_sign(line.values, helix_sign), errors=line.errors, keys=STATE_KEYS)]


def _plot_stacked_columns(layers: Sequence[Layer], plot: Plot, name: str, keys: Mapping[str, LegendKey]) -> list[Track]:
    """Plot the columns of the annotation `name` that are in `keys`."""
    if len(layers) > 1:
        return _plot_columns_separately(layers, plot, name, keys)
    (layer,) = layers
    bars = {key.colour: line.values for label, key in keys.items() if (line := _build_column_line(name, label, layer))}
    legend = [*keys.values(), *layer.pale_legend_keys]
    return [replace(plot, bars=bars, is_uncertain=layer.lacks_shifts, keys=legend)] if bars else []


def _plot_populations(layers: Sequence[Layer], plot: Plot, keys: Mapping[str, LegendKey]) -> list[Track]:
    """Plot a line for each state, since stacked bars could not show their errors."""
    if len(layers) > 1:
        return _plot_columns_separately(layers, replace(plot, height=30), "populations", keys)
    lines = []
    for label, key in keys.items():
        if line := _build_column_line("populations", label, layers[0]):
            lines.append(line._replace(colour=key.colour))
    return [replace(plot, lines=lines, keys=list(keys.values()))] if lines else []


def _plot_columns_separately(
    layers: Sequence[Layer], plot: Plot, name: str, keys: Mapping[str, LegendKey]
) -> list[Track]:
    """Plot each column in its own track, since in an overlay the colour identifies the layer."""
    quantity = plot.title.split()[-1].lower()
    tracks = []
    for label, key in keys.items():
        tracks += _plot_lines(
            layers, replace(plot, title=f"{key.name}\n{quantity}"), partial(_build_column_line, name, label)
        )
    return tracks


def _build_column_line(name: str, label: str, layer: Layer) -> Line | None:
    values = layer.get_values(name)
    if values is None:
        return None
    column = ANNOTATIONS[name].labels.index(label)
    errors = layer.get_values("population_errors") if name == "populations" else None
    return Line(layer.colour, values[:, column], None if errors is None else errors[:, column], layer.lacks_shifts)


def _plot_cis_probabilities(layers: Sequence[Layer], plot: Plot) -> list[Track]:
    if len(layers) > 1:
        return _plot_lines(layers, plot, partial(_build_annotation_line, "p_cis"))
    (layer,) = layers
    is_declared = np.isin(layer.positions, list(layer.prediction.table.cis))
    probabilities = layer.get_values("p_cis")
    if probabilities is None and not is_declared.any():
        return []
    bars = {_DECLARED_CIS_KEY.colour: np.where(is_declared, 1.0, np.nan)}
    if probabilities is not None:
        bars[colours.DARK] = np.where(is_declared, np.nan, probabilities)
    keys = [_DECLARED_CIS_KEY] if is_declared.any() else []
    return [replace(plot, bars=bars, is_uncertain=layer.lacks_shifts & ~is_declared, keys=keys)]


def _build_annotation_line(name: str, layer: Layer) -> Line | None:
    values = layer.get_values(name)
    return None if values is None else Line(layer.colour, values)


def _build_propensity_line(layer: Layer) -> Line | None:
    values = layer.get_values("propensity")
    if values is None:
        return None
    return Line(layer.colour, np.where(layer.lacks_shifts, np.nan, values), layer.get_values("propensity_error"))


def _build_secondary_shift_line(nucleus: str, layer: Layer) -> Line:
    return Line(
        layer.colour, map_aligned_values(layer.prediction.secondary_shifts[:, NUCLEI.index(nucleus)], layer.positions)
    )


def _build_ca_cb_line(layer: Layer) -> Line:
    """Return the secondary shift of CA minus that of CB, or of CA alone for glycine."""
    ppm, glycine = layer.prediction.secondary_shifts, np.array(list(layer.prediction.table.sequence)) == "G"
    return Line(layer.colour, map_aligned_values(ppm[:, CA] - np.where(glycine, 0, ppm[:, CB]), layer.positions))


def _build_angle_line(name: str, layer: Layer) -> Line | None:
    """Return the angle `name`, pale at flexible residues and those with no shifts nearby."""
    values, torsions = layer.get_values(name), layer.prediction.torsions
    if values is None or torsions is None:
        return None
    is_uncertain = layer.lacks_shifts | layer.map_mask(np.array(torsions.classes) == "Dyn")
    return Line(layer.colour, values, layer.get_values(f"d{name}"), is_uncertain, joined=False)
