"""Iteration over the models in PDB, mmCIF and silent files, and in directories of them."""

import os
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

from shiftfold.adapters.readers import streaming, structure
from shiftfold.adapters.readers.limits import FILE_LIMITS, Limits
from shiftfold.adapters.readers.streaming import ModelSource, ModelText
from shiftfold.adapters.rosetta import silent
from shiftfold.core.data.ensemble import Ensemble
from shiftfold.core.data.errors import InputError
from shiftfold.core.data.structure import Candidate, list_chains

_SILENT_SUFFIXES = (".out", ".silent")
_POSE_ENERGY = re.compile(r"\npose .* (-?\d+(?:\.\d+)?)\s")  # the total, in the table that ends Rosetta's PDB files
# How `rank` marks the copies of its best models, in PDB format.
_RANKED_COPY = re.compile(rb"^REMARK  99 RANK \d+, SCORE ", re.MULTILINE)
_HEADER_BYTES = 1024
_TEMPLATE_DIRECTORY = "templates"  # where AlphaFold's server stores its template structures


def read_candidates(sources: Iterable[ModelSource]) -> Iterator[Candidate | InputError]:
    """Yield each model, or the error that prevents reading a model or a file."""
    for source in sources:
        if not isinstance(source, ModelText) and os.path.isdir(source):
            yield from _read_directory(Path(source))
        else:
            yield from _read_file(source)


def check_model_sizes(sources: Iterable[ModelSource], limits: Limits) -> None:
    """Raise `too_large` at the first model that exceeds `limits`. Other errors are left to the job that reads it."""
    for source in sources:
        max_residue_count = 0
        for model_count, candidate in enumerate(_read_file(source), start=1):
            if isinstance(candidate, InputError):
                continue
            residue_count = sum(len(chain.sequence) for chain in candidate.chains)
            max_residue_count = max(max_residue_count, residue_count)
            try:
                limits.check_counts(residues=residue_count, chains=len(candidate.chains))
                FILE_LIMITS.check_counts(residues=model_count * max_residue_count)  # an ensemble is one dense array
            except InputError as error:
                raise InputError(error.code, error.message, str(source)) from None


def _read_directory(directory: Path) -> Iterator[Candidate | InputError]:
    paths = [path for path in _walk_files(directory) if _is_model_file(path)]
    # A directory with nothing but ranked copies was named in order to rank those.
    paths = [path for path in paths if not _is_ranked_copy(path)] or paths
    if not paths:
        message = "holds no PDB, mmCIF or silent file; name the directory or the files that have the models"
        yield InputError("no_models", message, str(directory))
    for path in paths:
        yield from _read_file(path)


def _walk_files(directory: Path) -> Iterator[Path]:
    """Yield the files below `directory`, without hidden files and AlphaFold's templates."""
    for parent, directories, names in os.walk(directory):
        directories[:] = [
            name for name in sorted(directories) if not name.startswith(".") and name != _TEMPLATE_DIRECTORY
        ]
        yield from (Path(parent, name) for name in sorted(names) if not name.startswith("."))


def _is_ranked_copy(path: Path) -> bool:
    """Return whether `rank` wrote `path`. It is not registered as an input, so that this run may replace it."""
    try:
        with path.open("rb") as stream:
            return bool(_RANKED_COPY.search(stream.read(_HEADER_BYTES)))
    except OSError:
        return False  # reading the models reports it


def _is_model_file(path: Path) -> bool:
    suffix = structure.normalise_file_name(path).suffix
    if suffix not in _SILENT_SUFFIXES:
        return suffix in structure.SUFFIXES
    try:  # the logs of cluster jobs end in .out too
        return silent.is_silent_file(next(streaming.read_chunks(path), ""))
    except InputError:
        return False


def _read_file(file: ModelSource) -> Iterator[Candidate | InputError]:
    text_chunks, source = streaming.read_chunks(file), str(file)
    try:
        first_chunk = next(text_chunks, "")
        parse_file = silent.parse_models if silent.is_silent_file(first_chunk) else _parse_coordinates
        yield from parse_file(chain([first_chunk], text_chunks), source)
    except InputError as error:
        yield InputError(error.code, error.message, source)  # without the traceback, which holds the text


def _parse_coordinates(text_chunks: Iterator[str], source: str) -> Iterator[Candidate | InputError]:
    for number, model in enumerate(structure.parse_models(text_chunks, source), start=1):
        if isinstance(model, InputError):
            prefix = f"model {number} " if number > 1 else ""
            yield InputError(model.code, prefix + model.message, source)
            continue
        energy_match = _POSE_ENERGY.search(model.text)
        yield _build_candidate(model.ensemble, number, float(energy_match[1]) if energy_match else None)


def _build_candidate(ensemble: Ensemble, number: int, energy: float | None) -> Candidate:
    conformers = [chain.to_conformer() for chain in list_chains(ensemble)]
    return Candidate(conformers, ensemble.source, number, lambda: ensemble, energy=energy)
