"""Residual dipolar couplings of one medium, against a tensor that is fitted when the term is created."""

import numpy as np

from shiftfold.core.analysis.validation.rdcs import fit_tensors
from shiftfold.core.analysis.validation.resolution import NH_BOND_ANGSTROMS, ResolvedRdcs
from shiftfold.core.data.table import Floats, Ints
from shiftfold.core.folding.mechanics.conformation import Conformation
from shiftfold.core.folding.mechanics.kernels import (
    accumulate_vector,
    combine_vectors,
    compile_kernel,
    compute_dot,
    get_vector,
    subtract_vectors,
)
from shiftfold.core.folding.mechanics.molecule import TWOFOLD_ROTATION

_MODEL_ERROR_FRACTION = 0.2  # of the rms coupling: what rigid ideal geometry leaves unexplained
_MAX_COMPENSATED_Q = 0.85
_LOSS_SCALE = 2.5  # of the Cauchy loss, in standard deviations


class DipolarCouplingTerm:
    def __init__(self, rdcs: ResolvedRdcs, conformation: Conformation, weight: float) -> None:
        molecule = conformation.molecule
        fit = fit_tensors(rdcs, molecule.create_ensemble(conformation.coordinates[None]))
        # A fit to a poor model underestimates the tensor, so it is scaled to reproduce the rms coupling.
        q_factor = min(float(np.nan_to_num(fit.q_factors[0])), _MAX_COMPENSATED_Q)
        self._tensor = np.nan_to_num(fit.tensors[0]) / np.sqrt(1 - q_factor**2)
        if molecule.copy_count > 1:
            self._tensor = (self._tensor + TWOFOLD_ROTATION @ self._tensor @ TWOFOLD_ROTATION) / 2
        lengths = np.linalg.norm(np.diff(conformation.coordinates[rdcs.atom_pairs], axis=1)[:, 0], axis=1)
        scales = fit.scales * np.where(rdcs.uses_model_distance, (NH_BOND_ANGSTROMS / lengths) ** 3, 1.0)
        self._pairs, self._values = rdcs.atom_pairs, rdcs.values / scales
        model_error = _MODEL_ERROR_FRACTION * np.sqrt(np.mean(self._values**2))
        # A larger stated error is usually the half-width of a flat-bottomed restraint, which includes the model error.
        measurement_errors = np.abs(np.nan_to_num(rdcs.errors / scales)).clip(max=model_error)
        self._deviations = np.hypot(measurement_errors, model_error).clip(1e-6)
        self._weight = weight

    def accumulate_energy(self, conformation: Conformation) -> float:
        state = conformation.coordinates, conformation.site_gradient
        return _accumulate_couplings(self._pairs, self._values, self._deviations, self._tensor, *state, self._weight)


@compile_kernel
def _accumulate_couplings(
    pairs: Ints,
    values: Floats,
    deviations: Floats,
    tensor: Floats,
    coordinates: Floats,
    gradient: Floats,
    weight: float,
) -> float:
    energy = 0.0
    for index in range(len(pairs)):
        first, second = pairs[index, 0], pairs[index, 1]
        bond = subtract_vectors(get_vector(coordinates, second), get_vector(coordinates, first))
        square_length = compute_dot(bond, bond)
        image = combine_vectors(get_vector(tensor, 0), bond[0], get_vector(tensor, 1), bond[1])
        image = combine_vectors(image, 1.0, get_vector(tensor, 2), bond[2])
        coupling = compute_dot(bond, image) / square_length
        residual = (coupling - values[index]) / deviations[index]
        square_ratio = (residual / _LOSS_SCALE) ** 2
        energy += _LOSS_SCALE**2 / 2.0 * np.log1p(square_ratio)
        factor = 2.0 * weight * residual / ((1.0 + square_ratio) * deviations[index] * square_length)
        direction = combine_vectors(image, 1.0, bond, -coupling)
        accumulate_vector(gradient, second, direction, factor)
        accumulate_vector(gradient, first, direction, -factor)
    return weight * energy
