"""`RestraintSet`: experimental distance, dihedral and RDC restraints. Units are Å, degrees and Hz."""

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple, Self

from shiftfold.core.data.table import RESIDUE_NAMES, Note, ShiftTable

DistanceOrigin = Literal["noe", "hbond", "disulfide", "pre", "crosslink", "other"]
FULL_CIRCLE = 360.0
_COMPARED_DECIMALS = 3  # values that agree to this many decimals are equal when duplicates are detected


class AtomReference(NamedTuple):
    """One atom, or a set of atoms of one residue.

    `atom_name` has the NEF spelling: an IUPAC name, in which `%` matches digits, `*` matches any string, and `x` and
    `y` are stereo partners in unknown order. Readers convert pseudo-atoms (`QD1`) to sets (`HD1%`).
    """

    chain: str  # the name of a `RestraintChain`
    residue_id: str  # as in `ShiftTable.residue_ids`
    residue_name: str  # the PDB component name, as "LEU"; empty if unknown
    atom_name: str

    def __str__(self) -> str:
        return " ".join(filter(None, self))


AtomPair = tuple[AtomReference, AtomReference]


class DistanceTerm(NamedTuple):
    """Bounds on the effective distance, (Σ d⁻⁶)^(-1/6), over all atoms that `pairs` match."""

    pairs: tuple[AtomPair, ...]
    lower: float
    upper: float


@dataclass(frozen=True, slots=True, kw_only=True)
class _Restraint:
    weight: float = 1.0
    list_name: str = "default"
    restraint_id: int = 0  # unique within its list
    source: str = ""
    line: int | None = None


@dataclass(frozen=True, slots=True)
class DistanceRestraint(_Restraint):
    """Bounds on the effective distance over `pairs`, which are the alternative assignments.

    If the file's rows differ in their bounds, `lower` and `upper` are the widest; `group_terms` gives the exact logic.
    """

    pairs: tuple[AtomPair, ...]
    lower: float = 0.0
    upper: float = math.inf
    origin: DistanceOrigin = "noe"
    target: float | None = None
    pair_bounds: tuple[tuple[float, float], ...] = ()  # (lower, upper) for each pair; empty if all are the same
    combination_ids: tuple[str, ...] = ()  # NEF's, for each pair ("" for none); empty if no pair has one
    is_copy_ambiguous: bool = False  # of a homo-oligomer, from a file without chains; `pairs` name the first copy

    @property
    def atoms(self) -> tuple[AtomReference, ...]:
        return tuple(atom for pair in self.pairs for atom in pair)

    @property
    def is_interchain(self) -> bool:
        """Whether any assignment joins two chains."""
        return any(first.chain != second.chain for first, second in self.pairs)

    def get_pair_bounds(self) -> tuple[tuple[float, float], ...]:
        return self.pair_bounds or ((self.lower, self.upper),) * len(self.pairs)

    def get_combination_ids(self) -> tuple[str, ...]:
        return self.combination_ids or ("",) * len(self.pairs)

    def group_terms(self) -> list[tuple[DistanceTerm, ...]]:
        """Return the alternatives (OR), each of which is a tuple of terms that must all hold (AND)."""
        if not self.pair_bounds and not self.combination_ids:
            return [(DistanceTerm(self.pairs, self.lower, self.upper),)]
        pairs_by_bounds: defaultdict[tuple[float, float], list[AtomPair]] = defaultdict(list)
        combinations: defaultdict[str, list[DistanceTerm]] = defaultdict(list)
        members = zip(self.pairs, self.get_pair_bounds(), self.get_combination_ids(), strict=True)
        for pair, bounds, combination_id in members:
            if combination_id:
                combinations[combination_id].append(DistanceTerm((pair,), *bounds))
            else:
                pairs_by_bounds[bounds].append(pair)
        summed = [(DistanceTerm(tuple(pairs), *bounds),) for bounds, pairs in pairs_by_bounds.items()]
        return [*summed, *map(tuple, combinations.values())]

    def get_identity(self) -> Hashable:
        """Return a key that is equal for duplicates."""
        bounds = round(self.lower, _COMPARED_DECIMALS), round(self.upper, _COMPARED_DECIMALS)
        return frozenset(map(frozenset, self.pairs)), bounds, self.pair_bounds, self.combination_ids


