"""From a file's chain names, residue numbers and atom names to `AtomReference`s."""

from collections import defaultdict
from collections.abc import Iterable

from shiftfold.adapters.readers.nomenclature.names import parse_residue_number
from shiftfold.adapters.readers.restraints import offsets
from shiftfold.adapters.readers.restraints.atom_names import (
    UNKNOWN_RESIDUE,
    are_types_compatible,
    normalize_atom_name,
    normalize_residue_name,
)
from shiftfold.adapters.readers.restraints.molecule import MolecularSystem, Residue, ResidueLookup, check_chain_count
from shiftfold.adapters.readers.restraints.rejections import RowError
from shiftfold.adapters.readers.restraints.rows import ParsedFile, RawAtom
from shiftfold.core.data.errors import InputError
from shiftfold.core.data.restraints import AtomReference, RestraintChain
from shiftfold.core.data.table import Note

# With more mismatches than this, the rows that match do so by chance.
_MAX_MISMATCH_FRACTION = 0.25
_MIN_MISMATCH_COUNT = 4
_MAX_OUTSIDE_FRACTION = 0.1


def _create_lookup(chain: RestraintChain) -> ResidueLookup:
    return {residue_id: Residue(chain, index) for index, residue_id in enumerate(chain.residue_ids)}


def _get_sequence(lookup: ResidueLookup) -> dict[int, str]:
    numbers = map(offsets.parse_residue_number, lookup)
    residues = zip(numbers, lookup.values(), strict=True)
    return {number: chain.residue_names[index] for number, (chain, index) in residues if number is not None}


def _check_numbering(evidence: offsets.Evidence, lookup: ResidueLookup, may_have_other_chains: bool = False) -> None:
    """Raise `InputError` if the rows are numbered with an offset, or are of another protein."""
    sequence = _get_sequence(lookup)
    fit = offsets.compute_fit(evidence, sequence)
    if fit.is_significant or (fit.is_consistent and evidence.keys() <= sequence.keys()):
        return
    matching_offsets = offsets.find_offsets(evidence, sequence)
    if matching_offsets and 0 not in matching_offsets:
        offset = min(matching_offsets, key=abs)
        match_count = offsets.compute_fit(evidence, sequence, offset).match_count
        template = (
            t"its residue numbers are offset by {offset:+d} from the sequence's: {match_count} residues match with "
            t"that offset and {fit.match_count} without it; add {-offset:+d} to its residue numbers, or renumber the "
            t"sequence with {'first_residue':option}"
        )
        raise InputError("numbering_offset", template)
    compared_count = fit.match_count + fit.mismatch_count
    if may_have_other_chains:
        return
    if fit.mismatch_count >= max(_MIN_MISMATCH_COUNT, _MAX_MISMATCH_FRACTION * compared_count):
        message = (
            f"{fit.mismatch_count} of its {compared_count} residues do not match the sequence, and no offset explains "
            "that; check that the restraints are of this protein"
        )
        raise InputError("sequence_mismatch", message)


def _check_range(labels: set[str], evidence: offsets.Evidence, lookup: ResidueLookup) -> None:
    """Raise `InputError` if many residues are outside the sequence and nothing confirms the numbering of the others."""
    numbers = {number for number in map(offsets.parse_residue_number, labels) if number is not None}
    sequence = _get_sequence(lookup)
    outside_count = len(numbers - sequence.keys())
    if not sequence or outside_count < max(_MIN_MISMATCH_COUNT, _MAX_OUTSIDE_FRACTION * len(numbers)):
        return
    if not offsets.compute_fit(evidence, sequence).is_significant:
        message = (
            t"its residues run from {min(numbers)} to {max(numbers)} and the sequence's from {min(sequence)} to "
            t"{max(sequence)}, so its numbering seems offset; "
            t"renumber it, or the sequence with {'first_residue':option}"
        )
        raise InputError("numbering_offset", message)


