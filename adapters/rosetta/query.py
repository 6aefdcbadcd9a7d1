"""Rosetta's query: the selected residues of a chain, renumbered and with standard residue types."""

from dataclasses import replace

import numpy as np

from shiftfold.adapters.text_formatting import format_list
from shiftfold.adapters.writers.identifiers import RenumberedTable
from shiftfold.core.data.errors import InputError
from shiftfold.core.data.table import AMINO_ACIDS, ShiftTable, find_runs

LONG_TAIL_RESIDUES = 8  # residues
_CAPS = ("ACE", "NH2", "NME")
_FLUORINATED = {"PHF": "F", "PF5": "F", "PFF": "F", "FTR": "W", "YOF": "Y"}  # NMR probes that gemmi may not know
_MAX_LISTED_RANGES = 5  # in one message


def select_query(table: ShiftTable, core: list[tuple[int, int]], trim: bool) -> tuple[RenumberedTable, list[str]]:
    """Return the residues to fold, numbered from 1 and of the twenty standard types, and notes on the changes."""
    notes = []
    span = _exclude_caps(table)
    if len(span) < len(table):
        notes.append("the chain's cap is not an amino acid, and is left out")
    if core:
        retained_span = _trim_flexible_ends(table, span, core)
        tails = [range(span.start, retained_span.start), range(retained_span.stop, span.stop)]
        notes += _note_flexible_tails(table, tails, trim)
        if trim:
            span = retained_span
    else:
        notes.append("the shifts show no rigid segment, so core.rigid is empty and folding is unlikely to converge")

    _reject_d_residues(table, span)
    standard_table, replacements = _replace_modified_residues(table, span)
    query = RenumberedTable.from_table(standard_table, span, first=1)
    _check_residue_types(table, query)
    return query, notes + replacements


def _exclude_caps(table: ShiftTable) -> range:
    start, stop = 0, len(table)
    if table.modified.get(start) in _CAPS:
        start += 1
    if table.modified.get(stop - 1) in _CAPS:
        stop -= 1
    return range(start, stop)


def _trim_flexible_ends(table: ShiftTable, span: range, core: list[tuple[int, int]]) -> range:
    """Return the range from the first rigid residue to the last, extended to any bonded cysteine."""
    first_rigid, last_rigid = core[0][0], core[-1][1] - 1
    bonded_indices = [table.residue_ids.index(label) for pair in table.sample.disulfides for label in pair]
    required_indices = [first_rigid, last_rigid, *bonded_indices]
    return range(max(min(required_indices), span.start), min(max(required_indices) + 1, span.stop))


def _note_flexible_tails(table: ShiftTable, tails: list[range], trim: bool) -> list[str]:
    notes = []
    for tail in tails:
        if tail and trim:
            notes.append(f"trimmed, as flexible: {_format_residue_range(table, tail)}")
        elif len(tail) >= LONG_TAIL_RESIDUES:
            notes.append(f"a flexible tail slows folding, and --trim removes it: {_format_residue_range(table, tail)}")
    return notes


def _reject_d_residues(table: ShiftTable, span: range) -> None:
    indices = [index for index in np.flatnonzero(table.is_d_residue).tolist() if index in span]
    if indices:
        residues = format_list(f"{table.modified[index]} {table.residue_ids[index]}" for index in indices)
        message = (
            f"chain {table.chain} has D-amino acids ({residues}), and the fragments and Rosetta's ab initio protocol "
            "are for L-amino acids only; use `shiftfold predict` for restraints on the L residues"
        )
        raise InputError("d_residue", message, table.source)


def _replace_modified_residues(table: ShiftTable, span: range) -> tuple[ShiftTable, list[str]]:
    """Return the table with each modified residue as its parent, without its shifts, and a note for each."""
    letters, ppm, notes = list(table.sequence), table.ppm.round(3), []
    for position, name in table.modified.items():
        if position in span and (parent := _get_parent_letter(name)):
            letters[position] = parent
            ppm[position] = np.nan
            notes.append(f"{name} {table.residue_ids[position]} is written as its parent, {parent}, without its shifts")
    return replace(table, sequence="".join(letters), ppm=ppm, modified={}), notes


def _get_parent_letter(name: str) -> str | None:
    import gemmi  # slow to import, and few chains need it

    residue = gemmi.find_tabulated_residue(name)
    letter = residue.one_letter_code.upper() if residue and residue.is_amino_acid() else "X"
    return letter if letter in AMINO_ACIDS else _FLUORINATED.get(name)


def _check_residue_types(table: ShiftTable, query: RenumberedTable) -> None:
    unknown_runs = find_runs(np.array(list(query.table.sequence)) == "X")
    if not unknown_runs:
        return
    range_labels = ", ".join(
        _format_residue_range(table, query.source_positions[start:stop])
        for start, stop in unknown_runs[:_MAX_LISTED_RANGES]
    )
    if len(unknown_runs) > _MAX_LISTED_RANGES:
        range_labels += ", ..."
    message = f"Rosetta needs every residue's type, and chain {table.chain} has no standard one for {range_labels}"
    raise InputError("unknown_residue", t"{message}; give the whole sequence with {'sequence':option}", table.source)


def _format_residue_range(table: ShiftTable, span: range) -> str:
    first, last = table.residue_ids[span[0]], table.residue_ids[span[-1]]
    return f"residues {first} to {last}" if len(span) > 1 else f"residue {first}"
