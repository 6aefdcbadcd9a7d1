"""A `RestraintSet` as flat arrays of indices into an `AtomTable`. Units are Å, degrees and Hz.

A restraint holds if any of its alternatives does, and an alternative holds if all of its terms do. Nearly every
restraint has one alternative with one term. A distance term bounds (Σ d⁻⁶)^(-1/6) over a slice of atom pairs.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence, Sized
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np

from shiftfold.core.analysis.validation.atom_selection import (
    AtomSelector,
    SelectedAtom,
    UnresolvedAtomError,
    UnresolvedReason,
)
from shiftfold.core.analysis.validation.residue_mapping import ResidueMapping, map_residues_by_sequence
from shiftfold.core.constants.residues import RESIDUES
from shiftfold.core.data.ensemble import MISSING, AtomTable
from shiftfold.core.data.restraints import (
    AtomReference,
    DihedralRestraint,
    DistanceRestraint,
    DistanceTerm,
    RdcRestraint,
    Restraint,
    RestraintSet,
)
from shiftfold.core.data.table import RESIDUE_NAMES, Bools, Floats, Ints, Note

NH_BOND_ANGSTROMS = 1.041  # the reference length of `ResolvedRdcs.scales`

_GYROMAGNETIC_RATIOS = {"H": 267.522, "C": 67.283, "N": -27.116}  # 1H, 13C and 15N, in 10^6 rad/s/T
# Effective lengths of bonds to hydrogen, by heavy atom: Ottiger and Bax, J. Am. Chem. Soc. 120, 12334 (1998).
_BOND_ANGSTROMS = {"N": NH_BOND_ANGSTROMS, "C": 1.117}
_REASON_DESCRIPTIONS: dict[UnresolvedReason, str] = {
    "missing_residue": "name a residue that the model lacks",
    "different_residue": "name a side chain that is of another type in the model",
    "missing_atom": "name an atom that the model lacks",
    "unsupported_atoms": "name atoms for which the angle, coupling or distance is undefined",
}

type _AtomPair = tuple[SelectedAtom, SelectedAtom]


class TermGroups(NamedTuple):
    """Which terms make each alternative, and which alternatives each restraint, as offsets with a final end."""

    alternative_offsets: Ints  # (alternative + 1,) into the terms
    restraint_offsets: Ints  # (restraint + 1,) into the alternatives

    @property
    def term_restraints(self) -> Ints:
        """(term,): the index of each term's restraint."""
        term_counts = np.diff(self.alternative_offsets[self.restraint_offsets])
        return np.repeat(np.arange(len(term_counts)), term_counts)

    def reduce_violations(self, term_violations: Floats) -> Floats:
        """Return (..., restraint) from (..., term): the least, over alternatives, of the largest of their terms."""
        by_alternative = np.maximum.reduceat(term_violations, self.alternative_offsets[:-1], axis=-1)
        return np.minimum.reduceat(by_alternative, self.restraint_offsets[:-1], axis=-1)


@dataclass(frozen=True, eq=False)
class ResolvedDistances:
    """`atom_pairs` has both partners of every x/y name; `select_stereo_pairs` gives those of one assignment."""

    restraints: tuple[DistanceRestraint, ...]
    groups: TermGroups
    lower: Floats  # (term,)
    upper: Floats  # (term,); inf if there is none
    weights: Floats  # (term,)
    pair_offsets: Ints  # (term + 1,): term i has atom_pairs[pair_offsets[i] : pair_offsets[i + 1]], which is not empty
    atom_pairs: Ints  # (pair, 2)
    paddings: Floats  # (pair,): how much nearer than their substitutes the missing atoms can be; 0 without any
    stereo_centers: Ints  # (pair, 2): each atom's prochiral centre; MISSING unless its name has x or y
    stereo_states: Ints  # (pair, 2): the state of that centre, 0 or 1, in which the pair applies
    stereo_center_count: int

    def select_stereo_pairs(self, center_states: Ints) -> Bools:
        """Return the (..., pair) mask for (..., centre) states. In state 0, x is the lower-numbered branch."""
        padded_states = np.concatenate([center_states, np.zeros((*center_states.shape[:-1], 1), np.intp)], axis=-1)
        return np.asarray((padded_states[..., self.stereo_centers] == self.stereo_states).all(axis=-1))


@dataclass(frozen=True, eq=False)
class ResolvedDihedrals:
    restraints: tuple[DihedralRestraint, ...]
    groups: TermGroups
    atom_indices: Ints  # (term, 4)
    centers: Floats  # (term,)
    half_widths: Floats  # (term,)
    weights: Floats  # (term,)


@dataclass(frozen=True, eq=False)
class ResolvedRdcs:
    """The couplings of one medium: value = scale · Da · [(3 cos²θ - 1) + 1.5 R sin²θ cos 2φ], with Da for N-H.

    A scale has the physical sign, so that of C-H is negative. Files may follow another convention: see `rdcs.py`.
    """

    medium: str
    restraints: tuple[RdcRestraint, ...]
    atom_pairs: Ints  # (coupling, 2)
    values: Floats  # as in the file
    errors: Floats  # NaN if not given
    weights: Floats
    scales: Floats  # the dipolar constant relative to N-H
    uses_model_distance: Bools  # if so, multiply the scale by (NH_BOND_ANGSTROMS / distance)³; false for N-H and C-H
    bond_types: tuple[str, ...]  # such as "H-N" or "CA-HA"


