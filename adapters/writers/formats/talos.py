"""TALOS tables: the shift table, and the results in the layouts of TALOS+ and TALOS-N.

Their readers parse by column position and need every residue, consecutively numbered, with data from the third line
after VARS.
"""

import re
from collections.abc import Iterable, Iterator

import numpy as np

from shiftfold.adapters.writers.atom_shifts import get_atom_names, list_atom_shifts
from shiftfold.adapters.writers.identifiers import PROGRAM, RenumberedTable, join_lines, sanitise_label
from shiftfold.adapters.writers.shift_comments import build_comments
from shiftfold.core.analysis.restraints import (
    CHI1_SD_DEGREES,
    CHI1_WELLS,
    compute_restraint_ranges,
    find_restrained_angles,
    find_restrained_residues,
    find_restrained_rotamers,
)
from shiftfold.core.analysis.rigid_core import IMPUTED_FLEXIBLE_S2, IMPUTED_RIGID_S2, impute_s2
from shiftfold.core.constants.nuclei import CA, CB, HA, C, H, N
from shiftfold.core.data.prediction import Prediction
from shiftfold.core.data.table import ShiftTable, compute_window_sum
from shiftfold.core.data.torsions import wrap_degrees

MISSING_VALUE = 9999.0  # TALOS's mark for an angle or S2 that it has no value for
# The first line of every table but the shift table, which users keep as an input.
RESULT_SIGNATURE = re.compile(rb"REMARK (?!Backbone shifts).*, written by shiftfold")
_MATCH_COUNT = 10  # TALOS's COUNT of database matches, and so the rows that each residue has in predAll.tab
_MATCH_NUCLEI = {"HN": H, "N": N, "HA": HA, "C": C, "CA": CA, "CB": CB}  # in the order of predAll.tab
_MAX_S2 = 0.999  # the CS-Rosetta toolbox takes exactly 1 for flexible
_ROTAMER_NAMES = ("g+", "t", "g-")  # of +60, 180 and -60
_LETTERS_PER_LINE, _LETTERS_PER_BLOCK = 50, 10


def render_shifts(table: ShiftTable) -> str:
    table = RenumberedTable.from_table(table).table
    letters = _format_sequence(table)
    atoms, texts = list_atom_shifts(table)
    rows = [
        f"{table.residue_ids[position]:>4} {letters[position]} {'HN' if atom == 'H' else atom:>4} {ppm:>8}"
        for position, atom, ppm in zip(atoms.positions, atoms.names, texts, strict=True)
    ]
    remarks = [f"REMARK Backbone shifts in ppm, written by {PROGRAM}", *build_comments([table], "REMARK")]
    return _render_table(remarks, table, {"SEQUENCE": letters}, "ATOMNAME SHIFT", "%4s %8.3f", rows)


def render_states(prediction: Prediction, excerpt: RenumberedTable | None = None) -> str:
    """Return predSS.tab. Rosetta detects the format from its first five words."""
    numbering_remarks = [] if excerpt else _describe_renumbering(prediction.table)
    excerpt = excerpt or RenumberedTable.from_table(prediction.table)
    classes = [
        _get_state_class(state, from_shifts)
        for state, from_shifts in zip(prediction.ss, prediction.from_shifts, strict=True)
    ]
    ranked = np.sort(prediction.probabilities, axis=1)
    confidence = (ranked[:, 2] - ranked[:, 1]).tolist()
    probabilities = prediction.probabilities.tolist()
    window_counts, residue_counts = _count_shifts(prediction)
    rows = [
        f"{residue} {window_counts[i]:2d} {residue_counts[i]:2d} "
        f"{_format_values(probabilities[i])} {confidence[i]:4.2f} {classes[i]}"
        for i, residue in excerpt.iter_row_prefixes()
    ]
    remarks = [
        f"REMARK Neural network secondary structure prediction layout, written by {PROGRAM} ({prediction.method})",
        "REMARK H helix, E strand, L loop; h, e and c where the call rests on the sequence alone.",
        *numbering_remarks,
    ]
    strings = {
        "SEQUENCE": excerpt.table.sequence,
        "PREDICTED_SS": "".join(classes[i] for i in excerpt.source_positions),
        "CONFIDENCE": "".join(str(min(int(confidence[i] * 10), 9)) for i in excerpt.source_positions),
    }
    names = "CS_CNT CS_CNT_R2 Q_H Q_E Q_L CONFIDENCE SS_CLASS"
    return _render_table(remarks, excerpt.table, strings, names, "%2d %2d %8.3f %8.3f %8.3f %4.2f %s", rows)


