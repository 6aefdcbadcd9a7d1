"""Thresholds, missing peaks, intensities and exchange regimes, on simulated HSQC lists."""

import csv
import json
from dataclasses import replace

import numpy as np
import pytest

import shiftfold
from shiftfold.core.analysis.series.threshold import estimate_thresholds
from shiftfold.core.constants.nuclei import H, N

EQUIVALENTS = (0, 0.25, 0.5, 1, 2, 4, 8)
BOUND_FRACTIONS = np.array([0, 0.147, 0.274, 0.469, 0.686, 0.84, 0.922])  # for Kd 60 µM and 100 µM of protein


def simulate_positions(rng, moving_count, noise_ppm, fractions):
    """Return the weighted changes of 70 peaks, of which the first `moving_count` move by 20 to 75 times the noise."""
    angles, lengths = (
        rng.uniform(0, 2 * np.pi, 70),
        noise_ppm * rng.uniform(20, 75, 70) * (np.arange(70) < moving_count),
    )
    ppm = np.multiply.outer(fractions, np.stack([np.cos(angles), np.sin(angles)], axis=1) * lengths[:, None])
    ppm += rng.normal(0, noise_ppm, ppm.shape)
    return ppm - ppm[0]


@pytest.fixture
def make_list(ubiquitin_table):
    """Return a function that simulates a list, with heights if it is given their ratios."""
    rng, count = np.random.default_rng(0), len(ubiquitin_table)
    heights = rng.uniform(0.5e6, 1.5e6, count)

    def simulate_list(name, *, change_ppm=0.0, absent=(), ratios=None):
        ppm = np.full_like(ubiquitin_table.ppm, np.nan)
        ppm[:, [H, N]] = ubiquitin_table.ppm[:, [H, N]] + rng.normal(0, (0.001, 0.008), (count, 2))
        ppm[:, H] += change_ppm
        ppm[list(absent)] = np.nan
        peak_height = None if ratios is None else heights * ratios + rng.normal(0, 2e4, count) + 0 * ppm[:, H]
        return replace(ubiquitin_table, ppm=ppm, source=f"{name}.list", peak_height=peak_height)

    return simulate_list


@pytest.mark.parametrize("noise_ppm", [0.002, 0.008])
@pytest.mark.parametrize(
    ("moving_count", "fractions"), [(0, [0, 1]), (35, [0, 1]), (62, [0, 1]), (70, BOUND_FRACTIONS)]
)
def test_the_threshold_follows_the_noise_however_many_peaks_move(moving_count, fractions, noise_ppm):
    rng = np.random.default_rng(0)
    thresholds = [
        estimate_thresholds(simulate_positions(rng, moving_count, noise_ppm, fractions))[-1] for _ in range(30)
    ]
    assert 4 < np.median(thresholds) / noise_ppm < 6
    assert max(thresholds) < 12 * noise_ppm


def test_two_lists_with_no_stationary_peak_get_a_default_threshold_and_a_note(make_list):
    change_ppm = np.linspace(0.05, 0.15, 76) * (-1) ** np.arange(76)
    series = shiftfold.series([make_list("free"), make_list("bound", change_ppm=change_ppm)])
    assert series.significant[1].sum() == np.isfinite(series.perturbation_ppm[1]).sum()
    assert "unknown_noise" in [note.code for note in series.notes]


def test_a_doubtful_peak_is_missing_and_has_neither_vanished_nor_appeared(make_list):
    free = replace(make_list("free", absent=[4]), doubtful=frozenset({4}))
    bound = replace(make_list("bound", absent=[10, 20]), doubtful=frozenset({10}))
    assert shiftfold.series([free, bound]).peak_statuses[1, [4, 10, 20]].tolist() == ["missing", "missing", "vanished"]


@pytest.mark.parametrize("order", ["residue", "proton"])
def test_the_peaks_cut_off_a_list_have_not_vanished(make_list, ubiquitin_table, order):
    tail = range(60, 76) if order == "residue" else np.flatnonzero(ubiquitin_table.ppm[:, H] > 9.1)
    series = shiftfold.series([make_list("free"), make_list("bound", absent=[29, *tail])])
    assert np.flatnonzero(series.vanished[1]).tolist() == [29]
    assert "truncated_list" in [note.code for note in series.notes]


def test_a_terminal_site_vanishes_if_other_lists_or_the_intensities_confirm_it(make_list):
    tail = range(68, 76)
    repeated = [make_list("apo"), make_list("1eq", absent=tail), make_list("2eq", absent=tail)]
    assert shiftfold.series(repeated).vanished[1:, tail].all()
    broadened = [
        make_list("dia", ratios=1),
        make_list("para", absent=tail, ratios=np.clip((68 - np.arange(76)) / 8, 0, 1)),
    ]
    assert shiftfold.series(broadened).vanished[1, tail].all()


