"""Size limits of an input. Each is checked as early in reading as possible."""

from dataclasses import dataclass

from shiftfold.core.data.errors import InputError
from shiftfold.core.data.table import MAX_RESIDUES

MAX_BYTES = 100_000_000
MAX_LINES = 2_000_000
MAX_CELLS = 10_000_000


@dataclass(frozen=True)
class Limits:
    """The maximum chain and residue counts of one input, over all its lists. A service may set lower ones."""

    chains: int = 1_000_000
    residues: int = 1_000_000
    hint: str = "split the file"

    def check_counts(self, *, residues: int, chains: int = 1) -> None:
        if residues > self.residues:
            raise InputError("too_large", f"its chains hold over {self.residues:,} residues in all; {self.hint}")
        if chains > self.chains:
            raise InputError("too_large", f"it holds over {self.chains:,} chains; {self.hint}")


FILE_LIMITS = Limits()


def check_size(byte_count: int) -> None:
    if byte_count > MAX_BYTES:
        message = f"it is larger than {MAX_BYTES // 10**6} MB, unpacked; export the shift list on its own"
        raise InputError("too_large", message)


def check_lines(line_count: int) -> None:
    if line_count > MAX_LINES:
        raise InputError("too_large", f"it has over {MAX_LINES:,} lines; export the shift list on its own")


def check_cells(cell_count: int) -> None:
    if cell_count > MAX_CELLS:
        raise InputError("too_large", f"its tables span over {MAX_CELLS:,} cells; save the shift table on its own")


def check_length(residue_count: int) -> None:
    if residue_count > MAX_RESIDUES:
        raise InputError(
            "too_large",
            f"a chain spans {residue_count:,} residues or more, gaps included, and the limit is {MAX_RESIDUES:,}; "
            "look for a mistyped residue number, or split the chain",
        )
