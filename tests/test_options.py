"""Each option is declared once, and every interface offers it, validates it and spells it its own way."""

import json
import math
import os
import shutil
import subprocess
import sys
from dataclasses import replace

import pytest
from support import EXAMPLE, ROOT, load_example, run_shiftfold

import shiftfold
from shiftfold.api.compare import CompareOptions
from shiftfold.api.convert import ConvertOptions
from shiftfold.api.gromacs import GromacsOptions
from shiftfold.api.plot import PlotOptions
from shiftfold.api.predict import PredictOptions
from shiftfold.api.rank import RankOptions
from shiftfold.api.rosetta import RosettaOptions
from shiftfold.api.series import SeriesOptions
from shiftfold.core.data.declarations import build_options, list_options
from shiftfold.plugin.protocol import run_request_file

OPTIONS_TYPES = (
    PredictOptions,
    RosettaOptions,
    CompareOptions,
    RankOptions,
    SeriesOptions,
    PlotOptions,
    ConvertOptions,
    GromacsOptions,
)
NUMERIC_OPTIONS = {
    spec.name: options_type
    for options_type in OPTIONS_TYPES
    for spec in list_options(options_type)
    if spec.item_type in (int, float)
}
MODELS = ROOT / "examples" / "models"

TRIAL_DECLARATION = '    trial_gain: float = declare_option(1.0, "A trial.", "Trials", limits=(0, 2))\n'
TRIAL_SCRIPT = """
import json, sys
from fastapi.testclient import TestClient
from typer.testing import CliRunner
from shiftfold.commands import build_app
from shiftfold.plugin.request import Request
from shiftfold.plugin.web.app import create_app

request = Request.from_document({"schema": "shiftfold.request/1", "text": "MKTAYIAKQR", "options": {"trial_gain": 1.5}})
client = TestClient(create_app(), base_url="http://localhost")
form = {"files": {"file": "MKTAYIAKQR"}, "data": {"trial_gain": "3"}}
print(json.dumps({
    "help": CliRunner().invoke(build_app(["rank"]), ["rank", "--help"]).output,
    "command error": CliRunner().invoke(build_app(["predict"]), ["predict", "x", "--trial-gain", "3"]).output,
    "request value": request.predict_chains()[0][0].options.trial_gain,
    "openapi": client.get("/openapi.json").text,
    "wsdl": client.get("/soap?wsdl").text,
    "page": client.get("/").text,
    "page error": client.post("/page/jobs/predict", **form).json()["error"],
}))
"""


def test_an_option_added_in_one_file_reaches_every_interface(tmp_path):
    package = tmp_path / "shiftfold"
    shutil.copytree(ROOT / "src" / "shiftfold", package, ignore=shutil.ignore_patterns("weights", "training"))
    (package / "core" / "weights").symlink_to(ROOT / "core" / "weights")
    path = package / "core" / "data" / "options.py"
    docstring = '    """How to predict."""\n\n'
    path.write_text(path.read_text().replace(docstring, docstring + TRIAL_DECLARATION))

    environment = os.environ | {"PYTHONPATH": str(tmp_path), "COLUMNS": "200", "NO_COLOR": "1"}
    process = subprocess.run(
        [sys.executable, "-c", TRIAL_SCRIPT], env=environment, cwd=tmp_path, capture_output=True, text=True
    )
    assert process.returncode == 0, process.stderr
    outputs = json.loads(process.stdout)
    assert "--trial-gain" in outputs["help"]
    assert "--trial-gain must be a finite number from 0 to 2" in outputs["command error"]
    assert outputs["request value"] == 1.5
    assert outputs["openapi"].count('"trial_gain"') == 2  # in the form and in the JSON request
    assert '<xs:element name="trial_gain" type="xs:double"' in outputs["wsdl"]
    assert '<input id="trial_gain" name="trial_gain"' in outputs["page"]
    assert 'data-jobs="predict fold compare rank titration"><label for="trial_gain">' in outputs["page"]
    assert outputs["page error"]["message"].startswith("“Trial gain” must be a finite number from 0 to 2")
    assert outputs["page error"]["controls"] == ["trial_gain"]


@pytest.mark.parametrize("name", NUMERIC_OPTIONS)
def test_no_numeric_option_accepts_a_non_finite_value(name):
    for value in (math.nan, math.inf, "-inf", True):
        with pytest.raises(shiftfold.InputError, match=f"`{name}` must be"):
            build_options(NUMERIC_OPTIONS[name], **{name: value})


def test_the_command_rejects_a_non_finite_value(tmp_path):
    process = run_shiftfold("gromacs", EXAMPLE, "topol.top", "--force-constant", "nan", cwd=tmp_path, status=2)
    assert "--force-constant must be" in process.stderr


