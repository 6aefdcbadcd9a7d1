"""`shiftfold.rank` on ubiquitin, whose structure is altered in known ways."""

import gzip
import shutil
import tracemalloc
from dataclasses import replace

import gemmi
import numpy as np
import pytest
import support
from hypothesis import given
from hypothesis import strategies as st

import shiftfold
from shiftfold.adapters.readers.streaming import ModelText
from shiftfold.adapters.readers.structure import read_chains
from shiftfold.core.analysis.ranking.fit import Scorer
from shiftfold.core.analysis.ranking.segments import find_misfits
from shiftfold.core.analysis.ranking.verdict import SourceFit
from shiftfold.core.data.prediction import CHI1_ROTAMERS
from shiftfold.core.data.table import RESIDUE_NAMES, Sample
from shiftfold.core.geometry.backbone import build_backbone, build_carbonyl_oxygens
from shiftfold.core.preprocessing.random_coil import compute_random_coil
from shiftfold.training.evaluation import run_report
from shiftfold.training.evaluation.context import EvaluationContext, keep_nuclei


@pytest.fixture(scope="module")
def native_angles(pdb_path):
    """(residue, 3): ubiquitin's phi, psi and omega."""
    return np.nan_to_num(read_chains(pdb_path)[0].dihedrals[0, :, :3], nan=180)


def build_model(name, sequence, angles):
    """Return a backbone as a PDB file's text, numbered from 1."""
    backbone = build_backbone(angles)
    atoms = np.concatenate([backbone, build_carbonyl_oxygens(backbone)[:, None]], axis=1)
    lines = [
        f"ATOM      1  {atom:3} {RESIDUE_NAMES[letter]} A{number:4}    {x:8.3f}{y:8.3f}{z:8.3f}\n"
        for number, (letter, residue) in enumerate(zip(sequence, atoms, strict=True), 1)
        for atom, (x, y, z) in zip(("N", "CA", "C", "O"), residue, strict=True)
        if np.isfinite(x)
    ]
    return ModelText(name, "".join(lines))


def build_register_decoys(sequence, angles):
    return [build_model(str(shift), sequence, np.roll(angles, shift, axis=0)) for shift in (-2, -1, 0, 1, 2)]


def rank_single_model(prediction, model):
    (ranked,) = shiftfold.rank(prediction, model).models
    return ranked


@pytest.mark.parametrize("nuclei", [shiftfold.NUCLEI, ("H", "N"), ("HA",)])
def test_only_the_true_register_fits(nuclei, ubiquitin_table, native_angles):
    native_model, *others = shiftfold.rank(
        shiftfold.predict(keep_nuclei(ubiquitin_table, nuclei)),
        build_register_decoys(ubiquitin_table.sequence, native_angles),
    ).models
    assert (native_model.name, native_model.verdict, native_model.rmsd_to_best) == (
        "0",
        "fits",
        pytest.approx(0, abs=1e-3),
    )
    assert {model.verdict for model in others} == {"does not fit"}


def test_a_wrong_loop_is_named_by_the_users_numbers(ubiquitin_table, native_angles):
    prediction = shiftfold.predict(replace(ubiquitin_table, residue_ids=tuple(map(str, range(201, 277)))))
    wrong = native_angles.copy()
    wrong[17:23, :2] = [(60, 40), (-60, -40), (-120, 130)] * 2
    ranking = shiftfold.rank(
        prediction,
        [
            build_model("wrong", ubiquitin_table.sequence, wrong),
            build_model("true", ubiquitin_table.sequence, native_angles),
        ],
    )
    assert ranking.to_frame()["name"].tolist() == ["true", "wrong"]
    first, last = (int(label[1:]) for label in ranking.to_frame()["worst"][1].split(",")[0].split("-"))
    assert 217 <= first <= 220
    assert 221 <= last <= 224


@pytest.mark.parametrize(
    ("start", "replacement"), [(24, (-120, 130)), (24, (-70, 145)), (1, (-60, -45)), (64, (-60, -45))]
)
def test_one_segment_in_the_wrong_state_does_not_fit_despite_a_high_score(
    start, replacement, ubiquitin_table, ubiquitin_prediction, native_angles
):
    altered = native_angles.copy()
    altered[start : start + 7, :2] = replacement
    model = build_model("altered", ubiquitin_table.sequence, altered)
    fit = rank_single_model(ubiquitin_prediction, model).fit
    assert {item.source: item.verdict == "fits" for item in fit.assessments} == {
        "mean_angles": True,
        "worst_segment": False,
    }
    assert fit.verdict != "fits"
    assert shiftfold.compare(ubiquitin_prediction, model).fit == fit


