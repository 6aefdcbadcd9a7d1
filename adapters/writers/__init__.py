"""The output formats by name. `dispatch` has their writers, so that `--help` can list these without numpy."""

from pathlib import PurePath
from typing import Literal, NamedTuple

from shiftfold.core.data.errors import InputError


class Format(NamedTuple):
    file_name: str  # in an output directory; its suffix also selects the format
    scope: Literal["chain", "list", "all"]  # how much one file holds
    input_type: Literal["tables", "predictions", "either"]
    summary: str


FORMATS = {
    "json": Format("result.json", "all", "predictions", "the result object"),
    "tsv": Format("residues.tsv", "all", "either", "a row for each residue"),
    "csv": Format("residues.csv", "all", "either", "a row for each residue"),
    "xml": Format("result.xml", "all", "predictions", "segments and residues"),
    "nef": Format("result.nef", "all", "either", "shifts, secondary structure and restraints"),
    "star": Format("result.str", "all", "either", "the same as NMR-STAR 3"),
    "talos": Format("shifts.tab", "chain", "tables", "TALOS shift table"),
    "shifty": Format("shifts.shifty", "chain", "tables", "SHIFTY shift table"),
    "pred": Format("pred.tab", "chain", "predictions", "angles, in TALOS's layout"),
    "predss": Format("predSS.tab", "chain", "predictions", "secondary structure, in TALOS's layout"),
    "preds2": Format("predS2.tab", "chain", "predictions", "order parameters, in TALOS's layout"),
    "predchi1": Format("predChi1.tab", "chain", "predictions", "chi1 rotamers, in TALOS's layout"),
    "ss2": Format("structure.ss2", "chain", "predictions", "secondary structure, as PSIPRED has it"),
    "cyana": Format("dihedrals.aco", "chain", "predictions", "CYANA dihedral restraints"),
    "xplor": Format("dihedrals.tbl", "list", "predictions", "XPLOR/CNS dihedral restraints"),
    "pymol": Format("pymol.pml", "list", "predictions", "PyMOL script"),
    "chimerax": Format("chimerax.defattr", "list", "predictions", "ChimeraX attributes"),
    "svg": Format("figure.svg", "chain", "predictions", "figure"),
    "png": Format("figure.png", "chain", "predictions", "figure"),
    "pdf": Format("figure.pdf", "chain", "predictions", "figure"),
    "html": Format("report.html", "all", "predictions", "self-contained report"),
}
DEFAULT_FORMATS = ("json", "tsv", "nef", "star", "talos", "ss2", "cyana", "xplor", "pymol", "chimerax", "svg", "html")
SHIFT_FORMATS = tuple(name for name, entry in FORMATS.items() if entry.input_type != "predictions")
SIDECAR_FORMATS = {"talos": ("pred", "predss", "preds2", "predchi1")}  # added to a format in an output directory

_ALIASES = {"nmrstar": "star", "nmr-star": "star", "cns": "xplor", "psipred": "ss2", "htm": "html"}
_NAMES = {entry.file_name.split(".")[1]: name for name, entry in reversed(FORMATS.items())} | _ALIASES
_NAMES |= {name: name for name in FORMATS} | {entry.file_name.lower(): name for name, entry in FORMATS.items()}


def resolve_format_name(name_or_suffix: str) -> str:
    """Return the key in FORMATS for a format's name or suffix, in any letter case."""
    if name_or_suffix.lower() in ("gromacs", "itp"):
        raise InputError("bad_format", "GROMACS needs your atom numbers; run `shiftfold gromacs INPUT topol.top`")
    if name_or_suffix.lower() not in _NAMES:
        raise InputError("bad_format", f"there is no format {name_or_suffix!r}; choose from {', '.join(FORMATS)}")
    return _NAMES[name_or_suffix.lower()]


def infer_format(path: PurePath) -> str:
    """Return the key in FORMATS that the name or suffix of `path` selects."""
    name = _NAMES.get(path.name.lower()) or _NAMES.get(path.suffix.lower()[1:])
    if name is None:
        hint = "use a suffix such as .tab, .str, .nef or .csv, or name the format"
        raise InputError("bad_format", f"the format cannot be inferred from the file name; {hint}", str(path))
    return name
