"""The ligand's amounts and the points' order from the names of their files, where those allow only one reading."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from shiftfold.adapters.readers.series.amounts import UNIT_ALIASES, Amount, make_concentration_error
from shiftfold.core.data.errors import InputError

_AMOUNT = re.compile(r"(\d+(?:[.,p]\d+)?)[ _-]?(nm|um|μm|mm|equivalents|equiv|eq|x)(?![a-z])")
# Before an amount, a digit and a separator may be part of it: 0_5eq, 1 000uM, 1to2eq, 1e3uM.
_NUMERIC_PREFIX = re.compile(r"(\d+)(?:[_\-.,p:' ]|_?to_?|e[-+]?|d|pt|dot|point)$")
_THOUSANDS = re.compile(r"[1-9]\d{0,2}([.,])\d{3}")
_BARE_ZERO = re.compile(r"(?<![\d.])0+(\.[a-z]+)*$")  # as in hsqc_0.list
_WORD = re.compile(r"no[_ -]?lig(?:and)?|wild.?type|[a-z]+")

_FREE_STATE = re.compile(r"apo|free|unbound|no.?lig(and)?|alone|dia|diamagnetic|red|reduced")
_CONTROL = re.compile(r"ref|reference|control|ctrl|dmso|buffer|blank|start|initial|wt|wild.?type")
_BOUND_STATE = re.compile(r"bound|holo|complex|excess|sat|saturated|plus|final|end|para|paramagnetic|ox|oxidi[sz]ed")


class _NamedAmount(NamedTuple):
    amount: Amount
    digits: str  # as written
    prefix: str  # the name before it
    suffix: str


def extract_amounts(names: Sequence[str]) -> list[Amount] | None:
    """Return the ligand's amount in each name, or None if the names have none. Raise if any is ambiguous.

    An amount that every name has, such as the protein's, is ignored. A reference without an amount has zero.
    """
    matches = [_find_amounts(name.casefold()) for name in names]
    amount_sets = [{match.amount for match in name_matches} for name_matches in matches if name_matches]
    for common_amount in set.intersection(*amount_sets) if len(amount_sets) > 1 else ():
        for name_matches in filter(None, matches):
            name_matches.pop([match.amount for match in name_matches].index(common_amount))
    if not any(matches):
        return None
    match_by_index = {index: name_matches[0] for index, name_matches in enumerate(matches) if name_matches}
    for index, name in enumerate(names):
        if len(matches[index]) > 1:
            raise _make_name_error(name, "has several concentrations")
        if matches[index] and _is_ambiguous(match_by_index[index], list(match_by_index.values()), names):
            raise _make_name_error(name, "has a concentration that can be read in more than one way")
    _check_references(names, match_by_index)
    return [
        _read_amount(name_matches[0], match_by_index) if name_matches else Amount(0, "um") for name_matches in matches
    ]


def sort_file_names(names: Sequence[str]) -> list[int]:
    """Return the indices in order of ligand, or else with the reference first and numbers in numeric order."""
    if amounts := extract_amounts(names):
        return sorted(range(len(names)), key=lambda index: amounts[index].size)
    scores = _score_references(names)
    stems = [re.sub(r"\.[a-z]\w*$", "", name.casefold()) for name in names]

    def sort_indices(number_pattern: str) -> list[int]:
        def get_sort_key(index: int) -> tuple[int, list[str | float]]:
            parts = re.split(f"({number_pattern})", stems[index])  # text at even indices, and numbers at odd
            return -scores[index], [_parse_decimal(part) if rank % 2 else part for rank, part in enumerate(parts)]

        return sorted(range(len(names)), key=get_sort_key)

    order = sort_indices(r"\d+(?:[.,p]\d+)?")
    for index, other_index in zip(order, sort_indices(r"\d[_-]\d+|\d+(?:[.,p]\d+)?"), strict=True):
        if index != other_index:
            raise _make_name_error(names[index], "has a number that may be a decimal or two numbers")
    return order


def _find_amounts(name: str) -> list[_NamedAmount]:
    return [
        _NamedAmount(
            Amount(_parse_decimal(match[1]), UNIT_ALIASES.get(match[2], match[2])),
            match[1],
            name[: match.start()],
            name[match.end() :],
        )
        for match in _AMOUNT.finditer(name)
    ]


def _parse_decimal(digits: str) -> float:
    return float(re.sub(r"\D", ".", digits))


def _read_amount(match: _NamedAmount, match_by_index: dict[int, _NamedAmount]) -> Amount:
    """In `hsqc_.25eq` the point is the number's, unless every amount follows one."""
    if match.prefix.endswith(".") and not all(other.prefix.endswith(".") for other in match_by_index.values()):
        return match.amount._replace(number=float(f".{match.digits}"))
    return match.amount


