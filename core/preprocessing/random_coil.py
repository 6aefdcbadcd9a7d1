"""Random-coil shifts, corrected for neighbours, pH and temperature.

The parameters are POTENCI's (Nielsen & Mulder 2018). Unlike in POTENCI, each side chain has its model pKa, with no
electrostatics, and only Asp, Glu and His titrate. Additional fitted terms cover what POTENCI pools or omits: each
residue type before proline, and the C-terminal residue.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path

import numpy as np

from shiftfold.core.constants.nuclei import CB, NUCLEI, N, make_nucleus_array
from shiftfold.core.data.table import AMINO_ACIDS, UNKNOWN_TYPE, Bools, Floats, Sample, ShiftTable, encode_residue_types
from shiftfold.core.inference.model_weights import WEIGHTS_DIRECTORY

POTENCI_TERMS = WEIGHTS_DIRECTORY / "random_coil.txt"
FITTED_TERMS = WEIGHTS_DIRECTORY / "random_coil_fitted.txt"

ASSUMED_PH = 6.5
ASSUMED_TEMPERATURE = 298.0  # kelvin
# Oxidised minus reduced cysteine: the median of the training set's oxidised loop cysteines, minus POTENCI's value.
OXIDATION_PPM = make_nucleus_array(H=0.02, HA=0.32, N=-1.8, CA=-3.55, CB=13.0, C=-0.04)
# The standard deviation of the disordered training chains about this random coil.
COIL_SD_PPM = make_nucleus_array(H=0.06, HA=0.03, N=0.43, CA=0.17, CB=0.14, C=0.16)

_OXIDISED_CB_PPM = 7.0  # the threshold above the reduced coil, which is about 35 ppm absolute
_SURELY_OXIDISED_CB_PPM = 10.0  # the threshold for a cysteine that is declared reduced
_TABULATED_PH = 7.0
_TABULATED_TEMPERATURE = 298.0
_PKA = {"D": 3.86, "E": 4.34, "H": 6.45}
_HILL_COEFFICIENT = 0.9

_CARBOXYLATE_ODDS = 2.5  # that a chain's last residue has the shifts of a free C terminus, in the training set
_END_SD_PPM = make_nucleus_array(H=0.4, HA=0.25, N=2.5, CA=1.5, CB=1.2, C=1.5)  # about the chain's median

_LETTERS = AMINO_ACIDS + "Xnc"  # n and c are placeholders beyond the N and the C terminus
_HALF_WINDOW = 2  # neighbours on either side that contribute
_WINDOW_SIZE = 2 * _HALF_WINDOW + 1


def get_conditions(sample: Sample) -> tuple[float, float]:
    """Return the pH and the temperature of `sample`, with ASSUMED_PH and ASSUMED_TEMPERATURE for unknown values."""
    ph = ASSUMED_PH if sample.ph is None else sample.ph
    temperature = ASSUMED_TEMPERATURE if sample.temperature is None else sample.temperature
    return ph, temperature


def compute_deprotonated_fraction(pka: float, ph: float, hill_coefficient: float = 1.0) -> float:
    return float(1 / (1 + 10 ** (hill_coefficient * (pka - ph))))


@lru_cache(maxsize=16)
def _compute_deprotonation_change(ph: float) -> Floats:
    """Return, for each of _LETTERS, the deprotonated fraction at `ph` minus that at _TABULATED_PH."""
    changes = np.zeros(len(_LETTERS))
    for letter, pka in _PKA.items():
        fraction_at_ph = compute_deprotonated_fraction(pka, ph, _HILL_COEFFICIENT)
        tabulated_fraction = compute_deprotonated_fraction(pka, _TABULATED_PH, _HILL_COEFFICIENT)
        changes[_LETTERS.index(letter)] = fraction_at_ph - tabulated_fraction
    return changes


@dataclass(frozen=True, eq=False)
class RandomCoilTerms:
    """The terms that add up to a random-coil shift, each (position, residue, residue at that position, nucleus)."""

    fixed_ppm: Floats
    temperature_ppb_per_kelvin: Floats
    deprotonation_ppm: Floats

    @classmethod
    def from_files(cls, *paths: Path) -> RandomCoilTerms:
        """Return the sum of the terms in the files at `paths`."""
        shape = (_WINDOW_SIZE, len(_LETTERS), len(_LETTERS), len(NUCLEI))
        fixed, temperature_terms, deprotonation = np.zeros(shape), np.zeros(shape), np.zeros(shape)
        arrays = {"centre": fixed, "neighbour": fixed, "pair": fixed}
        arrays |= {"warming": temperature_terms, "deprotonation": deprotonation}
        lines = [line for path in paths for line in path.read_text().splitlines() if not line.startswith("#")]
        for line in lines:
            term, residues, position, *values = line.split()
            centre_letters, _, neighbour_letters = residues.rpartition("/")
            centre_indices = [_LETTERS.index(letter) for letter in centre_letters] if centre_letters else slice(None)
            for letter in neighbour_letters:
                arrays[term][int(position) + _HALF_WINDOW, centre_indices, _LETTERS.index(letter)] += [
                    float(value) for value in values
                ]
        fixed[_HALF_WINDOW, UNKNOWN_TYPE] = np.nan
        fixed[_HALF_WINDOW, _LETTERS.index("P"), :, N] = np.nan  # proline's N is not an amide's
        return cls(fixed, temperature_terms, deprotonation)

    def compute_shifts(self, sequence: str, sample: Sample, *, carboxylate: bool = True) -> Floats:
        ph, temperature = get_conditions(sample)
        temperature_difference = temperature - _TABULATED_TEMPERATURE

        types = encode_residue_types(sequence)
        terminal_type = _LETTERS.index("c") if carboxylate else UNKNOWN_TYPE
        padded = np.concatenate([[UNKNOWN_TYPE, _LETTERS.index("n")], types, [terminal_type, UNKNOWN_TYPE]])
        positions = np.arange(_WINDOW_SIZE)[:, None]
        neighbours = padded[positions + np.arange(len(types))]  # (position, residue)
        rows = (positions * len(_LETTERS) + types) * len(_LETTERS) + neighbours

        def select_terms(terms: Floats) -> Floats:
            return np.asarray(terms.reshape(-1, len(NUCLEI)).take(rows, axis=0))  # much faster than three indices

        ppm = (
            select_terms(self.fixed_ppm) + select_terms(self.temperature_ppb_per_kelvin) * temperature_difference / 1000
        )
        ppm += select_terms(self.deprotonation_ppm) * _compute_deprotonation_change(ph)[neighbours, None]
        return np.asarray(ppm.sum(axis=0))


@cache
def _load_bundled_terms() -> RandomCoilTerms:
    return RandomCoilTerms.from_files(POTENCI_TERMS, FITTED_TERMS)


def compute_random_coil(
    sequence: str, sample: Sample, oxidised: Iterable[int] = (), *, carboxylate: bool = True
) -> Floats:
    """Return (residue, nucleus) shifts in ppm, with NaN for X, glycine's CB and proline's H and N.

    `carboxylate` is False for a chain that ends in an amide, or that continues beyond `sequence`.
    """
    ppm = _load_bundled_terms().compute_shifts(sequence, sample, carboxylate=carboxylate)
    ppm[list(oxidised)] += OXIDATION_PPM
    return ppm


def _compute_terminus_misfit(secondary_ppm: Floats) -> float:
    """Return the negative log likelihood of the last residue's shifts. Subtracting the medians cancels referencing."""
    assigned_nuclei = np.flatnonzero(np.isfinite(secondary_ppm[-1]))
    misfit = 0.0
    for nucleus in assigned_nuclei:
        values = secondary_ppm[:, nucleus]
        ordered = np.sort(values[np.isfinite(values)])
        misfit += ((values[-1] - ordered[(len(ordered) - 1) // 2]) / _END_SD_PPM[nucleus]) ** 2 / 2
    return misfit


def compute_reduced_coil(table: ShiftTable, sample: Sample) -> Floats:
    """Return the random coil with reduced cysteines. The C terminus is a carboxylate unless its shifts fit a cap."""
    carboxylate_ppm = compute_random_coil(table.sequence, sample)
    capped_ppm = carboxylate_ppm.copy()
    capped_ppm[-_HALF_WINDOW:] = compute_random_coil(table.sequence[-_WINDOW_SIZE:], sample, carboxylate=False)[
        -_HALF_WINDOW:
    ]
    evidence_for_cap = _compute_terminus_misfit(table.ppm - carboxylate_ppm) - _compute_terminus_misfit(
        table.ppm - capped_ppm
    )
    return capped_ppm if evidence_for_cap > np.log(_CARBOXYLATE_ODDS) else carboxylate_ppm


def is_likely_oxidised(secondary_ppm: Floats, is_declared_reduced: Bools | bool = False) -> Bools:
    """Return whether a cysteine with `secondary_ppm`, relative to the reduced coil, is in a disulfide."""
    return secondary_ppm[..., CB] > np.where(is_declared_reduced, _SURELY_OXIDISED_CB_PPM, _OXIDISED_CB_PPM)
