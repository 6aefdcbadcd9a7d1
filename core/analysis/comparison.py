"""`Comparison`: the disagreements between a structure and a prediction from shifts, and its restraint violations."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from shiftfold.core.analysis.ranking.fit import Fit, Scorer, find_scored_residues
from shiftfold.core.analysis.ranking.matching import ChainMatch, ChainMatcher
from shiftfold.core.analysis.ranking.restraint_fit import (
    add_restraint_score,
    count_score_residues,
    exclude_flexible_rdcs,
)
from shiftfold.core.analysis.ranking.segments import LOW_PLDDT, find_deviating_ranges, find_misfits
from shiftfold.core.analysis.ranking.verdict import VERDICTS
from shiftfold.core.analysis.validation.dihedral_conflicts import DihedralConflict, find_dihedral_conflicts
from shiftfold.core.analysis.validation.scoring import RestraintScorer
from shiftfold.core.analysis.validation.violations import ValidationReport, validate_ensemble
from shiftfold.core.data.errors import InputError
from shiftfold.core.data.messages import render_message
from shiftfold.core.data.prediction import STATES, Prediction
from shiftfold.core.data.restraints import RestraintSet
from shiftfold.core.data.structure import StructureChain
from shiftfold.core.data.table import Bools, Floats, Ints, Note, find_runs
from shiftfold.core.data.torsions import compute_angle_error
from shiftfold.core.geometry import dssp
from shiftfold.core.geometry.alignment import UNALIGNED, map_aligned_values

STATE_LETTERS = ("HGI", "EB", "TS-")  # DSSP's, for each of STATES
STATE_NAMES = {"H": "helix", "E": "strand", "C": "coil"}
MIN_MODEL_FRACTION = 0.25  # an ensemble shows a state if at least this fraction of its models have it
MIN_DISAGREEMENT_PROBABILITY = 0.8  # the probability against the structure's state that a segment must have
MIN_DISAGREEMENT_LENGTH = 4  # at this many residues


class Disagreement(NamedTuple):
    """A disagreement, from position `start` up to but excluding `stop`, over which neither state changes."""

    start: int
    stop: int
    shifts: str
    structure: str
    probability: float  # the mean of `Comparison.disagreement`
    basis: Literal["state", "angles"] = "state"  # what the shifts contradict


@dataclass(frozen=True, eq=False)
class Comparison:
    """Every array has one row per residue of the prediction, with NaN where the structure lacks the residue."""

    prediction: Prediction
    chain: StructureChain
    positions: Ints  # in `chain`, or UNALIGNED
    state_fractions: Floats  # (residue, 3): the fraction of models with helix, strand and coil
    notes: tuple[Note, ...] = ()
    fits: tuple[Fit, ...] = ()  # of each model, as `rank` gives them; none for a method without angles
    evidence: Floats | None = None  # for the angles, in the model that fits each residue best
    validation: ValidationReport | None = None  # of the whole molecular system, if it has restraints
    dihedral_conflicts: tuple[DihedralConflict, ...] = ()  # between this chain's restraints and its shifts

    @property
    def fit(self) -> Fit | None:
        """That of the best model: of those with the best verdict, the one with the best score."""
        return max(self.fits, key=lambda fit: (fit.residues > 0, -VERDICTS.index(fit.verdict), fit.score), default=None)

    @cached_property
    def structure_ids(self) -> list[str | None]:
        """The structure's residue id for each residue."""
        return [None if position == UNALIGNED else self.chain.residue_ids[position] for position in self.positions]

    @cached_property
    def structure_ss(self) -> str:
        """The state in most models: H, E, C, or "-" without coordinates."""
        majority_states = np.take(list(STATES), self.state_fractions.argmax(axis=1))
        return "".join(np.where(self.in_structure, majority_states, "-"))

    @property
    def in_structure(self) -> Bools:
        return np.asarray(np.isfinite(self.state_fractions[:, 0]))

    @cached_property
    def plddt(self) -> Floats:
        chain_plddt = self.chain.plddt
        return (
            np.full(len(self.positions), np.nan)
            if chain_plddt is None
            else map_aligned_values(chain_plddt, self.positions)
        )

    @cached_property
    def disagreement(self) -> Floats:
        """The probability that the shifts give to states that the structure does not show; NaN without shifts."""
        contradicting_probabilities = np.where(
            self.state_fractions < MIN_MODEL_FRACTION, self.prediction.probabilities, 0
        ).sum(axis=1)
        return np.where(self.prediction.from_shifts & self.in_structure, contradicting_probabilities, np.nan)

    @cached_property
    def angle_difference(self) -> Floats:
        """Degrees (root mean square of phi and psi) between the predicted angles and those of the nearest model.

        NaN at a flexible residue, whose predicted angles are an average that no one conformation need have.
        """
        torsions = self.prediction.torsions
        if torsions is None:
            return np.full(len(self.positions), np.nan)
        angles = map_aligned_values(self.chain.angles.swapaxes(0, 1), self.positions)
        errors = compute_angle_error(angles, np.stack([torsions.phi, torsions.psi], axis=1)[:, None])
        return np.where(find_scored_residues(torsions), np.fmin.reduce(errors, axis=1), np.nan)

    @property
    def is_compared(self) -> Bools:
        """Residues with shifts, and with coordinates that are not of low pLDDT."""
        return np.isfinite(self.disagreement) & ~(self.plddt < LOW_PLDDT)

    @cached_property
    def agrees(self) -> Bools:
        """The residues at which the structure shows the predicted state."""
        predicted_states = self.prediction.probabilities.argmax(axis=1)
        return np.asarray(
            self.state_fractions[np.arange(len(predicted_states)), predicted_states] >= MIN_MODEL_FRACTION
        )

    @cached_property
    def stretches(self) -> list[Disagreement]:
        """The confident disagreements, in chain order: on the state, and where that misses them, on the angles."""
        state_disagreements = self._find_state_disagreements(self.is_compared)
        return sorted(state_disagreements + self._find_angle_disagreements(self._mask_segments(state_disagreements)))

    @cached_property
    def low_plddt_disagreements(self) -> list[Disagreement]:
        """The state disagreements at low pLDDT, where the model is no evidence against the shifts."""
        return self._find_state_disagreements(self.plddt < LOW_PLDDT)

    @cached_property
    def verdicts(self) -> NDArray[np.str_]:
        """A label for each residue. "differs" is a difference too short or too uncertain to be in `stretches`."""
        rules = {
            "no_structure": ~self.in_structure,
            "no_shifts": ~self.prediction.from_shifts,
            "low_plddt": ~self.is_compared,
            "disagrees": self._mask_segments(self.stretches),
            "agrees": self.agrees,
        }
        return np.select(list(rules.values()), list(rules), "differs")

    def _mask_segments(self, segments: Sequence[Disagreement]) -> Bools:
        is_in_segment = np.zeros(len(self.positions), dtype=bool)
        for segment in segments:
            is_in_segment[segment.start : segment.stop] = True
        return is_in_segment

    def _find_state_disagreements(self, is_eligible: Bools) -> list[Disagreement]:
        differing_runs = find_runs(is_eligible & ~self.agrees & np.isfinite(self.disagreement))
        return [
            segment
            for start, stop in differing_runs
            if np.count_nonzero(self.disagreement[start:stop] >= MIN_DISAGREEMENT_PROBABILITY)
            >= MIN_DISAGREEMENT_LENGTH
            for segment in self._split_by_state(start, stop)
        ]

    def _find_angle_disagreements(self, is_listed: Bools) -> list[Disagreement]:
        """Return the contradicted segments outside `is_listed` that would qualify without the listed residues."""
        if self.evidence is None:
            return []
        evidence = np.where(self.is_compared, self.evidence, np.nan)
        unlisted_evidence = np.where(is_listed, np.nan, evidence)
        is_contradicted = np.zeros(len(evidence), dtype=bool)
        for start, stop, _ in find_misfits(evidence):
            is_contradicted[start:stop] = bool(find_misfits(unlisted_evidence[start:stop]))
        is_deviating = np.zeros(len(evidence), dtype=bool)
        for start, stop in find_deviating_ranges(self.prediction, self.angle_difference, self.plddt):
            is_deviating[start:stop] = True
        return [
            segment._replace(basis="angles")
            for start, stop in find_runs((is_contradicted | is_deviating) & self.is_compared & ~is_listed)
            for segment in self._split_by_state(start, stop)
            if is_deviating[segment.start : segment.stop].any() or np.nansum(evidence[segment.start : segment.stop]) < 0
        ]

    def _split_by_state(self, start: int, stop: int) -> Iterator[Disagreement]:
        """Yield a segment for each run in which the predicted state and the structure's state are both constant."""
        for states, group in groupby(range(start, stop), lambda i: (self.prediction.ss[i], self.structure_ss[i])):
            indices = list(group)
            yield Disagreement(indices[0], indices[-1] + 1, *states, float(self.disagreement[indices].mean()))


