"""Size checks, decompression and decoding of an input's bytes."""

import gzip
import io
import os
import unicodedata
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO

import webencodings

from shiftfold.adapters.output.input_registry import PathName, open_input
from shiftfold.adapters.readers.limits import check_lines, check_size
from shiftfold.core.data.errors import InputError

_CHUNK_BYTES = 1_000_000
GZIP_MAGIC = b"\x1f\x8b"
DAMAGED_GZIP_MESSAGE = "the gzip file is damaged or truncated; copy it again"
_DASHES, _INVISIBLE = "\u2010\u2013\u2014\u2212", "\ufeff\u200b"
_TYPOGRAPHY = str.maketrans(_DASHES + "\u201c\u201d", "-" * len(_DASHES) + '""', _INVISIBLE)
_END_OF_FILE = "\x1a"  # DOS's end-of-file character


def read_bounded_stream(stream: BinaryIO | gzip.GzipFile) -> bytes:
    """Read `stream` to its end, and raise `too_large` as soon as it exceeds `MAX_BYTES`."""
    chunks, size = [], 0
    while chunk := stream.read(_CHUNK_BYTES):
        check_size(size := size + len(chunk))
        chunks.append(chunk)
    return b"".join(chunks)


@contextmanager
def locate_errors(source: str) -> Iterator[None]:
    """Name `source` in the errors raised in this context."""
    try:
        yield
    except InputError as error:
        raise InputError(error.code, error.message, error.source or source, error.line) from None
    except MemoryError:
        raise InputError("too_large", "there is not enough memory to read it; split the file", source) from None
    except OSError as error:
        raise InputError("unreadable", f"{error.strerror or error}; check the name and permissions", source) from None


def read_file(path: PathName) -> bytes:
    """Return the content of a file that is within the size limit, and register it as an input."""
    with locate_errors(os.fspath(path)), open_input(path) as stream:
        check_size(os.fstat(stream.fileno()).st_size)
        return read_bounded_stream(stream)


def decompress_content(content: bytes) -> bytes:
    check_size(len(content))
    if not content.startswith(GZIP_MAGIC):
        return content
    try:
        return read_bounded_stream(gzip.GzipFile(fileobj=io.BytesIO(content)))
    except OSError, EOFError, zlib.error:
        raise InputError("truncated", DAMAGED_GZIP_MESSAGE) from None


def measure_unpacked_size(content: bytes, max_bytes: int) -> int:
    """Return the size of `content` once gzip and zip are undone. Unpacking stops just past `max_bytes`.

    Damaged content counts as far as it can be unpacked; the reader that gets it reports the damage.
    """
    if content.startswith(GZIP_MAGIC):
        stream, unpacked = gzip.GzipFile(fileobj=io.BytesIO(content)), bytearray()
        with suppress(OSError, EOFError, zlib.error):
            while len(unpacked) <= max_bytes and (chunk := stream.read1(_CHUNK_BYTES)):
                unpacked += chunk
        content = bytes(unpacked)
    with suppress(zipfile.BadZipFile, NotImplementedError, ValueError), zipfile.ZipFile(io.BytesIO(content)) as archive:
        return max(len(content), sum(member.file_size for member in archive.infolist()))
    return len(content)


def check_total_size(contents: Iterable[bytes], max_bytes: int, hint: str) -> None:
    """Raise `too_large` as soon as `contents` together unpack to over `max_bytes`."""
    remaining_bytes = max_bytes
    for content in contents:
        remaining_bytes -= measure_unpacked_size(content, remaining_bytes)
        if remaining_bytes < 0:
            raise InputError("too_large", f"the files unpack to over {max_bytes // 2**20} MiB in all; {hint}")


def normalise_text(text: str) -> str:
    """Return `text` with Unix line ends, and ASCII for typographic spaces, minus signs and superscripts."""
    text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n").rstrip(_END_OF_FILE)
    return text if text.isascii() else unicodedata.normalize("NFKC", text).translate(_TYPOGRAPHY)


def decode_text(content: bytes | str) -> str:
    """Return normalised text without trailing blank lines. Bytes are UTF-8, or UTF-16 after a byte-order mark."""
    check_size(len(content))
    text: str = webencodings.decode(content, "utf-8")[0] if isinstance(content, bytes) else content
    if "\0" in text:
        raise InputError("binary", "it is neither text nor an .xlsx workbook; save it as UTF-8 text or as .xlsx")
    text = normalise_text(text)
    content_length = len(text.rstrip())
    if not content_length:
        raise InputError("empty", "it is empty; check that it is the right file, and that it was saved")
    last_line_end = text.find("\n", content_length)
    if last_line_end >= 0:
        text = text[: last_line_end + 1]
    check_lines(text.count("\n"))
    return text