def test_a_helix_does_not_fit_random_coil_shifts(ubiquitin_table):
    prediction = shiftfold.predict(
        replace(ubiquitin_table, ppm=compute_random_coil(ubiquitin_table.sequence, Sample()))
    )
    helix = build_model("helix", ubiquitin_table.sequence, np.tile([-60.0, -45.0, 180.0], (len(ubiquitin_table), 1)))
    extended = build_model(
        "extended", ubiquitin_table.sequence, np.tile([-70.0, 145.0, 180.0], (len(ubiquitin_table), 1))
    )
    assert rank_single_model(prediction, helix).verdict == "does not fit"
    assert rank_single_model(prediction, extended).verdict == "doubtful"


def test_a_fitting_source_does_not_offset_a_doubtful_one(ubiquitin_prediction, pdb_path):
    fit = rank_single_model(ubiquitin_prediction, pdb_path).fit
    assert fit.verdict == "fits"
    worsened = fit.add_source(SourceFit("distances", -0.5, "doubtful", "restraints are violated"))
    assert worsened.add_source(SourceFit("rdcs", 1.0, "fits")).verdict == "doubtful"


def test_scoring_memory_is_a_few_kilobytes_per_residue(ubiquitin_table):
    peak_bytes = []
    for copy_count in (4, 24):
        long_table = shiftfold.ShiftTable.from_sequence(
            ubiquitin_table.sequence * copy_count, np.tile(ubiquitin_table.ppm, (copy_count, 1))
        )
        prediction = shiftfold.predict(long_table)
        tracemalloc.start()
        Scorer(prediction).score_model(np.zeros((len(long_table), 4)))
        peak_bytes.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert (peak_bytes[1] - peak_bytes[0]) / (20 * len(ubiquitin_table)) < 4000


def test_flexible_and_unassigned_residues_do_not_count(ubiquitin_table, native_angles):
    ppm = ubiquitin_table.ppm.copy()
    ppm[40:55] = np.nan
    prediction = shiftfold.predict(replace(ubiquitin_table, ppm=ppm))
    is_flexible = np.array(prediction.torsions.classes) == "Dyn"
    assert is_flexible.any()
    changed = native_angles.copy()
    changed[is_flexible, :2] = changed[42:53, :2] = (60, 40)
    scores = [
        rank_single_model(prediction, build_model("model", ubiquitin_table.sequence, angles)).score
        for angles in (native_angles, changed)
    ]
    assert scores[1] == pytest.approx(scores[0], abs=0.01)


def test_a_lone_helix_cannot_confirm_a_model_but_can_reject_one(ubiquitin_table, native_angles):
    helix = ubiquitin_table.select_residues(range(23, 32))
    strand = np.tile([-120.0, 130.0, 180.0], (len(helix), 1))
    models = [build_model("helix", helix.sequence, native_angles[23:32]), build_model("strand", helix.sequence, strand)]
    ranking = shiftfold.rank(shiftfold.predict(helix), models)
    assert [model.verdict for model in ranking.models] == ["doubtful", "does not fit"]
    assert [note.code for note in ranking.notes] == ["cannot_judge"]


def test_a_disordered_protein_judges_no_model():
    (table,) = shiftfold.read(support.require_shared_path("reported/results/asyn6968.csv"))
    ranking = shiftfold.rank(shiftfold.predict(table), support.require_shared_path("reported/results/AF-P37840.cif"))
    assert ranking.models[0].verdict == "does not fit"
    assert "cannot confirm any model" in repr(ranking)


def test_a_cis_bond_counts_against_the_model_that_differs_from_the_shifts(
    ubiquitin_table, ubiquitin_prediction, native_angles
):
    cis = native_angles.copy()
    cis[37, 2] = 0
    models = [
        build_model("cis", ubiquitin_table.sequence, cis),
        build_model("trans", ubiquitin_table.sequence, native_angles),
    ]
    assert [model.name for model in shiftfold.rank(ubiquitin_prediction, models).models] == ["trans", "cis"]
    declared = shiftfold.rank(shiftfold.predict(replace(ubiquitin_table, cis=frozenset({37}))), models)
    assert [model.name for model in declared.models] == ["cis", "trans"]
    assert "trans P38" in repr(declared)


