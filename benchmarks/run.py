"""Time shiftfold through each of its interfaces, and write the tables into benchmarks/results.md.

Requires the dev extra, the corpus and samples in ../shared, and an otherwise idle machine.
"""

import argparse
import os
import re
import shutil
import sys
from collections.abc import Callable, Iterable
from contextlib import chdir
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import folding
import goals
import httpx
import inputs
import jobs
import load
import projects
import restraints
import structures
from jobs import Job
from measurement import (
    SHIFTFOLD,
    STARTUP_COMMAND,
    ResourceUsage,
    Server,
    measure_call,
    measure_process,
    measure_protocol,
    start_server,
)

import shiftfold
from shiftfold.core.inference.model_weights import ModelWeights
from shiftfold.training.evaluation.tables import Table

RESULTS_PATH = Path(__file__).with_name("results.md")
HEADINGS = {
    "goals": "Goals",
    "fold": "Folding",
    "files": "Many files",
    "commands": "Commands",
    "methods": "Methods",
    "readers": "Readers",
    "writers": "Writers",
    "restraint-files": "Restraint files",
    "noesy": "NOESY peaks",
    "ranking": "Ranking",
    "restraints": "Restraints",
    "service": "The service under load",
}
_RESULTS_HEADER = """# Benchmark results

Written by `python benchmarks/run.py`. [The speed page](../docs/speed.md) has the method.
A time without a unit is CPU time, as a multiple of that of start-up.
"""
_NOT_SUPPORTED = "-"
_CONTENT_TOO_LARGE = 413  # HTTP status


class WorkloadSizes(NamedTuple):
    lengths: tuple[int, ...]  # residues, for the commands, methods, readers and writers
    scales: tuple[int, ...]  # copies of a project's restraints and peaks
    file_counts: tuple[int, ...]
    model_count: int
    folded_model_count: int
    request_count: int


FULL_WORKLOAD = WorkloadSizes((100, 1000), (1, 10), (10, 400), 1000, 20, 1000)
QUICK_WORKLOAD = WorkloadSizes((80,), (1,), (3,), 5, 1, 40)


