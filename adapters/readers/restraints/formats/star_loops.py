"""What the restraint loops of NEF and NMR-STAR have in common."""

from collections.abc import Iterable, Sequence
from itertools import repeat
from typing import NamedTuple

from shiftfold.adapters.readers.formats.star import Loop
from shiftfold.adapters.readers.restraints.rows import Category, RawAtom, Row, check_row_count, parse_value
from shiftfold.core.data.errors import InputError
from shiftfold.core.data.restraints import DistanceOrigin

ATOM_COUNTS: dict[Category, int] = {"distance": 2, "dihedral": 4, "rdc": 2}


class LoopSchema(NamedTuple):
    """A loop's tags without its prefix. Each field lists its candidates, best first, separated by spaces."""

    prefix: str
    atom_tags: tuple[str, str, str, str]  # chain, residue, residue name and atom, without the atom's number
    id_tags: str
    combination_tags: str
    value_tags: tuple[str, str, str, str, str, str]  # lower, upper, target, error, weight and scale
    name_tags: str


def get_column(loop: Loop, prefix: str, tags: str, suffix: str = "") -> list[str]:
    return loop.get_column(*(f"{prefix}{tag}{suffix}" for tag in tags.split()))


def _parse_values(column: Sequence[str]) -> Iterable[float | None]:
    return map({text: parse_value(text) for text in set(column)}.__getitem__, column)


def parse_loop(loop: Loop, category: Category, schema: LoopSchema, origin: DistanceOrigin | None) -> list[Row]:
    lines, prefix = loop.get_row_lines(), schema.prefix
    check_row_count(len(lines))
    atom_columns = []
    for number in range(1, ATOM_COUNTS[category] + 1):
        for tags in schema.atom_tags[1::2]:
            if not any(loop.has_tag(f"{prefix}{tag}_{number}") for tag in tags.split()):
                message = f"the restraint loop has no _{prefix}{tags.split()[0]}_{number}; add it"
                raise InputError("missing_column", message, line=lines[0])
        fields = list(zip(*(get_column(loop, prefix, tags, f"_{number}") for tags in schema.atom_tags), strict=True))
        atom_columns.append(
            map({atom_fields: RawAtom(*atom_fields) for atom_fields in set(fields)}.__getitem__, fields)
        )
    keys = [restraint_id or index for index, restraint_id in enumerate(get_column(loop, prefix, schema.id_tags))]
    return list(
        map(
            Row,
            lines,
            keys,
            zip(*atom_columns, strict=True),
            *(_parse_values(get_column(loop, prefix, tags)) for tags in schema.value_tags),
            get_column(loop, prefix, schema.combination_tags),
            map(str.upper, get_column(loop, prefix, schema.name_tags)),
            repeat(origin),
        )
    )
