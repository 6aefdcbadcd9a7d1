"""CYANA's `.upl`, `.lol`, `.aco` and `.rdc`."""

import math
from collections.abc import Iterable, Iterator
from itertools import product

from shiftfold.adapters.readers.restraints.atom_names import get_torsions
from shiftfold.adapters.readers.restraints.offsets import parse_residue_number
from shiftfold.adapters.writers.identifiers import PROGRAM, join_lines, sanitise_label
from shiftfold.adapters.writers.restraints.common import (
    DEFAULT_RDC_ERROR,
    OmissionLog,
    RenderedRestraints,
    expand_atom,
    get_pseudo_atom_name,
    is_single_atom,
    widen_pairs,
)
from shiftfold.adapters.writers.restraints.row_formats import format_angle_row, format_number
from shiftfold.core.data.restraints import AtomReference, DihedralRestraint, Restraint, RestraintChain, RestraintSet

_CHAIN_OFFSET_STEP = 100
_LINKER_LENGTH = 5  # residues before each ORI residue, which the sequence file must have


def _format_weight(restraint: Restraint) -> str:
    return "" if restraint.weight == 1 else f" {format_number(restraint.weight)}"


def _spell_atom(atom: AtomReference) -> list[AtomReference]:
    """Return a pseudo-atom for a group of protons, and the members of any other group."""
    if atom.atom_name.startswith("H") and atom.atom_name != "H%":
        return [atom._replace(atom_name=get_pseudo_atom_name(atom))]
    return [atom._replace(atom_name=name) for name in expand_atom(atom)]


def compute_chain_offsets(chains: Iterable[RestraintChain]) -> tuple[dict[str, int], int | None]:
    """Return each chain's offset, and the last residue number. CYANA has one numbering for all chains."""
    offsets: dict[str, int] = {}
    last_number: int | None = None
    for chain in chains:
        numbers = [number for number in map(parse_residue_number, chain.residue_ids) if number is not None] or [1]
        overlap = 0 if last_number is None else max(last_number - min(numbers) + 1, 0)
        offsets[chain.name] = math.ceil(overlap / _CHAIN_OFFSET_STEP) * _CHAIN_OFFSET_STEP
        last_number = max(numbers) + offsets[chain.name]
    return offsets, last_number


class _Writer:
    def __init__(self, restraints: RestraintSet) -> None:
        self.log = OmissionLog()
        self.offsets, self.last_number = compute_chain_offsets(restraints.chains)
        self._restraints = restraints.expand_copies().filter(self._has_integer_ids)

    def _has_integer_ids(self, restraint: Restraint) -> bool:
        if any(parse_residue_number(atom.residue_id) is None for atom in restraint.atoms):
            self.log.record_omission("residue_id", restraint)
            return False
        return True

    def _get_number(self, atom: AtomReference) -> int:
        return int(atom.residue_id) + self.offsets.get(atom.chain, 0)

    def _format_atom(self, atom: AtomReference) -> str:
        return f"{self._get_number(atom):4} {sanitise_label(atom.residue_name):5} {sanitise_label(atom.atom_name):5}"

    def format_distances(self) -> tuple[list[str], list[str]]:
        """Return the rows of upper limits and of lower limits. A limit of 0 marks a further assignment."""
        upper_rows: list[str] = []
        lower_rows: list[str] = []
        for restraint in self._restraints.distances:
            pairs = [
                spelled_pair
                for pair in widen_pairs(restraint, self.log)
                for spelled_pair in product(*map(_spell_atom, pair))
            ]
            for rows, limit in ((upper_rows, restraint.upper), (lower_rows, restraint.lower)):
                for index, pair in enumerate(pairs if 0 < limit < math.inf else ()):
                    values = f"{'0.0':>7}" if index else f"{format_number(limit):>7}{_format_weight(restraint)}"
                    rows.append(f"{self._format_atom(pair[0])} {self._format_atom(pair[1])} {values}")
        return upper_rows, lower_rows

    def _format_angle(self, member: DihedralRestraint) -> str | None:
        """CYANA keeps omega fixed, and its proline has no PHI."""
        for atom in member.atoms[1:3]:
            torsion = get_torsions(atom.residue_name).get(member.name, ())
            steps = tuple(
                (self._get_number(member_atom) - self._get_number(atom), member_atom.atom_name)
                for member_atom in member.atoms
            )
            if (
                torsion in (steps, steps[::-1])
                and member.name != "OMEGA"
                and (atom.residue_name, member.name) != ("PRO", "PHI")
            ):
                name = "CHI21" if (atom.residue_name, member.name) == ("ILE", "CHI2") else member.name
                number, residue_name = str(self._get_number(atom)), sanitise_label(atom.residue_name)
                return format_angle_row(number, residue_name, name, member.lower, member.upper) + _format_weight(member)
        return None

    def format_dihedrals(self) -> Iterator[str]:
        for restraint in self._restraints.dihedrals:
            members = (restraint, *restraint.alternatives)
            rows = list(map(self._format_angle, members))
            if any(member.combination_id for member in members):
                self.log.record_omission("alternatives", restraint)
            elif not all(rows):
                self.log.record_omission("atom", restraint)
            else:
                yield from (f"{row} OR" if index else f"{row}" for index, row in enumerate(rows))

    def format_couplings(self) -> Iterator[str]:
        """Yield a row for each medium, with magnitude 0 if its tensor is unknown, and then the couplings."""
        media = self._restraints.group_rdcs_by_medium()
        yield from (f"# Medium {number} is {sanitise_label(medium)}" for number, medium in enumerate(media, 1))
        for number, medium in enumerate(media, 1):
            magnitude, rhombicity = map(format_number, self._restraints.tensors.get(medium, (0.0, 0.0)))
            origin_number = (self.last_number or 0) + _LINKER_LENGTH * number + number
            yield f"{number:4} {magnitude:>9} {rhombicity:>7} {origin_number:5}"
        for number, couplings in enumerate(media.values(), 1):
            for rdc in couplings:
                if not all(map(is_single_atom, rdc.atoms)):
                    self.log.record_omission("atom", rdc)
                    continue
                values = " ".join(
                    f"{format_number(value):>7}" for value in (rdc.value, rdc.error or DEFAULT_RDC_ERROR, rdc.weight)
                )
                scale = "" if rdc.scale == 1 else f" {format_number(rdc.scale)}"
                yield f"{self._format_atom(rdc.atoms[0])} {self._format_atom(rdc.atoms[1])} {values} {number}{scale}"


def render_cyana(restraints: RestraintSet) -> RenderedRestraints:
    writer = _Writer(restraints)
    upper_rows, lower_rows = writer.format_distances()
    contents = {
        "distances.upl": ("Upper distance limits (.upl)", upper_rows),
        "distances.lol": ("Lower distance limits (.lol)", lower_rows),
        "dihedrals.aco": ("Dihedral restraints", list(writer.format_dihedrals())),
        "couplings.rdc": ("Residual dipolar couplings", list(writer.format_couplings())),
    }
    comments = [
        f"# Chain {sanitise_label(name)} is offset by {offset:+d}" for name, offset in writer.offsets.items() if offset
    ]
    files = {
        name: join_lines([f"# {title}, written by {PROGRAM}", *comments, *rows])
        for name, (title, rows) in contents.items()
        if rows
    }
    return RenderedRestraints(files, writer.log.create_notes())
