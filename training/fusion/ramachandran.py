"""The mixture of von Mises components whose weights the network predicts for each residue's (phi, psi)."""

import numpy as np

from shiftfold.core.data.table import Floats
from shiftfold.core.data.torsions import MixtureComponents
from shiftfold.core.inference.fusion_network import apply_softmax

_MAX_KAPPA = np.radians(4.0) ** -2


def encode_angles(angles: Floats) -> Floats:
    """Encode (..., 2) `angles` in degrees as (..., 5): cos phi, cos psi, sin phi, sin psi and 1."""
    radians = np.radians(angles)
    return np.concatenate([np.cos(radians), np.sin(radians), np.ones_like(radians[..., :1])], axis=-1)


def build_log_density_matrix(components: MixtureComponents) -> Floats:
    """Return the (5, component) matrix for which `encode_angles(angles) @ matrix` is each component's log density."""
    matrix = encode_angles(components.centres)
    matrix[:, :4] *= np.tile(components.kappas, 2)
    matrix[:, 4] = -np.log(2 * np.pi * np.i0(components.kappas)).sum(axis=1)
    return matrix.T


def fit_components(angles: Floats, component_count: int, rng: np.random.Generator) -> MixtureComponents:
    """Fit the mixture by expectation-maximisation. Dense regions are undersampled, so that rare ones are covered."""
    angles = angles[np.isfinite(angles).all(axis=1)].astype(np.float64)
    _, cell_indices, cell_counts = np.unique((angles // 10) @ [100, 1], return_inverse=True, return_counts=True)
    sampling_weights = cell_counts[cell_indices] ** -0.35
    angles = angles[rng.choice(len(angles), 20_000, p=sampling_weights / sampling_weights.sum())]
    points, mixture_weights = encode_angles(angles), np.ones(component_count)
    components = MixtureComponents(angles[:component_count], np.full((component_count, 2), 30.0))
    for _ in range(40):
        sums = apply_softmax(points @ build_log_density_matrix(components) + np.log(mixture_weights)).T @ points
        mixture_weights = sums[:, 4] + 1e-6
        resultant_length = np.hypot(sums[:, :2], sums[:, 2:4]) / mixture_weights[:, None]
        kappas = resultant_length * (2 - resultant_length**2) / (1 - resultant_length**2 + 1e-9)
        components = MixtureComponents(np.degrees(np.arctan2(sums[:, 2:4], sums[:, :2])), kappas.clip(2, _MAX_KAPPA))
    return components