def compare_to_structure(
    prediction: Prediction, chains: Sequence[StructureChain], name: str | None = None, has_restraints: bool = False
) -> Comparison:
    """Compare with the chain named `name`, or else with the one whose sequence fits best."""
    conformers = [chain.to_conformer() for chain in chains]
    match = ChainMatcher(prediction, name, has_restraints).match_chain(conformers, chains[0].source)
    index = conformers.index(match.chain)
    chain = chains[index]

    state_fractions = map_aligned_values(_compute_state_fractions(dssp.assign_states(chains)[index]), match.positions)
    if np.isnan(state_fractions).all():
        raise InputError("bad_structure", f"chain {chain.name} has no O atoms; give a whole backbone", chain.source)
    comparison = Comparison(prediction, chain, match.positions, state_fractions)
    comparison = replace(comparison, notes=_collect_notes(comparison, match))
    if prediction.torsions is None:
        return comparison

    scorer = Scorer(prediction)
    models = [match.map_dihedrals(dihedrals) for dihedrals in chain.dihedrals]
    evidence = np.fmax.reduce([scorer.compute_evidence(model) for model in models])
    fits = tuple(scorer.score_model(model, match.aligned_plddt) for model in models)
    return replace(comparison, fits=fits, evidence=evidence)


def add_restraints[C: Comparison](comparisons: Sequence[C], restraints: RestraintSet) -> list[C]:
    """Return `comparisons`, which are of one structure and of the chains of `restraints`, with the restraints' results.

    The first comparison gets the notes.
    """
    first = comparisons[0]
    if not restraints:
        return [replace(first, notes=first.notes + restraints.notes), *comparisons[1:]]
    chain_names: dict[str, str] = {}
    for comparison in comparisons:
        if comparison.chain.name not in chain_names.values():
            chain_names.setdefault(comparison.prediction.table.chain, comparison.chain.name)
    ensemble = first.chain.ensemble
    report = validate_ensemble(restraints, ensemble, chain_names)
    scorer = RestraintScorer(exclude_flexible_rdcs(restraints, [comparison.prediction for comparison in comparisons]))
    chain_plddt = scorer.score_models(ensemble, chain_names)
    notes = restraints.notes + report.resolved.unresolved_notes

    def extend_comparison(comparison: C) -> C:
        residue_count = count_score_residues(comparison.prediction)
        pairs = zip(comparison.fits, chain_plddt, strict=False)  # a method without angles has no fits
        return replace(
            comparison,
            notes=comparison.notes + (notes if comparison is first else ()),
            fits=tuple(add_restraint_score(fit, score, residue_count) for fit, score in pairs),
            validation=report,
            dihedral_conflicts=tuple(find_dihedral_conflicts(restraints, comparison.prediction)),
        )

    return list(map(extend_comparison, comparisons))


