"""Packing of the corpus and ProMod3's structure database into the pair network's training data."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import gemmi
import numpy as np
import torch
from numpy.typing import NDArray
from scipy.spatial.distance import cdist

from shiftfold.core.constants.nuclei import NUCLEI
from shiftfold.core.data.errors import InputError
from shiftfold.core.data.table import AMINO_ACIDS, UNKNOWN_TYPE, Floats, Ints, encode_residue_types
from shiftfold.core.geometry.backbone import TRANS, build_backbone
from shiftfold.core.inference.fusion_network import OXIDISED_CYSTEINE
from shiftfold.core.preprocessing.random_coil import OXIDATION_PPM, compute_reduced_coil
from shiftfold.training.corpus.cleaning import clean_records
from shiftfold.training.corpus.records import Record, encode_eight_states, load_records, read_documents
from shiftfold.training.folding.config import DataSources
from shiftfold.training.folding.cropping import Crop, select_crops
from shiftfold.training.folding.dataset import (
    COORDINATE_UNIT_ANGSTROM,
    SEQUENCE_VARIANT_COUNT,
    ChainCategory,
    PackedDataset,
)
from shiftfold.training.folding.geometry import compute_beta_carbons
from shiftfold.training.folding.homologs import find_homologs, find_near_identical
from shiftfold.training.folding.promod3 import DatabaseChain, read_structure_database
from shiftfold.training.fragments.backbones import load_backbone_records
from shiftfold.training.fusion.crops.corpus import compute_family_weights

_MEASURED_SETS = ("train", "train_more", "train_torsions")
_HELD_OUT_SETS = ("valid", "test", "test_torsions", "test_disordered")
_MIN_STRUCTURE_COVERAGE = 0.6  # of a measured chain's residues
_CLUSTER_SIZE_EXPONENT = -0.6  # of a structure's weight
_MAX_CYSTINE_CB_DISTANCE_ANGSTROM = 4.4
_COIL_LENGTH = 112  # residues
_STRUCTURES_PER_COIL = 20
_COIL_DSSP_LETTERS = ("-", "S")  # the residues from which random coils take types and torsions


@dataclass(frozen=True, eq=False)
class _Chain:
    category: ChainCategory
    weight: float
    types: Ints  # (residue, variant)
    dssp: Ints
    backbone: Floats  # (residue, 3, xyz); NaN is absent
    secondary_shifts_ppm: Floats = field(default_factory=lambda: np.empty((0, len(NUCLEI))))
    torsions_degrees: Floats = field(default_factory=lambda: np.empty((0, 2)))


def pack_dataset(sources: DataSources, seed: int, log: Callable[[str], None]) -> PackedDataset:
    """Return the training data, without homologs of the held-out sets or of the benchmark's projects.

    The benchmark's targets that are in the corpus's `valid` set become the validation chains.
    """
    corpus_directory, benchmark_directory = sources.corpus_directory, sources.benchmark_directory
    validation_chains = _build_validation_chains(corpus_directory, benchmark_directory)
    rng = np.random.default_rng(seed)
    database = read_structure_database(sources.structure_database)
    structures = [record for record in load_backbone_records(corpus_directory) if record.id in database]
    measured = [
        record for name in _MEASURED_SETS for record in load_records(corpus_directory, name, optional=name != "train")
    ]

    held_out = _load_held_out_sequences(corpus_directory, benchmark_directory)
    homolog_indices = find_homologs(held_out, [record.sequence for record in structures + measured])
    measured = [record for index, record in enumerate(measured, len(structures)) if index not in homolog_indices]
    structures = [record for index, record in enumerate(structures) if index not in homolog_indices]
    log(f"excluded {len(homolog_indices)} homologs of {len(held_out)} held-out sequences")
    if not structures or not measured:
        raise InputError("small_corpus", "no structure or no measured chain is left to fit on", str(corpus_directory))

    backbones = _match_backbones(measured, [database[record.id] for record in structures])
    chains = [
        *validation_chains,
        *_build_measured_chains(measured, backbones, ChainCategory.MEASURED),
        *_build_structure_chains(structures, database, rng),
        *_generate_random_coils(structures, rng),
    ]
    chains.sort(key=lambda chain: chain.category)
    counts = Counter(chain.category for chain in chains)
    log("chains: " + ", ".join(f"{count} {category.name.lower()}" for category, count in counts.items()))
    return _concatenate_chains(chains, rng)


def _load_held_out_sequences(corpus_directory: Path, benchmark_directory: Path) -> list[str]:
    sequences = [
        record.sequence for name in _HELD_OUT_SETS for record in load_records(corpus_directory, name, optional=True)
    ]
    for path in sorted(benchmark_directory.glob("projects/*/reference.pdb.gz")):
        for chain in gemmi.read_structure(str(path))[0]:
            sequences.append(gemmi.one_letter_code([residue.name for residue in chain]))
    return list(dict.fromkeys(sequences))


def _match_backbones(records: Sequence[Record], structures: Sequence[DatabaseChain]) -> list[Floats]:
    """Return each record's coordinates from a near-identical structure, with NaN where there are none."""
    matches = find_near_identical([record.sequence for record in records], [chain.sequence for chain in structures])
    backbones = [np.full((len(record.sequence), 3, 3), np.nan) for record in records]
    for index, match in matches.items():
        if len(match.query_positions) >= _MIN_STRUCTURE_COVERAGE * len(backbones[index]):
            backbones[index][match.query_positions] = structures[match.target_index].backbone[match.target_positions]
    return backbones


