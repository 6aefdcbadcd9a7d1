"""`shiftfold.read`: from a file, a directory, standard input or a DataFrame to a table for each list and chain."""

import os
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

from shiftfold.adapters.readers import directories
from shiftfold.adapters.readers.assembly import chains
from shiftfold.adapters.readers.assembly.sequence_mapping import ExternalSequences
from shiftfold.adapters.readers.content import (
    decode_text,
    decompress_content,
    locate_errors,
    read_bounded_stream,
    read_file,
)
from shiftfold.adapters.readers.formats import comments, declared_sequences, detection
from shiftfold.adapters.readers.limits import FILE_LIMITS, Limits
from shiftfold.adapters.readers.rows import Molecule
from shiftfold.core.data.declarations import build_options
from shiftfold.core.data.errors import InputError
from shiftfold.core.data.options import ReadOptions
from shiftfold.core.data.table import ShiftTable

NucleusFiles = Mapping[str, bytes]  # the content of each of one protein's files, by names such as a.ca and a.cb

_DEFAULT_SEQUENCE_ORIGIN = "the sequence given"
_LITERAL_SEQUENCE = re.compile(r"(?:[A-Z ]|p[STY]){4,}")


@runtime_checkable
class Frame(Protocol):
    """What `read` needs of a pandas DataFrame."""

    @property
    def index(self) -> Any: ...

    def to_csv(self, *arguments: Any, **keywords: Any) -> Any: ...


def _read_bytes(path: str | Path) -> bytes:
    if str(path) == "-":
        return read_bounded_stream(sys.stdin.buffer)
    return read_file(path)


def read_content(path: str | Path) -> bytes:
    """Return the bytes of a file or of standard input, unpacked."""
    with locate_errors(str(path)):
        return decompress_content(_read_bytes(path))


def read_text(path: str | Path) -> str:
    """Return the text of a file or of standard input, unpacked and decoded."""
    with locate_errors(str(path)):
        return decode_text(decompress_content(_read_bytes(path)))


def parse_molecules(
    sequence_text: str | None, source: str = "the sequence", origin: str = _DEFAULT_SEQUENCE_ORIGIN
) -> list[Molecule]:
    """Return the proteins in the text of a sequence file, a structure or a shift file; none if it is blank."""
    if not sequence_text or sequence_text.isspace():
        return []
    with locate_errors(source):
        return declared_sequences.parse_molecules(decode_text(sequence_text), origin)


def read_molecules(path: str | Path) -> list[Molecule]:
    """Return the proteins in a file or, if there is no such file and its name is all capitals, in that name."""
    if _LITERAL_SEQUENCE.fullmatch(str(path)) and not os.path.exists(path):
        return parse_molecules(str(path), str(path))
    return parse_molecules(read_text(path), str(path), os.path.basename(path))


def _read_sidecar_molecules(source: str) -> Sequence[Molecule]:
    """Return the sequences in a sidecar file: `a.seq` or `a.fasta` for `a.prot`."""
    sidecar_path = directories.find_sidecar_file(source)
    return read_molecules(sidecar_path) if sidecar_path else ()


def _assemble_tables(
    content: bytes | str, source: str, options: ReadOptions, sequences: ExternalSequences, limits: Limits = FILE_LIMITS
) -> list[ShiftTable]:
    lists, records, text = detection.parse_input(content, source, options, limits)
    if records:
        tables = chains.build_sequence_tables(records, source, options, limits)
    else:
        tables = chains.assemble_tables(lists, source, options, sequences, limits)
        tables = comments.restore_metadata(tables, text, lists[0].native_fields)
    return [replace(table, star_content=content) for table in tables] if detection.is_star(text) else tables


