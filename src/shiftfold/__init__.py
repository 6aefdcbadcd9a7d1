"""A protein's 3D structure, secondary structure and restraints from its NMR chemical shifts, NOEs and RDCs.

table, *others = shiftfold.read("protein.str")
prediction = shiftfold.predict(table)
shiftfold.write(prediction, "protein.json")
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from shiftfold.core import VERSION as __version__

if TYPE_CHECKING:
    from shiftfold.api.compare import compare
    from shiftfold.api.convert import convert
    from shiftfold.api.fold import fold
    from shiftfold.api.outputs import JobLog
    from shiftfold.api.plot import plot
    from shiftfold.api.predict import predict, predict_files
    from shiftfold.api.rank import rank
    from shiftfold.api.restraints import read_restraints
    from shiftfold.api.results.prediction import Prediction
    from shiftfold.api.series import series
    from shiftfold.core.constants.nuclei import NUCLEI
    from shiftfold.core.data.errors import InputError
    from shiftfold.core.data.options import Options, ReadOptions
    from shiftfold.core.data.restraints import RestraintSet
    from shiftfold.core.data.table import Note, Sample, ShiftTable
    from shiftfold.reading import read
    from shiftfold.writing import write

__all__ = [
    "NUCLEI",
    "InputError",
    "JobLog",
    "Note",
    "Options",
    "Prediction",
    "ReadOptions",
    "RestraintSet",
    "Sample",
    "ShiftTable",
    "__version__",
    "compare",
    "convert",
    "fold",
    "plot",
    "predict",
    "predict_files",
    "rank",
    "read",
    "read_restraints",
    "series",
    "write",
]

# Names load on first use, so that `shiftfold --help` does not wait for numpy.
_NAMES_BY_MODULE = {
    "api.compare": ("compare",),
    "api.convert": ("convert",),
    "api.fold": ("fold",),
    "api.outputs": ("JobLog",),
    "api.plot": ("plot",),
    "api.predict": ("predict", "predict_files"),
    "api.rank": ("rank",),
    "api.results.prediction": ("Prediction",),
    "api.restraints": ("read_restraints",),
    "api.series": ("series",),
    "core.data.errors": ("InputError",),
    "core.constants.nuclei": ("NUCLEI",),
    "core.data.options": ("Options", "ReadOptions"),
    "core.data.restraints": ("RestraintSet",),
    "core.data.table": ("Note", "Sample", "ShiftTable"),
    "reading": ("read",),
    "writing": ("write",),
}
_PUBLIC_MODULES = ("gromacs", "kit", "writing")


def __dir__() -> list[str]:
    return list(__all__)


if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name in _PUBLIC_MODULES:
            return import_module(f"shiftfold.{name}")
        for module_name, names in _NAMES_BY_MODULE.items():
            if name in names:
                return getattr(import_module(f"shiftfold.{module_name}"), name)
        raise AttributeError(f"module 'shiftfold' has no attribute {name!r}")
