"""A PyMOL script that shows the prediction on a loaded structure."""

from collections.abc import Iterator, Sequence
from itertools import compress

from shiftfold.adapters.writers.identifiers import join_lines, sanitise_label
from shiftfold.adapters.writers.provenance import build_preamble
from shiftfold.adapters.writers.residues import build_columns, list_tabulated_annotations
from shiftfold.core.data.prediction import Prediction
from shiftfold.core.data.table import Bools, ShiftTable

_STATES = {"H": "H", "E": "S", "C": "L"}
_SEQUENCE_ALONE, _CIS = "shiftfold_sequence_alone", "shiftfold_cis"  # selections that the script leaves
_RESIDUES_PER_LINE = 20
_USAGE_LINES = (
    "Load a structure with the same residue numbers, then run this file with @.",
    "It redraws the cartoon, and replaces the B-factors with the probability of the state drawn.",
    f"Residues called from the sequence alone are grey, and form the selection {_SEQUENCE_ALONE}.",
    'Other results are in stored.shiftfold, as in: alter all, b=stored.shiftfold["A", "s2"].get(resi, 0)',
)


def render_script(predictions: Sequence[Prediction]) -> str:
    rows = [f"# {line}" for line in (*build_preamble(predictions), *_USAGE_LINES)]
    rows.append("/stored.shiftfold = {}")
    rows += [f"select {name}, none, enable=0" for name in (_SEQUENCE_ALONE, _CIS)]
    for prediction in predictions:
        table = prediction.table
        rows.append(f"select shiftfold, polymer and chain {escape_residue_id(table.chain)}, enable=0")
        if len(predictions) == 1:
            rows.append("# A structure that has no chain of that name is taken whole.")
            rows.append('/cmd.count_atoms("shiftfold") or cmd.select("shiftfold", "polymer", enable=0)')
        for label, state, confidence in zip(table.residue_ids, prediction.ss, prediction.confidence, strict=True):
            rows.append(
                f'alter shiftfold and resi {escape_residue_id(label)}, ss="{_STATES[state]}"; b={confidence:.2f}'
            )
        rows += ["spectrum b, blue_white_red, shiftfold, minimum=0, maximum=1", "show_as cartoon, shiftfold"]
        rows += _build_selection_commands(_SEQUENCE_ALONE, table, ~prediction.from_shifts)
        rows += _build_selection_commands(_CIS, table, prediction.cis)
        rows += _build_storage_commands(prediction)
    return join_lines([*rows, f"color gray50, {_SEQUENCE_ALONE}", "delete shiftfold", "rebuild"])


def _build_selection_commands(selection: str, table: ShiftTable, mask: Bools) -> Iterator[str]:
    """Yield commands that add the current chain's residues in `mask` to `selection`."""
    labels = [escape_residue_id(label) for label in compress(table.residue_ids, mask)]
    for start in range(0, len(labels), _RESIDUES_PER_LINE):
        residues = "+".join(labels[start : start + _RESIDUES_PER_LINE])
        yield f"select {selection}, {selection} or (shiftfold and resi {residues}), enable=0"


def _build_storage_commands(prediction: Prediction) -> Iterator[str]:
    """Yield lines of Python that store each column's values by residue."""
    labels = [sanitise_label(label) for label in prediction.table.residue_ids]
    for annotation, values in list_tabulated_annotations(prediction):
        if annotation.in_viewers:
            for name, column in build_columns(annotation, values).items():
                by_label = {label: value for label, value in zip(labels, column, strict=True) if value is not None}
                yield f"/stored.shiftfold[{sanitise_label(prediction.table.chain)!r}, {name!r}] = {by_label!r}"


def escape_residue_id(label: str) -> str:
    """Sanitise `label` and escape minus signs, which PyMOL would parse as a range."""
    return sanitise_label(label).replace("-", "\\-")
