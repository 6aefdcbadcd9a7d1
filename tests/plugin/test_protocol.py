import base64
import json
from dataclasses import fields
from importlib import resources
from pathlib import Path

import jsonschema
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import run_shiftfold

import shiftfold
from shiftfold.adapters.writers import FORMATS
from shiftfold.core.data.fragment_options import FragmentOptions
from shiftfold.plugin import protocol
from shiftfold.plugin.schemas import get_schema

VERSION_1 = Path(__file__).with_name("version_1")
HEAD = {"schema": "shiftfold.request/1"}


def run_request(directory, request):
    """Return the result of a request, which is an object or the file's bytes."""
    request_path, result_path = directory / "request.json", directory / "result.json"
    request_path.write_bytes(request if isinstance(request, bytes) else json.dumps(HEAD | request).encode())
    result_path.write_text('{"schema": "shiftfold.result/1"}')  # an earlier result, which the schema would reject
    try:
        protocol.run_request_file(request_path, result_path)
    except shiftfold.InputError as error:
        assert json.loads(result_path.read_text())["error"]["code"] == error.code
    result = json.loads(result_path.read_text())
    jsonschema.validate(result, get_schema("result"))
    return result


def build_inline_residues(chain):
    shifts = [{nucleus: column[i] for nucleus, column in chain["shifts"].items()} for i in range(len(chain["ss"]))]
    rows = zip(chain["residue_ids"], chain["sequence"], shifts, strict=True)
    return [{"id": label, "name": name, "shifts": own} for label, name, own in rows]


def strip_metadata(chain):
    return {key: value for key, value in chain.items() if key not in ("notes", "list", "chain")}


def test_a_path_a_text_inline_shifts_and_the_library_give_the_commands_numbers(tmp_path, example_path, reference_chain):
    inline = {"residues": build_inline_residues(reference_chain), "sample": reference_chain["sample"]}
    for request in ({"input": str(example_path)}, {"text": example_path.read_text()}, {"chains": [inline]}):
        assert strip_metadata(run_request(tmp_path, request)["chains"][0]) == strip_metadata(reference_chain)
    prediction = shiftfold.predict(shiftfold.read(example_path)[0])
    assert prediction.probabilities[:, 0] == pytest.approx(reference_chain["p_helix"], abs=2e-4)


def test_the_command_reads_paths_from_the_requests_directory_and_exits_by_the_outcome(tmp_path, example_path):
    (tmp_path / "a.tab").write_bytes(example_path.read_bytes())
    request, result = tmp_path / "request.json", tmp_path / "new folder/result.json"
    request.write_text(json.dumps(HEAD | {"input": "a.tab"}), encoding="utf-8-sig")
    run_shiftfold("plugin", "run", request, result)
    assert json.loads(result.read_text())["source"] == "a.tab"
    run_shiftfold("plugin", "run", tmp_path / "absent.json", result, status=1)
    assert json.loads(result.read_text())["error"]["code"] == "unreadable"


@pytest.mark.parametrize("input_name", ["request.json", "a.fasta"])
def test_the_result_never_replaces_an_input(tmp_path, input_name):
    (tmp_path / "a.fasta").write_text("MQIFVKTLTGK")
    (tmp_path / "request.json").write_text(json.dumps(HEAD | {"input": "a.fasta"}))
    before = (tmp_path / input_name).read_text()
    with pytest.raises(shiftfold.InputError, match="never replaced"):
        protocol.run_request_file(tmp_path / "request.json", tmp_path / input_name)
    assert (tmp_path / input_name).read_text() == before


ALANINE = {"id": "1", "name": "ALA", "shifts": {"CA": 52.0}}


