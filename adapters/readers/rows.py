"""The intermediate representation of every format: rows of unparsed fields. `chains.assemble_tables` converts them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from shiftfold.core.data.table import Note

SPIN_SYSTEM_CHAINS = ("@", "#")  # the prefixes of CcpNmr's chains of unassigned spin systems
TENTATIVE_VALUE = "?"  # replaces a cell that holds a remark or a tentative shift


class Intensity(NamedTuple):
    """A peak's unparsed intensity. A field is empty if the file does not have it."""

    height: str = ""
    volume: str = ""
    height_error: str = ""
    signal_to_noise: str = ""


class Row(NamedTuple):
    """One shift. A field is empty if the file does not have it."""

    chain: str
    label: str  # "28", "24B", or "28-1" for the residue before 28
    name: str  # the residue's type, in any nomenclature
    atom: str  # in any nomenclature; "CA-1" is the preceding residue's CA
    value: str
    line: int | None = None
    author: str = ""  # the author's number, where `label` is an index
    intensity: Intensity | None = None  # on the H row of a two-dimensional H/N peak


class Residue(NamedTuple):
    """One residue of a sequence. Rows refer to it by `label`."""

    label: str
    name: str
    author: str = ""
    bond: str = ""  # shared by the two cysteines of a disulfide
    cis: bool = False  # the peptide bond to the residue before


@dataclass(frozen=True)
class Molecule:
    """A declared sequence."""

    residues: Sequence[Residue]
    title: str = ""
    numbered: bool = True  # False where the labels only count from 1, as in FASTA
    contiguous: bool = False  # True where neighbours are bonded even if their numbers jump
    copies: int = 1
    origin: str = "the input"  # completes "the sequence is from ..."


@dataclass(frozen=True)
class ShiftList:
    """One list of shifts, with the file's metadata for it."""

    rows: Sequence[Row]
    name: str = "default"
    molecules: Mapping[str, Molecule] = field(default_factory=dict)  # by chain; other chains use any that matches
    ph: float | None = None
    temperature: float | None = None  # kelvin
    labelling: Mapping[str, Sequence[str]] = field(default_factory=dict)  # by chain: its isotopes in each sample
    notes: tuple[Note, ...] = ()
    calculated: bool = False  # the file names a shift predictor
    native_fields: frozenset[str] = frozenset()  # keys of shiftfold's comment that the format has fields for
    from_peaks: bool = False  # if True, an atom may occur in many rows
    has_ambiguous_numbers: bool = False  # the labels may count peaks or spin systems, and not residues
    tentative_labels: frozenset[tuple[str, str]] = frozenset()  # (chain, label) in ambiguous or tentative peaks
