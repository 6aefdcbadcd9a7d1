"""Sequence searches with MMseqs2 (Steinegger and Soeding 2017)."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from shiftfold.adapters.programs.runner import run_program
from shiftfold.core.data.table import Ints

# The corpus's definition of homologs.
_MAX_E_VALUE = 0.001
_SHARED_SEGMENT_LENGTH = 15  # residues

_MIN_IDENTITY = 0.9  # for a structure to represent a measured chain


@dataclass(frozen=True, eq=False)
class Match:
    """An alignment of a query sequence with a target sequence."""

    query_index: int
    target_index: int
    query_positions: Ints  # of the aligned residue pairs
    target_positions: Ints


def find_homologs(queries: Sequence[str], targets: Sequence[str]) -> set[int]:
    """Return the indices of the targets that are homologous to any query."""
    options = ["-s", "7.5", "--max-seqs", str(len(targets))]
    indices = {match.target_index for match in _search_sequences(queries, targets, options)}
    segments = {segment for query in queries for segment in _iterate_segments(query)}
    return indices | {
        index for index, target in enumerate(targets) if not segments.isdisjoint(_iterate_segments(target))
    }


def find_near_identical(queries: Sequence[str], targets: Sequence[str]) -> dict[int, Match]:
    """Return, by query index, the longest alignment that has at least 90% identity."""
    matches = _search_sequences(queries, targets, ["-s", "1", "--min-seq-id", str(_MIN_IDENTITY)])
    matches.sort(key=lambda match: (len(match.query_positions), match.target_index))
    return {match.query_index: match for match in matches}


def _iterate_segments(sequence: str) -> Iterator[str]:
    for start in range(len(sequence) - _SHARED_SEGMENT_LENGTH + 1):
        yield sequence[start : start + _SHARED_SEGMENT_LENGTH]


def _search_sequences(queries: Sequence[str], targets: Sequence[str], options: list[str]) -> list[Match]:
    with TemporaryDirectory() as directory:
        paths = [Path(directory, name) for name in ("queries.fasta", "targets.fasta", "matches.tsv", "scratch")]
        for path, sequences in zip(paths, (queries, targets), strict=False):
            path.write_text("".join(f">{index}\n{sequence}\n" for index, sequence in enumerate(sequences)))
        command = ["mmseqs", "easy-search", *map(str, paths), *options, "-e", str(_MAX_E_VALUE), "--dbtype", "1"]
        run_program(
            [*command, "--format-output", "query,target,qstart,tstart,qaln,taln"], "mmseqs2", "check the sequences"
        )
        return [_parse_match(line) for line in paths[2].read_text().splitlines()]


def _parse_match(line: str) -> Match:
    query_index, target_index, query_start, target_start, query_row, target_row = line.split("\t")
    has_query_residue = np.array(list(query_row)) != "-"
    has_target_residue = np.array(list(target_row)) != "-"
    is_aligned = has_query_residue & has_target_residue
    # MMseqs2's positions and the cumulative counts both start at 1.
    query_positions = (int(query_start) + has_query_residue.cumsum() - 2)[is_aligned]
    target_positions = (int(target_start) + has_target_residue.cumsum() - 2)[is_aligned]
    return Match(int(query_index), int(target_index), query_positions, target_positions)
