"""Declaring options. An options class is a frozen dataclass of `declare_option`s and of other such classes.

Every interface derives its flags, keys or form fields from `list_options`, and validates by constructing the class.
"""

import os
import reprlib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, fields, is_dataclass, replace
from functools import cached_property, partial, wraps
from numbers import Real
from pathlib import Path
from types import GenericAlias, NoneType, UnionType
from typing import TYPE_CHECKING, Annotated, Any, dataclass_transform, get_args, get_origin

from shiftfold.core.data.errors import InputError, OptionValueError, UsageError

if TYPE_CHECKING:
    from pydantic import TypeAdapter

OUTPUT_GROUP = "Output"  # a request has none of these options, because its response holds the files
REQUIRED: Any = ...  # as a `command_default`

_TYPE_DESCRIPTIONS = {bool: "true or false", int: "an integer", float: "a finite number", str: "text", Path: "a path"}


@dataclass(frozen=True)
class OptionMetadata:
    """What `declare_option` declares besides the type and the default."""

    help: str
    group: str  # the panel of `--help`, and the section of the page
    label: str = ""  # on the page; by default made from the name
    limits: tuple[float, float | None] | None = None  # inclusive, of the value or of each item; None is unbounded
    unit: str = ""
    parser: Callable[[Any], object] | None = None  # raises `InputError` for a value that it cannot parse
    formatter: Callable[[Any], str] | None = None  # turns a Python value into the option's text
    short_flag: str | None = None
    command_default: Any = None  # where the command's default is not the library's
    is_repeatable: bool = False  # the flag may be repeated, as a list of paths always may
    is_local: bool = False  # it refers to local files, as a path always does, so the service rejects it
    is_uploadable: bool = False  # a request may contain the file's content instead of the path
    choice_labels: Mapping[str, str] | None = None  # the page offers these values, under these labels


def declare_option(default: Any, help: str, group: str, **metadata: Any) -> Any:
    """Declare a field of an options class. The keywords are the fields of `OptionMetadata`."""
    declared = OptionMetadata(help, group, **metadata)
    return field(default=default, metadata={OptionMetadata: declared})


def option_group(group_class: type) -> Any:
    """Declare a field that holds another options class, whose options count as this class's."""
    return field(default_factory=group_class)


@dataclass(frozen=True, eq=False)
class OptionSpec:
    """One option, as the interfaces see it."""

    name: str
    owner: type  # the options class that has the field
    default: Any
    declared_type: Any
    item_type: Any  # bool, int, float, str, Path or a Literal
    is_list: bool  # the field is a tuple of `item_type`
    metadata: OptionMetadata

    @property
    def display_label(self) -> str:
        return self.metadata.label or self.name.replace("_", " ").capitalize()

    @property
    def allowed_values(self) -> tuple[Any, ...]:
        return get_args(self.item_type)

    @property
    def is_local(self) -> bool:
        return self.item_type is Path or self.metadata.is_local

    @property
    def is_output(self) -> bool:
        return self.metadata.group == OUTPUT_GROUP

    @cached_property
    def annotation(self) -> Any:
        """The declared type, with pydantic's constraints."""
        return _add_constraints(self.declared_type, self.name, self.metadata)

    @cached_property
    def _type_adapter(self) -> TypeAdapter[Any]:
        from pydantic import TypeAdapter  # slow to import, and a call that sets no option does not need it

        return TypeAdapter(self.annotation, config={"allow_inf_nan": False})

    def validate_value(self, value: Any) -> Any:
        """Return the value, converted to the declared type."""
        if value is self.default:
            return value
        from pydantic import ValidationError

        try:
            return self._type_adapter.validate_python(_normalize_value(self, value))
        except ValidationError as error:
            details = error.errors()[0]
            cause = details.get("ctx", {}).get("error")
            raise cause if isinstance(cause, InputError) else self.reject_value(details["input"]) from None

    def reject_value(self, value: object) -> OptionValueError:
        expected = (
            f"one of {', '.join(map(str, self.allowed_values))}"
            if self.allowed_values
            else _TYPE_DESCRIPTIONS[self.item_type]
        )
        if self.metadata.limits:
            low, high = self.metadata.limits
            expected += f" of at least {low:g}" if high is None else f" from {low:g} to {high:g}"
        expected = f"{expected} {self.metadata.unit}".rstrip()
        subject = "each item of " if self.is_list else ""
        message = t"{subject}{self.name:option} must be {expected}, got {reprlib.repr(value)}"
        return OptionValueError("bad_option", message)


_SPECS_BY_TYPE: dict[type, tuple[OptionSpec, ...]] = {}


def list_options(options_type: type) -> tuple[OptionSpec, ...]:
    """Return the class's own options, followed by those of its groups."""
    if options_type in _SPECS_BY_TYPE:
        return _SPECS_BY_TYPE[options_type]
    specs = []
    for item in fields(options_type):
        if metadata := item.metadata.get(OptionMetadata):
            item_type, is_list = _parse_annotation(item.type)
            specs.append(OptionSpec(item.name, options_type, item.default, item.type, item_type, is_list, metadata))
    for group_type in _get_group_types(options_type).values():
        specs += list_options(group_type)
    return _SPECS_BY_TYPE.setdefault(options_type, tuple(specs))


