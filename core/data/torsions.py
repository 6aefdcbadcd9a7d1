"""Backbone angles: each residue's distribution over (phi, psi), and the derived estimates, widths and classes."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from shiftfold.core.data.table import Bools, Floats, Ints

ABEGO = "ABEGO"
TOLERANCE_DEGREES = 25.0  # the maximum RMS error over phi and psi of a correct estimate
WIDTH_COVERAGE = 0.68  # the fraction of true angles that lie within dphi, or dpsi

# Chosen on the validation set, with `shiftfold evaluate --report angles --set valid`.
_MIN_STRONG_PROBABILITY, _MIN_GENEROUS_PROBABILITY = 0.6, 0.4  # thresholds on `p_within`
_BIMODAL_PROBABILITY = 0.3  # a distribution with more probability beyond _FAR_DEGREES of the estimate is bimodal
_FAR_DEGREES = 60.0
_DYNAMIC_S2 = 0.6  # as in TALOS

_CELL_DEGREES = 2.5  # the bin width of an angle's tabulated distribution
_CELL_COUNT = round(360 / _CELL_DEGREES)
_CELL_CENTRES = np.arange(-180 + _CELL_DEGREES / 2, 180, _CELL_DEGREES)
_MAP_CELLS = 36  # along each side of `Torsions.density`
_EDGE_STEEPNESS = 1.2  # of the tanh that approximates a component's cumulative distribution
_BLOCK_RESIDUES = 1024
_NEGLIGIBLE_PROBABILITY = 1e-18  # products of smaller values can underflow in single precision, which is slow


def iter_blocks(residue_count: int) -> Iterator[slice]:
    """Yield slices of _BLOCK_RESIDUES rows, which bound the size of per-residue temporary arrays."""
    return (slice(start, start + _BLOCK_RESIDUES) for start in range(0, residue_count, _BLOCK_RESIDUES))


def wrap_degrees(degrees: Floats) -> Floats:
    """Return `degrees` wrapped to the range -180 to 180."""
    return np.asarray(degrees - 360 * np.rint(degrees / 360))


def compute_angle_error(first: Floats, second: Floats) -> Floats:
    """Return the root mean square of the wrapped differences of (phi, psi) pairs, which lie along the last axis."""
    phi = wrap_degrees(first[..., 0] - second[..., 0])
    psi = wrap_degrees(first[..., 1] - second[..., 1])
    return np.asarray(np.sqrt((phi**2 + psi**2) / 2))


def get_abego_bins(angles: Floats) -> Ints:
    """Return the index in ABEGO of each (phi, psi) pair along the last axis, assuming a trans peptide bond."""
    phi, psi = angles[..., 0], angles[..., 1]
    conditions = {"A": (phi < 0) & _is_psi_of_a(psi), "B": phi < 0, "G": _is_psi_of_g(psi)}
    return np.select(list(conditions.values()), [ABEGO.index(letter) for letter in conditions], ABEGO.index("E"))


def _is_psi_of_a(psi: Floats) -> Bools:
    return (psi > -125) & (psi <= 50)


def _is_psi_of_g(psi: Floats) -> Bools:
    return np.abs(psi) <= 100


def tabulate_von_mises(centres: Floats, kappas: Floats | float, grid: Floats) -> Floats:
    """Return (..., cell) von Mises probabilities, normalised over `grid`. `centres` and `grid` are in degrees."""
    densities = np.exp(np.expand_dims(kappas, -1) * (np.cos(np.radians(grid - centres[..., None])) - 1))
    return np.asarray(densities / densities.sum(axis=-1, keepdims=True))


@dataclass(frozen=True, eq=False)
class MixtureComponents:
    """The von Mises components that cover the Ramachandran map. The network predicts their weights for each residue."""

    centres: Floats  # (component, 2) in degrees
    kappas: Floats  # (component, 2)

    def tabulate_marginals(self, grid: Floats) -> Floats:
        """Return each component's phi and psi probabilities in cells centred on `grid`, as (2, component, cell)."""
        return tabulate_von_mises(self.centres.T, self.kappas.T, grid)

    @cached_property
    def marginal_probabilities(self) -> Floats:
        return self.tabulate_marginals(_CELL_CENTRES)

    @cached_property
    def trimmed_marginals(self) -> Floats:
        """`marginal_probabilities`, with values below _NEGLIGIBLE_PROBABILITY set to 0."""
        return np.where(self.marginal_probabilities < _NEGLIGIBLE_PROBABILITY, 0, self.marginal_probabilities)

    @cached_property
    def abego_probabilities(self) -> Floats:
        """(component, 5), by Rosetta's bins. O (cis) is 0, because it depends on omega."""
        phi, psi = self.marginal_probabilities
        phi_negative = phi[:, _CELL_CENTRES < 0].sum(axis=1)
        psi_of_a = psi[:, _is_psi_of_a(_CELL_CENTRES)].sum(axis=1)
        psi_of_g = psi[:, _is_psi_of_g(_CELL_CENTRES)].sum(axis=1)
        bins = {
            "A": phi_negative * psi_of_a,
            "B": phi_negative * (1 - psi_of_a),
            "E": (1 - phi_negative) * (1 - psi_of_g),
            "G": (1 - phi_negative) * psi_of_g,
            "O": np.zeros(len(phi)),
        }
        return np.stack([bins[letter] for letter in ABEGO], axis=1).clip(0)

    @cached_property
    def _standard_deviations(self) -> Floats:
        """Each component's standard deviation in degrees, as a root mean square over phi and psi."""
        return np.asarray(np.degrees(np.sqrt((1 / self.kappas).mean(axis=1))))

    def compute_tolerance_probability(self, distance: Floats) -> Floats:
        """Return each component's approximate mass within TOLERANCE_DEGREES of a point `distance` from its centre."""
        standard_deviations = self._standard_deviations.astype(distance.dtype)
        typical_distance = np.sqrt(distance**2 + standard_deviations**2 / 2)
        return np.asarray(
            0.5 - 0.5 * np.tanh(_EDGE_STEEPNESS * (typical_distance - TOLERANCE_DEGREES) / standard_deviations)
        )

    @cached_property
    def overlap_matrix(self) -> Floats:
        """(centre, component): `compute_tolerance_probability` for each centre."""
        return self.compute_tolerance_probability(compute_angle_error(self.centres[:, None], self.centres))


