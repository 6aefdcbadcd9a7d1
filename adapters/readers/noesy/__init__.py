"""NOESY peak lists of any supported format, read into `PeakList`s whose assignments are matched to a chain."""

import os
from collections.abc import Iterable
from pathlib import Path, PurePath

from shiftfold.adapters.output.input_registry import PathName
from shiftfold.adapters.readers.content import decode_text, decompress_content, locate_errors, read_file
from shiftfold.adapters.readers.formats.detection import is_star
from shiftfold.adapters.readers.noesy import programs, xeasy
from shiftfold.adapters.readers.noesy.assembly import assemble_peak_list
from shiftfold.adapters.readers.noesy.rows import RawList, check_peak_count
from shiftfold.adapters.readers.noesy.star import parse_star
from shiftfold.adapters.readers.noesy.tables import parse_tables
from shiftfold.adapters.readers.nomenclature.labels import Resonance
from shiftfold.adapters.readers.restraints.formats.detection import WORKBOOK_MAGIC
from shiftfold.adapters.unique_names import make_names_unique
from shiftfold.core.data.errors import InputError
from shiftfold.core.data.peaks import PeakList
from shiftfold.core.data.table import ShiftTable

type NamedContent = tuple[str, bytes | str]  # a file's name and content

_HEAD_LENGTH = 20_000  # the characters in which a format must show itself
_NO_PEAKS = (
    "no NOESY peaks were found; give a NEF or NMR-STAR file with a NOESY spectrum, or a peak list from XEASY, CYANA, "
    "Sparky, POKY, NMRView, NMRPipe or CcpNmr"
)


def _parse_plain_text(text: str) -> list[RawList]:
    head = text[:_HEAD_LENGTH]
    if programs.is_nmrview(head):
        return programs.parse_nmrview(text)
    if programs.is_nmrpipe(head):
        return programs.parse_nmrpipe(text)
    if axis_count := xeasy.count_axes(head):
        return xeasy.parse_xeasy(text, axis_count)
    return parse_tables(text) or programs.parse_sparky(text)


def _parse_content(content: bytes | str, is_requested: bool) -> tuple[list[RawList], dict[int, Resonance]]:
    """Return a file's peak lists or, if it is a `.prot` file, its atom numbers."""
    content = decompress_content(content) if isinstance(content, bytes) else content
    if isinstance(content, bytes) and content.startswith(WORKBOOK_MAGIC):
        from shiftfold.adapters.readers.tabular import workbook

        sheets = workbook.read_sheets(content) if is_requested else {}
        return [item for text in sheets.values() for item in _parse_plain_text(text)], {}
    text = decode_text(content)
    if is_star(text):
        return parse_star(text, is_requested, _parse_plain_text), {}
    if xeasy.parse_atom_numbers(text[:_HEAD_LENGTH]):
        return [], xeasy.parse_atom_numbers(text)
    return _parse_plain_text(text) if is_requested else [], {}


def parse_peak_lists(
    files: Iterable[NamedContent],
    table: ShiftTable,
    *,
    include_input: bool = False,
    optional_files: Iterable[NamedContent] = (),
) -> tuple[PeakList, ...]:
    """Return the NOESY lists in `files`, each of which must have peaks or be a `.prot` file. No file is opened.

    With `include_input`, the NOESY spectra of the NEF or NMR-STAR file that `table` is from come first. XEASY atom
    numbers refer to the `.prot` file with the list's own stem, or else to the first, in `optional_files` or `files`.
    """
    contents = [(source, content, False) for source, content in optional_files]
    contents += [(source, content, True) for source, content in files]
    if include_input and table.star_content and all(table.star_content != content for _, content, _ in contents):
        contents.insert(0, (table.source, table.star_content, False))
    raw_lists: list[tuple[str, RawList]] = []
    atom_numbers_by_stem: dict[str, dict[int, Resonance]] = {}
    for source, content, is_requested in contents:
        with locate_errors(source):
            lists, atom_numbers = _parse_content(content, is_requested)
            lists = [item for item in lists if item.peaks]
            if atom_numbers:
                atom_numbers_by_stem.setdefault(_get_stem(source), atom_numbers)
            elif not lists and is_requested:
                raise InputError("no_peaks", _NO_PEAKS)
            raw_lists += [(source, item) for item in lists]
            check_peak_count(sum(len(item.peaks) for _, item in raw_lists))
    default_atom_numbers = next(iter(atom_numbers_by_stem.values()), {})
    names = make_names_unique((raw.name or _get_stem(source) for source, raw in raw_lists), fold_case=True)
    peak_lists = []
    for name, (source, raw) in zip(names, raw_lists, strict=True):
        with locate_errors(source):
            atom_numbers = atom_numbers_by_stem.get(_get_stem(source), default_atom_numbers)
            peak_lists.append(assemble_peak_list(raw, name, source, table, atom_numbers))
    return tuple(peak_lists)


def _get_stem(source: str) -> str:
    return PurePath(source.removesuffix(".gz")).stem or "noesy"


def read_peak_lists(
    files: PathName | Iterable[PathName | NamedContent], table: ShiftTable, *, include_input: bool = False
) -> tuple[PeakList, ...]:
    """Return the NOESY lists in one file or several, each a path or a (name, content) pair.

    The format is detected from the content. For the atom numbers of an XEASY list at a path, `NAME.prot` beside
    `NAME.peaks` or `NAME_OTHER.peaks` is read too, and so is the table's file if it is a `.prot`.
    """
    items = [files] if isinstance(files, str | os.PathLike) else list(files)
    sources = list(dict.fromkeys(os.fspath(item) for item in items if not isinstance(item, tuple)))
    atom_lists = [
        str(path.with_name(f"{stem}.prot"))
        for path in map(Path, sources)
        if path.suffix == ".peaks"
        for stem in (path.stem, path.stem.partition("_")[0])
    ]
    if sources and table.source.removesuffix(".gz").endswith(".prot"):
        atom_lists.insert(0, table.source)
    atom_lists = [source for source in dict.fromkeys(atom_lists) if source not in sources and os.path.isfile(source)]
    contents = [
        *((source, read_file(source)) for source in sources),
        *(item for item in items if isinstance(item, tuple)),
    ]
    optional_files = [(source, read_file(source)) for source in atom_lists]
    return parse_peak_lists(contents, table, include_input=include_input, optional_files=optional_files)


def is_noesy_list(content: bytes | str) -> bool:
    """Whether a file other than NEF or NMR-STAR is a peak list with two proton axes."""
    try:
        content = decompress_content(content) if isinstance(content, bytes) else content
        if not (isinstance(content, bytes) and content.startswith(WORKBOOK_MAGIC)) and is_star(decode_text(content)):
            return False
        peak_lists = parse_peak_lists([("", content)], ShiftTable.from_sequence("A"))
    except InputError:
        return False
    return any(peaks.is_proton_axis.sum() == 2 for peaks in peak_lists)
