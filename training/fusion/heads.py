"""The network's heads. Each pairs an output with its label function and its loss.

A label is a (residue, ...) array with NaN where it is unknown. A loss is summed over the residues whose label is known.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from shiftfold.core.constants.nuclei import NUCLEI
from shiftfold.core.data.annotations import ANNOTATIONS, Annotation
from shiftfold.core.data.prediction import CHI1_ROTAMERS, DSSP_STATES, DSSP_TO_STATE_MATRIX, find_nearest_rotamers
from shiftfold.core.data.table import Floats
from shiftfold.core.data.torsions import wrap_degrees
from shiftfold.core.geometry.backbone import CIS_LIMIT
from shiftfold.core.methods.fusion.postprocessing import WITHOUT_CHI1
from shiftfold.training.corpus.cleaning import DISORDERED_Z
from shiftfold.training.corpus.records import NO_LABEL, Record, encode_eight_states

COMPONENT_COUNT = 128  # of the Ramachandran mixture
LOOP = DSSP_STATES.index("-")

_MAX_OTHER_VOTES = 2  # cap on the total weight of `other_dssp`, where `dssp` has weight 1
_EIGHT_STATE_WEIGHT = 0.6  # relative to the three-state loss
_DSSP_TO_STATE_TENSOR = torch.tensor(DSSP_TO_STATE_MATRIX, dtype=torch.float32)


LabelFunction = Callable[[Record], Floats]
LossFunction = Callable[[Tensor, Tensor], Tensor]  # of the output, and of the label with 0 for unknown


@dataclass(frozen=True)
class Head:
    name: str  # of the network's output
    size: int  # outputs per residue
    label: LabelFunction
    loss: LossFunction
    weight: float
    gives_logits: bool = True  # whether temperature scaling applies

    @classmethod
    def from_annotation(cls, annotation: Annotation, label: LabelFunction, loss: LossFunction, weight: float) -> Head:
        """Return a head whose output becomes `annotation` in a prediction. A probability has (no, yes) logits."""
        if annotation.value_type == "distribution":
            return cls(annotation.name, len(annotation.labels), label, loss, weight)
        if annotation.limits == (0, 1):
            return cls(annotation.name, 2, label, loss, weight)
        return cls(annotation.name, len(annotation.column_names), label, loss, weight, gives_logits=False)


def build_dssp_label(record: Record) -> Floats:
    """Return soft labels: the record's `dssp` mixed with its `other_dssp`. Unlabelled disordered residues are loop."""
    votes = _encode_one_hot(record.dssp)
    if record.other_dssp:
        other_votes = np.mean([_encode_one_hot(letters) for letters in record.other_dssp], axis=0)
        votes += other_votes * min(len(record.other_dssp), _MAX_OTHER_VOTES)
    votes[(record.chezod_z < DISORDERED_Z) & ~votes.any(axis=1), LOOP] = 1
    totals = votes.sum(axis=1, keepdims=True)
    return np.asarray(votes / np.where(totals > 0, totals, np.nan))


def _encode_one_hot(letters: str) -> Floats:
    states = encode_eight_states(letters)
    return np.where((states != NO_LABEL)[:, None], np.eye(len(DSSP_STATES))[states], 0.0)


def build_torsion_label(record: Record) -> Floats:
    """Return phi and psi in degrees, with NaN unless both are known."""
    return np.where(np.isfinite(record.angles).all(axis=1, keepdims=True), record.angles, np.nan)


def build_expected_label(record: Record) -> Floats:
    """Return all NaN. Records have no expected shifts; the simulators supply them later."""
    return np.full((len(record.sequence), len(NUCLEI)), np.nan)


def build_chi1_label(record: Record) -> Floats:
    """Return the nearest rotamer, one-hot. NMR structures are excluded, because they seldom determine chi1."""
    is_known = np.isfinite(record.chi1) & ~np.isin(list(record.sequence), WITHOUT_CHI1)
    is_known &= record.chi1_source != "NMR"
    nearest = np.eye(len(CHI1_ROTAMERS))[find_nearest_rotamers(record.chi1)]
    return np.where(is_known[:, None], nearest, np.nan)


def build_cis_label(record: Record) -> Floats:
    """Return one-hot (trans, cis) labels for the peptide bond before each residue."""
    is_cis = np.abs(wrap_degrees(record.omega)) < CIS_LIMIT
    return np.where(np.isfinite(record.omega)[:, None], np.stack([~is_cis, is_cis], axis=1), np.nan)


def compute_class_loss(logits: Tensor, target_probabilities: Tensor) -> Tensor:
    return -(target_probabilities * logits.log_softmax(dim=-1)).sum()


def compute_dssp_loss(logits: Tensor, target_probabilities: Tensor) -> Tensor:
    grouping = _DSSP_TO_STATE_TENSOR.to(logits.device)
    three_states = logits.softmax(dim=-1) @ grouping
    three_state_loss = -(target_probabilities @ grouping * (three_states + 1e-7).log()).sum()
    return three_state_loss + _EIGHT_STATE_WEIGHT * compute_class_loss(logits, target_probabilities)


def compute_mixture_loss(logits: Tensor, log_densities: Tensor) -> Tensor:
    """Return the negative log likelihood, given each component's log density at the true angles."""
    return -(logits.log_softmax(dim=-1) + log_densities).logsumexp(dim=-1).sum()


def compute_shift_loss(expected: Tensor, label: Tensor) -> Tensor:
    return (functional.smooth_l1_loss(expected, label, reduction="none", beta=0.3) * (label != 0)).sum()


# Several annotations are derived from each of DSSP and TORSION. EXPECTED is used in preprocessing.
DSSP = Head("dssp", len(DSSP_STATES), build_dssp_label, compute_dssp_loss, weight=1.0)
TORSION = Head("torsion", COMPONENT_COUNT, build_torsion_label, compute_mixture_loss, weight=0.6)
EXPECTED = Head("expected", len(NUCLEI), build_expected_label, compute_shift_loss, weight=0.15, gives_logits=False)
CHI1 = Head.from_annotation(ANNOTATIONS["p_chi1"], build_chi1_label, compute_class_loss, weight=0.8)
CIS = Head.from_annotation(ANNOTATIONS["p_cis"], build_cis_label, compute_class_loss, weight=2.0)
HEADS = (DSSP, TORSION, EXPECTED, CHI1, CIS)
