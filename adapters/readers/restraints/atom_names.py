"""Atom and torsion names of every supported program, converted to NEF's."""

import re
from collections.abc import Sequence
from functools import lru_cache

from shiftfold.adapters.readers.nomenclature.atoms import normalise_atom_name
from shiftfold.adapters.readers.nomenclature.names import PARENTS, get_component_name, get_residue_letter
from shiftfold.adapters.readers.restraints.rows import Nomenclature
from shiftfold.core.constants.residues import RESIDUES, expand_atom_name
from shiftfold.core.data.table import RESIDUE_NAMES

CONTACT_ATOM = "CB|CA"  # CB, or CA in glycine: the atom of a residue-level contact
UNKNOWN_RESIDUE = "UNK"

TorsionAtoms = tuple[tuple[int, str], ...]  # each atom's residue step and name

_CACHE_SIZE = 16_384
_MAX_NAME_LENGTH = 8
_VALID_NAME = re.compile(r"""[A-Za-z0-9'"%*#+]+""")
_ALIASES = {
    "HN": "H", "NH": "H", "CO": "C", "C'": "C", "O'": "O", "OT1": "O", "OT2": "OXT", "O''": "OXT",
    "HT1": "H1", "HT2": "H2", "HT3": "H3",
}  # fmt: skip
# CHARMM's names, and pseudo-atoms whose stem would match other atoms too.
_RESIDUE_ALIASES = {
    "ILE": {"CD": "CD1", "HD2": "HD12", "HD3": "HD13", "MG": "HG2%", "QG": "HG1%"},
    "THR": {"MG": "HG2%", "QG": "HG2%", "HG": "HG2%"},
    "SER": {"HG1": "HG"},
    "CYS": {"HG1": "HG"},
}
_PSEUDO_ATOM = re.compile(r"(?:QQ|Q|M|(?P<carbon>CQ))(?P<position>[ABGDEZH]\d?|)")
_NUMBER_FIRST = re.compile(r"(?P<number>[123])(?P<stem>H[A-Z]?\d?)")
_STEREO_PARTNER = re.compile(r"(?P<stem>[HCN][ABGDEZH]\d?)(?P<member>[XYAB])(?P<wildcard>[%*#]?)")
_WILDCARDS = {"*": ".*", "#": r"\d*", "%": r"\d*", "+": r"\d"}
_BACKBONE_TORSIONS: dict[str, TorsionAtoms] = {
    "PHI": ((-1, "C"), (0, "N"), (0, "CA"), (0, "C")),
    "PSI": ((0, "N"), (0, "CA"), (0, "C"), (1, "N")),
    "OMEGA": ((-1, "CA"), (-1, "C"), (0, "N"), (0, "CA")),
}


@lru_cache(maxsize=_CACHE_SIZE)
def normalize_residue_name(raw_name: str) -> str:
    """Return the PDB component name, or `UNKNOWN_RESIDUE`."""
    name = get_component_name(raw_name)
    letter = get_residue_letter(name)
    return RESIDUE_NAMES.get(letter, UNKNOWN_RESIDUE) if letter else name


def get_parent_name(residue_name: str) -> str:
    """Return the standard residue whose atom names a modified residue keeps; otherwise the name itself."""
    return RESIDUE_NAMES[PARENTS[residue_name]] if residue_name in PARENTS else residue_name


def are_types_compatible(first_name: str, second_name: str) -> bool:
    return UNKNOWN_RESIDUE in (first_name, second_name) or get_parent_name(first_name) == get_parent_name(second_name)


def _compress_names(residue_name: str, atom_names: set[str]) -> tuple[str, ...]:
    """Return the fewest NEF names that match exactly `atom_names`."""
    remaining, names = set(atom_names), []
    stems = {name[:length] for name in atom_names for length in range(1, len(name))}
    for stem in sorted(stems, key=lambda stem: (-len(expand_atom_name(residue_name, f"{stem}%")), -len(stem), stem)):
        matches = expand_atom_name(residue_name, f"{stem}%")
        if len(matches) > 1 and remaining.issuperset(matches):
            names.append(f"{stem}%")
            remaining.difference_update(matches)
    return tuple(sorted([*names, *remaining]))


@lru_cache(maxsize=_CACHE_SIZE)
def merge_atom_names(residue_name: str, names: frozenset[str]) -> tuple[str, ...]:
    """Return the alternatives `names`, with each complete group as one wildcard: HB2 and HB3 give HB%."""
    atom_names: set[str] = set()
    unmerged = []
    for name in names:
        partner = name.translate(str.maketrans("xy", "yx"))
        matches = expand_atom_name(residue_name, name)
        if matches and partner in names and "*" not in name:
            atom_names.update(matches)
        else:
            unmerged.append(name)
    return tuple(sorted([*_compress_names(residue_name, atom_names), *unmerged]))


