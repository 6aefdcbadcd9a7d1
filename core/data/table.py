"""`ShiftTable`: the backbone shifts of one chain, which every reader returns and every method takes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import PurePath

import numpy as np
from numpy.typing import NDArray

from shiftfold.core.constants.nuclei import NUCLEI

Floats = NDArray[np.float64]
Bools = NDArray[np.bool_]
Ints = NDArray[np.intp]

NEF_LIST_PREFIX = "nef_chemical_shift_list_"  # the category that starts the `list_name` of every NEF shift list
AMINO_ACIDS = "ARNDCQEGHILKMFPSTWYV"
RESIDUE_NAMES = {
    "A": "ALA", "R": "ARG", "N": "ASN", "D": "ASP", "C": "CYS", "Q": "GLN", "E": "GLU", "G": "GLY", "H": "HIS",
    "I": "ILE", "L": "LEU", "K": "LYS", "M": "MET", "F": "PHE", "P": "PRO", "S": "SER", "T": "THR", "W": "TRP",
    "Y": "TYR", "V": "VAL",
}  # fmt: skip
UNKNOWN_TYPE = len(AMINO_ACIDS)
MAX_RESIDUES = 50_000
# The PDB's component name of each phosphorylated amino acid -> the letter of its parent.
PHOSPHORYLATED_PARENTS = {"SEP": "S", "TPO": "T", "PTR": "Y"}
# The PDB's component name of each D-amino acid -> the letter of its L enantiomer.
D_AMINO_ACIDS = {
    "DAL": "A", "DAR": "R", "DSG": "N", "DAS": "D", "DCY": "C", "DGN": "Q", "DGL": "E", "DHI": "H", "DIL": "I",
    "DLE": "L", "DLY": "K", "MED": "M", "DPN": "F", "DPR": "P", "DSN": "S", "DTH": "T", "DTR": "W", "DTY": "Y",
    "DVA": "V",
}  # fmt: skip

_TYPE_OF_BYTE = np.full(256, UNKNOWN_TYPE, dtype=np.intp)
_TYPE_OF_BYTE[list(AMINO_ACIDS.encode())] = np.arange(UNKNOWN_TYPE)


def encode_residue_types(sequence: str) -> Ints:
    """Return each residue's index in `AMINO_ACIDS`, or `UNKNOWN_TYPE`."""
    return _TYPE_OF_BYTE[np.frombuffer(sequence.encode("ascii", "replace"), dtype=np.uint8)]


# Codes of the notes that do not indicate a change to the result. Any other note is displayed as one that does.
ROUTINE_NOTES = frozenset({
    "already_corrected", "assumed_conditions", "companion", "duplicate", "inferred_columns", "solvent",
    "neighbour_redundant", "neighbour_used",
    "nucleotide", "numbering", "phosphorylated", "placeholder", "sequence_knowledge", "side_chain", "talos_output",
    "unused_columns",
})  # fmt: skip

ASSIGNMENT_MISMATCH = "assignment_mismatch"  # the code of the note that the shifts do not belong to the sequence


@dataclass(frozen=True)
class Note:
    """A report of something that was dropped, changed or assumed. `code` is a stable identifier."""

    code: str
    message: str
    residue_id: str | None = None

    @property
    def routine(self) -> bool:
        return self.code in ROUTINE_NOTES

    def __str__(self) -> str:
        return f"residue {self.residue_id}: {self.message}" if self.residue_id else self.message


@dataclass(frozen=True)
class Sample:
    """The sample's conditions. None means unknown."""

    deuteration: float | None = None  # of the protein, not the solvent; 0 to 1
    ph: float | None = None
    temperature: float | None = None  # kelvin
    disulfides: tuple[tuple[str, str], ...] = ()  # pairs of residue ids