class BenchmarkRunner:
    """Runs the benchmarks, with the working directory as scratch space."""

    def __init__(self, sizes: WorkloadSizes, server: Server, reference: Path | None) -> None:
        self.sizes, self.server, self.reference = sizes, server, reference
        self.directory, self.chains = Path.cwd(), inputs.load_test_chains()
        measure_process(SHIFTFOLD, "predict", inputs.UBIQUITIN, "-o", "first")  # warms the bytecode cache

    def describe_environment(self) -> str:
        cpu_match = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
        machine = f"{len(os.sched_getaffinity(0))} cores of {cpu_match[1] if cpu_match else 'an unnamed processor'}"
        startup = f"{1000 * self.startup.seconds:.0f} ms ({1000 * self.startup.cpu_seconds:.0f} ms of CPU time)"
        model_version = ModelWeights.from_directory().model_version
        versions = f"shiftfold {shiftfold.__version__}, model {model_version}"
        return f"{versions}, on {machine}, at a load average of {os.getloadavg()[0]:.1f}. Start-up was {startup}."

    def _format_cpu_time(self, usage: ResourceUsage) -> str:
        relative_time = usage.cpu_seconds / self.startup.cpu_seconds
        return f"{relative_time:.2f}" if relative_time < 1 else f"{relative_time:.1f}"

    def _measure_batch(self, file_count: int) -> list[Any]:
        directory = inputs.write_batch(self.chains, file_count, self.directory)
        uploads = [jobs.build_upload(path) for path in directory.iterdir()]
        serial, parallel = (
            measure_process(SHIFTFOLD, "predict", directory, "--json", *flags) for flags in (["--jobs", 1], [])
        )
        protocol = measure_protocol({**jobs.SCHEMA, "input": str(directory)})
        library = measure_call(lambda: list(shiftfold.predict_files(directory, jobs=1)))
        service = measure_call(
            lambda: [self.server.client.post("api/predict", **upload).raise_for_status() for upload in uploads],
            read_cpu_seconds=self.server.read_cpu_seconds,
        )
        times = map(self._format_cpu_time, (parallel, serial, protocol, library, service))
        return [file_count, *times, serial.format_megabytes(), protocol.format_megabytes()]

    def measure_batches(self) -> Table:
        header = ["Files", "Command", "With `--jobs 1`", "Protocol", "Library", "Service", "Command MB", "Protocol MB"]
        caption = "The protocol has one request for the directory, the library one process, and the service one client."
        return Table(caption, header, [self._measure_batch(file_count) for file_count in self.sizes.file_counts])

    def _measure_request(self, job: Job, repeats: int) -> str:
        if job.post is None:
            return _NOT_SUPPORTED
        try:
            return self._format_cpu_time(self.server.measure_request(job.post, repeats))
        except httpx.HTTPStatusError as error:
            return "rejected" if error.response.status_code == _CONTENT_TOO_LARGE else sys.exit(error.response.text)

    def _measure_job(self, job: Job, warm_repeats: int) -> list[str]:
        shutil.rmtree("out", ignore_errors=True)
        command = measure_process(SHIFTFOLD, *job.arguments, stdin=job.stdin)
        return [
            self._format_cpu_time(command),
            self._format_cpu_time(measure_protocol(job.request)) if job.request else _NOT_SUPPORTED,
            self._format_cpu_time(measure_call(job.library, warm_repeats)) if job.library else _NOT_SUPPORTED,
            self._measure_request(job, warm_repeats),
            command.format_megabytes(),
        ]

    def _measure_jobs(self, caption: str, jobs_by_size: Iterable[Iterable[Job]]) -> Table:
        rows = []
        for small_job, *larger_jobs in zip(*jobs_by_size, strict=True):
            # The first call imports and loads the job's dependencies, so the small job is run twice.
            cells = [
                self._measure_job(small_job, warm_repeats=2),
                *(self._measure_job(job, warm_repeats=1) for job in larger_jobs),
            ]
            rows.append([small_job.name, *map(" / ".join, zip(*cells, strict=True))])
        return Table(caption, ["Job", "Command", "Protocol", "Library", "Service", "Command MB"], rows)

    def _measure_by_length(self, list_jobs: Callable[[shiftfold.ShiftTable, Path], Iterable[Job]]) -> Table:
        tables = [inputs.concatenate_chains(self.chains, length) for length in self.sizes.lengths]
        caption = f"One chain of {' / '.join(f'{len(table):,}' for table in tables)} residues."
        return self._measure_jobs(caption, [list_jobs(table, self.directory) for table in tables])

    def _measure_by_scale(self, list_jobs: Callable[[int, Path], Iterable[Job]], subject: str) -> Table:
        caption = f"{' / '.join(map(str, self.sizes.scales))} times {subject} of project {projects.PROJECT_ID}."
        return self._measure_jobs(caption, [list_jobs(scale, self.directory) for scale in self.sizes.scales])

    def measure_ranking(self) -> Table:
        rows = []
        for name, (write_models, variant) in structures.MODEL_FORMATS.items():
            with TemporaryDirectory() as directory:
                cost = measure_process(
                    SHIFTFOLD, "rank", *write_models(variant, self.sizes.model_count, Path(directory)), "--json"
                )
            rows.append([name, self._format_cpu_time(cost), round(cost.megabytes)])
        caption = f"{self.sizes.model_count:,} models of {structures.MODEL_LENGTH} residues, with hydrogens."
        return Table(caption, ["Form", "Command", "Command MB"], rows)

    def measure_service(self) -> Table:
        with start_server() as server:  # a new server, whose memory use earlier benchmarks have not affected
            return load.run_load_test(server, self.sizes.request_count)

    def render_section(self, part: str) -> str:
        """Run the benchmark `part`, a key of HEADINGS, and return the text of its section."""
        self.startup, is_quick = measure_process(*STARTUP_COMMAND, repeats=8), self.sizes == QUICK_WORKLOAD
        table = {
            "goals": partial(
                goals.measure_goals, self.server, self.chains, self.reference, self.directory, is_quick=is_quick
            ),
            "fold": partial(
                folding.measure_folding, self.server, self.sizes.folded_model_count, self.directory, is_quick=is_quick
            ),
            "files": self.measure_batches,
            "commands": partial(self._measure_by_length, jobs.iter_command_jobs),
            "methods": partial(self._measure_by_length, jobs.list_method_jobs),
            "readers": partial(self._measure_by_length, jobs.list_reader_jobs),
            "writers": partial(self._measure_by_length, jobs.list_writer_jobs),
            "restraint-files": partial(
                self._measure_by_scale, projects.iter_restraint_jobs, "the 1,572 distances, 140 dihedrals and 73 RDCs"
            ),
            "noesy": partial(self._measure_by_scale, projects.iter_peak_jobs, "a list of 950 peaks"),
            "ranking": self.measure_ranking,
            "restraints": partial(restraints.measure_restraints, self.sizes.model_count),
            "service": self.measure_service,
        }[part]()
        return str(table._replace(title=f"{table.title} {self.describe_environment()}".strip()))


def update_section(path: Path, part: str, text: str) -> None:
    """Replace the section for `part` in the results file at `path` with `text`, and keep the other sections."""
    previous_sections = path.read_text().split("\n## ")[1:] if path.exists() else []
    sections = dict(section.split("\n\n", 1) for section in previous_sections) | {HEADINGS[part]: text}
    rendered_sections = [
        f"\n## {heading}\n\n{sections[heading]}" for heading in HEADINGS.values() if heading in sections
    ]
    path.write_text(_RESULTS_HEADER + "".join(rendered_sections))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(HEADINGS)}; by default all")
    parser.add_argument("--quick", action="store_true", help="use small inputs, and do not update results.md")
    parser.add_argument("--output", type=Path, help="the output file; by default results.md")
    parser.add_argument("--reference", type=Path, help="a checkout of 0.2.0, for the goals that compare with it")
    arguments = parser.parse_args()
    if unknown_parts := set(arguments.parts) - HEADINGS.keys():
        parser.error(f"unknown part {', '.join(sorted(unknown_parts))}; expected any of {', '.join(HEADINGS)}")
    if not inputs.SHARED.is_dir():
        parser.error(f"the corpus and samples directory {inputs.SHARED} does not exist")
    output = arguments.output or (None if arguments.quick else RESULTS_PATH)
    output, reference = (path and path.absolute() for path in (output, arguments.reference))

    with TemporaryDirectory() as directory, chdir(directory), start_server() as server:
        runner = BenchmarkRunner(QUICK_WORKLOAD if arguments.quick else FULL_WORKLOAD, server, reference)
        for part in arguments.parts or HEADINGS:
            text = runner.render_section(part)
            print(f"## {HEADINGS[part]}\n\n{text}", flush=True)
            if output:
                update_section(output, part, text)


if __name__ == "__main__":
    main()