@dataclass(frozen=True, slots=True)
class DihedralRestraint(_Restraint):
    """The arc from `lower` up to `upper`. Bounds are not wrapped: `lower <= upper <= lower + 360`."""

    atoms: tuple[AtomReference, AtomReference, AtomReference, AtomReference]
    lower: float
    upper: float
    name: str = ""  # as "PHI"; informative only
    target: float | None = None
    alternatives: tuple[DihedralRestraint, ...] = ()  # the other rows of this restraint (OR)
    combination_id: str = ""  # rows of one restraint that share it must all hold (AND)

    @property
    def center(self) -> float:
        return (self.lower + self.upper) / 2

    @property
    def half_width(self) -> float:
        return (self.upper - self.lower) / 2

    def get_identity(self) -> Hashable:
        arc = round(self.lower % FULL_CIRCLE, _COMPARED_DECIMALS), round(self.half_width, _COMPARED_DECIMALS)
        return self.atoms, arc, tuple(alternative.get_identity() for alternative in self.alternatives)


@dataclass(frozen=True, slots=True)
class RdcRestraint(_Restraint):
    """A residual dipolar coupling as measured, with its sign. `value * scale` is comparable between bond types."""

    atoms: AtomPair
    value: float
    error: float | None = None
    scale: float = 1.0

    @property
    def medium(self) -> str:
        """The alignment medium: each has its own list."""
        return self.list_name

    def get_identity(self) -> Hashable:
        return self.list_name, frozenset(self.atoms), round(self.value, _COMPARED_DECIMALS)


Restraint = DistanceRestraint | DihedralRestraint | RdcRestraint


class AlignmentTensor(NamedTuple):
    """What a file declares of a medium's tensor."""

    magnitude: float  # Da, in Hz
    rhombicity: float


@dataclass(frozen=True)
class RestraintChain:
    """One chain of the molecular system. The copies of a homo-oligomer are separate chains with one `table_chain`."""

    name: str
    residue_ids: tuple[str, ...]
    residue_names: tuple[str, ...]  # PDB component names; "UNK" if unknown
    table_chain: str | None  # `chain` of the first `ShiftTable` with this sequence; None for a ligand or partner

    @classmethod
    def from_table(cls, table: ShiftTable) -> Self:
        names = (table.modified.get(i) or RESIDUE_NAMES.get(letter, "UNK") for i, letter in enumerate(table.sequence))
        return cls(table.chain, table.residue_ids, tuple(names), table.chain)


class RowCounts(NamedTuple):
    """The outcome of reading the rows of one file. The four counts sum to the number of rows."""

    source: str
    used: int = 0
    duplicate: int = 0  # kept, as the wwPDB counts them; see `RestraintSet.drop_duplicates`
    disabled: int = 0  # weight 0
    rejected: int = 0  # each reason has a note


