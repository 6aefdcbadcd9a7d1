"""XEASY peak lists whose assignments are readable without an atom list: as names, or in CARA's comments."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from shiftfold.adapters.readers.nomenclature.labels import Resonance, split_peak
from shiftfold.adapters.readers.nomenclature.names import parse_number
from shiftfold.adapters.readers.peaks.assignments import (
    MAX_DIMENSIONS,
    Peak,
    build_shift_list,
    make_short_row_error,
    parse_label,
)
from shiftfold.adapters.readers.peaks.program_rows import (
    XEASY_ASSIGNMENT_INDEX,
    XEASY_DIMENSION_COUNT,
    XEASY_VOLUME_INDEX,
    iter_xeasy_lines,
)
from shiftfold.adapters.readers.rows import ShiftList
from shiftfold.adapters.readers.tabular import grid
from shiftfold.adapters.readers.tabular.intensities import select_intensity
from shiftfold.core.data.errors import InputError

_PEAK_COUNT = re.compile(r"Number\W+of\W+peaks\W+(\d{1,9})", re.IGNORECASE)
_KEYWORD = re.compile(r"(?:LW|MAP|VC|QU|SUP|W|d|ID|eliminated)\b")  # CYANA's and Rosetta's annotations of a peak
_SPECTRUM_TYPE = re.compile(r"[A-Z?]", re.IGNORECASE)
_MIN_RESIDUE_LETTERS = 6  # distinct letters in `H.A2` that are more probably residue types than chains


@dataclass
class _PeakLines:
    line: int
    fields: list[str]  # after the peak number
    comments: list[str] = field(default_factory=list)
    is_ambiguous: bool = False  # a later line gives it another assignment


def _group_lines(text: str) -> list[_PeakLines]:
    peaks: dict[str, _PeakLines] = {}
    peak = None
    for line_number, fields, comments in iter_xeasy_lines(text):
        is_peak = len(fields) > 1 and fields[0].isdigit() and parse_number(fields[1]) is not None
        if is_peak and not all(map(str.isdigit, fields)):
            previous = peaks.get(fields[0])
            if previous and previous.fields[:2] == fields[1:3]:
                previous.is_ambiguous = True
                continue
            peak = peaks[f"{fields[0]} {line_number}" if previous else fields[0]] = _PeakLines(line_number, fields[1:])
        elif peak and len(split_peak(" ".join(fields))) > 1:
            peak.is_ambiguous = True
        if peak:
            texts = (" ".join(grid.split_fields(comment)) for comment in comments)
            peak.comments += [comment for comment in texts if comment and not _KEYWORD.match(comment)]
    return list(peaks.values())


def _has_standard_columns(fields: Sequence[str], dimension_count: int) -> bool:
    colour, spectrum_type = [*fields[dimension_count:], "", ""][:2]
    return colour.isdigit() and bool(_SPECTRUM_TYPE.fullmatch(spectrum_type)) and len(fields) >= dimension_count + 5


def _find_assignment_start(fields: Sequence[str]) -> int:
    return next((index for index, text in enumerate(fields) if parse_number(text) is None), len(fields))


def _count_dimensions(fields: Sequence[str]) -> int:
    """Infer the count from a row: by where its standard columns start, or else by the atoms in its assignment."""
    counts = (count for count in range(2, MAX_DIMENSIONS) if _has_standard_columns(fields, count))
    label = " ".join(fields[_find_assignment_start(fields) :])
    atom_count = len(split_peak(label))
    return atom_count if atom_count > 1 else next(counts, 0)


def _convert_peak(peak: _PeakLines, dimension_count: int, *, is_standard: bool) -> Peak:
    positions, others = peak.fields[:dimension_count], peak.fields[dimension_count:]
    if len(positions) < dimension_count or (is_standard and len(others) <= XEASY_VOLUME_INDEX):
        raise make_short_row_error(peak.line)
    atoms = others[XEASY_ASSIGNMENT_INDEX if is_standard else _find_assignment_start(others) :]
    if is_standard and len(atoms) % dimension_count == 1:
        atoms.pop()  # XEASY ends the row with an unused number
    has_names = any(character.isalpha() for text in atoms for character in text)
    label = " ".join(atoms) if has_names else next(iter(peak.comments), "")
    if has_names and peak.is_ambiguous:
        return Peak([Resonance("?")], positions, peak.line, label)
    # A bare number in a comment is that of a spin system or a peak.
    resonances = [Resonance("?")] if label.isdigit() else parse_label(label)
    intensity = select_intensity([("volume", others[XEASY_VOLUME_INDEX])]) if is_standard else None
    return Peak(resonances, positions, peak.line, label, intensity)


def _resolve_chain_letters(peaks: list[Peak]) -> list[Peak]:
    """The letter in `H.A2` is a chain, unless the list has so many that they must be residue types."""
    if len({resonance.chain for peak in peaks for resonance in peak.resonances}) < _MIN_RESIDUE_LETTERS:
        return peaks
    return [
        peak._replace(resonances=[item._replace(name=item.name or item.chain, chain="") for item in peak.resonances])
        for peak in peaks
    ]


def parse_xeasy(text: str) -> list[ShiftList]:
    """Return the list. Its header is optional, and so are the columns between the positions and the assignment."""
    rows = _group_lines(text)
    if (peak_count := _PEAK_COUNT.search(text)) and len(rows) < int(peak_count[1]):
        message = f"it has {len(rows)} peaks, but its header states {peak_count[1]}"
        raise InputError("truncated", f"{message}; copy it again, or correct the header if peaks were removed")
    if header := XEASY_DIMENSION_COUNT.search(text):
        dimension_count = int(header[1])
    else:
        counts = Counter(filter(None, (_count_dimensions(row.fields) for row in rows)))
        dimension_count = max(counts, key=counts.__getitem__, default=0)
    if dimension_count < 2:
        return []
    is_standard = sum(_has_standard_columns(row.fields, dimension_count) for row in rows) > len(rows) / 2
    peaks = [_convert_peak(row, dimension_count, is_standard=is_standard) for row in rows]
    if not any(peak.label for peak in peaks):
        message = "this is an XEASY peak list, whose assignments are absent or only numbers in an atom list"
        raise InputError("peak_list", f"{message}; give that list, the .prot file")
    return [build_shift_list(_resolve_chain_letters(peaks))]
