"""Data augmentation of training crops: missing nuclei and residues, referencing offsets and misassignments."""

from typing import NamedTuple

import numpy as np

from shiftfold.core.constants.nuclei import CA, CB, HA, NUCLEI, H, N, make_nucleus_array
from shiftfold.core.data.table import AMINO_ACIDS, UNKNOWN_TYPE, Bools, Floats
from shiftfold.core.geometry.blosum import get_substitution_rows
from shiftfold.core.inference.fusion_network import SHIFT_SCALE_PPM, apply_softmax
from shiftfold.core.preprocessing.isotopes import ISOTOPE_SHIFTS_PPM
from shiftfold.core.preprocessing.random_coil import OXIDATION_PPM, is_likely_oxidised
from shiftfold.training.fusion.crops.chains import ResidueArrays
from shiftfold.training.fusion.heads import CHI1

CYSTEINE, GLYCINE, PROLINE = map(AMINO_ACIDS.index, "CGP")


class MaskingRate(NamedTuple):
    """Masking that applies to `crop_fraction` of the crops, each at a rate uniform between 0 and `max_rate`."""

    crop_fraction: float
    max_rate: float

    def sample_rates(self, crop_count: int, rng: np.random.Generator) -> Floats:
        """Return each crop's masking rate, as (crop, 1)."""
        is_affected = rng.random((crop_count, 1)) < self.crop_fraction
        return np.where(is_affected, rng.uniform(0, self.max_rate, (crop_count, 1)), 0)


# The probability of each set of retained nuclei. The empty pattern means a random half of the nuclei.
_PATTERNS = {
    "H HA N CA CB C": 0.42,
    "H N CA CB C": 0.12,
    "H HA N CA CB": 0.05,
    "H N CA CB": 0.04,
    "H N CA": 0.025,
    "H N CA C": 0.02,
    "N CA CB C": 0.015,
    "H HA N": 0.09,
    "H N": 0.1,
    "HA": 0.065,
    "H HA": 0.02,
    "": 0.035,
}
_PATTERN_NUCLEI = np.array([[name in pattern.split() for name in NUCLEI] for pattern in _PATTERNS])
_SEGMENT_MASKING, _SEGMENT_RESIDUES = MaskingRate(crop_fraction=0.25, max_rate=0.7), (3, 20)
_RESIDUE_MASKING = (MaskingRate(crop_fraction=0.4, max_rate=0.1), MaskingRate(crop_fraction=0.06, max_rate=0.7))
_VALUE_MASKING = (MaskingRate(crop_fraction=0.5, max_rate=0.08), MaskingRate(crop_fraction=0.08, max_rate=0.5))

# typical residual offsets after re-referencing
_OFFSET_PPM = make_nucleus_array(H=0.04, HA=0.025, N=0.3, CA=0.12, CB=0.12, C=0.15)
_OFFSET_FACTORS = {0.5: 0.4, 1.0: 0.42, 4.0: 0.18}  # multiplier of _OFFSET_PPM: probability
_DEUTERATED_WITH_HA, _DEUTERATED_WITHOUT_HA = 0.01, 0.2  # fractions of the crops
_RESIDUAL_DEUTERATION = (-0.5, 1)  # range left by an overcorrection or a missing correction
_MISASSIGNED_CROP_FRACTION, _MISASSIGNED_VALUE_FRACTION = 0.2, 0.01
_MISASSIGNMENT_SCALE = 3  # standard deviation of a misassignment, in units of SHIFT_SCALE_PPM
_FIRST_RESIDUE = 1  # the first residue's value of the N-terminus feature

_HALF_BITS = np.log(2) / 2  # BLOSUM62's unit, in natural logarithms
_FIXED_TYPES = (GLYCINE, PROLINE, CYSTEINE)  # never mutated from or to, because they affect the backbone


