"""What every peak list format is parsed into: rows still in the file's own words."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from shiftfold.adapters.readers.nomenclature.labels import Resonance
from shiftfold.adapters.readers.nomenclature.names import parse_number
from shiftfold.core.data.errors import InputError
from shiftfold.core.data.peaks import MAX_PEAK_COUNT, PeakAxis

type RawAssignment = Sequence[Resonance | int | None]  # for each axis: a label, an XEASY atom number, or nothing


class RawPeak(NamedTuple):
    """An empty field is one that the file does not give."""

    line: int
    peak_id: str
    positions: Sequence[str]
    volume: str
    height: str
    assignments: list[RawAssignment]


@dataclass
class RawList:
    name: str = ""  # by default, the file's
    axes: Sequence[PeakAxis] = ()  # empty if the file declares nothing of them
    peaks: list[RawPeak] = field(default_factory=list)

    def add_peak(self, peak: RawPeak) -> None:
        check_peak_count(len(self.peaks) + 1)
        self.peaks.append(peak)


def check_peak_count(peak_count: int) -> None:
    if peak_count > MAX_PEAK_COUNT:
        raise InputError("too_large", f"there are over {MAX_PEAK_COUNT:,} peaks; pick peaks at a higher threshold")


def parse_axis(width_text: str, frequency_text: str, is_width_in_hz: bool) -> PeakAxis:
    width, frequency = (
        value if value and 0 < value < 1e7 else None for value in map(parse_number, (width_text, frequency_text))
    )
    if is_width_in_hz:
        width = width / frequency if width and frequency else None
    return PeakAxis(width, frequency)


def combine_axis_labels(labels_by_axis: Sequence[Sequence[Resonance]]) -> list[RawAssignment]:
    """Return the alternatives of a format that lists each axis's labels separately.

    Axes with the same number of labels are read in parallel, and a single label applies to all alternatives.
    """
    count = max(map(len, labels_by_axis))
    return [
        [
            labels[index] if len(labels) == count else labels[0] if len(labels) == 1 else None
            for labels in labels_by_axis
        ]
        for index in range(count)
    ]
