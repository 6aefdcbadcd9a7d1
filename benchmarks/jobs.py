"""A benchmark job for each method, reader, writer and command, with its invocation in each interface."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import inputs
import structures

import shiftfold
from shiftfold import Prediction, ShiftTable
from shiftfold.adapters.writers import FORMATS
from shiftfold.core.data.options import METHODS
from shiftfold.gromacs import gromacs_restraints
from shiftfold.kit import rosetta_kit
from shiftfold.writing import export, render_format

SCHEMA = {"schema": "shiftfold.request/1"}
_OUTPUT_ARGUMENTS = ("-o", "out", "--overwrite")
_RANKED_MODELS = 10


class Job(NamedTuple):
    """The invocations of one job, with None for an interface that lacks it. Outputs go in the working directory."""

    name: str
    arguments: Sequence[object]  # command-line arguments
    library: Callable[[], object] | None = None
    request: Mapping[str, Any] | None = None  # protocol request
    post: Mapping[str, Any] | None = None  # httpx keyword arguments for the service
    stdin: Path | None = None


def build_request(path: Path, **fields: object) -> dict[str, Any]:
    return {**SCHEMA, "input": str(path), **fields}


def _inline_files(value: Any) -> Any:
    """Return a request, or a nested value of one, with each file path replaced by the file's content."""
    if isinstance(value, list):
        return list(map(_inline_files, value))
    if not isinstance(value, dict):
        return value
    text_keys = {"input": "text", "structure": "structure_text"}
    texts = {text_keys[key]: Path(item).read_text() for key, item in value.items() if key in text_keys}
    source = {"source": Path(value["input"]).name} if "input" in value else {}
    return {key: _inline_files(item) for key, item in value.items() if key not in text_keys} | texts | source


def build_job(name: str, arguments: Sequence[object], library: Callable[[], object], request: dict[str, Any]) -> Job:
    return Job(name, arguments, library, request, {"json": _inline_files(request)})


def _predict_file(path: Path, **options: Any) -> list[Prediction]:
    return [shiftfold.predict(path, **options)]


def _build_method_job(method: str, path: Path) -> Job:
    arguments = ["predict", path, "--json", "--method", method]
    request = build_request(path, options={"method": method})
    return build_job(f"method {method}", arguments, lambda: _predict_file(path, method=method), request)


def build_upload(path: Path, sequence: Path | None = None) -> dict[str, Any]:
    """Return the httpx keyword arguments for a multipart upload of `path` and the optional `sequence` file."""
    fields = {"file": path, "sequence": sequence}
    return {"files": {field: (file.name, file.read_bytes()) for field, file in fields.items() if file}}


def _build_reader_job(reader: str, table: ShiftTable, directory: Path) -> Job:
    path = inputs.save_input(table, reader, directory)
    sequence = inputs.save_input(table, "fasta", directory) if reader in inputs.READERS_WITHOUT_SEQUENCE else None
    return Job(
        f"read {reader}",
        ["predict", path, "--json", *(["--sequence", sequence] if sequence else [])],
        lambda: _predict_file(path, sequence=sequence),
        build_request(path, options={"sequence": str(sequence)} if sequence else {}),
        None if path.is_dir() else build_upload(path, sequence),
    )


def _build_writer_job(format_name: str, path: Path) -> Job:
    arguments = ["predict", path, *_OUTPUT_ARGUMENTS, "--format", format_name]
    request = build_request(path, exports=[format_name])
    return build_job(f"write {format_name}", arguments, lambda: export(_predict_file(path), [format_name]), request)


def list_method_jobs(table: ShiftTable, directory: Path) -> list[Job]:
    path = inputs.save_input(table, "talos", directory)
    return [_build_method_job(method, path) for method in METHODS]


def list_reader_jobs(table: ShiftTable, directory: Path) -> list[Job]:
    return [_build_reader_job(reader, table, directory) for reader in inputs.READERS]


