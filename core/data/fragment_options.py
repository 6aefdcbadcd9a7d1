"""`FragmentOptions`: the options of fragment picking."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

from pydantic import WithJsonSchema

from shiftfold.core.data.declarations import declare_option, options_class
from shiftfold.core.data.errors import InputError

DEFAULT_FRAGMENT_COUNT, MAX_FRAGMENT_COUNT = 200, 1000
DEFAULT_SIZES = (3, 9)
MIN_SIZE, MAX_SIZE = 3, 20  # residues
ROSETTA_GROUP = "Rosetta kit"

_Sizes = Annotated[str, WithJsonSchema({"type": ["string", "array"], "items": {"type": "integer"}})]


def _format_sizes(sizes: Iterable[float | str]) -> str:
    return ",".join(f"{float(size):g}" for size in sizes)


def _parse_sizes(text: str) -> tuple[int, ...]:
    is_well_formed = re.fullmatch(r"[\s,;]*(\d{1,3}([\s,;]+|$))+", text)
    sizes = sorted({int(size) for size in re.findall(r"\d+", text)}) if is_well_formed else []
    if not sizes or sizes[0] < MIN_SIZE or sizes[-1] > MAX_SIZE:
        raise InputError("bad_option", f"expected lengths from {MIN_SIZE} to {MAX_SIZE}, as 3,9, got {text[:40]!r}")
    return tuple(sizes)


@options_class
class FragmentOptions:
    """How to pick fragments."""

    fragments: int = declare_option(
        DEFAULT_FRAGMENT_COUNT,
        "Fragments of each size for each position; 0 picks none.",
        ROSETTA_GROUP,
        limits=(0, MAX_FRAGMENT_COUNT),
    )
    sizes: _Sizes = declare_option(
        _format_sizes(DEFAULT_SIZES),
        "The fragments' lengths, with commas between them.",
        ROSETTA_GROUP,
        label="Lengths",
        parser=_parse_sizes,
        formatter=_format_sizes,
    )
    exclude_relatives: bool = declare_option(False, "Take no fragment from a homolog of the protein.", ROSETTA_GROUP)
    library: Path | None = declare_option(None, "Pick from what `shiftfold library` wrote here.", ROSETTA_GROUP)

    @property
    def fragment_lengths(self) -> tuple[int, ...]:
        """`sizes` as numbers, ascending."""
        return _parse_sizes(self.sizes)