class UnresolvedRestraint(NamedTuple):
    restraint: Restraint
    reason: UnresolvedReason
    atom: AtomReference  # the first that did not resolve


@dataclass(frozen=True, eq=False)
class ResolvedRestraints:
    table: AtomTable
    distances: ResolvedDistances
    dihedrals: ResolvedDihedrals
    rdcs: tuple[ResolvedRdcs, ...]
    unresolved: tuple[UnresolvedRestraint, ...]

    @property
    def unresolved_notes(self) -> tuple[Note, ...]:
        """One for each reason in `unresolved`, with a count and an example."""
        counts = Counter(item.reason for item in self.unresolved)
        examples = {item.reason: item.atom for item in reversed(self.unresolved)}
        return tuple(
            Note(
                "unresolved_restraints",
                f"restraints that {_REASON_DESCRIPTIONS[reason]} are left out: {count}, as with {examples[reason]}",
            )
            for reason, count in counts.items()
        )


def resolve_restraints(
    restraints: RestraintSet, table: AtomTable, mapping: ResidueMapping | None = None, use_substitutes: bool = False
) -> ResolvedRestraints:
    """Resolve `restraints` against `table`, whose atoms have IUPAC names. By default, residues are mapped by sequence.

    A restraint is unresolved if any of its assignments is: the missing one could be the one that holds. With
    `use_substitutes`, a distance to a missing atom is taken to the nearest atom that is present, with a padding.
    """
    if mapping is None:
        mapping = map_residues_by_sequence(restraints, table)
    selector = AtomSelector(table, mapping, use_substitutes)
    unresolved: list[UnresolvedRestraint] = []
    distances = _resolve_distances(restraints.expand_copies().distances, selector, unresolved)
    dihedrals = _resolve_dihedrals(restraints.dihedrals, selector, unresolved)
    media = [
        _resolve_rdcs(medium, couplings, selector, table, unresolved)
        for medium, couplings in restraints.group_rdcs_by_medium().items()
    ]
    return ResolvedRestraints(table, distances, dihedrals, tuple(media), tuple(unresolved))


def _resolve_each[R: Restraint, T](
    restraints: Iterable[R], resolve: Callable[[R], T], unresolved: list[UnresolvedRestraint]
) -> tuple[tuple[R, ...], list[T]]:
    """Return the restraints that resolve and their results, and append the others to `unresolved`."""
    resolved, results = [], []
    for restraint in restraints:
        try:
            results.append(resolve(restraint))
        except UnresolvedAtomError as error:
            unresolved.append(UnresolvedRestraint(restraint, error.reason, error.atom))
        else:
            resolved.append(restraint)
    return tuple(resolved), results


def _compute_offsets(groups: Iterable[Sized]) -> Ints:
    return np.cumsum([0, *map(len, groups)])


def _flatten_terms[T](restraints: Sequence[Sequence[Sequence[T]]]) -> tuple[TermGroups, list[T]]:
    alternatives = [alternative for restraint in restraints for alternative in restraint]
    groups = TermGroups(_compute_offsets(alternatives), _compute_offsets(restraints))
    return groups, [term for alternative in alternatives for term in alternative]


def _resolve_distances(
    restraints: Iterable[DistanceRestraint], selector: AtomSelector, unresolved: list[UnresolvedRestraint]
) -> ResolvedDistances:
    def resolve_restraint(restraint: DistanceRestraint) -> list[list[tuple[DistanceTerm, list[_AtomPair]]]]:
        return [[(term, _list_atom_pairs(term, selector)) for term in terms] for terms in restraint.group_terms()]

    resolved, results = _resolve_each(restraints, resolve_restraint, unresolved)
    groups, terms = _flatten_terms(results)
    atoms = [atom for _, pairs in terms for pair in pairs for atom in pair]
    return ResolvedDistances(
        restraints=resolved,
        groups=groups,
        lower=np.array([term.lower for term, _ in terms], dtype=np.float64),
        upper=np.array([term.upper for term, _ in terms], dtype=np.float64),
        weights=np.array([restraint.weight for restraint in resolved], dtype=np.float64)[groups.term_restraints],
        pair_offsets=_compute_offsets(pairs for _, pairs in terms),
        atom_pairs=np.array([atom.atom_index for atom in atoms], dtype=np.intp).reshape(-1, 2),
        paddings=np.array([atom.padding for atom in atoms]).reshape(-1, 2).sum(axis=1),
        stereo_centers=np.array([atom.stereo_center for atom in atoms], dtype=np.intp).reshape(-1, 2),
        stereo_states=np.array([atom.stereo_state for atom in atoms], dtype=np.intp).reshape(-1, 2),
        stereo_center_count=len(selector.stereo_centers),
    )


