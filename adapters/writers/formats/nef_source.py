"""A NEF file that keeps the save frames of the NEF file from which its shifts were read."""

import re
from collections.abc import Sequence
from typing import NamedTuple, Self

from pynmrstar import Entry, Loop, Saveframe
from pynmrstar.exceptions import ParsingError

from shiftfold.adapters.readers.formats.star import iter_frames
from shiftfold.adapters.writers import star
from shiftfold.adapters.writers.formats import nef
from shiftfold.adapters.writers.identifiers import get_table
from shiftfold.adapters.writers.provenance import get_declared_table
from shiftfold.adapters.writers.restraints.nef import create_nef_frames
from shiftfold.core.data.prediction import Prediction
from shiftfold.core.data.restraints import RestraintSet
from shiftfold.core.data.table import ShiftTable

_META_DATA, _MOLECULAR_SYSTEM = "nef_nmr_meta_data", "nef_molecular_system"
_RESTRAINT_CATEGORY = re.compile(r"nef_(distance|dihedral|rdc)_restraint_list")
_SEQUENCE_TAGS = {"chain_code", "sequence_code", "residue_name"}


class NefSource(NamedTuple):
    entry: Entry
    frame_texts: dict[str, str]  # by frame name, as in the file

    @classmethod
    def from_text(cls, text: str) -> Self | None:
        """Return None unless `text` is well-formed NEF with a molecular system, and so is fit to be copied."""
        if "_nef_sequence." not in text:
            return None
        try:
            entry = Entry.from_string(text)
            sequence_loop = entry.get_saveframes_by_category(_MOLECULAR_SYSTEM)[0].get_loop("nef_sequence")
        except ParsingError, ValueError, LookupError:
            return None
        lines = text.split("\n")
        frame_texts = {
            frame.name: "\n".join(lines[frame.lines.start - 1 : frame.lines.stop - 1]) + "\n"
            for frame in iter_frames(text)
        }
        is_usable = _SEQUENCE_TAGS.issubset(sequence_loop.tags) and frame_texts.keys() == entry.frame_dict.keys()
        return cls(entry, frame_texts) if is_usable else None

    def list_chain_codes(self) -> set[str]:
        return set(self.entry.get_tag("_nef_sequence.chain_code"))

    def render_entry(
        self, items: Sequence[ShiftTable | Prediction], tables: Sequence[ShiftTable], restraints: RestraintSet | None
    ) -> str:
        """Return the file with the results of `items` in place of those of an earlier run.

        `tables` are all the file's, as read. `restraints`, if not None, replace its restraint lists.
        """
        items_by_key = {(get_table(item).list_name, get_table(item).chain): item for item in items}
        all_items = [items_by_key.get((table.list_name, table.chain), table) for table in tables]
        molecules = star.merge_molecules(all_items)
        original_links = {table.chain: _describe_links(table) for table in star.merge_molecules(tables)}
        # The cis bonds that an earlier run predicted are in the frame, and not in the tables.
        outdated_chains = {table.chain for table in tables if any(note.code == "predicted_cis" for note in table.notes)}
        changed_molecules = [
            table
            for table in molecules
            if table.chain in outdated_chains or _describe_links(table) != original_links[table.chain]
        ]

        texts, meta_data_loops = {}, []
        for frame in self.entry.frame_list:
            is_replaced = restraints is not None and _RESTRAINT_CATEGORY.fullmatch(frame.category or "")
            if frame.category == _META_DATA:
                meta_data_loops += frame.loops
            elif frame.category == _MOLECULAR_SYSTEM and changed_molecules:
                texts[frame.name] = star.format_frame(_update_molecular_system(frame, changed_molecules))
            elif not is_replaced and not nef.RESULT_FRAME_NAME.match(frame.name):
                texts[frame.name] = self.frame_texts[frame.name]
        new_frames = nef.build_result_frames([item for item in items if isinstance(item, Prediction)], list(texts))
        if restraints is not None:
            new_frames[:0] = create_nef_frames(restraints, [*texts, *(frame.name for frame in new_frames)])
        frame_texts = [*texts.values(), *map(star.format_frame, new_frames)]
        return nef.render_document(frame_texts, list(map(get_declared_table, all_items)), molecules, meta_data_loops)


def _describe_links(table: ShiftTable) -> tuple[object, ...]:
    return table.cis, table.oxidised, table.sample.disulfides


def _read_rows(loop: Loop) -> list[dict[str, str | None]]:
    return [{tag: value or None for tag, value in zip(loop.tags, row, strict=True)} for row in loop.data]


def _update_molecular_system(frame: Saveframe, molecules: Sequence[ShiftTable]) -> Saveframe:
    """Return `frame` with the cis bonds and the disulfides of `molecules`."""
    loops: dict[str, list[dict[str, str | None]]] = {loop.category[1:]: _read_rows(loop) for loop in frame.loops}
    positions = {
        (table.chain, residue_id): (table, position)
        for table in molecules
        for position, residue_id in enumerate(table.residue_ids)
    }
    for row in loops["nef_sequence"]:
        if residue := positions.get((str(row["chain_code"]), str(row["sequence_code"]))):
            table, position = residue
            if position in table.cis:
                row["cis_peptide"] = "true"
            elif row.get("cis_peptide") == "true":
                row["cis_peptide"] = None
            if table.sequence[position] == "C":
                row["residue_variant"] = star.get_variant(table, position)

    chain_codes = {table.chain for table in molecules}

    def is_replaced(link: dict[str, str | None]) -> bool:
        is_disulfide = link.get("atom_name_1") == link.get("atom_name_2") == "SG"
        return is_disulfide and link.get("chain_code_1") == link.get("chain_code_2") in chain_codes

    other_links = [link for link in loops.get("nef_covalent_links", ()) if not is_replaced(link)]
    links = {"nef_covalent_links": [*other_links, *nef.build_disulfide_rows(molecules)]}
    return star.build_frame(_MOLECULAR_SYSTEM, frame.name, dict(frame.tags), {**loops, **links})