def test_rotamers_count_where_a_model_has_side_chains(ubiquitin_table, ubiquitin_prediction, native_angles, pdb_path):
    chi1 = read_chains(pdb_path)[0].chi1[0]
    nearest = np.cos(np.radians(chi1[:, None] - CHI1_ROTAMERS)).argmax(axis=1)
    backbone = build_model("backbone", ubiquitin_table.sequence, native_angles)
    gains = []
    for rotamers in (nearest, (nearest + 1) % 3):
        p_chi1 = np.where(np.isnan(chi1[:, None]), np.nan, 0.1 + 0.7 * np.eye(3)[rotamers])
        confident_prediction = ubiquitin_prediction.annotated(p_chi1=p_chi1)
        gains.append(
            rank_single_model(confident_prediction, pdb_path).score
            - rank_single_model(confident_prediction, backbone).score
        )
    assert gains[0] > 0.05
    assert gains[1] < -0.3


def test_compare_gives_the_same_score_and_verdict(ubiquitin_prediction, pdb_path):
    for path in (pdb_path, support.require_shared_path("reported/results/ubq_threaded_off_by_1.pdb")):
        assert shiftfold.compare(ubiquitin_prediction, path).fit == rank_single_model(ubiquitin_prediction, path).fit


def test_part_of_a_model_does_not_outrank_the_whole(ubiquitin_table, ubiquitin_prediction, native_angles):
    models = [
        build_model("part", ubiquitin_table.sequence[:40], native_angles[:40]),
        build_model("whole", ubiquitin_table.sequence, native_angles),
    ]
    ranking = shiftfold.rank(ubiquitin_prediction, models)
    assert [(model.name, model.verdict) for model in ranking.models] == [("whole", "fits"), ("part", "fits")]
    assert ranking.models[1].rmsd_to_best == pytest.approx(0, abs=0.01)
    assert str(ranking.notes[0]).startswith("part: incomplete")


def test_an_alphafold_output_directory_is_ranked(ubiquitin_prediction, ubiquitin_structure, tmp_path):
    for site in ubiquitin_structure[0].all():
        site.atom.b_iso = 80 + site.residue.seqid.num % 2
    for name in ("seed-1_sample-0", "seed-1_sample-1", "templates"):
        (tmp_path / name).mkdir()
        ubiquitin_structure.make_mmcif_document().write_file(str(tmp_path / name / "model.cif"))
    (tmp_path / "ranked_0.PDB.gz").write_bytes(gzip.compress(ubiquitin_structure.make_pdb_string().encode()))
    for name in ("confidences.json", "result.pkl", "query.a3m", "slurm-1.out", "._ranked_0.pdb", "plddt.png"):
        (tmp_path / name).write_bytes(b"\0{}")
    ranking = shiftfold.rank(ubiquitin_prediction, tmp_path)
    names = sorted(model.name.removeprefix(f"{tmp_path}/") for model in ranking.models)
    assert names == ["ranked_0.PDB.gz", "seed-1_sample-0/model.cif", "seed-1_sample-1/model.cif"]
    assert [model.plddt for model in ranking.models] == [80.5] * 3
    assert ranking.refused == []
    assert ranking.convergence is None  # copies of one model


def test_bad_models_do_not_stop_the_rest(ubiquitin_prediction, pdb_path, tmp_path):
    atoms = "".join(line for line in pdb_path.read_text().splitlines(keepends=True) if line.startswith("ATOM"))
    models = [atoms, atoms.replace("\n", "\nATOM     2\n", 1), atoms]
    ensemble = "".join(f"MODEL {number:8}\n{text}ENDMDL\n" for number, text in enumerate(models, 1))
    (tmp_path / "ensemble.pdb").write_text(f"{ensemble}MODEL        4\n{atoms[: atoms.index('ATOM    500')]}")
    (tmp_path / "empty.cif").touch()
    shutil.copy(support.require_shared_path("samples/fragments/gb1/native.pdb"), tmp_path / "other.pdb")
    ranking = shiftfold.rank(ubiquitin_prediction, [tmp_path, tmp_path / "absent.pdb"])
    assert [model.name for model in ranking.models] == ["ensemble.pdb:1", "ensemble.pdb:3"]
    expected = ("empty.cif: has no", "model 2 cannot be read", "model 4 is truncated", "same protein", "No such file")
    assert all(words in str(error) for words, error in zip(expected, ranking.refused, strict=True))
    with pytest.raises(shiftfold.InputError, match="same protein"):
        shiftfold.rank(ubiquitin_prediction, tmp_path / "other.pdb")


