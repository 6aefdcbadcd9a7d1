"""From a `RawList` to a `PeakList`: numbers are checked, and labels are matched to the chain."""

import math
import re
from collections.abc import Mapping, Sequence
from itertools import product

import numpy as np

from shiftfold.adapters.readers.noesy.rows import RawList, RawPeak
from shiftfold.adapters.readers.nomenclature.labels import Resonance
from shiftfold.adapters.readers.nomenclature.names import is_placeholder, parse_number
from shiftfold.adapters.readers.restraints.atom_names import (
    are_types_compatible,
    normalize_atom_name,
    normalize_residue_name,
)
from shiftfold.adapters.text_formatting import format_list
from shiftfold.core.data.errors import InputError
from shiftfold.core.data.peaks import MAX_AXIS_COUNT, MIN_AXIS_COUNT, IntensityType, PeakAssignment, PeakAxis, PeakList
from shiftfold.core.data.restraints import AtomReference, RestraintChain
from shiftfold.core.data.table import Floats, Note, ShiftTable

_POSITION_RANGE_PPM = (-100.0, 300.0)  # programs write 999 for a position that is unknown
_MIN_VOLUME_FRACTION = 0.8  # of the peaks with a height, for the volumes to be used
_RESIDUE_NUMBER = re.compile(r"-?\d")  # other labels name unassigned spin systems
_MAX_ID_LENGTH = 9
_MAX_ALTERNATIVE_COUNT = 200  # of one peak


def _parse_value(text: str, quantity: str, line: int) -> float:
    value = parse_number(text)
    if value is None and text and not is_placeholder(text):
        raise InputError(
            "bad_value", f"the {quantity} {text[:30]!r} is not a number; correct or remove this peak", line=line
        )
    return value if value is not None and math.isfinite(value) else math.nan


def _select_intensities(peaks: Sequence[RawPeak]) -> tuple[Floats, IntensityType]:
    volumes = np.array([_parse_value(peak.volume, "volume", peak.line) for peak in peaks])
    heights = np.array([_parse_value(peak.height, "height", peak.line) for peak in peaks])
    volume_count, height_count = (np.count_nonzero(np.nan_to_num(values)) for values in (volumes, heights))
    return (volumes, "volume") if volume_count >= _MIN_VOLUME_FRACTION * height_count else (heights, "height")


def _select_peak_ids(peaks: Sequence[RawPeak]) -> tuple[int, ...]:
    """Return the file's numbers if all are distinct integers, and otherwise count from 1."""
    ids = tuple(int(peak.peak_id) for peak in peaks if peak.peak_id.isdecimal() and len(peak.peak_id) <= _MAX_ID_LENGTH)
    return ids if len(set(ids)) == len(peaks) else tuple(range(1, len(peaks) + 1))


class _LabelResolver:
    """Labels have the chain's residue ids or, if their residue types say so, count from its first residue."""

    def __init__(self, table: ShiftTable, labels: set[Resonance]) -> None:
        self._chain = RestraintChain.from_table(table)
        by_id = {residue_id: index for index, residue_id in enumerate(table.residue_ids)}
        by_position = {str(index + 1): index for index in range(len(table))}
        named = [label for label in labels if label.name]
        self._indices = max(
            by_id, by_position, key=lambda indices: sum(self._has_type(indices, item) for item in named)
        )
        self.atoms = {label: self._resolve_label(label) for label in labels}

    def _has_type(self, indices: Mapping[str, int], label: Resonance) -> bool:
        if label.label not in indices:
            return False
        name = self._chain.residue_names[indices[label.label]]
        return not label.name or are_types_compatible(normalize_residue_name(label.name), name)

    def _resolve_label(self, label: Resonance) -> tuple[AtomReference, ...]:
        if not self._has_type(self._indices, label):
            return ()
        index = self._indices[label.label]
        residue = label.chain or self._chain.name, self._chain.residue_ids[index], self._chain.residue_names[index]
        return tuple(AtomReference(*residue, name) for name in normalize_atom_name(residue[2], label.atom, "nef"))


