"""Beta-turn types, from the predicted angles of a turn's two central residues."""

import numpy as np

from shiftfold.core.data.prediction import COIL, DSSP_STATES
from shiftfold.core.data.table import Floats
from shiftfold.core.data.torsions import Torsions, wrap_degrees

# phi and psi of residues i + 1 and i + 2, in degrees (Hutchinson & Thornton 1994). Type VI, which is cis, is left out.
_IDEAL_ANGLES = {
    "I": (-60, -30, -90, 0),
    "I'": (60, 30, 90, 0),
    "II": (-60, 120, 80, 0),
    "II'": (60, -120, -80, 0),
    "VIII": (-60, -30, -120, 120),
}
_TURN_TYPES = list(_IDEAL_ANGLES)
_TOLERANCE_DEGREES = 30  # for three of the four angles
_WIDE_TOLERANCE_DEGREES = 45  # for the fourth
_BEND_WEIGHT = 0.5  # the weight of a DSSP bend relative to a DSSP turn


def classify_beta_turns(torsions: Torsions, probabilities: Floats, p_dssp8: Floats) -> tuple[str | None, ...]:
    """Return each turn's type on both central residues, else None. Of overlapping turns, the more probable is kept."""
    angles = np.stack([torsions.phi, torsions.psi], axis=1)
    pairs = np.concatenate([angles[:-1], angles[1:]], axis=1)
    errors = np.abs(wrap_degrees(pairs[:, None] - np.array(list(_IDEAL_ANGLES.values()))))  # (pair, type, angle)
    is_within_wide_tolerance = (errors <= _WIDE_TOLERANCE_DEGREES).all(axis=-1)
    has_at_most_one_outlier = (errors > _TOLERANCE_DEGREES).sum(axis=-1) <= 1

    has_angles = np.array([name not in ("None", "Dyn") for name in torsions.classes])
    is_usable = (probabilities.argmax(axis=1) == COIL) & has_angles
    usable_pairs = is_usable[:-1] & is_usable[1:]
    candidates = np.argwhere(is_within_wide_tolerance & has_at_most_one_outlier & usable_pairs[:, None]).tolist()

    p_turn = p_dssp8[:, DSSP_STATES.index("T")] + _BEND_WEIGHT * p_dssp8[:, DSSP_STATES.index("S")]
    pair_scores = p_turn[:-1] + p_turn[1:]
    turns: list[str | None] = [None] * len(angles)
    for first, type_index in sorted(candidates, key=lambda candidate: -pair_scores[candidate[0]]):
        if turns[first] is None and turns[first + 1] is None:
            turns[first] = turns[first + 1] = _TURN_TYPES[type_index]
    return tuple(turns)