@dataclass(frozen=True)
class RestraintSet:
    """Restraints in file order, with duplicates. Every atom is in a residue of `chains`."""

    distances: tuple[DistanceRestraint, ...] = ()
    dihedrals: tuple[DihedralRestraint, ...] = ()
    rdcs: tuple[RdcRestraint, ...] = ()
    chains: tuple[RestraintChain, ...] = ()
    tensors: Mapping[str, AlignmentTensor] = field(default_factory=dict)  # by medium, where declared
    notes: tuple[Note, ...] = ()
    row_counts: tuple[RowCounts, ...] = ()

    def __len__(self) -> int:
        return len(self.distances) + len(self.dihedrals) + len(self.rdcs)

    def __iter__(self) -> Iterator[Restraint]:
        return iter((*self.distances, *self.dihedrals, *self.rdcs))

    def __repr__(self) -> str:
        counts = f"{len(self.distances)} distances, {len(self.dihedrals)} dihedrals and {len(self.rdcs)} RDCs"
        return f"<RestraintSet of {counts}>"

    def get_copy_names(self, chain_name: str) -> list[str]:
        """Return the names of all copies of a chain, including its own."""
        table_chain = next((chain.table_chain for chain in self.chains if chain.name == chain_name), None)
        return [chain.name for chain in self.chains if table_chain and chain.table_chain == table_chain] or [chain_name]

    @property
    def has_fold_information(self) -> bool:
        """Whether there are distances or RDCs. Dihedrals, like shifts, are local."""
        return bool(self.distances or self.rdcs)

    def find_table_chain(self, table: ShiftTable) -> RestraintChain | None:
        """Return the chain with the name and the residue ids of `table`."""
        key = table.chain, table.residue_ids
        return next((chain for chain in self.chains if (chain.name, chain.residue_ids) == key), None)

    def group_rdcs_by_medium(self) -> dict[str, list[RdcRestraint]]:
        return group_by_list(self.rdcs)

    def filter(self, predicate: Callable[[Restraint], bool]) -> Self:
        """Return the restraints for which `predicate` is true."""
        return replace(
            self,
            distances=tuple(filter(predicate, self.distances)),
            dihedrals=tuple(filter(predicate, self.dihedrals)),
            rdcs=tuple(filter(predicate, self.rdcs)),
        )

    def drop_duplicates(self) -> Self:
        """Return the first of each group of restraints that have the same atoms and values."""
        identities: set[Hashable] = set()

        def is_first(restraint: Restraint) -> bool:
            previous_count = len(identities)
            identities.add(restraint.get_identity())
            return len(identities) > previous_count

        return self.filter(is_first)

    def expand_copies(self) -> Self:
        """Return the set with each copy-ambiguous distance spelled out as alternatives to every copy."""

        def expand_restraint(restraint: DistanceRestraint) -> DistanceRestraint:
            if not restraint.is_copy_ambiguous:
                return restraint
            rows = [
                (index, (first, second._replace(chain=copy_name)))
                for index, (first, second) in enumerate(restraint.pairs)
                for copy_name in self.get_copy_names(second.chain)
            ]
            return replace(
                restraint,
                pairs=tuple(pair for _, pair in rows),
                pair_bounds=restraint.pair_bounds and tuple(restraint.pair_bounds[i] for i, _ in rows),
                combination_ids=restraint.combination_ids and tuple(restraint.combination_ids[i] for i, _ in rows),
                is_copy_ambiguous=False,
            )

        return replace(self, distances=tuple(map(expand_restraint, self.distances)))

    def merge_restraints(self, other: RestraintSet) -> Self:
        """Return both sets. A list of `other` whose name is in use gets a numeric suffix, so media stay separate."""
        used_names = {restraint.list_name for restraint in self}
        other_names = dict.fromkeys(restraint.list_name for restraint in other)
        new_names: dict[str, str] = {}
        for name in filter(used_names.__contains__, other_names):
            suffix = 2
            while f"{name}_{suffix}" in used_names or f"{name}_{suffix}" in other_names:
                suffix += 1
            new_names[name] = f"{name}_{suffix}"

        def rename_lists[T: Restraint](restraints: tuple[T, ...]) -> Iterator[T]:
            for item in restraints:
                yield replace(item, list_name=new_names[item.list_name]) if item.list_name in new_names else item

        chain_names = {chain.name for chain in self.chains}
        return replace(
            self,
            distances=(*self.distances, *rename_lists(other.distances)),
            dihedrals=(*self.dihedrals, *rename_lists(other.dihedrals)),
            rdcs=(*self.rdcs, *rename_lists(other.rdcs)),
            chains=(*self.chains, *(chain for chain in other.chains if chain.name not in chain_names)),
            tensors={**self.tensors, **{new_names.get(name, name): item for name, item in other.tensors.items()}},
            notes=self.notes + other.notes,
            row_counts=self.row_counts + other.row_counts,
        )


def group_by_list[T: _Restraint](restraints: tuple[T, ...]) -> dict[str, list[T]]:
    lists: defaultdict[str, list[T]] = defaultdict(list)
    for restraint in restraints:
        lists[restraint.list_name].append(restraint)
    return dict(lists)
