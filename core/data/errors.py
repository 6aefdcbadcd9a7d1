"""User-facing errors."""

from string.templatelib import Template
from typing import Self

from shiftfold.core.data.messages import OptionSpelling, render_message, spell_keyword


class InputError(ValueError):
    """A problem that the user can fix. The message states the cause and how to fix it.

    `code` is a short, stable identifier, such as "no_shifts". `source` and `line` locate the problem. A template's
    options are spelled as Python keywords until an interface calls `respell_options`.
    """

    def __init__(self, code: str, message: str | Template, source: str | None = None, line: int | None = None) -> None:
        text = render_message(message, spell_keyword) if isinstance(message, Template) else message
        super().__init__(code, text, source, line)
        self.code, self.message, self.source, self.line = code, text, source, line

    def __str__(self) -> str:
        location = ":".join(str(part) for part in (self.source, self.line) if part)
        return f"{location}: {self.message}" if location else str(self.message)

    def respell_options(self, spelling: OptionSpelling) -> Self:
        return type(self)(self.code, render_message(self.message, spelling), self.source, self.line)


class UsageError(InputError):
    """The options are wrong or contradict each other. A command exits with status 2."""


class OptionValueError(UsageError):
    """An option's value is not of its declared type, or is outside its declared range."""


def make_missing_extra_error(requirement: str, extra: str) -> InputError:
    return InputError("missing_extra", f'{requirement}; in your clone of shiftfold, run: pip install ".[{extra}]"')


def to_input_error(exception: Exception) -> InputError:
    """Return `exception` if it is an `InputError`. Otherwise log its traceback and return an "internal" error."""
    if isinstance(exception, InputError):
        return exception
    import logging

    logging.getLogger("shiftfold").error("internal error", exc_info=exception)
    return InputError("internal", f"shiftfold failed ({type(exception).__name__}); please report this, with the input")


def to_source_error(source: str, exception: Exception) -> InputError:
    """Return `exception` as an `InputError` for one input of a batch, with `source` set unless it already has one."""
    error = to_input_error(exception)
    return error if error.source else InputError(error.code, error.message, source)
