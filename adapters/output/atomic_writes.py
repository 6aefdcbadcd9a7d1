"""Atomic file writes. Every file that shiftfold replaces or deletes goes through this module."""

import os
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from string.templatelib import Template

from shiftfold.adapters.output.input_registry import check_not_inputs, is_input
from shiftfold.core.data.errors import InputError

_TEMPORARY_NAME = re.compile(r"\.(?P<target>.+)\.(?P<pid>\d{1,9})\.part")
_HEADER_BYTES = 65_536


def check_not_existing(paths: Iterable[Path], flags: Template = t"{'overwrite':option}") -> None:
    for path in paths:
        if os.path.lexists(path):
            raise InputError("exists", t"this file exists; choose another path, or add {flags}", str(path))


def to_bytes(content: str | bytes) -> bytes:
    return content.encode(errors="replace") if isinstance(content, str) else content


@contextmanager
def translate_os_errors(path: Path) -> Iterator[None]:
    """Convert an `OSError` raised while changing `path` to an `InputError`."""
    try:
        yield
    except OSError as error:
        hint = "choose a writable directory with free space"
        raise InputError("unwritable", f"cannot be written ({error.strerror}); {hint}", str(path)) from None


def remove_files(paths: Iterable[Path]) -> None:
    """Delete the `paths` that are regular files, except registered inputs."""
    for path in paths:
        if path.is_file() and not is_input(path):
            with translate_os_errors(path):
                path.unlink()


def read_header(path: Path) -> bytes:
    """Return the start of an existing output, to identify its writer; empty if `path` is not a regular file."""
    with translate_os_errors(path):
        if not path.is_file():
            return b""
        with path.open("rb") as stream:
            return stream.read(_HEADER_BYTES)


def remove_temporary_files(directory: Path, target_names: Collection[str], *, is_locked: bool = False) -> None:
    """Remove what killed processes left in `directory`, and one level below, while writing any of `target_names`.

    With `is_locked`, no other process can be writing there, even if a running one has reused the process ID.
    """
    matches = (_TEMPORARY_NAME.fullmatch(path.name) for path in directory.glob(".*.part"))
    pids = {int(match["pid"]) for match in matches if match and match["target"] in target_names}
    for pid in pids:
        if is_locked or not _is_running(pid):
            remove_files([*directory.glob(f".*.{pid}.part"), *directory.glob(f"*/.*.{pid}.part")])


def _is_running(pid: int) -> bool:
    if os.name != "posix":
        return True  # on Windows, os.kill cannot probe a process
    try:
        os.kill(pid, 0)
    except OSError as error:
        return not isinstance(error, ProcessLookupError)
    return True


def write_files(
    files: Mapping[Path, str | bytes | Iterable[bytes]], *, overwrite: bool = False, outdated: Iterable[Path] = ()
) -> None:
    """Write `files` to temporary files, then rename them in order, so that a failure leaves no partial file.

    A content may be an iterable of chunks.
    The `outdated` files are deleted once all the new ones are written. A registered input is never replaced.
    """
    check_not_inputs(files)
    if not overwrite:
        check_not_existing(files)
    target_names = {path.name for path in files}
    for directory in {path.parent for path in files}:
        remove_temporary_files(directory, target_names)
    temporary_files: dict[Path, Path] = {}
    try:
        for path, content in files.items():
            with translate_os_errors(path):
                if path.exists() and not path.is_file():
                    raise InputError(
                        "unwritable", "this path is a directory or a device; specify a regular file", str(path)
                    )
                path.parent.mkdir(parents=True, exist_ok=True)
                temporary_files[path] = path.with_name(f".{path.name}.{os.getpid()}.part")
                with temporary_files[path].open("wb") as stream:
                    stream.writelines([to_bytes(content)] if isinstance(content, str | bytes) else content)
        remove_files(outdated)
        for path, temporary_file in temporary_files.items():
            with translate_os_errors(path):
                temporary_file.replace(path)
    finally:
        for temporary_file in temporary_files.values():
            with suppress(OSError):
                temporary_file.unlink()


def write_signed_files(files: Mapping[Path, str], signature: re.Pattern[bytes], *, overwrite: bool = False) -> None:
    """Write `files`. Without `overwrite`, replace only empty files and those whose header matches `signature`."""
    check_not_inputs(files)
    if not overwrite:
        for path in files:
            if (header := read_header(path)) and not signature.match(header):
                message = t"this file is not an earlier result of this command; move it, or add {'overwrite':option}"
                raise InputError("exists", message, str(path))
    write_files(files, overwrite=True)
