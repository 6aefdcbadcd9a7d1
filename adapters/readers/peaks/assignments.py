"""Conversion of peaks to rows, for all peak-list formats."""

from collections.abc import Iterable, Sequence
from itertools import permutations
from typing import NamedTuple

from shiftfold.adapters.readers.nomenclature.atoms import Atom, parse_backbone_atom
from shiftfold.adapters.readers.nomenclature.labels import (
    AMIDE_NAMES,
    Resonance,
    find_side_chain_letters,
    find_tentative_labels,
    is_side_chain_label,
    mark_side_chain_atoms,
    split_peak,
)
from shiftfold.adapters.readers.nomenclature.names import parse_number
from shiftfold.adapters.readers.nomenclature.ranges import is_plausible_shift
from shiftfold.adapters.readers.rows import SPIN_SYSTEM_CHAINS, Intensity, Row, ShiftList
from shiftfold.adapters.text_formatting import format_list
from shiftfold.core.constants.nuclei import H, N
from shiftfold.core.data.errors import InputError
from shiftfold.core.data.table import Note

MAX_DIMENSIONS = 5


class Peak(NamedTuple):
    resonances: Sequence[Resonance]  # one for each position, or fewer that name the residue's amide
    positions: Sequence[str]  # ppm
    line: int
    label: str = ""  # the unparsed assignment
    intensity: Intensity | None = None


def _is_assigned(resonance: Resonance) -> bool:
    has_number = resonance.label.lstrip("-")[:1].isdigit() and not resonance.label.endswith("?")
    return has_number and not resonance.chain.startswith(SPIN_SYSTEM_CHAINS)


def parse_label(label: str) -> list[Resonance]:
    """Return the resonances of a label that may have spaces, or a peak number before it: `2 GLN`, `7 Q2 N-H`."""
    resonances = split_peak(label)
    if " " not in label or (len(resonances) > 1 and any(map(_is_assigned, resonances))):
        return resonances
    first_word, _, remainder = label.partition(" ")
    if first_word.isdigit() and any(map(str.isdigit, remainder)):
        return split_peak(remainder.replace(" ", ""))
    return resonances if "/" in first_word else split_peak(label.replace(" ", ""))


def _expand_amide_label(resonances: Sequence[Resonance], shifts: Sequence[float]) -> list[Resonance]:
    """Return a resonance for each dimension, for a label with fewer atoms, such as `A12` or `A12-HN`."""
    unassigned = Resonance("?")
    residue = resonances[0]
    if any(resonance.label != residue.label or resonance.atom.upper() not in AMIDE_NAMES for resonance in resonances):
        return [unassigned] * len(shifts)
    expanded = [unassigned] * len(shifts)
    for atom in ("H", "N"):
        dimensions = [index for index, ppm in enumerate(shifts) if is_plausible_shift(atom, ppm)]
        if len(dimensions) == 1:
            expanded[dimensions[0]] = residue._replace(atom=atom)
    is_complete = len(shifts) - expanded.count(unassigned) == len(("H", "N"))
    return expanded if is_complete else [unassigned] * len(shifts)


def _order_resonances(resonances: Sequence[Resonance], shifts: Sequence[float]) -> Sequence[Resonance]:
    """Return `resonances`, or their only permutation that matches `shifts` if the file's order does not."""

    def matches_shifts(order: Sequence[Resonance]) -> bool:
        return all(is_plausible_shift(resonance.atom, ppm) for resonance, ppm in zip(order, shifts, strict=True))

    if matches_shifts(resonances):
        return resonances
    orders = set(filter(matches_shifts, permutations(resonances)))
    return orders.pop() if len(orders) == 1 else resonances


def _resolve_amide_atoms(resonances: Sequence[Resonance], shifts: Sequence[float]) -> list[Resonance]:
    """Replace the atom name `NH`, or an empty one, by H or N according to the shift."""
    resolved = []
    for resonance, ppm in zip(resonances, shifts, strict=True):
        if resonance.atom.upper() in ("", "NH") and (is_plausible_shift("H", ppm) or is_plausible_shift("N", ppm)):
            resonance = resonance._replace(atom="H" if is_plausible_shift("H", ppm) else "N")
        resolved.append(resonance)
    return resolved


