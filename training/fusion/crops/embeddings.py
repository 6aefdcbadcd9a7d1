"""Selects the training chains that the language models embed, and caches their embeddings."""

import hashlib
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from shiftfold.core.methods.fusion.language_model import Embedding, embed_sequence
from shiftfold.training.corpus.records import Record

_STRUCTURE_RESIDUES = range(50, 251)


def load_embedding(sequence: str, model: str, directory: Path) -> Embedding:
    digest = hashlib.sha256(sequence.encode()).hexdigest()[:20]
    path = directory / "embeddings" / Path(model).name / f"{digest}.npy"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        temporary_file = path.with_suffix(".part.npy")
        np.save(temporary_file, embed_sequence(sequence, model))
        temporary_file.replace(path)
    return np.asarray(np.load(path))


def select_family_representatives(records: Iterable[Record]) -> list[Record]:
    """Return the best-labelled chain of each family, and the chains with DSSP that have no homolog in any family."""
    representatives: dict[int | str, Record] = {}
    for record in sorted(records, key=lambda record: (set(record.dssp) == {"?"}, record.chi1_source != "X-ray")):
        if record.family is not None:
            representatives.setdefault(record.family, record)
        elif not record.related_folds and set(record.dssp) != {"?"}:
            representatives[record.id] = record
    return list(representatives.values())


def select_unrelated_structures(records: Iterable[Record], max_count: int) -> list[Record]:
    """Return up to `max_count` small structures with no homolog in a training fold.

    There is one per cluster, and those with chi1 come first.
    """
    representatives: dict[int | str, Record] = {}
    for record in sorted(records, key=lambda record: np.isnan(record.chi1).all()):
        if not record.related_folds and len(record.sequence) in _STRUCTURE_RESIDUES:
            representatives.setdefault(record.sequence if record.cluster30 is None else record.cluster30, record)
    return list(representatives.values())[:max_count]