def _compute_state_fractions(letters: dssp.Letters) -> Floats:
    """Return (residue, 3) fractions from (model, residue) `letters`; NaN where no model has the residue."""
    counts = np.stack([np.isin(letters, list(group)).sum(axis=0) for group in STATE_LETTERS], axis=1)
    model_counts = counts.sum(axis=1, keepdims=True)
    return np.asarray(counts / np.where(model_counts > 0, model_counts, np.nan))


def _collect_notes(comparison: Comparison, match: ChainMatch) -> tuple[Note, ...]:
    table, chain = comparison.prediction.table, comparison.chain
    notes = []
    if match.other_chains:
        other_names = ", ".join(match.other_chains)
        notes.append(
            Note(
                "other_chains",
                render_message(t"also matching: chain {other_names}; choose with {'structure_chain':option}"),
            )
        )
    if chain.plddt is not None:
        low_plddt_count = np.count_nonzero(comparison.plddt < LOW_PLDDT)
        effect = f"the states of {low_plddt_count} residues under {LOW_PLDDT:g} are not counted"
        notes.append(
            Note(
                "plddt",
                render_message(t"the B-factor column is taken as pLDDT (else give {'plddt':disabled}): {effect}"),
            )
        )
    if len(match.mutated):
        mutations = [
            table.sequence[i] + table.residue_ids[i] + chain.sequence[match.positions[i]] for i in match.mutated
        ]
        notes.append(Note("mutations", f"the structure's sequence differs: {', '.join(mutations)}"))
    return tuple(notes)
