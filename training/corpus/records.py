"""The corpus format: gzipped JSON Lines, with one chain per line."""

import gzip
import json
import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from shiftfold.adapters.output.input_registry import open_input
from shiftfold.core.constants.nuclei import NUCLEI
from shiftfold.core.data.errors import InputError
from shiftfold.core.data.options import is_within_limits
from shiftfold.core.data.prediction import COIL, DSSP_STATES, HELIX, STRAND
from shiftfold.core.data.table import AMINO_ACIDS, Floats, Ints, Sample, ShiftTable

Document = Mapping[str, Any]  # a JSON object
Value = TypeVar("Value")

BASELINE_METHODS = ("talosn", "facet", "psipred")
NO_LABEL = -1
_HINT = "correct or remove this record, or build the set again with `shiftfold corpus`"
_STATE_BY_LETTER = {"H": HELIX, "G": HELIX, "I": HELIX, "E": STRAND, "B": STRAND, "?": NO_LABEL}
_DSSP_INDEX_BY_LETTER = {letter: index for index, letter in enumerate(DSSP_STATES)} | {"?": NO_LABEL}


def encode_three_states(letters: str) -> Ints:
    """Encode DSSP `letters` as HELIX (H, G, I), STRAND (E, B), NO_LABEL (?) or COIL (any other)."""
    return np.array([_STATE_BY_LETTER.get(letter, COIL) for letter in letters], dtype=np.intp)


def encode_eight_states(letters: str) -> Ints:
    """Encode DSSP `letters` as indices into DSSP_STATES, with P as loop and ? as NO_LABEL."""
    return np.array(
        [_DSSP_INDEX_BY_LETTER.get(letter, _DSSP_INDEX_BY_LETTER["-"]) for letter in letters], dtype=np.intp
    )


@dataclass(frozen=True, eq=False)
class Record:
    """One chain of the corpus. Arrays have one row per residue, with NaN for missing values. Angles are in degrees."""

    id: str
    sequence: str
    # The shifts, as deposited.
    ppm: Floats  # (residue, nucleus)
    side_chain_ppm: Mapping[str, Floats]
    sample: Sample
    refdb_correction_ppm: Floats | None  # (nucleus,): added to `ppm`, it gives RefDB's re-referenced values
    paramagnetic: bool
    chezod_z: Floats
    # The structure.
    dssp: str  # "?" is unknown
    other_dssp: tuple[str, ...]  # of the chain's conformers or other structures
    agreement: Floats  # the fraction of `other_dssp` with the same state as `dssp`
    angles: Floats  # (residue, 2): phi and psi
    omega: Floats  # of the bond before the residue
    chi1: Floats
    omega_source: str | None  # "X-ray", "NMR" and so on
    chi1_source: str | None
    pdb_id: str | None
    source: str | None  # the collection that a structure came from
    resolution: float | None  # in angstroms
    # Homology.
    family: int | None
    fold: int | None
    related_folds: frozenset[int]  # the training folds that contain a homolog, including `fold`
    cluster30: int | None  # shared by structures that are 30% identical
    pssm: Floats | None  # (residue, 20) log-odds
    # Results of other programs.
    baseline_predictions: Mapping[str, Document]  # stored predictions, for each of BASELINE_METHODS that has them
    psicsi_paper: Document | None  # the chain's row in Table 5 of the PsiCSI paper

    @classmethod
    def from_document(cls, document: Document) -> Record:
        """Parse one line's JSON object. Raises ValueError with the name of the invalid field."""
        fields = _FieldReader(document)
        shifts = fields.get_object("shifts")
        side_chains = fields.get_object("side_chain_shifts")
        fold = fields.get_value("fold", int)
        related_folds = set(fields.get_value("related_folds", list) or ())
        if fold is not None:
            related_folds.add(fold)
        return cls(
            id=str(document.get("id", "")),
            sequence=fields.sequence,
            ppm=shifts.get_columns(NUCLEI),
            side_chain_ppm={atom: side_chains.get_array(atom) for atom in side_chains.document},
            sample=Sample(ph=fields.get_condition("ph"), temperature=fields.get_condition("temperature")),
            refdb_correction_ppm=_parse_nucleus_values(fields.get_value("refdb_correction", dict)),
            paramagnetic=bool(document.get("paramagnetic")),
            chezod_z=fields.get_array("chezod_z"),
            dssp=fields.get_letters("dssp", document.get("dssp")),
            other_dssp=tuple(
                fields.get_letters("other_dssp", letters) for letters in fields.get_value("other_dssp", list) or ()
            ),
            agreement=fields.get_array("agreement"),
            angles=fields.get_columns(("phi", "psi")),
            omega=fields.get_array("omega"),
            chi1=fields.get_array("chi1"),
            omega_source=fields.get_value("omega_source", str),
            chi1_source=fields.get_value("chi1_source", str),
            pdb_id=fields.get_value("pdb_id", str),
            source=fields.get_value("source", str),
            resolution=fields.get_number("resolution"),
            family=fields.get_value("family", int),
            fold=fold,
            related_folds=frozenset(related_folds),
            cluster30=fields.get_value("cluster30", int),
            pssm=fields.get_array("pssm", len(AMINO_ACIDS)) if document.get("pssm") else None,
            baseline_predictions={
                baseline_method: prediction
                for baseline_method in BASELINE_METHODS
                if (prediction := fields.get_value(baseline_method, dict))
            },
            psicsi_paper=fields.get_value("psicsi_paper", dict),
        )

    @cached_property
    def state_labels(self) -> Ints:
        return encode_three_states(self.dssp)

    @cached_property
    def shift_table(self) -> ShiftTable:
        """The shifts as deposited."""
        table = ShiftTable.from_sequence(self.sequence, self.ppm.copy())
        return replace(table, source=self.id, sample=self.sample, side_chain_ppm=self.side_chain_ppm)


