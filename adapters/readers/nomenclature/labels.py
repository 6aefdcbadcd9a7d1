"""Labels that name a residue, an atom or a peak in one word: `P236`, `310AlaCb`, `Y3N-S2CA-Y3H`."""

import re
from collections.abc import Collection, Sequence
from functools import lru_cache
from typing import NamedTuple

from shiftfold.adapters.readers.nomenclature.atoms import is_atom, is_side_chain, parse_backbone_atom
from shiftfold.adapters.readers.nomenclature.names import SOLVENTS, get_residue_letter, is_residue_name
from shiftfold.adapters.readers.nomenclature.ranges import get_element

AMIDE_NAMES = ("", "H", "HN", "N", "NH")  # a label without an atom means the amide

_NUMBER = r"-?\d{1,9}"
_NAME_FIRST = re.compile(
    rf"(?P<name>[A-Za-z][A-Za-z ]{{0,12}}\+?)[ _.:]?(?P<label>{_NUMBER}[A-Za-z'*]{{0,5}}(?:[-+]1)?)"
)
_NUMBER_FIRST = re.compile(rf"(?P<label>{_NUMBER}(?:[-+]1)?)[ _.:-]?(?P<name>[A-Za-z]{{1,13}}\+?)")
_BRACKETED_HALF = re.compile(r"(\w+) ?[(\[](-?\w+)[)\]]")  # Ala(12), 12 (A)

_ATOM = r"(?P<atom>[A-Z][\w'%#*]{0,6}(?:-1|\(i(?:-1)?\))?)"
_CCPNMR_3 = re.compile(r"(?:NA:)?(?P<chain>[^.\s]+)\.(?P<label>[^.\s]+)\.(?P<name>\w*)\.(?P<atom>[^.,;\s]*)", re.I)
_CCPNMR_3_RESIDUE = re.compile(rf"(?:NR:)?(?P<chain>[A-Z]\w*)\.(?P<label>{_NUMBER})\.(?P<name>[A-Z]{{3}})")
_IN_CHAIN = re.compile(r"(?P<chain>[A-Za-z]):(?P<rest>[A-Za-z]{1,3}-?\d[^:]*)")
_RESONANCES = [
    re.compile(pattern + _ATOM, re.IGNORECASE)
    for pattern in (
        rf"(?:(?P<chain>[A-Z])[ :]?)?(?P<label>{_NUMBER}) ?(?P<name>[A-Z]{{3}})[ ._-]?",  # CcpNmr 2: 310AlaCb
        rf"(?P<name>[A-Z]{{1,4}})[ _]?(?P<label>{_NUMBER})[ ._:-]?",  # Sparky: A310CB
        rf"(?P<name>[A-Z]{{1,4}})_?(?P<label>{_NUMBER}(?![HN]\W)[A-Z])[ ._:-]?",  # the same with a suffix: T12aN
        rf"(?:(?P<chain>[A-Z])[.:])?(?P<label>{_NUMBER})[ ._:]?",  # NMRView: 310.CB
        rf"(?P<label>{_NUMBER})(?P<name>[A-Z])[ ._:-]?",  # 310A-CB
    )
]
_DIMENSIONS = re.compile(r"(?<=.)[-;/](?!1[-)]|1$)")  # but not within CA-1 or CA(i-1)
_MARKED_ATOM = re.compile(r"[HCN]\D*\d?", re.IGNORECASE)
_RELIABILITY = re.compile(r" ?\([HMLF]\)$")
_MARS_PEAK = re.compile(r"\((?P<residue>\w+)\)(?P<atoms>[\w'-]+)")
_MARS_PRECEDING = {"Ca": "CA-1", "Cb": "CB-1", "Co": "C-1", "Ha": "HA-1"}  # lower case marks the preceding residue

