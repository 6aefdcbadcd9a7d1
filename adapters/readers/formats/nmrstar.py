"""NMR-STAR 3: BMRB entries, wwPDB shift files, bare fragments, and the same categories in mmCIF syntax."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace

from shiftfold.adapters.readers.formats import star
from shiftfold.adapters.readers.formats.entries import (
    Cysteine,
    Dialect,
    apply_thiol_state,
    assemble_molecules,
    extract_shift_rows,
    get_referenced_group,
    group_rows,
    is_true,
    parse_conditions,
)
from shiftfold.adapters.readers.nomenclature.names import apply_variant, get_component_name, get_residue_letter
from shiftfold.adapters.readers.rows import Molecule, Residue, Row, ShiftList
from shiftfold.adapters.readers.sequences import parse_letters
from shiftfold.core.data.table import D_AMINO_ACIDS, Note

_RELEVANT_TAGS = re.compile(
    r"(atom_chem_shift|entity(_comp_index|_poly(_seq)?|_assembly|_bond)?|bond|sample_(component|condition_variable)"
    r"|chem_shift_experiment|assigned_chem_shift_list|experiment|chem_comp_assembly)\."
)
_SHIFT_CATEGORY = "atom_chem_shift."
_COLUMNS = ("comp_index_id seq_id auth_seq_id", "comp_id auth_comp_id", "atom_id auth_atom_id", "val", "auth_seq_id")
_D_NAME_BY_LETTER = {letter: name for name, letter in D_AMINO_ACIDS.items()}
_D_ENTITY_NOTE = Note(
    "chirality_conflict",
    "an entity with L residue names is marked polypeptide(D), and is taken as D; if it is L, correct its Polymer_type",
)
_SHIFTFOLD_ENTRY_ID = "shiftfold"  # the entry ID of files written here, whose lists and chains keep their former names


def _find_d_entities(document: star.Document) -> set[str]:
    return {
        entity or frame
        for prefix, tags in (("entity.", "polymer_type id"), ("entity_poly.", "type entity_id"))
        for frame, polymer_type, entity in document.iter_rows(prefix, tags)
        if polymer_type.lower() == "polypeptide(d)"
    }


def _convert_to_d_residues(molecule: Molecule) -> Molecule:
    """Return a `polypeptide(D)` with D names. If it has some already, its L names are meant, and it is unchanged."""
    if any(residue.name in D_AMINO_ACIDS for residue in molecule.residues):
        return molecule
    residues = [
        residue._replace(name=_D_NAME_BY_LETTER.get(get_residue_letter(residue.name), residue.name))
        for residue in molecule.residues
    ]
    return replace(molecule, residues=residues)


def _extract_entities(document: star.Document) -> dict[str, Molecule]:
    """Return each entity's sequence, from the most detailed category that has it."""
    entities = {
        entity: parse_letters(letters.upper(), first_number=1)
        for _, letters, entity in document.iter_rows("entity.", "polymer_seq_one_letter_code id")
        if letters
    }
    for prefix, tags in (("entity_poly_seq.", "mon_id num"), ("entity_comp_index.", "comp_id id")):
        residues_by_entity = defaultdict(list)
        for frame, name, label, author, entity in document.iter_rows(prefix, f"{tags} auth_seq_id entity_id"):
            residues_by_entity[entity or frame].append(Residue(label, get_component_name(name), author))
        entities |= {entity: Molecule(residues) for entity, residues in residues_by_entity.items()}
    for entity in _find_d_entities(document) & entities.keys():
        entities[entity] = _convert_to_d_residues(entities[entity])
    assembly_state = next((state for _, state in document.iter_rows("assembly.", "thiol_state")), "")
    states = {entity: state for _, state, entity in document.iter_rows("entity.", "thiol_state id")}
    return {key: apply_thiol_state(molecule, states.get(key) or assembly_state) for key, molecule in entities.items()}


