"""Reference values of the chemical shift index, either as published or estimated from a corpus."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shiftfold.core.constants.nuclei import CA, CB, HA, NUCLEI, C
from shiftfold.core.data.prediction import COIL
from shiftfold.core.data.table import AMINO_ACIDS, Floats
from shiftfold.core.methods.csi import CYSTINE, get_reference_rows
from shiftfold.training.corpus.cleaning import clean_records
from shiftfold.training.corpus.database import select_representatives
from shiftfold.training.corpus.records import load_records

MIN_SHIFTS = 20  # required to replace a published value
# HA (Wishart, Sykes and Richards, Biochemistry 31, 1647, 1992), then CA, CB and C (Wishart and Sykes, J. Biomol. NMR 4,
# 171, 1994), in ppm, as tabulated in csi_wishart.csv of github.com/WaymentSteeleLab/makeshift. "c" is oxidised.
PUBLISHED_REFERENCE_PPM = {
    "A": (4.35, 52.5, 19.0, 177.1), "R": (4.38, 56.3, 30.3, 176.5), "N": (4.75, 53.6, 39.0, 175.1),
    "D": (4.76, 54.1, 40.8, 177.2), "C": (4.65, 58.3, 28.6, 174.8), "Q": (4.37, 56.2, 30.1, 176.3),
    "E": (4.29, 56.7, 29.7, 176.1), "G": (3.97, 45.0, np.nan, 173.6), "H": (4.63, 55.8, 32.0, 175.1),
    "I": (3.95, 62.6, 37.5, 176.9), "L": (4.17, 55.7, 41.9, 177.1), "K": (4.36, 56.7, 32.3, 176.5),
    "M": (4.52, 56.6, 32.8, 175.8), "F": (4.66, 57.9, 39.3, 175.8), "P": (4.44, 62.9, 31.7, 176.0),
    "S": (4.50, 58.3, 62.7, 173.7), "T": (4.35, 63.1, 68.1, 175.2), "W": (4.70, 57.8, 28.3, 175.8),
    "Y": (4.60, 58.6, 38.7, 175.7), "V": (3.95, 63.0, 31.7, 177.1), "c": (4.65, 58.0, 41.8, 175.1),
}  # fmt: skip


def build_published_reference() -> Floats:
    """Return the published values as (row, nucleus), indexed by `get_reference_rows`, with NaN where there is none."""
    reference = np.full((CYSTINE + 1, len(NUCLEI)), np.nan)
    for letter, values in PUBLISHED_REFERENCE_PPM.items():
        row = CYSTINE if letter == "c" else AMINO_ACIDS.index(letter)
        reference[row, [HA, CA, CB, C]] = values
    return reference


def train_csi(
    data_directory: Path, seed: int, log: Callable[[str], None], published: bool = False
) -> dict[str, NDArray[Any]]:
    """Return the reference values: those published if `published`, else the median shifts of the coil residues."""
    reference = build_published_reference()
    if not published:
        records = select_representatives(load_records(data_directory, "train"))
        tables = clean_records(records)
        is_coil = np.concatenate([record.state_labels == COIL for record in records])
        rows = np.concatenate([get_reference_rows(table) for table in tables])[is_coil]
        ppm = np.concatenate([table.ppm for table in tables])[is_coil]
        for row, nucleus in np.argwhere(np.isfinite(reference)):
            shifts = ppm[rows == row, nucleus]
            if np.isfinite(shifts).sum() >= MIN_SHIFTS:
                reference[row, nucleus] = np.nanmedian(shifts)
        log(f"reference values from {is_coil.sum()} coil residues of {len(records)} chains")
    return {"reference": reference}