# CARA: the atoms, then the residue. A bare number in place of the residue is that of an unassigned spin system.
_CARA_PEAK = re.compile(r"(?P<atoms>[A-Z][\w+'-]*(?:/[A-Z][\w+'-]*)+) (?P<residue>\S+)", re.IGNORECASE)
# XEASY and CYANA: each dimension in one, two or three words.
_XEASY_ATOM = r"(?P<atom>[HCNQM]\w{0,3})"
_XEASY_RESONANCES = [
    (word_count, re.compile(pattern, re.IGNORECASE))
    for word_count, pattern in (
        (1, rf"{_XEASY_ATOM}\.(?:(?P<name>[A-Z]{{3}})|(?P<chain>[A-Z]))?(?P<label>{_NUMBER})"),  # H.A2
        (3, rf"{_XEASY_ATOM} (?P<label>{_NUMBER}) (?P<name>[A-Z]{{1,4}}[+-]?)"),  # HN 2 GLN
        (3, rf"{_XEASY_ATOM} (?P<name>[A-Z]{{1,4}}[+-]?) (?P<label>{_NUMBER})"),  # HN GLN 2
        (3, rf"(?P<label>{_NUMBER}) (?P<name>[A-Z]{{3,4}}[+-]?) {_XEASY_ATOM}"),  # 2 GLN HN
        (2, rf"{_XEASY_ATOM} (?P<chain>[A-Z])?(?P<label>{_NUMBER})"),  # H 2
    )
]

_SIDE_CHAIN_MARK = r"(?:s\.?c\.?|side[ _-]?(?:chain)?|ind(?:ole)?|eps(?:ilon)?|delta|[\u03b4\u03b5])"
_SIDE_CHAIN_PEAK = re.compile(
    rf"(?P<residue>[A-Z]{{0,3}}-?\d{{1,9}}(?:[A-Z]{{3}})??)(?:[ _]?(?:N-HN?|HN?-N))?"
    rf"[ _.(-]?{_SIDE_CHAIN_MARK}[12ab]?\)?"
    r"(?:[ _-]?[HN]{1,2}){0,2}",
    re.IGNORECASE,
)
_SIDE_CHAIN_SUFFIX = re.compile(rf"{_NUMBER}(?:(?i:{_SIDE_CHAIN_MARK}|nh)\w*|(?P<letter>[des]))")
_TYPES_BY_SUFFIX = {"d": "NH", "e": "QRWH", "s": "NQRW"}  # the residues with a side-chain NH that the letter may mean
_LETTER_BEFORE_AMIDE = re.compile(rf"({_NUMBER})[DEHSZ][12]?(?:N-HN?|HN?-N)", re.IGNORECASE)
_UNTYPED_AMIDE = re.compile(rf"{_NUMBER}(?:N-HN?|HN?-N)", re.IGNORECASE)
_NITROGEN_BOUND_PROTON = re.compile(r"HD2[12ABXY%#*]?|HE2[12ABXY%#*]?|HE1?|HH[12]*|HZ[123%#*]?", re.IGNORECASE)

_TENTATIVE_MARK = re.compile(r"[?*~{}()]|[ _-]?(?:minor|major|weak|overlap\w*|tent\w*)", re.IGNORECASE)
_ALTERNATIVE_SEPARATOR = re.compile(r"[,;|/+&]| or | ")
_SPIN_SYSTEM = re.compile(r"[@#\[]|\{\d+\}")  # CcpNmr's marks of a resonance without a residue


class Resonance(NamedTuple):
    """An atom of a residue, as unparsed fields. If it is unassigned, `label` is not a number."""

    label: str
    name: str = ""
    atom: str = ""
    chain: str = ""


def make_unassigned_resonance(text: str) -> Resonance:
    """Return a resonance that keeps `text` for the notes, but whose label does not parse as a number."""
    return Resonance(f"{text}?" if text.lstrip("+-")[:1].isdigit() else text)


