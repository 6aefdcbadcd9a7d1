"""One value for each residue and nucleus: glycine pairs, duplicates and i-1 entries."""

from collections import defaultdict
from collections.abc import Sequence
from math import fsum, isnan, nan

import numpy as np

from shiftfold.adapters.readers.assembly import residue_types
from shiftfold.adapters.readers.assembly.skipped_values import SkippedValueCounts
from shiftfold.adapters.readers.assembly.spin_systems import SpinSystem
from shiftfold.adapters.readers.nomenclature.names import get_residue_letter, parse_residue_number
from shiftfold.adapters.readers.rows import Residue
from shiftfold.core.constants.nuclei import HA, NUCLEI, H
from shiftfold.core.data.table import Floats

PROTON_TOLERANCE_PPM, HEAVY_ATOM_TOLERANCE_PPM = 0.05, 0.5  # two values closer than this are one measurement
_ROUNDING_PPM = 1e-9

_Entry = tuple[str, float, int | None]  # the member of glycine's pair, the shift, and its spin system's line


def are_within_tolerance(values: Sequence[float], *, is_proton: bool) -> bool:
    return (
        max(values) - min(values) <= (PROTON_TOLERANCE_PPM if is_proton else HEAVY_ATOM_TOLERANCE_PPM) + _ROUNDING_PPM
    )


def locate_spin_systems(
    residues: Sequence[Residue], ids: Sequence[str], systems: Sequence[SpinSystem], skipped_values: SkippedValueCounts
) -> list[tuple[int, SpinSystem]]:
    """Return the spin systems that belong to a residue of the chain, each with the residue's index."""
    index_by_label = {residue.label: index for index, residue in enumerate(residues)}
    primary_system = residue_types.index_by_label(systems)
    numbers = {number[0] for label in index_by_label if (number := parse_residue_number(label))}
    indexed_systems = []
    for system in systems:
        index = index_by_label.get(system.label)
        if index is None:
            number = parse_residue_number(system.label)
            code = "second_form" if number and number[0] in numbers else "outside_sequence"
            skipped_values.record_values(code, system.shift_count, system.label, system.line)
        elif _is_other_type(system, residues[index], primary_system[system.label]):
            location = f"{ids[index]} is {residues[index].name}, not {system.name}"
            skipped_values.record_values("type_mismatch", system.shift_count, location, system.line)
        else:
            indexed_systems.append((index, system))
    return indexed_systems


def _is_other_type(system: SpinSystem, residue: Residue, primary_system: SpinSystem) -> bool:
    """Return whether `system` differs in type from `residue` or, if that is untyped, from `primary_system`."""
    observed_letter, expected_letter = get_residue_letter(system.name), get_residue_letter(residue.name)
    if observed_letter != "X" and expected_letter not in ("", "X"):
        return observed_letter != expected_letter
    return system.name not in ("", primary_system.name)


def _merge_duplicates(
    entries: list[_Entry], nucleus: int, residue_id: str, skipped_values: SkippedValueCounts
) -> list[float]:
    """Return the mean of each pair member's values, omitting a member whose values conflict."""
    location, line = f"{residue_id} {NUCLEI[nucleus]}", entries[-1][2]
    members: defaultdict[str, list[float]] = defaultdict(list)
    for member, ppm, _ in entries:
        members[member].append(ppm)
    if len(members) > 2 and "" in members:  # glycine's pair, and a wildcard for both as well
        skipped_values.record_values("duplicate", len(members.pop("")), location)
    means = []
    for values in members.values():
        if not are_within_tolerance(values, is_proton=nucleus in (H, HA)):
            skipped_values.record_values("conflicting_duplicate", len(values), location, line)
            continue
        means.append(fsum(values) / len(values))
        if len(values) > 1:
            skipped_values.record_values("duplicate", len(values), location)
    return means


def build_shift_array(
    ids: Sequence[str], indexed_systems: Sequence[tuple[int, SpinSystem]], skipped_values: SkippedValueCounts
) -> Floats:
    """Return (residue, nucleus) shifts. A neighbour's entry is used only where a residue has no direct value."""
    width = len(NUCLEI)
    direct_entries: dict[int, list[_Entry]] = {}  # by flat index, in row-major order
    neighbour_entries: dict[int, list[_Entry]] = {}
    for index, system in indexed_systems:
        for (nucleus, member, step), value in system.shifts:
            if not step or 0 <= index + step < len(ids):
                cells = neighbour_entries if step else direct_entries
                cells.setdefault((index + step) * width + nucleus, []).append((member, value, system.line))
            else:
                skipped_values.record_values("outside_sequence", 1, f"{system.label}{step:+}", system.line)

    ppm = [nan] * (len(ids) * width)
    for cell, entries in direct_entries.items():
        if len(entries) == 1:
            ppm[cell] = entries[0][1]
        elif means := _merge_duplicates(entries, cell % width, ids[cell // width], skipped_values):
            ppm[cell] = fsum(means) / len(means)
    for cell, entries in sorted(neighbour_entries.items()):
        index, nucleus = divmod(cell, width)
        if not (means := _merge_duplicates(entries, nucleus, ids[index], skipped_values)):
            continue
        value = fsum(means) / len(means)
        if isnan(ppm[cell]):
            ppm[cell] = value
            skipped_values.record_values("neighbour_used", len(means))
        elif are_within_tolerance([value, ppm[cell]], is_proton=nucleus in (H, HA)):
            skipped_values.record_values("neighbour_redundant", len(means))
        else:
            skipped_values.record_values(
                "neighbour_conflict", len(means), f"{ids[index]} {NUCLEI[nucleus]}", entries[0][2]
            )
    return np.array(ppm).reshape(len(ids), width)
