"""Grouping of a file's rows into the requested lists and chains."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import chain as joined
from typing import NamedTuple

from shiftfold.adapters.readers.limits import Limits, check_length
from shiftfold.adapters.readers.rows import Row, ShiftList
from shiftfold.adapters.text_formatting import format_list
from shiftfold.core.data.errors import InputError
from shiftfold.core.data.options import ReadOptions
from shiftfold.core.data.table import NEF_LIST_PREFIX, Note

_MIN_FRAGMENTS = 4


class ChainRows(NamedTuple):
    """One chain of one list."""

    shift_list: ShiftList
    chain: str
    rows: list[Row]


def select_names(names: Iterable[str], requested_name: str | None, category: str) -> set[str]:
    """Return the names that match `requested_name`: exactly, or else ignoring case or NEF's prefix."""
    names = list(names)
    if requested_name is None:
        return set(names)
    if requested_name in names:
        return {requested_name}
    loose_matches = {
        name for name in names if requested_name.lower() in (name.lower(), name.removeprefix(NEF_LIST_PREFIX))
    }
    if not loose_matches:
        hint = t"give {'list_name' if category == 'list' else category:option} one of {format_list(names, 20)}"
        raise InputError(f"no_such_{category}", t"there is no {category} {requested_name!r}; {hint}")
    return loose_matches


def _are_fragments(groups: Sequence[Sequence[Row]]) -> bool:
    """Return whether many `groups` hold one residue each and together one chain, so their column is misused."""
    if len(groups) < _MIN_FRAGMENTS:
        return False
    seen_atoms: set[tuple[str, str]] = set()
    for rows in groups:
        atoms = {(row.label, row.atom) for row in rows}
        if len({label for label, _ in atoms}) > 1 or not seen_atoms.isdisjoint(atoms):
            return False
        seen_atoms |= atoms
    return True


def _make_misused_column_note(category: str, count: int) -> Note:
    return Note(
        "misused_column", f"the {category} column was not used: it would make {count} {category}s of one residue each"
    )


def _merge_fragmented_lists(lists: Sequence[ShiftList]) -> Sequence[ShiftList]:
    if not _are_fragments([shift_list.rows for shift_list in lists]):
        return lists
    rows = list(joined.from_iterable(shift_list.rows for shift_list in lists))
    return [
        replace(
            lists[0], name="default", rows=rows, notes=(*lists[0].notes, _make_misused_column_note("list", len(lists)))
        )
    ]


def _split_chains(shift_list: ShiftList) -> list[ChainRows]:
    by_chain: defaultdict[str, list[Row]] = defaultdict(list)
    for row in shift_list.rows:
        by_chain[row.chain].append(row)
    if _are_fragments(list(by_chain.values())):
        annotated_list = replace(
            shift_list, notes=(*shift_list.notes, _make_misused_column_note("chain", len(by_chain)))
        )
        return [ChainRows(annotated_list, next(iter(by_chain)), list(shift_list.rows))]
    return [ChainRows(shift_list, chain, rows) for chain, rows in by_chain.items()]


def select_chain_rows(lists: Sequence[ShiftList], options: ReadOptions, limits: Limits) -> list[ChainRows]:
    """Return the requested chains of the requested lists. Raise `too_large` if their rows exceed `limits`."""
    lists = _merge_fragmented_lists(lists)
    names = select_names((shift_list.name for shift_list in lists), options.list_name, "list")
    selected = [
        chain_rows for shift_list in lists if shift_list.name in names for chain_rows in _split_chains(shift_list)
    ]
    chains = select_names((chain_rows.chain for chain_rows in selected), options.chain, "chain")
    selected = [chain_rows for chain_rows in selected if chain_rows.chain in chains]
    lengths = [sum(map(str.isdigit, {row.label for row in chain_rows.rows})) for chain_rows in selected]
    check_length(max(lengths, default=0))
    limits.check_counts(residues=sum(lengths))
    return selected
