"""Titles and labels that distinguish chains and shift lists."""

from collections.abc import Sequence
from os.path import commonprefix
from pathlib import PurePath
from string import ascii_letters, digits

from shiftfold.adapters.writers.identifiers import get_list_label
from shiftfold.core.analysis.comparison import Comparison
from shiftfold.core.data.table import ShiftTable

MAX_LABEL_LENGTH = 13  # characters that fit a figure's margin


def format_chain_title(table: ShiftTable) -> str:
    """Return the file, list and chain."""
    label = get_list_label(table)
    parts = [PurePath(table.source).name, "" if label == "default" else label]
    return ", ".join([*filter(None, parts), f"chain {table.chain}"])


def format_comparison_title(comparison: Comparison) -> str:
    chain = comparison.chain
    models = f" ({len(chain.backbone)} models)" if len(chain.backbone) > 1 else ""
    structure = f"{PurePath(chain.source).name}, chain {chain.name}{models}"
    return f"{format_chain_title(comparison.prediction.table)} against {structure}"


def list_label_candidates(tables: Sequence[ShiftTable]) -> list[list[str]]:
    """Return candidate lists of labels for `tables`, simplest first."""
    paths = [PurePath(table.source) for table in tables]
    stems, lists = [path.stem for path in paths], [table.list_name for table in tables]
    return [
        stems,
        lists,
        [path.name for path in paths],
        [path.parent.name for path in paths],
        [f"{stem} {name}" for stem, name in zip(stems, lists, strict=True)],
        [f"chain {table.chain}" for table in tables],
    ]


def choose_point_labels(tables: Sequence[ShiftTable]) -> list[str]:
    """Return the simplest labels that are unique among `tables`."""
    for names in list_label_candidates(tables):
        if all(names) and len(set(names)) == len(tables):
            return names
    return [f"point {number}" for number in range(1, len(tables) + 1)]


def shorten_labels(labels: Sequence[str]) -> list[str]:
    """Shorten `labels` to MAX_LABEL_LENGTH, removing their common prefix first."""
    if max(map(len, labels)) <= MAX_LABEL_LENGTH:
        return list(labels)
    common_prefix = commonprefix(labels).rstrip(ascii_letters + digits + ".")  # noqa: RUF071 - labels, not paths
    suffixes = [label.removeprefix(common_prefix) for label in labels]
    return [suffix if len(suffix) <= MAX_LABEL_LENGTH else suffix[: MAX_LABEL_LENGTH - 1] + "…" for suffix in suffixes]
