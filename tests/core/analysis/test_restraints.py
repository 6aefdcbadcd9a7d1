"""Which angles are restrained and to which ranges, on synthetic predictions."""

import json
from dataclasses import replace

import numpy as np
import pytest
import rosetta_validators
from hypothesis import given
from hypothesis import strategies as st
from support import EXAMPLE, load_example, run_shiftfold
from synthetic import make_prediction

import shiftfold
from shiftfold import InputError, Options
from shiftfold.adapters.writers.formats import talos
from shiftfold.core.analysis.restraints import derive_dihedral_restraints
from shiftfold.core.data.torsions import MixtureComponents, Torsions, wrap_degrees
from shiftfold.kit import rosetta_kit
from shiftfold.writing import render_format


def replace_options(prediction, **options):
    return replace(prediction, options=Options(**options))


def list_restrained_ids(prediction, angle="PHI"):
    return [
        prediction.table.residue_ids[restraint.position]
        for restraint in derive_dihedral_restraints(prediction)
        if restraint.angle == angle
    ]


def restrain_mixture(psis, weights, kappa=60.0, **options):
    """Return the restraints by angle, and the torsions, of a residue whose psi is a mixture centred on `psis`."""
    components = MixtureComponents(np.array([(-70.0, psi) for psi in psis]), np.full((len(psis), 2), kappa))
    prediction = replace_options(make_prediction("HHH"), **options)
    torsions = Torsions.from_weights(np.tile(weights, (3, 1)), components, prediction.from_shifts, prediction.s2)
    return {
        restraint.angle: restraint for restraint in derive_dihedral_restraints(replace(prediction, torsions=torsions))
    }, torsions


def test_a_range_follows_a_skewed_distribution_across_180():
    restraints, torsions = restrain_mixture([160, -150], [0.7, 0.3])
    psi = restraints["PSI"]
    assert wrap_degrees(np.array(psi.target - torsions.psi[1])) > 10
    assert abs(wrap_degrees(np.array([160, -150]) - psi.target)).max() < psi.half_width <= 45
    assert psi.lower < psi.upper
    assert max(abs(psi.lower), abs(psi.upper)) > 180


def test_only_the_angle_with_a_distant_second_mode_is_unrestrained():
    assert set(restrain_mixture([-40, 140], [0.97, 0.03])[0]) == {"PHI", "PSI"}
    restraints, torsions = restrain_mixture([-40, 140], [0.9, 0.1])
    assert torsions.classes[1] == "Strong"
    assert set(restraints) == {"PHI"}


@given(st.floats(-180, 180), st.floats(0, 70), st.floats(0.5, 0.97), st.floats(0.5, 0.98), st.integers(5, 40))
def test_a_range_has_its_stated_coverage(psi, separation, weight, coverage, min_half_width):
    options = {
        "restraint_share": coverage,
        "min_half_width": min_half_width,
        "restraint_classes": "Strong,Generous,Warn",
    }
    restraints, _ = restrain_mixture([psi, psi + separation], [weight, 1 - weight], 30.0, **options)
    rng = np.random.default_rng(0)
    samples = np.degrees(rng.vonmises(0, 30, 20_000)) + rng.choice(
        [psi, psi + separation], 20_000, p=[weight, 1 - weight]
    )
    assert "PSI" in restraints or separation > 50
    if restraint := restraints.get("PSI"):
        assert min_half_width <= restraint.half_width <= 60
        assert restraint.probability >= coverage - 0.001
        is_inside = abs(wrap_degrees(samples - restraint.target)) <= restraint.half_width
        assert is_inside.mean() == pytest.approx(restraint.probability, abs=0.015)


def test_a_long_chain_gets_the_ranges_of_a_short_one():
    short, long = (derive_dihedral_restraints(make_prediction("HEC" * copies)) for copies in (2, 1000))
    assert len(long) == 2 * 2998
    assert {restraint[2:] for restraint in long} == {restraint[2:] for restraint in short}


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, [-1, 0, 2, 4, 5]),
        ({"restraint_classes": "strong dyn"}, [-1, 0, 2, 3, 4, 5]),
        ({"restrain_only": "-1-2"}, [-1, 0, 2]),
        ({"restrain_only": "A:Ala4 \N{EN DASH} A9; B:-1"}, [4, 5]),
        ({"restrain_only": "B:1-9"}, []),
        ({"leave_free": "-2--1, 4"}, [0, 2, 5]),
        ({"leave_free": range(3)}, [-1, 4, 5]),
        ({"restrain_also": "1,3", "leave_free": "3"}, [-1, 0, 1, 2, 4, 5]),
    ],
)
def test_class_and_residue_selections_apply_to_every_format(options, expected):
    prediction = replace_options(make_prediction("HHH?H~HHH", first=-2), **options)
    assert list_restrained_ids(prediction) == [str(number) for number in expected]
    rosetta_inputs = rosetta_kit([prediction], fragments=0)
    rows = rosetta_validators.parse_talos_torsions(
        rosetta_inputs["pred.tab"], rosetta_validators.check_rosetta_inputs(rosetta_inputs)
    )
    assert [
        residue_number for residue_number, row in enumerate(rows, -2) if row["CLASS"] in rosetta_validators.TRUSTED
    ] == expected


@pytest.mark.parametrize(
    "options",
    [{"leave_free": "5-"}, {"restrain_only": "helix"}, {"restraint_classes": "Good"}, {"restraint_share": 90}],
)
def test_an_invalid_option_is_rejected(options):
    with pytest.raises(InputError):
        Options(**options)


