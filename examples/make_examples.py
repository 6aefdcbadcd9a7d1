"""Write the example data files. Usage: python examples/make_examples.py PROJECT_DIRECTORY CORPUS_DIRECTORY

PROJECT_DIRECTORY has `2l9r.nef.gz` and `reference.pdb.gz`; CORPUS_DIRECTORY has `test_torsions.jsonl.gz`.
The files in `models/` are inputs of this script, not outputs.
"""

import itertools
import math
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

import shiftfold
from shiftfold.adapters.readers.noesy import read_peak_lists
from shiftfold.adapters.readers.structure import read_ensemble
from shiftfold.adapters.writers.coordinates import format_pdb
from shiftfold.adapters.writers.restraints.dispatch import render_restraints
from shiftfold.core.data.peaks import PeakList
from shiftfold.core.data.table import ShiftTable
from shiftfold.core.geometry.hydrogens import add_hydrogens
from shiftfold.training.corpus.records import load_records
from shiftfold.writing import render_format

EXAMPLES = Path(__file__).parent
SEED = 0

PROJECT_CREDIT = "PDB entry 2L9R and BMRB entry 17484 (CC0), by the Northeast Structural Genomics Consortium"
PEAK_FILE_NAMES = {"anoe_final": "aromatic.list", "cnoe_final": "c13.list", "nnoe_final": "n15.list"}
PROTEIN_RECORD_ID = "torsion18692"
PROTEIN_CREDIT = "BMRB entry 18692 (CC0)"

UNASSIGNED_RANGES = ((1, 11), (25, 29), (37, 41), (56, 67), (73, 76))  # residue numbers, inclusive
NOE_CUTOFF_ANGSTROM = 4.5
MIN_NOE_SEPARATION = 5  # in residues

PROTEIN_UM, KD_UM = 100.0, 60.0
LIGAND_EQUIVALENTS = (0, 0.25, 0.5, 1, 2, 4, 8)
NOISE_PPM = np.array([0.015, 0.002])  # N and H
BOUND_CHANGES_PPM = {  # N and H, by residue number
    3: (-0.5, 0.06),
    4: (0.7, -0.09),
    5: (0.4, 0.05),
    33: (0.9, 0.16),
    34: (1.3, -0.11),
    35: (-0.6, 0.22),
    37: (0.6, -0.12),
    69: (0.5, 0.10),
}
VANISHING_RESIDUE, VANISHING_EQUIVALENTS = 36, 0.5


def write_example(name: str, text: str) -> None:
    path = EXAMPLES / name
    path.parent.mkdir(exist_ok=True)
    path.write_text(text)


def render_shifts(table: ShiftTable, format_name: str) -> str:
    (text,) = render_format([table], format_name).values()
    return text


def format_unassigned_peaks(peaks: PeakList) -> str:
    """Return a three-dimensional list in Sparky's format."""
    rows = [
        f"?-?-? {first:7.3f} {second:7.3f} {third:7.3f} {volume:.4g}\n"
        for (first, second, third), volume in zip(peaks.positions_ppm, peaks.intensities, strict=True)
    ]
    return "Assignment w1 w2 w3 Volume\n\n" + "".join(rows)


def write_project(directory: Path) -> None:
    source = directory / "2l9r.nef.gz"
    (table,) = shiftfold.read(source)
    restraints = shiftfold.read_restraints(source, table)
    for peaks in read_peak_lists([], table, include_input=True):
        write_example(f"2l9r/{PEAK_FILE_NAMES[peaks.name]}", format_unassigned_peaks(peaks))

    table = replace(table, star_content=None)  # otherwise the NEF writer copies the source's frames
    comment = f"# From {PROJECT_CREDIT}.\n"
    write_example("2l9r/shifts.nef", comment + render_shifts(table, "nef"))
    (project_text,) = render_restraints(restraints, "nef", [table])[0].values()
    write_example("2l9r/project.nef", comment + project_text)

    noes_and_rdcs = restraints.filter(lambda restraint: getattr(restraint, "origin", None) != "hbond")
    cyana_files, _ = render_restraints(noes_and_rdcs, "cyana")
    write_example("2l9r/noes.upl", comment + cyana_files["distances.upl"])
    write_example("2l9r/couplings.rdc", comment + cyana_files["couplings.rdc"])

    model = read_ensemble(directory / "reference.pdb.gz").select_models([0])
    heavy_atoms = replace(model, coordinates=np.where(model.table.is_hydrogen[:, None], np.nan, model.coordinates))
    remarks = ["MODEL 1 OF PDB ENTRY 2L9R (CC0), WITHOUT HYDROGENS", "BY THE NORTHEAST STRUCTURAL GENOMICS CONSORTIUM"]
    write_example("2l9r/reference.pdb", format_pdb([replace(heavy_atoms, method="NMR")], remarks))


