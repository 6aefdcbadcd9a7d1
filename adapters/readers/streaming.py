"""Chunked reading of coordinate files, which may hold more models than fit in memory."""

import gzip
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from os import PathLike
from typing import NamedTuple

import webencodings

from shiftfold.adapters.output.input_registry import open_input
from shiftfold.adapters.readers.content import DAMAGED_GZIP_MESSAGE, GZIP_MAGIC, normalise_text
from shiftfold.core.data.errors import InputError

MAX_MODEL_CHARACTERS = 100_000_000
HINT = "give a protein's coordinates as a PDB or mmCIF file"

_CHUNK_BYTES = 256 * 1024

# Splits a text after its first part; returns None if that part may be incomplete.
Splitter = Callable[[str], tuple[str, str] | None]


class ModelText(NamedTuple):
    """In-memory content that stands for a file path."""

    name: str
    text: str

    def __str__(self) -> str:
        return self.name


ModelSource = str | PathLike[str] | ModelText


def read_chunks(source: ModelSource) -> Iterator[str]:
    """Yield the text of a file, which may be gzipped. A non-ASCII character becomes one "?", to preserve columns."""
    for chunk in _slice_text(source.text) if isinstance(source, ModelText) else _decode_file(source):
        if "\0" in chunk:
            raise InputError("bad_structure", f"is not text; unpack it if it is an archive, and {HINT}", str(source))
        is_normalised = chunk.isascii() and "\r" not in chunk
        yield chunk if is_normalised else normalise_text(chunk).encode("ascii", "replace").decode()


def _slice_text(text: str) -> Iterator[str]:
    for start in range(0, len(text), _CHUNK_BYTES):
        yield text[start : start + _CHUNK_BYTES]


def _decode_file(path: str | PathLike[str]) -> Iterator[str]:
    source = str(path)
    try:
        with open_input(path) as file:
            stream = gzip.GzipFile(fileobj=file) if file.peek().startswith(GZIP_MAGIC) else file
            blocks = iter(partial(stream.read1, _CHUNK_BYTES), b"")
            yield from webencodings.iter_decode(blocks, "utf-8")[0]
    except EOFError, zlib.error, gzip.BadGzipFile:
        raise InputError("truncated", DAMAGED_GZIP_MESSAGE, source) from None
    except OSError as error:
        raise InputError("bad_structure", f"cannot be read ({error.strerror}); {HINT}", source) from None


def split_chunks(text_chunks: Iterator[str], split: Splitter, source: str) -> Iterator[str]:
    """Yield the text of `text_chunks` again, divided at the boundaries that `split` finds."""
    text = ""
    # A long part is searched again only once it has doubled, so that the time stays linear.
    while new_text := _read_characters(text_chunks, min(len(text), MAX_MODEL_CHARACTERS - len(text))):
        text += new_text
        while parts := split(text):
            part, text = parts
            yield part
        if len(text) > MAX_MODEL_CHARACTERS:
            message = f"holds a model of over {MAX_MODEL_CHARACTERS // 10**6} MB; save the protein's chain on its own"
            raise InputError("too_large", message, source)
    yield text


def _read_characters(text_chunks: Iterator[str], length: int) -> str:
    """Read chunks until they exceed `length` characters or are exhausted."""
    chunks = []
    for chunk in text_chunks:
        chunks.append(chunk)
        length -= len(chunk)
        if length < 0:
            break
    return "".join(chunks)
