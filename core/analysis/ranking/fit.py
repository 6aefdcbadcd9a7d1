"""The fit of one model's angles to a prediction: its score, its verdict and its contradicted segments.

A residue's evidence is the log-likelihood ratio of its phi and psi, under the prediction and under the background
distribution, with terms for its peptide bond and chi1. The prediction also gives the expected score of the native
structure, and that of the same backbone out of register. The thresholds on the mean evidence lie between those two, so
they depend on the protein's length, its secondary structure and the assigned nuclei.
The worst segment is assessed separately.
"""

from dataclasses import dataclass, replace
from typing import Literal, NamedTuple, Self

import numpy as np

from shiftfold.core.analysis import ramachandran
from shiftfold.core.analysis.ranking.segments import (
    Misfit,
    add_unsupported_helices,
    assess_segments,
    find_deviating_ranges,
)
from shiftfold.core.analysis.ranking.verdict import Assessment, SourceFit, Verdict, combine_assessments
from shiftfold.core.data.errors import InputError
from shiftfold.core.data.prediction import CHI1_ROTAMERS, Prediction, find_nearest_rotamers
from shiftfold.core.data.structure import CHI1, OMEGA, PHI, PSI
from shiftfold.core.data.table import Bools, Floats, Note
from shiftfold.core.data.torsions import Torsions, compute_angle_error
from shiftfold.core.geometry.backbone import CIS_LIMIT

REGISTER_SHIFTS = (-2, -1, 1, 2)  # residues by which a wrong model is taken to be out of register

# These were chosen on `valid` and the training sets; `shiftfold evaluate --report ranking` measures the outcome.
_FIT_THRESHOLD_FRACTION = 0.5  # interpolates from the decoys' expected score to the native one
_FAIL_THRESHOLD_FRACTION = 0.4
_CHI1_WEIGHT = 0.5  # structures disagree with each other on rotamers more than on backbones
_ROTAMER_UNIFORM_FRACTION = 0.1  # the fraction of a uniform distribution that is mixed into p_chi1
_MIN_BOND_PROBABILITY = 0.002
_CONFLICTING_BOND_PROBABILITY = 0.02  # a peptide bond with less probability than this is reported
_CIS_PROLINE_PRIOR = 0.05  # the cis fraction of all prolines, for a network without a cis output
_GRID_BLOCK_RESIDUES = 128  # a residue's Ramachandran grid takes 21 kB
_TOO_FEW_RESIDUES = Assessment("mean_angles", "doubtful", "too few or too uniform residues are rigid and assigned")


class _ScoreDeviation(NamedTuple):
    """A score's deviation from its expected value: `baseline` + `per_residue` / sqrt(residue count)."""

    baseline: float
    per_residue: float

    def compute_deviation(self, residue_count: int) -> float:
        return float(self.baseline + self.per_residue / np.sqrt(residue_count))


_DECOY_DEVIATION = _ScoreDeviation(0.15, 1.5)  # upwards
_NATIVE_DEVIATION = _ScoreDeviation(0.6, 2.0)  # downwards


class PeptideBond(NamedTuple):
    """The model's peptide bond before the residue at `position`."""

    position: int
    form: Literal["cis", "trans"]


class ScoreThresholds(NamedTuple):
    """Mean evidence per residue, for one set of residues."""

    expected: float  # of the true structure
    fits_from: float
    fails_below: float

    @property
    def can_judge(self) -> bool:
        """Whether the native structure's expected score reaches `fits_from`."""
        return self.fits_from <= self.expected

    def assess_mean(self, mean_evidence: float) -> Assessment:
        if mean_evidence < self.fails_below:
            return Assessment("mean_angles", "does not fit", "the mean evidence is as low as that of a wrong model")
        if not self.can_judge:
            return _TOO_FEW_RESIDUES
        if mean_evidence < self.fits_from:
            return Assessment("mean_angles", "doubtful", "the mean evidence is below that of a true structure")
        return Assessment("mean_angles", "fits")


_NO_THRESHOLDS = ScoreThresholds(expected=0.0, fits_from=np.inf, fails_below=-np.inf)


