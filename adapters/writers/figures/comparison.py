"""The figure of a prediction against a structure."""

from collections.abc import Sequence

import numpy as np

from shiftfold.adapters.writers.figures import colours, layout
from shiftfold.adapters.writers.figures.cartoon import Cartoon
from shiftfold.adapters.writers.figures.layout import Block, Sheet, TrackFactories
from shiftfold.adapters.writers.figures.options import FigureOptions
from shiftfold.adapters.writers.figures.prediction_tracks import STATE_KEYS, Layer, build_track_factories
from shiftfold.adapters.writers.figures.tracks import Lane, LegendKey, Line, Plot, Strips
from shiftfold.adapters.writers.titles import format_comparison_title
from shiftfold.adapters.writers.validation.figure import build_validation_blocks
from shiftfold.core.analysis.comparison import MIN_DISAGREEMENT_PROBABILITY, Comparison
from shiftfold.core.analysis.ranking.segments import LOW_PLDDT
from shiftfold.core.analysis.validation.violations import ValidationReport

DISAGREEMENT_KEY, DIFFERENCE_COLOUR = LegendKey("Confident disagreement", "#882255"), "#8c8c8c"
LOW_PLDDT_KEY = LegendKey(f"Pale: pLDDT under {LOW_PLDDT:g}", colours.PALE_HELIX)
DEFAULT_TRACKS = ("cartoon", "structure", "sequence", "disagreement", "angle_difference", "plddt")


def build_sheet(comparisons: Sequence[Comparison], options: FigureOptions | None = None) -> Sheet:
    """Each molecule's contact map and RDC plot follow its tracks, unless `options` select tracks or residues."""
    options = options or FigureOptions()
    width = layout.get_figure_width(options)
    blocks: list[Block] = []
    drawn_molecules: set[tuple[ValidationReport, frozenset[str]]] = set()
    for comparison in comparisons:
        table, title = comparison.prediction.table, format_comparison_title(comparison)
        blocks += layout.build_panel(table, _build_comparison_tracks(comparison), DEFAULT_TRACKS, options, title)
        report = comparison.validation
        if report and not options.tracks and not options.residues:
            copy_names = frozenset(report.restraints.get_copy_names(table.chain))
            if (report, copy_names) not in drawn_molecules:
                blocks += build_validation_blocks(report, table.chain, width)
            drawn_molecules.add((report, copy_names))
    return Sheet(width, blocks)


def build_structure_cartoon(comparison: Comparison) -> Cartoon:
    has_low_plddt = comparison.plddt < LOW_PLDDT
    keys = [*STATE_KEYS, LOW_PLDDT_KEY] if has_low_plddt.any() else STATE_KEYS
    return Cartoon(title="Structure", ss=comparison.structure_ss, is_uncertain=has_low_plddt, keys=keys)


def _build_comparison_tracks(comparison: Comparison) -> TrackFactories:
    prediction, has_low_plddt = comparison.prediction, comparison.plddt < LOW_PLDDT
    is_disagreement, probabilities = comparison.verdicts == "disagrees", comparison.disagreement
    underline = Strips(
        lanes=[Lane("", {DISAGREEMENT_KEY.colour: is_disagreement})], height=2.5, gap=2, keys=[DISAGREEMENT_KEY]
    )
    disagreement = Plot(
        title="Probability\nagainst",
        height=28,
        axis=(0, 1),
        bars={
            DISAGREEMENT_KEY.colour: np.where(is_disagreement, probabilities, np.nan),
            DIFFERENCE_COLOUR: np.where(is_disagreement, np.nan, probabilities),
        },
        is_uncertain=has_low_plddt,
        guide=MIN_DISAGREEMENT_PROBABILITY,
        keys=[DISAGREEMENT_KEY],
    )
    angle_bars = {colours.DARK: comparison.angle_difference}
    angles = Plot(title="φ, ψ\napart (°)", height=24, axis=(0, 180), bars=angle_bars, is_uncertain=has_low_plddt)
    plddt = Plot(title="pLDDT", height=22, axis=(0, 100), lines=[Line(colours.DARK, comparison.plddt)], guide=LOW_PLDDT)
    return {
        **build_track_factories([Layer.from_prediction(prediction, "Shifts")]),
        "structure": lambda: [build_structure_cartoon(comparison), underline],
        "disagreement": lambda: [disagreement],
        "angle_difference": lambda: [angles] if prediction.torsions else [],
        "plddt": lambda: [plddt] if np.isfinite(comparison.plddt).any() else [],
    }
