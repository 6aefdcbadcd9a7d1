"""The report on ranking models: true backbones beside wrong ones, and a real folding run."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

import shiftfold
from shiftfold.adapters.readers.models import read_candidates
from shiftfold.core.analysis.ranking.distances import compute_rmsds, find_core_residues
from shiftfold.core.analysis.ranking.fit import REGISTER_SHIFTS, Fit, Scorer
from shiftfold.core.analysis.ranking.matching import ChainMatcher
from shiftfold.core.data.errors import InputError
from shiftfold.core.data.prediction import COIL, Prediction
from shiftfold.core.data.structure import CHI1, OMEGA, PHI, PSI
from shiftfold.core.data.table import Bools, Floats, ShiftTable, find_runs
from shiftfold.core.geometry.alignment import map_aligned_values
from shiftfold.core.geometry.backbone import TRANS, build_backbone
from shiftfold.core.geometry.superposition import compute_rmsd
from shiftfold.training.corpus.records import Record
from shiftfold.training.evaluation.context import EvaluationContext, keep_nuclei, remove_half_of_shifts
from shiftfold.training.evaluation.tables import Cell, Table, compute_percentage
from shiftfold.training.evaluation.wrong_segments import SEGMENT_LENGTH, SUBSTITUTIONS, generate_decoys

SUBCHAIN_LENGTH = 25  # residues of a short chain
LOOP_LENGTH = 6
WRONG_LOOP_ANGSTROMS = 1.5  # the least backbone RMSD from the true loop that makes another one wrong
_MIN_COIL_IN_LOOP = 4  # residues
_LOOPS_PER_PROTEIN = 3
_SEGMENT_CONDITIONS = ("all shifts", "H, N and CA", "H and N alone", "half assigned")
_FOLDING_RUN_PATH = "samples/fragments/gmr137"  # beside the corpus's folder


class _Case(NamedTuple):
    """Shifts, and the true angles of the whole protein, of which they cover `span`."""

    table: ShiftTable
    dihedrals: Floats
    span: slice = slice(None)


def evaluate_ranking(context: EvaluationContext) -> Iterator[Table]:
    if context.options.method != "fusion":
        return
    name, records = context.load_related_set("torsions")
    whole = [
        _Case(record.shift_table, _get_dihedrals(record)) for record in records if np.isfinite(record.angles).any()
    ]
    if not whole:
        return
    rng = np.random.default_rng(0)
    conditions: dict[str, Callable[[_Case], _Case]] = {
        "half assigned": lambda case: case._replace(table=remove_half_of_shifts(case.table, rng)),
        "H, N and CA": lambda case: case._replace(table=keep_nuclei(case.table, ("H", "N", "CA"))),
        "H and N alone": lambda case: case._replace(table=keep_nuclei(case.table, ("H", "N"))),
        f"{SUBCHAIN_LENGTH} residues": lambda case: _sample_subchain(case, rng),
    }
    predictions = context.predict_tables(case.table for case in whole)
    rows = [["all shifts", *_score_register_decoys(whole, predictions)]]
    by_condition = {"all shifts": predictions}
    for condition, change in conditions.items():
        cases = [change(case) for case in whole]
        by_condition[condition] = context.predict_tables(case.table for case in cases)
        rows.append([condition, *_score_register_decoys(cases, by_condition[condition])])
    header = ["Shifts", "True first", "True fits", "True does not fit", "Wrong fits", "Wrong does not fit"]
    title = f"True backbones beside the same out of register by 1 or 2, on {name}: % of {len(whole)} proteins"
    yield Table(title, [*header, "Cannot judge"], rows)
    yield _measure_wrong_segments(whole, {condition: by_condition[condition] for condition in _SEGMENT_CONDITIONS})
    yield from _tabulate_loop_decoys(whole, predictions, rng)
    yield from _tabulate_folding_run(context, context.data_directory.parent / _FOLDING_RUN_PATH)


def _get_dihedrals(record: Record) -> Floats:
    dihedrals = np.empty((len(record.sequence), 4))
    dihedrals[:, [PHI, PSI]] = record.angles
    dihedrals[:, OMEGA] = record.omega
    dihedrals[:, CHI1] = record.chi1
    return dihedrals


def _sample_subchain(case: _Case, rng: np.random.Generator) -> _Case:
    """Around a residue whose angles are known."""
    middle = int(rng.choice(np.flatnonzero(np.isfinite(case.dihedrals[:, PHI]))))
    start = max(0, min(middle - SUBCHAIN_LENGTH // 2, len(case.table) - SUBCHAIN_LENGTH))
    span = slice(start, start + SUBCHAIN_LENGTH)
    return _Case(case.table.select_residues(np.arange(len(case.table))[span]), case.dihedrals, span)


def _shift_register(dihedrals: Floats, shift: int) -> Floats:
    """The same backbone with the sequence moved along it. Its side chains would be built anew, so it has none."""
    moved = np.full_like(dihedrals, np.nan)
    sources = np.arange(len(dihedrals)) - shift
    inside = (sources >= 0) & (sources < len(dihedrals))
    moved[inside] = dihedrals[sources[inside]]
    moved[:, CHI1] = np.nan
    return moved


def _score_register_decoys(cases: Sequence[_Case], predictions: Sequence[Prediction]) -> list[Cell]:
    true_fits: list[Fit] = []
    wrong_fits: list[Fit] = []
    came_first = []
    for case, prediction in zip(cases, predictions, strict=True):
        scorer = Scorer(prediction)
        true = scorer.score_model(case.dihedrals[case.span])
        wrong = [scorer.score_model(_shift_register(case.dihedrals, shift)[case.span]) for shift in REGISTER_SHIFTS]
        came_first.append(all(true.score > fit.score for fit in wrong))
        true_fits.append(true)
        wrong_fits += wrong
    shares = [
        compute_percentage([fit.verdict == verdict for fit in fits])
        for fits in (true_fits, wrong_fits)
        for verdict in ("fits", "does not fit")
    ]
    return [compute_percentage(came_first), *shares, compute_percentage([not fit.can_judge for fit in true_fits])]


def _measure_wrong_segments(cases: Sequence[_Case], by_condition: Mapping[str, Sequence[Prediction]]) -> Table:
    """Return the percentage of models that fit although one segment is in the wrong state, for each substitution."""
    rng = np.random.default_rng(0)
    backbones = [case.dihedrals for case in cases]
    scorers_by_condition = [list(map(Scorer, predictions)) for predictions in by_condition.values()]
    rows: list[list[Cell]] = []
    for true_state, replacement in SUBSTITUTIONS:
        if decoys := list(generate_decoys(backbones, true_state, replacement, rng)):
            fit_rates = [
                compute_percentage(
                    [scorers[index].score_model(dihedrals).verdict == "fits" for index, dihedrals in decoys]
                )
                for scorers in scorers_by_condition
            ]
            rows.append([f"{true_state} as {replacement}", len(decoys), *fit_rates])
    title = f"One segment of {SEGMENT_LENGTH} residues in the wrong state: % of models that fit"
    return Table(title, ["Segment", "Models", *by_condition], rows)


def _find_loop_starts(prediction: Prediction, usable: Bools) -> list[int]:
    """Of the windows that are usable throughout, and mostly called coil."""
    is_coil = prediction.probabilities.argmax(axis=1) == COIL
    return [
        start
        for first, stop in find_runs(usable)
        for start in range(first, stop - LOOP_LENGTH + 1)
        if np.count_nonzero(is_coil[start : start + LOOP_LENGTH]) >= _MIN_COIL_IN_LOOP
    ]


def _compute_loop_rmsd(first: Floats, second: Floats) -> float:
    """Between two loops' (residue, 2) angles, in angstroms."""
    angles = np.pad([first, second], [(0, 0), (0, 0), (0, 1)], constant_values=TRANS)
    backbones = build_backbone(angles).reshape(2, -1, 3)
    return float(compute_rmsd(backbones[0], backbones[1]))


