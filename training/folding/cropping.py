"""Selection of the segments of a chain that resemble whole, compact proteins."""

from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from shiftfold.core.data.table import Floats

CROP_LENGTHS = (48, 64, 80, 96, 112, 128, 144, 160, 192, 224, 256)  # residues
MIN_CROP_LENGTH = 35
_CROPS_PER_LENGTH = 4
_START_STRIDE = 4  # residues
_CONTACT_DISTANCE_ANGSTROM = 10.0  # between CA atoms
_MIN_CONTACT_SEPARATION = 6  # residues
_COMPLETENESS_EXPONENT = 4
_GLOBULAR_CONTACT_DENSITY = 2.0  # contacts per residue, below which a crop's weight falls
_MIN_DENSITY_WEIGHT = 0.1
_PARTIAL_CROP_WEIGHT = 0.7  # of all crops of one length, relative to the whole chain


class Crop(NamedTuple):
    start: int
    length: int
    completeness: float  # the fraction of the residues' contacts that lie within the crop
    weight: float


def select_crops(alpha_carbons: Floats, rng: np.random.Generator) -> list[Crop]:
    """Return the whole chain, if it is short enough, and a sample of compact segments of each of CROP_LENGTHS.

    `alpha_carbons` is (residue, xyz), with NaN for residues without coordinates.
    """
    residue_count = len(alpha_carbons)
    is_contact = np.triu(cdist(alpha_carbons, alpha_carbons) < _CONTACT_DISTANCE_ANGSTROM, _MIN_CONTACT_SEPARATION)
    cumulative = np.pad((is_contact | is_contact.T).cumsum(axis=0).cumsum(axis=1), ((1, 0), (1, 0)))
    lengths = [length for length in CROP_LENGTHS if length < residue_count]
    if MIN_CROP_LENGTH <= residue_count <= CROP_LENGTHS[-1]:
        lengths.append(residue_count)

    crops = []
    for length in lengths:
        starts = np.arange(0, residue_count - length + 1, _START_STRIDE)
        ends = starts + length
        inner_counts = cumulative[ends, ends] - 2 * cumulative[starts, ends] + cumulative[starts, starts]
        completeness = (inner_counts + 1) / (cumulative[ends, -1] - cumulative[starts, -1] + 1)
        relative_density = inner_counts / 2 / length / _GLOBULAR_CONTACT_DENSITY
        weights = completeness**_COMPLETENESS_EXPONENT * np.clip(relative_density**2, _MIN_DENSITY_WEIGHT, 1)
        # Weighted sampling without replacement, by the Gumbel top-k method.
        selected = np.argsort(2 * np.log(weights) + rng.gumbel(size=len(starts)))[-_CROPS_PER_LENGTH:]
        if length < residue_count:
            weights *= _PARTIAL_CROP_WEIGHT / _CROPS_PER_LENGTH
        crops += [Crop(int(starts[index]), length, completeness[index], weights[index]) for index in selected]
    return crops
