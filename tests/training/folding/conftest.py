"""A synthetic corpus, benchmark and structure database."""

import gzip
import json
import struct

import gemmi
import numpy as np
import pytest
from support import require_module, require_program

from shiftfold.core.constants.nuclei import NUCLEI
from shiftfold.core.data.table import AMINO_ACIDS, Sample
from shiftfold.core.geometry.backbone import build_backbone
from shiftfold.core.preprocessing.random_coil import compute_random_coil
from shiftfold.training.folding.config import DataSources

DSSP = ("-" * 4 + "H" * 16) * 3
STRUCTURE_COUNT = 8
PROJECT_HOMOLOG_INDEX, TEST_HOMOLOG_INDEX = 6, 7  # of the structures
TAG = "GSM"  # precedes a structure's sequence in the measured chain


def create_protein(rng):
    """Return a record of three helices, and its backbone."""
    sequence = "".join(rng.choice(list(AMINO_ACIDS), len(DSSP)))
    is_helix = np.array(list(DSSP))[:, None] == "H"
    torsions = np.where(is_helix, [-62, -42], rng.uniform([-150, -60], [-50, 170], (len(DSSP), 2)))
    record = {"sequence": sequence, "dssp": DSSP, "phi": torsions[:, 0].tolist(), "psi": torsions[:, 1].tolist()}
    return record, build_backbone(np.column_stack([torsions, np.full(len(DSSP), 180)]))


def add_shifts(record, identifier):
    ppm = compute_random_coil(record["sequence"], Sample())
    shifts = {
        name: np.where(np.isnan(column), None, column).tolist() for name, column in zip(NUCLEI, ppm.T, strict=True)
    }
    return record | {"id": identifier, "shifts": shifts}


def mutate_sequence(sequence):
    """Change every eighth residue, so that no 15 residues in a row are shared."""
    return "".join("AW"[letter == "A"] if index % 8 == 0 else letter for index, letter in enumerate(sequence))


def write_records(path, records):
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(gzip.compress("".join(json.dumps(record) + "\n" for record in records).encode()))


def write_structure_database(path, proteins):
    content = struct.pack("<II", 1234, 2).ljust(77, b"\0") + struct.pack("<Q", len(proteins))
    for index in range(len(proteins)):
        content += struct.pack("<I4sI1sIHH3f", 4, b"%dXYZ" % index, 1, b"A", index * len(DSSP), len(DSSP), 1, 0, 0, 0)
    sequence = "".join(record["sequence"] for record, _ in proteins)
    backbone = np.concatenate([backbone - backbone.min() for _, backbone in proteins])
    profile = 10000 * (np.array(list(sequence))[:, None] == np.array(sorted(AMINO_ACIDS)))
    arrays = [
        sequence.encode(),
        np.rint(100 * np.pad(backbone, ((0, 0), (0, 1), (0, 0)))).astype("<u2").tobytes(),
        *(bytes(item_size * len(sequence)) for item_size in (4, 2, 2)),
        DSSP.replace("-", "C").encode() * len(proteins),
        profile.astype("<i2").tobytes(),
    ]
    path.write_bytes(content + b"".join(struct.pack("<Q", len(sequence)) + array for array in arrays))


def write_reference(path, sequence):
    names = gemmi.expand_one_letter_sequence(sequence, gemmi.ResidueKind.AA)
    lines = [
        f"ATOM  {number:5}  CA  {name} A{number:4}    {number:8.3f}   0.000   0.000  1.00  0.00           C\n"
        for number, name in enumerate(names, 1)
    ]
    path.parent.mkdir(parents=True)
    path.write_bytes(gzip.compress("".join(lines).encode()))


@pytest.fixture(scope="session")
def synthetic_proteins():
    rng = np.random.default_rng(0)
    return [create_protein(rng) for _ in range(STRUCTURE_COUNT)]


@pytest.fixture(scope="session")
def data_sources(tmp_path_factory, synthetic_proteins):
    directory = tmp_path_factory.mktemp("sources")
    sources = DataSources(directory / "data", directory / "folding", directory / "structure_db.dat")
    rng = np.random.default_rng(1)
    records = [record for record, _ in synthetic_proteins]
    write_structure_database(sources.structure_database, synthetic_proteins)
    structures = [
        record | {"id": f"{index}XYZ_A", "source": "promod3", "cluster30": index}
        for index, record in enumerate(records)
    ]
    tagged = {"sequence": TAG + records[0]["sequence"], "dssp": "?" * len(TAG) + DSSP}
    valid_record, valid_backbone = create_protein(rng)
    corpus = {
        "train_backbones": structures,
        "train": [add_shifts(tagged, "matched"), add_shifts(create_protein(rng)[0], "unmatched")],
        "valid": [add_shifts(valid_record, "valid")],
        "test": [{"id": "test", "sequence": mutate_sequence(records[TEST_HOMOLOG_INDEX]["sequence"])}],
    }
    for name, set_records in corpus.items():
        write_records(sources.corpus_directory / f"{name}.jsonl.gz", set_records)
    target = {"id": "valid", "backbone": [None, *valid_backbone[1:].tolist()]}
    write_records(sources.benchmark_directory / "targets.jsonl.gz", [target])
    project_sequence = mutate_sequence(records[PROJECT_HOMOLOG_INDEX]["sequence"])
    write_reference(sources.benchmark_directory / "projects" / "9xyz" / "reference.pdb.gz", project_sequence)
    return sources


@pytest.fixture(scope="session")
def packed_dataset(data_sources):
    require_module("torch", "pip install '.[train]'")
    require_program("mmseqs", "apt install mmseqs2")
    from shiftfold.training.folding.packing import pack_dataset

    return pack_dataset(data_sources, seed=0, log=print)
