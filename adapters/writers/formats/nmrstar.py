"""NMR-STAR 3: the molecules and the shifts as read; for predictions, also secondary structure and restraints."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from textwrap import fill

import numpy as np
from pynmrstar import Saveframe

from shiftfold.adapters.writers import chain_summary, provenance, star
from shiftfold.adapters.writers.atom_shifts import ISOTOPES, Atoms
from shiftfold.adapters.writers.formats.side_chain_shifts import list_all_shifts, list_ambiguity_codes
from shiftfold.adapters.writers.identifiers import disambiguate_items, group_by_list, join_lines, sanitise_label
from shiftfold.adapters.writers.residues import build_result_columns, render_delimited_table
from shiftfold.adapters.writers.star import Rows, add_serial_numbers
from shiftfold.core import VERSION
from shiftfold.core.analysis.restraints import derive_dihedral_restraints
from shiftfold.core.data.prediction import Prediction
from shiftfold.core.data.table import Sample, ShiftTable

_ENTRY_ID = "shiftfold"
_FORMAT_VERSION = "3.2"
_STATES = {"H": "helix", "E": "strand", "C": "coil"}
_CATEGORIES = {  # in the dictionary's order
    "Assembly": "assembly",
    "Entity": "entity",
    "Sample_condition_list": "sample_conditions",
    "Assigned_chem_shift_list": "assigned_chemical_shifts",
    "Other_data_type_list": "other_data_types",
    "Deduced_secd_struct_list": "deduced_secd_struct_features",
    "Torsion_angle_constraint_list": "torsion_angle_constraints",
}

Entities = Mapping[str, int]  # each chain's ID, both as an entity and as a member of the assembly


def render_entry(items: Sequence[ShiftTable | Prediction]) -> str:
    items = disambiguate_items(items)
    tables = [provenance.get_declared_table(item) for item in items]
    molecules = star.merge_molecules(items)
    entities = {table.chain: number for number, table in enumerate(molecules, 1)}
    frames = [
        _build_assembly_frame(molecules, entities),
        *(_build_entity_frame(table, entities[table.chain]) for table in molecules),
    ]
    for number, (name, members) in enumerate(group_by_list(items).items(), 1):
        chains = [provenance.get_declared_table(item) for item in members]
        conditions = {"Sample_condition_list_ID": number, "Sample_condition_list_label": f"$sample_conditions_{number}"}
        frames.append(_build_conditions_frame(number, chains[0].sample))
        frames.append(_build_shift_list_frame(number, {"Name": name, **conditions}, chains, entities))
        if predictions := [item for item in members if isinstance(item, Prediction)]:
            tags = {"Name": name, "Details": join_lines(provenance.build_preamble(predictions))}
            frames.append(_build_secondary_structure_frame(number, tags | conditions, predictions, entities))
            frames.append(_build_annotation_frame(number, tags | conditions, predictions))
            frames.extend(_build_restraint_frames(number, tags, predictions, entities))
    order = list(_CATEGORIES.values())
    frames.sort(key=lambda frame: order.index(frame.category))
    texts = [star.format_frame(frame) for frame in frames]
    return star.render_document(_ENTRY_ID, [star.format_frame(_build_entry_frame(texts)), *texts], tables, molecules)


def _build_entry_frame(frame_texts: Sequence[str]) -> Saveframe:
    """Return `entry_information`, with the tags that the wwPDB's NMR-STAR_mandatory.csv requires."""
    timestamp, uuid = star.compute_file_identity(frame_texts)
    tags = {
        "Sf_category": "entry_information",
        "Sf_framecode": "entry_information",
        "ID": _ENTRY_ID,
        "NMR_STAR_version": _FORMAT_VERSION,
        "Source_data_format": "NMR-STAR",
        "Source_data_format_version": _FORMAT_VERSION,
        "Generated_software_name": "shiftfold",
        "Generated_software_version": VERSION,
        "Generated_date": timestamp.partition("T")[0],
        "UUID": uuid,
    }
    return star.build_frame("Entry", "entry_information", tags, {})


def _build_frame(prefix: str, number: int, tags: Rows, loops: Mapping[str, Iterable[Rows]]) -> Saveframe:
    """Every row points back to its entry and frame, as the dictionary demands."""
    name = f"{_CATEGORIES[prefix]}_{number}"
    own = {"Sf_category": _CATEGORIES[prefix], "Sf_framecode": name, "Entry_ID": _ENTRY_ID, "ID": number}
    keys = {"Entry_ID": _ENTRY_ID, f"{prefix}_ID": number}
    keyed = {category: ({**rows, **keys} for rows in parts) for category, parts in loops.items()}
    return star.build_frame(prefix, name, {**own, **tags}, keyed)


def _get_residue_label(table: ShiftTable, position: int) -> str:
    return sanitise_label(table.residue_ids[position])[:12]