def test_an_ensemble_converges_and_is_written_superposed(tmp_path):
    ensemble = gemmi.read_structure(str(support.require_shared_path("samples/structures/2l9r.cif.gz")))
    for model in ensemble:
        rotation = gemmi.Mat33(np.roll(np.eye(3), model.num, axis=0).tolist())
        model.transform_pos_and_adp(gemmi.Transform(rotation, gemmi.Vec3(model.num, 0, 0)))
    prediction = shiftfold.predict(shiftfold.read(support.require_shared_path("samples/structures/2l9r.nef.gz"))[0])
    ranking = shiftfold.rank(prediction, ModelText("2l9r", ensemble.make_pdb_string()), best=4)
    assert {model.name for model in ranking.models} == {f"2l9r:{number}" for number in range(1, 21)}
    assert ranking.convergence.models == 10
    assert ranking.convergence.converged
    (chain,) = read_chains(ModelText("best", ranking.to_pdb()))
    helix = chain.backbone[:, 15:25, 1]
    assert len(helix) == 4
    assert np.abs(helix - helix[0]).max() < 2


def test_of_several_chains_the_models_protein_is_used(ubiquitin_prediction, pdb_path):
    other = shiftfold.predict(support.load_example())
    for predictions in ([other, ubiquitin_prediction], [ubiquitin_prediction, other]):
        assert shiftfold.rank(predictions, pdb_path).prediction is ubiquitin_prediction


def test_a_prediction_without_angles_or_shifts_is_rejected(ubiquitin_table, pdb_path):
    with pytest.raises(shiftfold.InputError, match="`method` fusion"):
        shiftfold.rank(shiftfold.predict(ubiquitin_table, method="csi"), pdb_path)
    with pytest.raises(shiftfold.InputError, match="no shifts"):
        shiftfold.rank(shiftfold.predict(keep_nuclei(ubiquitin_table, ())), pdb_path)


def test_only_a_row_is_kept_of_each_model(ubiquitin_prediction, pdb_path):
    model = ModelText("model", pdb_path.read_text())
    retained_bytes = []
    for count in (20, 120):
        tracemalloc.start()
        ranking = shiftfold.rank(ubiquitin_prediction, [model] * count)
        retained_bytes.append(tracemalloc.get_traced_memory()[0])
        tracemalloc.stop()
        assert len({model.name for model in ranking.models}) == count
    assert (retained_bytes[1] - retained_bytes[0]) / 100 < 2000  # bytes


@given(st.lists(st.one_of(st.floats(-4, 3), st.just(np.nan)), min_size=1, max_size=80))
def test_misfits_are_disjoint_and_bounded_by_negative_evidence(values):
    evidence = np.array([*values, 3, 3, -4, -4, -4])
    misfits = find_misfits(evidence)
    covered = [position for start, stop, _ in misfits for position in range(start, stop)]
    assert len(covered) == len(set(covered))
    assert len(evidence) - 1 in covered
    assert all(evidence[start] <= 0 for start, _, _ in misfits)
    assert all(evidence[stop - 1] <= 0 for _, stop, _ in misfits)
    assert [misfit.evidence for misfit in misfits] == sorted(misfit.evidence for misfit in misfits)


def test_the_report_on_held_out_proteins(tmp_path):
    with gzip.open(support.require_shared_path("data/test_torsions.jsonl.gz")) as lines:
        (tmp_path / "few_torsions.jsonl.gz").write_bytes(gzip.compress(b"".join(lines.readlines()[:24])))
    (tmp_path / "data").symlink_to(tmp_path)
    (tmp_path / "samples").symlink_to(support.require_shared_path("samples"))
    registers, segments, loops, run = run_report(
        "ranking", EvaluationContext(tmp_path / "data", "few", shiftfold.Options())
    )
    assert len(registers.rows) == 5
    for _, true_first, true_fits, true_fails, wrong_fits, *_ in registers.rows:
        assert true_first > 80
        assert true_fits > 60
        assert true_fails < 10
        assert wrong_fits < 8
    fit_rates = {row[0]: row[2] for row in segments.rows}
    assert fit_rates["helix as strand"] <= 10
    assert fit_rates["strand as helix"] <= 10
    assert loops.rows[0][1] > 60
    assert loops.rows[2][1] < 15
    assert [row[1] for row in run.rows] == [10, 30]
