import csv
import json
import shutil

import support


def test_a_folding_run_is_ranked_drawn_and_written(tmp_path):
    run_directory, output_directory = support.require_shared_path("samples/fragments/gmr137"), tmp_path / "ranked"
    arguments = ("rank", run_directory / "shifts.tab", run_directory / "torsions.out", "-o", output_directory)
    summary = support.run_shiftfold(*arguments).stdout
    models = json.loads((output_directory / "rank.json").read_text())["models"]
    assert len(models) == 30
    assert [model["score"] for model in models] == sorted((model["score"] for model in models), reverse=True)
    rows = list(csv.DictReader((output_directory / "rank.tsv").read_text().splitlines(), delimiter="\t"))
    assert [(row["name"], float(row["energy"])) for row in rows] == [(m["name"], m["energy"]) for m in models]
    assert models[0]["name"] in summary
    assert "not converged" in summary
    assert models[9]["name"] in (output_directory / "best_10.pdb").read_text()
    assert "Rosetta energy" in (output_directory / "rank.svg").read_text()

    support.run_shiftfold(*arguments, "--best", 2, "--overwrite")
    assert sorted(path.name for path in output_directory.glob("*.pdb")) == ["best_01.pdb", "best_02.pdb"]


def test_a_rejected_model_sets_the_status_and_no_model_is_overwritten(shifts_path, pdb_path, tmp_path):
    model = shutil.copy(pdb_path, tmp_path)
    (tmp_path / "broken.pdb").write_text("nothing")
    process = support.run_shiftfold("rank", shifts_path, tmp_path, "--json", status=1)
    assert [(item["name"], item["verdict"]) for item in json.loads(process.stdout)["models"]] == [("1d3z.pdb", "fits")]
    assert "broken.pdb: has no residue" in process.stderr

    assert (
        "is an input"
        in support.run_shiftfold("rank", shifts_path, tmp_path, "-o", model, "--overwrite", status=1).stderr
    )
    assert (tmp_path / "1d3z.pdb").read_bytes() == pdb_path.read_bytes()
    process = support.run_shiftfold("rank", support.EXAMPLE, pdb_path, "--json", status=1)
    assert json.loads(process.stdout)["error"]["code"] == "no_match"


def test_notes_that_affect_the_result_are_printed_first():
    messages = support.run_shiftfold("rank", support.EXAMPLE, support.ROOT / "examples/models").stderr
    assert (
        messages.index("These affect the result")
        < messages.index("referencing")
        < messages.index("Routine")
        < messages.index("pH")
    )


def test_an_unsupported_suffix_is_rejected_and_creates_no_directory(tmp_path):
    model = support.ROOT / "examples/models/model_1.pdb"
    assert (
        ".png"
        in support.run_shiftfold("rank", support.EXAMPLE, model, "-o", "plot.tiff", cwd=tmp_path, status=2).stderr
    )
    assert not list(tmp_path.iterdir())
