import os

import pytest
from hypothesis import settings

# The tests' arrays are small, and threads that wait for each other on a busy machine make them many times slower.
os.environ.setdefault("OMP_NUM_THREADS", "1")

pytest_plugins = ["ubiquitin"]

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


def pytest_sessionfinish(session):
    """With SHIFTFOLD_NO_SKIPS set, as in CI, a skipped test fails the run."""
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    is_xdist_worker = hasattr(session.config, "workerinput")
    if os.environ.get("SHIFTFOLD_NO_SKIPS") and not is_xdist_worker and reporter.stats.get("skipped"):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
