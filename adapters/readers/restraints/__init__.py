"""Restraint files of any supported format, read into one `RestraintSet` that is matched to the molecule."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import PurePath

from shiftfold.adapters.output.input_registry import PathName
from shiftfold.adapters.readers.content import locate_errors, read_file
from shiftfold.adapters.readers.restraints.assembly import RestraintAssembler
from shiftfold.adapters.readers.restraints.formats.detection import parse_content
from shiftfold.core.data.errors import InputError
from shiftfold.core.data.messages import render_message
from shiftfold.core.data.restraints import RestraintSet
from shiftfold.core.data.table import Note, ShiftTable

type NamedContent = tuple[str, bytes | str]

_NO_RESTRAINTS = (
    "no restraints were found; give NEF, NMR-STAR, CYANA, X-PLOR/CNS, Rosetta or PALES restraints, or a table with "
    "headings such as: residue 1, atom 1, residue 2, atom 2, upper; or: residue, RDC, error"
)


def parse_restraints(
    files: Iterable[NamedContent], tables: Sequence[ShiftTable], *, optional_files: Iterable[NamedContent] = ()
) -> RestraintSet:
    """Return the restraints in `optional_files` and `files`, which are (name, content) pairs. No file is opened.

    `tables` give the molecule; they may be empty if a file declares its sequence. One of `files` without restraints
    raises `InputError`. `optional_files` are shift files, of which only NEF and NMR-STAR are parsed. An error in the
    restraints of one gives a note, since its shifts are still of use. Dihedrals that shiftfold added to it are ignored.
    """
    files, optional_contents = list(files), dict(optional_files)
    try:
        return _assemble_restraints(files, optional_contents.items(), tables)
    except InputError as error:
        if error.source not in optional_contents or error.source in dict(files):
            raise
        del optional_contents[error.source]
        restraints = parse_restraints(files, tables, optional_files=optional_contents.items())
        location = ":".join(str(part) for part in (PurePath(error.source).name, error.line) if part)
        message = render_message(t"the restraints of {location} are left out: {error.message}")
        return replace(restraints, notes=(Note("restraints_unreadable", message), *restraints.notes))


def _assemble_restraints(
    files: Iterable[NamedContent], optional_files: Iterable[NamedContent], tables: Sequence[ShiftTable]
) -> RestraintSet:
    assembler = RestraintAssembler(tables)
    parsed_files = []
    for is_optional, named_contents in ((True, optional_files), (False, files)):
        for source, content in named_contents:
            with locate_errors(source):
                parsed = parse_content(content, source, is_star_only=is_optional)
                if parsed and is_optional:
                    parsed.remove_predicted_lists()
                if parsed and parsed.lists:
                    parsed_files.append((source, parsed, assembler.match_declared_chains(parsed), is_optional))
                elif not is_optional:
                    line = parsed.rejected_lines[0][1] if parsed and parsed.rejected_lines else None
                    raise InputError("no_restraints", _NO_RESTRAINTS, line=line)
    for source, parsed, declared_lookups, is_optional in parsed_files:
        with locate_errors(source):
            assembler.add_file(source, parsed, declared_lookups, is_optional)
    return assembler.create_set()


def is_restraint_file(content: bytes, source: str, shift_error_code: str) -> bool:
    """Return whether a file, which the shift reader rejected with `shift_error_code`, holds restraints.

    A damaged shift file is not one: neither STAR that has shifts, nor text of which most lines are no restraints.
    """
    try:
        parsed = parse_content(content, source)
    except InputError:
        return False
    if not parsed or not parsed.lists:
        return False
    if parsed.chains:
        return shift_error_code == "no_shifts"
    return shift_error_code in ("no_shifts", "unknown_format") or parsed.row_count > 2 * len(parsed.rejected_lines)


def read_restraints(paths: PathName | Iterable[PathName], tables: Sequence[ShiftTable] = ()) -> RestraintSet:
    """Return the restraints in one file or several. Give a CYANA `.lol` with its `.upl` to have them joined."""
    paths = [paths] if isinstance(paths, str | os.PathLike) else paths
    return parse_restraints(((os.fspath(path), read_file(path)) for path in paths), tables)
