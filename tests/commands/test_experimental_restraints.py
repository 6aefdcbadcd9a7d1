"""Distances and RDCs in `compare`, `rank`, `convert`, `result.nef` and the Rosetta kit, through each interface."""

import gzip
import json
import re
from dataclasses import replace

import jsonschema
import numpy as np
import pynmrstar
import pytest
import rosetta_validators
from support import ROOT, require_shared_path, run_shiftfold

import shiftfold
from shiftfold.adapters.readers.structure import read_ensemble
from shiftfold.adapters.writers.coordinates import format_pdb
from shiftfold.core.geometry.hydrogens import add_hydrogens
from shiftfold.kit import rosetta_kit
from shiftfold.plugin.protocol import build_response
from shiftfold.plugin.request import Request
from shiftfold.plugin.schemas import get_schema
from shiftfold.plugin.web.form import Part, build_request
from shiftfold.writing import export

SHIFTS, NOES, TRUE_MODEL = (ROOT / "examples" / name for name in ("protein.str", "noes.upl", "models/model_2.pdb"))
NOE_COUNT = len(NOES.read_text().splitlines()) - 1


@pytest.fixture(scope="module")
def prediction():
    return shiftfold.predict(SHIFTS)


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    return tmp_path_factory.mktemp("restraints")


@pytest.fixture(scope="module")
def wrong_fold_path(directory):
    """The true model, with its second half 25 Å away: every angle but those at the break is unchanged."""
    model = read_ensemble(TRUE_MODEL)
    coordinates = model.coordinates + 25.0 * (model.table.residue_indices >= 38)[None, :, None]
    path = directory / "wrong_fold.pdb"
    path.write_text(format_pdb([replace(model, coordinates=coordinates)], []))
    return path


@pytest.fixture(scope="module")
def rdc_path(directory):
    """N-H and CA-HA couplings of the true model, with Da 10 Hz along z."""
    model = add_hydrogens(read_ensemble(TRUE_MODEL))
    rows = ["residue,bond,RDC"]
    for index, residue in enumerate(model.table.residues[1:], 1):
        for heavy_atom, proton, scale in (("N", "H", 1.0), ("CA", "HA", -2.01)):
            if proton in (atoms := model.table.atoms_by_residue[index]):
                vector = model.coordinates[0, atoms[proton]] - model.coordinates[0, atoms[heavy_atom]]
                coupling = scale * 10 * (3 * vector[2] ** 2 / (vector @ vector) - 1)
                rows.append(f"{residue.letter}{residue.residue_id},{heavy_atom}-{proton},{coupling:.2f}")
    path = directory / "gel.csv"
    path.write_text("\n".join(rows))
    return path


@pytest.fixture(scope="module")
def project_path(directory, rdc_path):
    """A NEF file with the shifts, the NOEs, the RDCs and a frame of another program."""
    path = directory / "project.nef"
    shiftfold.convert(SHIFTS, output=path, restraints=[NOES, rdc_path])
    other_frame = (
        "save_other_1\n _other.sf_category other\n _other.sf_framecode other_1\n _other.text 'kept as is'\nsave_\n"
    )
    path.write_text(path.read_text() + other_frame)
    return path


def get_project_path(project_id, name=None):
    return require_shared_path(f"folding/projects/{project_id}/{name or f'{project_id}.nef.gz'}")


def get_source_verdicts(fit):
    return {source.source: source.verdict for source in fit.sources}


def test_a_wrong_fold_fits_the_shifts_and_fails_the_noes(prediction, wrong_fold_path):
    (without_noes,) = shiftfold.rank(prediction, wrong_fold_path).models
    best, worst = shiftfold.rank(prediction, [wrong_fold_path, TRUE_MODEL], restraints=NOES).models
    assert without_noes.verdict == "fits"
    assert (best.name, best.verdict, worst.verdict) == ("model_2.pdb", "fits", "does not fit")
    assert get_source_verdicts(worst.fit) == {"shifts": "fits", "distances": "does not fit"}
    assert worst.fit.sources[0].score == pytest.approx(without_noes.score)
    assert worst.score == pytest.approx(sum(source.score for source in worst.fit.sources))


def test_the_rank_command_shows_each_source(project_path, wrong_fold_path):
    output = run_shiftfold("rank", project_path, wrong_fold_path, TRUE_MODEL).stdout
    assert re.search(r"verdict +shifts +distances +RDCs", output)
    assert re.search(r"wrong_fold.pdb +\S+ +does not fit +\S+ fits +\S+ does not fit +\S+ fits", output)
    assert "can fit them and still have the wrong fold" not in output