@lru_cache(maxsize=4096)
def split_residue_label(text: str) -> tuple[str, str] | None:
    """Return the label and the name in `236Pro`, `P236`, `Pro 236` or `Pro(236)`."""
    if text.upper() in SOLVENTS:
        return None
    if text.endswith((")", "]")):
        bare_label = _RELIABILITY.sub("", text)
        if not bare_label.isdigit():  # `12 (H)` is histidine 12
            text = bare_label
        if bracket_match := _BRACKETED_HALF.fullmatch(text):
            text = f"{bracket_match[1]} {bracket_match[2]}"
    match = _NAME_FIRST.fullmatch(text) or _NUMBER_FIRST.fullmatch(text)
    if match and is_residue_name(name := match["name"].strip()):
        return match["label"], name
    return None


def split_resonance(text: str) -> Resonance | None:
    """Return the residue and the atom in `310AlaCb`, `A310-CB`, `310.CB` or `A.310.ALA.CB`."""
    if match := _CCPNMR_3.fullmatch(text):
        return Resonance(match["label"], match["name"], match["atom"], match["chain"])
    residue_match = _NUMBER_FIRST.fullmatch(text)
    # 4Phe is not proline 4's HE
    if residue_match and len(residue_match["name"]) == len("Phe") and get_residue_letter(residue_match["name"]):
        return None
    for pattern in _RESONANCES:
        match = pattern.fullmatch(text)
        if not match or not is_atom(match["atom"]):
            continue
        parts = match.groupdict("")
        name = parts.get("name", "")
        if not name or is_residue_name(name):
            return Resonance(parts["label"], name, parts["atom"], parts.get("chain", ""))
    return None


def _split_dimensions(text: str) -> list[str]:
    """Split a peak label between its dimensions, but not at the minus sign of `G-1N-H`."""
    parts: list[str] = []
    for part in _DIMENSIONS.split(text):
        previous_part = parts[-1] if parts else ""
        is_name = is_residue_name(previous_part) and (len(parts) == 1 or not is_atom(previous_part))
        if previous_part and is_name and part[:1].isdigit():
            parts[-1] = f"{previous_part}-{part}"
        else:
            parts.append(part)
    return parts


def _split_cara_peak(text: str) -> list[Resonance]:
    match = _CARA_PEAK.fullmatch(text)
    if not match or not all(map(is_atom, atoms := match["atoms"].split("/"))):
        return []
    label, name = split_residue_label(match["residue"]) or ("?", "")
    return [Resonance(label, name, atom) for atom in atoms]


def _split_xeasy_peak(words: Sequence[str]) -> list[Resonance]:
    """Return a resonance for each dimension, where `-` is an unassigned one; empty if `words` have another form."""
    for word_count, pattern in _XEASY_RESONANCES:
        texts = [" ".join(words[start : start + word_count]) for start in range(0, len(words), word_count)]
        matches = list(map(pattern.fullmatch, texts))
        is_valid = (
            is_atom(match["atom"]) if match else text == "-" for text, match in zip(texts, matches, strict=True)
        )
        if len(texts) > 1 and all(is_valid):
            return [Resonance(**match.groupdict("")) if match else Resonance("?") for match in matches]
    return []


