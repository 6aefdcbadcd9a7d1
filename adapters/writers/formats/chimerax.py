"""Residue attributes for ChimeraX, `.defattr`."""

from collections.abc import Sequence

from shiftfold.adapters.writers.identifiers import join_lines, sanitise_label
from shiftfold.adapters.writers.provenance import build_preamble
from shiftfold.adapters.writers.residues import build_result_columns, list_tabulated_annotations
from shiftfold.core.data.prediction import Prediction

_SS_TYPES = {"C": "0", "H": "1", "E": "2"}


def render_attributes(predictions: Sequence[Prediction]) -> str:
    """Return ChimeraX's `ss_type` and `ss_id`, which redraw the cartoon, then values to colour and select by."""
    attributes: dict[str, list[str]] = {}
    for prediction in predictions:
        table = prediction.table
        # NMR-STAR numbers its chains, and no structure has a chain of that name.
        chain = "" if len(predictions) == 1 and table.chain.isdigit() else f"/{table.chain}"
        residues = [f"{chain}:{sanitise_label(label)}" for label in table.residue_ids]
        for name, values in _build_attributes(prediction).items():
            assignments = [f"\t{residue}\t{value}" for residue, value in zip(residues, values, strict=True) if value]
            attributes.setdefault(name, []).extend(assignments)
    rows = [f"# {line}" for line in build_preamble(predictions)]
    for name, assignments in attributes.items():
        if assignments:
            rows += [f"attribute: {name}", "match mode: any", "recipient: residues", *assignments]
    return join_lines(rows)


def _build_attributes(prediction: Prediction) -> dict[str, list[str]]:
    segment_ids = ["0"] * len(prediction.table)
    for number, (_, start, stop) in enumerate(prediction.segments, 1):
        segment_ids[start:stop] = [str(number)] * (stop - start)
    attributes = {"ss_type": [_SS_TYPES[state] for state in prediction.ss], "ss_id": segment_ids}
    texts = build_result_columns(prediction)
    for annotation, _ in list_tabulated_annotations(prediction):
        if annotation.in_viewers:
            attributes |= {f"shiftfold_{name}": texts[name] for name in annotation.column_names}
    return attributes
