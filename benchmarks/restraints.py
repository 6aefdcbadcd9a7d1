"""The cost of restraints in `compare` and `rank`, in CPU time after start-up.

It reads two projects of ../shared/folding/projects, and repeats their five models.
"""

import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from measurement import measure_call
from projects import Project

import shiftfold
from shiftfold.adapters.writers.comparison import render_json
from shiftfold.training.evaluation.tables import Table

COMPARED_MODEL_COUNT = 20
PROJECT_IDS = ("2lah", "2ko1")

_CAPTION = (
    "In the library, after start-up. 2lah has 4,973 distances and 83 RDCs; 2ko1 is a homodimer with 5,263 distances. "
    "The limits are 2 s for `compare`, and a ratio of 3 for `rank`."
)


def measure_project(project_id: str, ranked_model_count: int, scratch_directory: Path) -> Iterator[list[str]]:
    project = Project.from_id(project_id)
    project_directory, nef_path = project.directory, project.table.source
    compared_path = project.write_models(COMPARED_MODEL_COUNT, scratch_directory)
    ranked_path = project.write_models(ranked_model_count, scratch_directory)
    jobs: dict[str, Callable[[bool], object]] = {
        f"compare {COMPARED_MODEL_COUNT} models": lambda no_restraints: render_json(
            shiftfold.compare([nef_path], compared_path, no_restraints=no_restraints)
        ),
        f"rank {ranked_model_count:,} models": lambda no_restraints: shiftfold.rank(
            nef_path, ranked_path, no_restraints=no_restraints
        ),
    }
    shiftfold.compare([nef_path], project_directory / "reference.pdb.gz")  # imports the modules and loads the weights
    for name, run_job in jobs.items():
        baseline_seconds, seconds = (measure_call(partial(run_job, flag)).cpu_seconds for flag in (True, False))
        yield [name, project_id, f"{seconds:.2f} s", f"{seconds / baseline_seconds:.2f}"]


def measure_restraints(ranked_model_count: int) -> Table:
    with tempfile.TemporaryDirectory() as directory:
        rows = [row for name in PROJECT_IDS for row in measure_project(name, ranked_model_count, Path(directory))]
    return Table(_CAPTION, ["Job", "Project", "CPU time", "Over `--no-restraints`"], rows)
