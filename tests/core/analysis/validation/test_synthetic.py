"""Validation of generated models against restraints whose outcome is known."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from shiftfold.core.analysis.validation.resolution import resolve_restraints
from shiftfold.core.analysis.validation.scoring import RestraintScorer
from shiftfold.core.analysis.validation.violations import validate_ensemble
from shiftfold.core.data.ensemble import AtomTable, Ensemble, Residue
from shiftfold.core.data.restraints import (
    AtomReference,
    DihedralRestraint,
    DistanceRestraint,
    RdcRestraint,
    RestraintChain,
    RestraintSet,
)
from shiftfold.core.data.table import RESIDUE_NAMES
from shiftfold.core.geometry.backbone import build_backbone
from shiftfold.core.geometry.hydrogens import add_hydrogens

SEQUENCE = "MKLVSEAIRQWDNTYFHLAKEVCSDIRQNLTEFKAWVHMSYDLRIENAQKTVFSELDARH"
CHAIN = RestraintChain("A", tuple(map(str, range(1, 61))), tuple(RESIDUE_NAMES[letter] for letter in SEQUENCE), "A")


def build_model(seed, sequence=SEQUENCE, chain="A", first_number=1, start=0):
    """Return the backbone of four helices with random loops, from position `start` on."""
    angles = np.tile([-62.0, -42.0, 180.0], (len(sequence), 1))
    is_loop = np.arange(len(sequence)) % 15 > 11
    angles[is_loop, :2] = np.random.default_rng(seed).uniform(-180, 180, (is_loop.sum(), 2))
    residues = [Residue(chain, str(first_number + i), RESIDUE_NAMES[code], code) for i, code in enumerate(sequence)]
    table = AtomTable.from_atom_names(residues[start:], len(residues[start:]) * [("N", "CA", "C")])
    return Ensemble(table, build_backbone(angles)[start:].reshape(1, -1, 3), np.zeros((1, len(table))))


NATIVE = add_hydrogens(build_model(20))


def refer_to(number, name):
    return AtomReference("A", str(number), CHAIN.residue_names[number - 1], name)


def get_position(number, name):
    return NATIVE.coordinates[0, NATIVE.table.find_atom(number - 1, name)]


def measure_distance(first, second):
    return float(np.linalg.norm(get_position(*first) - get_position(*second)))


def make_distance(first, second, **bounds):
    return DistanceRestraint(((refer_to(*first), refer_to(*second)),), **bounds)


def make_set(**restraints):
    return RestraintSet(chains=(CHAIN,), **{name: tuple(items) for name, items in restraints.items()})


def simulate_rdcs(numbers, names=("N", "H"), factor=1.0):
    """Return couplings for Da = 10 Hz and R = 0.3."""
    couplings = []
    for number in numbers:
        vector = Rotation.random(rng=0).apply(get_position(number, names[1]) - get_position(number, names[0]))
        x, y, z = vector / np.linalg.norm(vector)
        value = factor * 10 * (3 * z**2 - 1 + 1.5 * 0.3 * (x**2 - y**2))
        couplings.append(RdcRestraint((refer_to(number, names[0]), refer_to(number, names[1])), value))
    return couplings


def test_violations_are_binned_and_attributed():
    pairs = [((5, "H"), (5, "HA")), ((5, "H"), (6, "H")), ((5, "H"), (9, "H")), ((5, "H"), (10, "H"))]
    excesses = [0.104, 0.15, 0.3, 0.9]
    distances = [make_distance(*p, upper=measure_distance(*p) - e) for p, e in zip(pairs, excesses, strict=True)]
    violations = validate_ensemble(make_set(distances=distances), NATIVE).distances
    assert violations.classes == ("intra_residue", "sequential", "medium_range", "long_range")
    assert [item.max_violation for item in violations.summarize_bins()] == [0.15, 0.3, 0.9]
    assert [item.restraint for item in violations.list_violated_restraints()] == distances[:0:-1]
    assert violations.summarize_residues()["A", "5"] == (4, 3, 3, 0.9)


def test_a_set_of_atoms_is_summed_once_and_lower_bounds_count():
    intensity = sum(measure_distance((7, f"HB{number}"), (30, "H")) ** -6 for number in (1, 2, 3))
    pairs = tuple((refer_to(7, name), refer_to(30, "H")) for name in ("HB%", "HB1"))
    restraint = DistanceRestraint(pairs, lower=intensity ** (-1 / 6) + 1)
    assert validate_ensemble(make_set(distances=[restraint]), NATIVE).distances.values.tolist() == [[1.0]]


@pytest.mark.parametrize(("combination_ids", "expected"), [((), 1.0), (("1", "1"), 2.0)])
def test_alternatives_give_the_least_violation_and_combinations_the_largest(combination_ids, expected):
    pairs = [((5, "H"), (30, "H")), ((5, "H"), (50, "H"))]
    restraint = DistanceRestraint(
        tuple((refer_to(*first), refer_to(*second)) for first, second in pairs),
        pair_bounds=((0, measure_distance(*pairs[0]) - 1), (0, measure_distance(*pairs[1]) - 2)),
        combination_ids=combination_ids,
    )
    assert validate_ensemble(make_set(distances=[restraint]), NATIVE).distances.values.tolist() == [[expected]]


def test_a_dihedral_arc_runs_upward_through_180_degrees():
    atoms = (refer_to(4, "C"), refer_to(5, "N"), refer_to(5, "CA"), refer_to(5, "C"))
    dihedrals = [DihedralRestraint(atoms, 170, 300), DihedralRestraint(atoms, 170, 283)]
    dihedrals.append(replace(dihedrals[1], alternatives=(dihedrals[0],)))
    assert validate_ensemble(make_set(dihedrals=dihedrals), NATIVE).dihedrals.values.tolist() == [[0, 15, 0]]


def test_x_and_y_are_opposite_branches_in_either_state():
    table = AtomTable.from_atom_names([Residue("A", "5", "SER", "S")], [["H", "HB2", "HB3"]])
    restraints = make_set(distances=[make_distance((5, "H"), (5, name), upper=3) for name in ("HBx", "HBy")])
    distances = resolve_restraints(restraints, table, {("A", "5"): 0}).distances
    masks = distances.select_stereo_pairs(np.array([[0], [1]]))
    assert [distances.atom_pairs[mask, 1].tolist() for mask in masks] == [[1, 2], [2, 1]]


def test_a_renumbered_truncated_mutant_resolves_what_it_has():
    model = build_model(20, SEQUENCE[:19] + "A" + SEQUENCE[20:], chain="X", first_number=101, start=3)
    pairs = [((20, "H"), (40, "HA")), ((2, "H"), (40, "HA")), ((20, "CB"), (40, "HA")), ((10, "HE2%"), (40, "HA"))]
    restraints = make_set(distances=[make_distance(*pair, upper=1) for pair in pairs])
    report = validate_ensemble(restraints, model)
    assert report.distances.values[0] == pytest.approx([measure_distance(*pairs[0]) - 1], abs=0.01)
    reasons = [item.reason for item in report.resolved.unresolved]
    assert reasons == ["missing_residue", "different_residue", "missing_atom"]
    assert len(report.resolved.unresolved_notes) == 3


def test_an_unrelated_protein_has_no_score():
    restraints = make_set(distances=[make_distance((5, "H"), (40, "H"), upper=5)], rdcs=simulate_rdcs(range(2, 40)))
    model = build_model(20, "GS" * 30)
    (score,) = RestraintScorer(restraints).score_models(model)
    assert (score.parts_by_source, score.verdict, score.can_judge) == ({}, "doubtful", False)
    assert validate_ensemble(restraints, model).distances.summarize_models()[0].max_violation == 0


@pytest.mark.parametrize("factor", [-2.008, 2.008, 1.0, -1.0])
def test_the_tensor_is_recovered_in_each_convention_for_ca_ha(factor):
    rdcs = simulate_rdcs(range(2, 40)) + simulate_rdcs(range(2, 61), ("CA", "HA"), factor)
    (fit,) = validate_ensemble(make_set(rdcs=rdcs), NATIVE).tensors
    assert [fit.magnitudes[0], fit.rhombicities[0], fit.q_factors[0]] == pytest.approx([10, 0.3, 0], abs=0.005)
    assert fit.calculated[0] == pytest.approx([item.value for item in rdcs], abs=0.05)


@pytest.mark.parametrize("factor", [0.198, -1.0])
def test_couplings_between_heavy_atoms_use_the_models_distance(factor):
    rdcs = simulate_rdcs(range(2, 40)) + simulate_rdcs(range(2, 40), ("CA", "C"), factor)
    (fit,) = validate_ensemble(make_set(rdcs=rdcs), NATIVE).tensors
    assert fit.q_factors[0] < 0.01


def test_too_few_couplings_give_no_q_factor_and_no_verdict():
    five, eight = simulate_rdcs(range(3, 53, 10)), simulate_rdcs(range(3, 59, 7))
    assert np.isnan(validate_ensemble(make_set(rdcs=2 * five), NATIVE).tensors[0].q_factors).all()
    assert not validate_ensemble(make_set(rdcs=eight), NATIVE).tensors[0].is_reliable.any()
    assert RestraintScorer(make_set(rdcs=eight)).score_models(NATIVE)[0].verdict == "doubtful"


def test_rdcs_alone_prefer_the_right_helix_orientations():
    scorer = RestraintScorer(make_set(rdcs=simulate_rdcs(range(2, 61))))
    scores = [scorer.score_models(build_model(seed))[0] for seed in (20, 0, 22)]
    assert [score.verdict == "fits" for score in scores] == [True, False, False]
    assert scores[0].evidence > max(scores[1].evidence, scores[2].evidence)


def test_permuted_rdcs_do_not_fit():
    rdcs = simulate_rdcs(range(2, 61))
    values = np.random.default_rng(0).permutation([item.value for item in rdcs])
    permuted = [replace(item, value=value) for item, value in zip(rdcs, values, strict=True)]
    (score,) = RestraintScorer(make_set(rdcs=permuted)).score_models(NATIVE)
    assert score.rdcs.corrected_q_factor == pytest.approx(1, abs=0.2)
    assert score.verdict == "does not fit"


def list_closest_contacts(name="HA", count=6):
    """Return restraints between the closest residues that are 15 or more apart, each residue in one only."""
    pairs = [((first, name), (second, name)) for first in range(2, 61) for second in range(first + 15, 61)]
    used, restraints = set(), []
    for pair in sorted(pairs, key=lambda pair: measure_distance(*pair)):
        if used.isdisjoint(pair):
            used.update(pair)
            restraints.append(make_distance(*pair, upper=measure_distance(*pair)))
    return restraints[:count]


def test_one_noe_for_ten_residues_rejects_a_wrong_fold():
    scorer = RestraintScorer(make_set(distances=list_closest_contacts()))
    verdicts = [scorer.score_models(build_model(seed))[0].verdict for seed in (20, 0, 22)]
    assert verdicts == ["fits", "does not fit", "does not fit"]


def test_one_misassigned_contact_does_not_reject_the_right_fold():
    misassigned = [make_distance((2, name), (35, "H"), upper=3) for name in ("H", "HA", "N", "CA", "CB")]
    (score,) = RestraintScorer(make_set(distances=list_closest_contacts() + misassigned)).score_models(NATIVE)
    assert score.distances.severe_count == pytest.approx(1)
    assert score.list_assessments()[0][:3] == (
        "distances",
        "doubtful",
        "1 of 7 long-range contacts are violated by over 2 Å",
    )


def test_bounds_that_any_fold_satisfies_cannot_give_fits():
    loose = [replace(item, upper=35.0) for item in list_closest_contacts()]
    (score,) = RestraintScorer(make_set(distances=loose)).score_models(NATIVE)
    assert (score.verdict, score.can_judge) == ("doubtful", False)


def test_a_missing_side_chain_is_given_its_reach():
    distance = measure_distance((2, "CB"), (35, "H"))
    restraints = [make_distance((2, "HE%"), (35, "H"), upper=distance - excess) for excess in (4, 7)]
    scores = [RestraintScorer(make_set(distances=[item])).score_models(NATIVE)[0] for item in restraints]
    assert [score.distances.violated_count for score in scores] == [0, 1]