@dataclass(frozen=True, slots=True)
class Fit:
    score: float  # the evidence of all sources per scored residue; a residue that the model lacks has none
    assessments: tuple[Assessment, ...]  # one for each source of evidence
    residues: int  # the number of scored residues that the model has
    can_judge: bool
    stretches: tuple[Misfit, ...]  # the worst first
    bonds: tuple[PeptideBond, ...]  # that the shifts, or the input's declaration, contradict
    sources: tuple[SourceFit, ...] = ()  # the shifts and the other data, if there are other data

    @property
    def verdict(self) -> Verdict:
        return combine_assessments(self.assessments)

    def add_source(self, source: SourceFit) -> Self:
        """Return a copy whose score and verdict include `source`. If it fits, too few shifts cause no doubt."""
        decided = [assessment for assessment in self.assessments if assessment != _TOO_FEW_RESIDUES]
        shift_verdict = combine_assessments(decided)
        shift_fit = SourceFit(
            "shifts", self.score, shift_verdict if self.can_judge or shift_verdict != "fits" else None
        )
        assessments = decided if source.verdict == "fits" else list(self.assessments)
        if source.verdict:
            reason = "" if source.verdict == "fits" else source.description
            assessments.append(Assessment(source.source, source.verdict, reason))
        return replace(
            self,
            score=self.score + source.score,
            assessments=tuple(assessments),
            can_judge=self.can_judge or source.verdict is not None,
            sources=(*(self.sources or [shift_fit]), source),
        )


def find_scored_residues(torsions: Torsions) -> Bools:
    """Return the mask of the residues that are scored: those that are neither flexible nor unassigned."""
    return ~np.isin(torsions.classes, ("Dyn", "None"))


class Scorer:
    """Scores any number of models against one prediction."""

    def __init__(self, prediction: Prediction) -> None:
        torsions = prediction.torsions
        if torsions is None:
            raise InputError(
                "no_angles", t"{prediction.method} predicts no angles to rank by; use {'method':option} fusion"
            )
        self.is_scored = find_scored_residues(torsions)
        self._prediction = prediction
        self._torsions = torsions
        self._predicted_angles = np.stack([torsions.phi, torsions.psi], axis=1)
        self._expected_native_evidence, self._expected_decoy_evidence = _compute_expected_evidence(torsions)
        self._p_cis = _estimate_cis_probabilities(prediction)
        self._rotamer_evidence = _compute_rotamer_evidence(prediction)
        self.thresholds = self._compute_thresholds(self.is_scored)

    @property
    def scoring_notes(self) -> tuple[Note, ...]:
        if self.thresholds.can_judge:
            return ()
        count = np.count_nonzero(self.is_scored)
        if count:
            cause = f"their {count} rigid, assigned residues are too few or too uniform to identify the right angles"
        else:
            cause = "they have no residue that is both rigid and assigned"
        return (Note("cannot_judge", f"the shifts cannot confirm any model: {cause}"),)

    def compute_evidence(self, dihedrals: Floats) -> Floats:
        """Return (residue,) evidence for (residue, 4) `dihedrals`; NaN where a residue is unscored or has no angles."""
        evidence = ramachandran.compute_log_odds(self._torsions, dihedrals[:, [PHI, PSI]])

        max_bond_probabilities = np.maximum(self._p_cis, 1 - self._p_cis)
        evidence += np.nan_to_num(np.log(self._get_bond_probabilities(dihedrals) / max_bond_probabilities))

        chi1_indices = np.flatnonzero(np.isfinite(dihedrals[:, CHI1]))
        rotamers = find_nearest_rotamers(dihedrals[chi1_indices, CHI1])
        evidence[chi1_indices] += self._rotamer_evidence[chi1_indices, rotamers]
        return np.where(self.is_scored, evidence, np.nan)

    def score_model(self, dihedrals: Floats, plddt: Floats | None = None) -> Fit:
        """Score a model's (residue, 4) `dihedrals`. `plddt` is a predicted model's, in the same residue order."""
        evidence = self.compute_evidence(dihedrals)
        is_present = np.isfinite(evidence)
        residue_count = int(np.count_nonzero(is_present))
        total_evidence = float(evidence[is_present].sum())
        thresholds = self._compute_thresholds(is_present)

        angles = dihedrals[:, [PHI, PSI]]
        segment_assessment, segments = assess_segments(
            self._prediction,
            add_unsupported_helices(self._prediction, evidence, angles, plddt),
            find_deviating_ranges(self._prediction, compute_angle_error(angles, self._predicted_angles), plddt),
        )
        conflicting_indices = np.flatnonzero(
            is_present & (self._get_bond_probabilities(dihedrals) < _CONFLICTING_BOND_PROBABILITY)
        ).tolist()
        return Fit(
            score=total_evidence / max(int(np.count_nonzero(self.is_scored)), 1),
            assessments=(thresholds.assess_mean(total_evidence / max(residue_count, 1)), segment_assessment),
            residues=residue_count,
            can_judge=thresholds.can_judge,
            stretches=segments,
            bonds=tuple(
                PeptideBond(i, "cis" if abs(dihedrals[i, OMEGA]) < CIS_LIMIT else "trans") for i in conflicting_indices
            ),
        )

    def _get_bond_probabilities(self, dihedrals: Floats) -> Floats:
        """Return the probability of each bond's isomer in the model; NaN where omega is missing."""
        omega = np.abs(dihedrals[:, OMEGA])
        probabilities = np.where(omega < CIS_LIMIT, self._p_cis, 1 - self._p_cis)
        return np.where(np.isnan(omega), np.nan, probabilities)

    def _compute_thresholds(self, is_present: Bools) -> ScoreThresholds:
        residue_count = int(np.count_nonzero(is_present))
        if not residue_count:
            return _NO_THRESHOLDS
        native_mean = float(self._expected_native_evidence[is_present].sum()) / residue_count
        decoy_mean = float(self._expected_decoy_evidence[is_present].sum()) / residue_count
        max_decoy_mean = decoy_mean + _DECOY_DEVIATION.compute_deviation(residue_count)
        min_native_mean = native_mean - _NATIVE_DEVIATION.compute_deviation(residue_count)
        fits_from = max(
            decoy_mean + _FIT_THRESHOLD_FRACTION * (native_mean - decoy_mean), max_decoy_mean, min_native_mean
        )
        fails_below = min(decoy_mean + _FAIL_THRESHOLD_FRACTION * (native_mean - decoy_mean), min_native_mean)
        return ScoreThresholds(native_mean, fits_from, fails_below)


