"""`RestraintModel`: restraints in the form that the energy terms and the pair network take."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from shiftfold.core.analysis.validation.resolution import ResolvedDihedrals, ResolvedRdcs, ResolvedRestraints
from shiftfold.core.data.table import Bools, Floats, Ints
from shiftfold.core.folding.energy.distances import NO_UPPER_BOUND_ANGSTROM, BoundArrays, DistanceBounds
from shiftfold.core.folding.energy.torsion_potentials import TorsionRestraint
from shiftfold.core.folding.mechanics.molecule import Molecule
from shiftfold.core.inference.pair_network import (
    AMIDE_NOE_CHANNEL,
    CONTACT_CHANNEL_COUNT,
    MIN_CONTACT_SEPARATION,
    OTHER_NOE_CHANNEL,
)

_MAX_CONTACT_BOUND_ANGSTROM = 8.0  # a wider bound, as from a PRE or a crosslink, is not a contact
_DISULFIDE_BOUNDS = (
    ("SG", "SG", 2.0, 2.08),
    ("SG", "CB", 2.95, 3.15),
    ("CB", "SG", 2.95, 3.15),
    ("CB", "CB", 3.55, 4.1),
)
_DISULFIDE_WEIGHT = 5.0
# A true distance seldom reaches its upper bound, so the penalty starts this fraction of the range below it.
_UPPER_BOUND_MARGIN_FRACTION, _MAX_MARGIN_ANGSTROM = 0.12, 0.5
_SPARSE_WEIGHT_BOOST = 4.0  # few distances each count for more, so that they still overrule the pair potentials
_MAX_SATISFIED_VIOLATION_ANGSTROM = 1.0
_MAX_RELATIVE_WEIGHT = 2.0  # files use weights on any scale, so they count relative to their median


@dataclass(frozen=True, eq=False)
class RestraintModel:
    molecule: Molecule
    distances: DistanceBounds  # those of `ResolvedDistances.restraints`, in order, and then the disulfides' geometry
    upper_margins: Floats  # (distance,): how far its upper bound lies below the stated one, in angstroms
    torsions: tuple[TorsionRestraint, ...]
    rdcs: tuple[ResolvedRdcs, ...]

    @cached_property
    def pair_residues(self) -> Ints:
        """(pair, 2): the residue of each atom, counted through all copies."""
        return self.molecule.table.residue_indices[self.distances.arrays.pairs[:, :2]]

    @cached_property
    def separations(self) -> Ints:
        """Each distance's least separation in the sequence. Between copies it is the chain's length."""
        residue_count = self.molecule.residue_count
        first, second = self.pair_residues.T
        separations = np.where(first // residue_count == second // residue_count, np.abs(first - second), residue_count)
        return np.minimum.reduceat(separations, self.distances.arrays.pair_offsets[:-1])

    @property
    def is_long_range(self) -> Bools:
        return self.separations >= MIN_CONTACT_SEPARATION

    @cached_property
    def restraints_by_residue(self) -> list[Ints]:
        offsets, restraints = self.distances.group_restraints(self.pair_residues, self.molecule.residue_count)
        return [restraints[start:stop] for start, stop in pairwise(offsets)]

    @cached_property
    def is_contact(self) -> Bools:
        """For each distance, whether it is in use, short, and between residues that are far apart in the sequence."""
        _, upper, weights = self.distances.arrays.limits.T
        return np.asarray((weights > 0) & (upper <= _MAX_CONTACT_BOUND_ANGSTROM) & self.is_long_range)

    @cached_property
    def contact_counts(self) -> Floats:
        return self.sum_by_residue(self.is_contact.astype(np.float64))

    def sum_by_residue(self, values: Floats) -> Floats:
        """Return (residue,) sums of a value for each distance, which is shared among its pairs, over all copies."""
        fractions = (values / np.diff(self.distances.arrays.pair_offsets))[self.distances.pair_restraints]
        residue_count = self.molecule.residue_count
        return np.bincount(self.pair_residues.ravel() % residue_count, fractions.repeat(2), residue_count).astype(float)

    def build_contact_map(self) -> NDArray[np.float32]:
        """Return the pair network's input: the contacts that name one pair of residues, and may be within one copy."""
        residue_count, starts = self.molecule.residue_count, self.distances.arrays.pair_offsets[:-1]
        first, second = np.sort(self.pair_residues % residue_count, axis=1).T
        codes = first * residue_count + second
        is_unique = np.minimum.reduceat(codes, starts) == np.maximum.reduceat(codes, starts)
        is_amide_proton = np.equal(self.molecule.table.atom_names, "H")
        is_amide = np.logical_and.reduceat(is_amide_proton[self.distances.arrays.pairs[:, :2]].all(axis=1), starts)
        is_used = self.is_contact & is_unique & (self.separations < residue_count)
        contacts = np.zeros((residue_count, residue_count, CONTACT_CHANNEL_COUNT), np.float32)
        channels = np.where(is_amide, AMIDE_NOE_CHANNEL, OTHER_NOE_CHANNEL)
        contacts[first[starts[is_used]], second[starts[is_used]], channels[is_used]] = 1.0
        return contacts

    def count_interchain_contacts(self, coordinates: Floats) -> int:
        """Return the number of satisfied distances whose closest pair of atoms lies in two copies."""
        pair_offsets, pairs, _ = self.distances.arrays
        lengths = np.linalg.norm(coordinates[pairs[:, 0]] - coordinates[pairs[:, 1]], axis=1)
        closest_pairs = np.lexsort((lengths, self.distances.pair_restraints))[pair_offsets[:-1]]
        first_copies, second_copies = (self.pair_residues[closest_pairs] // self.molecule.residue_count).T
        is_satisfied = self.distances.compute_violations(coordinates) < _MAX_SATISFIED_VIOLATION_ANGSTROM
        return int(np.count_nonzero(is_satisfied & (first_copies != second_copies)))

    def disable_distances(self, indices: Ints) -> RestraintModel:
        limits = self.distances.arrays.limits.copy()
        limits[indices, 2] = 0.0
        return replace(self, distances=self.distances.replace_limits(limits))

    @property
    def stated_distances(self) -> DistanceBounds:
        """With the upper bounds of the input, against which violations are reported."""
        limits = self.distances.arrays.limits.copy()
        limits[:, 1] += self.upper_margins
        return self.distances.replace_limits(limits)


def build_restraint_model(molecule: Molecule, restraints: ResolvedRestraints) -> RestraintModel:
    """A distance whose assignments have different bounds takes the widest."""
    distances = restraints.distances
    pair_offsets = distances.pair_offsets[distances.groups.alternative_offsets[distances.groups.restraint_offsets]]
    pairs = np.c_[distances.atom_pairs, distances.stereo_centers, distances.stereo_states]
    limits = np.array([(item.lower, item.upper, item.weight) for item in distances.restraints]).reshape(-1, 3)
    limits[:, 1] = limits[:, 1].clip(max=NO_UPPER_BOUND_ANGSTROM)
    margins = (_UPPER_BOUND_MARGIN_FRACTION * (limits[:, 1] - limits[:, 0])).clip(max=_MAX_MARGIN_ANGSTROM)
    limits[:, 1] -= margins
    if len(limits):
        limits[:, 2] = (limits[:, 2] / np.median(limits[:, 2])).clip(max=_MAX_RELATIVE_WEIGHT)
    limits[:, 2] *= 1 + _SPARSE_WEIGHT_BOOST / (1 + len(limits) / molecule.residue_count)
    find_atom = molecule.table.find_atom
    for first, second in molecule.disulfides:
        for first_name, second_name, lower, upper in _DISULFIDE_BOUNDS:
            pairs = np.vstack([pairs, (find_atom(first, first_name), find_atom(second, second_name), -1, -1, 0, 0)])
            limits = np.vstack([limits, (lower, upper, _DISULFIDE_WEIGHT)])
            pair_offsets = np.append(pair_offsets, len(pairs))
    bounds = DistanceBounds(
        BoundArrays(pair_offsets, np.ascontiguousarray(pairs), limits), distances.stereo_center_count
    )
    margins = np.pad(margins, (0, len(limits) - len(margins)))
    torsions = _convert_dihedrals(molecule, restraints.dihedrals)
    return RestraintModel(molecule, bounds, margins, torsions, restraints.rdcs)


def _convert_dihedrals(molecule: Molecule, dihedrals: ResolvedDihedrals) -> tuple[TorsionRestraint, ...]:
    """A dihedral about a rotatable bond is that bond's torsion plus a constant. Any other is fixed, and is skipped."""
    torsion_by_bond = {frozenset(bond): torsion for torsion, bond in enumerate(molecule.axis_atoms.tolist())}
    atoms = dihedrals.atom_indices % molecule.copy_atom_count
    offsets_degrees = molecule.create_ensemble(molecule.site_positions[None]).compute_dihedrals(atoms)[0]
    arcs: dict[tuple[int, int], list[tuple[float, float]]] = {}
    for term, restraint in enumerate(dihedrals.groups.term_restraints.tolist()):
        if (torsion := torsion_by_bond.get(frozenset(atoms[term, 1:3].tolist()))) is not None:
            arc = dihedrals.centers[term] - offsets_degrees[term], dihedrals.half_widths[term]
            arcs.setdefault((restraint, torsion), []).append(arc)
    return tuple(dict.fromkeys(TorsionRestraint(torsion, tuple(items)) for (_, torsion), items in arcs.items()))
