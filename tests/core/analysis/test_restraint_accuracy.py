"""The restraints against solved structures."""

import math
from dataclasses import replace

import gemmi
import numpy as np
import pytest
import rosetta_validators
from support import require_shared_path
from synthetic import make_prediction

import shiftfold
from shiftfold.kit import rosetta_kit
from shiftfold.training.corpus.records import Record, load_records
from shiftfold.training.evaluation.restraints import score_restraints

UBIQUITIN = ("samples/rosetta/ubq/1d3z.tab", "samples/rosetta/ubq/1d3z.pdb")
ENSEMBLE = ("samples/structures/2l9r.nef.gz", "samples/structures/2l9r.cif.gz")


def measure_restraints(shifts, structure, constraint_type):
    """Return the atom positions in every model, and the values, of each Rosetta constraint of `constraint_type`."""
    files = rosetta_kit([shiftfold.predict(shiftfold.read(require_shared_path(shifts))[0])], fragments=0)
    sequence = rosetta_validators.check_rosetta_inputs(files)
    models = [model[0] for model in gemmi.read_structure(str(require_shared_path(structure)))]
    assert gemmi.one_letter_code([residue.name for residue in models[0]]) == sequence
    return [
        (
            [
                [gemmi.Position(*chain[residue_number - 1][name][0].pos) for name, residue_number in atoms]
                for chain in models
            ],
            values,
        )
        for actual_type, atoms, values in rosetta_validators.parse_constraints(files["backbone.cst"], sequence)
        if actual_type == constraint_type
    ]


def test_ubiquitin_satisfies_its_dihedral_restraints():
    restraints = measure_restraints(*UBIQUITIN, "Dihedral")
    errors = [
        math.remainder(gemmi.calculate_dihedral(*models[0]) - values[0], math.tau) for models, values in restraints
    ]
    assert len(errors) >= 110
    assert np.mean(np.degrees(np.abs(errors)) <= 30) >= 0.97


@pytest.mark.parametrize("sample", [UBIQUITIN, ENSEMBLE])
def test_hydrogen_bond_restraints_are_satisfied(sample):
    restraints = measure_restraints(*sample, "AtomPair")
    assert len(restraints) >= 10
    for models, (lower, upper, tolerance, _) in restraints:
        assert (
            lower - tolerance
            <= np.median([first_atom.dist(second_atom) for first_atom, second_atom in models])
            <= upper + tolerance
        )


def test_ubiquitin_core_excludes_the_tail_but_not_an_unassigned_segment():
    (table,) = shiftfold.read(require_shared_path(UBIQUITIN[0]))
    gapped = table.ppm.copy()
    gapped[35:50] = np.nan
    for ppm in (table.ppm, gapped):
        files = rosetta_kit([shiftfold.predict(replace(table, ppm=ppm))], fragments=0)
        for core in (
            rosetta_validators.parse_rigid_core(files["core.rigid"], table.sequence),
            rosetta_validators.run_pred2rigid(files["pred.tab"], table.sequence),
        ):
            assert 69 <= max(core) <= 72
            assert core >= set(range(15, 69))


def test_restraints_cover_most_residues_and_seldom_exclude_the_truth():
    records = load_records(require_shared_path("data"), "test_torsions")
    scores = score_restraints(records, [shiftfold.predict(record.shift_table) for record in records])
    assert scores.restrained_percent >= 82
    assert scores.median_half_width <= 25
    assert scores.max_half_width <= 60
    assert scores.excluded_percent <= 6
    assert scores.grossly_excluded_percent <= 1.3


def test_scores_count_wrapped_violations_on_residues_with_known_angles():
    phi = [None, -63, -63, -120, -120, -63, -63]
    psi = [-42, -42, 60, -175, None, -42, None]
    record = Record.from_document({"id": "synthetic", "sequence": "A" * 7, "phi": phi, "psi": psi})
    scores = score_restraints([record], [make_prediction("HHHEE~H")])
    assert (scores.restrained_percent, scores.excluded_percent, scores.grossly_excluded_percent) == pytest.approx(
        (75, 100 / 6, 100 / 6)
    )
