"""PsiCSI: the bundled model, and the steps of its training."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import require_shared_path

import shiftfold
from shiftfold import InputError, ShiftTable
from shiftfold.core.constants.nuclei import CA, NUCLEI
from shiftfold.core.methods import SequenceFeatures, psicsi
from shiftfold.training.corpus.cleaning import clean_records
from shiftfold.training.corpus.database import compute_state_fractions, find_well_defined_residues
from shiftfold.training.corpus.records import Record, load_records
from shiftfold.training.evaluation import metrics
from shiftfold.training.published.potentials import Database, compute_potentials, tabulate_potentials
from shiftfold.training.published.rprop import fit_network


@pytest.fixture(scope="module")
def validation_records():
    return load_records(require_shared_path("data"), "valid")[:40]


@pytest.mark.parametrize(
    ("options", "min_q3"),
    [({"method": "psicsi"}, 82), ({"method": "psicsi", "sequence_input": False}, 81), ({"method": "csi"}, 75)],
)
def test_agreement_with_dssp_on_held_out_chains(validation_records, options, min_q3):
    counts = np.zeros((3, 3), dtype=int)
    for record in validation_records:
        predicted_states = shiftfold.predict(record.shift_table, **options).probabilities.argmax(axis=1)
        counts += metrics.compute_confusion_matrix(record.state_labels, predicted_states)
    assert metrics.compute_q3(counts) > min_q3


@pytest.mark.parametrize("source", ["psipred", "language_model"])
def test_the_sequence_input_decides_where_there_are_no_shifts(source):
    features = SequenceFeatures(**{source: 0.02 + 0.94 * np.eye(3)[[2] * 5 + [0] * 10 + [2] * 5 + [1] * 6 + [2] * 5]})
    ss = shiftfold.predict(ShiftTable.from_sequence("A" * 31), method="psicsi", knowledge=features).ss
    assert (ss[:4], ss[6:14], ss[21:25]) == ("CCCC", "H" * 8, "EEEE")


def test_shifts_only_ignores_the_sequence_input_and_needs_shifts(validation_records):
    table, options = validation_records[0].shift_table, {"method": "psicsi", "sequence_input": False}
    helix = SequenceFeatures(psipred=np.eye(3)[[0] * len(table)])
    without_features, with_features = (
        shiftfold.predict(table, knowledge=features, **options) for features in (None, helix)
    )
    assert np.array_equal(without_features.probabilities, with_features.probabilities)
    with pytest.raises(InputError, match="`sequence_input=False`"):
        shiftfold.predict(ShiftTable.from_sequence("MKV"), **options)


@given(st.integers(1, 30), st.floats(0, 1), st.booleans())
def test_any_pattern_of_shifts_gives_probabilities(length, assigned_fraction, sequence_input):
    rng = np.random.default_rng(length)
    ppm = rng.normal([8, 4, 120, 56, 35, 176], 30, (length, 6)) * np.where(
        rng.random((length, 6)) < assigned_fraction, 1, np.nan
    )
    ppm[0, CA] = 56
    table = replace(ShiftTable.from_sequence("A" + "".join(rng.choice(list("GPCWX"), length - 1)), ppm), corrected=True)
    prediction = shiftfold.predict(table, method="psicsi", sequence_input=sequence_input)
    assert prediction.probabilities.sum(axis=1) == pytest.approx(np.ones(length))


@given(st.integers(1, 400), st.floats(48, 62))
def test_a_potential_counts_the_window_or_else_the_nearest_twenty(size, query_ppm):
    rng = np.random.default_rng(size)
    keys, fractions = np.sort(rng.normal(55, 1, size)), rng.dirichlet([1, 1, 1], size)
    background, distances = np.array([0.3, 0.2, 0.5]), np.abs(keys - query_ppm)
    odds = fractions[np.argsort(distances)[: max(20, (distances <= 0.2).sum())]].sum(axis=0) / background
    assert compute_potentials(keys, fractions, np.array([query_ppm]), 0.2, background)[0] == pytest.approx(
        odds / odds.sum()
    )


def test_training_potentials_exclude_the_same_family_and_other_types():
    families, types = np.repeat([0, 1, 2], 30), np.repeat([0, 0, 1], 30)
    ppm = np.full((90, len(NUCLEI)), 55.0)
    tables, held_out_potentials = tabulate_potentials(Database(types, ppm, np.eye(3)[families], families))
    assert (held_out_potentials[:, :30] == [0, 1, 0]).all()
    assert (held_out_potentials[:, 30:60] == [1, 0, 0]).all()
    assert np.isnan(held_out_potentials[:, 60:]).all()
    table_potentials = psicsi.look_up_initial_potentials(tables, types, ppm)
    assert (table_potentials[:, 0] == [0.5, 0.5, 0]).all()
    assert (table_potentials[:, -1] == [0, 0, 1]).all()


def test_rprop_learns_xor():
    rng = np.random.default_rng(0)
    inputs = rng.uniform(2, 4, (3000, 2))
    labels = (inputs > 3).sum(axis=1) % 2
    model = dict(zip(("xor.hidden", "xor.output"), fit_network(inputs[:2000], labels[:2000], 6, rng), strict=True))
    assert (psicsi.run_network(model, "xor", inputs[2000:]).argmax(axis=1) == labels[2000:]).mean() > 0.95


def test_states_are_fractional_and_low_agreement_residues_are_excluded():
    record = Record.from_document({"sequence": "AAAA", "dssp": "H-E?", "agreement": [0.9, 0.8, None, None]})
    assert compute_state_fractions(record)[:3] == pytest.approx(np.array([[0.9, 0, 0.1], [0.1, 0.1, 0.8], [0, 1, 0]]))
    assert find_well_defined_residues(record).tolist() == [True, False, True, False]


def test_training_shifts_are_rereferenced_from_the_labels(validation_records):
    record = max(validation_records, key=lambda record: np.isfinite(record.shift_table.ppm[:, CA]).sum())
    shifts = {"CA": (clean_records([record, *validation_records])[0].ppm[:, CA] + 2.7).tolist()}
    offset_record = Record.from_document({"sequence": record.sequence, "dssp": record.dssp, "shifts": shifts})
    assert np.nanmean(
        offset_record.shift_table.ppm - clean_records([offset_record, *validation_records])[0].ppm
    ) == pytest.approx(2.7, abs=0.3)
