import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from shiftfold.core.geometry.superposition import compute_deviations, compute_rmsd, compute_tm_score, fit_transform

CHAIN = np.random.default_rng(0).normal(scale=2.2, size=(80, 3)).cumsum(axis=0)
MOVED = Rotation.random(rng=1).apply(CHAIN) + 7


def test_fit_transform_ignores_nan_and_unselected_points():
    model = MOVED.copy()
    model[0] = np.nan
    model[70:] += 30
    transform = fit_transform(model, CHAIN, np.arange(80) < 70)
    assert transform.apply_to(MOVED) == pytest.approx(CHAIN)


def test_fit_transform_is_the_identity_for_two_points():
    assert fit_transform(MOVED, CHAIN, np.arange(80) < 2).apply_to(MOVED) == pytest.approx(MOVED)


def test_batched_deviations_agree_with_rmsd():
    models = MOVED + np.random.default_rng(2).normal(size=(4, 80, 3))
    rmsds = np.sqrt(np.square(compute_deviations(models, CHAIN)).mean(axis=-1))
    assert rmsds == pytest.approx(compute_rmsd(models, CHAIN))


def test_tm_score_is_the_fraction_of_the_chain_that_superposes():
    displaced, incomplete = MOVED.copy(), MOVED.copy()
    displaced[60:] += 1000
    incomplete[40:] = np.nan
    assert compute_tm_score(np.array([MOVED, displaced, incomplete]), CHAIN) == pytest.approx([1, 0.75, 0.5], abs=1e-3)


def test_mirror_image_has_a_low_tm_score():
    assert compute_tm_score(-CHAIN, CHAIN) < 0.6
