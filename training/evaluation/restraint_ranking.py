"""Measure how well distance restraints and RDCs distinguish a deposited structure from decoys.

The decoys have the deposited structure's secondary structure. Each project is a directory ID with ID.nef.gz,
reference.pdb.gz and core.json. Oligomers are skipped.
"""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.spatial.transform import Rotation

import shiftfold
from shiftfold.adapters.readers.restraints import read_restraints
from shiftfold.adapters.readers.structure import read_ensemble
from shiftfold.core.analysis.ranking.restraint_fit import exclude_flexible_rdcs
from shiftfold.core.analysis.validation.residue_mapping import index_residues
from shiftfold.core.analysis.validation.scoring import RestraintScorer
from shiftfold.core.analysis.validation.violations import classify_pair
from shiftfold.core.data.ensemble import AtomTable, Ensemble
from shiftfold.core.data.restraints import RestraintSet
from shiftfold.core.data.structure import BACKBONE, OMEGA, PHI, PSI, BackboneAtom, StructureChain, list_chains
from shiftfold.core.data.table import Bools, Floats
from shiftfold.core.geometry import dssp
from shiftfold.core.geometry.backbone import build_backbone, normalise_vectors
from shiftfold.core.geometry.superposition import compute_tm_score, fit_transform
from shiftfold.training.evaluation.context import EvaluationContext
from shiftfold.training.evaluation.tables import Cell, Table

type _OutcomeCounts = defaultdict[tuple[str, str], Counter[str]]  # by restraint set and atom selection

PROJECTS_PATH = "folding/projects"  # relative to the parent of the corpus directory
SEED = 0
DECOY_COUNT = 24
ANNEALING_STEP_COUNT = 200
MAX_DECOY_TM_SCORE = 0.45
MIN_CA_ANGSTROMS = 4.5
SPARSE_SAMPLE_COUNT = 10
RESIDUES_PER_SPARSE_NOE = 10
PERTURBATION_ANGSTROMS = 1.2  # rms displacement of a residue
PERTURBATION_WIDTH_RESIDUES = 2.0  # over which displacements are correlated
PERTURBATION_DEGREES = 10.0  # rms rotation of a residue
WRONG_ROTAMER_FRACTION = 0.25


def build_decoys(chain: StructureChain, is_core: Bools, rng: np.random.Generator) -> Ensemble:
    """Return compact models with the first model's helices, strands and side chains, and other loop angles."""
    native = np.nan_to_num(chain.dihedrals[0][:, [PHI, PSI, OMEGA]], nan=180.0)
    loops = np.flatnonzero(~np.isin(dssp.assign_states([chain])[0][0], list("HGIE")))
    native_radius = compute_gyration_radius(chain.backbone[0, is_core, BackboneAtom.CA])
    first, second = np.triu_indices(np.count_nonzero(is_core), 3)

    def compute_energies(angles: Floats) -> Floats:
        trace = build_backbone(angles.astype(np.float32))[:, is_core, BackboneAtom.CA]
        squares = np.square(trace).sum(axis=-1)
        squared_distances = (squares[:, None] + squares[..., None] - 2 * trace @ trace.mT)[:, first, second]
        overlaps = (MIN_CA_ANGSTROMS - np.sqrt(squared_distances.clip(0))).clip(0)
        return np.asarray(2 * np.abs(compute_gyration_radius(trace) - native_radius) + np.square(overlaps).sum(axis=1))

    angles = np.tile(native, (DECOY_COUNT, 1, 1))
    angles[:, loops, :2] = native[rng.choice(loops, (DECOY_COUNT, len(loops))), :2]
    energies = compute_energies(angles)
    for temperature in np.linspace(1, 0, ANNEALING_STEP_COUNT):
        trial = angles.copy()
        trial[np.arange(DECOY_COUNT), rng.choice(loops, DECOY_COUNT), :2] = native[rng.choice(loops, DECOY_COUNT), :2]
        trial_energies = compute_energies(trial)
        is_accepted = trial_energies - energies < temperature * rng.exponential(size=DECOY_COUNT)
        angles[is_accepted], energies[is_accepted] = trial[is_accepted], trial_energies[is_accepted]

    backbones = build_backbone(angles)
    tm_scores = compute_tm_score(backbones[:, is_core, BackboneAtom.CA], chain.backbone[0, is_core, BackboneAtom.CA])
    return transfer_residues(chain, backbones[tm_scores < MAX_DECOY_TM_SCORE])


def compute_gyration_radius(points: Floats) -> Floats:
    return np.sqrt(points.var(axis=-2).sum(axis=-1))


def transfer_residues(chain: StructureChain, backbones: Floats) -> Ensemble:
    """Move each residue of the first model rigidly onto (model, residue, 3, xyz) N, CA and C."""
    ensemble = chain.ensemble
    rotations, translations = fit_transform(chain.backbone[0, :, :3], backbones)
    residues = ensemble.table.residue_indices
    coordinates = np.vecmat(ensemble.coordinates[0], rotations[:, residues]) + translations[:, residues]
    return Ensemble(ensemble.table, coordinates, np.zeros(coordinates.shape[:2]))


