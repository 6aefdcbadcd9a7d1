"""From peaks to a structure, and from its assignments to files that read back."""

from dataclasses import replace

import numpy as np
import pytest
from noesy_samples import create_structure, create_table, simulate_peaks, transform_column
from support import require_shared_path

import shiftfold
from shiftfold.adapters.readers.noesy import read_peak_lists
from shiftfold.adapters.readers.restraints import read_restraints
from shiftfold.adapters.writers.noesy.nef import render_nef_project
from shiftfold.adapters.writers.noesy.xeasy import render_xeasy_files
from shiftfold.core.analysis.noesy.candidates import find_candidates
from shiftfold.core.analysis.noesy.resonances import build_resonances
from shiftfold.core.folding.inputs import FoldingInputs
from shiftfold.core.folding.noesy.cycles import calculate_noesy_structure
from shiftfold.core.folding.tasks import TaskRunner
from shiftfold.core.geometry.superposition import compute_rmsd
from shiftfold.training.evaluation.folding_cases import load_project
from shiftfold.training.evaluation.noesy import check_long_range_assignments, degrade_data, load_noesy_data


def fold_peaks(peak_lists, table=None, thread_count=1, on_progress=None):
    inputs = FoldingInputs(shiftfold.predict(table or create_table()))
    return calculate_noesy_structure(inputs, peak_lists, 2, TaskRunner(0, thread_count, on_progress))


def simulate_lists():
    return [simulate_peaks("HhC")[0], simulate_peaks("NhH")[0]]


@pytest.fixture(scope="module")
def result():
    return fold_peaks(simulate_lists())


def test_simulated_peaks_give_their_structure(result):
    structure, ensemble = create_structure(), result.fold.ensemble
    atoms = structure.table.find_atoms("CA")[result.fold.is_ordered]
    assert compute_rmsd(ensemble.coordinates[0, atoms], structure.coordinates[0, atoms]) < 1.5
    assert np.mean(check_long_range_assignments(result.selection, structure)) > 0.95
    assert result.score.verdict == "fits"


def test_result_does_not_depend_on_threads_and_progress_rises(result):
    fractions = []
    again = fold_peaks(simulate_lists(), thread_count=2, on_progress=lambda _, fraction: fractions.append(fraction))
    np.testing.assert_array_equal(again.fold.ensemble.coordinates, result.fold.ensemble.coordinates)
    assert np.diff(fractions).min() > -1e-9
    assert fractions[-1] == pytest.approx(1.0)


def test_scrambled_peaks_are_not_reliable():
    permute = np.random.default_rng(0).permutation
    fold = fold_peaks([transform_column(peaks, 1, permute) for peaks in simulate_lists()]).fold
    assert fold.verdict == "unreliable"
    assert any("NOESY" in reason for reason in fold.verdict_reasons)


def test_peaks_of_other_shifts_are_not_reliable():
    other = replace(create_table(1), ppm=np.random.default_rng(0).normal(create_table().ppm, [0.3, 0.3, 2, 2, 2, 2]))
    result = fold_peaks([simulate_peaks("HhC", other)[0]])
    assert result.fold.verdict == "unreliable"
    assert "no NOESY peak list matches the shifts" in result.fold.verdict_reasons
    assert result.selection.count_peaks()[0].assigned_count == 0


def test_nef_project_reads_back(result, tmp_path):
    path = tmp_path / "project.nef"
    path.write_text(render_nef_project(result.selection, result.fold.restraints))
    table = shiftfold.read(path)[0]
    assert build_resonances(table).list_shifts() == pytest.approx(build_resonances(create_table()).list_shifts())
    assert len(read_restraints(path, [table]).distances) == len(result.fold.restraints.distances)
    for actual, expected in zip(read_peak_lists(path, table), result.selection.build_peak_lists(), strict=True):
        assert actual.assignments == expected.assignments
        np.testing.assert_allclose(actual.positions_ppm, expected.positions_ppm)


def test_xeasy_files_read_back(result, tmp_path):
    for name, text in render_xeasy_files(result.selection).items():
        (tmp_path / name).write_text(text)
    table = shiftfold.read(tmp_path / "assigned.prot", sequence=tmp_path / "assigned.seq")[0]
    peak_lists = read_peak_lists(tmp_path / "assigned_HhC.peaks", table)
    candidates = find_candidates(build_resonances(table), peak_lists)
    peak_count = len(peak_lists[0])
    expected = {
        (peak, *item[:2])
        for peak, items in result.selection.alternatives.items()
        for item in items
        if peak < peak_count
    }
    assert "#CYANAFORMAT NhH" in (tmp_path / "assigned_NhH.peaks").read_text()
    assert candidates.is_user_assigned.sum() == len({peak for peak, *_ in expected})
    assert expected <= set(zip(candidates.peaks, candidates.first, candidates.second, strict=True))


def test_degradation_has_the_stated_size():
    directory = require_shared_path("folding/projects/2loj")
    data = load_noesy_data(load_project(directory).table)
    degraded = degrade_data(data, np.random.default_rng(0))
    shift_counts = [np.isfinite(list(item.table.side_chain_ppm.values())).sum() for item in (degraded, data)]
    assert sum(map(len, degraded.peak_lists)) / sum(map(len, data.peak_lists)) == pytest.approx(1.2, abs=0.01)
    assert shift_counts[0] / shift_counts[1] == pytest.approx(0.9, abs=0.05)