def _is_ambiguous(match: _NamedAmount, matches: Sequence[_NamedAmount], names: Sequence[str]) -> bool:
    others = [other for other in matches if other is not match]
    has_common_prefix = bool(others) and all(other.prefix == match.prefix for other in others)
    if match.suffix[:1].isdigit() or not match.amount.is_plausible:  # 0eq5
        return True
    if thousands := _THOUSANDS.fullmatch(match.digits):
        has_hundreds = any(other.digits.isdigit() and len(other.digits) > 2 for other in others)
        if thousands[1] == "," or has_hundreds:
            return True
    if re.fullmatch(r"0+[1-9]\d*", match.digits):  # 05eq is 0.5, or 5 padded with a zero
        return not others or any(len(other.digits) != len(match.digits) for other in others if other.amount.number)
    if numeric_prefix := _NUMERIC_PREFIX.search(match.prefix):
        is_in_word = match.prefix[: numeric_prefix.start()][-1:].isalpha() and int(numeric_prefix[1]) > 0  # Ubc9_50uM
        is_in_every_name = all(name.casefold().startswith(match.prefix) for name in names)
        is_constant = (is_in_every_name and len(matches) < len(names)) or (is_in_word and has_common_prefix)
        return not (is_constant or _is_serial_number(matches, names))
    if re.search(r"(?:^|[_ -])\.$", match.prefix):  # .25eq
        return not match.digits.isdigit() or not others or has_common_prefix
    return bool(re.search(r"(?:[.,]|(?:^|[_ -])p)$", match.prefix)) and not has_common_prefix


def _is_serial_number(matches: Sequence[_NamedAmount], names: Sequence[str]) -> bool:
    """Whether the numbers before the amounts count the points, as in 1_apo, 2_50uM, 3_100uM."""
    prefixes = [_NUMERIC_PREFIX.search(match.prefix) for match in matches]
    pairs = sorted(
        (int(prefix[1]), match.amount.size) for prefix, match in zip(prefixes, matches, strict=True) if prefix
    )
    numbers, sizes = zip(*pairs, strict=True)
    is_increasing = len(set(numbers)) == len(matches) > 1 and list(sizes) == sorted(set(sizes))
    return is_increasing and min(numbers) > 0 and all(re.search(r"\d", name) for name in names)


def _check_references(names: Sequence[str], match_by_index: dict[int, _NamedAmount]) -> None:
    """Raise unless each name without an amount says that it has no ligand."""
    scores = _score_references(names)
    indices = [index for index in range(len(names)) if index not in match_by_index]
    is_only_zero = len(indices) == 1 and all(match.amount.number for match in match_by_index.values())
    for index in indices:
        name = names[index].casefold()
        words = _WORD.findall(name)
        stem = re.sub(r"\.[a-z]\w*$", "", name)
        is_common_stem = all(other.casefold().startswith(stem) for other in names)  # ubq beside ubq_1eq
        is_free = any(map(_FREE_STATE.fullmatch, words)) or _BARE_ZERO.search(name)
        if scores[index] < 0 or not (is_free or (is_only_zero and (scores[index] > 0 or is_common_stem))):
            raise _make_name_error(names[index], "has no concentration, although other names do")


def _score_references(names: Sequence[str]) -> list[int]:
    """Return how surely each name is the reference's: positive for apo or control, and negative for bound."""
    word_sets = [set(_WORD.findall(name.casefold())) for name in names]
    common_words = set.intersection(*word_sets) if word_sets else set()
    scores = []
    for words in word_sets:
        has_state = [any(map(state.fullmatch, words - common_words)) for state in (_FREE_STATE, _CONTROL, _BOUND_STATE)]
        scores.append(2 * has_state[0] + has_state[1] - 4 * has_state[2])
    return scores


def _make_name_error(name: str, cause: str) -> InputError:
    hint = t"give a table of the files and their ligand with {'point_table':option}, or use names like apo and 0.5eq"
    return make_concentration_error(t"the name {name!r} {cause}; {hint}")
