"""The JSON Schemas of requests, results and folds. They follow from the options' fields and the annotations.

`python -m shiftfold.plugin.schemas` writes the copies that ship beside this file.
"""

from functools import cache
from typing import Literal

from shiftfold.plugin.schemas.parts import Schema


@cache
def get_schema(name: Literal["request", "result", "fold"]) -> Schema:
    from shiftfold.plugin.schemas import fold, request, result

    builders = {"request": request.build_schema, "result": result.build_schema, "fold": fold.build_schema}
    return builders[name]()
