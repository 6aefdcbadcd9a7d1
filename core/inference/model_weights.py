"""`ModelWeights`: a directory of weights. Each table and network is loaded once per process."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from shiftfold.core.data.errors import InputError
from shiftfold.core.inference.migration import migrate_output_names

if TYPE_CHECKING:
    from onnxruntime import InferenceSession

WEIGHTS_DIRECTORY = Path(__file__).parents[1] / "weights"

Arrays = Mapping[str, NDArray[Any]]

_HINT = t"give the directory that `shiftfold train` wrote, with {'model':option} or SHIFTFOLD_MODEL"

# onnxruntime starts its telemetry on import unless this is set.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"


@dataclass(frozen=True)
class ModelWeights:
    """The model files in `directory`, with the bundled ones as the fallback for each missing file."""

    directory: Path = WEIGHTS_DIRECTORY

    @classmethod
    def from_directory(cls, directory: str | os.PathLike[str] | None = None) -> ModelWeights:
        """Return the model in `directory`, else that in $SHIFTFOLD_MODEL, else the bundled one."""
        selected_directory = directory or os.environ.get("SHIFTFOLD_MODEL")
        if not selected_directory:
            return cls()
        path = Path(selected_directory)
        if not any(
            (path / stem.name).is_file() for stem in WEIGHTS_DIRECTORY.iterdir() if stem.suffix in (".npz", ".onnx")
        ):
            raise InputError("no_model", t"holds no model; {_HINT}", str(path))
        if (path / "fusion.onnx").is_file() != (path / "fusion.npz").is_file():
            raise InputError("no_model", t"holds only one of fusion.onnx and fusion.npz; {_HINT}", str(path))
        return cls(path.resolve())

    def get_path(self, file_name: str) -> Path:
        if self.directory != WEIGHTS_DIRECTORY and (path := self.directory / file_name).is_file():
            return path
        return WEIGHTS_DIRECTORY / file_name

    def load_tables(self, stem: str) -> Arrays:
        """Return the arrays of `stem`.npz."""
        return _read_tables(self.get_path(f"{stem}.npz"))

    def run_network(self, stem: str, inputs: Arrays) -> dict[str, NDArray[Any]]:
        """Return the outputs of `stem`.onnx for one chain, by name."""
        network = _load_network(self.get_path(f"{stem}.onnx"))
        outputs = network.session.run(None, {name: values[None] for name, values in inputs.items()})
        return {name: values[0] for name, values in zip(network.outputs, outputs, strict=True)}

    @property
    def model_version(self) -> str:
        return str(self.load_tables("fusion")["version"])


@dataclass(frozen=True)
class _Network:
    session: InferenceSession
    outputs: tuple[str, ...]


def read_arrays(path: Path) -> Arrays | None:
    """Return the arrays of an .npz file, or None if it is unreadable or damaged."""
    try:
        with np.load(path, allow_pickle=False) as archive:
            return dict(archive)
    except Exception:  # zipfile, its decompressors and numpy's header parser raise unrelated exception types
        return None


@cache
def _read_tables(path: Path) -> Arrays:
    arrays = read_arrays(path)
    if arrays is None:
        raise InputError("no_model", t"is damaged; {_HINT}", str(path))
    return arrays


@cache
def _load_network(path: Path) -> _Network:
    """Load a single-threaded session, so that results do not depend on the core count. Batches run in parallel."""
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = 1
    settings.enable_mem_pattern = False  # it caches a plan for each chain length, without a speed gain
    try:
        session = onnxruntime.InferenceSession(str(path), settings, providers=["CPUExecutionProvider"])
    except Exception:  # onnxruntime's exceptions have no narrower base class
        raise InputError("no_model", t"is damaged; {_HINT}", str(path)) from None
    stored_names = tuple(value.name for value in session.get_outputs())
    return _Network(session, migrate_output_names(path.name, stored_names))