def _compute_expected_evidence(torsions: Torsions) -> tuple[Floats, Floats]:
    """Return each residue's expected evidence for angles from its own distribution, and from its neighbours'."""
    residue_count, margin = len(torsions.weights), max(REGISTER_SHIFTS)
    native_evidence, decoy_evidence = np.empty((2, residue_count))
    for start in range(0, residue_count, _GRID_BLOCK_RESIDUES):
        stop = min(start + _GRID_BLOCK_RESIDUES, residue_count)
        padded_probabilities = ramachandran.compute_cell_probabilities(
            torsions, np.arange(start - margin, stop + margin) % residue_count
        )
        probabilities_by_shift = {
            shift: padded_probabilities[margin + shift :][: stop - start] for shift in (0, *REGISTER_SHIFTS)
        }
        log_odds = np.log(probabilities_by_shift[0] / ramachandran.load_background())
        native_evidence[start:stop] = np.vecdot(probabilities_by_shift[0], log_odds)
        decoy_evidence[start:stop] = np.mean(
            [np.vecdot(probabilities_by_shift[shift], log_odds) for shift in REGISTER_SHIFTS], axis=0
        )
    return native_evidence, decoy_evidence


def _estimate_cis_probabilities(prediction: Prediction) -> Floats:
    probabilities = prediction.cis_probabilities
    if prediction.p_cis is None:
        is_proline = np.array(list(prediction.table.sequence)) == "P"
        probabilities = np.maximum(probabilities, np.where(is_proline, _CIS_PROLINE_PRIOR, 0))
    return probabilities.clip(_MIN_BOND_PROBABILITY, 1 - _MIN_BOND_PROBABILITY)


def _compute_rotamer_evidence(prediction: Prediction) -> Floats:
    """Return (residue, rotamer) evidence with expectation 0, so that a model without side chains is not penalised."""
    if prediction.p_chi1 is None:
        return np.zeros((len(prediction.table), len(CHI1_ROTAMERS)))
    log_probabilities = np.log(
        (1 - _ROTAMER_UNIFORM_FRACTION) * prediction.p_chi1 + _ROTAMER_UNIFORM_FRACTION / len(CHI1_ROTAMERS)
    )
    expected = np.vecdot(prediction.p_chi1, log_probabilities)
    return np.asarray(_CHI1_WEIGHT * np.nan_to_num(log_probabilities - expected[:, None]))
