"""Distributions of backbone geometry from residue types, secondary shifts and known contacts.

The inter-residue coordinates are trRosetta's (Yang et al. 2020). Glycine has a virtual CB.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from shiftfold.core.constants.nuclei import NUCLEI
from shiftfold.core.data.table import Floats, encode_residue_types
from shiftfold.core.inference.fusion_network import OXIDISED_CYSTEINE
from shiftfold.core.inference.model_weights import Arrays, ModelWeights

PART_NAME = "pair_network"

# Channels of `contacts`.
AMIDE_NOE_CHANNEL, OTHER_NOE_CHANNEL, LANGUAGE_MODEL_CHANNEL = range(3)
CONTACT_CHANNEL_COUNT = 3
MIN_CONTACT_SEPARATION = 5  # residues; contacts between closer residues are ignored

# Inner edges: the first bin is below the first edge, and the last bin is above the last edge.
DISTANCE_EDGES_ANGSTROM = np.concatenate([np.arange(3.5, 16, 0.5), np.arange(16.0, 37.0)])
# All edges, outer ones included.
DIHEDRAL_EDGES_RADIANS = np.linspace(-np.pi, np.pi, 25)
ANGLE_EDGES_RADIANS = np.linspace(0, np.pi, 13)
TORSION_EDGES_RADIANS = np.linspace(-np.pi, np.pi, 37)
ORIENTATION_CUTOFF_ANGSTROM = 20.0  # omega, theta and phi are conditional on a CB distance below this


@dataclass(frozen=True, eq=False)
class PairDistributions:
    """Probabilities of bins. The diagonals of the pair arrays are meaningless."""

    distance: NDArray[np.float32]  # (i, j, 47): CB(i)-CB(j), symmetric
    omega: NDArray[np.float32]  # (i, j, 24): the dihedral CA(i)-CB(i)-CB(j)-CA(j), symmetric
    theta: NDArray[np.float32]  # (i, j, 24): the dihedral N(i)-CA(i)-CB(i)-CB(j)
    phi: NDArray[np.float32]  # (i, j, 12): the angle CA(i)-CB(i)-CB(j)
    torsion: NDArray[np.float32]  # (residue, 36, 36): backbone phi, then psi


def predict_pair_distributions(
    model: ModelWeights,
    sequence: str,
    secondary_shifts_ppm: Floats,
    contacts: NDArray[np.float32],
    cystines: Iterable[int] = (),
) -> PairDistributions:
    """Run the pair network on one chain.

    `secondary_shifts_ppm` is (residue, nucleus), with NaN for absent. `contacts` is (residue, residue, channel):
    1 for a pair with an NOE, and the language model's contact probability. Either triangle of it may be filled.
    `cystines` are the indices of the oxidized cysteines, whose secondary shifts refer to the oxidized random coil.
    """
    residue_count = len(sequence)
    if secondary_shifts_ppm.shape != (residue_count, len(NUCLEI)):
        raise ValueError(f"secondary_shifts_ppm has shape {secondary_shifts_ppm.shape} for {residue_count} residues")
    if contacts.shape != (residue_count, residue_count, CONTACT_CHANNEL_COUNT):
        raise ValueError(f"contacts has shape {contacts.shape} for {residue_count} residues")
    indices = np.arange(residue_count)
    is_separated = np.abs(indices[:, None] - indices) >= MIN_CONTACT_SEPARATION
    symmetric_contacts = np.maximum(contacts, contacts.transpose(1, 0, 2)) * is_separated[..., None]
    types = encode_residue_types(sequence).astype(np.int64)
    types[list(cystines)] = OXIDISED_CYSTEINE
    padding = (0, residue_count % 2)  # the network needs an even length
    inputs: Arrays = {
        "types": np.pad(types, padding),
        "secondary_shifts_ppm": np.pad(secondary_shifts_ppm.astype(np.float32), (padding, (0, 0))),
        "contacts": np.pad(symmetric_contacts.astype(np.float32), (padding, padding, (0, 0))),
        "mask": np.pad(np.ones(residue_count, bool), padding),
    }
    outputs = model.run_network(PART_NAME, inputs)
    torsion = outputs.pop("torsion")[:residue_count]
    pair_outputs = {
        name: np.ascontiguousarray(values[:residue_count, :residue_count]) for name, values in outputs.items()
    }
    return PairDistributions(**pair_outputs, torsion=torsion)