def render_torsions(prediction: Prediction, excerpt: RenumberedTable | None = None, talos_plus: bool = False) -> str:
    """Return pred.tab. Readers restrain every Strong and Generous row, so only restrained residues have these.

    TALOS+ has the one class Good for both.
    """
    numbering_remarks = [] if excerpt else _describe_renumbering(prediction.table)
    excerpt = excerpt or RenumberedTable.from_table(prediction.table)
    classes = _get_torsion_classes(prediction, excerpt)
    if talos_plus:
        classes = ["Good" if name in ("Strong", "Generous") else name for name in classes]
    s2 = impute_s2(prediction).clip(max=_MAX_S2)
    # the toolbox crashes unless some residue is flexible
    s2[[excerpt.source_positions[0], excerpt.source_positions[-1]]] = IMPUTED_FLEXIBLE_S2
    window_counts, _ = _count_shifts(prediction)

    torsions = prediction.torsions
    predicted = (
        np.stack([torsions.phi, torsions.psi, torsions.dphi, torsions.dpsi], axis=1).tolist() if torsions else []
    )

    rows = []
    for i, residue in excerpt.iter_row_prefixes():
        angles, count = [MISSING_VALUE, MISSING_VALUE, 0.0, 0.0], 0
        if classes[i] != "None":
            angles, count = predicted[i], _MATCH_COUNT
        rows.append(
            f"{residue} {_format_values(angles)}    0.000 {s2[i]:5.3f} {count:2d} {window_counts[i]:2d} {classes[i]}"
        )
    program, restrained_classes = ("TALOS+", "class Good") if talos_plus else ("TALOS-N", "classes Strong and Generous")
    remarks = [
        f"REMARK Backbone torsion prediction in the layout of {program}, written by {PROGRAM} ({prediction.method})",
        f"REMARK DPHI and DPSI hold 68% of true angles. Restrain only the {restrained_classes}.",
        "REMARK DIST and COUNT are fillers: no database is searched.",
        f"REMARK Without shifts, S2 is a stand-in for pred2rigid: {IMPUTED_RIGID_S2:.3f}, or {IMPUTED_FLEXIBLE_S2:.3f} "
        "in a flexible tail.",
        *numbering_remarks,
    ]
    names = "PHI PSI DPHI DPSI DIST S2 COUNT CS_COUNT CLASS"
    formats = "%8.3f %8.3f %8.3f %8.3f %8.3f %5.3f %2d %2d %s"
    return _render_table(remarks, excerpt.table, {"SEQUENCE": excerpt.table.sequence}, names, formats, rows)


def render_matches(prediction: Prediction) -> str:
    """Return predAll.tab. Converters span a restraint over a residue's rows, so the rows cover its ranges.

    The unrestrained angle of a restrained residue spans `options.restraint_share` of its distribution.
    """
    excerpt = RenumberedTable.from_table(prediction.table)
    rows: list[str] = []
    if predicted := prediction.torsions:
        ranges = compute_restraint_ranges(predicted, prediction.options)
        has_range = find_restrained_angles(prediction)
        centres = np.where(has_range, ranges.centres, np.stack([predicted.phi, predicted.psi], axis=1))
        half_widths = np.where(has_range, ranges.half_widths, predicted.half_widths(prediction.options.restraint_share))
        steps = np.linspace(-1, 1, _MATCH_COUNT)[:, None]
        secondary_ppm = np.nan_to_num(prediction.secondary_shifts[:, list(_MATCH_NUCLEI.values())], nan=MISSING_VALUE)
        residue_columns = [
            f"{residue} {_format_values(secondary_ppm[i])}" for i, residue in excerpt.iter_row_prefixes()
        ]
        shift_counts, _ = _count_shifts(prediction)
        for i, torsion_class in enumerate(_get_torsion_classes(prediction, excerpt)):
            if torsion_class == "None":
                continue
            residue = f"{excerpt.table.residue_ids[i]:>4} {excerpt.table.sequence[i - 1 : i + 2]}"
            triplet = " ".join(residue_columns[i - 1 : i + 2])
            for pair in wrap_degrees(centres[i] + steps * half_widths[i]):
                match = f"{_format_values(pair)}    0.000 1.000 {triplet} {shift_counts[i]:2d} shiftfold"
                rows.append(f"{len(rows) + 1:4d} {residue} {match}")
    remarks = [
        f"REMARK Backbone angles in the layout of TALOS's database matches, written by {PROGRAM} ({prediction.method})",
        "REMARK No database is searched: the rows are evenly spaced over each angle's range. DIST and W are fillers.",
        "REMARK R1 to R3 are the query's own residues, with their secondary shifts.",
        *_describe_renumbering(prediction.table),
    ]
    header = _format_header(remarks, excerpt.table, {"SEQUENCE": excerpt.table.sequence})
    names = " ".join(f"{name}_R{number}" for number in (1, 2, 3) for name in ("RESID", "RESNAME", *_MATCH_NUCLEI))
    formats = " ".join(["%4d %s", *["%8.3f"] * len(_MATCH_NUCLEI)] * 3)
    columns = [
        f"VARS INDEX RESID RESNAMES PHI PSI DIST W {names} CS_COUNT SOURCE",
        f"FORMAT %4d %4d %3s %8.3f %8.3f %8.3f %5.3f {formats} %2d %s",
        "",
    ]
    return join_lines([*header, *columns, *rows])


