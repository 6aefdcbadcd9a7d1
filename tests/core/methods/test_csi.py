"""The chemical shift index's rules, on alanines whose shifts are set index by index."""

from dataclasses import replace

import numpy as np
import pytest

import shiftfold
from shiftfold import NUCLEI, InputError, ShiftTable

REFERENCE = {"HA": 4.35, "CA": 52.5, "CB": 19.0, "C": 177.1}
TOLERANCE = {"HA": 0.1, "CA": 0.7, "CB": 0.7, "C": 0.5}


def make_polyalanine(tolerance_multiple=1.1, **indices):
    length = len(next(iter(indices.values())))
    ppm = np.full((length, len(NUCLEI)), np.nan)
    for name, text in indices.items():
        signs = np.array([{"+": 1, "0": 0, "-": -1, ".": np.nan}[index] for index in text])
        ppm[:, NUCLEI.index(name)] = REFERENCE[name] + tolerance_multiple * TOLERANCE[name] * signs
    return replace(ShiftTable.from_sequence("A" * length, ppm), corrected=True)


def predict_states(table):
    prediction = shiftfold.predict(table, method="csi")
    assert set(prediction.probabilities.ravel()) <= {0, 1}
    return prediction.ss


@pytest.mark.parametrize(
    ("index", "expected"),
    [
        ("0----0", "CHHHHC"),
        ("0---00", "CCCCCC"),  # a helix needs four
        ("0--0--0", "CHHHHHC"),  # which need not be consecutive
        ("--.--", "HHHHH"),
        ("-0-0-0-0-", "CCCCCCCCC"),  # but must be dense
        ("--+--", "CCCCC"),
        ("----00----", "HHHHCCHHHH"),
        ("0+++0", "CEEEC"),
        ("++0++", "CCCCC"),  # a strand needs three in a row
        ("+++0+-+", "EEEEECC"),
        ("----+++", "HHHHEEE"),
        ("+", "C"),
    ],
)
def test_the_density_rules(index, expected):
    assert predict_states(make_polyalanine(HA=index)) == expected


@pytest.mark.parametrize(
    ("indices", "expected"),
    [
        ({"HA": "----", "CA": "++++", "C": "0000", "CB": "0000"}, "HHHH"),
        ({"HA": "0000", "CA": "++++", "C": "0000", "CB": "----"}, "CCCC"),  # CB has no vote for helix
        ({"HA": "+++", "CA": "---", "C": "000", "CB": "+++"}, "EEE"),
        ({"HA": "+++", "CA": "---", "C": "000", "CB": "000"}, "CCC"),
        ({"HA": "+++", "CA": "---", "C": "000"}, "EEE"),
    ],
)
def test_the_consensus_is_a_majority(indices, expected):
    assert predict_states(make_polyalanine(**indices)) == expected


def test_a_shift_on_the_limit_has_no_index():
    assert predict_states(make_polyalanine(tolerance_multiple=1, CA="++++")) == "CCCC"


def test_an_oxidised_cysteine_has_its_own_reference():
    table = replace(make_polyalanine(CB="+0+"), sequence="ACA", oxidised=frozenset({1}))
    for ppm, expected in ((41.8, "CCC"), (43.0, "EEE")):
        table.ppm[1, NUCLEI.index("CB")] = ppm
        assert predict_states(table) == expected


def test_a_chain_without_the_four_nuclei_is_rejected():
    with pytest.raises(InputError, match="no HA, CA, CB or C"):
        predict_states(ShiftTable.from_sequence("MKV"))
