"""The mechanics and each energy term, against independent calculations."""

import numpy as np
import pytest
from scipy.spatial.distance import pdist, squareform
from support import load_example

import shiftfold
from shiftfold.core.constants.residues import RESIDUES
from shiftfold.core.data.restraints import (
    AtomReference,
    DihedralRestraint,
    DistanceRestraint,
    RdcRestraint,
    RestraintChain,
    RestraintSet,
)
from shiftfold.core.folding.energy.sterics import StericTerm
from shiftfold.core.folding.inputs import FoldingInputs
from shiftfold.core.folding.mechanics.conformation import Conformation
from shiftfold.core.folding.mechanics.minimizer import compute_energy
from shiftfold.core.folding.mechanics.molecule import ROOT_TORSION_COUNT, build_molecule
from shiftfold.core.folding.mechanics.preconditioner import Preconditioner
from shiftfold.core.folding.problem import build_problem
from shiftfold.core.folding.refinement import FINAL_STAGE
from shiftfold.core.folding.relaxation import Relaxation
from shiftfold.core.folding.restraint_model import build_restraint_model
from shiftfold.core.folding.sampling import predict_distributions
from shiftfold.core.folding.search import search_folds
from shiftfold.core.folding.tasks import TaskRunner

ALL_TYPES = "ARNDCQEGHILKMFPSTWYV"
TERM_NAMES = ["TorsionTerm", "PairTerm", "DistanceTerm", "StericTerm", "HydrogenBondTerm", "DipolarCouplingTerm"]


def build_all_types(chain_names="A"):
    return build_molecule(ALL_TYPES, [str(number) for number in range(1, 21)], chain_names)


def sample_torsions(molecule, seed):
    torsions = np.random.default_rng(seed).uniform(-np.pi, np.pi, molecule.torsion_count)
    torsions[:3] *= 1e-3  # the translations
    return torsions


@pytest.fixture(scope="module", params=["A", "AB"], ids=["monomer", "dimer"])
def perturbed_relaxation(request):
    """A fold of 30 residues with restraints of every kind, slightly out of its minimum."""
    table = load_example().select_residues(range(30))
    chain = RestraintChain.from_table(table)
    rng = np.random.default_rng(0)

    def name_atom(index, atom_name, chain_name="A"):
        return AtomReference(chain_name, chain.residue_ids[index], chain.residue_names[index], atom_name)

    methylenes = [index for index, letter in enumerate(table.sequence) if letter in "DEFKLNQRSY"]
    distances = [
        DistanceRestraint(((name_atom(first, "HBx"), name_atom(second, "HB%", request.param[-1])),), 3.5, 4.0)
        for first, second in zip(methylenes, reversed(methylenes), strict=True)
    ]
    amides = [index for index, letter in enumerate(table.sequence) if letter != "P"][1:]
    rdcs = [RdcRestraint((name_atom(index, "N"), name_atom(index, "H")), rng.normal(0, 8)) for index in amides]
    psi_atoms = (name_atom(3, "N"), name_atom(3, "CA"), name_atom(3, "C"), name_atom(4, "N"))
    restraints = RestraintSet(tuple(distances), (DihedralRestraint(psi_atoms, 0.0, 20.0),), tuple(rdcs))
    inputs = FoldingInputs(shiftfold.predict(table), restraints, tuple(request.param))
    molecule = inputs.build_molecule(())
    model = build_restraint_model(molecule, inputs.resolve_restraints(molecule))
    problem = build_problem(inputs.prediction, model, predict_distributions(inputs, model), inputs.prediction.cis)
    torsions = search_folds(problem, TaskRunner(0, 1))[0].torsions.copy()
    torsions[ROOT_TORSION_COUNT:] += rng.normal(0, 0.03, len(torsions) - ROOT_TORSION_COUNT)
    return Relaxation(problem, torsions, rng)


