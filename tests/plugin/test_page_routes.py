"""The page's own routes, without a browser: roles, the fields that errors mark, and the scheduling of folds."""

import asyncio
import gzip
import io
import json
import time
import zipfile
from base64 import b64decode
from dataclasses import replace

import httpx
import pytest
import xlsxwriter
import zeep
from fold_samples import format_distances, make_fragment
from support import ROOT, load_example, require_shared_path

import shiftfold
from shiftfold.core.constants.nuclei import CA, H
from shiftfold.plugin.fields import FIELDS
from shiftfold.plugin.request import Request
from shiftfold.plugin.web.form import Part
from shiftfold.plugin.web.input_roles import detect_role
from shiftfold.plugin.web.page_jobs import PAGE_JOBS, POINT_COLUMN_OPTIONS, build_page_request
from shiftfold.plugin.web.scheduler import Scheduler
from shiftfold.writing import render_format

EXAMPLES = ROOT / "examples"
SHIFTS = ("protein.tab", (EXAMPLES / "protein.tab").read_bytes())
MODEL = ("model.pdb", (EXAMPLES / "models/model_2.pdb").read_bytes())
NOESY_ROWS = "".join(
    f"?-?-? {1 + index / 7:.3f} {115 + index / 3:.3f} {8 + index / 50:.3f} 1e5\n" for index in range(20)
)


def post_job(client, job_name, files, **fields):
    return json.loads(client.post(f"page/jobs/{job_name}", files=files, data=fields).text.splitlines()[-1])


@pytest.mark.parametrize(
    ("content", "role"),
    [
        ((EXAMPLES / "protein.str").read_text(), "shifts"),
        ((EXAMPLES / "half_assigned.nef").read_text(), "shifts"),
        ("residue,name,H,HA,N\n1,M,8.11,4.31,120.11\n2,Q,8.21,4.41,121.11\n3,I,8.31,4.21,119.11\n", "shifts"),
        ((EXAMPLES / "protein.fasta").read_text(), "sequence"),
        ((EXAMPLES / "titration/apo.list").read_text(), "point"),
        (MODEL[1].decode(), "structure"),
        ("1 M C 0.9 0.1 0.0\n2 K H 0.1 0.8 0.1\n", "psipred"),
        ("1 M " + " -1" * 20 + "\n", "pssm"),
        (format_distances([(5, "HA", 8, "H", 4.5)]), "restraints"),
        ("5 VAL HA 8 LEU H 4.50\n6 LYS HA 9 THR H 3.50\n", "restraints"),
        ("Assignment w1 w2 w3 Height\n" + NOESY_ROWS, "noesy"),
        ("file,ligand (uM)\napo.list,0\na.list,50\n", "point_table"),
    ],
    ids=lambda value: value[:12],
)
def test_role_follows_from_the_content_alone(content, role):
    assert detect_role("upload.cif", content.encode()).role == role
    assert detect_role("upload.fasta.gz", gzip.compress(content.encode())).role == role


def test_shifts_in_a_cif_file_are_not_a_structure():
    path = require_shared_path("inputs/star3_bmr50160.cif")
    assert detect_role(path.name, path.read_bytes()).role == "shifts"


def test_every_option_of_the_form_belongs_to_a_job():
    offered_names = {field.form_name for job in PAGE_JOBS.values() for field in job.fields}
    offered_names |= {slot.field for job in PAGE_JOBS.values() for slot in job.slots}
    expected_fields = [field for field in FIELDS if field.is_in_form and field.spec.name not in POINT_COLUMN_OPTIONS]
    assert {field.form_name for field in expected_fields} <= offered_names


@pytest.mark.parametrize(
    ("job_name", "name", "value"),
    [
        ("predict", "figure_residues", "many"),
        ("predict", "figure_residues", "900-950"),
        ("predict", "figure_tracks", "curves"),
        ("predict", "figure_tracks", "unknown"),
        ("predict", "figure_limits", "CA"),
        ("predict", "figure_limits", "unknown=0:1"),
        ("predict", "leave_free", "some"),
        ("predict", "chain", "Z"),
        ("predict", "temperature", "37"),
        ("compare", "structure_chain", "Z"),
        ("rank", "ranking_structure_chain", "Z"),
        ("fold", "method", "csi"),
    ],
)
def test_error_marks_its_control(server_client, job_name, name, value):
    files = {"file": SHIFTS} | {"compare": {"structure": MODEL}, "rank": {"model": MODEL}}.get(job_name, {})
    assert post_job(server_client, job_name, files, **{name: value})["error"]["controls"] == [name]


@pytest.mark.parametrize(("field", "text"), [("psipred", "1 W C 0.9 0.1 0.0\n"), ("pssm", "no"), ("sequence", "1.5")])
def test_error_names_and_marks_its_input(server_client, field, text):
    error = post_job(server_client, "predict", {"file": SHIFTS, field: ("wrong.txt", text)})["error"]
    assert (error["controls"], error["inputs"]) == ([], ["wrong.txt"])
    assert error["message"].startswith("wrong.txt")


def test_figure_omits_a_chain_without_the_selected_residues(server_client, tmp_path):
    chains = [make_fragment(), replace(load_example().select_residues(range(12)), chain="B")]
    [path] = shiftfold.write(chains, tmp_path / "complex.nef")
    result = post_job(server_client, "predict", {"file": (path.name, path.read_bytes())}, figure_residues="210-220")
    assert len(result["figures"]) == 1
    assert len(result["side_by_side"]) == 2