@dataclass(frozen=True, eq=False)
class Torsions:
    """Angles are in degrees; the first residue has no phi and the last no psi, which are NaN."""

    phi: Floats
    psi: Floats
    p_within: Floats  # the probability that the true angles are within TOLERANCE_DEGREES of the estimate
    classes: tuple[str, ...]  # Strong, Generous, Warn, Dyn or None
    weights: Floats  # (residue, component)
    components: MixtureComponents

    @classmethod
    def from_weights(cls, weights: Floats, components: MixtureComponents, from_shifts: Bools, s2: Floats) -> Torsions:
        estimates = np.empty((len(weights), 2))
        p_within, p_far = np.empty((2, len(weights)))
        for block in iter_blocks(len(weights)):
            estimates[block], p_within[block], p_far[block] = _estimate_angles(weights[block], components)
        phi, psi = estimates.T
        phi[0] = np.nan
        psi[-1] = np.nan

        conditions = {  # the first true condition determines the class
            "None": np.isnan(phi) | np.isnan(psi) | ~from_shifts,
            "Dyn": s2 < _DYNAMIC_S2,
            "Warn": (p_far > _BIMODAL_PROBABILITY) | (p_within < _MIN_GENEROUS_PROBABILITY),
            "Generous": p_within < _MIN_STRONG_PROBABILITY,
            "Strong": np.ones(len(weights), bool),
        }
        classes = np.array(list(conditions), dtype=object)[np.argmax(list(conditions.values()), axis=0)]
        return cls(phi, psi, p_within, tuple(classes.tolist()), weights, components)

    def mask_d_residues(self, is_d_residue: Bools) -> Torsions:
        """Return a copy with no estimate and the class None for each D residue, which the network cannot predict.

        Its distribution is the mirror image of the chain's mean distribution.
        """
        if not is_d_residue.any():
            return self
        centres = self.components.centres
        mirror_indices = compute_angle_error(-centres[:, None], centres).argmin(axis=1)
        weights = self.weights.copy()
        weights[is_d_residue] = np.bincount(mirror_indices, self.weights.mean(axis=0), len(centres))
        return replace(
            self,
            phi=np.where(is_d_residue, np.nan, self.phi),
            psi=np.where(is_d_residue, np.nan, self.psi),
            p_within=np.where(is_d_residue, 0.0, self.p_within),
            classes=tuple(np.where(is_d_residue, "None", self.classes).tolist()),
            weights=weights,
        )

    def half_widths(self, share: float) -> Floats:
        """Return the (residue, 2) half-widths about phi and psi that contain `share` of each angle's distribution."""
        widths = np.empty((len(self.phi), 2))
        marginals = self.components.trimmed_marginals.astype(self.weights.dtype)
        for block in iter_blocks(len(widths)):
            for column, angles in enumerate((self.phi, self.psi)):
                widths[block, column] = _compute_half_width(
                    self.weights[block] @ marginals[column], angles[block], share
                )
        return widths

    @cached_property
    def _default_half_widths(self) -> Floats:
        return self.half_widths(WIDTH_COVERAGE)

    @property
    def dphi(self) -> Floats:
        return self._default_half_widths[:, 0]

    @property
    def dpsi(self) -> Floats:
        return self._default_half_widths[:, 1]

    def average_over_components(self, by_component: Floats) -> Floats:
        """Return each residue's mean of `by_component`, weighted by its mixture weights."""
        return np.concatenate([self.weights[block] @ by_component for block in iter_blocks(len(self.weights))])

    @cached_property
    def p_abego(self) -> Floats:
        """(residue, 5) in the order of ABEGO, assuming trans bonds. `Prediction.p_abego` includes the cis bonds."""
        probabilities = self.average_over_components(self.components.abego_probabilities)
        return np.asarray(probabilities / probabilities.sum(axis=1, keepdims=True))

    def density(self) -> Floats:
        """Return the (residue, 36, 36) probabilities of the 10-degree cells, phi by psi, from -180."""
        phi, psi = self.components.marginal_probabilities.reshape(2, -1, _MAP_CELLS, _CELL_COUNT // _MAP_CELLS).sum(
            axis=-1
        )
        maps = phi[:, :, None] * psi[:, None, :]
        return np.tensordot(self.weights, maps, axes=1)


