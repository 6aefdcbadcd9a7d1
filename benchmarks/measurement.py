"""Time and memory measurement, and a local test server, for the benchmarks. Linux only."""

import ctypes
import json
import os
import re
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import httpx

SHIFTFOLD = str(Path(sys.executable).with_name("shiftfold"))
STARTUP_COMMAND = (sys.executable, "-c", "import numpy, onnxruntime, typer")

# Runs in a minimal interpreter, because a child's peak memory includes that of its parent process.
_TIMER_SCRIPT = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1.024e-3)
"""
# A typical user's environment, with bytecode caching. The start-up command gets the settings that shiftfold makes.
_UNSET_VARIABLES = ("PYTHONDONTWRITEBYTECODE", "PYTHONUNBUFFERED")
_ENVIRONMENT = {name: value for name, value in os.environ.items() if name not in _UNSET_VARIABLES}
_ENVIRONMENT |= {"ORT_DISABLE_TELEMETRY": "1", "OPENBLAS_NUM_THREADS": "1"}


class ResourceUsage(NamedTuple):
    seconds: float
    cpu_seconds: float  # of all processes and threads
    megabytes: float = 0  # peak resident memory of the largest process; 0 for a call, whose memory is not measured

    def format_megabytes(self) -> str:
        return f"{self.megabytes:.0f}" if self.megabytes else "-"


class Server(NamedTuple):
    client: httpx.Client
    pid: int

    def read_cpu_seconds(self) -> float:
        clock_id = ctypes.c_int()
        ctypes.CDLL(None).clock_getcpuclockid(self.pid, ctypes.byref(clock_id))
        return time.clock_gettime(clock_id.value)

    def measure_request(self, arguments: Mapping[str, Any], repeats: int = 1) -> ResourceUsage:
        """Post a request with httpx's keyword `arguments`. The CPU time is the server's."""
        return measure_call(
            lambda: self.client.post("api/predict", **arguments).raise_for_status(), repeats, self.read_cpu_seconds
        )


def measure_process(
    *command: object, repeats: int = 1, stdin: Path | None = None, environment: Mapping[str, str] | None = None
) -> ResourceUsage:
    """Run `command` `repeats` times and return the cost of the fastest run. Exit if a run fails."""
    timed_command = [sys.executable, "-S", "-c", _TIMER_SCRIPT, *map(str, command)]
    costs, environment = [], _ENVIRONMENT | dict(environment or {})
    for _ in range(repeats):
        with open(stdin or os.devnull) as stdin_file:
            process = subprocess.run(timed_command, stdin=stdin_file, capture_output=True, text=True, env=environment)
        if process.returncode:
            sys.exit(process.stderr)
        costs.append(ResourceUsage(*map(float, process.stdout.split())))
    return min(costs)


def measure_protocol(request: object) -> ResourceUsage:
    Path("request.json").write_text(json.dumps(request))
    return measure_process(SHIFTFOLD, "plugin", "run", "request.json", "result.json")


def measure_call(
    function: Callable[[], object], repeats: int = 1, read_cpu_seconds: Callable[[], float] = time.process_time
) -> ResourceUsage:
    """Call `function` `repeats` times and return the cost of the fastest call."""
    costs = []
    for _ in range(repeats):
        start, cpu_start = time.perf_counter(), read_cpu_seconds()
        function()
        costs.append(ResourceUsage(time.perf_counter() - start, read_cpu_seconds() - cpu_start))
    return min(costs)


def read_memory_mb(pid: int, status_field: str = "VmHWM") -> float:
    return int(Path(f"/proc/{pid}/status").read_text().partition(f"{status_field}:")[2].split()[0]) * 1.024e-3


@contextmanager
def start_server() -> Iterator[Server]:
    """Start a server on a free loopback port, and terminate it on exit."""
    command = [SHIFTFOLD, "serve", "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=_ENVIRONMENT) as server:
        try:
            line = server.stderr.readline() if server.stderr else ""
            url = re.search(r"http://127\.0\.0\.1:\d+/", line) or sys.exit(line)
            with httpx.Client(base_url=url[0], timeout=300, trust_env=False) as client:
                yield Server(client, server.pid)
        finally:
            server.terminate()
