"""Alignment tensors and Q factors, by singular value decomposition (Losonczi et al. 1999)."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from shiftfold.core.analysis.validation.resolution import NH_BOND_ANGSTROMS, ResolvedRdcs
from shiftfold.core.data.ensemble import Ensemble
from shiftfold.core.data.table import Bools, Floats, Ints

TENSOR_PARAMETER_COUNT = 5
MIN_RELIABLE_BOND_COUNT = 15  # with fewer, the five parameters absorb over a third of a wrong model's variance
_MIN_SINGULAR_VALUE_RATIO = 1e-4  # below this, the bond directions do not determine a tensor
_EPSILON = 1e-12
_REFERENCE_BOND_TYPE = "H-N"
# A basis of the traceless symmetric matrices.
_TENSOR_BASIS = np.array([
    [[1, 0, 0], [0, 0, 0], [0, 0, -1]],
    [[0, 0, 0], [0, 1, 0], [0, 0, -1]],
    [[0, 1, 0], [1, 0, 0], [0, 0, 0]],
    [[0, 0, 1], [0, 0, 0], [1, 0, 0]],
    [[0, 0, 0], [0, 0, 1], [0, 1, 0]],
], dtype=np.float64)  # fmt: skip


@dataclass(frozen=True, eq=False)
class TensorFit:
    """One medium's tensor, fitted to each model. Results are NaN for a model whose bonds do not overdetermine it."""

    rdcs: ResolvedRdcs
    scales: Floats  # (coupling,): `rdcs.scales` in the convention that the file was found to follow
    tensors: Floats  # (model, 3, 3) in Hz: an N-H bond with unit vector v has the coupling v @ tensor @ v
    calculated: Floats  # (model, coupling) in Hz, comparable with `rdcs.values`
    q_factors: Floats  # (model,): rms residual over rms coupling, both scaled to N-H
    baseline_q_factors: Floats  # (model,): the Q of the mean coupling, which any model of parallel helices can reach
    bond_counts: Ints  # (model,): the distinct atom pairs that the model has

    @property
    def is_reliable(self) -> Bools:
        """(model,): false where there are so few couplings that a wrong model can have a low Q factor."""
        return np.isfinite(self.q_factors) & (self.bond_counts >= MIN_RELIABLE_BOND_COUNT)

    @property
    def corrected_q_factors(self) -> Floats:
        """(model,): Q over the baseline, corrected for the fitted parameters; about 1 for a random model."""
        degrees_of_freedom = (self.bond_counts - TENSOR_PARAMETER_COUNT).clip(1)
        return np.asarray(self.q_factors / self.baseline_q_factors * np.sqrt(self.bond_counts / degrees_of_freedom))

    @property
    def magnitudes(self) -> Floats:
        """(model,): Da in Hz, for N-H."""
        return self._compute_principal_values()[:, 2] / 2

    @property
    def rhombicities(self) -> Floats:
        """(model,): R, from 0 to 2/3."""
        xx, yy, zz = self._compute_principal_values().T
        return np.asarray(2 / 3 * (xx - yy) / zz)

    def _compute_principal_values(self) -> Floats:
        """Return (model, 3) eigenvalues by increasing magnitude."""
        values = np.linalg.eigvalsh(np.nan_to_num(self.tensors)).astype(np.float64)
        values[np.isnan(self.q_factors)] = np.nan
        return np.take_along_axis(values, np.abs(values).argsort(axis=-1), axis=-1)


