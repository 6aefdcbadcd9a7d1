"""A request's structure and models."""

import jsonschema
import pytest
import support

import shiftfold
from shiftfold.plugin.protocol import build_response
from shiftfold.plugin.request import Request
from shiftfold.plugin.schemas import get_schema


def run_request(directory=None, **keys):
    result = build_response(Request.from_document({"schema": "shiftfold.request/1", **keys}, directory))
    jsonschema.validate(result, get_schema("result"))
    return result


def test_models_are_ranked_from_paths_and_from_text(shifts_path, pdb_path, ubiquitin_prediction, tmp_path):
    threaded = support.require_shared_path("reported/results/ubq_threaded_off_by_1.pdb")
    models = [{"source": "threaded", "text": threaded.read_text()}, {"input": str(pdb_path)}, {"text": "no model"}]
    result = run_request(tmp_path, input=str(shifts_path), models=models, exports=["ranking"])
    ranking = result["ranking"]
    verdicts = [(model["name"], model["verdict"]) for model in ranking["models"]]
    assert verdicts == [("1d3z.pdb", "fits"), ("threaded", "does not fit")]
    assert ranking["models"][0]["score"] == round(shiftfold.rank(ubiquitin_prediction, pdb_path).models[0].score, 3)
    assert [error_result["source"] for error_result in ranking["refused"]] == ["model 3"]
    assert {"ranking.tsv", "ranking.svg", "best_01.pdb", "best_02.pdb"} <= {file["name"] for file in result["files"]}


def test_a_remote_request_gives_content_and_no_path(shifts_path, pdb_path):
    shifts, coordinates = shifts_path.read_text(), pdb_path.read_text()
    result = run_request(text=shifts, structure_text=coordinates, models=[{"text": coordinates}])
    (match,) = result["chains"][0]["structure"]
    assert match["fit"].items() <= result["ranking"]["models"][0].items()
    with pytest.raises(shiftfold.InputError, match="server's own files"):
        run_request(text=shifts, models=[{"input": str(pdb_path)}])
