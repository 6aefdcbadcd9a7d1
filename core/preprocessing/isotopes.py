"""Deuterium isotope shifts of CA and CB: TALOS+'s, after Maltsev, Ying & Bax (2012), J. Biomol. NMR 54, 181."""

import numpy as np

from shiftfold.core.constants.nuclei import CA, CB, NUCLEI
from shiftfold.core.data.table import AMINO_ACIDS, UNKNOWN_TYPE, Floats, encode_residue_types

_CA_CB_PPM = {
    "A": (-0.473, -0.876), "R": (-0.461, -1.033), "N": (-0.387, -0.617), "D": (-0.387, -0.660), "C": (-0.446, -0.706),
    "Q": (-0.480, -0.858), "E": (-0.489, -0.880), "G": (-0.475, 0.0), "H": (-0.453, -0.674), "I": (-0.470, -1.019),
    "L": (-0.448, -1.104), "K": (-0.461, -1.033), "M": (-0.443, -0.885), "F": (-0.430, -0.846), "P": (-0.447, -0.912),
    "S": (-0.446, -0.706), "T": (-0.431, -0.574), "W": (-0.433, -0.852), "Y": (-0.435, -0.857), "V": (-0.507, -0.964),
}  # fmt: skip

ISOTOPE_SHIFTS_PPM = np.zeros((UNKNOWN_TYPE + 1, len(NUCLEI)))  # (residue type, nucleus), in ppm
ISOTOPE_SHIFTS_PPM[:UNKNOWN_TYPE, [CA, CB]] = [_CA_CB_PPM[letter] for letter in AMINO_ACIDS]


def get_isotope_shifts(sequence: str) -> Floats:
    """Return the (residue, nucleus) change in ppm that full deuteration causes."""
    return ISOTOPE_SHIFTS_PPM[encode_residue_types(sequence)]