def render_rotamers(prediction: Prediction) -> str:
    """Return predChi1.tab. Only restrained residues have a class. Without a rotamer each gets 1/3, as in TALOS-N."""
    excerpt = RenumberedTable.from_table(prediction.table)
    p_chi1 = np.full((len(prediction.table), 3), 1 / 3)
    if prediction.p_chi1 is not None:
        p_chi1 = np.nan_to_num(prediction.p_chi1, nan=1 / 3)
    is_restrained, best_rotamers = find_restrained_rotamers(prediction).tolist(), p_chi1.argmax(axis=1).tolist()
    probabilities = p_chi1.tolist()
    window_counts, _ = _count_shifts(prediction)

    rows = []
    for i, residue in excerpt.iter_row_prefixes():
        name, angle, deviation = "na", MISSING_VALUE, MISSING_VALUE
        if is_restrained[i]:
            rotamer = best_rotamers[i]
            name, angle, deviation = _ROTAMER_NAMES[rotamer], CHI1_WELLS[rotamer], CHI1_SD_DEGREES
        plus, trans, minus = probabilities[i]
        probability_text = f"{minus:5.3f} {plus:5.3f} {trans:5.3f}"
        rows.append(f"{residue} {window_counts[i]:2d} {probability_text}  {name:2} {angle:6.1f} {deviation:6.1f}")
    remarks = [
        f"REMARK Chi1 rotamers in the layout of TALOS-N, written by {PROGRAM} ({prediction.method})",
        "REMARK Q_Gm, Q_Gp and Q_T are the probabilities of g- (-60), g+ (+60) and t (180). Class na is not sure.",
        *_describe_renumbering(prediction.table),
    ]
    names = "CS_COUNT Q_Gm Q_Gp Q_T CLASS CHI1 DCHI1"
    formats = "%2d %5.3f %5.3f %5.3f %s %6.1f %6.1f"
    return _render_table(remarks, excerpt.table, {"SEQUENCE": excerpt.table.sequence}, names, formats, rows)


def render_order_parameters(prediction: Prediction) -> str:
    """Return predS2.tab. A residue without a value keeps its row, since Sparky requires consecutive numbers."""
    excerpt = RenumberedTable.from_table(prediction.table)
    s2 = np.nan_to_num(prediction.s2, nan=MISSING_VALUE).tolist()
    window_counts, residue_counts = _count_shifts(prediction)
    rows = [
        f"{residue} {window_counts[i]:2d} {residue_counts[i]:2d} {s2[i]:8.3f}"
        for i, residue in excerpt.iter_row_prefixes()
    ]
    remarks = [
        f"REMARK Order parameters by the Random Coil Index, written by {PROGRAM}",
        f"REMARK {MISSING_VALUE:.3f} is no value, as in TALOS-N.",
        *_describe_renumbering(prediction.table),
    ]
    strings = {"SEQUENCE": excerpt.table.sequence}
    return _render_table(remarks, excerpt.table, strings, "CS_CNT CS_CNT_R2 S2", "%2d %2d %8.3f", rows)