class AtomResolver:
    """Resolves the atoms of one file. Creating it adds the copies that the file reveals to `system`."""

    def __init__(self, parsed: ParsedFile, system: MolecularSystem, declared: dict[str, ResidueLookup]) -> None:
        self.notes: list[Note] = []
        self.names_copies = True  # False if the rows of a homo-oligomer do not say which copy they mean
        self._system, self._nomenclature = system, parsed.nomenclature
        self._references: dict[RawAtom, tuple[AtomReference, ...]] = {}
        atoms_by_chain: defaultdict[str, list[RawAtom]] = defaultdict(list)
        for atom in dict.fromkeys(atom for rows in parsed.lists.values() for row in rows for atom in row.atoms):
            atoms_by_chain[atom.chain].append(atom)
        evidence = {key: offsets.collect_evidence(atoms, self._nomenclature) for key, atoms in atoms_by_chain.items()}

        # For each of the file's chain names, the lookups in which its residues may be.
        self._lookups: dict[str, list[ResidueLookup]] = {key: [lookup] for key, lookup in declared.items()}
        if parsed.has_pose_numbering:
            self._lookups[""] = [self._create_pose_lookup(atom.label for atom in atoms_by_chain[""])]
        elif not declared:
            self._match_chain_names({key: chain_evidence for key, chain_evidence in evidence.items() if key})
        for key, lookups in self._lookups.items():
            _check_numbering(evidence.get(key, {}), lookups[0])
        if "" in evidence and "" not in self._lookups:
            self._match_unnamed_chains(evidence[""], list(declared.values()))
        if not declared and len(system.chains) == 1:
            for key, (lookup, *_) in self._lookups.items():
                _check_range({atom.label for atom in atoms_by_chain[key]}, evidence.get(key, {}), lookup)

    def _create_pose_lookup(self, labels: Iterable[str]) -> ResidueLookup:
        residues = [residue for chain in self._system.chains.values() for residue in _create_lookup(chain).values()]
        pose_lookup = {str(number): residue for number, residue in enumerate(residues, 1)}
        first_chain = residues[0].chain
        id_lookup, used_labels = _create_lookup(first_chain), set(labels)
        if not used_labels <= pose_lookup.keys() and used_labels <= id_lookup.keys():
            return id_lookup
        if first_chain.residue_ids[0] != "1":
            message = f"residues are counted from 1, as in Rosetta: its residue 1 is {first_chain.residue_ids[0]}"
            self.notes.append(Note("restraint_numbering", message))
        return pose_lookup

    def _match_chain_names(self, evidence_by_key: dict[str, offsets.Evidence]) -> None:
        """Match the file's chain names or segids to chains: by name, and otherwise by the fit of their residues."""
        chains = self._system.chains
        by_name = {name.upper(): chain for name, chain in chains.items()} | chains
        matched = {key: chain for key in evidence_by_key if (chain := by_name.get(key) or by_name.get(key.upper()))}
        other_keys = sorted(evidence_by_key.keys() - matched.keys())
        check_chain_count(len(other_keys))
        for key in other_keys:
            claimed_names = {chain.name for chain in matched.values()}
            fits = {
                name: offsets.compute_fit(evidence_by_key[key], _get_sequence(_create_lookup(chain)))
                for name, chain in chains.items()
            }
            best_name = max(fits, key=lambda name: (fits[name].score, name not in claimed_names))
            fit = fits[best_name]
            if best_name not in claimed_names and (
                len(evidence_by_key) == 1 or (fit.match_count and fit.is_consistent)
            ):
                matched[key] = chains[best_name]
            elif fit.is_significant:
                matched[key] = self._system.add_copy(chains[best_name], key if key.isalnum() else "")
                message = f"chain {matched[key].name} is read as a copy of chain {best_name}"
                self.notes.append(Note("restraint_numbering", message))
        self._lookups |= {key: [_create_lookup(chain)] for key, chain in matched.items()}

    def _match_unnamed_chains(self, evidence: offsets.Evidence, declared_lookups: list[ResidueLookup]) -> None:
        """Rows without a chain are of any distinct chain, or of a copy that is numbered with an offset."""
        if declared_lookups:
            self._lookups[""] = declared_lookups
            return
        first_chain, *other_chains = self._system.get_distinct_chains()
        lookups = self._lookups[""] = [_create_lookup(first_chain)]
        other_fits = [offsets.compute_fit(evidence, _get_sequence(_create_lookup(chain))) for chain in other_chains]
        if not any(fit.is_significant for fit in other_fits):
            _check_numbering(evidence, lookups[0], may_have_other_chains=bool(other_chains))
        for chain in (first_chain, *other_chains):
            sequence = _get_sequence(_create_lookup(chain))
            outside = {n: types for n, types in evidence.items() if all(str(n) not in lookup for lookup in lookups)}
            chain_offsets = sorted(offsets.find_offsets(outside, sequence), key=abs)
            copies = self._system.get_copies(chain)
            if chain is first_chain or not chain_offsets or offsets.compute_fit(evidence, sequence).is_significant:
                chain_offsets = [0, *filter(None, chain_offsets)]
            if len(copies) > 1 and len(chain_offsets) == 1:
                self.names_copies = False
            for offset in chain_offsets:
                copy = copies.pop(0) if copies else self._system.add_copy(chain)
                if offset:
                    numbers = map(offsets.parse_residue_number, chain.residue_ids)
                    lookups.append({str(n + offset): Residue(copy, i) for i, n in enumerate(numbers) if n is not None})
                    message = f"residue numbers offset by {offset:+d} are read as chain {copy.name}"
                    self.notes.append(Note("restraint_numbering", message))
                elif chain is not first_chain:
                    lookups.append(_create_lookup(chain))

    def find_residue(self, atom: RawAtom) -> Residue:
        """Return the residue that `atom` is labelled with. Raises `RowError`."""
        if atom.chain not in self._lookups:
            raise RowError("unknown_chain", atom.chain)
        description = " ".join(filter(None, atom[:3]))
        parts = parse_residue_number(atom.label)
        labels = (atom.label, f"{parts[0]}{parts[1].upper()}") if parts else (atom.label,)
        for label in labels:
            if residues := [lookup[label] for lookup in self._lookups[atom.chain] if label in lookup]:
                break
        else:
            raise RowError("unknown_residue", description)
        name = normalize_residue_name(atom.residue_name)
        matches = [
            residue for residue in residues if are_types_compatible(name, residue.chain.residue_names[residue.position])
        ]
        if not matches:
            chain, index = residues[0]
            raise RowError("type_mismatch", f"{description} is {chain.residue_names[index]}")
        if len(matches) > 1:
            raise RowError("ambiguous_chain", description)
        return matches[0]

    def resolve_atom(self, atom: RawAtom) -> tuple[AtomReference, ...]:
        """Return the references that together mean `atom`. Raises `RowError`."""
        if atom not in self._references:
            chain, index = self.find_residue(atom)
            index += atom.residue_step
            if not 0 <= index < len(chain.residue_ids):
                raise RowError("unknown_residue", f"{atom.label}{atom.residue_step:+d}")
            residue_id, residue_name = chain.residue_ids[index], chain.residue_names[index]
            if residue_name == UNKNOWN_RESIDUE and not atom.residue_step:
                residue_name = normalize_residue_name(atom.residue_name)
            names = normalize_atom_name(residue_name, atom.atom_name, self._nomenclature)
            if not names:
                raise RowError("unknown_atom", f"{residue_id} {residue_name} {atom.atom_name}")
            self._references[atom] = tuple(
                AtomReference(chain.name, residue_id, residue_name, atom_name) for atom_name in names
            )
        return self._references[atom]
