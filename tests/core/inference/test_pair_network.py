import numpy as np
import pytest
from support import load_example

import shiftfold
from shiftfold.core.inference import pair_network
from shiftfold.core.inference.model_weights import ModelWeights

CONTACT_BIN_COUNT = np.searchsorted(pair_network.DISTANCE_EDGES_ANGSTROM, 8.0, side="right")


def predict_distributions(sequence, secondary_shifts_ppm=None, contacts=None):
    count = len(sequence)
    if secondary_shifts_ppm is None:
        secondary_shifts_ppm = np.full((count, 6), np.nan)
    if contacts is None:
        contacts = np.zeros((count, count, pair_network.CONTACT_CHANNEL_COUNT), np.float32)
    return pair_network.predict_pair_distributions(ModelWeights(), sequence, secondary_shifts_ppm, contacts)


@pytest.mark.parametrize("residue_count", [1, 2, 7, 30])
def test_every_output_is_a_distribution_for_each_residue_or_pair(residue_count):
    distributions = predict_distributions(("MKXGPC" * 5)[:residue_count])
    for values in (distributions.distance, distributions.omega, distributions.theta, distributions.phi):
        assert values.sum(axis=-1) == pytest.approx(np.ones((residue_count, residue_count)), abs=1e-4)
    assert distributions.torsion.sum(axis=(1, 2)) == pytest.approx(np.ones(residue_count), abs=1e-4)


def test_helical_shifts_give_helical_torsions():
    helix_ppm = np.tile([-0.2, -0.35, -1.5, 3.0, -0.5, 2.0], (20, 1))
    torsion = predict_distributions("AEELLKKAEELLKKAEELLK", helix_ppm).torsion[10]
    bins = np.unravel_index(torsion.argmax(), torsion.shape)
    assert np.degrees(pair_network.TORSION_EDGES_RADIANS[list(bins)]) + 5 == pytest.approx([-62, -42], abs=12)


@pytest.mark.parametrize("channel", range(pair_network.CONTACT_CHANNEL_COUNT))
@pytest.mark.parametrize("pair", [(14, 60), (60, 14)])
def test_contact_in_either_triangle_raises_its_probability(channel, pair):
    table = load_example()
    shifts_ppm = shiftfold.predict(table).secondary_shifts
    contacts = np.zeros((len(table), len(table), pair_network.CONTACT_CHANNEL_COUNT), np.float32)
    before = predict_distributions(table.sequence, shifts_ppm, contacts).distance[14, 60, :CONTACT_BIN_COUNT].sum()
    contacts[(*pair, channel)] = 1
    after = predict_distributions(table.sequence, shifts_ppm, contacts).distance[14, 60, :CONTACT_BIN_COUNT].sum()
    assert after > 2 * before


def test_wrong_shape_is_named():
    with pytest.raises(ValueError, match=r"secondary_shifts_ppm has shape \(4, 6\) for 5 residues"):
        predict_distributions("AAAAA", np.zeros((4, 6)))
