"""Metadata comments that let a table round-trip through any shift format."""

import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict

from shiftfold.core.data.errors import InputError
from shiftfold.core.data.table import ShiftTable

CORRECTED_MARKER = "Shifts corrected by shiftfold"
SAMPLE_MARKER = "shiftfold sample:"


def build_comments(
    tables: Sequence[ShiftTable], prefix: str = "#", predicted_cis: Mapping[str, Collection[int]] | None = None
) -> list[str]:
    """Return a marker if the shifts are corrected, then a line of JSON for each table that has metadata.

    `predicted_cis` has, by chain, the positions that the file's sequence calls cis though no input did.
    """
    if len({table.corrected for table in tables}) > 1:
        raise InputError("mixed_tables", "corrected and uncorrected shifts cannot share a file; write them separately")
    comments = [f"{prefix} {CORRECTED_MARKER}"] if tables[0].corrected else []
    for table in tables:
        if metadata := _collect_metadata(table, (predicted_cis or {}).get(table.chain, ())):
            table_key = {"list": table.list_name, "chain": table.chain} if len(tables) > 1 else {}
            comments.append(f"{prefix} {SAMPLE_MARKER} {json.dumps(table_key | metadata)}")
    return comments


def _collect_metadata(table: ShiftTable, predicted_cis: Collection[int]) -> dict[str, object]:
    ids = table.residue_ids
    metadata = asdict(table.sample) | {
        "oxidised": [ids[position] for position in sorted(table.oxidised)],
        "reduced": [ids[position] for position in sorted(table.reduced)],
        "protonated": [ids[position] for position in sorted(table.protonated)],
        "cis": [ids[position] for position in sorted(table.cis)],
        "predicted_cis": [ids[position] for position in sorted(predicted_cis)],
        "modified": {ids[position]: name for position, name in table.modified.items()},
        "deuteration_candidates": table.deuteration_candidates if table.sample.deuteration is None else (),
        "copies": table.copies if table.copies > 1 else None,
    }
    return {name: value for name, value in metadata.items() if value or value == 0}
