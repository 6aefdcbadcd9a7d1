"""Parallel cascade identification of known systems, and the architecture search."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from shiftfold.training.published.cascades import Architecture, identify_cascades
from shiftfold.training.published.genetic import evolve_architecture

FIR = np.array([0.3, -0.5, 1.0, 0.6, -0.2])  # from two samples ahead to two behind


def apply_wiener_system(inputs):
    filtered = np.convolve(inputs[:, 0], FIR, "same")
    return 1 + filtered + 0.5 * filtered**2 - 0.1 * filtered**3


def compute_unexplained_variance(model, system, inputs):
    return np.mean((model.compute_response(inputs) - system(inputs)) ** 2) / system(inputs).var()


def test_a_wiener_system_is_recovered_through_noise():
    rng = np.random.default_rng(0)
    inputs, test_inputs = rng.normal(size=(20_000, 1)), rng.normal(size=(3000, 1))
    model = identify_cascades(
        inputs, apply_wiener_system(inputs) + rng.normal(0, 0.3, len(inputs)), Architecture(2, 2, 3, 10), 100, rng
    )
    assert compute_unexplained_variance(model, apply_wiener_system, test_inputs) < 0.01
    impulse = 0.1 * np.eye(5)[:, [2]]
    assert (model.compute_response(impulse) - model.compute_response(-impulse)) / 0.2 == pytest.approx(FIR, abs=0.05)


def test_a_product_of_two_inputs_is_found_by_the_higher_order_slices():
    def apply_product_system(inputs):
        padded = np.pad(inputs, ((2, 1), (0, 0)))
        return padded[:-3, 0] * padded[3:, 2]  # the first input two behind, by the third one ahead

    rng = np.random.default_rng(0)
    inputs, test_inputs = rng.normal(size=(2, 5000, 3))
    assert (
        compute_unexplained_variance(
            identify_cascades(inputs, apply_product_system(inputs), Architecture(2, 1, 2, 10), 100, rng),
            apply_product_system,
            test_inputs,
        )
        < 0.01
    )


@pytest.mark.parametrize(("stringency", "expected_path_count"), [(0, 30), (60, 0)])
def test_on_noise_the_acceptance_test_or_else_the_cap_stops_the_fit(stringency, expected_path_count):
    rng = np.random.default_rng(0)
    inputs = rng.normal(size=(2000, 2))
    model = identify_cascades(inputs, rng.normal(size=2000), Architecture(2, 2, 3, stringency), 30, rng)
    assert len(model.filters) == expected_path_count
    assert model.compute_response(inputs).shape == (2000,)


@given(st.integers(1, 40), st.integers(0, 4), st.integers(0, 4))
def test_inputs_are_zero_padded_at_both_ends(length, lag, anticipation):
    rng = np.random.default_rng(length)
    inputs = rng.normal(1, 2, size=(200, 2))
    model = identify_cascades(inputs, apply_wiener_system(inputs), Architecture(lag, anticipation, 2, 0), 5, rng)
    padded = model.compute_response(np.pad(inputs[:length], ((9, 9), (0, 0))))
    assert model.compute_response(inputs[:length]) == pytest.approx(padded[9:-9], abs=1e-3)


def test_the_genetic_search_converges_to_the_optimum():
    optimum = np.array([9, 4, 3, 40])
    result = evolve_architecture(
        lambda architecture: -np.abs((architecture - optimum) / (1, 1, 1, 5)).sum(), np.random.default_rng(0)
    )
    assert (np.abs(result - optimum) <= (1, 1, 1, 5)).all()
