"""Extraction of sequences from a sequence file, a structure, or a shift file."""

import re
from dataclasses import replace
from typing import TYPE_CHECKING

from shiftfold.adapters.readers import sequences
from shiftfold.adapters.readers.assembly.chains import assemble_tables
from shiftfold.adapters.readers.formats import detection, talos
from shiftfold.adapters.readers.nomenclature.names import is_residue_name
from shiftfold.adapters.readers.rows import Molecule, Residue
from shiftfold.core.data.errors import InputError
from shiftfold.core.data.options import ReadOptions

if TYPE_CHECKING:
    import gemmi

_PIPE_RESIDUE = re.compile(r"^[ \t]*(-?\d+)[ \t]+([A-Za-z]{1,4})\b", re.MULTILINE)  # RESID and RESNAME
_CAPS = ("ACE", "NME", "NH2")  # which a simulation's template numbers with the residues


def _list_modelled_residues(chain: gemmi.Chain) -> list[gemmi.Residue]:
    return [residue for residue in chain.first_conformer() if is_residue_name(residue.name) or residue.name in _CAPS]


def _convert_chain(structure: gemmi.Structure, chain: gemmi.Chain) -> Molecule:
    """Return the full sequence if the file has it, numbered from the first residue with coordinates."""
    entity = structure.get_entity_of(chain.get_polymer())
    modelled = _list_modelled_residues(chain)
    first = next((residue for residue in modelled if residue.label_seq), None)
    if entity and entity.full_sequence and first:
        start = (first.seqid.num or 0) - (first.label_seq or 0) + 1
        names = (names.partition(",")[0] for names in entity.full_sequence)  # of alternatives, the first
        return Molecule([Residue(str(number), name) for number, name in enumerate(names, start)], contiguous=True)
    polymer = [residue for residue in modelled if residue.name not in _CAPS and not residue.is_water()]
    return Molecule([Residue(str(residue.seqid), residue.name) for residue in polymer])


def _parse_structure_sequences(text: str) -> list[Molecule]:
    """Return the first model's chains. One atom of a residue is enough, as in a CA trace."""
    from shiftfold.adapters.readers import coordinates  # gemmi

    parsed_model = next(coordinates.parse_models(iter([text.encode("ascii", "replace").decode()]), ""), None)
    if isinstance(parsed_model, InputError):
        raise parsed_model
    if parsed_model is None:
        return []
    parsed_model.structure.setup_entities()
    parsed_model.structure.assign_label_seq_id()
    return [_convert_chain(parsed_model.structure, chain) for chain in parsed_model.model]


def _infer_row_sequences(text: str) -> list[Molecule]:
    """Return the chains that the rows of a shift list define."""
    lists = detection.parse_input(text, "", ReadOptions()).lists
    return [
        Molecule(
            [
                Residue(label, table.modified.get(index, letter))
                for index, (label, letter) in enumerate(zip(table.residue_ids, table.sequence, strict=True))
            ],
            contiguous=True,
        )
        for table in (assemble_tables(lists, "") if lists else [])
    ]


def _parse_any_sequences(text: str) -> list[Molecule]:
    if detection.is_structure(text):
        return _parse_structure_sequences(text)
    if detection.is_star(text):
        return detection.detect_star_dialect(text).parse_molecules(text) or _infer_row_sequences(text)
    if detection.is_nmrpipe(text):
        names = dict(_PIPE_RESIDUE.findall(text))
        return talos.parse_declared_sequence(text) or [
            Molecule([Residue(label, name.upper()) for label, name in names.items()])
        ]
    if sequences.has_values(text) and not sequences.is_sequence_text(text):
        try:
            return _infer_row_sequences(text) or sequences.parse_sequences(text)
        except InputError as error:
            if error.code == "no_sequence":
                raise InputError("bad_sequence", "it has shifts but no sequence; give a FASTA file") from None
    return sequences.parse_sequences(text)


def parse_molecules(text: str, origin: str) -> list[Molecule]:
    """Return the proteins in `text`, without author numbers: results keep the shift list's numbering."""
    proteins: dict[tuple[Residue, ...], Molecule] = {}
    for molecule in _parse_any_sequences(text):
        residues = tuple(residue._replace(author="") if residue.author else residue for residue in molecule.residues)
        if any(is_residue_name(residue.name) for residue in residues):
            proteins.setdefault(residues, replace(molecule, residues=residues, origin=origin, copies=1))
    if not proteins:
        raise sequences.make_no_protein_error()
    return list(proteins.values())