def _build_validation_chains(corpus_directory: Path, benchmark_directory: Path) -> list[_Chain]:
    targets = {target["id"]: target["backbone"] for _, target in read_documents(benchmark_directory, "targets")}
    records = [record for record in load_records(corpus_directory, "valid") if record.id in targets]
    if not records:
        raise InputError("small_corpus", "targets.jsonl.gz has no chain of the valid set", str(benchmark_directory))
    absent = np.full((3, 3), np.nan)
    backbones = [np.array([atoms[:3] if atoms else absent for atoms in targets[record.id]]) for record in records]
    return _build_measured_chains(records, backbones, ChainCategory.VALIDATION)


def _build_measured_chains(
    records: Sequence[Record], backbones: Sequence[Floats], category: ChainCategory
) -> list[_Chain]:
    """Chains without coordinates get the category SHIFTS_ONLY in place of `category`."""
    chains = []
    for record, table, backbone, weight in zip(
        records, clean_records(records), backbones, compute_family_weights(records), strict=True
    ):
        types = encode_residue_types(record.sequence).copy()
        types[list(table.oxidised)] = OXIDISED_CYSTEINE
        secondary_shifts_ppm = table.ppm - compute_reduced_coil(table, table.sample)
        secondary_shifts_ppm[types == OXIDISED_CYSTEINE] -= OXIDATION_PPM
        chain = _Chain(
            category=category if np.isfinite(backbone).any() else ChainCategory.SHIFTS_ONLY,
            weight=weight,
            types=np.tile(types[:, None], SEQUENCE_VARIANT_COUNT),
            dssp=encode_eight_states(record.dssp),
            backbone=backbone,
            secondary_shifts_ppm=secondary_shifts_ppm,
            torsions_degrees=record.angles,
        )
        chains.append(chain)
    return chains


def _build_structure_chains(
    records: Sequence[Record], database: dict[str, DatabaseChain], rng: np.random.Generator
) -> list[_Chain]:
    cluster_sizes = Counter(record.cluster30 for record in records)
    chains = []
    for record in records:
        structure = database[record.id]
        weight = cluster_sizes[record.cluster30] ** _CLUSTER_SIZE_EXPONENT
        types = _sample_sequence_variants(structure, rng)
        chains.append(
            _Chain(ChainCategory.STRUCTURE, weight, types, encode_eight_states(structure.dssp), structure.backbone)
        )
    return chains