def _tabulate_loop_decoys(
    cases: Sequence[_Case], predictions: Sequence[Prediction], rng: np.random.Generator
) -> Iterator[Table]:
    """Give a loop the angles of another real loop, and see whether a listed stretch overlaps it."""
    starts = []
    donors = []
    for case, prediction in zip(cases, predictions, strict=True):
        starts.append(_find_loop_starts(prediction, np.isfinite(Scorer(prediction).compute_evidence(case.dihedrals))))
        donors += [case.dihedrals[start : start + LOOP_LENGTH, [PHI, PSI]] for start in starts[-1]]

    listed, worst, listed_anyway, stretch_counts = [], [], [], []
    for case, prediction, own_starts in zip(cases, predictions, starts, strict=True):
        scorer = Scorer(prediction)
        true = scorer.score_model(case.dihedrals)
        stretch_counts.append(len(true.stretches))
        for start in rng.permutation(own_starts)[:_LOOPS_PER_PROTEIN]:
            loop = slice(start, start + LOOP_LENGTH)
            donor = donors[rng.integers(len(donors))]
            if _compute_loop_rmsd(donor, case.dihedrals[loop, [PHI, PSI]]) < WRONG_LOOP_ANGSTROMS:
                continue
            altered = case.dihedrals.copy()
            altered[loop, [PHI, PSI]] = donor
            overlaps = _find_overlaps(scorer.score_model(altered), loop)
            listed.append(any(overlaps))
            worst.append(any(overlaps[:1]))
            listed_anyway.append(any(_find_overlaps(true, loop)))
    if listed:
        rows: list[list[Cell]] = [
            ["wrong loops that a listed stretch overlaps", compute_percentage(listed)],
            ["wrong loops that the worst stretch overlaps", compute_percentage(worst)],
            ["the same loops, listed in the true structure", compute_percentage(listed_anyway)],
            ["true structures with any stretch listed", compute_percentage([count > 0 for count in stretch_counts])],
        ]
        yield Table(f"One wrong loop of {LOOP_LENGTH} residues: {len(listed)} trials", ["", "%"], rows)


