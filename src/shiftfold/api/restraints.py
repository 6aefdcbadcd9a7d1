"""The experimental restraints of a job: the options that select them, and loading them."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Self

from shiftfold.core.data.declarations import declare_option, options_class
from shiftfold.core.data.errors import InputError

if TYPE_CHECKING:
    from shiftfold.adapters.output.input_registry import PathName
    from shiftfold.core.data.prediction import Prediction
    from shiftfold.core.data.restraints import RestraintSet
    from shiftfold.core.data.table import ShiftTable

RESTRAINTS_GROUP = "Experimental restraints"

type RestraintFile = PathName | tuple[str, bytes | str | Path]  # a path, or a file's name with its content or path
type RestraintInput = RestraintSet | PathName | Iterable[RestraintFile] | None


@options_class
class RestraintOptions:
    """Which distance, dihedral and RDC restraints to use."""

    restraints: tuple[Path, ...] = declare_option(
        (),
        "A file of NOEs, other distances, dihedrals or RDCs, besides the input's. May be repeated.",
        RESTRAINTS_GROUP,
    )
    no_restraints: bool = declare_option(
        False, "Leave out the restraints in a NEF or NMR-STAR input.", RESTRAINTS_GROUP, label="Ignore the input's"
    )

    def add_paths(self, paths: Sequence[Path]) -> Self:
        """Return the options with `paths` before those of `restraints`."""
        return replace(self, restraints=(*paths, *self.restraints)) if paths else self


def read_restraints(
    paths: PathName | Iterable[PathName], tables: ShiftTable | Prediction | Iterable[ShiftTable | Prediction] = ()
) -> RestraintSet:
    """Return the restraints in one file or several, matched to the chains of `tables`.

    The format is detected from the content. `tables` may be omitted if a file declares its sequence, as NEF does.
    """
    from shiftfold.adapters.readers import restraints as restraint_reader
    from shiftfold.adapters.writers.identifiers import get_table
    from shiftfold.api.inputs import list_inputs

    return restraint_reader.read_restraints(paths, list(map(get_table, list_inputs(tables))))


def load_restraints(
    tables: Sequence[ShiftTable], options: RestraintOptions, restraints: RestraintInput = None
) -> RestraintSet:
    """Return the restraints for the chains of one molecular system; the set is empty if there are none.

    They are those of the NEF or NMR-STAR files that `tables` were read from, unless `options.no_restraints`, and those
    of the files in `options.restraints` and `restraints`. A `RestraintSet` replaces the input's restraints.
    """
    from shiftfold.core.data.restraints import RestraintSet

    if isinstance(restraints, RestraintSet):
        _check_chains(restraints, tables)
        other_restraints = load_restraints(tables, replace(options, no_restraints=True))
        return restraints.merge_restraints(other_restraints) if other_restraints else restraints
    added_files = [restraints] if isinstance(restraints, str | os.PathLike) else list(restraints or ())
    added_contents = [
        _load_content(file) for file in dict.fromkeys([*options.restraints, *map(_check_file, added_files)])
    ]
    input_contents = {} if options.no_restraints else _find_input_contents(tables, added_contents)
    if not input_contents and not added_contents:
        return RestraintSet()
    from shiftfold.adapters.readers.restraints import parse_restraints

    return parse_restraints(added_contents, tables, optional_files=input_contents.items())


def load_restraints_by_table(
    tables: Sequence[ShiftTable], options: RestraintOptions, restraints: RestraintInput = None
) -> list[RestraintSet]:
    """Return a set for each table. Tables of the same source file share one, and different files do not mix."""
    if isinstance(restraints, Iterator):
        restraints = list(restraints)
    restraints_by_source = {
        source: load_restraints([table for table in tables if table.source == source], options, restraints)
        for source in dict.fromkeys(table.source for table in tables)
    }
    return [restraints_by_source[table.source] for table in tables]


def _check_file(file: object) -> Path | tuple[str, bytes | str]:
    match file:
        case str() | os.PathLike():
            return Path(file)
        case (str(name), bytes() | str() | Path() as content):
            return content if isinstance(content, Path) else (name, content)
    message = t"{'restraints':option} must be paths or one RestraintSet, got a {type(file).__name__}"
    raise InputError("bad_option", message)


def _load_content(file: Path | tuple[str, bytes | str]) -> tuple[str, bytes | str]:
    from shiftfold.adapters.readers.content import read_file

    return file if isinstance(file, tuple) else (os.fspath(file), read_file(file))


def _find_input_contents(
    tables: Sequence[ShiftTable], added_contents: Sequence[tuple[str, bytes | str]]
) -> dict[str, bytes | str]:
    """Return the content of each STAR input by its name, except one that is in `added_contents` too."""
    contents = {table.source: table.star_content for table in tables if table.star_content}
    return {name: content for name, content in contents.items() if all(content != added for _, added in added_contents)}


def _check_chains(restraints: RestraintSet, tables: Sequence[ShiftTable]) -> None:
    if restraints and not any(restraints.find_table_chain(table) for table in tables):
        message = "the RestraintSet was read for other chains or another numbering; use read_restraints(paths, tables)"
        raise InputError("sequence_mismatch", message)
