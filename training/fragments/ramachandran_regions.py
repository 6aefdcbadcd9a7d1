"""Tabulating the favored and allowed regions of (phi, psi) for each residue class, from high-resolution chains."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter

from shiftfold.core.analysis.stereochemistry import (
    REGION_CELL_DEGREES,
    REGION_CELLS_PER_ANGLE,
    Region,
    ResidueClass,
    classify_residues,
    locate_region_cells,
)
from shiftfold.core.data.table import Floats
from shiftfold.training.corpus.records import Record

_MAX_RESOLUTION_ANGSTROM = 1.5
_SMOOTHING_DEGREES = 4.0  # the standard deviation of the Gaussian kernel
# The fractions of residues inside each contour. MolProbity's outer one holds up to 0.9995 (Williams et al. 2018), but
# of residues filtered by B-factor, which the corpus lacks; here it would enclose single misbuilt residues.
_FAVORED_FRACTION, _ALLOWED_FRACTION = 0.98, 0.998


def tabulate_regions(records: Iterable[Record]) -> NDArray[np.uint8]:
    """Return the `Region` of each (ResidueClass, phi, psi) cell, from the best-resolved chain of each cluster."""
    best_by_cluster: dict[int | None, Record] = {}
    for record in sorted(records, key=lambda record: record.resolution or np.inf):
        if (record.resolution or np.inf) <= _MAX_RESOLUTION_ANGSTROM:
            best_by_cluster.setdefault(record.cluster30, record)
    regions = np.full((len(ResidueClass), REGION_CELLS_PER_ANGLE, REGION_CELLS_PER_ANGLE), Region.OUTLIER, np.uint8)
    for residue_class in ResidueClass:
        by_chain = [item.angles[classify_residues(item.sequence) == residue_class] for item in best_by_cluster.values()]
        angles = np.concatenate([np.empty((0, 2)), *by_chain])
        angles = angles[np.isfinite(angles).all(axis=1)]
        if len(angles):
            regions[residue_class] = _draw_contours(angles)
    return regions


def _draw_contours(angles: Floats) -> NDArray[np.uint8]:
    cells = locate_region_cells(angles)
    counts = np.zeros((REGION_CELLS_PER_ANGLE, REGION_CELLS_PER_ANGLE))
    np.add.at(counts, cells, 1)
    sigma_cells = _SMOOTHING_DEGREES / REGION_CELL_DEGREES
    density = gaussian_filter(counts, sigma_cells, mode="wrap")
    # Each residue's own kernel is subtracted, so that the contours hold the same fraction of unseen residues.
    held_out_densities = density[cells] - 1 / (2 * np.pi * sigma_cells**2)
    levels = np.quantile(held_out_densities, [1 - _FAVORED_FRACTION, 1 - _ALLOWED_FRACTION]).clip(0)
    return np.asarray((density[..., None] <= levels).sum(axis=-1), dtype=np.uint8)