def test_residues_in_another_numbering_get_a_note():
    notes = shiftfold.predict(load_example(), leave_free="5,300-310").notes
    assert [note.message[:8] for note in notes if note.code == "no_such_residues"] == ["300-310,"]


def test_the_protocol_and_the_command_accept_the_same_options(tmp_path):
    options = {"restrain_only": "14-16", "min_half_width": 33}
    request = {"schema": "shiftfold.request/1", "input": str(EXAMPLE), "options": options, "restraints": True}
    (tmp_path / "request.json").write_text(json.dumps(request))
    run_shiftfold("plugin", "run", tmp_path / "request.json", tmp_path / "result.json")
    restraints = json.loads((tmp_path / "result.json").read_text())["chains"][0]["restraints"]
    assert len(restraints) == 6
    assert min(row["upper"] - row["lower"] for row in restraints) == 66

    flags = "--format cyana --restrain-only 14-16 --min-half-width 33 --no-chi1-restraints"
    run_shiftfold("predict", EXAMPLE, "-o", tmp_path / "out", *flags.split())
    lines = [line.split() for line in (tmp_path / "out/dihedrals.aco").read_text().splitlines() if line[0] != "#"]
    assert [[line[0], float(line[3]), line[6], line[7]] for line in lines] == [
        [row["residue_id"], row["lower"], row["torsion_class"], f"p={row['probability']:.2f}"] for row in restraints
    ]


def make_rotamer_prediction(**options):
    p_chi1 = np.tile([0.02, 0.95, 0.03], (10, 1))
    p_chi1[[1, 6, 7]] = [0.95, 0.02, 0.03], [0.2, 0.2, 0.6], [np.nan] * 3
    return replace_options(make_prediction("H" * 10, "MSTVICLGWK"), **options).annotated(p_chi1=p_chi1)


def test_confident_rotamers_are_restrained_with_the_correct_gamma_atom():
    restraints = [
        restraint for restraint in derive_dihedral_restraints(make_rotamer_prediction()) if restraint.angle == "CHI1"
    ]
    assert [restraint.atoms[3][1] for restraint in restraints] == ["OG", "OG1", "CG1", "CG1", "SG", "CG"]
    assert restraints[0].lower < 60 < restraints[0].upper
    assert restraints[1].lower < -180 < restraints[1].upper
    assert not list_restrained_ids(make_rotamer_prediction(chi1_restraints=False), "CHI1")
    assert "CB" not in rosetta_kit([make_rotamer_prediction()], fragments=0)["backbone.cst"]

    rows = rosetta_validators.parse_talos_table(render_format(make_rotamer_prediction(), "predchi1")[""])[2]
    assert rows[1][3:8] == ["0.030", "0.950", "0.020", "g+", "63.0"]
    assert [row[6] for row in rows] == ["na", "g+", "t", "t", "t", "t", "na", "na", "t", "na"]


def test_cis_bonds_appear_in_omega_restraints_cyana_output_and_abego_bins():
    prediction = make_prediction("C" * 9, "AAPAAPAPA", cis=frozenset({2})).annotated(
        p_cis=[0, 0, 0, 0, 0, 0.8, 0, 0.3, 0]
    )
    restraints = [restraint for restraint in derive_dihedral_restraints(prediction) if restraint.angle == "OMEGA"]
    assert [(restraint.position, restraint.target, restraint.probability) for restraint in restraints] == [
        (2, 0, 1),
        (5, 0, 0.8),
    ]
    aco = render_format(prediction, "cyana")[""]
    assert "OMEGA" not in aco
    assert aco.count("write cPRO") == 2
    rosetta_inputs = rosetta_kit([prediction], fragments=0)
    assert "Dihedral CA 2 C 2 N 3 CA 3 CIRCULARHARMONIC 0.0000" in rosetta_inputs["backbone.cst"]
    bins = np.array(
        rosetta_validators.parse_torsion_bins(
            rosetta_inputs["query.abego"], rosetta_validators.check_rosetta_inputs(rosetta_inputs)
        )
    )
    assert bins[1:-1, 4].tolist() == [1, 0, 0, 0.8, 0, 0.3, 0]
    assert np.allclose(bins.sum(axis=1), 1, atol=1e-3)
    assert prediction.annotations["p_abego"][4, 4] == 0.8


def test_predall_spans_each_range():
    prediction = make_prediction("HHE?EE", "MKCEDL", first=11)
    rows = [line.split() for line in talos.render_matches(prediction).splitlines() if line[:4].strip().isdigit()]
    restraints = derive_dihedral_restraints(prediction)
    assert restraints
    for restraint in restraints:
        residue_rows = [row for row in rows if row[1] == prediction.table.residue_ids[restraint.position]]
        angles = np.array([float(row[3 if restraint.angle == "PHI" else 4]) for row in residue_rows])
        offsets = wrap_degrees(angles - restraint.target)
        assert (offsets.min(), offsets.max()) == (-restraint.half_width, restraint.half_width)
        assert {row[2][1] for row in residue_rows} == {restraint.letter}


def test_only_pred_tab_has_imputed_s2():
    prediction = make_prediction("HHH.....HHH")
    assert [row[4] for row in rosetta_validators.parse_talos_table(render_format(prediction, "preds2")[""])[2]][
        4:7
    ] == ["9999.000"] * 3
    rows = rosetta_validators.parse_talos_torsions(render_format(prediction, "pred")[""], prediction.table.sequence)
    assert [(row["S2"], row["CLASS"]) for row in rows[4:7]] == [(0.75, "None")] * 3
