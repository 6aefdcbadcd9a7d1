"""NMR-STAR 2.1, and RefDB, whose values already include the offsets that its comments state."""

import re
from collections.abc import Iterator, Mapping
from itertools import repeat

from shiftfold.adapters.readers.formats import star
from shiftfold.adapters.readers.formats.entries import (
    Cysteine,
    Dialect,
    apply_thiol_state,
    assemble_molecules,
    extract_shift_rows,
    get_referenced_group,
    group_rows,
    parse_conditions,
)
from shiftfold.adapters.readers.nomenclature.names import get_component_name
from shiftfold.adapters.readers.rows import Molecule, Residue, ShiftList
from shiftfold.adapters.readers.sequences import parse_letters

_RELEVANT_TAGS = re.compile(r"residue_|mol_|variable_type|sample_label|bond_type")
_AUTHOR = "residue_author_seq_code"
_COLUMNS = (f"residue_seq_code {_AUTHOR}", "residue_label", "atom_name", "chem_shift_value", _AUTHOR)


def _extract_polymers(document: star.Document) -> dict[str, Molecule]:
    """Return each sequence, by the name of its frame."""
    texts = document.iter_rows("", "mol_residue_sequence")
    polymers = {frame: parse_letters(letters.upper(), first_number=1) for frame, letters in texts if letters}
    for loop in document.find_loops("residue_seq_code", "residue_label"):
        if all(tag.startswith("residue_") for tag in loop.tags):
            rows = zip(*map(loop.get_column, ("residue_seq_code", "residue_label", _AUTHOR)), strict=True)
            residues = [Residue(label, get_component_name(name), author) for label, name, author in rows]
            polymers[loop.frame] = Molecule(residues)
    system_state = next((state for _, state in document.iter_rows("", "system_thiol_state")), "")
    states = {row[0]: row[1] for row in document.iter_rows("", "mol_thiol_state")}
    return {
        frame: apply_thiol_state(molecule, states.get(frame) or system_state) for frame, molecule in polymers.items()
    }


def _extract_disulfides(document: star.Document, members: Mapping[str, str]) -> Iterator[tuple[Cysteine, Cysteine]]:
    tags = " ".join(f"atom_{end}_mol_system_component_name atom_{end}_residue_seq_code" for end in ("one", "two"))
    for _, bond_type, first_member, first_label, second_member, second_label in document.iter_rows(
        "", f"bond_type {tags}"
    ):
        if bond_type.lower() == "disulfide":
            yield (
                Cysteine(members.get(first_member, ""), first_member, first_label),
                Cysteine(members.get(second_member, ""), second_member, second_label),
            )


def _parse_shift_lists(text: str) -> list[ShiftList]:
    """Return the lists. Each is of one molecule, as chain 1."""
    document = star.parse_document(text, _RELEVANT_TAGS)
    system = document.iter_rows("", "mol_label mol_system_component_name")
    members = {member: label.lstrip("$") for _, label, member in system if member}
    molecules = assemble_molecules(_extract_polymers(document), members, _extract_disulfides(document, members))
    variables = group_rows(document.iter_rows("", "variable_type variable_value"), 0)
    components = group_rows(document.iter_rows("", "isotopic_labeling mol_label"), 2)
    samples_by_frame = group_rows(document.iter_rows("", "sample_label"), 0)
    conditions_by_frame = {
        frame: label.lstrip("$") for frame, label in document.iter_rows("", "sample_conditions_label")
    }
    member_by_frame = {row[0]: row[1] for row in document.iter_rows("", "mol_system_component_name")}

    lists = []
    for loop in document.find_loops("chem_shift_value", "atom_name"):
        polymer = next(iter(molecules)) if len(molecules) == 1 else members.get(member_by_frame.get(loop.frame, ""), "")
        chain_molecules = (
            {"1": molecules[polymer]}
            if polymer in molecules
            else {f"${key}": molecule for key, molecule in molecules.items()}
        )
        ph, temperature = parse_conditions(
            row[1:] for row in get_referenced_group(variables, conditions_by_frame.get(loop.frame, ""))
        )
        samples = {label.lstrip("$") for _, label in samples_by_frame[loop.frame] if label}
        labelling = [
            text for sample, text, _ in components[f"${polymer}"] if text and (sample in samples or not samples)
        ]
        rows = extract_shift_rows(loop, repeat("1"), "", *_COLUMNS)
        lists.append(ShiftList(rows, loop.frame or "default", chain_molecules, ph, temperature, {"1": labelling}))
    return lists


DIALECT = Dialect(
    _parse_shift_lists, lambda text: list(_extract_polymers(star.parse_document(text, _RELEVANT_TAGS)).values())
)
