"""Atom names that are resolved by their values: `NH`, `1H`, or `C?` where the encoding lost a Greek letter."""

from collections import defaultdict

from shiftfold.adapters.readers.nomenclature.atoms import normalise_atom_name, parse_backbone_atom
from shiftfold.adapters.readers.nomenclature.names import get_residue_letter, parse_number
from shiftfold.adapters.readers.nomenclature.ranges import is_plausible_shift
from shiftfold.adapters.readers.rows import Row
from shiftfold.core.constants.nuclei import NUCLEI

# The candidates for each name that a list uses throughout. In isolation, H1 is N-terminal and C? is tentative.
_CANDIDATE_NUCLEI = {
    "NH": ("H", "N"),
    "N-H": ("H", "N"),
    "H1": ("H",),
    "1H": ("H",),
    "13C": ("C",),
    "C13": ("C",),
    "H?": ("HA",),
    "C?": ("C", "CA", "CB"),
}
_INTRARESIDUE_NAMES = {(name, 0) for name in _CANDIDATE_NUCLEI}
_MIN_RESIDUE_FRACTION = 1 / 3  # of the residues
_CA_ABOVE_PPM = 48  # and CB below, in all but glycine, serine and threonine


def _resolve_atom_name(row: Row, candidate_atoms: list[str], same_name_rows: list[Row]) -> str:
    """Return the atom of `row`, or its name if that stays ambiguous. `same_name_rows` are of one residue."""
    ppm = parse_number(row.value) or 0.0
    plausible_atoms = [atom for atom in candidate_atoms if is_plausible_shift(atom, ppm)]
    letter = get_residue_letter(row.name)
    if plausible_atoms == ["HA"] and letter == "G" and len(same_name_rows) == 2:
        return ("HA2", "HA3")[same_name_rows.index(row)]
    if plausible_atoms != ["CA", "CB"]:
        return plausible_atoms[0] if len(plausible_atoms) == 1 else row.atom
    if letter not in ("S", "T", "X", ""):
        return "CA" if letter == "G" or ppm > _CA_ABOVE_PPM else "CB"
    aliphatic = [other for other in same_name_rows if is_plausible_shift("CB", parse_number(other.value) or 0.0)]
    return plausible_atoms[aliphatic.index(row)] if len(aliphatic) == 2 else row.atom


def resolve_ambiguous_names(rows: list[Row]) -> list[Row]:
    """Replace each ambiguous name by the nucleus that matches its value and has no explicit name."""
    raw_names = {row.atom for row in rows}
    ambiguous_names = [raw_name for raw_name in raw_names if normalise_atom_name(raw_name) in _INTRARESIDUE_NAMES]
    if not ambiguous_names:
        return rows
    explicit_nuclei = {NUCLEI[atom.nucleus] for atom in map(parse_backbone_atom, raw_names) if atom}
    residue_count = len({row.label for row in rows})
    replacements: dict[Row, Row] = {}
    for raw_name in ambiguous_names:
        name, _ = normalise_atom_name(raw_name)
        candidate_atoms = [atom for atom in _CANDIDATE_NUCLEI[name] if atom not in explicit_nuclei]
        by_residue: defaultdict[str, list[Row]] = defaultdict(list)
        for row in rows:
            if row.atom == raw_name:
                by_residue[row.label].append(row)
        if len(by_residue) > _MIN_RESIDUE_FRACTION * residue_count:
            for same_name_rows in by_residue.values():
                replacements |= {
                    row: row._replace(atom=_resolve_atom_name(row, candidate_atoms, same_name_rows))
                    for row in same_name_rows
                }
    return [replacements.get(row, row) for row in rows]
