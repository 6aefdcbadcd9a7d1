"""STAR syntax, for NMR-STAR 2.1 and 3, their mmCIF form and NEF.

pynmrstar and gemmi parse whole, well-formed documents only. Here `data_`, `save_` and `stop_` may be absent,
loops that are not requested are neither kept nor checked, and each row keeps its line for messages.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain
from typing import Literal, NamedTuple

import numpy as np

from shiftfold.core.data.errors import InputError

_TOKEN = re.compile(r"""'(.{0,2000}?)'(?!\S)|"(.{0,2000}?)"(?!\S)|#.*|(?P<bare>\S+)""")
_SPECIAL_CHARACTER = re.compile(r"""['"#_;]""")  # a line without these holds nothing but bare values
# A line with a tag and at most one simple value. Most of an entry outside its rows is runs of these.
_TAG_LINE = re.compile(r"""[ \t]*_(\S+)(?:[ \t]+(?:([^\s'"#_][^\s_]*|\$\S+)|'([^'\n]*)'))?[ \t]*\n""")
_TAG_LINES = re.compile(f"(?:{_TAG_LINE.pattern})+")
_KEYWORD = re.compile(r"_.|data_|save_|loop_$|stop_$", re.IGNORECASE)
_KEYWORD_LENGTH = len("save_")
_NULLS = {".": "", "?": ""}
_TRUNCATION_MESSAGE = "the file seems truncated; copy or export it again"

# A keyword or a tag; one value; a run of tag lines; or whole lines of bare values, split only if their loop is kept.
_TokenType = Literal["word", "value", "tags", "lines"]


