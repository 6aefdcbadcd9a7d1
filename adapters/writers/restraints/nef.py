"""Restraint lists as NEF save frames."""

from collections.abc import Collection

from pynmrstar import Saveframe

from shiftfold.adapters.unique_names import make_names_unique
from shiftfold.adapters.writers import star
from shiftfold.adapters.writers.identifiers import sanitise_label
from shiftfold.adapters.writers.restraints.star_rows import StarList, format_column, get_chain_code, iterate_lists
from shiftfold.core.data.restraints import RestraintSet

_VALUE_FIELDS = {
    "weight": "weight",
    "target_value": "target",
    "target_value_uncertainty": "error",
    "lower_limit": "lower",
    "upper_limit": "upper",
}
_EXTRA_FIELDS = {"distance": {}, "dihedral": {"name": "name"}, "rdc": {"scale": "scale"}}


def _create_frame(restraint_list: StarList, frame_name: str) -> Saveframe:
    category, rows = f"nef_{restraint_list.category}_restraint", restraint_list.rows
    tags: dict[str, object] = {
        "sf_category": f"{category}_list",
        "sf_framecode": frame_name,
        "potential_type": "undefined",
        "restraint_origin": "disulfide_bond" if restraint_list.origin == "disulfide" else restraint_list.origin,
    }
    if tensor := restraint_list.tensor:
        tags |= {"tensor_magnitude": tensor.magnitude, "tensor_rhombicity": tensor.rhombicity}
    columns: dict[str, object] = {
        "index": list(range(1, len(rows) + 1)),
        "restraint_id": [row.restraint_id for row in rows],
        "restraint_combination_id": format_column(rows, "combination_id"),
    }
    for number, atoms in enumerate(zip(*(row.atoms for row in rows), strict=True), 1):
        columns[f"chain_code_{number}"] = [get_chain_code(atom.chain) for atom in atoms]
        columns[f"sequence_code_{number}"] = [atom.residue_id for atom in atoms]
        columns[f"residue_name_{number}"] = [sanitise_label(atom.residue_name) for atom in atoms]
        columns[f"atom_name_{number}"] = [atom.atom_name for atom in atoms]
    for tag, field_name in (_VALUE_FIELDS | _EXTRA_FIELDS[restraint_list.category]).items():
        columns[tag] = format_column(rows, field_name)
    return star.build_frame(f"{category}_list", frame_name, tags, {category: [columns]})


def create_nef_frames(restraints: RestraintSet, used_names: Collection[str] = ()) -> list[Saveframe]:
    """Return a frame for each list, with names that are not in `used_names`.

    The file's molecular system must hold all of `restraints.chains`.
    """
    lists = list(iterate_lists(restraints))
    names = [f"nef_{item.category}_restraint_list_{sanitise_label(item.name)}" for item in lists]
    names = make_names_unique([*used_names, *names], fold_case=True)[len(used_names) :]
    return list(map(_create_frame, lists, names, strict=True))
