"""Restraint tables for X-PLOR, Xplor-NIH and CNS."""

import math
from collections.abc import Iterator
from itertools import count

from shiftfold.adapters.readers.restraints.atom_names import get_parent_name
from shiftfold.adapters.readers.restraints.rows import UNBOUNDED_DISTANCE
from shiftfold.adapters.writers.identifiers import PROGRAM, join_lines, sanitise_label
from shiftfold.adapters.writers.restraints.common import (
    DEFAULT_RDC_ERROR,
    OmissionLog,
    RenderedRestraints,
    create_file_names,
    is_single_atom,
    widen_pairs,
)
from shiftfold.adapters.writers.restraints.row_formats import format_dihedral, format_number, format_selection
from shiftfold.core.constants.residues import expand_atom_name
from shiftfold.core.data.restraints import (
    FULL_CIRCLE,
    AtomReference,
    DihedralRestraint,
    DistanceRestraint,
    RdcRestraint,
    RestraintSet,
)

_AXIS_ATOMS = ("OO", "Z", "X", "Y")
_FIRST_AXIS_RESIDUE = 500
_NAMES = {"H": "HN", "H1": "HT1", "H2": "HT2", "H3": "HT3", "H%": "HT#", "OXT": "OT2"}


def _spell_atom_name(atom: AtomReference) -> str:
    """X-PLOR numbers a methylene's protons 2 and 1, where IUPAC has 2 and 3."""
    name, stem = atom.atom_name, atom.atom_name[:-1]
    if name == f"{stem}3" and expand_atom_name(get_parent_name(atom.residue_name), f"{stem}%") == (f"{stem}2", name):
        return f"{stem}1"
    return _NAMES.get(name) or "#".join(
        sanitise_label(part) if part else "" for part in name.replace("*", "%").split("%")
    )


class _Writer:
    def __init__(self, restraints: RestraintSet) -> None:
        self.log = OmissionLog()
        self._has_segments = len(restraints.chains) > 1

    def _format_atom(self, atom: AtomReference) -> str:
        return format_selection(
            sanitise_label(atom.chain) if self._has_segments else "", atom.residue_id, _spell_atom_name(atom)
        )

    def format_distance(self, restraint: DistanceRestraint) -> Iterator[str]:
        lower, upper = restraint.lower, min(restraint.upper, UNBOUNDED_DISTANCE)
        target = restraint.target or (upper if restraint.upper < math.inf else lower)
        target = min(max(target, lower), upper)
        values = " ".join(map(format_number, (target, target - lower, upper - target)))
        if restraint.weight != 1:
            values += f" weight {format_number(restraint.weight)}"
        for index, (first, second) in enumerate(widen_pairs(restraint, self.log)):
            selections = f"{self._format_atom(first)} {self._format_atom(second)}"
            yield f"    or {selections}" if index else f"assign {selections} {values}"

    def format_dihedral(self, restraint: DihedralRestraint) -> list[str]:
        if restraint.alternatives or not all(map(is_single_atom, restraint.atoms)):
            self.log.record_omission("alternatives" if restraint.alternatives else "atom", restraint)
            return []
        selections = list(map(self._format_atom, restraint.atoms))
        center, comment = (
            math.remainder(restraint.center, FULL_CIRCLE),
            restraint.name and sanitise_label(restraint.name),
        )
        return format_dihedral(selections, restraint.weight, center, restraint.half_width, comment)

    def format_coupling(self, rdc: RdcRestraint, axis_number: int) -> Iterator[str]:
        if not all(map(is_single_atom, rdc.atoms)):
            self.log.record_omission("atom", rdc)
            return
        axes = [format_selection("", str(axis_number), name) for name in _AXIS_ATOMS]
        values = f"{format_number(rdc.value)} {format_number(rdc.error or DEFAULT_RDC_ERROR)}"
        yield f"assign {axes[0]} {axes[1]}"
        yield f"       {axes[2]} {axes[3]}"
        yield f"       {self._format_atom(rdc.atoms[0])} {self._format_atom(rdc.atoms[1])} {values}"


def render_xplor(restraints: RestraintSet) -> RenderedRestraints:
    """Return a table of distances, one of dihedrals, and a SANI table for each medium."""
    writer = _Writer(restraints)
    distance_rows = [
        row for restraint in restraints.expand_copies().distances for row in writer.format_distance(restraint)
    ]
    dihedral_rows = [row for restraint in restraints.dihedrals for row in writer.format_dihedral(restraint)]
    contents = {
        "distances.tbl": ("Distance restraints, for SUM averaging", distance_rows),
        "dihedrals.tbl": ("Dihedral restraints", dihedral_rows),
    }
    media = restraints.group_rdcs_by_medium()
    used_ids = {residue_id for chain in restraints.chains for residue_id in chain.residue_ids}
    axis_numbers = (number for number in count(_FIRST_AXIS_RESIDUE) if str(number) not in used_ids)
    for name, couplings, number in zip(
        create_file_names("rdc", media, ".tbl"), media.values(), axis_numbers, strict=False
    ):
        rows = [row for rdc in couplings for row in writer.format_coupling(rdc, number)]
        contents[name] = f"SANI couplings, with the tensor's axes in residue {number}", rows
    files = {
        name: join_lines([f"! {title}, written by {PROGRAM}", *rows])
        for name, (title, rows) in contents.items()
        if rows
    }
    return RenderedRestraints(files, writer.log.create_notes())
