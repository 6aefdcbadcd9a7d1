"""Benchmark jobs with the restraints and NOESY peaks of a real project, repeated `scale` times."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple, get_args

import numpy as np
from inputs import SHARED, Layout
from jobs import Job, build_job, build_request

import shiftfold
from shiftfold import RestraintSet, ShiftTable
from shiftfold.adapters.readers.noesy import read_peak_lists
from shiftfold.adapters.readers.structure import read_ensemble
from shiftfold.adapters.writers.coordinates import format_pdb
from shiftfold.adapters.writers.restraints import RESTRAINT_FORMATS, RestraintFormat
from shiftfold.adapters.writers.restraints.dispatch import render_restraints
from shiftfold.core.data.peaks import PeakList

PROJECT_ID = "2l9r"
_MODEL_COUNT = 20  # at scale 1
_CONVERT_NAMES = {"nef": "nef", "nmrstar": "star"} | {value: key for key, value in RESTRAINT_FORMATS.items()}
_POSITIONS = "{0:.3f} {1:.3f} {2:.3f}"
_NEF_PEAK_HEADER = """data_peaks
save_nef_nmr_spectrum_noesy
_nef_nmr_spectrum.sf_category nef_nmr_spectrum
_nef_nmr_spectrum.sf_framecode nef_nmr_spectrum_noesy
_nef_nmr_spectrum.num_dimensions 3
loop_
_nef_peak.peak_id _nef_peak.position_1 _nef_peak.position_2 _nef_peak.position_3 _nef_peak.volume
"""
_PEAK_LAYOUTS = {
    "nef": Layout(f"{{id}} {_POSITIONS} {{volume:.3e}}\n", _NEF_PEAK_HEADER, "stop_\nsave_\n"),
    "xeasy": Layout(f"{{id}} {_POSITIONS} 1 U {{volume:.3e}} 0.0 e 0 0 0 0\n", "# Number of dimensions 3\n"),
    "sparky": Layout(f"?-?-? {_POSITIONS} {{volume:.3e}}\n", "Assignment w1 w2 w3 Volume\n\n"),
    "nmrview": Layout(
        "{id} {{}} {0:.3f} {{}} {1:.3f} {{}} {2:.3f} {volume:.3e}\n", "D1.L D1.P D2.L D2.P D3.L D3.P vol\n"
    ),
    "nmrpipe": Layout(f"{{id}} {_POSITIONS} {{volume:.3e}}\n", "VARS INDEX X_PPM Y_PPM Z_PPM VOL\n\n"),
    "ccpnmr": Layout("{0:.3f},{1:.3f},{2:.3f},{volume:.3e}\n", "Pos F1,Pos F2,Pos F3,Volume\n"),
}


class Project(NamedTuple):
    directory: Path
    table: ShiftTable
    restraints: RestraintSet
    peak_lists: tuple[PeakList, ...]

    @classmethod
    def from_id(cls, project_id: str) -> Project:
        directory = SHARED / "folding/projects" / project_id
        path = directory / f"{project_id}.nef.gz"
        table = shiftfold.read(path)[0]
        peak_lists = read_peak_lists([], table, include_input=True)
        return cls(directory, table, shiftfold.read_restraints(path, table), peak_lists)

    def write_shifts(self, directory: Path) -> Path:
        """Write all shifts, without restraints or peaks."""
        path = directory / f"{self.directory.name}.nef"
        return shiftfold.write(replace(self.table, star_content=None), path, overwrite=True)[0]

    def write_models(self, model_count: int, directory: Path) -> Path:
        """Write one file that repeats the reference's models."""
        ensemble = read_ensemble(self.directory / "reference.pdb.gz")
        path = directory / f"{self.directory.name}_{model_count}.pdb"
        path.write_text(format_pdb([ensemble.select_models(np.arange(model_count) % ensemble.model_count)], []))
        return path


def _repeat_restraints(restraints: RestraintSet, scale: int) -> RestraintSet:
    """Each copy has other ids and slightly different values, so that it is no duplicate."""

    def repeat_items(items: Sequence[Any], field_name: str) -> tuple[Any, ...]:
        copies = [(item, getattr(item, field_name) + 0.1 * copy) for copy in range(scale) for item in items]
        return tuple(
            replace(item, restraint_id=number, **{field_name: value}) for number, (item, value) in enumerate(copies, 1)
        )

    return replace(
        restraints,
        distances=repeat_items(restraints.distances, "upper"),
        dihedrals=repeat_items(restraints.dihedrals, "upper"),
        rdcs=repeat_items(restraints.rdcs, "value"),
    )


