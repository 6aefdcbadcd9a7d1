"""What each axis of a peak list measures, worked out from its positions and the shift list.

An NOE has two *ends*. Each is seen on a proton axis, on the axis of the bonded heavy atom, or on both.
"""

from itertools import permutations
from typing import NamedTuple

import numpy as np

from shiftfold.core.analysis.noesy import offsets
from shiftfold.core.analysis.noesy.offsets import HEAVY_UNIT_PPM, PROTON_UNIT_PPM, ErrorModel
from shiftfold.core.analysis.noesy.resonances import Resonances
from shiftfold.core.data.peaks import PeakList
from shiftfold.core.data.table import Floats, Ints

HEAVY_ELEMENTS = ("C", "N")
_PAIR_UNITS_PPM = np.array([PROTON_UNIT_PPM, HEAVY_UNIT_PPM])
_MIN_EXCESS_FRACTION, _MIN_2D_EXCESS_FRACTION = 0.3, 0.08  # of peaks that match the shift list beyond chance
_MIN_COMPLETE_FRACTION = 0.5  # of the proton groups, for a shift list to count as having side chains
_MAX_IMAGE_COUNT = 6
_MAX_ANCHOR_COUNT = 20_000  # of the matches that an offset is estimated from
_MAX_LOCAL_BOND_COUNT = 3  # between the heavy atoms of protons that nearly always have an NOE
_MIN_MODE_FRACTION, _MIN_MODE_COUNT = 0.05, 8  # of the peaks, for an offset to be taken from local NOEs


class LayoutError(Exception):
    """The list cannot be interpreted. The message says why."""


class Image(NamedTuple):
    """Where an axis shows a nucleus: position = sign · shift + offset. Aliasing gives an element several images."""

    element: str
    offset_ppm: float
    sign: int = 1


class Axis(NamedTuple):
    column: int  # of `PeakList.positions_ppm`
    images: tuple[Image, ...]
    errors: ErrorModel

    @property
    def is_proton(self) -> bool:
        return self.images[0].element == "H"

    def compute_positions(self, resonances: Resonances) -> Floats:
        """Return (image, resonance) positions; NaN for a resonance of another element or without a shift."""
        shifts = resonances.proton_ppm if self.is_proton else resonances.heavy_ppm
        elements, offsets_ppm, signs = (np.array(column)[:, None] for column in zip(*self.images, strict=True))
        return np.where(
            (elements == "H") | (elements == resonances.heavy_elements), signs * shifts + offsets_ppm, np.nan
        )


type End = tuple[Axis, ...]  # the proton's axis first
type Layout = tuple[End, End]  # an end with two axes first


def _get_bonded_shifts(resonances: Resonances, element: str) -> Floats:
    """Return (resonance, 2) shifts of the proton and its heavy atom, in units."""
    shifts = np.c_[resonances.proton_ppm, resonances.heavy_ppm][resonances.heavy_elements == element]
    return np.asarray(shifts[np.isfinite(shifts).all(axis=1)] / _PAIR_UNITS_PPM)


