"""Selects and weights the training records of the fusion network."""

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from shiftfold.core.data.errors import InputError
from shiftfold.core.preprocessing.random_coil import compute_reduced_coil
from shiftfold.training.corpus.cleaning import clean_records
from shiftfold.training.corpus.records import Record, load_records
from shiftfold.training.fusion.crops.chains import ChainSampler, ResidueArrays

_MIN_LABELS = 15  # measured chains with fewer labelled residues are excluded
_REDUNDANCY_EXPONENT = 0.75  # each of n homologs has the weight n ** -_REDUNDANCY_EXPONENT
_RELATED_WEIGHT = 0.4  # of a measured chain that has no family but has known homologs
_CHI1_WEIGHT = 1.7  # of a structure with chi1
_UNCLUSTERED_WEIGHT = 0.4  # of a structure without a `cluster30`


@dataclass
class Corpus:
    measured: ChainSampler  # shifts with DSSP, angles or known disorder
    structures: ChainSampler  # no shifts


def load_measured_records(directory: Path, hold_out: int | None) -> list[Record]:
    """Return the records with shifts, excluding the fold `hold_out` and its homologs."""
    records = load_records(directory, "train") + load_records(directory, "train_more", optional=True)
    records += load_records(directory, "train_torsions", optional=True)
    for record in load_records(directory, "train_disordered", optional=True):
        records.append(replace(record, dssp="-" * len(record.sequence)))
    if hold_out is None:
        # Some of these have disorder scores. Their homologs are unknown, so they are used only if no fold is held out.
        labelled_ids = {record.id for record in records}
        records += [
            record
            for record in load_records(directory, "train_unlabelled", optional=True)
            if record.id not in labelled_ids
        ]
    return _exclude_fold(records, hold_out)


def load_structure_records(directory: Path, hold_out: int | None) -> list[Record]:
    """Return the records of both structure sets. A sequence that is in both is taken from train_backbones."""
    backbones = load_records(directory, "train_backbones", optional=True)
    sequences = {record.sequence for record in backbones}
    structures = load_records(directory, "train_structures", optional=bool(backbones))
    return _exclude_fold(backbones + [record for record in structures if record.sequence not in sequences], hold_out)


def _exclude_fold(records: list[Record], fold: int | None) -> list[Record]:
    training_records = [record for record in records if fold not in record.related_folds]
    if not training_records:
        raise InputError("small_corpus", "the training set is empty; add proteins, or hold out another fold")
    return training_records


def encode_measured_records(records: Sequence[Record]) -> list[ResidueArrays]:
    tables = clean_records(records) if records else []
    return [
        ResidueArrays.from_record(record, table.ppm - compute_reduced_coil(table, table.sample))
        for record, table in zip(records, tables, strict=True)
    ]


def encode_structure_records(records: Sequence[Record]) -> list[ResidueArrays]:
    return [ResidueArrays.from_record(record, record.ppm) for record in records]


def _compute_group_weights(groups: Sequence[Hashable]) -> list[float]:
    sizes = Counter(groups)
    return [sizes[group] ** -_REDUNDANCY_EXPONENT for group in groups]


def compute_family_weights(records: Sequence[Record]) -> list[float]:
    """Return the sampling weight of each measured chain."""
    weights = _compute_group_weights(
        [record.sequence if record.family is None else record.family for record in records]
    )
    for index, record in enumerate(records):
        if record.family is None and record.related_folds:
            weights[index] *= _RELATED_WEIGHT
    return weights


def _build_measured_sampler(records: Sequence[Record]) -> ChainSampler:
    chains, weights = encode_measured_records(records), compute_family_weights(records)
    selected_indices = [index for index, chain in enumerate(chains) if chain.is_labelled.sum() >= _MIN_LABELS]
    return ChainSampler([chains[index] for index in selected_indices], [weights[index] for index in selected_indices])


def _build_structure_sampler(records: Sequence[Record]) -> ChainSampler:
    weights = _compute_group_weights(
        [record.sequence if record.cluster30 is None else record.cluster30 for record in records]
    )
    for index, record in enumerate(records):
        if record.cluster30 is None:
            weights[index] *= _UNCLUSTERED_WEIGHT
        if np.isfinite(record.chi1).any():
            weights[index] *= _CHI1_WEIGHT
    return ChainSampler(encode_structure_records(records), weights)


def load_corpus(directory: Path, hold_out: int | None) -> Corpus:
    """Load the training sets, with large families down-weighted."""
    return Corpus(
        _build_measured_sampler(load_measured_records(directory, hold_out)),
        _build_structure_sampler(load_structure_records(directory, hold_out)),
    )
