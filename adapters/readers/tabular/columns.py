"""A table column, classified by its header and its cells."""

import re
from collections.abc import Callable, Sequence
from functools import cached_property

from shiftfold.adapters.readers.nomenclature import ranges
from shiftfold.adapters.readers.nomenclature.atoms import (
    is_atom,
    is_side_chain,
    normalise_atom_name,
    parse_backbone_atom,
)
from shiftfold.adapters.readers.nomenclature.names import is_placeholder, parse_number
from shiftfold.adapters.readers.tabular.headers import Role, parse_header

DECIMAL = re.compile(r"\d[.,]\d")
_SAMPLE_SIZE = 61  # cells; a prime, so that the sample does not alias with the number of rows for each residue
# A header that names only an element, as when the encoding lost a Greek letter -> its possible nuclei.
_ELEMENT_ONLY = {"H": ("H", "HA"), "C": ("C", "CA", "CB"), "NH": ("H", "N")}


def _sample_evenly(cells: list[str]) -> list[str]:
    if len(cells) <= _SAMPLE_SIZE:
        return cells
    return [cells[index * len(cells) // _SAMPLE_SIZE] for index in range(_SAMPLE_SIZE)]


class Column:
    def __init__(self, title: str, upper_header: str, cells: list[str]) -> None:
        """`upper_header` is the cell above `title`, filled from the left as in merged cells."""
        self.title, self.upper_header, self.cells = title, upper_header, cells
        self.role, self.atom, self.qualifier = parse_header(title or upper_header)
        self.element_only = False
        if self.atom == "N" and cells[0] == "1" and self.compute_fraction(str.isdigit) == 1:
            self.role, self.atom = "counter", ""
        elif self.role == "nucleus":
            self._resolve_nucleus()

    def _resolve_nucleus(self) -> None:
        name, step = normalise_atom_name(self.atom)
        self.element_only = name in ("H", "C", "N", "HN", "NH")
        if name not in _ELEMENT_ONLY:
            return
        inferred_nucleus = ranges.infer_nucleus(self.sampled_shifts)
        if name == "NH" and inferred_nucleus not in _ELEMENT_ONLY[name]:
            inferred_nucleus = "N" if ranges.is_plausible_shift("N", self.median_magnitude) else "H"
        if name + self.qualifier.upper() == inferred_nucleus:  # C_a, where `a` is no sample's name
            self.qualifier = ""
        elif name == "C" and is_side_chain(name + self.qualifier) and not self._has_carbonyls(inferred_nucleus):
            self.role, self.atom, self.qualifier = "side_chain", name + self.qualifier.upper(), ""
            return
        if inferred_nucleus in _ELEMENT_ONLY[name]:
            self.atom = f"{inferred_nucleus}{step:+}" if step else inferred_nucleus

    def _has_carbonyls(self, inferred_nucleus: str) -> bool:
        """Return whether `C(D)` or `C_D` is the backbone's C in a sample D. Only Gln and Glu have such a CD."""
        is_dense = len(ranges.parse_shifts(self.cells)) > len(self.cells) / 2
        return inferred_nucleus == "C" and (is_dense or self.title.endswith((")", "]")))

    @cached_property
    def sampled_cells(self) -> list[str]:
        """An evenly spaced sample of the non-blank cells."""
        blanks = set(filter(is_placeholder, set(self.cells)))
        return _sample_evenly([cell for cell in self.cells if cell not in blanks])

    @cached_property
    def sampled_shifts(self) -> list[float]:
        """An evenly spaced sample of the distinct shifts, so that placeholders do not crowd them out."""
        return ranges.parse_shifts(_sample_evenly(list(dict.fromkeys(self.cells))))

    @cached_property
    def median_magnitude(self) -> float:
        """The median of the absolute values; 0 if there are none."""
        return ranges.compute_median(list(map(abs, self.sampled_shifts)))

    def compute_fraction(self, predicate: Callable[[str], object]) -> float:
        """Return the fraction of the non-blank cells that satisfy `predicate`."""
        return sum(map(bool, map(predicate, self.sampled_cells))) / max(len(self.sampled_cells), 1)

    def matches_header(self) -> bool:
        if self.role in ("nucleus", "side_chain"):
            return bool(self.sampled_shifts) and ranges.is_plausible_shift(self.atom, self.median_magnitude)
        if self.role == "value":
            return self.compute_fraction(DECIMAL.search) > 0.5
        return self.role == "atom" and self.compute_fraction(is_atom) > 0.5 > self.compute_fraction(parse_number)

    def has_shifts(self) -> bool:
        """Return whether an atom's column holds observed shifts, and not errors or secondary shifts."""
        if self.qualifier or self.role == "side_chain":
            return self.matches_header() and self.compute_fraction(DECIMAL.search) > 0.5
        atom = parse_backbone_atom(self.atom)
        if not atom or not self.sampled_shifts:
            return bool(atom)
        return self.median_magnitude > min(ranges.VALUE_RANGES[atom.nucleus].low / 2, ranges.MAX_SECONDARY_PPM)


def filter_by_role(columns: Sequence[Column], *roles: Role) -> list[Column]:
    """Return the columns that have one of the roles, in the order of the roles."""
    return [column for role in roles for column in columns if column.role == role]