@dataclass
class Loop:
    """A loop, or a frame's plain tags as a loop of one row. Tags are in lower case, without the underscore."""

    frame: str
    tags: list[str] = field(default_factory=list)
    values: list[str] = field(default_factory=list)
    lines: list[int] = field(default_factory=list)
    counts: list[int] = field(default_factory=list)  # how many values each of `lines` gave

    def add_value(self, value: str, line: int) -> None:
        self.values.append(value)
        self.lines.append(line)
        self.counts.append(1)

    def add_lines(self, text: str, first_line: int) -> None:
        rows = list(map(str.split, text.split("\n")))
        self.values += chain.from_iterable(rows)
        self.lines += range(first_line, first_line + len(rows))
        self.counts += map(len, rows)

    def get_column(self, *tags: str) -> list[str]:
        """Return the values of the first of `tags` that has any. Nulls are empty strings."""
        for tag in tags:
            if tag in self.tags:
                raw_values = self.values[self.tags.index(tag) :: len(self.tags)]
                values = list(map(_NULLS.get, raw_values, raw_values, strict=True))
                if any(values):
                    return values
        return [""] * (len(self.values) // len(self.tags))

    def has_tag(self, tag: str) -> bool:
        """Return whether the loop has `tag`; `category.` matches any tag of that category."""
        return self.tags[0].startswith(tag) if tag.endswith(".") else tag in self.tags

    def get_row_lines(self) -> list[int]:
        """Return the line on which each row starts."""
        lines: list[int] = np.repeat(self.lines, self.counts)[:: len(self.tags)].tolist()
        return lines

    def check_row_lengths(self) -> None:
        """Reject a loop whose values do not fill its rows, at the first row that ends inside a line."""
        width = len(self.tags)
        if len(self.values) % width == 0:
            return
        lines = np.repeat(self.lines, self.counts).tolist()
        misaligned_starts = [
            start - width for start in range(width, len(lines), width) if lines[start] == lines[start - 1]
        ]
        message = f"the loop of _{self.tags[0]} has {width} columns, but its {len(lines)} values leave a row unfinished"
        if misaligned_starts:
            hint = "give every row a value, or '.', for each column"
            raise InputError("bad_loop", f"{message}; {hint}", line=lines[misaligned_starts[0]])
        raise InputError("bad_loop", f"{message}; {_TRUNCATION_MESSAGE}", line=lines[-1])


@dataclass
class Document:
    loops: list[Loop]

    def find_loops(self, first_tag: str, *tags: str) -> list[Loop]:
        """Return the loops that have all of the tags."""
        loops = [loop for loop in self.loops if loop.has_tag(first_tag) and all(map(loop.has_tag, tags))]
        for loop in loops:
            loop.check_row_lengths()
        return loops

    def iter_rows(self, prefix: str, tags: str) -> Iterator[tuple[str, ...]]:
        """Yield the frame name and the values of the space-separated `tags`, from each loop that has the first."""
        names = [prefix + tag for tag in tags.split()]
        for loop in self.find_loops(names[0]):
            for values in zip(*map(loop.get_column, names), strict=True):
                yield loop.frame, *values


def _tokenise_line(line: str, line_number: int) -> Iterator[tuple[_TokenType, str, int]]:
    for match in _TOKEN.finditer(line):
        if match["bare"] and _KEYWORD.match(match["bare"]):
            yield "word", match["bare"], line_number
        elif match.lastindex:  # not a comment
            yield "value", match[match.lastindex], line_number


def _tokenise_text(text: str) -> Iterator[tuple[_TokenType, str, int]]:
    """Yield each token with its type and its line number."""
    text += "\n"
    position, line_number = 0, 1
    while position < len(text):
        special_match = _SPECIAL_CHARACTER.search(text, position)
        start = text.rfind("\n", 0, special_match.start()) + 1 if special_match else len(text)
        if start > position:
            plain_text = text[position:start]
            if not plain_text.isspace():
                yield "lines", plain_text, line_number
            line_number += plain_text.count("\n")
        if not special_match:
            return
        if tags := _TAG_LINES.match(text, start):
            yield "tags", tags[0], line_number
            position, line_number = tags.end(), line_number + tags[0].count("\n")
            continue
        if text[start] == ";":
            closing = text.find("\n;", start)
            if closing < 0:
                raise InputError(
                    "truncated", f"a text field (;) is never closed: {_TRUNCATION_MESSAGE}", line=line_number
                )
            line_number += text.count("\n", start, closing + 1)
            yield "value", text[start + 1 : closing].strip(), line_number
            start = closing + len("\n;")
        stop = text.index("\n", start)
        yield from _tokenise_line(text[start:stop], line_number)
        position, line_number = stop + 1, line_number + 1


class Frame(NamedTuple):
    name: str
    lines: range  # counted from 1


def iter_frames(text: str) -> Iterator[Frame]:
    """Yield each saveframe's line range. An unclosed frame extends to the next, or to the end."""
    name, first = "", 0
    for token_type, word, line_number in _tokenise_text(text):
        if token_type == "word" and word[:_KEYWORD_LENGTH].lower() == "save_":
            next_name = word[_KEYWORD_LENGTH:]
            if name:
                yield Frame(name, range(first, line_number if next_name else line_number + 1))
            name, first = next_name, line_number
    if name:
        yield Frame(name, range(first, text.count("\n") + 2))


class _Parser:
    """Keeps the plain tags, and the loops with a tag that `tag_pattern` matches."""

    def __init__(self, tag_pattern: re.Pattern[str]) -> None:
        self.tag_pattern = tag_pattern
        self.frame_tags = Loop("")  # the plain tags of the frame being read
        self.loops = [self.frame_tags]
        self.loop: Loop | None = None  # the loop being read
        self.in_header = self.keeps_loop = False
        self.in_frame = self.closes_frames = False
        self.last_word = ""

    def handle_word(self, word: str, line: int) -> None:
        self.last_word = word
        if not word.startswith("_"):
            self._handle_keyword(word[:_KEYWORD_LENGTH].lower(), word[_KEYWORD_LENGTH:])
        elif self.loop and self.in_header:
            self.loop.tags.append(word[1:].lower())
        else:
            self.loop = None
            self.frame_tags.tags.append(word[1:].lower())
            self.frame_tags.add_value("", line)

    def handle_tags(self, text: str, first_line: int) -> None:
        tag_lines = _TAG_LINE.findall(text)
        if self.loop and self.in_header:
            for line, (tag, bare, quoted) in enumerate(tag_lines, first_line):
                self.handle_word(f"_{tag}", line)
                if bare or quoted:
                    self.handle_values("value", bare or quoted, line)
            return
        self.loop, self.last_word = None, "_"
        self.frame_tags.tags += [tag.lower() for tag, _, _ in tag_lines]
        self.frame_tags.values += [bare or quoted for _, bare, quoted in tag_lines]
        self.frame_tags.lines += range(first_line, first_line + len(tag_lines))
        self.frame_tags.counts += [1] * len(tag_lines)

    def _handle_keyword(self, keyword: str, name: str) -> None:
        self.in_header = keyword == "loop_"
        self.loop = Loop(self.frame_tags.frame) if self.in_header else None
        if keyword in ("save_", "data_"):
            if not name:
                self.closes_frames = True
            self.in_frame = keyword == "save_" and bool(name)
            self.frame_tags = Loop(name if self.in_frame else "")
            self.loops.append(self.frame_tags)

    def handle_values(self, token_type: _TokenType, text: str, line: int) -> None:
        if not self.loop:
            if self.frame_tags.tags and not self.frame_tags.values[-1]:
                self.frame_tags.values[-1] = text.split(maxsplit=1)[0] if token_type == "lines" else text
            return
        if self.in_header:
            self.in_header = False
            self.keeps_loop = any(map(self.tag_pattern.match, self.loop.tags))
            if self.keeps_loop:
                self.loops.append(self.loop)
        if self.keeps_loop and token_type == "lines":
            self.loop.add_lines(text, line)
        elif self.keeps_loop:
            self.loop.add_value(text, line)

    def is_truncated(self) -> bool:
        """Return whether the last frame is unclosed, with no complete loop at its end, although others are closed."""
        follows_loop = not self.loop and self.last_word.lower() == "stop_"
        return self.in_frame and self.closes_frames and not follows_loop


def parse_document(text: str, tag_pattern: re.Pattern[str]) -> Document:
    """Return the plain tags, and the loops with a tag that `tag_pattern` matches."""
    parser = _Parser(tag_pattern)
    for token_type, token, line in _tokenise_text(text):
        if token_type == "word":
            parser.handle_word(token, line)
        elif token_type == "tags":
            parser.handle_tags(token, line)
        else:
            parser.handle_values(token_type, token, line)
    if parser.is_truncated():
        message = f"it ends inside save_{parser.frame_tags.frame}: {_TRUNCATION_MESSAGE}"
        raise InputError("truncated", message, line=text.count("\n") + 1)
    return Document([loop for loop in parser.loops if loop.tags])
