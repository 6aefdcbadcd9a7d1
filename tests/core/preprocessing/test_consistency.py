"""Mirrored axes, aliased values and shuffled assignments are detected, and correct data are unchanged."""

import json
from dataclasses import replace

import numpy as np
import pytest
from support import EXAMPLE, load_example, require_shared_path, run_shiftfold

import shiftfold
from shiftfold.core.analysis.restraints import derive_dihedral_restraints
from shiftfold.core.constants.nuclei import CA, NUCLEI, C, H, N
from shiftfold.core.preprocessing.random_coil import compute_random_coil
from shiftfold.core.preprocessing.referencing import RESIDUAL_SD_PPM
from shiftfold.training.evaluation.consistency import mirror_nucleus, shuffle_assignments
from shiftfold.training.evaluation.context import keep_nuclei

ALARM_CODES = {"mirrored_axis", "assignment_mismatch"}


def get_messages(prediction, code):
    return [note.message for note in prediction.notes if note.code == code]


def get_alarm_codes(prediction):
    return ALARM_CODES & {note.code for note in prediction.notes}


def build_shuffled(nuclei, *, within_types, seed=0):
    return shuffle_assignments(
        keep_nuclei(load_example(), nuclei), np.random.default_rng(seed), within_types=within_types
    )


@pytest.mark.parametrize("centre_offset", [-1.5, 0.0, 1.0])
@pytest.mark.parametrize("name", NUCLEI)
def test_a_mirrored_axis_gives_the_result_without_that_nucleus(name, centre_offset):
    table, nucleus = load_example(), NUCLEI.index(name)
    centre_ppm = np.nanmedian(table.ppm[:, nucleus]) + centre_offset * np.nanstd(table.ppm[:, nucleus])
    prediction = shiftfold.predict(mirror_nucleus(table, nucleus, centre_ppm))
    (message,) = get_messages(prediction, "mirrored_axis")
    assert message.startswith(f"the {name} axis")
    np.testing.assert_array_equal(prediction.probabilities, shiftfold.predict(table, ignore_nuclei=name).probabilities)


def test_the_note_gives_the_centre_of_reflection():
    (message,) = get_messages(shiftfold.predict(mirror_nucleus(load_example(), C, 174.0)), "mirrored_axis")
    expected_ppm = 174.0 - shiftfold.predict(load_example()).offsets_ppm[C] / 2
    assert float(message.split("about ")[1].split()[0]) == pytest.approx(expected_ppm, abs=0.3)


def test_two_mirrored_axes_are_both_found():
    table = mirror_nucleus(mirror_nucleus(load_example(), C, 176.0), N, 118.0)
    assert len(get_messages(shiftfold.predict(table), "mirrored_axis")) == 2


def test_a_file_mirrored_out_of_the_range_of_its_nucleus_is_read(tmp_path):
    shiftfold.write(mirror_nucleus(load_example(), CA, 43.0), tmp_path / "mirrored.tab")
    assert get_alarm_codes(shiftfold.predict(tmp_path / "mirrored.tab")) == {"mirrored_axis"}


@pytest.mark.parametrize(("entry", "is_mirrored"), [(25515, True), (4775, True), (25514, False), (5299, False)])
def test_deposited_carbonyl_axes(entry, is_mirrored):
    table = shiftfold.read(require_shared_path(f"faults/results/bmr{entry}.str.gz"))[0]
    assert get_alarm_codes(shiftfold.predict(table)) == ({"mirrored_axis"} if is_mirrored else set())


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("nuclei", "within_types"), [(("H", "N"), False), (NUCLEI, False), (NUCLEI, True)])
def test_shuffled_assignments_give_no_restraint(nuclei, within_types, seed):
    prediction = shiftfold.predict(build_shuffled(nuclei, within_types=within_types, seed=seed))
    assert prediction.has_assignment_mismatch
    assert get_alarm_codes(prediction) == {"assignment_mismatch"}
    assert not derive_dihedral_restraints(prediction)
    assert set(prediction.torsions.classes) == {"None"}


def test_the_register_check_can_be_switched_off():
    assert derive_dihedral_restraints(
        shiftfold.predict(build_shuffled(NUCLEI, within_types=True), register_check=False)
    )


