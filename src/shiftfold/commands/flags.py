"""Deriving a command's flags from its options classes."""

import inspect
from collections.abc import Callable, Iterable, Iterator
from dataclasses import is_dataclass
from functools import wraps
from pathlib import Path
from types import GenericAlias
from typing import Annotated, Any, get_args

import typer

from shiftfold.adapters.output.input_registry import register_inputs
from shiftfold.api.outputs import OVERWRITE_HELP
from shiftfold.core.data.declarations import REQUIRED, OptionSpec, build_options, list_input_paths, list_options
from shiftfold.core.data.errors import UsageError
from shiftfold.core.data.messages import OptionReference, spell_flag

ShiftInput = Annotated[str, typer.Argument(metavar="INPUT", help="A shift file, or - for standard input.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help=OVERWRITE_HELP)]
Data = Annotated[Path, typer.Option("--data", help="The corpus's directory.")]


def with_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Give `command` a flag for each option of its parameters that are options classes.

    The files that the options and the arguments name are protected before it runs. A `UsageError` exits with status 2.
    """
    declared = inspect.signature(command).parameters.values()
    options_types: dict[str, Any] = {item.name: item.annotation for item in declared if is_dataclass(item.annotation)}
    parameters = [item for item in declared if item.name not in options_types]
    parameters += [_build_parameter(spec) for cls in options_types.values() for spec in list_options(cls)]

    @wraps(command)
    def run_command(**values: Any) -> None:
        register_inputs(_flatten_paths(values[item.name] for item in declared if _is_argument(item)))
        try:
            for name, options_type in options_types.items():
                flag_values = {spec.name: values.pop(spec.name) for spec in list_options(options_type)}
                set_values = {key: value for key, value in flag_values.items() if value is not None}
                values[name] = build_options(options_type, **set_values)
                register_inputs(list_input_paths(values[name]))
            command(**values)
        except UsageError as error:
            raise typer.BadParameter(str(error.respell_options(spell_flag))) from None

    run_command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run_command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run_command


def _build_parameter(spec: OptionSpec) -> inspect.Parameter:
    metadata = spec.metadata
    flag = spell_flag(OptionReference(spec.name))
    if spec.item_type is bool and spec.default is not False:
        flag += "/" + spell_flag(OptionReference(spec.name, is_disabled=True))
    flags = [flag, metadata.short_flag] if metadata.short_flag else [flag]

    value_type, default = spec.item_type, spec.default
    if spec.is_list:
        is_repeatable = spec.item_type is Path or metadata.is_repeatable
        value_type, default = GenericAlias(list, (spec.item_type,)) if is_repeatable else str, None
    if metadata.command_default is not None:
        default = inspect.Parameter.empty if metadata.command_default is REQUIRED else metadata.command_default
    if default is None:
        value_type |= None

    annotation = Annotated[value_type, typer.Option(*flags, help=metadata.help, rich_help_panel=metadata.group)]  # type: ignore[valid-type]
    return inspect.Parameter(spec.name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation)


def _is_argument(parameter: inspect.Parameter) -> bool:
    return any(isinstance(info, typer.models.ArgumentInfo) for info in get_args(parameter.annotation))


def _flatten_paths(values: Iterable[object]) -> Iterator[str | Path]:
    for value in values:
        if isinstance(value, list):
            yield from _flatten_paths(value)
        elif isinstance(value, str | Path):
            yield value
