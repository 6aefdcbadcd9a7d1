"""Rosetta's full-atom and centroid constraints, and an `.rdc` file for each medium."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import product

from shiftfold.adapters.writers.identifiers import PROGRAM, join_lines
from shiftfold.adapters.writers.restraints.common import (
    OmissionLog,
    RenderedRestraints,
    create_file_names,
)
from shiftfold.adapters.writers.restraints.rosetta_atoms import (
    CENTROID_ATOMS,
    RosettaAtom,
    get_centroid_atoms,
    get_full_atoms,
)
from shiftfold.adapters.writers.restraints.row_formats import format_number
from shiftfold.core.data.restraints import (
    AtomReference,
    DihedralRestraint,
    DistanceRestraint,
    RdcRestraint,
    Restraint,
    RestraintChain,
    RestraintSet,
    group_by_list,
)

ResidueNumbers = Mapping[tuple[str, str], int]  # Rosetta's number for each (chain, residue id) that the pose has

FULL_ATOM_FILE, CENTROID_FILE = "restraints.fullatom.cst", "restraints.centroid.cst"
_STANDARD_DEVIATION = 0.3  # Å, the width of BOUNDED's wall
_SWITCH = 0.5  # standard deviations above the upper bound, from which BOUNDED is linear
_MAX_INEXACT_LOWER_LIMIT = 1.5  # Å
_MIN_CENTROID_SEPARATION = 4  # residues; closer pairs say nothing once their atoms are replaced
_MIN_HALF_WIDTH = 1.0  # degrees
_COUPLED_ATOMS = ({"N", "H"}, {"CA", "HA"}, {"CA", "C"}, {"C", "N"}, {"C", "H"})

_Member = tuple[RosettaAtom, int, RosettaAtom, int]


def number_residues(restraints: RestraintSet) -> dict[tuple[str, str], int]:
    """Return the numbering of a pose that holds all the protein chains, in order."""
    residues = [
        (chain.name, residue_id) for chain in restraints.chains if chain.table_chain for residue_id in chain.residue_ids
    ]
    return {residue: number for number, residue in enumerate(residues, 1)}


def describe_numbering(restraints: RestraintSet) -> list[str]:
    """Return a note for each chain whose residue ids differ from those of `number_residues`."""
    numbers = number_residues(restraints)
    notes = []
    for chain in restraints.chains:
        new_ids = tuple(str(numbers.get((chain.name, residue_id))) for residue_id in chain.residue_ids)
        if chain.table_chain and new_ids != chain.residue_ids:
            notes.append(
                f"Rosetta counts from 1 through all chains, so chain {chain.name} is now {new_ids[0]} to {new_ids[-1]}"
            )
    return notes


def _move_to_chain(restraint: Restraint, chain: RestraintChain, ids: Mapping[str, str]) -> Restraint:
    """Return the same restraint in another copy of its chain; `ids` maps the residue ids."""

    def renumber_atom(atom: AtomReference) -> AtomReference:
        return atom._replace(chain=chain.name, residue_id=ids[atom.residue_id])

    if isinstance(restraint, DistanceRestraint):
        return replace(
            restraint, pairs=tuple((renumber_atom(first), renumber_atom(second)) for first, second in restraint.pairs)
        )
    if isinstance(restraint, RdcRestraint):
        return replace(restraint, atoms=(renumber_atom(restraint.atoms[0]), renumber_atom(restraint.atoms[1])))
    first, second, third, fourth = map(renumber_atom, restraint.atoms)
    return replace(restraint, atoms=(first, second, third, fourth))


def _enclose_alternatives(rows: Sequence[str]) -> Sequence[str]:
    return rows if len(rows) < 2 else ["AmbiguousConstraint", *rows, "END"]


class _Writer:
    def __init__(self, numbers: ResidueNumbers) -> None:
        self.log = OmissionLog()
        self._numbers = numbers

    def select_restraints(self, restraints: RestraintSet) -> list[Restraint]:
        """Return each restraint within the pose once. One within an absent copy is moved to the copy in the pose."""
        chains = {chain.name: chain for chain in restraints.chains}
        pose_names = {chain_name for chain_name, _ in self._numbers}
        moves = {}
        for name in chains.keys() - pose_names:
            if copy := next(
                (chains[copy_name] for copy_name in restraints.get_copy_names(name) if copy_name in pose_names), None
            ):
                moves[name] = copy, dict(zip(chains[name].residue_ids, copy.residue_ids, strict=True))
        selected: dict[object, Restraint] = {}
        for restraint in restraints.expand_copies():
            chain_names = {atom.chain for atom in restraint.atoms}
            if isinstance(restraint, DihedralRestraint) and restraint.alternatives:
                self.log.record_omission("alternatives", restraint)
                continue
            if len(chain_names) == 1 and chain_names <= moves.keys():
                restraint = _move_to_chain(restraint, *moves[restraint.atoms[0].chain])
            elif not chain_names <= pose_names:
                self.log.record_omission("interchain" if len(chain_names) > 1 else "other_chain", restraint)
                continue
            if all(atom[:2] in self._numbers for atom in restraint.atoms):
                selected.setdefault(restraint.get_identity(), restraint)
            else:
                self.log.record_omission("residue", restraint)
        return list(selected.values())

    def _get_members(self, restraint: DistanceRestraint, is_centroid: bool) -> list[_Member]:
        """Return the alternatives; none if Rosetta has no atom for one of them."""
        members: list[_Member] = []
        for pair in restraint.pairs:
            first_number, second_number = numbers = [self._numbers[atom[:2]] for atom in pair]
            groups = [
                get_centroid_atoms(*atom[2:], number == 1) if is_centroid else get_full_atoms(*atom[2:])
                for atom, number in zip(pair, numbers, strict=True)
            ]
            if not all(groups):
                return []
            members += [(first, first_number, second, second_number) for first, second in product(*groups)]
        return list(dict.fromkeys(members))

    def _format_members(
        self, restraint: DistanceRestraint, members: Sequence[_Member], is_centroid: bool
    ) -> Sequence[str]:
        """Rosetta scores the best alternative, which is at most n^(1/6) times as long as the sum over n."""
        rows = []
        for first, first_number, second, second_number in members:
            padding = first.padding + second.padding
            upper = restraint.upper * len(members) ** (1 / 6) + padding
            lower = max(restraint.lower - padding, 0)
            if not (first.is_exact and second.is_exact) and not padding:
                lower = min(lower, _MAX_INEXACT_LOWER_LIMIT)
            centroid_count = [first.name, second.name].count("CEN")
            deviation = (_STANDARD_DEVIATION + centroid_count) / math.sqrt(restraint.weight)
            has_protons = first.name[0] in "HQ" or second.name[0] in "HQ"
            keyword = "AmbiguousNMRDistance" if has_protons and not is_centroid else "AtomPair"
            function = (
                f"BOUNDED {lower:.3f} {upper:.3f} {deviation:.3f} {_SWITCH} {restraint.origin.replace('noe', 'NOE')}"
            )
            rows.append(f"{keyword} {first.name} {first_number} {second.name} {second_number} {function}")
        return _enclose_alternatives(rows)

    def format_full_atom_distance(self, restraint: DistanceRestraint) -> Sequence[str]:
        members = self._get_members(restraint, is_centroid=False)
        if restraint.upper == math.inf:
            self.log.record_omission("no_upper_limit", restraint)
        elif not members:
            self.log.record_omission("atom", restraint)
        elif any(_do_groups_overlap(member) for member in members):
            self.log.record_omission("overlap", restraint)
        else:
            return self._format_members(restraint, members, is_centroid=False)
        return []

    def format_centroid_distance(self, restraint: DistanceRestraint) -> Sequence[str]:
        members = self._get_members(restraint, is_centroid=True)
        is_local = any(
            abs(first_number - second_number) < _MIN_CENTROID_SEPARATION and not (first.is_exact and second.is_exact)
            for first, first_number, second, second_number in members
        )
        return (
            []
            if is_local or restraint.upper == math.inf
            else self._format_members(restraint, members, is_centroid=True)
        )

    def format_dihedral(self, restraint: DihedralRestraint) -> str | None:
        """The energy is the weight at either end of the arc; Rosetta's flat-bottomed angle function is asymmetric."""
        if not all(
            atom.atom_name[0] != "H" and get_full_atoms(*atom[2:]) == (RosettaAtom(atom.atom_name),)
            for atom in restraint.atoms
        ):
            self.log.record_omission("atom", restraint)
            return None
        atoms = " ".join(f"{atom.atom_name} {self._numbers[atom[:2]]}" for atom in restraint.atoms)
        center = math.remainder(math.radians(restraint.center), math.tau)
        width = math.radians(max(restraint.half_width, _MIN_HALF_WIDTH)) / math.sqrt(restraint.weight)
        return f"Dihedral {atoms} CIRCULARHARMONIC {center:z.4f} {width:.4f}"

    def format_couplings(self, couplings: Iterable[RdcRestraint]) -> Iterator[str]:
        for rdc in couplings:
            atoms = [(self._numbers[atom[:2]], atom.atom_name) for atom in rdc.atoms]
            if {name for _, name in atoms} in _COUPLED_ATOMS and (1, "H") not in atoms:
                yield f"{' '.join(f'{number} {name}' for number, name in atoms)} {format_number(rdc.value)}"
            else:
                self.log.record_omission("atom", rdc)