def _match_wildcards(residue_name: str, name: str, wildcards: dict[str, str]) -> tuple[str, ...]:
    pattern = re.compile("".join(wildcards.get(character) or re.escape(character) for character in name))
    residue = RESIDUES[residue_name]
    if matches := set(filter(pattern.fullmatch, residue.atom_names)):
        return _compress_names(residue_name, matches)
    return _compress_names(residue_name, set(filter(pattern.fullmatch, residue.possible_atoms)))


def _convert_number_first(residue_name: str, number: int, stem: str) -> str:
    """Convert Rosetta's and old PDB files' `1HB`, in which a methylene's protons are 1 and 2."""
    is_methylene = not expand_atom_name(residue_name, f"{stem}1")
    return f"{stem}{min(number + is_methylene, 3)}"


def _normalize_standard_name(residue_name: str, name: str, nomenclature: Nomenclature) -> tuple[str, ...]:
    name = _RESIDUE_ALIASES.get(residue_name, {}).get(name, name)
    if nomenclature == "cyana1" and residue_name == "GLY":
        name = {"HA1": "HA2", "HA2": "HA3"}.get(name, name)
    if parts := _NUMBER_FIRST.fullmatch(name):
        name = _convert_number_first(residue_name, int(parts["number"]), parts["stem"])
    if name in RESIDUES[residue_name].possible_atoms:
        return (name,)
    if name == "H*":
        return (name,)
    if name == "QR":
        return ("HD%", "HE%") if residue_name in ("PHE", "TYR") else ()
    if parts := _STEREO_PARTNER.fullmatch(name):
        stem, member = parts["stem"], "x" if parts["member"] in "XA" else "y"
        for candidate in (f"{stem}{member}{'%' if parts['wildcard'] else ''}", f"{stem}{member}%", f"{stem}1{member}"):
            if len(expand_atom_name(residue_name, candidate)) > 1:
                return (candidate,)
        return ()
    if parts := _PSEUDO_ATOM.fullmatch(name):
        names = _match_wildcards(residue_name, f"{'C' if parts['carbon'] else 'H'}{parts['position']}+#", _WILDCARDS)
        return names if all(match.endswith("%") for match in names) else ()
    if not _WILDCARDS.keys().isdisjoint(name):
        exact = _match_wildcards(residue_name, name, _WILDCARDS | {"%": "."}) if nomenclature == "xplor" else ()
        return exact or _match_wildcards(residue_name, name, _WILDCARDS)
    if name.startswith("H") and len(name) > 1:
        methylene = f"{name[:-1]}2", f"{name[:-1]}3"
        if name.endswith("1") and expand_atom_name(residue_name, f"{name[:-1]}%") == methylene:
            return methylene[1:]  # X-PLOR numbers a methylene's protons 2 and 1
        names = _match_wildcards(residue_name, f"{name}+#", _WILDCARDS)  # a group without its wildcard, as Ala HB
        return names if len(names) == 1 and names[0].endswith("%") else ()
    return ()


@lru_cache(maxsize=_CACHE_SIZE)
def normalize_atom_name(residue_name: str, raw_name: str, nomenclature: Nomenclature) -> tuple[str, ...]:
    """Return the NEF names that together mean `raw_name`; none if the residue has no such atom.

    The names of a residue without a known topology cannot be checked, and are kept.
    """
    if raw_name == CONTACT_ATOM:
        return ("CA" if residue_name == "GLY" else "CB",)
    name = raw_name.upper() if raw_name.isascii() and raw_name.isalnum() and len(raw_name) < 5 else ""
    name = name or normalise_atom_name(raw_name)[0]
    if len(name) > _MAX_NAME_LENGTH or not _VALID_NAME.fullmatch(name):
        return ()
    name, parent_name = _ALIASES.get(name, name), get_parent_name(residue_name)
    names = _normalize_standard_name(parent_name, name, nomenclature) if parent_name in RESIDUES else ()
    if names or residue_name in RESIDUES:
        return names
    if residue_name == UNKNOWN_RESIDUE and (parts := _PSEUDO_ATOM.fullmatch(name)) and not parts["carbon"]:
        return (f"H{parts['position']}%",)
    is_verbatim = name == raw_name.upper()  # so that the case of NEF's x and y is kept
    return ((raw_name if is_verbatim and raw_name[:1].isupper() else name).replace("#", "%"),)


@lru_cache(maxsize=_CACHE_SIZE)
def get_torsions(residue_name: str) -> dict[str, TorsionAtoms]:
    """Return a residue's torsions by IUPAC name. OMEGA is the peptide bond before the residue."""
    residue = RESIDUES.get(get_parent_name(residue_name))
    chi_atoms = residue.chi_atoms if residue else {}
    return _BACKBONE_TORSIONS | {chi.upper(): tuple((0, name) for name in names) for chi, names in chi_atoms.items()}


def find_torsion_name(residue_name: str, atoms: Sequence[tuple[int, str]]) -> str:
    """Return the name of the torsion of `atoms`, in either direction; empty if it has none."""
    directions = tuple(atoms), tuple(reversed(atoms))
    return next((name for name, torsion in get_torsions(residue_name).items() if torsion in directions), "")
