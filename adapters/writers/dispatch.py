"""The writer of each format in `FORMATS`, and the files that several chains need."""

from collections.abc import Callable, Sequence
from functools import partial

from shiftfold.adapters.writers import FORMATS, SHIFT_FORMATS
from shiftfold.adapters.writers.figures.options import FigureFormat
from shiftfold.adapters.writers.formats import (
    chimerax,
    cyana,
    psipred,
    pymol,
    result,
    shifty,
    spreadsheet,
    talos,
    xml,
    xplor,
)
from shiftfold.adapters.writers.identifiers import build_directory_names, disambiguate_items, group_by_list
from shiftfold.adapters.writers.provenance import get_declared_table
from shiftfold.core.data.errors import InputError
from shiftfold.core.data.prediction import Prediction
from shiftfold.core.data.table import ShiftTable

Content = str | bytes
Items = Sequence[ShiftTable | Prediction]


# pynmrstar and matplotlib each take longer to import than a prediction takes, so they are imported on first use.
def _render_nef(items: Items) -> str:
    from shiftfold.adapters.writers.formats import nef

    return nef.render_entry(items)


def _render_nmrstar(items: Items) -> str:
    from shiftfold.adapters.writers.formats import nmrstar

    return nmrstar.render_entry(items)


def _render_figure(image_format: FigureFormat, prediction: Prediction) -> Content:
    from shiftfold.adapters.writers.figures.prediction import render_prediction

    return render_prediction(prediction, image_format)


def _render_report(predictions: Sequence[Prediction]) -> str:
    from shiftfold.adapters.writers.report import page

    return page.render_page(predictions)


_ITEMS_RENDERERS: dict[str, Callable[[Items], Content]] = {
    "tsv": partial(spreadsheet.render_table, separator="\t"),
    "csv": partial(spreadsheet.render_table, separator=","),
    "nef": _render_nef,
    "star": _render_nmrstar,
}
_TABLE_RENDERERS: dict[str, Callable[[ShiftTable], Content]] = {
    "talos": talos.render_shifts,
    "shifty": shifty.render_table,
}
_PREDICTION_RENDERERS: dict[str, Callable[[Prediction], Content]] = {
    "pred": talos.render_torsions,
    "predss": talos.render_states,
    "preds2": talos.render_order_parameters,
    "predchi1": talos.render_rotamers,
    "ss2": psipred.render_prediction,
    "cyana": cyana.render_restraints,
    "svg": partial(_render_figure, "svg"),
    "png": partial(_render_figure, "png"),
    "pdf": partial(_render_figure, "pdf"),
}
_MULTI_PREDICTION_RENDERERS: dict[str, Callable[[Sequence[Prediction]], Content]] = {
    "json": result.render_json,
    "xml": xml.render_document,
    "xplor": xplor.render_restraints,
    "pymol": pymol.render_script,
    "chimerax": chimerax.render_attributes,
    "html": _render_report,
}


def render_format(items: Items, name: str) -> dict[str, Content]:
    """Return the content of each file of format `name`, by a distinguishing label; a single file's is ""."""
    if name in _ITEMS_RENDERERS:
        return {"": _ITEMS_RENDERERS[name](items)}
    tables = [get_declared_table(item) for item in items]
    if name in _TABLE_RENDERERS:
        return dict(zip(build_directory_names(tables), map(_TABLE_RENDERERS[name], tables), strict=True))

    predictions = [item for item in items if isinstance(item, Prediction)]
    if len(predictions) < len(items):
        hint = f"predict first, or write the shifts as {', '.join(SHIFT_FORMATS)}"
        raise InputError("bad_format", f"the format {name} holds predictions; {hint}")
    if name in _PREDICTION_RENDERERS:
        return dict(zip(build_directory_names(tables), map(_PREDICTION_RENDERERS[name], predictions), strict=True))
    render = _MULTI_PREDICTION_RENDERERS[name]
    if FORMATS[name].scope == "all":
        return {"": render(predictions)}
    lists = group_by_list(disambiguate_items(predictions))
    return {label if len(lists) > 1 else "": render(chains) for label, chains in lists.items()}
