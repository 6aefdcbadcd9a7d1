"""Coupling tables for PALES and DC."""

from textwrap import wrap

from shiftfold.adapters.readers.nomenclature.names import get_residue_letter
from shiftfold.adapters.readers.restraints.offsets import parse_residue_number
from shiftfold.adapters.writers.identifiers import PROGRAM, join_lines, sanitise_label
from shiftfold.adapters.writers.restraints.common import (
    DEFAULT_RDC_ERROR,
    OmissionLog,
    RenderedRestraints,
    create_file_names,
    is_single_atom,
)
from shiftfold.adapters.writers.restraints.row_formats import format_number
from shiftfold.core.data.restraints import AtomReference, RdcRestraint, RestraintSet

_BLOCK_LENGTH, _LINE_LENGTH = 10, 50  # residues in DATA SEQUENCE


def _format_header(restraints: RestraintSet, medium: str, has_segments: bool) -> list[str]:
    chain = restraints.chains[0]
    sequence = "".join(get_residue_letter(name) or "X" for name in chain.residue_names)
    columns = {"RESID": "%5d", "RESNAME": "%6s", "ATOMNAME": "%6s"}
    columns = {"SEGNAME": "%4s"} | columns if has_segments else columns
    first_number = parse_residue_number(chain.residue_ids[0])
    return [
        f"REMARK Couplings in medium {sanitise_label(medium)}, written by {PROGRAM}",
        "",
        *([] if first_number in (None, 1) else [f"DATA FIRST_RESID {first_number}"]),
        *(f"DATA SEQUENCE {' '.join(wrap(part, _BLOCK_LENGTH))}" for part in wrap(sequence, _LINE_LENGTH)),
        "",
        f"VARS {' '.join(f'{column}_{end}' for end in 'IJ' for column in columns)} D DD W",
        f"FORMAT {' '.join([*columns.values()] * 2)} %9.3f %9.3f %.2f",
        "",
    ]


def _format_atom(atom: AtomReference, has_segments: bool) -> str:
    segment = f"{sanitise_label(atom.chain):>4} " if has_segments else ""
    name = "HN" if atom.atom_name == "H" else atom.atom_name
    return f"{segment}{atom.residue_id:>5} {sanitise_label(atom.residue_name):>6} {name:>6}"


def _format_row(rdc: RdcRestraint, has_segments: bool) -> str:
    values = (f"{format_number(value):>9}" for value in (rdc.value, rdc.error or DEFAULT_RDC_ERROR, rdc.weight))
    return " ".join([*(_format_atom(atom, has_segments) for atom in rdc.atoms), *values])


def render_pales(restraints: RestraintSet) -> RenderedRestraints:
    """Return a table for each medium."""
    log, files, has_segments = OmissionLog(), {}, len(restraints.chains) > 1
    log.record_omission("category", *restraints.distances, *restraints.dihedrals)
    media = restraints.group_rdcs_by_medium()
    for name, (medium, couplings) in zip(create_file_names("rdc", media, ".tab"), media.items(), strict=True):
        rows = []
        for rdc in couplings:
            if not all(map(is_single_atom, rdc.atoms)):
                log.record_omission("atom", rdc)
            elif any(parse_residue_number(atom.residue_id) is None for atom in rdc.atoms):
                log.record_omission("residue_id", rdc)
            else:
                rows.append(_format_row(rdc, has_segments))
        if rows:
            files[name] = join_lines([*_format_header(restraints, medium, has_segments), *rows])
    return RenderedRestraints(files, log.create_notes())
