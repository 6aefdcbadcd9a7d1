"""Parallel cascade identification with several inputs (Korenberg, Ann. Biomed. Eng. 19, 429, 1991)."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from shiftfold.core.data.table import Floats
from shiftfold.core.methods.pci.cascades import Cascades

MAX_REJECTIONS = 150  # consecutive rejected paths
MAX_DRAWS = 8  # inputs sampled for one path
MAX_ORDER = 3  # of a cross-correlation
_MIN_SD, _MIN_NORM = 1e-6, 1e-20  # prevent division by zero for a constant signal

Float32s = NDArray[np.float32]


class Architecture(NamedTuple):
    lag: int  # R
    anticipation: int  # S
    degree: int  # I
    stringency: int  # P: a path must remove more than P / (number of samples) of the remaining squared error


def _sample_filter(
    selected_signals: Float32s, residual: Float32s, delayed: Float32s, rng: np.random.Generator
) -> Float32s:
    """Return an (input, tap) FIR filter: a random slice of a cross-correlation of `residual` with the signals.

    `selected_signals` is (input, sample). `delayed` is a (tap, sample) buffer, which must be zero outside the part
    written here.
    """
    tap_count, sample_count = len(delayed), len(residual)
    # A slice of a higher-order correlation holds all its lags but one fixed, each at a random input and tap.
    fixed_lags = rng.integers((len(selected_signals), tap_count), size=(rng.integers(MAX_ORDER), 2))
    product = residual
    for row, tap in fixed_lags:
        product = product * selected_signals[row, tap : tap + sample_count]
    for tap in range(tap_count):
        delayed[tap, tap : tap + sample_count] = product
    fir = selected_signals @ delayed.T
    fir /= np.linalg.norm(fir) + _MIN_NORM
    for row, tap in fixed_lags:
        fir[row, tap] += rng.choice((-1, 1))  # the Kronecker delta, which lets the polynomial form the product
    return fir


def _fit_polynomial(filtered: Float32s, residual: Float32s, powers: Float32s) -> Float32s:
    """Return the least-squares coefficients of a polynomial in `filtered` that approximates `residual`.

    Row 0 of `powers` is 1 at the samples to fit and 0 elsewhere. The other rows are overwritten.
    """
    degree = len(powers) - 1
    for power in range(degree):
        np.multiply(powers[power], filtered, out=powers[power + 1])
    # The normal equations consist of the sums of the powers from 0 to twice the degree.
    moments = np.concatenate([powers @ powers[0], powers[1:] @ powers[-1]], dtype=np.float64)
    exponents = np.add.outer(np.arange(degree + 1), np.arange(degree + 1))
    return np.asarray(np.linalg.lstsq(moments[exponents], powers @ residual)[0], dtype=np.float32)


def identify_cascades(
    inputs: Floats, target: Floats, architecture: Architecture, max_paths: int, rng: np.random.Generator
) -> Cascades:
    """Add paths, each fitted to the current residual, until there are `max_paths` or MAX_REJECTIONS occur in a row.

    `inputs` is (sample, input). Samples where `target` is NaN are ignored.
    """
    lag, anticipation, degree, stringency = architecture
    tap_count = lag + anticipation + 1
    sample_count = len(target)
    is_labelled = np.isfinite(target)
    labelled_count = is_labelled.sum()
    centre = inputs[is_labelled].mean(axis=0)
    standard_deviation = inputs[is_labelled].std(axis=0) + _MIN_SD
    padded = np.pad(inputs, ((lag, anticipation), (0, 0)))
    signals = np.ascontiguousarray(((padded - centre) / standard_deviation).T, dtype=np.float32)
    residual = np.nan_to_num(target).astype(np.float32)
    delayed = np.zeros((tap_count, signals.shape[1]), dtype=np.float32)
    powers = np.tile(is_labelled.astype(np.float32), (degree + 1, 1))
    rejection_count = 0
    filters: list[Float32s] = []
    limits = []
    polynomials: list[NDArray[Any]] = []

    while len(filters) < max_paths and rejection_count < MAX_REJECTIONS:
        input_indices = np.unique(rng.integers(len(signals), size=rng.integers(MAX_DRAWS) + 1))
        selected_signals = signals[input_indices]
        fir = _sample_filter(selected_signals, residual, delayed, rng)
        filtered = np.zeros(sample_count, dtype=np.float32)
        for tap, contribution in enumerate(fir.T @ selected_signals):
            filtered += contribution[tap : tap + sample_count]
        filtered[~is_labelled] = 0
        rms_amplitude = np.float32(np.sqrt(filtered @ filtered / labelled_count) + _MIN_NORM)
        filtered /= rms_amplitude
        polynomial = _fit_polynomial(filtered, residual, powers)
        fitted = polynomial @ powers

        error_removed = fitted @ (2 * residual - fitted)
        if error_removed <= stringency / labelled_count * (residual @ residual):
            rejection_count += 1
            continue
        residual, rejection_count = residual - fitted, 0
        filters.append(np.zeros((len(signals), tap_count), dtype=np.float32))
        filters[-1][input_indices] = fir / rms_amplitude / standard_deviation[input_indices, None]
        limits.append((filtered.min(), filtered.max()))
        polynomials.append(polynomial)

    return Cascades(
        reach=np.array([lag, anticipation]),
        centre=centre,
        filters=np.reshape(filters, (-1, len(signals), tap_count)),
        limits=np.reshape(limits, (-1, 2)).T,
        polynomials=np.reshape(polynomials, (-1, degree + 1)).T,
    )
