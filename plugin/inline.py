"""Shifts that are inline in a request. They are assembled into tables as a file's rows are."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from shiftfold.adapters.readers.assembly.chains import assemble_tables, build_sequence_tables
from shiftfold.adapters.readers.assembly.sequence_mapping import ExternalSequences
from shiftfold.adapters.readers.limits import Limits
from shiftfold.adapters.readers.nomenclature.names import apply_variant
from shiftfold.adapters.readers.rows import Molecule, Residue, Row, ShiftList
from shiftfold.core.data.disulfides import replace_disulfides
from shiftfold.core.data.errors import InputError
from shiftfold.core.data.options import ReadOptions
from shiftfold.core.data.table import ShiftTable


def build_inline_tables(
    chains: Sequence[dict[str, Any]],
    source: str,
    options: ReadOptions,
    external_molecules: Sequence[Molecule],
    limits: Limits,
) -> list[ShiftTable]:
    """Return a table for each of a request's `chains`. If none has a shift, they are sequences to predict from."""
    chains_by_key = {(chain.get("list", "default"), chain.get("chain", "A")): chain for chain in chains}
    if len(chains_by_key) < len(chains):
        raise InputError("bad_request", "two chains have the same `list` and `chain`; give them distinct names", source)
    rows: defaultdict[str, list[Row]] = defaultdict(list)
    molecules: defaultdict[str, dict[str, Molecule]] = defaultdict(dict)
    for (list_name, name), chain in chains_by_key.items():
        residues = [_parse_residue(item) for item in chain["residues"]]
        label, count = Counter(residue.label for residue in residues).most_common(1)[0]
        if count > 1:
            raise InputError("bad_request", f"chain {name} has residue {label} {count} times; list it once", source)
        molecules[list_name][name] = Molecule(residues, contiguous=chain.get("contiguous", False))
        rows[list_name] += [
            Row(name, residue.label, residue.name, atom, str(ppm))
            for residue, item in zip(residues, chain["residues"], strict=True)
            for atom, ppm in item.get("shifts", {}).items()
            if ppm is not None
        ]
    if any(rows.values()):
        lists = [ShiftList(rows[name], name, molecules[name]) for name in rows]
        tables = assemble_tables(
            lists, source, options, ExternalSequences(external_molecules, options.first_residue), limits
        )
    else:
        tables = [
            replace(table, list_name=list_name, chain=name)
            for list_name, name in chains_by_key
            for table in build_sequence_tables([molecules[list_name][name]], source, replace(options, chain=None))
        ]
    return [_apply_chain_metadata(table, chains_by_key[table.list_name, table.chain]) for table in tables]


def _parse_residue(item: dict[str, Any]) -> Residue:
    return Residue(str(item["id"]).strip(), apply_variant(item["name"].strip(), item.get("variant") or ""))


def _apply_chain_metadata(table: ShiftTable, chain: dict[str, Any]) -> ShiftTable:
    """Return the table with the chain's cis bonds, disulfides and conditions."""
    cis_labels = {_parse_residue(item).label for item in chain["residues"] if item.get("cis")}
    table = replace(table, cis=frozenset(i for i, label in enumerate(table.residue_ids) if label in cis_labels))
    sample_values = {name: value for name, value in chain.get("sample", {}).items() if value is not None}
    if pairs := sample_values.pop("disulfides", None):
        table = replace_disulfides(table, [(first, second) for first, second in pairs])
    return replace(table, sample=replace(table.sample, **sample_values))
