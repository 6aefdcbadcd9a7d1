"""REST and SOAP, against a real server on loopback."""

import base64
import gzip
import json
import socket
import subprocess
import sys
from contextlib import ExitStack

import jsonschema
import pytest
import zeep
from support import ROOT, SHIFTFOLD, run_shiftfold

from shiftfold.plugin.web.form import MAX_BODY_MIB
from shiftfold.plugin.web.scheduler import MAX_PENDING

SCHEMA_KEY = {"schema": "shiftfold.request/1"}


def get_status_and_error_code(response):
    return response.status_code, response.json()["error"]["code"]


def test_an_upload_and_a_json_request_give_the_commands_result(server_client, example_path, reference_chain):
    operation = server_client.get("openapi.json").json()["paths"]["/api/predict"]["post"]
    request = SCHEMA_KEY | {"text": example_path.read_text()}
    jsonschema.validate(request, operation["requestBody"]["content"]["application/json"]["schema"])
    gzipped = ("C:\\data\\a.tab.gz", gzip.compress(example_path.read_bytes()))
    for arguments, source in (({"files": {"file": gzipped}}, "a.tab.gz"), ({"json": request}, "request")):
        result = server_client.post("api/predict", **arguments).json()
        jsonschema.validate(result, operation["responses"]["200"]["content"]["application/json"]["schema"])
        assert (result["source"], result["chains"]) == (source, [reference_chain])


def test_form_fields_are_options(server_client, example_path):
    fields = {"method": "csi", "deuteration": "1", "rereference": "False", "ph": "", "exports": ["tsv", "xml"]}
    result = server_client.post("api/predict", files={"file": example_path.read_bytes()}, data=fields).json()
    flags = ("--method", "csi", "--deuteration", "1", "--no-rereference")
    assert result["chains"] == json.loads(run_shiftfold("predict", example_path, "--json", *flags).stdout)["chains"]
    assert [item["name"] for item in result["files"]] == ["residues.tsv", "result.xml"]


def test_a_form_takes_a_series_a_figure_a_structure_and_models(server_client, shifts_path, pdb_path):
    shifts, structure = shifts_path.read_bytes(), gzip.compress(pdb_path.read_bytes())
    uploads = [("file", ("a.tab", shifts)), ("point", ("b.tab", shifts))]
    uploads += [("structure", ("s.pdb.gz", structure)), ("model", ("m.pdb.gz", structure))]
    fields = {"series_labels": "free, bound", "figure_title": "Mine", "figure_residues": "1-9", "exports": "svg"}
    result = server_client.post("api/predict", files=uploads, data=fields).json()
    assert [point["label"] for point in result["series"]["points"]] == ["free", "bound"]
    assert result["ranking"]["models"][0]["name"].startswith("m.pdb.gz")
    assert result["chains"][0]["structure"][0]["fit"]["verdict"] == "fits"
    assert b">Mine<" in base64.b64decode(result["files"][0]["base64"])
    path_request = SCHEMA_KEY | {"text": "MQIFVKTLTGK", "series": {"points": [{"input": str(shifts_path)}]}}
    assert get_status_and_error_code(server_client.post("api/predict", json=path_request)) == (400, "path_refused")


@pytest.mark.parametrize(
    "key", ["input", "structure", "sequence", "pssm", "psipred", "blast_db", "language_model_path", "library"]
)
def test_a_request_cannot_name_a_path(server_client, example_path, key):
    request = {"text": "MQIFVKTLTGK", "options": {key: str(example_path)}}
    request = {"input": {key: str(example_path)}, "structure": {"text": "AAA", key: str(example_path)}}.get(
        key, request
    )
    assert get_status_and_error_code(server_client.post("api/predict", json=SCHEMA_KEY | request)) == (
        400,
        "path_refused",
    )


