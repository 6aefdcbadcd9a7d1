"""Benchmarks of `fold` by the wall clock, beside the prototype's minimizer in ../shared/folding/prototype."""

import importlib
import shutil
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import inputs
import numpy as np
from jobs import Job, build_job, build_request
from measurement import SHIFTFOLD, Server, measure_call, measure_process, measure_protocol
from projects import Project, describe_data, write_peaks, write_restraints

import shiftfold
from shiftfold.core.inference.model_weights import ModelWeights
from shiftfold.core.inference.pair_network import CONTACT_CHANNEL_COUNT, predict_pair_distributions
from shiftfold.training.evaluation.tables import Table

_PROJECT_ID = "2la6"  # 99 residues
_NOE_COUNT = 2000
_LONG_CHAIN_RESIDUES = 300


def _build_fold_job(
    name: str, shifts: Path, model_count: int, restraints: Sequence[Path] = (), noesy: Sequence[Path] = ()
) -> Job:
    flags, keys = describe_data(restraints, noesy)
    return build_job(
        name,
        ["fold", shifts, "--models", model_count, "-o", "fold", "--overwrite", *flags],
        lambda: shiftfold.fold(shifts, models=model_count, restraints=restraints, noesy=noesy),
        build_request(shifts, fold={"models": model_count}, exports=["fold"], **keys),
    )


def _measure_prototype(project: Project, model_count: int, directory: Path) -> float:
    """Return the seconds for the prototype's backbone models on one core, once compiled, from the same network."""
    shutil.copy(inputs.SHARED / "folding/prototype/minimize.py", directory)  # numba writes its cache beside it
    sys.path.append(str(directory))
    prototype = importlib.import_module("minimize")
    prediction, length = shiftfold.predict(project.table), len(project.table)
    contacts = np.zeros((length, length, CONTACT_CHANNEL_COUNT), np.float32)
    pairs = predict_pair_distributions(ModelWeights(), project.table.sequence, prediction.secondary_shifts, contacts)
    torsion, upper_bounds = pairs.torsion.reshape(length, -1), np.full((length, length), 1000.0)  # in Å: no NOE
    potentials = prototype.build_potentials(pairs.distance, pairs.omega, pairs.theta, pairs.phi, torsion, upper_bounds)
    rng = np.random.default_rng(0)
    prototype.fold_models(potentials, torsion, 2, rng)
    return measure_call(lambda: prototype.fold_models(potentials, torsion, model_count, rng)).seconds


def measure_folding(server: Server, model_count: int, directory: Path, *, is_quick: bool) -> Table:
    project = Project.from_id(_PROJECT_ID)
    shifts, length = project.write_shifts(directory), len(project.table)
    distances = project.restraints.distances
    sample = tuple(distances[index] for index in np.random.default_rng(0).permutation(len(distances))[:_NOE_COUNT])
    noes = write_restraints(replace(project.restraints, distances=sample, dihedrals=(), rdcs=()), "nef", directory)
    peaks = [write_peaks(peak_list, "xeasy", 1, directory) for peak_list in project.peak_lists]
    long_chain = inputs.concatenate_chains(inputs.load_test_chains(), _LONG_CHAIN_RESIDUES)
    first_job, *other_jobs = (
        _build_fold_job(f"{length} residues, shifts alone", shifts, model_count),
        _build_fold_job(f"{length} residues, {_NOE_COUNT:,} NOEs", shifts, model_count, noes),
        _build_fold_job(
            f"{length} residues, {sum(map(len, project.peak_lists)):,} NOESY peaks", shifts, model_count, noesy=peaks
        ),
        _build_fold_job(
            f"{len(long_chain)} residues, shifts alone", inputs.save_input(long_chain, "talos", directory), model_count
        ),
    )
    prototype_seconds = _measure_prototype(project, max(model_count, 2), directory)

    empty_cache = {"NUMBA_CACHE_DIR": str(directory / "numba")}
    first_run, later_run = (measure_process(SHIFTFOLD, *first_job.arguments, environment=empty_cache) for _ in range(2))
    usages = {f"{first_job.name}: first run, which compiles": first_run, first_job.name: later_run}
    if not is_quick:
        assert first_job.library is not None
        assert first_job.post is not None
        for job in other_jobs:  # the first call fills the usual cache with the kernels that this job needs
            measure_process(SHIFTFOLD, *job.arguments, "--models", 1)
            usages[job.name] = measure_process(SHIFTFOLD, *job.arguments)
        post = first_job.post
        usages[f"{first_job.name}: protocol"] = measure_protocol(first_job.request)
        usages[f"{first_job.name}: library, no files"] = measure_call(first_job.library, repeats=2)
        usages[f"{first_job.name}: service"] = server.measure_request(post, repeats=2)
    rows = [
        [name, usage.seconds, usage.cpu_seconds, usage.seconds / prototype_seconds, usage.format_megabytes()]
        for name, usage in usages.items()
    ]
    caption = (
        f"{model_count} models with all files, by the command unless stated. Compiling took "
        f"{first_run.seconds - later_run.seconds:.1f} s. The prototype's minimizer took {prototype_seconds:.1f} s on "
        f"one core for as many backbones of {length} residues, without its network, side chains or files."
    )
    return Table(caption, ["Job", "Seconds", "CPU seconds", "Over the prototype", "MB"], rows)
