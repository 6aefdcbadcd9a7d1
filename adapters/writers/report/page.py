"""The HTML report: one file that loads nothing, with the figure, each residue's detail and the notes."""

import base64
import hashlib
from collections.abc import Sequence
from html import escape
from pathlib import Path, PurePath

from shiftfold.adapters.writers import chain_summary
from shiftfold.adapters.writers.figures.inline import render_inline_figure
from shiftfold.adapters.writers.formats import result
from shiftfold.adapters.writers.identifiers import get_list_label
from shiftfold.adapters.writers.report import static_summary
from shiftfold.adapters.writers.report.details import build_residue_details
from shiftfold.core import VERSION
from shiftfold.core.data.prediction import Prediction

ASSET_DIRECTORY = Path(__file__).parent


def render_page(predictions: Sequence[Prediction]) -> str:
    style, script = ((ASSET_DIRECTORY / name).read_text(encoding="utf-8") for name in ("report.css", "report.js"))
    script_hash = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    sources = dict.fromkeys(PurePath(prediction.table.source).name for prediction in predictions)
    title = escape(", ".join(filter(None, sources)) or "Prediction")
    headings = _build_headings(predictions)
    methods = escape(chain_summary.format_methods(predictions))
    document_start = f"""<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy"
 content="default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'sha256-{script_hash}'">
<meta name="viewport" content="width=device-width, initial-scale=1"><link rel="icon" href="data:,">
<title>{title} · shiftfold</title><style>{style}</style></head>
<body><header><h1>{title}</h1><p>shiftfold {VERSION} · method {methods}</p></header>
{_render_index(predictions, headings)}"""
    sections = [chunk for section in map(_render_section, predictions, headings, strict=False) for chunk in section]
    return "".join([document_start, *sections, f"\n<script>{script}</script></body></html>\n"])


def render_card(prediction: Prediction) -> str:
    """Return the summary, warnings and figure as HTML without a script, for a notebook cell."""
    figure = render_inline_figure(prediction)
    svg_markup = figure.legend + "".join(svg for _, svg in figure.rows)
    style = (ASSET_DIRECTORY / "card.css").read_text(encoding="utf-8")
    source = PurePath(prediction.table.source).name
    title = ", ".join(filter(None, [source, *_build_headings([prediction]), f"by {prediction.method}"]))
    return f"""<style>{style}</style><div class="shiftfold"><b>{escape(title)}</b>
{static_summary.render_summary(prediction)}{static_summary.render_warnings(prediction)}{svg_markup}</div>"""


def _build_headings(predictions: Sequence[Prediction]) -> list[str]:
    """Return a heading for each chain, which names its file and its method only where those differ."""
    several_sources = len({prediction.table.source for prediction in predictions}) > 1
    several_methods = len({prediction.method for prediction in predictions}) > 1
    headings = []
    for prediction in predictions:
        table = prediction.table
        parts = [f"Chain {table.chain}"]
        if get_list_label(table) != "default":
            parts.append(f"list {get_list_label(table)}")
        if several_sources:
            parts.append(f"from {PurePath(table.source).name}")
        if several_methods:
            parts.append(f"by {prediction.method}")
        headings.append(", ".join(parts))
    return headings


def _render_index(predictions: Sequence[Prediction], headings: Sequence[str]) -> str:
    """Return the index of chains. It uses buttons, since an anchor link would navigate the service's frame."""
    if len(predictions) == 1:
        return ""
    rows = [
        (
            f'<button data-section="{number}">{escape(heading)}</button>',
            str(len(prediction.table)),
            str(prediction.table.is_assigned.sum()),
            *_format_call_fractions(prediction),
            "shifts" if prediction.from_shifts.any() else "sequence alone",
        )
        for number, (prediction, heading) in enumerate(zip(predictions, headings, strict=True))
    ]
    header = ("", "Residues", "With shifts", "Called helix", "Called strand", "From")
    return f"<nav>{static_summary.render_table('Contents', header, rows)}</nav>"


def _format_call_fractions(prediction: Prediction) -> list[str]:
    if chain_summary.is_described_by_populations(prediction):
        return ["disordered", ""]
    return [f"{chain_summary.compute_state_fraction(prediction, state):.0%}" for state in "HE"]


def _render_figure(prediction: Prediction) -> str:
    figure = render_inline_figure(prediction)
    rows = "".join(
        f'<div class="row" data-start="{span.start}" data-stop="{span.stop}">{svg}</div>' for span, svg in figure.rows
    )
    return f"""<div class="scroller"><figure tabindex="0" data-left="{figure.left}" data-step="{figure.step}">
{figure.legend}{rows}</figure></div>"""


def _render_detail_panel(prediction: Prediction) -> str:
    """Return the frame that the script fills with the selected residue."""
    if prediction.torsions:
        ramachandran = """<canvas width="600" height="570" role="img" aria-label="Ramachandran plot"></canvas>
<p class="hint">Shading holds 50, 80 and 95% of the probability. Dots are the other residues.</p>"""
    else:
        ramachandran = f'<p class="hint">The {escape(prediction.method)} method predicts no backbone angles.</p>'
    return f"""<aside><div class="top"><h3></h3><input placeholder="Find residue" aria-label="Find a residue"></div>
<p class="search-error" role="status"></p><div class="residue-panel"><div>
<p class="hint">Hover; click to hold; ← → to move.</p>
<div class="detail" aria-live="polite"></div><div class="remarks"></div></div>
<div>{ramachandran}</div><table class="shifts"></table></div></aside>"""


def _render_section(prediction: Prediction, heading: str) -> list[str]:
    """Return the section as a list of strings, since each copy of a long chain's data takes 100 MB."""
    summary = static_summary.render_summary(prediction) + static_summary.render_warnings(prediction)
    figure_and_tables = _render_figure(prediction) + static_summary.render_tables(prediction)
    markup = f"""<section><h2>{escape(heading)}</h2>{summary}
<div class="columns"><div>{figure_and_tables}</div>{_render_detail_panel(prediction)}</div>
"""
    chain_json = result.serialise_json(build_residue_details(prediction)).replace("<", "\\u003c")
    return [markup, '<script type="application/json">', chain_json, "</script></section>"]
