"""Messages for the person at the terminal, on standard error."""

import sys
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from shiftfold.adapters.text_formatting import strip_control_characters
from shiftfold.adapters.writers.figures.options import MissingGlyphWarning
from shiftfold.api.outputs import JobLog
from shiftfold.core.data.errors import InputError
from shiftfold.core.data.messages import spell_flag


class PrintingLog(JobLog):
    """Prints a job's notes as they arise."""

    def add_notes(self, notes: Iterable[object]) -> None:
        print_notes(notes)


def print_status(message: str) -> None:
    print(strip_control_characters(message), file=sys.stderr)


def print_notes(notes: Iterable[object]) -> None:
    for note in notes:
        print_status(f"note: {note}")


def print_warnings_as_notes() -> None:
    """Print the warnings that are meant for users without Python's file name and source line."""
    show_default = warnings.showwarning

    def show_warning(message: Warning | str, *arguments: Any, **keywords: Any) -> None:
        if isinstance(message, MissingGlyphWarning):
            print_notes([message])
        else:
            show_default(message, *arguments, **keywords)

    warnings.showwarning = show_warning


def print_written_paths(paths: Iterable[Path]) -> None:
    if names := ", ".join(map(str, paths)):
        print_status(f"wrote {names}")


def print_error(error: InputError | str) -> None:
    print_status(f"error: {error.respell_options(spell_flag) if isinstance(error, InputError) else error}")
