"""Four populations: helix and strand from the shifts, and the remainder divided between polyproline II and coil.

Polyproline II is a large part of the random coil and has the same shifts, so shifts cannot measure it. Its fraction of
the remainder comes from the predicted angles in a rigid segment, and from the sequence in a flexible one.
"""

from functools import cache

import numpy as np

from shiftfold.core.analysis.propensity import Propensities, compute_tapered_sum
from shiftfold.core.data.flexible_segments import compute_rigidity
from shiftfold.core.data.table import AMINO_ACIDS, Floats, encode_residue_types
from shiftfold.core.data.torsions import MixtureComponents, Torsions

POLYPROLINE_PHI = (-105, -45)  # degrees
POLYPROLINE_PSI = (115, 180)
_ANGLE_GRID = np.arange(-177.5, 180, 5)

# The fraction of the training set's loop residues (neither helix, strand nor turn) in the polyproline region.
_LOOP_FRACTIONS = {
    "A": 0.36, "R": 0.24, "N": 0.16, "D": 0.22, "C": 0.35, "Q": 0.25, "E": 0.29, "G": 0.07, "H": 0.23, "I": 0.35,
    "L": 0.35, "K": 0.27, "M": 0.30, "F": 0.27, "P": 0.65, "S": 0.31, "T": 0.29, "W": 0.35, "Y": 0.27, "V": 0.30,
    "X": 0.29,
}  # fmt: skip
_LOOP_ODDS = np.array([_LOOP_FRACTIONS[letter] / (1 - _LOOP_FRACTIONS[letter]) for letter in AMINO_ACIDS + "X"])
_PRE_PROLINE_ODDS_FACTOR = 2.3


@cache
def _compute_polyproline_fractions(components: MixtureComponents) -> Floats:
    phi, psi = components.tabulate_marginals(_ANGLE_GRID)
    phi_inside = (POLYPROLINE_PHI[0] < _ANGLE_GRID) & (POLYPROLINE_PHI[1] > _ANGLE_GRID)
    psi_inside = (POLYPROLINE_PSI[0] < _ANGLE_GRID) & (POLYPROLINE_PSI[1] > _ANGLE_GRID)
    return np.asarray(phi[:, phi_inside].sum(axis=1) * psi[:, psi_inside].sum(axis=1))


def _estimate_polyproline_probability(sequence: str, torsions: Torsions, s2: Floats) -> Floats:
    types = encode_residue_types(sequence)
    odds = _LOOP_ODDS[types]
    odds[:-1][types[1:] == AMINO_ACIDS.index("P")] *= _PRE_PROLINE_ODDS_FACTOR
    from_sequence = odds / (1 + odds)
    from_angles = torsions.average_over_components(_compute_polyproline_fractions(torsions.components))
    rigidity = np.nan_to_num(compute_rigidity(s2))
    return np.asarray(rigidity * from_angles + (1 - rigidity) * from_sequence)


def estimate_populations(
    propensities: Propensities, sequence: str, torsions: Torsions, s2: Floats
) -> tuple[Floats, Floats]:
    """Return (residue, 4) populations of helix, strand, polyproline II and coil, and their errors.

    Both are NaN where `propensities` is not informative.
    """
    p_polyproline = _estimate_polyproline_probability(sequence, torsions, s2)
    window_weights = compute_tapered_sum(np.ones(len(sequence)))
    polyproline_fraction = compute_tapered_sum(p_polyproline) / window_weights
    fraction_error = np.sqrt(compute_tapered_sum(p_polyproline * (1 - p_polyproline)).clip(0)) / window_weights

    remainder = (1 - propensities.helix - propensities.strand).clip(0)
    values = np.stack(
        [
            propensities.helix,
            propensities.strand,
            remainder * polyproline_fraction,
            remainder * (1 - polyproline_fraction),
        ],
        axis=1,
    )
    polyproline_error = np.hypot(remainder * fraction_error, polyproline_fraction * propensities.remainder_error)
    coil_error = np.hypot(remainder * fraction_error, (1 - polyproline_fraction) * propensities.remainder_error)
    errors = np.stack([propensities.helix_error, propensities.strand_error, polyproline_error, coil_error], axis=1)
    values[~propensities.is_informative] = errors[~propensities.is_informative] = np.nan
    return values, errors