def _list_atom_pairs(term: DistanceTerm, selector: AtomSelector) -> list[_AtomPair]:
    """Return each pair of different atoms once. One that both x and y name applies in either state."""
    pairs: dict[tuple[int, str, int, str], _AtomPair] = {}
    for first_reference, second_reference in term.pairs:
        for first, second in product(selector.select_atoms(first_reference), selector.select_atoms(second_reference)):
            first_key, second_key = (first.atom_index, first.name), (second.atom_index, second.name)
            is_contradictory = first.stereo_center == second.stereo_center and first.stereo_state != second.stereo_state
            if first_key == second_key or is_contradictory:
                continue
            if first_key > second_key:
                first, second, first_key, second_key = second, first, second_key, first_key
            key = first_key + second_key
            if earlier := pairs.get(key):
                first, second = _merge_stereo_states(earlier[0], first), _merge_stereo_states(earlier[1], second)
            pairs[key] = first, second
    if not pairs:
        raise UnresolvedAtomError("unsupported_atoms", term.pairs[0][0])
    return list(pairs.values())


def _merge_stereo_states(first: SelectedAtom, second: SelectedAtom) -> SelectedAtom:
    return first if first == second else first._replace(stereo_center=MISSING, stereo_state=0)


def _resolve_dihedrals(
    restraints: Iterable[DihedralRestraint], selector: AtomSelector, unresolved: list[UnresolvedRestraint]
) -> ResolvedDihedrals:
    def resolve_restraint(restraint: DihedralRestraint) -> list[list[tuple[DihedralRestraint, list[int]]]]:
        alternatives: dict[str | int, list[tuple[DihedralRestraint, list[int]]]] = {}
        for index, row in enumerate((restraint, *restraint.alternatives)):
            atom_indices = [selector.select_single_atom(atom) for atom in row.atoms]
            alternatives.setdefault(row.combination_id or index, []).append((row, atom_indices))
        return list(alternatives.values())

    resolved, results = _resolve_each(restraints, resolve_restraint, unresolved)
    groups, terms = _flatten_terms(results)
    return ResolvedDihedrals(
        restraints=resolved,
        groups=groups,
        atom_indices=np.array([atom_indices for _, atom_indices in terms], dtype=np.intp).reshape(-1, 4),
        centers=np.array([row.center for row, _ in terms], dtype=np.float64),
        half_widths=np.array([row.half_width for row, _ in terms], dtype=np.float64),
        weights=np.array([row.weight for row, _ in terms], dtype=np.float64),
    )


def _resolve_rdcs(
    medium: str,
    restraints: Iterable[RdcRestraint],
    selector: AtomSelector,
    table: AtomTable,
    unresolved: list[UnresolvedRestraint],
) -> ResolvedRdcs:
    def resolve_restraint(restraint: RdcRestraint) -> list[int]:
        pair = [selector.select_single_atom(atom) for atom in restraint.atoms]
        if pair[0] == pair[1] or any(table.elements[index] not in _GYROMAGNETIC_RATIOS for index in pair):
            raise UnresolvedAtomError("unsupported_atoms", restraint.atoms[0])
        return pair

    resolved, pairs = _resolve_each(restraints, resolve_restraint, unresolved)
    lengths = np.array([_get_bond_length(table, *pair) for pair in pairs], dtype=np.float64)
    ratios = np.array([[_GYROMAGNETIC_RATIOS[table.elements[index]] for index in pair] for pair in pairs])
    relative_ratios = ratios.reshape(-1, 2).prod(axis=1) / (_GYROMAGNETIC_RATIOS["N"] * _GYROMAGNETIC_RATIOS["H"])
    return ResolvedRdcs(
        medium=medium,
        restraints=resolved,
        atom_pairs=np.array(pairs, dtype=np.intp).reshape(-1, 2),
        values=np.array([restraint.value for restraint in resolved], dtype=np.float64),
        errors=np.array([restraint.error for restraint in resolved], dtype=np.float64),
        weights=np.array([restraint.weight for restraint in resolved], dtype=np.float64),
        scales=relative_ratios * (NH_BOND_ANGSTROMS / np.nan_to_num(lengths, nan=NH_BOND_ANGSTROMS)) ** 3,
        uses_model_distance=np.isnan(lengths),
        bond_types=tuple("-".join(sorted(table.atom_names[index] for index in pair)) for pair in pairs),
    )


def _get_bond_length(table: AtomTable, first: int, second: int) -> float:
    """Return the effective length of a bond to hydrogen, which differs between force fields; NaN for other pairs."""
    proton, heavy_atom = (first, second) if table.is_hydrogen[first] else (second, first)
    residue_index = table.residue_indices[proton]
    topology = RESIDUES[RESIDUE_NAMES.get(table.sequence[residue_index], "ALA")]  # any residue has its backbone
    definition = topology.possible_atoms.get(table.atom_names[proton])
    if definition and definition.element == "H" and table.find_atom(residue_index, definition.parent) == heavy_atom:
        return _BOND_ANGSTROMS[table.elements[heavy_atom]]
    return np.nan
