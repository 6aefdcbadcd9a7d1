"""What the restraint writers share: the result type, atom names without stereo ambiguity, and the omission log."""

from collections import Counter
from collections.abc import Iterable
from functools import lru_cache
from itertools import product
from typing import NamedTuple

from shiftfold.adapters.readers.restraints.atom_names import get_parent_name, merge_atom_names
from shiftfold.adapters.unique_names import make_names_unique
from shiftfold.adapters.writers.identifiers import sanitise_label
from shiftfold.core.constants.residues import expand_atom_name
from shiftfold.core.data.restraints import AtomPair, AtomReference, DistanceRestraint, Restraint
from shiftfold.core.data.table import Note

REASONS = {
    "category": "left out: the format has no such restraint type",
    "alternatives": "left out: the format cannot state their alternatives",
    "atom": "left out: the format has no name for one of their atoms or torsions",
    "residue_id": "left out: the format needs integer residue numbers",
    "overlap": "left out: without stereo labels, they would name one atom twice",
    "interchain": "left out: they are, or may be, between chains",
    "other_chain": "left out: they are of another chain",
    "residue": "left out: they name a residue that is not included",
    "no_upper_limit": "left out: they have no upper limit",
    "widened": "written with the widest bounds of their alternatives",
    "stereo": "written with both stereo partners in place of x or y",
}
DEFAULT_RDC_ERROR = 1.0  # Hz, for formats that require an error
_CACHE_SIZE = 4096


class RenderedRestraints(NamedTuple):
    files: dict[str, str]  # text by file name
    notes: tuple[Note, ...]  # what was left out or approximated


class OmissionLog:
    def __init__(self) -> None:
        self.counts: Counter[tuple[str, str]] = Counter()

    def record_omission(self, reason: str, *restraints: Restraint) -> None:
        """`reason` is a key of `REASONS`."""
        self.counts.update((reason, type(restraint).__name__.removesuffix("Restraint")) for restraint in restraints)

    def create_notes(self) -> tuple[Note, ...]:
        notes = []
        for (reason, type_name), count in self.counts.items():
            noun = "RDC" if type_name == "Rdc" else type_name.lower()
            notes.append(Note(f"restraint_{reason}", f"{count} {noun}{'s' if count > 1 else ''} {REASONS[reason]}"))
        return tuple(notes)


def create_file_names(prefix: str, list_names: Iterable[str], suffix: str) -> list[str]:
    return [
        f"{name}{suffix}"
        for name in make_names_unique(
            (f"{prefix}_{sanitise_label(list_name)}" for list_name in list_names), fold_case=True
        )
    ]


def expand_atom(atom: AtomReference) -> tuple[str, ...]:
    """Return the IUPAC names that `atom` can mean; its own name if its residue's topology is unknown."""
    return expand_atom_name(get_parent_name(atom.residue_name), atom.atom_name) or (atom.atom_name,)


@lru_cache(maxsize=_CACHE_SIZE)
def widen_atom(atom: AtomReference) -> tuple[AtomReference, ...]:
    """Return references without `x`, `y` or `*` that cover all that `atom` can mean."""
    names = merge_atom_names(get_parent_name(atom.residue_name), frozenset(expand_atom(atom)))
    return tuple(atom._replace(atom_name=name) for name in names)


def has_stereo_label(atom: AtomReference) -> bool:
    return "x" in atom.atom_name or "y" in atom.atom_name


def is_single_atom(atom: AtomReference) -> bool:
    return expand_atom(atom) == (atom.atom_name,) and atom.atom_name.isalnum()


def do_atoms_overlap(first: AtomReference, second: AtomReference) -> bool:
    return first[:2] == second[:2] and not set(expand_atom(first)).isdisjoint(expand_atom(second))


def widen_pairs(restraint: DistanceRestraint, log: OmissionLog) -> list[AtomPair]:
    """Return the pairs for a format with one set of bounds and no stereo labels; none if it cannot be written."""
    if any(do_atoms_overlap(*pair) for pair in restraint.pairs):
        log.record_omission("overlap", restraint)
        return []
    if restraint.pair_bounds or restraint.combination_ids:
        log.record_omission("widened", restraint)
    if any(map(has_stereo_label, restraint.atoms)):
        log.record_omission("stereo", restraint)
    pairs = (pair for first, second in restraint.pairs for pair in product(widen_atom(first), widen_atom(second)))
    return list(dict.fromkeys(pairs))


def get_pseudo_atom_name(atom: AtomReference) -> str:
    """Return CYANA's and Rosetta's name for a group of protons: QB, QD1 or QQD. Other names are unchanged."""
    name = atom.atom_name
    if not name.startswith("H") or not name.endswith("%"):
        return name
    is_two_groups = len(name) == len("HD%") and all(len(member) == len("HD11") for member in expand_atom(atom))
    return f"{'QQ' if is_two_groups else 'Q'}{name[1:-1]}"
