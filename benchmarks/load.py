"""Service benchmarks on loopback: the latency of a warm request, and a load test with 10% malformed requests."""

import json
import statistics
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import httpx
import zeep
from inputs import UBIQUITIN
from measurement import SHIFTFOLD, Server, measure_call, read_memory_mb

from shiftfold.training.evaluation.tables import Table

CLIENT_COUNT = 16
WARM_REQUEST_COUNT = 50
MALFORMED_REQUESTS: list[tuple[dict[str, Any], str]] = [
    ({"content": b'{"schema": ', "headers": {"content-type": "application/json"}}, "bad_request"),
    ({"json": {"schema": "shiftfold.request/9"}}, "unknown_version"),
    ({"json": {"schema": "shiftfold.request/1", "input": "protein.tab"}}, "path_refused"),
    ({"files": {"file": b""}}, "empty"),
    ({"files": {"file": bytes(range(256))}}, "binary"),
]


def _post_upload(server: Server, name: str, method: str = "fusion") -> httpx.Response:
    return server.client.post("api/predict", files={"file": (name, UBIQUITIN.read_bytes())}, data={"method": method})


def measure_warm_ms(server: Server) -> float:
    """Return the median response time for an upload of ubiquitin's shifts, in milliseconds."""
    responses = [_post_upload(server, UBIQUITIN.name).raise_for_status() for _ in range(WARM_REQUEST_COUNT)]
    return 1000 * statistics.median(response.elapsed.total_seconds() for response in responses)


def _measure_soap_ms(server: Server) -> float:
    client = zeep.Client(f"{server.client.base_url}soap?wsdl")
    with client.settings(raw_response=True):
        return (
            1000
            * measure_call(
                lambda: client.service.predict(file=UBIQUITIN.read_text()).raise_for_status(), repeats=10
            ).seconds
        )


def run_load_test(server: Server, request_count: int) -> Table:
    """Send concurrent requests and compare each response with the command's output. Exit on a mismatch."""
    methods = ("fusion", "csi")  # two distinct expected results, so that swapped responses are detected
    command = [SHIFTFOLD, "predict", str(UBIQUITIN), "--json", "--method"]
    expected = {method: json.loads(subprocess.check_output([*command, method])) for method in methods}

    def is_correct_response(request_index: int) -> bool:
        if request_index % 10 == 9:
            request_arguments, expected_code = MALFORMED_REQUESTS[request_index // 10 % len(MALFORMED_REQUESTS)]
            response = server.client.post("api/predict", **request_arguments)
            return response.is_client_error and response.json()["error"]["code"] == expected_code
        name, method = f"{request_index}.tab", "csi" if request_index % 10 == 4 else "fusion"
        return bool(_post_upload(server, name, method).json() == expected[method] | {"source": name})

    memory_samples_mb, start = [], time.perf_counter()
    with ThreadPoolExecutor(CLIENT_COUNT) as pool:
        for completed_count, is_correct in enumerate(pool.map(is_correct_response, range(request_count)), 1):
            if not is_correct:
                sys.exit(f"response {completed_count} differs from the expected result")
            if completed_count in (request_count // 5, request_count):
                memory_samples_mb.append(f"{read_memory_mb(server.pid, 'VmRSS'):.1f}")
    requests_per_second = request_count / (time.perf_counter() - start)
    rows = [
        [
            f"{request_count:,} requests from {CLIENT_COUNT} clients, a tenth malformed",
            f"all right, {requests_per_second:.0f} a second",
        ],
        ["the server's memory after a fifth of them, and after all", f"{' and '.join(memory_samples_mb)} MB"],
        ["one warm request through SOAP", f"{_measure_soap_ms(server):.1f} ms"],
    ]
    return Table("The requests are for ubiquitin.", ["Measure", "Result"], rows)
