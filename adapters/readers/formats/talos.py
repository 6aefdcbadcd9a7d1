"""TALOS shift tables, and those of SPARTA+."""

import re
from itertools import takewhile

from shiftfold.adapters.readers.assembly.skipped_values import SkippedValueCounts
from shiftfold.adapters.readers.limits import check_length
from shiftfold.adapters.readers.nomenclature.names import parse_residue_number
from shiftfold.adapters.readers.rows import Molecule, Row, ShiftList
from shiftfold.adapters.readers.sequences import parse_letters
from shiftfold.adapters.readers.tabular import grid
from shiftfold.core.data.errors import InputError
from shiftfold.core.data.table import Note

_DEFAULT_COLUMNS = ["RESID", "RESNAME", "ATOMNAME", "SHIFT"]
_NOT_DATA = ("#", "REMARK", "FORMAT", "NULL")
_DATA_LINE = re.compile(r"^[ \t\",;]*DATA\b.*", re.IGNORECASE | re.MULTILINE)
# In upper case, c, h and x are residues, and p marks a phosphate. Any other lower-case letter starts a remark.
_REMARK_AFTER_CAPITALS = re.compile(r"#|.*(?:[abd-gi-oq-wyz]|p(?![STY]))")
_NATIVE_FIELDS = frozenset({"oxidised", "protonated"})  # as lower-case c and h
_APPENDICES = ("S2", "PH")  # the blocks that UCBShift's tables end with


def _find_column_indices(names: list[str], line: int) -> list[int]:
    if "PHI" in names or "Q_H" in names or "S2" in names:
        message = "this is a TALOS result, with no shifts; give the shift table that it was made from"
        raise InputError("talos_result", message, line=line)
    required_names = ["RESID", "RESNAME", "ATOMNAME", "CS_OBS" if "CS_OBS" in names else "SHIFT"]
    if missing := [name for name in required_names if name not in names]:
        message = f"the VARS line lacks {', '.join(missing)}; it should read VARS RESID RESNAME ATOMNAME SHIFT"
        raise InputError("missing_column", message, line=line)
    return [names.index(name) for name in required_names]


def _parse_sequence_line(blocks: list[str]) -> str:
    """Return the residues of a DATA SEQUENCE line, without a remark after them."""
    in_capitals = blocks[0].lstrip("chpx")[:1].isupper()
    remark = _REMARK_AFTER_CAPITALS if in_capitals else re.compile("#")
    return "".join([blocks[0], *takewhile(lambda block: not remark.match(block), blocks[1:])])


class _TableBuilder:
    """Accumulates one table during parsing."""

    def __init__(self) -> None:
        self.rows: list[Row] = []
        self.keys: dict[str, str] = {}  # of its DATA lines
        self.notes: list[Note] = []
        self.unread = SkippedValueCounts()
        self.chain = "A"

    def add_key(self, key: str, values: list[str]) -> None:
        self.keys[key] = self.keys.get(key, "") + _parse_sequence_line(values) if key == "SEQUENCE" else values[0]
        check_length(len(self.keys[key]))
        self.chain = self.keys.get("CHAIN", self.chain)

    def build_molecules(self) -> list[Molecule]:
        first_number, _ = parse_residue_number(self.keys.get("FIRST_RESID", "")) or (1, "")
        return [parse_letters(self.keys["SEQUENCE"], first_number=first_number)] if "SEQUENCE" in self.keys else []

    def build_shift_list(self) -> ShiftList:
        molecules = dict(zip([self.chain], self.build_molecules(), strict=False))  # it declares one, or none
        notes = (*self.notes, *self.unread.to_notes())
        return ShiftList(self.rows, molecules=molecules, notes=notes, native_fields=_NATIVE_FIELDS)


def parse_declared_sequence(text: str) -> list[Molecule]:
    """Return the sequence in the DATA lines of any NMRPipe table."""
    table = _TableBuilder()
    for fields in map(grid.split_fields, _DATA_LINE.findall(text)):
        if len(fields) > 2:
            table.add_key(fields[1].upper(), fields[2:])
    return table.build_molecules()


def parse_shift_lists(text: str) -> list[ShiftList]:
    """Return a list for each table in `text`. Without a VARS line, the columns are `_DEFAULT_COLUMNS`."""
    tables = [table := _TableBuilder()]
    names = _DEFAULT_COLUMNS
    label, name, atom, value = columns = _find_column_indices(names, 0)
    min_field_count, in_appendix = len(columns), False
    for line_number, line in enumerate(text.split("\n"), 1):
        fields = line.split()
        has_default_layout = len(fields) == len(names) and names == _DEFAULT_COLUMNS and not in_appendix
        # fast path for nearly every line
        if has_default_layout and fields[0].isdecimal() and fields[-1][-1].isdecimal():
            resid, resname, atomname, shift = fields
            table.rows.append(Row(table.chain, resid, resname, atomname, shift, line_number))
            continue
        fields = grid.split_fields(line)
        word = fields[0].upper() if fields else "#"
        if word.startswith(_NOT_DATA):
            continue
        if (
            len(fields) >= min_field_count
            and not in_appendix
            and parse_residue_number(fields[label])
            and word != "DATA"
        ):
            has_chain_field = "CHAINNAME" in names and names.index("CHAINNAME") < len(fields)
            chain = fields[names.index("CHAINNAME")] if has_chain_field else table.chain
            table.rows.append(Row(chain, fields[label], fields[name], fields[atom], fields[value], line_number))
        elif word == "DATA" and len(fields) > 2:
            key = fields[1].upper()
            if table.rows and key == "SEQUENCE" and key in table.keys:
                tables.append(table := _TableBuilder())
            table.add_key(key, fields[2:])
        elif word == "VARS":
            names, in_appendix = [name.upper() for name in fields[1:]], False
            label, name, atom, value = columns = _find_column_indices(names, line_number)
            min_field_count = max(columns) + 1
            if "CS_OBS" in names:
                message = "this is TALOS output: CS_OBS was read, not the secondary shifts"
                table.notes.append(Note("talos_output", message))
        elif in_appendix:
            continue
        elif len(fields) == 1 and word in _APPENDICES and table.rows:
            in_appendix = True
            table.notes.append(Note("left_out", f"the blocks from line {line_number} on ({fields[0]}) hold no shifts"))
        elif parse_residue_number(word) and (table.rows or len(fields) > 2):
            message = f"this row has {len(fields)} of the fields {' '.join(names)}; complete or remove it"
            raise InputError("bad_row", f"{message}, or copy the file again if it is truncated", line=line_number)
        elif table.rows:
            table.unread.record_values("unread_line", 1, fields[0], line_number)
    return [table.build_shift_list() for table in tables]
