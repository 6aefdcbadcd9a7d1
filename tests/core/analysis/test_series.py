import csv
import json
from dataclasses import replace

import numpy as np
import pytest
import support
from hypothesis import given
from hypothesis import strategies as st

import shiftfold
from shiftfold import Sample, ShiftTable
from shiftfold.core.analysis.propensity import HELIX_PPM
from shiftfold.core.constants.nuclei import CA, CB, C, H, N
from shiftfold.core.preprocessing.random_coil import compute_random_coil

SEQUENCE = "GSEKTDNAQSGLKEAMRQAEELRKGSTNDVQGESKTAYG"
SAMPLE = Sample(ph=6.0, temperature=288.0)
COIL = replace(ShiftTable.from_sequence(SEQUENCE, compute_random_coil(SEQUENCE, SAMPLE)), sample=SAMPLE)


def perturb_shifts(table, where, by):
    ppm = table.ppm.copy()
    ppm[where] += by
    return replace(table, ppm=ppm)


def test_a_growing_helix_and_its_perturbation_are_followed():
    helix_fractions = np.array([0, 0.2, 0.4])
    series = shiftfold.series(
        [perturb_shifts(COIL, np.s_[10:24], fraction * HELIX_PPM) for fraction in helix_fractions]
    )
    assert series.propensity[:, 17] == pytest.approx(helix_fractions, abs=0.07)
    assert series.propensity_change[:, 32] == pytest.approx(0)
    assert series.perturbation_ppm[:, 17] == pytest.approx(
        helix_fractions * np.hypot(HELIX_PPM[H], 0.14 * HELIX_PPM[N])
    )


def test_one_set_of_offsets_keeps_a_change_of_the_whole_chain(ubiquitin_table):
    misreferenced = perturb_shifts(ubiquitin_table, np.s_[:, [CA, CB, C]], 2.7)
    points = [misreferenced, perturb_shifts(misreferenced, np.s_[:, [CA, CB, C]], 1.0)]
    series = shiftfold.series(points)
    assert series.offsets_ppm[1, CA] == series.offsets_ppm[0, CA] == pytest.approx(2.7, abs=0.5)
    assert np.nanmedian(np.diff(series.secondary_shifts[..., CA], axis=0)) == pytest.approx(1.0)
    assert "--separate-offsets" in series.notes[0].message
    separate = shiftfold.series(points, separate_offsets=True)
    assert np.nanmax(np.abs(separate.change_ppm[1, :, CA])) < 0.2


@given(st.sets(st.integers(0, 5), max_size=4), st.integers(0, 70), st.integers(0, 20), st.booleans())
def test_lost_shifts_are_missing_and_never_a_change(ubiquitin_table, nuclei, start, length, reverse):
    reduced = perturb_shifts(
        perturb_shifts(ubiquitin_table, np.s_[:, sorted(nuclei)], np.nan), np.s_[start : start + length], np.nan
    )
    series = shiftfold.series([reduced, ubiquitin_table] if reverse else [ubiquitin_table, reduced])
    assert (np.isnan(series.change_ppm[1]) == np.isnan(reduced.ppm)).all()
    assert np.isnan(series.propensity_change[1, start : start + length]).all()
    for change in (series.change_ppm, series.propensity_change, np.diff(series.propensity, axis=0)):
        assert np.nanmax(np.abs(change)) < 1e-9


def test_a_point_that_states_no_conditions_has_the_first_points():
    series = shiftfold.series([COIL, replace(COIL, sample=Sample())])
    np.testing.assert_array_equal(*series.secondary_shifts)


def test_a_tagged_and_renumbered_mutant_lines_up(ubiquitin_table):
    ppm = np.vstack([np.full((3, 6), np.nan), perturb_shifts(ubiquitin_table, np.s_[[43, 44], H], 0.3).ppm])
    mutant = ShiftTable.from_sequence(
        "GSH" + ubiquitin_table.sequence[:43] + "V" + ubiquitin_table.sequence[44:], ppm, first_residue=98
    )
    series = shiftfold.series([ubiquitin_table, mutant])
    assert np.flatnonzero(series.mutated[1]).tolist() == [43]
    assert np.flatnonzero(series.perturbation_ppm[1] > 1e-9).tolist() == [44]


def test_lists_that_form_no_series_are_rejected(ubiquitin_table):
    carbons, amides = (
        perturb_shifts(ubiquitin_table, np.s_[:, :CA], np.nan),
        perturb_shifts(ubiquitin_table, np.s_[:, CA:], np.nan),
    )
    cases = {
        "two or more": [ubiquitin_table],
        "does not match": [ubiquitin_table, COIL],
        "no shift in common": [carbons, amides],
        "`chain`": [ubiquitin_table, replace(ubiquitin_table, chain="B")],
    }
    for cause, tables in cases.items():
        with pytest.raises(shiftfold.InputError, match=cause):
            shiftfold.series(tables)


@pytest.fixture
def series_directory(ubiquitin_table, tmp_path):
    for amount in (0, 0.5, 2, 10):
        point = perturb_shifts(ubiquitin_table, np.s_[29, H], amount / 100)
        shiftfold.write(perturb_shifts(point, 30, np.nan) if amount == 2 else point, tmp_path / f"in/{amount}eq.tab")
    return tmp_path / "in"


def test_the_command_orders_a_directory_by_number_and_gives_one_table(series_directory, tmp_path):
    stdout = support.run_shiftfold("series", series_directory, "--tsv", "-o", tmp_path / "out").stdout
    assert stdout == (tmp_path / "out/series.tsv").read_text()
    rows = list(csv.DictReader(stdout.splitlines(), delimiter="\t"))
    changes = [(row["point"], float(row["perturbation_ppm"])) for row in rows if row["residue"] == "30"]
    assert changes == [("0eq", 0), ("0.5eq", 0.005), ("2eq", 0.02), ("10eq", 0.1)]
    (vanished_row,) = [row for row in rows if row["peak"] == "vanished"]
    assert (
        vanished_row["point"],
        vanished_row["residue"],
        vanished_row["perturbation_ppm"],
        vanished_row["propensity"],
    ) == ("2eq", "31", "", "")
    assert "0.5eq" in (tmp_path / "out/series.svg").read_text()


def test_the_command_takes_each_points_label_and_temperature(series_directory, tmp_path):
    files = (series_directory / "10eq.tab", series_directory / "0eq.tab")
    summary = support.run_shiftfold(
        "series", *files, "--labels", "=A1,warm", "--temperatures", "278,308", "-o", tmp_path
    ).stdout
    assert "I30 0.100" in summary
    points = json.loads((tmp_path / "series.json").read_text())["points"]
    assert [(point["label"], point["sample"]["temperature"]) for point in points] == [("=A1", 278), ("warm", 308)]
    assert "\n'=A1\t" in (tmp_path / "series.tsv").read_text()
    for misreferenced in ("278", "278,25", "278,hot"):
        support.run_shiftfold("series", *files, "--temperatures", misreferenced, status=2)
