"""Backbones from angles, against gemmi's dihedrals and superposition."""

import gemmi
import numpy as np
import pytest

from shiftfold.core.geometry.backbone import build_backbone
from shiftfold.core.geometry.superposition import center_points, compute_rmsd, fit_rotation


def to_gemmi_positions(points):
    return [gemmi.Position(*point) for point in points.reshape(-1, 3)]


def test_a_built_backbone_has_the_requested_angles_and_ideal_bonds():
    angles = np.random.default_rng(0).uniform(-179, 179, (2, 6, 3))
    angles[:, 0, [0, 2]] = angles[:, -1, 1] = np.nan
    for expected_angles, backbone in zip(angles, build_backbone(angles), strict=True):
        atoms = to_gemmi_positions(backbone)
        actual_angles = [np.degrees(gemmi.calculate_dihedral(*atoms[i : i + 4])) for i in range(len(atoms) - 3)]
        assert actual_angles == pytest.approx(expected_angles[:, [2, 0, 1]].ravel()[2:-1])
        assert [atoms[i].dist(atoms[i + 1]) for i in range(3)] == pytest.approx([1.458, 1.525, 1.329])
        bond_angles = [np.degrees(gemmi.calculate_angle(*atoms[i : i + 3])) for i in range(3)]
        assert bond_angles == pytest.approx([111.2, 116.2, 121.7])


def test_rmsd_matches_gemmi_and_excludes_reflections():
    first, second = np.random.default_rng(1).normal(0, 3, (2, 20, 12, 3))
    expected = [
        gemmi.superpose_positions(to_gemmi_positions(points), to_gemmi_positions(second[0])).rmsd for points in first
    ]
    assert compute_rmsd(first, second[0]) == pytest.approx(expected)
    displacements = center_points(first) @ fit_rotation(first, second[0]) - center_points(second[0])
    assert np.sqrt(np.square(displacements).sum(axis=-1).mean(axis=-1)) == pytest.approx(expected)
    assert compute_rmsd(first, first + 5).max() < 1e-6
    assert compute_rmsd(first, -first).min() > 1
