"""The figure of a prediction, or of several: overlaid if they are of one protein, and else one below another."""

from collections.abc import Sequence
from dataclasses import replace
from weakref import WeakKeyDictionary

import numpy as np

from shiftfold.adapters.writers import chain_summary, provenance
from shiftfold.adapters.writers.figures import colours, layout
from shiftfold.adapters.writers.figures.comparison import build_structure_cartoon
from shiftfold.adapters.writers.figures.layout import Block, Sheet
from shiftfold.adapters.writers.figures.options import FigureFormat, FigureOptions
from shiftfold.adapters.writers.figures.prediction_tracks import Layer, build_track_factories, select_informative_nuclei
from shiftfold.adapters.writers.figures.tracks import LegendKey
from shiftfold.adapters.writers.titles import choose_point_labels, format_chain_title, shorten_labels
from shiftfold.core.analysis.comparison import Comparison
from shiftfold.core.analysis.series.points import match_residues
from shiftfold.core.data.errors import InputError
from shiftfold.core.data.prediction import Prediction

NUCLEUS_DISPLAY_ORDER = ("CA", "CB", "C", "HA", "N", "H")
LONG_CHAIN_RESIDUES = 200  # residues, beyond which fewer nuclei are drawn

# An output directory and the page contain each figure twice, as a file and in the report. It is drawn once.
_DEFAULT_SVG_CACHE: WeakKeyDictionary[Prediction, bytes] = WeakKeyDictionary()


def render_prediction(
    prediction: Prediction, image_format: FigureFormat, options: FigureOptions | None = None
) -> bytes:
    if image_format != "svg" or options not in (None, FigureOptions()):
        return build_sheet([prediction], options).render_bytes(image_format)
    if prediction not in _DEFAULT_SVG_CACHE:
        _DEFAULT_SVG_CACHE[prediction] = build_sheet([prediction]).render_bytes(image_format)
    return _DEFAULT_SVG_CACHE[prediction]


def build_sheet(
    predictions: Sequence[Prediction],
    options: FigureOptions | None = None,
    labels: Sequence[str] | None = None,
    comparisons: Sequence[Comparison] = (),
) -> Sheet:
    """Return a panel for each protein that has residues in the range. `comparisons` give the structures' cartoons."""
    options = options or FigureOptions()
    proteins = _group_by_protein(predictions, labels)
    in_range = [layers for layers in proteins if layout.find_range_positions(layers[0].prediction.table, options)]
    blocks = [block for layers in in_range or proteins for block in _build_panel(layers, options, comparisons)]
    return Sheet(layout.get_figure_width(options), blocks)


def _group_by_protein(predictions: Sequence[Prediction], labels: Sequence[str] | None) -> list[list[Layer]]:
    """Group `predictions` by protein, each aligned to the residues of its group's first prediction."""
    proteins: list[list[Layer]] = []
    for prediction, label in zip(predictions, labels or [""] * len(predictions), strict=True):
        for layers in proteins:
            positions = match_residues(layers[0].prediction.table, prediction.table)
            if positions is not None:
                layers.append(Layer(prediction, positions, label))
                break
        else:
            proteins.append([Layer.from_prediction(prediction, label)])
    return proteins


def _build_panel(layers: Sequence[Layer], options: FigureOptions, comparisons: Sequence[Comparison]) -> list[Block]:
    first = layers[0].prediction
    title, keys = format_chain_title(first.table), []
    if len(layers) > 1:
        if len(layers) > len(colours.OVERLAY_COLOURS):
            hint = f"choose up to {len(colours.OVERLAY_COLOURS)}, or follow them as a series"
            raise InputError("bad_option", f"{len(layers)} predictions are too many to overlay; {hint}")
        labels = [layer.label for layer in layers] if layers[0].label else _build_labels(layers)
        keys = [LegendKey(label, colour) for label, colour in zip(labels, colours.OVERLAY_COLOURS, strict=False)]
        labelled_layers = zip(layers, shorten_labels(labels), keys, strict=True)
        layers = [replace(layer, label=short_label, colour=key.colour) for layer, short_label, key in labelled_layers]
        title = ", ".join(labels)
    structures = [build_structure_cartoon(comparison) for comparison in comparisons if comparison.prediction is first]
    if structures and not layers[0].label:
        layers = [replace(layers[0], label="Shifts" if first.from_shifts.any() else "Sequence")]
    tracks = {**build_track_factories(layers), "structure": lambda: structures}
    if structures:
        options = _add_structure_track(options)
    default_names = _select_default_tracks(layers, layout.get_displayed_span(first.table, options))
    return layout.build_panel(first.table, tracks, default_names, options, title, _describe_conditions(layers), keys)


def _add_structure_track(options: FigureOptions) -> FigureOptions:
    """Return `options` with the structure among any requested tracks: below the cartoon, or else first."""
    names = options.parse_track_names()
    if not names or "structure" in names:
        return options
    names.insert(names.index("cartoon") + 1 if "cartoon" in names else 0, "structure")
    return replace(options, tracks=",".join(names))


def _build_labels(layers: Sequence[Layer]) -> list[str]:
    methods = [layer.prediction.method for layer in layers]
    return (
        methods
        if len(set(methods)) == len(layers)
        else choose_point_labels([layer.prediction.table for layer in layers])
    )


def _describe_conditions(layers: Sequence[Layer]) -> str:
    """Return the conditions that set the random coil, where there are shifts; for each layer, if they differ."""
    conditions_by_label = {}
    for layer in layers:
        if np.isfinite(layer.prediction.secondary_shifts).any():
            conditions_by_label[layer.label] = ", ".join(map(str, provenance.list_conditions(layer.prediction)))
    if len(set(conditions_by_label.values())) == 1:
        return next(iter(conditions_by_label.values()))
    return "; ".join(f"{label}: {text}" for label, text in conditions_by_label.items())


def _select_default_tracks(layers: Sequence[Layer], span: slice) -> list[str]:
    first = layers[0].prediction
    names = ["cartoon", "structure", "sequence"]
    if chain_summary.is_described_by_populations(first):
        names += ["propensity", "populations"]
    else:
        names += ["probability", "propensity"]
    secondary_shifts = np.concatenate([layer.prediction.secondary_shifts for layer in layers])
    nuclei = select_informative_nuclei(secondary_shifts, 2 if span.stop - span.start > LONG_CHAIN_RESIDUES else 4)
    names += sorted(nuclei, key=NUCLEUS_DISPLAY_ORDER.index)
    names.append("order" if first.disordered and "order_score" in first.annotations else "s2")
    return names
