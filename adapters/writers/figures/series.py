"""The figure of a series: changes along the chain, above any binding curves."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from shiftfold.adapters.writers.figures import colours, curves, layout
from shiftfold.adapters.writers.figures.layout import Block, Sheet
from shiftfold.adapters.writers.figures.options import FigureOptions
from shiftfold.adapters.writers.figures.prediction_tracks import (
    NUCLEUS_TRACKS,
    Layer,
    build_track_factories,
    select_informative_nuclei,
)
from shiftfold.adapters.writers.figures.tracks import Lane, LegendKey, Line, Plot, Strips, Track
from shiftfold.adapters.writers.titles import shorten_labels
from shiftfold.core.analysis.series.changes import Series
from shiftfold.core.constants.nuclei import NUCLEI
from shiftfold.core.data.errors import InputError
from shiftfold.core.data.table import Floats

VANISHED = LegendKey("Peak vanished", colours.VANISHED)
MUTATED = LegendKey("Mutated", colours.PINK)
_BACKGROUND_TINTS = {VANISHED: "#cbbff0", MUTATED: "#eed0e0"}  # behind a plot
_ROOT_SCALE_THRESHOLD = 4  # times the darkest colour's threshold: a change this large would flatten a linear scale
_LANE_HEIGHT = 7.0  # points
_BARS = {"above": LegendKey("Above the threshold", "#993404"), "below": LegendKey("Below it", "#ddb892")}
_ATTENUATED, _UNAFFECTED = LegendKey("Attenuated", colours.ATTENUATED), LegendKey("Not attenuated", "#a9cfd4")


def build_sheet(series: Series, options: FigureOptions | None = None) -> Sheet:
    options = options or FigureOptions()
    requested_tracks, width = options.parse_track_names(), layout.get_figure_width(options)
    blocks: list[Block] = []
    if requested_tracks != ["curves"]:
        chain_tracks = ",".join(name for name in requested_tracks if name != "curves")
        blocks += _build_chain_panel(series, replace(options, tracks=chain_tracks))
    if series.binding and series.binding.curves and (not requested_tracks or "curves" in requested_tracks):
        blocks += curves.build_blocks(series, series.binding, replace(options, title=None) if blocks else options)
    elif "curves" in requested_tracks:
        cause = "there are no binding curves to draw; they need concentrations, and peaks that move"
        raise InputError("bad_option", t"{'tracks':option}: {cause}")
    return Sheet(width, blocks)


def _build_chain_panel(series: Series, options: FigureOptions) -> list[Block]:
    reference, labels = series.predictions[0], shorten_labels(series.labels)
    keys = [LegendKey(*pair) for pair in zip(labels, colours.get_series_colours(len(labels)), strict=True)]
    layers = []
    for prediction, key in zip(series.predictions, keys, strict=True):
        layers.append(replace(Layer.from_prediction(prediction, key.name), colour=key.colour))

    def plot_lines(plot: Plot, values: Floats) -> list[Track]:
        lines = [Line(key.colour, point_values) for key, point_values in zip(keys, values, strict=True)]
        return [replace(plot, lines=lines, keys=keys)]

    tracks: dict[str, Callable[[], Sequence[Track]]] = {
        **build_track_factories(layers),
        "cartoon": lambda: [layers[0].build_cartoon()],
        "perturbation": partial(_plot_perturbation, series, keys),
        "intensity": partial(_plot_intensities, series, keys),
        "propensity": partial(
            plot_lines, Plot(title="Propensity", height=44, min_range=(-0.3, 0.3)), series.propensity
        ),
    }
    for name, nucleus in NUCLEUS_TRACKS.items():
        tracks[name] = partial(plot_lines, nucleus.build_plot(36), series.secondary_shifts[..., NUCLEI.index(name)])

    default_tracks = ["cartoon", "sequence"] if series.has_residue_types else ["numbers"]
    default_tracks += ["perturbation", "intensity"]
    shared_shifts = np.where(np.isfinite(series.change_ppm[1:]), series.secondary_shifts[1:], np.nan)
    nuclei = select_informative_nuclei(shared_shifts, 2)
    if series.has_non_amide_shifts.any() or not series.last_peak_index:  # otherwise these repeat the perturbation
        default_tracks += ["propensity", *nuclei]
    remark, scale_keys = "", []
    if last_index := series.last_peak_index:
        remark = f"Dashed: the threshold at {series.labels[last_index]}, {series.threshold_ppm[last_index]:.3f} ppm"
        if len(labels) > 2:
            scale_keys = [LegendKey(band.legend_label, band.colour) for band in _build_bands(series)]
    if "perturbation" not in (options.parse_track_names() or default_tracks):
        remark, scale_keys = "", []
    return layout.build_panel(
        reference.table, tracks, default_tracks, options, f"Changes from {series.labels[0]}", remark, scale_keys
    )


def _build_bands(series: Series) -> list[colours.Band]:
    last_index = series.last_peak_index
    return colours.build_perturbation_bands(series.perturbation_ppm[last_index], series.threshold_ppm[last_index])


def _plot_intensities(series: Series, keys: Sequence[LegendKey]) -> list[Track]:
    """Return bars for one later point, or lines for several, with their errors."""
    intensities = series.intensities
    if intensities is None:
        return []
    plot = Plot(title=f"{intensities.measure.capitalize()}\nratio", height=44, max_range=(0, np.inf))
    vanished_keys = [VANISHED] if series.vanished.any() else []
    if len(keys) > 2:
        lines = [Line(key.colour, intensities.ratio[index], intensities.error[index]) for index, key in enumerate(keys)]
        marked = {_BACKGROUND_TINTS[VANISHED]: series.vanished.any(axis=0)}
        return [replace(plot, lines=lines[1:], marked=marked, keys=[*keys[1:], *vanished_keys])]
    ratio, is_attenuated = intensities.ratio[-1], intensities.is_attenuated[-1]
    bars = {
        _ATTENUATED.colour: np.where(is_attenuated, ratio, np.nan),
        _UNAFFECTED.colour: np.where(is_attenuated, np.nan, ratio),
    }
    marked, legend_keys = {VANISHED.colour: series.vanished[-1]}, [_ATTENUATED, _UNAFFECTED, *vanished_keys]
    return [replace(plot, bars=bars, errors=intensities.error[-1], marked=marked, keys=legend_keys)]


def _plot_perturbation(series: Series, keys: Sequence[LegendKey]) -> list[Track]:
    """Return bars for one later point; for several, lines above a strip for each point."""
    last_index = series.last_peak_index
    if not last_index:
        return []
    masks_by_key = {key: mask for key, mask in ((VANISHED, series.vanished), (MUTATED, series.mutated)) if mask.any()}
    plot = Plot(title="H/N change\n(ppm)", height=56, min_range=(0, 0.05), guide=series.threshold_ppm[last_index])
    if np.nanmax(series.perturbation_ppm) > _ROOT_SCALE_THRESHOLD * _build_bands(series)[-1].low:
        plot = replace(plot, title="H/N change\n(ppm, root\nscale)", root_scale=True)
    if len(keys) == 2:
        ppm, is_significant = series.perturbation_ppm[last_index], series.significant[last_index]
        bars = {
            _BARS["above"].colour: np.where(is_significant, ppm, np.nan),
            _BARS["below"].colour: np.where(is_significant, np.nan, ppm),
        }
        marked = {key.colour: mask[last_index] for key, mask in masks_by_key.items()}
        return [replace(plot, bars=bars, marked=marked, keys=[*_BARS.values(), *masks_by_key])]

    lines = [Line(key.colour, ppm) for key, ppm in zip(keys, series.perturbation_ppm, strict=True)][1:]
    marked = {_BACKGROUND_TINTS[key]: mask.any(axis=0) for key, mask in masks_by_key.items()}
    bands, lanes = _build_bands(series), []
    for index in range(1, len(keys)):
        ppm = series.perturbation_ppm[index]
        cells = {colours.NO_DATA: np.isnan(ppm)} | {band.colour: band.contains_values(ppm) for band in bands}
        cells |= {key.colour: mask[index] for key, mask in masks_by_key.items()}
        lanes.append(Lane(keys[index].name, cells))
    return [
        replace(plot, lines=lines, marked=marked, gap=5, keys=keys[1:]),
        Strips(lanes=lanes, height=_LANE_HEIGHT * len(lanes), gap=8, keys=list(masks_by_key)),
    ]
