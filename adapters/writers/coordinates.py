"""An `Ensemble` as mmCIF or PDB text."""

import re
import string
from collections.abc import Callable, Sequence

import gemmi
import numpy as np

from shiftfold.core.data.ensemble import NON_PROTEIN, AtomTable, Ensemble, Residue

PDB_RESIDUE_ID = re.compile(r"(-[0-9]{1,3}|[0-9]{1,4})[A-Za-z]?")
_MMCIF_RESIDUE_ID = re.compile(r"(-?[0-9]{1,9})([A-Za-z]?)")
_PDB_CHAIN_CHARACTERS = string.ascii_uppercase + string.ascii_lowercase + string.digits
_REMARK_PREFIX = "REMARK  99 "
_PDB_LINE_LENGTH = 80
_ENTRY_ID = "XXXX"  # the wwPDB's placeholder
_EXPERIMENTAL_METHODS = {
    "X-ray": "X-RAY DIFFRACTION",
    "NMR": "SOLUTION NMR",
    "EM": "ELECTRON MICROSCOPY",
    "predicted": "THEORETICAL MODEL",
}

type Annotator = Callable[[gemmi.Structure], None]  # adds records, such as disulfides, once the names are final


def format_pdb(
    ensembles: Sequence[Ensemble],
    remarks: Sequence[str] = (),
    include_sequence: bool = True,
    annotate: Annotator | None = None,
) -> str:
    """Return the models of all `ensembles`, whose atoms may differ, as one PDB file.

    Chain names and residue ids that the format cannot hold are replaced, which a remark states. SEQRES lists the first
    ensemble's residues, so `include_sequence` should be false if those are not the whole sequence.
    """
    structure, changes = _build_structure(ensembles, PDB_RESIDUE_ID)
    changes += _shorten_chain_names(structure)
    _add_entities(structure)
    structure.shorten_ccd_codes()
    if annotate:
        annotate(structure)
    lines = [_REMARK_PREFIX + _replace_non_ascii(remark) for remark in (*remarks, *changes)]
    structure.raw_remarks = [line[:_PDB_LINE_LENGTH] for line in lines]
    return structure.make_pdb_string(gemmi.PdbWriteOptions(seqres_records=include_sequence))


def format_mmcif(ensemble: Ensemble, remarks: Sequence[str] = (), annotate: Annotator | None = None) -> str:
    """Return `ensemble` as PDBx/mmCIF. The sequence of each chain's entity is that of its residues in the table."""
    structure, changes = _build_structure([ensemble], _MMCIF_RESIDUE_ID)
    _add_entities(structure)
    if annotate:
        annotate(structure)
    groups = gemmi.MmcifOutputGroups(True, cell=False, symmetry=False, auth_all=True)
    document = structure.make_mmcif_document(groups)
    block = document.sole_block()
    _add_sequence_scheme(block, structure)
    if texts := [_replace_non_ascii(remark) for remark in (*remarks, *changes)]:
        block.set_mmcif_category("_pdbx_database_remark", {"id": list(range(1, len(texts) + 1)), "text": texts})
    return document.as_string()


def _replace_non_ascii(text: str) -> str:
    return re.sub(r"[^ -~]", "?", text)


def _build_structure(ensembles: Sequence[Ensemble], id_pattern: re.Pattern[str]) -> tuple[gemmi.Structure, list[str]]:
    """Return the structure, and a remark for each chain renumbered because an id did not match `id_pattern`."""
    structure = gemmi.Structure()
    structure.name = structure.info["_entry.id"] = _ENTRY_ID
    structure.info["_struct_keywords.pdbx_keywords"] = "PROTEIN"  # gemmi writes no HEADER without it
    structure.spacegroup_hm = "P 1"
    methods = {ensemble.method for ensemble in ensembles}
    if len(methods) == 1 and (method := methods.pop()):
        structure.info["_exptl.method"] = _EXPERIMENTAL_METHODS[method]
    changes = {}
    for ensemble in ensembles:
        residues = _renumber_residues(ensemble.table, id_pattern)
        for original, renumbered in zip(ensemble.table.residues, residues, strict=True):
            if original != renumbered:
                changes[original.chain] = f"CHAIN {original.chain} IS NUMBERED FROM 1: ITS IDS DO NOT FIT THIS FORMAT"
        for model_index in range(ensemble.model_count):
            structure.add_model(_build_model(ensemble, model_index, residues, len(structure) + 1))
    return structure, list(changes.values())


def _renumber_residues(table: AtomTable, id_pattern: re.Pattern[str]) -> list[Residue]:
    """Number a chain from 1 if it has an invalid id. In a PDB file, gemmi writes large ligand numbers in hybrid-36."""
    invalid_chains = {
        residue.chain
        for residue in table.residues
        if not (_MMCIF_RESIDUE_ID if residue.letter == NON_PROTEIN else id_pattern).fullmatch(residue.residue_id)
    }
    residue_counts = dict.fromkeys(invalid_chains, 0)
    residues = []
    for residue in table.residues:
        if residue.chain in invalid_chains:
            residue_counts[residue.chain] += 1
            residue = residue._replace(residue_id=str(residue_counts[residue.chain]))
        residues.append(residue)
    return residues


