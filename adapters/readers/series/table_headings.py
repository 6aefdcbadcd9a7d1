"""The headings of a table of points: which column each names, and in which unit."""

import re
from typing import Literal, NamedTuple

from shiftfold.adapters.readers.series.amounts import EQUIVALENTS, MICROMOLAR_PER_UNIT, UNIT_ALIASES

type Role = Literal[
    "file", "list", "name", "ligand", "protein", "stock", "protein_in_stock", "volume", "added", "added_step",
    "added_total", "exclude", "scans", "noise",
]  # fmt: skip

MICROLITRES_PER_UNIT = {"ul": 1.0, "μl": 1.0, "ml": 1e3}

_UNITS = {"ratio": EQUIVALENTS, **UNIT_ALIASES} | {
    unit: unit for unit in (*MICROMOLAR_PER_UNIT, EQUIVALENTS, *MICROLITRES_PER_UNIT)
}
_FILLER_WORDS = {"conc", "concentration", "of", "molar", "number", "peak"}
_WORD_ALIASES = {
    "lig": "ligand", "l": "ligand", "titrant": "ligand", "prot": "protein", "p": "protein", "vol": "volume",
    "add": "added", "addition": "added", "cumulative": "total", "increment": "step", "filename": "file",
    "path": "file", "spectrum": "list", "peaklist": "list", "label": "name", "excluded": "exclude", "ns": "scans",
    "start": "initial", "starting": "initial",
}  # fmt: skip
# Each pattern matches a heading's words, without its unit.
_ROLES: dict[Role, str] = {
    "file": "(list )?file( name)?",
    "list": "list( name)?",
    "name": "(point |sample )?name",
    "ligand": "(total |final )?ligand( total| added| protein)?",
    "protein": "(total |initial |final )?protein( total| initial)?",
    "stock": "(ligand )?stock( ligand)?",
    "protein_in_stock": "protein in stock",
    "volume": "(sample |total |initial )*volume( initial| total)?",
    "exclude": "exclude",
    "scans": "scans",
    "noise": "noise",
}
_ADDITION_WORDS = {"added", "volume", "ligand", "stock", "total", "step", "this", "per"}


class Heading(NamedTuple):
    text: str
    role: Role | None
    unit: str  # empty if it states none


def parse_heading(text: str) -> Heading:
    spaced_text = re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-z])", " ", text).casefold()  # as in LigandStock
    tokens = re.findall(r"[^\W\d_]+", re.sub(r"\b([nuμm]) ([ml])\b", r"\1\2", spaced_text))
    unit = next((_UNITS[token] for token in tokens if token in _UNITS), "")
    words = [_WORD_ALIASES.get(token, token) for token in tokens if token not in {*_UNITS, *_FILLER_WORDS}]
    is_volume = unit in MICROLITRES_PER_UNIT or "volume" in words
    is_addition = ("added" in words and not unit) or (is_volume and not {"added", "ligand", "stock"}.isdisjoint(words))
    if is_addition and _ADDITION_WORDS.issuperset(words):
        return Heading(text, "added_total" if "total" in words else "added_step" if "step" in words else "added", unit)
    if unit == EQUIVALENTS and not words:
        return Heading(text, "ligand", unit)
    return Heading(text, next((role for role in _ROLES if re.fullmatch(_ROLES[role], " ".join(words))), None), unit)


def parse_unit(text: str) -> str | None:
    """Return the unit that follows a number in a cell: empty for none, and None if it is not a unit."""
    return _UNITS.get(text.casefold()) if text else ""
