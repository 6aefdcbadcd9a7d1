"""The fragment library: the concatenated backbones of many chains, in four bytes per residue."""

import io
import math
from collections.abc import Iterable
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shiftfold.core.analysis.ramachandran import get_cell_indices
from shiftfold.core.data.errors import InputError
from shiftfold.core.data.prediction import STATES
from shiftfold.core.data.table import UNKNOWN_TYPE, Floats, Ints, encode_residue_types
from shiftfold.core.geometry.backbone import CIS_LIMIT
from shiftfold.core.inference.model_weights import WEIGHTS_DIRECTORY, read_arrays

Bytes = NDArray[np.uint8]

FILE_NAME = "fragments.npz"
PHI, PSI, OMEGA = range(3)
STEPS_PER_TURN = 256  # quantisation levels of an angle
STEP_DEGREES = (np.arange(STEPS_PER_TURN) * 360 / STEPS_PER_TURN - 180).astype(np.float32)

# A residue code combines the type, the state and whether the following bond is cis. The CODE_ arrays decode it.
UNUSABLE_STATE = len(STATES)  # the state of a residue that lacks an angle, and so is in no fragment
_RESIDUE_CODE_SHAPE = (UNKNOWN_TYPE + 1, UNUSABLE_STATE + 1, 2)
CODE_TYPES, CODE_STATES, CODE_CIS = np.indices(_RESIDUE_CODE_SHAPE).reshape(3, -1)

_VERSION = 1
_HINT = t"give {'library':option} the directory that `shiftfold library` wrote"


class SourceChain(NamedTuple):
    """A chain for a library, numbered consecutively."""

    name: str  # ENTRY_CHAIN, as 1UBQ_A
    first_number: int
    sequence: str
    states: Ints  # HELIX, STRAND or COIL
    angles: Floats  # (residue, 3): phi, psi and the omega before the residue, in degrees; NaN for unknown


@dataclass(frozen=True, eq=False)
class FragmentLibrary:
    """The search samples earlier chains with higher probability.

    Each chain's first and last residues have UNUSABLE_STATE, so no fragment spans two chains.
    """

    steps: Bytes  # (3, residue): PHI, PSI and the OMEGA after the residue, as indices into STEP_DEGREES
    kinds: Bytes  # (residue,): residue codes
    names: NDArray[np.str_]  # (chain,)
    first_numbers: NDArray[np.int32]  # (chain,)
    lengths: NDArray[np.int32]  # (chain,)

    @classmethod
    def from_chains(cls, sources: Iterable[SourceChain]) -> FragmentLibrary:
        chains = [(source.name, source.first_number, *_encode_chain(source)) for source in sources]
        names, first_numbers, steps, residue_codes = zip(*chains, strict=True)
        return cls(
            steps=np.concatenate(steps, axis=1),
            kinds=np.concatenate(residue_codes),
            names=np.array(names),
            first_numbers=np.array(first_numbers, dtype=np.int32),
            lengths=np.array([len(chain) for chain in residue_codes], dtype=np.int32),
        )

    @classmethod
    def from_directory(cls, directory: Path | None = None) -> FragmentLibrary:
        """Load the library in `directory`, or the bundled one if that is None."""
        path = (directory or WEIGHTS_DIRECTORY) / FILE_NAME
        if not path.exists():
            raise InputError("no_library", t"holds no fragment library; {_HINT}", str(path.parent))
        arrays = read_arrays(path)
        names = [field.name for field in fields(cls)]
        if arrays is None or not arrays.keys() >= {"version", *names}:
            raise InputError("no_library", t"is damaged; {_HINT}", str(path))
        if arrays["version"] != _VERSION:
            raise InputError("no_library", "is from another version; run `shiftfold library` again", str(path))
        return cls(*(arrays[name] for name in names))

    def to_bytes(self) -> bytes:
        """Return the content of FILE_NAME. It is uncompressed, because decompression takes longer than a search."""
        stream = io.BytesIO()
        np.savez(stream, version=_VERSION, **{field.name: getattr(self, field.name) for field in fields(self)})
        return stream.getvalue()

    def __len__(self) -> int:
        return len(self.kinds)

    @cached_property
    def chain_starts(self) -> Ints:
        """(chain,): the index of each chain's first residue."""
        return np.cumsum(self.lengths, dtype=np.intp) - self.lengths

    @cached_property
    def residue_types(self) -> Bytes:
        """(residue,): indices into AMINO_ACIDS, or UNKNOWN_TYPE."""
        codes_per_type = math.prod(_RESIDUE_CODE_SHAPE[1:])
        return np.asarray(self.kinds // np.uint8(codes_per_type))

    @cached_property
    def cell_indices(self) -> NDArray[np.uint16]:
        """(residue,): indices into the Ramachandran grid."""
        pairs = np.stack(np.meshgrid(STEP_DEGREES, STEP_DEGREES, indexing="ij"), axis=-1)
        cells_by_pair = get_cell_indices(pairs.astype(np.float64)).astype(np.uint16).ravel()
        return np.asarray(cells_by_pair[self.steps[PHI] * np.uint16(STEPS_PER_TURN) + self.steps[PSI]])

    def get_chain_indices(self, residues: Ints) -> Ints:
        return np.asarray(np.searchsorted(self.chain_starts, residues, side="right") - 1)

    def get_angles(self, residues: Ints) -> Floats:
        """Return PHI, PSI and the following OMEGA of `residues` in degrees, as (..., 3)."""
        return np.stack([STEP_DEGREES.take(steps.take(residues)) for steps in self.steps], axis=-1)

    def select_chains(self, chains: Ints) -> FragmentLibrary:
        """Return a library of `chains`, in that order. `chains` must not be empty."""
        consecutive = np.split(chains, np.flatnonzero(np.diff(chains) != 1) + 1)
        spans = [
            slice(self.chain_starts[run[0]], self.chain_starts[run[-1]] + self.lengths[run[-1]]) for run in consecutive
        ]
        return FragmentLibrary(
            steps=np.concatenate([self.steps[:, span] for span in spans], axis=1),
            kinds=np.concatenate([self.kinds[span] for span in spans]),
            names=self.names[chains],
            first_numbers=self.first_numbers[chains],
            lengths=self.lengths[chains],
        )


def _encode_chain(source: SourceChain) -> tuple[Bytes, Bytes]:
    """Return the quantised angles and the residue codes of `source`."""
    phi, psi, omega_before = source.angles.T
    omega_after = np.append(omega_before[1:], np.nan)
    angles = np.stack([phi, psi, omega_after])
    is_usable = np.isfinite(angles).all(axis=0)
    is_usable[0] = False
    steps = (np.rint((np.nan_to_num(angles) + 180) * STEPS_PER_TURN / 360) % STEPS_PER_TURN).astype(np.uint8)

    is_cis = np.abs(STEP_DEGREES[steps[OMEGA]]) <= CIS_LIMIT
    types = encode_residue_types(source.sequence)
    states = np.where(is_usable & (types != UNKNOWN_TYPE), source.states, UNUSABLE_STATE)
    residue_codes = np.ravel_multi_index((types, states, is_cis.astype(np.intp)), _RESIDUE_CODE_SHAPE)
    return steps, np.asarray(residue_codes, dtype=np.uint8)