def _resolve_assignments(
    peaks: Sequence[RawPeak], table: ShiftTable, atom_numbers: Mapping[int, Resonance]
) -> tuple[dict[int, tuple[PeakAssignment, ...]], list[str]]:
    """Return the assignments by peak index, and a sentence on each kind of label that is not used."""
    rows = [
        (index, [atom_numbers.get(item, item) if isinstance(item, int) else item for item in assignment])
        for index, peak in enumerate(peaks)
        for assignment in peak.assignments[:_MAX_ALTERNATIVE_COUNT]
        if len(assignment) == len(peak.positions)
    ]
    items = {item for _, assignment in rows for item in assignment}
    labels = {item for item in items if isinstance(item, Resonance) and item.atom and _RESIDUE_NUMBER.match(item.label)}
    atoms = _LabelResolver(table, labels).atoms
    assignments: dict[int, dict[PeakAssignment, None]] = {}
    for index, assignment in rows:
        options = [(isinstance(item, Resonance) and atoms.get(item)) or (None,) for item in assignment]
        for alternative in filter(any, product(*options)):
            assignments.setdefault(index, {})[alternative] = None
    messages = []
    if unknown := sorted(f"{label.name}{label.label} {label.atom}" for label in labels if not atoms[label]):
        messages.append(f"assignments to atoms that chain {table.chain} lacks are not used: {format_list(unknown)}")
    if any(isinstance(item, int) for item in items):
        messages.append(
            "assignments by atom number are not used where no .prot file has the number; give that file too"
        )
    return {index: tuple(alternatives) for index, alternatives in assignments.items()}, messages


def assemble_peak_list(
    raw: RawList, name: str, source: str, table: ShiftTable, atom_numbers: Mapping[int, Resonance]
) -> PeakList:
    """`raw` must have a peak, and the same number of positions in each."""
    axis_count = len(raw.peaks[0].positions)
    if not MIN_AXIS_COUNT <= axis_count <= MAX_AXIS_COUNT:
        message = f"peak list {name} has {axis_count} axes in ppm; give lists with {MIN_AXIS_COUNT} to {MAX_AXIS_COUNT}"
        raise InputError("bad_peak_list", message, line=raw.peaks[0].line)
    positions = np.array([[_parse_value(text, "position", peak.line) for text in peak.positions] for peak in raw.peaks])
    is_valid = ((_POSITION_RANGE_PPM[0] < positions) & (positions < _POSITION_RANGE_PPM[1])).all(axis=1)
    if not is_valid.mean() > 0.5:
        message = f"most positions of peak list {name} are not shifts; export the positions in ppm"
        raise InputError("bad_peak_list", message, line=raw.peaks[int(is_valid.argmin())].line)
    peaks = [peak for peak, is_kept in zip(raw.peaks, is_valid, strict=True) if is_kept]
    assignments, messages = _resolve_assignments(peaks, table, atom_numbers)
    notes = [Note("peak_assignments_ignored", f"peak list {name}: {message}") for message in messages]
    if not is_valid.all():
        lines = format_list(str(raw.peaks[index].line) for index in np.flatnonzero(~is_valid))
        notes.append(Note("peak_position", f"peak list {name}: peaks without a position are left out, at line {lines}"))
    intensities, intensity_type = _select_intensities(peaks)
    if not np.nan_to_num(intensities).any():
        notes.append(
            Note("peak_intensity", f"peak list {name} has no volumes or heights, so all its peaks count as weak")
        )
    axes = tuple(raw.axes) if len(raw.axes) == axis_count else (PeakAxis(),) * axis_count
    return PeakList(
        name,
        axes,
        _select_peak_ids(peaks),
        positions[is_valid],
        intensities,
        assignments,
        source,
        tuple(notes),
        intensity_type,
    )
