"""The geometric quality of an ensemble: overlapping heavy atoms, and Ramachandran regions by residue class."""

from collections import defaultdict
from enum import IntEnum
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from shiftfold.core.constants.residues import RESIDUES
from shiftfold.core.data.ensemble import MISSING, NON_PROTEIN, AtomTable, Ensemble
from shiftfold.core.data.structure import list_chains
from shiftfold.core.data.table import Bools, Floats, Ints
from shiftfold.core.inference.model_weights import ModelWeights

CLASH_ANGSTROM = 2.5
REGION_CELL_DEGREES = 2
REGION_CELLS_PER_ANGLE = 360 // REGION_CELL_DEGREES


class ResidueClass(IntEnum):
    """MolProbity's classes (Williams et al. 2018), with cis and trans proline as one."""

    GENERAL = 0
    GLYCINE = 1
    PROLINE = 2
    PRE_PROLINE = 3
    ISOLEUCINE_VALINE = 4


class Region(IntEnum):
    FAVORED = 0
    ALLOWED = 1
    OUTLIER = 2


class Stereochemistry(NamedTuple):
    clashes_per_100_residues: Floats  # (model,)
    region_counts: Ints  # (model, ResidueClass, Region), over the selected residues that have both phi and psi

    @property
    def region_fractions(self) -> Floats:
        """(Region,), over all models and classes; NaN if no residue was counted."""
        counts = self.region_counts.sum(axis=(0, 1))
        return counts / counts.sum() if counts.any() else np.full(len(Region), np.nan)


def assess_stereochemistry(ensemble: Ensemble, is_selected: Bools | None = None) -> Stereochemistry:
    """Count clashes over all protein residues, and Ramachandran regions over those of `is_selected`.

    `is_selected` has an item for each residue of `ensemble.table`; by default all are selected.
    """
    counts = np.zeros((ensemble.model_count, len(ResidueClass), len(Region)), dtype=np.intp)
    for chain in list_chains(ensemble):
        classes = classify_residues(chain.sequence)
        regions = find_regions(classes, chain.angles)
        is_counted = regions != MISSING
        if is_selected is not None:
            is_counted &= is_selected[chain.residue_indices]
        models, residues = np.nonzero(is_counted)
        np.add.at(counts, (models, classes[residues], regions[is_counted]), 1)
    residue_count = sum(map(len, ensemble.table.protein_chains.values()))
    clash_counts = np.array([len(pairs) for pairs in find_clashes(ensemble)])
    return Stereochemistry(100 * clash_counts / residue_count, counts)


def classify_residues(sequence: str) -> Ints:
    """Return each residue's `ResidueClass`. Gly and Pro keep their own class before a proline; Ile and Val do not."""
    letters = np.array(list(sequence))
    conditions = {
        ResidueClass.GLYCINE: letters == "G",
        ResidueClass.PROLINE: letters == "P",
        ResidueClass.PRE_PROLINE: np.append(letters[1:] == "P", False),
        ResidueClass.ISOLEUCINE_VALINE: np.isin(letters, ("I", "V")),
    }
    return np.select(list(conditions.values()), list(conditions), ResidueClass.GENERAL).astype(np.intp)


def locate_region_cells(angles: Floats) -> tuple[Ints, Ints]:
    """Return the grid indices along phi and along psi, for (..., 2) `angles` in degrees. NaN counts as 0."""
    indices = np.floor((np.nan_to_num(angles) + 180) / REGION_CELL_DEGREES).astype(np.intp) % REGION_CELLS_PER_ANGLE
    return indices[..., 0], indices[..., 1]


def find_regions(classes: Ints, angles: Floats) -> Ints:
    """Return the `Region` of each of the (..., residue, 2) `angles`; MISSING where phi or psi is NaN."""
    regions = ModelWeights().load_tables("ramachandran")["regions"][classes, *locate_region_cells(angles)]
    return np.where(np.isfinite(angles).all(axis=-1), regions.astype(np.intp), MISSING)


def find_clashes(ensemble: Ensemble) -> list[list[tuple[int, int]]]:
    """Return each model's pairs of protein heavy atoms within CLASH_ANGSTROM that are over two bonds apart."""
    table = ensemble.table
    is_protein = np.not_equal(list(table.sequence), NON_PROTEIN)[table.residue_indices]
    bonded = _build_bond_graph(table)
    thiolates = {atoms["SG"] for atoms in table.atoms_by_residue if "SG" in atoms and "HG" not in atoms}

    def is_clash(first: int, second: int) -> bool:
        is_disulfide = first in thiolates and second in thiolates
        return not is_disulfide and bonded[first].isdisjoint({second, *bonded[second]})

    clashes = []
    for coordinates in ensemble.coordinates:
        atom_indices = np.flatnonzero(is_protein & ~table.is_hydrogen & np.isfinite(coordinates).all(axis=1))
        pairs = atom_indices[KDTree(coordinates[atom_indices]).query_pairs(CLASH_ANGSTROM, output_type="ndarray")]
        clashes.append(sorted((first, second) for first, second in pairs.tolist() if is_clash(first, second)))
    return clashes


def _build_bond_graph(table: AtomTable) -> defaultdict[int, set[int]]:
    """Return each atom's bonded neighbors. In a residue of unknown topology, the side chain counts as all bonded."""
    bonds: list[tuple[int | None, int | None]] = []
    for residue_indices in table.protein_chains.values():
        previous_carbon = None
        for index in residue_indices.tolist():
            atoms, topology = table.atoms_by_residue[index], RESIDUES.get(table.residues[index].name)
            names = [*(topology or RESIDUES["ALA"]).bonds, ("C", "OXT")]
            if topology is None:
                names += [("CB", name) for name in atoms.keys() - {"N", "CA", "C", "O", "OXT", "CB"}]
            bonds += [(atoms.get(first), atoms.get(second)) for first, second in names]
            bonds.append((previous_carbon, atoms.get("N")))
            previous_carbon = atoms.get("C")
    neighbors: defaultdict[int, set[int]] = defaultdict(set)
    for first, second in bonds:
        if first is not None and second is not None:
            neighbors[first].add(second)
            neighbors[second].add(first)
    return neighbors
