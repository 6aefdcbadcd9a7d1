"""Conversion of rows to `ShiftTable`s, for every format and for inline requests."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from shiftfold.adapters.readers.assembly import (
    ambiguous_names,
    amide_peaks,
    numbering,
    plausibility,
    residue_types,
    values,
)
from shiftfold.adapters.readers.assembly.chain_rows import ChainRows, select_chain_rows, select_names
from shiftfold.adapters.readers.assembly.sequence_mapping import (
    ExternalSequences,
    SequenceMapping,
    has_types,
    map_to_sequence,
)
from shiftfold.adapters.readers.assembly.side_chains import SideChainCollector
from shiftfold.adapters.readers.assembly.skipped_values import SkippedValueCounts
from shiftfold.adapters.readers.assembly.spin_systems import SpinSystem, group_spin_systems
from shiftfold.adapters.readers.formats.deuteration import parse_deuteration_levels
from shiftfold.adapters.readers.limits import FILE_LIMITS, Limits
from shiftfold.adapters.readers.nomenclature.names import (
    CIS_PROLINES,
    OXIDISED,
    PROTONATED,
    REDUCED,
    get_residue_letter,
    is_amino_acid,
)
from shiftfold.adapters.readers.rows import Molecule, Residue, ShiftList
from shiftfold.adapters.readers.sequences import make_no_protein_error
from shiftfold.adapters.text_formatting import format_list
from shiftfold.adapters.unique_names import make_names_unique
from shiftfold.core.constants.nuclei import NUCLEI
from shiftfold.core.data.errors import InputError
from shiftfold.core.data.messages import render_message
from shiftfold.core.data.options import ReadOptions
from shiftfold.core.data.table import D_AMINO_ACIDS, Floats, Note, Sample, ShiftTable

_SKIPPABLE_ERROR_CODES = ("no_protein", "no_shifts", "unassigned")  # errors expected of a non-protein chain
_FATAL_ERROR_CODES = ("too_large", "bad_value")  # errors that reject the whole file, in any chain


def _build_table(residues: Sequence[Residue], ids: Sequence[str], ppm: Floats) -> ShiftTable:
    """Return the table, with the states that the residues' names and bonds declare."""
    letters = [get_residue_letter(residue.name) for residue in residues]
    modified = {i: residues[i].name for i, letter in enumerate(letters) if not letter}
    cysteines = {i: residues[i] for i, letter in enumerate(letters) if letter == "C"}
    oxidised = frozenset(i for i, residue in cysteines.items() if residue.bond or residue.name in OXIDISED)
    bonds = defaultdict(list)
    for index, residue in enumerate(residues):
        if residue.bond:
            bonds[residue.bond].append(ids[index])
    notes = []
    if modified:
        names = format_list(f"{name} {ids[i]}" for i, name in modified.items())
        notes.append(Note("nonstandard", f"non-standard residues are kept as X: {names}"))
    if unknown := [ids[i] for i, letter in enumerate(letters) if letter == "X"]:
        notes.append(
            Note(
                "unknown_residues",
                render_message(t"no residue type for {format_list(unknown)}; {'sequence':option} can give it"),
            )
        )
    return ShiftTable(
        "".join(letter or "X" for letter in letters),
        tuple(ids),
        ppm,
        sample=Sample(disulfides=tuple((pair[0], pair[1]) for pair in bonds.values() if len(pair) == 2)),
        notes=tuple(notes),
        modified=modified,
        oxidised=oxidised,
        reduced=frozenset(i for i, residue in cysteines.items() if residue.name in REDUCED) - oxidised,
        protonated=frozenset(i for i, residue in enumerate(residues) if residue.name in PROTONATED),
        cis=frozenset(i for i, residue in enumerate(residues) if residue.cis or residue.name in CIS_PROLINES),
    )


def _reject_ligand(systems: Sequence[SpinSystem], declared: Molecule, *, has_other_molecules: bool) -> None:
    """Reject a molecule with no amino acid, or a free amino acid in a complex. Its atoms may be named CA, HA or N."""
    names = sorted({system.name for system in systems} | {residue.name for residue in declared.residues})
    has_amino_acids = any(map(get_residue_letter, names)) or any(map(is_amino_acid, names))
    if not has_amino_acids or (has_other_molecules and len(declared.residues) == 1):
        raise InputError("no_protein", f"{format_list(filter(None, names))} is a ligand, not a protein")


def _make_no_backbone_error(
    chain_rows: ChainRows, systems: Sequence[SpinSystem], skipped_values: SkippedValueCounts
) -> InputError:
    count = len(chain_rows.rows)
    if not systems and not skipped_values.counts["nucleotide"]:
        labels = format_list(skipped_values.locations["unassigned"], 3)
        example = f" (they are labelled {labels})" if labels else ""
        return InputError("unassigned", f"none of its {count} rows is assigned to a residue{example}")
    if skipped_values.counts["nucleotide"] or not any(get_residue_letter(system.name) for system in systems):
        return InputError("no_protein", f"its {count} rows are not of a protein")
    atoms = format_list(row.atom for system in systems for row, _ in system.side_chain_shifts)
    example = f" (its atoms are {atoms})" if atoms else ""
    return InputError("no_shifts", f"none of its {count} rows is an assigned backbone shift{example}")


