"""Concentrations as users type them: `100uM`, `0,0.5,2eq`."""

import re
from collections.abc import Sequence
from string.templatelib import Template
from typing import NamedTuple

from shiftfold.core.data.errors import InputError

EQUIVALENTS = "eq"
MICROMOLAR_PER_UNIT = {"nm": 1e-3, "um": 1.0, "mm": 1e3, "m": 1e6}
UNIT_ALIASES = {"μm": "um", "x": EQUIVALENTS, "equiv": EQUIVALENTS, "equivalents": EQUIVALENTS}  # after casefold

_SIZE_LIMITS = (1e-6, 1e8)  # of a nonzero amount: 1 pM to 100 M, or as many equivalents
_MIN_LIGAND_EQ = 0.05  # a titration that ends below this was given in another unit
# A ligand without a unit takes the protein's only if the highest point is then within these equivalents.
_UNITLESS_LIGAND_EQ = (0.25, 200.0)
_AMOUNT = re.compile(r"(\d*\.?\d+(?:e[-+]?\d+)?)\s*([^\d\s]*)")


class Amount(NamedTuple):
    number: float
    unit: str  # a key of MICROMOLAR_PER_UNIT, or EQUIVALENTS

    @property
    def size(self) -> float:
        """In micromolar or in equivalents."""
        return self.number * MICROMOLAR_PER_UNIT.get(self.unit, 1.0)

    @property
    def is_plausible(self) -> bool:
        return self.number == 0 or _SIZE_LIMITS[0] <= self.size <= _SIZE_LIMITS[1]

    def to_micromolar(self, protein_um: float | None) -> float | None:
        if self.unit != EQUIVALENTS or self.number == 0:
            return self.size
        return protein_um and self.number * protein_um

    def to_equivalents(self, protein_um: float | None) -> float | None:
        if self.unit == EQUIVALENTS or self.number == 0:
            return self.number
        return protein_um and self.size / protein_um


def parse_protein(text: str, point_count: int) -> list[Amount]:
    """Return the protein's concentration at each point, from the option's one value or one for each."""
    amounts = _parse_amounts(text, "protein", "um")
    if len(amounts) not in (1, point_count):
        cause = f"{len(amounts)} protein concentrations for {point_count} points"
        raise make_concentration_error(t"{'protein':option} has {cause}; give one, or one for each")
    if any(amount.unit == EQUIVALENTS or amount.number == 0 for amount in amounts):
        raise make_concentration_error(t"{'protein':option} must be above zero and molar, as in 100uM, got {text!r}")
    return amounts * (point_count // len(amounts))


def parse_ligand(text: str, proteins: Sequence[Amount]) -> list[Amount]:
    """Return the ligand's amount at each point, from the option."""
    default_unit = proteins[-1].unit
    amounts = _parse_amounts(text, "ligand", default_unit)
    if len(amounts) != len(proteins):
        cause = f"{len(amounts)} ligand concentrations for {len(proteins)} points"
        raise make_concentration_error(t"{'ligand':option} has {cause}; give one for each")
    max_eq = max(amount.to_equivalents(protein.size) or 0 for amount, protein in zip(amounts, proteins, strict=True))
    is_too_high = max_eq > _UNITLESS_LIGAND_EQ[1] and default_unit != "um"
    is_unit_unclear = text.rstrip()[-1].isdigit() and (max_eq < _UNITLESS_LIGAND_EQ[0] or is_too_high)
    if is_unit_unclear or max_eq < _MIN_LIGAND_EQ:
        cause = f"{text} would end at {max_eq:g} equivalents of the protein"
        raise make_concentration_error(t"{'ligand':option} {cause}; add its unit, as in 0,1,2eq or 0,50,100uM")
    return amounts


def _parse_amounts(text: str, option_name: str, default_unit: str) -> list[Amount]:
    """A number without a unit has that of the next number that has one, or else `default_unit`."""
    amounts, unit = [], default_unit
    for item in reversed(re.split(r"\s*[,;]\s*|\s+(?=[\d.])", text.strip())):
        match = _AMOUNT.fullmatch(item.casefold())
        unit = UNIT_ALIASES.get(match[2], match[2] or unit) if match else ""
        if not match or unit not in (*MICROMOLAR_PER_UNIT, EQUIVALENTS):
            hint = "give numbers in nM, uM, mM or eq, as in 0,50,100uM"
            raise make_concentration_error(t"{option_name:option}: {item!r} is no {option_name} concentration; {hint}")
        amounts.append(Amount(float(match[1]), unit))
        if not amounts[-1].is_plausible:
            raise make_concentration_error(t"{option_name:option} must be from 1 pM to 100 M, got {item!r}")
    return amounts[::-1]


def make_concentration_error(message: str | Template) -> InputError:
    return InputError("bad_concentration", message)
