"""Writing a command's files to an output directory, removing its stale files and keeping all others."""

import json
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Literal

from filelock import FileLock, Timeout

from shiftfold.adapters.output.atomic_writes import (
    check_not_existing,
    remove_files,
    remove_temporary_files,
    to_bytes,
    translate_os_errors,
    write_files,
)
from shiftfold.adapters.output.input_registry import check_not_inputs, is_input
from shiftfold.adapters.output.manifest import MANIFEST_FILE_NAME, BatchInput, Manifest, ManifestEntry, read_manifest
from shiftfold.adapters.output.migration import add_backbone_digests, infer_manifest, list_unverified_files
from shiftfold.adapters.output.provenance import Provenance, hash_content, hash_file
from shiftfold.core.data.errors import InputError

Files = Mapping[str, str | bytes]  # by path relative to the output directory
# Which existing files a run may replace: none, those that are still as shiftfold wrote them, or any but its inputs.
OverwritePolicy = Literal["none", "own", "any"]

LOCK_FILE_NAME = ".shiftfold.lock"


def write_directory(directory: Path, files: Files, provenance: Provenance, *, overwrite: bool) -> list[str]:
    """Write a command's complete set of files, and return notes for the user."""
    with lock_directory(directory):
        return write_locked_directory(directory, files, provenance, "any" if overwrite else "none")


@contextmanager
def lock_directory(directory: Path) -> Iterator[None]:
    """Lock `directory` against other runs, creating it if needed. The OS releases the lock of a killed process."""
    lock = FileLock(directory / LOCK_FILE_NAME, blocking=False)
    is_new = not directory.exists()
    with translate_os_errors(directory):
        directory.mkdir(parents=True, exist_ok=True)
        try:
            lock.acquire()
        except Timeout:
            message = "another run is writing in this directory; wait for it to finish, or choose another directory"
            raise InputError("busy", message, str(directory)) from None
    try:
        yield
    finally:
        with suppress(OSError):
            (directory / LOCK_FILE_NAME).unlink()  # while it is held: filelock does not accept a lock on a deleted file
        lock.release()
        if is_new:
            with suppress(OSError):
                directory.rmdir()  # which succeeds only if the run wrote nothing


def load_manifest(directory: Path) -> Manifest:
    return read_manifest(directory) or infer_manifest(directory)


def write_locked_directory(
    directory: Path,
    files: Files,
    provenance: Provenance,
    overwrite_policy: OverwritePolicy,
    *,
    append: bool = False,
    batch_input: BatchInput | None = None,
) -> list[str]:
    """`write_directory` for a caller that holds the lock. With `append`, files of the same `provenance` are kept."""
    manifest = read_manifest(directory) or infer_manifest(directory, [(directory / name).parent for name in files])
    manifest = add_backbone_digests(directory, manifest)
    existing_entries = {name: entry for name, entry in manifest.files.items() if (directory / name).is_file()}
    check_name_conflicts(directory, files, manifest, overwrite_policy)
    if overwrite_policy == "none":
        _check_same_shifts(directory, existing_entries.values(), provenance)
        outdated = []
    else:
        outdated = _find_stale_files(existing_entries, files, provenance, append)
    removable, notes = _partition_stale_files(directory, outdated, manifest)

    contents = {name: to_bytes(content) for name, content in files.items()}
    entries = {name: entry for name, entry in existing_entries.items() if name not in outdated}
    if unverified_names := [name for name in list_unverified_files(entries, provenance) if name not in files]:
        notes.append(
            f"{directory} keeps files of shiftfold 0.2.0 that may be from other shifts: {', '.join(unverified_names)}"
        )
    entries |= {name: ManifestEntry(hash_content(content), provenance) for name, content in contents.items()}
    if provenance.command != "predict":
        batch_input = manifest.batch_input  # Rosetta inputs do not change the batch's entry
    # Old files are deleted before the manifest is replaced, so that after a crash every existing file matches it.
    ordered_files: Files = {MANIFEST_FILE_NAME: Manifest(entries, batch_input).to_json(), **contents}
    replaced_paths = [directory / name for name in files]
    remove_temporary_files(directory, {*ordered_files, *manifest.files}, is_locked=True)
    write_files(
        {directory / name: ordered_files[name] for name in ordered_files},
        overwrite=True,
        outdated=removable + replaced_paths,
    )
    _remove_empty_directories(directory, removable)
    return notes