def _apply_variants(
    document: star.Document, entities: Mapping[str, Molecule], members: Mapping[str, str]
) -> dict[str, Molecule]:
    """Return `entities` with the cis bonds and NEF variants that the assembly declares."""
    variants_by_entity: defaultdict[str, dict[str, tuple[str, bool]]] = defaultdict(dict)
    thiolates = {end.label for pair in _extract_sulfur_bonds(document, members) if None in pair for end in pair if end}
    tags = "comp_index_id entity_id entity_assembly_id auth_variant_id cis_residue"
    for _, label, entity, member, variant, cis in document.iter_rows("chem_comp_assembly.", tags):
        if variant or is_true(cis):
            variants_by_entity[entity or members.get(member, member)][label] = (
                "" if label in thiolates else variant,
                is_true(cis),
            )
    updated_entities = dict(entities)
    for entity in variants_by_entity.keys() & entities.keys():
        residues = []
        for residue in entities[entity].residues:
            variant, is_cis = variants_by_entity[entity].get(residue.label, ("", False))
            residues.append(residue._replace(name=apply_variant(residue.name, variant), cis=is_cis))
        updated_entities[entity] = replace(entities[entity], residues=residues)
    return updated_entities


def _extract_sulfur_bonds(document: star.Document, members: Mapping[str, str]) -> Iterator[tuple[Cysteine | None, ...]]:
    """Yield the two ends of each bond. An end that is not a cysteine's sulfur is None."""

    def extract_bond_ends(prefix: str, entity: str, end: int) -> list[Cysteine | None]:
        tags = f"atom_id_{end} {entity.format(end)} entity_assembly_id_{end} comp_index_id_{end}"
        return [
            Cysteine(entity or members.get(member, ""), member or entity, label) if atom == "SG" else None
            for _, atom, entity, member, label in document.iter_rows(prefix, tags)
        ]

    for prefix, entity in (("bond.", "entity_id_{}"), ("entity_bond.", "entity_id")):
        yield from zip(extract_bond_ends(prefix, entity, 1), extract_bond_ends(prefix, entity, 2), strict=False)


def _select_chain_column(loop: star.Loop) -> list[str]:
    """Return the complete chain column that distinguishes the most chains."""
    tags = ["entity_assembly_id", "auth_asym_id", "entity_id"]
    if loop.get_column(_SHIFT_CATEGORY + "entry_id")[0] == _SHIFTFOLD_ENTRY_ID:
        tags.remove("entity_assembly_id")
    columns = [loop.get_column(_SHIFT_CATEGORY + tag) for tag in tags]
    complete_columns = [column for column in columns if all(column)]
    return (
        max(complete_columns, key=lambda column: len(set(column)))
        if complete_columns
        else [chain or "1" for chain in columns[0]]
    )


