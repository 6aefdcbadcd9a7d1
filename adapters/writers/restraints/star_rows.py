"""Restraint lists as the rows that NEF and NMR-STAR both hold, under their own tags."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

from shiftfold.adapters.readers.restraints.rows import Category
from shiftfold.adapters.writers.identifiers import sanitise_label
from shiftfold.adapters.writers.restraints.row_formats import format_number
from shiftfold.core.data.restraints import (
    AlignmentTensor,
    AtomReference,
    DihedralRestraint,
    DistanceOrigin,
    DistanceRestraint,
    Restraint,
    RestraintSet,
    group_by_list,
)

_MAX_CHAIN_CODE_LENGTH = 8


class StarRow(NamedTuple):
    restraint_id: int
    combination_id: str
    atoms: tuple[AtomReference, ...]
    weight: float
    target: float | None
    error: float | None = None
    lower: float | None = None
    upper: float | None = None
    scale: float | None = None
    name: str = ""


class StarList(NamedTuple):
    category: Category
    name: str
    rows: list[StarRow]
    origin: DistanceOrigin | None = None
    tensor: AlignmentTensor | None = None


def get_chain_code(chain_name: str) -> str:
    """Return the chain's name as `identifiers.distinct` shortens it."""
    return sanitise_label(chain_name[:_MAX_CHAIN_CODE_LENGTH])


def format_column(rows: Sequence[StarRow], field_name: str) -> list[object]:
    """Return one field of all rows as text, with None for an absent value."""
    values = (getattr(row, field_name) for row in rows)
    return [
        sanitise_label(value)
        if value and isinstance(value, str)
        else None
        if value in (None, "")
        else format_number(value)
        for value in values
    ]


def _create_rows(restraint: Restraint) -> Iterator[StarRow]:
    restraint_id, weight = restraint.restraint_id, restraint.weight
    if isinstance(restraint, DistanceRestraint):
        members = zip(restraint.pairs, restraint.get_pair_bounds(), restraint.get_combination_ids(), strict=True)
        for pair, (lower, upper), combination_id in members:
            limits = lower or None, upper if upper < math.inf else None
            yield StarRow(restraint_id, combination_id, pair, weight, restraint.target, None, *limits)
    elif isinstance(restraint, DihedralRestraint):
        for row in (restraint, *restraint.alternatives):
            yield StarRow(
                restraint_id,
                row.combination_id,
                row.atoms,
                weight,
                row.target,
                None,
                row.lower,
                row.upper,
                name=row.name,
            )
    else:
        yield StarRow(
            restraint_id, "", restraint.atoms, weight, restraint.value, restraint.error, scale=restraint.scale
        )


def _collect_rows(restraints: Sequence[Restraint]) -> list[StarRow]:
    """Restraints are numbered from 1 if their ids are not distinct."""
    if len({restraint.restraint_id for restraint in restraints}) < len(restraints):
        restraints = [replace(restraint, restraint_id=number) for number, restraint in enumerate(restraints, 1)]
    return [row for restraint in restraints for row in _create_rows(restraint)]


def _get_stated_origin(restraint: DistanceRestraint) -> str:
    """Return the origin if a reader could not infer it from the atoms."""
    return restraint.origin if restraint.origin in ("pre", "crosslink") else ""


def iterate_lists(restraints: RestraintSet) -> Iterator[StarList]:
    """A list has one origin, so PRE and crosslink distances are split from those of other origins."""
    for name, distances in group_by_list(restraints.expand_copies().distances).items():
        groups = {
            key: list(members)
            for key, members in groupby(sorted(distances, key=_get_stated_origin), _get_stated_origin)
        }
        for key, group in groups.items():
            origins = {restraint.origin for restraint in group}
            origin = group[0].origin if len(origins) == 1 and "other" not in origins else None
            yield StarList(
                "distance", f"{name}_{key}" if key and len(groups) > 1 else name, _collect_rows(group), origin
            )
    for name, dihedrals in group_by_list(restraints.dihedrals).items():
        yield StarList("dihedral", name, _collect_rows(dihedrals))
    for name, couplings in restraints.group_rdcs_by_medium().items():
        yield StarList("rdc", name, _collect_rows(couplings), tensor=restraints.tensors.get(name))
