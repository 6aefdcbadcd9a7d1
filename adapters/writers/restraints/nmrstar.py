"""Restraint lists as NMR-STAR 3 save frames."""

from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import product
from typing import NamedTuple

from pynmrstar import Saveframe

from shiftfold.adapters.writers import star
from shiftfold.adapters.writers.identifiers import sanitise_label
from shiftfold.adapters.writers.restraints.common import expand_atom
from shiftfold.adapters.writers.restraints.star_rows import (
    StarList,
    StarRow,
    format_column,
    get_chain_code,
    iterate_lists,
)
from shiftfold.core.data.restraints import AtomReference, RestraintSet

_ENTRY_ID = "shiftfold"
_CONSTRAINT_TYPES = {
    "noe": "NOE",
    "hbond": "hydrogen bond",
    "disulfide": "disulfide bond",
    "pre": "paramagnetic relaxation",
    "crosslink": "crosslink",
}


class _Schema(NamedTuple):
    frame_category: str
    loop_category: str
    fields: dict[str, str]  # `StarRow`'s, by tag


_SCHEMAS = {
    "distance": _Schema(
        "general_distance_constraints",
        "Gen_dist_constraint",
        {"Target_val": "target", "Distance_lower_bound_val": "lower", "Distance_upper_bound_val": "upper"},
    ),
    "dihedral": _Schema(
        "torsion_angle_constraints",
        "Torsion_angle_constraint",
        {
            "Torsion_angle_name": "name",
            "Angle_target_val": "target",
            "Angle_lower_bound_val": "lower",
            "Angle_upper_bound_val": "upper",
        },
    ),
    "rdc": _Schema(
        "RDC_constraints",
        "RDC_constraint",
        {"RDC_val": "target", "RDC_val_err": "error", "RDC_val_scale_factor": "scale"},
    ),
}


def _expand_rows(rows: list[StarRow]) -> Iterator[StarRow]:
    """Yield a row for each pair of real atoms. The rows of a combination keep their wildcards, as they are not ORed."""
    for row in rows:
        if row.combination_id:
            yield row
            continue
        groups = ([atom._replace(atom_name=name) for name in expand_atom(atom)] for atom in row.atoms)
        yield from (row._replace(atoms=pair) for pair in product(*groups) if pair[0] != pair[1])


class _FrameFactory:
    def __init__(self, restraints: RestraintSet, entity_ids: Mapping[str, int]) -> None:
        self._entity_ids = entity_ids
        self._numbers = {
            (chain.name, residue_id): number
            for chain in restraints.chains
            for number, residue_id in enumerate(chain.residue_ids, 1)
        }

    def _get_atom_columns(self, atoms: tuple[AtomReference, ...]) -> dict[str, object]:
        entity_ids = [self._entity_ids[atom.chain] for atom in atoms]
        numbers = [self._numbers[atom[:2]] for atom in atoms]
        return {
            "Entity_assembly_ID": entity_ids,
            "Entity_ID": entity_ids,
            "Comp_index_ID": numbers,
            "Seq_ID": numbers,
            "Comp_ID": [sanitise_label(atom.residue_name) for atom in atoms],
            "Atom_ID": [atom.atom_name for atom in atoms],
            "Auth_asym_ID": [get_chain_code(atom.chain) for atom in atoms],
            "Auth_seq_ID": [sanitise_label(atom.residue_id) for atom in atoms],
        }

    def create_frame(self, restraint_list: StarList, list_id: int) -> Saveframe:
        schema, is_distance = _SCHEMAS[restraint_list.category], restraint_list.category == "distance"
        rows = list(dict.fromkeys(_expand_rows(restraint_list.rows))) if is_distance else restraint_list.rows
        frame_name = f"{schema.frame_category}_{list_id}"
        tags: dict[str, object] = {"Sf_category": schema.frame_category, "Sf_framecode": frame_name}
        tags |= {"Entry_ID": _ENTRY_ID, "ID": list_id, "Name": sanitise_label(restraint_list.name)}
        if restraint_list.origin:
            tags["Constraint_type"] = _CONSTRAINT_TYPES[restraint_list.origin]
        if tensor := restraint_list.tensor:
            tags |= {"Tensor_magnitude": tensor.magnitude, "Tensor_rhombicity": tensor.rhombicity}
        columns: dict[str, object] = {
            "Index_ID": list(range(1, len(rows) + 1)),
            "ID": [row.restraint_id for row in rows],
            "Combination_ID": format_column(rows, "combination_id"),
        }
        if is_distance:
            member_counts: Counter[int] = Counter()
            member_ids = []
            for row in rows:
                member_counts[row.restraint_id] += 1
                member_ids.append(member_counts[row.restraint_id])
            columns["Member_ID"] = member_ids
            columns["Member_logic_code"] = ["OR" if member_counts[row.restraint_id] > 1 else None for row in rows]
        for number, atoms in enumerate(zip(*(row.atoms for row in rows), strict=True), 1):
            columns |= {f"{tag}_{number}": column for tag, column in self._get_atom_columns(atoms).items()}
        columns |= {tag: format_column(rows, name) for tag, name in (schema.fields | {"Weight": "weight"}).items()}
        columns |= {"Entry_ID": _ENTRY_ID, f"{schema.loop_category}_list_ID": list_id}
        return star.build_frame(f"{schema.loop_category}_list", frame_name, tags, {schema.loop_category: [columns]})


def create_nmrstar_frames(
    restraints: RestraintSet, entity_ids: Mapping[str, int], first_id: int = 1
) -> list[Saveframe]:
    """Return a frame for each list, numbered from `first_id` within its category.

    `entity_ids` gives the ID of each of `restraints.chains`, both as an entity and as a member of the assembly.
    """
    factory, frames = _FrameFactory(restraints, entity_ids), []
    list_counts: Counter[str] = Counter()
    for restraint_list in iterate_lists(restraints):
        frames.append(factory.create_frame(restraint_list, first_id + list_counts[restraint_list.category]))
        list_counts[restraint_list.category] += 1
    return frames