def _find_further_images(
    points: Floats, resonances: Resonances, first_image: Image, proton_offset: float, width_ppm: float | None
) -> tuple[list[Image], Floats]:
    """Return the images that explain the remaining `points`, and the expected points of all images, in units."""

    def project_shifts(shifts: Floats, image: Image) -> Floats:
        return np.asarray(shifts * [1, image.sign] + [proton_offset, image.offset_ppm / HEAVY_UNIT_PPM])

    shifts = {element: _get_bonded_shifts(resonances, element) for element in HEAVY_ELEMENTS}
    images, expected = [first_image], project_shifts(shifts[first_image.element], first_image)
    unseen = dict(shifts)
    while len(images) < _MAX_IMAGE_COUNT:
        element = images[-1].element
        unseen[element] = unseen[element][
            ~offsets.find_matched_points(project_shifts(unseen[element], images[-1]), points)
        ]
        remaining = points[~offsets.find_matched_points(points, expected)]
        periods = [width_ppm] if width_ppm else [item.offset_ppm - first_image.offset_ppm for item in images[1:]]
        likely_ppm = [0.0, *(first_image.offset_ppm + count * period for period in periods for count in (-2, -1, 1, 2))]
        found = []
        for trial in (Image(element, 0.0, sign) for element in HEAVY_ELEMENTS for sign in (1, -1)):
            likely = [ppm / HEAVY_UNIT_PPM for ppm in likely_ppm if trial.sign > 0]
            if result := offsets.find_image_offset(remaining, project_shifts(unseen[trial.element], trial), likely):
                found.append((result[1], trial._replace(offset_ppm=result[0] * HEAVY_UNIT_PPM)))
        if not found:
            break
        images.append(max(found, key=lambda item: item[0])[1])
        expected = np.vstack([expected, project_shifts(shifts[images[-1].element], images[-1])])
    return sorted(images, key=lambda image: (image.sign < 0, abs(image.offset_ppm))), expected


def _fit_bonded_end(peaks: PeakList, resonances: Resonances, columns: tuple[int, int]) -> tuple[float, End | None]:
    """Return how well a proton axis and a heavy axis match bonded pairs of shifts, from 0 to 1, and the end."""
    points = peaks.positions_ppm[:, columns] / _PAIR_UNITS_PPM
    max_offsets = np.array([offsets.MAX_PROTON_OFFSET_PPM, offsets.MAX_HEAVY_OFFSET_PPM]) / _PAIR_UNITS_PPM
    trials = []
    for element in HEAVY_ELEMENTS:
        if len(shifts := _get_bonded_shifts(resonances, element)):
            offset = offsets.find_offset(points, shifts, max_offsets)
            is_small = np.abs(offset).max() < 2  # it wins a tie, as in a list of a few peaks
            trials.append((offsets.compute_excess_fraction(points - offset, shifts) + 0.1 * is_small, element, offset))
    if not trials:
        return 0.0, None
    _, element, offset = max(trials, key=lambda trial: trial[0])
    first_image = Image(element, float(offset[1] * HEAVY_UNIT_PPM))
    width_ppm = peaks.axes[columns[1]].spectral_width_ppm
    images, expected = _find_further_images(points, resonances, first_image, offset[0], width_ppm)
    proton_errors, heavy_errors = (offsets.compute_nearest_errors(points, expected) * _PAIR_UNITS_PPM).T
    proton_image = Image("H", float(offset[0] * PROTON_UNIT_PPM))
    return offsets.compute_excess_fraction(points, expected), (
        Axis(columns[0], (proton_image,), offsets.fit_error_model(proton_errors, PROTON_UNIT_PPM)),
        Axis(columns[1], tuple(images), offsets.fit_error_model(heavy_errors, HEAVY_UNIT_PPM)),
    )


def _find_local_pairs(resonances: Resonances) -> tuple[Ints, Ints]:
    is_assigned = np.isfinite(resonances.proton_ppm)
    first, second = np.nonzero((resonances.bond_counts <= _MAX_LOCAL_BOND_COUNT) & is_assigned & is_assigned[:, None])
    return first, second


def match_end(peaks: PeakList, resonances: Resonances, end: End) -> tuple[Ints, Ints, Floats]:
    """Return the peak, the resonance and the (match, axis) errors of each match within the tolerances, by peak."""
    grids = np.meshgrid(*(range(len(axis.images)) for axis in end), range(len(resonances)), indexing="ij")
    *image_indices, indices = (grid.ravel() for grid in grids)
    expected = np.column_stack(
        [axis.compute_positions(resonances)[images, indices] for axis, images in zip(end, image_indices, strict=True)]
    )
    is_known = np.isfinite(expected).all(axis=1)
    expected, points = expected[is_known], peaks.positions_ppm[:, [axis.column for axis in end]]
    tolerances = np.array([axis.errors.tolerance_ppm for axis in end])
    peak_indices, rows = offsets.find_pairs(points / tolerances, expected / tolerances)
    return peak_indices, indices[is_known][rows], points[peak_indices] - expected[rows]


