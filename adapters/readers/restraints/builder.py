"""From parsed rows to restraints: the rules that all formats share."""

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from itertools import product
from typing import TypedDict

from shiftfold.adapters.readers.restraints.atom_names import find_torsion_name, get_torsions, merge_atom_names
from shiftfold.adapters.readers.restraints.molecule import MolecularSystem
from shiftfold.adapters.readers.restraints.rejections import RejectionLog, RowError
from shiftfold.adapters.readers.restraints.resolution import AtomResolver
from shiftfold.adapters.readers.restraints.rows import DECIMALS, UNBOUNDED_DISTANCE, Category, Row
from shiftfold.core.data.restraints import (
    FULL_CIRCLE,
    AtomPair,
    AtomReference,
    DihedralRestraint,
    DistanceOrigin,
    DistanceRestraint,
    RdcRestraint,
    Restraint,
)

_MAX_VALUE = 1e6
_MAX_ANGLE = 2 * FULL_CIRCLE
_MAX_ID_LENGTH = 9
_MAX_SAME_COPY_SEPARATION = 1  # intra-residue and sequential distances are taken to be within one copy


class _Provenance(TypedDict):
    weight: float
    list_name: str
    restraint_id: int
    source: str
    line: int


def _check_values(row: Row) -> None:
    if row.rejection:
        raise RowError(row.rejection)
    for value in (row.lower, row.upper, row.target, row.error, row.weight, row.scale):
        if value is not None and not abs(value) < _MAX_VALUE:
            raise RowError("bad_value")
    if (row.weight or 0) < 0 or (row.error or 0) < 0:
        raise RowError("bad_value")


def _get_bounds(row: Row) -> tuple[float | None, float | None]:
    """Return the row's limits, with target ± error in place of an absent one."""
    if row.target is None or row.error is None:
        return row.lower, row.upper
    lower = round(row.target - row.error, DECIMALS) if row.lower is None else row.lower
    upper = round(row.target + row.error, DECIMALS) if row.upper is None else row.upper
    return lower, upper


def _get_distance_bounds(row: Row) -> tuple[float, float]:
    lower, upper = _get_bounds(row)
    upper = row.target if upper is None else upper
    bounds = max(lower or 0.0, 0.0), math.inf if upper is None or upper >= UNBOUNDED_DISTANCE else upper
    if not bounds[0] <= bounds[1] or bounds[1] == 0 or bounds == (0, math.inf):
        raise RowError("bad_value")
    return bounds


def _get_arc(row: Row) -> tuple[float, float]:
    lower, upper = _get_bounds(row)
    if lower is None or upper is None or max(abs(lower), abs(upper)) > _MAX_ANGLE:
        raise RowError("bad_value")
    width = min(upper - lower, FULL_CIRCLE) if upper >= lower else (upper - lower) % FULL_CIRCLE or FULL_CIRCLE
    return lower, round(lower + width, DECIMALS)


def _orient_pairs(pairs: list[AtomPair]) -> list[AtomPair]:
    """Return the pairs, with those between the same two groups of atoms in the order of the first such pair."""
    orientations: set[Hashable] = set()
    oriented = []
    for first, second in pairs:
        groups = tuple((atom.chain, atom.residue_id, atom.atom_name[:-1]) for atom in (first, second))
        is_reversed = groups not in orientations and groups[::-1] in orientations
        orientations.add(groups[::-1] if is_reversed else groups)
        oriented.append((second, first) if is_reversed else (first, second))
    return oriented


def _merge_pairs(pairs: list[AtomPair]) -> list[AtomPair]:
    """Return the same alternatives with each complete group of atoms as one wildcard."""
    pairs = _orient_pairs(pairs)
    for _ in range(2):  # each pass merges the second atoms, and swaps the two
        names: defaultdict[tuple[AtomReference, AtomReference], set[str]] = defaultdict(set)
        for first, second in pairs:
            names[first, AtomReference(*second[:3], "")].add(second.atom_name)
        pairs = [
            (AtomReference(*residue[:3], name), first)
            for (first, residue), group in names.items()
            for name in (merge_atom_names(residue.residue_name, frozenset(group)) if len(group) > 1 else group)
        ]
    return pairs


