"""STAR syntax, shared by NEF and NMR-STAR."""

import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import date, datetime, time
from itertools import repeat

import numpy as np
from pynmrstar import Loop, Saveframe

from shiftfold.adapters.writers.atom_shifts import Atoms
from shiftfold.adapters.writers.identifiers import join_lines, list_residue_names
from shiftfold.adapters.writers.provenance import get_declared_table
from shiftfold.adapters.writers.shift_comments import build_comments
from shiftfold.core.analysis.restraints import Dihedral
from shiftfold.core.data.prediction import Prediction
from shiftfold.core.data.table import ShiftTable

# Rows of a loop, by tag. A list is a column, and any other value repeats in every row; with no list there is one row.
Rows = Mapping[str, object]


def build_frame(category: str, name: str, tags: Rows, loops: Mapping[str, Iterable[Rows]]) -> Saveframe:
    """Return a saveframe with a loop for each category that has rows. None is written as a null."""
    frame = Saveframe.from_scratch(name, category)
    frame.add_tags([[tag, _escape_value(value)] for tag, value in tags.items()])
    for loop_category, parts in loops.items():
        if nonempty_parts := [part for part in parts if _count_rows(part)]:
            frame.add_loop(_build_loop(loop_category, nonempty_parts))
    return frame


def _build_loop(category: str, parts: Sequence[Rows]) -> Loop:
    """Build a loop with the union of the tags of `parts`, which differ where their chains' methods do."""
    loop = Loop.from_scratch(category)
    tags = list(dict.fromkeys(tag for part in parts for tag in part))
    loop.add_tag(tags)
    for part in parts:
        row_count = _count_rows(part)
        columns = [
            value if isinstance(value, list) else repeat(_escape_value(value), row_count)
            for value in map(part.get, tags)
        ]
        loop.add_data(list(map(list, zip(*columns, strict=True))))
    return loop


def _count_rows(rows: Rows) -> int:
    return next((len(value) for value in rows.values() if isinstance(value, list)), 1)


def _escape_value(value: object) -> object:
    """Escape `stop_`, the one value that pynmrstar cannot read back however it is quoted."""
    return f"{value}_" if isinstance(value, str) and value.lower() == "stop_" else value


def select_texts(texts: Sequence[str], positions: Iterable[int]) -> list[object]:
    """Return the escaped `texts`, one for each residue, at `positions`."""
    escaped_texts = list(map(_escape_value, texts))
    return [escaped_texts[position] for position in positions]


def get_residue_names(table: ShiftTable, positions: Iterable[int]) -> list[object]:
    return select_texts(list_residue_names(table), positions)


def add_serial_numbers(parts: Iterable[Rows], *tags: str) -> Iterator[Rows]:
    """Yield `parts` with a serial number for each row under each of `tags`."""
    next_number = 1
    for part in parts:
        numbers = list(range(next_number, next_number + _count_rows(part)))
        yield {**dict.fromkeys(tags, numbers), **part}
        next_number += len(numbers)


def get_disulfide_atoms(table: ShiftTable) -> list[Atoms]:
    """Return the first sulfur of every disulfide, and the second."""
    positions = [[table.residue_ids.index(label) for label in pair] for pair in table.sample.disulfides]
    return [Atoms(list(ends), ["SG"] * len(ends)) for ends in zip(*positions, strict=True)]


def get_dihedral_atoms(restraints: Sequence[Dihedral]) -> list[Atoms]:
    """Return the first atom of every restraint, the second, the third and the fourth."""
    return [
        Atoms([position for position, _ in atoms], [name for _, name in atoms])
        for atoms in zip(*(restraint.atoms for restraint in restraints), strict=True)
    ]


def merge_molecules(items: Sequence[ShiftTable | Prediction]) -> list[ShiftTable]:
    """Return each chain's table, with the cis bonds (declared or called from shifts) and disulfides of any list."""
    by_chain: dict[str, ShiftTable] = {}
    for item in items:
        table = get_declared_table(item)
        cis = table.cis
        if isinstance(item, Prediction):
            cis |= frozenset(np.flatnonzero(item.cis & item.from_shifts).tolist())
        bonded = {label for pair in table.sample.disulfides for label in pair}
        oxidised = table.oxidised.union(map(table.residue_ids.index, bonded))
        previous = by_chain.get(table.chain, table)
        sample = table.sample if table.sample.disulfides else previous.sample
        by_chain[table.chain] = replace(
            table, sample=sample, cis=cis | previous.cis, oxidised=oxidised | previous.oxidised
        )
    return list(by_chain.values())


def get_variant(table: ShiftTable, position: int) -> str | None:
    """Return a residue's variant in NEF's notation, which NMR-STAR borrows."""
    if position in table.oxidised:
        return "-HG"
    return "+HE2" if position in table.protonated else None


def get_linking(table: ShiftTable, position: int) -> str:
    if len(table) == 1:
        return "single"
    return {0: "start", len(table) - 1: "end"}.get(position, "middle")


def format_frame(saveframe: Saveframe) -> str:
    return str(saveframe.format(show_comments=False))


def compute_file_identity(frame_texts: Iterable[str]) -> tuple[str, str]:
    """Return a timestamp and a uuid: the day's start and a checksum, so that a rerun gives the same file."""
    timestamp = datetime.combine(date.today(), time()).isoformat(timespec="microseconds")
    checksum = 0
    for frame_text in frame_texts:
        checksum = zlib.crc32(frame_text.encode(errors="replace"), checksum)
    return timestamp, f"shiftfold-{timestamp}-{checksum:010d}"


def render_document(
    name: str, frame_texts: Iterable[str], tables: Sequence[ShiftTable], chains: Sequence[ShiftTable]
) -> str:
    """Join the frames. `chains` is from `merge_molecules`; a comment marks predicted cis bonds, as no tag can."""
    predicted_cis = {chain.chain: chain.cis for chain in chains}
    for table in tables:
        predicted_cis[table.chain] -= table.cis
    return "\n".join([join_lines([f"data_{name}", *build_comments(tables, predicted_cis=predicted_cis)]), *frame_texts])
