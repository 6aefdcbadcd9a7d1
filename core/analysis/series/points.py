"""Mapping the points of a series onto the residues and the conditions of the first."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from shiftfold.core.constants.nuclei import CB, NUCLEI
from shiftfold.core.data.errors import InputError
from shiftfold.core.data.table import Floats, Ints, Note, ShiftTable
from shiftfold.core.geometry.alignment import UNALIGNED, align_chains


def match_residues(reference: ShiftTable, table: ShiftTable) -> Ints | None:
    """Return the index in `table` of each residue of `reference`, or UNALIGNED; None for another protein.

    Residues are matched by number if the alignment agrees with that, and else by the alignment.
    """
    index_by_id = {residue_id: index for index, residue_id in enumerate(table.residue_ids)}
    indices_by_number = np.array([index_by_id.get(residue_id, UNALIGNED) for residue_id in reference.residue_ids])
    if (reference.sequence, reference.residue_ids) == (table.sequence, table.residue_ids):
        return indices_by_number
    if {"X"} in (set(reference.sequence), set(table.sequence)):  # without residue types there is nothing to align
        return indices_by_number if (indices_by_number != UNALIGNED).any() else None
    alignment = align_chains(reference, table)
    if not alignment.is_significant:
        return None
    is_aligned = alignment.positions != UNALIGNED
    return indices_by_number if (indices_by_number == alignment.positions)[is_aligned].all() else alignment.positions


def align_to_reference(tables: Sequence[ShiftTable], labels: Sequence[str]) -> tuple[list[ShiftTable], list[Note]]:
    """Return the tables on the first one's residues, with notes of the assigned residues that have no match."""
    points, notes = [], []
    for label, table in zip(labels, tables, strict=True):
        indices = match_residues(tables[0], table)
        if indices is None:
            cause = f"the sequence of list {table.list_name} does not match the first point's"
            raise InputError("no_match", f"{cause}; a series follows one protein and its mutants", table.source)
        points.append(_reindex_table(table, indices, tables[0].residue_ids))
        assigned_indices = np.flatnonzero(table.is_assigned)
        if unmatched_ids := ", ".join(table.residue_ids[index] for index in np.setdiff1d(assigned_indices, indices)):
            notes.append(
                Note("unmatched", f"{label}: left out, as the first point has no such residue: {unmatched_ids}")
            )
    return _fill_missing_types(points), notes


def inherit_reference_sample(point: ShiftTable, reference: ShiftTable) -> ShiftTable:
    """Fill the conditions that `point` lacks from `reference`, so that a default does not appear as a change."""
    sample = point.sample
    if sample.deuteration is None:
        sample = replace(sample, deuteration=reference.sample.deuteration or 0.0)
    if sample.ph is None:
        sample = replace(sample, ph=reference.sample.ph)
    if sample.temperature is None:
        sample = replace(sample, temperature=reference.sample.temperature)
    lacks_cb = np.isnan(point.ppm[:, CB])
    oxidised = {index for index in reference.oxidised if lacks_cb[index] and point.sequence[index] == "C"}
    return replace(point, sample=sample, oxidised=point.oxidised | oxidised)


def _reindex_table(table: ShiftTable, indices: Ints, residue_ids: tuple[str, ...]) -> ShiftTable:
    """Return the residues at `indices` under `residue_ids`, with an X that has no shifts for each UNALIGNED."""
    # A chain that was built from the rows alone ends before a terminal peak that the reader left out.
    has_skipped_peaks = any(note.code == "unassigned" for note in table.notes)
    padded = replace(
        table,
        sequence=table.sequence + "X",
        residue_ids=(*table.residue_ids, ""),
        ppm=np.vstack([table.ppm, np.full(len(NUCLEI), np.nan)]),
        side_chain_ppm={atom: np.append(ppm, np.nan) for atom, ppm in table.side_chain_ppm.items()},
        doubtful=table.doubtful | {len(table)} if has_skipped_peaks else table.doubtful,
        peak_height=_append_missing(table.peak_height),
        peak_volume=_append_missing(table.peak_volume),
        peak_height_error=_append_missing(table.peak_height_error),
    )
    selected = padded.select_residues(np.where(indices == UNALIGNED, len(table), indices))
    new_ids = dict(zip(selected.residue_ids, residue_ids, strict=True))
    bonds = tuple((new_ids[first_id], new_ids[second_id]) for first_id, second_id in selected.sample.disulfides)
    return replace(selected, residue_ids=residue_ids, sample=replace(selected.sample, disulfides=bonds))


def _append_missing(values: Floats | None) -> Floats | None:
    return None if values is None else np.append(values, np.nan)


def _fill_missing_types(points: Sequence[ShiftTable]) -> list[ShiftTable]:
    """A residue whose type one list lacks takes it from the first list that has it."""
    letters = np.array([list(point.sequence) for point in points])
    first_typed_points = (letters != "X").argmax(axis=0)
    reference_letters = letters[first_typed_points, np.arange(letters.shape[1])]
    typed_points = []
    for point, point_letters in zip(points, letters, strict=True):
        sequence = np.where(point_letters == "X", reference_letters, point_letters)
        sequence[list(point.modified)] = "X"
        typed_points.append(replace(point, sequence="".join(sequence)))
    return typed_points
