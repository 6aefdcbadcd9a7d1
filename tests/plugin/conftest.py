import json
import os
import re
import subprocess
from contextlib import contextmanager

import httpx
import pytest
from support import ROOT, SHIFTFOLD, run_shiftfold


@pytest.fixture(scope="session")
def example_path():
    return ROOT / "plugin/web/example.tab"


@pytest.fixture(scope="session")
def reference_chain(example_path):
    """The example's chain, as `shiftfold predict` gives it."""
    return json.loads(run_shiftfold("predict", example_path, "--json").stdout)["chains"][0]


@pytest.fixture
def home_directory(tmp_path, monkeypatch):
    directory = tmp_path / "José at home"
    directory.mkdir()
    monkeypatch.setenv("HOME", str(directory))
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)
    monkeypatch.chdir(directory)
    return directory


@pytest.fixture(scope="session")
def start_server(tmp_path_factory):
    """Starts `shiftfold serve` on a free port and gives a client. It must leave no file and no traceback."""

    @contextmanager
    def run_server(*arguments):
        directory = tmp_path_factory.mktemp("server")
        command = [SHIFTFOLD, "serve", "--port", "0", *map(str, arguments)]
        environment = os.environ | {"TMPDIR": str(directory)}
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, cwd=directory, env=environment) as process:
            try:
                url = re.search(r"http://127\.0\.0\.1:\d+/", process.stderr.readline())[0]
                with httpx.Client(base_url=url, timeout=120, trust_env=False) as client:
                    yield client
            finally:
                process.terminate()
            assert "Traceback" not in process.stderr.read()
        assert not list(directory.iterdir())

    return run_server


@pytest.fixture(scope="session")
def server_client(start_server):
    with start_server() as client:
        yield client
