"""`Series`: one protein at several points, such as a titration, and what changes from the first point."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from shiftfold.core.analysis.flexibility import compute_order_parameters
from shiftfold.core.analysis.propensity import estimate_propensities
from shiftfold.core.analysis.series.binding import Binding, fit_binding
from shiftfold.core.analysis.series.exchange import NON_FAST_REGIMES, Trajectory, classify_exchange
from shiftfold.core.analysis.series.intensities import Intensities, Measure, compare_intensities
from shiftfold.core.analysis.series.isotherm import Titration
from shiftfold.core.analysis.series.missing_peaks import find_doubtful_peaks, find_truncated_peaks
from shiftfold.core.analysis.series.notes import list_result_notes
from shiftfold.core.analysis.series.point_table import Point
from shiftfold.core.analysis.series.threshold import FALLBACK_THRESHOLD_PPM, estimate_thresholds
from shiftfold.core.constants.nuclei import H, N
from shiftfold.core.data.prediction import Prediction
from shiftfold.core.data.table import Bools, Floats, Note, ShiftTable


@dataclass(frozen=True)
class SeriesSettings:
    """The user's choices in the analysis. None is estimated from the data."""

    nitrogen_weight: float
    threshold_ppm: float | None
    intensity_measure: Measure | None
    pipetting_error: float | None  # relative standard deviations
    stock_error: float
    excluded_residues: tuple[int, ...]  # indices; out of the fit of Kd


