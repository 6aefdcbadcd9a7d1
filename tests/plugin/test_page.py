"""The page in a real browser: whole jobs with mistakes in them, one after another without reloading."""

import json
import re
import subprocess
import zipfile
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import pytest
from fold_samples import format_distances, make_fragment
from playwright.sync_api import expect, sync_playwright
from support import ROOT, load_example, require_program

import shiftfold
from shiftfold.core.constants.nuclei import CA, H
from shiftfold.writing import render_format

expect.set_options(timeout=60_000)

EXAMPLES = ROOT / "examples"
MODEL_PATHS = sorted((EXAMPLES / "models").iterdir())
MARKUP = "<img src=x onerror=alert(1)>"
PEPTIDE = "MKTAYIAKQRQISFVKSHFSRQ"
NARROW_WIDTH_PX = 390


@pytest.fixture(scope="module")
def open_page():
    """Open the page, which must log no error, open no dialog, and request nothing from another site."""
    executable = require_program("chromium", "apt install chromium")

    @contextmanager
    def open_checked_page(server):
        page, faults = browser.new_page(), []
        allowed_prefixes = (str(server.base_url), "data:", "blob:")

        def record_error(message):
            if message.type == "error" and "status of 4" not in message.text:
                faults.append(message.text)

        page.on("request", lambda request: request.url.startswith(allowed_prefixes) or faults.append(request.url))
        page.on("console", record_error)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: faults.append(dialog.message) or dialog.dismiss())
        page.goto(str(server.base_url))
        try:
            yield page
        finally:
            page.close()
        assert not faults

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=executable)
        yield open_checked_page


