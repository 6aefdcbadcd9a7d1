"""The output directory of `predict`: where each input's files go, and which inputs have current results."""

import json
import os
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from shiftfold.adapters.output.atomic_writes import check_not_existing
from shiftfold.adapters.output.directory import (
    Files,
    OverwritePolicy,
    check_name_conflicts,
    is_unmodified,
    load_manifest,
    lock_directory,
    remove_command_files,
    write_locked_directory,
)
from shiftfold.adapters.output.manifest import BatchInput, Manifest, read_manifest
from shiftfold.adapters.output.migration import LEGACY_DEFAULT_FORMATS
from shiftfold.adapters.output.provenance import Provenance
from shiftfold.adapters.unique_names import make_names_unique
from shiftfold.adapters.writers import DEFAULT_FORMATS, FORMATS
from shiftfold.adapters.writers.batch_summary import Rows, format_summary_tsv
from shiftfold.adapters.writers.identifiers import sanitise_label
from shiftfold.api.outputs import JobLog
from shiftfold.core import VERSION
from shiftfold.core.data.errors import InputError
from shiftfold.core.data.options import Options, ReadOptions
from shiftfold.core.inference.model_weights import ModelWeights
from shiftfold.sequence_features import check_shared_inputs

if TYPE_CHECKING:
    from shiftfold.api.predict import PredictOptions

_RESULT_FILE = FORMATS["json"].file_name
_SETTINGS_FILE, _SUMMARY_FILE = "settings.json", "summary.tsv"
_VERSION_KEYS = ("version", "model")  # informational: with other versions, a resumed batch is computed again


def load_current_result(directory: Path, origin: Provenance) -> tuple[str, Rows] | None:
    """Return the stored JSON line and summary rows, if every file in `directory` has this origin and is unmodified."""
    manifest = read_manifest(directory)
    if manifest is None or manifest.batch_input is None:
        return None
    for name in manifest.list_files(origin.command):
        if manifest.files[name].origin != origin or not is_unmodified(directory, name, manifest):
            return None
    if _RESULT_FILE not in manifest.files:
        return None
    return (directory / _RESULT_FILE).read_text(encoding="utf-8"), manifest.batch_input.rows


def write_single_result(directory: Path, files: Files, origin: Provenance, overwrite: bool, log: JobLog) -> None:
    """Write one input's files into `directory` itself. With `overwrite`, they replace a batch that was there."""
    with lock_directory(directory):
        had_batch = bool(load_manifest(directory).list_files("batch"))
        log.add_notes(write_locked_directory(directory, files, origin, "any" if overwrite else "none", append=True))
        log.paths += [directory / name for name in files]
        if overwrite and had_batch:
            for subdirectory, manifest in _read_subdirectory_manifests(directory).items():
                if manifest.batch_input:
                    log.add_notes(remove_command_files(subdirectory, "predict"))
            log.add_notes(remove_command_files(directory, "batch"))


