"""Plain tables of residue pairs or couplings, with any delimiter."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

from shiftfold.adapters.readers.nomenclature.labels import split_residue_label, split_resonance
from shiftfold.adapters.readers.nomenclature.names import is_placeholder, parse_residue_number
from shiftfold.adapters.readers.restraints.atom_names import CONTACT_ATOM
from shiftfold.adapters.readers.restraints.formats.table_headings import BONDS, TableLayout, parse_bond, parse_headings
from shiftfold.adapters.readers.restraints.rows import DECIMALS, ParsedFile, RawAtom, Row, parse_origin, parse_value
from shiftfold.adapters.readers.tabular import grid
from shiftfold.core.data.restraints import DistanceOrigin
from shiftfold.core.data.table import Note

# For rows that give no atoms or no distance. None is a residue contact of unknown origin.
_DEFAULT_ATOMS: dict[DistanceOrigin | None, tuple[str, str]] = {
    None: (CONTACT_ATOM, CONTACT_ATOM),
    "noe": ("H*", "H*"),
    "hbond": ("N", "O"),
    "disulfide": ("SG", "SG"),
    "pre": (CONTACT_ATOM, "H"),
    "crosslink": ("CA", "CA"),
}
_DEFAULT_UPPER_LIMITS: dict[DistanceOrigin | None, float] = {
    None: 8.0, "noe": 6.0, "hbond": 3.5, "disulfide": 2.3, "pre": 25.0, "crosslink": 30.0,
}  # fmt: skip
_STRENGTH_LIMITS = {
    "s": 3.0,
    "strong": 3.0,
    "m": 4.0,
    "medium": 4.0,
    "w": 5.0,
    "weak": 5.0,
    "vw": 6.0,
    "very weak": 6.0,
}
_BOND_ORIGINS = ("hbond", "disulfide", "crosslink")  # their limits follow from chemistry
_PRE_ERROR = 4.0  # Å
_SPIN_LABEL_LENGTH = 7.0  # Å, from CB to the unpaired electron of an extended MTSL side chain
_MAX_TITLE_LINES = 30
_MAX_COLUMN_COUNT = 200
_CROSSLINK = re.compile(r"cross[ _-]?link|xlink|linkpos|abspos", re.IGNORECASE)
_VALUE = re.compile(r"(?:<=?|\u2264)? ?([-+]?[\d.,]+) ?(?:(?:\xb1|\+/?-) ?([\d.,]+))? ?(?:[A\xc5]|Hz)?")
_SPACED_HEADING = re.compile(r" (?=(?:[12]|limit|bound|name|number|no\.?|type)(?: |$)|[(\[])", re.IGNORECASE)


@lru_cache(maxsize=4096)
def _parse_residue_cell(cell: str) -> RawAtom | None:
    """Return the parts of `12`, `L12` or `L12-HD1`; None for other text, such as a residue name alone."""
    if fused := split_residue_label(cell):
        return RawAtom("", *fused, "")
    if resonance := split_resonance(cell) if not cell.isdecimal() else None:
        return RawAtom(resonance.chain, resonance.label, resonance.name, resonance.atom)
    return RawAtom("", cell, "", "") if parse_residue_number(cell) else None


def _split_value(cell: str) -> tuple[float | None, float | None]:
    """Return the value and the error in a cell such as `12.5 ± 3`."""
    if match := _VALUE.fullmatch(cell):
        return parse_value(match[1]), parse_value(match[2] or "")
    return None if is_placeholder(cell) else parse_value(cell), None


class _TableParser:
    def __init__(self, layout: TableLayout, list_name: str, origin: DistanceOrigin | None) -> None:
        self.parsed = ParsedFile()
        self.assumptions: dict[str, None] = {}
        self._layout, self._list_name, self._origin = layout, list_name, origin
        self._cells: Sequence[str] = ()

    def _get_cell(self, index: int | None) -> str:
        return self._cells[index] if index is not None and index < len(self._cells) else ""

    def _get_text(self, role: str) -> str:
        return self._get_cell(self._layout.value_columns.get(role))

    def _get_value(self, role: str) -> float | None:
        return _split_value(self._get_text(role))[0]

    def _get_atom(self, end: int) -> RawAtom:
        columns = self._layout.atom_columns[end]
        chain, atom_name = (self._get_cell(next(iter(columns.get(role, ())), None)) for role in ("chain", "atom"))
        if "residue" not in columns:  # the atom's cell names its residue too
            atom = _parse_residue_cell(atom_name) or RawAtom("", "", "", atom_name)
            return atom._replace(chain=chain or atom.chain)
        atom = RawAtom(chain, "", "", "" if is_placeholder(atom_name) else atom_name)
        for cell in map(self._get_cell, columns["residue"]):
            parts = _parse_residue_cell(cell) or RawAtom("", "", "" if is_placeholder(cell) else cell, "")
            atom = RawAtom(
                atom.chain or parts.chain,
                atom.label or parts.label,
                atom.residue_name or parts.residue_name,
                atom.atom_name or parts.atom_name,
            )
        return atom

    def add_line(self, line: grid.Line) -> None:
        self._cells = line.cells
        if line.cells[0].startswith("#"):
            return
        first, second = self._get_atom(0), self._get_atom(1)
        if self._layout.couplings and not second.label:
            second = first._replace(atom_name=second.atom_name)
        if not second.chain and "chain" not in self._layout.atom_columns[1]:
            second = second._replace(chain=first.chain)
        if not first.label or not second.label:
            self.parsed.reject_line("syntax", line.number)
        elif self._layout.couplings:
            self._add_couplings(first, second, line.number)
        else:
            self._add_distance(first, second, line.number)

    def _add_couplings(self, first: RawAtom, second: RawAtom, line_number: int) -> None:
        layout = self._layout
        for column in layout.couplings:
            value, error = _split_value(self._get_cell(column.value_index))
            if value is None and len(layout.couplings) > 1:
                continue
            if error is None:
                error = (
                    self._get_value("error")
                    if column.error_index is None
                    else _split_value(self._get_cell(column.error_index))[0]
                )
            atoms, rejection = (first, second), ""
            if not first.atom_name or not second.atom_name:
                bond_text = self._get_text("bond") or self._get_text("origin")
                bond = parse_bond(bond_text) or column.bond
                if not bond and self._get_text("bond"):
                    rejection = "unsupported"
                elif not bond:
                    self.assumptions["couplings without atoms are read as N-H"] = None
                (first_name, first_step), (second_name, second_step) = bond or BONDS["nh"]
                atoms = (
                    first._replace(atom_name=first_name, residue_step=first_step),
                    first._replace(atom_name=second_name, residue_step=second_step),
                )
            weight, scale = self._get_value("weight"), self._get_value("scale")
            key = line_number, column.value_index
            row = Row(line_number, key, atoms, None, None, value, error, weight, scale, rejection=rejection)
            medium = "_".join(filter(None, (self._get_text("list"), column.medium)))
            self.parsed.add_rows("rdc", medium or self._list_name, row)

    def _get_limits(
        self, origin: DistanceOrigin | None, default_origin: DistanceOrigin | None
    ) -> tuple[float | None, float | None]:
        scale = self._layout.distance_scale
        distance, error = _split_value(self._get_text("distance"))
        values = self._get_value("lower"), self._get_value("upper"), distance, error or self._get_value("error")
        lower, upper, distance, error = (None if value is None else round(value * scale, DECIMALS) for value in values)
        if (
            distance is not None
            and error is None
            and origin == "pre"
            and not self._get_text("distance").startswith("<")
        ):
            error = _PRE_ERROR
            if lower is None or upper is None:
                self.assumptions[f"PRE distances without an error are given {_PRE_ERROR:g} Å either way"] = None
        if distance is not None:
            lower = round(distance - error, DECIMALS) if lower is None and error is not None else lower
            return lower, round(distance + (error or 0), DECIMALS) if upper is None else upper
        if lower is not None or upper is not None:
            return lower, upper
        if strength_limit := _STRENGTH_LIMITS.get(self._get_text("strength").lower()):
            return None, strength_limit
        has_limit_column = not self._layout.value_columns.keys().isdisjoint({"upper", "distance", "strength"})
        if has_limit_column and origin not in _BOND_ORIGINS:  # an empty cell is a missing measurement
            return None, None
        upper = _DEFAULT_UPPER_LIMITS[default_origin]
        self.assumptions[f"{default_origin or 'contact'} rows without a distance are given at most {upper:g} Å"] = None
        return None, upper

    def _add_distance(self, first: RawAtom, second: RawAtom, line_number: int) -> None:
        origin = parse_origin(self._get_text("origin")) or self._origin
        has_protons = all(atom.atom_name[:1].upper() in ("H", "Q", "M") for atom in (first, second))
        default_origin = origin or (
            "noe" if has_protons or self._get_text("strength").lower() in _STRENGTH_LIMITS else None
        )
        lower, upper = self._get_limits(origin, default_origin)
        first_name, second_name = _DEFAULT_ATOMS[default_origin]
        if not first.atom_name or not second.atom_name:
            names = f"{first_name} and {second_name}".replace(CONTACT_ATOM, "CB")
            self.assumptions[f"{default_origin or 'contact'} rows without atoms are between {names}"] = None
        if origin == "pre" and not first.atom_name:
            self.assumptions[f"PRE bounds are widened by the spin label's length, {_SPIN_LABEL_LENGTH:g} Å"] = None
            lower = None if lower is None else round(lower - _SPIN_LABEL_LENGTH, DECIMALS)
            upper = None if upper is None else round(upper + _SPIN_LABEL_LENGTH, DECIMALS)
        atoms = (
            first._replace(atom_name=first.atom_name or first_name),
            second._replace(atom_name=second.atom_name or second_name),
        )
        row = Row(
            line_number,
            self._get_text("id") or line_number,
            atoms,
            lower,
            upper,
            weight=self._get_value("weight"),
            origin=origin,
        )
        self.parsed.add_rows("distance", self._get_text("list") or self._list_name, row)


def _iterate_heading_candidates(line: grid.Line, row_width: int) -> Iterator[list[str]]:
    """Yield the line's cells; between spaces, first with the words of `residue 1` or `upper (Å)` joined."""
    cells = line.cells[1:] if line.text and line.cells[0] == "#" and len(line.cells) > row_width else line.cells
    if line.text and len(cells) > row_width:
        yield _SPACED_HEADING.sub("", " ".join(cells)).split()
    yield cells


