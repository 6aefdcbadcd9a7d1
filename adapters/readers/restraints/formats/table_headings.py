"""The meaning of the headings in a plain table of residue pairs or couplings."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

from shiftfold.adapters.readers.nomenclature.atoms import GREEK

Bond = tuple[tuple[str, int], tuple[str, int]]  # each atom's name and residue step

BONDS: dict[str, Bond] = {
    "nh": (("N", 0), ("H", 0)),
    "caha": (("CA", 0), ("HA", 0)),
    "cac": (("CA", 0), ("C", 0)),
    "cacb": (("CA", 0), ("CB", 0)),
    "nc": (("N", 0), ("C", -1)),
    "hc": (("H", 0), ("C", -1)),
}
_BOND_ALIASES = {
    raw_name: name
    for name, spellings in {
        "nh": "nh hn nhn hnn",
        "caha": "caha haca ch",
        "cac": "cac caco cca coca",
        "cacb": "cacb",
        "nc": "nc cn nco con",
        "hc": "hnc hnco chn cohn",
    }.items()
    for raw_name in spellings.split()
}
# The first pattern that matches the whole heading, less its units and punctuation, gives the role.
_ATOM_ROLES = {
    "chain": r"chain(id|code)?|segid|segname|subunit",
    "atom": r"atom(name|id)?|proton|nucleus",
    "residue": r"(res(i|id|idue|n)?|aa|aminoacid|seq(uence)?|pos(ition)?|abspos|linkpos|site)"
    r"(name|type|no|nr|num|number|id|code)?|from|to|i|j|donor|acceptor|(spin)?label(site|residue|position)?|assignment",
}
_VALUE_ROLES = {
    "lower": r"(lower|min(imum)?)(limit|bound)?(dist(ance)?)?(limit|bound)?|lol|lb|(d|dist(ance)?)(min|lower)",
    "upper": r"(upper|max(imum)?)(limit|bound)?(dist(ance)?)?(limit|bound)?|upl|ub|(d|dist(ance)?)(max|upper)"
    r"|(dist(ance)?)?(limit|cutoff)",
    "distance": r"(pre|noe|target)?dist(ance)?|target|r",
    "error": r".*(err(or)?|uncertainty|sigma|stdev)|err(or)?.*|sd|dd|tolerance|plusminus",
    "weight": r"weight|w",
    "scale": r"scale",
    "strength": r"strength|intensity|class",
    "origin": r"(restraint)?(type|origin|kind)",
    "list": r"(alignment)?medium|list",
    "id": r"restraint(id|no|number)?",
    "bond": r"bond(type)?|(coupling|rdc)type",
}
_ATOM_PATTERNS = {
    role: re.compile(rf"(first|second)?(?:{text})(?P<end>[12ijab]?)") for role, text in _ATOM_ROLES.items()
}
_VALUE_PATTERNS = {role: re.compile(text) for role, text in _VALUE_ROLES.items()}
_UNIT = re.compile(r"(?<![a-z])(?:hz|ang(?:stroms?)?|\xe5|nm)(?![a-z])|[(\[]a[)\]]|\ufffd")
_WORD = re.compile(r"[a-z0-9]+")
_COUPLING_WORD = re.compile(rf"1?(?:rdcs?|d|couplings?)(?P<bond>{'|'.join(_BOND_ALIASES)})?(?:obs|exp)?(?P<number>\d*)")
_FILLER_WORDS = frozenset({"obs", "observed", "exp", "experimental", "measured", "value", "in", "residual", "dipolar"})
_CALCULATED = re.compile(r"calc|pred|back|theo|diff")
_MAX_HEADING_LENGTH = 60
_ANGSTROMS_PER_NANOMETER = 10.0


class CouplingColumn(NamedTuple):
    value_index: int
    medium: str  # what else the heading says
    bond: Bond | None
    error_index: int | None = None


@dataclass
class TableLayout:
    atom_columns: tuple[dict[str, list[int]], dict[str, list[int]]] = field(default_factory=lambda: ({}, {}))  # by role
    value_columns: dict[str, int] = field(default_factory=dict)  # by role
    couplings: list[CouplingColumn] = field(default_factory=list)
    distance_scale: float = 1.0  # Å per unit of the table
    spin_label_columns: list[int] = field(default_factory=list)

    @property
    def is_pair_table(self) -> bool:
        return all("residue" in columns or "atom" in columns for columns in self.atom_columns)


def parse_bond(text: str) -> Bond | None:
    letters = re.sub(r"1H|13C|15N", lambda nucleus: nucleus[0][-1], text).lower().translate(GREEK)
    return BONDS.get(_BOND_ALIASES.get("".join(filter(str.isalpha, letters)), ""))


def _parse_coupling_heading(index: int, heading: str) -> CouplingColumn | None:
    words = _WORD.findall(re.sub(r"\b(n|h|hn|ca|ha|co|c)['\u2032]?-(?=(n|h|hn|ca|ha|co|c)\b)", r"\1", heading))
    matches = [match for match in map(_COUPLING_WORD.fullmatch, words) if match]
    if not matches or _CALCULATED.search(heading) or ("j" in words and "rdc" not in words):  # J+D is a splitting
        return None
    others = [word for word in words if word not in _FILLER_WORDS and not _COUPLING_WORD.fullmatch(word)]
    bond = next(filter(None, map(parse_bond, [matches[0]["bond"] or "", *others])), None)
    medium_words = [word for word in (*others, matches[0]["number"]) if word and not parse_bond(word)]
    return CouplingColumn(index, "_".join(medium_words), bond)


def parse_headings(headings: list[str]) -> TableLayout | None:
    """Return None unless the headings name two residues, or one residue and a coupling."""
    layout = TableLayout()
    occurrence_counts: dict[str, int] = {}
    for index, text in enumerate(headings):
        text = (
            text[:_MAX_HEADING_LENGTH].lower().translate(GREEK).replace("\xb1", "plusminus").replace("+/-", "plusminus")
        )
        heading = _UNIT.sub("", text)
        word = "".join(_WORD.findall(heading))
        value_role = next((role for role, pattern in _VALUE_PATTERNS.items() if pattern.fullmatch(word)), None)
        matches = ((role, match) for role, pattern in _ATOM_PATTERNS.items() if (match := pattern.fullmatch(word)))
        if value_role == "error" and layout.couplings and layout.couplings[-1].error_index is None:
            layout.couplings[-1] = layout.couplings[-1]._replace(error_index=index)
        elif value_role:
            layout.value_columns.setdefault(value_role, index)
            if re.search(r"\bnm\b", text):
                layout.distance_scale = _ANGSTROMS_PER_NANOMETER
        elif atom_match := next(matches, None):
            role, match = atom_match
            occurrence_counts[word] = occurrence_counts.get(word, 0) + 1
            is_second = match["end"] in ("2", "j", "b") or word.startswith(("second", "to", "j", "acceptor"))
            layout.atom_columns[is_second or occurrence_counts[word] > 1].setdefault(role, []).append(index)
            if "label" in word:
                layout.spin_label_columns.append(index)
        elif coupling := _parse_coupling_heading(index, heading):
            layout.couplings.append(coupling)
    _separate_spin_label(layout)
    return layout if layout.is_pair_table or (layout.couplings and "residue" in layout.atom_columns[0]) else None


def _separate_spin_label(layout: TableLayout) -> None:
    """Where "spin label" stands beside "residue", the label is the first end and all else is the second."""
    first, second = layout.atom_columns
    if layout.spin_label_columns and not second and not layout.couplings:
        first["residue"] = [index for index in first["residue"] if index not in layout.spin_label_columns]
        if first["residue"]:
            layout.atom_columns = {"residue": layout.spin_label_columns}, first