def sample_piecewise_uniform(shape: tuple[int, int], lengths: tuple[int, int], rng: np.random.Generator) -> Floats:
    """Return uniform random (crop, residue) values that are constant over segments with lengths in `lengths`."""
    crop_count, length = shape
    min_length, max_length = lengths
    ends = rng.integers(min_length, max_length + 1, (crop_count, length // min_length + 2)).cumsum(axis=1)
    ends -= rng.integers(0, ends[:, :1])  # a crop starts at a random index in its first segment
    starts = np.zeros((crop_count, length + 1), int)
    np.put_along_axis(starts, ends.clip(0, length), 1, axis=1)
    segment_indices = starts[:, :length].cumsum(axis=1)
    return np.take_along_axis(rng.random(ends.shape), segment_indices, axis=1)


def _sample_nucleus_mask(crops: ResidueArrays, rng: np.random.Generator) -> Bools:
    """Return the mask of retained nuclei, as (crop, nucleus)."""
    is_retained = _PATTERN_NUCLEI[rng.choice(len(_PATTERNS), len(crops.types), p=list(_PATTERNS.values()))]
    random_half = rng.random(is_retained.shape) < 1 / 2
    is_retained = np.where(is_retained.any(axis=1, keepdims=True), is_retained, random_half)
    # A crop that has none of its pattern's nuclei retains all nuclei, since it would otherwise be empty.
    has_retained_shifts = (np.isfinite(crops.secondary_ppm).any(axis=1) & is_retained).any(axis=1, keepdims=True)
    return np.asarray(is_retained | ~has_retained_shifts)


def _sample_assignment_mask(crops: ResidueArrays, rng: np.random.Generator, sequence_only_fraction: float) -> Bools:
    """Return a (crop, residue, nucleus) mask of assigned shifts that imitates incomplete real assignments."""
    crop_count, length = crops.types.shape
    nucleus_mask = _sample_nucleus_mask(crops, rng)
    nucleus_mask &= rng.random((crop_count, 1)) >= sequence_only_fraction

    residue_mask = crops.is_present & (crops.types != UNKNOWN_TYPE)
    residue_mask &= sample_piecewise_uniform(
        (crop_count, length), _SEGMENT_RESIDUES, rng
    ) >= _SEGMENT_MASKING.sample_rates(crop_count, rng)
    residue_mask &= rng.random((crop_count, length)) >= sum(
        masking.sample_rates(crop_count, rng) for masking in _RESIDUE_MASKING
    )

    value_rates = np.sum([masking.sample_rates(crop_count, rng) for masking in _VALUE_MASKING], axis=0)
    value_mask = rng.random(crops.secondary_ppm.shape, dtype=np.float32) >= value_rates[..., None]
    has_amide = (crops.types != PROLINE) & (crops.terminus_features[..., 0] < _FIRST_RESIDUE)
    value_mask[..., [H, N]] &= has_amide[..., None]
    value_mask[..., CB] &= crops.types != GLYCINE
    return np.asarray(nucleus_mask[:, None] & residue_mask[..., None] & value_mask)


def _add_offsets(crops: ResidueArrays, rng: np.random.Generator) -> None:
    crop_count = len(crops.types)
    factors = rng.choice(list(_OFFSET_FACTORS), (crop_count, 1, 1), p=list(_OFFSET_FACTORS.values()))
    offsets = rng.standard_normal((crop_count, 1, len(NUCLEI))) * factors
    offsets[..., CB] = offsets[..., CA]
    crops.secondary_ppm += offsets * _OFFSET_PPM


def _add_isotope_shifts(crops: ResidueArrays, has_ha: Bools, rng: np.random.Generator) -> None:
    crop_count = len(crops.types)
    is_deuterated = rng.random(crop_count) < np.where(has_ha, _DEUTERATED_WITH_HA, _DEUTERATED_WITHOUT_HA)
    deuteration = np.where(is_deuterated, rng.uniform(*_RESIDUAL_DEUTERATION, crop_count), 0)
    isotope_ppm = ISOTOPE_SHIFTS_PPM[:, [CA, CB]]
    absorbed_by_offset = rng.random((crop_count, 1, 1)) * isotope_ppm[:UNKNOWN_TYPE].mean()
    crops.secondary_ppm[..., [CA, CB]] += deuteration[:, None, None] * (isotope_ppm[crops.types] - absorbed_by_offset)


def _add_misassignments(crops: ResidueArrays, rng: np.random.Generator) -> None:
    has_misassignments = rng.random((len(crops.types), 1, 1)) < _MISASSIGNED_CROP_FRACTION
    misassigned_indices = np.nonzero(
        has_misassignments & (rng.random(crops.secondary_ppm.shape, dtype=np.float32) < _MISASSIGNED_VALUE_FRACTION)
    )
    nuclei = misassigned_indices[-1]
    crops.secondary_ppm[misassigned_indices] += (
        _MISASSIGNMENT_SCALE * SHIFT_SCALE_PPM[nuclei] * rng.standard_normal(len(nuclei))
    )


def augment_shifts(crops: ResidueArrays, rng: np.random.Generator, sequence_only_fraction: float) -> None:
    """Mask and perturb the shifts of `crops` in place. `sequence_only_fraction` of the crops lose all shifts."""
    is_assigned = _sample_assignment_mask(crops, rng, sequence_only_fraction)
    _add_offsets(crops, rng)
    _add_isotope_shifts(crops, np.asarray(is_assigned[..., HA].any(axis=1)), rng)
    _add_misassignments(crops, rng)
    crops.secondary_ppm[~is_assigned] = np.nan


def detect_oxidation(crops: ResidueArrays) -> Bools:
    """Return the mask of cysteines with oxidised shifts, and subtract OXIDATION_PPM from those in place."""
    is_oxidised = (crops.types == CYSTEINE) & is_likely_oxidised(crops.secondary_ppm)
    crops.secondary_ppm[is_oxidised] -= OXIDATION_PPM
    return np.asarray(is_oxidised)


def add_noise(crops: ResidueArrays, rng: np.random.Generator, max_scale: float) -> None:
    """Add Gaussian noise of up to `max_scale` times SHIFT_SCALE_PPM in place, to reduce overfitting."""
    noise_scales = rng.uniform(0, max_scale, (len(crops.types), 1, 1))
    crops.secondary_ppm += SHIFT_SCALE_PPM * noise_scales * rng.standard_normal(crops.secondary_ppm.shape)


def _sample_residue_mask(crops: ResidueArrays, rng: np.random.Generator, max_fraction: float) -> Bools:
    return np.asarray(rng.random(crops.types.shape) < rng.uniform(0, max_fraction, (len(crops.types), 1)))


def mask_types(crops: ResidueArrays, rng: np.random.Generator, max_fraction: float) -> None:
    """Mask up to `max_fraction` of each crop's residue types in place, to reduce overfitting to sequences."""
    crops.types[_sample_residue_mask(crops, rng, max_fraction)] = UNKNOWN_TYPE


def mutate_types(crops: ResidueArrays, rng: np.random.Generator, max_fraction: float) -> None:
    """Substitute up to `max_fraction` of the residue types according to BLOSUM62. Call before simulating shifts."""
    scores = get_substitution_rows(AMINO_ACIDS) * _HALF_BITS
    scores[:, _FIXED_TYPES] = -np.inf
    is_mutated = _sample_residue_mask(crops, rng, max_fraction) & ~np.isin(crops.types, (*_FIXED_TYPES, UNKNOWN_TYPE))
    cumulative = apply_softmax(scores).cumsum(axis=1)[crops.types[is_mutated]]
    crops.types[is_mutated] = (cumulative > rng.random((len(cumulative), 1))).argmax(axis=1)
    crops.labels[CHI1][is_mutated] = np.nan
