"""Selection of the sequence for a chain's spin systems: declared, user-supplied, or inferred from the rows."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from string.templatelib import Template
from typing import NamedTuple

from shiftfold.adapters.readers.assembly import numbering, residue_types
from shiftfold.adapters.readers.assembly.spin_systems import SpinSystem
from shiftfold.adapters.readers.nomenclature.names import get_residue_letter, parse_residue_number
from shiftfold.adapters.readers.rows import Molecule, Residue
from shiftfold.adapters.text_formatting import format_list
from shiftfold.core.data.errors import InputError
from shiftfold.core.data.messages import render_message
from shiftfold.core.data.table import Note

_MIN_TYPED_FRACTION = 0.1  # of the residues with rows


@dataclass(frozen=True)
class ExternalSequences:
    """Sequences from outside the shift file."""

    user_supplied: Sequence[Molecule] = ()
    first_residue: int | None = None
    load_sidecar: Callable[[], Sequence[Molecule]] = tuple  # reads the sidecar file, only when needed
    allow_untyped: bool = False  # rows with neither types nor a sequence give a chain of X, and no error


class SequenceMapping(NamedTuple):
    residues: list[Residue]
    notes: list[Note]
    copies: int = 1
    origin: str = "the residue types in the rows"  # completes "the sequence is from ..."


def has_types(systems: Sequence[SpinSystem]) -> bool:
    """Return whether enough residues have a type to define a chain. A few among many may be misread labels."""
    typed_labels = {system.label for system in systems if get_residue_letter(system.name) != "X"}
    return len(typed_labels) > _MIN_TYPED_FRACTION * len({system.label for system in systems})


def _get_first_number(residues: Sequence[Residue], systems: Sequence[SpinSystem]) -> int:
    ids, _ = numbering.select_residue_ids(residues, systems)
    return (parse_residue_number(ids[0]) or (1, ""))[0]


def _make_mismatch_error(residues: Sequence[Residue], systems: Sequence[SpinSystem], hint: Template) -> InputError:
    conflicts = residue_types.find_type_conflicts(residues, residue_types.infer_possible_types(systems))
    if not conflicts:
        return InputError("sequence_mismatch", t"the rows' residue numbers lie outside the sequence; {hint}")
    system = residue_types.index_by_label(systems)[conflicts[0].label]
    description = f"is {system.name} here but" if system.name else "has shifts that do not suit"
    message = f"residue {system.label} {description} {conflicts[0].name} in the sequence"
    message += f", and {len(conflicts)} disagree in all"
    return InputError("sequence_mismatch", t"{message}; {hint}", line=system.line)


def _map_by_label(molecule: Molecule, sequence: list[Residue]) -> SequenceMapping:
    retained_labels = {residue.label for residue in sequence}
    omitted = format_list(
        f"{residue.name} {residue.label}" for residue in molecule.residues if residue.label not in retained_labels
    )
    notes = [Note("left_out", f"left out of the sequence, as no part of the chain: {omitted}")] if omitted else []
    return SequenceMapping(sequence, notes, molecule.copies, molecule.origin)


def _map_by_offset(
    systems: Sequence[SpinSystem],
    molecule: Molecule,
    chain: list[Residue],
    first_number: int | None,
    *,
    is_realignment: bool,
) -> SequenceMapping:
    """Align `chain` to `molecule` at the offset where the residue types match best, or at `first_number`.

    `is_realignment` is whether the rows' numbers were expected to be those of `molecule`.
    """
    possible_types = residue_types.infer_possible_types(systems)
    sequence = numbering.get_declared_chain(molecule, systems)
    number = _get_first_number(chain, systems)
    default_start = number - (_get_first_number(sequence, ()) if first_number is None else first_number)
    starts = [default_start]
    if first_number is None:
        starts = residue_types.find_best_offsets(chain, possible_types, sequence)
    start = default_start if default_start in starts else starts[0]
    residues = numbering.transfer_labels(chain, sequence, start)
    if not residue_types.is_consistent(residues, possible_types):
        hint = (
            t"no numbering offset fits, so check that it is this protein's sequence ({'sequence':option} gives another)"
        )
        if first_number is not None:
            hint = t"check {'first_residue':option} {first_number}, or leave it out to have it inferred"
        raise _make_mismatch_error(numbering.transfer_labels(chain, sequence, default_start), systems, hint)
    if start != default_start and len(starts) > 1:
        choices = format_list(str(number - other) for other in starts)
        message = t"the sequence fits the rows in several ways; give {'first_residue':option} (perhaps {choices})"
        raise InputError("ambiguous_numbering", message)
    if first_number is not None:
        return SequenceMapping(residues, [], molecule.copies, molecule.origin)

    basis = "residue types" if any(system.name for system in systems) else "shifts"
    reason = (
        t"as the {basis} show"
        if len(starts) == 1
        else t"by default: the {basis} allow others ({'first_residue':option})"
    )
    summary = f"the sequence starts at residue {number - start}"
    if is_realignment:
        offset = _get_first_number([chain[0]], ()) - start - (parse_residue_number(sequence[0].label) or (1,))[0]
        if offset:
            summary = f"the rows' numbers are {offset:+} from the sequence's and were realigned"
    return SequenceMapping(
        residues, [Note("numbering_offset", render_message(t"{summary}, {reason}"))], molecule.copies, molecule.origin
    )


def _select_best_mapping(
    attempts: Iterable[Callable[[], SequenceMapping]], systems: Sequence[SpinSystem]
) -> SequenceMapping:
    """Return the mapping with the most matching residues. Raise the first error if all `attempts` fail."""
    mappings, errors = [], []
    for attempt in attempts:
        try:
            mappings.append(attempt())
        except InputError as error:
            errors.append(error)
    if not mappings:
        raise errors[0]
    if len(mappings) == 1:
        return mappings[0]
    possible_types = residue_types.infer_possible_types(systems)

    def count_matching_residues(mapping: SequenceMapping) -> int:
        overlap_count = sum(residue.label in possible_types for residue in mapping.residues)
        return overlap_count - len(residue_types.find_type_conflicts(mapping.residues, possible_types))

    return max(mappings, key=count_matching_residues)


def _map_to_molecule(
    systems: Sequence[SpinSystem], molecule: Molecule, declared_chain: list[Residue] | None, first_number: int | None
) -> SequenceMapping:
    """Align `systems` to `molecule`: by label if that is consistent, else at the offset that their types give.

    `declared_chain` is the shift file's chain, if `molecule` is from another source.
    """
    sequence = numbering.get_declared_chain(molecule, systems)
    attempts: list[Callable[[], SequenceMapping]] = []
    shares_numbers = molecule.numbered and declared_chain is None
    if (
        shares_numbers
        and first_number is None
        and sequence
        and residue_types.is_consistent(sequence, residue_types.infer_possible_types(systems))
    ):
        labels = {system.label for system in systems}
        if "0" in labels or not any(label.startswith("-") for label in labels):  # else they may skip 0
            return _map_by_label(molecule, sequence)
        attempts.append(partial(_map_by_label, molecule, sequence))

    chain = declared_chain or numbering.infer_chain(systems)
    if not chain or not sequence:
        raise InputError("no_protein", "not protein")
    chains = [chain]
    if len(chain_without_zero := numbering.drop_filler_zero(chain)) < len(chain):
        chains.append(chain_without_zero)
    attempts += [
        partial(_map_by_offset, systems, molecule, candidate_chain, first_number, is_realignment=shares_numbers)
        for candidate_chain in chains
    ]
    return _select_best_mapping(attempts, systems)


def _map_to_best_molecule(
    systems: Sequence[SpinSystem],
    molecules: Sequence[Molecule],
    declared_chain: list[Residue] | None,
    first_number: int | None,
) -> SequenceMapping:
    return _select_best_mapping(
        (partial(_map_to_molecule, systems, molecule, declared_chain, first_number) for molecule in molecules), systems
    )


def map_to_sequence(
    systems: Sequence[SpinSystem],
    declared: Molecule | None,
    candidate_molecules: Sequence[Molecule],
    sequences: ExternalSequences,
) -> SequenceMapping:
    """Return the chain of `systems`: the user's, the file's (`declared` or a candidate), or the rows'."""
    declared_chain, first_number = None, sequences.first_residue
    if declared or candidate_molecules:
        try:
            declared_chain = _map_to_best_molecule(systems, [declared] if declared else candidate_molecules, None, None)
        except InputError:
            if declared and not sequences.user_supplied:
                raise
    if sequences.user_supplied:
        mapping = _map_to_best_molecule(
            systems, sequences.user_supplied, declared_chain.residues if declared_chain else None, first_number
        )
        return mapping._replace(copies=declared_chain.copies) if declared_chain else mapping
    if declared_chain:
        return declared_chain

    notes = []
    if sidecar_molecules := sequences.load_sidecar():
        try:
            mapping = _map_to_best_molecule(systems, sidecar_molecules, None, first_number)
        except InputError as error:
            if not has_types(systems):
                raise
            notes.append(
                Note("companion", render_message(t"{sidecar_molecules[0].origin} was not used: {error.message}"))
            )
        else:
            return mapping._replace(notes=[Note("companion", f"the sequence is from {mapping.origin}"), *mapping.notes])
    if not has_types(systems) and not sequences.allow_untyped:
        raise InputError(
            "no_sequence", t"the shifts come without residue types; give the sequence with {'sequence':option}"
        )
    residues = numbering.infer_chain(systems)
    if not residues:
        raise InputError("no_protein", "not protein")
    numbering.check_outlier_numbers(systems, residues)
    return SequenceMapping(residues, notes)