@pytest.mark.parametrize(
    ("request_", "code", "words"),
    [
        (b"", "bad_request", "not JSON"),
        (b"[" * 100_000, "bad_request", "not JSON"),
        (b"[]", "bad_request", "object"),
        ({"schema": "shiftfold.request/2", "novel": 1}, "unknown_version", "shiftfold.request/1"),
        ({}, "bad_request", "exactly one"),
        ({"text": "AAA", "input": "a"}, "bad_request", "exactly one"),
        ({"text": "AAA", "options": {"metod": "csi"}}, "bad_request", "metod"),
        ({"text": "AAA", "options": {"temperature": 25}}, "bad_request", "options.temperature"),
        ({"text": "AAA", "exports": ["docx"]}, "bad_format", "choose from"),
        ({"chains": [{"residues": [ALANINE | {"shifts": {"CA": "x"}}]}]}, "bad_request", "residues[0].shifts.CA"),
        ({"chains": [{"residues": [ALANINE, ALANINE]}]}, "bad_request", "residue 1"),
        ({"chains": [{"residues": [ALANINE]}] * 2}, "bad_request", "give them distinct names"),
        ({"input": "absent.str"}, "unreadable", "absent.str"),
        ({"input": "a\0b"}, "bad_request", "input"),
        ({"text": ""}, "empty", "empty"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_an_error_is_a_result_that_names_the_cause(tmp_path, request_, code, words):
    error = run_request(tmp_path, request_)["error"]
    assert error["code"] == code
    assert words in error["message"]


def test_an_internal_error_gives_a_result(tmp_path, monkeypatch):
    monkeypatch.setattr(protocol, "build_response", lambda request: 1 / 0)
    assert run_request(tmp_path, {"text": "AAA"})["error"]["code"] == "internal"


TEXT = st.sampled_from(["1", "2", "-1", "2A", "3-1", "ALA", "gly", "C", "CA", "CA-1", "HAx", ""]) | st.text(max_size=4)
SHIFTS = st.dictionaries(TEXT, st.none() | st.floats() | st.floats(40, 70) | st.integers(), max_size=3)
RESIDUES = st.lists(st.fixed_dictionaries({"id": TEXT, "name": TEXT, "shifts": SHIFTS}), min_size=1, max_size=6)


@given(st.lists(st.fixed_dictionaries({"residues": RESIDUES, "chain": TEXT, "list": TEXT}), min_size=1, max_size=2))
def test_malformed_inline_chains_never_cause_an_internal_error(tmp_path_factory, chains):
    result = run_request(
        tmp_path_factory.mktemp("odd"), {"chains": chains, "exports": ["nef", "tsv"], "restraints": True}
    )
    assert "chains" in result or result["error"]["code"] != "internal"


def test_inline_residues_follow_the_rules_of_a_file(tmp_path):
    listed = [
        {"id": 4, "name": "Gly", "shifts": {"HAx": 3.9, "HAy": 4.1, "HN": float("nan")}},
        {"id": 5, "name": "CYS", "variant": "-HG", "shifts": {"CA-1": 45.2, "CO": 174.0}},
        {"id": "  8", "name": "CYS "},
    ]
    sample = {"ph": 5.5, "disulfides": [["5", "8"]]}
    result = run_request(tmp_path, {"chains": [{"residues": listed, "sample": sample}], "colour": "red"})
    [chain] = result["chains"]
    assert (chain["sequence"], chain["residue_ids"]) == ("GCXXC", ["4", "5", "6", "7", "8"])
    assert [chain["shifts"][nucleus][0] for nucleus in ("H", "HA", "CA")] == [None, 4.0, 45.2]
    assert chain["sample"] | sample == chain["sample"]
    assert "colour" in chain["notes"][0]["message"]
    assert (
        run_request(tmp_path, {"chains": [{"residues": listed, "contiguous": True}]})["chains"][0]["sequence"] == "GCC"
    )


def test_inline_residues_without_shifts_are_a_sequence(tmp_path):
    listed = [{"id": i, "name": name} for i, name in enumerate("MQIFVKTLTGK", 1)]
    inline, text = (
        run_request(tmp_path, element)["chains"][0]
        for element in ({"chains": [{"residues": listed}]}, {"text": "MQIFVKTLTGK"})
    )
    assert strip_metadata(inline) == strip_metadata(text)


def test_every_export_is_returned_as_the_commands_write_it(tmp_path, example_path):
    files = run_request(tmp_path, {"input": str(example_path), "exports": [*FORMATS, "rosetta"]})["files"]
    by_name = {item["name"]: item for item in files}
    assert {item["export"] for item in files} == {*FORMATS, "rosetta"}
    assert base64.b64decode(by_name["figure.png"]["base64"]).startswith(b"\x89PNG")
    run_shiftfold("rosetta", example_path, "-o", tmp_path / "rosetta")
    for path in (tmp_path / "rosetta").glob("[!.]*"):
        assert by_name[f"rosetta/{path.name}"]["text"] == path.read_text()


def collect_key_paths(value):
    """Return the path of every key in a document."""
    if isinstance(value, dict):
        return {(key, *rest) for key, item in value.items() for rest in collect_key_paths(item) | {()}}
    return set().union(*map(collect_key_paths, value)) if isinstance(value, list) else set()


@pytest.mark.parametrize("name", ["inline", "sequence", "refused"])
def test_version_1_requests_keep_their_result_keys(tmp_path, name):
    kept = json.loads((VERSION_1 / f"{name}.result.json").read_text())
    jsonschema.validate(kept, get_schema("result"))
    result = run_request(tmp_path, (VERSION_1 / f"{name}.request.json").read_bytes())
    assert collect_key_paths(kept) <= collect_key_paths(result)
    for old, new in zip(kept.get("chains", ()), result.get("chains", ()), strict=True):
        assert all(old[key] == new[key] for key in ("list", "chain", "sequence", "residue_ids", "shifts"))


def test_the_schemas_are_valid_and_list_every_option():
    for name in ("request", "result", "fold"):
        jsonschema.Draft202012Validator.check_schema(get_schema(name))
        shipped = json.loads((resources.files("shiftfold.plugin.schemas") / f"{name}-1.json").read_text())
        assert shipped == get_schema(name), "run `python -m shiftfold.plugin.schemas`"
    options_types = (shiftfold.Options, shiftfold.ReadOptions, FragmentOptions)
    options = {field.name for options_type in options_types for field in fields(options_type)}
    assert set(get_schema("request")["properties"]["options"]["properties"]) == options | {
        "trim",
        "rosetta",
        "vall",
        "checkpoint",
        "restraints",
        "no_restraints",
        "noesy",
    }


def test_a_declared_cis_bond_reaches_the_summary_and_the_restraints(tmp_path):
    residues = [{"id": number, "name": name, "cis": name == "P"} for number, name in enumerate("MKAPGE", 11)]
    [chain] = run_request(tmp_path, {"chains": [{"residues": residues}], "summary": True, "restraints": True})["chains"]
    assert "all called from the sequence alone" in chain["summary"]
    assert "A13-P14 (declared)" in chain["summary"]
    assert [restraint["residue_id"] for restraint in chain["omega_restraints"]] == ["14"]


def test_a_directory_gives_the_result_of_all_its_chains_together(tmp_path):
    for name, shift in (("a", 52.5), ("b", 55.0), ("c", 50.5)):
        (tmp_path / "lists").mkdir(exist_ok=True)
        rows = "".join(f"{number},ALA,{shift}\n" for number in range(1, 9))
        (tmp_path / "lists" / f"{name}.csv").write_text(f"Residue,Type,CA\n{rows}")
    keys = {"input": "lists", "summary": True, "restraints": True}
    request = protocol.Request.from_document({"schema": "shiftfold.request/1", **keys}, tmp_path)
    assert run_request(tmp_path, keys) == protocol.build_response(request)
