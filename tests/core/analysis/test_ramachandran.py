"""The log odds of a prediction against the background."""

import numpy as np
import pytest
from synthetic import ANGLES, make_prediction

from shiftfold.core.analysis import ramachandran


def test_the_predicted_angles_are_favoured_and_no_pair_is_ruled_out():
    torsions = make_prediction("HHEE").torsions
    assert ramachandran.compute_cell_probabilities(torsions).sum(axis=1) == pytest.approx(1, abs=1e-4)
    angles = [ANGLES["H"], ANGLES["E"], np.add(ANGLES["E"], 360), (np.nan, 120)]
    log_odds = ramachandran.compute_log_odds(torsions, np.array(angles))
    assert log_odds[0] > 0
    assert log_odds[2] > 2
    assert np.isnan(log_odds[3])
    assert log_odds[1] == pytest.approx(np.log(ramachandran.BACKGROUND_FRACTION), abs=0.01)