def _fit_single_axis(
    peaks: PeakList, resonances: Resonances, column: int, element: str, other: End
) -> tuple[int, Axis]:
    """Return the number of diagonal and local NOEs that the axis explains as `element`, and the axis."""
    unit_ppm = PROTON_UNIT_PPM if element == "H" else HEAVY_UNIT_PPM
    max_offset_ppm = offsets.MAX_PROTON_OFFSET_PPM if element == "H" else offsets.MAX_HEAVY_OFFSET_PPM
    axis = Axis(column, (Image(element, 0.0),), offsets.fit_error_model(np.empty(0), unit_ppm))
    peak_indices, anchors, _ = match_end(peaks, resonances, other)
    stride = len(anchors) // _MAX_ANCHOR_COUNT + 1
    is_sampled = peak_indices % stride == 0
    peak_indices, anchors = peak_indices[is_sampled], anchors[is_sampled]
    rows, partners = np.nonzero((resonances.bond_counts <= _MAX_LOCAL_BOND_COUNT)[anchors])
    errors = peaks.positions_ppm[peak_indices[rows], column] - axis.compute_positions(resonances)[0, partners]
    is_near = np.abs(errors) < max_offset_ppm
    if not is_near.any():
        return 0, axis
    offset_ppm = float(offsets.find_mode(errors[is_near, None] / unit_ppm)[0] * unit_ppm)
    errors, error_peaks = errors[is_near] - offset_ppm, peak_indices[rows[is_near]]
    counts = [len(np.unique(error_peaks[np.abs(errors / unit_ppm - step) < 0.5])) for step in (0, -3, -2, 2, 3)]
    if counts[0] < max(_MIN_MODE_FRACTION * len(peaks) / stride, _MIN_MODE_COUNT, 2 * max(counts[1:])):
        return 0, axis
    images = [Image(element, offset_ppm)]
    if width_ppm := peaks.axes[column].spectral_width_ppm:
        shifts, positions = axis.compute_positions(resonances)[0] + offset_ppm, peaks.positions_ppm[:, column]
        if np.ptp(positions) <= width_ppm < np.nanmax(shifts) - np.nanmin(shifts):
            for step_ppm in (-width_ppm, width_ppm):
                if ((positions.min() <= shifts + step_ppm) & (shifts + step_ppm <= positions.max())).any():
                    images.append(Image(element, offset_ppm + step_ppm))
    order = np.argsort(np.abs(errors), kind="stable")
    nearest_errors = errors[order][np.unique(error_peaks[order], return_index=True)[1]]
    return counts[0], Axis(column, tuple(images), offsets.fit_error_model(nearest_errors, unit_ppm))


def _fit_proton_plane(peaks: PeakList, resonances: Resonances) -> Layout | None:
    first, second = _find_local_pairs(resonances)
    expected = resonances.proton_ppm[np.c_[first, second][first != second]] / PROTON_UNIT_PPM
    points = peaks.positions_ppm / PROTON_UNIT_PPM
    if not len(expected):
        return None
    offset = offsets.find_offset(points, expected, np.full(2, offsets.MAX_PROTON_OFFSET_PPM / PROTON_UNIT_PPM))
    if offsets.compute_excess_fraction(points - offset, expected) < _MIN_2D_EXCESS_FRACTION:
        return None
    errors = offsets.compute_nearest_errors(points - offset, expected)
    is_matched = np.abs(errors[:, ::-1]) < 1  # on the other axis
    first_axis, second_axis = (
        Axis(
            column,
            (Image("H", float(offset[column] * PROTON_UNIT_PPM)),),
            offsets.fit_error_model(errors[is_matched[:, column], column] * PROTON_UNIT_PPM, PROTON_UNIT_PPM),
        )
        for column in range(2)
    )
    return (first_axis,), (second_axis,)