def get_option_values(options: Any) -> dict[str, Any]:
    """Return every option's value by name, including those of the groups."""
    values = dict(vars(options))
    for name in _get_group_types(type(options)):
        values |= get_option_values(values.pop(name))
    return values


def build_options[T](options_type: type[T], base: object = None, /, **values: Any) -> T:
    """Build the class from flat keywords, over `base`: an instance of the class or of one of its groups."""
    if unknown := values.keys() - {spec.name for spec in list_options(options_type)}:
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    group_types = _get_group_types(options_type)
    if isinstance(base, options_type):
        groups = {name: getattr(base, name) for name in group_types}
    else:
        groups = {name: base for name, group_type in group_types.items() if isinstance(base, group_type)}
        if base is not None and not groups:
            raise TypeError(f"options must be a {options_type.__name__} or one of its groups, got {reprlib.repr(base)}")
    for name, group_type in group_types.items():
        group_values = {spec.name: values.pop(spec.name) for spec in list_options(group_type) if spec.name in values}
        groups[name] = build_options(group_type, groups.get(name), **group_values)
    changes = values | groups
    if isinstance(base, options_type):
        return replace(base, **changes) if changes else base  # type: ignore[type-var]
    return options_type(**changes)


def list_input_paths(options: Any) -> list[Path]:
    """Return the paths among the values of the options, except those of outputs."""
    values = get_option_values(options)
    specs = [spec for spec in list_options(type(options)) if spec.item_type is Path and not spec.is_output]
    return [path for spec in specs if (value := values[spec.name]) for path in (value if spec.is_list else [value])]


@dataclass_transform(frozen_default=True)
def options_class[T](cls: type[T]) -> type[T]:
    """Make `cls` a frozen dataclass whose values pydantic validates and converts. It raises `UsageError`.

    An option's validator is built on first use. A `__post_init__` checks what involves several options.
    """
    set_fields = dataclass(frozen=True)(cls).__init__
    specs = {spec.name: spec for spec in list_options(cls) if spec.owner is cls}
    field_names = [item.name for item in fields(cls)]  # type: ignore[arg-type]

    @wraps(set_fields)
    def initialize_options(self: T, *arguments: Any, **keywords: Any) -> None:
        values = dict(**dict(zip(field_names[: len(arguments)], arguments, strict=True)), **keywords)
        values |= {name: specs[name].validate_value(value) for name, value in values.items() if name in specs}
        try:
            set_fields(self, **values)
        except InputError as error:
            raise UsageError(error.code, error.message) from None

    cls.__init__ = initialize_options  # type: ignore[assignment, method-assign]
    return cls


def _add_constraints(annotation: Any, name: str, metadata: OptionMetadata) -> Any:
    """Return the annotation with the limits and the parser, which apply to each item of a list and not to None."""
    from pydantic import AfterValidator, Field

    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is UnionType and arguments[1] is NoneType:
        return _add_constraints(arguments[0], name, metadata) | None
    if origin is tuple:
        return GenericAlias(tuple, (_add_constraints(arguments[0], name, metadata), ...))
    if metadata.limits:
        annotation = Annotated[annotation, Field(ge=metadata.limits[0], le=metadata.limits[1])]
    if metadata.parser:
        annotation = Annotated[annotation, AfterValidator(partial(_check_syntax, name, metadata.parser))]
    return annotation


def _check_syntax(name: str, parser: Callable[[Any], object], value: object) -> object:
    try:
        parser(value)
    except InputError as error:
        raise UsageError(error.code, t"{name:option}: {error.message}") from None
    return value


def _normalize_value(spec: OptionSpec, value: Any) -> Any:
    """Convert comma-separated text to a tuple for a list option, and a collection to text for a text option."""
    if value is None:
        return value
    is_collection = isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping)
    if spec.is_list:
        items = list(value) if is_collection else [] if value == "" else [value]
        if spec.item_type is not Path and (isinstance(value, str) or spec.metadata.is_repeatable):
            items = [part.strip() for item in items for part in str(item).split(",")]
        return tuple(_normalize_item(spec, item) for item in items)
    if spec.metadata.formatter and (is_collection or isinstance(value, Mapping)):
        try:
            return spec.metadata.formatter(value)
        except TypeError, ValueError, AttributeError:
            raise spec.reject_value(value) from None
    if spec.item_type is str and is_collection:
        return ",".join(map(str, value))
    return _normalize_item(spec, value)


def _normalize_item(spec: OptionSpec, item: Any) -> Any:
    if isinstance(item, bool) and spec.item_type is not bool:  # pydantic would take True for 1
        raise spec.reject_value(item)
    if spec.item_type is str and isinstance(item, os.PathLike | Real):
        return str(item)
    return item


def _get_group_types(options_type: type) -> dict[str, Any]:
    return {item.name: item.default_factory for item in fields(options_type) if is_dataclass(item.default_factory)}


def _parse_annotation(annotation: Any) -> tuple[Any, bool]:
    """Return the type of the value or of its items, and whether it is a list."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated or origin is UnionType:
        return _parse_annotation(next(argument for argument in arguments if argument is not NoneType))
    if origin is tuple:
        return _parse_annotation(arguments[0])[0], True
    return annotation, False
