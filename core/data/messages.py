"""Messages that name options, so that each interface can spell the names its own way.

A message is written as a template string. `{'chain':option}` names an option, and `{'plddt':disabled}` a boolean
option that is set to false. A template or a `Message` may be interpolated into another template, but not into an
f-string.
"""

from collections.abc import Callable, Iterator
from string.templatelib import Template, convert
from typing import NamedTuple

_FLAG_NAMES = {"list_name": "list", "formats": "format"}


class OptionReference(NamedTuple):
    name: str
    is_disabled: bool = False


type OptionSpelling = Callable[[OptionReference], str]
type _Part = str | OptionReference


def spell_flag(option: OptionReference) -> str:
    """Return the option as the command line spells it."""
    name = _FLAG_NAMES.get(option.name, option.name.replace("_", "-"))
    return f"--no-{name}" if option.is_disabled else f"--{name}"


def spell_keyword(option: OptionReference) -> str:
    """Return the option as a Python call spells it."""
    return f"`{option.name}=False`" if option.is_disabled else f"`{option.name}`"


class Message(str):
    """Rendered text that keeps its option references, so that it can be rendered again."""

    parts: tuple[_Part, ...]


def render_message(text: str | Template, spelling: OptionSpelling = spell_flag) -> Message:
    """Render `text` with `spelling`. Flags are the default, because notes are stored in files with flags."""
    parts = tuple(_split_parts(text))
    message = Message("".join(part if isinstance(part, str) else spelling(part) for part in parts))
    message.parts = parts
    return message


def list_option_names(text: str | Template) -> list[str]:
    return [part.name for part in _split_parts(text) if isinstance(part, OptionReference)]


def _split_parts(text: str | Template) -> Iterator[_Part]:
    if isinstance(text, str):
        yield from text.parts if isinstance(text, Message) else [text]
        return
    for item in text:
        if isinstance(item, str):
            yield item
        elif item.format_spec in ("option", "disabled"):
            yield OptionReference(item.value, item.format_spec == "disabled")
        elif isinstance(item.value, Message | Template):
            yield from _split_parts(item.value)
        else:
            yield format(convert(item.value, item.conversion), item.format_spec)
