"""Parsing of residue names, residue numbers and values."""

import re
from functools import lru_cache

from shiftfold.core.data.table import D_AMINO_ACIDS, PHOSPHORYLATED_PARENTS, RESIDUE_NAMES

OXIDISED = frozenset({"CYSS", "CYX", "CYO", "B"})  # B: SHIFTY and the Wishart group's other programs
REDUCED = frozenset({"CYSH", "CYR"})
CIS_PROLINES = frozenset({"CPRO", "CPR"})
PARENTS = PHOSPHORYLATED_PARENTS | {"MSE": "M"}  # of the modified residues whose atoms keep their names
SOLVENTS = frozenset({"H2O", "D2O", "HDO", "HOD", "HOH", "WAT", "WATER", "DSS", "TSP", "TMS", "DMSO"})
PROTONATED = frozenset({"HIS+", "HIP", "HSP", "HISH"})
NUCLEOTIDES = re.compile(r"[DR][ACGTU][35]?|[DR]?(ADE|CYT|GUA|THY|URA)|U|URI")
# Ions, water, nucleotides, and CYANA's linkers and tensor origins.
NOT_RESIDUES = re.compile(rf"\w\w|HOH|LL[25M]|LLM[25]|PLM|LPM|ORI|TNSR|{NUCLEOTIDES.pattern}")

_FULL_NAMES = (
    "ALANINE ARGININE ASPARAGINE ASPARTATE CYSTEINE GLUTAMINE GLUTAMATE GLYCINE HISTIDINE ISOLEUCINE LEUCINE LYSINE "
    "METHIONINE PHENYLALANINE PROLINE SERINE THREONINE TRYPTOPHAN TYROSINE VALINE"
)
_VARIANTS = {
    "C": [*OXIDISED, *REDUCED, "CYM"],
    "H": [*PROTONATED, "HIST", "HID", "HIE", "HSD", "HSE", "HISD", "HISE"],
    "D": ["ASH", "ASPH", "ASPARTIC ACID"],
    "E": ["GLH", "GLUH", "GLUTAMIC ACID"],
    "K": ["LYN", "LYSH"],
    "P": [*CIS_PROLINES],
    "X": ["X", "XAA", "XXX", "UNK", "ASX", "GLX", "Z", "J", ""],
}
_LETTERS = {
    name: letter
    for (letter, three_letter_name), full_name in zip(RESIDUE_NAMES.items(), _FULL_NAMES.split(), strict=True)
    for name in (letter, three_letter_name, full_name)
} | {name: letter for letter, names in _VARIANTS.items() for name in names}

_LABEL = re.compile(r"([-+]?\d{1,9})(?:[.,]0+)?([A-Za-z]{0,5}|['*]{1,2})")
_PHOSPHORYLATED = {
    raw_name: name
    for name, aliases in {
        "SEP": "PS PSER SERP S1P S2P SP1 SP2 S(P) SER(P) PHOSPHOSERINE",
        "TPO": "PT PTHR THRP T1P T2P THP1 THP2 T(P) THR(P) PHOSPHOTHREONINE",
        "PTR": "PY PTYR TYRP Y1P Y2P TP1 TP2 Y(P) TYR(P) PHOSPHOTYROSINE",
    }.items()
    for raw_name in aliases.split()
}
_D_ALIASES = {f"D{RESIDUE_NAMES[letter]}": name for name, letter in D_AMINO_ACIDS.items()}  # DALA, or D-Ala
_COMPONENT_ALIASES = _PHOSPHORYLATED | _D_ALIASES
_NUMBER = re.compile(r"[-+]?(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:[eE][-+]?\d+)?")
_PLACEHOLDER = re.compile(r"[\W_]*|#?n[./]?[ad]\.?|-?nan|none|null|x+|#div/0!", re.IGNORECASE)


@lru_cache(maxsize=4096)
def get_residue_letter(name: str) -> str:
    """Return a residue's one-letter code: X if its type is unknown, and empty if it is not a standard amino acid."""
    return _LETTERS.get(name.upper().rstrip("+-."), "")


def expand_letters(letters: list[str]) -> list[str]:
    """Return names for one-letter codes. In upper case, c is oxidised cysteine and h protonated histidine."""
    if not {name for name in letters if name.islower()} <= {"c", "h", "x"}:
        return letters
    variant_names = {"c": "CYSS", "h": "HIS+"}
    return [variant_names.get(name, name) for name in letters]


def apply_variant(name: str, variant: str) -> str:
    """Return the upper-case residue name, or its oxidised or protonated form if the NEF `variant` declares it."""
    name, changes = get_component_name(name), variant.upper().split(",")
    if get_residue_letter(name) == "C" and "-HG" in changes:
        return "CYSS"
    return "HIS+" if get_residue_letter(name) == "H" and "+HE2" in changes and "-HD1" not in changes else name


@lru_cache(maxsize=4096)
def parse_residue_number(label: str) -> tuple[int, str] | None:
    """Return a label's number and its suffix, such as an insertion code."""
    match = _LABEL.fullmatch(label)
    return (int(match[1]), match[2]) if match else None


def get_component_name(raw_name: str) -> str:
    """Return the upper-case residue name; for a phosphorylated or D residue, the PDB component name."""
    name = raw_name.upper().removesuffix(".")
    return _COMPONENT_ALIASES.get(name.replace("-", ""), name)


@lru_cache(maxsize=4096)
def is_residue_name(raw_name: str) -> bool:
    """Return whether `raw_name` is an amino acid, standard or modified."""
    name = get_component_name(raw_name)
    if get_residue_letter(name) or name in _PHOSPHORYLATED.values():
        return bool(name)
    return len(name) == 3 and is_amino_acid(name)


def is_amino_acid(name: str) -> bool:
    """Return whether the non-standard `name` is a known modified amino acid, as SEP is and SYS is not."""
    import gemmi  # imported lazily: it takes a tenth of the run time for one protein

    if not name.isascii():
        return False
    component = gemmi.find_tabulated_residue(name)
    return component is not None and component.is_amino_acid()


def is_placeholder(text: str) -> bool:
    return not text[-1:].isdecimal() and _PLACEHOLDER.fullmatch(text) is not None


def parse_number(text: str) -> float | None:
    """Parse a number with a decimal point or a decimal comma; return None for any other text."""
    if text.replace(".", "", 1).isdecimal():  # fast path for nearly every shift
        return float(text)
    return float(text.replace(",", ".")) if _NUMBER.fullmatch(text) else None


def count_decimals(text: str) -> int:
    return len(text.replace(",", ".").partition(".")[2])
