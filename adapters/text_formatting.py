"""Formatting of user-supplied text for messages and labels."""

from collections.abc import Iterable


def strip_control_characters(text: str) -> str:
    """Replace control characters, which a terminal would interpret and XML cannot encode, with "?"."""
    return "".join(character if character.isprintable() or character == "\n" else "?" for character in text)


def format_list(items: Iterable[str], max_count: int = 8) -> str:
    """Join the first `max_count` distinct items, and count the remainder."""
    distinct = list(dict.fromkeys(items))
    listed = ", ".join(distinct[:max_count])
    return f"{listed} and {len(distinct) - max_count} more" if len(distinct) > max_count else listed
