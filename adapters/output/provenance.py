"""The provenance of a result file, as content digests that do not depend on timestamps."""

import hashlib
import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, is_dataclass
from pathlib import Path

import numpy as np

from shiftfold.adapters.model_files import list_database_files
from shiftfold.adapters.output.atomic_writes import to_bytes
from shiftfold.core import VERSION
from shiftfold.core.data.options import Options
from shiftfold.core.data.table import ShiftTable
from shiftfold.core.inference.model_weights import WEIGHTS_DIRECTORY, ModelWeights

_DIGEST_LENGTH = 16  # hexadecimal digits of SHA-256: enough to distinguish one user's files
_PPM_DECIMALS = 6  # as in result.json
# The fields of `ShiftTable` in the `shifts` digest, which is compared with those that 0.2.0 stored. The list is frozen.
_LEGACY_FIELDS = (
    "sequence", "residue_ids", "ppm", "list_name", "chain", "sample", "notes", "modified", "oxidised", "reduced",
    "protonated", "copies", "corrected", "side_chain_ppm", "cis", "sequence_origin",
)  # fmt: skip


@dataclass(frozen=True)
class Provenance:
    """The command and inputs that produced a file. A digest is empty if it is unknown."""

    command: str
    # The only digest of the tables in 0.2.0. It covers the wording of notes, so it is empty for tables with notes.
    shifts: str = ""
    settings: str = ""  # of the tables' every field, the options, the files that they name, the model and the version
    backbone: str = ""  # of the sequences, residue ids and backbone shifts as read: the identity of the input

    @classmethod
    def from_tables(cls, command: str, tables: Sequence[ShiftTable], settings: object) -> Provenance:
        """Hash `tables`, and `settings`: everything else that the files depend on, including `hash_options`."""
        table_fields = [vars(table) | {"star_content": None} for table in tables]
        contents = dict.fromkeys(table.star_content or "" for table in tables)  # the tables of a file share it
        content_digests = [hash_content(to_bytes(content)) for content in contents]
        settings_digest = _hash_value([table_fields, settings, content_digests])
        return cls(command, _hash_legacy_fields(tables), settings_digest, hash_backbone_shifts(tables))

    def has_other_shifts(self, other: Provenance) -> bool:
        if self.backbone and other.backbone:
            return self.backbone != other.backbone
        return bool(self.shifts and other.shifts) and self.shifts != other.shifts


def hash_backbone_shifts(tables: Sequence[ShiftTable]) -> str:
    """Return the `backbone` digest. Later releases compare theirs with it, so its definition is frozen."""
    return _hash_value(
        [(table.sequence, table.residue_ids, (table.ppm.round(_PPM_DECIMALS) + 0.0).tolist()) for table in tables]
    )


def _hash_legacy_fields(tables: Sequence[ShiftTable]) -> str:
    if any(table.notes for table in tables):
        return ""
    return _hash_value([{name: getattr(table, name) for name in _LEGACY_FIELDS} | {"source": ""} for table in tables])


def hash_content(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:_DIGEST_LENGTH]


def hash_file(path: Path) -> str | None:
    """Return the digest of `path`, or None if it is not a readable regular file."""
    try:
        if not path.is_file():
            return None
        with path.open("rb") as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()[:_DIGEST_LENGTH]
    except OSError:
        return None


def hash_options(options: Options) -> str:
    """Return a digest of everything that a prediction depends on except its table."""
    model = ModelWeights.from_directory(options.model)
    weight_digests = {
        path.name: hash_file(model.get_path(path.name)) for path in WEIGHTS_DIRECTORY.iterdir() if path.suffix != ".md"
    }
    file_digests = {name: hash_file(value) for name, value in vars(options).items() if isinstance(value, Path)}
    # A BLAST database or a language model is too large to hash, so its files' sizes and mtimes are used.
    file_stats = {path: (os.path.getsize(path), os.path.getmtime(path)) for path in list_database_files(options)}
    return _hash_value([VERSION, options, weight_digests, file_digests, file_stats])


def _hash_value(value: object) -> str:
    return hash_content(json.dumps(value, default=_to_json_value, sort_keys=True).encode())


def _to_json_value(value: object) -> object:
    """Convert `value` to a JSON-serialisable form that is identical in every process."""
    if is_dataclass(value):
        return vars(value)
    if isinstance(value, np.ndarray):
        return hash_content(value.tobytes())
    if isinstance(value, set | frozenset):
        return sorted(value)
    if isinstance(value, Mapping):
        return dict(value)
    return str(value)