@pytest.mark.parametrize("gain", [1, 0.5])
@pytest.mark.parametrize("attenuated_count", [0, 10, 40, 68])
def test_attenuated_peaks_are_found_however_many_they_are(make_list, attenuated_count, gain):
    is_attenuated = np.arange(76) < attenuated_count
    ratios = gain * np.where(is_attenuated, np.linspace(0.15, 0.45, 76), 1)
    series = shiftfold.series([make_list("free", ratios=1), make_list("bound", ratios=ratios)])
    np.testing.assert_array_equal(series.attenuated[1], is_attenuated & np.isfinite(series.perturbation_ppm[1]))
    assert series.intensities.baseline[1] == pytest.approx(gain, rel=0.05)


@pytest.mark.parametrize("noise", [None, 2e4])
def test_the_errors_of_a_pre_pair_match_its_scatter(make_list, noise):
    ratios = 1 - np.exp(-(((np.arange(76) - 30) / 12) ** 4))
    series = shiftfold.series([make_list("dia", ratios=1), make_list("para", ratios=ratios)], intensity_noise=noise)
    z_scores = (series.intensities.ratio[1] - ratios) / series.intensities.error[1]
    assert 0.7 < np.sqrt(np.nanmean(z_scores**2)) < 1.4


def test_ratios_of_volumes_are_corrected_for_dilution_and_scans(make_list):
    lists = [make_list("free", ratios=1), make_list("bound", ratios=0.8 * 2)]
    lists = [replace(table, peak_height=None, peak_volume=table.peak_height) for table in lists]
    text = "file,stock (mM),volume,added,protein (uM),scans\nfree,1,400,0,100,8\nbound,,,100,,16\n"
    intensities = shiftfold.series(lists, point_table_text=text).intensities
    assert (intensities.measure, intensities.baseline[1]) == ("volume", pytest.approx(1, abs=0.02))


def test_intensities_are_in_every_output(make_list, tmp_path):
    ratios = np.where(np.arange(76) == 9, 0.3, 1)
    shiftfold.series([make_list("free", ratios=1), make_list("bound", ratios=ratios)], output=tmp_path)
    rows = csv.DictReader((tmp_path / "series.tsv").read_text().splitlines(), delimiter="\t")
    (row,) = [row for row in rows if row["attenuated"] == "true"]
    assert (row["residue"], float(row["intensity_ratio"])) == ("10", pytest.approx(0.3, abs=0.06))
    point = json.loads((tmp_path / "series.json").read_text())["points"][1]
    assert point["intensity_ratio_error"][9] == float(row["intensity_ratio_error"])
    assert "Attenuated" in (tmp_path / "series.svg").read_text()
    assert "select attenuated, shiftfold and resi 10," in (tmp_path / "series.pml").read_text()
    assert "name attenuated shiftfold & :10\n" in (tmp_path / "series.cxc").read_text()


def test_exchange_regimes_are_told_apart_and_only_fast_exchange_gives_kd(make_list):
    fast, jumping, fading, broadening, reappearing, overlooked = [2, 3, 4], 10, 11, 12, 13, 14
    lists = []
    for index, (equivalents, fraction) in enumerate(zip(EQUIVALENTS, BOUND_FRACTIONS, strict=True)):
        change_ppm, ratios = np.zeros(76), np.ones(76)
        change_ppm[[*fast, broadening, reappearing]] = 0.15 * fraction
        change_ppm[jumping] = 0.15 * (fraction > 0.5)
        ratios[[fading, broadening]] = 1 - fraction, 1 - 3.2 * fraction * (1 - fraction)
        absent = [reappearing, overlooked] if index in (2, 3) else []
        lists.append(make_list(f"{equivalents}eq", change_ppm=change_ppm, absent=absent, ratios=ratios))
    series = shiftfold.series(lists, protein=100)
    expected = dict.fromkeys(fast, "fast") | {jumping: "slow", fading: "slow"}
    expected |= {broadening: "intermediate", reappearing: "intermediate"}
    assert {index: regime for index, regime in enumerate(series.exchange) if regime} == expected
    assert series.peak_statuses[2, [reappearing, overlooked]].tolist() == ["vanished", "missing"]
    assert series.binding.joint_residues == tuple(fast)
    assert series.binding.curves[broadening].kd.verdict == "poor_fit"