def render_adjusted_shifts(prediction: Prediction) -> str:
    """Return predAdjCS.tab: each shift that was used, as read and as a secondary shift."""
    table, secondary = RenumberedTable.from_table(prediction.table).table, prediction.secondary_shifts
    rows = [
        f"{table.residue_ids[i]:>4} {table.sequence[i]} {atom:>4} {secondary[i, nucleus]:8.3f} "
        f"{table.ppm[i, nucleus]:9.3f} {table.ppm[i, nucleus] - secondary[i, nucleus]:9.3f}"
        for i, nucleus in np.argwhere(np.isfinite(secondary + table.ppm)).tolist()
        for atom in get_atom_names(table.sequence[i], nucleus)
    ]
    remarks = [
        f"REMARK Secondary shifts in the layout of TALOS+, written by {PROGRAM}",
        "REMARK SHIFT is CS_OBS less CS_ADJ, which is the random-coil shift plus any corrections.",
        *_describe_renumbering(prediction.table),
    ]
    names = "ATOMNAME SHIFT CS_OBS CS_ADJ"
    return _render_table(remarks, table, {"SEQUENCE": table.sequence}, names, "%4s %8.3f %9.3f %9.3f", rows)


def _describe_renumbering(table: ShiftTable) -> list[str]:
    """Return a remark for each run of residues whose consecutive number differs from the input's by a new amount."""
    remarks = []
    expected_id = None
    for residue_id, number in zip(table.residue_ids, RenumberedTable.from_table(table).table.residue_ids, strict=True):
        if residue_id not in (number, expected_id):
            remarks.append(
                f"REMARK Numbered consecutively: the input's residue {sanitise_label(residue_id)} is {number} here."
            )
        expected_id = str(int(residue_id) + 1) if re.fullmatch(r"-?\d+", residue_id) else None
    return remarks


def _get_state_class(state: str, from_shifts: bool) -> str:
    if not from_shifts:
        return state.lower()
    return "L" if state == "C" else state


def _get_torsion_classes(prediction: Prediction, excerpt: RenumberedTable) -> list[str]:
    """Return each residue's class, changed where it would mislead a reader about whether the residue is restrained."""
    if prediction.torsions is None:
        return ["None"] * len(prediction.table)
    classes = []
    for name, is_restrained in zip(prediction.torsions.classes, find_restrained_residues(prediction), strict=True):
        if is_restrained:
            classes.append("Strong" if name == "Strong" else "Generous")
        else:
            classes.append(name if name in ("Dyn", "None") else "Warn")
    classes[excerpt.source_positions[0]] = classes[excerpt.source_positions[-1]] = "None"
    return classes


def _format_sequence(table: ShiftTable) -> str:
    """Return the sequence with c for oxidised cysteine and h for protonated histidine."""
    marked = table.oxidised | table.protonated
    return "".join(letter.lower() if position in marked else letter for position, letter in enumerate(table.sequence))


def _count_shifts(prediction: Prediction) -> tuple[list[int], list[int]]:
    """Return the counts of shifts used from residues i - 1 to i + 1, and from i alone."""
    residue_counts = np.isfinite(prediction.corrected.ppm).sum(axis=1)
    return compute_window_sum(residue_counts, 1).astype(np.intp).tolist(), residue_counts.tolist()


def _format_values(values: Iterable[float]) -> str:
    return " ".join([f"{value:8.3f}" for value in values])


def _render_table(
    remarks: list[str], table: ShiftTable, strings: dict[str, str], names: str, formats: str, rows: Iterable[str]
) -> str:
    columns = [f"VARS RESID RESNAME {names}", f"FORMAT %4d %1s {formats}", ""]
    return join_lines([*_format_header(remarks, table, strings), *columns, *rows])


def _format_header(remarks: list[str], table: ShiftTable, strings: dict[str, str]) -> list[str]:
    return [*remarks, "", f"DATA FIRST_RESID {table.residue_ids[0]}", *_format_data_lines(strings), ""]


def _format_data_lines(strings: dict[str, str]) -> Iterator[str]:
    key_width = max(map(len, strings))
    for start in range(0, len(strings["SEQUENCE"]), _LETTERS_PER_LINE):
        for key, letters in strings.items():
            line = letters[start : start + _LETTERS_PER_LINE]
            words = [line[offset : offset + _LETTERS_PER_BLOCK] for offset in range(0, len(line), _LETTERS_PER_BLOCK)]
            yield f"DATA {key:{key_width}} {' '.join(words)}"
