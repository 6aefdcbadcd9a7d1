"""PDB and mmCIF files as an `Ensemble`: crystal structures, NMR ensembles and predicted models."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import islice
from pathlib import PurePath
from typing import NamedTuple

import gemmi
import numpy as np

from shiftfold.adapters.readers import coordinates, streaming
from shiftfold.adapters.readers.nomenclature.names import get_residue_letter
from shiftfold.adapters.readers.plddt import get_stated_method, has_plddt_scores
from shiftfold.core.data.ensemble import MISSING, NON_PROTEIN, AtomTable, Ensemble, Residue
from shiftfold.core.data.errors import InputError
from shiftfold.core.data.structure import StructureChain, list_chains
from shiftfold.core.data.table import AMINO_ACIDS, Ints

SUFFIXES = (".pdb", ".pdb1", ".ent", ".cif", ".mmcif")

_MAIN_CHAIN = ("N", "CA", "C")
_NAME_DTYPE = "S8"  # of the names in a gemmi.FlatStructure
_ELEMENT_DTYPE = "S2"
_UNKNOWN_COORDINATE = 9999.0  # the coordinate that X-PLOR and CNS give to an atom of unknown position

_METHODS = {"X-RAY": "X-ray", "NMR": "NMR", "MICROSCOPY": "EM"}  # by a word of the wwPDB's name


class StructureModel(NamedTuple):
    ensemble: Ensemble  # of one model
    text: str  # the part of the file that holds the model


def normalise_file_name(path: PurePath) -> PurePath:
    """Return the file's name in lower case, and without .gz."""
    return PurePath(path.name.lower().removesuffix(".gz"))


def read_chains(path: streaming.ModelSource, plddt: bool | None = None) -> list[StructureChain]:
    """Return the protein chains of `read_ensemble(path, plddt)`."""
    return list_chains(read_ensemble(path, plddt))


def read_ensemble(path: streaming.ModelSource, plddt: bool | None = None) -> Ensemble:
    """Read all models of a file, which may be gzipped. Of alternative conformations, the first is kept.

    The residues are those of the first model. `plddt` says whether the B-factor column holds pLDDT; by default that is
    inferred from the file.
    """
    ensembles = []
    for model in parse_models(streaming.read_chunks(path), str(path), plddt):
        if isinstance(model, InputError):
            raise model
        ensembles.append(model.ensemble)
    return _stack_models(ensembles)


def parse_models(
    text_chunks: Iterator[str], source: str, plddt: bool | None = None
) -> Iterator[StructureModel | InputError]:
    """Yield each model that contains a protein, or its error. Models with the same atoms share one `AtomTable`."""
    method = None
    is_empty = True
    for parsed_model in coordinates.parse_models(text_chunks, source):
        if isinstance(parsed_model, InputError):
            is_empty = False
            yield parsed_model
        elif isinstance(ensemble := _convert_model(parsed_model.model, source), InputError):
            is_empty = False
            yield ensemble
        elif list_chains(ensemble):
            is_empty = False
            if plddt is None:
                plddt = has_plddt_scores(parsed_model, ensemble)
            method = method or _detect_method(parsed_model.structure, plddt)
            yield StructureModel(replace(ensemble, method=method, has_plddt=plddt), parsed_model.text)
    if is_empty:
        raise InputError("bad_structure", f"has no residue with N, CA and C atoms; {streaming.HINT}", source)


def _convert_model(model: gemmi.Model, source: str) -> Ensemble | InputError:
    structure = gemmi.Structure()
    records = []
    for chain in structure.add_model(model):
        chain_name = chain.name.strip()
        for residue in chain:
            # X-PLOR and CHARMM name a chain by its segment, or not at all.
            records.append((chain_name or residue.segment or "A", str(residue.seqid), residue.name, len(residue)))
            residue.subchain = residue.entity_id = ""
        chain.name = ""  # FlatStructure rejects any name of over seven characters
    try:
        atoms = gemmi.FlatStructure(structure)
    except RuntimeError:
        return InputError("bad_structure", "has an atom or residue name of over 7 characters; shorten it", source)
    packed_names, packed_elements = (np.asarray(names).tobytes() for names in (atoms.atom_names, atoms.element_names))
    table, atom_indices = _build_table(tuple(records), packed_names, packed_elements)
    positions = atoms.pos[atom_indices]
    positions[~(np.abs(positions) < _UNKNOWN_COORDINATE).all(axis=-1)] = np.nan
    return Ensemble(table, positions[None], atoms.b_iso[None, atom_indices].astype(np.float64), source)


