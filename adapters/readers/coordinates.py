"""Iteration over the models of a PDB or mmCIF file, parsed by gemmi."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

import gemmi

from shiftfold.adapters.readers import streaming
from shiftfold.core.data.errors import InputError

_CIF_START = re.compile(r"(\s|#.*\n)*+data_", re.IGNORECASE)
_CIF_CHUNK_CHARACTERS = 200_000  # gemmi takes about ten times as much memory, and longer chunks are slower
_CIF_ATOM_LOOP = re.compile(r"loop_\s+(?:_atom_site\.\S+\s+)++")
_CIF_MODEL_TAG = "_atom_site.pdbx_PDB_model_num"
_ATOM_LINE = re.compile(r"^(?:ATOM|HETATM).*\n", re.MULTILINE)

_PDB_ATOM_IDENTITY = 27  # columns that name an atom, from the record's type to the insertion code
_PDB_COORDINATES_END = 54
_PDB_SEGMENT = slice(72, 76)  # past it, old entries have line numbers where gemmi expects a charge
_PDB_BOUNDARY = re.compile(r"\n(MODEL|END)")
_PDB_MODEL_START = re.compile(r"\n(?:MODEL|ATOM|HETATM)")

_GEMMI_ERRORS = (RuntimeError, ValueError, IndexError, OverflowError)


class ParsedModel(NamedTuple):
    structure: gemmi.Structure  # with the header, if this is the file's first model
    model: gemmi.Model
    text: str  # of the part of the file that holds the model


def parse_models(text_chunks: Iterator[str], source: str) -> Iterator[ParsedModel | InputError]:
    """Yield each model, or the error that prevents reading it. Concatenated files are read as one ensemble."""
    start = next(text_chunks, "")
    is_cif = bool(_CIF_START.match(start))
    split, parse = (_split_cif, _parse_cif) if is_cif else (_split_pdb, _parse_pdb)
    previous_text = ""
    for text in streaming.split_chunks(chain([start], text_chunks), split, source):
        is_truncated = _is_truncated_cif(text) if is_cif else _is_truncated_pdb(text, previous_text)
        previous_text = text
        try:
            structures = parse(text.rpartition("\n")[0] if is_truncated else text)
        except _GEMMI_ERRORS as error:
            cause = str(error).partition(";")[0].partition("\n")[0]
            yield InputError("bad_structure", f"cannot be read ({cause}); {streaming.HINT}", source)
            continue
        parsed_models = [ParsedModel(structure, model, text) for structure in structures for model in structure]
        if is_truncated:
            yield from parsed_models[:-1]
            yield InputError("truncated", "is truncated; copy the file again", source)
        else:
            yield from parsed_models


def _parse_pdb(text: str) -> list[gemmi.Structure]:
    return [gemmi.read_pdb_string(text, max_line_length=_PDB_SEGMENT.stop)]


def _parse_cif(text: str) -> list[gemmi.Structure]:
    document = gemmi.cif.read_string(text, check_level=0)  # concatenated files repeat a block's name
    return [gemmi.make_structure_from_block(block) for block in document]


def _split_pdb(text: str) -> tuple[str, str] | None:
    """Split before MODEL, before atoms that follow END or ENDMDL, or where the first atom repeats."""
    first_atom = _ATOM_LINE.search(text)
    if not first_atom:
        return None
    boundary = _PDB_BOUNDARY.search(text, first_atom.start())
    end = boundary.start() if boundary else len(text)

    # Rosetta's files have no END. Chains that differ only in their segment are not two models.
    identity = "\n" + first_atom[0][:_PDB_ATOM_IDENTITY]
    repeated_atom = _ATOM_LINE.match(text, text.find(identity, first_atom.start(), end) + 1)
    if (
        repeated_atom
        and repeated_atom.start() > first_atom.start()
        and repeated_atom[0][_PDB_SEGMENT] == first_atom[0][_PDB_SEGMENT]
    ):
        return text[: repeated_atom.start()], text[repeated_atom.start() :]

    if next_model := _PDB_MODEL_START.search(text, end):
        return text[: next_model.start() + 1], text[next_model.start() + 1 :]
    return None


def _split_cif(text: str) -> tuple[str, str] | None:
    """Split a long text at a data block or between two models. The remainder gets a copy of the atom loop's tags."""
    if len(text) <= _CIF_CHUNK_CHARACTERS:
        return None
    if (next_block := text.find("\ndata_", _CIF_CHUNK_CHARACTERS)) >= 0:
        return text[: next_block + 1], text[next_block + 1 :]
    last_block = max(text.rfind("\ndata_"), 0)
    loop = _CIF_ATOM_LOOP.search(text, last_block)
    tags = loop[0].split()[1:] if loop else []
    if not loop or _CIF_MODEL_TAG not in tags:
        return None

    def find_next_model_number(offset: int) -> str | None:
        """Return the model number of the first row at or after `offset`."""
        row = _ATOM_LINE.search(text, offset)
        fields = row[0].split() if row else []
        return fields[tags.index(_CIF_MODEL_TAG)] if len(fields) == len(tags) else None

    start = max(loop.end(), _CIF_CHUNK_CHARACTERS)
    model = find_next_model_number(start)
    boundary = bisect_left(range(len(text)), True, lo=start, key=lambda offset: find_next_model_number(offset) != model)
    row = _ATOM_LINE.search(text, boundary)
    if model is None or row is None or find_next_model_number(boundary) is None:
        return None
    return text[: row.start()], f"data_continued\n{loop[0]}{text[row.start() :]}"


def _is_truncated_pdb(text: str, previous_text: str) -> bool:
    """Return whether `text` ends inside an atom record, or lacks the ENDMDL that `previous_text` has."""
    last_line = text[text.rfind("\n") + 1 :]
    if last_line.startswith(("ATOM", "HETATM")) and len(last_line) < _PDB_COORDINATES_END:
        return True
    return text.startswith("MODEL") and "\nEND" not in text and "\nENDMDL" in previous_text


def _is_truncated_cif(text: str) -> bool:
    """Return whether `text` ends inside an atom row."""
    *_, line_before, last_line = f"\n{text}".rsplit("\n", 2)
    if not line_before.startswith(("ATOM", "HETATM")) or last_line.startswith(("#", "loop_", "_")):
        return False
    return 0 < len(last_line.split()) < len(line_before.split())
