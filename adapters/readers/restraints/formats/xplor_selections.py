"""X-PLOR's atom selections: `resid`, `name`, `segid`, `resname` and `atom`, joined by `and`, `or` and parentheses."""

import re
from functools import lru_cache
from itertools import product

from shiftfold.adapters.readers.restraints.rejections import RowError
from shiftfold.adapters.readers.restraints.rows import RawAtom

MAX_ALTERNATIVE_COUNT = 1000  # of one selection, and of one pair of selections
_MAX_DEPTH = 20
_TOKEN = re.compile(r'"[^"]*"|[()]|[^\s()]+')
_KEYWORD_LENGTH = 4
_FIELDS = {
    "segi": ("chain",),
    "resi": ("label",),
    "resn": ("residue_name",),
    "name": ("atom_name",),
    "atom": ("chain", "label", "atom_name"),
    "chai": ("chain",),
}

_Alternatives = list[dict[str, str]]  # each gives some of `RawAtom`'s fields


def _parse_factor(tokens: list[str], depth: int) -> _Alternatives:
    """`tokens` are in reverse order, and are consumed."""
    token = tokens.pop()
    if token == "(":
        alternatives = _parse_disjunction(tokens, depth + 1)
        if tokens.pop() != ")":
            raise RowError("syntax")
        return alternatives
    fields = _FIELDS.get(token[:_KEYWORD_LENGTH].lower())
    if not fields:
        raise RowError("unsupported", token)
    return [{field: tokens.pop().strip('" ') for field in fields}]


def _parse_conjunction(tokens: list[str], depth: int) -> _Alternatives:
    alternatives = _parse_factor(tokens, depth)
    while tokens and tokens[-1].lower() == "and":
        tokens.pop()
        others = _parse_factor(tokens, depth)
        if len(alternatives) * len(others) > MAX_ALTERNATIVE_COUNT:
            raise RowError("unsupported")
        pairs = product(alternatives, others)
        alternatives = [first | second for first, second in pairs if first | second == second | first]
    return alternatives


def _parse_disjunction(tokens: list[str], depth: int) -> _Alternatives:
    if depth > _MAX_DEPTH:
        raise RowError("unsupported")
    alternatives = _parse_conjunction(tokens, depth)
    while tokens and tokens[-1].lower() == "or":
        tokens.pop()
        alternatives += _parse_conjunction(tokens, depth)
    return alternatives


@lru_cache(maxsize=16_384)
def parse_selection(text: str) -> tuple[RawAtom, ...]:
    """Return the atoms that the text between a selection's outer parentheses names. Raises `RowError`."""
    tokens = _TOKEN.findall(text)[::-1]
    try:
        alternatives = _parse_disjunction(tokens, 0)
    except IndexError:
        raise RowError("syntax") from None
    if tokens or not alternatives:
        raise RowError("syntax")
    if any("label" not in fields or "atom_name" not in fields or ":" in fields["label"] for fields in alternatives):
        raise RowError("unsupported", " ".join(text.split()))
    return tuple(
        RawAtom(
            alternative.get("chain", "").strip("*"),
            alternative["label"],
            alternative.get("residue_name", ""),
            alternative["atom_name"],
        )
        for alternative in alternatives
    )