def test_the_compare_command_reports_violations_and_q_factors(project_path, tmp_path):
    run_shiftfold("compare", project_path, TRUE_MODEL, "-o", tmp_path)
    restraints = json.loads((tmp_path / "compare.json").read_text())["restraints"]
    distances, (medium,) = restraints["distances"], restraints["rdcs"]
    assert (distances["count"], distances["long_range_count"]) == (NOE_COUNT, NOE_COUNT)
    assert distances["violations_per_model"] == [0, 0, 0]
    assert medium["q_factor"] < 0.02
    assert medium["magnitude"] == pytest.approx(10, abs=0.1)
    assert set(re.findall(r'id="row\d+-(contacts|rdcs)"', (tmp_path / "compare.svg").read_text())) == {
        "contacts",
        "rdcs",
    }


def test_compare_lists_the_violated_restraints_and_residues(prediction, wrong_fold_path):
    comparison = shiftfold.compare(prediction, wrong_fold_path, restraints=NOES)
    residue_numbers = [[int(word) for word in row.split()[0:4:3]] for row in NOES.read_text().splitlines()[1:]]
    last_fixed_number = int(prediction.table.residue_ids[37])
    broken_count = sum(first <= last_fixed_number < second for first, second in residue_numbers)
    assert comparison.fit.verdict == "does not fit"
    assert f"0.0 / 0.0 / {broken_count}.0" in repr(comparison)
    assert comparison.to_frame()["violated_distance_count"].sum() == 2 * broken_count


def test_compare_names_a_dihedral_restraint_that_the_shifts_contradict(prediction):
    residue_name = (
        shiftfold.read_restraints(NOES, prediction).chains[0].residue_names[prediction.table.residue_ids.index("18")]
    )
    comparison = shiftfold.compare(prediction, TRUE_MODEL, restraints=[("a.aco", f"18 {residue_name} PSI 110 150\n")])
    assert re.search(
        rf"shifts contradict:\n  A 18 {residue_name} PSI, 110 to 150: the shifts give -\d\d", repr(comparison)
    )


def test_the_inputs_restraints_follow_a_table_and_can_be_replaced(project_path, prediction):
    def count_restraints(source, **options):
        report = shiftfold.compare(source, TRUE_MODEL, **options).validation
        return report and (len(report.restraints.distances), bool(report.restraints.rdcs))

    project_prediction = shiftfold.predict(shiftfold.read(project_path)[0])
    assert count_restraints(project_prediction) == (NOE_COUNT, True)
    assert count_restraints(project_prediction, restraints=project_path) == (NOE_COUNT, True)
    assert count_restraints(project_prediction, no_restraints=True) is None
    assert count_restraints(project_prediction, no_restraints=True, restraints=NOES) == (NOE_COUNT, False)
    assert count_restraints(project_prediction, restraints=shiftfold.read_restraints(NOES, prediction)) == (
        NOE_COUNT,
        False,
    )


def test_a_restraint_set_of_another_numbering_is_rejected(prediction):
    restraints = shiftfold.read_restraints(NOES, prediction)
    table = replace(prediction.table, residue_ids=tuple(str(number + 500) for number in range(len(prediction.table))))
    with pytest.raises(shiftfold.InputError, match="another numbering"):
        shiftfold.rank(table, TRUE_MODEL, restraints=restraints)


def test_unreadable_restraints_in_the_input_give_a_note(project_path, tmp_path):
    path = tmp_path / "damaged.nef"
    path.write_text(
        project_path.read_text().replace("_nef_distance_restraint.atom_name_2", "_nef_distance_restraint.x")
    )
    comparison = shiftfold.compare(path, TRUE_MODEL)
    assert "restraints_unreadable" in [note.code for note in comparison.notes]


def test_restraints_alone_judge_a_model(wrong_fold_path):
    ranking = shiftfold.rank(ROOT / "examples/protein.fasta", [wrong_fold_path, TRUE_MODEL], restraints=NOES)
    assert [model.verdict for model in ranking.models] == ["fits", "does not fit"]


def test_a_request_and_a_form_take_restraint_files(wrong_fold_path):
    document = {
        "schema": "shiftfold.request/1",
        "text": SHIFTS.read_text(),
        "restraint_files": [{"source": "noes.upl", "text": NOES.read_text()}],
        "structure_text": wrong_fold_path.read_text(),
        "models": [{"text": wrong_fold_path.read_text()}],
        "exports": ["nef", "rosetta"],
        "options": {"fragments": 0},
    }
    result = build_response(Request.from_document(document))
    jsonschema.validate(result, get_schema("result"))
    files = {item["name"]: item["text"] for item in result["files"]}
    assert result["restraints"]["distances"]["count"] == NOE_COUNT
    assert result["chains"][0]["structure"][0]["fit"]["verdict"] == "does not fit"
    assert result["ranking"]["models"][0]["verdict"] == "does not fit"
    assert "rosetta/restraints.centroid.cst" in files
    assert "nef_distance_restraint_list_noes" in files["result.nef"]

    parts = [
        Part("file", SHIFTS.read_bytes(), "protein.str"),
        Part("restraint_file", gzip.compress(NOES.read_bytes()), "noes.upl.gz"),
        Part("structure", wrong_fold_path.read_bytes(), "model.pdb"),
    ]
    assert build_response(build_request(parts))["restraints"]["distances"]["violated_count"] > 2


