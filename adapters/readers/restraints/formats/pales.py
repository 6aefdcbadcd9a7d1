"""The coupling tables of PALES and DC: their input, and their output, in which `D_OBS` is the measurement."""

import re

from shiftfold.adapters.readers.restraints.rows import ParsedFile, RawAtom, Row, parse_value
from shiftfold.adapters.readers.tabular import grid
from shiftfold.core.data.errors import InputError

_HEADER = re.compile(r"\bVARS\b.{0,200}\bRESID_I\b", re.IGNORECASE)
_KEYWORDS = ("REMARK", "DATA", "FORMAT", "NULLVALUE", "NULLSTRING")
_REQUIRED_COLUMNS = ("RESID_I", "ATOMNAME_I", "RESID_J", "ATOMNAME_J", "D")
_PLACEHOLDER = 999.0  # a coupling of this size or more was not measured


def is_pales(head: str) -> bool:
    return bool(_HEADER.search(head))


def _get_atom(cells: dict[str, str], end: str) -> RawAtom:
    chain = cells.get(f"SEGNAME_{end}") or cells.get(f"CHAINNAME_{end}", "")
    return RawAtom(chain, cells[f"RESID_{end}"], cells.get(f"RESNAME_{end}", ""), cells[f"ATOMNAME_{end}"])


def parse_text(text: str, list_name: str) -> ParsedFile:
    parsed = ParsedFile()
    columns: list[str] = []
    for line_number, line in grid.list_nonblank_lines(text):
        fields = grid.split_fields(line.partition(" #")[0])
        keyword = fields[0].upper() if fields else "#"
        if keyword == "VARS":
            columns = [field.upper() for field in fields[1:]]
            if missing := [column for column in _REQUIRED_COLUMNS if column not in columns]:
                raise InputError("missing_column", f"VARS has no {missing[0]}; add that column", line=line_number)
        elif not columns or keyword in _KEYWORDS or keyword.startswith("#"):
            continue
        elif len(fields) < len(columns):
            parsed.reject_line("syntax", line_number)
        else:
            cells = dict(zip(columns, fields, strict=False))
            atoms = _get_atom(cells, "I"), _get_atom(cells, "J")
            value, error, weight = map(
                parse_value, (cells.get("D_OBS", cells["D"]), cells.get("DD", ""), cells.get("W", ""))
            )
            value = value if value is not None and abs(value) < _PLACEHOLDER else None
            parsed.add_rows(
                "rdc", list_name, Row(line_number, line_number, atoms, target=value, error=error, weight=weight)
            )
    return parsed
