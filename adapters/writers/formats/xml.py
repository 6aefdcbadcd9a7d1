"""The secondary structure, angles and notes as XML."""

from collections.abc import Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from shiftfold.adapters.writers import provenance
from shiftfold.adapters.writers.residues import build_residue_columns, build_result_columns
from shiftfold.core import VERSION
from shiftfold.core.data.prediction import Prediction


def render_document(predictions: Sequence[Prediction]) -> str:
    root = Element("shiftfold", version=VERSION)
    for prediction in predictions:
        _add_chain(root, prediction)
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, encoding="unicode")}\n'


def _add_chain(root: Element, prediction: Prediction) -> None:
    table, ids = prediction.table, prediction.table.residue_ids
    attributes = {"source": table.source, "list": table.list_name, "id": table.chain, "method": prediction.method}
    chain = _add_element(root, "chain", **attributes, **provenance.build_fields(prediction))
    _add_element(chain, "sequence", table.sequence)
    _add_element(chain, "ss", prediction.ss)
    for state, start, stop in prediction.segments:
        called_count = prediction.from_shifts[start:stop].sum()
        _add_element(
            chain, "segment", ss=state, first=ids[start], last=ids[stop - 1], residues_from_shifts=str(called_count)
        )
    columns = {**build_residue_columns(table), **build_result_columns(prediction)}
    columns = {"id": columns.pop("residue"), **columns}
    for row in zip(*columns.values(), strict=True):
        _add_element(chain, "residue", **dict(zip(columns, row, strict=True)))
    for note in prediction.notes:
        routine = "true" if note.routine else "false"
        _add_element(chain, "note", note.message, code=note.code, residue=note.residue_id or "", routine=routine)


def _add_element(parent: Element, tag: str, text: str = "", /, **attributes: str) -> Element:
    element = SubElement(parent, tag, {name: _sanitise_text(value) for name, value in attributes.items() if value})
    element.text = _sanitise_text(text)
    return element


def _sanitise_text(text: str) -> str:
    """Remove control characters, which XML cannot encode."""
    return "".join(filter(str.isprintable, text))
