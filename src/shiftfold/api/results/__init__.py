"""The core's results, with a data frame and a display for notebooks.

The core may not import the writers, so the jobs return these subclasses. pandas and matplotlib are imported only by the
methods that need them.
"""

from collections.abc import Mapping, Sequence
from dataclasses import fields
from typing import TYPE_CHECKING, Any

from shiftfold.core.data.errors import make_missing_extra_error

if TYPE_CHECKING:
    from pandas import DataFrame


def copy_as_subclass[Subclass](instance: Any, subclass: type[Subclass]) -> Subclass:
    """Return an instance of `subclass` with the field values of the dataclass `instance`."""
    return subclass(**{field.name: getattr(instance, field.name) for field in fields(instance)})


def build_frame(column_sets: Sequence[Mapping[str, Sequence[object]]]) -> DataFrame:
    """Concatenate the rows of each set of columns, as the TSV does. None becomes NaN."""
    try:
        import pandas
    except ImportError:
        raise make_missing_extra_error("to_frame() needs pandas", "pandas") from None
    rows = [
        dict(zip(columns, row, strict=True)) for columns in column_sets for row in zip(*columns.values(), strict=True)
    ]
    frame = pandas.DataFrame(rows)
    empty_columns = [name for name in frame if frame[name].isna().all()]
    return frame.astype(dict.fromkeys(empty_columns, float))
