"""Conversion of columns to rows of shifts: wide (a column for each nucleus) or long (a row for each shift)."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import repeat
from typing import NamedTuple

from shiftfold.adapters.readers.assembly.plausibility import make_secondary_shifts_error
from shiftfold.adapters.readers.formats.entries import parse_conditions
from shiftfold.adapters.readers.nomenclature import ranges
from shiftfold.adapters.readers.nomenclature.atoms import Atom, is_atom, is_side_chain, parse_backbone_atom
from shiftfold.adapters.readers.nomenclature.labels import Resonance, make_unassigned_resonance, split_resonance
from shiftfold.adapters.readers.nomenclature.names import is_placeholder, parse_residue_number
from shiftfold.adapters.readers.rows import SPIN_SYSTEM_CHAINS, Row, ShiftList
from shiftfold.adapters.readers.tabular.cells import parse_cell
from shiftfold.adapters.readers.tabular.columns import DECIMAL, Column, filter_by_role
from shiftfold.adapters.readers.tabular.headers import Role
from shiftfold.adapters.readers.tabular.intensities import get_quantity, select_intensity
from shiftfold.adapters.readers.tabular.residues import RowResidues, fill_down, identify_residues
from shiftfold.adapters.text_formatting import format_list
from shiftfold.core.constants.nuclei import H
from shiftfold.core.data.table import Note

_ATOM_NAME_START = re.compile(r"\d{0,2}[HCNQ]", re.IGNORECASE)
_RELIABILITIES = frozenset("HMLF")  # MARS's high, medium, low and fixed
_ASSIGNED_FRACTION = 0.2


class _Layout(NamedTuple):
    shifts: list[Column]
    residues: RowResidues
    atoms: list[str] | None = None  # for each row of a long table
    notes: tuple[Note, ...] = ()


class _ListKey(NamedTuple):
    """The cells that distinguish one list's rows from another's."""

    name: str
    entry: str
    ph: str
    temperature: str


def _build_resonance_layout(shifts: list[Column], column: Column) -> _Layout:
    """Return the layout of a long table whose rows name residue and atom in one cell."""
    parts = [split_resonance(cell) or make_unassigned_resonance(cell) for cell in column.cells]
    labels, names, atoms, chains = map(list, zip(*parts, strict=True))
    return _Layout(shifts, RowResidues(labels, names, chains=chains if any(chains) else None), atoms)


def _detect_long_layout(columns: Sequence[Column]) -> _Layout | None:
    shifts = [column for column in filter_by_role(columns, "value") if column.compute_fraction(DECIMAL.search)]
    if not shifts or len(filter_by_role(columns, "nucleus")) > 1:
        return None
    atom_columns = filter_by_role(columns, "atom")
    if not any(column.compute_fraction(is_atom) > 0.5 for column in atom_columns):
        for column in filter_by_role(columns, "atom", "residue"):
            if column.compute_fraction(split_resonance) > _ASSIGNED_FRACTION:
                return _build_resonance_layout(shifts, column)
    if not atom_columns:
        return None

    def score_atom_column(column: Column) -> tuple[bool, int]:
        nuclei = set(map(parse_backbone_atom, set(column.cells))) - {None}
        return column.compute_fraction(_ATOM_NAME_START.match) > 0.6, len(nuclei)

    atoms = max(atom_columns, key=score_atom_column)
    residues = identify_residues([column for column in columns if column is not atoms], is_long=True)
    return _Layout(shifts, fill_down(residues), atoms.cells) if residues else None


def _make_unused_column_notes(columns: Sequence[Column], shifts: Sequence[Column]) -> tuple[Note, ...]:
    unused_columns = [
        column for column in filter_by_role(columns, "nucleus", "side_chain", "value", "other") if column not in shifts
    ]
    titles = format_list(
        column.title
        for column in sorted(unused_columns, key=columns.index)
        if column.title and column.compute_fraction(DECIMAL.search)
    )
    return (Note("unused_columns", f"columns not read as shifts: {titles}"),) if titles else ()


def _detect_wide_layout(columns: Sequence[Column]) -> _Layout | None:
    nuclei = filter_by_role(columns, "nucleus")
    if not nuclei:
        return None
    residues = identify_residues(columns, is_long=False)
    if not residues:
        if not any(column.matches_header() for column in nuclei):
            return None
        blanks = [""] * len(columns[0].cells)
        residues = RowResidues(blanks, blanks)
    backbone = [column for column in nuclei if column.has_shifts()]
    if not backbone and any(column.median_magnitude and not column.qualifier for column in nuclei):
        raise make_secondary_shifts_error()
    if len({column.atom for column in backbone}) == len(backbone):  # no nucleus twice, so all are of one list
        for column in backbone:
            column.qualifier = ""
    qualifiers = {column.qualifier for column in backbone}
    side_chains = [
        column
        for column in filter_by_role(columns, "side_chain")
        if column.qualifier in qualifiers and column.has_shifts()
    ]
    shifts = _drop_ambiguous_columns(backbone) + side_chains
    return _Layout(shifts, residues, notes=_make_unused_column_notes(columns, shifts))


def _drop_ambiguous_columns(shifts: list[Column]) -> list[Column]:
    """Drop a column that lost its Greek letter if it repeats a nucleus or its values do not match."""
    retained: list[Column] = []
    for column in shifts:
        has_lost_letter = "?" in column.title or "\ufffd" in column.title
        is_repeated = any(
            (previous.atom, previous.qualifier, previous.upper_header)
            == (column.atom, column.qualifier, column.upper_header)
            for previous in retained
        )
        if not (has_lost_letter and column.element_only and (is_repeated or not column.matches_header())):
            retained.append(column)
    return retained


def _fill_group_labels(cells: Sequence[str]) -> list[str]:
    """Return each row's chain, list or condition. Blank cells, CcpNmr's unassigned rows, get the modal one."""
    normalised_cells = {cell: "" if is_placeholder(cell) else cell.removeprefix("'") for cell in set(cells)}
    counts = Counter(normalised_cells[cell] for cell in cells if normalised_cells[cell])
    modal_label = counts.most_common(1)[0][0] if counts else ""
    return [normalised_cells[cell] or modal_label for cell in cells]


def _get_role_cells(columns: Sequence[Column], role: Role) -> list[str]:
    """Return the cells of the first non-empty column with `role`."""
    return next(
        (column.cells for column in filter_by_role(columns, role) if column.sampled_cells), [""] * len(columns[0].cells)
    )


def _find_peak_resonance(peak: Sequence[Resonance], column: Column) -> Resonance:
    """Return the resonance of `peak` whose shift `column` holds: `W43NE1-HE1` is not the backbone's."""
    expected_atom = parse_backbone_atom(column.atom)
    for resonance in peak:
        named_atom = parse_backbone_atom(resonance.atom)
        is_any_carbon = column.element_only and ranges.get_element(column.atom) == "C" and len(peak) > 2
        if named_atom and (
            named_atom == expected_atom or (is_any_carbon and ranges.get_element(resonance.atom) == "C")
        ):
            return resonance
    side_chain = [resonance for resonance in peak if is_side_chain(resonance.atom)]
    if not side_chain:
        return peak[-1]._replace(atom=column.atom)
    element = ranges.get_element(column.atom)
    if column.element_only and (
        element_matches := [resonance for resonance in side_chain if ranges.get_element(resonance.atom) == element]
    ):
        return element_matches[0]
    return make_unassigned_resonance(side_chain[0].label + side_chain[0].atom)._replace(atom=column.atom)


