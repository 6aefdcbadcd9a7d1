"""Phosphorylated residues, against the shifts that Hendus-Altenburger et al. (2019) measured at 278 K."""

from dataclasses import replace

import numpy as np
import pytest
from support import require_shared_path

import shiftfold
from shiftfold.core.constants.nuclei import CB
from shiftfold.core.data.table import Sample, ShiftTable
from shiftfold.core.inference.fusion_network import NetworkOutputs
from shiftfold.core.methods.fusion import postprocessing
from shiftfold.core.preprocessing.random_coil import compute_random_coil

SITE = 8
PUBLISHED = [  # H, HA, N, CA, CB and C between glutamines
    ("S", 9, [9.242, 4.409, 119.488, 58.433, 65.463, 174.977]),
    ("S", 3.5, [8.805, 4.525, 116.940, 57.613, 66.527, 174.062]),
    ("T", 9, [9.397, 4.167, 121.101, 63.524, 71.718, 174.793]),
    ("T", 3.5, [8.615, 4.407, 115.936, 61.827, 73.986, 174.063]),
    ("Y", 9, [8.320, 4.595, 121.953, 58.002, 38.685, 175.788]),
]


def make_peptide(letter, ph, shifts):
    sequence, sample = f"GSKAQGQQ{letter}QQGAKSGQAG", Sample(ph=ph, temperature=278)
    ppm = compute_random_coil(sequence, sample)
    ppm[SITE] = shifts
    return replace(ShiftTable.from_sequence(sequence, ppm, first_residue=101), sample=sample)


@pytest.mark.parametrize(("letter", "ph", "shifts"), PUBLISHED)
def test_the_published_shifts_are_random_coil(letter, ph, shifts):
    prediction = shiftfold.predict(make_peptide(letter, ph, shifts), phosphorylated=f"{letter}109", rereference=False)
    # The residual is the difference between that series' unmodified residues and POTENCI's.
    assert (np.abs(prediction.secondary_shifts[SITE]) < [0.15, 0.12, 1.0, 0.25, 0.25, 0.25]).all()


def test_a_declared_site_equals_one_that_the_file_names_and_survives_correction():
    table = make_peptide(*PUBLISHED[0])
    named = replace(table, sequence=table.sequence[:SITE] + "X" + table.sequence[SITE + 1 :], modified={SITE: "SEP"})
    declared = shiftfold.predict(table, phosphorylated="A:109")
    for other in (shiftfold.predict(named), shiftfold.predict(declared.corrected)):
        assert other.secondary_shifts == pytest.approx(declared.secondary_shifts, nan_ok=True)
        assert other.probabilities == pytest.approx(declared.probabilities, abs=1e-5)
    assert shiftfold.predict(table, phosphorylated="B:109").secondary_shifts[SITE, CB] > 1


def test_a_phosphorylated_residue_is_not_given_its_parents_rotamers():
    corrected = shiftfold.predict(make_peptide(*PUBLISHED[0]), phosphorylated="109").corrected
    p_chi1 = postprocessing.extract_annotations(NetworkOutputs({"p_chi1": np.zeros((len(corrected), 3))}), corrected)[
        "p_chi1"
    ]
    assert np.isnan(p_chi1[SITE]).all()
    assert np.isfinite(p_chi1[corrected.sequence.rindex("S")]).all()


@pytest.mark.parametrize(
    ("declared", "expected_text"), [("108", "it is Q"), ("9", "not there"), ("S?", "is not a residue range")]
)
def test_an_invalid_site_is_rejected(declared, expected_text):
    with pytest.raises(shiftfold.InputError, match=expected_text):
        shiftfold.predict(make_peptide(*PUBLISHED[0]), phosphorylated=declared)


def test_phosphorylation_does_not_change_the_propensity_of_p53():
    unmodified, modified = (
        shiftfold.predict(require_shared_path(f"reported/results/p53_{name}.csv")) for name in ("17760", "pS_SEP")
    )
    assert np.isfinite(modified.secondary_shifts[[14, 45], CB]).all()
    assert np.nanmax(np.abs(modified.propensity - unmodified.propensity)) < 0.1
