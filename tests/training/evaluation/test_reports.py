"""Every report runs, on a few chains of each set."""

import gzip
import json
from itertools import islice

import pytest
from support import require_shared_path
from typer.testing import CliRunner

from shiftfold.commands import build_app
from shiftfold.training.corpus.records import read_documents
from shiftfold.training.evaluation import REPORTS

CHAIN_COUNTS = {"test": 3, "test_torsions": 1, "test_disordered": 1, "profiles_test": 3}
MAX_CHAIN_LENGTH = 100  # residues


@pytest.fixture(scope="module")
def corpus_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("reports") / "data"
    directory.mkdir()
    (directory / "peer_calls.jsonl.gz").symlink_to(require_shared_path("data/peer_calls.jsonl.gz"))
    project_directory = directory.parent / "folding/projects/2l9r"
    project_directory.parent.mkdir(parents=True)
    project_directory.symlink_to(require_shared_path("folding/projects/2l9r"))
    for name, count in CHAIN_COUNTS.items():
        chains = (
            chain
            for _, chain in read_documents(require_shared_path("data"), name)
            if len(chain["sequence"]) <= MAX_CHAIN_LENGTH
        )
        if name == "test":
            chains = (chain for chain in chains if chain.get("chi1_source") == "X-ray")
        lines = "\n".join(map(json.dumps, islice(chains, count)))
        (directory / f"{name}.jsonl.gz").write_bytes(gzip.compress(lines.encode()))
    return directory


def run_report(corpus, *flags):
    arguments = ["evaluate", "--data", str(corpus), "--json", *flags]
    result = CliRunner().invoke(build_app(["evaluate"]), arguments, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    tables = [json.loads(line) for line in result.stdout.splitlines()]
    assert tables
    for table in tables:
        assert all(len(row) == len(table["header"]) for row in table["rows"]), table["title"]
        assert "nan" not in json.dumps(table["rows"]).lower().replace("panav", ""), table
    return tables


@pytest.mark.parametrize("name", [name for name in REPORTS if name not in ("paper", "folding", "noesy")])
def test_each_report_scores_the_default_method(corpus_directory, name):
    assert run_report(corpus_directory, "--report", name)[0]["rows"]


def test_a_published_method_gets_the_reports_that_apply_to_it(corpus_directory):
    titles = "\n".join(table["title"] for table in run_report(corpus_directory, "--method", "csi", "--report", "all"))
    assert "Three states on test: 3 chains" in titles
    assert "Injected misassignments" in titles
    assert "Angles on" not in titles


def test_the_pci_papers_measurements_are_repeated(corpus_directory):
    accuracy, significance = run_report(corpus_directory, "--method", "pci", "--report", "paper")
    assert all(row[1] > 50 for row in accuracy["rows"])
    assert all(0 < float(row[-1]) <= 1 for row in significance["rows"])
