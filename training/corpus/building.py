"""Builds corpus records from shift files and structures."""

import gzip
import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import mode
from typing import NamedTuple

import numpy as np

from shiftfold.adapters.readers import structure
from shiftfold.core.constants.nuclei import NUCLEI
from shiftfold.core.data.errors import InputError
from shiftfold.core.data.options import ReadOptions
from shiftfold.core.data.structure import StructureChain
from shiftfold.core.data.table import Bools, Floats, Ints, ShiftTable
from shiftfold.core.geometry import dssp
from shiftfold.core.geometry.alignment import UNALIGNED, align_chains, map_aligned_values
from shiftfold.core.geometry.dssp import Letters
from shiftfold.reading import expand_inputs, read
from shiftfold.training.corpus.records import Document, Record, encode_three_states

MIN_IDENTITY = 0.9
FOLD_COUNT = 5
SEED_LENGTH = 6  # two chains are aligned only if they have a common substring of this length


class _LabelledChain(NamedTuple):
    chain: StructureChain
    letters: Letters  # (model, residue)


def pair_files(directory: Path) -> Iterator[tuple[Path, list[Path]]]:
    """Yield each shift file in `directory`, with the structure files that have the same stem."""
    if not directory.is_dir():
        raise InputError(
            "unreadable", "is not a directory; give the directory of shift and structure files", str(directory)
        )
    structures = defaultdict(list)
    for path in sorted(directory.iterdir()):
        if structure.normalise_file_name(path).suffix in structure.SUFFIXES:
            structures[structure.normalise_file_name(path).stem].append(path)
    for path in map(Path, expand_inputs([str(directory)])):
        if structure.normalise_file_name(path).suffix not in structure.SUFFIXES:
            yield path, structures[structure.normalise_file_name(path).stem]


def build_records(shift_path: Path, structure_paths: Sequence[Path], read_options: ReadOptions) -> list[Document]:
    """Return a record for each shift list and chain that matches a structure, labelled by the best-aligned chain."""
    if not structure_paths:
        hint = f"add {shift_path.stem}.pdb or {shift_path.stem}.cif to the same directory"
        raise InputError("no_structure", f"has no structure; {hint}", str(shift_path))
    tables = [table for table in read(shift_path, read_options) if np.isfinite(table.ppm).any()]
    candidates: list[_LabelledChain] = []
    for path in structure_paths:
        chains = structure.read_chains(path)
        candidates += map(_LabelledChain, chains, dssp.assign_states(chains), strict=True)

    records: list[Document] = []
    for table in tables:
        alignments = [align_chains(table, chain, ~chain.is_linked[0]) for chain, _ in candidates]
        alignment, best_chain = max(zip(alignments, candidates, strict=True), key=lambda pair: pair[0].score)
        if not alignment.is_significant:
            continue
        is_identical = _find_identical_residues(table, best_chain.chain, alignment.positions)
        if is_identical[alignment.positions != UNALIGNED].mean() >= MIN_IDENTITY:
            name = shift_path.name if len(tables) == 1 else f"{shift_path.name}:{table.list_name}:{table.chain}"
            labels = _build_label_fields(best_chain, alignment.positions, is_identical)
            records.append({"id": name, "pdb_chain": best_chain.chain.name, **_build_shift_fields(table), **labels})
    if not records:
        message = (
            f"no chain with shifts is {MIN_IDENTITY:.0%} identical to one in {structure_paths[0].name}; check the pair"
        )
        raise InputError("other_protein", message, str(shift_path))
    return records


def serialise_corpus(records: Sequence[Document]) -> bytes:
    """Return the content of the corpus file, with `family` and `fold` added to each record."""
    tables = [Record.from_document(record).shift_table for record in records]
    lines = []
    for record, family in zip(records, cluster_families(tables), strict=True):
        lines.append(json.dumps({**record, "family": family, "fold": family % FOLD_COUNT}) + "\n")
    return gzip.compress("".join(lines).encode(), mtime=0)