@pytest.mark.parametrize("term_name", TERM_NAMES)
def test_gradient_matches_finite_differences(perturbed_relaxation, term_name):
    conformation, torsions = perturbed_relaxation.conformation, perturbed_relaxation.conformation.torsions
    perturbed_relaxation.assign_stereo_states(FINAL_STAGE)
    terms = [term for term in perturbed_relaxation.build_terms(FINAL_STAGE) if type(term).__name__ == term_name]
    compute_energy(conformation, terms, torsions)
    gradient = conformation.compute_total_gradient().copy()
    steps = np.eye(len(torsions)) * 1e-6
    steps[:3] *= 1e-3
    differences = [
        (compute_energy(conformation, terms, torsions + step) - compute_energy(conformation, terms, torsions - step))
        / (2 * step.sum())
        for step in steps
    ]
    conformation.set_torsions(torsions)
    assert np.abs(gradient).max() > 0.1
    assert gradient == pytest.approx(differences, abs=2e-3 * np.abs(gradient).max())


def test_neighbor_list_gives_the_energy_of_all_pairs(perturbed_relaxation):
    model, molecule = perturbed_relaxation.problem.all_atom_sterics, perturbed_relaxation.problem.molecule
    conformation = Conformation(molecule, perturbed_relaxation.conformation.torsions)
    term, rng, count = StericTerm(model, 1.0), np.random.default_rng(1), molecule.copy_atom_count
    residues = molecule.table.residue_indices[:count]
    for _ in range(10):
        torsions = conformation.torsions.copy()
        torsions[rng.integers(ROOT_TORSION_COUNT, len(torsions), 3)] += rng.normal(0, 0.5, 3)
        energy = compute_energy(conformation, [term], torsions)
        distances = squareform(pdist(conformation.coordinates[: len(molecule.table)]))
        overlaps = (model.contact_distances[np.ix_(model.atom_types, model.atom_types)] - distances).clip(0) ** 2
        expected = np.triu(overlaps[:count, :count] * ~model.is_excluded, 1).sum()
        if molecule.copy_count == 2:
            expected += overlaps[:count, count:][residues[:, None] <= residues].sum()
        assert energy == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(3))
def test_built_atoms_have_the_requested_torsions_and_ideal_bonds(seed):
    molecule = build_all_types()
    torsions = sample_torsions(molecule, seed)
    ensemble = molecule.create_ensemble(Conformation(molecule, torsions).coordinates[None])
    table, coordinates = molecule.table, ensemble.coordinates[0]
    nitrogens, alpha_carbons, carbons = (table.find_atoms(name) for name in ("N", "CA", "C"))
    phi = ensemble.compute_dihedrals(np.c_[carbons[:-1], nitrogens[1:], alpha_carbons[1:], carbons[1:]])[0]
    assert np.radians(phi) == pytest.approx(torsions[molecule.backbone_torsions[1:, 0]])
    arginine_chi = [[table.find_atom(1, name) for name in names] for names in RESIDUES["ARG"].chi_atoms.values()]
    chi = ensemble.compute_dihedrals(np.array(arginine_chi))[0]
    assert np.radians(chi) == pytest.approx(torsions[molecule.side_chain_torsions[1]])
    heavy_bonds = molecule.bonds[~table.is_hydrogen[molecule.bonds].any(axis=1)]
    bond_lengths = np.linalg.norm(np.diff(coordinates[heavy_bonds], axis=1), axis=-1)
    assert bond_lengths.min() > 1.22
    assert bond_lengths.max() < 1.82


def test_preconditioner_inverts_the_mass_matrix():
    molecule = build_all_types()
    torsions, rng = sample_torsions(molecule, 0), np.random.default_rng(0)
    conformation = Conformation(molecule, torsions)
    masses, diagonal = rng.uniform(0.1, 1, len(molecule.site_groups)), rng.uniform(1, 20, len(torsions))
    axes = conformation.screw_axes
    is_moved = np.zeros((len(torsions), len(masses)), bool)
    for site, group in enumerate(molecule.site_groups):
        while group >= 0:
            is_moved[group, site] = True
            group = molecule.parent_groups[group]
    jacobian = (np.cross(axes[:, None, :3], conformation.coordinates) + axes[:, None, 3:]) * is_moved[..., None]
    matrix = np.einsum("asx,s,bsx->ab", jacobian, masses, jacobian) + np.diag(diagonal)
    preconditioner = Preconditioner(conformation, masses, diagonal)
    preconditioner.update_factors()
    forces = rng.normal(size=len(torsions))
    assert matrix @ preconditioner.apply_inverse(forces) == pytest.approx(forces, abs=1e-5)
