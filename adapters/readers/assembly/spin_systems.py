"""Grouping of rows by residue. Unused rows are recorded in `SkippedValueCounts`."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import lru_cache

from shiftfold.adapters.readers.assembly.skipped_values import SkippedValueCounts
from shiftfold.adapters.readers.nomenclature.atoms import Atom, parse_backbone_atom
from shiftfold.adapters.readers.nomenclature.names import (
    NUCLEOTIDES,
    SOLVENTS,
    expand_letters,
    get_component_name,
    is_placeholder,
    parse_number,
    parse_residue_number,
)
from shiftfold.adapters.readers.nomenclature.ranges import PLACEHOLDER_PPM
from shiftfold.adapters.readers.rows import Row
from shiftfold.core.data.errors import InputError

_OFFSET_LABEL = re.compile(r"(-?\d+[A-Za-z]?)([-+]\d)")
_NUCLEOTIDE_ATOM = re.compile(r"[HCN][1-9]['\"*]|[HCN][4-9]|P$")
_UNASSIGNED_ATOM = re.compile(r"[?@\[]|^\W*$")
_NO_NAME = re.compile(r"\W*|none|nan|null|#?n/?a", re.IGNORECASE)
_PLACEHOLDER_DIGITS = re.compile(r"[-+]?(9{3,}|10{3,}\b)")


@dataclass
class SpinSystem:
    """The rows that share a label and a residue name."""

    label: str
    name: str
    author: str
    line: int | None
    step: int = 0  # -1 where the label, as `28-1`, means the preceding residue
    shifts: list[tuple[Atom, float]] = field(default_factory=list)
    side_chain_shifts: list[tuple[Row, float]] = field(default_factory=list)  # of atoms that are not the backbone's
    intensity_rows: list[Row] = field(default_factory=list)  # the H rows of its H/N peaks that have an intensity

    @property
    def shift_count(self) -> int:
        return len(self.shifts) + len(self.side_chain_shifts)


def _count_missing_value(row: Row, skipped_values: SkippedValueCounts) -> None:
    """Record a value that is not a shift. Text in place of a backbone shift raises `bad_value`."""
    ppm = parse_number(row.value)
    if ppm == 0 or is_placeholder(row.value) or (ppm and _PLACEHOLDER_DIGITS.match(row.value)):
        skipped_values.record_values("placeholder")
    elif ppm is None and parse_backbone_atom(row.atom):
        message = f"{row.value[:40]!r} is not a shift; give a number in ppm, or '.' if the atom is unassigned"
        raise InputError("bad_value", message, line=row.line)
    else:
        skipped_values.record_values("not_a_shift", location=f"{row.label} {row.atom} {row.value}", line=row.line)


def _is_nucleotide(name: str, rows: list[Row]) -> bool:
    if name in ("A", "C", "G", "T"):
        return not any(parse_backbone_atom(row.atom) for row in rows) and any(
            _NUCLEOTIDE_ATOM.match(row.atom) for row in rows
        )
    return NUCLEOTIDES.fullmatch(name) is not None


@lru_cache(maxsize=4096)
def _parse_residue_label(raw_text: str) -> tuple[str, int]:
    """Return the normalised label, empty if it is no residue number, and its offset: `28-1` gives 28, -1."""
    step = 0
    if offset := _OFFSET_LABEL.fullmatch(raw_text):
        raw_text, step = offset[1], int(offset[2])
    number = parse_residue_number(raw_text)
    return f"{number[0]}{number[1]}" if number else "", step


@lru_cache(maxsize=4096)
def _parse_residue_name(raw_text: str) -> str:
    return "" if _NO_NAME.fullmatch(raw_text) else get_component_name(raw_text)


def _add_rows(system: SpinSystem, rows: list[Row], skipped_values: SkippedValueCounts) -> None:
    for row in rows:
        ppm, atom = parse_number(row.value), parse_backbone_atom(row.atom)
        if not ppm or abs(ppm) >= PLACEHOLDER_PPM:
            _count_missing_value(row, skipped_values)
        elif atom:
            system.shifts.append((atom._replace(step=system.step) if system.step else atom, ppm))
            if row.intensity and not system.step:
                system.intensity_rows.append(row)
        elif _UNASSIGNED_ATOM.search(row.atom):
            skipped_values.record_values("unassigned", location=f"{row.label} {row.atom}", line=row.line)
        else:
            system.side_chain_shifts.append((row, ppm))


def group_spin_systems(
    rows: Iterable[Row], declared_labels: frozenset[str], skipped_values: SkippedValueCounts
) -> list[SpinSystem]:
    """Return one chain's assigned spin systems. `declared_labels` are accepted without parsing."""
    groups: defaultdict[tuple[str, str], list[Row]] = defaultdict(list)
    for row in rows:
        groups[row.label, row.name].append(row)
    names = expand_letters([name for _, name in groups])
    systems = []
    for ((raw_text, _), group), expanded_name in zip(groups.items(), names, strict=True):
        label, step = (raw_text, 0) if raw_text in declared_labels else _parse_residue_label(raw_text)
        name, line = "" if step else _parse_residue_name(expanded_name), group[0].line
        if name in SOLVENTS or raw_text.upper() in SOLVENTS:
            skipped_values.record_values("solvent", len(group), name or raw_text, line)
        elif not label or "?" in name:
            skipped_values.record_values("unassigned", len(group), raw_text, line)
        elif _is_nucleotide(name, group):
            skipped_values.record_values("nucleotide", len(group), name, line)
        else:
            system = SpinSystem(label, name, "" if step else group[0].author, line, step)
            _add_rows(system, group, skipped_values)
            systems.append(system)
    return systems