def _resolve_residues(
    chain_rows: ChainRows, systems: Sequence[SpinSystem], sequences: ExternalSequences
) -> SequenceMapping:
    """Return the chain's residues, each with the more specific of its names in the sequence and the rows."""
    molecules = chain_rows.shift_list.molecules
    try:
        mapping = map_to_sequence(systems, molecules.get(chain_rows.chain), list(molecules.values()), sequences)
    except InputError as error:
        if error.code == "sequence_mismatch" and chain_rows.shift_list.has_ambiguous_numbers and not has_types(systems):
            raise plausibility.make_unassigned_error("their shifts do not suit the sequence at any offset") from None
        raise
    row_names = {label: system.name for label, system in residue_types.index_by_label(systems).items()}
    return mapping._replace(
        residues=[
            numbering.refine_residue_name(residue, row_names.get(residue.label, "")) for residue in mapping.residues
        ]
    )


def _resolve_residue_ids(
    residues: Sequence[Residue], systems: Sequence[SpinSystem], first_number: int | None
) -> tuple[list[str], list[Note]]:
    ids, from_author = numbering.select_residue_ids(residues, systems)
    if first_number is not None and ids[0] != str(first_number):
        note = Note("numbering", f"renumbered from {first_number}, where the file has {ids[0]}")
        return [str(number) for number in range(first_number, first_number + len(ids))], [note]
    if from_author:
        return ids, [Note("numbering", f"residues have the author's numbers, {ids[0]} to {ids[-1]}")]
    return ids, []


def _check_calculated_shifts(shift_list: ShiftList, table: ShiftTable) -> list[Note]:
    if not shift_list.calculated and not plausibility.is_likely_calculated(table):
        return []
    reason = "the file names a shift predictor" if shift_list.calculated else "none is missing, even for proline N"
    return [Note("calculated", f"these shifts look calculated, not measured: {reason}")]


def _describe_chirality(table: ShiftTable, residues: Sequence[Residue], declared: Molecule) -> list[Note]:
    """Return a note for each D residue that the declared sequence names as its L enantiomer."""
    declared_names = {residue.label: residue.name for residue in declared.residues}
    notes = []
    for index in np.flatnonzero(table.is_d_residue).tolist():
        name, declared_name = residues[index].name, declared_names.get(residues[index].label, "")
        if get_residue_letter(declared_name) == D_AMINO_ACIDS[name]:
            message = (
                f"it is {declared_name} in the sequence, but {name}, a D-amino acid, in the shifts; taken as {name}"
            )
            notes.append(Note("chirality_conflict", message, table.residue_ids[index]))
    return notes


def _assemble_chain(chain_rows: ChainRows, sequences: ExternalSequences) -> ShiftTable:
    shift_list, skipped_values = chain_rows.shift_list, SkippedValueCounts()
    declared = shift_list.molecules.get(chain_rows.chain, Molecule(()))
    rows = ambiguous_names.resolve_ambiguous_names(chain_rows.rows)
    systems = group_spin_systems(
        amide_peaks.remove_side_chain_peaks(rows, skipped_values),
        frozenset(residue.label for residue in declared.residues),
        skipped_values,
    )
    if not any(system.shifts for system in systems):
        raise _make_no_backbone_error(chain_rows, systems, skipped_values)
    _reject_ligand(systems, declared, has_other_molecules=len(shift_list.molecules) > 1)

    mapping = _resolve_residues(chain_rows, systems, sequences)
    ids, numbering_notes = _resolve_residue_ids(mapping.residues, systems, sequences.first_residue)
    indexed_systems = values.locate_spin_systems(mapping.residues, ids, systems, skipped_values)
    table = _build_table(mapping.residues, ids, values.build_shift_array(ids, indexed_systems, skipped_values))
    plausibility.check_one_list(table.ppm, skipped_values, from_peaks=shift_list.from_peaks)
    side_chains = SideChainCollector(table, indexed_systems, skipped_values)
    plausibility.check_unknown_atoms(table.ppm, side_chains.unknown)
    plausibility.check_ranges(table)
    if not has_types(systems):
        plausibility.check_numbers_are_residues(table, has_ambiguous_numbers=shift_list.has_ambiguous_numbers)

    levels = parse_deuteration_levels(shift_list.labelling.get(chain_rows.chain, ()), table.ppm)
    level = levels[0] if len(levels) == 1 else None
    side_chain_ppm = side_chains.merge_shifts()
    notes = [*shift_list.notes, *mapping.notes, *numbering_notes, *table.notes, *skipped_values.to_notes()]
    notes += _describe_chirality(table, mapping.residues, declared)
    table = replace(
        table,
        list_name=shift_list.name,
        chain=chain_rows.chain,
        sample=replace(table.sample, deuteration=level, ph=shift_list.ph, temperature=shift_list.temperature),
        notes=(*notes, *_check_calculated_shifts(shift_list, table)),
        copies=mapping.copies,
        side_chain_ppm=side_chain_ppm,
        sequence_origin=mapping.origin,
        deuteration_candidates=levels if level is None else (),
    )
    return amide_peaks.add_peak_data(table, shift_list, rows, mapping.residues, indexed_systems)