@lru_cache(maxsize=4)
def _build_table(
    records: tuple[tuple[str, str, str, int], ...], packed_names: bytes, packed_elements: bytes
) -> tuple[AtomTable, Ints]:
    """Return the table without alternative conformations, and the index of each of its atoms in the model.

    A record is a residue's chain, id, name and atom count.
    """
    names = [name.partition(b"\0")[0].decode() for name in np.frombuffer(packed_names, _NAME_DTYPE).tolist()]
    elements = [symbol.decode().title() for symbol in np.frombuffer(packed_elements, _ELEMENT_DTYPE).tolist()]
    numbered_names = enumerate(names)
    residues: list[Residue] = []
    atom_indices: list[int] = []
    residue_indices: list[int] = []
    for chain, residue_id, residue_name, atom_count in records:
        index_by_name: dict[str, int] = {}
        for index, name in islice(numbered_names, atom_count):
            index_by_name.setdefault(name, index)
        letter = _get_letter(residue_name, tuple(name in index_by_name for name in _MAIN_CHAIN))
        previous = residues[-1] if residues else None
        if previous and previous[:2] == (chain, residue_id) and NON_PROTEIN not in (previous.letter, letter):
            continue  # another amino acid as an alternative conformation
        atom_indices += index_by_name.values()
        residue_indices += [len(residues)] * len(index_by_name)
        residues.append(Residue(chain, residue_id, residue_name, letter))
    table = AtomTable(
        tuple(residues),
        tuple(names[index] for index in atom_indices),
        tuple(elements[index] for index in atom_indices),
        np.array(residue_indices, dtype=np.intp),
    )
    return table, np.array(atom_indices, dtype=np.intp)


@lru_cache(maxsize=1024)
def _get_letter(residue_name: str, has_main_chain_atoms: tuple[bool, ...]) -> str:
    """Return the one-letter code. An amino acid has N, CA and C, or a known name and one of those atoms."""
    letter = get_residue_letter(residue_name) or gemmi.find_tabulated_residue(residue_name).one_letter_code.upper()
    if letter in AMINO_ACIDS and any(has_main_chain_atoms):
        return letter
    return "X" if all(has_main_chain_atoms) else NON_PROTEIN


def _stack_models(ensembles: Sequence[Ensemble]) -> Ensemble:
    """Join single models: the first one's residues, with the atoms that these have in any model."""
    first = ensembles[0]
    other_tables = list(dict.fromkeys(ensemble.table for ensemble in ensembles if ensemble.table is not first.table))
    table = _merge_tables(first.table, other_tables) if other_tables else first.table
    atom_indices = {other: _map_atoms(table, other) for other in other_tables}
    atom_indices[first.table] = np.array([
        first.table.find_atom(residue_index, name)
        for residue_index, name in zip(table.residue_indices.tolist(), table.atom_names, strict=True)
    ])  # fmt: skip
    positions = [ensemble.get_coordinates(atom_indices[ensemble.table]) for ensemble in ensembles]
    b_factors = [np.append(ensemble.b_factors, 0)[atom_indices[ensemble.table]] for ensemble in ensembles]
    return replace(first, table=table, coordinates=np.concatenate(positions), b_factors=np.array(b_factors))


def _find_residue_atoms(table: AtomTable, residue: Residue) -> dict[str, int]:
    index = table.find_residue(residue.chain, residue.residue_id)
    return table.atoms_by_residue[index] if index != MISSING and table.sequence[index] == residue.letter else {}


def _merge_tables(first: AtomTable, others: Sequence[AtomTable]) -> AtomTable:
    atoms = []
    for residue_index, residue in enumerate(first.residues):
        elements = {name: first.elements[index] for name, index in first.atoms_by_residue[residue_index].items()}
        for other in others:
            elements |= {name: other.elements[index] for name, index in _find_residue_atoms(other, residue).items()}
        atoms += [(name, element, residue_index) for name, element in elements.items()]
    names, symbols, residue_indices = zip(*atoms, strict=True)
    return AtomTable(first.residues, names, symbols, np.array(residue_indices))


def _map_atoms(table: AtomTable, other: AtomTable) -> Ints:
    """Return the index in `other` of each atom of `table`, or MISSING."""
    return np.array([
        _find_residue_atoms(other, residue).get(name, MISSING)
        for residue, names in zip(table.residues, table.atoms_by_residue, strict=True)
        for name in names
    ])  # fmt: skip


def _detect_method(structure: gemmi.Structure, has_plddt: bool) -> str | None:
    stated_method = get_stated_method(structure)
    for word, method in _METHODS.items():
        if word in stated_method:
            return method
    return "predicted" if has_plddt or "THEORETICAL" in stated_method else None
