"""Corrections to a residue's chi1 and a proline's cis bond from its own shifts, including those beyond CB.

Each residue has a few features that need no stereospecific assignment. A feature adds to the network's logits through a
piecewise linear curve, fitted for each residue type. Side-chain shifts are optional, and affect no other output.
"""

from collections.abc import Iterable

import numpy as np

from shiftfold.core.constants.nuclei import CB, NUCLEI
from shiftfold.core.data.table import AMINO_ACIDS, Bools, Floats, Ints, ShiftTable, encode_residue_types
from shiftfold.core.inference.model_weights import Arrays

# Proline's CB minus CG alone distinguishes cis from trans. The network also uses CB, so where both are assigned its
# logits are multiplied by this. Chosen on the validation set and a held-out fold.
NETWORK_CIS_WEIGHT = 0.2
CG_FEATURE_INDEX = 0  # the feature CG minus CB
KNOTS = np.array([-8, -5, -2.5, -1, 0, 1, 2.5, 5, 8])  # in standard deviations from the residue type's median
_MAX_Z_SCORE = 12  # a more extreme feature is treated as a misassignment

# The features: the mean of each group of atoms, the difference within each pair, and the secondary shifts.
_CARBON_GROUPS = (("CG", "CG1", "CG2"), ("CD", "CD1", "CD2"), ("CG1",))  # relative to CB, so that referencing cancels
_PROTON_GROUPS = (
    ("HB", "HB2", "HB3"),
    ("HG", "HG2", "HG3", "HG12", "HG13", "HG11", "HG21"),
    ("HD1", "HD2", "HD3", "HD11", "HD21"),
)
_PROCHIRAL_PAIRS = (("CG1", "CG2"), ("CD1", "CD2"), ("HB2", "HB3"), ("HG2", "HG3"))
FEATURE_COUNT = len(_CARBON_GROUPS) + len(_PROTON_GROUPS) + len(_PROCHIRAL_PAIRS) + len(NUCLEI)

KnotWeights = tuple[Ints, Floats, Floats]  # see `compute_knot_weights`


def compute_features(table: ShiftTable, secondary_ppm: Floats) -> Floats:
    """Return (residue, feature) values in ppm, with NaN for missing."""
    shifts_by_atom, missing_ppm = table.side_chain_ppm, np.full(len(table), np.nan)

    def average_shifts(atoms: Iterable[str]) -> Floats:
        ppm = [shifts_by_atom[atom] for atom in atoms if atom in shifts_by_atom]
        if not ppm:
            return missing_ppm
        counts = np.isfinite(ppm).sum(axis=0)
        return np.asarray(np.nansum(ppm, axis=0) / np.where(counts > 0, counts, np.nan))

    carbons = [average_shifts(group) - table.ppm[:, CB] for group in _CARBON_GROUPS]
    protons = [average_shifts(group) for group in _PROTON_GROUPS]
    differences = [
        np.abs(shifts_by_atom.get(first, missing_ppm) - shifts_by_atom.get(second, missing_ppm))
        for first, second in _PROCHIRAL_PAIRS
    ]
    return np.column_stack([*carbons, *protons, *differences, secondary_ppm])


def compute_knot_weights(feature_ppm: Floats, types: Ints, tables: Arrays) -> KnotWeights:
    """Return, for each (residue, feature), the lower knot and the weights of it and the next knot; 0 if missing."""
    z_scores = (feature_ppm - tables["medians"][types]) / tables["spreads"][types]
    is_usable = np.abs(z_scores) < _MAX_Z_SCORE
    knot_positions = np.interp(np.where(is_usable, z_scores, 0), KNOTS, np.arange(len(KNOTS)))
    lower_knots = np.minimum(knot_positions.astype(np.intp), len(KNOTS) - 2)
    upper_weights = knot_positions - lower_knots
    return lower_knots, np.where(is_usable, 1 - upper_weights, 0), np.where(is_usable, upper_weights, 0)


def find_informative_prolines(types: Ints, knots: KnotWeights) -> Bools:
    """Return the mask of prolines with a usable CB and CG."""
    _, lower_weights, upper_weights = knots
    return np.asarray(
        (types == AMINO_ACIDS.index("P"))
        & (lower_weights[:, CG_FEATURE_INDEX] + upper_weights[:, CG_FEATURE_INDEX] > 0)
    )


def _evaluate_curves(curves: Floats, types: Ints, knots: KnotWeights) -> Floats:
    """Return (residue, logit) sums over the features. `curves` is (type, feature, knot, logit)."""
    lower_knots, lower_weights, upper_weights = knots
    points = curves.reshape(-1, curves.shape[-1])
    lower_points = (types[:, None] * FEATURE_COUNT + np.arange(FEATURE_COUNT)) * len(KNOTS) + lower_knots
    lower = lower_weights[:, None] @ points.take(lower_points, axis=0)
    upper = upper_weights[:, None] @ points.take(lower_points + 1, axis=0)
    return np.asarray((lower + upper)[:, 0])


def compute_corrections(table: ShiftTable, secondary_ppm: Floats, logits: Arrays, tables: Arrays) -> dict[str, Floats]:
    """Return the additive corrections to those of the heads `p_chi1` and `p_cis` that are in `logits`."""
    types = encode_residue_types(table.sequence)
    knots = compute_knot_weights(compute_features(table, secondary_ppm), types, tables)
    corrections = {name: _evaluate_curves(tables[name], types, knots) for name in ("p_chi1", "p_cis") if name in logits}
    if "p_cis" in corrections:
        is_informative = find_informative_prolines(types, knots)
        corrections["p_cis"][is_informative] -= (1 - NETWORK_CIS_WEIGHT) * logits["p_cis"][is_informative]
    return corrections
