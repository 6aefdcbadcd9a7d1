"""Migrating the output directories of earlier releases.

0.1.0 wrote no manifest. Its files are recognised by their names, beside a `result.json`, the Rosetta inputs' README or
a batch's `settings.json`. Their provenance is unknown, so they never count as up to date.

0.2.0 wrote no `backbone` digest. It is computed from the shifts in `result.json`.
"""

import csv
import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from shiftfold.adapters.output.manifest import MANIFEST_FILE_NAME, BatchInput, Manifest, ManifestEntry
from shiftfold.adapters.output.provenance import Provenance, hash_backbone_shifts, hash_file
from shiftfold.core.constants.nuclei import NUCLEI
from shiftfold.core.data.table import ShiftTable

# What `predict -o` wrote by default in those releases. These lists are frozen: new formats do not belong here.
LEGACY_DEFAULT_FORMATS = [
    "json",
    "tsv",
    "nef",
    "star",
    "talos",
    "ss2",
    "cyana",
    "xplor",
    "pymol",
    "chimerax",
    "svg",
    "html",
]

# A signed file contains "shiftfold". An unsigned one is recognised by its modification time.
_SIGNED_RESULTS = (
    "result.json", "result.xml", "result.nef", "result.str", "shifts.tab", "pred.tab", "predSS.tab", "predS2.tab",
    "structure.ss2", "dihedrals.aco", "dihedrals.tbl", "pymol.pml", "chimerax.defattr", "figure.pdf", "report.html",
)  # fmt: skip
_UNSIGNED_RESULTS = ("residues.tsv", "residues.csv", "shifts.shifty", "figure.svg", "figure.png")
_SIGNED_ROSETTA_FILES = (
    "README.txt", "shifts.tab", "pred.tab", "predSS.tab", "query.ss2", "psipred.ss2", "query.abego", "backbone.cst",
    "picker.flags", "picker_quota.flags", "abinitio.flags", "abinitio_restrained.flags",
)  # fmt: skip
_UNSIGNED_ROSETTA_FILES = (
    "query.fasta", "query.checkpoint", "core.rigid", "numbering.tsv", "disulfides.txt", "picker.wts",
    "picker_quota.wts", "quota.def", "restraints.wts_patch",
)  # fmt: skip
_MAX_MTIME_DIFFERENCE_S = 10.0
_ROSETTA_README_PREFIX = b"Rosetta inputs, written by shiftfold"


def add_backbone_digests(directory: Path, manifest: Manifest) -> Manifest:
    """Return `manifest` with a `backbone` digest for each file that 0.2.0 made from the shifts in `result.json`."""
    path, result_entry = directory / "result.json", manifest.files.get("result.json")
    if not result_entry or not _lacks_backbone_digest(result_entry) or hash_file(path) != result_entry.digest:
        return manifest
    chains = _read_json_object(path, "chains")["chains"]
    backbone = hash_backbone_shifts(list(map(_build_table, chains)))
    migrated_entries = {
        name: replace(entry, origin=replace(entry.origin, backbone=backbone))
        for name, entry in manifest.files.items()
        if entry.origin.shifts == result_entry.origin.shifts
    }
    return replace(manifest, files=manifest.files | migrated_entries)


def list_unverified_files(entries: Mapping[str, ManifestEntry], provenance: Provenance) -> list[str]:
    """Return the files of 0.2.0 that have no digest to compare with those of `provenance`."""
    if provenance.shifts or not provenance.backbone:
        return []
    return [
        name
        for name, entry in entries.items()
        if entry.origin.command == provenance.command and _lacks_backbone_digest(entry)
    ]


def _lacks_backbone_digest(entry: ManifestEntry) -> bool:
    return bool(entry.origin.shifts) and not entry.origin.backbone


def _build_table(chain: Mapping[str, Any]) -> ShiftTable:
    """Return the sequence and the shifts as read of a chain of `result.json`."""
    ppm = np.array([chain["shifts"][nucleus] for nucleus in NUCLEI], dtype=np.float64).T  # null becomes NaN
    return ShiftTable(chain["sequence"], tuple(chain["residue_ids"]), ppm)


def infer_manifest(directory: Path, rosetta_directories: Iterable[Path] = ()) -> Manifest:
    """Return the inferred manifest. Rosetta inputs count only in `directory` and `rosetta_directories`."""
    command_by_path: dict[Path, str] = {}
    if _is_batch(directory):
        command_by_path |= dict.fromkeys([directory / "settings.json", directory / "summary.tsv"], "batch")
    source = _read_json_object(directory / "result.json", "schema", "source", "chains").get("source")
    if source is not None:
        for subdirectory in (directory, *_iter_chain_directories(directory)):
            paths = _find_legacy_files(subdirectory, _SIGNED_RESULTS, _UNSIGNED_RESULTS, directory / "result.json")
            command_by_path |= dict.fromkeys(paths, "predict")
    for subdirectory in {directory, *rosetta_directories}:
        if _read_content(subdirectory / "README.txt").startswith(_ROSETTA_README_PREFIX):
            command_by_path |= dict.fromkeys(
                _find_legacy_files(
                    subdirectory, _SIGNED_ROSETTA_FILES, _UNSIGNED_ROSETTA_FILES, subdirectory / "README.txt"
                ),
                "rosetta",
            )
    files = {
        path.relative_to(directory).as_posix(): ManifestEntry(digest, Provenance(command))
        for path, command in command_by_path.items()
        if (digest := hash_file(path))
    }
    if source is None or not _is_batch(directory.parent):
        return Manifest(files)
    return Manifest(files, BatchInput(str(source), "", _read_summary_rows(directory.parent, str(source))))


def _read_summary_rows(batch_directory: Path, source: str) -> list[list[str]]:
    lines = _read_content(batch_directory / "summary.tsv").decode(errors="replace").splitlines()
    return list(csv.reader((line for line in lines if line.startswith(f"{source}\t")), delimiter="\t"))


def _is_batch(directory: Path) -> bool:
    return bool(_read_json_object(directory / "settings.json", "version", "model", "formats", "rereference"))


def _iter_chain_directories(directory: Path) -> Iterator[Path]:
    """Yield the subdirectories that do not belong to another run."""
    for subdirectory in directory.iterdir():
        if subdirectory.is_dir() and not any(
            (subdirectory / name).exists() for name in (MANIFEST_FILE_NAME, "result.json", "README.txt")
        ):
            yield subdirectory


def _find_legacy_files(
    directory: Path, signed_names: Iterable[str], unsigned_names: Iterable[str], marker_file: Path
) -> Iterator[Path]:
    marker_mtime = marker_file.stat().st_mtime
    for name in signed_names:
        if b"shiftfold" in _read_content(directory / name):
            yield directory / name
    for name in unsigned_names:
        if (directory / name).is_file() and abs(
            (directory / name).stat().st_mtime - marker_mtime
        ) < _MAX_MTIME_DIFFERENCE_S:
            yield directory / name


def _read_content(path: Path) -> bytes:
    try:
        return path.read_bytes() if path.is_file() else b""
    except OSError:
        return b""


def _read_json_object(path: Path, *keys: str) -> dict[str, Any]:
    """Return the JSON object in `path` if it has all `keys`, and otherwise an empty one."""
    try:
        value = json.loads(_read_content(path))
    except ValueError:
        return {}
    return value if isinstance(value, dict) and all(key in value for key in keys) else {}
