"""`Prediction`: a method's result for one chain, which is the input of every writer."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from shiftfold.core.data.annotations import ANNOTATIONS, AnnotationValues
from shiftfold.core.data.flexible_segments import find_flexible_residues, find_flexible_segments, is_disordered
from shiftfold.core.data.options import Options
from shiftfold.core.data.table import (
    ASSIGNMENT_MISMATCH,
    Bools,
    Floats,
    Ints,
    Note,
    ShiftTable,
    find_runs,
    has_nearby_shifts,
)
from shiftfold.core.data.torsions import ABEGO, Torsions, wrap_degrees

STATES = "".join(ANNOTATIONS["ss"].labels)  # HEC
DSSP_STATES = "".join(ANNOTATIONS["p_dssp8"].labels)  # HGIEBTS-
HELIX, STRAND, COIL = range(len(STATES))
DSSP_TO_STATE_MATRIX = np.eye(len(STATES))[[HELIX] * 3 + [STRAND] * 2 + [COIL] * 3]  # (DSSP state, state)
CHI1_ROTAMERS = np.array([60.0, 180.0, -60.0])  # degrees, in the order of p_chi1's columns
CIS_THRESHOLD = 0.5  # a bond with a higher probability is classified as cis


def find_nearest_rotamers(chi1: Floats) -> Ints:
    """Return the index of the nearest of CHI1_ROTAMERS for each angle of `chi1`, in degrees."""
    return np.asarray(np.abs(wrap_degrees(chi1[:, None] - CHI1_ROTAMERS)).argmin(axis=1))


class Segment(NamedTuple):
    """A helix or strand, from position `start` up to but excluding `stop`."""

    state: str
    start: int
    stop: int


@dataclass(frozen=True, eq=False)
class Prediction:
    """Every array has one row per residue of `table`, with NaN for missing. An output that a method lacks is None."""

    table: ShiftTable  # as read
    # after preprocessing: corrected, without excluded values, with the sample and oxidised cysteines set
    corrected: ShiftTable
    method: str
    probabilities: Floats  # (residue, 3): helix, strand, coil
    offsets_ppm: Floats  # (nucleus,): the referencing error that was subtracted
    notes: tuple[Note, ...]  # from the reader, then from preprocessing and the method
    s2: Floats  # order parameter by the Random Coil Index
    secondary_shifts: Floats  # (residue, nucleus): corrected shifts minus the random coil, in ppm
    torsions: Torsions | None = None
    # the method's other annotations; see `annotated`
    outputs: Mapping[str, AnnotationValues] = field(default_factory=dict)
    uses_shifts: bool = True  # False if the method reads only the sequence
    options: Options = field(default_factory=Options)  # the options used; the writers apply those on restraints

    def __repr__(self) -> str:
        return f"<Prediction by {self.method} for {self.table.short_description}>"

    def annotated(self, **outputs: ArrayLike | Iterable[str | None]) -> Self:
        """Return a copy with `outputs` added. Each keyword is a name that `ANNOTATIONS` declares."""
        arrays = {name: ANNOTATIONS[name].to_array(values, len(self.table)) for name, values in outputs.items()}
        return replace(self, outputs={**self.outputs, **arrays})

    @cached_property
    def annotations(self) -> dict[str, AnnotationValues]:
        """Every per-residue array that this prediction has, by name, in the order of `ANNOTATIONS`."""
        arrays = {
            "ss": np.array(list(self.ss)),
            "probabilities": self.probabilities,
            "from_shifts": self.from_shifts,
            "s2": self.s2,
            "shifts": self.table.ppm,
            "secondary_shifts": self.secondary_shifts,
            "cis": self.cis,
        }
        if torsions := self.torsions:
            arrays |= {"phi": torsions.phi, "psi": torsions.psi, "dphi": torsions.dphi, "dpsi": torsions.dpsi}
            arrays |= {"torsion_class": np.array(torsions.classes)}
        if self.p_abego is not None:
            arrays["p_abego"] = self.p_abego
        if self.chi1 is not None:
            arrays["chi1"] = self.chi1
        arrays |= self.outputs
        return {name: arrays[name] for name in ANNOTATIONS if name in arrays}

    @property
    def propensity(self) -> Floats | None:
        return self.outputs.get("propensity")

    @property
    def propensity_error(self) -> Floats | None:
        return self.outputs.get("propensity_error")

    @property
    def populations(self) -> Floats | None:
        """(residue, 4): helix, strand, polyproline II, coil."""
        return self.outputs.get("populations")

    @property
    def population_errors(self) -> Floats | None:
        return self.outputs.get("population_errors")

    @property
    def order_score(self) -> Floats | None:
        return self.outputs.get("order_score")

    @property
    def p_dssp8(self) -> Floats | None:
        """(residue, 8) in the order of DSSP_STATES."""
        return self.outputs.get("p_dssp8")

    @property
    def turn(self) -> tuple[str | None, ...] | None:
        return tuple(self.outputs["turn"]) if "turn" in self.outputs else None

    @property
    def p_chi1(self) -> Floats | None:
        """(residue, 3) in the order of CHI1_ROTAMERS."""
        return self.outputs.get("p_chi1")

    @cached_property
    def chi1(self) -> Floats | None:
        """The most probable rotamer's angle."""
        if self.p_chi1 is None:
            return None
        return np.where(np.isnan(self.p_chi1[:, 0]), np.nan, CHI1_ROTAMERS[self.p_chi1.argmax(axis=1)])

    @property
    def p_cis(self) -> Floats | None:
        return self.outputs.get("p_cis")

    @cached_property
    def cis(self) -> Bools:
        """Whether the bond before each residue is declared cis, or has `p_cis` above CIS_THRESHOLD."""
        is_cis = np.zeros(len(self.table), bool) if self.p_cis is None else self.p_cis > CIS_THRESHOLD
        is_cis[list(self.table.cis)] = True
        return is_cis

    @cached_property
    def cis_probabilities(self) -> Floats:
        """`p_cis` without NaN: 1 where the bond is declared cis, and 0 where there is no prediction."""
        probabilities = np.zeros(len(self.table)) if self.p_cis is None else np.nan_to_num(self.p_cis)
        probabilities[list(self.table.cis)] = 1.0
        return probabilities

    @cached_property
    def p_abego(self) -> Floats | None:
        """(residue, 5) in the order of ABEGO. Rosetta's omega, and so its bin O, is the bond after the residue."""
        if self.torsions is None:
            return None
        cis_after = np.append(self.cis_probabilities[1:], 0.0)
        probabilities: Floats = self.torsions.p_abego * (1 - cis_after[:, None])
        probabilities[:, ABEGO.index("O")] = cis_after
        return probabilities

    @cached_property
    def ss(self) -> str:
        """The most probable of H, E and C at each residue."""
        return "".join(STATES[state] for state in self.probabilities.argmax(axis=1))

    @property
    def confidence(self) -> Floats:
        """The probability of the predicted state."""
        return np.asarray(self.probabilities.max(axis=1))

    @property
    def has_confidence(self) -> bool:
        """False if every probability is 0 or 1, in which case `confidence` is uninformative."""
        return bool((self.confidence < 1).any())

    @property
    def has_assignment_mismatch(self) -> bool:
        """Whether the assignments do not fit the sequence. All shifts are then left out of `corrected`."""
        return any(note.code == ASSIGNMENT_MISMATCH for note in self.notes)

    @cached_property
    def from_shifts(self) -> Bools:
        """False where only the sequence is used: no usable shift is within one residue, or the method uses none."""
        if not self.uses_shifts:
            return np.zeros(len(self.table), bool)
        return has_nearby_shifts(self.corrected.ppm)

    @cached_property
    def _is_flexible(self) -> Bools:
        return find_flexible_residues(self.secondary_shifts, self.s2) & self.uses_shifts

    @property
    def disordered(self) -> bool:
        """Whether S2 is low along most of the chain that has shifts."""
        return is_disordered(self.s2, self._is_flexible)

    @cached_property
    def flexible_stretches(self) -> list[tuple[int, int]]:
        """The (start, stop) indices of each flexible segment, stop excluded."""
        return find_flexible_segments(self.s2, self._is_flexible)

    @property
    def segments(self) -> list[Segment]:
        """The helices and strands, in chain order."""
        states = self.probabilities.argmax(axis=1)
        segments = [Segment(STATES[state], *run) for state in (HELIX, STRAND) for run in find_runs(states == state)]
        return sorted(segments, key=lambda segment: segment.start)
