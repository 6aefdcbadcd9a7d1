"""A fold's HTML report: one file that loads nothing, with the structure in 3D, the figure and the tables."""

import base64
import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import replace
from html import escape
from pathlib import Path, PurePath

import numpy as np

from shiftfold.adapters.writers.chain_summary import format_residue
from shiftfold.adapters.writers.coordinates import format_pdb
from shiftfold.adapters.writers.folding import statements
from shiftfold.adapters.writers.folding.figure import CONFIDENCE_EDGES, CONFIDENCE_KEYS
from shiftfold.adapters.writers.folding.record import FoldRecord
from shiftfold.adapters.writers.formats.result import serialise_json
from shiftfold.adapters.writers.identifiers import PROGRAM
from shiftfold.adapters.writers.report.static_summary import render_table
from shiftfold.core.data.ensemble import Ensemble
from shiftfold.core.data.structure import BACKBONE, BackboneAtom
from shiftfold.core.data.table import Bools

_ASSET_DIRECTORY = Path(__file__).parent
_MAX_VIOLATED_ROW_COUNT = 20


def render_report(fold: FoldRecord, figure_svg: str) -> str:
    scripts = [_read_asset("viewer/3Dmol-min.js"), _read_asset("report.js")]
    hashes = " ".join(
        f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'" for text in scripts
    )
    title = escape(PurePath(fold.table.source).name or "Fold")
    verdict, *reasons = map(escape, statements.describe_verdict(fold))
    statistics = "".join(
        f"<dt>{escape(label)}</dt><dd>{escape(text)}</dd>" for label, text in statements.list_statistics(fold).items()
    )
    figure_url = "data:image/svg+xml;base64," + base64.b64encode(figure_svg.encode()).decode()
    viewer_json = serialise_json(_build_viewer_data(fold)).replace("<", "\\u003c")
    return f"""<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy"
 content="default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src {hashes}">
<meta name="viewport" content="width=device-width, initial-scale=1"><link rel="icon" href="data:,">
<title>{title} · shiftfold fold</title><style>{_read_asset("report.css")}</style></head>
<body><header><h1>{title}</h1><p class="hint">{PROGRAM} · fold</p></header>
<section class="verdict {fold.verdict}"><h2>{verdict}</h2><p>{" ".join(reasons)}</p>
{_render_list("What would help", statements.list_advice(fold))}</section>
<div class="columns">{_render_viewer(fold)}
<div><dl>{statistics}</dl>{_render_list("Conflicts", statements.describe_conflicts(fold))}
{_render_list("Notes that affect the result", (str(note) for note in fold.all_notes if not note.routine))}</div></div>
<div class="scroller"><img id="figure" alt="Confidence along the chain, and contact maps" src="{figure_url}"></div>
<div class="scroller">{_render_restraint_tables(fold)}</div>
{_render_list("Routine notes", (str(note) for note in fold.all_notes if note.routine))}
<details><summary>The viewer is 3Dmol.js</summary><pre>{escape(_read_asset("viewer/LICENSE"))}</pre></details>
<script type="application/json" id="structure">{viewer_json}</script>
{"".join(f"<script>{script}</script>" for script in scripts)}</body></html>
"""


def _read_asset(name: str) -> str:
    return (_ASSET_DIRECTORY / name).read_text(encoding="utf-8")


def _render_list(title: str, texts: Iterable[str]) -> str:
    items = "".join(f"<li>{escape(text)}</li>" for text in texts)
    return f"<h3>{title}</h3><ul>{items}</ul>" if items else ""