def _do_groups_overlap(member: _Member) -> bool:
    first, first_number, second, second_number = member
    first_stem, second_stem = (
        f"H{atom.name.lstrip('Q')}" if atom.name[0] == "Q" else atom.name for atom in (first, second)
    )
    is_nested = (first.name[0] == "Q" and second_stem.startswith(first_stem)) or (
        second.name[0] == "Q" and first_stem.startswith(second_stem)
    )
    return first_number == second_number and (first.name == second.name or is_nested)


def render_rosetta(restraints: RestraintSet, numbers: ResidueNumbers | None = None) -> RenderedRestraints:
    """Return the files for a pose with the residues in `numbers`, by default those of `number_residues`.

    A restraint is left out, with a note, if any of its alternatives is outside the pose.
    """
    writer = _Writer(number_residues(restraints) if numbers is None else numbers)
    full_atom_rows: list[str] = []
    centroid_rows: list[str] = []
    couplings = []
    for restraint in writer.select_restraints(restraints):
        if isinstance(restraint, DistanceRestraint):
            full_atom_rows += writer.format_full_atom_distance(restraint)
            centroid_rows += writer.format_centroid_distance(restraint)
        elif isinstance(restraint, RdcRestraint):
            couplings.append(restraint)
        elif row := writer.format_dihedral(restraint):
            full_atom_rows.append(row)
            if all(atom.atom_name in CENTROID_ATOMS for atom in restraint.atoms):
                centroid_rows.append(row)
    files = {
        name: join_lines([f"# Experimental restraints for the {stage} stages, written by {PROGRAM}", *rows])
        for name, stage, rows in (
            (FULL_ATOM_FILE, "full-atom", full_atom_rows),
            (CENTROID_FILE, "centroid", centroid_rows),
        )
        if rows
    }
    media = group_by_list(tuple(couplings))
    for name, medium_couplings in zip(create_file_names("rdc", media, ".rdc"), media.values(), strict=True):
        if text := join_lines(writer.format_couplings(medium_couplings)):
            files[name] = text
    return RenderedRestraints(files, writer.log.create_notes())
