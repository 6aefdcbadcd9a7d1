"""All that the page shows and offers of a job, in one response, so that the server keeps nothing between requests."""

import io
import json
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import PurePosixPath
from typing import Any

from shiftfold.adapters.writers import provenance
from shiftfold.adapters.writers.figures.options import FigureOptions
from shiftfold.adapters.writers.identifiers import build_directory_names
from shiftfold.adapters.writers.rendered_result import RenderedResult
from shiftfold.core.analysis.restraints import derive_dihedral_restraints
from shiftfold.core.data.errors import InputError
from shiftfold.core.data.messages import render_message
from shiftfold.core.data.options import Options
from shiftfold.core.data.prediction import Prediction
from shiftfold.core.data.table import Note
from shiftfold.core.methods import SequenceFeatures
from shiftfold.plugin.protocol import build_file_item, render_export
from shiftfold.plugin.request import ROSETTA_EXPORT, Request
from shiftfold.plugin.web.form import Part
from shiftfold.plugin.web.job_report import render_job_report
from shiftfold.plugin.web.page_jobs import DOWNLOAD_FIELD, PageJob
from shiftfold.plugin.web.side_by_side import compare_methods

type Contents = Mapping[str, str | bytes]  # by file name

_EXPORT_LABELS = {"html": "Report", "svg": "Figure", "tsv": "TSV", "xml": "XML", "nef": "NEF"}
_RESTRAINT_LABELS = {"cyana": "CYANA restraints", "xplor": "XPLOR restraints"}
# These are slow to render, so the page requests one when its link is clicked, with the form that gave the result.
_DEFERRED_FIGURE_LABELS = {"pdf": "Figure as PDF", "png": "Figure as PNG"}
_DEFERRED_EXPORT_LABELS = _DEFERRED_FIGURE_LABELS | {"talos": "TALOS tables (zip)", ROSETTA_EXPORT: "Rosetta kit (zip)"}
_SEARCH_FILE_LABELS = {"query.pssm": "Profile", "search.txt": "Search output"}
_SUFFIX_LABELS = {
    "html": "Report",
    "svg": "Figure",
    "pdb": "Best models",
    "csv": "Table of points",
    "pml": "PyMOL script",
    "cxc": "ChimeraX script",
}
_FOLD_FILE_LABELS = {"report.html": "Report", "ensemble.cif": "Ensemble (mmCIF)", "ensemble.pdb": "Ensemble (PDB)"}


def build_page_result(job: PageJob, parts: Sequence[Part], request: Request) -> dict[str, Any]:
    """Return the result, or only `files` if `parts` name a deferred download."""
    download_name = next((part.content.decode(errors="replace") for part in parts if part.field == DOWNLOAD_FIELD), "")
    deferred_labels = _get_deferred_labels(job)
    if download_name and download_name not in deferred_labels:
        raise InputError("bad_request", f"the job {job.name} has no deferred download {download_name[:100]!r}")
    predictions, features = request.predict_chains()
    rendered = job.request_job.run(request, predictions) if job.request_job else None
    if download_name:
        contents = (
            {f"{job.name}.{download_name}": rendered.files[download_name]()}
            if rendered
            else render_export(download_name, request, predictions, features)
        )
        return {"files": [_build_download(download_name, deferred_labels[download_name], contents)]}

    conditions = list(dict.fromkeys(map(provenance.describe_conditions, predictions)))
    if rendered is None:
        result = _build_prediction_result(job, request, predictions, features) | {"conditions": conditions}
    elif job.name == "fold":
        result = _build_fold_result(rendered) | {"conditions": conditions}
    else:
        result = _build_analysis_result(job, parts, rendered)
    deferred = [{"name": name, "label": label} for name, label in deferred_labels.items()]
    return {"source": request.source, "deferred": deferred} | result


def _get_deferred_labels(job: PageJob) -> Mapping[str, str]:
    """A fold has none: all its files come from the one calculation."""
    return {"predict": _DEFERRED_EXPORT_LABELS, "fold": {}}.get(job.name, _DEFERRED_FIGURE_LABELS)


