"""The comments in which shiftfold's shift files store metadata that their format has no field for."""

import json
import re
from collections.abc import Collection
from dataclasses import replace
from typing import Any

from shiftfold.adapters.readers.nomenclature.names import PARENTS
from shiftfold.adapters.writers.shift_comments import CORRECTED_MARKER, SAMPLE_MARKER
from shiftfold.core.data.errors import InputError
from shiftfold.core.data.options import Options
from shiftfold.core.data.table import NEF_LIST_PREFIX, Note, ShiftTable

_LINE = re.compile(rf"{SAMPLE_MARKER} (\{{.*\}})")
_CONDITIONS = ("deuteration", "ph", "temperature")
_PREDICTED_CIS = (
    "the cis bond before it was shiftfold's prediction, and is not taken as declared; "
    f"to declare it, remove it from the file's comment `{SAMPLE_MARKER}`"
)


def _apply_metadata(table: ShiftTable, metadata: dict[str, Any], native_fields: Collection[str]) -> ShiftTable:
    """Fill what `table` lacks from `metadata`. Entries for removed or retyped residues are ignored."""
    index_by_id = {residue_id: index for index, residue_id in enumerate(table.residue_ids)}

    def find_indices(ids: Collection[str], letter: str = "") -> frozenset[int]:
        indices = (index_by_id[residue_id] for residue_id in ids if residue_id in index_by_id)
        return frozenset(index for index in indices if letter in ("", table.sequence[index]))

    validated = Options(
        deuteration=metadata.get("deuteration"), ph=metadata.get("ph"), temperature=metadata.get("temperature")
    )
    conditions = {name: getattr(validated, name) for name in _CONDITIONS if getattr(table.sample, name) is None}
    candidates = sorted(
        Options(deuteration=float(level)).deuteration or 0.0 for level in metadata.get("deuteration_candidates", ())
    )
    oxidised = table.oxidised | find_indices(metadata.get("oxidised", ()), "C")
    eligible_cysteines = oxidised if "oxidised" in native_fields else find_indices(index_by_id, "C")
    bonds = [(first_id, second_id) for first_id, second_id in metadata.get("disulfides", ())]
    pairs = tuple(pair for pair in bonds if len(find_indices(pair) & eligible_cysteines) == 2)
    names = metadata.get("modified", {})
    modified = {index: str(names[table.residue_ids[index]]) for index in find_indices(names)}
    modified = {i: name for i, name in modified.items() if table.sequence[i] in ("X", PARENTS.get(name))}
    modified |= table.modified
    all_typed = all(index in modified for index, letter in enumerate(table.sequence) if letter == "X")
    notes = [note for note in table.notes if not (all_typed and note.code == "unknown_residues")]
    predicted_cis = table.cis & find_indices(metadata.get("predicted_cis", ()))
    notes += [Note("predicted_cis", _PREDICTED_CIS, table.residue_ids[index]) for index in sorted(predicted_cis)]
    return replace(
        table,
        sample=replace(table.sample, disulfides=table.sample.disulfides or pairs, **conditions),
        modified=modified,
        oxidised=oxidised,
        reduced=(table.reduced | find_indices(metadata.get("reduced", ()), "C")) - oxidised,
        protonated=table.protonated | find_indices(metadata.get("protonated", ()), "H"),
        cis=(table.cis - predicted_cis) | find_indices(metadata.get("cis", ())),
        notes=tuple(notes),
        deuteration_candidates=table.deuteration_candidates or tuple(candidates),
        copies=table.copies if table.copies > 1 else int(metadata.get("copies", 1)),
    )


def restore_metadata(tables: list[ShiftTable], text: str, native_fields: Collection[str] = ()) -> list[ShiftTable]:
    """Return `tables` with the metadata of the comments in `text`, except for the keys in `native_fields`."""
    if CORRECTED_MARKER in text:
        tables = [replace(table, corrected=True) for table in tables]
    try:
        metadata_by_key = {
            (metadata.get("list"), metadata.get("chain")): metadata for metadata in map(json.loads, _LINE.findall(text))
        }
        restored = []
        for table in tables:
            list_names = table.list_name, table.list_name.removeprefix(NEF_LIST_PREFIX)
            keys = [*((name, table.chain) for name in list_names), (None, None)]
            comment: dict[str, Any] = next((metadata_by_key[key] for key in keys if key in metadata_by_key), {})
            metadata = {name: value for name, value in comment.items() if name not in native_fields}
            restored.append(_apply_metadata(table, metadata, native_fields) if metadata else table)
    except ValueError, TypeError, OverflowError, RecursionError:
        raise InputError("bad_comment", f"a comment `{SAMPLE_MARKER}` is damaged; correct or remove it") from None
    return restored