def _try_assemble_chain(chain_rows: ChainRows, sequences: ExternalSequences) -> ShiftTable | InputError:
    try:
        return _assemble_chain(chain_rows, sequences)
    except InputError as error:
        if error.code in _FATAL_ERROR_CODES:
            raise
        return error


def _select_error(errors: Sequence[InputError]) -> InputError:
    """Return the error to report for a file without a usable chain: that of the most protein-like chain."""
    if not errors:
        return InputError("no_shifts", "it holds no shifts; export the assigned shift list, or give a FASTA file")
    error = min(
        errors, key=lambda candidate: (candidate.code in _SKIPPABLE_ERROR_CODES, candidate.code == "no_protein")
    )
    has_hint = error.code not in _SKIPPABLE_ERROR_CODES or ";" in error.message
    if has_hint:
        return error
    hint = "give a list with a protein's H, HA, N, CA, CB or C shifts, assigned to residue numbers"
    return InputError(error.code, t"{error.message}; {hint}")


def assemble_tables(
    lists: Sequence[ShiftList],
    source: str,
    options: ReadOptions | None = None,
    sequences: ExternalSequences | None = None,
    limits: Limits = FILE_LIMITS,
) -> list[ShiftTable]:
    """Return a table for each list and protein chain. An unusable chain is named in the other tables' notes."""
    options = options or ReadOptions()
    sequences = sequences or ExternalSequences(first_residue=options.first_residue)
    selected = select_chain_rows(lists, options, limits)
    outcomes: dict[int, ShiftTable | InputError] = {}
    chain_count = residue_count = 0

    def record_outcome(index: int, outcome: ShiftTable | InputError) -> None:
        nonlocal chain_count, residue_count
        if isinstance(outcome, InputError):
            outcomes.setdefault(index, outcome)
            return
        outcomes[index] = outcome
        chain_count += 1
        residue_count += len(outcome)
        limits.check_counts(chains=chain_count, residues=residue_count)

    for index, chain_rows in enumerate(selected):
        record_outcome(index, _try_assemble_chain(chain_rows, sequences))
    # The user's sequence may be that of one chain; the other chains of a complex keep their declared sequences.
    if sequences.user_supplied and chain_count:
        for index, chain_rows in enumerate(selected):
            if isinstance(outcomes[index], InputError) and chain_rows.chain in chain_rows.shift_list.molecules:
                record_outcome(index, _try_assemble_chain(chain_rows, ExternalSequences()))

    tables = [outcome for outcome in outcomes.values() if isinstance(outcome, ShiftTable)]
    errors = {index: outcome for index, outcome in outcomes.items() if isinstance(outcome, InputError)}
    if not tables:
        raise _select_error(list(errors.values()))
    reasons = [
        f"list {selected[i].shift_list.name}, chain {selected[i].chain} ({render_message(error.message)})"
        for i, error in errors.items()
    ]
    omission_notes = (Note("left_out", f"left out: {format_list(reasons)}"),) if reasons else ()
    return [replace(table, source=source, notes=table.notes + omission_notes) for table in tables]


def build_sequence_tables(
    molecules: Sequence[Molecule], source: str, options: ReadOptions, limits: Limits = FILE_LIMITS
) -> list[ShiftTable]:
    """Return a table for each record of a sequence file. Several records are chains named by title."""
    names = make_names_unique([molecule.title or "A" for molecule in molecules]) if len(molecules) > 1 else ["A"]
    chains = select_names(names, options.chain, "chain")
    selected = {name: molecule for name, molecule in zip(names, molecules, strict=True) if name in chains}
    limits.check_counts(chains=len(selected), residues=sum(len(molecule.residues) for molecule in selected.values()))
    tables = []
    for name, molecule in selected.items():
        if residues := numbering.get_declared_chain(molecule):
            ids, _ = _resolve_residue_ids(residues, (), options.first_residue)
            table = _build_table(residues, ids, np.full((len(ids), len(NUCLEI)), np.nan))
            tables.append(replace(table, source=source, chain=name))
    if not tables:
        raise make_no_protein_error()
    return tables
