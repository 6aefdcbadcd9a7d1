"""The figure of a fold: confidence along the chain, its contacts against the predicted ones, and the restraints."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist

from shiftfold.adapters.writers.figures import colours, layout
from shiftfold.adapters.writers.figures.canvas import Canvas, build_rectangles, draw_polygons
from shiftfold.adapters.writers.figures.cartoon import Cartoon
from shiftfold.adapters.writers.figures.layout import LEFT_MARGIN, Block, Heading, Sheet, TrackFactories
from shiftfold.adapters.writers.figures.options import FigureOptions
from shiftfold.adapters.writers.figures.prediction_tracks import STATE_KEYS
from shiftfold.adapters.writers.figures.tracks import LegendKey, Plot
from shiftfold.adapters.writers.folding.record import FoldRecord
from shiftfold.adapters.writers.folding.statements import LOW_CONFIDENCE
from shiftfold.adapters.writers.validation.figure import build_validation_blocks
from shiftfold.core.analysis.validation.contacts import CONTACT_ANGSTROMS
from shiftfold.core.data.table import Bools

# The edges and colors are those of AlphaFold's pLDDT, which readers know. The viewer uses them too.
CONFIDENCE_EDGES = (LOW_CONFIDENCE, 70, 90)
CONFIDENCE_KEYS = (
    LegendKey("Under 50", "#ff7d45"),
    LegendKey("50 to 70", "#ffdb13"),
    LegendKey("70 to 90", "#65cbf3"),
    LegendKey("90 or more", "#0053d6"),
)
_PROBABILITY_EDGES = (0.1, 0.3, 0.6)
_PROBABILITY_KEYS = (
    LegendKey("Predicted, 10 to 30%", "#bfe6d9"),
    LegendKey("30 to 60%", "#4dbb9d"),
    LegendKey("Over 60%", "#006b4e"),
)
_MODEL_KEY = LegendKey(f"First model, CB within {CONTACT_ANGSTROMS:g} Å", colours.DARK)
_MAP_SIZE, _TOP_MARGIN, _BOTTOM_MARGIN = 230.0, 4.0, 28.0  # points
_MAX_TICK_COUNT = 10


@dataclass(frozen=True)
class _ContactBlock:
    fold: FoldRecord
    height: float = _TOP_MARGIN + _MAP_SIZE + _BOTTOM_MARGIN

    def draw_block(self, canvas: Canvas, top: float, name: str) -> None:
        axes = canvas.add_axes(LEFT_MARGIN, top + _TOP_MARGIN, _MAP_SIZE, _MAP_SIZE, f"{name}-predicted-contacts")
        levels = np.digitize(self.fold.contact_probabilities, _PROBABILITY_EDGES)
        masks = {key.colour: np.triu(levels == level, 1) for level, key in enumerate(_PROBABILITY_KEYS, 1)}
        for colour, mask in (masks | {_MODEL_KEY.colour: np.tril(_find_contacts(self.fold), -1)}).items():
            rows, columns = np.nonzero(mask)
            draw_polygons(axes, build_rectangles(columns - 0.5, columns + 0.5, rows - 0.5, rows + 0.5), colour)
        residue_ids = self.fold.table.residue_ids
        limits = -0.5, len(residue_ids) - 0.5
        axes.set(xlim=limits, ylim=limits, xlabel="Residue", ylabel="Residue")
        axes.spines[:].set_visible(True)
        indices = [index for index, label in enumerate(residue_ids) if label.endswith("0")]
        indices = indices[:: len(indices) // (_MAX_TICK_COUNT + 1) + 1]
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_ticks(indices, [residue_ids[index] for index in indices])


def build_sheet(fold: FoldRecord) -> Sheet:
    options = FigureOptions()
    width = layout.get_figure_width(options)
    tracks = _build_tracks(fold)
    blocks: list[Block] = [
        *layout.build_panel(fold.table, tracks, list(tracks), options, f"Confidence along the chain ({fold.verdict})"),
        Heading(width, "Contacts", [[_MODEL_KEY, *_PROBABILITY_KEYS]], _describe_contacts(fold)),
        _ContactBlock(fold),
    ]
    if fold.validation:
        blocks += build_validation_blocks(fold.validation, fold.table.chain, width)
    return Sheet(width, blocks)


def _build_tracks(fold: FoldRecord) -> TrackFactories:
    levels = np.digitize(fold.confidence, CONFIDENCE_EDGES)
    bars = {key.colour: np.where(levels == level, fold.confidence, np.nan) for level, key in enumerate(CONFIDENCE_KEYS)}
    cartoon = Cartoon(title="First model", ss=fold.secondary_structure, is_uncertain=levels == 0, keys=STATE_KEYS)
    confidence = Plot(title="Confidence", height=36, axis=(0, 100), bars=bars, keys=CONFIDENCE_KEYS)
    rmsf = Plot(title="CA RMSF\n(Å)", height=28, bars={colours.DARK: fold.rmsf_angstrom}, root_scale=True)
    return {"cartoon": lambda: [cartoon], "confidence": lambda: [confidence], "rmsf": lambda: [rmsf]}


def _describe_contacts(fold: FoldRecord) -> str:
    remark = "The model is above the diagonal, and the network's prediction below it."
    return f"{remark} The network has seen the restraints." if fold.restraints.distances else remark


def _find_contacts(fold: FoldRecord) -> Bools:
    """Return (residue, residue) contacts within the first copy of the first model."""
    points = fold.ensemble.coordinates[0, fold.ensemble.table.find_contact_atoms()[: len(fold.table)]]
    return np.asarray(cdist(points, points) <= CONTACT_ANGSTROMS)
