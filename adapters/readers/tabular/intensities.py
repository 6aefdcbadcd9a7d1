"""The columns that hold a peak's height, volume and noise, identified by their headers."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from math import isfinite, nan
from typing import Literal

from shiftfold.adapters.readers.nomenclature.names import parse_number
from shiftfold.adapters.readers.rows import Intensity

Quantity = Literal["height", "volume", "height_error", "signal_to_noise"]

_HEIGHT = r"(?:data|fit|peak)?(?:height|intensity|int|amplitude|amp)"
_ERROR = r"(?:err|error|sd|sigma|uncertainty)"
_UNIT = r"(?:abs|au)?"
_QUANTITIES: dict[Quantity, re.Pattern[str]] = {
    "height": re.compile(_HEIGHT + _UNIT),
    "volume": re.compile(r"(?:peak)?(?:volume|vol|integral)" + _UNIT),
    "height_error": re.compile(rf"{_HEIGHT}{_ERROR}|{_ERROR}{_HEIGHT}|dheight|noise(?:level)?"),
    "signal_to_noise": re.compile(r"snr?|sino|signal(?:to)?noise(?:ratio)?"),
}
_GROUPED_NUMBERS = {
    ",": re.compile(r"[-+]?[1-9]\d{0,2}(?:,\d{3})+(?P<fraction>\.\d+)?"),
    ".": re.compile(r"[-+]?[1-9]\d{0,2}(?:\.\d{3})+(?P<fraction>,\d+)?"),
}
_IGNORED_TEXT = re.compile(r" [a-z]{2}$|[ ']")  # Sparky's integration method, and spaces or apostrophes in thousands


@lru_cache(maxsize=1024)
def get_quantity(title: str) -> Quantity | None:
    """Return what the column `title` measures, or None if it is not an intensity column."""
    key = re.sub(r"[\W\d_]", "", title.lower())
    return next((quantity for quantity, pattern in _QUANTITIES.items() if pattern.fullmatch(key)), None)


def select_intensity(cells: Iterable[tuple[str, str]]) -> Intensity | None:
    """Return the intensity in a row's (title, cell) pairs, or None. The first column of each quantity is used."""
    values: dict[str, str] = {}
    for title, cell in cells:
        if quantity := get_quantity(title):
            values.setdefault(quantity, cell)
    return Intensity(**values) if "height" in values or "volume" in values else None


def _detect_thousands_separator(cells: Sequence[str], decimal_mark: str) -> str:
    """`812,146` has a thousands separator if its column also has `1,071,700`, or if the shifts have decimal points."""
    for separator, pattern in _GROUPED_NUMBERS.items():
        matches = [pattern.fullmatch(cell) for cell in cells if separator in cell]
        is_unambiguous = any(match and (match["fraction"] or match[0].count(separator) > 1) for match in matches)
        if matches and all(matches) and (is_unambiguous or separator != decimal_mark):
            return separator
    return ""


def parse_intensity_column(cells: Sequence[str], decimal_mark: str) -> list[float]:
    """Return the numbers in `cells`, or NaN. `decimal_mark` is that of the file's shifts."""
    cells = [_IGNORED_TEXT.sub("", cell) for cell in cells]
    separator = _detect_thousands_separator(cells, decimal_mark)
    values = (parse_number(cell.replace(separator, "")) for cell in cells)
    return [value if value is not None and isfinite(value) else nan for value in values]