def _sample_sequence_variants(structure: DatabaseChain, rng: np.random.Generator) -> Ints:
    """Return (residue, variant) types: the native sequence, then samples from its profile. Cystines are kept."""
    native_types = encode_residue_types(structure.sequence)
    cumulative = structure.profile.cumsum(axis=1)
    thresholds = rng.random((len(native_types), SEQUENCE_VARIANT_COUNT - 1)) * cumulative[:, -1:]
    types = np.column_stack([native_types, (cumulative[:, None] <= thresholds[..., None]).sum(axis=-1)])
    cysteines = np.flatnonzero(native_types == AMINO_ACIDS.index("C"))
    beta_carbons = compute_beta_carbons(torch.from_numpy(structure.backbone[cysteines])).numpy()
    neighbor_counts = (cdist(beta_carbons, beta_carbons) < _MAX_CYSTINE_CB_DISTANCE_ANGSTROM).sum(axis=1) - 1
    types[cysteines[neighbor_counts == 1]] = OXIDISED_CYSTEINE
    return types


def _generate_random_coils(records: Sequence[Record], rng: np.random.Generator) -> list[_Chain]:
    """Return chains whose residues are drawn independently, with their torsions, from the loops of `records`."""
    types = np.concatenate([encode_residue_types(record.sequence) for record in records])
    torsions = np.concatenate([record.angles for record in records])
    is_loop = np.isin(list("".join(record.dssp for record in records)), _COIL_DSSP_LETTERS)
    candidates = np.flatnonzero(is_loop & np.isfinite(torsions).all(axis=1) & (types != UNKNOWN_TYPE))
    rows = rng.choice(candidates, (len(records) // _STRUCTURES_PER_COIL + 1, _COIL_LENGTH))
    backbones = build_backbone(np.concatenate([torsions[rows], np.full((*rows.shape, 1), TRANS)], axis=-1))
    dssp = encode_eight_states("-" * _COIL_LENGTH)
    return [
        _Chain(ChainCategory.RANDOM_COIL, 1, np.tile(coil_types[:, None], SEQUENCE_VARIANT_COUNT), dssp, backbone)
        for coil_types, backbone in zip(types[rows], backbones, strict=True)
    ]


def _select_chain_crops(chain: _Chain, rng: np.random.Generator) -> list[Crop]:
    match chain.category:
        case ChainCategory.VALIDATION | ChainCategory.SHIFTS_ONLY:
            return []
        case ChainCategory.RANDOM_COIL:
            return [Crop(0, int(rng.integers(_COIL_LENGTH // 3, _COIL_LENGTH + 1)), 1, 1)]
        case _:
            return select_crops(chain.backbone[:, 1], rng)


def _concatenate_chains(chains: Sequence[_Chain], rng: np.random.Generator) -> PackedDataset:
    def concatenate_field(name: str) -> NDArray[Any]:
        return np.concatenate([getattr(chain, name) for chain in chains])

    backbone = concatenate_field("backbone")
    crops = [(index, *crop) for index, chain in enumerate(chains) for crop in _select_chain_crops(chain, rng)]
    crop_chains, crop_starts, crop_lengths, crop_completeness, crop_weights = np.array(crops).T
    return PackedDataset(
        types=concatenate_field("types").astype(np.uint8),
        dssp=concatenate_field("dssp").astype(np.int8),
        backbone=np.rint(np.nan_to_num(backbone) / COORDINATE_UNIT_ANGSTROM).astype(np.int16),
        has_coordinates=np.isfinite(backbone).all(axis=(1, 2)),
        secondary_shifts_ppm=concatenate_field("secondary_shifts_ppm").astype(np.float16),
        torsions_degrees=concatenate_field("torsions_degrees").astype(np.float16),
        chain_lengths=np.array([len(chain.types) for chain in chains], np.int32),
        chain_categories=np.array([chain.category for chain in chains], np.int8),
        chain_weights=np.array([chain.weight for chain in chains], np.float32),
        crop_chains=crop_chains.astype(np.int32),
        crop_starts=crop_starts.astype(np.int16),
        crop_lengths=crop_lengths.astype(np.int16),
        crop_completeness=crop_completeness.astype(np.float16),
        crop_weights=crop_weights.astype(np.float16),
    )