class _FieldReader:
    """Reads and validates the fields of a record's JSON object. Any field but `sequence` may be missing or null."""

    def __init__(self, document: Document, sequence: str | None = None) -> None:
        self.document = document
        self.sequence = sequence or self.get_value("sequence", str) or ""
        if not self.sequence:
            raise ValueError("sequence is missing or empty")

    def get_value(self, name: str, expected_type: type[Value]) -> Value | None:
        value = self.document.get(name)
        if value is not None and not isinstance(value, expected_type):
            raise ValueError(f"{name} must be {expected_type.__name__}, got {type(value).__name__}")
        return value

    def get_object(self, name: str) -> _FieldReader:
        return _FieldReader(self.get_value(name, dict) or {}, self.sequence)

    def get_number(self, name: str) -> float | None:
        value = self.document.get(name)
        if value is not None and not isinstance(value, int | float):
            raise ValueError(f"{name} must be a number, got {type(value).__name__}")
        return value

    def get_condition(self, name: str) -> float | None:
        """Return the sample condition `name`, or None if it is out of range or 0, which depositors use for unknown."""
        value = self.get_number(name)
        return value if value and is_within_limits(name, value) else None

    def get_letters(self, name: str, letters: object) -> str:
        if not letters:
            return "?" * len(self.sequence)
        if not isinstance(letters, str) or len(letters) != len(self.sequence):
            raise ValueError(f"{name} must have one letter for each of the {len(self.sequence)} residues")
        return letters

    def get_array(self, name: str, *row_shape: int) -> Floats:
        shape = (len(self.sequence), *row_shape)
        if not self.document.get(name):
            return np.broadcast_to(np.nan, shape)  # allocates no memory
        try:
            values = np.array(self.document[name], dtype=np.float64)
        except ValueError, TypeError:
            raise ValueError(f"{name} must contain only numbers and nulls") from None
        if values.shape != shape:
            raise ValueError(f"{name} must have one item for each of the {len(self.sequence)} residues")
        return values

    def get_columns(self, names: Sequence[str]) -> Floats:
        if not any(self.document.get(name) for name in names):
            return np.broadcast_to(np.nan, (len(self.sequence), len(names)))
        return np.stack([self.get_array(name) for name in names], axis=1)


def _parse_nucleus_values(values: Document | None) -> Floats | None:
    return np.array([values.get(name) or 0 for name in NUCLEI], dtype=np.float64) if values else None


def _get_set_path(directory: Path, name: str) -> Path:
    return directory / f"{name}.jsonl.gz"


def read_documents(directory: Path, name: str, *, optional: bool = False) -> Iterator[tuple[int, Document]]:
    """Yield the line number and JSON object of each non-empty line of `name`.jsonl.gz in `directory`."""
    path = _get_set_path(directory, name)
    if optional and not path.exists():
        return
    try:
        with open_input(path) as file, gzip.open(file) as lines:
            for line_number, line in enumerate(lines, 1):
                if line.strip():
                    yield line_number, _parse_document(line, path, line_number)
    except (OSError, EOFError, zlib.error) as error:
        message = f"cannot be read ({error}); give the corpus directory with --data"
        raise InputError("no_corpus", message, str(path)) from None


def _parse_document(line: bytes, path: Path, line_number: int) -> Document:
    try:
        document = json.loads(line)
    except ValueError:
        document = None
    if not isinstance(document, dict):
        raise InputError("bad_record", f"the line is not a JSON object; {_HINT}", str(path), line_number)
    return document


def load_records(directory: Path, name: str, *, optional: bool = False) -> list[Record]:
    """Return the records of `name`.jsonl.gz in `directory`. If `optional`, a missing file gives an empty list."""
    records = []
    for line_number, document in read_documents(directory, name, optional=optional):
        try:
            records.append(Record.from_document(document))
        except (ValueError, TypeError) as error:
            raise InputError(
                "bad_record", f"{error}; {_HINT}", str(_get_set_path(directory, name)), line_number
            ) from None
    return records
