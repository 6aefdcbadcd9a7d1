"""Restraint violations as the wwPDB's validation report counts them: by size, class, model, residue and restraint."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple, get_args

import numpy as np

from shiftfold.core.analysis.validation.measurement import (
    compute_bound_violations,
    compute_dihedral_violations,
    compute_effective_distances,
    compute_pair_distances,
)
from shiftfold.core.analysis.validation.rdcs import TensorFit, fit_tensors
from shiftfold.core.analysis.validation.residue_mapping import ResidueMapping, index_residues, map_residues_by_sequence
from shiftfold.core.analysis.validation.resolution import ResolvedDistances, ResolvedRestraints, resolve_restraints
from shiftfold.core.analysis.validation.stereo_assignment import assign_stereo_states
from shiftfold.core.data.ensemble import Ensemble
from shiftfold.core.data.restraints import AtomPair, DihedralRestraint, DistanceRestraint, RestraintSet
from shiftfold.core.data.table import Bools, Floats, Ints
from shiftfold.core.geometry.hydrogens import add_hydrogens

DistanceClass = Literal["intra_residue", "sequential", "medium_range", "long_range", "inter_chain"]
DISTANCE_CLASSES: tuple[DistanceClass, ...] = get_args(DistanceClass)
MIN_LONG_RANGE_SEPARATION = 5  # residues

# The lower edge of each bin. The wwPDB rounds a violation before it bins it, so 0.104 Å is none.
DISTANCE_BIN_EDGES, _DISTANCE_DECIMALS = (0.1, 0.2, 0.5), 2  # angstroms
DIHEDRAL_BIN_EDGES, _DIHEDRAL_DECIMALS = (1.0, 10.0, 20.0), 1  # degrees


class ViolationBin(NamedTuple):
    lower: float  # exclusive
    upper: float  # inclusive; inf for the last bin
    count_per_model: float
    max_violation: float | None


class GroupSummary(NamedTuple):
    """The restraints of one class, or those that name one residue."""

    restraint_count: int
    violated_count: int  # in any model
    consistently_violated_count: int  # in every model
    max_violation: float  # 0 if none is violated


class ModelSummary(NamedTuple):
    violated_counts: dict[str, int]  # by class
    mean_violation: float  # of the violated restraints; 0 if there is none
    max_violation: float


class ViolatedRestraint[R](NamedTuple):
    restraint: R
    model_count: int  # in which it is violated
    mean_violation: float  # over those models
    max_violation: float


@dataclass(frozen=True, eq=False)
class Violations[R: (DistanceRestraint, DihedralRestraint)]:
    """The violations of the distance restraints, in angstroms, or of the dihedral restraints, in degrees."""

    restraints: tuple[R, ...]
    classes: tuple[str, ...]  # for each restraint: a DistanceClass, or a dihedral's name
    class_names: tuple[str, ...]  # in the order of a report
    values: Floats  # (model, restraint): 0 within the bounds; NaN where a model lacks an atom
    bin_edges: tuple[float, ...]

    @cached_property
    def is_violated(self) -> Bools:
        """(model, restraint)"""
        return self.values > self.bin_edges[0]

    @cached_property
    def _violated_values(self) -> Floats:
        return np.where(self.is_violated, self.values, 0.0)

    def summarize_bins(self) -> list[ViolationBin]:
        bins = []
        for lower, upper in zip(self.bin_edges, (*self.bin_edges[1:], np.inf), strict=True):
            values = self.values[(self.values > lower) & (self.values <= upper)].tolist()
            bins.append(ViolationBin(lower, upper, len(values) / len(self.values), max(values, default=None)))
        return bins

    def summarize_classes(self) -> dict[str, GroupSummary]:
        classes = np.array(self.classes, dtype=np.str_)
        return {name: self._summarize_group(np.flatnonzero(classes == name)) for name in self.class_names}

    def summarize_residues(self) -> dict[tuple[str, str], GroupSummary]:
        """Return a summary for each restrained (chain, residue id), in the restraints' numbering."""
        indices: dict[tuple[str, str], list[int]] = {}
        for index, restraint in enumerate(self.restraints):
            for residue in dict.fromkeys((atom.chain, atom.residue_id) for atom in restraint.atoms):
                indices.setdefault(residue, []).append(index)
        return {residue: self._summarize_group(np.array(group)) for residue, group in indices.items()}

    def summarize_models(self) -> list[ModelSummary]:
        classes = np.array(self.classes, dtype=np.str_)
        return [
            ModelSummary(
                {name: int(np.count_nonzero(classes[is_violated] == name)) for name in self.class_names},
                float(values.sum() / max(is_violated.sum(), 1)),
                float(values.max(initial=0)),
            )
            for is_violated, values in zip(self.is_violated, self._violated_values, strict=True)
        ]

    def list_violated_restraints(self) -> list[ViolatedRestraint[R]]:
        """Return the restraints that any model violates, the largest mean over all models first."""
        model_counts = self.is_violated.sum(axis=0)
        totals, maxima = self._violated_values.sum(axis=0), self._violated_values.max(axis=0)
        return [
            ViolatedRestraint(
                self.restraints[i], int(model_counts[i]), float(totals[i] / model_counts[i]), float(maxima[i])
            )
            for i in np.argsort(-totals, kind="stable")[: np.count_nonzero(model_counts)]
        ]

    def _summarize_group(self, indices: Ints) -> GroupSummary:
        is_violated = self.is_violated[:, indices]
        return GroupSummary(
            restraint_count=len(indices),
            violated_count=int(is_violated.any(axis=0).sum()),
            consistently_violated_count=int(is_violated.all(axis=0).sum()),
            max_violation=float(self._violated_values[:, indices].max(initial=0)),
        )


