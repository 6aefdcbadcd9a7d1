"""Restraints derived from a prediction: dihedral ranges, and helix hydrogen bonds."""

from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from typing import Literal, NamedTuple

import numpy as np

from shiftfold.core.analysis.angle_ranges import AngleRanges, compute_backbone_ranges
from shiftfold.core.constants import rotamers
from shiftfold.core.data.options import Options
from shiftfold.core.data.prediction import HELIX, Prediction
from shiftfold.core.data.selection import parse_residue_ranges, parse_torsion_classes
from shiftfold.core.data.table import Bools, Note, ShiftTable, find_runs
from shiftfold.core.data.torsions import Torsions

Angle = Literal["PHI", "PSI", "CHI1", "OMEGA"]
BACKBONE_ANGLES: tuple[Angle, ...] = ("PHI", "PSI")

# The rotamers +60, 180 and -60, in degrees: their centres in crystal structures, and their typical standard deviation.
CHI1_WELLS = rotamers.CHI1_WELLS.centers_degrees
CHI1_SD_DEGREES = 13.0
CHI1_HALF_WIDTH = 30.0
OMEGA_HALF_WIDTH = 20.0
MIN_P_ALPHA = 0.9

# Each atom is a residue offset and an atom name. Omega is the bond before the residue.
_DIHEDRAL_ATOMS = {
    "PHI": ((-1, "C"), (0, "N"), (0, "CA"), (0, "C")),
    "PSI": ((0, "N"), (0, "CA"), (0, "C"), (1, "N")),
    "CHI1": ((0, "N"), (0, "CA"), (0, "CB"), (0, "CG")),
    "OMEGA": ((-1, "CA"), (-1, "C"), (0, "N"), (0, "CA")),
}


@cache
def _get_dihedral_atoms(angle: Angle, letter: str) -> tuple[tuple[int, str], ...]:
    from shiftfold.core.data.structure import GAMMA_ATOMS  # deferred: most predictions need no residue topology

    names = {"CG": GAMMA_ATOMS.get(letter, "CG")}
    return tuple((offset, names.get(name, name)) for offset, name in _DIHEDRAL_ATOMS[angle])


class Dihedral(NamedTuple):
    """A range for one angle, in degrees. The bounds are not wrapped, so `lower` is always below `upper`."""

    angle: Angle
    position: int
    target: float  # the centre of the range, from -180 to 180; not always the angle's best estimate
    half_width: float
    probability: float  # that the angle is in the range; for chi1 and omega, that of the rotamer or of cis
    torsion_class: str  # of the residue
    letter: str  # the residue's one-letter code

    @property
    def lower(self) -> float:
        return self.target - self.half_width

    @property
    def upper(self) -> float:
        return self.target + self.half_width

    @property
    def atoms(self) -> list[tuple[int, str]]:
        """The four atoms, each as its residue's position and its name."""
        return [(self.position + offset, name) for offset, name in _get_dihedral_atoms(self.angle, self.letter)]

    @property
    def comment_text(self) -> str:
        """The comment for the restraint's line in an output file."""
        return f"{self.torsion_class} p={self.probability:.2f}"


@lru_cache(maxsize=1)  # called once for each output format
def derive_dihedral_restraints(prediction: Prediction) -> Sequence[Dihedral]:
    """Return the restraints that `prediction.options` selects, in chain order."""
    dihedrals = [
        *_derive_omega_restraints(prediction),
        *_derive_backbone_restraints(prediction),
        *_derive_chi1_restraints(prediction),
    ]
    return sorted(dihedrals, key=lambda dihedral: dihedral.position)


def find_restrained_residues(prediction: Prediction) -> Bools:
    """Return the mask of residues with a restraint on phi or psi."""
    return np.asarray(find_restrained_angles(prediction).any(axis=1))


def find_restrained_angles(prediction: Prediction) -> Bools:
    """Return the (residue, 2) mask of restrained phi and psi angles."""
    table, options = prediction.corrected, prediction.options
    if prediction.torsions is None:
        return np.zeros((len(table), 2), dtype=bool)
    is_reliable = compute_restraint_ranges(prediction.torsions, options).is_reliable
    is_selected = _mask_torsion_classes(prediction)[:, None] & is_reliable
    is_selected[_mask_selection(table, options.restrain_also)] = True

    is_named = np.pad(_mask_named_residues(table), 1)
    has_atoms = np.stack([is_named[:-2], is_named[2:]], axis=1) & _mask_standard_residues(table)[:, None]
    return np.asarray(is_selected & has_atoms & _mask_allowed_residues(table, options)[:, None])


def compute_restraint_ranges(torsions: Torsions, options: Options) -> AngleRanges:
    return compute_backbone_ranges(torsions, options.restraint_share, options.min_half_width, options.max_half_width)


def find_restrained_rotamers(prediction: Prediction) -> Bools:
    """Return the mask of residues whose chi1 is restrained."""
    table, options = prediction.corrected, prediction.options
    if prediction.p_chi1 is None or not options.chi1_restraints:
        return np.zeros(len(table), dtype=bool)
    is_confident = prediction.p_chi1.max(axis=1) >= options.restraint_share
    is_selected = _mask_torsion_classes(prediction) | _mask_selection(table, options.restrain_also)
    return np.asarray(
        is_confident & is_selected & _mask_standard_residues(table) & _mask_allowed_residues(table, options)
    )