def _infer_origin(first: AtomReference, second: AtomReference) -> DistanceOrigin:
    elements = first.atom_name[0] + second.atom_name[0]
    if elements in ("HO", "OH", "NO", "ON"):
        return "hbond"
    if first.residue_name == second.residue_name == "CYS" and elements in ("SS", "SC", "CS"):
        return "disulfide"
    return "noe" if set(elements) <= set("HQM") else "other"


def _assign_ids(keys: Sequence[Hashable]) -> list[int]:
    """Return the file's restraint ids if all are distinct integers, and otherwise 1, 2, 3 and so on."""
    ids = [int(key) for key in keys if isinstance(key, str) and key.isdecimal() and len(key) <= _MAX_ID_LENGTH]
    return ids if len(set(ids)) == len(keys) else list(range(1, len(keys) + 1))


class RestraintBuilder:
    """Builds the restraints of one file, and records the rows that it does not use."""

    def __init__(self, source: str, resolver: AtomResolver, system: MolecularSystem) -> None:
        self.rejections = RejectionLog()
        self.disabled_count = 0
        self._source, self._resolver, self._system = source, resolver, system

    def build_list(self, category: Category, list_name: str, rows: Sequence[Row]) -> list[tuple[Restraint, int]]:
        """Return each restraint with its row count. A restraint with a rejected row is rejected whole."""
        groups: defaultdict[Hashable, list[Row]] = defaultdict(list)
        for row in rows:
            if row.weight == 0:
                self.disabled_count += 1
            else:
                groups[row.key].append(row)
        builders: dict[Category, Callable[[Sequence[Row], _Provenance], Restraint]] = {
            "distance": self._build_distance,
            "dihedral": self._build_dihedral,
            "rdc": self._build_rdc,
        }
        build = builders[category]
        restraints: list[tuple[Restraint, int]] = []
        for restraint_id, group in zip(_assign_ids(list(groups)), groups.values(), strict=True):
            provenance = _Provenance(
                weight=group[0].weight or 1.0,
                list_name=list_name,
                restraint_id=restraint_id,
                source=self._source,
                line=group[0].line,
            )
            try:
                restraints.append((build(group, provenance), len(group)))
            except RowError as group_error:
                errors: list[RowError | None] = []
                for row in group:
                    try:
                        build([row], provenance)
                        errors.append(None)
                    except RowError as error:
                        errors.append(error)
                for row, row_error in zip(group, errors, strict=True):
                    cause = row_error or (RowError("incomplete") if any(errors) else group_error)
                    self.rejections.record_row(cause.reason, row.line, cause.example)
        return restraints

    def _get_position(self, atom: AtomReference) -> int:
        return self._system.get_positions(atom.chain)[atom.residue_id]

    def _is_copy_ambiguous(self, rows: Sequence[Row], pairs: Sequence[AtomPair]) -> bool:
        if self._resolver.names_copies or any(atom.chain for row in rows for atom in row.atoms):
            return False
        return any(
            first.chain == second.chain
            and abs(self._get_position(first) - self._get_position(second)) > _MAX_SAME_COPY_SEPARATION
            and len(self._system.get_copies(self._system.chains[first.chain])) > 1
            for first, second in pairs
        )

    def _build_distance(self, rows: Sequence[Row], provenance: _Provenance) -> DistanceRestraint:
        pairs: list[AtomPair] = []
        pair_bounds: list[tuple[float, float]] = []
        combination_ids: list[str] = []
        for row in rows:
            _check_values(row)
            has_values = row is rows[0] or (row.lower, row.upper, row.target) != (None, None, None)
            bounds = _get_distance_bounds(row if has_values else rows[0])
            for pair in product(self._resolver.resolve_atom(row.atoms[0]), self._resolver.resolve_atom(row.atoms[1])):
                if pair[0] != pair[1] or not pair[0].atom_name.isalnum():
                    pairs.append(pair)
                    pair_bounds.append(bounds)
                    combination_ids.append(row.combination_id)
        if not pairs:
            raise RowError("same_atom", str(self._resolver.resolve_atom(rows[0].atoms[0])[0]))
        lower, upper = pair_bounds[0]
        if len(set(pair_bounds)) > 1:
            lower, upper = min(bounds[0] for bounds in pair_bounds), max(bounds[1] for bounds in pair_bounds)
        else:
            pair_bounds = []
        if len(pairs) == 1 or not any(combination_ids):
            combination_ids = []
        if len(pairs) > 1 and not pair_bounds and not combination_ids:
            pairs = _merge_pairs(pairs)
        return DistanceRestraint(
            tuple(pairs),
            lower,
            upper,
            rows[0].origin or _infer_origin(*pairs[0]),
            rows[0].target,
            tuple(pair_bounds),
            tuple(combination_ids),
            self._is_copy_ambiguous(rows, pairs),
            **provenance,
        )

    def _resolve_single_atoms(self, row: Row) -> list[AtomReference]:
        references = list(map(self._resolver.resolve_atom, row.atoms))
        if any(len(alternatives) > 1 for alternatives in references):
            raise RowError("unsupported")
        atoms = [alternatives[0] for alternatives in references]
        if len(set(atoms)) < len(atoms):
            raise RowError("same_atom", str(max(atoms, key=atoms.count)))
        return atoms

    def _add_torsion_atoms(self, row: Row) -> Row:
        """Return a row that names a residue and a torsion with that torsion's four atoms."""
        chain, index = self._resolver.find_residue(row.atoms[0])
        residue_name = chain.residue_names[index]
        torsion = get_torsions(residue_name).get("CHI2" if (residue_name, row.name) == ("ILE", "CHI21") else row.name)
        if not torsion:
            raise RowError("unknown_atom", f"{chain.residue_ids[index]} {residue_name} {row.name}")
        return row._replace(
            atoms=tuple(row.atoms[0]._replace(atom_name=atom_name, residue_step=step) for step, atom_name in torsion)
        )

    def _build_dihedral(self, rows: Sequence[Row], provenance: _Provenance) -> DihedralRestraint:
        members = []
        for row in rows:
            _check_values(row)
            atoms = self._resolve_single_atoms(self._add_torsion_atoms(row) if len(row.atoms) == 1 else row)
            name = next(filter(None, (self._find_torsion_name(atoms, atom) for atom in atoms[1:3])), row.name)
            first, second, third, fourth = atoms
            combination_id = row.combination_id if len(rows) > 1 else ""
            arc = _get_arc(row)
            members.append(
                DihedralRestraint(
                    (first, second, third, fourth), *arc, name, row.target, (), combination_id, **provenance
                )
            )
        return replace(members[0], alternatives=tuple(members[1:])) if len(members) > 1 else members[0]

    def _find_torsion_name(self, atoms: Sequence[AtomReference], owner: AtomReference) -> str:
        steps = [(self._get_position(atom) - self._get_position(owner), atom.atom_name) for atom in atoms]
        return find_torsion_name(owner.residue_name, steps)

    def _build_rdc(self, rows: Sequence[Row], provenance: _Provenance) -> RdcRestraint:
        row = rows[0]
        if len(rows) > 1:
            raise RowError("unsupported")
        _check_values(row)
        value, error = row.target, row.error
        if row.lower is not None and row.upper is not None and row.lower <= row.upper:
            value = round((row.lower + row.upper) / 2, DECIMALS) if value is None else value
            error = round((row.upper - row.lower) / 2, DECIMALS) if error is None else error
        if value is None:
            raise RowError("bad_value")
        first, second = self._resolve_single_atoms(row)
        return RdcRestraint((first, second), value, error or None, row.scale or 1.0, **provenance)
