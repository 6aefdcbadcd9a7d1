"""Parsers for selections of residues, disulfides, nuclei and torsion classes: `5-40,52`, `B:1-20`, `Strong,Warn`."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from shiftfold.core.data.errors import InputError

RESTRAINABLE_CLASSES = ("Strong", "Generous", "Warn", "Dyn")

_SEPARATOR = re.compile(r"[,;\s]+")
_SPACED_DASH = re.compile(r"\s*[\N{EN DASH}\N{EM DASH}]\s*|\s+-\s+|\s+to\s+|(?<=\d)-\s+|\.\.")
_RESIDUE = r"[A-Za-z]{0,3}(-?\d{1,9})([A-Za-z]?)"  # 27, -1, 27A, L27 or Leu27
_RESIDUE_RANGE = re.compile(rf"(?:([^:]+):)?{_RESIDUE}(?:-{_RESIDUE})?")
_LABEL = re.compile(r"(-?\d+)(.*)")
_CYSTEINE = r"(?:CYS|C)?(-?\d{1,9}[A-Z]?)"
_DISULFIDE = re.compile(rf"(?:(\w+):)?{_CYSTEINE}[-:]{_CYSTEINE}", re.IGNORECASE)
_NUCLEUS_ALIASES = {"HN": "H", "CO": "C", "C'": "C", "C\N{PRIME}": "C", "C\N{RIGHT SINGLE QUOTATION MARK}": "C"}

ResidueKey = tuple[int, str]  # a residue's number and insertion code, which sort in chain order


class ResidueRange(NamedTuple):
    """Residues from `first` to `last` inclusive, in the user's numbering."""

    text: str  # as entered
    chain: str | None  # None means every chain
    first: ResidueKey
    last: ResidueKey

    def applies_to(self, chain: str) -> bool:
        return self.chain is None or self.chain.upper() == chain.upper()

    def find_positions(self, chain: str, residue_ids: tuple[str, ...]) -> list[int]:
        if not self.applies_to(chain):
            return []
        indexed_keys = enumerate(_parse_residue_keys(residue_ids))
        return [position for position, key in indexed_keys if key and self.first <= key <= self.last]


@lru_cache(maxsize=1)
def _parse_residue_keys(residue_ids: tuple[str, ...]) -> list[ResidueKey | None]:
    labels = map(_LABEL.fullmatch, residue_ids)
    return [(int(label[1]), label[2].upper()) if label else None for label in labels]


def _split_tokens(text: str | Iterable[object]) -> list[str]:
    """Split `text` at commas, semicolons and whitespace. It may also be an iterable, such as a list or a range."""
    joined = text if isinstance(text, str) else ",".join(map(str, text))
    return [token for token in _SEPARATOR.split(_SPACED_DASH.sub("-", joined)) if token]


def parse_residue_ranges(text: str | None) -> list[ResidueRange]:
    ranges = []
    for token in _split_tokens(text or ""):
        match = _RESIDUE_RANGE.fullmatch(token)
        if not match:
            raise InputError("bad_option", f"{token[:40]!r} is not a residue range; write it as 5-40,52 or as A:5-40")
        chain, number, insertion_code, last_number, last_insertion_code = match.groups()
        first = int(number), insertion_code.upper()
        last = (int(last_number), last_insertion_code.upper()) if last_number else first
        ranges.append(ResidueRange(token, chain, min(first, last), max(first, last)))
    return ranges


class Disulfide(NamedTuple):
    chain: str  # empty means every chain
    first: str  # residue ids
    second: str


def parse_disulfides(text: str | None) -> list[Disulfide] | None:
    """Parse bonds such as `3-40,C16-C26` or `B:3-40`. Return [] for `none`, and None for blank text."""
    tokens = _split_tokens(text or "")
    if not tokens:
        return None
    if [token.lower() for token in tokens] == ["none"]:
        return []
    matches = list(map(_DISULFIDE.fullmatch, tokens))
    if not all(matches):
        message = f"give pairs of residue numbers, as 3-40,16-26 or B:3-40, or none; got {text!r}"
        raise InputError("bad_option", message)
    return [Disulfide(*match.groups("")) for match in matches if match]


def parse_torsion_classes(text: str) -> list[str]:
    classes = [token.capitalize() for token in _split_tokens(text)]
    if not classes or not set(classes) <= set(RESTRAINABLE_CLASSES):
        choices = ", ".join(RESTRAINABLE_CLASSES)
        raise InputError("bad_option", f"expected one or more of {choices}, got {text!r}")
    return classes


def parse_nuclei(text: str | None) -> list[int]:
    """Return the sorted indices in NUCLEI of a list such as `HA,CB`. HN means H; CO and C' mean C."""
    if not text:
        return []
    from shiftfold.core.constants.nuclei import NUCLEI  # imports numpy, which `--help` does not need

    names = {_NUCLEUS_ALIASES.get(token.upper(), token.upper()) for token in _split_tokens(text)}
    if not names <= set(NUCLEI):
        raise InputError("bad_option", f"the nuclei must be among {', '.join(NUCLEI)}, got {text!r}")
    return sorted(map(NUCLEI.index, names))