class _EntryMetadata:
    """An entry's metadata on its shift lists."""

    def __init__(self, document: star.Document) -> None:
        rows = document.iter_rows
        self.members = {member: entity for _, member, entity in rows("entity_assembly.", "id entity_id")}
        disulfides = [
            (first_end, second_end)
            for first_end, second_end in _extract_sulfur_bonds(document, self.members)
            if first_end and second_end
        ]
        self.entities = assemble_molecules(
            _apply_variants(document, _extract_entities(document), self.members), self.members, disulfides
        )
        self.d_entities = _find_d_entities(document)
        self.native_fields = frozenset({"disulfides"} if self.members else ())
        if document.find_loops("chem_comp_assembly."):
            self.native_fields |= {"oxidised", "protonated", "cis"}
        self.headers = group_rows(rows("assigned_chem_shift_list.", "id sample_condition_list_id name entry_id"), 1)
        self.variables = group_rows(rows("sample_condition_variable.", "type val sample_condition_list_id"), 3)
        self.components = group_rows(rows("sample_component.", "isotopic_labeling entity_id sample_id"), 2)
        self.sample_by_experiment = {
            experiment: sample for _, experiment, sample in rows("experiment.", "id sample_id")
        }
        tags = "experiment_id sample_id assigned_chem_shift_list_id"
        self.experiments = group_rows(rows("chem_shift_experiment.", tags), 3)

    def get_isotope_labelling(self, list_id: str, entity: str) -> list[str]:
        """Return the entity's labelling in each sample that the list cites, or in all if it cites none."""
        samples = {
            row[2] or self.sample_by_experiment.get(row[1]) for row in get_referenced_group(self.experiments, list_id)
        } - {None, ""}
        return [row[1] for row in self.components[entity or "1"] if row[1] and (row[3] in samples or not samples)]

    def _map_chains_to_entities(self, chains: list[str], loop: star.Loop) -> dict[str, str]:
        stated_entities = dict(zip(chains, loop.get_column(_SHIFT_CATEGORY + "entity_id"), strict=True))
        if len(self.entities) == len(stated_entities) == 1:
            return dict(zip(stated_entities, self.entities, strict=True))
        return {
            chain: entity if entity in self.entities else self.members.get(chain, "")
            for chain, entity in stated_entities.items()
        }

    def extract_shift_lists(self, loop: star.Loop) -> Iterator[ShiftList]:
        chains = _select_chain_column(loop)
        by_list = _group_by_list(
            _apply_author_chirality(extract_shift_rows(loop, chains, _SHIFT_CATEGORY, *_COLUMNS), loop), loop
        )
        entity_by_chain = self._map_chains_to_entities(chains, loop)
        molecules = {
            chain: self.entities[entity] for chain, entity in entity_by_chain.items() if entity in self.entities
        }
        if len(molecules) < len(entity_by_chain):
            molecules |= {f"entity {entity}": molecule for entity, molecule in self.entities.items()}
        for list_id, rows in by_list.items():
            _, _, conditions_id, title, entry_id = next(
                iter(get_referenced_group(self.headers, list_id)), ("", "", "", "", "")
            )
            name = (loop.frame or "default") if len(by_list) == 1 else f"{loop.frame or 'list'}_{list_id}"
            ph, temperature = parse_conditions(
                (variable_type, value)
                for _, variable_type, value, _ in get_referenced_group(self.variables, conditions_id)
            )
            labelling = {
                chain: self.get_isotope_labelling(list_id, entity) for chain, entity in entity_by_chain.items()
            }
            name = title if entry_id == _SHIFTFOLD_ENTRY_ID else name
            has_d_entity = not self.d_entities.isdisjoint(entity_by_chain.values())
            notes = (_D_ENTITY_NOTE,) if has_d_entity and not any(row.name in D_AMINO_ACIDS for row in rows) else ()
            yield ShiftList(rows, name, molecules, ph, temperature, labelling, notes, native_fields=self.native_fields)


def _apply_author_chirality(rows: list[Row], loop: star.Loop) -> list[Row]:
    """Return the rows with the author's name for each residue that only the author names as the D enantiomer."""
    author_names = loop.get_column(_SHIFT_CATEGORY + "auth_comp_id")
    d_names = {
        name: get_component_name(name) for name in set(author_names) if get_component_name(name) in D_AMINO_ACIDS
    }
    if not d_names:
        return rows
    renamed = {
        (row.chain, row.label): d_names[name]
        for row, name in zip(rows, author_names, strict=True)
        if name in d_names and D_AMINO_ACIDS[d_names[name]] == get_residue_letter(row.name)
    }
    return [row._replace(name=renamed.get((row.chain, row.label), row.name)) for row in rows]


def _group_by_list(rows: list[Row], loop: star.Loop) -> dict[str, list[Row]]:
    """Group `rows` by list ID, if every row has one."""
    list_ids = loop.get_column(_SHIFT_CATEGORY + "assigned_chem_shift_list_id")
    if not all(list_ids):
        return {"": rows}
    by_list: defaultdict[str, list[Row]] = defaultdict(list)
    for row, list_id in zip(rows, list_ids, strict=True):
        by_list[list_id].append(row)
    return by_list


def _parse_shift_lists(text: str) -> list[ShiftList]:
    document = star.parse_document(text, _RELEVANT_TAGS)
    entry = _EntryMetadata(document)
    return [
        shift_list for loop in document.find_loops(_SHIFT_CATEGORY) for shift_list in entry.extract_shift_lists(loop)
    ]


DIALECT = Dialect(
    _parse_shift_lists, lambda text: list(_EntryMetadata(star.parse_document(text, _RELEVANT_TAGS)).entities.values())
)
