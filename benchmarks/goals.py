"""The speed goals other than those of `fold`, by the wall clock. Compared commands take turns."""

import shutil
from pathlib import Path
from typing import Any

import inputs
import load
from measurement import SHIFTFOLD, STARTUP_COMMAND, ResourceUsage, Server, measure_process

from shiftfold import ShiftTable
from shiftfold.adapters.writers import DEFAULT_FORMATS
from shiftfold.training.evaluation.tables import Table

type Invocation = tuple[list[object], dict[str, str]]  # a command, and additional environment variables


def _measure_in_turns(invocations: list[Invocation], repeats: int) -> list[ResourceUsage]:
    """Return the fastest run of each. Taking turns exposes all of them to the same load."""
    usages: list[list[ResourceUsage]] = [[] for _ in invocations]
    for _ in range(repeats):
        for runs, (command, environment) in zip(usages, invocations, strict=True):
            shutil.rmtree("out", ignore_errors=True)
            runs.append(measure_process(*command, environment=environment))
    return list(map(min, usages))


def _build_row(name: str, usage: ResourceUsage, baseline: ResourceUsage, limit: float, aim: float) -> list[Any]:
    ratio = usage.seconds / baseline.seconds
    return [name, f"{ratio:.2f} ({usage.seconds:.2f} s over {baseline.seconds:.2f} s)", f"{limit:g}", f"{aim:g}"]


def measure_goals(
    server: Server, chains: list[ShiftTable], reference: Path | None, directory: Path, *, is_quick: bool
) -> Table:
    """The rows that compare with 0.2.0 need its checkout as `reference`."""
    repeats, divisor = (1, 20) if is_quick else (3, 1)

    def write_chain(length: int) -> Path:
        return inputs.save_input(inputs.concatenate_chains(chains, length // divisor), "talos", directory)

    rows = []
    if reference:
        batch = inputs.write_batch(chains, len(chains) // divisor, directory)
        environments = [{}, {"PYTHONPATH": str(reference / "src")}]
        comparisons: list[tuple[str, list[object], int, float, float]] = [
            ("`predict --json`, the 170 test chains", ["predict", batch, "--json"], repeats, 0.8, 0.67),
            ("`rosetta`, 1,500 residues", ["rosetta", write_chain(1500), "-o", "out"], 1, 0.5, 0.25),
        ]
        warm_up: list[object] = [SHIFTFOLD, "rosetta", write_chain(200 if is_quick else 10), "-o", "out"]
        _measure_in_turns([(warm_up, environment) for environment in environments], 1)  # fills both trees' caches
        for name, arguments, run_count, limit, aim in comparisons:
            invocations = [([SHIFTFOLD, *arguments], environment) for environment in environments]
            current, released = _measure_in_turns(invocations, run_count)
            rows.append(_build_row(f"{name}, over 0.2.0", current, released, limit, aim))

    predict: list[object] = [SHIFTFOLD, "predict", inputs.UBIQUITIN]
    startup, printed, written = _measure_in_turns(
        [(list(STARTUP_COMMAND), {}), (predict, {}), ([*predict, "-o", "out"], {})], 3 * repeats
    )
    rows.append(_build_row("`predict`, ubiquitin, over start-up", printed, startup, 1.6, 1.3))
    rows.append(_build_row("`predict -o` with figure and report, over start-up", written, startup, 4, 3))

    formats = ",".join(name for name in DEFAULT_FORMATS if name not in ("svg", "html"))
    predict = [SHIFTFOLD, "predict", inputs.write_batch(chains, 100 // divisor, directory)]
    written, printed = _measure_in_turns(
        [([*predict, "--format", formats, "-o", "out"], {}), ([*predict, "--json"], {})], repeats
    )
    rows.append(_build_row("100 chains with `-o`, no figure or report, over `--json`", written, printed, 3, 2))
    rows.append(["a warm request for ubiquitin", f"{load.measure_warm_ms(server):.1f} ms", "15 ms", "10 ms"])
    megabytes = measure_process(SHIFTFOLD, "predict", write_chain(25_000), "--json").megabytes
    rows.append(["peak memory, one chain of 25,000 residues", f"{megabytes:.0f} MB", "250 MB", "150 MB"])
    return Table("Wall-clock time.", ["Job", "Measured", "Limit", "Aim"], rows)