def list_writer_jobs(table: ShiftTable, directory: Path) -> list[Job]:
    path = inputs.save_input(table, "talos", directory)
    return [_build_writer_job(name, path) for name in FORMATS]


def _build_series_job(table: ShiftTable, directory: Path) -> Job:
    points = inputs.write_titration(table, directory)
    protein, ligand = f"{inputs.PROTEIN_MICROMOLAR}uM", ",".join(map(str, inputs.LIGAND_MICROMOLAR)) + "uM"
    later_points = [{"input": str(point)} for point in points[1:]]
    return build_job(
        f"series of {len(points)} points, with Kd",
        ["series", *points, "--protein", protein, "--ligand", ligand, "--json"],
        lambda: shiftfold.series(points, protein=protein, ligand=ligand),
        build_request(points[0], series={"points": later_points, "protein": protein, "ligand": ligand}),
    )


def _build_series_table_job(table: ShiftTable, directory: Path) -> Job:
    points = inputs.write_titration(table, directory)
    rows = zip(points, inputs.LIGAND_MICROMOLAR, strict=True)
    text = "file,ligand (uM),protein (uM)\n"
    text += "".join(f"{point.name},{ligand},{inputs.PROTEIN_MICROMOLAR}\n" for point, ligand in rows)
    path = directory / f"{len(table)}_points.csv"
    path.write_text(text)
    later_points = [{"input": str(point)} for point in points[1:]]
    return build_job(
        "series from a table, all files",
        ["series", path, "-o", f"series_{len(table)}", "--overwrite"],
        lambda: shiftfold.series(path, output=f"series_{len(table)}", overwrite=True),
        build_request(points[0], series={"points": later_points}, point_table_text=text, exports=["series"]),
    )


def _iter_structure_jobs(length: int, directory: Path) -> Iterator[Job]:
    path, model = structures.write_single_model(length, directory)
    yield build_job(
        "compare",
        ["compare", path, model, "--json"],
        lambda: shiftfold.compare(shiftfold.predict(path), model),
        build_request(path, structure=str(model)),
    )
    models = [directory / f"{length}_{number}.pdb" for number in range(_RANKED_MODELS)]
    for model_path in models:
        model_path.write_bytes(model.read_bytes())
    yield build_job(
        f"rank {len(models)} models",
        ["rank", path, *models, "--json"],
        lambda: shiftfold.rank(_predict_file(path), models),
        build_request(path, models=[{"input": str(model_path)} for model_path in models]),
    )


def iter_command_jobs(table: ShiftTable, directory: Path) -> Iterator[Job]:
    path, nef = (inputs.save_input(table, reader, directory) for reader in ("talos", "nef"))
    topology = inputs.write_topology(table, directory)
    yield Job("predict -o, the usual files", ["predict", path, *_OUTPUT_ARGUMENTS], lambda: export(_predict_file(path)))
    yield build_job(
        "rosetta, with fragments",
        ["rosetta", path, "-o", f"kit_{len(table)}", "--overwrite"],
        lambda: rosetta_kit(_predict_file(path)),
        build_request(path, exports=["rosetta"]),
    )
    yield Job(
        "plot",
        ["plot", path, "-o", "figure.pdf", "--overwrite"],
        lambda: shiftfold.plot(_predict_file(path)).savefig("figure.pdf"),
    )
    yield from _iter_structure_jobs(len(table), directory)
    yield _build_series_job(table, directory)
    yield _build_series_table_job(table, directory)
    yield Job(
        "gromacs", ["gromacs", path, topology, "--overwrite"], lambda: gromacs_restraints(_predict_file(path), topology)
    )
    yield Job(
        "convert", ["convert", path, "-o", "-", "--format", "nef"], lambda: render_format(shiftfold.read(path), "nef")
    )
    yield Job("talos", ["talos", "-in", path])
    yield Job("nef", ["nef"], stdin=nef)
