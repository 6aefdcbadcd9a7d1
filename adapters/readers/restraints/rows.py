"""The intermediate form that every restraint parser returns: rows with the file's own names and numbers."""

import math
import re
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from shiftfold.adapters.readers.nomenclature.names import parse_number
from shiftfold.core.data.errors import InputError
from shiftfold.core.data.restraints import AlignmentTensor, DistanceOrigin
from shiftfold.core.data.table import Note

MAX_ROW_COUNT = 500_000  # in one file
DECIMALS = 6  # a bound that is computed from two numbers is rounded to this many
UNBOUNDED_DISTANCE = 999.0  # stands for no upper limit, in formats that require one

Category = Literal["distance", "dihedral", "rdc"]
Nomenclature = Literal["nef", "xplor", "cyana1"]  # they differ in what `%` matches, and in glycine's HA2

_ORIGIN_PATTERNS: dict[DistanceOrigin, re.Pattern[str]] = {
    "noe": re.compile(r"[nr]oe", re.IGNORECASE),
    "hbond": re.compile(r"h(ydrogen)?[ _-]?bond", re.IGNORECASE),
    "disulfide": re.compile(r"disul|s-?s[ _-]?bond", re.IGNORECASE),
    "pre": re.compile(r"pres?(?![a-z])|paramagnetic[ _]relaxation|spin[ _-]?label", re.IGNORECASE),
    "crosslink": re.compile(r"cross[ _-]?link|xl", re.IGNORECASE),
}


class RawAtom(NamedTuple):
    """An atom in the file's spelling. An empty field is one that the file does not give."""

    chain: str
    label: str
    residue_name: str
    atom_name: str
    residue_step: int = 0  # -1 for an atom of the residue before `label`


class Row(NamedTuple):
    """One assignment of a restraint. A value is None if it is absent, and NaN if it is not a number."""

    line: int
    key: Hashable  # shared by the rows of one restraint; a string of digits is kept as the restraint id
    atoms: tuple[RawAtom, ...]
    lower: float | None = None
    upper: float | None = None
    target: float | None = None
    error: float | None = None
    weight: float | None = None
    scale: float | None = None
    combination_id: str = ""
    name: str = ""  # of a torsion; if `atoms` is one residue, the name selects the four atoms
    origin: DistanceOrigin | None = None
    rejection: str = ""  # a key of `rejections.REASONS`, if the parser cannot use the row


class DeclaredChain(NamedTuple):
    """A chain of the molecular system that a NEF or NMR-STAR file declares."""

    key: str  # what the rows call it
    aliases: tuple[str, ...]  # its other names, preferred first
    labels: tuple[str, ...]
    author_labels: tuple[str, ...]  # empty strings where there is none
    residue_names: tuple[str, ...]


@dataclass
class ParsedFile:
    """The rows of one file, by category and list name."""

    lists: dict[tuple[Category, str], list[Row]] = field(default_factory=dict)
    chains: list[DeclaredChain] = field(default_factory=list)
    tensors: dict[str, AlignmentTensor] = field(default_factory=dict)
    notes: list[Note] = field(default_factory=list)
    rejected_lines: list[tuple[str, int]] = field(default_factory=list)  # (reason, line) of rows in no list
    nomenclature: Nomenclature = "nef"
    has_pose_numbering: bool = False  # residues are counted from 1 through all chains, as in Rosetta
    lower_limit_lists: set[str] = field(default_factory=set)  # those that complete a list of upper limits
    predicted_lists: set[str] = field(default_factory=set)  # the dihedral lists that shiftfold derived from shifts
    row_count: int = 0

    def remove_predicted_lists(self) -> None:
        for list_name in self.predicted_lists:
            self.lists.pop(("dihedral", list_name), None)

    def add_rows(self, category: Category, list_name: str, *rows: Row) -> None:
        self._count_rows(len(rows))
        self.lists.setdefault((category, list_name), []).extend(rows)

    def reject_line(self, reason: str, line: int) -> None:
        self._count_rows(1)
        self.rejected_lines.append((reason, line))

    def add_sheet(self, sheet_name: str, sheet: ParsedFile | None) -> None:
        """Add what one sheet of a workbook holds."""
        if not sheet or not sheet.lists:
            self.notes.append(Note("restraint_syntax", f"no restraints were read from sheet {sheet_name}"))
            return
        for (category, list_name), rows in sheet.lists.items():
            is_taken = (category, list_name) in self.lists
            self.add_rows(category, f"{sheet_name}_{list_name}" if is_taken else list_name, *rows)
        self.tensors |= sheet.tensors
        self.notes += sheet.notes
        self.rejected_lines += sheet.rejected_lines
        self.lower_limit_lists |= sheet.lower_limit_lists
        self.has_pose_numbering |= sheet.has_pose_numbering

    def _count_rows(self, row_count: int) -> None:
        self.row_count += row_count
        check_row_count(self.row_count)


def check_row_count(row_count: int) -> None:
    if row_count > MAX_ROW_COUNT:
        raise InputError("too_large", f"it has over {MAX_ROW_COUNT:,} restraint rows; split the file")


def parse_value(text: str) -> float | None:
    """Return None for an empty field, and NaN for one that is not a number."""
    if not text:
        return None
    value = parse_number(text)
    return math.nan if value is None else value


def parse_origin(text: str) -> DistanceOrigin | None:
    """Return the origin that a list's type, a class name or a tag starts with."""
    return next((origin for origin, pattern in _ORIGIN_PATTERNS.items() if pattern.match(text)), None)


def parse_tensor(magnitude_text: str, rhombicity_text: str) -> AlignmentTensor | None:
    """Return None unless both are finite numbers and the magnitude is not 0."""
    magnitude, rhombicity = parse_value(magnitude_text), parse_value(rhombicity_text)
    if not magnitude or rhombicity is None or not math.isfinite(magnitude + rhombicity):
        return None
    return AlignmentTensor(magnitude, rhombicity)
