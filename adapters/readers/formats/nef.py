"""The NMR Exchange Format, versions 0.x to 1.1."""

import re
from collections import Counter, defaultdict

from shiftfold.adapters.readers.assembly.numbering import drop_filler_zero, fill_numbering_gaps
from shiftfold.adapters.readers.assembly.skipped_values import SkippedValueCounts
from shiftfold.adapters.readers.formats import star
from shiftfold.adapters.readers.formats.entries import Dialect, extract_shift_rows, is_true
from shiftfold.adapters.readers.nomenclature.names import apply_variant, get_residue_letter
from shiftfold.adapters.readers.rows import SPIN_SYSTEM_CHAINS, Molecule, Residue, ShiftList

_RELEVANT_TAGS = re.compile(r"nef_(sequence|chemical_shift|covalent_links)\.")
_SHIFT_CATEGORY = "nef_chemical_shift."
_NATIVE_FIELDS = frozenset({"disulfides", "oxidised", "protonated", "cis"})

_ResidueKey = tuple[str, str]  # chain and sequence code


def _extract_sulfur_links(document: star.Document) -> tuple[dict[_ResidueKey, str], set[_ResidueKey]]:
    """Return a disulfide id for each bonded cysteine, and the cysteines bound to another atom, as a metal."""
    bonds: dict[_ResidueKey, str] = {}
    thiolates: set[_ResidueKey] = set()
    tags = " ".join(f"atom_name_{end} chain_code_{end} sequence_code_{end}" for end in "12")
    for index, (_, atom_1, chain_1, code_1, atom_2, chain_2, code_2) in enumerate(
        document.iter_rows("nef_covalent_links.", tags)
    ):
        ends = (chain_1, code_1), (chain_2, code_2)
        if atom_1 == atom_2 == "SG":
            bonds |= dict.fromkeys(ends, str(index))
        elif "SG" in (atom_1, atom_2):
            thiolates.update(ends)
    return bonds, thiolates


def _extract_molecules(document: star.Document) -> dict[str, Molecule]:
    bonds, thiolates = _extract_sulfur_links(document)
    chains: defaultdict[str, list[Residue]] = defaultdict(list)
    has_break: dict[str, bool] = {}
    tags = "sequence_code chain_code residue_name residue_type linking residue_variant cis_peptide"
    for _, label, chain, name, old_name, linking, variant, cis in document.iter_rows("nef_sequence.", tags):
        if (chain, label) in thiolates and "HG" in variant:
            variant = ""  # it has lost its HG to a metal, not to a disulfide
        name, linking = apply_variant(name or old_name, variant), linking.lower()
        if linking == "dummy" or (linking in ("single", "nonlinear") and not get_residue_letter(name)):
            continue
        residue, residues = Residue(label, name, bond=bonds.get((chain, label), ""), cis=is_true(cis)), chains[chain]
        if residues and (has_break[chain] or linking in ("start", "break")):
            residues += drop_filler_zero(fill_numbering_gaps([residues[-1], residue])[1:-1])
        residues.append(residue)
        has_break[chain] = linking in ("end", "break")
    sequences = {
        chain: tuple(get_residue_letter(residue.name) or residue.name for residue in residues)
        for chain, residues in chains.items()
    }
    copies = Counter(sequences.values())
    return {chain: Molecule(chains[chain], contiguous=True, copies=copies[key]) for chain, key in sequences.items()}


def _extract_shift_list(loop: star.Loop, molecules: dict[str, Molecule]) -> ShiftList:
    """Return the rows in the chains of `molecules` or, if there are none, outside spin-system chains."""
    chains = [chain or "@" for chain in loop.get_column(_SHIFT_CATEGORY + "chain_code")]
    rows = extract_shift_rows(
        loop, chains, _SHIFT_CATEGORY, "sequence_code", "residue_name residue_type", "atom_name", "value", ""
    )
    molecule_chains = set(molecules) or {chain for chain in set(chains) if not chain.startswith(SPIN_SYSTEM_CHAINS)}
    assigned, skipped_values = [], SkippedValueCounts()
    for row in rows:
        if row.chain in molecule_chains:
            assigned.append(row)
        else:
            skipped_values.record_values("unassigned", location=f"chain {row.chain}", line=row.line)
    if not assigned:
        return ShiftList([row._replace(chain="A", label="") for row in rows], loop.frame or "default", molecules)
    native_fields = _NATIVE_FIELDS if molecules else frozenset()
    return ShiftList(
        assigned, loop.frame or "default", molecules, notes=skipped_values.to_notes(), native_fields=native_fields
    )


def _parse_shift_lists(text: str) -> list[ShiftList]:
    document = star.parse_document(text, _RELEVANT_TAGS)
    molecules = _extract_molecules(document)
    return [_extract_shift_list(loop, molecules) for loop in document.find_loops(_SHIFT_CATEGORY)]


DIALECT = Dialect(
    _parse_shift_lists, lambda text: list(_extract_molecules(star.parse_document(text, _RELEVANT_TAGS)).values())
)
