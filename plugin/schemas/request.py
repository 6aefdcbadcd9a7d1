"""`shiftfold.request/1` as pydantic types, which validate a request and give its JSON Schema."""

from functools import cache
from typing import Annotated, Any, Literal, NotRequired, Required, TypedDict

from pydantic import ConfigDict, Field, SkipValidation, TypeAdapter, with_config
from pydantic.json_schema import GenerateJsonSchema

from shiftfold.core.data.options import LIMITS
from shiftfold.plugin.fields import FIELDS, UPLOADABLE_NAMES
from shiftfold.plugin.jobs import PROTOCOL_JOBS
from shiftfold.plugin.schemas.parts import DIALECT, Schema

SCHEMA = "shiftfold.request/1"
SHIFT_KEYS, ATTACHMENT_KEYS = ("input", "text", "chains"), ("input", "text")  # of each, exactly one is given

_DESCRIPTION = "One prediction job. A path is relative to the request file's directory; the web service takes no paths."
_CONFIG = ConfigDict(strict=True, extra="forbid")


def _describe_field(description: str, **constraints: Any) -> Any:
    return Field(description=description, **constraints)


def _limit_condition(name: str) -> Any:
    low, high = LIMITS[name]
    return Field(ge=low, le=high)


def _require_one_of(keys: tuple[str, ...]) -> ConfigDict:
    return ConfigDict(json_schema_extra={"oneOf": [{"required": [key]} for key in keys]})


@with_config(_CONFIG | _require_one_of(ATTACHMENT_KEYS))
class _Attachment(TypedDict, total=False):
    source: Annotated[str, _describe_field("The file's name.")]
    input: Annotated[str, _describe_field("The file's path.", min_length=1)]
    text: Annotated[str, _describe_field("The file's content.")]


@with_config(_CONFIG)
class _Residue(TypedDict, total=False):
    id: Required[Annotated[str | int, _describe_field("The residue's own label: 27, 27A, -1.")]]
    name: Required[Annotated[str, _describe_field("One or three letters.")]]
    variant: Annotated[str | None, _describe_field("As in NEF: -HG is a cysteine in a disulfide.")]
    cis: Annotated[bool | None, _describe_field("The peptide bond before the residue is known to be cis.")]
    shifts: Annotated[dict[str, float | None], _describe_field("ppm by atom name. CA-1 is the preceding residue's CA.")]


@with_config(_CONFIG)
class _Sample(TypedDict, total=False):
    deuteration: Annotated[float | None, _limit_condition("deuteration")]
    ph: Annotated[float | None, _limit_condition("ph")]
    temperature: Annotated[float | None, _limit_condition("temperature")]
    disulfides: Annotated[
        list[Annotated[list[str], Field(min_length=2, max_length=2)]], _describe_field("Pairs of residue ids.")
    ]


_Residues = Annotated[list[_Residue], _describe_field("In chain order.", min_length=1)]
_CONTIGUOUS_HELP = "Neighbours are bonded even if their numbers jump. Otherwise a hole is a run of unknown residues."


@with_config(_CONFIG)
class _Chain(TypedDict):
    list: NotRequired[Annotated[str, _describe_field("The shift list's name; else `default`.")]]
    chain: NotRequired[Annotated[str, _describe_field("The chain's name; else `A`.")]]
    sample: NotRequired[_Sample]
    contiguous: NotRequired[Annotated[bool, _describe_field(_CONTIGUOUS_HELP)]]
    residues: _Residues


