"""Logic shared by NEF and by versions 2.1 and 3 of NMR-STAR, whose tags differ."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import NamedTuple

from shiftfold.adapters.readers.formats import star
from shiftfold.adapters.readers.nomenclature.names import get_residue_letter, parse_number
from shiftfold.adapters.readers.rows import Molecule, Row, ShiftList
from shiftfold.core.data.errors import InputError
from shiftfold.core.data.options import is_within_limits

Groups = defaultdict[str, list[tuple[str, ...]]]

_MAX_CELSIUS = 100
_ZERO_CELSIUS = 273.15  # kelvin
# Each thiol state that applies to every cysteine -> the residue name that encodes it.
_CYSTEINE_NAMES = {"all disulfide bound": "CYSS", "fully oxidized": "CYSS", "all free": "CYSH", "fully reduced": "CYSH"}


class Dialect(NamedTuple):
    """The parsers of one STAR format."""

    parse_shift_lists: Callable[[str], list[ShiftList]]
    parse_molecules: Callable[[str], list[Molecule]]


def is_true(value: str) -> bool:
    return value.lower() in ("true", "yes")


def apply_thiol_state(molecule: Molecule, state: str) -> Molecule:
    """Rename the cysteines of `molecule` as bonded or free, if the thiol `state` applies to all of them."""
    name = _CYSTEINE_NAMES.get(" ".join(state.lower().replace("_", " ").split()))
    if not name:
        return molecule
    residues = [
        residue._replace(name=name) if residue.name in ("C", "CYS") else residue for residue in molecule.residues
    ]
    return replace(molecule, residues=residues)


class Cysteine(NamedTuple):
    """One end of a disulfide."""

    molecule: str
    member: str  # which of the assembly's chains
    label: str


def group_rows(rows: Iterable[tuple[str, ...]], key: int) -> Groups:
    groups: Groups = defaultdict(list)
    for row in rows:
        groups[row[key]].append(row)
    return groups


def get_referenced_group(groups: Groups, key: str) -> list[tuple[str, ...]]:
    """Return the group for `key`, or the only group if there is just one."""
    return groups.get(key) or (next(iter(groups.values())) if len(groups) == 1 else [])


def parse_conditions(variables: Iterable[tuple[str, ...]]) -> tuple[float | None, float | None]:
    """Return the pH and the temperature in kelvin, from (type, value) pairs. Values up to 100 are Celsius."""
    values = {variable_type.lower(): parse_number(value) for variable_type, value in variables}
    ph, temperature = values.get("ph") or values.get("ph*") or values.get("pd"), values.get("temperature")
    if temperature and temperature <= _MAX_CELSIUS:
        temperature += _ZERO_CELSIUS
    if not ph or not is_within_limits("ph", ph):
        ph = None
    if not temperature or not is_within_limits("temperature", temperature):
        temperature = None
    return ph, temperature


def assemble_molecules(
    molecules: Mapping[str, Molecule], members: Mapping[str, str], disulfides: Iterable[tuple[Cysteine, Cysteine]]
) -> dict[str, Molecule]:
    """Return `molecules` with their disulfides and their copy counts in the assembly."""
    cysteines = {  # entries name a bond's residues by index or by the author's number
        (key, getattr(residue, number)): residue.label
        for number in ("author", "label")
        for key, molecule in molecules.items()
        for residue in molecule.residues
        if get_residue_letter(residue.name) == "C"
    }
    bonds = {}
    for pair in disulfides:
        is_intrachain = pair[0].member == pair[1].member
        for end in pair:
            bonds[end.molecule, cysteines.get((end.molecule, end.label))] = (
                min(pair).label if is_intrachain else end.label
            )
    copies = Counter(members.values())
    bonded_molecules = {}
    for key, molecule in molecules.items():
        bond_by_label = {label: bond for (molecule_key, label), bond in bonds.items() if molecule_key == key}
        residues = [
            residue._replace(bond=bond_by_label[residue.label]) if residue.label in bond_by_label else residue
            for residue in molecule.residues
        ]
        bonded_molecules[key] = replace(molecule, residues=residues, copies=copies[key] or 1)
    return bonded_molecules


def extract_shift_rows(loop: star.Loop, chains: Iterable[str], prefix: str, *tag_groups: str) -> list[Row]:
    """Return a loop's rows. `tag_groups` list, by priority, the tags of label, name, atom, value and author."""
    tags = [[prefix + tag for tag in tag_group.split()] for tag_group in tag_groups]
    label_tags, _, atom_tags, value_tags, _ = tags
    for required_tags in (label_tags, atom_tags, value_tags):
        if not any(map(loop.has_tag, required_tags)):
            raise InputError("missing_column", f"the shift loop has no _{required_tags[0]}; add it", line=loop.lines[0])
    labels, names, atoms, values, authors = (loop.get_column(*tag_group) for tag_group in tags)
    return list(map(Row, chains, labels, names, atoms, values, loop.get_row_lines(), authors, strict=False))