def _render_viewer(fold: FoldRecord) -> str:
    legend = "".join(f'<span style="--colour: {key.colour}">{key.name}</span>' for key in CONFIDENCE_KEYS)
    switches = {"side-chains": "Side chains"}
    if fold.ensemble.model_count > 1:
        switches["ensemble"] = f"All {fold.ensemble.model_count} models"
    if fold.is_ordered.any() and not fold.is_ordered.all():
        switches["hide-tails"] = "Hide tails"
    controls = "".join(f'<label><input type="checkbox" id="{name}"> {text}</label>' for name, text in switches.items())
    return f"""<div><p id="no-viewer">The 3D view needs WebGL and JavaScript, and this browser lacks one of them.
Open ensemble.cif in PyMOL or ChimeraX, and colour it by B-factor.</p>
<div id="viewer-panel" hidden><div id="viewer" role="img" aria-label="The structure in 3D"></div>
<p class="controls">{controls}</p><p class="legend">Confidence: {legend}</p>
<p class="hint" id="hovered" aria-live="polite">Drag to rotate; scroll to zoom; point at a residue to identify it.</p>
</div></div>"""


def _build_viewer_data(fold: FoldRecord) -> dict[str, object]:
    """`residues` are in the order of the PDB texts, whose numbering may differ from the user's."""
    table, atoms = fold.table, fold.ensemble.table
    levels = np.digitize(fold.confidence, CONFIDENCE_EDGES)
    residues = [
        {
            "label": f"{format_residue(table, index)} of chain {chain.name}: confidence {fold.confidence[index]:.0f}",
            "colour": CONFIDENCE_KEYS[levels[index]].colour,
            "state": fold.secondary_structure[index].lower().replace("e", "s"),  # as 3Dmol.js names a strand
            "isOrdered": bool(fold.is_ordered[index]),
        }
        for chain in fold.chains
        for index in range(len(table))
    ]
    is_backbone = np.isin(atoms.atom_names, BACKBONE)
    ensemble = _orient_ensemble(fold)
    models = [ensemble.select_models([index]) for index in range(ensemble.model_count)]
    texts = [_format_atoms(model, is_backbone if index else ~atoms.is_hydrogen) for index, model in enumerate(models)]
    return {"residues": residues, "models": texts}


def _orient_ensemble(fold: FoldRecord) -> Ensemble:
    """Return the ensemble rotated so that the ordered residues are widest along x, and thinnest along z."""
    is_framed = fold.is_ordered if fold.is_ordered.any() else ~fold.is_ordered
    points = np.concatenate([chain.backbone[0, is_framed, BackboneAtom.CA] for chain in fold.chains])
    x_axis, y_axis, _ = np.linalg.svd(points - points.mean(axis=0), full_matrices=False).Vh
    rotation = np.column_stack([x_axis, y_axis, np.cross(x_axis, y_axis)])
    return replace(fold.ensemble, coordinates=fold.ensemble.coordinates @ rotation)


def _format_atoms(model: Ensemble, is_included: Bools) -> str:
    coordinates = np.where(is_included[:, None], model.coordinates, np.nan)
    return format_pdb([replace(model, coordinates=coordinates)], include_sequence=False)


def _render_restraint_tables(fold: FoldRecord) -> str:
    if not fold.validation:
        return ""
    rejected_rows = [
        (statements.locate_restraint(restraint), statements.describe_restraint(restraint), f"{violation:.1f}")
        for restraint, violation in fold.rejected_restraints
    ]
    rejected_ids = {(item.restraint.list_name, item.restraint.restraint_id) for item in fold.rejected_restraints}
    violated_rows = [
        (
            statements.locate_restraint(item.restraint),
            statements.describe_restraint(item.restraint),
            f"{item.mean_violation:.2f}",
            f"{item.max_violation:.2f}",
            str(item.model_count),
        )
        for item in fold.validation.floating_distances.list_violated_restraints()
        if (item.restraint.list_name, item.restraint.restraint_id) not in rejected_ids
    ][:_MAX_VIOLATED_ROW_COUNT]
    tables: list[tuple[str, Sequence[str], Sequence[Sequence[str]]]] = [
        ("Rejected restraints", ("Source", "Restraint", "Median violation (Å)"), rejected_rows),
        ("The most violated distances", ("Source", "Restraint", "Mean (Å)", "Largest (Å)", "Models"), violated_rows),
    ]
    return "".join(
        render_table(title, header, [list(map(escape, row)) for row in rows]) for title, header, rows in tables
    )
