"""How often the intervals of `series` hold a known Kd, in simulated titrations. It prints the table in docs/series.md.

Run as `python benchmarks/kd_coverage.py [--titrations N] [--seed S]`.
"""

import argparse
from collections.abc import Iterator

import numpy as np

from shiftfold.core.analysis.series.binding import Binding, fit_binding
from shiftfold.core.analysis.series.isotherm import Titration
from shiftfold.core.data.table import Floats

PROTEIN_UM = np.full(9, 100.0)
LIGAND_UM = PROTEIN_UM * np.array([0, 0.25, 0.5, 1, 2, 4, 8, 16, 32])
KDS_UM = (10, 100, 1000)
PIPETTING_ERRORS = (0.0, 0.03)
RESIDUE_COUNT = 5
SPAN_PPM, NOISE_PPM = (0.1, 0.7), (0.002, 0.015)  # standard deviations, for H and N


def simulate_changes(kd_um: int, pipetting_error: float, count: int, seed: int) -> Iterator[Floats]:
    """Yield each titration's changes from its first point, (point, residue, H or N)."""
    rng = np.random.default_rng([seed, kd_um, round(100 * pipetting_error)])
    for _ in range(count):
        ligand_um = LIGAND_UM * rng.normal(1, pipetting_error, len(LIGAND_UM))
        total_um = PROTEIN_UM + ligand_um + kd_um
        bound_fraction = (total_um - np.sqrt(total_um**2 - 4 * PROTEIN_UM * ligand_um)) / (2 * PROTEIN_UM)
        ppm = bound_fraction[:, None, None] * rng.normal(0, SPAN_PPM, (RESIDUE_COUNT, 2))
        ppm += rng.normal(0, NOISE_PPM, ppm.shape)
        yield ppm - ppm[0]


def format_results(bindings: list[Binding], kd_um: int) -> list[str]:
    """A joint fit that gives no interval counts as a miss. Of single residues, those with a fitted value count."""
    joint_kds = [binding.kd for binding in bindings]
    residue_kds = [
        curve.kd for binding in bindings for curve in binding.curves.values() if curve.kd.verdict == "fitted"
    ]
    fractions = [
        np.mean([kd.verdict == "fitted" and kd.low <= kd_um <= kd.high for kd in joint_kds]),
        np.mean([abs(kd.value - kd_um) <= kd.error for kd in joint_kds]),
        np.median([kd.high - kd.low for kd in joint_kds]) / kd_um,
        np.mean([kd.low <= kd_um <= kd.high for kd in residue_kds]),
        np.mean([bool(binding.outlying_points or binding.outlying_residues) for binding in bindings]),
    ]
    return [f"{fraction:.1%}" for fraction in fractions]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--titrations", type=int, default=600, help="for each row")
    parser.add_argument("--seed", type=int, default=2027)
    arguments = parser.parse_args()
    print("| Kd / protein | Pipetting error | In the 95% interval | Within one error | Median width / Kd | ", end="")
    print("Single residues in theirs | Outlier named |\n|---|---|---|---|---|---|---|")
    titration, is_significant = Titration(PROTEIN_UM, LIGAND_UM), np.ones(RESIDUE_COUNT, dtype=bool)
    for pipetting_error in PIPETTING_ERRORS:
        for kd_um in KDS_UM:
            changes = simulate_changes(kd_um, pipetting_error, arguments.titrations, arguments.seed)
            bindings = [fit_binding(change_ppm, titration, is_significant, ~is_significant) for change_ppm in changes]
            cells = [f"{kd_um / PROTEIN_UM[0]:g}", f"{pipetting_error:.0%}", *format_results(bindings, kd_um)]
            print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