def fit_tensors(rdcs: ResolvedRdcs, ensemble: Ensemble) -> TensorFit:
    """Fit a tensor to each model by unweighted least squares on the couplings scaled to N-H."""
    vectors = np.diff(ensemble.get_coordinates(rdcs.atom_pairs), axis=-2)[..., 0, :]
    design = _build_design_matrix(rdcs, vectors)
    is_present = np.asarray(np.isfinite(design).all(axis=-1))
    design[~is_present] = 0
    total_lengths = np.linalg.norm(vectors, axis=-1).sum(axis=0, where=is_present)
    mean_lengths = np.where(is_present.any(axis=0), total_lengths / is_present.sum(axis=0).clip(1), NH_BOND_ANGSTROMS)
    scales = _infer_scales(rdcs, design, is_present, mean_lengths)
    observed = rdcs.values / scales * is_present
    parameters = _solve_least_squares(design, observed)

    _, first_indices = np.unique(np.sort(rdcs.atom_pairs, axis=1), axis=0, return_index=True)
    bond_counts = is_present[:, first_indices].sum(axis=1)
    observed_norms = np.linalg.norm(observed, axis=1)
    is_determined = (bond_counts > TENSOR_PARAMETER_COUNT) & (observed_norms > 0)
    if is_determined.any():
        is_determined &= np.linalg.matrix_rank(design, rtol=_MIN_SINGULAR_VALUE_RATIO) == TENSOR_PARAMETER_COUNT
    parameters[~is_determined] = np.nan

    calculated = np.matvec(design, parameters)
    residual_norms = np.linalg.norm(calculated - observed, axis=1)
    q_factors = np.divide(residual_norms, observed_norms, out=np.full(len(design), np.nan), where=is_determined)
    tensors = np.tensordot(parameters, _TENSOR_BASIS, axes=1)
    calculated = np.where(is_present, calculated * scales, np.nan)
    baseline_q_factors = _compute_baseline_q_factors(observed, is_present)
    return TensorFit(rdcs, scales, tensors, calculated, q_factors, baseline_q_factors, bond_counts)


def _compute_baseline_q_factors(observed: Floats, is_present: Bools) -> Floats:
    """Return each model's standard deviation over rms of `observed`, which is 0 where `is_present` is false."""
    mean_squares = np.square(observed).sum(axis=1) * is_present.sum(axis=1)
    squared_means = np.square(observed.sum(axis=1))
    return np.asarray(np.sqrt((1 - squared_means / mean_squares.clip(_EPSILON)).clip(_EPSILON)))


def _build_design_matrix(rdcs: ResolvedRdcs, vectors: Floats) -> Floats:
    """Return (model, coupling, parameter); NaN where an atom is missing or the two coincide."""
    lengths = np.linalg.norm(vectors, axis=-1)
    lengths[lengths == 0] = np.nan
    factors = np.where(rdcs.uses_model_distance, (NH_BOND_ANGSTROMS / lengths) ** 3, 1.0) / np.square(lengths)
    return np.asarray(np.einsum("mci,pij,mcj->mcp", vectors, _TENSOR_BASIS, vectors) * factors[..., None])


def _solve_least_squares(design: Floats, observed: Floats) -> Floats:
    return np.asarray(np.matvec(np.linalg.pinv(design), observed))


def _infer_scales(rdcs: ResolvedRdcs, design: Floats, is_present: Bools, mean_lengths: Floats) -> Floats:
    """Return the scales with the most likely convention for each bond type.

    Files differ in the sign of couplings to 15N, and some have scaled every bond type to N-H already. N-H, or else the
    commonest type, is taken as measured. The others are then added to the fit in turn.
    """
    counts = Counter(rdcs.bond_types)
    bond_types = sorted(counts, key=lambda bond_type: (bond_type != _REFERENCE_BOND_TYPE, -counts[bond_type]))
    masks = [np.array(rdcs.bond_types) == bond_type for bond_type in bond_types]
    scales = rdcs.scales
    # Between heavy atoms, a value that is scaled to N-H has lost the distance factor of `design` too.
    prescaled = np.where(rdcs.uses_model_distance, (mean_lengths / NH_BOND_ANGSTROMS) ** 3, 1.0)

    def compute_cost(candidate: Floats, included: list[Bools]) -> float:
        """Return the negative log likelihood, with an unknown variance in Hz² for each bond type."""
        is_used = is_present & np.any(included, axis=0)
        observed = rdcs.values / candidate * is_used
        used_design = design * is_used[..., None]
        residuals = (np.matvec(used_design, _solve_least_squares(used_design, observed)) - observed) * candidate
        return float(sum(mask.sum() * np.log(np.square(residuals[:, mask]).sum() + _EPSILON) for mask in included))

    for index, mask in enumerate(masks[1:], start=1):
        conventions = [rdcs.scales, -rdcs.scales, prescaled, -prescaled]
        candidates = [np.where(mask, convention, scales) for convention in conventions]
        costs = [compute_cost(candidate, masks[: index + 1]) for candidate in candidates]
        scales = candidates[int(np.argmin(costs))]
    return scales
