"""The pair network's training data: chains concatenated into flat arrays, and a table of crops."""

import io
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path
from zipfile import BadZipFile

import numpy as np
from numpy.typing import NDArray

from shiftfold.core.data.errors import InputError

COORDINATE_UNIT_ANGSTROM = 0.05
SEQUENCE_VARIANT_COUNT = 4  # the native sequence, then samples from its profile


class ChainCategory(IntEnum):
    """The chains are stored in this order, so those with measured shifts come first."""

    VALIDATION = 0  # measured shifts and coordinates; never fitted
    MEASURED = 1  # measured shifts and coordinates
    SHIFTS_ONLY = 2  # measured shifts with DSSP states or torsions, for the shift simulator
    STRUCTURE = 3  # coordinates, for which shifts are simulated
    RANDOM_COIL = 4  # generated coordinates, for disordered tails and chains


@dataclass(frozen=True, eq=False)
class PackedDataset:
    # By residue.
    types: NDArray[np.uint8]  # (residue, variant); cystine is OXIDISED_CYSTEINE
    dssp: NDArray[np.int8]  # an index into DSSP_STATES, or NO_LABEL
    backbone: NDArray[np.int16]  # (residue, 3, xyz): N, CA and C, in COORDINATE_UNIT_ANGSTROM
    has_coordinates: NDArray[np.bool_]
    # By residue of the chains with measured shifts. NaN is absent.
    secondary_shifts_ppm: NDArray[np.float16]  # (residue, nucleus)
    torsions_degrees: NDArray[np.float16]  # (residue, 2): the corpus's phi and psi
    # By chain.
    chain_lengths: NDArray[np.int32]
    chain_categories: NDArray[np.int8]
    chain_weights: NDArray[np.float32]  # lower for members of large families
    # By crop.
    crop_chains: NDArray[np.int32]
    crop_starts: NDArray[np.int16]  # within the chain
    crop_lengths: NDArray[np.int16]
    crop_completeness: NDArray[np.float16]  # the fraction of the residues' contacts that lie within the crop
    crop_weights: NDArray[np.float16]  # within the chain

    def to_bytes(self) -> bytes:
        archive = io.BytesIO()
        np.savez_compressed(archive, allow_pickle=False, **vars(self))
        return archive.getvalue()


def load_dataset(path: Path) -> PackedDataset:
    try:
        with np.load(path, allow_pickle=False) as archive:
            return PackedDataset(**archive)
    except (OSError, ValueError, TypeError, EOFError, BadZipFile) as error:
        message = f"is not packed training data ({error}); delete it to pack the data again"
        raise InputError("no_corpus", message, str(path)) from None
