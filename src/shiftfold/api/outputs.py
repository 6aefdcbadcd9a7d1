"""The output options that jobs share, and writing the result of a comparison, a ranking or a series."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from shiftfold.adapters.output.atomic_writes import check_not_existing, write_files
from shiftfold.core.data.declarations import OUTPUT_GROUP, declare_option, options_class
from shiftfold.core.data.errors import UsageError

if TYPE_CHECKING:
    from shiftfold.adapters.writers.rendered_result import RenderedResult

OVERWRITE_HELP = "Replace earlier results. An input is never replaced."

# An output with one of these suffixes is meant as a file, so no directory is created for it.
_FILE_SUFFIXES = frozenset({"cif", "csv", "eps", "html", "jpeg", "jpg", "pdb", "ps", "tif", "tiff", "txt", "xlsx"})


@dataclass
class JobLog:
    """What a job reports besides its result: the notes that the command prints, and the paths that it wrote."""

    notes: list[str] = field(default_factory=list)
    paths: list[Path] = field(default_factory=list)

    def add_notes(self, notes: Iterable[object]) -> None:
        self.notes += map(str, notes)


def declare_output_option(default: Any, help: str, **metadata: Any) -> Any:
    """Declare a job's `output`."""
    return declare_option(default, help, OUTPUT_GROUP, short_flag="-o", **metadata)


@options_class
class OutputOptions:
    """The base of every job's options."""

    overwrite: bool = declare_option(False, OVERWRITE_HELP, OUTPUT_GROUP)


@options_class
class ResultOutputOptions(OutputOptions):
    """The base of the options of a job whose result `write_rendered_result` writes."""

    output: tuple[Path, ...] = declare_output_option(
        (), "A directory for all the results; or one file, such as a .tsv, .json, .svg, .png or .pdf. May be repeated."
    )


def write_rendered_result(
    findings: RenderedResult, job_name: str, options: ResultOutputOptions, log: JobLog | None
) -> None:
    """Write each of `options.output`. The files in a directory are named after `job_name`."""
    from shiftfold.adapters.output.directory import write_directory
    from shiftfold.adapters.output.provenance import Provenance

    log = log or JobLog()
    single_files, directories = {}, []
    for path in options.output:
        suffix = path.suffix.lower()[1:]
        if suffix in findings.files and not path.is_dir():
            single_files[path] = findings.files[suffix]()
        elif suffix in _FILE_SUFFIXES and not path.is_dir():
            suffixes = ", ".join(f".{name}" for name in findings.files)
            raise UsageError("bad_format", t"{'output':option} must be a directory or end in {suffixes}, got {path}")
        else:
            directories.append(path)
    if not options.overwrite:
        check_not_existing(single_files)
    log.paths += single_files
    for directory in directories:
        files = findings.render_directory_files(job_name)
        log.add_notes(write_directory(directory, files, Provenance(job_name), overwrite=options.overwrite))
        log.paths += [directory / name for name in files]
    write_files(single_files, overwrite=options.overwrite)
