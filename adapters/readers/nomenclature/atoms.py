"""Atom nomenclature: aliases of the six backbone nuclei, and the BMRB's side-chain names."""

import re
from functools import lru_cache
from typing import NamedTuple

from shiftfold.core.constants.nuclei import CA, CB, HA, C, H, N

_NUCLEUS_ALIASES = {
    H: "H HN H-N 1HN HNN AMIDEH",
    HA: "HA QA",
    N: "N NN N15 15N 15NH AMIDEN",
    CA: "CA 13CA",
    CB: "CB 13CB",
    C: "C CO C' CO' C-O C(O) 13CO 13C' CARBONYL CPRIME",
}
_BACKBONE = {name: nucleus for nucleus, names in _NUCLEUS_ALIASES.items() for name in names.split()}
_ALPHA_PROTON = re.compile(r"HA([123ABXY+-]|''?)|([123])HA|HA[%#*]+|HA[123]?[|/,](?:HA)?[123]")
_PAIR_MEMBERS = {"+": "X", "-": "Y", "'": "X", "''": "Y"}
_STEP = re.compile(r"(.+?)\(?(?:I?([-+]1|M1|PREV)|I)\)?")
_STEPS = {None: 0, "+1": 1}  # any other suffix means the preceding residue
_MAX_NAME_LENGTH = 20

# Greek letters, and their substitutes: the Symbol font's code points, a superscript alpha, a sharp s.
GREEK = str.maketrans("\u03b1\u03b2\u03b3\u03b5\u03b6\u03b7\uf061\uf062\u0251\u00df", "abgezhabab")
_SYMBOLS = str.maketrans("\u03b4\u2032\u2019\u00b4`\ufffd", "d''''?", " _=")
_SPELT_GREEK = re.compile(r"-?(?:ALPHA|BETA|GAMMA|DELTA|EPSILON|ZETA)")
_AMIDE = ("NH", "1H", "H1")  # aliases of either amide atom, or of both

_SIDE_CHAINS = {
    "A": "HB1 HB2 HB3",
    "R": "HB2 HB3 CG HG2 HG3 CD HD2 HD3 NE HE CZ NH1 HH11 HH12 NH2 HH21 HH22",
    "N": "HB2 HB3 CG ND2 HD21 HD22",
    "D": "HB2 HB3 CG HD2",
    "C": "HB2 HB3 HG",
    "Q": "HB2 HB3 CG HG2 HG3 CD NE2 HE21 HE22",
    "E": "HB2 HB3 CG HG2 HG3 CD HE2",
    "G": "HA2 HA3",
    "H": "HB2 HB3 CG ND1 HD1 CD2 HD2 CE1 HE1 NE2 HE2",
    "I": "HB CG1 HG12 HG13 CG2 HG21 HG22 HG23 CD1 HD11 HD12 HD13",
    "L": "HB2 HB3 CG HG CD1 HD11 HD12 HD13 CD2 HD21 HD22 HD23",
    "K": "HB2 HB3 CG HG2 HG3 CD HD2 HD3 CE HE2 HE3 NZ HZ1 HZ2 HZ3",
    "M": "HB2 HB3 CG HG2 HG3 CE HE1 HE2 HE3",
    "F": "HB2 HB3 CG CD1 HD1 CD2 HD2 CE1 HE1 CE2 HE2 CZ HZ",
    "P": "HB2 HB3 CG HG2 HG3 CD HD2 HD3",
    "S": "HB2 HB3 HG",
    "T": "HB HG1 CG2 HG21 HG22 HG23",
    "W": "HB2 HB3 CG CD1 HD1 CD2 NE1 HE1 CE2 CE3 HE3 CZ2 HZ2 CZ3 HZ3 CH2 HH2",
    "Y": "HB2 HB3 CG CD1 HD1 CD2 HD2 CE1 HE1 CE2 HE2 CZ HH",
    "V": "HB CG1 HG11 HG12 HG13 CG2 HG21 HG22 HG23",
}
_ALL_NAMES = frozenset(" ".join(_SIDE_CHAINS.values()).split())
_N_TERMINUS = ("H1", "H2", "H3")
# Stems that match non-equivalent atoms -> the intended stem, or None if it is ambiguous.
_AMBIGUOUS_STEMS: dict[str, dict[str, str | None]] = {
    "T": {"HG": "HG2"},
    "I": dict.fromkeys(["HG", "CG"]),
    "H": dict.fromkeys(["HD", "HE"]),
    "W": dict.fromkeys(["HE", "HZ", "CD", "CE", "CZ"]),
}
_SIDE_CHAIN = re.compile(r"(?P<stem>[HCN][ABGDEZH]\d{0,2})(?P<member>[XYAB])?[%#*+]*")
_PSEUDO_ATOM = re.compile(r"^(?:QQ|Q|M)(?=[ABGDEZH])")  # QB, QQD, MG1: XEASY's, CYANA's and IUPAC's groups of protons
_NUMBER_FIRST = re.compile(r"^([123])(H\w+)")  # 2HB, as in old PDB files