def test_a_remote_request_cannot_name_a_restraint_path():
    document = {"schema": "shiftfold.request/1", "text": SHIFTS.read_text(), "restraint_files": [{"input": str(NOES)}]}
    with pytest.raises(shiftfold.InputError) as error:
        Request.from_document(document)
    assert error.value.code == "path_refused"


@pytest.mark.parametrize(
    ("name", "expected_names"),
    [
        ("a.upl", ["a.upl", "a.rdc"]),
        ("a.tbl", ["a.tbl", "a_rdc_gel.tbl"]),
        ("a.cst", ["a.cst", "a_centroid.cst", "a.rdc"]),
        ("a.str", ["a.str"]),
    ],
)
def test_converted_restraints_read_back(project_path, prediction, tmp_path, name, expected_names):
    log = shiftfold.JobLog()
    shiftfold.convert(project_path, output=tmp_path / name, log=log)
    assert [path.name for path in log.paths] == expected_names
    expected = shiftfold.read_restraints(project_path, prediction)
    actual = shiftfold.read_restraints([path for path in log.paths if "centroid" not in path.name], prediction)
    assert [restraint.upper for restraint in actual.distances] == [restraint.upper for restraint in expected.distances]
    assert [rdc.value for rdc in actual.rdcs] == [rdc.value for rdc in expected.rdcs]


def test_a_restraint_file_is_an_input_of_convert(tmp_path):
    assert "--sequence" in run_shiftfold("convert", NOES, "-o", tmp_path / "a.tbl", status=1).stderr
    output = run_shiftfold("convert", NOES, "--sequence", SHIFTS, "-o", "-", "--format", "xplor").stdout
    assert output.count("assign") == NOE_COUNT


def test_a_sequence_file_contributes_no_restraints_or_shifts(project_path, tmp_path):
    (table,) = shiftfold.convert(NOES, sequence=project_path, output=tmp_path / "a.nef")
    restraints = shiftfold.read_restraints(tmp_path / "a.nef")
    assert (len(restraints.distances), len(restraints.rdcs)) == (NOE_COUNT, 0)
    assert not table.is_assigned.any()


def test_convert_reports_restraints_that_it_does_not_write(project_path, tmp_path):
    log = shiftfold.JobLog()
    shiftfold.convert(project_path, output=tmp_path / "a.tab", log=log)
    assert any(f"left out: {NOE_COUNT} distances" in note for note in log.notes)
    with pytest.raises(shiftfold.InputError, match="holds no restraints"):
        shiftfold.convert(SHIFTS, output=tmp_path / "a.aco")


def test_result_nef_keeps_the_inputs_frames_and_is_stable(project_path, tmp_path):
    text = export(shiftfold.predict(project_path))["result.nef"]
    input_frames = pynmrstar.Entry.from_file(str(project_path)).frame_list[2:]
    output_entry = pynmrstar.Entry.from_string(text)
    assert [output_entry[frame.name] for frame in input_frames] == input_frames
    assert len(input_frames) == 4

    (tmp_path / "result.nef").write_text(text)
    second_prediction = shiftfold.predict(tmp_path / "result.nef")
    assert export(second_prediction, ["nef"])["result.nef"].count("save_") == text.count("save_")
    assert not shiftfold.compare(second_prediction, TRUE_MODEL).validation.restraints.dihedrals


def test_predicted_dihedrals_in_nmrstar_are_not_experimental(prediction, tmp_path):
    shiftfold.write(prediction, tmp_path / "result.str")
    assert shiftfold.compare(tmp_path / "result.str", TRUE_MODEL).validation is None


def test_an_edited_table_is_written_as_edited_with_its_restraints(project_path, tmp_path):
    (table,) = shiftfold.read(project_path)
    shiftfold.write(replace(table, ppm=table.ppm + 0.25), tmp_path / "a.nef")
    assert shiftfold.read(tmp_path / "a.nef")[0].ppm == pytest.approx(table.ppm + 0.25, nan_ok=True)
    assert len(shiftfold.read_restraints(tmp_path / "a.nef").distances) == NOE_COUNT


