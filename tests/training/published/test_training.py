"""`shiftfold train` and the PsiCSI paper's cross-validation, on a few chains."""

import gzip
import json
from functools import cache

import numpy as np
import pytest
from support import require_shared_path, run_shiftfold

from shiftfold.core.constants.nuclei import CA
from shiftfold.core.data.table import encode_residue_types
from shiftfold.core.inference.model_weights import ModelWeights
from shiftfold.core.methods import psicsi
from shiftfold.core.methods.pci import method as pci
from shiftfold.training.corpus.records import Record, load_records, read_documents
from shiftfold.training.evaluation import metrics
from shiftfold.training.published import genetic, psicsi_paper, rprop
from shiftfold.training.published import pci as pci_training
from shiftfold.training.published import psicsi as psicsi_training


@cache
def load_documents(name):
    return [document for _, document in read_documents(require_shared_path("data"), name)]


def save_set(directory, name, records):
    source = "profiles_test" if name.startswith("profiles") else "train"
    documents_by_id = {record.id: None for record in records}
    documents_by_id |= {
        document["id"]: document for document in load_documents(source) if document["id"] in documents_by_id
    }
    lines = "".join(json.dumps(document) + "\n" for document in documents_by_id.values())
    (directory / f"{name}.jsonl.gz").write_bytes(gzip.compress(lines.encode()))


@pytest.fixture(scope="module")
def paper_records():
    records = [Record.from_document(document) for document in load_documents("train") if document.get("psicsi_paper")]
    return [
        record for record in records if np.isfinite(record.shift_table.ppm).mean() > 0.8 and 1 in record.state_labels
    ]


def compute_q3(records, predict):
    return metrics.compute_q3(
        sum(metrics.compute_confusion_matrix(record.state_labels, predict(record).argmax(axis=1)) for record in records)
    )


def test_a_retrained_psicsi_predicts_other_chains(paper_records, tmp_path):
    save_set(tmp_path, "train", [record for record in paper_records if record.fold < 2][:6])
    run_shiftfold("train", "--method", "psicsi", "--data", tmp_path, "-o", tmp_path)
    model, held_out_records = (
        ModelWeights(tmp_path).load_tables("psicsi"),
        [record for record in paper_records if record.fold >= 2],
    )
    assert (
        compute_q3(
            held_out_records,
            lambda record: psicsi.predict_state_probabilities(
                model, encode_residue_types(record.sequence), record.shift_table.ppm, None
            ),
        )
        > 65
    )


def test_one_family_is_too_few_for_psicsi(paper_records, tmp_path):
    save_set(tmp_path, "train", paper_records[:1])
    assert (
        "add unrelated"
        in run_shiftfold("train", "--method", "psicsi", "--data", tmp_path, "-o", tmp_path, status=1).stderr
    )


def test_the_bundled_index_is_the_published_one_and_a_corpus_refits_it(paper_records, tmp_path):
    save_set(tmp_path, "train", paper_records)
    run_shiftfold("train", "--method", "csi", "--data", tmp_path, "-o", tmp_path / "refitted")
    run_shiftfold("train", "--method", "csi", "--data", tmp_path, "-o", tmp_path / "published", "--published")
    refitted, published = (
        ModelWeights(tmp_path / name).load_tables("csi")["reference"] for name in ("refitted", "published")
    )
    assert np.array_equal(published, ModelWeights().load_tables("csi")["reference"], equal_nan=True)
    assert 0.05 < np.nanmean(np.abs(refitted - published)[:, CA]) < 1


def test_pci_is_retrained_after_a_search_and_the_seed_fixes_it(tmp_path, monkeypatch):
    for module, name, value in (
        (genetic, "POPULATION_SIZE", 2),
        (genetic, "GENERATIONS", 1),
        (pci_training, "SEARCH_PATHS", 5),
        (pci_training, "MAX_PATHS", 20),
    ):
        monkeypatch.setattr(module, name, value)
    records = load_records(require_shared_path("data"), "profiles_test")
    save_set(tmp_path, "profiles_train", records[:20])
    first, second = (pci_training.train_pci(tmp_path, 1, print, search=True) for _ in range(2))
    assert all(np.array_equal(first[name], second[name]) for name in first)
    classifier = pci.Classifier.from_tables(first, pci.SEQUENCE)
    assert (
        compute_q3(
            records[20:60], lambda record: classifier.classify_inputs(pci_training.get_profile(record)).probabilities
        )
        > 55
    )


def test_the_cross_validation_leaves_each_family_out_and_fills_every_table(paper_records, tmp_path, monkeypatch):
    records = list({record.fold: record for record in paper_records if np.isfinite(record.agreement).any()}.values())
    save_set(tmp_path, "train", records)
    monkeypatch.setattr(rprop, "MAX_EPOCHS", 20)
    monkeypatch.setattr(psicsi_training, "SEQUENCE_PATHS", 3)
    held_out_ids = []

    def record_fit(chains, rng):
        held_out_ids.append({record.id for record in records} - {chain.record.id for chain in chains})
        return psicsi_training.fit_layers(chains, rng)

    monkeypatch.setattr(psicsi_paper, "fit_layers", record_fit)
    tables = {table.title.partition(".")[0]: table for table in psicsi_paper.reproduce_tables(tmp_path)}
    assert held_out_ids == [{record.id} for record in records]
    assert list(tables)[:7] == [*(f"Table {number}" for number in range(1, 6)), "Figure 1A", "Figure 1B"]
    assert tables["Table 1"].rows[0][2] == tables["Table 3"].rows[-1][2] == tables["Table 4"].rows[0][2]
    measured, published = tables["Table 1"].rows[5][2].split()
    assert float(measured) > 70
    assert published == "(82.8)"
    assert len(tables["Table 5"].rows) == len(records)
    assert sum(int(row[1].split()[-1]) for row in tables["Figure 1A"].rows) == len(records)
    assert all("nan" not in str(table) for table in tables.values())
