"""The numba decorators of the folding code, and arithmetic on 3-vectors for use in compiled functions.

numba invalidates a cached kernel only when the kernel's own file changes. Kernels therefore call no compiled function
of another module but this one; after editing this one, delete the `__pycache__` directories under `folding/`.
"""

import math
from collections.abc import Callable
from typing import Any, cast

import numba
import numpy as np
from numpy.typing import NDArray

from shiftfold.core.data.table import Floats
from shiftfold.core.geometry.compilation import compile_cached

Vector = tuple[float, float, float]
Floats32 = NDArray[np.float32]

# No kernel allocates, so `_nrt` can switch off the reference counting of arrays, which would dominate inner loops.
_OPTIONS: dict[str, Any] = {"fastmath": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


def compile_kernel[F: Callable[..., Any]](function: F) -> F:
    """Compile a function that Python calls. It releases the GIL, and is cached on disk."""
    return compile_cached(function, **_OPTIONS)


def compile_helper[F: Callable[..., Any]](function: F) -> F:
    """Compile a function that only kernels call."""
    options: dict[str, Any] = {"no_cpython_wrapper": True, "forceinline": True} | _OPTIONS
    return cast(F, numba.njit(**options)(function))


@compile_helper
def get_vector(rows: Floats, index: int) -> Vector:
    return rows[index, 0], rows[index, 1], rows[index, 2]


@compile_helper
def set_vector(rows: Floats, index: int, vector: Vector) -> None:
    rows[index, 0], rows[index, 1], rows[index, 2] = vector


@compile_helper
def accumulate_vector(rows: Floats, index: int, vector: Vector, factor: float) -> None:
    rows[index, 0] += factor * vector[0]
    rows[index, 1] += factor * vector[1]
    rows[index, 2] += factor * vector[2]


@compile_helper
def subtract_vectors(a: Vector, b: Vector) -> Vector:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@compile_helper
def combine_vectors(a: Vector, a_factor: float, b: Vector, b_factor: float) -> Vector:
    return a[0] * a_factor + b[0] * b_factor, a[1] * a_factor + b[1] * b_factor, a[2] * a_factor + b[2] * b_factor


@compile_helper
def compute_dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@compile_helper
def compute_cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@compile_helper
def compute_angle(y: float, x: float) -> float:
    """Return arctan2(y, x) to 2e-8, several times faster than the C library (Abramowitz and Stegun 4.4.49)."""
    ratio = min(abs(x), abs(y)) / (max(abs(x), abs(y)) + 1e-30)
    r2 = ratio * ratio
    r4 = r2 * r2
    low = 1.0 - 0.3333314528 * r2 + r4 * (0.1999355085 - 0.1420889944 * r2)
    high = 0.1065626393 - 0.0752896400 * r2 + r4 * (0.0429096138 - 0.0161657367 * r2 + 0.0028662257 * r4)
    angle = ratio * (low + r4 * r4 * high)
    angle = np.pi / 2 - angle if abs(y) > abs(x) else angle
    return math.copysign(np.pi - angle if x < 0.0 else angle, y)


@compile_helper
def evaluate_spline(p0: float, p1: float, p2: float, p3: float, fraction: float) -> tuple[float, float]:
    """Return the value and slope of a uniform cubic B-spline, `fraction` of the way from knot p1 to knot p2."""
    cubic = (p3 - p0 + 3.0 * (p1 - p2)) / 6.0
    quadratic = (p0 + p2) / 2.0 - p1
    linear = (p2 - p0) / 2.0
    value = (p0 + 4.0 * p1 + p2) / 6.0 + fraction * (linear + fraction * (quadratic + fraction * cubic))
    return value, linear + fraction * (2.0 * quadratic + 3.0 * fraction * cubic)


@compile_helper
def evaluate_table(tables: Floats32, row: int, position: float) -> tuple[float, float]:
    """Return the value and slope of the spline through `tables[row]`, at a knot position from 1 to its length - 2."""
    knot = int(position)
    p0, p1, p2, p3 = tables[row, knot - 1], tables[row, knot], tables[row, knot + 1], tables[row, knot + 2]
    return evaluate_spline(np.float64(p0), np.float64(p1), np.float64(p2), np.float64(p3), position - knot)


PERIODIC_PADDING = 2  # knots that `pad_periodic` adds at each end


def pad_periodic(tables: NDArray[np.floating], axis_count: int = 1) -> Floats32:
    """Extend the last `axis_count` axes periodically, so that a spline needs no modulo."""
    widths = [(0, 0)] * (tables.ndim - axis_count) + [(PERIODIC_PADDING, PERIODIC_PADDING + 1)] * axis_count
    return np.pad(tables.astype(np.float32), widths, mode="wrap")


@compile_helper
def locate_angle(radians: float, bin_count: int) -> float:
    """Return the knot position of an angle in a padded table whose bins start at -pi."""
    turns = radians / (2.0 * np.pi) + 0.5
    return float((turns - np.floor(turns)) * bin_count + (PERIODIC_PADDING - 0.5))
