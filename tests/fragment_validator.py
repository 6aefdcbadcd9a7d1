"""A reader of fragment files that follows Rosetta's, and rejects whatever that would skip, drop or misread.

It shares no code with the writer.
"""

from typing import NamedTuple

import numpy as np
from rosetta_validators import LETTERS, parse_number, require_condition

MIN_LINE, MAX_LINE = 22, 45  # Rosetta skips a shorter one, and looks for coordinates in a longer one


class Fragment(NamedTuple):
    source: str  # as 1ubq_A
    first_number: int
    letters: str
    states: str
    angles: np.ndarray  # (residue, 3): phi, psi and the omega after it


def parse_fragments(text, length, size):
    """Return, for each position of a query of `length` residues, its fragments of `size`."""
    require_condition(text.isascii() and "\r" not in text, "not plain ASCII with LF")
    require_condition(text.split(maxsplit=1)[:1] == ["position:"] and text[0] != "\n", "another reader is chosen")
    blocks, declared, residues = [], [], []
    for line in text.splitlines():
        if line in ("", " "):
            if residues:
                require_condition(len(residues) == size, "incompatible fragment")
                blocks[-1].append(_build_fragment(residues))
            residues = []
        elif "position" in line:
            require_condition(len(line) >= MIN_LINE, "short line is skipped")
            require_condition(not residues, "fragment is dropped")
            _, position, _, count = line.split()
            require_condition(parse_number(position, int) == len(blocks) + 1, "positions are not 1..N")
            blocks.append([])
            declared.append(parse_number(count, int))
        elif not line.startswith("#"):
            residues.append(_parse_residue(line))
    require_condition(not residues, "fragment is dropped")
    require_condition(len(blocks) == length - size + 1, "positions are not 1..N")
    require_condition(
        all(len(block) <= count for block, count in zip(blocks, declared, strict=True)), "more than declared"
    )
    return blocks


def _parse_residue(line):
    require_condition(len(line) <= MAX_LINE, "read as coordinates")
    require_condition(line[0] + line[5] + line[7] + line[13] + line[15] + line[17] == " " * 6, "columns")
    require_condition(line[14] in LETTERS and line[16] in "HEL", "letters")
    angles = [parse_number(line[start : start + 9].strip()) for start in (18, 27, 36)]
    require_condition(max(map(abs, angles)) <= 360, "angle range")
    return f"{line[1:5]}_{line[6]}", parse_number(line[8:13].lstrip(), int), line[14], line[16], angles


def _build_fragment(residues):
    sources, numbers, letters, states, angles = zip(*residues, strict=True)
    require_condition(len(set(sources)) == 1, "two chains in one fragment")
    return Fragment(sources[0], numbers[0], "".join(letters), "".join(states), np.array(angles))
