"""Synthetic predictions, so that tests of the writers depend on no model."""

from dataclasses import replace

import numpy as np

from shiftfold.core.constants.nuclei import CB, H
from shiftfold.core.data.prediction import Prediction
from shiftfold.core.data.table import ShiftTable, has_nearby_shifts
from shiftfold.core.data.torsions import MixtureComponents, Torsions

ANGLES = {"H": (-63.0, -42.0), "E": (-120.0, 170.0), "C": (-75.0, 145.0)}
# helix, strand, rigid loop, flexible, two-peaked, unassigned
PROBABILITIES = {"H": (0.98, 0.005, 0.015), "E": (0.01, 0.9, 0.09)} | dict.fromkeys("C~?.", (0.2, 0.1, 0.7))
WEIGHTS = {"H": (1, 0, 0), "E": (0, 1, 0), "?": (0.5, 0.5, 0)} | dict.fromkeys("C~.", (0, 0, 1))

SEQUENCE = "MKCEELARKLGPEVTVHGNCSKQ"
PATTERN = "CHHHHHHHHHC?CEEEECCC~~~"


def make_prediction(pattern=PATTERN, sequence=None, first=1, **changes):
    """Return a prediction with one letter of `pattern` for each residue; `changes` are fields of its table."""
    sequence = sequence or (SEQUENCE if len(pattern) == len(SEQUENCE) else "A" * len(pattern))
    marks, letters = np.array(list(pattern)), np.array(list(sequence))
    ppm = np.random.default_rng(0).normal([8.3, 4.3, 120, 56, 33, 176], 0.2, (len(pattern), 6)).round(3)
    ppm[marks == "."] = ppm[letters == "G", CB] = ppm[letters == "P", H] = np.nan
    table = replace(ShiftTable.from_sequence(sequence, ppm, first), **changes)
    s2 = np.where(has_nearby_shifts(ppm), np.where(marks == "~", 0.3, 0.85), np.nan)
    peaks = MixtureComponents(np.array(list(ANGLES.values())), np.full((3, 2), 60.0))
    weights = np.array([WEIGHTS[mark] for mark in pattern], dtype=float)
    return Prediction(
        table=table,
        corrected=replace(table, ppm=ppm - 0.1, corrected=True),
        method="fusion",
        probabilities=np.array([PROBABILITIES[mark] for mark in pattern]),
        offsets_ppm=np.full(6, 0.1),
        notes=(),
        s2=s2,
        secondary_shifts=ppm * 0,
        torsions=Torsions.from_weights(weights, peaks, has_nearby_shifts(ppm), s2),
    )
