"""XEASY files for CYANA: a `.peaks` file for each list, the `.prot` file with their atom numbers, and a `.seq` file."""

from collections.abc import Iterable, Iterator, Mapping

import numpy as np

from shiftfold.adapters.readers.restraints.offsets import parse_residue_number
from shiftfold.adapters.writers.identifiers import join_lines, sanitise_label
from shiftfold.adapters.writers.restraints.common import create_file_names, expand_atom, get_pseudo_atom_name
from shiftfold.adapters.writers.restraints.cyana import compute_chain_offsets
from shiftfold.core.analysis.noesy.layout import Layout
from shiftfold.core.analysis.noesy.selection import Selection
from shiftfold.core.data.peaks import PeakList
from shiftfold.core.data.restraints import AtomReference

FILE_STEM = "assigned"
_UNKNOWN_SHIFT_PPM = 999.0


def _spell_atom(atom: AtomReference) -> str:
    """x and y take the lower and the higher number: CYANA treats any such pair as not stereo-assigned by default."""
    name = atom.atom_name
    if index := max(name.find("x"), name.find("y"), 0):
        digits = sorted({member[index] for member in expand_atom(atom)})
        name = name[:index] + digits[name[index] == "y"] + name[index + 1 :]
    atom = atom._replace(atom_name=name)
    return get_pseudo_atom_name(atom) if name.startswith("H") else expand_atom(atom)[0]


def _format_header(layout: Layout) -> Iterator[str]:
    """In CYANAFORMAT, the axes of one end share their letter case."""
    letters = {axis.column: axis.images[0].element for axis in layout[0]}
    letters |= {axis.column: axis.images[0].element.lower() for axis in layout[1]}
    yield f"# Number of dimensions {len(letters)}"
    yield f"#FORMAT xeasy{len(letters)}D"
    yield from (f"#INAME {column + 1} {letter}" for column, letter in sorted(letters.items()))
    yield f"#CYANAFORMAT {''.join(letter for _, letter in sorted(letters.items()))}"


def _format_peaks(peaks: PeakList, atom_numbers: Mapping[AtomReference | None, int]) -> Iterator[str]:
    rows = zip(peaks.peak_ids, peaks.positions_ppm.tolist(), np.nan_to_num(peaks.intensities).tolist(), strict=True)
    for index, (peak_id, positions, intensity) in enumerate(rows):
        prefix = f"{peak_id:6} {' '.join(f'{ppm:8.3f}' for ppm in positions)} 1 U {intensity:11.3E}  0.000E+00 e 0"
        for atoms in peaks.assignments.get(index, [(None,) * len(positions)]):
            yield prefix + "".join(f" {atom_numbers.get(atom, 0):5}" for atom in atoms)
            prefix = " " * len(prefix)


def list_peak_file_names(peak_lists: Iterable[PeakList]) -> list[str]:
    return create_file_names(FILE_STEM, (peaks.name for peaks in peak_lists), ".peaks")


def render_xeasy_files(selection: Selection) -> dict[str, str]:
    """Return text by file name. Residues are numbered as in CYANA's restraints; one without a number is left out."""
    offsets, _ = compute_chain_offsets(selection.chains)
    peak_lists, shifts = selection.build_peak_lists(), selection.candidates.resonances.list_shifts()
    shift_by_atom = {
        AtomReference(chain.name, chain.residue_ids[index], chain.residue_names[index], name): ppm
        for chain in selection.chains
        for (index, name), ppm in shifts.items()
    }
    assigned = (atom for peaks in peak_lists for rows in peaks.assignments.values() for row in rows for atom in row)
    atom_numbers: dict[AtomReference | None, int] = {}
    shift_rows = []
    for atom in dict.fromkeys([*shift_by_atom, *filter(None, assigned)]):
        if (residue_number := parse_residue_number(atom.residue_id)) is not None:
            atom_numbers[atom] = len(atom_numbers) + 1
            ppm, residue_number = shift_by_atom.get(atom, _UNKNOWN_SHIFT_PPM), residue_number + offsets[atom.chain]
            shift_rows.append(f"{atom_numbers[atom]:6} {ppm:8.3f} 0.000 {_spell_atom(atom):5} {residue_number:5}")
    sequence_rows = [
        f"{sanitise_label(name):5} {number + offsets[chain.name]:5}"
        for chain in selection.chains
        for name, number in zip(chain.residue_names, map(parse_residue_number, chain.residue_ids), strict=True)
        if number is not None
    ]
    files = {f"{FILE_STEM}.prot": join_lines(shift_rows), f"{FILE_STEM}.seq": join_lines(sequence_rows)}
    names = list_peak_file_names(peak_lists)
    for name, peaks, spectrum in zip(names, peak_lists, selection.candidates.spectra, strict=True):
        files[name] = join_lines([*_format_header(spectrum.layout), *_format_peaks(peaks, atom_numbers)])
    return files