def test_files_for_a_nucleus_each_are_one_protein(server_client):
    table = load_example().select_residues(range(17))
    uploads = [("sequence", ("ubq.seq", table.sequence))]
    for suffix, nucleus in (("ca", CA), ("hn", H)):
        rows = (f"{number} {ppm}\n" for number, ppm in enumerate(table.ppm[:, nucleus], 1) if ppm == ppm)
        uploads.append(("file", (f"ubq.{suffix}", "".join(rows))))
    result = post_job(server_client, "predict", uploads)
    assert result["source"] == "ubq"
    assert result["side_by_side"][0]["shift_counts"][3] == 2


def test_restraints_reach_the_rosetta_kit(server_client):
    files = {"file": SHIFTS, "restraint_file": ("noes.upl", (EXAMPLES / "noes.upl").read_bytes())}
    [archive] = post_job(server_client, "predict", files, fragments="0", download="rosetta")["files"]
    with zipfile.ZipFile(io.BytesIO(b64decode(archive["base64"]))) as kit:
        assert any(b"AtomPair" in kit.read(name) or b"NMRDistance" in kit.read(name) for name in kit.namelist())


def test_one_fold_runs_at_a_time_and_stops_when_its_client_disconnects(server_client):
    long_fold = {"files": {"file": SHIFTS}, "data": {"fold_models": "40"}}
    # This one is rejected in the fold's own thread, so its response shows that the thread is free.
    short_text = render_format(make_fragment(10, 20), "talos")[""]
    short_fold = {"files": {"file": short_text}, "data": {"fold": "true"}}

    def wait_until_fold_thread_is_free():
        for _ in range(100):
            if (response := server_client.post("api/predict", **short_fold)).status_code != 503:
                return response.json()["error"]["code"]
            time.sleep(0.05)
        return "busy"

    with server_client.stream("POST", "page/jobs/fold", **long_fold) as stream:
        lines = stream.iter_lines()
        assert "progress" in json.loads(next(lines))
        assert server_client.post("api/predict", **short_fold).json()["error"]["code"] == "busy"
        with pytest.raises(zeep.exceptions.Fault, match="one structure"):
            zeep.Client(f"{server_client.base_url}soap?wsdl").service.export(
                file=short_text, exports="fold", fold_seed=1
            )
        assert server_client.post("api/predict", files={"file": SHIFTS}).status_code == 200
    assert wait_until_fold_thread_is_free() == "cannot_fold"

    with pytest.raises(httpx.ReadTimeout):
        server_client.post("api/predict", **long_fold, timeout=1)
    assert wait_until_fold_thread_is_free() == "cannot_fold"


def test_disconnection_raises_in_the_folds_progress_callback():
    request = Request.from_document({"schema": "shiftfold.request/1", "text": "MKTAYIAKQR", "fold": {}})

    def report_progress(fold_request):
        for step in range(1000):
            fold_request.on_progress("searching", step / 1000)
            time.sleep(0.01)

    async def disconnect_during_search():
        has_progress = asyncio.Event()

        async def send_progress(description, _percent):
            if description == "searching":
                has_progress.set()

        async def receive():
            await has_progress.wait()
            return {"type": "http.disconnect"}

        await Scheduler().run_request(report_progress, request, receive, send_progress)

    with pytest.raises(shiftfold.InputError, match="cancelled"):
        asyncio.run(disconnect_during_search())


def test_workbook_is_accepted_as_the_table_of_points(server_client):
    rows, stream = [("file", "name", "ligand (uM)"), ("8eq.list", "bound", 800), ("apo.list", "free", 0)], io.BytesIO()
    with xlsxwriter.Workbook(stream) as workbook:
        sheet = workbook.add_worksheet()
        for index, row in enumerate(rows):
            sheet.write_row(index, 0, row)
    files = [("point", (name, (EXAMPLES / "titration" / name).read_bytes())) for name in ("8eq.list", "apo.list")]
    result = post_job(server_client, "titration", [*files, ("point_table", ("points.xlsx", stream.getvalue()))])
    assert detect_role("points.xlsx", stream.getvalue()).role == "point_table"
    assert result["source"] == "apo.list"


def test_sequence_of_another_protein_marks_both_inputs(server_client):
    files = {"file": ("apo.list", (EXAMPLES / "titration/apo.list").read_bytes()), "sequence": ("w.seq", "W" * 80)}
    assert post_job(server_client, "predict", files)["error"]["inputs"] == ["apo.list", "w.seq"]


@pytest.mark.parametrize(
    ("shifts", "expected_names"),
    [(b"1 8.210 0.000 H 2\n2 4.310 0.000 HA 2\n", ["peaks", "shifts"]), (SHIFTS[1], ["peaks"])],
    ids=["prot", "talos"],
)
def test_xeasy_shifts_supply_the_atom_numbers_of_peak_lists(shifts, expected_names):
    parts = [Part("file", shifts, "shifts"), Part("noesy_file", NOESY_ROWS.encode(), "peaks")]
    assert [upload.name for upload in build_page_request(PAGE_JOBS["fold"], parts).noesy_files] == expected_names
