"""Folding through the file protocol and the REST service."""

import json

import jsonschema
import pytest
from fold_samples import format_distances, make_fragment
from support import run_shiftfold

import shiftfold
from shiftfold.api.fold import FILE_NAMES
from shiftfold.plugin.schemas import get_schema


@pytest.fixture(scope="module")
def input_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("request")
    shiftfold.write(make_fragment(), directory / "fragment.tab")
    (directory / "noes.csv").write_text(format_distances([(205, "HA", 208, "H", 4.5)]))
    return directory


@pytest.fixture(scope="module")
def protocol_result(input_directory):
    request = {
        "schema": "shiftfold.request/1",
        "input": "fragment.tab",
        "options": {"restraints": ["noes.csv"]},
        "fold": {"models": 2, "seed": 7},
        "exports": ["fold"],
    }
    (input_directory / "request.json").write_text(json.dumps(request))
    run_shiftfold("plugin", "run", input_directory / "request.json", input_directory / "result.json")
    return json.loads((input_directory / "result.json").read_text())


def test_protocol_returns_the_fold_and_its_files(protocol_result):
    jsonschema.validate(protocol_result, get_schema("result"))
    jsonschema.validate(protocol_result["fold"], get_schema("fold"))
    assert (protocol_result["fold"]["model_count"], protocol_result["fold"]["seed"]) == (2, 7)
    assert protocol_result["fold"]["restraints"]["distances"]["count"] == 1
    assert {item["name"] for item in protocol_result["files"]} == set(FILE_NAMES)


def test_service_folds_an_upload_with_a_template_and_restraints(server_client, input_directory, protocol_result):
    [template] = [item["text"] for item in protocol_result["files"] if item["name"] == "ensemble.pdb"]
    files = {"file": (input_directory / "fragment.tab").read_bytes(), "template": ("earlier.pdb", template.encode())}
    files["restraint_file"] = ("noes.csv", (input_directory / "noes.csv").read_bytes())
    document = server_client.post("/api/predict", files=files, data={"fold_models": "1"}).json()["fold"]
    assert (document["model_count"], document["template"]) == (1, "earlier.pdb")
    assert document["restraints"]["distances"]["count"] == 1


@pytest.mark.parametrize(("options", "status"), [({"models": 41}, 413), ({"template": "model.pdb"}, 400)])
def test_service_refuses_many_models_and_paths(server_client, input_directory, options, status):
    request = {"schema": "shiftfold.request/1", "text": (input_directory / "fragment.tab").read_text(), "fold": options}
    assert server_client.post("/api/predict", json=request).status_code == status
