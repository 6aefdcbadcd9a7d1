"""NEF 1.1: the molecular system and the shifts as read; for predictions, also secondary structure and restraints."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence

from pynmrstar import Loop, Saveframe

from shiftfold.adapters.unique_names import make_names_unique
from shiftfold.adapters.writers import provenance, star
from shiftfold.adapters.writers.atom_shifts import ISOTOPES, Atoms
from shiftfold.adapters.writers.chain_summary import SEQUENCE_ALONE
from shiftfold.adapters.writers.formats.side_chain_shifts import list_all_shifts
from shiftfold.adapters.writers.identifiers import (
    disambiguate_items,
    get_list_label,
    group_by_list,
    sanitise_comment,
    sanitise_label,
)
from shiftfold.adapters.writers.residues import build_result_columns
from shiftfold.adapters.writers.star import Rows, add_serial_numbers
from shiftfold.core import VERSION
from shiftfold.core.analysis.restraints import derive_dihedral_restraints
from shiftfold.core.data.prediction import Prediction
from shiftfold.core.data.table import ShiftTable

RESULT_FRAME_NAME = re.compile(
    r"(nefpls_secondary_structure|shiftfold_prediction|nef_dihedral_restraint_list)_shiftfold_"
)

_STATES = {"H": "alpha_helix", "E": "beta_sheet", "C": "coil"}


def render_entry(items: Sequence[ShiftTable | Prediction]) -> str:
    items = disambiguate_items(items)
    tables = [provenance.get_declared_table(item) for item in items]
    frames = [
        *(_build_shift_list_frame(name, chains) for name, chains in group_by_list(tables).items()),
        *build_result_frames([item for item in items if isinstance(item, Prediction)]),
    ]
    return render_frames(items, frames)


def render_frames(items: Sequence[ShiftTable | Prediction], frames: Iterable[Saveframe]) -> str:
    """Return an entry with the molecular system of `items`, which must be disambiguated, and then `frames`."""
    tables = [provenance.get_declared_table(item) for item in items]
    molecules = star.merge_molecules(items)
    texts = list(map(star.format_frame, [_build_molecular_system_frame(molecules), *frames]))
    return render_document(texts, tables, molecules)


def render_document(
    frame_texts: Sequence[str],
    tables: Sequence[ShiftTable],
    molecules: Sequence[ShiftTable],
    meta_data_loops: Iterable[Loop] = (),
) -> str:
    """Return the frames under a header, with `meta_data_loops` in it. `molecules` are from `star.merge_molecules`."""
    meta_data = _build_meta_data_frame(frame_texts)
    for loop in meta_data_loops:
        meta_data.add_loop(loop)
    return star.render_document("nef_shiftfold", [star.format_frame(meta_data), *frame_texts], tables, molecules)


def build_result_frames(predictions: Sequence[Prediction], taken: Collection[str] = ()) -> list[Saveframe]:
    """For each shift list: the states as NEF-Pipelines has them, all per-residue results, and the restraints.

    Chain and sequence codes are the tables' own. No frame gets a name that is in `taken`.
    """
    frames = []
    for chains in group_by_list(predictions).values():
        name = f"shiftfold_{sanitise_label(get_list_label(chains[0].table))}"
        method = {
            "method": "shiftfold_" + "_".join(dict.fromkeys(chain.method for chain in chains)),
            "version": VERSION,
        }
        states = add_serial_numbers(map(_build_state_rows, chains), "index")
        # NEF-Pipelines names this loop like its frame, and then neither it nor pynmrstar can search the entry.
        frames.append(
            _build_frame("nefpls_secondary_structure", name, method, {"nefpls_secondary_structure_values": states})
        )
        residues = add_serial_numbers(map(_build_result_rows, chains), "index")
        own_loops: dict[str, Iterable[Rows]] = {
            "shiftfold_residue": residues,
            "shiftfold_chain": [_build_provenance_row(chain) for chain in chains],
        }
        frames.append(_build_frame("shiftfold_prediction", name, method, own_loops))
        if restraints := [_build_restraint_rows(chain) for chain in chains if derive_dihedral_restraints(chain)]:
            tags = {"potential_type": "square-well-parabolic", "restraint_origin": "chemical_shift"}
            loops = {"nef_dihedral_restraint": add_serial_numbers(restraints, "index", "restraint_id")}
            frames.append(_build_frame("nef_dihedral_restraint_list", name, tags, loops))
    names = make_names_unique([*taken, *(frame.name for frame in frames)], fold_case=True)[len(taken) :]
    for frame, name in zip(frames, names, strict=True):
        frame.name = name
    return frames


def _build_frame(category: str, name: str, tags: Rows, loops: Mapping[str, Iterable[Rows]]) -> Saveframe:
    code = f"{category}_{name}" if name else category
    return star.build_frame(category, code, {"sf_category": category, "sf_framecode": code, **tags}, loops)


def _build_meta_data_frame(frame_texts: Sequence[str]) -> Saveframe:
    timestamp, uuid = star.compute_file_identity(frame_texts)
    tags = {
        "format_name": "nmr_exchange_format",
        "format_version": "1.1",
        "program_name": "shiftfold",
        "program_version": VERSION,
        "creation_date": timestamp,
        "uuid": uuid,
    }
    return _build_frame("nef_nmr_meta_data", "", tags, {})


def _build_residue_columns(
    table: ShiftTable, positions: Sequence[int] | None = None, suffix: str = ""
) -> dict[str, object]:
    """By default, all."""
    if positions is None:
        positions = range(len(table))
    return {
        f"chain_code{suffix}": table.chain,
        f"sequence_code{suffix}": star.select_texts(table.residue_ids, positions),
        f"residue_name{suffix}": star.get_residue_names(table, positions),
    }


def _build_atom_columns(table: ShiftTable, atoms: Sequence[Atoms]) -> dict[str, object]:
    columns: dict[str, object] = {}
    for n, (positions, names) in enumerate(atoms, 1):
        columns |= _build_residue_columns(table, positions, f"_{n}") | {f"atom_name_{n}": names}
    return columns


def _build_sequence_rows(table: ShiftTable) -> Rows:
    positions = range(len(table))
    return _build_residue_columns(table) | {
        "linking": [star.get_linking(table, i) for i in positions],
        "residue_variant": [star.get_variant(table, i) for i in positions],
        "cis_peptide": ["true" if i in table.cis else None for i in positions],
    }


def build_disulfide_rows(tables: Sequence[ShiftTable]) -> list[Rows]:
    return [_build_atom_columns(table, star.get_disulfide_atoms(table)) for table in tables if table.sample.disulfides]


def _build_molecular_system_frame(tables: Sequence[ShiftTable]) -> Saveframe:
    residues = add_serial_numbers(map(_build_sequence_rows, tables), "index")
    links = build_disulfide_rows(tables)
    return _build_frame("nef_molecular_system", "", {}, {"nef_sequence": residues, "nef_covalent_links": links})


def _build_shift_rows(table: ShiftTable) -> Rows:
    atoms, ppm = list_all_shifts(table, use_nef_names=True)
    elements = [name[0] for name in atoms.names]
    return _build_residue_columns(table, atoms.positions) | {
        "atom_name": atoms.names,
        "value": ppm,
        "value_uncertainty": None,
        "element": elements,
        "isotope_number": [ISOTOPES[element] for element in elements],
    }


def _build_shift_list_frame(name: str, tables: Sequence[ShiftTable]) -> Saveframe:
    return _build_frame("nef_chemical_shift_list", name, {}, {"nef_chemical_shift": map(_build_shift_rows, tables)})


def _build_state_rows(prediction: Prediction) -> Rows:
    return _build_residue_columns(prediction.table) | {
        "secondary_structure": [_STATES[state] for state in prediction.ss],
        "merit": [f"{merit:.3f}" for merit in prediction.confidence.tolist()],
        "comment": [None if backed else SEQUENCE_ALONE for backed in prediction.from_shifts.tolist()],
    }


def _build_provenance_row(prediction: Prediction) -> Rows:
    facts = {name: sanitise_comment(text) for name, text in provenance.build_fields(prediction).items()}
    return {"chain_code": prediction.table.chain, "method": prediction.method, **facts}


def _build_result_rows(prediction: Prediction) -> Rows:
    columns = {name: [text or None for text in texts] for name, texts in build_result_columns(prediction).items()}
    return {**_build_residue_columns(prediction.table), **columns}


def _build_restraint_rows(prediction: Prediction) -> Rows:
    restraints = derive_dihedral_restraints(prediction)
    return {
        "restraint_combination_id": None,
        **_build_atom_columns(prediction.table, star.get_dihedral_atoms(restraints)),
        "weight": "1.0",
        "target_value": [restraint.target for restraint in restraints],
        "target_value_uncertainty": [restraint.half_width for restraint in restraints],
        "lower_linear_limit": None,
        "lower_limit": [restraint.lower for restraint in restraints],
        "upper_limit": [restraint.upper for restraint in restraints],
        "upper_linear_limit": None,
        "name": [restraint.angle for restraint in restraints],
        "shiftfold_class": [restraint.torsion_class for restraint in restraints],
        "shiftfold_probability": [restraint.probability for restraint in restraints],
    }