def write_protein(table: ShiftTable) -> None:
    credit = f"Backbone shifts of {PROTEIN_CREDIT}, by way of the facet-nmr benchmark.\n"
    write_example("protein.str", f"# {credit}{render_shifts(table, 'star')}")
    write_example("protein.tab", f"REMARK {credit}{render_shifts(table, 'talos')}")
    for name in ("protein.fasta", "titration/protein.fasta"):
        write_example(name, f">{PROTEIN_CREDIT}\n{table.sequence}\n")


def write_half_assigned(table: ShiftTable) -> None:
    ppm = table.ppm.copy()
    ppm[:, [shiftfold.NUCLEI.index("HA"), shiftfold.NUCLEI.index("C")]] = np.nan
    for first, last in UNASSIGNED_RANGES:
        ppm[first - 1 : last] = np.nan
    comment = f"# About half of the H, N, CA and CB shifts of {PROTEIN_CREDIT}.\n"
    write_example("half_assigned.nef", comment + render_shifts(replace(table, ppm=ppm), "nef"))


def write_simulated_noes() -> None:
    model = add_hydrogens(read_ensemble(EXAMPLES / "models/model_2.pdb"))
    protons = [
        (int(residue.residue_id), residue.name, name, model.coordinates[0, atoms[name]])
        for residue, atoms in zip(model.table.residues, model.table.atoms_by_residue, strict=True)
        for name in ("H", "HA")
        if name in atoms
    ]
    rows = [f"# Simulated NOEs: the backbone protons that are within {NOE_CUTOFF_ANGSTROM} A in models/model_2.pdb\n"]
    for (*first, first_position), (*second, second_position) in itertools.combinations(protons, 2):
        distance = np.linalg.norm(first_position - second_position)
        if second[0] - first[0] >= MIN_NOE_SEPARATION and distance < NOE_CUTOFF_ANGSTROM:
            upper_limit = math.ceil(2 * distance) / 2 + 0.5
            rows.append("{:3} {} {:3} {:3} {} {:3} {:5.2f}\n".format(*first, *second, upper_limit))
    write_example("noes.upl", "".join(rows))


def compute_bound_fraction(ligand_um: float) -> float:
    total_um = PROTEIN_UM + ligand_um + KD_UM
    return (total_um - math.sqrt(total_um**2 - 4 * PROTEIN_UM * ligand_um)) / (2 * PROTEIN_UM)


def write_titration(table: ShiftTable) -> None:
    generator = np.random.default_rng(SEED)
    free_ppm = table.ppm[:, [shiftfold.NUCLEI.index("N"), shiftfold.NUCLEI.index("H")]]
    for equivalents in LIGAND_EQUIVALENTS:
        bound_fraction = compute_bound_fraction(equivalents * PROTEIN_UM)
        rows = [f"{'Assignment':>16} {'w1':>10} {'w2':>10}\n\n"]
        for number, (letter, ppm) in enumerate(zip(table.sequence, free_ppm, strict=True), 1):
            change_ppm = bound_fraction * np.array(BOUND_CHANGES_PPM.get(number, (0, 0)))
            nitrogen, proton = ppm + change_ppm + generator.normal(0, NOISE_PPM)
            has_vanished = number == VANISHING_RESIDUE and equivalents >= VANISHING_EQUIVALENTS
            if np.isfinite(ppm).all() and not has_vanished:
                rows.append(f"{f'{letter}{number}N-H':>16} {nitrogen:10.3f} {proton:10.3f}\n")
        write_example(f"titration/{equivalents}eq.list" if equivalents else "titration/apo.list", "".join(rows))


def write_examples(project_directory: Path, corpus_directory: Path) -> None:
    write_project(project_directory)
    (record,) = (item for item in load_records(corpus_directory, "test_torsions") if item.id == PROTEIN_RECORD_ID)
    table = ShiftTable.from_sequence(record.sequence, record.ppm)
    write_protein(table)
    write_half_assigned(table)
    write_titration(table)
    write_simulated_noes()


if __name__ == "__main__":
    write_examples(*map(Path, sys.argv[1:]))
