import csv
import json
import shutil
from dataclasses import replace

import gemmi
import numpy as np
import pytest
import support

import shiftfold
from shiftfold.core.analysis.propensity import HELIX_PPM, STRAND_PPM

HELIX = slice(23, 33)  # inside ubiquitin's long helix


@pytest.fixture(scope="module")
def contradicting_prediction(ubiquitin_table):
    """Ubiquitin with strand shifts where its helix is."""
    ppm = ubiquitin_table.ppm.copy()
    ppm[HELIX] += STRAND_PPM - HELIX_PPM
    return shiftfold.predict(replace(ubiquitin_table, ppm=ppm))


def overlaps_helix(segment):
    return segment.structure == "H" and min(segment.stop, HELIX.stop) - max(segment.start, HELIX.start) >= 5


def test_a_protein_agrees_with_its_own_structure(ubiquitin_prediction, pdb_path):
    comparison = shiftfold.compare(ubiquitin_prediction, pdb_path)
    assert comparison.stretches == []
    assert comparison.agrees.mean() > 0.8
    assert np.nanmedian(comparison.angle_difference) < 15


def test_an_injected_disagreement_is_found_in_any_numbering(
    contradicting_prediction, ubiquitin_structure, save_structure
):
    residues = ubiquitin_structure[0][0]
    for residue in residues:
        residue.seqid.num += 200
    del residues[50:53]
    del residues[:1]
    residues[8].name = "ALA"
    comparison = shiftfold.compare(contradicting_prediction, save_structure(ubiquitin_structure))
    assert any(map(overlaps_helix, comparison.stretches))
    assert comparison.structure_ids == [None if n in (1, 51, 52, 53) else str(n + 200) for n in range(1, 77)]
    assert set(comparison.verdicts[50:53]) == {"no_structure"}
    assert "G10A" in comparison.notes[-1].message


def test_low_plddt_is_listed_separately(contradicting_prediction, ubiquitin_structure, save_structure):
    for site in ubiquitin_structure[0].all():
        site.atom.b_iso = 45 if 20 < site.residue.seqid.num < 38 else 92
    low_plddt_comparison = shiftfold.compare(contradicting_prediction, save_structure(ubiquitin_structure))
    assert not any(map(overlaps_helix, low_plddt_comparison.stretches))
    assert any(map(overlaps_helix, low_plddt_comparison.low_plddt_disagreements))
    assert any(
        map(
            overlaps_helix,
            shiftfold.compare(contradicting_prediction, save_structure(ubiquitin_structure), plddt=False).stretches,
        )
    )


def test_a_call_without_shifts_is_no_disagreement(contradicting_prediction, pdb_path):
    ppm = contradicting_prediction.corrected.ppm.copy()
    ppm[20:36] = np.nan
    comparison = shiftfold.compare(
        replace(contradicting_prediction, corrected=replace(contradicting_prediction.corrected, ppm=ppm)), pdb_path
    )
    assert not any(map(overlaps_helix, comparison.stretches))
    assert set(comparison.verdicts[HELIX]) == {"no_shifts"}


def test_a_state_that_part_of_an_ensemble_shows_is_no_disagreement(
    ubiquitin_prediction, ubiquitin_structure, save_structure
):
    folded_model = ubiquitin_structure[0].clone()
    for site in ubiquitin_structure[0].all():
        if site.atom.name == "O":  # breaks every hydrogen bond
            site.atom.pos = site.residue["C"][0].pos + gemmi.Position(0, 0, 0.01)
    assert shiftfold.compare(ubiquitin_prediction, save_structure(ubiquitin_structure)).stretches
    folded_model.num = 2
    ubiquitin_structure.add_model(folded_model)
    comparison = shiftfold.compare(ubiquitin_prediction, save_structure(ubiquitin_structure))
    assert comparison.stretches == []
    assert comparison.state_fractions[28].tolist() == [0.5, 0, 0.5]


def test_the_matching_chain_is_chosen(ubiquitin_prediction, ubiquitin_structure, save_structure):
    model = ubiquitin_structure[0]
    for name in "BC":
        model.add_chain(model[0]).name = name
        for atom in (atom for residue in model[name] for atom in residue):
            atom.pos.x += 80 * len(model)
    for residue in model["A"]:
        residue.name = "TRP"
    path = save_structure(ubiquitin_structure)
    assert shiftfold.compare(ubiquitin_prediction, path).chain.name == "B"
    assert shiftfold.compare(ubiquitin_prediction, path, structure_chain="C").chain.name == "C"
    for name, cause in (("A", "no match in chain A"), ("Z", "choose from A, B, C")):
        with pytest.raises(shiftfold.InputError, match=cause):
            shiftfold.compare(ubiquitin_prediction, path, structure_chain=name)


