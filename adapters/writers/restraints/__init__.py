"""The restraint formats by name. `dispatch` has their writers, so that `--help` can list these without numpy."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path, PurePath
from typing import Literal

from shiftfold.core.data.errors import UsageError

RestraintFormat = Literal["nef", "nmrstar", "cyana", "xplor", "rosetta", "pales", "csv"]

# The formats that hold no shifts, by the name that `convert` takes.
RESTRAINT_FORMATS: dict[str, RestraintFormat] = {
    "cyana": "cyana",
    "xplor": "xplor",
    "rosetta": "rosetta",
    "pales": "pales",
    "restraints-csv": "csv",
}
_ALIASES = {"cns": "xplor", "x-plor": "xplor", "aria": "xplor", "dc": "pales"}
_NAMES_BY_SUFFIX = {"upl": "cyana", "lol": "cyana", "aco": "cyana", "tbl": "xplor", "cst": "rosetta"}
_EXCLUSIVE_SUFFIXES = (".upl", ".lol", ".aco", ".rdc", ".cst")  # each means one type of restraint


def infer_restraint_format(format_name: str | None, output: PurePath) -> str | None:
    """Return the key in `RESTRAINT_FORMATS` for `format_name`, or else for the suffix of `output`; None if neither."""
    word = (format_name or output.suffix[1:]).lower()
    if word == "rdc":
        raise UsageError(
            "bad_format", t"CYANA and Rosetta both have .rdc files; give {'format':option} cyana or rosetta"
        )
    return word if word in RESTRAINT_FORMATS else (_ALIASES | _NAMES_BY_SUFFIX).get(word)


def plan_output_paths(file_names: Sequence[str], output: Path) -> list[Path]:
    """Return a path for each of a format's files. An `output` without a suffix is a directory for them.

    Otherwise the first file with its suffix gets that path, and the others are named after it: `a.upl` and `a.aco`, or
    `a.tbl` and `a_dihedrals.tbl`. A suffix such as `.upl` is never given to a file of another type.
    """
    if output.is_dir() or (not output.suffix and len(file_names) > 1):
        return [output / name for name in file_names]
    suffixes = [PurePath(name).suffix for name in file_names]
    suffix_counts = Counter(suffixes)
    paths = [
        output.with_suffix(suffix)
        if suffix_counts[suffix] == 1
        else output.with_name(f"{output.stem}_{name.removeprefix('restraints.')}")
        for name, suffix in zip(file_names, suffixes, strict=True)
    ]
    output_suffix = output.suffix.lower()
    if output_suffix in suffixes:
        paths[suffixes.index(output_suffix)] = output
    elif output_suffix not in _EXCLUSIVE_SUFFIXES:
        paths[0] = output
    return paths