def _attach_intensity(rows: list[Row], intensity: Intensity | None) -> list[Row]:
    """Put `intensity` on the H row, if `rows` are the H and the N of one residue."""
    atoms = [parse_backbone_atom(row.atom) for row in rows]
    proton, nitrogen = Atom(H, "", 0), Atom(N, "", 0)
    if intensity and atoms in ([proton, nitrogen], [nitrogen, proton]) and rows[0].label == rows[1].label:
        index = atoms.index(proton)
        rows[index] = rows[index]._replace(intensity=intensity)
    return rows


def _convert_peak(peak: Peak) -> list[Row]:
    """Return a row for each dimension; none if no dimension is assigned."""
    shifts = [parse_number(position) or 0.0 for position in peak.positions]
    if not any(map(_is_assigned, peak.resonances)) or len(shifts) > MAX_DIMENSIONS:
        return []
    first = peak.resonances[0]
    resonances: Sequence[Resonance]
    if len(peak.resonances) == 1 and is_side_chain_label(first.label, first.name):
        resonances = [first] * len(shifts)
    elif len(peak.resonances) == len(shifts):
        resonances = mark_side_chain_atoms(_order_resonances(_resolve_amide_atoms(peak.resonances, shifts), shifts))
    else:
        resonances = _expand_amide_label(peak.resonances, shifts)
    assigned = list(filter(_is_assigned, resonances))
    if not assigned:
        return []
    rows = []
    for resonance, position in zip(resonances, peak.positions, strict=True):
        label, name, atom, chain = resonance if _is_assigned(resonance) else Resonance("?", chain=assigned[0].chain)
        rows.append(Row(chain or "A", label, name, atom, position, peak.line))
    return _attach_intensity(rows, peak.intensity)


def make_short_row_error(line: int) -> InputError:
    message = "this peak lacks a position or another field; put '-' for a missing value, or remove the peak"
    return InputError("bad_row", f"{message}, or copy the file again if it is truncated", line=line)


def make_unassigned_error(peak_count: int | None = None) -> InputError:
    peaks = "peaks" if peak_count is None else f"{peak_count} peaks"
    message = f"this is a peak list, and none of its {peaks} is assigned to a residue"
    return InputError("peak_list", f"{message}; save it with the peaks' assignments, such as A12N-H")


def _make_unassigned_note(unassigned: Sequence[Peak], peak_count: int, labels: Iterable[tuple[str, str]]) -> Note:
    message = f"{len(unassigned)} of {peak_count} peaks left out as unassigned or ambiguous"
    message += f", as on line {unassigned[0].line}"
    if numbers := sorted({int(label) for _, label in labels}):
        message += f"; their labels name residues {format_list(map(str, numbers))}"
    return Note("unassigned", message)


def build_shift_list(peaks: Iterable[Peak], name: str = "default") -> ShiftList:
    """Return the rows of the assigned peaks, with a note that counts the others."""
    peaks = list(peaks)
    side_chains = find_side_chain_letters([peak.label for peak in peaks])
    rows: list[Row] = []
    unassigned = []
    has_only_numbers = True  # every label is a bare number, which may be a peak number
    for peak in peaks:
        if peak.label in side_chains:
            peak = peak._replace(resonances=[side_chains[peak.label]])
        if peak_rows := _convert_peak(peak):
            rows += peak_rows
            has_only_numbers &= not any(resonance.name or resonance.atom for resonance in peak.resonances)
        else:
            unassigned.append(peak)
    if not rows:
        raise make_unassigned_error(len(peaks))
    tentative_labels = frozenset(label for peak in unassigned for label in find_tentative_labels(peak.label))
    return ShiftList(
        rows,
        name,
        notes=(_make_unassigned_note(unassigned, len(peaks), tentative_labels),) if unassigned else (),
        from_peaks=True,
        has_ambiguous_numbers=has_only_numbers,
        tentative_labels=tentative_labels,
    )
