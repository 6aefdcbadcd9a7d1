"""Plausibility checks on an assembled chain. Each rejects input that could only be used by guessing."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from shiftfold.adapters.readers.assembly.skipped_values import SkippedValueCounts
from shiftfold.adapters.readers.nomenclature import ranges
from shiftfold.adapters.readers.rows import Row
from shiftfold.adapters.text_formatting import format_list
from shiftfold.core.constants.nuclei import CA, CB, HA, NUCLEI, C, H, N
from shiftfold.core.data.errors import InputError
from shiftfold.core.data.table import Floats, ShiftTable

_MIN_VALUES = 5  # of one nucleus, to test their distribution
_MIN_CONFLICTS = 10
_MIN_SORTED = 10  # values in order: by chance, once in two million chains
_MIN_GLYCINES = 4
_GLYCINE_N_MARGIN_PPM = 2  # glycine's N lies about 10 ppm below the other residues'
_UNKNOWN_FRACTION = 0.25  # of the backbone's values
_MIN_CALCULATED_LENGTH = 30  # residues


def check_one_list(ppm: Floats, skipped_values: SkippedValueCounts, *, from_peaks: bool) -> None:
    """Reject two concatenated lists or chains. In a peak list, consistent duplicates are expected."""
    conflict_count = skipped_values.counts["type_mismatch"] + skipped_values.counts["conflicting_duplicate"]
    duplicate_count = skipped_values.counts["duplicate"]
    used_count = np.isfinite(ppm).sum()
    if from_peaks:
        has_too_many_conflicts = conflict_count > max((used_count + duplicate_count) / 2, _MIN_CONFLICTS)
    else:
        has_too_many_conflicts = conflict_count > 0 and conflict_count + duplicate_count > max(
            used_count / 2, _MIN_CONFLICTS
        )
    if has_too_many_conflicts:
        locations = format_list(
            skipped_values.locations["type_mismatch"] + skipped_values.locations["conflicting_duplicate"], 3
        )
        message = (
            f"many residues appear twice, differently ({locations}); give each list or chain its own file or column"
        )
        raise InputError("mixed_lists", message)


def check_unknown_atoms(ppm: Floats, unknown: Sequence[tuple[Row, float]]) -> None:
    """Reject a chain whose `unknown` atom names hold a missing nucleus, or much of its backbone."""
    by_name: defaultdict[str, list[tuple[Row, float]]] = defaultdict(list)
    for row, value in unknown:
        by_name[row.atom].append((row, value))
    counts = dict(zip(NUCLEI, np.isfinite(ppm).sum(axis=0).tolist(), strict=True))
    suspect_names = []
    backbone_like_count = 0
    for name, entries in by_name.items():
        if len(entries) < _MIN_VALUES:
            continue
        values = [value for _, value in entries]
        backbone_like_count += sum(
            any(value_range.contains_shift(value) for value_range in ranges.VALUE_RANGES.values()) for value in values
        )
        nucleus = ranges.infer_nucleus(values)
        if nucleus and len(values) > counts[nucleus]:
            suspect_names.append(name)
    if not suspect_names and backbone_like_count > _UNKNOWN_FRACTION * (backbone_like_count + sum(counts.values())):
        suspect_names = [name for name, entries in by_name.items() if len(entries) >= _MIN_VALUES]
    if suspect_names:
        count = sum(len(by_name[name]) for name in suspect_names)
        names = format_list(suspect_names)
        message = f"{count} values look like backbone shifts, but their atoms' names are not known: {names}"
        line = by_name[suspect_names[0]][0][0].line
        raise InputError("unknown_atoms", f"{message}; rename them H, HA, N, CA, CB or C, or remove them", line=line)


def _is_likely_mirrored(table: ShiftTable, nucleus: int) -> bool:
    # Imported lazily, because it loads the random-coil tables.
    from shiftfold.core.preprocessing.consistency import screen_mirrored_nuclei

    return bool(screen_mirrored_nuclei(table)[nucleus])


def check_ranges(table: ShiftTable) -> None:
    """Reject a nucleus whose median is out of range. A mirrored axis is left to the preprocessing."""
    ppm = table.ppm
    is_observed = np.isfinite(ppm)
    if not is_observed.any():
        raise InputError("no_shifts", "no backbone shifts")
    heavy_atom_ppm = ppm[:, [N, CA, CB, C]]
    if (np.abs(heavy_atom_ppm) < ranges.MAX_SECONDARY_PPM).sum() > np.isfinite(heavy_atom_ppm).sum() / 2:
        raise make_secondary_shifts_error()
    for nucleus, name in enumerate(NUCLEI):
        values = ppm[is_observed[:, nucleus], nucleus].tolist()
        median = ranges.compute_median(values)
        if len(values) >= _MIN_VALUES and not ranges.VALUE_RANGES[nucleus].contains_shift(median):
            if _is_likely_mirrored(table, nucleus):
                continue
            low, high = ranges.VALUE_RANGES[nucleus]
            message = f"the values given as {name} lie around {median:.1f} ppm, where {name} lies from {low} to {high}"
            if inferred_nucleus := ranges.infer_nucleus(values):
                raise InputError(
                    "wrong_nucleus", f"{message}; they suit {inferred_nucleus}, so check the headings or atom names"
                )
            raise InputError("wrong_nucleus", f"{message}; give observed shifts in ppm, or remove these")


def make_secondary_shifts_error() -> InputError:
    return InputError("secondary_shifts", "the values look like secondary shifts; give the observed shifts in ppm")


def make_unassigned_error(evidence: str) -> InputError:
    message = f"the rows seem to be numbered peaks or spin systems, not residues: {evidence}"
    return InputError("unassigned", f"{message}; assign them first, or give each row its residue's number and type")


def check_numbers_are_residues(table: ShiftTable, *, has_ambiguous_numbers: bool) -> None:
    """Reject untyped rows that count peaks. Ambiguous numbers must match prolines and glycines."""
    for nucleus, name in enumerate(NUCLEI):
        values = table.ppm[:, nucleus]
        steps = np.diff(values[np.isfinite(values)])
        if np.count_nonzero(steps) >= _MIN_SORTED and ((steps >= 0).all() or (steps <= 0).all()):
            raise make_unassigned_error(f"they are in the order of their {name} shifts")
    if not has_ambiguous_numbers:
        return
    letters = np.array(list(table.sequence))
    assigned = np.flatnonzero(np.isfinite(table.ppm).any(axis=1))
    assigned_range = slice(assigned[0], assigned[-1] + 1)
    proline_h = table.ppm[assigned_range, H][letters[assigned_range] == "P"]
    if np.isfinite(proline_h).sum() > len(proline_h) / 2:
        raise make_unassigned_error("they would give prolines an amide proton")
    has_n = np.isfinite(table.ppm[:, N])
    glycine_n, other_n = (table.ppm[has_n & mask, N].tolist() for mask in (letters == "G", letters != "G"))
    if (
        len(glycine_n) >= _MIN_GLYCINES
        and ranges.compute_median(glycine_n) > ranges.compute_median(other_n) - _GLYCINE_N_MARGIN_PPM
    ):
        raise make_unassigned_error("they would give glycines the N shifts of other residues")


def is_likely_calculated(table: ShiftTable) -> bool:
    """Return whether no HA, N, CA or C is missing. Experiments lack proline N, or a terminal N or C."""
    is_complete = bool(np.isfinite(table.ppm[:, [HA, N, CA, C]]).all())
    return is_complete and len(table) >= _MIN_CALCULATED_LENGTH and "P" in table.sequence