class BatchDirectory(ExitStack):
    """Each input gets a subdirectory, named after its file. `open_for_inputs` holds the lock until exit."""

    def __init__(self, path: Path, options: PredictOptions, log: JobLog) -> None:
        super().__init__()
        self._path, self._options, self._log = path, options, log
        self._overwrite_policy: OverwritePolicy = "any" if options.overwrite else "own" if options.resume else "none"
        self.has_settings = False  # whether this run has written its settings
        self._settings_text = ""
        self._has_earlier_batch = False
        self._unlisted_inputs: dict[Path, BatchInput] = {}  # earlier results whose inputs this run does not list

    def exclude_own_summary(self, sources: Sequence[str]) -> list[str]:
        """Where the output directory is also an input directory, the earlier summary is not an input."""
        if _SUMMARY_FILE not in load_manifest(self._path).files:
            return list(sources)
        summary_path = os.path.realpath(self._path / _SUMMARY_FILE)
        return [
            source
            for source in sources
            if not source.endswith(_SUMMARY_FILE) or os.path.realpath(source) != summary_path
        ]

    def open_for_inputs(self, sources: Sequence[str]) -> list[Path]:
        """Return each input's subdirectory. Raise if the batch would replace files, or mix results of two settings.

        Nothing is written until an input succeeds, so a run that fails on its options leaves an earlier batch intact.
        """
        options = self._options
        check_shared_inputs(options.reading, options.prediction)
        settings = _build_settings(options)
        self.enter_context(lock_directory(self._path))
        manifest, earlier_manifests = load_manifest(self._path), _read_subdirectory_manifests(self._path)
        if options.resume and _SETTINGS_FILE in manifest.files:
            self._check_same_settings(settings)
        subdirectories = self._assign_subdirectories(sources, earlier_manifests if options.resume else {})
        if self._overwrite_policy == "none":
            paths = [self._path / _SETTINGS_FILE, self._path / _SUMMARY_FILE, *subdirectories]
            check_not_existing(paths, t"{'resume':option} or {'overwrite':option}")
        check_name_conflicts(self._path, [_SETTINGS_FILE, _SUMMARY_FILE], manifest, self._overwrite_policy)
        self._settings_text = json.dumps(settings, indent=1) + "\n"
        self._has_earlier_batch = bool(manifest.list_files("batch"))
        assigned = set(subdirectories)
        for subdirectory, earlier in earlier_manifests.items():
            if earlier.batch_input and subdirectory not in assigned:
                self._unlisted_inputs[subdirectory] = earlier.batch_input
        return subdirectories

    def write_result(self, subdirectory: Path, source: str, files: Files, origin: Provenance, rows: Rows) -> None:
        self._write_settings()
        batch_input = BatchInput(source, os.path.realpath(source), rows)
        self._log.add_notes(
            write_locked_directory(subdirectory, files, origin, self._overwrite_policy, batch_input=batch_input)
        )

    def report_kept_results(self, subdirectory: Path) -> None:
        """Note that a rejected input's earlier results are still in `subdirectory`."""
        if load_manifest(subdirectory).batch_input:
            self._log.add_notes([f"{subdirectory} keeps the results of an earlier run"])

    def write_summary(self, rows: Rows, predicted_count: int, input_count: int) -> None:
        """Write the summary. With `overwrite`, and only if no input failed, remove the results of other inputs."""
        if not predicted_count and self._has_earlier_batch and not self.has_settings:
            self._log.add_notes([f"no input was predicted, so {self._path} is unchanged"])
            return
        self._write_settings()
        is_replacing = self._options.overwrite and not self._options.resume
        unlisted = self._unlisted_inputs
        if is_replacing and predicted_count == input_count:
            for directory in (*unlisted, self._path):
                self._log.add_notes(remove_command_files(directory, "predict"))
        elif unlisted:
            self._log.add_notes([f"the results of {len(unlisted)} inputs that were not named are left as they were"])
        earlier_rows = [] if is_replacing else [row for batch_input in unlisted.values() for row in batch_input.rows]
        files = {_SUMMARY_FILE: format_summary_tsv(earlier_rows + rows)}
        write_locked_directory(self._path, files, Provenance("batch"), self._overwrite_policy, append=True)
        self._log.paths.append(self._path / _SUMMARY_FILE)

    def _write_settings(self) -> None:
        """Write the settings, once. That removes the earlier summary, which would be stale."""
        if not self.has_settings:
            write_locked_directory(
                self._path, {_SETTINGS_FILE: self._settings_text}, Provenance("batch"), self._overwrite_policy
            )
            self.has_settings = True

    def _assign_subdirectories(self, sources: Sequence[str], earlier_manifests: Mapping[Path, Manifest]) -> list[Path]:
        """An input keeps the subdirectory that it had. A new one gets a name that no earlier result has."""
        subdirectories_by_input: dict[str, list[Path]] = {}
        for subdirectory, manifest in earlier_manifests.items():
            if manifest.batch_input:
                subdirectories_by_input.setdefault(_locate_input(manifest.batch_input), []).append(subdirectory)
        reused: dict[int, Path] = {}
        stems: dict[int, str] = {}
        for index, source in enumerate(sources):
            if candidates := subdirectories_by_input.get(os.path.realpath(source)):
                reused[index] = candidates.pop(0)
            else:
                stems[index] = "stdin" if source == "-" else sanitise_label(Path(source.removesuffix(".gz")).stem)
        reserved_names = [_SETTINGS_FILE, _SUMMARY_FILE, *(path.name for path in earlier_manifests)]
        names = make_names_unique([*reserved_names, *stems.values()], fold_case=True)[len(reserved_names) :]
        subdirectories = reused | {index: self._path / name for index, name in zip(stems, names, strict=True)}
        return [subdirectories[index] for index in range(len(sources))]

    def _check_same_settings(self, settings: Mapping[str, Any]) -> None:
        path = self._path / _SETTINGS_FILE
        try:
            stored = dict(json.loads(path.read_bytes()))
        except OSError, ValueError, TypeError:
            return  # each result's manifest still tells whether it is current
        if "model_folder" not in stored:  # written before directories had a manifest
            stored["model_folder"] = settings["model_folder"]
            if stored.get("formats") == LEGACY_DEFAULT_FORMATS:
                stored["formats"] = list(DEFAULT_FORMATS)
        defaults = json.loads(json.dumps(asdict(ReadOptions()) | asdict(Options()), default=str))
        previous = defaults | stored  # an option that did not exist then had its default
        changed = [name for name in settings if name not in _VERSION_KEYS and previous.get(name) != settings[name]]
        if changed:
            values = ", ".join(f"{name} {json.dumps(previous.get(name))}" for name in changed)
            remedy = t"repeat them, or start again with {'overwrite':option} in place of {'resume':option}"
            raise InputError("other_settings", t"the run to resume had other settings ({values}); {remedy}", str(path))


def _build_settings(options: PredictOptions) -> dict[str, Any]:
    """Return the content of `settings.json`, whose keys are the options' names."""
    model = ModelWeights.from_directory(options.prediction.model)
    settings = asdict(options.reading) | asdict(options.prediction)
    del settings["model"]
    settings["model_folder"] = None if model == ModelWeights() else model.directory
    settings = {
        "version": VERSION,
        "model": model.model_version,
        "formats": options.list_formats(is_batch=True),
        **settings,
    }
    return dict(json.loads(json.dumps(settings, default=str)))


def _read_subdirectory_manifests(directory: Path) -> dict[Path, Manifest]:
    """Return the manifests of the subdirectories that hold predictions, sorted by name."""
    manifests = {
        path: load_manifest(path) for path in sorted(directory.iterdir()) if path.is_dir() and not path.is_symlink()
    }
    return {path: manifest for path, manifest in manifests.items() if manifest.list_files("predict")}


def _locate_input(batch_input: BatchInput) -> str:
    """Return an earlier input's current path. If the project has moved, its relative path still finds it."""
    return batch_input.path if os.path.exists(batch_input.path) else os.path.realpath(batch_input.source)
