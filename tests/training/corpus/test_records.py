"""A corpus is validated as it is loaded."""

import gzip
import json

import numpy as np
import pytest

from shiftfold import InputError
from shiftfold.training.corpus.records import load_records

VALID_RECORD = {"id": "a", "sequence": "GAP", "dssp": "-H?", "shifts": {"CA": [45.1, None, 63.0]}, "fold": 2, "ph": 0}


def save_corpus(directory, *lines):
    text = "\n".join(line if isinstance(line, str) else json.dumps(line) for line in lines)
    (directory / "train.jsonl.gz").write_bytes(gzip.compress(text.encode()))
    return directory


def test_absent_fields_are_unknown(tmp_path):
    (record,) = load_records(save_corpus(tmp_path, VALID_RECORD), "train")
    assert record.state_labels.tolist() == [2, 0, -1]
    assert np.isfinite(record.shift_table.ppm).sum() == 2
    assert np.isnan(record.angles).all()
    assert np.isnan(record.omega).all()
    assert (record.related_folds, record.sample.ph, record.pssm) == ({2}, None, None)


@pytest.mark.parametrize(
    ("line", "expected_text"),
    [
        (VALID_RECORD | {"dssp": "HH"}, "dssp"),
        (VALID_RECORD | {"shifts": {"CA": [45.1]}}, "CA"),
        (VALID_RECORD | {"phi": ["a", 1, 2]}, "phi"),
        (VALID_RECORD | {"fold": "two"}, "fold"),
        (VALID_RECORD | {"sequence": None}, "sequence"),
        ("[1, 2]", "JSON object"),
        ('{"id": ', "JSON object"),
    ],
)
def test_a_bad_record_is_named_by_line_and_field(tmp_path, line, expected_text):
    with pytest.raises(InputError, match=expected_text) as exception_info:
        load_records(save_corpus(tmp_path, VALID_RECORD, "", line), "train")
    assert exception_info.value.line == 3
