"""Rosetta's fragment files. They are read by column, and each residue's omega is the bond after it."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shiftfold.adapters.writers.identifiers import sanitise_label
from shiftfold.core.data.errors import InputError
from shiftfold.core.data.table import AMINO_ACIDS, Floats, Ints
from shiftfold.core.fragments.library import CODE_STATES, CODE_TYPES, STEP_DEGREES, FragmentLibrary

# Nothing may follow omega: Rosetta reads the rest of a longer line as coordinates.
_LINE_DTYPE = np.dtype([("source", "S8"), ("number", "S5"), ("letters", "S4"), ("angles", "S9", 3), ("end", "S1")])
_ANGLE_COLUMNS = (slice(18, 27), slice(27, 36), slice(36, 45))
_MIN_NUMBER, _MAX_NUMBER = -9999, 99_999  # that fit their columns

_ANGLE_TEXTS = np.array([f"{degrees:9.3f}" for degrees in STEP_DEGREES.tolist()], dtype="S")
_TYPE_LETTERS, _STATE_LETTERS = AMINO_ACIDS + "X", "HELL"
_CODE_TEXTS = np.array(
    [f" {_TYPE_LETTERS[type_]} {_STATE_LETTERS[state]}" for type_, state in zip(CODE_TYPES, CODE_STATES, strict=True)],
    dtype="S",
)


def get_file_name(count: int, size: int) -> str:
    return f"query.{count}.{size}mers"


def render_fragments(library: FragmentLibrary, starts: Sequence[Ints], size: int) -> str:
    """`starts` holds, for each position, where its fragments start in the library."""
    chains = [library.get_chain_indices(position_starts) for position_starts in starts]
    used_chains = np.flatnonzero(np.bincount(np.concatenate(chains)))
    source_texts = np.zeros(len(library.names), dtype=_LINE_DTYPE["source"])
    source_texts[used_chains] = [_format_source_name(name) for name in library.names[used_chains].tolist()]
    min_number = max(int(library.first_numbers.min()), _MIN_NUMBER)
    max_number = min(int((library.first_numbers + library.lengths).max()), _MAX_NUMBER)
    number_texts = np.array([f"{number:5d}" for number in range(min_number, max_number + 1)], dtype="S")

    text = ""  # grown in place, since joining its pieces would need twice the memory
    for position, (position_starts, position_chains) in enumerate(zip(starts, chains, strict=True), 1):
        residues = position_starts[:, None] + np.arange(size)
        numbers = residues + (library.first_numbers[position_chains] - library.chain_starts[position_chains])[:, None]
        fragments: NDArray[Any] = np.empty(len(residues), dtype=[("lines", _LINE_DTYPE, (size,)), ("empty_line", "S1")])
        lines = fragments["lines"]
        lines["source"] = source_texts[position_chains, None]
        lines["number"] = number_texts.take(numbers - min_number, mode="clip")
        lines["letters"] = _CODE_TEXTS.take(library.kinds.take(residues))
        lines["angles"] = _ANGLE_TEXTS.take(library.steps.T[residues])
        lines["end"] = fragments["empty_line"] = b"\n"
        text += f"position: {position:12d} neighbors: {len(residues):12d}\n\n"
        text += fragments.tobytes().decode("ascii")
    return text


def _format_source_name(name: str) -> str:
    """Return the source columns: four characters of the entry's name and one of the chain's."""
    entry, _, chain = name.rpartition("_")
    return f" {sanitise_label(entry).lower():_<4.4} {sanitise_label(chain):.1} "


def parse_fragments(text: str, source: str) -> dict[int, Floats]:
    """Return (fragment, residue, 3) phi, psi and omega, by the 0-based position at which the fragments start."""
    angles_by_position = {}
    try:
        for block in text.split("position:")[1:]:
            heading, *fragments = re.split(r"\n{2,}", block.strip())
            angles = [
                [[float(line[columns]) for columns in _ANGLE_COLUMNS] for line in fragment.splitlines()]
                for fragment in fragments
            ]
            angles_by_position[int(heading.split()[0]) - 1] = np.array(angles)
    except ValueError:
        raise InputError("bad_fragments", "is not a fragment file as Rosetta writes them", source) from None
    return angles_by_position
