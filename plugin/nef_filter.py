"""Adding results to a NEF entry, whose other text passes through byte for byte."""

from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from typing import BinaryIO

from shiftfold.adapters.readers.content import decode_text, decompress_content, read_bounded_stream
from shiftfold.adapters.readers.formats import star
from shiftfold.adapters.writers.formats.nef import RESULT_FRAME_NAME, build_result_frames
from shiftfold.api.predict import predict
from shiftfold.api.results.prediction import Prediction
from shiftfold.core.data.errors import InputError
from shiftfold.core.data.options import Options, ReadOptions
from shiftfold.reading import parse_tables


def annotate_entry(stream: BinaryIO, options: Options, reading: ReadOptions) -> tuple[bytes, list[Prediction]]:
    """Return the entry with earlier result frames removed and new ones appended, and the predictions."""
    entry = decompress_content(read_bounded_stream(stream))
    if entry.startswith((BOM_UTF16_LE, BOM_UTF16_BE)):
        entry = decode_text(entry).encode()
    if b"_nef_" not in entry.lower():
        raise InputError("not_nef", "this is not NEF; `shiftfold convert` makes NEF of other formats", "stdin")
    predictions = [predict(table, options) for table in parse_tables(entry, "stdin", reading)]
    added_frames = "".join(f"\n{frame.format(show_comments=False)}" for frame in build_result_frames(predictions))
    line_end = "\r\n" if b"\r\n" in entry else "\n"
    return _remove_result_frames(entry).rstrip() + f"\n{added_frames}".replace("\n", line_end).encode(), predictions


def _remove_result_frames(entry: bytes) -> bytes:
    text = entry.decode("latin-1")  # one character for each byte, whatever the encoding
    result_lines = {
        number for frame in star.iter_frames(text) if RESULT_FRAME_NAME.match(frame.name) for number in frame.lines
    }
    return b"\n".join(line for number, line in enumerate(entry.split(b"\n"), 1) if number not in result_lines)
