"""Fallback fonts for user-supplied characters that the figure's own fonts lack."""

from functools import cache

from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.ft2font import FT2Font
from matplotlib.text import Text

_BUNDLED_FAMILY = "DejaVu Sans"
_PLACEHOLDER_FAMILIES = ("Last Resort", "LastResort", ".LastResort")  # these map every character to a box


def add_fallback_fonts(figure: Figure) -> str:
    """Add installed fonts to each text of `figure` that needs them, and return the characters that no font has."""
    texts: list[Text] = [*figure.texts, *(text for axes in figure.axes for text in (*axes.texts, axes.yaxis.label))]
    missing_characters = []
    for text in texts:
        families = {character: _find_family(character) for character in text.get_text() if not character.isascii()}
        missing_characters += [character for character, family in families.items() if family is None]
        text.set_fontfamily(list(dict.fromkeys([*text.get_fontfamily(), *filter(None, families.values())])))
    return "".join(dict.fromkeys(missing_characters))


@cache
def _find_family(character: str) -> str | None:
    """Return the first font family that has `character`: the bundled one, or else by name."""
    entries = sorted(font_manager.fontManager.ttflist, key=lambda entry: (entry.name != _BUNDLED_FAMILY, entry.name))
    for entry in entries:
        if entry.style != "normal" or entry.name.startswith(_PLACEHOLDER_FAMILIES):
            continue
        try:
            if FT2Font(entry.fname).get_char_index(ord(character)):
                return entry.name
        except OSError, RuntimeError:  # matplotlib's font cache may list a file that was since removed
            continue
    return None
