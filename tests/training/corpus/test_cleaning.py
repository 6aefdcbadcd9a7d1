"""Mirrored C shifts are excluded from training."""

import numpy as np
import pytest
from support import load_example, require_shared_path

import shiftfold
from shiftfold.core.constants.nuclei import NUCLEI, C
from shiftfold.training.corpus.cleaning import clean_records, drop_mirrored_carbonyls, has_mirrored_carbonyls
from shiftfold.training.corpus.records import Record, load_records


def build_record(*, mirrored, labelled=True):
    table = load_example()
    ppm = table.ppm.copy()
    if mirrored:
        ppm[:, C] = 2 * 176.0 - ppm[:, C]
    dssp = shiftfold.predict(table).ss.replace("C", "-") if labelled else None
    return Record.from_document(
        {"sequence": table.sequence, "dssp": dssp, "shifts": dict(zip(NUCLEI, ppm.T.tolist(), strict=True))}
    )


@pytest.mark.parametrize("labelled", [True, False])
def test_only_the_mirrored_nucleus_is_dropped(labelled):
    record = drop_mirrored_carbonyls(build_record(mirrored=True, labelled=labelled))
    assert np.isfinite(record.shift_table.ppm).any(axis=0).tolist() == [nucleus != "C" for nucleus in NUCLEI]


def test_a_correct_record_is_unchanged():
    record = build_record(mirrored=False)
    assert drop_mirrored_carbonyls(record) is record


def test_cleaned_tables_have_no_mirrored_carbonyls():
    tables = clean_records([build_record(mirrored=True), build_record(mirrored=False)])
    assert [np.isfinite(table.ppm[:, C]).any() for table in tables] == [False, True]


def test_the_validation_set_has_few_mirrored_chains():
    assert sum(map(has_mirrored_carbonyls, load_records(require_shared_path("data"), "valid"))) in (2, 3)