@dataclass(frozen=True, eq=False)
class ShiftTable:
    """Backbone shifts of one chain in one shift list. Positions count from 0; residue ids are the user's labels."""

    sequence: str  # capitals; X is a non-standard residue (see `modified`) or one of unknown type
    residue_ids: tuple[str, ...]  # as the file had them: "-1", "27", "27A"
    ppm: Floats  # (residue, nucleus) in the order of NUCLEI; NaN where unassigned; glycine's HA is the pair's mean
    source: str = ""
    list_name: str = "default"
    chain: str = "A"
    sample: Sample = Sample()
    notes: tuple[Note, ...] = ()
    modified: Mapping[int, str] = field(default_factory=dict)  # position -> its component name, as "SEP"
    oxidised: frozenset[int] = frozenset()  # positions of cysteines known to be in a disulfide
    reduced: frozenset[int] = frozenset()  # positions of cysteines declared free
    protonated: frozenset[int] = frozenset()  # positions of histidines declared protonated
    copies: int = 1  # the number of copies of this chain in the file's assembly
    corrected: bool = False  # shiftfold has already corrected these shifts, so preprocessing skips them
    side_chain_ppm: Mapping[str, Floats] = field(default_factory=dict)  # atoms beyond CB by BMRB name -> (residue,)
    cis: frozenset[int] = frozenset()  # positions of residues whose peptide bond to the one before is declared cis
    # completes "the sequence is from ..."; the name of a separate sequence file, if any
    sequence_origin: str = "the input"
    # The deuteration levels that the file's samples leave possible, ascending, where `sample.deuteration` is None.
    deuteration_candidates: tuple[float, ...] = ()
    # The NEF or NMR-STAR file that the table was read from, possibly gzipped: it may hold restraints and peaks too.
    star_content: bytes | str | None = None
    # (residue,) of the backbone H/N peak, signed and in the file's units; None if the file has no such column.
    peak_height: Floats | None = None
    peak_volume: Floats | None = None
    peak_height_error: Floats | None = None
    doubtful: frozenset[int] = frozenset()  # indices of residues whose H/N peak is in the file but was not usable

    def __post_init__(self) -> None:
        residue_count = len(self.sequence)
        if (
            not residue_count
            or len(self.residue_ids) != residue_count
            or self.ppm.shape != (residue_count, len(NUCLEI))
        ):
            raise ValueError(
                f"{residue_count} residues, {len(self.residue_ids)} ids and shifts of shape {self.ppm.shape}"
            )

    def __len__(self) -> int:
        return len(self.sequence)

    def __repr__(self) -> str:
        return f"<ShiftTable of {self.short_description}>"

    @property
    def short_description(self) -> str:
        """The source, list, chain and residue range, which identify the table."""
        ids = self.residue_ids
        assigned_text = f"{self.is_assigned.sum()} with shifts"
        location = [PurePath(self.source).name] if self.source else []
        location += [f"list {self.list_name}", f"chain {self.chain}"]
        return f"{', '.join(location)}: {len(self)} residues ({ids[0]} to {ids[-1]}), {assigned_text}"

    @property
    def is_assigned(self) -> Bools:
        """The mask of residues that have a backbone shift."""
        return np.asarray(np.isfinite(self.ppm).any(axis=1))

    @property
    def is_d_residue(self) -> Bools:
        """The D-amino acids. Each is X in `sequence`, with its component name in `modified`."""
        is_d_residue = np.zeros(len(self), bool)
        is_d_residue[[index for index, name in self.modified.items() if name in D_AMINO_ACIDS]] = True
        return is_d_residue

    def select_residues(self, positions: Sequence[int] | Ints) -> ShiftTable:
        """Return a table of the residues at `positions`, in that order, with all per-residue fields remapped."""
        indices = np.asarray(positions, dtype=np.intp)
        old_indices: list[int] = indices.tolist()
        residue_ids = tuple(self.residue_ids[old_index] for old_index in old_indices)
        kept_ids = set(residue_ids)

        def remap_positions(old_positions: frozenset[int]) -> frozenset[int]:
            return frozenset(new_index for new_index, old_index in enumerate(old_indices) if old_index in old_positions)

        return replace(
            self,
            sequence="".join(self.sequence[old_index] for old_index in old_indices),
            residue_ids=residue_ids,
            ppm=self.ppm[indices],
            side_chain_ppm={atom: ppm[indices] for atom, ppm in self.side_chain_ppm.items()},
            sample=replace(self.sample, disulfides=tuple(filter(kept_ids.issuperset, self.sample.disulfides))),
            modified={
                new_index: self.modified[old_index]
                for new_index, old_index in enumerate(old_indices)
                if old_index in self.modified
            },
            oxidised=remap_positions(self.oxidised),
            reduced=remap_positions(self.reduced),
            protonated=remap_positions(self.protonated),
            cis=remap_positions(self.cis),
            peak_height=None if self.peak_height is None else self.peak_height[indices],
            peak_volume=None if self.peak_volume is None else self.peak_volume[indices],
            peak_height_error=None if self.peak_height_error is None else self.peak_height_error[indices],
            doubtful=remap_positions(self.doubtful),
        )

    @classmethod
    def from_sequence(cls, sequence: str, ppm: Floats | None = None, first_residue: int = 1) -> ShiftTable:
        """Return a table numbered consecutively from `first_residue`. If `ppm` is None, all shifts are NaN."""
        ids = tuple(map(str, range(first_residue, first_residue + len(sequence))))
        return cls(sequence, ids, np.full((len(sequence), len(NUCLEI)), np.nan) if ppm is None else ppm)


def compute_window_sum(values: NDArray[np.generic], half_window: int) -> Floats:
    """Return the sums of `values` along axis 0 over the windows i - `half_window` to i + `half_window`."""
    float_values = np.asarray(values, dtype=np.float64)
    sums = float_values.copy()
    for step in range(1, half_window + 1):
        sums[step:] += float_values[:-step]
        sums[:-step] += float_values[step:]
    return sums


def compute_window_mean(values: Floats, radius: int = 1) -> Floats:
    """Return the mean of the finite values from residue i - radius to i + radius; NaN where there is none."""
    is_finite = np.isfinite(values)
    counts = compute_window_sum(is_finite, radius)
    return np.asarray(compute_window_sum(np.where(is_finite, values, 0), radius) / np.where(counts > 0, counts, np.nan))


def has_nearby_shifts(ppm: Floats) -> Bools:
    """Return the mask of residues with a shift at i - 1, i or i + 1."""
    return compute_window_sum(np.isfinite(ppm).sum(axis=1), 1) > 0


def find_runs(mask: Bools) -> list[tuple[int, int]]:
    """Return the (start, stop) indices of each run of True in `mask`, stop excluded."""
    padded = np.zeros(len(mask) + 2, bool)
    padded[1:-1] = mask
    edges = (padded[1:] != padded[:-1]).nonzero()[0].tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))
