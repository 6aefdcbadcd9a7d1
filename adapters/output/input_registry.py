"""The registry of a run's input files, which must never be overwritten or deleted.

Readers open the user's files with `open_input`, which registers them within `track_inputs()`. `register_inputs`
registers a file that is only named, or that native code or another process opens by path. `atomic_writes` calls
`is_input` before it changes anything.
"""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from io import BufferedReader

from shiftfold.core.data.errors import InputError

PathName = str | os.PathLike[str]
FileIdentity = tuple[int, int]  # device and inode, which all links to one file share
InputRegistry = dict[FileIdentity, str]  # the name by which each file was read

_ACTIVE_REGISTRIES: ContextVar[tuple[InputRegistry, ...]] = ContextVar("active_registries", default=())


@contextmanager
def track_inputs() -> Iterator[InputRegistry]:
    """Protect every input that is registered within this context, until it exits."""
    registry: InputRegistry = {}
    token = _ACTIVE_REGISTRIES.set((*_ACTIVE_REGISTRIES.get(), registry))
    try:
        yield registry
    finally:
        _ACTIVE_REGISTRIES.reset(token)


def open_input(path: PathName) -> BufferedReader:
    """Open `path` for reading bytes, and register it as an input."""
    register_inputs([path])
    return open(path, "rb")


def register_inputs(paths: Iterable[PathName]) -> None:
    """Register `paths` as inputs. Paths that do not exist are ignored."""
    for path in paths:
        if identity := _get_file_identity(path):
            for registry in _ACTIVE_REGISTRIES.get():
                registry[identity] = os.fsdecode(path)


def is_input(path: PathName) -> bool:
    """Return whether `path` is a registered input, under any name or link."""
    identity = _get_file_identity(path)
    if identity is None:
        return False
    names = [registry[identity] for registry in _ACTIVE_REGISTRIES.get() if identity in registry]
    # The inode of a deleted temporary input may have been reused, so check the registered names again.
    return any(_get_file_identity(name) == identity for name in names)


def check_not_inputs(paths: Iterable[PathName]) -> None:
    for path in paths:
        if is_input(path):
            message = "this is an input, which is never replaced; write the output somewhere else"
            raise InputError("same_file", message, os.fspath(path))


def _get_file_identity(path: PathName) -> FileIdentity | None:
    try:
        status = os.stat(path)
    except OSError, ValueError:
        return None
    return status.st_dev, status.st_ino