_EXPORTS_HELP = f"Files to return: any format's name, rosetta, {' or '.join(PROTOCOL_JOBS)}."
_INPUT_KEYS: dict[str, Any] = {
    "schema": Required[Literal["shiftfold.request/1"]],
    "source": Annotated[str, _describe_field("A name for the job, echoed in the result and used to name its files.")],
    "input": Annotated[str, _describe_field("The path of a shift file or FASTA file.", min_length=1)],
    "text": Annotated[str, _describe_field("The content of a shift file or FASTA file.")],
    "chains": Annotated[
        list[_Chain],
        _describe_field("The shifts themselves, with the host's own residue and atom names.", min_length=1),
    ],
    **{
        f"{name}_text": Annotated[str, _describe_field(f"The content of the file that the option `{name}` would name.")]
        for name in UPLOADABLE_NAMES
    },
    "exports": Annotated[list[str], _describe_field(_EXPORTS_HELP)],
    "restraints": Annotated[bool, _describe_field("Add each chain's dihedral restraints to the result.")],
    "summary": Annotated[bool, _describe_field("Add to each chain a few lines of text for a dialog.")],
    "structure": Annotated[
        str, _describe_field("The path of a PDB or mmCIF file to compare each chain with.", min_length=1)
    ],
    "structure_text": Annotated[
        str, _describe_field("The content of the file that `structure` would name.", min_length=1)
    ],
    "models": Annotated[
        list[_Attachment],
        _describe_field("PDB, mmCIF or silent files to rank. A path may be a directory.", min_length=1),
    ],
    "restraint_files": Annotated[
        list[_Attachment], _describe_field("Files of distance, dihedral or RDC restraints, besides the input's own.")
    ],
    "noesy_files": Annotated[
        list[_Attachment], _describe_field("NOESY peak lists besides the input's own, and any XEASY .prot file.")
    ],
}
_POINTS = Annotated[
    list[_Attachment], _describe_field("Shift files, in order, after the request's own. Each list is a point.")
]


@cache
def build_request_adapter() -> TypeAdapter[dict[str, Any]]:
    """Options appear in the schema with their declared types, but their own classes validate them."""
    sections: dict[str | None, dict[str, Any]] = {job: {} for job in PROTOCOL_JOBS} | {None: dict(_INPUT_KEYS)}
    sections["series"]["points"] = _POINTS
    for section, spec in FIELDS:
        sections.setdefault(section, {})[spec.name] = Annotated[
            spec.annotation, SkipValidation, _describe_field(spec.metadata.help)
        ]
    keys = sections.pop(None)
    keys |= {str(section): _build_object_type(section_keys, _CONFIG) for section, section_keys in sections.items()}
    return TypeAdapter(_build_object_type(keys, ConfigDict(strict=True, extra="allow") | _require_one_of(SHIFT_KEYS)))


def is_known_key(key: str) -> bool:
    return key in _INPUT_KEYS or key in PROTOCOL_JOBS or any(key == (section or spec.name) for section, spec in FIELDS)


def build_schema() -> Schema:
    generated = build_request_adapter().json_schema(
        schema_generator=_PlainSchemaGenerator, union_format="primitive_type_array"
    )
    definitions = generated.pop("$defs")
    schema: Schema = _inline_references(generated, definitions)
    return {"$schema": DIALECT, "title": SCHEMA, "description": _DESCRIPTION} | schema


class _PlainSchemaGenerator(GenerateJsonSchema):
    """Leaves out the titles that pydantic makes of Python names, and keeps the declared order."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def typed_dict_schema(self, schema: Any) -> Schema:
        return {key: value for key, value in super().typed_dict_schema(schema).items() if key != "title"}

    def sort(self, value: Schema, parent_key: str | None = None) -> Schema:
        return value


def _build_object_type(keys: dict[str, Any], config: ConfigDict) -> Any:
    return with_config(config)(TypedDict("Object", keys, total=False))  # type: ignore[operator]


def _inline_references(node: Any, definitions: Schema) -> Any:
    """Replace each `$ref` by its definition, since OpenAPI embeds the schema and `$defs` would not resolve."""
    if isinstance(node, list):
        return [_inline_references(item, definitions) for item in node]
    if not isinstance(node, dict):
        return node
    if "$ref" in node:
        node = definitions[node["$ref"].rpartition("/")[2]] | node
    return {key: _inline_references(value, definitions) for key, value in node.items() if key != "$ref"}
