"""Applies user-declared disulfides, which override those of the input file."""

from collections.abc import Sequence
from dataclasses import replace

from shiftfold.core.data.errors import InputError
from shiftfold.core.data.selection import parse_disulfides
from shiftfold.core.data.table import ShiftTable


def replace_disulfides(table: ShiftTable, pairs: Sequence[tuple[str, str]]) -> ShiftTable:
    """Return `table` with the disulfides `pairs`, given as residue ids, instead of those that its file declared."""
    residue_ids = [residue_id for pair in pairs for residue_id in pair]
    cysteine_indices = {table.residue_ids[index]: index for index, letter in enumerate(table.sequence) if letter == "C"}
    for residue_id in residue_ids:
        if residue_id not in cysteine_indices or residue_ids.count(residue_id) > 1:
            problem = (
                "is named twice" if residue_id in cysteine_indices else f"of chain {table.chain} is not a cysteine"
            )
            cysteine_ids = ", ".join(cysteine_indices)
            hint = t"give {'disulfides':option} in the file's own numbers, where the cysteines are {cysteine_ids}"
            if not cysteine_indices:
                hint = t"choose another chain with {'chain':option}"
            message = t"residue {residue_id} {problem}; {hint}"
            raise InputError("bad_disulfide", message, table.source)
    bonded = frozenset(cysteine_indices[residue_id] for residue_id in residue_ids)
    formerly_bonded = {
        cysteine_indices[residue_id]
        for pair in table.sample.disulfides
        for residue_id in pair
        if residue_id in cysteine_indices
    }
    return replace(
        table,
        sample=replace(table.sample, disulfides=tuple(pairs)),
        oxidised=(table.oxidised - formerly_bonded) | bonded,
        reduced=table.reduced - bonded,
    )


def apply_declared_disulfides(table: ShiftTable, option_text: str | None) -> ShiftTable:
    """Return `table` with the value of `Options.disulfides` applied. `none` declares every cysteine reduced."""
    disulfides = parse_disulfides(option_text)
    if disulfides is None:
        return table
    if not disulfides:
        cysteine_indices = frozenset(index for index, letter in enumerate(table.sequence) if letter == "C")
        return replace(replace_disulfides(table, ()), oxidised=frozenset(), reduced=cysteine_indices)
    pairs = [(bond.first, bond.second) for bond in disulfides if bond.chain.upper() in ("", table.chain.upper())]
    return replace_disulfides(table, pairs) if pairs else table
