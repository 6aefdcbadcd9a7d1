"""Deduplication of user-supplied names."""

from collections import Counter
from collections.abc import Iterable


def make_names_unique(names: Iterable[str], fold_case: bool = False) -> list[str]:
    """Return `names` with _2, _3 and so on appended to duplicates. `fold_case` compares them case-insensitively."""
    key = str.lower if fold_case else str
    names_by_key: dict[str, str] = {}
    repeat_counts: Counter[str] = Counter()
    for name in names:
        candidate = name
        while key(candidate) in names_by_key:
            repeat_counts[key(name)] += 1
            candidate = f"{name}_{repeat_counts[key(name)] + 1}"
        names_by_key[key(candidate)] = candidate
    return list(names_by_key.values())
