"""A synthetic NOESY project: the example protein with side-chain shifts, a structure, and peaks simulated from it."""

from dataclasses import replace
from functools import cache

import numpy as np
from support import ROOT, load_example

import shiftfold
from shiftfold.adapters.readers.structure import read_ensemble
from shiftfold.core.analysis.noesy.distances import ModelDistances
from shiftfold.core.analysis.noesy.resonances import build_resonances
from shiftfold.core.analysis.validation.residue_mapping import map_residues_by_id
from shiftfold.core.constants.residues import RESIDUES
from shiftfold.core.data.peaks import PeakAxis, PeakList
from shiftfold.core.data.restraints import AtomReference, DistanceRestraint, RestraintChain, RestraintSet
from shiftfold.core.data.table import RESIDUE_NAMES
from shiftfold.core.folding.calculation import calculate_structure
from shiftfold.core.folding.inputs import FoldingInputs
from shiftfold.core.folding.tasks import TaskRunner


@cache
def create_table(seed=0):
    """Return the example's backbone shifts, and random ones for every aliphatic and aromatic side-chain group."""
    table, rng = load_example(), np.random.default_rng(seed)
    side_chain_ppm = {}
    for index, letter in enumerate(table.sequence):
        topology = RESIDUES[RESIDUE_NAMES[letter]]
        for carbon, protons in topology.protons_by_heavy_atom.items():
            if carbon.startswith("C") and carbon != "CA":
                shifts = dict(
                    zip(protons, rng.uniform(0.3, 3.5, 3).repeat(3 if len(protons) == 3 else 1), strict=False)
                )
                for name, ppm in (shifts | ({} if carbon == "CB" else {carbon: rng.uniform(12, 50)})).items():
                    side_chain_ppm.setdefault(name, np.full(len(table), np.nan))[index] = round(ppm, 3)
    return replace(table, side_chain_ppm=side_chain_ppm)


@cache
def create_structure():
    """Return an all-atom model with the CA contacts of the example's first model."""
    table, model = create_table(), read_ensemble(ROOT / "examples" / "models" / "model_1.pdb")
    chain = RestraintChain.from_table(table)
    atoms = [
        AtomReference(chain.name, *pair, "CA") for pair in zip(chain.residue_ids, chain.residue_names, strict=True)
    ]
    positions = model.coordinates[0, model.table.find_atoms("CA")]
    distances = np.linalg.norm(positions[:, None] - positions, axis=-1)
    restraints = tuple(
        DistanceRestraint(((atoms[first], atoms[second]),), upper=distances[first, second] + 0.5)
        for first, second in np.argwhere(np.triu(distances < 9, 5))
    )
    inputs = FoldingInputs(shiftfold.predict(table), RestraintSet(restraints, chains=(chain,)))
    return calculate_structure(inputs, 1, TaskRunner(0, 1)).ensemble


def simulate_peaks(axes, table=None, structure=None, chain_names="A", seed=0):
    """Return a list and each peak's true resonances. In `axes`, each end of the NOE has one letter case."""
    table, structure, rng = table or create_table(), structure or create_structure(), np.random.default_rng(seed)
    resonances = build_resonances(table)
    models = ModelDistances(resonances, structure, map_residues_by_id(structure.table), chain_names)
    powers = sum(next(models.iterate_models()))
    np.fill_diagonal(powers, 1.0)
    pairs = np.argwhere(powers > rng.uniform(3.8, 5.0, powers.shape) ** -6)
    columns = []
    for letter in axes:
        indices = pairs[:, int(letter.islower())]
        if letter in "Hh":
            columns.append(rng.normal(resonances.proton_ppm[indices], 0.005))
        else:
            shifts = np.where(resonances.heavy_elements == letter.upper(), resonances.heavy_ppm, np.nan)
            columns.append(rng.normal(shifts[indices], 0.08))
    positions = np.transpose(columns).round(3)
    is_observed = np.isfinite(positions).all(axis=1)
    pairs, positions = pairs[is_observed], positions[is_observed]
    intensities = np.round(1e9 * powers[*pairs.T] * rng.lognormal(0, 0.3, len(pairs)), -2)
    return PeakList(axes, (PeakAxis(),) * len(axes), tuple(range(1, len(pairs) + 1)), positions, intensities), pairs


def transform_column(peaks, column, function):
    positions = peaks.positions_ppm.copy()
    positions[:, column] = function(positions[:, column])
    return replace(peaks, positions_ppm=positions)
