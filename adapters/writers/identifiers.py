"""Identifiers of chains, residues and atoms, as output formats require them."""

import re
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import count
from pathlib import PurePath
from typing import NamedTuple

from shiftfold.adapters.unique_names import make_names_unique
from shiftfold.core import VERSION
from shiftfold.core.data.prediction import Prediction
from shiftfold.core.data.table import NEF_LIST_PREFIX, RESIDUE_NAMES, ShiftTable

PROGRAM = f"shiftfold {VERSION}"


def get_table(item: ShiftTable | Prediction) -> ShiftTable:
    return item if isinstance(item, ShiftTable) else item.table


def join_lines(rows: Iterable[str]) -> str:
    return "".join(f"{row}\n" for row in rows)


@lru_cache(maxsize=4096)  # every format calls this for every residue
def sanitise_label(text: str) -> str:
    """Return `text` as one short ASCII word that is safe in a script, a table or a file name."""
    return re.sub(r"[^A-Za-z0-9_.-]+|^\.|\.$", "_", text[:80]) or "_"


def sanitise_comment(text: str) -> str:
    """Return `text` as one line of ASCII that is safe in any program's comment."""
    return re.sub(r"[^A-Za-z0-9 _.,:()%+-]", "_", text)


def get_list_label(table: ShiftTable) -> str:
    """Return the list's name without the category prefix of a NEF frame."""
    return table.list_name.removeprefix(NEF_LIST_PREFIX)


def disambiguate_items[Item: ShiftTable | Prediction](items: Sequence[Item]) -> list[Item]:
    """Relabel `items` for one file: sanitised labels, one molecule for each chain label, no chain twice in a list."""
    tables = [get_table(item) for item in items]
    molecules = [(table.chain, table.sequence, table.residue_ids) for table in tables]
    chains = _assign_unique_labels(molecules, [table.chain[:8] for table in tables])
    repeat_counters: dict[tuple[str, str], Iterator[int]] = {}
    lists = [
        (table.list_name, next(repeat_counters.setdefault((table.list_name, chain), count())))
        for table, chain in zip(tables, chains, strict=True)
    ]
    names = _assign_unique_labels(lists, [get_list_label(table) for table in tables], fold_case=True)
    return [_relabel_item(item, name, chain) for item, name, chain in zip(items, names, chains, strict=True)]


def _relabel_item[Item: ShiftTable | Prediction](item: Item, list_name: str, chain: str) -> Item:
    table = get_table(item)
    if (table.list_name, table.chain) == (list_name, chain):
        return item  # a copy would lose the cached properties
    table = replace(table, list_name=list_name, chain=chain)
    return replace(item, table=table) if isinstance(item, Prediction) else table  # type: ignore[return-value]


def _assign_unique_labels(keys: Sequence[Hashable], labels: Sequence[str], fold_case: bool = False) -> list[str]:
    requested_labels = dict(zip(keys, map(sanitise_label, labels), strict=True))
    unique_labels = dict(zip(requested_labels, make_names_unique(requested_labels.values(), fold_case), strict=True))
    return [unique_labels[key] for key in keys]


def group_by_list[Item: ShiftTable | Prediction](items: Iterable[Item]) -> dict[str, list[Item]]:
    lists: dict[str, list[Item]] = {}
    for item in items:
        lists.setdefault(get_table(item).list_name, []).append(item)
    return lists


def build_directory_names(tables: Sequence[ShiftTable]) -> list[str]:
    """Return a case-insensitively unique name for each table, from the fields that differ; "" for a single table."""
    if len(tables) == 1:
        return [""]
    components = zip(
        *((PurePath(table.source).stem, get_list_label(table), table.chain) for table in tables), strict=True
    )
    distinguishing_parts = [subset for subset in components if len(set(subset)) > 1] or [
        tuple(table.chain for table in tables)
    ]
    labels = map("_".join, zip(*distinguishing_parts, strict=True))
    return make_names_unique(map(sanitise_label, labels), fold_case=True)


def get_residue_name(table: ShiftTable, position: int) -> str:
    return RESIDUE_NAMES.get(table.sequence[position]) or sanitise_label(table.modified.get(position, "UNK"))


def list_residue_names(table: ShiftTable) -> list[str]:
    return [RESIDUE_NAMES.get(letter) or get_residue_name(table, i) for i, letter in enumerate(table.sequence)]


class RenumberedTable(NamedTuple):
    """Consecutively numbered residues, for formats that support no other numbering."""

    table: ShiftTable
    start: int  # the index of the first residue in the source chain

    @classmethod
    def from_table(cls, table: ShiftTable, span: range | None = None, first: int | None = None) -> RenumberedTable:
        """Return the residues in `span`, numbered from `first`: by default all, from the first one's number."""
        span = span or range(len(table))
        if first is None:
            number = re.match(r"-?\d+", table.residue_ids[span.start])
            first = int(number[0]) if number else 1
        numbers = tuple(map(str, range(first, first + len(span))))
        if numbers == table.residue_ids:
            return cls(table, 0)
        subset = table.select_residues(span)
        number_by_id = dict(zip(subset.residue_ids, numbers, strict=True))
        bonds = tuple(
            (number_by_id[first_id], number_by_id[second_id]) for first_id, second_id in subset.sample.disulfides
        )
        subset = replace(subset, residue_ids=numbers, sample=replace(subset.sample, disulfides=bonds))
        return cls(subset, span.start)

    @property
    def source_positions(self) -> range:
        return range(self.start, self.start + len(self.table))

    def iter_row_prefixes(self) -> Iterator[tuple[int, str]]:
        """Yield each residue's position in the whole chain, and the number and letter that start its row."""
        for position, number, letter in zip(
            self.source_positions, self.table.residue_ids, self.table.sequence, strict=True
        ):
            yield position, f"{number:>4} {letter}"