def _fit_edited_spectrum(
    peaks: PeakList, resonances: Resonances, protons: list[int], heavy: list[int]
) -> Layout | None:
    ends = {(proton, atom): _fit_bonded_end(peaks, resonances, (proton, atom)) for proton in protons for atom in heavy}
    if len(peaks.axes) == 4:
        pairings = [[ends[columns] for columns in zip(protons, order, strict=True)] for order in permutations(heavy)]
        (first_fit, first), (second_fit, second) = max(pairings, key=lambda pairing: sum(fit for fit, _ in pairing))
        return (first, second) if first and second and min(first_fit, second_fit) >= _MIN_EXCESS_FRACTION else None
    columns = max(ends, key=lambda columns: ends[columns][0])
    fit, end = ends[columns]
    if not end or fit < _MIN_EXCESS_FRACTION:
        return None
    (column,) = {*protons, *heavy}.difference(columns)
    is_nitrogen_range = np.median(peaks.positions_ppm[:, column]) > 100
    elements = ("H",) if column in protons else HEAVY_ELEMENTS[::-1] if is_nitrogen_range else HEAVY_ELEMENTS
    axes = [_fit_single_axis(peaks, resonances, column, element, end) for element in elements]
    return end, (max(axes, key=lambda item: item[0])[1],)


def determine_layout(peaks: PeakList, resonances: Resonances) -> Layout:
    """Raise `LayoutError` if the list is not a NOESY spectrum of these resonances."""
    is_proton = peaks.is_proton_axis
    protons, heavy = np.flatnonzero(is_proton).tolist(), np.flatnonzero(~is_proton).tolist()
    if (len(protons), len(heavy)) not in ((2, 0), (2, 1), (1, 2), (2, 2)):
        found = f"{len(protons)} of its {len(peaks.axes)} axes have proton shifts in ppm"
        raise LayoutError(f"{found}, and a NOESY list has the axes H-H, H-H-X, H-X-X or H-X-H-X")
    layout = _fit_edited_spectrum(peaks, resonances, protons, heavy) if heavy else _fit_proton_plane(peaks, resonances)
    if layout is None:
        hint = "check that both are of the same sample"
        if (assigned_fraction := np.isfinite(resonances.proton_ppm).mean()) < _MIN_COMPLETE_FRACTION:
            hint = (
                f"only {assigned_fraction:.0%} of the protons have a shift, so add the side chains' shifts, or {hint}"
            )
        raise LayoutError(f"too few of its peaks match the shift list at any offset; {hint}")
    return layout


def _describe_axis(axis: Axis) -> str:
    decimals = 3 if axis.is_proton else 2
    parts: list[str] = []
    for element in dict.fromkeys(image.element for image in axis.images):
        first, *others = (image for image in axis.images if image.element == element)
        details = [f"offset {round(first.offset_ppm, decimals) + 0.0:+.{decimals}f} ppm"] if first.sign > 0 else []
        details += [f"aliased by {item.offset_ppm - first.offset_ppm:+.1f} ppm" for item in others if item.sign > 0]
        details += [f"mirrored at {item.offset_ppm / 2:.1f} ppm" for item in (first, *others) if item.sign < 0]
        parts.append(f"{element} ({', '.join(details)})")
    return f"axis {axis.column + 1} is {' and '.join(parts)}, tolerance {axis.errors.tolerance_ppm:.{decimals}f} ppm"


def describe_layout(layout: Layout) -> str:
    descriptions = {axis.column: _describe_axis(axis) for end in layout for axis in end}
    for proton_axis, *heavy_axes in layout:
        for axis in heavy_axes:
            descriptions[axis.column] += f", bonded to axis {proton_axis.column + 1}"
    return "; ".join(descriptions[column] for column in sorted(descriptions))