def test_the_command_needs_no_other_program(contradicting_prediction, pdb_path, tmp_path):
    shiftfold.write(contradicting_prediction.table, tmp_path / "in.tab")
    arguments = ("compare", tmp_path / "in.tab", pdb_path, "-o", tmp_path / "out", "-o", tmp_path / "plot.PNG")
    summary = support.run_shiftfold(*arguments, env={"PATH": "", "MPLCONFIGDIR": str(tmp_path)}).stdout
    (chain,) = json.loads((tmp_path / "out/compare.json").read_text())["chains"]
    helix_rows = [segment for segment in chain["stretches"] if segment["structure"] == "helix"]
    segment = max(helix_rows, key=lambda row: len(row["sequence"]))
    assert len(segment["sequence"]) >= 5
    assert f"{segment['first']}-{segment['last']}" in summary
    rows = list(csv.DictReader((tmp_path / "out/compare.tsv").read_text().splitlines(), delimiter="\t"))
    assert [row["verdict"] for row in rows] == chain["verdict"]
    assert "Confident disagreement" in (tmp_path / "out/compare.svg").read_text()
    assert (tmp_path / "plot.PNG").read_bytes().startswith(b"\x89PNG")
    shutil.rmtree(tmp_path / "out")
    assert "--overwrite" in support.run_shiftfold(*arguments, status=1).stderr
    assert not (tmp_path / "out").exists()


def test_the_command_takes_an_ensemble_and_a_method_without_angles():
    files = [support.require_shared_path(f"samples/structures/2l9r.{suffix}.gz") for suffix in ("nef", "cif")]
    (chain,) = json.loads(support.run_shiftfold("compare", *files, "--json", "--method", "csi").stdout)["chains"]
    assert chain["models"] == 20
    assert chain["agreeing"] > 0.7 * chain["compared"] > 35
    assert set(chain["angle_difference"]) == {None}


def test_the_command_rejects_another_protein(shifts_path):
    process = support.run_shiftfold(
        "compare", shifts_path, support.require_shared_path("samples/structures/2l9r.cif.gz"), status=1
    )
    assert "same protein" in process.stderr
    assert not process.stdout


def test_no_angle_is_compared_at_a_flexible_residue():
    prediction = shiftfold.predict(shiftfold.read(support.require_shared_path("reported/results/asyn6968.csv"))[0])
    comparison = shiftfold.compare(prediction, support.require_shared_path("reported/results/AF-P37840.cif"))
    is_flexible = np.array(prediction.torsions.classes) == "Dyn"
    assert is_flexible.mean() > 0.8
    assert np.isnan(comparison.angle_difference[is_flexible]).all()
    assert comparison.fit.verdict == "does not fit"


def test_angles_detect_a_model_that_is_out_of_register(ubiquitin_prediction):
    comparison = shiftfold.compare(
        ubiquitin_prediction, support.require_shared_path("reported/results/ubq_threaded_off_by_1.pdb")
    )
    is_deviating = comparison.angle_difference > 60
    assert "angles" in {segment.basis for segment in comparison.stretches}
    assert (comparison.verdicts[is_deviating] == "disagrees").mean() > 0.7
    assert "disagrees" not in comparison.verdicts[26:31]  # inside the helix, every register fits
    assert "does not fit" in repr(comparison)
    assert "No segment" not in repr(comparison)


def test_an_unwound_helix_is_listed_once():
    prediction = shiftfold.predict(support.load_example())
    (segment,) = shiftfold.compare(prediction, support.ROOT / "examples/models/model_1.pdb").stretches
    assert (segment.shifts, segment.structure) == ("H", "C")
    assert segment.start <= 48 < 51 <= segment.stop


def compare_shared_files(shifts_name, structure_path):
    table = shiftfold.read(support.require_shared_path(f"faults/results/{shifts_name}.str.gz"))[0]
    return shiftfold.compare(shiftfold.predict(table), support.require_shared_path(structure_path))


@pytest.mark.parametrize(("entry", "correct", "wrong"), [("bmr5299", "closed", "open"), ("bmr4775", "open", "closed")])
def test_only_the_correct_conformer_of_mad2_fits(entry, correct, wrong):
    assert compare_shared_files(entry, f"faults/results/mad2_{correct}.pdb.gz").fit.verdict == "fits"
    assert compare_shared_files(entry, f"faults/results/mad2_{wrong}.pdb.gz").fit.verdict != "fits"


def test_the_flipped_loop_of_retracted_ubiquitin_is_listed_and_decides_the_verdict():
    comparison = compare_shared_files("bmr36081", "samples/rosetta/ubq/1d3z.pdb")
    assert set(comparison.verdicts[61:65]) == {"disagrees"}
    assert comparison.fit.verdict == "doubtful"
    assert "contradict the model at Q62-X65" in repr(comparison)


def test_each_row_has_one_pair_of_states_and_rows_do_not_overlap(ubiquitin_table, pdb_path):
    ppm = ubiquitin_table.ppm.copy()
    ppm[:17] += HELIX_PPM - STRAND_PPM
    ppm[HELIX] += STRAND_PPM - HELIX_PPM
    comparison = shiftfold.compare(shiftfold.predict(replace(ubiquitin_table, ppm=ppm)), pdb_path)
    rows = [(index, row.shifts, row.structure) for row in comparison.stretches for index in range(row.start, row.stop)]
    indices = sorted({index for index, _, _ in rows})
    assert len(indices) > 15
    assert rows == [(index, comparison.prediction.ss[index], comparison.structure_ss[index]) for index in indices]