def _build_rows(
    layout: _Layout, column: Column, chains: list[str], lines: Sequence[int], authors: list[str]
) -> list[Row]:
    """Return a row for each cell of `column`, with its value unparsed."""
    labels, names = layout.residues.labels, layout.residues.names
    atoms = layout.atoms or [column.atom] * len(lines)
    if layout.residues.peaks:
        resonances = [_find_peak_resonance(peak, column) for peak in layout.residues.peaks]
        if layout.atoms:  # the label names the spin system; one of a side chain holds no backbone shift
            labels = [resonance.label for resonance in resonances]
        else:
            labels, names, atoms, _ = map(list, zip(*resonances, strict=True))
    if any(chain.startswith(SPIN_SYSTEM_CHAINS) for chain in set(chains)):
        labels = [
            "" if chain.startswith(SPIN_SYSTEM_CHAINS) else label for chain, label in zip(chains, labels, strict=True)
        ]
    return list(map(Row, chains, labels, names, atoms, column.cells, lines, authors, strict=False))


def _add_intensities(rows: list[Row], column: Column, layout: _Layout, columns: Sequence[Column]) -> list[Row]:
    """Return the `rows` of an H `column` with the heights and volumes that have its qualifier and its repetition."""
    if layout.atoms or parse_backbone_atom(column.atom) != Atom(H, "", 0):
        return rows
    siblings = [other for other in layout.shifts if (other.atom, other.qualifier) == (column.atom, column.qualifier)]
    columns_by_title: defaultdict[str, list[Column]] = defaultdict(list)
    for other in filter_by_role(columns, "other"):
        title = other.title.lower().replace("_", " ")
        if column.qualifier in title and get_quantity(title := title.replace(column.qualifier, "")):
            columns_by_title[title].append(other)
    cells_by_title = {
        title: matches[siblings.index(column)].cells
        for title, matches in columns_by_title.items()
        if len(matches) == len(siblings)
    }
    if not cells_by_title:
        return rows
    return [
        row._replace(intensity=select_intensity(zip(cells_by_title, cells, strict=True)))
        for row, *cells in zip(rows, *cells_by_title.values(), strict=True)
    ]