def _estimate_angles(weights: Floats, components: MixtureComponents) -> tuple[Floats, Floats, Floats]:
    """Return each residue's (phi, psi) estimate, and its probabilities within the tolerance and beyond _FAR_DEGREES.

    The estimate is the circular mean of the most probable neighbourhood, so it never lies between two modes.
    """
    centres = components.centres.astype(weights.dtype)
    overlap = components.overlap_matrix.astype(weights.dtype)
    best_component = (weights @ overlap.T).argmax(axis=1)
    local_weights = weights * overlap[best_component]
    radians = np.radians(centres)
    estimate = np.degrees(np.arctan2(local_weights @ np.sin(radians), local_weights @ np.cos(radians)))

    distance = compute_angle_error(estimate[:, None], centres)
    p_within = (weights * components.compute_tolerance_probability(distance)).sum(axis=1)
    p_far = np.where(distance > _FAR_DEGREES, weights, 0).sum(axis=1)
    return estimate, p_within, p_far


def _compute_half_width(cells: Floats, angles: Floats, coverage: float) -> Floats:
    """Return the half-width about each angle that contains `coverage` of its (residue, cell) `cells`; NaN for NaN."""
    is_missing = np.isnan(angles)
    nearest_edge = np.rint((np.where(is_missing, 0, angles) + 180) / _CELL_DEGREES).astype(int)
    rotations = sliding_window_view(np.concatenate([cells, cells], axis=1), _CELL_COUNT, axis=1)
    upwards = rotations[np.arange(len(cells)), nearest_edge]  # a full circle, starting at that edge
    downwards = upwards[:, ::-1]
    rings = upwards[:, : _CELL_COUNT // 2] + downwards[:, : _CELL_COUNT // 2]
    # Each ring contributes the fraction of its width that is still needed after the rings inside it.
    remaining_coverage = coverage - rings.cumsum(axis=1) + rings
    used_fractions = (remaining_coverage / np.maximum(rings, 1e-12)).clip(0, 1)
    return np.where(is_missing, np.nan, _CELL_DEGREES * used_fractions.sum(axis=1, dtype=np.float64))
