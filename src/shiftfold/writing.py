"""`shiftfold.write` and `shiftfold.writing.export`."""

import re
from collections.abc import Hashable, Iterable, Mapping, Sequence
from pathlib import Path, PurePosixPath

from shiftfold.adapters.output.atomic_writes import write_files
from shiftfold.adapters.output.input_registry import PathName, register_inputs, track_inputs
from shiftfold.adapters.readers.directories import find_sidecar_file, list_protein_files
from shiftfold.adapters.writers import DEFAULT_FORMATS, FORMATS, SIDECAR_FORMATS, infer_format, resolve_format_name
from shiftfold.adapters.writers.identifiers import get_table, join_lines, sanitise_comment
from shiftfold.core.data.errors import InputError
from shiftfold.core.data.prediction import Prediction
from shiftfold.core.data.restraints import RestraintSet
from shiftfold.core.data.table import Note, ShiftTable
from shiftfold.reading import parse_tables

type Writable = ShiftTable | Prediction | Iterable[ShiftTable | Prediction]

_PEAK_TAG = re.compile(r"_nef_peak\.|_Spectral_peak_list\.")
_PEAKS_LEFT_OUT = (
    "the input's peak lists are left out: they are copied only from NEF, with its shifts as they were read"
)


def write(it: Writable, path: PathName, format: str | None = None, *, overwrite: bool = False) -> list[Path]:
    """Write shifts or predictions in the format that `format` names, or else the path's suffix. Return the paths.

    A prediction's shifts are written as read; `prediction.corrected` is the table as used. Where the format holds one
    chain or list, several get a file each: `shifts.tab` becomes `shifts_A.tab` and `shifts_B.tab`. The file that the
    shifts were read from is never replaced, nor is its sequence file.
    """
    path = Path(path)
    items = _list_items(it)
    files = plan_paths(render_format(items, format or infer_format(path)), path)
    with track_inputs():
        protect_source_files(items)
        write_files(files, overwrite=overwrite)
    return list(files)


def plan_paths(contents: Mapping[str, str | bytes], path: Path) -> dict[Path, str | bytes]:
    """Return the `contents` of `render_format` by their paths: `path`, with each label after its stem."""
    return {path.parent / f"{path.stem}_{label}{path.suffix}" if label else path: contents[label] for label in contents}


def export(predictions: Writable, formats: Iterable[str] = DEFAULT_FORMATS) -> dict[str, str | bytes]:
    """Return the files of an output directory, by relative path. Nothing is written.

    Where a format holds one chain or list, several get a subdirectory each.
    """
    items = _list_items(predictions)
    names = list(map(resolve_format_name, formats))
    if all(isinstance(item, Prediction) for item in items):
        names += [sidecar_name for name in names for sidecar_name in SIDECAR_FORMATS.get(name, ())]
    return {
        str(PurePosixPath(label, FORMATS[name].file_name)): content
        for name in dict.fromkeys(names)
        for label, content in render_format(items, name).items()
    }


def render_format(items: Writable, format_name: str) -> dict[str, str | bytes]:
    """Return the content of each file that one format needs, by a distinguishing label; a single file's is ""."""
    from shiftfold.adapters.writers import dispatch  # which imports a dozen writers

    items, format_name = _list_items(items), resolve_format_name(format_name)
    return {"": render_nef(items)[0]} if format_name == "nef" else dispatch.render_format(items, format_name)


def render_nef(
    items: Sequence[ShiftTable | Prediction], restraints: RestraintSet | None = None
) -> tuple[str, Sequence[Note]]:
    """Return a NEF file, and notes on what it lacks. `restraints`, if not None, replace those of the input.

    The frames of a NEF input are copied if its tables are unchanged, and either all are among `items` or those are
    predictions. Otherwise the file is built from the tables and the restraints.
    """
    from shiftfold.adapters.readers.content import decode_text, decompress_content
    from shiftfold.adapters.writers.formats import nef

    tables = list(map(get_table, items))
    content = tables[0].star_content if len({(table.source, table.star_content) for table in tables}) == 1 else None
    if content is None and not restraints:
        return nef.render_entry(items), restraints.notes if restraints is not None else ()

    from shiftfold.adapters.readers.restraints import parse_restraints
    from shiftfold.adapters.writers.formats.nef_source import NefSource
    from shiftfold.adapters.writers.restraints import documents

    notes: tuple[Note, ...] = ()
    if content is not None:
        text = decode_text(decompress_content(content) if isinstance(content, bytes) else content)
        source = NefSource.from_text(text)
        chain_names = {chain.name for chain in restraints.chains} if restraints else set()
        if source and chain_names <= source.list_chain_codes() and (source_tables := _read_unchanged(text, items)):
            return source.render_entry(items, source_tables, restraints), restraints.notes if restraints else ()
        if _PEAK_TAG.search(text):
            notes = (Note("peaks_left_out", _PEAKS_LEFT_OUT),)
        if restraints is None:
            restraints = parse_restraints([], tables, optional_files=[(tables[0].source, text)])
    restraints = restraints if restraints is not None else RestraintSet()
    (entry,) = documents.render_nef(restraints, items).files.values() if restraints else [nef.render_entry(items)]
    notes += restraints.notes
    comments = [f"# {sanitise_comment(str(note))}" for note in notes if not note.routine]
    return entry + join_lines(comments), notes


def _read_unchanged(text: str, items: Sequence[ShiftTable | Prediction]) -> list[ShiftTable]:
    """Return all the tables in `text`, if its frames can stand for `items`; otherwise none."""
    try:
        source_tables = parse_tables(text, "")
    except InputError:  # it was readable only with options
        return []

    def get_identity(table: ShiftTable) -> Hashable:
        return table.list_name, table.chain, table.sequence, table.residue_ids, table.corrected, table.ppm.tobytes()

    identities = {get_identity(get_table(item)) for item in items}
    source_identities = set(map(get_identity, source_tables))
    is_complete = identities == source_identities or all(isinstance(item, Prediction) for item in items)
    return source_tables if len(identities) == len(items) and identities <= source_identities and is_complete else []


def protect_source_files(items: Iterable[ShiftTable | Prediction]) -> None:
    """Register the files that the items were read from as inputs."""
    for source in {get_table(item).source for item in items} - {""}:
        register_inputs([source, *list_protein_files(source), find_sidecar_file(source) or source])


def _list_items(writable: Writable) -> Sequence[ShiftTable | Prediction]:
    items = [writable] if isinstance(writable, ShiftTable | Prediction) else list(writable)
    if not items:
        raise InputError("nothing_to_write", "there is nothing to write; give at least one table or prediction")
    return items
