"""Identification of each row's residue.

A header such as "Residue" may mean number, name or both, so the cells decide.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from shiftfold.adapters.readers.assembly.plausibility import make_unassigned_error
from shiftfold.adapters.readers.nomenclature.labels import (
    Resonance,
    find_side_chain_letters,
    split_peak,
    split_residue_label,
)
from shiftfold.adapters.readers.nomenclature.names import get_residue_letter, parse_number, parse_residue_number
from shiftfold.adapters.readers.tabular.columns import Column, filter_by_role
from shiftfold.core.data.table import Note

_LABEL = re.compile(r"\*?(-?\d+(?:[.,]0+)?[A-Za-z]?(?:[-+]1)?)")  # SHIFTX marks some residues with a star
_SYSTEM_PREFIX = re.compile(r"^[A-Za-z_]+(?=\d+$)")  # of a MARS label, as PR_236
_HYPHENATED = re.compile(r"^([A-Za-z]+)-(?=-?\d)")
_ASSIGNED_FRACTION = 0.2  # the minimum fraction of a column's labels that name residues
_ROWS_PER_RESIDUE = 7  # in a long table that names each residue once
# In a column of residue types under an unknown header. A column of DSSP states has fewer.
_MIN_DISTINCT_LETTERS = 5


@dataclass(frozen=True)
class RowResidues:
    """Parallel lists with one item for each row."""

    labels: list[str]
    names: list[str]
    peaks: list[list[Resonance]] | None = None  # where the rows are labelled as peaks, as A12N-H
    chains: list[str] | None = None  # where the labels name them
    has_ambiguous_numbers: bool = False  # the numbers may count peaks or spin systems
    notes: tuple[Note, ...] = ()


@lru_cache(maxsize=4096)
def _is_residue_label(cell: str) -> bool:
    return bool(split_residue_label(cell)) or any(
        (resonance.name or resonance.atom) and parse_residue_number(resonance.label) for resonance in split_peak(cell)
    )


def _is_atom_label(cell: str) -> bool:
    return any(resonance.atom and parse_residue_number(resonance.label) for resonance in split_peak(cell))


def _parse_label_column(column: Column) -> RowResidues:
    """Parse a column with both number and name. `12LysH` is an amide if most labels have atoms."""
    cells = column.cells
    if column.compute_fraction(_HYPHENATED.match) >= column.compute_fraction(_is_residue_label):  # Pro-236
        cells = [_HYPHENATED.sub(r"\1_", cell) for cell in cells]
    has_atom_labels = column.compute_fraction(_is_atom_label) > column.compute_fraction(_is_residue_label) / 2
    parsed = {}
    for cell in set(cells):
        residue = None if has_atom_labels and _is_atom_label(cell) else split_residue_label(cell)
        parsed[cell] = [Resonance(*residue)] if residue else split_peak(cell)
    parsed |= {cell: [resonance] for cell, resonance in find_side_chain_letters(cells).items()}
    peaks = [parsed[cell] for cell in cells]
    labels = [peak[0].label if cell else "" for cell, peak in zip(cells, peaks, strict=True)]
    has_atoms = any(peak[0].atom for peak in parsed.values())
    chains = [peak[0].chain for peak in peaks]
    names = [peak[0].name for peak in peaks]
    return RowResidues(labels, names, peaks if has_atoms else None, chains if any(chains) else None)


def _find_number_columns(candidates: Sequence[Column], *, is_long: bool) -> list[Column]:
    def is_row_counter(column: Column) -> bool:
        return is_long and column.role != "residue" and len(set(column.cells)) == len(column.cells) >= _ROWS_PER_RESIDUE

    return [
        column
        for column in candidates
        if column.role != "peak"
        and column.compute_fraction(_LABEL.fullmatch) > (0 if column.role == "residue" else 0.5)
        and not is_row_counter(column)
    ]


def _find_name_column(candidates: Sequence[Column]) -> Column | None:
    """Return the first column of residue types. A constant column may be the chain's, so it is tried last."""
    type_columns = [
        column
        for column in candidates
        if column.compute_fraction(get_residue_letter) > 0.5
        and (column.role != "other" or len(set(column.cells)) >= _MIN_DISTINCT_LETTERS)
    ]
    return min(type_columns, key=lambda column: len(set(column.sampled_cells)) == 1, default=None)


def _infer_unnumbered_residues(columns: Sequence[Column], names: Column | None) -> RowResidues | None:
    """Return the residues of a wide table without a column of residue numbers."""
    if peaks := filter_by_role(columns, "peak"):
        raise make_unassigned_error(f"they are counted under the heading {peaks[0].title}")
    first = columns[0]
    if names:
        note = Note("numbering", "the table has no residue numbers: its rows are taken as consecutive from 1")
        return RowResidues([str(number) for number in range(1, len(names.cells) + 1)], names.cells, notes=(note,))
    if first.compute_fraction(_SYSTEM_PREFIX.match) > 0.5:
        note = Note("numbering", f"the number in a label such as {first.cells[0]} is taken as the residue's")
        labels = [_SYSTEM_PREFIX.sub("", cell) for cell in first.cells]
        return RowResidues(labels, [""] * len(labels), has_ambiguous_numbers=True, notes=(note,))
    return None


def identify_residues(columns: Sequence[Column], *, is_long: bool) -> RowResidues | None:
    """Return each row's residue; None if no column identifies it."""
    row_count = len(columns[0].cells)
    min_filled_count = row_count / (_ROWS_PER_RESIDUE if is_long else 2)
    candidates = [
        column
        for column in filter_by_role(columns, "residue", "atom", "counter", "author", "peak", "other")
        if column.role == "residue" or row_count - column.cells.count("") > min_filled_count
    ]
    texts = (column for column in candidates if column.compute_fraction(parse_number) < _ASSIGNED_FRACTION)
    label_column = next(
        (column for column in texts if column.compute_fraction(_is_residue_label) > _ASSIGNED_FRACTION), None
    )
    names, numbers = _find_name_column(candidates), _find_number_columns(candidates, is_long=is_long)
    if label_column and (label_column.role == "residue" or not (names and numbers)):
        return _parse_label_column(label_column)
    if not numbers:
        return None if is_long else _infer_unnumbered_residues(columns, names)
    same_role_columns = filter_by_role(numbers, numbers[0].role)
    anchor = columns.index(names or columns[0])
    nearest = min(same_role_columns, key=lambda column: abs(columns.index(column) - anchor))
    if not names and nearest.role != "residue" and (peaks := filter_by_role(columns, "peak")):
        raise make_unassigned_error(f"they are counted under the heading {peaks[0].title}")
    labels = [cell.removeprefix("*") for cell in nearest.cells]
    return RowResidues(
        labels, names.cells if names else [""] * row_count, has_ambiguous_numbers=nearest.role != "residue"
    )


def fill_down(residues: RowResidues) -> RowResidues:
    """Fill the blank labels of a long table that names each residue only on its first row, as merged cells do."""
    filled_labels = [label for label in residues.labels if label]
    if len(filled_labels) != len(set(filled_labels)) or len(filled_labels) > len(residues.labels) * 0.6:
        return residues
    labels, names = list(residues.labels), list(residues.names)
    for index in range(1, len(labels)):
        if not labels[index]:
            labels[index], names[index] = labels[index - 1], names[index - 1]
    return replace(residues, labels=labels, names=names)
