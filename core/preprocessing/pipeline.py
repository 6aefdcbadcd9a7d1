"""The checks and corrections that precede every method, in the order in which they are applied."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from string.templatelib import Template

import numpy as np

from shiftfold.core.constants.nuclei import CA, CB, HA, NUCLEI, H, N, make_nucleus_array
from shiftfold.core.data.disulfides import apply_declared_disulfides
from shiftfold.core.data.errors import InputError
from shiftfold.core.data.messages import render_message
from shiftfold.core.data.options import Options
from shiftfold.core.data.prediction import DSSP_TO_STATE_MATRIX, HELIX
from shiftfold.core.data.selection import parse_nuclei
from shiftfold.core.data.table import (
    AMINO_ACIDS,
    ASSIGNMENT_MISMATCH,
    UNKNOWN_TYPE,
    Bools,
    Floats,
    Note,
    ShiftTable,
    encode_residue_types,
    has_nearby_shifts,
)
from shiftfold.core.inference import fusion_network
from shiftfold.core.inference.model_weights import ModelWeights
from shiftfold.core.preprocessing import misassignments, referencing
from shiftfold.core.preprocessing.aliasing import find_aliased_values
from shiftfold.core.preprocessing.consistency import find_mirrored_nuclei, find_sequence_mismatch
from shiftfold.core.preprocessing.deuteration import estimate_deuteration
from shiftfold.core.preprocessing.isotopes import get_isotope_shifts
from shiftfold.core.preprocessing.phosphorylation import (
    compute_phosphate_shifts,
    find_phosphorylated_sites,
    get_parent_sequence,
)
from shiftfold.core.preprocessing.random_coil import OXIDATION_PPM, compute_reduced_coil, is_likely_oxidised
from shiftfold.core.preprocessing.referencing import ALPHA_BETA, CARBONS

# Smaller offsets are subtracted too, but get no note.
NOTABLE_PPM = make_nucleus_array(H=0.1, HA=0.06, N=0.6, CA=0.3, CB=0.3, C=0.3)
_NEGLIGIBLE_PPM = NOTABLE_PPM / 3  # below the offsets' own error, so it does not justify another network pass
_MIN_UNCONFIRMED_OFFSET_PPM = 2 * NOTABLE_PPM  # smaller unconfirmed offsets get no note
_MAX_PASSES = 4
_PROTONS = [H, HA]
# a side-chain atom's element -> the nucleus whose offset it takes
_REFERENCE_NUCLEUS_BY_ELEMENT = {"C": CA, "H": HA, "N": N}


@dataclass(frozen=True, eq=False)
class PreprocessedShifts:
    table: ShiftTable
    corrected: ShiftTable
    secondary_shifts: Floats
    offsets_ppm: Floats
    notes: tuple[Note, ...]
    parent_sequence: str  # with S, T and Y for their phosphorylated forms, as the network sees it
    # returns the outputs for the corrected shifts, which preprocessing has often cached
    network_outputs: Callable[[], fusion_network.NetworkOutputs]

    def reject_assignment_mismatch(self) -> None:
        """Raise if the assignments do not fit the sequence. For the methods that cannot predict without shifts."""
        for note in self.notes:
            if note.code == ASSIGNMENT_MISMATCH:
                raise InputError(note.code, t"chain {self.table.chain}: {note.message}", self.table.source)


def _format_offsets(offsets_ppm: Floats, nuclei: Iterable[int]) -> str:
    return ", ".join(f"{NUCLEI[nucleus]} {offsets_ppm[nucleus]:+.2f}" for nucleus in nuclei) + " ppm"


class _ChainPreprocessor:
    """The mutable state of one chain during preprocessing."""

    def __init__(self, table: ShiftTable, options: Options, model: ModelWeights) -> None:
        self.table, self.options, self.model = table, options, model
        self.sample = replace(table.sample, **options.get_conditions())
        self.notes: list[Note] = []

        self.phosphorylated = find_phosphorylated_sites(table, options.phosphorylated)
        self.sequence = get_parent_sequence(table.sequence, self.phosphorylated)
        self.types = encode_residue_types(self.sequence)
        self.ignored_nuclei = parse_nuclei(options.ignore_nuclei)
        ppm = table.ppm.copy()
        ppm[:, self.ignored_nuclei] = np.nan
        self.reduced_coil = self._compute_coil(ppm)

        self.is_cysteine = self.types == AMINO_ACIDS.index("C")
        self.is_oxidised = np.zeros(len(table), bool)
        bonded_ids = {residue for pair in self.sample.disulfides for residue in pair}
        self.is_oxidised[[i for i, residue in enumerate(table.residue_ids) if residue in bonded_ids]] = True
        self.is_oxidised[list(table.oxidised)] = True
        self.is_oxidised &= self.is_cysteine
        self.has_unknown_oxidation = np.zeros(len(table), bool)

        self.ppm = np.where(np.isnan(self.reduced_coil), np.nan, ppm)
        self.is_register_shifted = np.zeros(len(table), bool)
        self.offsets = np.zeros(len(NUCLEI))
        self.unconfirmed_offsets = np.zeros(len(NUCLEI))
        self._last_pass: tuple[Floats, fusion_network.NetworkOutputs] | None = None

    def _compute_coil(self, ppm: Floats) -> Floats:
        """Return the random coil with reduced cysteines. `ppm` decides whether the chain ends in a carboxylate."""
        coil_ppm = compute_reduced_coil(replace(self.table, sequence=self.sequence, ppm=ppm), self.sample)
        return coil_ppm + compute_phosphate_shifts(len(ppm), self.phosphorylated, self.sample)

    @property
    def secondary_ppm(self) -> Floats:
        secondary_ppm: Floats = self.ppm - self.offsets - self.reduced_coil
        secondary_ppm[self.is_oxidised] -= OXIDATION_PPM
        return secondary_ppm

    @property
    def side_chain_ppm(self) -> dict[str, Floats]:
        corrected = {}
        for atom, ppm in self.table.side_chain_ppm.items():
            offset = (
                self.offsets[_REFERENCE_NUCLEUS_BY_ELEMENT[atom[0]]]
                if atom[0] in _REFERENCE_NUCLEUS_BY_ELEMENT
                else 0.0
            )
            corrected[atom] = np.where(self.is_register_shifted, np.nan, ppm - offset)
        return corrected

    def get_network_outputs(self) -> fusion_network.NetworkOutputs:
        """Return the outputs for the current shifts. The network runs again only if they have changed."""
        secondary_ppm = self.secondary_ppm
        if self._last_pass is None or not np.array_equal(secondary_ppm, self._last_pass[0], equal_nan=True):
            self._last_pass = None  # so that a long chain does not hold two passes in memory
            self._last_pass = (
                secondary_ppm,
                fusion_network.run_network(self.model, self.types, self.is_oxidised, secondary_ppm),
            )
        return self._last_pass[1]

    def _mask_state_dependent_residues(self, values: Floats) -> Floats:
        """Return `values` without cysteine and the last residue, whose random coil depends on their chemical state.

        Glycine's HA is masked too.
        """
        masked_values = fusion_network.mask_glycine_ha(self.types, values)
        masked_values[self.is_cysteine] = np.nan
        masked_values[-1] = np.nan
        return masked_values

    def _compute_residuals(self, expected_ppm: Floats) -> Floats:
        """Return the secondary shifts, including their referencing errors, minus `expected_ppm`."""
        return self._mask_state_dependent_residues(self.secondary_ppm + self.offsets - expected_ppm)

    def _exclude_shifts(self, result: misassignments.Misassignments) -> None:
        self.ppm[result.is_excluded] = np.nan
        self.notes += result.notes

    def _remove_isotope_shifts(self, deuteration: float, reason: str | Template) -> None:
        self.ppm -= deuteration * get_isotope_shifts(self.sequence)
        self.sample = replace(self.sample, deuteration=deuteration)
        if np.isfinite(self.ppm[:, ALPHA_BETA]).any():
            message = t"CA and CB were corrected for {deuteration:.0%} deuteration, {reason}"
            self.notes.append(Note("deuteration", render_message(message)))

    def _detect_deuteration(self) -> None:
        residuals = self._compute_residuals(self.get_network_outputs().expected_ppm)
        candidates = self.table.deuteration_candidates
        level = estimate_deuteration(residuals, get_isotope_shifts(self.sequence), candidates)
        choices = " or ".join(f"{candidate:.0%}" for candidate in candidates)
        basis = f"the shifts, as the input allows {choices} deuteration" if choices else "the shifts and the lack of HA"
        reason = t"a guess from {basis}; {'deuteration':option} overrides this"
        if level:
            self._remove_isotope_shifts(level, reason)
            if self.options.rereference:
                self.offsets = referencing.estimate_initial_offsets(
                    self._mask_state_dependent_residues(self.secondary_ppm)
                )
        elif candidates:
            self.sample = replace(self.sample, deuteration=level)
            self.notes.append(Note("deuteration", render_message(t"the protein is taken as protonated, {reason}")))

    def detect_oxidation(self) -> None:
        is_declared_reduced = np.isin(np.arange(len(self.table)), list(self.table.reduced))
        is_newly_oxidised = (
            self.is_cysteine & ~self.is_oxidised & is_likely_oxidised(self.secondary_ppm, is_declared_reduced)
        )
        self.is_oxidised |= is_newly_oxidised
        for position in np.flatnonzero(is_newly_oxidised):
            qualifier = ", though it is declared free" if is_declared_reduced[position] else ""
            message = f"CB shows this cysteine to be oxidised{qualifier}; the oxidised random coil is used"
            self.notes.append(Note("oxidised_cysteine", message, self.table.residue_ids[position]))
        if not self.sample.disulfides:  # a list of disulfides implies that the other cysteines are reduced
            self._mark_unknown_oxidation(self.is_cysteine & ~self.is_oxidised & ~is_declared_reduced)

    def _mark_unknown_oxidation(self, undeclared: Bools) -> None:
        """Mark the `undeclared` cysteines with CA and no CB. Oxidation changes CA as much as structure does."""
        self.has_unknown_oxidation = undeclared & np.isnan(self.ppm[:, CB]) & np.isfinite(self.ppm[:, CA])
        if residue_labels := ", ".join(
            f"C{self.table.residue_ids[index]}" for index in np.flatnonzero(self.has_unknown_oxidation)
        ):
            message = (
                t"no secondary shift is given for the CA of {residue_labels}: it depends on oxidation, which only CB "
                t"would show; give {'disulfides':option}, which may be none"
            )
            self.notes.append(Note("unknown_oxidation", render_message(message)))

    @property
    def unambiguous_secondary_ppm(self) -> Floats:
        """`secondary_ppm` without any CA of unknown oxidation.

        Only the network uses those, as it was trained with them.
        """
        secondary_ppm = self.secondary_ppm
        secondary_ppm[self.has_unknown_oxidation, CA] = np.nan
        return secondary_ppm

    def note_ignored_nuclei(self) -> None:
        if ignored := self.ignored_nuclei:
            value_count = np.isfinite(self.table.ppm[:, ignored]).sum()
            names = ", ".join(NUCLEI[nucleus] for nucleus in ignored)
            self.notes.append(Note("ignored_nuclei", f"{value_count} shifts of {names} were left out, as requested"))

    def note_modified_residues(self) -> None:
        is_assigned = self.table.is_assigned
        for position, component in self.phosphorylated.items():
            if is_assigned[position]:
                message = f"its secondary shifts use the random coil of {component}, which depends on pH"
                self.notes.append(Note("phosphorylated", message, self.table.residue_ids[position]))
        if count := np.count_nonzero(is_assigned & (self.types == UNKNOWN_TYPE)):
            message = f"the shifts of {count} non-standard or unknown residue(s) have no reference values; not used"
            self.notes.append(Note("unusable_shifts", message))

    def _note_offsets(self) -> None:
        is_assigned = np.isfinite(self.ppm).any(axis=0)
        notable_nuclei = np.flatnonzero(is_assigned & (np.abs(self.offsets) >= NOTABLE_PPM))
        if len(notable_nuclei):
            message = f"referencing errors were subtracted: {_format_offsets(self.offsets, notable_nuclei)}"
            self.notes.append(Note("referencing", message))
        unconfirmed_nuclei = np.flatnonzero(
            is_assigned & (np.abs(self.unconfirmed_offsets) >= _MIN_UNCONFIRMED_OFFSET_PPM)
        )
        if len(unconfirmed_nuclei):
            offsets = _format_offsets(self.unconfirmed_offsets, unconfirmed_nuclei)
            message = (
                f"there may be a referencing error of {offsets}, but these shifts "
                "cannot distinguish it from structure, so it was not subtracted; check the referencing"
            )
            self.notes.append(Note("referencing_doubt", message))

    def _estimate_unpaired_carbon_offsets(self) -> None:
        """Estimate the carbon offsets against the structure that the network predicts with all carbons masked."""
        masked_ppm = self.secondary_ppm
        is_assigned = np.isfinite(masked_ppm[:, CARBONS]).any(axis=1)
        if is_assigned.sum() < referencing.MIN_VALUES:
            return
        masked_ppm[:, CARBONS] = np.nan
        outputs = fusion_network.run_network(self.model, self.types, self.is_oxidised, masked_ppm)
        p_helix = fusion_network.apply_softmax(outputs.dssp_logits) @ DSSP_TO_STATE_MATRIX[:, HELIX]
        uncertainty_ppm = referencing.estimate_prediction_uncertainty(
            p_helix[is_assigned], has_nearby_shifts(masked_ppm[:, _PROTONS])[is_assigned]
        )
        estimate = referencing.estimate_offsets(self._compute_residuals(outputs.expected_ppm), uncertainty_ppm)
        self.offsets[CARBONS] = estimate.offsets_ppm[CARBONS]
        self.unconfirmed_offsets[CARBONS] = estimate.unconfirmed_ppm[CARBONS]

    def _refine_offsets(self, *, has_carbon_pairs: bool) -> Floats:
        """Alternate structure prediction and offset estimation, which depend on each other, until the offsets converge.

        Returns the expected secondary shifts of the last pass.
        """
        if has_carbon_pairs:
            refined_nuclei = list(range(len(NUCLEI)))
        elif np.isfinite(self.ppm[:, _PROTONS]).any():
            refined_nuclei = [*_PROTONS, N]
        else:  # N alone does not determine the structure well enough to estimate its offset
            return self.get_network_outputs().expected_ppm
        for _ in range(_MAX_PASSES):
            expected_ppm = self.get_network_outputs().expected_ppm
            estimate = referencing.estimate_offsets(self._compute_residuals(expected_ppm))
            self.unconfirmed_offsets[refined_nuclei] = estimate.unconfirmed_ppm[refined_nuclei]
            changes_ppm = np.abs(estimate.offsets_ppm - self.offsets)[refined_nuclei]
            if (changes_ppm >= _NEGLIGIBLE_PPM[refined_nuclei]).any():
                self.offsets[refined_nuclei] = estimate.offsets_ppm[refined_nuclei]
            if (changes_ppm < NOTABLE_PPM[refined_nuclei]).all():
                break
        return expected_ppm

    def _predict_shifts(self, secondary_ppm: Floats) -> Floats:
        return fusion_network.run_network(self.model, self.types, self.is_oxidised, secondary_ppm).expected_ppm

    def _exclude_mirrored_nuclei(self) -> None:
        result = find_mirrored_nuclei(
            self._mask_state_dependent_residues(self.secondary_ppm), self.reduced_coil, self._predict_shifts
        )
        if result.notes:
            self._exclude_shifts(result)
            self.reduced_coil = self._compute_coil(self.ppm)

    def _check_register(self, *, with_network: bool) -> None:
        """Exclude the segments with a register shift or, if realigning them does not make the chain fit, all shifts."""
        result, realigned_ppm = misassignments.find_register_shifts(
            self.table, self.ppm - self.offsets, self.reduced_coil
        )
        if with_network:
            secondary_ppm = self._mask_state_dependent_residues(realigned_ppm - self.reduced_coil)
            if mismatch := find_sequence_mismatch(self.types, secondary_ppm, self.reduced_coil, self._predict_shifts):
                result = mismatch
                self.offsets[:] = 0
        self.is_register_shifted[:] = result.is_excluded.all(axis=1)
        self._exclude_shifts(result)

    def _exclude_outliers(self, impossible_ppm: Floats, expected_secondary_ppm: Floats | None) -> None:
        """Exclude unlikely values, and add notes for them and for `impossible_ppm`, the values excluded earlier."""
        is_impossible = np.isfinite(impossible_ppm)
        is_outlier = is_impossible
        if expected_secondary_ppm is not None:
            ppm = np.where(is_impossible, impossible_ppm, self.ppm)
            expected_ppm = self.reduced_coil + self.offsets + expected_secondary_ppm
            is_unlikely = misassignments.find_unlikely_values(
                self._mask_state_dependent_residues(self.secondary_ppm - expected_secondary_ppm)
            )
            self.ppm[is_unlikely] = np.nan
            is_aliased, aliasing_notes = find_aliased_values(self.table, ppm, expected_ppm, is_impossible | is_unlikely)
            is_outlier = (is_impossible | is_unlikely) & ~is_aliased
            self.notes += aliasing_notes
        self.notes += misassignments.describe_outliers(self.table, is_outlier, is_impossible)

    def correct_shifts(self, *, with_network: bool) -> None:
        options = self.options
        if options.isotope_correction and self.sample.deuteration:
            self._remove_isotope_shifts(self.sample.deuteration, "as stated")
        if options.outlier_check:
            if with_network:
                self._exclude_mirrored_nuclei()
            self._exclude_shifts(
                misassignments.find_mislabelled_nuclei(self._mask_state_dependent_residues(self.secondary_ppm))
            )

        secondary_ppm = self._mask_state_dependent_residues(self.secondary_ppm)
        has_carbon_pairs = referencing.has_carbon_pairs(secondary_ppm)
        if options.rereference:
            self.offsets = referencing.estimate_initial_offsets(secondary_ppm)
            if with_network and not has_carbon_pairs:
                self._estimate_unpaired_carbon_offsets()
        if options.register_check:
            self._check_register(with_network=with_network)
        if np.isnan(self.ppm).all():
            return
        impossible_ppm = np.full(self.ppm.shape, np.nan)
        if options.outlier_check:
            is_impossible = misassignments.find_impossible_values(
                self.table, self.ppm - self.offsets, self.reduced_coil
            )
            impossible_ppm[is_impossible], self.ppm[is_impossible] = self.ppm[is_impossible], np.nan
        if options.oxidation_check:
            self.detect_oxidation()

        expected_ppm = None
        if with_network and np.isfinite(self.ppm).any():
            if options.isotope_correction and self.sample.deuteration is None:
                self._detect_deuteration()
            if options.rereference:
                expected_ppm = self._refine_offsets(has_carbon_pairs=has_carbon_pairs)
            else:
                expected_ppm = self.get_network_outputs().expected_ppm
        if options.outlier_check:
            self._exclude_outliers(impossible_ppm, expected_ppm)
        self._note_offsets()


def preprocess_shifts(table: ShiftTable, options: Options, model: ModelWeights) -> PreprocessedShifts:
    """Return the corrected shifts of `table`, with notes on each change. A corrected table is not corrected again."""
    table = apply_declared_disulfides(table, options.disulfides)
    chain = _ChainPreprocessor(table, options, model)
    chain.note_ignored_nuclei()
    chain.note_modified_residues()
    if table.corrected:
        chain.notes.append(Note("already_corrected", "shiftfold corrected these shifts before; they are used as given"))
        if options.oxidation_check:
            chain.detect_oxidation()
    elif np.isfinite(table.ppm).any():
        chain.correct_shifts(with_network=options.method != "pci")  # pci uses no shifts
    corrected = replace(
        table,
        ppm=chain.ppm - chain.offsets,
        side_chain_ppm=chain.side_chain_ppm,
        sample=chain.sample,
        reduced=frozenset(position for position in table.reduced if not chain.is_oxidised[position]),
        modified={**table.modified, **chain.phosphorylated},
        oxidised=frozenset(np.flatnonzero(chain.is_oxidised).tolist()),
        corrected=True,
    )
    notes = tuple(chain.notes)
    return PreprocessedShifts(
        table,
        corrected,
        chain.unambiguous_secondary_ppm,
        chain.offsets,
        notes,
        chain.sequence,
        chain.get_network_outputs,
    )
