"""Source chains for a fragment library, from the corpus or from a user's structure files."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from shiftfold.adapters.readers import structure
from shiftfold.core.analysis.ranking.segments import LOW_PLDDT
from shiftfold.core.data.errors import InputError
from shiftfold.core.data.structure import StructureChain, list_chains
from shiftfold.core.data.table import Ints, find_runs
from shiftfold.core.fragments.library import SourceChain
from shiftfold.core.geometry import dssp
from shiftfold.training.corpus.records import NO_LABEL, Record, encode_three_states, load_records

COLLECTION = "promod3"  # the only part of train_backbones whose licence permits redistribution
CHAINS_PER_CLUSTER = 2
SEED = 0
_MIN_SEGMENT_LENGTH = 5  # residues: the shortest default fragment (3), plus one on each side


def load_backbone_records(data_directory: Path) -> list[Record]:
    records = [record for record in load_records(data_directory, "train_backbones") if record.source == COLLECTION]
    if not records:
        raise InputError(
            "no_records", f"train_backbones has no chain whose source is {COLLECTION}", str(data_directory)
        )
    return records


def select_corpus_chains(records: Iterable[Record]) -> list[SourceChain]:
    """Return the best-resolved chains of each cluster: the best of every cluster, then the second best."""
    counts_by_cluster: Counter[int | None] = Counter()
    chains_by_rank: list[list[SourceChain]] = [[] for _ in range(CHAINS_PER_CLUSTER)]
    for record in sorted(records, key=lambda record: record.resolution or np.inf):
        if counts_by_cluster[record.cluster30] < CHAINS_PER_CLUSTER:
            angles = np.column_stack([record.angles, record.omega])
            chains_by_rank[counts_by_cluster[record.cluster30]].append(
                SourceChain(record.id, 1, record.sequence, record.state_labels, angles)
            )
        counts_by_cluster[record.cluster30] += 1
    return [source for sources in chains_by_rank for source in shuffle_chains(sources)]


def shuffle_chains(sources: Sequence[SourceChain]) -> list[SourceChain]:
    """Return `sources` in a seeded random order. The search treats a chain's library index as a random number."""
    return [sources[index] for index in np.random.default_rng(SEED).permutation(len(sources))]


def list_structure_files(paths: Iterable[Path]) -> list[Path]:
    """Return the files in `paths`, with each directory expanded recursively to its PDB and mmCIF files."""
    files = []
    for path in paths:
        if path.is_dir():
            descendants = sorted(path.rglob("[!.]*"))
            files += [file for file in descendants if structure.normalise_file_name(file).suffix in structure.SUFFIXES]
        else:
            files.append(path)
    return list(dict.fromkeys(files))


def read_structure_chains(path: Path) -> list[SourceChain]:
    """Return the continuous segments of the first model in `path`. Chains with a repeated sequence are skipped."""
    chains = list_chains(structure.read_ensemble(path).select_models([0]))
    entry_name = re.sub(r"^pdb(?=\d\w{3}$)", "", path.name.partition(".")[0])  # the wwPDB's files are pdb1ubq.ent.gz
    sources: dict[str, list[SourceChain]] = {}
    for chain, letters in zip(chains, dssp.assign_states(chains), strict=True):
        if chain.sequence not in sources:
            sources[chain.sequence] = list(
                _split_segments(f"{entry_name}_{chain.name}", chain, encode_three_states("".join(letters[0])))
            )
    return [source for segments in sources.values() for source in segments]


def _split_segments(name: str, chain: StructureChain, states: Ints) -> Iterator[SourceChain]:
    """Yield the segments that are complete, consecutively numbered and, in a predicted model, at least LOW_PLDDT."""
    numbers = np.array([int(re.sub(r"[^\d-]", "", residue_id)) for residue_id in chain.residue_ids])
    angles = np.column_stack([chain.angles[0], chain.omega[0]])
    is_usable = states != NO_LABEL
    if chain.plddt is not None:
        is_usable &= chain.plddt >= LOW_PLDDT
    is_continuous = is_usable[:-1] & is_usable[1:] & chain.is_linked[0, 1:] & (np.diff(numbers) == 1)
    for first, last in find_runs(is_continuous):
        segment = slice(first, last + 1)
        if last + 1 - first >= _MIN_SEGMENT_LENGTH:
            yield SourceChain(name, int(numbers[first]), chain.sequence[segment], states[segment], angles[segment])
