"""Shift files for the benchmarks, generated from the chains of the test set."""

import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import xlsxwriter

import shiftfold
from shiftfold import NUCLEI, ShiftTable
from shiftfold.core.constants.nuclei import H, N
from shiftfold.core.data.table import RESIDUE_NAMES
from shiftfold.training.corpus.records import load_records

ROOT = Path(__file__).resolve().parents[1]
SHARED = ROOT.parent / "shared"
UBIQUITIN = SHARED / "inputs" / "talos_ubiquitin.tab"

PROTEIN_MICROMOLAR = 100
LIGAND_MICROMOLAR = (0, 25, 50, 100, 200, 400, 800)
_KD_MICROMOLAR = 80


class Layout(NamedTuple):
    """The templates of a format that shiftfold reads but does not write."""

    row: str
    header: str = ""
    footer: str = ""


_STAR2 = "loop_\n_Atom_shift_assign_ID\n_Residue_seq_code\n_Residue_label\n_Atom_name\n_Chem_shift_value\n"
_SHIFT_LISTS = {
    "star2": Layout("{serial} {number} {name} {atom} {ppm:.3f}\n", _STAR2, "stop_\n"),
    "sparky": Layout("{letter}{number} {atom} {isotope} {ppm:.3f} 0.0 1\n"),
    "xeasy": Layout("{serial} {ppm:.3f} 0.0 {atom} {number}\n"),
    "nmrview": Layout("{number}.{atom} {ppm:.3f} 1\n"),
    "xplor": Layout("assign (resid {number} and name {atom}) {ppm:.3f}\n"),
    "long table": Layout("{number},{name},{atom},{ppm:.3f}\n", "Residue,Type,Atom,Shift\n"),
    "rows without headings": Layout("{number} {letter} {atom} {ppm:.3f}\n"),
}
_PEAK_LISTS = {
    "sparky peaks": Layout("{letter}{number}N-H {N:.3f} {H:.3f}\n", "Assignment w1 w2\n\n"),
    "ccpnmr peaks": Layout(
        "{H:.3f},{N:.3f},A.{number}.{name}.H,A.{number}.{name}.N\n", "Pos F1,Pos F2,Assign F1,Assign F2\n"
    ),
    "nmrview peaks": Layout("{number} {{{number}.HN}} {H:.3f} {{{number}.N}} {N:.3f}\n", "HN.L HN.P N.L N.P\n"),
    "nmrpipe peaks": Layout(
        "{number} {H:.3f} {N:.3f} {letter}{number}-HN\n", "VARS INDEX X_PPM Y_PPM ASS\nFORMAT %5d %8.3f %8.3f %s\n\n"
    ),
}
_PER_NUCLEUS = "a file for each nucleus"
_WRITABLE_FORMATS = ("talos", "star", "nef", "shifty", "csv")
READERS = (*_WRITABLE_FORMATS, "xlsx", *_SHIFT_LISTS, *_PEAK_LISTS, _PER_NUCLEUS, "fasta")
READERS_WITHOUT_SEQUENCE = ("xeasy", "nmrview", "xplor", *_PEAK_LISTS, _PER_NUCLEUS)


def load_test_chains() -> list[ShiftTable]:
    """Return the shift tables of the 170 test chains."""
    return [record.shift_table for record in load_records(SHARED / "data", "test")]


