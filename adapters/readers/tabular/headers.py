"""Classification of a spreadsheet column by its header."""

import re
from functools import lru_cache
from typing import Literal, NamedTuple

from shiftfold.adapters.readers.nomenclature.atoms import GREEK, is_side_chain
from shiftfold.adapters.readers.tabular.intensities import get_quantity

Role = Literal[
    "nucleus", "side_chain", "value", "atom", "residue", "counter", "peak", "author", "chain", "list", "entry", "ph",
    "temperature", "other",
]  # fmt: skip

_NUMBERED = r"(id|code|label|name|type|index|number|num|no|nr|n|pos|position)?"
_ROLES: dict[Role, re.Pattern[str]] = {
    "author": re.compile(r"auth(or)?(seq|res|residue)(id|code|number|num|no)"),
    "residue": re.compile(
        rf"(seq|sequence|res|resi|resid|residue|aa|aminoacid|comp|chemcomp|compindex|nmrresidue)s?{_NUMBERED}"
        r"|group|residueseqcode"
    ),
    "atom": re.compile(r"(nmr)?atom(name|id|type)?|assignname|resonance|assignment|nucleus|nuclei|nuc|pid|name|type"),
    "counter": re.compile(r"number|num|no|nr|id|index|i|pos|position|"),
    "peak": re.compile(rf"(peak|pk|crosspeak|spinsystem|system|pseudoresidue)s?{_NUMBERED}"),
    "chain": re.compile(r"(nmr)?chain(code|id|name)?|entityassemblyid|entityid"),
    "list": re.compile(r"(shift)?list(name)?|assignedchemshiftlistid"),
    "entry": re.compile(r"(bmrb|entry|bmrbentry)(id)?"),
    "ph": re.compile(r"(sample)?ph"),
    "temperature": re.compile(r"(sample)?temp(erature)?(k|c|kelvin|celsius|degc)?"),
}
_MAX_HEADER_LENGTH = 80  # characters
_STAR_CATEGORY = re.compile(r"^_?(?:atom_chem_shift|sample_conditions|nef_chemical_shift)[._](?!list)")
# an element and its Greek letter
_SPLIT_ATOM_NAME = re.compile("(?<![a-z])([hcn])[ _-](?=[\u03b1\u03b2\u03b3\u03b5\u03b6])")
_DELTA_CARBON = re.compile("(?<![a-z])([hcn])\u03b4")  # elsewhere a lower-case delta is the symbol for a shift
_SYMBOLS = str.maketrans({"\u03b4": " cs ", "\u2032": "'", "\u2019": "'", "\u00b4": "'", "`": "'", "\ufffd": "?"})
_SHIFT_WORD = re.compile(r"(?<![a-z])(?:(?:chem(?:ical)?)?shifts?|cs|ppm|value|val|delta)(?![a-z])")
_FILLER = re.compile(r"\b(chem|chemical|obs|observed|exp|measured|in|of|amide|backbone|ucbshift)\b|\W")
_DERIVED = re.compile(
    r"\b(err|error|e|sd|sdev|std|stdev|dev|sigma|uncertainty|ambiguity|rc|random|coil|sec|secondary|ss|diff"
    r"|difference|adj|peaks|x|y|c[ab]|and|table|assignments?|hz|lw|width|height|volume|intensity)\b"
)
_ISOTOPE = r"(?<![a-z\d])d?(?:1 ?(?=h)|13 ?(?=c)|15 ?(?=n))?"
_STEP = r"(?P<step> ?\(?(?:i ?)?[-+] ?1\)?| ?i?m1| prev| ?\(i\)|i)?(?![a-z\d])"
_NUCLEUS = re.compile(
    _ISOTOPE + r"(?P<atom>h[ -]?alpha ?[123]?|c[ -]?(?:alpha|beta)|ha ?[123]|ha[abxy]?|ca|cb"
    r"|h[ -]?n|n[ -]?h|nn|c[ =-]?o|c ?\(o\)|c ?'|c ?prime|carbonyl|n15|h1|c13|h|n|c)" + _STEP
)
_SIDE_CHAIN = re.compile(
    _ISOTOPE
    + r"(?P<atom>[hcn](?:[ -]?(?:beta|gamma|epsilon)|[bgdez])[123xyab]{0,2}|[hcn]h[12]{1,2}|q{1,2}[bgdez][12]?)"
    r"[%#*]?" + _STEP
)
_ATOMS = {"carbonyl": "c", "cprime": "c'", "c(o)": "co", "nn": "n", "n15": "n", "h1": "h", "c13": "c"}
_GREEK_WORD = re.compile(r"(?<=a)lpha|(?<=b)eta|(?<=g)amma|(?<=e)psilon")


class ColumnHeader(NamedTuple):
    role: Role
    atom: str = ""  # of a nucleus or a side chain
    qualifier: str = ""  # the rest of the header of a nucleus or a value, as in "CA mutant"


def _extract_atom_name(atom_match: re.Match[str]) -> str:
    name = re.sub(r"[ =-]", "", atom_match["atom"])
    name = _GREEK_WORD.sub("", _ATOMS.get(name, name)).upper()
    step = (atom_match["step"] or "").strip()
    if step in ("", "i", "(i)"):
        return name
    return name + ("+1" if "+" in step else "-1")


@lru_cache(maxsize=1024)
def parse_header(text: str) -> ColumnHeader:
    if len(text) > _MAX_HEADER_LENGTH or "\u0394" in text:  # an upper-case delta marks a difference
        return ColumnHeader("other")
    words = _STAR_CATEGORY.sub("", text.lower())
    words = _DELTA_CARBON.sub(r"\1d", _SPLIT_ATOM_NAME.sub(r"\1", words))
    words = words.translate(GREEK).translate(_SYMBOLS).replace("_", " ")
    key = re.sub(r"\W", "", words)
    if get_quantity(text):  # S/N is not the nucleus N
        return ColumnHeader("other")
    for role, pattern in _ROLES.items():
        if pattern.fullmatch(key):
            return ColumnHeader(role)

    words, shift_words = _SHIFT_WORD.subn(" ", words)
    side_chain = _SIDE_CHAIN.match(words.lstrip(" (?"))
    if side_chain and not is_side_chain(_extract_atom_name(side_chain)):
        side_chain = None
    atom_match = side_chain or _NUCLEUS.search(words)
    remainder = words.replace(atom_match[0], " ", 1) if atom_match else words
    qualifier = " ".join(_FILLER.sub(" ", remainder).split())
    if _DERIVED.search(qualifier) or not (atom_match or shift_words):
        return ColumnHeader("other")
    if not atom_match:
        return ColumnHeader("value", qualifier=qualifier)
    return ColumnHeader("side_chain" if side_chain else "nucleus", _extract_atom_name(atom_match), qualifier)