def _list_residue_labels(table: ShiftTable) -> list[str]:
    return [_get_residue_label(table, position) for position in range(len(table))]


def _build_molecule_tags(table: ShiftTable, entities: Entities) -> dict[str, object]:
    return {"Entity_assembly_ID": entities[table.chain], "Entity_ID": entities[table.chain]}


def _build_atom_columns(table: ShiftTable, entities: Entities, atoms: Atoms) -> dict[str, object]:
    numbers = [position + 1 for position in atoms.positions]
    return _build_molecule_tags(table, entities) | {
        "Comp_index_ID": numbers,
        "Seq_ID": numbers,
        "Comp_ID": star.get_residue_names(table, atoms.positions),
        "Atom_ID": atoms.names,
        "Auth_seq_ID": star.select_texts(_list_residue_labels(table), atoms.positions),
    }


def _list_elements(atoms: Atoms) -> list[str]:
    return [name[0] for name in atoms.names]


def _merge_atom_columns(atoms: Iterable[Rows]) -> dict[str, object]:
    return {f"{tag}_{n}": value for n, atom in enumerate(atoms, 1) for tag, value in atom.items()}


def _build_assembly_frame(tables: Sequence[ShiftTable], entities: Entities) -> Saveframe:
    members = [
        {"Entity_assembly_name": t.chain, "Entity_ID": n, "Entity_label": f"$entity_{n}", "Asym_ID": t.chain}
        for n, t in enumerate(tables, 1)
    ]
    bonds = [
        {"Type": "disulfide", "Value_order": "sing"}
        | _merge_atom_columns(
            _build_atom_columns(table, entities, sulfurs) for sulfurs in star.get_disulfide_atoms(table)
        )
        for table in tables
        if table.sample.disulfides
    ]
    residues = (_build_component_rows(table, entities) for table in tables)
    loops = {
        "Entity_assembly": add_serial_numbers(members, "ID"),
        "Bond": add_serial_numbers(bonds, "ID"),
        "Chem_comp_assembly": add_serial_numbers(residues, "Assembly_chem_comp_ID", "NEF_index"),
    }
    return _build_frame("Assembly", 1, {"Name": "assembly", "Number_of_components": len(tables)}, loops)


def _build_component_rows(table: ShiftTable, entities: Entities) -> Rows:
    """What NEF's sequence says of each residue, under the tags that the dictionary maps it to."""
    positions = range(len(table))
    numbers = [position + 1 for position in positions]
    return _build_molecule_tags(table, entities) | {
        "Comp_index_ID": numbers,
        "Comp_ID": star.get_residue_names(table, positions),
        "Seq_ID": numbers,
        "Auth_asym_ID": table.chain,
        "Auth_seq_ID": star.select_texts(_list_residue_labels(table), positions),
        "Auth_variant_ID": [star.get_variant(table, position) for position in positions],
        "Sequence_linking": [star.get_linking(table, position) for position in positions],
        "Cis_residue": ["yes" if position in table.cis else None for position in positions],
    }


def _get_thiol_state(table: ShiftTable) -> str | None:
    """In the dictionary's words, if every cysteine's state is declared."""
    bonded, free = table.oxidised, table.reduced - table.oxidised
    if len(bonded) + len(free) < table.sequence.count("C"):
        return None
    if bonded and free:
        return "free and disulfide bound"
    if bonded:
        return "all disulfide bound"
    return "all free" if free else None


def _build_entity_frame(table: ShiftTable, number: int) -> Saveframe:
    tags = {
        "Name": f"chain {table.chain}",
        "Type": "polymer",
        "Polymer_type": "polypeptide(L)",
        "Polymer_seq_one_letter_code": fill(table.sequence, 60),
        "Number_of_monomers": len(table),
        "Thiol_state": _get_thiol_state(table),
    }
    positions = range(len(table))
    residues = {
        "Auth_seq_ID": star.select_texts(_list_residue_labels(table), positions),
        "Comp_ID": star.get_residue_names(table, positions),
    }
    return _build_frame("Entity", number, tags, {"Entity_comp_index": add_serial_numbers([residues], "ID")})


def _build_conditions_frame(number: int, sample: Sample) -> Saveframe:
    stated = (("pH", sample.ph, "pH"), ("temperature", sample.temperature, "K"))
    rows = [{"Type": kind, "Val": value, "Val_units": unit} for kind, value, unit in stated if value is not None]
    return _build_frame("Sample_condition_list", number, {}, {"Sample_condition_variable": rows})


def _build_shift_rows(table: ShiftTable, entities: Entities) -> Rows:
    atoms, ppm = list_all_shifts(table)
    elements = _list_elements(atoms)
    return _build_atom_columns(table, entities, atoms) | {
        "Auth_asym_ID": table.chain,
        "Atom_type": elements,
        "Atom_isotope_number": [ISOTOPES[element] for element in elements],
        "Val": ppm,
        "Val_err": None,
        "Ambiguity_code": list_ambiguity_codes(table, atoms),
    }


