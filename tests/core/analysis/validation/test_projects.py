"""Validation of deposited ensembles against their own restraints and the wwPDB's reports."""

import gzip
from dataclasses import replace
from functools import cache
from xml.etree import ElementTree

import numpy as np
import pytest
import support

import shiftfold
from shiftfold.adapters.readers.restraints import read_restraints
from shiftfold.adapters.readers.structure import read_ensemble
from shiftfold.core.analysis.validation.dihedral_conflicts import find_dihedral_conflicts
from shiftfold.core.analysis.validation.scoring import RestraintScorer
from shiftfold.core.analysis.validation.violations import validate_ensemble

# The reports of 2ko1 and 6nbn were made from other restraint lists than their NEF files hold.
REPORTED_PROJECTS = ["1pqx", "2jr2", "2juw", "2k2e", "2kko", "2kw5", "2kzn", "2luz", "2png"]
OTHER_PROJECTS = ["2k07", "2ko1", "2kyi", "2l3a", "2l9r", "2la6", "2lah", "2ln3", "2loj", "2m5o", "6nbn"]


def get_path(project, name):
    return support.require_shared_path(f"folding/projects/{project}/{name}")


@cache
def read_project(project):
    return read_restraints(get_path(project, f"{project}.nef.gz")), read_ensemble(get_path(project, "reference.pdb.gz"))


@cache
def read_report(project):
    return ElementTree.fromstring(gzip.decompress(get_path(project, "validation.xml.gz").read_bytes()))


def list_violations(violations):
    return {
        (model + 1, violations.restraints[index].restraint_id): violations.values[model, index]
        for model, index in np.argwhere(violations.is_violated).tolist()
    }


def list_reported_violations(project, tag):
    return {
        (int(row.get("ModelID")), int(row.get("rest_id"))): float(row.get("Violation"))
        for row in read_report(project).iter(tag)
        if int(row.get("ModelID")) <= 5
    }


@pytest.mark.parametrize("project", REPORTED_PROJECTS)
def test_counts_and_violations_are_those_of_the_wwpdb(project):
    report = validate_ensemble(*read_project(project))
    counts = [summary.restraint_count for summary in report.distances.summarize_classes().values()]
    expected_counts = [int(row.get("Value")) for row in list(read_report(project).iter("RestraintSummary"))[1:7]]
    expected_distances = list_reported_violations(project, "ViolatedDistanceRestraint")
    if project == "2jr2":  # the report has two medium-range restraints fewer; two join H to a carbonyl C
        expected_counts[2] += 2
    if project == "2kko":  # Arg 71 HD% to HH2%, which the sum over its four pairs satisfies
        expected_distances = {key: value for key, value in expected_distances.items() if key[1] not in (968, 2097)}
    expected_dihedrals = list_reported_violations(project, "ViolatedDihedralRestraint")
    assert [*counts, len(report.dihedrals.restraints)] == expected_counts
    assert list_violations(report.distances) == pytest.approx(expected_distances, abs=0.011)
    dihedrals = list_violations(report.dihedrals)
    at_threshold = dict.fromkeys(dihedrals | expected_dihedrals, 1.0)  # 1.05 degrees may be rounded either way
    assert at_threshold | dihedrals == pytest.approx(at_threshold | expected_dihedrals, abs=0.11)


def test_model_summaries_are_those_of_the_wwpdb():
    summaries = validate_ensemble(*read_project("2luz")).distances.summarize_models()
    rows = [row for row in read_report("2luz").iter("ModelViolation") if row.get("LongRange")][:5]
    columns = ("Intra-residue", "Sequential", "MediumRange", "LongRange", "InterChain", "MeanViolation", "MaxViolation")
    actual = [[*item.violated_counts.values(), item.mean_violation, item.max_violation] for item in summaries]
    assert np.array(actual) == pytest.approx(np.array([[float(r.get(c)) for c in columns] for r in rows]), abs=0.011)


@pytest.mark.parametrize("project", REPORTED_PROJECTS + OTHER_PROJECTS)
def test_deposited_models_fit(project):
    restraints, ensemble = read_project(project)
    assert [score.verdict for score in RestraintScorer(restraints).score_models(ensemble)] == 5 * ["fits"]


def test_floating_assignment_removes_the_large_violations_of_swapped_partners():
    report = validate_ensemble(*read_project("2png"))
    assert report.distances.summarize_bins()[2].count_per_model > 10
    assert report.floating_distances.summarize_bins()[2].count_per_model == 0


def test_each_medium_has_a_q_factor():
    fits = validate_ensemble(*read_project("2l9r")).tensors
    assert [fit.q_factors[0] for fit in fits] == pytest.approx([0.08, 0.20], abs=0.01)


def test_only_a_wrong_dihedral_restraint_conflicts_with_the_shifts():
    restraints, _ = read_project("2ln3")
    prediction = shiftfold.predict(shiftfold.read(get_path("2ln3", "2ln3.nef.gz"))[0])
    helical = [item for item in restraints.dihedrals if item.name == "PSI" and -50 < item.center % 360 - 360 < -35][3]
    wrong = replace(helical, lower=110.0, upper=150.0)
    with_wrong = replace(restraints, dihedrals=(*restraints.dihedrals, wrong, wrong))
    assert find_dihedral_conflicts(restraints, prediction) == []
    (conflict,) = find_dihedral_conflicts(with_wrong, prediction)
    assert conflict.restraint is wrong
    assert conflict.predicted_degrees == pytest.approx(-42, abs=12)
