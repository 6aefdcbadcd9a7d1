"""`PeakList`: the peaks of one NOESY spectrum, as a file gives them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np

from shiftfold.core.data.restraints import AtomReference
from shiftfold.core.data.table import Bools, Floats, Note

MIN_AXIS_COUNT, MAX_AXIS_COUNT = 2, 4
MAX_PROTON_PPM = 12.5  # of the 90th percentile of an axis
MAX_PEAK_COUNT = 100_000  # in all lists of one calculation

type IntensityType = Literal["volume", "height"]
type PeakAssignment = tuple[AtomReference | None, ...]  # an atom for each axis; None where the axis is unassigned


class PeakAxis(NamedTuple):
    """What a file declares of an axis. The analysis tests it against the positions."""

    spectral_width_ppm: float | None = None
    frequency_mhz: float | None = None


@dataclass(frozen=True, eq=False)
class PeakList:
    name: str
    axes: tuple[PeakAxis, ...]
    peak_ids: tuple[int, ...]  # unique
    positions_ppm: Floats  # (peak, axis)
    intensities: Floats  # (peak,): volumes or heights, with their signs; NaN if absent
    assignments: Mapping[int, tuple[PeakAssignment, ...]] = field(default_factory=dict)  # alternatives, by peak index
    source: str = ""
    notes: tuple[Note, ...] = ()
    intensity_type: IntensityType = "volume"

    def __post_init__(self) -> None:
        shape = len(self.peak_ids), len(self.axes)
        if self.positions_ppm.shape != shape or self.intensities.shape != shape[:1]:
            shapes = f"positions_ppm has shape {self.positions_ppm.shape} and intensities {self.intensities.shape}"
            raise ValueError(f"{shapes}, for {shape[0]} peaks and {shape[1]} axes")

    def __len__(self) -> int:
        return len(self.peak_ids)

    @property
    def is_proton_axis(self) -> Bools:
        """(axis,): whether its positions are in the range of proton shifts."""
        return np.asarray(np.percentile(self.positions_ppm, 90, axis=0) < MAX_PROTON_PPM)

    def __repr__(self) -> str:
        return f"<PeakList {self.name}: {len(self)} peaks, {len(self.axes)}D>"
