"""A table of points: a row for each shift list, with its name and its concentrations or the volumes added."""

import io
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from shiftfold.adapters.readers.content import decode_text
from shiftfold.adapters.readers.series.amounts import EQUIVALENTS, MICROMOLAR_PER_UNIT, Amount
from shiftfold.adapters.readers.series.dilution import ADDITION_ROLES, Dilution, compute_dilution
from shiftfold.adapters.readers.series.table_columns import TableColumns, find_columns
from shiftfold.adapters.readers.series.table_headings import Role
from shiftfold.core.data.errors import InputError

_CONCENTRATION_ROLES: tuple[Role, ...] = ("ligand", "protein", "stock", *ADDITION_ROLES)
_TRUE_WORDS = ("yes", "y", "true", "1", "x", "exclude", "excluded")
_FALSE_WORDS = ("no", "n", "false", "0", "-", "")


class PointRow(NamedTuple):
    line: int
    file: str  # a file's path, name or stem, or a list's name
    list_name: str  # for a file with several lists
    name: str
    is_excluded: bool
    scans: float | None
    noise: float | None


@dataclass(frozen=True)
class PointTable:
    source: str
    rows: Sequence[PointRow]
    ligands: Sequence[Amount] | None
    proteins: Sequence[Amount] | None  # as stated; see `dilute_protein`
    dilution: Dilution | None
    unused_headings: Sequence[str]

    def dilute_protein(self, protein_um: Sequence[float]) -> list[float]:
        """One concentration for all points is the initial one, which the added volumes dilute."""
        if self.dilution is None or len(set(protein_um)) > 1:
            return list(protein_um)
        diluted_um: list[float] = (protein_um[0] * self.dilution.factor + self.dilution.added_protein_um).tolist()
        return diluted_um


def is_point_table(content: bytes | str) -> bool:
    """Whether the content has columns for files and for concentrations, and none for shifts."""
    try:
        columns = _find_table(content, "")
    except InputError:  # the reader of shift lists reports it
        return False
    return columns is not None and any(map(columns.has_role, _CONCENTRATION_ROLES))


def parse_point_table(content: bytes | str, source: str) -> PointTable:
    """Read text with any separator, or an .xlsx workbook."""
    columns = _find_table(content, source)
    if columns is None:
        hint = "start it with a line such as: file,name,ligand (uM),protein (uM)"
        raise InputError("bad_point_table", f"the table of points has no headings; {hint}", source)
    columns.check_shape()
    dilution = compute_dilution(columns)
    unused_headings = [heading.text for heading in columns.headings if heading.text and not heading.role]
    ligands, proteins = _parse_ligands(columns, dilution), _parse_proteins(columns)
    return PointTable(source, _parse_rows(columns), ligands, proteins, dilution, unused_headings)


def _find_table(content: bytes | str, source: str) -> TableColumns | None:
    if isinstance(content, bytes) and zipfile.is_zipfile(io.BytesIO(content)):
        from shiftfold.adapters.readers.tabular.workbook import read_sheets

        return next(filter(None, (find_columns(text, source) for text in read_sheets(content).values())), None)
    return find_columns(decode_text(content), source)


def _parse_rows(columns: TableColumns) -> list[PointRow]:
    files, list_names, names, exclusions = (columns.get_texts(role) for role in ("file", "list", "name", "exclude"))
    scans, noises = (_parse_positive_numbers(columns, role) for role in ("scans", "noise"))
    rows = []
    for index, line in enumerate(columns.rows):
        if not files[index] and not list_names[index]:
            raise columns.make_error("this row names no file; give one, or remove the row", index)
        if (exclusion := exclusions[index].casefold()) not in (*_TRUE_WORDS, *_FALSE_WORDS):
            raise columns.make_error(f"exclude must be yes, no or empty, got {exclusions[index]!r}", index)
        file, is_excluded = files[index] or list_names[index], exclusion in _TRUE_WORDS
        rows.append(
            PointRow(line.number, file, list_names[index], names[index], is_excluded, scans[index], noises[index])
        )
    return rows


def _parse_positive_numbers(columns: TableColumns, role: Role) -> Sequence[float | None]:
    amounts = _require_all(columns, role, columns.parse_amounts(role, ("",)), allow_zero=False)
    return [amount.number for amount in amounts] if amounts else [None] * len(columns.rows)


def _parse_ligands(columns: TableColumns, dilution: Dilution | None) -> list[Amount] | None:
    amounts = columns.parse_amounts("ligand", (*MICROMOLAR_PER_UNIT, EQUIVALENTS))
    if any(amounts):
        return _require_all(columns, "ligand", amounts, allow_zero=True)
    if dilution and dilution.ligand_um is not None:
        return [Amount(ligand_um, "um") for ligand_um in dilution.ligand_um.tolist()]
    if dilution or columns.has_role("stock"):
        raise columns.make_error("the ligand needs the columns stock, volume and added_step, or the column ligand")
    return None


def _parse_proteins(columns: TableColumns) -> list[Amount] | None:
    """A concentration in the first row alone applies to all."""
    amounts = columns.parse_amounts("protein", tuple(MICROMOLAR_PER_UNIT))
    return _require_all(
        columns, "protein", amounts if any(amounts[1:]) else amounts[:1] * len(amounts), allow_zero=False
    )


def _require_all(
    columns: TableColumns, role: Role, amounts: Sequence[Amount | None], *, allow_zero: bool
) -> list[Amount] | None:
    """Return None for an empty column, and raise for one with gaps."""
    if not any(amounts):
        return None
    for index, amount in enumerate(amounts):
        if amount is None or not (amount.number or allow_zero):
            expected = "a number, which may be 0" if allow_zero else "a number above zero"
            raise columns.make_error(f"this row has no {role}; give {expected}", index)
    return list(filter(None, amounts))