class Atom(NamedTuple):
    nucleus: int  # index in NUCLEI
    member: str  # which of glycine's two alpha protons; empty for one atom, or for both at once
    step: int  # -1 for the preceding residue's atom


@lru_cache(maxsize=4096)
def normalise_atom_name(raw_name: str) -> tuple[str, int]:
    """Return the name in upper-case Latin letters, and its residue offset: `Ca(i-1)` gives CA and -1."""
    name = raw_name.lower().translate(GREEK).translate(_SYMBOLS).upper()
    name = _SPELT_GREEK.sub(lambda word: word[0].lstrip("-")[0], name)
    if step_match := _STEP.fullmatch(name[:_MAX_NAME_LENGTH]):
        return step_match[1], _STEPS.get(step_match[2], -1)
    return name, 0


@lru_cache(maxsize=4096)
def parse_backbone_atom(raw_name: str) -> Atom | None:
    """Return the backbone atom that `raw_name` denotes; None for any other atom."""
    name, step = normalise_atom_name(raw_name)
    if name in _BACKBONE:
        return Atom(_BACKBONE[name], "", step)
    if proton := _ALPHA_PROTON.fullmatch(name):
        member = proton[1] or proton[2] or ""
        return Atom(HA, _PAIR_MEMBERS.get(member, member), step)
    return None


@lru_cache(maxsize=4096)
def expand_side_chain_name(letter: str, name: str) -> tuple[str, ...]:
    """Return the BMRB names of the atoms that the normalised `name` covers in amino acid `letter`.

    The result is empty for an unknown name. In a pair without stereo-assignment, x or a is the first atom and y or b
    the second.
    """
    if name in _N_TERMINUS:
        return (name,)
    if letter not in _SIDE_CHAINS:  # for an unknown residue type, accept only exact BMRB names
        return (name,) if name in _ALL_NAMES else ()
    atoms = _SIDE_CHAINS[letter].split()
    name = _NUMBER_FIRST.sub(r"\2\1", _PSEUDO_ATOM.sub("H", name.replace("CQ", "C", 1)))
    parts = _SIDE_CHAIN.fullmatch(name)
    if not parts:
        return ()
    stem = _AMBIGUOUS_STEMS.get(letter, {}).get(parts["stem"], parts["stem"])
    if stem is None:
        return ()
    matching_atoms = [atom for atom in atoms if atom.startswith(stem)]
    if member := parts["member"]:
        branches = sorted({atom[: len(stem) + 1] for atom in matching_atoms})
        if len(branches) == 2:
            branch = branches[0] if member in "XA" else branches[1]
            return tuple(atom for atom in matching_atoms if atom.startswith(branch))
    # X-PLOR numbers a methylene's protons 1 and 2
    if not matching_atoms and stem.startswith("H") and stem.endswith("1"):
        matching_atoms = [atom for atom in atoms if atom == stem[:-1] + "3"]
    return tuple(matching_atoms)


@lru_cache(maxsize=4096)
def is_side_chain(raw_name: str) -> bool:
    """Return whether `raw_name` is a side-chain atom of any amino acid."""
    name, _ = normalise_atom_name(raw_name)
    if parse_backbone_atom(raw_name) or name in _AMIDE + _N_TERMINUS:
        return False
    return any(expand_side_chain_name(letter, name) for letter in _SIDE_CHAINS)


def is_atom(raw_name: str) -> bool:
    """Return whether `raw_name` is any atom of an amino acid."""
    return bool(parse_backbone_atom(raw_name)) or is_side_chain(raw_name) or raw_name.upper() in _AMIDE
