"""The random coil, against disordered proteins that it was not fitted on."""

from dataclasses import replace

import numpy as np
import pytest
from support import require_shared_path

import shiftfold
from shiftfold.core.constants.nuclei import CB, C, N
from shiftfold.core.data.table import Sample, ShiftTable
from shiftfold.core.preprocessing.random_coil import compute_random_coil
from shiftfold.training.corpus.records import load_records

SEQUENCE = "GSEKAQDTKSAEGKNQSETAKDGSQEKA"


def test_alanine_before_proline_has_no_secondary_shift():
    cb_shifts = []
    for record in load_records(require_shared_path("data"), "test_disordered"):
        secondary = shiftfold.predict(record.shift_table).secondary_shifts
        cb_shifts += [secondary[i, CB] for i in range(len(secondary)) if record.shift_table.sequence[i : i + 2] == "AP"]
    assert np.isfinite(cb_shifts).sum() >= 5
    assert abs(np.nanmedian(cb_shifts)) < 0.15


@pytest.mark.parametrize("carboxylate", [True, False])
@pytest.mark.parametrize("offset", [0, 2.66])
def test_a_free_or_capped_terminus_is_inferred_from_its_shifts(carboxylate, offset):
    ppm = compute_random_coil(SEQUENCE, Sample(), carboxylate=carboxylate) + offset * np.array([0, 0, 0, 1, 1, 1])
    prediction = shiftfold.predict(replace(ShiftTable.from_sequence(SEQUENCE), ppm=ppm))
    assert np.abs(prediction.secondary_shifts[-1]).max() < 0.3


def test_a_free_end_moves_n_and_c_by_about_five_ppm():
    differences = compute_random_coil(SEQUENCE, Sample()) - compute_random_coil(SEQUENCE, Sample(), carboxylate=False)
    assert differences[-1, [N, C]] == pytest.approx([5.3, 5], abs=0.5)
    assert not np.nan_to_num(differences[:-2]).any()