def test_a_path_in_a_form_is_only_text(server_client, example_path, tmp_path):
    (tmp_path / "a.fasta").write_text("MQIFVKTLTGK")
    assert server_client.post("api/predict", files={"file": str(tmp_path / "a.fasta")}).status_code == 422
    upload = {"file": example_path.read_bytes()}
    assert (
        get_status_and_error_code(
            server_client.post("api/predict", files=upload, data={"sequence": str(tmp_path / "a.fasta")})
        )[0]
        == 422
    )
    assert get_status_and_error_code(
        server_client.post("api/predict", files=upload, data={"language_model": "true"})
    ) == (400, "path_refused")


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ({"content": b"{", "headers": {"content-type": "application/json"}}, (400, "bad_request")),
        ({"content": b"--", "headers": {"content-type": "multipart/form-data"}}, (400, "bad_request")),
        ({"content": b"MQIFVK"}, (415, "media_type")),
        ({"files": {"other": b"MQIFVK"}}, (400, "bad_request")),
        ({"files": [("file", b"MQIFVK")] * 2}, (400, "bad_request")),
        ({"files": {"file": b""}}, (422, "empty")),
        ({"files": {"file": b"MQIFVK"}, "data": {"ph": "acid"}}, (400, "bad_request")),
        ({"json": SCHEMA_KEY | {"chains": [{"residues": [{}] * 10_001}]}}, (413, "too_large")),
        ({"files": {"file": gzip.compress((b">long\n" + b"MQIFV" * 9000 + b"\n") * 200)}}, (413, "too_large")),
        ({"files": {"file": b"MQIFV" * 101}, "data": {"exports": "rosetta"}}, (413, "too_large")),
        ({"files": {"file": b">long\n" + b"MQIFV" * 2001}}, (413, "too_large")),
    ],
)
def test_bad_requests_are_rejected(server_client, arguments, expected):
    assert get_status_and_error_code(server_client.post("api/predict", **arguments)) == expected


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"host": "localhost:9000"}, 200),  # through a tunnel
        ({"host": "localhost:9000", "origin": "http://localhost:9000"}, 200),
        ({"host": "other.example"}, 403),
        ({"host": "other.example", "origin": "http://other.example"}, 403),
        ({"host": "localhost.other.example"}, 403),
        ({"host": "[::1"}, 403),
        ({"origin": "https://other.example"}, 403),
        ({"origin": "http://127.0.0.1:1"}, 403),
        ({"origin": "null"}, 403),
    ],
)
def test_only_its_own_host_and_origin_are_answered(server_client, headers, status):
    assert server_client.post("api/predict", files={"file": b"MQIFVKTLTGK"}, headers=headers).status_code == status
    for path in ("", "openapi.json", "soap?wsdl"):
        assert server_client.get(path, headers=headers).status_code == status


def test_a_proxys_name_can_be_allowed(start_server):
    with start_server("--allow-host", "NMR.example") as server:
        for headers in ({"host": "nmr.example"}, {"origin": "https://nmr.example"}):
            assert server.get("", headers=headers).status_code == 200
        assert get_status_and_error_code(server.get("", headers={"host": "other.example"})) == (403, "foreign_site")


def test_an_oversized_body_is_rejected_whether_or_not_it_states_its_length(server_client):
    chunks = (b" " * 2**20 for _ in range(MAX_BODY_MIB + 1))
    assert get_status_and_error_code(server_client.post("api/predict", content=chunks)) == (413, "too_large")
    with begin_upload(server_client, 10**10) as connection:
        assert connection.recv(100).startswith(b"HTTP/1.1 413")


def begin_upload(server, length):
    connection = socket.create_connection((server.base_url.host, server.base_url.port), timeout=30)
    headers = (
        f"POST /api/predict HTTP/1.1\r\nHost: localhost\r\nExpect: 100-continue\r\nContent-Length: {length}\r\n\r\n"
    )
    connection.sendall(headers.encode())
    return connection


def test_overload_is_rejected_until_a_request_ends(server_client):
    with ExitStack() as stack:
        uploads = [stack.enter_context(begin_upload(server_client, 1)) for _ in range(MAX_PENDING)]
        assert all(upload.recv(100).startswith(b"HTTP/1.1 100") for upload in uploads)
        response = server_client.post("api/predict", files={"file": b"MQIFVKTLTGK"})
        assert (*get_status_and_error_code(response), response.headers["retry-after"]) == (503, "busy", "1")
        uploads[0].sendall(b"x")
        assert uploads[0].recv(100).startswith(b"HTTP/1.1 415")
        assert server_client.post("api/predict", files={"file": b"MQIFVKTLTGK"}).status_code == 200