def concatenate_chains(tables: list[ShiftTable], length: int) -> ShiftTable:
    """Return the concatenation of `tables`, repeated as needed and truncated to `length` residues."""
    standard_tables = [table for table in tables if "X" not in table.sequence] * (1 + length // 10_000)
    sequence, ppm = (
        "".join(table.sequence for table in standard_tables),
        np.concatenate([table.ppm for table in standard_tables]),
    )
    return ShiftTable.from_sequence(sequence[:length], ppm[:length])


def _get_residue_fields(table: ShiftTable, position: int) -> dict[str, object]:
    letter = table.sequence[position]
    return {"number": position + 1, "letter": letter, "name": RESIDUE_NAMES[letter]}


def _iter_shift_fields(table: ShiftTable) -> Iterator[dict[str, object]]:
    for serial, (position, nucleus) in enumerate(np.argwhere(np.isfinite(table.ppm)), 1):
        atom = NUCLEI[nucleus]
        isotope = {"H": "1H", "N": "15N", "C": "13C"}[atom[0]]
        shift = {"serial": serial, "atom": atom, "isotope": isotope, "ppm": table.ppm[position, nucleus]}
        yield _get_residue_fields(table, position) | shift


def _iter_amide_peaks(table: ShiftTable) -> Iterator[dict[str, object]]:
    for position in np.flatnonzero(np.isfinite(table.ppm[:, [H, N]]).all(axis=1)):
        yield _get_residue_fields(table, position) | {"H": table.ppm[position, H], "N": table.ppm[position, N]}


def _save_workbook(table: ShiftTable, path: Path) -> None:
    with xlsxwriter.Workbook(path) as workbook:
        sheet = workbook.add_worksheet()
        sheet.write_row(0, 0, ["Residue", "Type", *NUCLEI])
        for number, (letter, shifts) in enumerate(zip(table.sequence, table.ppm.tolist(), strict=True), 1):
            sheet.write_row(number, 0, [number, letter, *(None if np.isnan(ppm) else ppm for ppm in shifts)])


def _save_per_nucleus(table: ShiftTable, directory: Path) -> None:
    directory.mkdir(exist_ok=True)
    for nucleus, column in zip(NUCLEI, table.ppm.T, strict=True):
        rows = [f"{number} {ppm:.3f}\n" for number, ppm in enumerate(column, 1) if np.isfinite(ppm)]
        (directory / f"{nucleus}shifts.dat").write_text("".join(rows))


def save_input(table: ShiftTable, reader: str, directory: Path) -> Path:
    """Write `table` into `directory` in the format of `reader`, one of READERS, and return the path."""
    path = directory / f"{len(table)}.{reader.replace(' ', '_')}"
    if reader in _WRITABLE_FORMATS:
        shiftfold.write(table, path, reader, overwrite=True)
    elif reader == "xlsx":
        _save_workbook(table, path)
    elif reader == _PER_NUCLEUS:
        _save_per_nucleus(table, path)
    elif reader == "fasta":
        path.write_text(f">joined\n{table.sequence}\n")
    else:
        layout = (_SHIFT_LISTS | _PEAK_LISTS)[reader]
        rows = _iter_shift_fields(table) if reader in _SHIFT_LISTS else _iter_amide_peaks(table)
        path.write_text(layout.header + "".join(map(layout.row.format_map, rows)) + layout.footer)
    return path


def write_batch(tables: list[ShiftTable], file_count: int, directory: Path) -> Path:
    """Write `file_count` TALOS files into a subdirectory of `directory`, and return the subdirectory."""
    path = directory / f"batch_{file_count}"
    if not path.exists():
        for number, table in enumerate(itertools.islice(itertools.cycle(tables), file_count)):
            shiftfold.write(table, path / f"{number:04}.tab")
    return path


def write_titration(table: ShiftTable, directory: Path) -> list[Path]:
    """Write one shift file for each of LIGAND_MICROMOLAR. A tenth of the amide shifts change on binding."""
    rng = np.random.default_rng(0)
    max_changes_ppm = rng.normal(size=(len(table), 2)) * (0.15, 0.8)  # of H and N
    max_changes_ppm[rng.random(len(table)) > 0.1] = 0
    paths = []
    for ligand_micromolar in LIGAND_MICROMOLAR:
        total_micromolar = PROTEIN_MICROMOLAR + ligand_micromolar + _KD_MICROMOLAR
        bound_fraction = (
            total_micromolar - np.sqrt(total_micromolar**2 - 4 * PROTEIN_MICROMOLAR * ligand_micromolar)
        ) / (2 * PROTEIN_MICROMOLAR)
        ppm = table.ppm.copy()
        ppm[:, [H, N]] += bound_fraction * max_changes_ppm + rng.normal(size=max_changes_ppm.shape) * (0.002, 0.02)
        paths.append(directory / f"{len(table)}_point_{ligand_micromolar}.tab")
        shiftfold.write(ShiftTable.from_sequence(table.sequence, ppm.round(3)), paths[-1], overwrite=True)
    return paths


def write_topology(table: ShiftTable, directory: Path) -> Path:
    """Write a GROMACS topology with every atom that a restraint can refer to, and return its path."""
    atoms = itertools.product(range(len(table)), ("N", "CA", "CB", "CG", "CG1", "OG", "OG1", "SG", "C", "O"))
    rows = [
        f"{serial} X {position + 1} {RESIDUE_NAMES[table.sequence[position]]} {atom}\n"
        for serial, (position, atom) in enumerate(atoms, 1)
    ]
    path = directory / f"{len(table)}.top"
    path.write_text("[ moleculetype ]\nProtein 3\n[ atoms ]\n" + "".join(rows))
    return path
