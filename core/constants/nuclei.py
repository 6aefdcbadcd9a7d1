"""The six backbone nuclei, and constants that have a value for each."""

import numpy as np
from numpy.typing import NDArray

NUCLEI = ("H", "HA", "N", "CA", "CB", "C")
H, HA, N, CA, CB, C = range(len(NUCLEI))


def make_nucleus_array(*, H: float, HA: float, N: float, CA: float, CB: float, C: float) -> NDArray[np.float64]:
    """Return the values as an array in the order of NUCLEI."""
    return np.array([H, HA, N, CA, CB, C], dtype=np.float64)