def cluster_families(tables: Sequence[ShiftTable]) -> list[int]:
    """Return a family index, from 0, for each table.

    Two chains are in one family if they have a common substring of SEED_LENGTH and their alignment is significant.
    """
    family_indices = np.arange(len(tables))
    tables_by_seed: defaultdict[str, list[int]] = defaultdict(list)
    for table_index, table in enumerate(tables):
        seeds = {table.sequence[start : start + SEED_LENGTH] for start in range(len(table) - SEED_LENGTH + 1)}
        for other_index in {other_index for seed in seeds for other_index in tables_by_seed[seed]}:
            if (
                family_indices[other_index] != family_indices[table_index]
                and align_chains(table, tables[other_index]).is_significant
            ):
                family_indices[family_indices == family_indices[table_index]] = family_indices[other_index]
        for seed in seeds:
            tables_by_seed[seed].append(table_index)
    return [int(number) for number in np.unique(family_indices, return_inverse=True)[1]]


def compute_consensus(conformers: Letters) -> tuple[str, Floats]:
    """Return the consensus of (model, residue) DSSP letters, and the fraction of models in the consensus state.

    A residue's consensus is the most frequent letter within the most frequent of the three states.
    """
    letters, fractions = [], []
    for column in conformers.T:
        known_letters = column[column != "?"]
        if not known_letters.size:
            letters.append("?")
            fractions.append(np.nan)
            continue
        states = encode_three_states("".join(known_letters))
        is_modal_state = states == mode(states.tolist())
        letters.append(mode(known_letters[is_modal_state].tolist()))
        fractions.append(is_modal_state.mean())
    return "".join(letters), np.array(fractions)


def _find_identical_residues(table: ShiftTable, chain: StructureChain, positions: Ints) -> Bools:
    structure_letters = np.array(list(chain.sequence))[positions]
    return np.asarray((positions != UNALIGNED) & (structure_letters == list(table.sequence)))


def _build_label_fields(labelled_chain: _LabelledChain, positions: Ints, is_identical: Bools) -> Document:
    """Return a record's structure fields. The angles are those of the conformer closest to the consensus."""
    conformers = np.where(positions == UNALIGNED, "?", labelled_chain.letters[:, positions])
    letters, agreement = compute_consensus(conformers)
    closest_conformer = (conformers == list(letters)).sum(axis=1).argmax()
    phi, psi, omega, chi1 = map_aligned_values(labelled_chain.chain.dihedrals[closest_conformer], positions).T
    chi1 = np.where(is_identical, chi1, np.nan)  # chi1 does not transfer between residue types

    is_ensemble = len(conformers) > 1
    labels = {
        "dssp": letters,
        "phi": _to_rounded_list(phi, 1),
        "psi": _to_rounded_list(psi, 1),
        "agreement": _to_rounded_list(agreement, 3) if is_ensemble else None,
        "agreement_basis": "conformers" if is_ensemble else None,
        "other_dssp": ["".join(conformer) for conformer in conformers] if is_ensemble else [],
    }
    for name, angles in (("omega", omega), ("chi1", chi1)):
        if np.isfinite(angles).any():
            labels[name] = _to_rounded_list(angles, 1)
            labels[f"{name}_source"] = labelled_chain.chain.method or "unknown"
    return labels


def _build_shift_fields(table: ShiftTable) -> Document:
    fields = {
        "sequence": table.sequence,
        "shifts": {name: _to_rounded_list(column, 4) for name, column in zip(NUCLEI, table.ppm.T, strict=True)},
        "ph": table.sample.ph,
        "temperature": table.sample.temperature,
    }
    if table.side_chain_ppm:
        fields["side_chain_shifts"] = {
            atom: _to_rounded_list(ppm, 4) for atom, ppm in sorted(table.side_chain_ppm.items())
        }
    return fields


def _to_rounded_list(values: Floats, digits: int) -> list[float | None]:
    return [None if np.isnan(value) else value for value in np.round(values, digits).tolist()]