def derive_hydrogen_bonds(prediction: Prediction) -> list[tuple[int, int]]:
    """Return the indices of O(i) and H(i + 4) where all five residues are restrained and pass MIN_P_ALPHA."""
    sequence = prediction.table.sequence
    p_alpha = prediction.probabilities[:, HELIX] if prediction.p_dssp8 is None else prediction.p_dssp8[:, 0]
    helices = find_runs(find_restrained_residues(prediction) & (p_alpha >= MIN_P_ALPHA))
    return [(i, i + 4) for start, stop in helices for i in range(start, stop - 4) if sequence[i + 4] != "P"]


def check_selections(table: ShiftTable, options: Options) -> Iterator[Note]:
    """Yield a note for each residue selection in `options` that matches nothing in `table`, as with other numbering."""
    for selection in (options.restrain_only, options.restrain_also, options.leave_free):
        for residue_range in parse_residue_ranges(selection):
            if residue_range.applies_to(table.chain) and not residue_range.find_positions(
                table.chain, table.residue_ids
            ):
                extent = f"chain {table.chain} runs from {table.residue_ids[0]} to {table.residue_ids[-1]}"
                yield Note(
                    "no_such_residues", f"{residue_range.text}, selected for restraints, matches no residue: {extent}"
                )
    exclusive_ranges = parse_residue_ranges(options.restrain_only)
    if exclusive_ranges and not any(residue_range.applies_to(table.chain) for residue_range in exclusive_ranges):
        yield Note(
            "no_such_residues", f"chain {table.chain} is not among the residues to restrain, so it has no restraint"
        )


def _derive_backbone_restraints(prediction: Prediction) -> Iterator[Dihedral]:
    if prediction.torsions is None:
        return
    ranges = compute_restraint_ranges(prediction.torsions, prediction.options)
    centres, half_widths, coverages = ranges.centres.tolist(), ranges.half_widths.tolist(), ranges.coverage.tolist()
    for i, column in np.argwhere(find_restrained_angles(prediction)).tolist():
        angle = BACKBONE_ANGLES[column]
        yield _build_dihedral(prediction, angle, i, centres[i][column], half_widths[i][column], coverages[i][column])


def _derive_chi1_restraints(prediction: Prediction) -> Iterator[Dihedral]:
    if prediction.p_chi1 is None:
        return
    half_width = max(CHI1_HALF_WIDTH, prediction.options.min_half_width)
    for i in np.flatnonzero(find_restrained_rotamers(prediction)).tolist():
        rotamer = prediction.p_chi1[i].argmax()
        yield _build_dihedral(prediction, "CHI1", i, CHI1_WELLS[rotamer], half_width, prediction.p_chi1[i, rotamer])


def _derive_omega_restraints(prediction: Prediction) -> Iterator[Dihedral]:
    """Yield restraints for cis bonds that are declared or predicted from shifts. Programs assume trans otherwise."""
    table = prediction.corrected
    is_named = _mask_named_residues(table)
    has_atoms = is_named & np.pad(is_named[:-1], (1, 0))
    for i in np.flatnonzero(prediction.cis & has_atoms & _mask_allowed_residues(table, prediction.options)).tolist():
        if i in prediction.table.cis or prediction.from_shifts[i]:
            yield _build_dihedral(prediction, "OMEGA", i, 0.0, OMEGA_HALF_WIDTH, prediction.cis_probabilities[i])


def _build_dihedral(
    prediction: Prediction, angle: Angle, position: int, target: float, half_width: float, probability: float
) -> Dihedral:
    torsion_class = prediction.torsions.classes[position] if prediction.torsions else "None"
    letter = prediction.table.sequence[position]
    return Dihedral(angle, position, target, float(half_width), round(float(probability), 3), torsion_class, letter)


def _mask_torsion_classes(prediction: Prediction) -> Bools:
    """Return the mask of residues in `restraint_classes`, between the first and the last assigned residue."""
    is_selected = np.zeros(len(prediction.table), dtype=bool)
    assigned_indices = np.flatnonzero(prediction.corrected.is_assigned)
    if prediction.torsions and len(assigned_indices):
        is_selected[assigned_indices[0] : assigned_indices[-1] + 1] = True
        is_selected &= np.isin(prediction.torsions.classes, parse_torsion_classes(prediction.options.restraint_classes))
    return is_selected


def _mask_allowed_residues(table: ShiftTable, options: Options) -> Bools:
    is_allowed = ~_mask_selection(table, options.leave_free)
    if parse_residue_ranges(options.restrain_only):
        is_allowed &= _mask_selection(table, options.restrain_only) | _mask_selection(table, options.restrain_also)
    return is_allowed


def _mask_selection(table: ShiftTable, selection: str | None) -> Bools:
    is_selected = np.zeros(len(table), dtype=bool)
    for residue_range in parse_residue_ranges(selection):
        is_selected[residue_range.find_positions(table.chain, table.residue_ids)] = True
    return is_selected


def _mask_standard_residues(table: ShiftTable) -> Bools:
    return np.asarray(np.array(list(table.sequence)) != "X")


def _mask_named_residues(table: ShiftTable) -> Bools:
    """Return the mask of residues with a component name, which a restraint needs to identify their atoms."""
    is_named = _mask_standard_residues(table)
    is_named[list(table.modified)] = True
    return is_named
