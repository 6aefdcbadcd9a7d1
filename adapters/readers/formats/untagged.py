"""Detection of the formats without tags: resonance lists, peak lists, restraints and tables."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from shiftfold.adapters.readers.formats import per_nucleus, resonances, xplor
from shiftfold.adapters.readers.peaks import labelled, programs, tables, xeasy
from shiftfold.adapters.readers.rows import ShiftList
from shiftfold.adapters.readers.tabular import headerless, spreadsheet
from shiftfold.adapters.readers.tabular.layouts import make_reliability_note

_Reader = Callable[[str], list[ShiftList]]

_HEAD_CHARACTERS = 5000
_LOW_RELIABILITY_MARK = re.compile(r"\([ML]\)")  # MARS's medium and low reliability


_SEPARATOR = r"[ \t,;|\"]+"
_XEASY_ROW_START = rf"^[ \t\",;]*\d+(?:{_SEPARATOR}-?\d+[.,]\d+){{2,4}}{_SEPARATOR}"
_XEASY_ATOM = (
    rf"[HN]\w{{0,3}}(?:\.[A-Z]?\d+|{_SEPARATOR}\d+{_SEPARATOR}[A-Z]{{3}}|{_SEPARATOR}[A-Z]{{3}}{_SEPARATOR}\d+)"
)


def _parse_xml(text: str) -> list[ShiftList]:
    from shiftfold.adapters.readers.peaks import xml_lists  # loads expat

    return xml_lists.parse_xml(text)


# The pattern that identifies a format near the start of a file, and its reader.
_SIGNATURES: list[tuple[re.Pattern[str], _Reader]] = [
    (re.compile(signature, re.IGNORECASE | re.MULTILINE), reader)
    for signature, reader in (
        (r"\A\s*<(?:\?xml|sparky|repository)|^\s*<PeakList", _parse_xml),
        (r"^\W*VARS\b.*\b[XY]_PPM\b", programs.parse_nmrpipe),
        (r"^[ \t\",;]*(?!id\b)\w[\w-]*\.L[\s,;\"]+[\w-]+\.P\b", programs.parse_nmrview),
        (r"\bPos(?:ition)?[ _.]?F2\b|\bY_shift\b|\bposition_2\b|\w\.P\b|ppm\W?Position", tables.parse_peak_tables),
        (r"Number\W+of\W+dimensions", xeasy.parse_xeasy),
        (
            r"(?<![a-z])[w\u03c9]2(?!\d)|F2\)?\W{0,3}ppm|^(?=.*(?:assignment|annotation)).*\bF2\b",
            labelled.parse_headed_tables,
        ),
        (
            rf"{_XEASY_ROW_START}(?:\d{_SEPARATOR}[UN?]{_SEPARATOR}|.{{0,60}}\b{_XEASY_ATOM}{_SEPARATOR}{_XEASY_ATOM})",
            xeasy.parse_xeasy,
        ),
        (r"^[ \t\",;]*(?:assi|obse)\w*[\s,;\"]*\([\s,;\"(]*(?:resi|segi|name)", xplor.parse_shift_lists),
    )
]


def _add_reliability_notes(lists: list[ShiftList], text: str) -> list[ShiftList]:
    if not _LOW_RELIABILITY_MARK.search(text):
        return lists
    lines = text.split("\n")
    marked_lines = {number for number, line in enumerate(lines, 1) if _LOW_RELIABILITY_MARK.search(line)}
    annotated_lists = []
    for shift_list in lists:
        # In `12 (M)` the letter is the residue's type.
        rows = [
            row for row in shift_list.rows if row.line in marked_lines and f"({row.name})" not in lines[row.line - 1]
        ]
        notes = (make_reliability_note([row.label for row in rows]),) if rows else ()
        annotated_lists.append(replace(shift_list, notes=shift_list.notes + notes))
    return annotated_lists


def parse_untagged_lists(text: str, source: str) -> list[ShiftList]:
    """Return the lists of the first reader that finds any. More specific formats are tried first."""
    readers = [reader for signature, reader in _SIGNATURES if signature.search(text, 0, _HEAD_CHARACTERS)]
    readers += [
        partial(resonances.parse_resonance_list, layouts=resonances.PROGRAM_LAYOUTS),
        spreadsheet.parse_tables,
        labelled.parse_headerless_table,
        partial(resonances.parse_resonance_list, layouts=resonances.HEADERLESS_LAYOUTS),
        partial(per_nucleus.parse_nucleus_file, path=source),
        headerless.parse_headerless_table,
    ]
    for reader in readers:
        if lists := reader(text):
            return _add_reliability_notes(lists, text)
    return []
