"""Printing the result of `compare`, `rank` and `series`."""

import sys
from typing import TYPE_CHECKING

import typer

from shiftfold.adapters.text_formatting import strip_control_characters
from shiftfold.api.outputs import JobLog
from shiftfold.commands.messages import print_written_paths
from shiftfold.core.data.declarations import OUTPUT_GROUP, declare_option, options_class
from shiftfold.core.data.errors import UsageError

if TYPE_CHECKING:
    from shiftfold.adapters.writers.rendered_result import RenderedResult


@options_class
class PrintOptions:
    """What to print in place of the summary."""

    json: bool = declare_option(False, "Print the whole result as JSON.", OUTPUT_GROUP)
    tsv: bool = declare_option(False, "Print the whole table, tab-separated.", OUTPUT_GROUP)

    def __post_init__(self) -> None:
        if self.json and self.tsv:
            raise UsageError("bad_option", "give --json or --tsv, not both; -o writes both to files")


def print_result(findings: RenderedResult, options: PrintOptions, log: JobLog) -> None:
    from shiftfold.commands.summary import format_notes

    if options.json or options.tsv:
        sys.stdout.write(str(findings.files["json" if options.json else "tsv"]()))
    else:
        sys.stdout.write(strip_control_characters(findings.summary))
    if not options.json:
        for line in format_notes(list(dict.fromkeys(findings.notes))):
            typer.echo(line, err=True)
    print_written_paths(log.paths)
