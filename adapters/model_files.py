"""The files that onnxruntime, numpy, transformers and psiblast open by path, on behalf of the options."""

import glob
import os

from shiftfold.adapters.output.input_registry import register_inputs
from shiftfold.core.data.options import Options
from shiftfold.core.inference.model_weights import WEIGHTS_DIRECTORY, ModelWeights


def list_database_files(options: Options) -> list[str]:
    """Return the files of `options.blast_db` and of a local `options.language_model_path`."""
    patterns = []
    if options.blast_db:
        patterns.append(glob.escape(str(options.blast_db)) + ".*")
    if options.language_model_path:
        patterns.append(glob.escape(options.language_model_path) + "/*")
    return [path for pattern in patterns for path in glob.glob(pattern) if os.path.isfile(path)]


def register_model_files(options: Options) -> None:
    """Register the user's model directory, BLAST database and language model as inputs."""
    model = ModelWeights.from_directory(options.model)
    if model.directory != WEIGHTS_DIRECTORY:
        register_inputs(model.directory / bundled.name for bundled in WEIGHTS_DIRECTORY.iterdir())
    register_inputs(list_database_files(options))