def split_peak(text: str) -> list[Resonance]:
    """Return the resonances of a peak label. An atom without a residue inherits the previous one: `Y3N-CA-H`.

    A label with only a residue gives one resonance, without an atom.
    """
    text = _RELIABILITY.sub("", text)
    if " " in text and (spaced_resonances := _split_cara_peak(text) or _split_xeasy_peak(text.split())):
        return mark_side_chain_atoms(spaced_resonances)
    if side_chain := _SIDE_CHAIN_PEAK.fullmatch(text):
        label, name = split_residue_label(side_chain["residue"]) or (side_chain["residue"], "")
        return [Resonance(f"{label}sc", name)]
    if mars_match := _MARS_PEAK.fullmatch(text):
        label, name = split_residue_label(mars_match["residue"]) or ("?", "")
        return [Resonance(label, name, _MARS_PRECEDING.get(atom, atom)) for atom in mars_match["atoms"].split("-")]
    if _CCPNMR_3.fullmatch(text) and (single_resonance := split_resonance(text)):
        return [single_resonance]
    if (residue_id_match := _CCPNMR_3_RESIDUE.fullmatch(text)) and is_residue_name(residue_id_match["name"]):
        return [Resonance(residue_id_match["label"], residue_id_match["name"], "", residue_id_match["chain"])]
    if chain_match := _IN_CHAIN.fullmatch(text):
        return [resonance._replace(chain=chain_match["chain"]) for resonance in split_peak(chain_match["rest"])]
    resonances: list[Resonance] = []
    residue = Resonance("?")
    for part in _split_dimensions(text):
        starts_with_number = not resonances and residue.label == "?" and part[:1].isdigit()  # 15N-H is residue 15's
        if is_atom(part) and part != text and not starts_with_number:
            resonances.append(residue._replace(atom=part))
        elif resonance := split_resonance(part):
            resonances.append(residue := resonance)
        elif residue_match := split_residue_label(part):
            residue = Resonance(*residue_match)
        elif part.isdigit():
            residue = Resonance(part)
        elif part == "?":  # one dimension is unassigned
            resonances.append(Resonance("?"))
        elif resonances and _MARKED_ATOM.fullmatch(part):  # A12N-H? or A12N-H_minor: the whole peak is tentative
            return [make_unassigned_resonance(text)]
        else:
            resonances.append(residue := make_unassigned_resonance(part))
    return mark_side_chain_atoms(resonances) or [residue]


def mark_side_chain_atoms(peak: Sequence[Resonance]) -> list[Resonance]:
    """Mark `H` or `N` as unassigned where the atom bonded to it in `peak` is a side chain's: `R3NE-H`, `N25N-HD21`."""
    protons, nitrogens = ([item for item in peak if get_element(item.atom) == element] for element in "HN")
    if len(protons) != 1 or not nitrogens:
        return list(peak)
    if any(is_side_chain(nitrogen.atom) for nitrogen in nitrogens):
        misnamed = protons[0]
    elif len(peak) == 2 and _NITROGEN_BOUND_PROTON.fullmatch(protons[0].atom):
        misnamed = nitrogens[0]
    else:
        return list(peak)
    return [
        item._replace(atom=f"{item.atom}?") if item is misnamed and parse_backbone_atom(item.atom) else item
        for item in peak
    ]


def is_side_chain_label(label: str, name: str) -> bool:
    """Return whether the suffix of `label` marks a side-chain peak of a residue called `name`: `25sc`, or Trp `43e`."""
    match = _SIDE_CHAIN_SUFFIX.fullmatch(label)
    if not match or not match["letter"]:
        return bool(match)
    return (get_residue_letter(name) or "X") in _TYPES_BY_SUFFIX[match["letter"]]


def find_side_chain_letters(labels: Collection[str]) -> dict[str, Resonance]:
    """Return the side-chain resonance of each label such as `49EN-H`, if most of `labels` have no residue type.

    The letter is then the Greek one of the nitrogen. In a list whose labels all have one, it is the residue type.
    """
    matches = list(filter(None, map(_LETTER_BEFORE_AMIDE.fullmatch, labels)))
    if not matches or sum(map(bool, map(_UNTYPED_AMIDE.fullmatch, labels))) <= len(matches):
        return {}
    return {match[0]: Resonance(f"{match[1]}sc") for match in matches}


def find_tentative_labels(text: str) -> set[tuple[str, str]]:
    """Return the (chain, label) of each amide that a tentative or ambiguous label may mean: `K2?N-H`, `3IleH,5ValH`."""
    if _SPIN_SYSTEM.search(text):
        return set()
    text = _TENTATIVE_MARK.sub("", text)
    spaced_resonances = _split_cara_peak(text) or _split_xeasy_peak(text.split())
    peaks = [spaced_resonances] if spaced_resonances else map(split_peak, _ALTERNATIVE_SEPARATOR.split(text))
    return {
        (resonance.chain or "A", resonance.label)
        for peak in peaks
        for resonance in peak
        if resonance.label.lstrip("-").isdigit() and resonance.atom.upper() in AMIDE_NAMES
    }
