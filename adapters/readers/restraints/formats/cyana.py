"""CYANA's `.upl`, `.lol`, `.aco` and `.rdc`, each alone or concatenated in one file."""

import re
from pathlib import PurePath

from shiftfold.adapters.readers.nomenclature.names import parse_number
from shiftfold.adapters.readers.restraints.rows import ParsedFile, RawAtom, Row, parse_tensor, parse_value
from shiftfold.adapters.readers.tabular import grid

# The patterns match a line's fields, joined by single spaces.
_LABEL = r"-?\d{1,9}"
_WORD = r"\d?[A-Za-z][^ ]*"
_NUMBER = r"[-+]?[.,]?\d[\d.,eE+-]*"
_ATOM = rf"(?:[A-Za-z] )?[A-Za-z]?{_LABEL} {_WORD} {_WORD}(?: [A-Za-z](?= {_LABEL} {_WORD}| {_NUMBER}(?: |$)))?"
_PAIR = re.compile(rf"({_ATOM}) ({_ATOM})((?: {_NUMBER})+)(?: .*)?")
_PAIR_CONTINUATION = re.compile(rf"{_WORD} {_LABEL} {_WORD} {_WORD} {_NUMBER}.*")
_RESIDUE = re.compile(rf"{_LABEL} {_WORD}")
_ANGLE_NAME = r"(?i:PHI|PSI|OMEGA|CHI\d*|ALPHA|BETA|GAMMA|DELTA|EPSI\w*|ZETA|NU\d)"
_ANGLE = re.compile(rf"(?:([A-Za-z]) ?)?({_LABEL}) ({_WORD}) ({_ANGLE_NAME})((?: {_NUMBER}){{2,3}})( .*)?")
_TENSOR = re.compile(rf"(\d{{1,9}}) ({_NUMBER}) ({_NUMBER}) {_LABEL}")
_ATOM_PARTS = re.compile(rf"(?:([A-Za-z]) ?)?({_LABEL}) ([^ ]+) ([^ ]+)(?: ([A-Za-z]))?")
_LIMIT_SUFFIX = re.compile(r"\.(upl|lol)\b", re.IGNORECASE)
_OLD_GLYCINE = re.compile(r"GLY\W{1,9}HA1\b", re.IGNORECASE)
_DISTANCE_VALUE_COUNT = 2  # limit and weight
_RDC_VALUE_COUNT = 4  # value, error, weight and medium
_MAX_LINE_LENGTH = 500


def _split_line(line: str) -> tuple[str, str]:
    """Return the line's fields joined by single spaces, and its comment."""
    data, _, comment = line.partition("#")
    return " ".join(grid.split_fields(data[:_MAX_LINE_LENGTH])), comment


def is_cyana(head_lines: list[str]) -> bool:
    patterns = (_PAIR, _ANGLE, _PAIR_CONTINUATION)
    return any(pattern.fullmatch(data) for data, _ in map(_split_line, head_lines) for pattern in patterns)


def get_limit_suffix(source: str) -> str:
    """Return "upl" or "lol" if the file's name has that suffix, and otherwise an empty string."""
    suffixes: list[str] = _LIMIT_SUFFIX.findall(PurePath(source).name)
    return suffixes[-1].lower() if suffixes else ""


class _Parser:
    def __init__(self, source: str, list_name: str) -> None:
        self.parsed = ParsedFile()
        self._list_name = list_name
        self._file_suffix = get_limit_suffix(source)
        self._is_rdc_file = ".rdc" in PurePath(source).name.lower()
        self._is_lower_limit = self._file_suffix == "lol"
        self._first_residue = ""  # in the older layout, which gives it once for several rows
        self._previous_distance: Row | None = None
        self._previous_angle: Row | None = None
        self._atoms: dict[str, RawAtom] = {}

    def parse_line(self, line: str, line_number: int) -> None:
        data, comment = _split_line(line)
        if not data:
            if not self._file_suffix and (suffix := _LIMIT_SUFFIX.search(comment)):  # as in a concatenated file
                self._is_lower_limit, self._previous_distance = suffix[1].lower() == "lol", None
            return
        if self._first_residue and _PAIR_CONTINUATION.fullmatch(data):
            data = f"{self._first_residue} {data}"
        if pair := _PAIR.fullmatch(data):
            self._add_pair((self._parse_atom(pair[1]), self._parse_atom(pair[2])), pair[3].split(), line_number)
        elif angle := _ANGLE.fullmatch(data):
            self._add_angle(angle, line_number)
        elif _RESIDUE.fullmatch(data):
            self._first_residue = data
        elif medium := _TENSOR.fullmatch(data):
            self._is_rdc_file = True
            if tensor := parse_tensor(medium[2], medium[3]):
                self.parsed.tensors[f"{self._list_name}_{medium[1]}"] = tensor
        elif self.parsed.lists or any(parse_number(field) is not None for field in data.split()[:1]):  # not a title
            self.parsed.reject_line("syntax", line_number)
            self._previous_distance = None

    def _parse_atom(self, text: str) -> RawAtom:
        if text not in self._atoms:
            parts = _ATOM_PARTS.fullmatch(text)
            assert parts, "_ATOM_PARTS matches all that _ATOM does"
            self._atoms[text] = RawAtom(parts[1] or parts[5] or "", parts[2], parts[3], parts[4])
        return self._atoms[text]

    def _add_pair(self, atoms: tuple[RawAtom, RawAtom], fields: list[str], line_number: int) -> None:
        values = [*map(parse_value, fields), None, None]
        is_rdc = not self._file_suffix and (len(fields) > _DISTANCE_VALUE_COUNT or self._is_rdc_file)
        if is_rdc:
            medium = fields[_RDC_VALUE_COUNT - 1] if len(fields) >= _RDC_VALUE_COUNT else "1"
            scale = values[_RDC_VALUE_COUNT] if len(fields) > _RDC_VALUE_COUNT else None
            row = Row(line_number, line_number, atoms, target=values[0], error=values[1], weight=values[2], scale=scale)
            self.parsed.add_rows("rdc", f"{self._list_name}_{medium}", row)
            return
        if values[0] == 0 and self._previous_distance:
            row = self._previous_distance._replace(line=line_number, atoms=atoms)
        elif self._is_lower_limit:
            row = Row(line_number, line_number, atoms, lower=values[0], weight=values[1])
        else:
            row = Row(line_number, line_number, atoms, upper=values[0], weight=values[1])
        self._previous_distance = row
        list_name = f"{self._list_name}_lol" if self._is_lower_limit else self._list_name
        if self._is_lower_limit:
            self.parsed.lower_limit_lists.add(list_name)
        self.parsed.add_rows("distance", list_name, row)

    def _add_angle(self, angle: re.Match[str], line_number: int) -> None:
        lower, upper, weight = [*map(parse_value, angle[5].split()), None][:3]
        is_alternative = "OR" in (angle[6] or "").upper().split()
        key = self._previous_angle.key if is_alternative and self._previous_angle else line_number
        residue = RawAtom(angle[1] or "", angle[2], angle[3], "")
        self._previous_angle = Row(line_number, key, (residue,), lower, upper, weight=weight, name=angle[4].upper())
        self.parsed.add_rows("dihedral", self._list_name, self._previous_angle)


def parse_text(text: str, source: str, list_name: str) -> ParsedFile:
    parser = _Parser(source, list_name)
    for line_number, line in grid.list_nonblank_lines(text):
        parser.parse_line(line, line_number)
    if _OLD_GLYCINE.search(text):
        parser.parsed.nomenclature = "cyana1"
    return parser.parsed
