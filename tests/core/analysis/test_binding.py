"""Kd from simulated titrations. `benchmarks/kd_coverage.py` measures the intervals' coverage on more of them."""

from dataclasses import replace

import numpy as np
import pytest

from shiftfold.core.analysis.series.binding import fit_binding
from shiftfold.core.analysis.series.isotherm import Titration

PROTEIN_UM = 100.0
FULL_EQUIVALENTS = (0, 0.25, 0.5, 1, 2, 4, 8, 16, 32)
SPAN_PPM, NOISE_PPM = (0.1, 0.7), (0.002, 0.015)  # standard deviations, for H and N
RESIDUE_COUNT = 5


def fit_all_residues(ppm, titration):
    return fit_binding(ppm, titration, np.ones(ppm.shape[1], dtype=bool), np.zeros(ppm.shape[1], dtype=bool))


def compute_expected_bound_fraction(protein, ligand, kd):
    """The textbook quadratic, which is independent of the product's form of it."""
    total = protein + ligand + kd
    return (total - np.sqrt(total**2 - 4 * protein * ligand)) / (2 * protein)


def simulate_titration(rng, kd, equivalents=FULL_EQUIVALENTS, pipetting=0.0, protein=PROTEIN_UM):
    """Return the changes in ppm and the nominal concentrations. `kd` is one number, or one for each residue."""
    ligand = PROTEIN_UM * np.array(equivalents, dtype=float)
    protein = np.broadcast_to(protein, ligand.shape)
    true_ligand = ligand * rng.normal(1, pipetting, len(ligand))
    bound_fraction = compute_expected_bound_fraction(
        protein[:, None], true_ligand[:, None], np.broadcast_to(kd, RESIDUE_COUNT)
    )
    ppm = bound_fraction[..., None] * rng.normal(0, SPAN_PPM, (RESIDUE_COUNT, 2))
    ppm += rng.normal(0, NOISE_PPM, ppm.shape)
    return ppm - ppm[0], Titration(protein, ligand)


def test_intervals_of_tight_binding_hold_the_true_kd_despite_pipetting_errors():
    rng = np.random.default_rng(0)
    kds = [fit_all_residues(*simulate_titration(rng, 10, pipetting=0.03)).kd for _ in range(60)]
    assert np.mean([kd.low <= 10 <= kd.high for kd in kds]) > 0.88
    assert np.median([kd.high - kd.low for kd in kds]) < 7


@pytest.mark.parametrize("stated_error", [{"pipetting_error": 0.1}, {"stock_error": 0.1}])
def test_a_stated_concentration_error_widens_the_interval(stated_error):
    ppm, titration = simulate_titration(np.random.default_rng(0), 30)
    default, stated = fit_all_residues(ppm, titration).kd, fit_all_residues(ppm, replace(titration, **stated_error)).kd
    assert stated.high - stated.low > 1.5 * (default.high - default.low)


def test_the_stock_error_covers_a_wrong_protein_concentration():
    ppm, titration = simulate_titration(np.random.default_rng(0), 10, protein=115)
    nominal = replace(titration, protein_um=np.full(len(ppm), PROTEIN_UM))
    assert fit_all_residues(ppm, nominal).kd.value > 12
    assert fit_all_residues(ppm, replace(nominal, stock_error=0.1)).kd.low < 10


@pytest.mark.parametrize(("targets", "sources"), [([3], [2]), ([3], [4]), ([1], [0]), ([8], [4]), ([2, 4], [4, 2])])
def test_lists_under_the_wrong_concentration_are_outlying_points(targets, sources):
    ppm, titration = simulate_titration(np.random.default_rng(7), 60)
    assert fit_all_residues(ppm, titration).outlying_points == ()
    ppm[targets] = ppm[sources]
    assert fit_all_residues(ppm, titration).outlying_points == tuple(targets)


@pytest.mark.parametrize(
    ("kd", "equivalents", "verdict"),
    [
        (1000, (0, 0.5, 1, 2, 4), "too_weak"),
        (1e4, FULL_EQUIVALENTS, "too_weak"),
        (0.01, FULL_EQUIVALENTS, "too_tight"),
        (1, FULL_EQUIVALENTS, "too_tight"),
        (1, (0, 0.1, 0.2, 0.3, 0.4), "undetermined"),
    ],
)
def test_an_unmeasurable_kd_gives_a_valid_bound_and_no_value(kd, equivalents, verdict):
    rng = np.random.default_rng(1)
    for _ in range(4):
        result = fit_all_residues(*simulate_titration(rng, kd, equivalents)).kd
        assert (result.verdict, np.isnan(result.value)) == (verdict, True)
        assert result.low <= kd <= result.high


def test_dilution_is_allowed_for():
    result = fit_all_residues(
        *simulate_titration(np.random.default_rng(2), 20, protein=np.linspace(100, 50, len(FULL_EQUIVALENTS)))
    ).kd
    assert result.value == pytest.approx(20, rel=0.15)


def test_peaks_that_jump_as_in_slow_exchange_give_no_constant():
    ppm, titration = simulate_titration(np.random.default_rng(3), 100)
    ppm[:4], ppm[4:] = 0, ppm[-1]
    assert fit_all_residues(ppm, titration).kd.verdict == "poor_fit"


def test_a_misassigned_or_fading_peak_stays_out_of_the_joint_fit():
    ppm, titration = simulate_titration(np.random.default_rng(4), 100)
    ppm[3, 0] = -ppm[-1, 0]
    ppm[6:, 1] = np.nan
    result = fit_all_residues(ppm, titration)
    assert result.joint_residues == (2, 3, 4)
    assert (result.outlying_residues, result.curves[0].outlying_point) == ([0], 3)
    assert result.kd.value == pytest.approx(100, rel=0.1)


def test_residues_at_a_second_site_are_named():
    assert {3, 4} <= set(
        fit_all_residues(*simulate_titration(np.random.default_rng(5), [30, 30, 30, 600, 600])).inconsistent_residues
    )


def test_noise_alone_gives_no_curve():
    rng = np.random.default_rng(6)
    _, titration = simulate_titration(rng, 100)
    result = fit_all_residues(rng.normal(0, NOISE_PPM, (len(FULL_EQUIVALENTS), 300, 2)), titration)
    assert (result.kd.verdict, result.curves) == ("undetermined", {})