def test_an_unknown_keyword_is_a_type_error():
    with pytest.raises(TypeError, match="metod"):
        shiftfold.predict(EXAMPLE, metod="csi")


def test_options_objects_and_keywords_combine():
    options = shiftfold.Options(ph=5.0, restrain_only=range(5, 8))
    prediction = shiftfold.predict(EXAMPLE, options, method="csi")
    assert prediction.options == shiftfold.Options(method="csi", ph=5.0, restrain_only="5,6,7")


@pytest.mark.parametrize(("name", "flag"), [("chain", "--chain"), ("list_name", "--list")])
def test_each_interface_spells_an_option_its_own_way(tmp_path, name, flag):
    with pytest.raises(shiftfold.InputError, match=f"give `{name}` one of"):
        shiftfold.predict(EXAMPLE, **{name: "Z"})

    process = run_shiftfold("predict", EXAMPLE, EXAMPLE, flag, "Z", "--json", "-j", "2", status=1)
    assert f"give {flag} one of" in process.stderr
    assert f"give {flag} one of" in process.stdout

    request = {"schema": "shiftfold.request/1", "input": str(EXAMPLE), "options": {name: "Z"}}
    (tmp_path / "request.json").write_text(json.dumps(request))
    with pytest.raises(shiftfold.InputError, match=f"give `options.{name}` one of"):
        run_request_file(tmp_path / "request.json", tmp_path / "result.json")


def test_a_users_text_that_looks_like_a_flag_is_not_respelled():
    with pytest.raises(shiftfold.InputError, match="there is no chain '--list'"):
        shiftfold.read(EXAMPLE, chain="--list")


def test_a_path_stands_for_the_prediction():
    prediction, model = shiftfold.predict(EXAMPLE, ph=5.0), MODELS / "model_1.pdb"
    assert repr(shiftfold.compare(str(EXAMPLE), model, ph=5.0)) == repr(shiftfold.compare(prediction, model))
    assert repr(shiftfold.rank(str(EXAMPLE), MODELS, ph=5.0)) == repr(shiftfold.rank(prediction, MODELS))
    assert shiftfold.kit.rosetta_kit(EXAMPLE, fragments=0, ph=5.0) == shiftfold.kit.rosetta_kit(
        [prediction], fragments=0
    )
    with pytest.raises(shiftfold.InputError, match="a prediction already"):
        shiftfold.compare(prediction, model, ph=7.0)


def test_compare_notes_a_chain_that_the_structure_lacks(tmp_path):
    peptide = replace(load_example().select_residues(range(12)), sequence="WWHHWWHHWWHH", chain="B")
    [path] = shiftfold.write([load_example(), peptide], tmp_path / "complex.nef")
    process = run_shiftfold("compare", path, MODELS / "model_1.pdb")
    assert "chain B was not compared" in process.stderr
    run_shiftfold("compare", path, MODELS / "model_1.pdb", "--chain", "B", status=1)


def test_the_library_writes_what_the_command_writes(tmp_path):
    run_shiftfold("predict", EXAMPLE, "-o", tmp_path / "command", "--format", "tsv,cyana")
    log = shiftfold.JobLog()
    shiftfold.predict(EXAMPLE, output=tmp_path / "library", formats=["tsv", "cyana"], log=log)
    assert [path.name for path in log.paths] == ["residues.tsv", "dihedrals.aco"]
    for path in (tmp_path / "command").iterdir():
        assert (tmp_path / "library" / path.name).read_bytes() == path.read_bytes()


def test_the_library_never_replaces_an_input(tmp_path):
    path = shutil.copy(EXAMPLE, tmp_path / "shifts.tsv")
    with pytest.raises(shiftfold.InputError, match="never replaced"):
        shiftfold.compare(shiftfold.predict(path), MODELS / "model_1.pdb", output=path, overwrite=True)


def test_the_library_resumes_the_commands_batch(tmp_path):
    paths = [shutil.copy(EXAMPLE, tmp_path / name) for name in ("a.tab", "b.tab")]
    output = tmp_path / "results"
    run_shiftfold("predict", paths[0], "-o", output, "--format", "tsv", "--resume")
    first_inode = (output / "a" / "result.json").stat().st_ino
    results = shiftfold.predict_files(paths, output=output, formats="tsv", resume=True)
    assert len((output / "summary.tsv").read_text().splitlines()) == 3  # before the results are iterated
    assert [result.output_directory for result in results] == [output / "a", output / "b"]
    assert (output / "a" / "result.json").stat().st_ino == first_inode
