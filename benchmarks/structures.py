"""Model files for the benchmarks: a real protein with hydrogens, extended by repeating its residues.

Each writer in MODEL_FORMATS returns the path of the shift file and that of the models' file or directory.
"""

from pathlib import Path

import gemmi
import numpy as np
from inputs import SHARED

import shiftfold

MODEL_LENGTH = 100  # residues in each ranked model
SAMPLES_DIRECTORY = SHARED / "samples/fragments"


def write_extended_shifts(protein: str, directory: Path, length: int = MODEL_LENGTH) -> tuple[Path, str]:
    (table,) = shiftfold.read(SAMPLES_DIRECTORY / protein / "shifts.tab")
    repeated = table.select_residues(np.arange(length) % len(table))
    path = directory / f"{protein}_{length}.tab"
    shiftfold.write(shiftfold.ShiftTable.from_sequence(repeated.sequence, repeated.ppm), path, overwrite=True)
    return path, repeated.sequence


def write_silent_file(file_name: str, model_count: int, directory: Path) -> tuple[Path, Path]:
    shifts, sequence = write_extended_shifts("gmr137", directory)
    lines = (SAMPLES_DIRECTORY / "gmr137" / file_name).read_text().split("\nSEQUENCE:")[0].splitlines()
    header, scores, tag = lines[1], lines[2], lines[2].split()[-1]
    residues = [line for line in lines[3:] if not line.startswith(("REMARK", "ANNOTATED"))]
    model = "\n".join([scores, *(2 * residues)[:MODEL_LENGTH], ""])
    with (directory / file_name).open("w") as file:
        file.write(f"SEQUENCE: {sequence}\n{header}\n")
        file.writelines(model.replace(tag, f"S_{number:08}") for number in range(model_count))
    return shifts, directory / file_name


def build_structure(length: int = MODEL_LENGTH) -> gemmi.Structure:
    structure = gemmi.read_structure(str(SAMPLES_DIRECTORY / "ubq/native.pdb"))
    chain = structure[0][0]
    for position in range(length - len(chain)):
        chain.add_residue(chain[position].clone()).seqid = gemmi.SeqId(len(chain) + 1, " ")
    return structure


def write_single_model(length: int, directory: Path) -> tuple[Path, Path]:
    path = directory / f"{length}.pdb"
    path.write_text(build_structure(length).make_pdb_string())
    return write_extended_shifts("ubq", directory, length)[0], path


def write_coordinate_files(suffix: str, model_count: int, directory: Path) -> tuple[Path, Path]:
    text = (
        build_structure().make_pdb_string() if suffix == "pdb" else build_structure().make_mmcif_document().as_string()
    )
    (directory / suffix).mkdir(exist_ok=True)
    for number in range(model_count):
        (directory / suffix / f"{number}.{suffix}").write_text(text)
    return write_extended_shifts("ubq", directory)[0], directory / suffix


def write_ensemble(suffix: str, model_count: int, directory: Path) -> tuple[Path, Path]:
    structure = build_structure()
    with (directory / f"ensemble.{suffix}").open("w") as file:
        if suffix == "pdb":
            atoms = "".join(line for line in structure.make_pdb_string().splitlines(True) if line.startswith("ATOM"))
            file.writelines(f"MODEL {number + 1:8}\n{atoms}ENDMDL\n" for number in range(model_count))
        else:
            preamble, _, atom_rows = (
                structure.make_mmcif_document().as_string().partition("_atom_site.pdbx_PDB_model_num\n")
            )
            atoms = "".join(line for line in atom_rows.splitlines(True) if line.startswith("ATOM"))
            file.write(f"{preamble}_atom_site.pdbx_PDB_model_num\n")
            file.writelines(atoms.replace(" 1\n", f" {number + 1}\n") for number in range(model_count))
    return write_extended_shifts("ubq", directory)[0], directory / f"ensemble.{suffix}"


MODEL_FORMATS = {
    "silent file, binary": (write_silent_file, "binary.out"),
    "silent file, text": (write_silent_file, "torsions.out"),
    "directory of PDB files": (write_coordinate_files, "pdb"),
    "directory of mmCIF files": (write_coordinate_files, "cif"),
    "one PDB ensemble": (write_ensemble, "pdb"),
    "one mmCIF ensemble": (write_ensemble, "cif"),
}