def _build_prediction_result(
    job: PageJob, request: Request, predictions: Sequence[Prediction], features: Sequence[SequenceFeatures]
) -> dict[str, Any]:
    predictions = [replace(item, notes=_respell_notes(item.notes, job)) for item in predictions]
    has_restraints = any(map(derive_dihedral_restraints, predictions))
    labels = _EXPORT_LABELS | _RESTRAINT_LABELS if has_restraints else _EXPORT_LABELS
    exports = {name: render_export(name, request, predictions, features) for name in labels}
    files = [_build_download(name, label, exports[name]) for name, label in labels.items()]
    has_figure_options = request.build_options(FigureOptions) != FigureOptions()  # the report has the default figure
    options = request.build_options(Options)
    return {
        "files": [*files, *_list_search_downloads(predictions, features)],
        "remarks": [] if has_restraints else [_explain_missing_restraints(predictions)],
        "figures": [build_file_item("svg", *item) for item in exports["svg"].items() if has_figure_options],
        "is_interactive": True,
        "side_by_side": [compare_methods(*pair, options) for pair in zip(predictions, features, strict=True)],
    }


def _explain_missing_restraints(predictions: Sequence[Prediction]) -> str:
    if not any(prediction.torsions for prediction in predictions):
        cause = f"the {predictions[0].method} method predicts no angles; choose the method fusion"
    elif not any(prediction.from_shifts.any() for prediction in predictions):
        cause = "an angle is restrained only where it is predicted from shifts"
    else:
        cause = "no angle meets the options under “Restraints”"
    return f"There are no restraints to download: {cause}."


def _build_fold_result(rendered: RenderedResult) -> dict[str, Any]:
    contents = rendered.render_directory_files("fold")
    labels = _FOLD_FILE_LABELS | {f"fold.{suffix}": _get_suffix_label(suffix) for suffix in rendered.files}
    labels |= {name: name for name in contents if name not in labels}
    files = [_build_download("fold", label, {name: contents[name]}) for name, label in labels.items()]
    return {"files": files, "is_interactive": True}


def _build_analysis_result(job: PageJob, parts: Sequence[Part], rendered: RenderedResult) -> dict[str, Any]:
    contents = {suffix: render() for suffix, render in rendered.files.items() if suffix not in _DEFERRED_FIGURE_LABELS}
    document = json.loads(contents["json"])
    rejections = document.get("refused", [])
    rendered = rendered._replace(notes=_respell_notes(rendered.notes, job))
    messages = [rejection["message"] for rejection in rejections]
    report = render_job_report(job, parts, rendered, contents["svg"], messages)
    files = [
        _build_download(job.name, _get_suffix_label(suffix), {f"{job.name}.{suffix}": content})
        for suffix, content in ({"html": report, "svg": contents["svg"]} | contents).items()
    ]
    result = {"files": files, "rejections": rejections, "is_interactive": False}
    return result | {"source": document["points"][0]["source"]} if "points" in document else result  # the reference


def _get_suffix_label(suffix: str) -> str:
    return _SUFFIX_LABELS.get(suffix, suffix.upper())


def _respell_notes(notes: Sequence[Note], job: PageJob) -> tuple[Note, ...]:
    return tuple(dict.fromkeys(replace(note, message=render_message(note.message, job.spell_option)) for note in notes))


def _list_search_downloads(
    predictions: Sequence[Prediction], features: Sequence[SequenceFeatures]
) -> Iterator[dict[str, str]]:
    directories = build_directory_names([prediction.table for prediction in predictions])
    for name, label in _SEARCH_FILE_LABELS.items():
        pairs = zip(directories, features, strict=True)
        contents = {str(PurePosixPath(path, name)): item.files[name] for path, item in pairs if name in item.files}
        if contents:
            yield _build_download(name.partition(".")[0], label, contents)


def _build_download(export_name: str, label: str, contents: Contents) -> dict[str, str]:
    """Return the file itself, or a zip of several."""
    if len(contents) == 1:
        [(path, content)] = contents.items()
        return build_file_item(export_name, PurePosixPath(path).name, content) | {"label": label}
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for path, content in contents.items():
            archive.writestr(path, content)
    return build_file_item(export_name, f"{export_name}.zip", buffer.getvalue()) | {"label": f"{label} (zip)"}