def click_button(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def drop_files(page, *paths, texts=None):
    script = """(files) => {
      const transfer = new DataTransfer();
      for (const [name, text] of Object.entries(files)) transfer.items.add(new File([text], name));
      return transfer;
    }"""
    files = {path.name: path.read_text() for path in paths} | (texts or {})
    page.dispatch_event("body", "drop", {"dataTransfer": page.evaluate_handle(script, files)})
    expect(page.locator("#entries")).not_to_contain_text("Reading…")


def get_role_control(page, name):
    return page.get_by_label(f"Role of {name}", exact=True)


def list_roles(page):
    return [control.input_value() for control in page.locator("#entries select").all()]


def select_job(page, name):
    page.check(f"[name=job][value={name}]")


def set_option(page, name, value):
    control = page.locator(f"#{name}")
    if not control.is_visible():
        page.locator("details", has=control).locator("summary").click()
    if control.evaluate("(element) => element.tagName") == "SELECT":
        control.select_option(value)
    else:
        control.fill(value)


def submit_form(page):
    page.click("#run")
    page.wait_for_selector("#cancel", state="hidden", timeout=300_000)


def run_job(page):
    submit_form(page)
    assert page.is_hidden("#error"), page.text_content("#error")
    expect(page.locator("#result")).to_be_visible()
    expect(page.locator("#stale-notice")).to_be_hidden()


def expect_error(page, text, marked_names):
    """Run the job, which must fail with `text` in view and mark these control ids or input names."""
    submit_form(page)
    expect(page.get_by_role("alert")).to_contain_text(text, timeout=1000)
    expect(page.get_by_role("alert")).to_be_in_viewport(ratio=1)
    script = "(elements) => elements.map((element) => element.id || element.querySelector('.name').textContent)"
    assert page.locator(".invalid").evaluate_all(script) == marked_names


def read_row(page, name):
    cells = page.locator(f"#methods tr:has(th:text-is('{name}')) td")
    return "".join(cells.all_text_contents()).replace("·", "C")


def download_file(page, label):
    with page.expect_download(timeout=120_000) as download:
        page.get_by_role("link", name=label, exact=True).click()
    return download.value


def download_text(page, label):
    return download_file(page, label).path().read_text()


def check_narrow_layout(page):
    size = page.viewport_size
    page.set_viewport_size({"width": NARROW_WIDTH_PX, "height": 700})
    page.wait_for_function("(width) => document.documentElement.scrollWidth <= width", arg=NARROW_WIDTH_PX)
    page.set_viewport_size(size)


def slice_example(start, stop, **changes):
    return replace(load_example().select_residues(range(start, stop)), **changes)


def render_untyped_csv(table):
    rows = zip(table.residue_ids, table.ppm[:, CA], table.ppm[:, H], strict=True)
    return "residue,CA,H\n" + "".join(f"{label},{carbon},{proton}\n" for label, carbon, proton in rows)


def test_prediction_from_upload_to_download(open_page, server_client, example_path, reference_chain):
    name = f"{MARKUP}.tab"
    with open_page(server_client) as page:
        expect_error(page, "Add a file of shifts", ["inputs"])
        with page.expect_file_chooser() as chooser:
            page.get_by_role("button", name="Add files…").press("Enter")
        chooser.value.set_files({"name": name, "mimeType": "text/plain", "buffer": example_path.read_bytes()})
        set_option(page, "fragments", "5")
        run_job(page)
        report = page.frame_locator("#report")
        assert read_row(page, "fusion") == reference_chain["ss"]
        assert len(read_row(page, "psicsi")) == len(read_row(page, "csi")) == len(reference_chain["ss"])
        expect(page.locator("#methods")).to_contain_text("No pci: it needs a profile")
        expect(page.locator("#result-title")).to_contain_text(name)
        expect(report.locator("h1")).to_have_text(name)
        expect(report.locator("aside h3")).not_to_be_empty()  # its script has run
        assert f"<ss>{reference_chain['ss']}</ss>" in download_text(page, "XML")
        with zipfile.ZipFile(download_file(page, "Rosetta kit (zip)").path()) as kit:
            assert "rosetta/query.5.9mers" in kit.namelist()
        check_narrow_layout(page)

        restraints = download_text(page, "CYANA restraints")
        set_option(page, "restraint_share", "0.4")
        expect(page.locator("#stale-notice")).to_be_visible()
        expect(page.get_by_role("group", name="Downloads (out of date)")).to_be_visible()
        expect(page.locator("#restraint_share-help")).to_contain_text("From 0.5 to 0.999")
        expect_error(page, "“Share held” must be", ["restraint_share"])
        set_option(page, "restraint_share", "")
        expect(page.locator("#stale-notice")).to_be_hidden()
        set_option(page, "restraint_share", "0,99")
        run_job(page)
        assert download_text(page, "CYANA restraints") != restraints


def test_three_proteins_in_a_row(open_page, server_client, reference_chain):
    first, second = slice_example(0, 17), slice_example(40, 57)
    with open_page(server_client) as page:
        drop_files(page, texts={"one.csv": render_untyped_csv(first)})
        set_option(page, "ph", "4,5")
        set_option(page, "temperature", "310 K")
        expect_error(page, "“Sequence”", ["one.csv"])
        page.fill("#text", first.sequence)
        run_job(page)
        assert list_roles(page) == ["shifts", "sequence"]
        assert read_row(page, "sequence") == first.sequence
        expect(page.locator("#conditions")).to_contain_text("pH 4.5 (as given), 310 K")
        assert download_file(page, "TSV").suggested_filename == "one_residues.tsv"
        page.fill("#text", " ")
        expect(page.locator("#stale-notice")).to_be_hidden()

        drop_files(page, texts={"two.seq": second.sequence})
        drop_files(page, texts={"two.csv": render_untyped_csv(second)})
        expect_error(page, "takes one “Sequence” input", ["pasted text", "two.seq"])
        click_button(page, "Remove pasted text")
        expect_error(page, "remove all but one, or choose Titration", ["one.csv", "two.csv"])
        get_role_control(page, "one.csv").select_option(label="Left out")
        page.click("#group-sample summary")
        expect(page.locator("#group-sample summary")).to_contain_text("pH: 4,5")
        run_job(page)
        assert read_row(page, "sequence") == second.sequence

        click_button(page, "New protein")
        expect(page.locator("#result")).to_be_hidden()
        expect(page.locator("#entries li, mark")).to_have_count(0)
        page.fill("#text", PEPTIDE)
        run_job(page)
        expect(page.locator("#conditions")).not_to_contain_text("as given")
        expect(page.locator("#remarks")).to_contain_text("no restraints to download")
        assert len(read_row(page, "psicsi")) == page.locator("#methods .selected .sequence-only").count() == 22

        click_button(page, "Try the example")
        expect(get_role_control(page, "example.tab")).to_have_value("shifts")
        click_button(page, "Remove pasted text")
        set_option(page, "method", "csi")
        run_job(page)
        expect(page.locator("#remarks")).to_contain_text("the csi method predicts no angles")
        expect(page.frame_locator("#report").locator("aside .detail")).to_contain_text("state")
        expect(page.frame_locator("#report").locator("aside .bar")).to_have_count(0)


def test_lists_are_selected_and_printed(open_page, server_client, tmp_path):
    [path] = shiftfold.write([slice_example(20, 40, list_name=name) for name in ("free", "bound")], tmp_path / "2.csv")
    pdftotext = require_program("pdftotext", "apt install poppler-utils")
    with open_page(server_client) as page:
        drop_files(page, path)
        expect(page.locator("#list_name-values option")).to_have_text(["free", "bound"])
        run_job(page)
        page.pdf(path=tmp_path / "page.pdf")
        printed = subprocess.run([pdftotext, tmp_path / "page.pdf", "-"], capture_output=True, text=True).stdout
        assert printed.count("mean confidence") == 2

        set_option(page, "list_name", "bound")
        set_option(page, "figure_title", "Only the helix")
        run_job(page)
        expect(page.locator("#methods h4")).to_have_text(["List bound, chain A"])
        assert page.locator("#figures img").bounding_box()["height"] > 100
        assert "Only the helix" in download_text(page, "Figure")


def test_comparison_then_ranking(open_page, server_client):
    atom_lines = [line for line in MODEL_PATHS[0].read_text().splitlines(keepends=True) if line.startswith("ATOM")]
    other_protein = "".join(line[:17] + "TRP" + line[20:] for line in atom_lines)
    with open_page(server_client) as page:
        select_job(page, "compare")
        drop_files(page, EXAMPLES / "protein.str", texts={"empty.pdb": ""})
        expect(page.locator("#entries .rejected")).to_contain_text("it is empty")
        expect_error(page, "Add a PDB or mmCIF file", ["inputs"])
        drop_files(page, texts={"other.pdb": other_protein})
        expect_error(page, "other.pdb", ["other.pdb"])
        drop_files(page, MODEL_PATHS[0])
        expect_error(page, "or choose Rank", ["other.pdb", "model_1.pdb"])
        get_role_control(page, "other.pdb").select_option(label="Left out")
        set_option(page, "figure_title", MARKUP)
        set_option(page, "figure_tracks", "structure,disagreement")
        run_job(page)
        expect(page.locator("#remarks")).to_contain_text("empty.pdb is left out")
        expect(page.locator("#inline-report")).to_contain_text(f"Title: {MARKUP}")
        assert "onerror" in download_text(page, "Figure")
        assert "model_1.pdb" in download_text(page, "Report")
        assert download_file(page, "Figure as PNG").suggested_filename == "protein_compare.png"

        select_job(page, "rank")
        expect(page.locator("#plddt")).to_be_hidden()
        get_role_control(page, "other.pdb").select_option("structure")
        drop_files(page, *MODEL_PATHS[1:], texts={"truncated.pdb": "".join(atom_lines[:3])[:-40]})
        run_job(page)
        expect(page.locator("#inline-report .rejected li")).to_have_text([re.compile("other"), re.compile("truncated")])
        assert json.loads(download_text(page, "JSON"))["models"][0]["name"] == "model_2.pdb"
        assert ">model_3.pdb<" in download_text(page, "Figure")
        assert "ATOM" in download_text(page, "Best models")
        check_narrow_layout(page)


def test_titration_between_two_predictions(open_page, server_client):
    directory = EXAMPLES / "titration"
    ordered_names = ["apo.list", *(f"{ligand}eq.list" for ligand in (0.25, 0.5, 1, 2, 4, 8))]
    with open_page(server_client) as page:
        drop_files(page, EXAMPLES / "protein.tab")
        set_option(page, "figure_tracks", "cartoon")
        drop_files(page, *sorted(directory.iterdir(), reverse=True))
        select_job(page, "titration")
        expect(page.locator("#point-rows th")).to_have_text(ordered_names)
        expect(page.locator("#entries .unused .name")).to_have_text(["protein.tab"])
        expect(page.get_by_label("Ligand of 0.25eq.list")).to_have_value("0.25 eq")
        page.get_by_label("Name of apo.list").fill('free, "apo"')
        set_option(page, "series_protein", "much")
        expect_error(page, "“Protein”", ["series_protein"])
        set_option(page, "series_protein", "100uM")
        page.get_by_label("Ligand of 4eq.list").fill("four")
        expect_error(page, "Points, row 6: ", ["points"])
        page.get_by_label("Ligand of 4eq.list").fill("400 µM")
        run_job(page)
        series = json.loads(download_text(page, "JSON"))
        expect(page.locator("#result-title")).to_have_text("Titration: apo.list")
        assert series["points"][0]["label"] == 'free, "apo"'
        assert series["binding"]["kd_um"] == pytest.approx(60, rel=0.2)
        assert "Kd" in download_text(page, "Report")
        assert "perturbation" in download_text(page, "Figure")
        check_narrow_layout(page)

        drop_files(page, texts={"points.csv": download_text(page, "Table of points")})
        expect(page.locator("#points-hint")).to_contain_text("those of points.csv")
        set_option(page, "series_protein", "")
        run_job(page)
        assert json.loads(download_text(page, "JSON"))["binding"]["kd_um"] == pytest.approx(series["binding"]["kd_um"])

        select_job(page, "predict")
        run_job(page)
        expect(page.locator("#result-title")).to_have_text("Predict: protein.tab")
        expect(page.locator("#figure_tracks")).to_have_value("cartoon")


def test_points_keep_their_values_when_their_names_give_no_order(open_page, server_client):
    texts = {"a_0_5eq.list": "0.5eq", "a_apo.list": "apo", "a_2eq \N{EN DASH} 2.list": "2eq"}
    with open_page(server_client) as page:
        select_job(page, "titration")
        drop_files(
            page, texts={name: (EXAMPLES / f"titration/{stem}.list").read_text() for name, stem in texts.items()}
        )
        expect(page.locator("#points-hint")).to_contain_text("Check the order")
        page.get_by_label("Name of a_apo.list").fill("reference")
        page.get_by_label("Move a_apo.list up").press("Enter")
        run_job(page)
        points = json.loads(download_text(page, "JSON"))["points"]
        assert [Path(point["source"]).name for point in points] == ["a_apo.list", "a_0_5eq.list", "a_2eq - 2.list"]
        assert points[0]["label"] == "reference"


def test_fold_is_cancelled_and_then_completed(open_page, server_client):
    texts = {
        "short.tab": render_format(make_fragment(10, 20), "talos")[""],
        "noes.csv": format_distances([(205, "HA", 208, "H", 4.5)]),
    }
    with open_page(server_client) as page:
        select_job(page, "fold")
        drop_files(page, texts=texts)
        assert list_roles(page) == ["shifts", "restraints"]
        expect_error(page, "needs at least 20", ["short.tab"])
        click_button(page, "Remove short.tab")
        drop_files(page, texts={"helix.tab": render_format(make_fragment(10, 32), "talos")[""]})
        set_option(page, "fold_models", "41")
        expect_error(page, "at most 40 models", ["fold_models"])
        set_option(page, "fold_models", "40")
        page.click("#run")
        page.wait_for_function("() => document.getElementById('progress').value > 0", timeout=300_000)
        click_button(page, "Cancel")
        expect(page.locator("#status")).to_have_text("Cancelled.")

        set_option(page, "fold_models", "1")
        run_job(page)
        expect(page.frame_locator("#report").locator("#viewer canvas")).to_be_visible()
        expect(page.frame_locator("#report").locator("#no-viewer")).to_be_hidden()
        page.route("**/page/**", lambda route: route.abort())  # no download needs the service
        assert json.loads(download_text(page, "JSON"))["restraints"]["distances"]["count"] == 1
        assert "_atom_site" in download_text(page, "Ensemble (mmCIF)")
        page.unroute("**/page/**")

        drop_files(page, texts={"earlier.pdb": download_text(page, "Ensemble (PDB)")})
        expect(page.locator("#entries .unused")).to_contain_text("unless its role is Template")
        expect(page.locator("#stale-notice")).to_be_hidden()
        get_role_control(page, "earlier.pdb").select_option("template")
        expect(page.locator("#stale-notice")).to_be_visible()


def test_pci_with_the_servers_profile_and_with_an_uploaded_one(
    open_page, start_server, server_client, reference_chain, tmp_path
):
    sequence = reference_chain["sequence"]
    homologs = [sequence[:index] + "AAA" + sequence[index + 3 :] for index in range(5, 50, 9)]
    (tmp_path / "db").write_text("".join(f">homolog{index}\n{letters}\n" for index, letters in enumerate(homologs)))
    command = [require_program("makeblastdb", "apt install ncbi-blast+"), "-in", tmp_path / "db", "-dbtype", "prot"]
    subprocess.run(command, check=True, capture_output=True, env={"BLAST_USAGE_REPORT": "false"})
    ss2_text = "".join(f"{number} {letter} H 0.1 0.8 0.1\n" for number, letter in enumerate(sequence, 1))
    with start_server("--blast-db", tmp_path / "db") as blast_server, open_page(blast_server) as page:
        drop_files(page, texts={"a.txt": sequence, "b.txt": ss2_text})
        set_option(page, "method", "pci")
        run_job(page)
        assert read_row(page, "PSIPRED") == "H" * len(sequence)
        assert f"<ss>{read_row(page, 'pci consensus')}</ss>" in download_text(page, "XML")
        assert "homolog0" in download_text(page, "Search output")
        cascade_states, profile = read_row(page, "pci cascade"), download_text(page, "Profile")
    with open_page(server_client) as page:
        drop_files(page, texts={"a.txt": sequence, "b.txt": profile})
        run_job(page)
        assert read_row(page, "pci cascade") == cascade_states
