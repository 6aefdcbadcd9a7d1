"""Data files in Rosetta's formats. Residues count from 1, and most readers misread an empty line."""

from collections.abc import Iterable
from math import radians

import numpy as np

from shiftfold.adapters.writers.identifiers import (
    PROGRAM,
    RenumberedTable,
    get_residue_name,
    join_lines,
    sanitise_label,
)
from shiftfold.core.analysis.restraints import derive_dihedral_restraints, derive_hydrogen_bonds
from shiftfold.core.data.prediction import Prediction
from shiftfold.core.data.table import AMINO_ACIDS, Floats

# Robinson and Robinson, PNAS 88, 8880 (1991), in the order of AMINO_ACIDS: the background of PSI-BLAST's log-odds.
_BACKGROUND = np.array(
    [78, 51, 45, 54, 19, 43, 63, 74, 22, 51, 90, 57, 22, 39, 52, 71, 58, 13, 32, 64], dtype=np.float64
)
_NATS_PER_SCORE = 0.3176  # lambda of ungapped BLOSUM62


def _get_rosetta_number(position: int, query: RenumberedTable) -> int:
    """Return Rosetta's number for a position in the whole chain."""
    return position - query.start + 1


def render_fasta(query: RenumberedTable) -> str:
    return join_lines([">query", query.table.sequence])


def render_numbering(prediction: Prediction, query: RenumberedTable) -> str:
    table = prediction.table
    rows = [
        f"{number}\t{sanitise_label(table.residue_ids[i])}\t{get_residue_name(table, i)}"
        for number, i in enumerate(query.source_positions, 1)
    ]
    return join_lines(["rosetta\tresidue\tname", *rows])


def render_torsion_bins(prediction: Prediction, query: RenumberedTable) -> str:
    """Five equal values are neutral; the chain's ends, which lack an angle, get those."""
    probabilities = np.full((len(prediction.table), 5), 0.2)
    if prediction.p_abego is not None:
        inner = slice(query.source_positions.start + 1, query.source_positions.stop - 1)
        probabilities[inner] = prediction.p_abego[inner]
    rows = [
        f"{residue} {' '.join(f'{probability:.4f}' for probability in probabilities[i])}"
        for i, residue in query.iter_row_prefixes()
    ]
    return join_lines([f"# resi aa A B E G O; written by {PROGRAM}", *rows])


def render_constraints(prediction: Prediction, query: RenumberedTable) -> str:
    """Dihedrals, hydrogen bonds and disulfides in one file, since Rosetta picks one of several at random.

    Angles are in radians. A dihedral costs 1 at either edge of its range; Rosetta's flat-bottomed function is skewed.
    Chi1 is left out: centroid residues have no gamma atom, and an unknown atom ends the run.
    """
    inner = query.source_positions[1:-1]
    rows = [f"# Backbone restraints from chemical shifts, written by {PROGRAM}"]
    for restraint in derive_dihedral_restraints(prediction):
        if restraint.angle != "CHI1" and all(position in query.source_positions for position, _ in restraint.atoms):
            atoms = " ".join(f"{name} {_get_rosetta_number(i, query)}" for i, name in restraint.atoms)
            centre, width = radians(restraint.target), radians(restraint.half_width)
            rows.append(
                f"# {restraint.angle} {_get_rosetta_number(restraint.position, query)} {restraint.comment_text}"
            )
            rows.append(f"Dihedral {atoms} CIRCULARHARMONIC {centre:.4f} {width:.4f}")
    for acceptor, donor in derive_hydrogen_bonds(prediction):
        if acceptor in inner and donor in inner:
            for atom, bounds in (("H", "1.7 2.3"), ("N", "2.7 3.3")):
                pair = f"O {_get_rosetta_number(acceptor, query)} {atom} {_get_rosetta_number(donor, query)}"
                rows.append(f"AtomPair {pair} BOUNDED {bounds} 0.3 0.5 hbond")
    return join_lines(rows + format_disulfide_rows(query))


def render_rigid_core(core: Iterable[tuple[int, int]], query: RenumberedTable) -> str:
    rows = []
    for start, stop in core:
        first, last = max(start, query.source_positions[0]), min(stop - 1, query.source_positions[-1])
        if first <= last:
            rows.append(f"RIGID {_get_rosetta_number(first, query)} {_get_rosetta_number(last, query)}")
    return join_lines(rows)


def render_disulfides(query: RenumberedTable) -> str:
    return join_lines(f"{first} {second}" for first, second in _list_disulfide_pairs(query))


def render_disulfide_constraints(query: RenumberedTable) -> str:
    return join_lines(
        [f"# Disulfide bonds for the centroid stages, written by {PROGRAM}", *format_disulfide_rows(query)]
    )


def format_disulfide_rows(query: RenumberedTable) -> list[str]:
    """The bounds, in angstroms, are those of the CS-Rosetta toolbox."""
    return [
        f"AtomPair CB {first} CB {second} BOUNDED 1.0 5.0 1.0 disulfide"
        for first, second in _list_disulfide_pairs(query)
    ]


def _list_disulfide_pairs(query: RenumberedTable) -> list[tuple[int, ...]]:
    return sorted({tuple(sorted(map(int, pair))) for pair in query.table.sample.disulfides})


def convert_to_frequencies(log_odds: Floats) -> Floats:
    """Return the frequencies, pseudocounts included, from which a PSI-BLAST matrix was computed."""
    weights = _BACKGROUND * np.exp(_NATS_PER_SCORE * (log_odds - log_odds.max(axis=1, keepdims=True)))
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))


def render_checkpoint(profile: Floats, query: RenumberedTable) -> str:
    """`profile` holds frequencies in the order of AMINO_ACIDS; the file has them alphabetically."""
    probabilities = profile[query.source_positions][:, np.argsort(list(AMINO_ACIDS))]
    rows = [
        f"{letter} {' '.join(f'{probability:.6f}' for probability in row)}"
        for letter, row in zip(query.table.sequence, probabilities, strict=True)
    ]
    return join_lines([str(len(rows)), *rows])
