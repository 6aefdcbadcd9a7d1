"""A kit's experimental restraints: the constraint and RDC files, and the flags and weights that load them."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from shiftfold.adapters.rosetta.data_files import format_disulfide_rows
from shiftfold.adapters.writers.identifiers import PROGRAM, RenumberedTable, join_lines
from shiftfold.adapters.writers.restraints.rosetta import CENTROID_FILE, FULL_ATOM_FILE, render_rosetta
from shiftfold.core.data.restraints import RestraintSet
from shiftfold.core.data.table import Note, ShiftTable

CENTROID_STAGES = ("1", "2", "3a", "3b", "4")

# The weights of distances and RDCs in the CS-Rosetta 3 toolbox. Dihedrals have the weight that `backbone.cst` has.
_CENTROID_WEIGHT, _FULL_ATOM_WEIGHT, _DIHEDRAL_WEIGHT = 5.0, 0.1, 1.0
_RDC_NORM_NUMERATOR = 10.0
_MIN_COUPLING_HZ = 0.01  # keeps the normalisation finite if all couplings are 0
_CENTROID_PATCH_FILE, _FULL_ATOM_PATCH_FILE = "experimental.wts_patch", "experimental_relax.wts_patch"
_COMBINED_FILES = {CENTROID_FILE: "combined.centroid.cst", FULL_ATOM_FILE: "combined.fullatom.cst"}
_AMBIGUOUS_BLOCK = re.compile(r"^AmbiguousConstraint$.*?^END$", re.MULTILINE | re.DOTALL)
_DIHEDRAL_KEY_WORD_COUNT = 9  # the keyword and four atoms


class ExperimentalInputs(NamedTuple):
    files: dict[str, str]  # by name; empty if no restraint applies to the query
    flags: tuple[str, ...]  # that load the experimental restraints
    combined_flags: tuple[str, ...]  # that load those and the restraints from the shifts
    notes: tuple[Note, ...]


def build_experimental_inputs(
    restraints: RestraintSet, table: ShiftTable, query: RenumberedTable, backbone_constraints: str
) -> ExperimentalInputs:
    """Return the files for the residues of `query`, which was taken from `table`, in Rosetta's numbering.

    Rosetta picks one of several constraint files at random, so each file has the disulfides too, and the combined files
    also have the rows of `backbone_constraints`, the text of `backbone.cst`.
    """
    numbers = {(table.chain, table.residue_ids[i]): number for number, i in enumerate(query.source_positions, 1)}
    files, notes = render_rosetta(restraints, numbers)
    notes = (*restraints.notes, *notes)
    if not files:
        return ExperimentalInputs({}, (), (), notes)

    for name, combined_name in _COMBINED_FILES.items():
        rows = _list_constraint_rows(files.get(name, ""))
        if combined_rows := rows + _exclude_restrained_dihedrals(_list_constraint_rows(backbone_constraints), rows):
            files[combined_name] = _render_constraints("Experimental restraints and backbone.cst", combined_rows)
        if rows := rows + format_disulfide_rows(query):
            files[name] = _render_constraints("Experimental restraints", rows)

    rdc_files = {name: text for name, text in files.items() if name.endswith(".rdc")}
    weights = [f"atom_pair_constraint = {_CENTROID_WEIGHT}", f"dihedral_constraint = {_DIHEDRAL_WEIGHT}"]
    common_flags = [f"-abinitio:stage{stage}_patch {_CENTROID_PATCH_FILE}" for stage in CENTROID_STAGES]
    if rdc_files:
        weights.append(f"rdc = {_CENTROID_WEIGHT}")
        files[_FULL_ATOM_PATCH_FILE] = join_lines([f"rdc = {_FULL_ATOM_WEIGHT}"])
        common_flags += [f"-in:file:rdc {' '.join(rdc_files)}", "-rdc:fit_method svd"]
        common_flags.append(f"-rdc:fix_normAzz {' '.join(map(_format_rdc_norm, rdc_files.values()))}")
        common_flags.append(f"-score:patch {_FULL_ATOM_PATCH_FILE}")
    if any("HA" in text.split() for text in rdc_files.values()):
        common_flags.append("-residues:patch_selectors CENTROID_HA")
    files[_CENTROID_PATCH_FILE] = join_lines(weights)

    def list_flags(centroid_name: str, full_atom_name: str) -> tuple[str, ...]:
        flags = []
        if centroid_name in files:
            flags += [f"-constraints:cst_file {centroid_name}", f"-constraints:cst_weight {_CENTROID_WEIGHT}"]
        if full_atom_name in files:
            flags += [f"-constraints:cst_fa_file {full_atom_name}", f"-constraints:cst_fa_weight {_FULL_ATOM_WEIGHT}"]
        return *flags, *common_flags

    return ExperimentalInputs(files, list_flags(*_COMBINED_FILES), list_flags(*_COMBINED_FILES.values()), notes)


def _format_rdc_norm(rdc_text: str) -> str:
    """Return one medium's normalisation as the toolbox sets it: 10 / (Da n), with half the largest coupling as Da."""
    couplings = [abs(float(row.split()[-1])) for row in rdc_text.splitlines()]
    magnitude = max(*couplings, _MIN_COUPLING_HZ) / 2
    return f"{_RDC_NORM_NUMERATOR / (magnitude * len(couplings)):.6f}"


def count_constraints(text: str) -> int:
    """Return the number of constraints in a file. A block of alternatives counts once."""
    return len(_list_constraint_rows(_AMBIGUOUS_BLOCK.sub("AmbiguousConstraint", text)))


def _list_constraint_rows(text: str) -> list[str]:
    return [row for row in text.splitlines() if not row.startswith("#")]


def _exclude_restrained_dihedrals(predicted_rows: Iterable[str], experimental_rows: Iterable[str]) -> list[str]:
    """Return `predicted_rows` without the dihedrals that `experimental_rows` restrain."""

    def get_key(row: str) -> tuple[str, ...]:
        return tuple(row.split()[:_DIHEDRAL_KEY_WORD_COUNT])

    restrained_keys = {get_key(row) for row in experimental_rows if row.startswith("Dihedral")}
    return [row for row in predicted_rows if get_key(row) not in restrained_keys]


def _render_constraints(title: str, rows: Iterable[str]) -> str:
    return join_lines([f"# {title}, written by {PROGRAM}", *rows])
