"""The paths of Rosetta's database and fragment library, for the flags files."""

import re
from dataclasses import dataclass
from pathlib import Path

from shiftfold.core.data.errors import InputError

VALL = "vall.jul19.2011.gz"  # the fragment library of Rosetta's own picker


@dataclass(frozen=True)
class Installation:
    """A path is None if it is unknown."""

    database: Path | None = None
    vall: Path | None = None

    @classmethod
    def from_directory(cls, directory: Path | None, vall: Path | None) -> Installation:
        """`directory` is the bundle, or its main or source directory. `vall` overrides the library in it."""
        database = _find_database(directory.expanduser().resolve()) if directory else None
        if database and not vall:
            candidates = (parent / "tools" / "fragment_tools" / VALL for parent in database.parents[:2])
            vall = next(filter(Path.is_file, candidates), None)
        if vall:
            vall = vall.expanduser().resolve()
            if not vall.is_file():
                raise InputError(
                    "no_rosetta", t"is not a file; give {'vall':option} a library such as {VALL}", str(vall)
                )
        for path in (database, vall):
            if path and re.search(r'["\r\n]', str(path)):
                raise InputError("no_rosetta", "a flags file cannot hold a quote or line break; rename this", str(path))
        return cls(database, vall)


def _find_database(directory: Path) -> Path:
    for main in (directory, directory / "main", directory.parent):
        if (main / "database").is_dir():
            return main / "database"
    raise InputError("no_rosetta", "has no Rosetta database; give the directory that contains main/", str(directory))
