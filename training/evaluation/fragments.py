"""The report on the RMSD of picked fragments from the true structures, always excluding the protein's homologs."""

import gzip
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from shiftfold import read
from shiftfold.adapters.readers import structure
from shiftfold.adapters.rosetta import fragment_files
from shiftfold.core.data.errors import InputError
from shiftfold.core.data.fragment_options import DEFAULT_FRAGMENT_COUNT
from shiftfold.core.data.prediction import Prediction
from shiftfold.core.data.table import Floats, Ints
from shiftfold.core.fragments.library import FragmentLibrary
from shiftfold.core.fragments.picker import pick_fragments
from shiftfold.core.fragments.shape_embedding import build_fragment_atoms, get_rmsd_threshold
from shiftfold.core.geometry.alignment import align_chains, map_aligned_values
from shiftfold.core.geometry.backbone import TRANS, build_backbone
from shiftfold.core.geometry.superposition import compute_rmsd
from shiftfold.training.evaluation.context import EvaluationContext
from shiftfold.training.evaluation.tables import Cell, Table

SHORT_SIZE, LONG_SIZE = 3, 9
_FOLDING_FRAGMENT_COUNT = 25  # the top 9-mers of each position, which Rosetta's folding uses

Angles = Mapping[int, Floats]  # (fragment, residue, 3), by position


class Quality(NamedTuple):
    """Means over positions, or over proteins."""

    good_percent: float  # of the fragments, those within the RMSD threshold
    covered_percent: float  # of the positions, those with a good fragment
    best_rmsd: float  # the minimum RMSD, in angstroms
    top_good_percent: float  # of the top _FOLDING_FRAGMENT_COUNT fragments


def evaluate_fragments(context: EvaluationContext) -> Iterator[Table]:
    library = FragmentLibrary.from_directory()
    samples = sorted((context.data_directory.parent / "samples" / "fragments").glob("*/native.pdb"))
    if samples:
        yield _compare_with_rosetta(context, library, [native.parent for native in samples])

    name, records = context.load_related_set("torsions")
    qualities = []
    for record in records:
        true_angles = np.column_stack([record.angles, record.omega])
        if len(_find_scored_positions(true_angles, LONG_SIZE)):
            (prediction,) = context.predict_tables([record.shift_table])
            qualities.append(
                _measure_quality(_pick_fragment_angles(prediction, library, LONG_SIZE), true_angles, LONG_SIZE)
            )
    if not qualities:
        raise InputError(
            "no_labels", f"{name} has no chain with {LONG_SIZE} known angles in a row; choose another --set"
        )
    mean = _average_qualities(qualities)
    header = ["Good %", "Positions with a good one %", "The best, A", f"Good of the first {_FOLDING_FRAGMENT_COUNT} %"]
    row: list[Cell] = [mean.good_percent, mean.covered_percent, f"{mean.best_rmsd:.3f}", mean.top_good_percent]
    yield Table(f"9-mers on {name}, {len(qualities)} chains", header, [row])


def _compare_with_rosetta(context: EvaluationContext, library: FragmentLibrary, directories: Sequence[Path]) -> Table:
    """Compare with Rosetta's picker. Each directory has shifts.tab, native.pdb, and rosetta.SIZEmers.gz for 3 or 9."""
    rows = []
    shiftfold_qualities: dict[int, list[Quality]] = {SHORT_SIZE: [], LONG_SIZE: []}
    rosetta_qualities: dict[int, list[Quality]] = {SHORT_SIZE: [], LONG_SIZE: []}
    for directory in directories:
        (prediction,) = context.predict_tables(read(directory / "shifts.tab")[:1])
        native = structure.read_chains(directory / "native.pdb")[0]
        true_angles = map_aligned_values(
            np.column_stack([native.angles[0], native.omega[0]]), align_chains(prediction.table, native).positions
        )
        shiftfold_by_size, rosetta_by_size = {}, {}
        for size in (SHORT_SIZE, LONG_SIZE):
            path = directory / f"rosetta.{size}mers.gz"
            if path.exists():
                shiftfold_by_size[size] = _measure_quality(
                    _pick_fragment_angles(prediction, library, size), true_angles, size
                )
                rosetta_by_size[size] = _measure_quality(_read_picks(path, len(true_angles), size), true_angles, size)
                shiftfold_qualities[size].append(shiftfold_by_size[size])
                rosetta_qualities[size].append(rosetta_by_size[size])
        rows += [
            _build_row(directory.name, "shiftfold", shiftfold_by_size),
            _build_row(directory.name, "Rosetta", rosetta_by_size),
        ]
    for picker, qualities in (("shiftfold", shiftfold_qualities), ("Rosetta", rosetta_qualities)):
        rows.append(
            _build_row(
                "mean", picker, {size: _average_qualities(values) for size, values in qualities.items() if values}
            )
        )
    header = ["Protein", "Picker", "Bad 3-mers %", "Good 9-mers %", "The best 9-mer, A"]
    return Table("Fragments beside those of Rosetta's picker", header, rows)


def _build_row(protein: str, picker: str, by_size: Mapping[int, Quality]) -> list[Cell]:
    short_cells: list[Cell] = [100 - by_size[SHORT_SIZE].good_percent] if SHORT_SIZE in by_size else [""]
    long_cells: list[Cell] = (
        [by_size[LONG_SIZE].good_percent, f"{by_size[LONG_SIZE].best_rmsd:.3f}"] if LONG_SIZE in by_size else ["", ""]
    )
    return [protein, picker, *short_cells, *long_cells]


def _pick_fragment_angles(prediction: Prediction, library: FragmentLibrary, size: int) -> Angles:
    fragments = pick_fragments(prediction, library, sizes=[size], exclude_relatives=True)
    residues = (starts[:, None] + np.arange(size) for starts in fragments.starts[size])
    return dict(enumerate(map(fragments.library.get_angles, residues)))


def _read_picks(path: Path, length: int, size: int) -> Angles:
    picks = fragment_files.parse_fragments(gzip.decompress(path.read_bytes()).decode(), str(path))
    if len(picks) != length - size + 1:
        raise InputError(
            "bad_fragments", f"does not match the {length} residues of shifts.tab in its directory", str(path)
        )
    return picks


def _find_scored_positions(true_angles: Floats, size: int) -> Ints:
    """Return the start index of each window of `size` residues whose phi and psi are all known."""
    is_known = np.isfinite(true_angles[:, 0] + true_angles[:, 1])
    return np.flatnonzero([is_known[start : start + size].all() for start in range(len(is_known) - size + 1)])


def _measure_quality(picks: Angles, true_angles: Floats, size: int) -> Quality:
    """Return the mean quality of `picks`. `true_angles` are phi, psi and the preceding omega, trans if NaN."""
    qualities = []
    for position in _find_scored_positions(true_angles, size).tolist():
        true_atoms = build_backbone(np.nan_to_num(true_angles[position : position + size], nan=TRANS)).reshape(-1, 3)
        rmsds = compute_rmsd(build_fragment_atoms(picks[position][:DEFAULT_FRAGMENT_COUNT]), true_atoms)
        good_percent = np.where(rmsds < get_rmsd_threshold(size), 100.0, 0.0)
        qualities.append(
            Quality(good_percent.mean(), good_percent.max(), rmsds.min(), good_percent[:_FOLDING_FRAGMENT_COUNT].mean())
        )
    return _average_qualities(qualities)


def _average_qualities(qualities: Sequence[Quality]) -> Quality:
    return Quality(*np.mean(qualities, axis=0).tolist())
