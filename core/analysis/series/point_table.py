"""`Point`: one row of the table of a series' points."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Point:
    """What is known of one shift list besides its content. None is unknown."""

    file: str  # the path that the list was read from
    name: str
    ligand_um: float | None = None  # the total concentration in the sample, after dilution
    ligand_eq: float | None = None  # relative to the protein
    protein_um: float | None = None
    is_excluded: bool = False  # from the fit of Kd, the exchange regimes and the viewers' scripts
    scans: float | None = None  # to which the peaks' intensities are proportional
    noise: float | None = None  # the standard deviation of the peaks' intensities, in their unit