@dataclass(frozen=True, eq=False)
class Series:
    """Arrays are (point, residue, ...) over the residues of the first point, with NaN for missing."""

    points: tuple[Point, ...]
    predictions: tuple[Prediction, ...]  # each from all its own shifts, less `offsets_ppm`
    offsets_ppm: Floats  # (point, nucleus): the referencing error that was subtracted
    mutated: Bools  # another amino acid than at the first point
    change_ppm: Floats  # (point, residue, nucleus): the shift less the first point's
    settings: SeriesSettings
    input_notes: tuple[Note, ...]

    def __repr__(self) -> str:
        return f"<Series of {self.mutated.shape[1]} residues at {', '.join(self.labels)}>"

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(point.name for point in self.points)

    @property
    def tables(self) -> list[ShiftTable]:
        return [prediction.table for prediction in self.predictions]

    @cached_property
    def notes(self) -> tuple[Note, ...]:
        return (*self.input_notes, *list_result_notes(self))

    @cached_property
    def residue_names(self) -> NDArray[np.str_]:
        """Such as K27, or 27 where the type is unknown."""
        reference = self.tables[0]
        return np.char.add([letter.replace("X", "") for letter in reference.sequence], reference.residue_ids)

    @property
    def has_residue_types(self) -> bool:
        return set(self.tables[0].sequence) != {"X"}

    def weight_amide_shifts(self, amide_ppm: Floats) -> Floats:
        """Return `amide_ppm`, which has H and N along its last axis, with N weighted as in the perturbation."""
        return np.asarray(amide_ppm * (1, self.settings.nitrogen_weight))

    @cached_property
    def perturbation_ppm(self) -> Floats:
        """The weighted H/N perturbation; missing unless both points have both shifts."""
        return np.asarray(np.linalg.norm(self._position_ppm, axis=2))

    @cached_property
    def threshold_ppm(self) -> Floats:
        """(point,): the perturbation that is significant; NaN at the first point and where there is no perturbation."""
        estimates = np.nan_to_num(self._estimated_threshold_ppm, nan=FALLBACK_THRESHOLD_PPM)
        return np.where(self._has_perturbations, self.settings.threshold_ppm or estimates, np.nan)

    @property
    def has_fallback_threshold(self) -> Bools:
        """(point,): whether the threshold is a default, because the noise is unknown."""
        is_unknown = np.isnan(self._estimated_threshold_ppm) & self._has_perturbations
        return np.asarray(is_unknown & (self.settings.threshold_ppm is None))

    @property
    def significant(self) -> Bools:
        return self.perturbation_ppm > self.threshold_ppm[:, None]

    @cached_property
    def intensities(self) -> Intensities | None:
        """The ratios of the peaks' heights or volumes, if the lists have them."""
        return compare_intensities(self.tables, self.points, self.settings.intensity_measure, self.mutated)

    @property
    def attenuated(self) -> Bools:
        return self.intensities.is_attenuated if self.intensities else np.zeros_like(self.mutated)

    @cached_property
    def is_truncated(self) -> Bools:
        """The peaks that seem to be cut off the end of their list."""
        return find_truncated_peaks(self.tables, self._has_peak, self.attenuated)

    @cached_property
    def peak_statuses(self) -> NDArray[np.str_]:
        """The status of each H/N peak. A list with no such peaks is no evidence that any vanished or appeared."""
        in_reference, in_point = self._has_peak[0], self._has_peak
        is_comparable = in_point.any(axis=1, keepdims=True) & in_reference.any()
        # In a binding titration, a peak that returns later was overlooked, unless exchange explains its absence.
        is_observed_later = np.logical_or.accumulate(in_point[::-1])[::-1]
        is_overlooked = is_observed_later & ~self._is_slow & (self.points[0].protein_um is not None)
        conditions = {
            "mutated": self.mutated,
            "seen": in_reference & in_point,
            "vanished": self._is_absent & ~is_overlooked,
            "appeared": in_point & is_comparable & ~self._is_unknown[0],
            "missing": (in_reference | in_point) & is_comparable,
        }
        return np.select(list(conditions.values()), list(conditions), "absent")

    @property
    def vanished(self) -> Bools:
        return np.asarray(self.peak_statuses == "vanished")

    @cached_property
    def exchange(self) -> NDArray[np.str_]:
        """(residue,): the exchange regime; empty where there is no evidence, as without the ligand's amounts."""
        if self._ligand_amounts is None:
            return np.full(self.mutated.shape[1], "")
        attenuation = np.ones(self.mutated.shape)
        if self.intensities:
            attenuation = np.where(self.attenuated, self.intensities.ratio / self.intensities.baseline[:, None], 1)
        used = [0, *(index for index in range(1, len(self.points)) if not self.points[index].is_excluded)]
        ligand, threshold_ppm = self._ligand_amounts[used], np.nan_to_num(self.threshold_ppm[used], nan=np.inf)
        columns = (array[used].swapaxes(0, 1) for array in (self._position_ppm, self._is_absent, attenuation))
        trajectories = (
            Trajectory(ligand, position_ppm, threshold_ppm, is_absent, ratio)
            for position_ppm, is_absent, ratio in zip(*columns, strict=True)
        )
        return np.array([classify_exchange(trajectory) for trajectory in trajectories])

    @cached_property
    def binding(self) -> Binding | None:
        """The fit of Kd, if the concentrations are known."""
        concentrations_um = np.array([(point.protein_um, point.ligand_um) for point in self.points], dtype=np.float64)
        if np.isnan(concentrations_um).any():
            return None
        change_ppm = self.change_ppm[..., [H, N]].copy()
        change_ppm[self._is_excluded] = change_ppm[:, list(self.settings.excluded_residues)] = np.nan
        # A curve is highest at its end, so a residue that is significant only earlier was so by chance.
        last_observed = len(self.points) - 1 - np.isfinite(change_ppm).all(axis=2)[::-1].argmax(axis=0)
        is_significant = self.significant[last_observed, np.arange(len(last_observed))]
        protein_um, ligand_um = concentrations_um.T
        titration = Titration(protein_um, ligand_um, self.settings.pipetting_error, self.settings.stock_error)
        return fit_binding(change_ppm, titration, is_significant, self._is_slow)

    @property
    def has_non_amide_shifts(self) -> Bools:
        """(later point,): whether it shares any shifts with the first besides H and N, which binding alone moves."""
        return np.asarray(np.isfinite(np.delete(self.change_ppm[1:], [H, N], axis=2)).any(axis=(1, 2)))

    @property
    def last_peak_index(self) -> int:
        """The last point that shares H/N peaks with the first and is not excluded; 0 if there is none."""
        return int(np.flatnonzero(self._has_perturbations & ~self._is_excluded).max(initial=0))

    @cached_property
    def propensity_change(self) -> Floats:
        """The change in propensity, from only the shifts that a point shares with the first."""
        reference_ppm, changes = self.secondary_shifts[0], []
        for point_ppm in self.secondary_shifts:
            is_shared = np.isfinite(reference_ppm) & np.isfinite(point_ppm)
            reference_propensity = _estimate_observed_propensity(np.where(is_shared, reference_ppm, np.nan))
            changes.append(_estimate_observed_propensity(np.where(is_shared, point_ppm, np.nan)) - reference_propensity)
        return np.stack(changes)

    @cached_property
    def propensity(self) -> Floats:
        """The first point's propensity plus the change, so that points with fewer nuclei do not seem to differ.

        Where the first point has no shifts, it is the point's own.
        """
        separate = np.stack([_estimate_observed_propensity(point_ppm) for point_ppm in self.secondary_shifts])
        return np.where(np.isnan(separate[0]), separate, (separate[0] + self.propensity_change).clip(-1, 1))

    @cached_property
    def secondary_shifts(self) -> Floats:
        return np.stack([prediction.secondary_shifts for prediction in self.predictions])

    @cached_property
    def _position_ppm(self) -> Floats:
        return self.weight_amide_shifts(self.change_ppm[..., [H, N]])

    @cached_property
    def _estimated_threshold_ppm(self) -> Floats:
        return estimate_thresholds(self._position_ppm)

    @cached_property
    def _has_perturbations(self) -> Bools:
        return np.append(False, np.isfinite(self.perturbation_ppm[1:]).any(axis=1))

    @cached_property
    def _has_peak(self) -> Bools:
        return np.stack([np.isfinite(table.ppm[:, H] + table.ppm[:, N]) for table in self.tables])

    @cached_property
    def _is_unknown(self) -> Bools:
        """Where the lack of a peak says nothing about the spectrum."""
        is_doubtful = np.stack([find_doubtful_peaks(table) for table in self.tables])
        return np.asarray(is_doubtful | self.is_truncated | ~self._has_peak.any(axis=1, keepdims=True))

    @cached_property
    def _is_absent(self) -> Bools:
        """The first point's peaks that a list lacks for no known reason."""
        return np.asarray(self._has_peak[0] & ~self._has_peak & ~self._is_unknown & ~self.mutated)

    @property
    def _is_slow(self) -> Bools:
        return np.isin(self.exchange, NON_FAST_REGIMES)

    @property
    def _is_excluded(self) -> Bools:
        return np.array([point.is_excluded for point in self.points])

    @cached_property
    def _ligand_amounts(self) -> Floats | None:
        """(point,): the ligand in equivalents or else in µM, if the points are a titration in ascending order."""
        for amounts in np.array([(point.ligand_eq, point.ligand_um) for point in self.points], dtype=np.float64).T:
            if (np.diff(amounts) >= 0).all() and amounts[-1] > amounts[0]:
                return np.asarray(amounts)
        return None


def _estimate_observed_propensity(secondary_ppm: Floats) -> Floats:
    """Return the propensity, with NaN for a residue that has no shift."""
    estimate = estimate_propensities(secondary_ppm, compute_order_parameters(secondary_ppm))
    return np.where(np.isfinite(secondary_ppm).any(axis=1), estimate.net_propensity, np.nan)
