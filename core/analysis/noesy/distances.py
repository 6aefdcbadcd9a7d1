"""Effective distances, (Σ d⁻⁶)^(-1/6), between resonances in the models of an ensemble."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.spatial import KDTree

from shiftfold.core.analysis.noesy.resonances import Resonances
from shiftfold.core.analysis.validation.residue_mapping import ResidueMapping
from shiftfold.core.data.ensemble import MISSING, Ensemble
from shiftfold.core.data.table import Bools, Floats, Ints

type PairMatrix = NDArray[np.float32]  # (resonance, resonance)

MAX_DISTANCE_ANGSTROM = 10.0  # protons further apart do not count, and no effective distance is greater
_MIN_DISTANCE_ANGSTROM = 1.5


def convert_to_distances(inverse_sixth_powers: PairMatrix | Floats) -> Floats:
    return np.asarray(np.maximum(inverse_sixth_powers, MAX_DISTANCE_ANGSTROM**-6) ** (-1 / 6))


class ModelDistances:
    """The protons of `resonances` in an ensemble with hydrogens. The first of `chain_names` is the observed copy."""

    def __init__(
        self, resonances: Resonances, ensemble: Ensemble, mapping: ResidueMapping, chain_names: Sequence[str]
    ) -> None:
        self._resonances, self.ensemble, self.copy_count = resonances, ensemble, len(chain_names)
        # Each resonance's protons, in the order of its branches. Copies have the same rows.
        rows = [(index, name) for index, item in enumerate(resonances.items) for name in item.branches[0]]
        self._row_resonances = np.array([index for index, _ in rows])
        self._atoms = [self._find_atoms(resonances, rows, mapping, name) for name in chain_names]
        is_missing = np.isnan(ensemble.get_coordinates(self._atoms[0])[..., 0]).all(axis=0)
        self.is_modeled: Bools = np.bincount(self._row_resonances, is_missing, len(resonances)) == 0

    def _find_atoms(
        self, resonances: Resonances, rows: Sequence[tuple[int, str]], mapping: ResidueMapping, chain_name: str
    ) -> Ints:
        atoms = np.full(len(rows), MISSING)
        for row, (index, name) in enumerate(rows):
            query_index = resonances.items[index].residue_index
            residue_index = mapping.get((chain_name, resonances.table.residue_ids[query_index]))
            if residue_index is None:
                continue
            if (
                name in ("H", "HA")
                or self.ensemble.table.sequence[residue_index] == resonances.table.sequence[query_index]
            ):
                atoms[row] = self.ensemble.table.find_atom(residue_index, name)
        return atoms

    def _sum_inverse_powers(self, first: Floats, second: Floats) -> PairMatrix:
        first_rows, second_rows = (np.flatnonzero(np.isfinite(points[:, 0])) for points in (first, second))
        pairs = KDTree(first[first_rows]).sparse_distance_matrix(
            KDTree(second[second_rows]), MAX_DISTANCE_ANGSTROM, output_type="ndarray"
        )
        indices = self._row_resonances[first_rows[pairs["i"]]], self._row_resonances[second_rows[pairs["j"]]]
        powers = pairs["v"].clip(_MIN_DISTANCE_ANGSTROM).astype(np.float32) ** -6
        sums: PairMatrix = csr_array((powers, indices), shape=(len(self._resonances),) * 2).toarray()
        np.fill_diagonal(sums, 0.0)
        return sums

    def iterate_models(self) -> Iterator[tuple[PairMatrix, PairMatrix]]:
        """Yield each model's Σ d⁻⁶ within the observed copy, and to the other copies.

        An x or y name takes the nearer of the two stereo partners.
        """
        choose_partners = self._resonances.share_between_partners
        for observed, *others in zip(*map(self.ensemble.get_coordinates, self._atoms), strict=True):
            within = self._sum_inverse_powers(observed, observed)
            between = sum((self._sum_inverse_powers(observed, other) for other in others), np.zeros_like(within))
            yield choose_partners(within), choose_partners(between) if others else between
