"""Reader of ProMod3's structure database (Studer et al. 2021), as Debian's promod3-data installs it.

The file is a little-endian dump: a header, an index of chains, and one array after another with an item per residue.
"""

import struct
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shiftfold.core.data.errors import InputError
from shiftfold.core.data.table import AMINO_ACIDS, Floats

_SIGNATURE = struct.pack("<II", 1234, 2)  # magic number and format version
_HEADER_SIZE = 77  # bytes
_CHAIN_FORMAT = struct.Struct("<IHH3f")  # first residue index, residue count, first residue number, translation
_RESIDUE_ARRAY_TYPES = {
    "sequence": "S1",
    "coordinates": "(4,3)<u2",  # N, CA, C and O
    "torsions": "(2,)<i2",
    "accessibility": "<u2",
    "depth": "<u2",
    "dssp": "S1",
    "profile": "(20,)<i2",  # amino-acid frequencies among the chain's homologs
}
_COORDINATE_UNIT_ANGSTROM = 0.01
_PROFILE_COLUMNS = [sorted(AMINO_ACIDS).index(letter) for letter in AMINO_ACIDS]


@dataclass(frozen=True, eq=False)
class DatabaseChain:
    """A chain without breaks."""

    sequence: str
    dssp: str
    backbone: Floats  # (residue, 3, xyz): N, CA and C in angstroms
    profile: NDArray[np.int16]  # (residue, 20): unnormalized frequencies in the order of AMINO_ACIDS


class _Cursor:
    def __init__(self, content: NDArray[np.uint8]) -> None:
        self.content, self.offset = content, _HEADER_SIZE

    def read_array(self, item_type: str, item_count: int) -> NDArray[Any]:
        array = np.frombuffer(self.content, np.dtype(item_type), item_count, self.offset)
        self.offset += array.nbytes
        return array

    def read_count(self, item_type: str) -> int:
        return int(self.read_array(item_type, 1)[0])

    def read_string(self) -> str:
        return self.read_array("u1", self.read_count("<u4")).tobytes().decode("ascii")


def read_structure_database(path: Path) -> dict[str, DatabaseChain]:
    """Return the chains by identifier, such as 12AS_A."""
    try:
        content = np.memmap(path, np.uint8, "r")
        if content[: len(_SIGNATURE)].tobytes() != _SIGNATURE:
            raise ValueError("the file signature is not that of format version 2")
        return _parse_chains(_Cursor(content))
    except (OSError, ValueError) as error:
        hint = "give loop_data/structure_db.dat of Debian's promod3-data with --structure-database"
        raise InputError("no_corpus", f"cannot be read ({error}); {hint}", str(path)) from None


def _parse_chains(cursor: _Cursor) -> dict[str, DatabaseChain]:
    residue_ranges = {}
    for _ in range(cursor.read_count("<u8")):
        identifier = f"{cursor.read_string()}_{cursor.read_string()}"
        start, residue_count, *_ = _CHAIN_FORMAT.unpack(cursor.read_array("u1", _CHAIN_FORMAT.size).tobytes())
        residue_ranges[identifier] = slice(start, start + residue_count)
    arrays = {
        name: cursor.read_array(item_type, cursor.read_count("<u8")) for name, item_type in _RESIDUE_ARRAY_TYPES.items()
    }
    return {
        identifier: DatabaseChain(
            sequence=arrays["sequence"][rows].tobytes().decode("ascii"),
            dssp=arrays["dssp"][rows].tobytes().decode("ascii").replace("C", "-"),
            backbone=arrays["coordinates"][rows, :3] * _COORDINATE_UNIT_ANGSTROM,
            profile=arrays["profile"][rows][:, _PROFILE_COLUMNS],
        )
        for identifier, rows in residue_ranges.items()
    }