def remove_command_files(directory: Path, command: str) -> list[str]:
    """Remove the files of `command` from a locked directory, and return notes for the user."""
    manifest = load_manifest(directory)
    names = manifest.list_files(command)
    if not names:
        return []
    removable, notes = _partition_stale_files(directory, names, manifest)
    remove_files(removable)
    if remaining_entries := {name: entry for name, entry in manifest.files.items() if name not in names}:
        write_files({directory / MANIFEST_FILE_NAME: Manifest(remaining_entries).to_json()}, overwrite=True)
    else:
        remove_files([directory / MANIFEST_FILE_NAME])
    _remove_empty_directories(directory.parent, removable)
    return notes


def check_name_conflicts(
    directory: Path, names: Collection[str], manifest: Manifest, overwrite_policy: OverwritePolicy
) -> None:
    """Raise if any of `names` is an existing file that `overwrite_policy` does not allow to be replaced."""
    check_not_inputs(directory / name for name in names)
    if overwrite_policy == "none":
        check_not_existing(directory / name for name in names)
    elif overwrite_policy == "own":
        check_not_existing(directory / name for name in names if name not in manifest.files)
        for name in names:
            path = directory / name
            if path.is_file() and not is_unmodified(directory, name, manifest) and not _is_corrupt(path):
                message = (
                    t"this file was modified after it was written; move it, or add {'overwrite':option} to replace it"
                )
                raise InputError("exists", message, str(path))


def _is_corrupt(path: Path) -> bool:
    """Return whether `path` is empty or invalid JSON, and so holds no edit worth keeping."""
    with translate_os_errors(path):
        if path.suffix != ".json":
            return path.stat().st_size == 0
        try:
            json.loads(path.read_bytes())
        except ValueError:
            return True
    return False


def _check_same_shifts(directory: Path, existing_entries: Iterable[ManifestEntry], provenance: Provenance) -> None:
    if any(
        entry.origin.command == provenance.command and entry.origin.has_other_shifts(provenance)
        for entry in existing_entries
    ):
        message = (
            t"this directory holds the results of other shifts; "
            t"choose another, or add {'overwrite':option} to replace them"
        )
        raise InputError("exists", message, str(directory))


def _find_stale_files(
    existing_entries: Mapping[str, ManifestEntry], files: Files, provenance: Provenance, append: bool
) -> list[str]:
    """Return the existing files that are not in `files` and would be inconsistent with them."""
    # Another command's files, made from other shifts, are unusable once some of them are replaced.
    replaced_provenances = {existing_entries[name].origin for name in files if name in existing_entries}
    outdated = []
    for name, entry in existing_entries.items():
        if entry.origin.command == provenance.command:
            is_stale = not append or entry.origin != provenance
        else:
            is_stale = entry.origin in replaced_provenances and entry.origin.has_other_shifts(provenance)
        if is_stale and name not in files:
            outdated.append(name)
    return outdated


def _partition_stale_files(
    directory: Path, outdated: Iterable[str], manifest: Manifest
) -> tuple[list[Path], list[str]]:
    """Return the `outdated` files that can be deleted, and a note for each that is an input or was modified."""
    removable, notes = [], []
    for name in outdated:
        path = directory / name
        if is_input(path):
            notes.append(f"{path} is from an earlier run, and is kept because it is an input of this one")
        elif is_unmodified(directory, name, manifest):
            removable.append(path)
        elif path.exists():
            notes.append(f"{path} is from an earlier run, and is kept because it has been edited")
    return removable, notes


def is_unmodified(directory: Path, name: str, manifest: Manifest) -> bool:
    return name in manifest.files and hash_file(directory / name) == manifest.files[name].digest


def _remove_empty_directories(root: Path, removed_paths: Iterable[Path]) -> None:
    """Remove the directories below `root` that contained only `removed_paths`."""
    parent_directories = {parent for path in removed_paths for parent in path.parents if root in parent.parents}
    for subdirectory in sorted(parent_directories, reverse=True):
        with suppress(OSError):
            subdirectory.rmdir()