def _build_shift_list_frame(number: int, tags: Rows, tables: Sequence[ShiftTable], entities: Entities) -> Saveframe:
    rows = (_build_shift_rows(table, entities) for table in tables)
    return _build_frame("Assigned_chem_shift_list", number, tags, {"Atom_chem_shift": add_serial_numbers(rows, "ID")})


def _build_segment_rows(prediction: Prediction, entities: Entities) -> Iterator[Rows]:
    table = prediction.table
    for state, start, stop in prediction.segments:
        unbacked = np.count_nonzero(~prediction.from_shifts[start:stop])
        yield _build_molecule_tags(table, entities) | {
            "Comp_index_ID_start": start + 1,
            "Comp_index_ID_end": stop,
            "Auth_seq_ID_start": _get_residue_label(table, start),
            "Auth_seq_ID_end": _get_residue_label(table, stop - 1),
            "Name": _STATES[state],
            "Code": state,
            "Details": f"{unbacked} of {stop - start} residues {chain_summary.SEQUENCE_ALONE}" if unbacked else None,
        }


def _build_feature_rows(prediction: Prediction, entities: Entities) -> Rows:
    table = prediction.table
    alpha_carbons = Atoms(list(range(len(table))), ["CA"] * len(table))
    return _build_atom_columns(table, entities, alpha_carbons) | {
        "Chem_comp_struct_val": [f"{helix - strand:z.3f}" for helix, strand, _ in prediction.probabilities.tolist()],
        "Chem_comp_struct_element_type": [_STATES[state] for state in prediction.ss],
        "Figure_of_merit": [f"{merit:.3f}" for merit in prediction.confidence.tolist()],
    }


def _build_annotation_frame(number: int, tags: Rows, predictions: Sequence[Prediction]) -> Saveframe:
    """The dictionary has no tags for most annotations, so all go in the frame that it keeps for tables as text."""
    chains = []
    for prediction in predictions:
        table = prediction.table
        chains.append(
            {
                "chain": [table.chain] * len(table),
                "residue": _list_residue_labels(table),
                **build_result_columns(prediction),
            }
        )
    text = {
        "Definition": "Each residue's results, in the columns of shiftfold's TSV",
        "Text_data_format": "comma-separated values",
        "Text_data": render_delimited_table(chains, ","),
    }
    return _build_frame("Other_data_type_list", number, {**tags, **text}, {})


def _build_secondary_structure_frame(
    number: int, tags: Rows, predictions: Sequence[Prediction], entities: Entities
) -> Saveframe:
    segments = (row for prediction in predictions for row in _build_segment_rows(prediction, entities))
    residues = (_build_feature_rows(prediction, entities) for prediction in predictions)
    meaning = "The value is P(helix) less P(strand). The figure of merit is the probability of the element type."
    loops = {
        "Deduced_secd_struct_exptl": add_serial_numbers(segments, "ID"),
        "Deduced_secd_struct_feature": add_serial_numbers(residues, "ID"),
    }
    return _build_frame("Deduced_secd_struct_list", number, {**tags, "Residue_struct_value_details": meaning}, loops)


def _build_dihedral_rows(prediction: Prediction, entities: Entities) -> Rows:
    restraints = derive_dihedral_restraints(prediction)
    four_atoms = [
        _build_atom_columns(prediction.table, entities, atoms) | {"Atom_type": _list_elements(atoms)}
        for atoms in star.get_dihedral_atoms(restraints)
    ]
    return {
        "Torsion_angle_name": [restraint.angle for restraint in restraints],
        **_merge_atom_columns(four_atoms),
        "Angle_lower_bound_val": [restraint.lower for restraint in restraints],
        "Angle_upper_bound_val": [restraint.upper for restraint in restraints],
        "Angle_target_val": [restraint.target for restraint in restraints],
        "Angle_target_val_err": [restraint.half_width for restraint in restraints],
        "Weight": "1.0",
        "Figure_of_merit": [restraint.probability for restraint in restraints],
    }


def _build_restraint_frames(
    number: int, tags: Rows, predictions: Sequence[Prediction], entities: Entities
) -> Iterator[Saveframe]:
    if rows := [
        _build_dihedral_rows(prediction, entities)
        for prediction in predictions
        if derive_dihedral_restraints(prediction)
    ]:
        kind = {"Potential_type": "square-well-parabolic", "Constraint_type": "backbone chemical shifts"}
        loops = {"Torsion_angle_constraint": add_serial_numbers(rows, "Index_ID", "ID")}
        yield _build_frame("Torsion_angle_constraint_list", number, {**tags, **kind}, loops)