@dataclass(frozen=True, eq=False)
class ValidationReport:
    """The restraints that a structure has the atoms for. `resolved.unresolved` has the others."""

    restraints: RestraintSet
    ensemble: Ensemble  # with hydrogens
    mapping: ResidueMapping
    resolved: ResolvedRestraints
    distances: Violations[DistanceRestraint]  # x is the lower-numbered stereo partner, as the wwPDB reads it
    dihedrals: Violations[DihedralRestraint]
    tensors: tuple[TensorFit, ...]  # one for each medium

    @cached_property
    def floating_distances(self) -> Violations[DistanceRestraint]:
        """`distances` with the stereo assignment that fits each model best, which is how NEF defines x and y."""
        distances = self.resolved.distances
        if not distances.stereo_center_count:
            return self.distances
        pair_distances = compute_pair_distances(distances, self.ensemble)
        states = assign_stereo_states(distances, pair_distances)
        return replace(self.distances, values=_compute_distance_violations(distances, pair_distances, states))


def validate_ensemble(
    restraints: RestraintSet,
    ensemble: Ensemble,
    chain_names: Mapping[str, str] | None = None,
) -> ValidationReport:
    """Evaluate each model separately, after adding missing hydrogens. Duplicate restraints all count.

    `chain_names` is as in `map_residues_by_sequence`.
    """
    ensemble = add_hydrogens(ensemble)
    mapping = map_residues_by_sequence(restraints, ensemble.table, chain_names)
    resolved = resolve_restraints(restraints, ensemble.table, mapping)
    positions = index_residues(restraints)
    pair_distances = compute_pair_distances(resolved.distances, ensemble)
    stereo_states = np.zeros(resolved.distances.stereo_center_count, dtype=np.intp)
    distances = Violations(
        restraints=resolved.distances.restraints,
        classes=tuple(classify_pair(restraint.pairs[0], positions) for restraint in resolved.distances.restraints),
        class_names=DISTANCE_CLASSES,
        values=_compute_distance_violations(resolved.distances, pair_distances, stereo_states),
        bin_edges=DISTANCE_BIN_EDGES,
    )
    angle_names = tuple(restraint.name.upper() or "OTHER" for restraint in resolved.dihedrals.restraints)
    dihedrals = Violations(
        restraints=resolved.dihedrals.restraints,
        classes=angle_names,
        class_names=tuple(dict.fromkeys(angle_names)),
        values=compute_dihedral_violations(resolved.dihedrals, ensemble).round(_DIHEDRAL_DECIMALS),
        bin_edges=DIHEDRAL_BIN_EDGES,
    )
    tensors = tuple(fit_tensors(rdcs, ensemble) for rdcs in resolved.rdcs)
    return ValidationReport(restraints, ensemble, mapping, resolved, distances, dihedrals, tensors)


def classify_pair(pair: AtomPair, positions: Mapping[tuple[str, str], int]) -> DistanceClass:
    """Return the class of one assignment. The wwPDB gives an ambiguous restraint the class of its first."""
    first, second = pair
    if first.chain != second.chain:
        return "inter_chain"
    separation = abs(positions[first.chain, first.residue_id] - positions[second.chain, second.residue_id])
    return "long_range" if separation >= MIN_LONG_RANGE_SEPARATION else DISTANCE_CLASSES[min(separation, 2)]


def _compute_distance_violations(distances: ResolvedDistances, pair_distances: Floats, states: Ints) -> Floats:
    effective = compute_effective_distances(distances, pair_distances, distances.select_stereo_pairs(states))
    term_violations = compute_bound_violations(effective, distances.lower, distances.upper)
    return distances.groups.reduce_violations(term_violations).round(_DISTANCE_DECIMALS)