def test_rosetta_gets_no_restraint_from_shuffled_assignments(tmp_path):
    shiftfold.write(build_shuffled(NUCLEI, within_types=True), tmp_path / "shuffled.tab")
    result = run_shiftfold("rosetta", tmp_path / "shuffled.tab", "-o", tmp_path / "kit", "--fragments", 0)
    assert "do not fit the sequence" in " ".join((result.stdout + result.stderr).split())
    texts = [path.read_text() for path in (tmp_path / "kit").iterdir() if path.name in ("pred.tab", "backbone.cst")]
    assert texts
    assert not [line for text in texts for line in text.splitlines() if line.endswith("Strong") or "Dihedral " in line]


def test_a_register_shift_of_the_whole_chain_is_named_as_such():
    prediction = shiftfold.predict(replace(load_example(), ppm=np.roll(load_example().ppm, 1, axis=0)))
    assert get_messages(prediction, "register")
    assert not prediction.has_assignment_mismatch


@pytest.mark.parametrize("nuclei", [NUCLEI, ("H", "N"), ("HA",), ("H", "N", "CA"), ("N", "CA", "CB", "C")])
def test_correct_subsets_raise_no_alarm(nuclei):
    table, rng = keep_nuclei(load_example(), nuclei), np.random.default_rng(0)
    sparse = replace(table, ppm=np.where(rng.random((len(table), 1)) < 0.4, table.ppm, np.nan))
    coil_ppm = compute_random_coil(table.sequence, table.sample) + rng.normal(
        0, 0.15 * RESIDUAL_SD_PPM, table.ppm.shape
    )
    disordered = keep_nuclei(replace(table, ppm=coil_ppm), nuclei)
    tables = [table, sparse, disordered, table.select_residues(range(20, 35))]
    assert [get_alarm_codes(prediction) for prediction in shiftfold.predict(tables)] == [set()] * len(tables)


@pytest.mark.parametrize("nucleus", [C, N, CA])
def test_aliased_values_share_one_note(nucleus):
    ppm = load_example().ppm.copy()
    indices = np.argsort(-np.nan_to_num(ppm[:-1, nucleus]))[:3]
    ppm[indices, nucleus] -= ppm[indices[-1], nucleus] - np.nanmin(ppm[:, nucleus])  # the spectral width
    prediction = shiftfold.predict(replace(load_example(), ppm=ppm))
    assert len(get_messages(prediction, "aliased")) == 1
    assert np.isnan(prediction.corrected.ppm[indices[1:], nucleus]).all()  # the highest N lands in its type's range
    assert not get_messages(prediction, "outlier")


def test_extreme_values_are_not_called_aliased():
    ppm = load_example().ppm.copy()
    ppm[[10, 30], N] += 22
    ppm[[11, 31], H] -= 4
    prediction = shiftfold.predict(replace(load_example(), ppm=ppm))
    assert not get_messages(prediction, "aliased")
    assert get_messages(prediction, "outlier")


def test_deposited_aliased_carbonyls():
    (message,) = get_messages(shiftfold.predict(require_shared_path("folding/projects/2k2e/2k2e.nef.gz")), "aliased")
    assert "A54, L56, L112, A125, M134" in message


@pytest.mark.parametrize("names", ["C,HA", "co ha", "HA;C'"])
def test_ignored_nuclei_are_as_if_absent(names):
    expected = shiftfold.predict(keep_nuclei(load_example(), ("H", "N", "CA", "CB")))
    np.testing.assert_array_equal(
        shiftfold.predict(load_example(), ignore_nuclei=names).probabilities, expected.probabilities
    )


def test_the_command_ignores_nuclei():
    (chain,) = json.loads(run_shiftfold("predict", EXAMPLE, "--json", "--ignore-nuclei", "C").stdout)["chains"]
    assert set(chain["secondary_shifts"]["C"]) == {None}


def test_an_unknown_nucleus_is_rejected():
    with pytest.raises(shiftfold.InputError, match="CG"):
        shiftfold.predict(load_example(), ignore_nuclei="CG")


@pytest.mark.parametrize("method", ["csi", "psicsi"])
def test_methods_that_need_shifts_reject_shuffled_assignments(method):
    with pytest.raises(shiftfold.InputError, match="do not fit the sequence"):
        shiftfold.predict(build_shuffled(NUCLEI, within_types=True), method=method)
