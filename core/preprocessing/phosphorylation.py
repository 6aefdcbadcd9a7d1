"""Phosphorylated serine, threonine and tyrosine: their sites, and the phosphate's effect on the random coil."""

from collections.abc import Mapping
from functools import cache

import numpy as np

from shiftfold.core.constants.nuclei import NUCLEI
from shiftfold.core.data.errors import InputError
from shiftfold.core.data.selection import parse_residue_ranges
from shiftfold.core.data.table import PHOSPHORYLATED_PARENTS, Floats, Sample, ShiftTable
from shiftfold.core.inference.model_weights import WEIGHTS_DIRECTORY
from shiftfold.core.preprocessing.random_coil import compute_deprotonated_fraction, get_conditions

Sites = Mapping[int, str]  # position -> component name

_COMPONENTS = {parent: component for component, parent in PHOSPHORYLATED_PARENTS.items()}
_PKA = {"SEP": 6.01, "TPO": 6.30, "PTR": 5.83}  # of the phosphate's second proton
_TABULATED_TEMPERATURE = 278.0
_NEIGHBOURS = (-2, -1, 1, 2)


def find_phosphorylated_sites(table: ShiftTable, declared: str | None) -> Sites:
    """Return the sites that the file names, and those in the selection `declared`, such as 15,46 or A:15."""
    sites = {position: name for position, name in table.modified.items() if name in PHOSPHORYLATED_PARENTS}
    for residue_range in parse_residue_ranges(declared):
        if not residue_range.applies_to(table.chain):
            continue
        positions = residue_range.find_positions(table.chain, table.residue_ids)
        valid_positions = [
            position for position in positions if position in sites or table.sequence[position] in _COMPONENTS
        ]
        if not valid_positions:
            letters = "".join(table.sequence[position] for position in positions) or "not there"
            message = f"{residue_range.text} is given as phosphorylated, but in chain {table.chain} it is {letters}"
            hint = "name a Ser, Thr or Tyr by the file's numbers, as 15, or as A:15 for one chain"
            raise InputError("bad_option", f"{message}; {hint}", table.source)
        for position in set(valid_positions) - set(sites):
            sites[position] = _COMPONENTS[table.sequence[position]]
    return dict(sorted(sites.items()))


def get_parent_sequence(sequence: str, sites: Sites) -> str:
    letters = list(sequence)
    for position, component in sites.items():
        letters[position] = PHOSPHORYLATED_PARENTS[component]
    return "".join(letters)


@cache
def _load_terms() -> dict[tuple[str, str], Floats]:
    lines = (WEIGHTS_DIRECTORY / "phosphorylation.txt").read_text().splitlines()
    rows = [line.split() for line in lines if not line.startswith("#")]
    return {(component, term): np.array(values, dtype=np.float64) for component, term, *values in rows}


def compute_phosphate_shifts(length: int, sites: Sites, sample: Sample) -> Floats:
    """Return the (residue, nucleus) corrections to the parent sequence's random coil, in ppm."""
    ppm = np.zeros((length, len(NUCLEI)))
    ph, temperature = get_conditions(sample)
    for position, component in sites.items():
        terms = _load_terms()
        dianion_fraction = compute_deprotonated_fraction(_PKA[component], ph)
        ppm[position] += (
            dianion_fraction * terms[component, "dianion"] + (1 - dianion_fraction) * terms[component, "monoanion"]
        )
        ppm[position] += terms[component, "warming"] * (temperature - _TABULATED_TEMPERATURE) / 1000
        for offset in _NEIGHBOURS:
            if 0 <= position + offset < length:
                ppm[position + offset] += terms[component, str(offset)]
    return ppm
