"""What `fold` calculates: one chain of the input, its one or two copies, and the restraints among them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from shiftfold.adapters.readers.restraints.molecule import MolecularSystem
from shiftfold.adapters.text_formatting import format_list
from shiftfold.adapters.writers.identifiers import get_table
from shiftfold.api.restraints import RestraintInput, RestraintOptions, load_restraints
from shiftfold.core.data.errors import InputError
from shiftfold.core.data.prediction import Prediction
from shiftfold.core.data.restraints import DistanceRestraint, Restraint, RestraintSet
from shiftfold.core.data.table import Note, ShiftTable
from shiftfold.core.folding.limits import MAX_COPY_COUNT, check_foldable


class FoldSystem(NamedTuple):
    chain: ShiftTable | Prediction
    chain_names: tuple[str, ...]  # of the copies to fold, the table's own first
    restraints: RestraintSet  # within those copies
    notes: tuple[Note, ...]


def define_system(
    chains: Sequence[ShiftTable | Prediction],
    copy_count: int | None,
    options: RestraintOptions,
    restraints: RestraintInput,
) -> FoldSystem:
    """Raise InputError if the chains differ or cannot be folded. By default, `copy_count` is as the files declare."""
    tables = list(map(get_table, chains))
    _check_identical_chains(tables)
    chain = max(chains, key=lambda item: np.count_nonzero(np.isfinite(get_table(item).ppm)))
    table = get_table(chain)
    check_foldable(table)
    # With two copies, the reader takes a distance that names no chain as being within a copy or between copies.
    assembly = replace(table, copies=max(table.copies, len(tables), copy_count or 1))
    all_restraints = _add_missing_copies(load_restraints([assembly], options, restraints), assembly)
    copy_names = sorted(all_restraints.get_copy_names(table.chain), key=lambda name: name != table.chain)
    if len(copy_names) > MAX_COPY_COUNT and not copy_count:
        problem = f"chain {table.chain} has {len(copy_names)} copies, and only monomers and homodimers can be folded"
        raise InputError("cannot_fold", t"{problem}; fold one chain with {'copies':option} 1", table.source)
    chain_names = tuple(copy_names[:copy_count])
    selected = _select_restraints(all_restraints, chain_names, len(chain_names) == len(copy_names))

    notes = []
    if any(not np.array_equal(other.ppm, table.ppm, equal_nan=True) for other in tables):
        notes.append(Note("copy_shifts", f"the copies' shifts differ, and only those of chain {table.chain} are used"))
    if other_names := [item.name for item in all_restraints.chains if item.name not in chain_names]:
        message = f"the molecule is folded without chain {format_list(other_names)}"
        if omitted_count := len(all_restraints) - len(selected):
            message += f", and without the {omitted_count:,} restraints that may involve it"
        notes.append(Note("omitted_chains", message))
    return FoldSystem(chain, chain_names, selected, tuple(notes))


def _check_identical_chains(tables: Sequence[ShiftTable]) -> None:
    source = tables[0].source
    if len({table.source for table in tables}) > 1:
        raise InputError("several_chains", "the chains are from several files; fold one file at a time")
    if len(list_names := dict.fromkeys(table.list_name for table in tables)) > 1:
        problem = f"it holds {len(list_names)} shift lists ({format_list(list_names)})"
        raise InputError("several_chains", t"{problem}; choose one with {'list_name':option}", source)
    if len({table.sequence for table in tables}) > 1:
        problem = f"it holds different chains ({format_list(table.chain for table in tables)})"
        hint = t"a complex cannot be folded, so choose one with {'chain':option}"
        raise InputError("several_chains", t"{problem}; {hint}", source)


def _add_missing_copies(restraints: RestraintSet, assembly: ShiftTable) -> RestraintSet:
    """Return `restraints` with a chain for each of `assembly.copies`. Only a set that no reader has seen lacks one."""
    if restraints.find_table_chain(assembly) and len(restraints.get_copy_names(assembly.chain)) >= assembly.copies:
        return restraints
    if restraints:
        message = (
            t"the RestraintSet was read for fewer than {assembly.copies} copies; give {'restraints':option} as paths"
        )
        raise InputError("bad_option", message)
    system = MolecularSystem([assembly])
    system.add_expected_copies()
    return replace(restraints, chains=tuple(system.chains.values()))


def _select_restraints(restraints: RestraintSet, chain_names: Sequence[str], has_all_copies: bool) -> RestraintSet:
    """Return the restraints that certainly involve no chain other than `chain_names`."""

    def is_within_chains(restraint: Restraint) -> bool:
        if isinstance(restraint, DistanceRestraint) and restraint.is_copy_ambiguous and not has_all_copies:
            return False
        return all(atom.chain in chain_names for atom in restraint.atoms)

    chains = tuple(chain for chain in restraints.chains if chain.name in chain_names)
    return replace(restraints.filter(is_within_chains), chains=chains)