def parse_tables(
    content: bytes | str | NucleusFiles,
    source: str,
    options: ReadOptions | None = None,
    *,
    sequence_text: str | None = None,
    limits: Limits = FILE_LIMITS,
    allow_untyped: bool = False,
) -> list[ShiftTable]:
    """Read a file's content. No file is touched: `sequence_text` stands in for `options.sequence`."""
    options = options or ReadOptions()
    origin = os.path.basename(options.sequence) if options.sequence else _DEFAULT_SEQUENCE_ORIGIN
    molecules = parse_molecules(sequence_text, origin=origin)
    sequences = ExternalSequences(molecules, options.first_residue, allow_untyped=allow_untyped)
    with locate_errors(source):
        if isinstance(content, bytes | str):
            return _assemble_tables(content, source, options, sequences, limits)
        texts = [
            (name, decode_text(decompress_content(data)) if data.strip() else "") for name, data in content.items()
        ]
        return _assemble_nucleus_files(texts, source, options, sequences, limits)


def _assemble_nucleus_files(
    texts: Sequence[tuple[str, str]], source: str, options: ReadOptions, sequences: ExternalSequences, limits: Limits
) -> list[ShiftTable]:
    """Assemble one protein from the name and the text of each nucleus's file."""
    from shiftfold.adapters.readers.formats import per_nucleus

    return chains.assemble_tables(per_nucleus.merge_nucleus_files(texts), source, options, sequences, limits)


def _read_optional_text(path: str) -> str:
    """Return the text of one nucleus's file, which is empty if the protein has no shifts of that nucleus."""
    try:
        return read_text(path)
    except InputError as error:
        if error.code == "empty":
            return ""
        raise


def _read_source(source: str, options: ReadOptions, sequences: ExternalSequences) -> list[ShiftTable]:
    sequences = replace(sequences, load_sidecar=cache(partial(_read_sidecar_molecules, source)))
    if source == "-":
        return _assemble_tables(_read_bytes(source), "stdin", options, sequences)
    if members := directories.list_protein_files(source):
        return _assemble_nucleus_files(
            [(path, _read_optional_text(path)) for path in members], source, options, sequences, FILE_LIMITS
        )
    if os.path.isdir(source):
        os.listdir(source)  # raises the cause, if it cannot be read
        raise InputError("empty", "this directory holds no input files; subdirectories are not searched")
    return _assemble_tables(_read_bytes(source), source, options, sequences)


def _format_frame(frame: Frame) -> str:
    """Return `frame` as CSV. A default index is omitted; any other may hold the residue numbers."""
    is_row_counter = frame.index.names == [None] and list(frame.index) == list(range(len(frame.index)))
    return str(frame.to_csv(index=not is_row_counter))


def read(
    path: str | os.PathLike[str] | Frame,
    options: ReadOptions | None = None,
    *,
    allow_untyped: bool = False,
    **keywords: Any,
) -> list[ShiftTable]:
    """Return a table for each shift list and chain of a file, a directory, standard input ("-") or a DataFrame.

    The format is detected from the content. Any field of `ReadOptions` may be given by keyword, as in
    `read("a.prot", sequence="a.fasta")`. What cannot be used raises `InputError`. With `allow_untyped`, rows that
    have neither residue types nor a sequence give a chain of X in place of the error `no_sequence`.
    """
    options = build_options(ReadOptions, options, **keywords)
    molecules = read_molecules(options.sequence) if options.sequence else []
    sequences = ExternalSequences(molecules, options.first_residue, allow_untyped=allow_untyped)
    if not isinstance(path, str | os.PathLike) and isinstance(path, Frame):
        with locate_errors("frame"):
            return _assemble_tables(_format_frame(path), "frame", options, sequences)
    tables = []
    for source in expand_inputs([os.fspath(path)]):
        with locate_errors(source):
            tables += _read_source(source, options, sequences)
    return tables


def expand_inputs(inputs: Iterable[str]) -> list[str]:
    """Replace each directory by the inputs in it. A directory with none stays, for `read` to reject."""
    expanded: list[str] = []
    for name in inputs:
        members = [] if name == "-" else directories.list_inputs(name)
        expanded += members or [name]
    return expanded