def perturb_model(chain: StructureChain, rng: np.random.Generator) -> Ensemble:
    """Return the first model with the errors of one that was not refined against the restraints."""
    backbone = chain.backbone[0, :, :3]
    displacements = gaussian_filter1d(rng.normal(size=(len(backbone), 3)), PERTURBATION_WIDTH_RESIDUES, axis=0)
    displacements *= PERTURBATION_ANGSTROMS / np.sqrt(np.square(displacements).sum(axis=1).mean())
    rotation_vectors = rng.normal(scale=PERTURBATION_DEGREES / np.sqrt(3), size=(len(backbone), 3))
    alpha_carbons = backbone[:, [BackboneAtom.CA]]
    rotated = (backbone - alpha_carbons) @ Rotation.from_rotvec(rotation_vectors, degrees=True).as_matrix()
    model = transfer_residues(chain, (rotated + alpha_carbons + displacements[:, None])[None])
    coordinates = model.coordinates[0]
    for letter, atoms in zip(chain.sequence, model.table.atoms_by_residue, strict=True):
        if letter not in "GAP" and rng.random() < WRONG_ROTAMER_FRACTION:
            origin = coordinates[atoms["CB"]].copy()
            rotation_vector = rng.choice([-120, 120]) * normalise_vectors(origin - coordinates[atoms["CA"]])
            side_chain = [index for name, index in atoms.items() if name not in (*BACKBONE, "OXT")]
            rotation = Rotation.from_rotvec(rotation_vector, degrees=True)
            coordinates[side_chain] = rotation.apply(coordinates[side_chain] - origin) + origin
    return model


def select_atoms(ensemble: Ensemble, is_selected: Bools) -> Ensemble:
    table = ensemble.table
    names, elements = (tuple(np.array(items)[is_selected].tolist()) for items in (table.atom_names, table.elements))
    selected_table = AtomTable(table.residues, names, elements, table.residue_indices[is_selected])
    return Ensemble(selected_table, ensemble.coordinates[:, is_selected], ensemble.b_factors[:, is_selected])


def list_restraint_sets(
    restraints: RestraintSet, core_size: int, rng: np.random.Generator
) -> Iterator[tuple[str, RestraintSet]]:
    yield "all distances", replace(restraints, rdcs=())
    positions = index_residues(restraints)
    long_range = [
        item
        for item in restraints.distances
        if item.origin == "noe" and classify_pair(item.pairs[0], positions) == "long_range"
    ]
    for _ in range(SPARSE_SAMPLE_COUNT):
        indices = rng.choice(len(long_range), core_size // RESIDUES_PER_SPARSE_NOE, replace=False)
        yield "sparse NOEs", replace(restraints, distances=tuple(long_range[index] for index in indices), rdcs=())
    if restraints.rdcs:
        yield "RDCs", replace(restraints, distances=())


def count_outcomes(directory: Path, context: EvaluationContext, counts: _OutcomeCounts) -> None:
    """Add the outcomes of the project in `directory` to `counts`. An oligomer or a complex has none."""
    nef_path = directory / f"{directory.name}.nef.gz"
    restraints = read_restraints(nef_path)
    if len(restraints.chains) > 1:
        return
    restraints = exclude_flexible_rdcs(restraints, context.predict_tables(shiftfold.read(nef_path)))
    (chain,) = list_chains(read_ensemble(directory / "reference.pdb.gz"))
    is_core = np.isin(chain.residue_ids, list(map(str, json.loads((directory / "core.json").read_text())["core"])))
    rng = np.random.default_rng(SEED)
    native, decoys = chain.ensemble.select_models([0]), build_decoys(chain, is_core, rng)
    coordinates = np.concatenate([native.coordinates, perturb_model(chain, rng).coordinates, decoys.coordinates])
    models = Ensemble(native.table, coordinates, np.zeros(coordinates.shape[:2]))
    variants = {
        "heavy atoms": select_atoms(models, ~models.table.is_hydrogen),
        "backbone": select_atoms(models, np.isin(models.table.atom_names, BACKBONE)),
    }
    for set_name, restraint_set in list_restraint_sets(restraints, int(is_core.sum()), rng):
        scorer = RestraintScorer(restraint_set)
        for variant_name, variant in variants.items():
            true_score, perturbed_score, *decoy_scores = scorer.score_models(variant)
            row = counts[set_name, variant_name]
            row.update(["Trials", f"True {true_score.verdict}", f"Perturbed {perturbed_score.verdict}"])
            row.update(f"Decoy {score.verdict}" for score in decoy_scores)
            row["Decoys"] += len(decoy_scores)
            for name, score in (("True", true_score), ("Perturbed", perturbed_score)):
                row[f"{name} first"] += all(score.evidence > decoy.evidence for decoy in decoy_scores)


def evaluate_restraint_ranking(context: EvaluationContext) -> Iterator[Table]:
    counts: _OutcomeCounts = defaultdict(Counter)
    for core_path in sorted((context.data_directory.parent / PROJECTS_PATH).glob("*/core.json")):
        count_outcomes(core_path.parent, context, counts)
    trial_columns = ("True first", "True fits", "Perturbed first", "Perturbed fits", "Perturbed does not fit")
    decoy_columns = ("Decoy does not fit", "Decoy fits")
    rows: list[list[Cell]] = [
        [
            *names,
            row["Trials"],
            *(100 * row[column] / row["Trials"] for column in trial_columns),
            row["Decoys"],
            *(100 * row[column] / row["Decoys"] for column in decoy_columns),
        ]
        for names, row in counts.items()
    ]
    if rows:
        title = "Deposited models beside decoys with their secondary structure, by the restraints alone: %"
        yield Table(title, ["Restraints", "Atoms", "Trials", *trial_columns, "Decoys", *decoy_columns], rows)