def test_zeep_gets_the_commands_numbers_and_a_fault(server_client, example_path, reference_chain):
    service = zeep.Client(f"{server_client.base_url}soap?wsdl").service
    response = service.predict(file=example_path.read_text(), source="<a & b>")
    [chain] = response.chain
    assert (chain.source, chain.ss) == ("<a & b>", reference_chain["ss"])
    for key in ("p_helix", "p_strand", "p_coil", "from_shifts", "phi", "psi", "s2", "propensity", "turn"):
        assert [residue[key] for residue in chain.residue] == reference_chain[key]
    with pytest.raises(zeep.exceptions.Fault, match="`method` must be one of") as raised:
        service.predict(file="MQIFVKTLTGK", method="<guess>")
    assert raised.value.code == "soap:Client.bad_request"


def test_zeep_exports_restraints_and_a_series(server_client, example_path, reference_chain):
    service, text = zeep.Client(f"{server_client.base_url}soap?wsdl").service, example_path.read_text()
    label = reference_chain["residue_ids"][reference_chain["torsion_class"].index("Strong")]
    [restraints] = service.export(file=text, exports="cyana", restrain_only=label, chi1_restraints=False)
    rows = [line.split() for line in restraints.content.decode().splitlines() if not line.startswith("#")]
    assert [(row[0], row[2]) for row in rows] == [(label, "PHI"), (label, "PSI")]
    point = {"_value_1": text, "name": "again.tab"}
    files = service.export(file=text, exports="series", point=[point], figure_residues="150-160")
    assert b"again" in next(file.content for file in files if file.name == "series.tsv")


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ('<!DOCTYPE a [<!ENTITY b "c">]><a>&b;</a>', "entity is not allowed"),
        ('<!DOCTYPE a [<!ENTITY b SYSTEM "{example}">]><a>&b;</a>', "entity is not allowed"),
        ("<a>" * 1000, "over 200 elements"),
        ("<a>", "cannot be read"),
        ("", "cannot be read"),
        ("<a/>", "no `predict` or `export`"),
    ],
    ids=range(6),
)
def test_bad_xml_gets_a_fault(server_client, example_path, body, message):
    response = server_client.post("soap", content=body.format(example=example_path.as_uri()))
    assert response.status_code == 500
    assert "Client.bad_request" in response.text
    assert message in response.text


@pytest.mark.parametrize("script", ["protocol_host.py", "rest_client.py", "soap_client.py"])
def test_the_sample_clients(server_client, example_path, reference_chain, script):
    script_path = ROOT / "examples" / script
    target = str(server_client.base_url) if "client" in script else SHIFTFOLD
    process = subprocess.run([sys.executable, script_path, example_path, target], capture_output=True, text=True)
    assert reference_chain["ss"] in process.stdout, process.stderr


def test_a_port_in_use_is_explained(server_client):
    assert "another --port" in run_shiftfold("serve", "--port", server_client.base_url.port, status=1).stderr


@pytest.mark.parametrize("field", ["structure", "model"])
def test_structures_and_models_count_against_the_residue_limit(server_client, example_path, field):
    atom_lines = (
        f"ATOM      1  {name:<3} ALA {chain}{number:4}    {offset:8.3f}{number / 10:8.3f}   0.000  1.00  0.00\n"
        for chain in "AB"
        for number in range(1, 5002)
        for offset, name in enumerate(("N", "CA", "C"))
    )
    files = {"file": example_path.read_bytes(), field: ("long.pdb", "".join(atom_lines))}
    response = server_client.post("api/predict", files=files)
    assert get_status_and_error_code(response) == (413, "too_large")
    assert "long.pdb: its chains hold over 10,000 residues" in response.json()["error"]["message"]


@pytest.mark.parametrize(("model_count", "expected_status"), [(1, 200), (10, 413)])
def test_total_unpacked_size_counts_against_the_size_limit(server_client, model_count, expected_status):
    padding = (b"REMARK" + b" " * 73 + b"\n") * 25_000  # 2 MB
    model = gzip.compress(padding + (ROOT / "examples/models/model_2.pdb").read_bytes())
    files = [("file", (ROOT / "examples/protein.tab").read_bytes()), *[("model", ("m.pdb.gz", model))] * model_count]
    assert server_client.post("api/predict", files=files).status_code == expected_status


def test_several_files_may_also_set_series(server_client):
    directory = ROOT / "examples" / "titration"
    names = [("file", "apo.list"), ("point", "8eq.list"), ("sequence", "protein.fasta")]
    files = [(key, (name, (directory / name).read_bytes())) for key, name in names]
    result = server_client.post("api/predict", files=files, data={"series": "true"}).raise_for_status().json()
    assert len(result["series"]["points"]) == 2
