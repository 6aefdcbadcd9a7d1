"""A parallel cascade model: a sum of paths, each a multi-input FIR filter and then a polynomial."""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.polynomial.polynomial import polyval

from shiftfold.core.data.table import Floats, Ints

BLOCK_SAMPLES = 2048  # samples filtered at a time, which bounds the memory


class Cascades(NamedTuple):
    reach: Ints  # the lag R and the anticipation S
    centre: Floats  # (input,): subtracted before filtering
    filters: Floats  # (path, input, R + S + 1), from the oldest sample to the newest
    limits: Floats  # (2, path): each filter's output range in training, to which its output is clipped
    polynomials: Floats  # (degree + 1, path), lowest power first

    def compute_response(self, inputs: Floats) -> Floats:
        """Return the response to (sample, input) `inputs`, which are zero-padded at both ends."""
        padded = np.pad(inputs, (self.reach.tolist(), (0, 0)))
        centred = (padded - self.centre).astype(self.filters.dtype)
        windows = sliding_window_view(centred, self.filters.shape[2], axis=0)
        blocks = []
        for start in range(0, len(windows), BLOCK_SAMPLES):
            filtered = np.tensordot(windows[start : start + BLOCK_SAMPLES], self.filters, axes=((1, 2), (1, 2)))
            by_path = polyval(filtered.clip(*self.limits), self.polynomials, tensor=False)
            blocks.append(by_path.sum(axis=1))
        return np.concatenate(blocks, dtype=np.float64)
