"""The manifest of the files that shiftfold wrote to an output directory: `.shiftfold.json`."""

import json
from dataclasses import asdict, dataclass, field, replace
from functools import cache
from pathlib import Path, PurePosixPath

from pydantic import TypeAdapter

from shiftfold.adapters.output.provenance import Provenance

MANIFEST_FILE_NAME = ".shiftfold.json"
_SCHEMA = "shiftfold.folder/1"


@dataclass(frozen=True)
class ManifestEntry:
    digest: str  # of the file as it was written; if it differs now, the user has edited the file
    origin: Provenance


@dataclass(frozen=True)
class BatchInput:
    """The input whose results one subdirectory of a batch holds."""

    source: str  # as the user specified it
    path: str  # absolute, with links resolved
    rows: list[list[str]]  # its rows of summary.tsv


@dataclass(frozen=True)
class Manifest:
    files: dict[str, ManifestEntry] = field(default_factory=dict)  # by path relative to the directory
    batch_input: BatchInput | None = None

    def to_json(self) -> str:
        return json.dumps({"schema": _SCHEMA, **asdict(self)}, indent=1) + "\n"

    def list_files(self, command: str) -> list[str]:
        return [name for name, entry in self.files.items() if entry.origin.command == command]


def read_manifest(directory: Path) -> Manifest | None:
    """Return the manifest of `directory`, or None if it is missing or invalid."""
    try:
        manifest = _build_adapter().validate_python(json.loads((directory / MANIFEST_FILE_NAME).read_bytes()))
    except OSError, ValueError:
        return None
    return replace(manifest, files={name: entry for name, entry in manifest.files.items() if _is_contained_path(name)})


@cache
def _build_adapter() -> TypeAdapter[Manifest]:
    return TypeAdapter(Manifest)


def _is_contained_path(name: str) -> bool:
    path = PurePosixPath(name)
    return not path.is_absolute() and ".." not in path.parts