def write_restraints(restraints: RestraintSet, file_format: RestraintFormat, directory: Path) -> list[Path]:
    directory = directory / f"{file_format}_{len(restraints)}"
    directory.mkdir(exist_ok=True)
    files = render_restraints(restraints, file_format).files
    for name, text in files.items():
        (directory / name).write_text(text)
    return [directory / name for name in files]


def write_peaks(peaks: PeakList, layout_name: str, scale: int, directory: Path) -> Path:
    """Write a 3D list `scale` times, with noise of 0.005 ppm."""
    layout, path = _PEAK_LAYOUTS[layout_name], directory / f"{peaks.name}_{scale}_{layout_name}.txt"
    positions_ppm = np.random.default_rng(0).normal(np.tile(peaks.positions_ppm, (scale, 1)), 0.005)
    rows = enumerate(zip(positions_ppm, np.tile(peaks.intensities, scale), strict=True), 1)
    body = "".join(layout.row.format(*position, id=number, volume=volume) for number, (position, volume) in rows)
    path.write_text(layout.header + body + layout.footer)
    return path


def describe_data(restraints: Sequence[Path], noesy: Sequence[Path]) -> tuple[list[object], dict[str, Any]]:
    """Return the command's flags and the request's keys for these files."""
    flags: list[object] = [word for path in restraints for word in ("--restraints", path)]
    flags += [word for path in noesy for word in ("--noesy", path)]
    paths_by_key = {"restraint_files": restraints, "noesy_files": noesy}
    return flags, {key: [{"input": str(path)} for path in paths] for key, paths in paths_by_key.items()}


def _build_compare_job(name: str, shifts: Path, model: Path, restraints: Sequence[Path]) -> Job:
    flags, keys = describe_data(restraints, ())
    return build_job(
        name,
        ["compare", shifts, model, "--json", *flags],
        lambda: shiftfold.compare(shifts, model, restraints=restraints),
        build_request(shifts, structure=str(model), **keys),
    )


def _build_rank_job(
    name: str, shifts: Path, models: Path, restraints: Sequence[Path] = (), noesy: Sequence[Path] = ()
) -> Job:
    flags, keys = describe_data(restraints, noesy)
    return build_job(
        name,
        ["rank", shifts, models, "--json", *flags],
        lambda: shiftfold.rank(shifts, models, restraints=restraints, noesy=noesy),
        build_request(shifts, models=[{"input": str(models)}], **keys),
    )


def _build_convert_job(file_format: RestraintFormat, shifts: Path, restraints: Sequence[Path]) -> Job:
    flags, keys = describe_data(restraints, ())
    name, format_name = f"write {file_format}", _CONVERT_NAMES[file_format]
    arguments = ["convert", shifts, "-o", f"{file_format}.txt", "--format", format_name, "--overwrite", *flags]

    def convert() -> object:
        output = f"{file_format}.txt"
        return shiftfold.convert(shifts, restraints=restraints, format=format_name, output=output, overwrite=True)

    if file_format == "nef":
        return build_job(name, arguments, convert, build_request(shifts, exports=["nef"], **keys))
    return Job(name, arguments, convert)


def iter_restraint_jobs(scale: int, directory: Path) -> Iterator[Job]:
    project = Project.from_id(PROJECT_ID)
    shifts, model = project.write_shifts(directory), project.write_models(1, directory)
    restraints = _repeat_restraints(project.restraints, scale)
    paths = {name: write_restraints(restraints, name, directory) for name in get_args(RestraintFormat)}
    for file_format, format_paths in paths.items():
        yield _build_compare_job(f"read {file_format}", shifts, model, format_paths)
    for file_format in paths:
        yield _build_convert_job(file_format, shifts, paths["nef"])
    ensemble = project.write_models(_MODEL_COUNT, directory)
    yield _build_compare_job(f"compare {_MODEL_COUNT} models", shifts, ensemble, paths["nef"])
    yield _build_rank_job(f"rank {_MODEL_COUNT} models", shifts, ensemble, paths["nef"])


def iter_peak_jobs(scale: int, directory: Path) -> Iterator[Job]:
    project = Project.from_id(PROJECT_ID)
    shifts, model = project.write_shifts(directory), project.write_models(1, directory)
    paths = {name: write_peaks(project.peak_lists[-1], name, scale, directory) for name in _PEAK_LAYOUTS}
    for name, path in paths.items():
        yield _build_rank_job(f"read {name}", shifts, model, noesy=[path])
    ensemble = project.write_models(_MODEL_COUNT, directory)
    yield _build_rank_job(f"rank {_MODEL_COUNT} models", shifts, ensemble, noesy=[paths["xeasy"]])
