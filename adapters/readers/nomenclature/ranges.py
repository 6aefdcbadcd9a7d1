"""The shift range of each nucleus, for classifying columns of values."""

from collections.abc import Sequence
from typing import NamedTuple

from shiftfold.adapters.readers.nomenclature.atoms import normalise_atom_name, parse_backbone_atom
from shiftfold.adapters.readers.nomenclature.names import parse_number
from shiftfold.core.constants.nuclei import CA, CB, HA, NUCLEI, C, H, N

PLACEHOLDER_PPM = 999  # values of at least this magnitude are placeholders
MAX_SECONDARY_PPM = 10  # a heavy atom's value below this is a secondary shift, not an observed one


class Range(NamedTuple):
    low: float  # ppm
    high: float

    def contains_shift(self, ppm: float) -> bool:
        return self.low <= ppm <= self.high


# Nearly every value of any protein, with a margin for referencing errors.
VALUE_RANGES = {
    H: Range(5, 12),
    HA: Range(2, 7),
    N: Range(90, 140),
    CA: Range(38, 75),
    CB: Range(10, 80),
    C: Range(160, 190),
}
# The median over a chain. These do not overlap, so a median matches at most one nucleus.
MEDIAN_RANGES = {
    H: Range(7, 9.5),
    HA: Range(3.5, 5.5),
    N: Range(108, 130),
    CA: Range(50, 65),
    CB: Range(24, 44),
    C: Range(168, 182),
}
_ELEMENT_RANGES = {"H": Range(-3, 16), "C": Range(5, 220), "N": Range(25, 260)}
_PSEUDO_PROTONS = {"Q": "H", "M": "H"}
_MIN_IN_RANGE_FRACTION = 0.9  # of a column's values, to identify its nucleus


def get_element(atom: str) -> str:
    initial = normalise_atom_name(atom)[0].lstrip("0123456789")[:1]
    return _PSEUDO_PROTONS.get(initial, initial)


def is_plausible_shift(atom: str, ppm: float) -> bool:
    """Return whether `ppm` is in the range of `atom`, under any alias. True if the element is unknown."""
    backbone = parse_backbone_atom(atom)
    shift_range = VALUE_RANGES[backbone.nucleus] if backbone else _ELEMENT_RANGES.get(get_element(atom))
    return shift_range is None or shift_range.contains_shift(ppm)


def parse_shifts(cells: Sequence[str]) -> list[float]:
    """Return the numbers in `cells`, without placeholders for missing shifts."""
    return [ppm for ppm in map(parse_number, cells) if ppm and abs(ppm) < PLACEHOLDER_PPM]


def infer_nucleus(values: Sequence[float]) -> str:
    """Return the backbone nucleus whose range matches a chain's `values` unambiguously, or an empty string."""
    median = compute_median(values)
    for nucleus, median_range in MEDIAN_RANGES.items():
        if median_range.contains_shift(median):
            in_range_count = sum(map(VALUE_RANGES[nucleus].contains_shift, values))
            return NUCLEI[nucleus] if in_range_count >= _MIN_IN_RANGE_FRACTION * len(values) else ""
    return ""


def compute_median(values: Sequence[float]) -> float:
    """Return the upper median of `values`; 0 if there are none."""
    return sorted(values)[len(values) // 2] if values else 0.0