def test_copied_nef_has_the_disulfides_of_the_options(tmp_path):
    (table,) = shiftfold.read(path := get_project_path("6nbn"))
    first_bond = table.sample.disulfides[0]
    shiftfold.convert(path, output=tmp_path / "a.nef", disulfides="-".join(first_bond))
    assert shiftfold.read(tmp_path / "a.nef")[0].sample.disulfides == (first_bond,)
    assert "ACD" in pynmrstar.Entry.from_file(str(tmp_path / "a.nef")).get_tag("_nef_sequence.residue_name")


@pytest.mark.parametrize("file_name", ["a.nef", "a.str"])
def test_side_chain_shifts_of_other_formats_reach_nef_and_nmrstar(tmp_path, file_name):
    (table,) = shiftfold.read(get_project_path("2k2e"))
    shiftfold.write(replace(table, star_content=None), tmp_path / file_name)
    (actual,) = shiftfold.read(tmp_path / file_name)
    assert np.array_equal(actual.ppm, table.ppm, equal_nan=True)
    assert list(actual.side_chain_ppm) == list(table.side_chain_ppm)
    assert np.array_equal([*actual.side_chain_ppm.values()], [*table.side_chain_ppm.values()], equal_nan=True)


def build_kit(source, **options):
    """Return a kit that has passed the strict readers, which know no ambiguous block, and its flags."""
    files = rosetta_kit(source, fragments=0, **options)
    files = {name: re.sub(r"(?m)^(AmbiguousConstraint|END)\n", "", text) for name, text in files.items()}
    rosetta_validators.check_rosetta_inputs(files)
    return files, rosetta_validators.parse_flags(files["abinitio.flags"])


def list_residue_pairs(constraints):
    return [(int(words[2]), int(words[4])) for words in map(str.split, constraints.splitlines()) if "NOE" in words]


def test_the_kit_loads_distances_and_rdcs(project_path):
    files, flags = build_kit(project_path)
    couplings = [float(row.split()[4]) for row in files["rdc_gel.rdc"].splitlines()]
    assert len(list_residue_pairs(files[flags["-constraints:cst_fa_file"][0]])) == NOE_COUNT
    assert len(list_residue_pairs(files[flags["-constraints:cst_file"][0]])) == NOE_COUNT
    assert flags["-in:file:rdc"] == ["rdc_gel.rdc"]
    assert float(flags["-rdc:fix_normAzz"][0]) == pytest.approx(20 / np.abs(couplings).max() / len(couplings), abs=1e-6)
    assert flags["-residues:patch_selectors"] == ["CENTROID_HA"]
    assert "rdc = 5.0" in files[flags["-abinitio:stage2_patch"][0]]
    assert f"restraints.fullatom.cst: {NOE_COUNT} constraints" in files["README.txt"]
    assert "cst" not in build_kit(project_path, no_restraints=True)[0]["abinitio.flags"]


def test_the_kits_restraints_follow_trimming():
    path = get_project_path("2l9r")
    (whole_files, _), (files, flags) = build_kit(path), build_kit(path, trim=True)
    numbers = [int(row.split()[1]) for row in files["numbering.tsv"].splitlines()[1:]]
    whole_pairs = list_residue_pairs(whole_files["restraints.fullatom.cst"])
    pairs = [
        (numbers[first - 1], numbers[second - 1])
        for first, second in list_residue_pairs(files["restraints.fullatom.cst"])
    ]
    combined_dihedrals = [
        row.partition("CIRC")[0] for row in files["combined.centroid.cst"].splitlines() if "CIRC" in row
    ]
    assert numbers[0] > 1
    assert pairs == [pair for pair in whole_pairs if set(pair) <= set(numbers)]
    assert len(flags["-rdc:fix_normAzz"]) == len(flags["-in:file:rdc"]) == 2
    assert len(set(combined_dihedrals)) == len(combined_dihedrals) > 70


def test_a_monomers_kit_has_no_inter_chain_restraint():
    path = get_project_path("2jr2")
    distances = shiftfold.read_restraints(path).distances
    files, _ = build_kit(path, chain="A")
    intra_chain_pairs = {
        (int(first.residue_id), int(second.residue_id))
        for restraint in distances
        if not restraint.is_interchain
        for first, second in restraint.pairs
    }
    assert set() < set(list_residue_pairs(files["restraints.fullatom.cst"])) <= intra_chain_pairs
    assert "366 distances left out: they are, or may be, between chains" in " ".join(files["README.txt"].split())


@pytest.mark.parametrize("project_id", ["2jr2", "2kyi", "2kzn", "2l9r", "6nbn"])
def test_a_projects_own_ensemble_fits(project_id):
    comparisons = shiftfold.compare([get_project_path(project_id)], get_project_path(project_id, "reference.pdb.gz"))
    assert {comparison.fit.verdict for comparison in comparisons} == {"fits"}