def _find_header(lines: Sequence[grid.Line]) -> tuple[TableLayout, int] | None:
    """Return the layout, and the index of the first row."""
    row_width = grid.get_modal_width(lines[: 3 * _MAX_TITLE_LINES][::-1])
    for index, line in enumerate(lines[:_MAX_TITLE_LINES]):
        for headings in _iterate_heading_candidates(line, row_width):
            if line.text and not row_width <= len(headings) <= row_width + 2:  # prose, or headings of several words
                continue
            if layout := parse_headings(headings[:_MAX_COLUMN_COUNT]):
                return layout, index + 1
    return None


def _infer_layout(lines: Sequence[grid.Line]) -> tuple[TableLayout, int] | None:
    """Without headings, a table can be two residues and optionally an upper limit."""
    rows = [line.cells for line in lines[:_MAX_TITLE_LINES] if not line.cells[0].startswith("#")]
    width = grid.get_modal_width(lines)
    pair_count = sum(len(cells) == width and all(map(_parse_residue_cell, cells[:2])) for cells in rows)
    if width not in (2, 3) or not rows or pair_count < max(len(rows) - 1, 1):
        return None
    return TableLayout(({"residue": [0]}, {"residue": [1]}), {"upper": 2} if width == 3 else {}), 0


def has_header(text: str) -> bool:
    return any(map(_find_header, filter(None, grid.iter_tokenisations(text))))


def _infer_origin(layout: TableLayout, title: str) -> DistanceOrigin | None:
    if layout.spin_label_columns or re.search(r"\bPREs?\b", title):
        return "pre"
    return "crosslink" if _CROSSLINK.search(title) else None


def parse_text(text: str, list_name: str) -> ParsedFile | None:
    """Return None if the text is not such a table."""
    for find_layout in (_find_header, _infer_layout):
        for lines in filter(None, grid.iter_tokenisations(text)):
            if not (header := find_layout(lines)):
                continue
            layout, start = header
            title = " ".join([list_name, *(cell for line in lines[:start] for cell in line.cells)])
            parser = _TableParser(layout, list_name, _infer_origin(layout, title))
            for line in lines[start:]:
                if not start or line.cells != lines[start - 1].cells:  # the header may be repeated
                    parser.add_line(line)
            parser.parsed.notes += [Note("restraint_assumption", message) for message in parser.assumptions]
            return parser.parsed
    return None
