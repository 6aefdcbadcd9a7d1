"""Classification of a directory's files into inputs, sidecar sequence files, and groups of per-nucleus files.

A protein with one file for each nucleus, as `a.ca` and `a.cb`, is one input. Its name is the directory's if it is the
only input there, and otherwise the files' common name without the nucleus: `a`.
"""

import os
import re
from collections import defaultdict
from typing import NamedTuple

from shiftfold.adapters.output.input_registry import open_input
from shiftfold.adapters.readers.nomenclature.atoms import normalise_atom_name

_SIDECAR_SUFFIXES = (".seq", ".fasta", ".fa", ".seq.txt")
_PLUMED_TEMPLATE = "template.pdb"
_IGNORED_NAME = re.compile(
    r"^[.]|^~\$|~$|^readme|^thumbs\.db$|\.(ss2|pssm|pdb|md|json|html|png|svg|pdf|ini|db|mdb|ssp)$", re.IGNORECASE
)

_NUCLEUS = (
    r"(?:1(?=h)|13(?=c)|15(?=n))?"
    r"(?P<nucleus>[ch][ _-]?(?:alpha|\u03b1)|c[ _-]?(?:beta|\u03b2|prime|['\u2019\u2032])"
    r"|carbonyl|ca|cb|co|ha|hn|nh|c|h|n)"
)
_TEXT_SUFFIX = r"(?P<after>\.(?:txt|dat|csv|tsv)|)"
_PLUMED_NAME = re.compile(rf"(?P<before>.*[_.-]|){_NUCLEUS}(?P<after>_?shifts?(?:\.\w+)?)", re.IGNORECASE)
_SSP_NAME = re.compile(rf"(?P<before>.+)\.{_NUCLEUS}{_TEXT_SUFFIX}", re.IGNORECASE)
_TYPED_NAME = re.compile(rf"(?P<before>.*[_-]|){_NUCLEUS}{_TEXT_SUFFIX}", re.IGNORECASE)
_DECIMAL = re.compile(rb"\d\.\d")
_FIELD = re.compile(rb"[^\s,;]+")
_MAX_FIELDS = 3  # number, name and shift
_MIN_DATA_ROW_FRACTION = 0.7  # the rest may be a title or comments
_SHIFT = re.compile(rb"(?:[2-9]|[1-9]\d+)\.\d+")  # too large to be a shift's error
_HEAD_BYTES = 2000


class NucleusFile(NamedTuple):
    protein: str  # the file's name without the nucleus, which the files of one protein share
    nucleus: str
    is_plumed: bool


def parse_nucleus_file_name(path: str) -> NucleusFile | None:
    """Return the protein and nucleus in a name such as `a.ca`, `CAshifts.dat` or `a_CA.txt`, or None."""
    name = os.path.basename(path).removesuffix(".gz")
    for pattern in (_SSP_NAME, _PLUMED_NAME, _TYPED_NAME):
        if match := pattern.fullmatch(name):
            protein = (match["before"].rstrip("_.-") + match["after"].partition(".")[0]).strip("_")
            nucleus, _ = normalise_atom_name(match["nucleus"].replace("-", ""))
            return NucleusFile(protein or "shifts", nucleus, pattern is _PLUMED_NAME)
    return None


def _get_stem(path: str) -> str:
    return os.path.splitext(path.removesuffix(".gz"))[0]


def _list_candidate_files(directory: str) -> list[str]:
    """Return the sorted paths in `directory`, without hidden files, sidecar files and other file types."""
    try:
        paths = sorted(
            entry.path for entry in os.scandir(directory) if entry.is_file() and not _IGNORED_NAME.search(entry.name)
        )
    except OSError:
        return []
    sidecar_paths = {
        _get_stem(path) + suffix
        for path in paths
        if not path.endswith(_SIDECAR_SUFFIXES)
        for suffix in _SIDECAR_SUFFIXES
    }
    return [path for path in paths if path not in sidecar_paths]


def _has_one_nucleus_rows(path: str) -> bool:
    """Return whether the file has one shift for each residue. `N_shifts.csv` may name a domain, `CaM_Ca.txt` an ion."""
    try:
        with open_input(path) as stream:
            lines = stream.read(_HEAD_BYTES).splitlines()
    except OSError:
        return False
    rows = [_FIELD.findall(line) for line in lines if _DECIMAL.search(line)]
    short_rows = [row for row in rows if 1 < len(row) <= _MAX_FIELDS and sum(map(bool, map(_SHIFT.match, row[1:]))) < 2]
    residues = {row[0] + row[1] if row[0].isalpha() else row[0] for row in short_rows}
    return path.endswith(".gz") or len(residues) >= len(rows) * _MIN_DATA_ROW_FRACTION


def _group_by_protein(paths: list[str]) -> dict[str, list[str]]:
    """Return the paths of each protein that has several per-nucleus files, by protein name."""
    groups: defaultdict[str, list[str]] = defaultdict(list)
    for path in paths:
        if (nucleus_file := parse_nucleus_file_name(path)) and _has_one_nucleus_rows(path):
            groups[nucleus_file.protein].append(path)
    return {protein: files for protein, files in groups.items() if len(files) > 1}


def _is_sequence_file(path: str) -> bool:
    return path.endswith(_SIDECAR_SUFFIXES)


def list_inputs(directory: str) -> list[str]:
    """Return the sorted inputs in `directory`; empty if it is not a directory."""
    paths = _list_candidate_files(directory)
    proteins = _group_by_protein(paths)
    grouped_paths = {path for files in proteins.values() for path in files}
    other_paths = [path for path in paths if path not in grouped_paths]
    if len(proteins) == 1 and all(map(_is_sequence_file, other_paths)):
        return [directory]
    return sorted([*other_paths, *(os.path.join(directory, protein) for protein in proteins)])


def list_protein_files(source: str) -> list[str]:
    """Return the per-nucleus files of the protein named `source`; empty if it is a file or no such protein."""
    if os.path.isfile(source):
        return []
    if os.path.isdir(source):
        proteins = _group_by_protein(_list_candidate_files(source))
        if len(proteins) == 1:
            return next(iter(proteins.values()))
    directory, protein = os.path.split(source)
    return _group_by_protein(_list_candidate_files(directory or os.curdir)).get(protein, [])


def find_sidecar_file(source: str) -> str | None:
    """Return the path of the sequence file that accompanies `source`, or None."""
    files = list_protein_files(source)
    path = files[0] if files else source
    directory = os.path.dirname(path)
    candidate_paths = [_get_stem(path) + suffix for suffix in _SIDECAR_SUFFIXES]
    if nucleus_file := parse_nucleus_file_name(path):
        candidate_paths += [os.path.join(directory, nucleus_file.protein + suffix) for suffix in _SIDECAR_SUFFIXES]
        if nucleus_file.is_plumed:
            candidate_paths.append(os.path.join(directory, _PLUMED_TEMPLATE))
    if files and os.path.isdir(source):
        candidate_paths += filter(_is_sequence_file, _list_candidate_files(source))
    return next(filter(os.path.isfile, candidate_paths), None)