def _find_overlaps(fit: Fit, loop: slice) -> list[bool]:
    return [stretch.start < loop.stop and loop.start < stretch.stop for stretch in fit.stretches]


def _tabulate_folding_run(context: EvaluationContext, directory: Path) -> Iterator[Table]:
    if not directory.is_dir():
        return
    (prediction,) = context.predict_tables(shiftfold.read(directory / "shifts.tab"))
    (native,) = _read_core_coordinates(prediction, directory / "native.pdb")
    rows: list[list[Cell]] = []
    for path in sorted(directory.glob("*.out")):
        models = sorted(shiftfold.rank(prediction, path).models, key=lambda model: model.number)
        apart = compute_rmsds(native, _read_core_coordinates(prediction, path))
        worse_scores = np.array([-model.score for model in models])
        energies = np.array([model.energy for model in models], dtype=np.float64)
        correlations = [f"{_compute_rank_correlation(measure, apart):.2f}" for measure in (worse_scores, energies)]
        picked = [float(apart[measure.argmin()]) for measure in (worse_scores, energies)]
        rows.append([path.name, len(models), f"{apart.min():.1f} to {apart.max():.1f}", *correlations, *picked])
    header = ["File", "Models", "RMSD", "Score: rho", "Energy: rho", "RMSD of best score", "RMSD of lowest energy"]
    title = f"{directory.name}: CA RMSD from the true structure in angstroms, and Spearman's rho with it (1 is ideal)"
    yield Table(title, header, rows)


def _read_core_coordinates(prediction: Prediction, path: Path) -> Floats:
    """(model, residue, xyz): the CA atoms of the rigid core."""
    matcher, in_core = ChainMatcher(prediction), find_core_residues(prediction)
    cores = []
    for candidate in read_candidates([path]):
        if isinstance(candidate, InputError):
            raise candidate
        match = matcher.match_chain(candidate.chains, candidate.source)
        cores.append(map_aligned_values(match.chain.alpha_carbons, match.positions[in_core]))
    return np.array(cores)


def _compute_rank_correlation(first: Floats, second: Floats) -> float:
    return float(np.corrcoef(first.argsort().argsort(), second.argsort().argsort())[0, 1])