def _check_reliability_column(columns: Sequence[Column], residues: RowResidues) -> tuple[Note, ...]:
    """Return a note if a column holds MARS's reliability marks without their parentheses."""
    for column in filter_by_role(columns, "other", "counter"):
        marks = set(column.sampled_cells)
        if column.cells is not residues.names and "M" in marks and marks <= _RELIABILITIES:
            rows = zip(residues.labels, column.cells, strict=True)
            return (make_reliability_note([label for label, mark in rows if mark in ("M", "L")]),)
    return ()


def make_reliability_note(labels: Sequence[str]) -> Note:
    message = "MARS marks these assignments as of medium or low reliability, and they are used like the rest"
    return Note("reliability", f"{message}: {format_list(labels)}")


def _build_list_name(list_key: _ListKey, list_keys: Sequence[_ListKey]) -> str:
    """Return the list's name, with any condition that distinguishes it from the other `list_keys`."""
    parts = [list_key.name]
    for field, prefix in (("entry", ""), ("ph", "pH "), ("temperature", "T ")):
        if len({getattr(other, field) for other in list_keys}) > 1:
            parts.append(prefix + getattr(list_key, field))
    return " ".join(filter(None, parts))


def build_shift_lists(columns: Sequence[Column], lines: Sequence[int]) -> Iterator[ShiftList]:
    """Yield the lists in `columns`, which share residues; names may be empty. A repeated nucleus starts one."""
    layout = _detect_long_layout(columns) or _detect_wide_layout(columns)
    if not layout:
        return
    chain_cells = layout.residues.chains or _get_role_cells(columns, "chain")
    chains = [chain.rpartition(":")[2] or "A" for chain in _fill_group_labels(chain_cells)]  # CcpNmr writes MS1:A
    authors = [cell if cell and parse_residue_number(cell) else "" for cell in _get_role_cells(columns, "author")]
    roles: tuple[Role, ...] = ("list", "entry", "ph", "temperature")
    list_keys = list(zip(*(_fill_group_labels(_get_role_cells(columns, role)) for role in roles), strict=True))

    rows_by_list: defaultdict[tuple[tuple[str, ...], str, int], list[Row]] = defaultdict(list)
    repeats: Counter[tuple[str, object]] = Counter()
    titles: dict[tuple[str, int], str] = {}
    remarks: list[str] = []
    for column in layout.shifts:
        column_key = column.qualifier, parse_backbone_atom(column.atom) or column.atom
        repeats[column_key] += 1
        variant = column.qualifier, repeats[column_key]
        titles.setdefault(variant, column.qualifier or column.upper_header)
        keys = zip(list_keys, repeat(column.qualifier), repeat(repeats[column_key]))
        rows = _add_intensities(_build_rows(layout, column, chains, lines, authors), column, layout, columns)
        for key, row in zip(keys, rows, strict=False):
            if not row.value or row.value.replace(".", "", 1).isdecimal():
                rows_by_list[key].append(row)
            else:
                pairs = parse_cell(row.atom, row.value, remarks)
                rows_by_list[key] += [row._replace(atom=atom, value=value) for atom, value in pairs]

    notes = layout.residues.notes + layout.notes + _check_reliability_column(columns, layout.residues)
    if remarks:
        message = f"{len(remarks)} cells with a remark or a tentative value are taken as empty: {format_list(remarks)}"
        notes += (Note("remarks", message),)
    distinct_keys = [_ListKey(*list_key) for list_key in dict.fromkeys(list_keys)]
    for (cells, qualifier, repetition), rows in rows_by_list.items():
        list_key = _ListKey(*cells)
        ph, temperature = parse_conditions([("ph", list_key.ph), ("temperature", list_key.temperature)])
        yield ShiftList(
            rows,
            _build_list_name(list_key, distinct_keys) or (titles[qualifier, repetition] if len(titles) > 1 else ""),
            ph=ph,
            temperature=temperature,
            notes=notes,
            from_peaks=layout.residues.peaks is not None,
            has_ambiguous_numbers=layout.residues.has_ambiguous_numbers,
        )
