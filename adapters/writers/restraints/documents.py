"""Whole NEF and NMR-STAR files: the molecular system, the shifts if there are any, and the restraints."""

from collections.abc import Sequence
from dataclasses import replace

from shiftfold.adapters.readers.formats.star import iter_frames
from shiftfold.adapters.readers.nomenclature.names import get_residue_letter
from shiftfold.adapters.writers import star
from shiftfold.adapters.writers.formats import nef, nmrstar
from shiftfold.adapters.writers.identifiers import get_table
from shiftfold.adapters.writers.restraints.common import OmissionLog, RenderedRestraints, has_stereo_label
from shiftfold.adapters.writers.restraints.nef import create_nef_frames
from shiftfold.adapters.writers.restraints.nmrstar import create_nmrstar_frames
from shiftfold.core.data.prediction import Prediction
from shiftfold.core.data.restraints import RestraintChain, RestraintSet
from shiftfold.core.data.table import ShiftTable


def create_chain_table(chain: RestraintChain) -> ShiftTable:
    """Return a table of `chain` that has no shifts."""
    letters = list(map(get_residue_letter, chain.residue_names))
    modified = {index: chain.residue_names[index] for index, letter in enumerate(letters) if not letter}
    table = ShiftTable.from_sequence("".join(letter or "X" for letter in letters))
    return replace(table, residue_ids=chain.residue_ids, chain=chain.name, modified=modified)


def add_missing_chains(
    restraints: RestraintSet, items: Sequence[ShiftTable | Prediction]
) -> list[ShiftTable | Prediction]:
    """Return `items`, and a table without shifts for each copy or partner that only the restraints have."""
    chain_names = {get_table(item).chain for item in items}
    tables = [create_chain_table(chain) for chain in restraints.chains if chain.name not in chain_names]
    if items:
        first_table = get_table(items[0])
        tables = [replace(table, list_name=first_table.list_name, corrected=first_table.corrected) for table in tables]
    return [*items, *tables]


def render_nef(restraints: RestraintSet, items: Sequence[ShiftTable | Prediction] = ()) -> RenderedRestraints:
    entry = nef.render_entry(add_missing_chains(restraints, items))
    frames = create_nef_frames(restraints, [frame.name for frame in iter_frames(entry)])
    return RenderedRestraints({"restraints.nef": "\n".join([entry, *map(star.format_frame, frames)])}, ())


def render_nmrstar(restraints: RestraintSet, tables: Sequence[ShiftTable] = ()) -> RenderedRestraints:
    items = add_missing_chains(restraints, tables)
    chain_names = dict.fromkeys(get_table(item).chain for item in items)
    entity_ids = {name: number for number, name in enumerate(chain_names, 1)}
    parts = [nmrstar.render_entry(items), *map(star.format_frame, create_nmrstar_frames(restraints, entity_ids))]
    log = OmissionLog()
    log.record_omission("stereo", *(item for item in restraints.distances if any(map(has_stereo_label, item.atoms))))
    return RenderedRestraints({"restraints.str": "\n".join(parts)}, log.create_notes())