def _build_model(ensemble: Ensemble, model_index: int, residues: Sequence[Residue], number: int) -> gemmi.Model:
    table = ensemble.table
    positions = ensemble.coordinates[model_index].tolist()
    b_factors = np.nan_to_num(ensemble.b_factors[model_index]).tolist()
    is_present = np.isfinite(ensemble.coordinates[model_index]).all(axis=-1).tolist()
    elements = {symbol: gemmi.Element(symbol) for symbol in set(table.elements)}
    model = gemmi.Model(number)
    atom = gemmi.Atom()  # `add_atom` copies it
    for residue, atom_indices in zip(residues, table.atoms_by_residue, strict=True):
        if not len(model) or model[-1].name != residue.chain:
            model.add_chain(residue.chain)
        target = model[-1].add_residue(_build_residue(residue))
        for name, index in atom_indices.items():
            if is_present[index]:
                atom.name = name
                atom.element = elements[table.elements[index]]
                atom.pos = gemmi.Position(*positions[index])
                atom.b_iso = b_factors[index]
                target.add_atom(atom)
    return model


def _build_residue(residue: Residue) -> gemmi.Residue:
    result = gemmi.Residue()
    result.name = residue.name
    number = residue.residue_id.rstrip(string.ascii_letters)
    result.seqid = gemmi.SeqId(int(number), residue.residue_id.removeprefix(number) or " ")
    component = gemmi.find_tabulated_residue(residue.name)
    if residue.letter != NON_PROTEIN or component.is_nucleic_acid():
        result.entity_type = gemmi.EntityType.Polymer
        is_force_field_name = not component.found() and residue.letter != "X"  # such as HSD
        result.het_flag = "A" if component.is_standard() or is_force_field_name else "H"
    else:
        result.entity_type = gemmi.EntityType.Water if component.is_water() else gemmi.EntityType.NonPolymer
        result.het_flag = "H"
    return result


def _shorten_chain_names(structure: gemmi.Structure) -> list[str]:
    """Rename each chain whose name is not one character, in all models, and return a remark for each."""
    names = dict.fromkeys(chain.name for model in structure for chain in model)
    two_character_names = (first + second for first in string.ascii_uppercase for second in _PDB_CHAIN_CHARACTERS)
    unused_names = (name for name in (*_PDB_CHAIN_CHARACTERS, *two_character_names) if name not in names)
    invalid_names = [name for name in names if len(name) != 1 or name not in _PDB_CHAIN_CHARACTERS]
    changes = []
    for name, short_name in zip(invalid_names, unused_names, strict=False):
        structure.rename_chain(name, short_name)
        changes.append(f"CHAIN {short_name} IS CHAIN {name} OF THE INPUT")
    return changes


def _add_entities(structure: gemmi.Structure) -> None:
    """Add entities with sequences and the label ids that refer to them. Identical chains share an entity."""
    structure.assign_subchains(force=True, fail_if_unknown=False)
    subchains = dict.fromkeys(residue.subchain for model in structure for chain in model for residue in chain)
    labels = {subchain: _format_asym_id(index) for index, subchain in enumerate(subchains)}
    for model in structure:
        for chain in model:
            for residue in chain:
                residue.subchain = labels[residue.subchain]
            for number, residue in enumerate(chain.get_polymer(), start=1):
                residue.label_seq = number
    structure.ensure_entities()
    for entity in structure.entities:
        if entity.entity_type == gemmi.EntityType.Polymer:
            entity.full_sequence = [residue.name for residue in structure[0].get_subchain(entity.subchains[0])]
    structure.deduplicate_entities()
    for number, entity in enumerate(structure.entities, start=1):
        entity.name = str(number)
    structure.add_entity_ids(overwrite=True)


def _format_asym_id(index: int) -> str:
    """Return A to Z, then AA, BA and so on, as the wwPDB assigns `label_asym_id`."""
    quotient, remainder = divmod(index, len(string.ascii_uppercase))
    return string.ascii_uppercase[remainder] + (_format_asym_id(quotient - 1) if quotient else "")


def _add_sequence_scheme(block: gemmi.cif.Block, structure: gemmi.Structure) -> None:
    """Add `_pdbx_poly_seq_scheme`, which gemmi omits and from which mkdssp takes the residues."""
    tags = "asym_id entity_id seq_id mon_id pdb_seq_num pdb_mon_id pdb_strand_id pdb_ins_code hetero"
    loop = block.init_mmcif_loop("_pdbx_poly_seq_scheme.", tags.split())
    for chain in structure[0]:
        for residue in chain.get_polymer():
            label = [residue.subchain, residue.entity_id, residue.label_seq, residue.name]
            author = [residue.seqid.num, residue.name, chain.name, residue.seqid.icode.strip() or False]
            loop.add_row(gemmi.cif.quote_list([*label, *author, "n"]))
